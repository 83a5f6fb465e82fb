"""A first probe for a function, from what it reads and writes.

Its code shows the fields that it names (`mentions`), and runs show what it really does (`usage`).
Each pointer gets a block of scratch memory (`draft_memory`), which shows more. The search for
branches then finds rows that reach further, and so on until a round brings nothing new.
"""

from contextlib import suppress
from dataclasses import replace
from itertools import count

from samebits.decompile.layouts import Pointer
from samebits.qvm.faults import Fault
from samebits.qvm.lookup import Lookup, Reference
from samebits.qvm.machine import Machine
from samebits.qvm.memory import Value, find_storage, storage_of
from samebits.qvm.probes.binder import QvmProbe
from samebits.qvm.probes.draft_memory import DraftMemory
from samebits.qvm.probes.generation.search import search
from samebits.qvm.probes.mentions import note_mentions, traces_made
from samebits.qvm.probes.places import Argument, At, Place, Returned, TraceOf
from samebits.qvm.probes.plans import Plan
from samebits.qvm.probes.traces import NO_ENTITY, TRACE, TraceKey, TraceTable
from samebits.qvm.probes.usage import Source, Usage
from samebits.qvm.reach import reachable
from samebits.qvm.trap_tables import trap_names, trap_number
from samebits.qvm.traps import is_modelled

BUDGET = 100_000
"""Instructions for one run: several frames of movement. A made-up input may loop for ever."""
EFFORT = 400_000
"""Instructions for one round's search, which is about a second."""
_ROUNDS = 5
"""A round opens one more level of pointers or branches. Few functions have more than three."""
_RUNS_PER_ROW = 24
"""A row is run again for each pointer or trap that it shows. This is more than the blocks."""
_MOST_FIELDS, _MOST_FIELDS_WHEN_QUICK = 512, 96
"""Inputs, and outputs. All of Pmove fits in the first, and the search slows with each."""
_FLOAT_REACH, _INTEGER_REACH = 1000, 100
"""Ranges for inputs that meet no larger constant: usual speeds, and usual counts."""
_USUAL_SLOTS = 16
"""The length of a playerState's arrays, for an index that is compared with nothing."""
_NO_FUNCTION = trap_number(999)
"""A trap that no module has, supplied as 0: where function pointers are made to point."""
_TRACE_RANGES = {
    "all_solid": (0, 1),
    "start_solid": (0, 1),
    "fraction": (0, 1),
    "end": (-_FLOAT_REACH, _FLOAT_REACH),
    "normal": (-1, 1),
    "distance": (-_FLOAT_REACH, _FLOAT_REACH),
    "plane_type": (0, 3),
    "sign_bits": (0, 7),
    "entity": (0, NO_ENTITY),
}
"""The other fields of a trace are flags."""


class Drafter:
    """A `quick` draft rests on runs alone, and has only addresses: no layouts, and no traces."""

    def __init__(
        self, lookup: Lookup, entry: int, *, stop: int | None = None, quick: bool = False
    ) -> None:
        self._lookup, self._image, self._quick = lookup, lookup.image, quick
        self._entry = self._image.require_entry(entry)
        self._stop = stop
        self._code = set() if quick else reachable(self._image, [entry], stop=stop)
        self._machine = Machine(self._image, budget=BUDGET)
        self.memory = DraftMemory(lookup, entry, uses_layouts=not quick)
        self.supplied: dict[int, int] = {}
        self._returns: str | None = None
        self._most_fields = _MOST_FIELDS_WHEN_QUICK if quick else _MOST_FIELDS
        self._trace_inputs: dict[int, tuple[str, TraceOf]] = {}
        """By address."""
        self._traces = None if quick else self._answer_traces()
        table = self._traces.span if self._traces else range(0)
        self._usage = Usage(self._machine.interpreter, self._most_fields, ignored=table)

    def draft(self) -> QvmProbe:
        self._read_the_code()
        self._watch({})
        for _ in range(_ROUNDS):
            self._read_the_code()
            before = self._probe()
            if not before.inputs:
                break
            plan = self.plan()
            archive = search(plan, effort=EFFORT)
            # A row may fault just because it met a pointer or a trap that is not known yet.
            for row in (*archive.covering, *archive.faulting):
                cells = zip(plan.inputs, row, strict=True)
                self._watch({cell.at: (cell.width, word) for cell, word in cells})
            if vars(self._probe()) == vars(before):
                break
        return self._probe()

    def plan(self) -> Plan:
        """For finding inputs only, at the addresses that the runs use."""
        places = {address: place for address, (_, place) in self._inputs().items()}
        inputs = {
            str(address): At(address, each.type, low=each.low, high=each.high, bits=each.bits)
            for address, each in places.items()
        }
        probe = QvmProbe(
            self._lookup.callee_label(self._entry),
            entry=self._entry,
            stop=self._stop,
            memory=self.memory.pointers,
            supplied=self.supplied,
            inputs=inputs,
            outputs={"unused": At(0, "u8")},
            budget=BUDGET,
        )
        return replace(probe.bind(self._image).plan, traces=self._traces)

    def _answer_traces(self) -> TraceTable | None:
        if not (made := traces_made(self._image, self._entry, self._code)):
            return None
        given = {key: [(f.offset, f.type.size) for f in fields] for key, fields in made.items()}
        table = TraceTable.at(self.memory.scratch.take(TraceTable.size_for(len(made))), given)
        table.serve(self._machine.interpreter)
        for key, fields in made.items():
            for path, offset, kind in fields:
                named = self._trace_input(key, path, storage_of(kind).name)
                self._trace_inputs[table.records[key].address + offset] = named
        return table

    def _trace_input(self, trace: TraceKey, path: str, storage: str) -> tuple[str, TraceOf]:
        function = self._lookup.callee_label(trace.function)
        # A .map file may give two statics one name.
        namesakes = sum(each.name == function for each in self._lookup.names.functions.values())
        if namesakes > 1 or not function.isidentifier():
            function = f"sub_{trace.function}"
        spelling, member = f"{function}[{trace.number}]{path}", path[1:].partition("[")[0]
        name = f"{function}_{trace.number}_{path[1:].replace('[', '_').rstrip(']')}"
        if member not in _TRACE_RANGES:
            return name, TraceOf(spelling, storage, bits=0xFFFF_FFFF)
        low, high = _TRACE_RANGES[member]
        return name, TraceOf(spelling, storage, low=low, high=high)

    def _read_the_code(self) -> None:
        if not self._quick:
            note_mentions(self._image, self._entry, self._code, self.memory, self._usage)
            self._learn()

    def _watch(self, values: dict[int, tuple[int, int]]) -> None:
        """Run on these inputs, and again each time that shows a new pointer or trap."""
        machine, usage = self._machine, self._usage
        for _ in range(_RUNS_PER_ROW):
            machine.reset()
            usage.begin()
            written = dict(usage.written)
            for address, (width, word) in values.items():
                machine.memory.write(address, word.to_bytes(4, "little")[:width])
            for address, word in self.memory.pointers.items():
                machine.write(address, word)
            with suppress(Fault):
                machine.start(self._entry)
                if machine.resume(self._stop) is not None and self._stop is None:
                    is_float = usage.is_float(usage.stack[-1]) or self._returns == "f32"
                    self._returns = "f32" if is_float else "i32"
            if not self._learn():
                return
            # These stores may have gone through a pointer that pointed nowhere yet.
            usage.written = written

    def _learn(self) -> bool:
        """Set the pointers and supply the traps that have come to light. True if there were any."""
        memory = self.memory
        known = len(memory.pointers), len(self.supplied)
        for source in self._usage.sources:
            if source.address in memory.pointers or source.width < 4:
                continue
            if "function" in source.uses:
                is_trace = self._traces and "trace" in source.uses
                memory.pointers[source.address] = TRACE if is_trace else _NO_FUNCTION
            elif "pointer" in source.uses or isinstance(memory.spot(source.address).type, Pointer):
                memory.point(source.address)
        names, called = trap_names(self._image.module), set(self._usage.traps)
        if not self._quick:
            read = (memory.pointers.get(source.address, 0) for source in self._usage.sources)
            called.update(word for word in read if word < 0)
        for target in sorted(called - {TRACE} if self._traces else called):
            if not is_modelled(names.get(trap_number(target), "")):
                self.supplied[target] = 0
                self._machine.supply(target, 0)
        return known != (len(memory.pointers), len(self.supplied))

    def _probe(self) -> QvmProbe:
        inputs, outputs, names = self._inputs(), {}, {}
        for address, width in sorted(self._usage.written.items())[: self._most_fields]:
            spot = self.memory.spot(address)
            if not isinstance(spot.type, Pointer):
                storage = (
                    inputs[address][1].type if address in inputs else self._storage(address, width)
                )
                outputs[address] = spot.label, At(self._reference(address), storage)
        taken = {"result"}
        for address, (label, _) in (inputs | outputs).items():
            numbered = (f"{label}_{number}" for number in count(2))
            names[address] = (
                next(n for n in numbered if n not in taken) if label in taken else label
            )
            taken.add(names[address])
        result: dict[str, Place] = {"result": Returned(self._returns)} if self._returns else {}
        arguments, memory = self._pointers([place for _, place in (inputs | outputs).values()])
        return QvmProbe(
            self._lookup.callee_label(self._entry),
            entry=self._entry,
            stop=self._stop,
            sha256=self._image.sha256,
            module=self._image.module,
            names=self._lookup.files,
            arguments=arguments,
            memory=memory,
            supplied=dict(self.supplied),
            inputs={names[address]: place for address, (_, place) in inputs.items()},
            outputs=result | {names[address]: place for address, (_, place) in outputs.items()},
        )

    def _pointers(self, places: list[Place]) -> tuple[list[int], dict[Reference, Value | str]]:
        """The arguments and the memory to state. A pointer on a place's path needs no stating."""
        memory, stated = self.memory, dict[Reference, Value | str]()
        paths = [str(place.at).lstrip("*") for place in places]
        arguments: dict[int, int] = {}
        for address, word in memory.pointers.items():
            path = memory.spot(address).path
            if address in memory.implied:
                steps = f"{path}.", f"{path}[", f"{path}+"
                if address in memory.pointees and not any(each.startswith(steps) for each in paths):
                    stated[str(path)] = f"*{path}"
            elif (number := memory.argument_number(address)) is not None:
                arguments[number] = word
            else:
                stated[path or address] = word
        return [arguments.get(n, 0) for n in range(max(arguments, default=-1) + 1)], stated

    def _inputs(self) -> dict[int, tuple[str, Place]]:
        """By address: the arguments, then memory, then the traces."""
        memory = self.memory
        sources = (each for each in self._usage.sources if each.address not in memory.pointers)
        ordered = sorted(sources, key=lambda each: (each.address < memory.arguments, each.address))
        inputs = {
            each.address: (memory.spot(each.address).label, self._input(each)) for each in ordered
        }
        return {**inputs, **self._trace_inputs}

    def _reference(self, address: int) -> Reference:
        return self.memory.spot(address).path or address

    def _storage(self, address: int, width: int, uses: set[str] | None = None) -> str:
        if (named := self.memory.spot(address).type) and named.size == width:
            return storage_of(named).name
        if width < 4:
            return f"{'i' if uses and 'signed' in uses else 'u'}{8 * width}"
        is_float = "float" in uses if uses else address in self._usage.float_words
        return "f32" if is_float else "i32"

    def _input(self, source: Source) -> Place:
        number = self.memory.argument_number(source.address)
        kind, at = (At, self._reference(source.address)) if number is None else (Argument, number)
        storage = self._storage(source.address, source.width, source.uses)
        if "index" in source.uses and storage != "f32" and not source.bits:
            highest = int(source.reach) or _USUAL_SLOTS - 1
            return kind(at, storage, low=0, high=min(highest, find_storage(storage).limits[1]))
        if source.width < 4:
            return kind(at, storage)
        if storage == "f32":
            reach = max(_FLOAT_REACH, 2 * source.reach)
            return kind(at, storage, low=-reach, high=reach)
        bits, member = source.bits, self.memory.spot(source.address).member
        values = [value for _, value in member.values] if member else []
        if member and member.is_flags:
            for value in values:
                bits |= value & 0xFFFF_FFFF
        if bits and (not source.uses or (member and member.is_flags)):
            return kind(at, storage, bits=bits)
        least, most = find_storage(storage).limits
        reach = min(max(_INTEGER_REACH, 2 * int(source.reach), bits, *values), most)
        return kind(at, storage, low=max(-reach, least), high=reach)
