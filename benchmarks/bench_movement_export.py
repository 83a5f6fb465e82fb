"""The exported crate beside the JIT, on the captured frames with their recorded answers.

Each side is a native loop, and each compares every query with the recording before it answers.
"""

import ctypes
import subprocess
from collections.abc import Iterator
from pathlib import Path
from tempfile import TemporaryDirectory

from benchmarks.harness import Figure, best_seconds
from samebits.codegen.toolchains import C_COMPILER, RUST_COMPILER, compile_files, load_library
from samebits.qvm import load_image
from samebits.qvm.jit.machine import NativeMachine
from samebits.qvm.opcodes import FIRST_ARGUMENT
from samebits.qvm.profiles import DEFAULT
from samebits.urt.export.course import course
from samebits.urt.export.folders import rust_files
from samebits.urt.export.project import lift_movement
from samebits.urt.export.recording import FrameRecorder, Run, encoded
from samebits.urt.movement.layout import find_layout
from samebits.urt.movement.world import native_traps
from tests import resources

REPEATS = 200
"""A run is about 80 frames, so its best time needs many tries."""
RUST_LOOP = f"""
#![allow(dead_code)]
#[path = "tests/recording/mod.rs"]
mod recording;
use recording::*;
use urt_movement::*;

fn main() {{
    let mut total = 0.0;
    for run in runs() {{
        let (first, template): (PlayerState, Pmove) = (decoded(run.ps), decoded(run.pm));
        let once = |_| {{
            let (mut ps, started) = (first, std::time::Instant::now());
            for frame in &run.frames {{
                let mut pm = Pmove {{ cmd: frame.cmd, ..template }};
                pmove(&mut pm, &mut ps, &run.settings, &Recorded::new(&frame.queries));
            }}
            let seconds = started.elapsed().as_secs_f64();
            assert_eq!(ps, decoded(run.frames.last().unwrap().ps));
            seconds
        }};
        total += (0..{REPEATS}).map(once).fold(f64::MAX, f64::min);
    }}
    println!("{{total}}");
}}
"""
# The JIT remembers its last queries and does not repeat them, so this skips to the one asked.
JIT_LOOP = """
#include <stdint.h>
#include <string.h>
typedef struct { int32_t kind; char vectors[4][12]; int32_t skipped, mask; char answer[56]; } Query;
static const Query *next;
#define DIFFERS(n, vector) memcmp(next->vectors[n], vector, 12)

int64_t trace(int64_t world, void *out, void *start, void *mins, void *maxs, void *end,
        int64_t mask) {
    while (next->kind || DIFFERS(0, start) || DIFFERS(1, mins) || DIFFERS(2, maxs)
            || DIFFERS(3, end) || next->mask != (int32_t)mask) next++;
    memcpy(out, next++->answer, 56);
    return 0;
}

int64_t contents(int64_t world, void *point) {
    while (!next->kind || DIFFERS(0, point)) next++;
    return *(const uint32_t *)next++->answer;
}

typedef int64_t Entry(void *context, void *memory, int64_t sp, int64_t budget);
void replay(Entry *pmove, void *context, char *memory, int64_t sp, int64_t pm, int64_t ps,
        const char *start, const char *commands, int64_t frames, const Query *queries) {
    memcpy(memory + ps, start, 468);
    next = queries;
    for (int i = 0; i < frames; i++) {
        memcpy(memory + pm, start + 468, 268);
        memcpy(memory + pm + 4, commands + 24 * i, 24);
        pmove(context, memory, sp, 1 << 30);
    }
}
"""


def _rust_seconds(files: dict[str, str], runs: list[Run]) -> float:
    with TemporaryDirectory() as scratch:
        for name, text in (files | {"main.rs": RUST_LOOP}).items():
            Path(scratch, name).parent.mkdir(parents=True, exist_ok=True)
            Path(scratch, name).write_text(text)
        Path(scratch, "tests/frames.bin").write_bytes(encoded(runs))
        # As `cargo build --release` does it.
        rustc = [*RUST_COMPILER.command("the benchmark"), "--edition=2021", "-Copt-level=3"]
        library = ["--crate-type=lib", "--crate-name=urt_movement", "src/lib.rs"]
        for arguments in (library, ["main.rs", "--extern=urt_movement=liburt_movement.rlib"]):
            subprocess.run([*rustc, *arguments], cwd=scratch, check=True)
        return float(subprocess.check_output([Path(scratch, "main")]))


def _jit_seconds(qvm: Path, runs: list[Run]) -> float:
    flags = ["-O2", "-shared", "-fPIC", "loop.c", "-o", "loop.so"]
    loop = load_library(compile_files(C_COMPILER, flags, {"loop.c": JIT_LOOP}, "loop.so", "a loop"))
    loop.replay.argtypes = [ctypes.c_void_p] * 10
    image, total = load_image(qvm), 0.0
    usual = native_traps(image, course()).items()
    traps = {
        number: trap._replace(address=ctypes.cast(function, ctypes.c_void_p).value or 0)
        for (number, trap), function in zip(usual, (loop.trace, loop.contents), strict=True)
    }
    for run in runs:
        start, machine = run.start, NativeMachine(image, DEFAULT, native=traps, marks_pages=False)
        argument = {machine.stack_pointer + FIRST_ARGUMENT: start.pm_address.to_bytes(4, "little")}
        for address, content in {**start.memory, **argument}.items():
            machine.memory.write(address, content)
        arguments = (
            *(machine.function(start.entry), *machine.addresses, machine.stack_pointer),
            *(start.pm_address, start.ps_address, start.ps + start.pm, b"".join(start.commands)),
            *(len(run.frames), b"".join(query for each in run.frames for query in each.queries)),
        )
        total += best_seconds(lambda given=arguments: loop.replay(*given), REPEATS)
        assert machine.memory.read(start.ps_address, len(start.ps)) == run.frames[-1].ps
    return total


def figures() -> Iterator[Figure]:
    image = load_image(qvm := resources.game_file("urt434-qagame"))
    movement = lift_movement(image, find_layout(image), DEFAULT)
    recorder = FrameRecorder(image, DEFAULT, movement)
    paths = sorted((resources.shared() / "captures" / "qvm" / "pmove").iterdir())
    runs = [run for path in paths for run in recorder.captured(path)]
    frames = sum(len(run.frames) for run in runs)
    rust, jit = _rust_seconds(rust_files(movement.project, ""), runs), _jit_seconds(qvm, runs)
    yield Figure("a frame in the exported crate", rust / jit, "x the JIT's", at_most=1)
    yield Figure("a frame in the exported crate", rust / frames * 1e6, "microseconds")
    yield Figure("a frame in the JIT", jit / frames * 1e6, "microseconds")
