"""The models of random JavaScript, Java and C# programs against their runtimes.

python -m benchmarks.acceptance.managed_models FILES [LANGUAGE...]
"""

import sys
from collections import Counter
from pathlib import Path
from tempfile import TemporaryDirectory

from tests.ports.languages.managed_models import awkward_inputs, compare, port_of
from tests.ports.languages.random_managed import random_port

PARTS, ROWS, FIRST_SEED = 25, 40, 1000


def main(files, languages):
    failures = 0
    for language in languages:
        endings = Counter()
        for seed in range(FIRST_SEED, FIRST_SEED + files):
            with TemporaryDirectory() as folder:
                port = port_of(Path(folder), *random_port(language, seed, PARTS))
                try:
                    endings += compare(port, awkward_inputs(port, ROWS, seed))
                except AssertionError as difference:
                    failures += 1
                    print(f"{language}, seed {seed}: {difference}")
        print(f"{language}: {files * PARTS} programs, rows by ending: {dict(endings)}")
    return 1 if failures else 0


if __name__ == "__main__":
    sys.exit(main(int(sys.argv[1]), sys.argv[2:] or ["js", "java", "cs"]))
