"""Our tables of instructions, against the real processor or qemu-user, on edge values."""

import numpy as np
import pytest

from tests.native import instructions, machines
from tests.native.edges import edge_rows


def _wrong(target, table, mode, folder, keep=lambda text, rows: None):
    random, functions = np.random.default_rng(5), [each.function for each in table]
    (folder / "table.c").write_text(machines.TYPES + table.source)
    built = machines.clang(target, folder, "table.o", "-O1", "-fno-pic", "-c", "table.c")
    program = machines.link_program(target, folder, [built], functions, mode)
    probes = machines.open_all(program, functions, mode)
    rows = [edge_rows(probe.inputs, random) for probe in probes]
    for wrapped, columns in zip(table, rows, strict=True):
        if (kept := keep(wrapped.text, columns)) is not None:
            columns |= {name: values[kept] for name, values in columns.items()}
    expected = machines.run_for_real(target, program, probes, rows)
    wrong = [
        f"{wrapped.text}: {line}"
        for wrapped, *compared in zip(table, probes, rows, expected, strict=True)
        for line in machines.differences(*compared)[:1]
    ]
    print(*wrong, sep="\n")
    return wrong


def _modes(*modes):
    return pytest.mark.parametrize(
        "mode", [{}, *modes], ids=lambda mode: "-".join(map(str, mode.values()))
    )


@_modes({"rounding": "down", "flush_subnormals": True})
def test_sse_and_avx_match_the_processor(mode, tmp_path):
    assert _wrong(machines.AVX2, instructions.sse(), mode, tmp_path) == []


def test_x86_integer_instructions_match_the_processor(tmp_path):
    assert _wrong(machines.AMD64, instructions.x86_integers(), {}, tmp_path) == []


@_modes({"x87": 53, "rounding": "up"}, {"x87": 24, "rounding": "zero"})
def test_the_x87_matches_the_processor(mode, tmp_path):
    assert _wrong(machines.I386, instructions.x87(), mode, tmp_path) == []


def test_the_x87s_functions_match_the_processor_in_binary32(tmp_path):
    def some(text, rows):
        """We refuse the two that push a result if the angle is so large that they push none."""
        is_refused = (abs(rows["a"]) >= 2**63) & text.startswith(("fptan", "fsincos"))
        return np.flatnonzero(~is_refused)[::9]

    assert _wrong(machines.I386, instructions.x87_functions(), {}, tmp_path, some) == []


@_modes({"rounding": "up", "flush_subnormals": True})
def test_arm64_matches_qemu(mode, tmp_path):
    assert _wrong(machines.ARM64, instructions.arm64(not mode), mode, tmp_path) == []


@_modes({"rounding": "zero", "flush_subnormals": True})
def test_mips_matches_qemu(mode, tmp_path):
    target = machines.MIPSEL if mode else machines.MIPS
    assert _wrong(target, instructions.mips(), mode, tmp_path) == []


@_modes({"rounding": "down"})
def test_powerpc_matches_qemu(mode, tmp_path):
    def unless_negated(text, rows):
        """The Power ISA rounds and then negates. Debian 12's qemu does it the other way round."""
        return slice(0, 0) if mode and text.startswith("fnm") else None

    assert _wrong(machines.PPC, instructions.powerpc(), mode, tmp_path, unless_negated) == []
