"""Comparing the model of a port with the real thing."""

import shutil
from collections import Counter
from pathlib import Path

import numpy as np
import pytest

from samebits.bits import DTYPES
from samebits.bits.softfloat import is_nan
from samebits.bits.words import to_words
from samebits.ir import verifier
from samebits.ir.interpreter import SPARE_BYTES, Interpreter, Stopped
from samebits.ir.statements import FaultKind
from samebits.ports.loading import load_port
from samebits.ports.port import PortFailure
from tests import resources

_TOOLS = {".js": "node", ".mjs": "node", ".ts": "node", ".java": "javac", ".cs": "mcs"}
_EDGES = [0, -0.0, 1, -1, 0.5, -0.5, 1.5, 2.5, -2.5, 0.49999999999999994, 3, 31, 32, 33, 255, -128]
_FAR = [2**31, -(2**31), 2**32 + 5, 2**53, 2**63, -(2**63), 2**64 + 4096, 1e30, 1e-42]


def needs(tool):
    if not shutil.which(tool):
        raise resources.Missing(f"{tool} is not installed")


def needs_tool_for(file):
    needs(_TOOLS.get(Path(file).suffix, "lua"))


def port_of(folder, name, text, function="f"):
    path = folder / name
    needs_tool_for(name)
    path.write_text(text, "utf-8")
    return load_port(f"{path}:{function}")


def awkward_inputs(port, count, seed=0):
    """Small numbers, numbers of every size, and those at which conversions change."""
    random, columns = np.random.default_rng(seed), {}
    for field in port.inputs:
        dtype = DTYPES[field.type]
        if dtype.kind == "f":
            far = random.normal(size=count) * 2.0 ** random.integers(-10, 70, count)
            edges = random.choice([*_EDGES, *map(float, _FAR), np.inf, -np.inf, np.nan], count)
            pools = [random.normal(size=count) * 9, random.integers(-9, 10, count), far, edges]
        else:
            limits = np.iinfo(dtype)
            edges = random.choice(np.array([limits.min, limits.max, 0, 1], dtype), count)
            far = random.integers(limits.min, limits.max, count, dtype)
            pools = [random.integers(-9, 10, count), random.integers(0, 100, count), far, edges]
        pools = [pool.astype(dtype) for pool in pools]
        columns[field.name] = np.choose(random.integers(0, len(pools), count), pools)
    return columns


def model_rows(program, arguments):
    """For each row, the words that the model gives, or why it stops."""
    assert verifier.problems(program.entry, program.module) == []
    memory = {s.name: bytearray(data + bytes(SPARE_BYTES)) for s, data in program.memory.items()}
    interpreter, results = Interpreter(program.module, memory, models=program.models), []
    for row in zip(*(to_words(column).tolist() for column in arguments.values()), strict=True):
        try:
            results.append(interpreter.run(program.entry, row, budget=2_000_000).values)
        except Stopped as stop:
            results.append(stop)
    return results


def compare(port, inputs):
    """Asserts that each row that the model decides is as the runtime has it. Counts the endings."""
    program, arguments = port.program(), port.arguments(inputs)
    rows = model_rows(program, arguments)
    returning = [at for at, row in enumerate(rows) if not isinstance(row, Stopped)]
    real = port.run_fields({name: column[returning] for name, column in arguments.items()})
    for place, (name, kind) in enumerate(zip(real, program.entry.results, strict=True)):
        for at, word in zip(returning, to_words(real[name]).tolist(), strict=True):
            modelled = rows[at][place]
            both_nan = kind.is_float and is_nan(kind.form, word) and is_nan(kind.form, modelled)
            given = {key: column[at] for key, column in arguments.items()}
            assert modelled == word or both_nan, f"{name} at {given}: {modelled:#x}, not {word:#x}"
    throws = (FaultKind.EXCEPTION, FaultKind.DIVIDE)
    throwing = {row.at: at for at, row in enumerate(rows) if getattr(row, "kind", None) in throws}
    for at in list(throwing.values())[:2]:
        with pytest.raises(PortFailure):
            port.run_fields({name: column[at : at + 1] for name, column in arguments.items()})
    return Counter(row.kind if isinstance(row, Stopped) else "same" for row in rows)
