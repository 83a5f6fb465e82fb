"""The memory of a draft: what its pointers lead to, and what each place is called.

Each pointer gets a block of its own. So an address can be traced back, block by block, to a global
or an argument, and that chain is its name: `pm.ps.stamina` where the names have layouts for it, and
otherwise a label of offsets such as `arg0_12`.
"""

import re
from keyword import iskeyword
from typing import NamedTuple

from samebits.decompile.layouts import DataType, Member, Parameter, Pointer, Struct
from samebits.qvm.analysis.layouts import SCALARS, places_at
from samebits.qvm.analysis.names import FunctionName, GlobalName, Names
from samebits.qvm.lookup import Lookup, pointee
from samebits.qvm.opcodes import FIRST_ARGUMENT
from samebits.qvm.probes.pointers import MARGIN, Scratch, trap_pointers
from samebits.qvm.profiles import DEFAULT

_UNTYPED_BYTES = 2048
"""More than a playerState or an entity takes."""
_MOST_BLOCKS = 16
"""Further pointers share these blocks, so that following a linked list comes to an end."""


class Spot(NamedTuple):
    label: str
    """An identifier, for the name of an input or an output."""
    path: str | None = None
    """What `At` takes, if the names lead here."""
    type: DataType | None = None
    member: Member | None = None


class Pointee(NamedTuple):
    span: range
    type: DataType
    """An empty structure, if the pointer has no type."""
    is_named: bool


class DraftMemory:
    def __init__(self, lookup: Lookup, entry: int, *, uses_layouts: bool) -> None:
        self._lookup, self._entry, self._uses_layouts = lookup, entry, uses_layouts
        self.arguments = lookup.image.entry_stack_pointer() + FIRST_ARGUMENT
        self.scratch = Scratch(lookup.image, DEFAULT)
        self.pointers: dict[int, int] = {}
        """The word in each pointer, by its address."""
        self.pointees: dict[int, Pointee] = {}
        """By the address of the first pointer to it."""
        self.implied: set[int] = set()
        """The pointers that binding a probe sets by itself."""

    def point(self, address: int) -> None:
        """Give the pointer at this address a block."""
        kind = self.spot(address).type
        target = pointee(kind) if isinstance(kind, Pointer) else Struct("unknown", _UNTYPED_BYTES)
        size = target.size + MARGIN if isinstance(kind, Pointer) else target.size
        if len(self.pointees) >= _MOST_BLOCKS or not self.scratch.has_room(size):
            shared = [each.span.start for each in self.pointees.values() if not each.is_named]
            self.pointers[address] = shared[len(self.pointers) % len(shared)] if shared else 0
            return
        start = self.pointers[address] = self.scratch.take(size)
        self.pointees[address] = Pointee(
            range(start, start + size), target, isinstance(kind, Pointer)
        )
        if isinstance(kind, Pointer):
            traps = {
                start + at: trap for at, trap in trap_pointers(self._lookup.image, target).items()
            }
            self.pointers |= traps
            self.implied |= {address, *traps}

    def spot(self, address: int) -> Spot:
        if (owner := self._owner(address)) is not None:
            pointer, block = self.spot(owner), self.pointees[owner]
            offset = address - block.span.start
            if not block.is_named:
                return Spot(f"{pointer.label}_{offset}")
            # `ps_stamina` says enough, so the label leaves out the pointers before the last.
            last = str(pointer.path).rpartition(".")[2]
            unnamed = Spot(_identifier(f"{last}_{offset}"), f"*{pointer.path}+{offset}")
            return _inside(last, str(pointer.path), block.type, offset) or unnamed
        if (number := self.argument_number(address)) is not None:
            return self._argument(number)
        return self._global(address)

    def argument_number(self, address: int) -> int | None:
        number, rest = divmod(address - self.arguments, 4)
        return number if number >= 0 and not rest else None

    def names(self) -> Names:
        """The binary's, and a made-up one for each pointer without a type, to follow it by."""
        names = self._lookup.names
        function = names.functions.get(self._entry, FunctionName("drafted", self._entry))
        parameters, globals_ = dict(enumerate(function.parameters)), {}
        for address, block in self.pointees.items():
            if block.is_named:
                continue
            name, kind, owner = f"at_{address}", Pointer(block.type), self._owner(address)
            if (number := self.argument_number(address)) is not None:
                parameters[number] = Parameter(name, kind)
            elif owner is None:
                if self.spot(address).path is None:
                    globals_[address] = GlobalName(name, address, kind)
            elif not (outer := self.pointees[owner]).is_named and isinstance(outer.type, Struct):
                outer.type.members[name] = Member(name, address - outer.span.start, kind)
        word = Parameter("word", SCALARS["i32"])
        listed = tuple(parameters.get(at, word) for at in range(max(parameters, default=-1) + 1))
        return names | Names(
            {self._entry: FunctionName(function.name, self._entry, listed)}, globals_
        )

    def _owner(self, address: int) -> int | None:
        return next((at for at, block in self.pointees.items() if address in block.span), None)

    def _argument(self, number: int) -> Spot:
        names = self._lookup.names
        function = names.functions.get(self._entry)
        if self._uses_layouts and function and number < len(function.parameters):
            parameter = function.parameters[number]
            is_hidden = any(each.name == parameter.name for each in names.globals.values())
            path = f"{function.name}.{parameter.name}" if is_hidden else parameter.name
            return Spot(_identifier(parameter.name), path, parameter.type)
        return Spot(f"arg{number}")

    def _global(self, address: int) -> Spot:
        named = self._lookup.names.global_holding(address)
        label = _identifier(self._lookup.global_label(address) or f"global_{address}")
        if not (self._uses_layouts and named and named.type):
            return Spot(label)
        offset = address - named.address
        unnamed = Spot(label, f"{named.name}+{offset}")
        return _inside(named.name, named.name, named.type, offset) or unnamed


def _inside(label: str, path: str, outer: DataType, offset: int) -> Spot | None:
    """The number or pointer that starts at this offset, if there is one."""
    places = places_at(outer, offset)
    if not places or places[-1].offset != offset or isinstance(places[-1].type, Struct):
        return None
    part, parent = places[-1], places[-2].type if places[1:] else None
    member = parent.members[part.path.rpartition(".")[2]] if isinstance(parent, Struct) else None
    return Spot(_identifier(label + part.path), path + part.path, part.type, member)


def _identifier(text: str) -> str:
    name = re.sub(r"\W+", "_", text, flags=re.ASCII).strip("_")
    return name if name.isidentifier() and not iskeyword(name) else f"the_{name}"
