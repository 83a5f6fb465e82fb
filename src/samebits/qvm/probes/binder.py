"""Binding a declaration to a binary: every name becomes a number, and the result is a plan."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

from samebits.captures.probe import Field
from samebits.decompile.layouts import ArrayOf, DataType, Member, Struct
from samebits.qvm.image import Image
from samebits.qvm.loader import load_image
from samebits.qvm.lookup import Located, Lookup, Reference
from samebits.qvm.machine import entry_pointers
from samebits.qvm.memory import Storage, Value, bytes_of, find_storage, storage_of, word_of
from samebits.qvm.probes.declaration import Declaration
from samebits.qvm.probes.live_probe import BoundProbe
from samebits.qvm.probes.places import (
    Argument,
    At,
    Local,
    Operand,
    Place,
    ResultOf,
    Returned,
    TraceOf,
)
from samebits.qvm.probes.plans import Cell, Kind, Plan
from samebits.qvm.probes.pointers import Pointers, Scratch
from samebits.qvm.probes.traces import TRACE, TraceKey, TraceTable, trace_field
from samebits.qvm.profiles import Profile, find_profile
from samebits.support.errors import BadInput
from samebits.support.files import StrPath
from samebits.support.terminal import note

_DEEPEST_OPERAND = 256
"""The size of an engine's operand stack."""


@dataclass(frozen=True, eq=False)
class QvmProbe(Declaration):
    """A QVM function, or a slice of one, as a function of named, typed inputs and outputs."""

    def bind(
        self, qvm: StrPath | Image, *, profile: str | Profile = "default", engine: str = "auto"
    ) -> BoundProbe:
        image = load_image(qvm, module=self.module)
        if self.sha256 is not None and self.sha256.lower() != image.sha256:
            raise BadInput(
                f"the probe {self.name} is for the binary with sha256 {self.sha256}, "
                f"and {image.name} has {image.sha256}",
                hint="Its addresses mean nothing in another build.",
            )
        try:
            plan = _Binder(self, image, find_profile(profile)).plan()
        except BadInput as error:
            raise BadInput(f"probe {self.name}: {error.message}", error.hint) from None
        return BoundProbe(self.name, plan, engine)


class _Binder:
    def __init__(self, probe: Declaration, image: Image, profile: Profile) -> None:
        self._probe, self._image, self._profile = probe, image, profile
        self._lookup = Lookup(image, probe.names)
        self._start = self._lookup.instruction(probe.entry)
        self._stack_pointer, self._frame, self._arguments = entry_pointers(
            image, profile, self._start, probe.frame
        )
        self._scratch = Scratch(image, profile, _numbers_in(probe))
        self._pointers = Pointers(image, profile, self._scratch)
        self._traces = self._trace_table()

    def plan(self) -> Plan:
        probe, lookup, pointers = self._probe, self._lookup, self._pointers
        if not probe.inputs or not probe.outputs:
            raise BadInput("it needs at least one input and one output")
        if probe.stop is None and not (probe.locals or probe.stack or probe.frame):
            self._refuse_accidental_slice()
        fixed = self._fixed_values()
        inputs = tuple(self._cell(*each, is_input=True) for each in probe.inputs.items())
        outputs = tuple(self._cell(*each, is_input=False) for each in probe.outputs.items())
        _refuse_overlaps(inputs)
        if self._traces and any((cell.kind, cell.at) == ("result", TRACE) for cell in inputs):
            raise BadInput("a trace returns nothing, so with TraceOf it cannot be a ResultOf too")
        in_memory = (cell for cell in inputs if cell.kind == "memory")
        pointers.check((cell.name, range(cell.at, cell.at + cell.width)) for cell in in_memory)
        fixed = [*pointers.defaults.items(), *fixed, *pointers.blocks.items()]
        depth = max((cell.at + 1 for cell in inputs if cell.kind == "operand"), default=0)
        return Plan(
            image=self._image,
            profile=self._profile,
            budget=probe.budget,
            start=self._start,
            stop=None if probe.stop is None else lookup.instruction(probe.stop),
            stack_pointer=self._stack_pointer,
            fixed=tuple((self._inside(at, len(content)), content) for at, content in fixed),
            stack=(*map(word_of, probe.stack), *[0] * (depth - len(probe.stack))),
            supplied={
                target: how
                for callee, how in probe.supplied.items()
                for target in lookup.callees(callee)
            },
            inputs=inputs,
            outputs=outputs,
            traces=self._traces,
        )

    def _refuse_accidental_slice(self) -> None:
        places = self._probe.inputs.values()
        if not any(isinstance(place, Local | Operand) for place in places):
            self._image.require_entry(self._start)

    def _trace_table(self) -> TraceTable | None:
        given: dict[TraceKey, list[tuple[int, int]]] = {}
        for place in (*self._probe.inputs.values(), *self._probe.outputs.values()):
            if isinstance(place, TraceOf):
                field = trace_field(self._lookup, place.at)
                own = given.setdefault(field.trace, [])
                if not field.is_asked:
                    own.append((field.offset, field.type.size))
        if not given:
            return None
        return TraceTable.at(self._scratch.take(TraceTable.size_for(len(given))), given)

    def _fixed_values(self) -> list[tuple[int, bytes]]:
        """Short paths are resolved first, since they may set the pointers that long ones follow."""
        probe = self._probe
        stated: list[tuple[Reference, Value | str]] = [
            *probe.memory.items(),
            *((self._arguments + 4 * i, value) for i, value in enumerate(probe.arguments)),
            *((self._frame + offset, value) for offset, value in probe.locals.items()),
        ]
        fixed = {}
        for index in sorted(range(len(stated)), key=lambda index: sum(map(_steps, stated[index]))):
            reference, value = stated[index]
            located = self._located(reference)
            if isinstance(value, str):
                content = bytes_of(self._located(value).address)
            else:
                content = _packed(value, located.type if located.is_indirect else None)
            self._pointers.fix(located.address, content)
            fixed[index] = located.address, content
        return [fixed[index] for index in range(len(stated))]

    def _located(self, reference: Reference) -> Located:
        if not isinstance(reference, str):
            return Located(self._lookup.address(reference), None)
        return self._lookup.locate(reference, self._pointers.follow, self._variables)

    @cached_property
    def _variables(self) -> dict[str, Located]:
        """The function's locals and parameters. `roll.ball` is one that a global's name hides."""
        entry = self._image.function_range(self._start).start
        if not (function := self._lookup.names.functions.get(entry)):
            return {}
        first = self._arguments - self._frame
        members = {local.name: local for local in function.locals} | {
            each.name: Member(each.name, first + 4 * number, each.type)
            for number, each in enumerate(function.parameters)
        }
        whole = Struct(function.name, first + 4 * len(function.parameters), members)
        return {function.name: Located(self._frame, whole, True)} | {
            name: Located(self._frame + each.offset, each.type, True)
            for name, each in members.items()
        }

    def _inside(self, address: int, length: int) -> int:
        if not 0 <= address <= self._image.memory_size(self._profile) - length:
            raise BadInput(f"{length} bytes at address {address} are outside memory")
        return address

    def _cell(self, name: str, place: Place, *, is_input: bool) -> Cell:
        if not isinstance(place, Place) or isinstance(place, Returned if is_input else ResultOf):
            raise BadInput(f"{name} cannot be {place!r}")
        kind, located = self._locate(place, is_input=is_input)
        storage = _storage(name, place, located)
        if kind == "memory":
            self._inside(located.address, storage.width)
        column = Field(name, storage.column, *_bounds(name, place, storage))
        return Cell(column, storage.name, kind, located.address, tuple(place.choices), place.bits)

    def _locate(self, place: Place, *, is_input: bool) -> tuple[Kind, Located]:
        match place:
            case At(at):
                return "memory", self._located(at)
            case Argument(int(number)) if number >= 0:
                return "memory", Located(self._arguments + 4 * number, None)
            case Local(int(offset)):
                return "memory", Located(self._frame + offset, None)
            case Operand(int(position)) if 0 <= position < _DEEPEST_OPERAND:
                return "operand", Located(position, None)
            case ResultOf(callee):
                return "result", Located(self._lookup.callee(callee), None)
            case Returned():
                return "returned", Located(0, None)
            case TraceOf(spelling) if self._traces:
                field = trace_field(self._lookup, spelling)
                if field.is_asked == is_input:
                    raise BadInput(f"{spelling} can only be an {'output' if is_input else 'input'}")
                if place.type and find_storage(place.type).width != field.type.size:
                    raise BadInput(f"{spelling} is {field.type}, not {place.type}")
                address = self._traces.records[field.trace].address + field.offset
                return "memory", Located(address, field.type, True)
        raise BadInput(f"{place!r} is not a place")


def _numbers_in(probe: Declaration) -> list[int]:
    """Whatever may be an address that the user chose."""
    places = (*probe.inputs.values(), *probe.outputs.values())
    stated = (
        *(place.at for place in places if isinstance(place, At)),
        *probe.memory,
        *probe.memory.values(),
        *probe.arguments,
        *probe.locals.values(),
        probe.frame,
    )
    return [each for each in stated if isinstance(each, int)]


def _steps(reference: object) -> int:
    return sum(map(reference.count, (".", "->", "[", "*"))) if isinstance(reference, str) else 0


def _packed(value: Value, kind: DataType | None) -> bytes:
    """A field that is known to be a byte, say, must not be written as a word."""
    item = kind
    while isinstance(item, ArrayOf):
        item = item.element
    if kind is None or item is None or isinstance(item, Struct) or isinstance(value, bytes):
        return bytes_of(value)
    storage = storage_of(item)
    is_word = storage.width == 4 and storage.name != "f32"
    content = bytes_of(value) if is_word else storage.pack(value)
    if len(content) > kind.size:
        raise BadInput(f"{value!r:.60} does not fit in {kind}")
    return content


def _storage(name: str, place: Place, located: Located) -> Storage:
    if place.type is not None:
        return find_storage(place.type)
    known = located.type
    if located.is_indirect and known is not None:
        if isinstance(known, Struct | ArrayOf):
            raise BadInput(
                f"{place.at} is {known}, not one number", f"Name each part of it that {name} needs."
            )
        return storage_of(known)
    if known and not isinstance(known, Struct | ArrayOf) and storage_of(known).name != "f32":
        note(f"warning: {name} is taken as f32, but {place.at} is {known}. State its type.")
    return find_storage("f32")


def _bounds(name: str, place: Place, storage: Storage) -> tuple[float | None, float | None]:
    low, high = place.low, place.high
    if place.choices:
        storage.pack(place.choices)
        finite = [choice for choice in place.choices if math.isfinite(choice)] or [0]
        return min(finite), max(finite)
    if storage.name == "f32":
        if place.bits is not None or not math.isfinite(low or 0) or not math.isfinite(high or 0):
            raise BadInput(f"{name} is a float, so it takes finite bounds or choices")
    else:
        least, most = storage.limits
        if place.bits is not None:
            if not 0 < place.bits < 1 << 8 * storage.width:
                raise BadInput(f"the bits of {name} do not fit in {storage.name}")
            return (0, place.bits) if place.bits <= most else (least, most)
        if not all(least <= bound <= most for bound in (low, high) if bound is not None):
            raise BadInput(f"the range of {name} does not fit in {storage.name}")
        if storage.width < 4:
            low, high = least if low is None else low, most if high is None else high
        else:
            low, high = Field(name, storage.column, low, high).bounds
            low, high = max(low, least), min(high, most)
    if low is not None and high is not None and low > high:
        raise BadInput(f"the range of {name} is empty")
    return low, high


def _refuse_overlaps(inputs: Sequence[Cell]) -> None:
    owners: dict[tuple[Kind, int], str] = {}
    for cell in inputs:
        for offset in range(cell.width if cell.kind == "memory" else 1):
            if (other := owners.setdefault((cell.kind, cell.at + offset), cell.name)) != cell.name:
                raise BadInput(f"the inputs {other} and {cell.name} are in the same place")
