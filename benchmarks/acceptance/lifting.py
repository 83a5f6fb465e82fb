"""Every function of every real QVM lifts and compiles, and every capture matches through it."""

import subprocess
import sys
from collections import Counter
from collections.abc import Iterator
from itertools import cycle
from pathlib import Path
from tempfile import TemporaryDirectory

from samebits.qvm import load_image
from samebits.qvm.analysis.name_resolution import names_for
from samebits.qvm.lift.sources import lift_unit, source_of
from samebits.qvm.profiles import PROFILES
from tests import resources
from tests.qvm.lift.random_programs import layouts, random_cases, random_image
from tests.qvm.lift.replaying import replay_all
from tests.qvm.lift.running import LANGUAGES, disagreements, expecting, header_command
from tests.qvm.lift.test_real_games import matches

LEAST_STRUCTURED = 0.95
RANDOM_IMAGES = 20


def whole_files(folder: Path) -> Iterator[tuple[str, bool]]:
    for name in resources.GAME_FILE_HASHES:
        image = load_image(resources.game_file(name))
        unit = lift_unit(image, image.entries, names_for(image))
        compile(source_of(unit, "python"), name, "exec")
        for language, file, flags in (
            ("c", "all.c", ["-c"]),
            ("rust", "all.rs", ["--emit=metadata"]),
        ):
            (folder / file).write_text(source_of(unit, language))
            subprocess.run(header_command(folder / file, *flags), cwd=folder, check=True)
        (folder / "all.mjs").write_text(source_of(unit, "javascript"))
        subprocess.run(["node", "--check", "all.mjs"], cwd=folder, check=True)
        plain = Counter(each.fallback for each in unit.functions)[None]
        total = len(image.entries)
        text = f"{name}: {total:,} functions compile in each language, {plain:,} without fallback"
        yield text, plain >= LEAST_STRUCTURED * total


def captures(folder: Path) -> Iterator[tuple[str, bool]]:
    root = resources.shared() / "captures" / "qvm"
    paths = {path.name.partition(".")[0]: [path] for path in (root / "library").iterdir()}
    paths["urt434-qagame"] = list((root / "urt434-qagame").iterdir())
    images = {name: load_image(resources.game_file(name)) for name in paths}
    for language in LANGUAGES:
        same = [each for name in paths for each in matches(images[name], paths[name], language)]
        yield f"{language}: {sum(same):,} of {len(same):,} captured cases", all(same)
    for level in ("-O0", "-O2"):
        (folder / level).mkdir()
        same = replay_all(images["urt434-qagame"], resources.shared(), folder / level, level)
        yield f"Pmove in C at {level}: {sum(same):,} of {len(same):,} frames", all(same)


def random_programs(_: Path) -> Iterator[tuple[str, bool]]:
    """Half of the images get layouts, and each profile gets images of both kinds."""
    wrong, total = Counter[str](), 0
    for seed, profile in zip(range(RANDOM_IMAGES), cycle(PROFILES), strict=False):
        image = random_image(seed, 24)
        cases = expecting(image, random_cases(image, seed, 8), profile)
        total += len(cases)
        for language in LANGUAGES:
            names = layouts(image) if seed % 2 else None
            wrong[language] += len(disagreements(image, cases, language, profile, names=names))
    for language, count in wrong.items():
        yield f"{language}: {total - count:,} of {total:,} cases of random programs", not count


def main() -> int:
    failures = 0
    with TemporaryDirectory() as folder:
        for part in (captures, whole_files, random_programs):
            for text, is_met in part(Path(folder)):
                print(text, "" if is_met else "FAILED", flush=True)
                failures += not is_met
    return int(failures > 0)


if __name__ == "__main__":
    sys.exit(main())
