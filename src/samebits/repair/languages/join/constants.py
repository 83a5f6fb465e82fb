"""Constant expressions, worked out from the text, since a compiler leaves only their values."""

import math
import operator
from collections.abc import Callable
from typing import NamedTuple

from samebits.bits import WordType, f32, from_word, to_word
from samebits.ir.expressions import Const
from samebits.ir.types import FLOAT_OF_SIZE, INTEGER_OF_SIZE
from samebits.ports.languages.source_port import Language
from samebits.repair.languages.join.joined import Joined
from samebits.repair.languages.syntax.scalars import bits_of, is_float, promoted, wrapped
from samebits.repair.languages.syntax.terms import CAST, CONSTANT, OPAQUE, SourceTerm, Terms

_OPERATIONS: dict[str, Callable[..., float]] = {
    "+": operator.add,
    "-": operator.sub,
    "*": operator.mul,
    "/": operator.truediv,
    "<<": operator.lshift,
    "neg": operator.neg,
    "sqrt": math.sqrt,
}
_DEEPEST = 40
"""Ends the search through names that, as far as their spelling shows, define each other."""


class Folded(NamedTuple):
    joined: Joined
    number: float


def converted(number: float, scalar: WordType) -> float:
    if not is_float(scalar):
        return wrapped(int(number), scalar)
    return f32(number) if scalar == "f32" else float(number)


def const_of(number: float, scalar: WordType) -> Const:
    types = FLOAT_OF_SIZE if is_float(scalar) else INTEGER_OF_SIZE
    return Const(to_word(number, scalar), types[bits_of(scalar) // 8])


def number_of(const: Const, scalar: WordType) -> float:
    number: float = from_word(const.word, scalar)
    return number


def fold(terms: Terms, term: SourceTerm, wanted: WordType, depth: int = 0) -> Folded | None:
    """None unless the term is constant. A Rust literal without a suffix takes the `wanted` type."""
    if depth > _DEEPEST:
        return None
    if term.op == CONSTANT:
        scalar = term.scalar or wanted
        if term.scalar is None and is_float(scalar) != isinstance(term.value, float):
            scalar = "f64" if isinstance(term.value, float) else "i32"
        return Folded(Joined(term, CONSTANT, scalar, None), converted(term.value, scalar))
    if term.op == OPAQUE:
        return _named(terms, term, wanted, depth)
    if term.is_assignment or term.op not in (*_OPERATIONS, CAST):
        return None
    wanted = "f64" if term.op == CAST else wanted
    parts = [fold(terms, part, wanted, depth + 1) for part in term.parts]
    if not all(parts):
        return None
    joined, numbers = zip(*filter(None, parts), strict=True)
    scalars = [each.scalar for each in joined]
    scalar = term.scalar or promoted(scalars[0], scalars[-1], terms.language)
    if terms.language is Language.RUST and len(set(scalars)) > 1 and wanted != "f32":
        return fold(terms, term, "f32", depth + 1)
    try:
        operands = [converted(each, scalar) for each in numbers]
        number = converted(
            operands[0] if term.op == CAST else _OPERATIONS[term.op](*operands), scalar
        )
    except (ArithmeticError, ValueError, TypeError):
        return None
    if is_float(scalar):
        return Folded(Joined(term, term.op, scalar, None, joined), number)
    return Folded(Joined(term, OPAQUE, scalar, const_of(number, scalar)), number)


def fixed_number(terms: Terms, term: SourceTerm, wanted: WordType) -> float | None:
    """As `fold`, but only if no name in it is a variable, which other code might set."""

    def is_fixed(each: SourceTerm) -> bool:
        if each.op != OPAQUE:
            return all(map(is_fixed, each.parts))
        if macro := terms.macro_of(each):
            return macro.expression is not None and is_fixed(terms.of(macro.file, macro.expression))
        declaration = terms.declarations.resolve(each.file, each.node)
        value = declaration.value if declaration and declaration.is_immutable else None
        return bool(declaration and value and is_fixed(terms.of(declaration.file, value)))

    found = fold(terms, term, wanted)
    return found.number if found and is_fixed(term) else None


def _named(terms: Terms, term: SourceTerm, wanted: WordType, depth: int) -> Folded | None:
    declarations, scalar = terms.declarations, None
    if macro := terms.macro_of(term):
        file, node = macro.file, macro.expression if macro.parameters is None else None
    elif (declaration := declarations.resolve(term.file, term.node)) and declaration.is_plain:
        file, node = declaration.file, declaration.value
        scalar = declarations.scalar_in(file, declaration.type_node)
    else:
        return None
    found = fold(terms, terms.of(file, node), scalar or wanted, depth + 1) if node else None
    if found is None or not math.isfinite(found.number):
        return None
    scalar = scalar or found.joined.scalar
    number = converted(found.number, scalar)
    return Folded(Joined(term, OPAQUE, scalar, const_of(number, scalar)), number)
