"""Cuts joined terms into integer formulas.

The search's integers have no width, so a tree must say where the language wraps. Sums, products
and bitwise operations give the same low bits whether or not their operands were wrapped. So a
`wrap` is only put where the high bits show: under a shift, a division or a wider type, and at the
root. Taking that one away then computes all that is below it in a wider type.
"""

from collections.abc import Container, Iterator
from itertools import product

from samebits.bits import WordType
from samebits.bits.words import EXACT_IN_F64
from samebits.ir.expressions import Const, Var
from samebits.ports.languages.source_port import Language
from samebits.repair.languages.finders.floats import BITWISE, RING
from samebits.repair.languages.finders.sites import Range, SourceFormula, SourceSites
from samebits.repair.languages.finders.whole_numbers import WholeNumbers
from samebits.repair.languages.join.constants import number_of
from samebits.repair.languages.join.joined import Joined
from samebits.repair.languages.syntax.scalars import (
    SCRIPTS,
    bits_of,
    integer_type,
    is_float,
    is_signed,
    range_of,
)
from samebits.repair.languages.syntax.terms import CAST, CONSTANT, ORDERINGS, SELECT, SourceTerm
from samebits.repair.model.integers import (
    CLAMPS,
    DIVIDE_TOWARD_ZERO,
    REMAINDER_TOWARD_ZERO,
    SATURATE,
    TO_DOUBLE,
    WRAP,
    limits,
)
from samebits.repair.model.sites import FormulaRole
from samebits.repair.model.trees import LEAF, LITERAL, NUMBER, Tree

MODULAR = ("+", "-", "*", "neg", "~", "&", "|", "^", "<<")
"""The operations whose low bits depend only on the low bits of their operands."""
ANY_FLOAT = range_of("i64")
"""The limits of a leaf that is a fraction, of which a formula takes the whole part."""
_ON_EXACT_OPERANDS = {
    "/": DIVIDE_TOWARD_ZERO,
    "%": REMAINDER_TOWARD_ZERO,
    "//": "//",
    "floor %": "%",
    "min": "min",
    "max": "max",
}
_SATURATING = {"saturating +": "+", "saturating -": "-", "saturating *": "*"}
_OF_QUOTIENTS = {"floor": "//", "trunc": DIVIDE_TOWARD_ZERO}
_OPERATIONS = (*MODULAR, *BITWISE, *_ON_EXACT_OPERANDS, *_SATURATING, "clamp", CAST)
_NEAR_ROUNDING = EXACT_IN_F64 >> 3
"""A script's product that has come this near to losing bits may well lose them on other rows."""
_LONGEST_SHIFT = 64


class IntegerFinder:
    def __init__(self, sites: SourceSites, language: Language, wholes: WholeNumbers) -> None:
        self._sites, self._language, self._wholes = sites, language, wholes
        self._is_script = language in SCRIPTS
        self.absorbed: set[Joined] = set()
        self._subtrees: dict[Tree, Joined] = {}
        self._congruent: dict[Tree, Joined] = {}

    def formulas(self, joined: Joined, in_floats: Container[Joined]) -> Iterator[SourceFormula]:
        """A script's small sum may be part of a float formula, which never reads its variable."""
        is_taken = joined in self.absorbed or (joined.op in RING and joined in in_floats)
        if isinstance(joined.value, Var) and not is_taken and self._is_operation(joined):
            first = len(self._sites.leaves)
            term = joined.term
            self._subtrees = {}
            self._congruent = {}
            tree = self._exact(joined)
            formula = self._sites.add_formula(
                term.file, term.node, FormulaRole.INTEGER, tree, first
            )
            formula.joined, formula.scalar = joined, joined.scalar
            formula.subtrees, formula.congruent = self._subtrees, self._congruent
            yield formula
        for part in joined.parts:
            yield from self.formulas(part, in_floats)

    def _is_operation(self, joined: Joined) -> bool:
        if joined.op == SELECT:
            return self._is_integer(joined) and _clamps(joined.term, joined.parts[0]) is not None
        if not self._is_script:
            return not is_float(joined.scalar) and joined.op in _OPERATIONS
        if joined.op in _OF_QUOTIENTS:
            return self._is_quotient(joined.parts[0])
        is_closed = joined.op in (*RING, "%", "min", "max")
        return joined.op in BITWISE or (is_closed and all(map(self._is_integer, joined.parts)))

    def _is_integer(self, joined: Joined) -> bool:
        return not is_float(joined.scalar) or self._wholes.range_of(joined) is not None

    def _is_quotient(self, joined: Joined) -> bool:
        return joined.op == "/" and all(map(self._is_integer, joined.parts))

    def _type(self, joined: Joined) -> WordType | None:
        """The type to which an operation's result wraps, if it wraps."""
        return wrapping_type(joined) if self._is_operation(joined) else None

    def _exact(self, joined: Joined) -> Tree:
        tree, scalar = self._low_bits(joined), self._type(joined)
        tree = self._wrapped(tree, scalar) if scalar else tree
        if _has_own_text(joined) and self._is_integer(joined):
            self._subtrees[tree] = joined
        return tree

    def _modulo(self, joined: Joined, scalar: WordType) -> Tree:
        """A tree that is right in the bits of that type."""
        if self._is_script and self._is_quotient(joined):
            return Tree(DIVIDE_TOWARD_ZERO, tuple(map(self._exact, joined.parts)))
        if self._is_script and not self._is_integer(joined):
            return self._truncated(joined)
        own = self._type(joined)
        is_wide_enough = own is not None and bits_of(own) >= bits_of(scalar)
        return self._low_bits(joined) if is_wide_enough else self._exact(joined)

    def _converted(self, joined: Joined, scalar: WordType) -> Tree:
        """An operand as its operation sees it."""
        if self._type(joined) == scalar:
            return self._exact(joined)
        return self._wrapped(self._modulo(joined, scalar), scalar)

    def _wrapped(self, tree: Tree, scalar: WordType) -> Tree:
        (low, high), (least, most) = range_of_tree(tree, self._sites), range_of(scalar)
        return tree if least <= low and high <= most else Tree(WRAP, (tree,), ref=width_ref(scalar))

    def _low_bits(self, joined: Joined) -> Tree:
        if not self._is_operation(joined):
            return self._atom(joined)
        self.absorbed.add(joined)
        tree = self._operation(joined, wrapping_type(joined))
        if _has_own_text(joined) and wrapping_type(joined):
            self._congruent[tree] = joined
        return tree

    def _atom(self, joined: Joined) -> Tree:
        if isinstance(joined.value, Const):
            value = int(number_of(joined.value, joined.scalar))
            if joined.op == CONSTANT and abs(value) < EXACT_IN_F64:
                return self._sites.add_literal(joined, value)
            is_named = joined.op != CONSTANT and self._wholes.range_of(joined) in (
                None,
                (value, value),
            )
            if is_named or joined.op == CONSTANT:
                return self._sites.add_leaf(joined, self._limits(joined), is_constant=is_named)
        return self._sites.add_leaf(joined, self._limits(joined))

    def _limits(self, joined: Joined) -> Range:
        if not is_float(joined.scalar):
            return range_of(joined.scalar)
        low, high = self._wholes.range_of(joined) or ANY_FLOAT
        usual = (range_of("i32"), range_of("u32"), (-EXACT_IN_F64, EXACT_IN_F64))
        return next((each for each in usual if each[0] <= low and high <= each[1]), (low, high))

    def _operation(self, joined: Joined, scalar: WordType | None) -> Tree:
        op, parts = "*" if joined.op == "imul" else joined.op, joined.parts
        if op == SELECT:
            return self._clamped(joined)
        if dividend := _floored_dividend(joined):
            self.absorbed.update((parts[0], parts[0].parts[0]))
            return Tree("%", (self._exact(dividend), self._exact(parts[1])))
        if scalar is None:
            return self._script_operation(joined)
        if op == CAST:
            return self._cast(parts[0], scalar)
        if self._is_script and op in ("|", ">>", ">>>") and _is_zero(parts[1].term):
            return self._modulo(parts[0], scalar)
        if op == "<<":
            return Tree(op, (self._modulo(parts[0], scalar), self._exact(parts[1])))
        if op in MODULAR:
            return Tree(op, tuple(self._modulo(each, scalar) for each in parts))
        if op in (">>", ">>>"):
            read_as = integer_type(bits_of(scalar), signed=op == ">>" and is_signed(scalar))
            return Tree(">>", (self._converted(parts[0], read_as), self._exact(parts[1])))
        args = tuple(self._converted(each, scalar) for each in parts)
        if op == "clamp":
            return Tree("min", (Tree("max", args[:2]), args[2]))
        if op in _SATURATING:
            return Tree(SATURATE, (Tree(_SATURATING[op], args),), ref=width_ref(scalar))
        return _operation_on(_ON_EXACT_OPERANDS[op], args)

    def _script_operation(self, joined: Joined) -> Tree:
        if joined.op in _OF_QUOTIENTS:
            return Tree(_OF_QUOTIENTS[joined.op], tuple(map(self._exact, joined.parts[0].parts)))
        args = tuple(map(self._exact, joined.parts))
        tree = _operation_on(_ON_EXACT_OPERANDS.get(joined.op, joined.op), args)
        is_large = max(map(abs, self._wholes.range_of(joined) or (0,))) >= _NEAR_ROUNDING
        return Tree(TO_DOUBLE, (tree,)) if is_large and joined.op in RING else tree

    def _cast(self, operand: Joined, scalar: WordType) -> Tree:
        if not is_float(operand.scalar):
            return self._modulo(operand, scalar)
        leaf = self._truncated(operand)
        if self._language is Language.JAVA:
            return Tree(SATURATE, (leaf,), ref=-max(bits_of(scalar), 32))
        saturates = self._language is Language.RUST
        return Tree(SATURATE, (leaf,), ref=width_ref(scalar)) if saturates else leaf

    def _truncated(self, joined: Joined) -> Tree:
        """A float's whole part. A clamp to whole limits may as well come after the truncation."""
        limits = [each for each in joined.parts if each.op == CONSTANT and each.term.value % 1 == 0]
        others = [each for each in joined.parts if each not in limits]
        if joined.op not in (*CLAMPS, "clamp") or len(others) != 1 or others[0].value is None:
            return self._atom(joined)
        tree = self._truncated(others[0])
        for op, limit in zip(
            ("max", "min") if joined.op == "clamp" else [joined.op], limits, strict=False
        ):
            tree = Tree(op, (tree, Tree(NUMBER, ref=int(limit.term.value))))
        return tree

    def _clamped(self, joined: Joined) -> Tree:
        """`x < 0 ? 0 : x`, in which `x` is known from the comparison."""
        tree = self._atom(joined.parts[0].parts[0])
        for op, limit in reversed(_clamps(joined.term, joined.parts[0]) or []):
            tree = Tree(op, (tree, Tree(NUMBER, ref=limit)))
        return tree


def _operation_on(op: str, args: tuple[Tree, ...]) -> Tree:
    """A clamp's limit comes second."""
    is_limit_first = op in ("min", "max") and args[0].op == LITERAL
    return Tree(op, args[::-1] if is_limit_first else args)


def _floored_dividend(joined: Joined) -> Joined | None:
    """The `a` of `(a % n + n) % n`, which is the remainder that has the sign of `n`."""
    if joined.op != "%" or joined.parts[0].op != "+" or joined.parts[0].parts[0].op != "%":
        return None
    (inner, added), divisor = joined.parts[0].parts, joined.parts[1]
    is_one_divisor = inner.parts[1].term.text == added.term.text == divisor.term.text
    return inner.parts[0] if is_one_divisor else None


def _clamps(term: SourceTerm, comparison: Joined) -> list[tuple[str, int]] | None:
    """The limits that a conditional puts on the compared value, outermost first."""
    subject, found = comparison.term.parts[0], []
    while term.op == SELECT and term.parts[0].op in ORDERINGS:
        test, chosen, term = term.parts
        is_limit = chosen.op == test.parts[1].op == CONSTANT and chosen.value == test.parts[1].value
        if not is_limit or test.parts[0].text != subject.text or chosen.value % 1:
            return None
        found.append(("max" if "<" in test.op else "min", int(chosen.value)))
    while term.op == CAST:
        term = term.parts[0]
    return found if term.text == subject.text and comparison.parts[0].value else None


def _is_zero(term: SourceTerm) -> bool:
    return term.op == CONSTANT and term.value == 0


def _has_own_text(joined: Joined) -> bool:
    return not (joined.is_implicit or joined.term.is_assignment)


def wrapping_type(joined: Joined) -> WordType | None:
    """The integer type of an operation's text. None for a script's exact arithmetic."""
    if not is_float(joined.scalar):
        return joined.scalar
    return None if joined.op not in BITWISE else "u32" if joined.op == ">>>" else "i32"


def width_ref(scalar: WordType) -> int:
    """The `ref` of a `wrap` or a `saturate` to this type."""
    return -bits_of(scalar) if is_signed(scalar) else bits_of(scalar)


def range_of_tree(node: Tree, sites: SourceSites) -> Range:
    """Bounds on a tree's value, from those of its leaves."""
    if node.op == LEAF:
        return sites.leaves[int(node.ref)].limits
    if (value := sites.constant(node)) is not None:
        return int(value), int(value)
    ranges = [range_of_tree(arg, sites) for arg in node.args]
    (low, high), (other_low, other_high) = ranges[0], ranges[-1]
    size, other_size = max(-low, high), max(-other_low, other_high)
    counts = [min(max(each, 0), _LONGEST_SHIFT) for each in ranges[-1]]
    match node.op:
        case "wrap" | "saturate":
            least, most = limits(node)
            return ranges[0] if least <= low and high <= most else (least, most)
        case "+":
            return low + other_low, high + other_high
        case "-":
            return low - other_high, high - other_low
        case "neg" | "~":
            return (-high, -low) if node.op == "neg" else (~high, ~low)
        case "*":
            corners = [a * b for a, b in product(*ranges)]
        case "<<":
            corners = [a << b for a, b in product(ranges[0], counts)]
        case ">>":
            corners = [a >> b for a, b in product(ranges[0], counts)]
        case "min" | "max":
            pick = min if node.op == "min" else max
            return pick(low, other_low), pick(high, other_high)
        case "&" if low >= 0 or other_low >= 0:
            return 0, min(each[1] for each in ranges if each[0] >= 0)
        case "&" | "|" | "^":
            top = 1 << max(max(~each[0], each[1]) for each in ranges).bit_length()
            return 0 if min(low, other_low) >= 0 else -top, top - 1
        case "//" | "div_trunc":
            # The least value divided by -1 overflows, which no port relies on.
            return (
                (min(low, 0), max(high, 0))
                if other_low >= 0
                else (min(low, -high), max(high, ~low))
            )
        case "%" | "rem_trunc":
            is_positive = (other_low if node.op == "%" else low) >= 0
            most = max(other_size - 1, 0) if node.op == "%" else min(size, max(other_size - 1, 0))
            return 0 if is_positive else -most, most
        case _:
            return ranges[0]
    return min(corners), max(corners)
