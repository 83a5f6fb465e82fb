"""Traces without a map: their results are a probe's inputs, and their arguments its outputs.

A trace is known by the function that makes it, and by how many that function has made before in the
same run. Each trace that a probe names gets a record in scratch memory, with room for its result
and for what was asked. So its fields are ordinary cells of memory, which the search for inputs and
the prover already understand. The Trace trap counts the caller's traces, fills in what was asked,
and copies out the named fields. All else is as for a trace that hits nothing.
"""

import re
import struct
from collections.abc import Mapping
from dataclasses import dataclass
from functools import partial
from typing import NamedTuple

from samebits.decompile.layouts import FLOAT, VEC3, DataType, Member, Struct
from samebits.qvm.analysis.layouts import SCALARS, place_named
from samebits.qvm.analysis.name_resolution import find_function
from samebits.qvm.faults import Fault
from samebits.qvm.interpreter import QvmInterpreter
from samebits.qvm.lookup import Lookup
from samebits.qvm.trap_signatures import SIGNATURES, TRACE_BYTES, VECTOR_BYTES
from samebits.qvm.trap_tables import trap_number, trap_numbers
from samebits.support.errors import BadInput

TRACE = trap_number(trap_numbers("game")["Trace"])
"""The trap's call target."""
TRACE_ARGUMENTS = len(SIGNATURES["Trace"])
NO_ENTITY = 1023
CLEAR = struct.pack("<8xf40xi", 1.0, NO_ENTITY)
"""A trace that hits nothing, but for its end, which is where it was asked to go."""

_I32, _U8 = SCALARS["i32"], SCALARS["u8"]
_SPELLING = re.compile(r"([^.\[]+)(?:\[(\d{1,4})\])?\.(.+)", re.ASCII)


def _struct(name: str, size: int, **members: tuple[int, DataType]) -> Struct:
    return Struct(name, size, {key: Member(key, *member) for key, member in members.items()})


_ASKED = _struct(
    "the trace's arguments",
    4 * VECTOR_BYTES + 8,
    start=(0, VEC3),
    mins=(12, VEC3),
    maxs=(24, VEC3),
    end=(36, VEC3),
    skip=(48, _I32),
    mask=(52, _I32),
)
RECORD = _struct(
    "a trace",
    TRACE_BYTES + _ASKED.size,
    all_solid=(0, _I32),
    start_solid=(4, _I32),
    fraction=(8, FLOAT),
    end=(12, VEC3),
    normal=(24, VEC3),
    distance=(36, FLOAT),
    plane_type=(40, _U8),
    sign_bits=(41, _U8),
    surface_flags=(44, _I32),
    contents=(48, _I32),
    entity=(52, _I32),
    asked=(TRACE_BYTES, _ASKED),
)
END, ASKED_END = (place_named(RECORD, path).offset for path in ("end", "asked.end"))


class TraceKey(NamedTuple):
    function: int
    number: int


class TraceField(NamedTuple):
    trace: TraceKey
    offset: int
    type: DataType

    @property
    def is_asked(self) -> bool:
        return self.offset >= TRACE_BYTES


def trace_field(lookup: Lookup, spelling: int | str) -> TraceField:
    """Read `check_ledge[1].normal[2]`. Without a number, it is the function's first trace."""
    if lookup.image.module != "game":
        raise BadInput(f"only a game module makes traces, and this is a {lookup.image.module}")
    if not (found := _SPELLING.fullmatch(str(spelling))):
        raise BadInput(
            f"{spelling!r} is not a field of a trace",
            hint='Write it like "air_move.fraction" or "check_ledge[1].normal[2]".',
        )
    function = find_function(lookup.image, lookup.names, found[1])
    part = place_named(RECORD, found[3])
    return TraceField(TraceKey(function, int(found[2] or 0)), part.offset, part.type)


class TraceRecord(NamedTuple):
    address: int
    given: tuple[tuple[int, int], ...]
    """The offset and width of each field that is an input."""


@dataclass(frozen=True)
class TraceTable:
    records: Mapping[TraceKey, TraceRecord]
    counters: Mapping[int, int]
    """For each of those functions, the address of a word that counts its traces."""
    spare: int
    """The record for all other traces."""

    @property
    def span(self) -> range:
        """All the memory that it uses, which starts with the spare record."""
        return range(self.spare, max(self.counters.values()) + 4)

    @staticmethod
    def size_for(traces: int) -> int:
        return RECORD.size + traces * (RECORD.size + 4)

    @classmethod
    def at(cls, address: int, given: Mapping[TraceKey, list[tuple[int, int]]]) -> "TraceTable":
        records = {
            key: TraceRecord(address + RECORD.size * position, tuple(fields))
            for position, (key, fields) in enumerate(given.items(), 1)
        }
        end = address + RECORD.size * (1 + len(given))
        functions = dict.fromkeys(key.function for key in given)
        return cls(records, {each: end + 4 * at for at, each in enumerate(functions)}, address)

    def serve(self, interpreter: QvmInterpreter) -> None:
        interpreter.stand_ins[TRACE] = partial(self._answer, interpreter)

    def _answer(self, run: QvmInterpreter) -> int:
        memory, record = run.memory, self._next_record(run)
        result, *vectors, skip, mask = run.call_arguments(TRACE_ARGUMENTS)
        if not (result and vectors[0] and vectors[-1]):
            raise Fault("a trap was given a null pointer")
        asked, result = record.address + TRACE_BYTES, result & memory.mask
        memory.write(asked, bytes(len(vectors) * VECTOR_BYTES) + struct.pack("<II", skip, mask))
        for position, vector in enumerate(vectors):
            if vector:
                memory.copy(asked + position * VECTOR_BYTES, vector & memory.mask, VECTOR_BYTES)
        memory.write(result, CLEAR)
        memory.copy(result + END, record.address + ASKED_END, VECTOR_BYTES)
        for offset, width in record.given:
            memory.copy(result + offset, record.address + offset, width)
        return 0

    def _next_record(self, run: QvmInterpreter) -> TraceRecord:
        spare = TraceRecord(self.spare, ())
        function = run.image.function_range(run.instruction).start
        if (counter := self.counters.get(function)) is None:
            return spare
        made = int.from_bytes(run.memory.buffer[counter : counter + 4], "little")
        run.memory.put(counter, (made + 1).to_bytes(4, "little"))
        return self.records.get(TraceKey(function, made), spare)
