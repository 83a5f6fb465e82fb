"""The whole job: lift the movement, record frames, write the folder, and run its tests."""

import re
import shutil
from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass, replace
from pathlib import Path
from secrets import token_hex
from tempfile import TemporaryDirectory

from samebits.codegen.toolchains import C_COMPILER, RUST_COMPILER, ProgramFailed, run_program
from samebits.qvm.image import Image
from samebits.qvm.profiles import find_profile
from samebits.support.errors import BadInput
from samebits.support.files import StrPath
from samebits.support.terminal import progress
from samebits.urt.export.course import CourseWorld, course, course_runs
from samebits.urt.export.dice import DiceWorld, dice_runs
from samebits.urt.export.folders import c_files, rust_files
from samebits.urt.export.project import lift_movement
from samebits.urt.export.recording import FrameRecorder, encoded
from samebits.urt.layouts import SHA256
from samebits.urt.movement.layout import find_layout
from samebits.urt.movement.simulator import Simulator

_TOOLS = {"rust": RUST_COMPILER, "c": C_COMPILER}
_WRITERS = {"rust": rust_files, "c": c_files}
_LAYOUT = "urt434"
_SECONDS_ALLOWED = 300
"""For each of building and testing, which take a few."""
C_FLAGS = ("-std=c11", "-O2", "-fwrapv", "-ffp-contract=off", "-Iinclude")
"""Those of the Makefile."""


@dataclass(frozen=True)
class MovementExport:
    language: str
    functions: int
    frames: int
    same: bool | None = None
    """None if there was nothing to build it with."""
    difference: str | None = None

    def to_json(self) -> dict[str, object]:
        return {"format": "samebits-movement-export", "version": 1, **asdict(self)}

    def __str__(self) -> str:
        tool = _TOOLS[self.language].name
        if self.same is None:
            return f"not tested: {tool} is not installed"
        if self.same:
            return f"same bits: in {tool}, all {self.frames:,} recorded frames match"
        return f"DIFFERENT: in {tool}, the test of {self.frames:,} frames failed\n{self.difference}"


def export_movement(
    image: Image,
    language: str,
    folder: Path,
    *,
    captures: Sequence[StrPath] = (),
    seed: int = 0,
    profile: str = "default",
    names: Sequence[StrPath] = (),
) -> MovementExport:
    """`folder` must be new or empty. The frames of `captures` join those that are recorded."""
    if folder.exists() and (not folder.is_dir() or any(folder.iterdir())):
        raise BadInput(f"{folder} exists, and is not an empty folder", "Name a new one.")
    if image.sha256 != SHA256 and not names:
        raise BadInput(
            f"{image.name} is not Urban Terror 4.3.4's qagame",
            hint="For a patched copy of that, give --names with a file that describes it.",
        )
    engine = find_profile(profile)
    movement = lift_movement(image, find_layout(image, _LAYOUT, names), engine)
    origin = f"Urban Terror 4.3.4's qagame.qvm, under the {engine.name} profile"
    files = _WRITERS[language](movement.project, f"{origin}\n\nsha256 {image.sha256}")
    recorder = FrameRecorder(image, engine, movement)
    captured = [run for path in captures for run in recorder.captured(path)]
    with progress("Recording frames"):
        level = course()
        simulator = Simulator(image, level, profile=profile, layout=_LAYOUT, names=names)
        fresh = simulator.snapshot()
        recorded = list(recorder.record(course_runs(simulator, seed), CourseWorld(level)))
        simulator.restore(fresh)
        recorded += recorder.record(dice_runs(simulator, seed), DiceWorld(seed))
    if not recorded:
        raise BadInput(f"{image.name}'s Pmove faults on every frame that was tried")
    contents = {name: text.encode() for name, text in files.items()}
    _write(folder, contents | {"tests/frames.bin": encoded(recorded + captured)})
    modules = movement.project.modules
    functions = sum(each.routine.address is not None for m in modules for each in m.definitions)
    export = MovementExport(language, functions, sum(len(r.frames) for r in recorded + captured))
    return _tested(export, folder) if _TOOLS[language].find() else export


def _write(folder: Path, contents: Mapping[str, bytes]) -> None:
    """Beside the folder first, so that a failure leaves no half of it."""
    target = folder.resolve()
    draft = target.with_name(f".{target.name}.{token_hex(4)}.part")
    try:
        for name, content in contents.items():
            (draft / name).parent.mkdir(parents=True, exist_ok=True)
            (draft / name).write_bytes(content)
        # The user's own empty folder stays, since it may be the working directory.
        for part in list(draft.iterdir()) if target.exists() else [draft]:
            part.rename(target / part.relative_to(draft))
    except OSError as error:
        raise BadInput(f"cannot write {folder}: {error.strerror}") from None
    finally:
        shutil.rmtree(draft, ignore_errors=True)


def run_tests(language: str, folder: Path) -> str:
    """Build the folder's own test, elsewhere, and give what it prints. Raises `ProgramFailed`."""
    compiler = _TOOLS[language].command("testing the exported code")
    with TemporaryDirectory() as scratch, progress("Building and testing"):
        program, library = str(Path(scratch, "replay.exe")), Path(scratch, "liburt_movement.rlib")
        if language == "c":
            sources = [str(each.relative_to(folder)) for each in sorted(folder.glob("*/*.c"))]
            steps = [
                [*compiler, *C_FLAGS, *sources, "-o", program, "-lm"],
                [program, "tests/frames.bin"],
            ]
        else:
            rustc, crate = [*compiler, "--edition=2021"], f"--extern=urt_movement={library}"
            steps = [
                [
                    *rustc,
                    "--crate-type=lib",
                    "--crate-name=urt_movement",
                    "src/lib.rs",
                    "-o",
                    str(library),
                ],
                [*rustc, "--test", crate, "tests/replay.rs", "-o", program],
                [program, "--nocapture"],
            ]
        printed = [run_program(step, folder, _SECONDS_ALLOWED) for step in steps]
    return printed[-1].decode(errors="replace")


def _tested(export: MovementExport, folder: Path) -> MovementExport:
    try:
        printed = run_tests(export.language, folder)
    except ProgramFailed as failure:
        return replace(export, same=False, difference=str(failure))
    if re.search(rf"\b{export.frames} frames match", printed):
        return replace(export, same=True)
    return replace(export, same=False, difference=printed.strip())
