"""The reading commands on Urban Terror's qagame, each as a whole process."""

import subprocess
import sys
from collections.abc import Iterator

from benchmarks.harness import Figure, best_seconds
from tests import resources


def _seconds(*arguments: object, repeats: int = 1) -> float:
    command = [sys.executable, "-m", "samebits", *map(str, arguments)]
    return best_seconds(lambda: subprocess.run(command, capture_output=True, check=True), repeats)


def figures() -> Iterator[Figure]:
    game, quake = resources.game_file("urt434-qagame"), resources.game_file("qvmd-qagame")
    whole = _seconds("qvm", "disasm", game, repeats=2)
    yield Figure("disasm, all 298,900 instructions", whole, "s", at_most=5)
    yield Figure("disasm, one function", _seconds("qvm", "disasm", game, "landing"), "s")
    yield Figure("xref of a field", _seconds("qvm", "xref", game, "ps+184"), "s")
    yield Figure("match with Quake 3's qagame", _seconds("qvm", "match", quake, game), "s")
    yield Figure("urt verify", _seconds("urt", "verify", "--qvm", game), "s")
