"""A first probe for a function that nothing is known about.

Runs show what the function reads (see `usage`). Each pointer gets a block of scratch memory, which
shows more; the search for branches then shows the rest.
"""

import json
import re
from contextlib import suppress
from dataclasses import replace
from keyword import iskeyword

from samebits.qvm.faults import Fault
from samebits.qvm.image import STACK_RESERVE
from samebits.qvm.lookup import Lookup
from samebits.qvm.machine import Machine
from samebits.qvm.memory import find_storage
from samebits.qvm.opcodes import FIRST_ARGUMENT
from samebits.qvm.probes.declaration import QvmProbe
from samebits.qvm.probes.generation.search import search
from samebits.qvm.probes.places import Argument, At, Place, Returned
from samebits.qvm.probes.plans import Plan
from samebits.qvm.probes.usage import MOST_SOURCES, Source, Usage
from samebits.qvm.trap_tables import trap_names, trap_number
from samebits.qvm.traps import is_modelled

_BLOCK = 2048
_MOST_BLOCKS = 16
BUDGET = 100_000
_ROUNDS = 5
EFFORT = 400_000
_RUNS_PER_ROW = 24
_FLOAT_REACH, _INTEGER_REACH = 1000, 100
_NO_FUNCTION = trap_number(999)
"""A trap that no module has, supplied as 0: where function pointers are made to point."""


class Drafter:
    def __init__(self, lookup: Lookup, entry: int) -> None:
        self._lookup = lookup
        self._image = lookup.image
        self._entry = self._image.require_entry(entry)
        self._machine = Machine(self._image, budget=BUDGET)
        self._usage = Usage(self._machine.interpreter)
        self._arguments = self._image.entry_stack_pointer() + FIRST_ARGUMENT
        self._scratch = max(self._image.bss_end - STACK_RESERVE, len(self._image.data), 4)
        self.pointers: dict[int, int] = {}
        self.supplied: dict[int, int] = {}
        self._addresses: dict[str, int] = {}
        self._returns: str | None = None

    def draft(self) -> QvmProbe:
        self._watch({})
        for _ in range(_ROUNDS):
            before = self.probe()
            if not before.inputs:
                break
            plan = self.plan()
            archive = search(plan, effort=EFFORT)
            # A row may fault just because it met a pointer or a trap that is not known yet.
            for row in (*archive.covering, *archive.faulting):
                self._watch(
                    {
                        cell.at: (cell.width, word)
                        for cell, word in zip(plan.inputs, row, strict=True)
                    }
                )
            if vars(self.probe()) == vars(before):
                break
        return self.probe()

    def plan(self) -> Plan:
        """For finding inputs only: the function may have nothing to read out."""
        return (
            replace(self.probe(), outputs={"unused": At(0, "u8")}, budget=BUDGET)
            .bind(self._image)
            .plan
        )

    def _watch(self, values: dict[int, tuple[int, int]]) -> None:
        """Run on these inputs, and again each time that shows a new pointer or trap."""
        machine, usage = self._machine, self._usage
        for _ in range(_RUNS_PER_ROW):
            machine.reset()
            usage.begin()
            written = dict(usage.written)
            for address, (width, word) in values.items():
                machine.memory.write(address, word.to_bytes(4, "little")[:width])
            for address, word in self.pointers.items():
                machine.write(address, word)
            with suppress(Fault):
                if machine.call(self._entry) is not None:
                    is_float = usage.is_float(usage.stack[-1]) or self._returns == "f32"
                    self._returns = "f32" if is_float else "i32"
            if not self._learn():
                return
            # These stores may have gone through a pointer that pointed nowhere yet.
            usage.written = written

    def _learn(self) -> bool:
        known = len(self.pointers), len(self.supplied)
        for source in self._usage.sources:
            if source.address in self.pointers or source.width < 4:
                continue
            if "function" in source.uses:
                self.pointers[source.address] = _NO_FUNCTION
            elif "pointer" in source.uses:
                block = len(self.pointers) % _MOST_BLOCKS
                self.pointers[source.address] = self._scratch + _BLOCK * block
        names = trap_names(self._image.module)
        for target in sorted(self._usage.traps):
            if not is_modelled(names.get(trap_number(target), "")):
                self.supplied[target] = 0
                self._machine.supply(target, 0)
        return known != (len(self.pointers), len(self.supplied))

    def probe(self) -> QvmProbe:
        sources = sorted(self._usage.sources, key=lambda source: self._order(source.address))
        inputs = {
            self._name(source.address): self._input(source)
            for source in sources
            if source.address not in self.pointers
        }
        outputs: dict[str, Place] = {"result": Returned(self._returns)} if self._returns else {}
        for address, width in sorted(self._usage.written.items())[:MOST_SOURCES]:
            name = self._name(address)
            storage = (
                "f32"
                if address in self._usage.float_words
                else {1: "u8", 2: "u16", 4: "i32"}[width]
            )
            outputs[name] = At(address, inputs[name].type if name in inputs else storage)
        last = max(self.pointers, default=0)
        return QvmProbe(
            self._lookup.callee_label(self._entry),
            entry=self._entry,
            sha256=self._image.sha256,
            module=self._image.module,
            arguments=[self.pointers.get(at, 0) for at in range(self._arguments, last + 1, 4)],
            memory={at: word for at, word in self.pointers.items() if at < self._arguments},
            supplied=dict(self.supplied),
            inputs=inputs,
            outputs=outputs,
        )

    def _order(self, address: int) -> tuple[bool, int]:
        return address < self._arguments, address

    def _name(self, address: int) -> str:
        """`arg1`, `global_35023928`, or for what a pointer reaches, its name and the offset."""
        path: list[int] = []
        while len(path) < _MOST_BLOCKS:
            owners = [at for at, to in self.pointers.items() if to <= address < to + _BLOCK]
            if not owners or self.pointers[owners[0]] == _NO_FUNCTION:
                break
            path.append(address - self.pointers[owners[0]])
            address = owners[0]
        number, rest = divmod(address - self._arguments, 4)
        root = f"arg{number}" if number >= 0 and not rest else self._global_name(address)
        return "_".join([root, *map(str, reversed(path))])

    def _global_name(self, address: int) -> str:
        name = re.sub(r"\W+", "_", self._lookup.global_label(address) or "", flags=re.ASCII).strip(
            "_"
        )
        usable = name.isidentifier() and not iskeyword(name)
        # A .map file may give two statics one name.
        if usable and self._addresses.setdefault(name, address) == address:
            return name
        return f"global_{address}"

    def _input(self, source: Source) -> Place:
        number, rest = divmod(source.address - self._arguments, 4)
        kind, at = (Argument, number) if number >= 0 and not rest else (At, source.address)
        bits = source.bits & (1 << 8 * source.width) - 1
        if source.width < 4:
            return kind(at, f"{'i' if 'signed' in source.uses else 'u'}{8 * source.width}")
        if "float" in source.uses or (
            not source.uses and source.address in self._usage.float_words
        ):
            reach = max(_FLOAT_REACH, 2 * source.reach)
            return kind(at, "f32", low=-reach, high=reach)
        if bits and not source.uses:
            return kind(at, "i32", bits=bits)
        reach = min(max(_INTEGER_REACH, 2 * int(source.reach), bits), find_storage("i32").limits[1])
        return kind(at, "i32", low=-reach, high=reach)


def probe_source(probe: QvmProbe) -> str:
    """A Python file that declares a drafted probe as `probe`."""
    places = [*probe.inputs.values(), *probe.outputs.values()]
    imported = sorted({"QvmProbe", *(type(place).__name__ for place in places)})
    lines = [f"from samebits.qvm import {', '.join(imported)}", "", "probe = QvmProbe("]
    lines.append(f"    {json.dumps(probe.name)},")
    for option in ("entry", "sha256", "module", "arguments", "memory", "supplied"):
        if (value := getattr(probe, option)) or option == "entry":
            lines.append(f"    {option}={json.dumps(value) if isinstance(value, str) else value},")
    for role, cells in (("inputs", probe.inputs), ("outputs", probe.outputs)):
        lines.append(f"    {role}={{")
        lines += [f'        "{name}": {_place_source(place)},' for name, place in cells.items()]
        lines.append("    },")
    return "\n".join([*lines, ")", ""])


def _place_source(place: Place) -> str:
    parts = [f'"{place.type}"'] if isinstance(place, Returned) else [f'{place.at}, "{place.type}"']
    if place.bits is not None:
        parts.append(f"bits={place.bits:#x}")
    if place.low is not None:
        parts.append(f"low={place.low}, high={place.high}")
    return f"{type(place).__name__}({', '.join(parts)})"
