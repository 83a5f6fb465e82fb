"""Library calls such as `std::min` and `div_euclid`, which the IR has as several instructions.

All of those are placed at the call. So the call's arguments are the values that they read and do
not compute, and an argument that is a constant is worked out from its text.
"""

from collections.abc import Sequence

from samebits.bits import WordType
from samebits.ir.expressions import Const, Expr, Load, Var, variables
from samebits.ir.statements import Assign, Statement, Store, assigned, inputs
from samebits.ports.languages.source_port import Language
from samebits.repair.languages.join.constants import const_of, converted, fold
from samebits.repair.languages.syntax.scalars import scalar_of
from samebits.repair.languages.syntax.terms import CONSTANT, SELECTIONS, SourceTerm, Terms

INLINED = (*SELECTIONS, "powi", "//", "floor %", "saturating +", "saturating -", "saturating *")


def arguments_of_call(
    terms: Terms,
    term: SourceTerm,
    scalar: WordType,
    own: Sequence[Statement],
    around: Sequence[Statement],
) -> list[Expr | None] | None:
    """`own` are the call's statements, and `around` those of its arguments too.

    An argument is None if it is itself such a call, and is only passed on by reference.
    """
    by_reference = terms.language is Language.CPP and term.callee.startswith("std::")
    found = (_loaded(own, around) if by_reference else None) or _read(own)
    found = [each for each in found if scalar_of(each.type) == scalar.replace("u", "i")]
    arguments: dict[SourceTerm, Expr | None] = {}
    for part in sorted(term.parts, key=lambda each: each.op != CONSTANT):
        if len(term.parts) - len(arguments) > len(found):
            if constant := fold(terms, part, scalar):
                arguments[part] = const_of(converted(constant.number, scalar), scalar)
            elif by_reference and part.op in SELECTIONS:
                arguments[part] = None
    rest = [each for each in term.parts if each not in arguments]
    if len(rest) != len(found):
        return None
    arguments |= dict(zip(rest, found, strict=True))
    return [arguments[each] for each in term.parts]


def _read(own: Sequence[Statement]) -> list[Var]:
    """In the order in which one operation takes them all, if one does."""
    written = {each for statement in own for each in assigned(statement)}
    reads = [
        [each for part in inputs(statement) for each in variables(part) if each not in written]
        for statement in own
    ]
    return list(
        dict.fromkeys(each for read in sorted(reads, key=len, reverse=True) for each in read)
    )


def _loaded(own: Sequence[Statement], around: Sequence[Statement]) -> list[Var]:
    """C++ passes these by reference, even a literal, which it first stores."""
    literals = {
        each.address for each in around if isinstance(each, Store) and isinstance(each.value, Const)
    }
    loads: dict[Expr, Var] = {}
    for statement in own:
        match statement:
            case Assign(target, Load(_, Const() as address)) if address not in literals:
                loads.setdefault(address, target)
    return list(loads.values())
