"""Copies that one C++ compiler makes and another leaves out.

A compiler may build a returned object in place, or else copy it and destroy the first. That shows
only if a copy constructor does more than copy each member, or a destructor does anything at all.
"""

import re
from contextlib import suppress

from samebits.ports.languages.llvm.instructions import Instruction, Local, Operand
from samebits.ports.languages.llvm.pointers import COPIES, is_one_of, steps
from samebits.ports.languages.llvm.units import Definition, plain_name
from samebits.symbolic.terms import Unmodelled

_COPIES_OR_DESTROYS = re.compile(r"_Z.*(C[12]E(RK|R|O)S\w*_|D[12]Ev)")
"""The linker's names for copy constructors, move constructors and destructors."""
_WITHOUT_EFFECT = ("alloca", "load", "getelementptr", "bitcast", "ret")

Place = tuple[int, int]
"""The number of a pointer parameter, and an offset from it."""


def is_noticeable(function: Definition) -> bool:
    """Whether it is one of those functions, and leaving out a call of it may change a result."""
    if not _COPIES_OR_DESTROYS.fullmatch(plain_name(function.symbol)):
        return False
    with suppress(Unmodelled):
        return not all(map(_Members(function).is_plain, function.instructions))
    return True


class _Members:
    """Follows `this` and the other object through a function without branches."""

    def __init__(self, function: Definition) -> None:
        self._declared = function.declared
        self._places: dict[str | None, Place | None] = {
            formal.name: (at, 0) for at, formal in enumerate(function.formals)
        }
        self._variables: dict[str, Place | None] = {}
        self._loaded_from: dict[str | None, Place | None] = {}

    def is_plain(self, instruction: Instruction) -> bool:
        """Call this on each instruction in turn."""
        names = list(map(_name, instruction.operands))
        places = [self._places.get(name) for name in names]
        match instruction.opcode:
            case "load":
                self._places[instruction.result] = self._variables.get(names[0])
                self._loaded_from[instruction.result] = places[0]
            case "bitcast":
                self._places[instruction.result] = places[0]
            case "getelementptr" if places[0]:
                offset, variable = steps(instruction)
                moved = places[0][0], places[0][1] + offset
                self._places[instruction.result] = None if variable else moved
            case "store" if names[1] in self._declared:
                self._variables[names[1]] = places[0]
                return True
            case "store":
                return _is_same_member(places[1], self._loaded_from.get(names[0]))
            case "call":
                callee = plain_name(instruction.callee or "")
                if not (is_one_of(callee, COPIES) or _COPIES_OR_DESTROYS.fullmatch(callee)):
                    return False
                return len(places) == 2 or _is_same_member(places[1], places[2])
        return instruction.opcode in _WITHOUT_EFFECT


def _name(operand: Operand) -> str:
    return operand.value.name if isinstance(operand.value, Local) else ""


def _is_same_member(own: Place | None, other: Place | None) -> bool:
    return own is not None and own[0] == 0 and other == (1, own[1])
