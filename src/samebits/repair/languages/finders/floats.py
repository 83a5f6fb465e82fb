"""Cuts joined terms into float formulas.

A formula is a largest stretch of float arithmetic in one expression. A cast is no node of its tree,
only a width. A rounding to a whole number starts a formula of its own, where the search may try
the other kinds, and so does the operand of a cast to an integer.
"""

import math
from collections.abc import Iterator
from functools import partial

from samebits.bits import WordType, f32, libm
from samebits.ir.expressions import Const, Var
from samebits.ports.languages.source_port import Language
from samebits.repair.languages.finders.sites import SourceFormula, SourceSites
from samebits.repair.languages.finders.whole_numbers import WholeNumbers
from samebits.repair.languages.join.constants import fixed_number, number_of
from samebits.repair.languages.join.joined import Joined
from samebits.repair.languages.syntax.scalars import C_FAMILY, SCRIPTS, bits_of, is_float
from samebits.repair.languages.syntax.terms import CAST, CONSTANT, ORDERINGS, SELECTIONS, Terms
from samebits.repair.model.libraries import HOST, Implementation
from samebits.repair.model.sites import FormulaRole
from samebits.repair.model.trees import (
    ANGLES,
    CONVERSIONS,
    DOUBLE,
    FUNCTIONS,
    FUSED,
    ONE,
    SINGLE,
    Tree,
)

BITWISE = ("&", "|", "^", "~", "<<", ">>", ">>>", "imul")
RING = ("+", "-", "*", "neg")
"""The operations that give integers from integers."""
_ARITHMETIC = (*RING, "/", "**", "fma", "recip", "sqrt", *FUNCTIONS, *ANGLES)
_SMALL_POWERS = (2, 3, 4)
_SINGLE_ANGLE_FACTORS = {"radians": f32(f32(math.pi) / 180), "degrees": f32(180 / math.pi)}
"""Those of Rust's `f32`."""
_LARGEST_PLAIN_INTEGER = 2**31
"""In a script, arithmetic beyond this is left to an integer formula, since it may wrap."""


class FloatFinder:
    def __init__(self, sites: SourceSites, terms: Terms, wholes: WholeNumbers) -> None:
        self._sites, self._terms, self._language, self._wholes = (
            sites,
            terms,
            terms.language,
            wholes,
        )
        self._is_script = terms.language in SCRIPTS
        self._subtrees: dict[Tree, Joined] = {}
        self.absorbed: set[Joined] = set()
        """The operations that are in some formula."""

    def formulas(self, joined: Joined, parent: Joined | None = None) -> Iterator[SourceFormula]:
        """Those in a joined term, each before the ones in its leaves."""
        if isinstance(joined.value, Var) and joined not in self.absorbed:
            if joined.op in ORDERINGS and all(map(_fits_a_register, joined.parts)):
                yield self._comparison(joined)
            elif parent and self._truncates(parent, joined):
                yield self.formula(joined, FormulaRole.CONVERSION, is_truncated=True)
            elif joined.op in CONVERSIONS and is_float(joined.parts[0].scalar):
                yield self.formula(joined, FormulaRole.CONVERSION)
            elif self._starts_a_formula(joined):
                is_operand = parent is not None and parent.op in (*ORDERINGS, *SELECTIONS)
                yield self.formula(
                    joined, FormulaRole.OPERAND if is_operand else FormulaRole.STORED
                )
        for part in joined.parts:
            yield from self.formulas(part, joined)

    def _truncates(self, parent: Joined, operand: Joined) -> bool:
        if self._is_script:
            is_fraction = self._wholes.range_of(operand) is None or operand.op == "/"
            return parent.op in BITWISE and is_fraction and is_float(operand.scalar)
        return parent.op == CAST and is_float(operand.scalar) and not is_float(parent.scalar)

    def _starts_a_formula(self, joined: Joined) -> bool:
        is_whole = self._is_script and joined.op in RING and self._wholes.may_be_whole(joined)
        is_idle_cast = any(each.value is joined.value for each in joined.walk() if not each.parts)
        return self._is_arithmetic(joined) and not is_whole and not is_idle_cast

    def _is_arithmetic(self, joined: Joined) -> bool:
        if joined.op == "powi":
            return joined.parts[1].op == CONSTANT and joined.parts[1].term.value in _SMALL_POWERS
        limits = self._wholes.range_of(joined) if joined.op in RING else None
        if limits and max(map(abs, limits)) >= _LARGEST_PLAIN_INTEGER:
            return False
        return is_float(joined.scalar) and joined.op in (*_ARITHMETIC, CAST)

    def _comparison(self, joined: Joined) -> SourceFormula:
        first, term = len(self._sites.leaves), joined.term
        tree = Tree(joined.op, tuple(map(self._sites.add_leaf, joined.parts)))
        formula = self._sites.add_formula(term.file, term.node, FormulaRole.COMPARISON, tree, first)
        formula.joined = joined
        return formula

    def formula(
        self, joined: Joined, role: FormulaRole, *, is_truncated: bool = False
    ) -> SourceFormula:
        first, term, self._subtrees = len(self._sites.leaves), joined.term, {}
        if joined.op in CONVERSIONS:
            self.absorbed.add(joined)
            tree = Tree(joined.op, (self._tree(joined.parts[0]),))
        elif is_truncated:
            tree = Tree("trunc", (self._tree(joined),))
        else:
            tree = self._tree(joined)
        formula = self._sites.add_formula(term.file, term.node, role, tree, first)
        formula.joined, formula.scalar, formula.subtrees = joined, joined.scalar, self._subtrees
        formula.is_truncated = is_truncated
        return formula

    def _tree(self, joined: Joined) -> Tree:
        if joined.op == CONSTANT:
            tree = self._sites.add_literal(joined, joined.term.value).at(_width(joined.scalar))
        elif self._is_arithmetic(joined):
            self.absorbed.add(joined)
            tree = self._operation(joined)
        else:
            is_whole = self._wholes.range_of(joined) is not None
            tree = self._sites.add_leaf(
                joined, is_always_whole=is_whole, known_value=self._known_value(joined)
            )
        if not (joined.is_implicit or joined.term.is_assignment):
            self._subtrees[tree] = joined
        return tree

    def _known_value(self, joined: Joined) -> float | None:
        """A compiler's constant is one for every call. Our own translator's may be for only one."""
        if self._language in C_FAMILY and isinstance(joined.value, Const):
            return number_of(joined.value, joined.scalar)
        return fixed_number(self._terms, joined.term, joined.scalar)

    def _operand(self, joined: Joined, scalar: WordType) -> Tree:
        tree = self._tree(joined)
        return _rounded(tree) if scalar == "f32" != joined.scalar else tree

    def _operation(self, joined: Joined) -> Tree:
        op, width, parts = joined.op, _width(joined.scalar), joined.parts
        if op == CAST:
            is_single = not joined.is_implicit and joined.term.scalar == "f32"
            return self._operand(parts[0], "f32" if is_single else joined.scalar)
        if op == "recip" or (op == "/" and parts[0].op == CONSTANT and parts[0].term.value == 1):
            return Tree("/", (ONE, self._operand(parts[-1], joined.scalar)), width)
        if op == "powi":
            base = self._tree(parts[0])
            square = Tree("*", (base, base), width)
            other = {2: None, 3: base, 4: square}[int(parts[1].term.value)]
            return square if other is None else Tree("*", (other, square), width)
        args = tuple(self._operand(each, joined.scalar) for each in parts)
        if op == "fma":
            return Tree("+", (Tree("*", args[:2], FUSED), args[2]), width)
        if op in ("**", *FUNCTIONS, *ANGLES):
            return Tree("pow" if op == "**" else op, args, width, self._implementation(joined))
        return Tree(op, args, DOUBLE if op == "neg" else width)

    def _implementation(self, joined: Joined) -> int:
        term, is_single, library = joined.term, joined.scalar == "f32", HOST
        text = "Math.pow" if term.op == "**" else term.callee
        if self._language is Language.RUST and term.token:
            text = f"{joined.scalar}::{term.file.source(term.token)}"
        elif self._language is Language.JAVA and term.op in FUNCTIONS:
            library = libm.STRICT_MATH if "StrictMath" in text else libm.JAVA_MATH
        elif self._is_script:
            library = libm.JAVASCRIPT_MATH
        known = self._sites.implementations
        for index, each in enumerate(known):
            if (each.text, each.is_single) == (text, is_single):
                return index
        is_angle = term.op in ANGLES and is_single
        compute = partial(_scaled, _SINGLE_ANGLE_FACTORS[term.op]) if is_angle else None
        known.append(Implementation(text, is_single, library, compute))
        return len(known) - 1


def _scaled(factor: float, angle: float) -> float:
    return f32(f32(angle) * factor)


def _width(scalar: WordType) -> int:
    return SINGLE if scalar == "f32" else DOUBLE


def _rounded(tree: Tree) -> Tree:
    return tree.over(_rounded(tree.args[0])) if tree.op == "neg" else tree.at(SINGLE)


def _fits_a_register(joined: Joined) -> bool:
    """The machine's numbers are binary64."""
    return joined.value is not None and (is_float(joined.scalar) or bits_of(joined.scalar) <= 32)
