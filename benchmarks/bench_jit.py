"""The JIT beside Debian's ioq3ded JIT on the same bytecode, and the cost of a row in a batch."""

import resource
import time
from collections.abc import Iterator
from pathlib import Path

import numpy as np

from benchmarks.harness import Figure, best_seconds
from samebits.bsp.maps import MAX_MAP_BYTES
from samebits.qvm import assemble
from samebits.qvm.image import Image
from samebits.qvm.jit.machine import LARGEST_BUDGET, NativeMachine
from samebits.qvm.probes.compiled_rows import run_plan
from samebits.qvm.profiles import PROFILES
from samebits.support.pk3 import find_game_file
from samebits.urt import probes
from tests import resources
from tests.ioq3ded import FILE_FUNCTIONS, run_game

WORKLOADS = {
    "compute-heavy loop": ("compute", 2000),
    "float movement math": ("movement", 1_000_000),
}
REPEATS = 15
ROWS = 1_000_000


def _image(function: str, rounds: int) -> Image:
    """vmMain saves the workload's checksum."""
    return assemble(f"""
        .space checksum 4
        vmMain: ENTER 16
            LOCAL @args LOAD4 CONST 0 NE @done
            CONST {rounds} ARG 8 CONST checksum CONST {function} CALL STORE4
            CONST checksum ARG 8 CONST 4 ARG 12 CONST save CALL POP
        @done: CONST 0 LEAVE PUSH LEAVE
        {FILE_FUNCTIONS}
        {Path(__file__).with_name("jit_workloads.qasm").read_text()}
        .version 2""")


def _children_seconds() -> float:
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    return usage.ru_utime + usage.ru_stime


def _speedup(function: str, rounds: int) -> float:
    """By processor time. What ioq3ded takes to start and stop is measured, and left out."""
    image, idle = _image(function, rounds), _image(function, 1)
    entry = next(symbol.value for symbol in image.symbols if symbol.name == function)
    level = find_game_file(resources.openarena_maps(), "maps/oa_dm3.bsp").read(limit=MAX_MAP_BYTES)
    checksums = set()

    def ours() -> None:
        machine = NativeMachine(image, PROFILES["ioq3-jit"], marks_pages=False)
        checksums.add(machine.call(entry, [rounds], LARGEST_BUDGET))

    def theirs() -> None:
        checksums.add(int.from_bytes(run_game(resources.ioq3ded(), image, level).saved, "little"))

    def starting() -> None:
        run_game(resources.ioq3ded(), idle, level)

    start = best_seconds(starting, REPEATS, _children_seconds)
    ours()
    pairs = [
        (best_seconds(theirs, 1, _children_seconds), best_seconds(ours, 1, time.process_time))
        for _ in range(REPEATS)
    ]
    assert len(checksums) == 1, "the two engines disagree"
    their_seconds, our_seconds = np.min(pairs, axis=0)
    return (their_seconds - start) / our_seconds


def figures() -> Iterator[Figure]:
    for name, workload in WORKLOADS.items():
        yield Figure(name, _speedup(*workload), "x ioq3ded's JIT", at_least=4.5)
    probe = probes.cmdscale.bind(resources.game_file("urt434-qagame"))
    inputs = {name: np.resize(column, ROWS) for name, column in probe.generate(1000).items()}
    seconds = best_seconds(lambda: run_plan(probe.plan, inputs))
    yield Figure("cmdscale on a fresh image, all cores", seconds / ROWS * 1e9, "ns a row")
