"""C++'s local statics that are the same whichever call sets them.

`static const float k = std::sqrt(2.0f)` is computed by the first call that reaches it, under a
guard variable. If it is a constant number, computed from nothing that varies, then a row may as
well compute it again. So the variable and its guard need not count as state kept between calls.
"""

from collections.abc import Collection, Iterator, Sequence

from samebits.ports.languages.llvm.instructions import Global, Instruction, Local, Operand
from samebits.ports.languages.llvm.signature import is_const, unqualified
from samebits.ports.languages.llvm.units import Linked

_RELEASE = "__cxa_guard_release"


def fixed_statics(
    linked: Linked, symbols: Collection[str], changed: Collection[str]
) -> Iterator[str]:
    """The symbols of such variables, and of their guards. `changed` has all that calls write."""
    for function in filter(None, map(linked.functions.get, symbols)):
        if _RELEASE not in function.mentions:
            continue
        for block in function.blocks.values():
            if (guard := _acquired(block)) is None:
                continue
            # The test that follows leads to the initialiser, which may span several `invoke`s.
            steps = list(function.blocks[block[-1].labels[0]])
            while steps[-1].opcode == "call":
                steps += function.blocks[steps[-1].labels[0]]
            variable = linked.variables.get(guard.replace("_ZGV", "_Z", 1))
            declared = variable.declared_type if variable else None
            plain = unqualified(declared)
            if variable and plain and not plain.tag and is_const(declared):
                others = {*changed} - {guard, variable.symbol}
                if _is_closed(linked, steps, others):
                    yield from (guard, variable.symbol)


def _acquired(block: Sequence[Instruction]) -> str | None:
    for call in block:
        if call.callee == "__cxa_guard_acquire" and block[-1].opcode == "br":
            return next(_globals(call.operands[1:]), None)
    return None


def _globals(operands: Sequence[Operand]) -> Iterator[str]:
    for operand in operands:
        match operand.value:
            case Global(name):
                yield name
            case Instruction(operands=inner):
                yield from _globals(inner)


def _is_closed(linked: Linked, steps: Sequence[Instruction], changing: set[str]) -> bool:
    """Whether they are the whole initialiser, and use no local and no global that may change."""
    operands = [operand for step in steps for operand in step.operands]
    used = {each.value.name for each in operands if isinstance(each.value, Local)}
    return (
        any(step.callee == _RELEASE for step in steps)
        and used <= {step.result for step in steps}
        and changing.isdisjoint(linked.reachable(_globals(operands)))
    )
