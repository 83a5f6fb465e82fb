"""A row of OpenArena's PM_ClipVelocity on each processor, against qemu-user and Unicorn.

Both peers run the module's own bytes, inside a small program that calls them. qemu's time is that
of a loop over the rows, without its start and its reading. Unicorn is entered once for each row.
"""

import shutil
import subprocess
from collections.abc import Iterator
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import unicorn
from unicorn import arm64_const, mips_const, x86_const

from benchmarks.harness import Figure, best_seconds, run_command
from samebits.captures.probe import random_inputs
from samebits.captures.table import Columns
from samebits.native import NativeFunction
from samebits.native.function import BinaryFiles
from tests import resources
from tests.native import captured, machines

_ROWS, _PASSES, _UNICORN_ROWS = 100_000, 10, 3000
_MACHINES = {
    "amd64": (machines.AMD64, "x86_64", (unicorn.UC_ARCH_X86, unicorn.UC_MODE_64)),
    "i386": (machines.I386, "i386", (unicorn.UC_ARCH_X86, unicorn.UC_MODE_32)),
    "arm64": (machines.ARM64, "aarch64", (unicorn.UC_ARCH_ARM64, unicorn.UC_MODE_ARM)),
    "mipsel": (machines.MIPSEL, "mipsel", (unicorn.UC_ARCH_MIPS, unicorn.UC_MODE_MIPS32)),
}
_STACK_POINTERS = {
    "amd64": x86_const.UC_X86_REG_RSP,
    "i386": x86_const.UC_X86_REG_ESP,
    "arm64": arm64_const.UC_ARM64_REG_SP,
    "mipsel": mips_const.UC_MIPS_REG_SP,
}
_CALLER = """
asm(".text; .balign 4096; image: .incbin \\"image\\"; .balign 16");
extern char image[];
void (*volatile clip)(float *, float *, float *, float) = (void *)(image + OFFSET);
float row[10];
__attribute__((noinline)) void stop(void) { asm volatile(""); }
void one_row(void) { clip(row, row + 3, row + 6, row[9]); stop(); }
void all_rows(u64 *cells, u32 passes) {
    static float rows[ROWS][10];
    for (int i = 0; i < 10 * ROWS; i++) rows[0][i] = *(float *)(cells + i);
    while (passes--) for (float *r = rows[0]; r < rows[ROWS]; r += 10) clip(r, r + 3, r + 6, r[9]);
}
"""


def _caller(function: NativeFunction, folder: Path) -> Path:
    process = function.process
    code = [each for each in process.main.regions if not each.is_writable]
    image = bytearray(max(each.span.stop for each in code))
    for region in code:
        image[region.span.start : region.span.start + len(region.content)] = region.content
    (folder / "image").write_bytes(image)
    (folder / "caller.c").write_text(machines.TYPES + _CALLER)
    target = _MACHINES[process.architecture.name][0]
    defines = [f"-DOFFSET={function.guest.start - process.bias}", f"-DROWS={_ROWS}"]
    flags = ["-O1", "-fno-pic", "-fno-strict-aliasing", "-c", "caller.c"]
    built = machines.clang(target, folder, "caller.o", *defines, *flags)
    loop = machines.Function(
        "all_rows", "void all_rows(u64 *, u32)", "all_rows(next_in + 1, *(u32 *)next_in);"
    )
    return machines.link_program(target, folder, [built], [loop], {})


def _qemu_seconds(processor: str, program: Path, rows: np.ndarray) -> float:
    if not (qemu := shutil.which(f"qemu-{_MACHINES[processor][1]}")):
        raise resources.Missing("qemu-user is not installed")

    def seconds(passes: int) -> float:
        cells = np.append([1, passes], rows.view(np.uint32).ravel()).astype("<u8").tobytes()
        return best_seconds(lambda: subprocess.run([qemu, program], input=cells, check=True), 3)

    return (seconds(1 + _PASSES) - seconds(1)) / _PASSES / _ROWS


def _unicorn_seconds(processor: str, program: Path, rows: np.ndarray, expected: Columns) -> float:
    process, machine = BinaryFiles(program).load(), unicorn.Uc(*_MACHINES[processor][2])
    machine.mem_map(0x1_0000, 0x400_0000)
    for region in process.main.regions:
        machine.mem_write(region.span.start, bytes(region.content))
    if processor == "arm64":
        machine.reg_write(arm64_const.UC_ARM64_REG_CPACR_EL1, 0x30_0000)
    if processor == "i386":
        machine.reg_write(x86_const.UC_X86_REG_FPCW, 0x37F)
    start, stop, row = map(process.locate, ("one_row", "stop", "row"))
    given, results = [each.tobytes() for each in rows[:_UNICORN_ROWS]], []

    def run() -> None:
        results.clear()
        for each in given:
            machine.mem_write(row, each)
            machine.reg_write(_STACK_POINTERS[processor], 0x400_0000)
            machine.emu_start(start, stop)
            results.append(machine.mem_read(row + 24, 12))

    seconds = best_seconds(run, 3)
    ours = np.column_stack(list(expected.values()))[:_UNICORN_ROWS]
    assert b"".join(results) == ours.tobytes(), "the peers did not run the same code"
    return seconds / _UNICORN_ROWS


def figures() -> Iterator[Figure]:
    for processor in _MACHINES:
        case = captured.cases()[f"{processor}-PM_ClipVelocity"]
        function = case.open()
        columns = random_inputs(function.inputs, _ROWS) | {
            "overbounce": np.full(_ROWS, 1.001, "f4")
        }
        rows = np.column_stack(list(columns.values()))
        ours = best_seconds(lambda f=function, c=columns: f.run_fields(c)) / _ROWS
        with TemporaryDirectory() as folder:
            program = _caller(function, Path(folder))
            qemu = _qemu_seconds(processor, program, rows)
            peer = _unicorn_seconds(processor, program, rows, function.run_fields(columns))
            place = f"{resources.native_binaries() / case.entry['binary']}:PM_ClipVelocity"
            options = ("--signature", case.entry["signature"], "--against", case.capture)
            cold = best_seconds(lambda: run_command("check", place, *options, cache=folder), 1)  # noqa: B023
        yield Figure(f"{processor}: a row", ours * 1e9, "ns")
        yield Figure(f"{processor}: qemu-user's time over ours", qemu / ours, "x", at_least=1)
        yield Figure(f"{processor}: Unicorn's time over ours", peer / ours, "x", at_least=30)
        yield Figure(f"{processor}: check a capture, cold", cold, "s", at_most=5)
