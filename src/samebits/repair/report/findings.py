"""A repair as a few findings in words, each of which can be applied without the others."""

from collections import defaultdict
from collections.abc import Collection, Iterator
from dataclasses import dataclass, field

from samebits.bits import f32, format_number, to_word
from samebits.repair.explanation import Finding
from samebits.repair.known import (
    SHORT_DECIMAL,
    alias_words,
    convincing,
    digit_count,
    short,
    single_ulp,
)
from samebits.repair.report.expressions import Expression, Text, binary
from samebits.repair.search.literals import FEW_ULPS
from samebits.repair.search.pricing import deviates
from samebits.repair.search.simplifying import Description
from samebits.repair.search.space import Space
from samebits.repair.search.styles import WRITTEN, rounded_like
from samebits.repair.sites.formulas import Formula, Role
from samebits.repair.sites.trees import (
    COMPARISONS,
    CONVERSIONS,
    DOUBLE,
    FUSED,
    LEAF,
    LITERAL,
    NUMBER,
    SINGLE,
    Node,
    Reading,
    is_reciprocal,
    refs,
    settle_fusions,
    shape,
    transform,
    walk,
)

_CONVERSION_WORDS = {
    "trunc": "truncates", "floor": "rounds down", "ceil": "rounds up",
    "nearest": "rounds to nearest, ties to even", "away": "rounds to nearest, ties away from zero",
}  # fmt: skip


@dataclass
class _Change:
    kind: str
    words: str
    formulas: list[Formula] = field(default_factory=list)
    literals: list[int] = field(default_factory=list)


class Findings:
    def __init__(
        self, space: Space, description: Description, inexact: list[frozenset[Node]]
    ) -> None:
        self._space, self._sites, self._inexact = space, space.sites, inexact
        self._reading, self._style = description.reading, description.style
        merged: dict[tuple[str, str], _Change] = {}
        for change in (*self._precision(), *self._values(), *self._shapes(), *self._fusions()):
            same = merged.setdefault(
                (change.kind, change.words), _Change(change.kind, change.words)
            )
            same.formulas += change.formulas
            same.literals += change.literals
        self._changes = list(merged.values())
        self.all = tuple(map(self._finding, self._changes))

    def reading_with(self, chosen: Collection[int]) -> Reading:
        """The port with only the findings of these numbers, counted from 0."""
        changes = [self._changes[number] for number in chosen]
        kinds = {change.kind for change in changes}
        reshaped = {
            each.index
            for change in changes
            if change.kind not in ("precision", "fusion", "alias", "constant")
            for each in change.formulas
        }
        trees = []
        for formula, repaired in zip(self._sites.formulas, self._reading.trees, strict=True):
            tree = repaired if formula.index in reshaped else rounded_like(repaired, formula.tree)
            widths = tree if "precision" in kinds else rounded_like(formula.tree, tree)
            fusions = tree if "fusion" in kinds else rounded_like(formula.tree, tree)
            trees.append(settle_fusions(_combined(widths, fusions)))
        values = {
            index: self._reading.values[index] for change in changes for index in change.literals
        }
        return Reading(tuple(trees), self._sites.written.values).with_values(values)

    def place(
        self, formulas: list[Formula], literals: Collection[int] = ()
    ) -> tuple[str, tuple[int, ...]]:
        """Such as "line 9", or for another file than the port's, "noise.py, lines 3, 4"."""
        spots = [
            (self._sites.literals[index].module, self._sites.literals[index].node.lineno)
            for index in literals
        ]
        spots = sorted(
            set(spots or [(each.module, each.line) for each in formulas]),
            key=lambda spot: (spot[0].label, spot[1]),
        )
        parts = []
        for module in dict.fromkeys(module for module, _ in spots):
            lines = [str(line) for each, line in spots if each is module]
            file = "" if module is self._sites.source.entry.module else f"{module.label}, "
            parts.append(f"{file}line{'s' * (len(lines) > 1)} {', '.join(lines)}")
        return "; ".join(parts), tuple(line for _, line in spots)

    def _finding(self, change: _Change) -> Finding:
        place, lines = self.place(change.formulas, change.literals)
        text = change.words if change.kind == "precision" else f"{place}: {change.words}"
        return Finding(change.kind, text, lines)

    def _quote(self, formula: Formula, node: Node) -> str:
        if formula.role is Role.SUM:
            return "the running total of `sum`"
        text = Expression(self._sites, formula, self._reading).spell(node).text
        return text if node.op == LITERAL else f"`{text}`"

    def _precision(self) -> Iterator[_Change]:
        style = self._style
        usual = self._space.styler.reading(self._reading, self._style)
        exceptions = {
            formula: words
            for formula in self._sites.formulas
            if (words := self._exception(formula, usual.trees[formula.index]))
        }
        listed = "; ".join(
            f"{self.place([formula])[0]}: {words}" for formula, words in exceptions.items()
        )
        written = self._space.styler.reading(self._reading, WRITTEN)
        is_restyled = any(
            self._unusual(formula, written.trees[formula.index]) for formula in self._sites.formulas
        )
        keeps_own = (
            self._space.styler.has_roundings
            and style.stores == SINGLE != style.operations
            and not style.overrides
        )
        if style.words and is_restyled:
            yield _Change(
                "precision",
                style.words
                + " (the roundings already written stay)" * keeps_own
                + (f", except {listed}" if listed else ""),
                list(exceptions),
            )
        elif listed and is_restyled:
            yield _Change("precision", listed, list(exceptions))

    def _unusual(self, formula: Formula, usual: Node) -> list[Node]:
        pairs = zip(walk(self._reading.trees[formula.index]), walk(usual), strict=True)
        return [
            node for node, other in pairs
            if deviates(node, other, self._inexact[formula.index])
            if node.width != FUSED and (other.width != FUSED or node.width == DOUBLE)
        ]  # fmt: skip

    def _exception(self, formula: Formula, usual: Node) -> str:
        unusual = self._unusual(formula, usual)
        clauses = []
        for width, words in ((DOUBLE, "binary64"), (SINGLE, "rounded to binary32")):
            nodes = [node for node in unusual if node.width == width]
            inner = {arg for node in nodes for arg in node.args if arg.args}
            quoted = list(
                dict.fromkeys(self._named(formula, node) for node in nodes if node not in inner)
            )
            if quoted:
                clauses.append(f"{_listed(quoted)} {'is' if len(quoted) == 1 else 'are'} {words}")
        return ", and ".join(clauses)

    def _named(self, formula: Formula, node: Node) -> str:
        is_whole = node is self._reading.trees[formula.index] and formula.target and node.args
        return f"`{formula.target}`" if is_whole else self._quote(formula, node)

    def _values(self) -> Iterator[_Change]:
        used = {index for tree in self._reading.trees for index in refs(tree, LITERAL)}
        for index, (literal, value) in enumerate(
            zip(self._sites.literals, self._reading.values, strict=True)
        ):
            if value != literal.value and index in used:
                period = self._space.periods.get(index)
                turns = round((literal.value - value) / period) if period else 0
                if period and turns:
                    yield _Change(
                        "alias",
                        alias_words(literal.spelling, value, turns, period),
                        literals=[index],
                    )
                else:
                    yield _Change(
                        "constant",
                        _constant_words(literal.spelling, literal.value, value),
                        literals=[index],
                    )

    def _shapes(self) -> Iterator[_Change]:
        """The same change to neighbouring formulas, as to a vector's components, is one finding."""
        alike: dict[object, list[Formula]] = defaultdict(list)
        for formula, tree in zip(self._sites.formulas, self._reading.trees, strict=True):
            if shape(tree) != shape(formula.tree):
                is_arithmetic = tree.op not in COMPARISONS + CONVERSIONS
                alike[
                    (formula.function, _pattern(formula.tree, tree)) if is_arithmetic else formula
                ].append(formula)
        for formulas in alike.values():
            found = [self._shape_words(each, self._reading.trees[each.index]) for each in formulas]
            kind, words = found[0]
            others = [
                self._quote(each, each.tree)
                for each, (_, own) in zip(formulas, found, strict=True)
                if own != words
            ]
            yield _Change(
                kind, words + (f"; likewise {_listed(others)}" if others else ""), formulas
            )

    def _shape_words(self, formula: Formula, tree: Node) -> tuple[str, str]:
        written = formula.tree
        if tree.op in COMPARISONS:
            return (
                "comparison",
                f"the test is {self._quote(formula, tree)}, not {self._quote(formula, written)}",
            )
        if tree.op in CONVERSIONS and (
            tree.op != written.op or self._adds_half(tree) != self._adds_half(written)
        ):
            how = (
                f"adds 0.5 and then {_CONVERSION_WORDS[tree.op]}"
                if self._adds_half(tree)
                else _CONVERSION_WORDS[tree.op]
            )
            return "conversion", f"the conversion to an integer {how}"
        ours, theirs = (
            [node for node in walk(each) if is_reciprocal(node)] for each in (tree, written)
        )
        if len(ours) > len(theirs) and shape(transform(tree, _dividing)) == shape(
            transform(written, _dividing)
        ):
            divisors = {
                self._quote(formula, node.args[1]): None
                for node in ours
                if shape(node) not in map(shape, theirs)
            }
            return (
                "reciprocal",
                f"dividing by {_listed(list(divisors))} is multiplying by the reciprocal",
            )
        kind = "order" if _divisions(tree) == _divisions(written) else "reciprocal"
        if set(refs(tree, LEAF)) - set(refs(written, LEAF)):
            grouped = _Grouped(self._sites, formula, self._reading).spell(tree)
            return "order", f"with the lines before it, this is computed as `{grouped.text}`"
        ours_node, their_node = smallest_difference(shape(tree), shape(written))
        grouped = _Grouped(self._sites, formula, self._reading).spell(ours_node)
        return (
            kind,
            f"{self._quote(formula, their_node)} is computed as `{grouped.text}`",
        )

    def _adds_half(self, conversion: Node) -> bool:
        (argument,) = conversion.args
        return argument.op == "+" and self._sites.constant(argument.args[1]) == 0.5

    def _fusions(self) -> Iterator[_Change]:
        fused: list[str] = []
        unfused: list[str] = []
        formulas = []
        for formula, tree in zip(self._sites.formulas, self._reading.trees, strict=True):
            for node, written in zip(
                walk(tree), walk(rounded_like(formula.tree, tree)), strict=True
            ):
                if (node.width == FUSED) != (written.width == FUSED):
                    (fused if node.width == FUSED else unfused).append(self._quote(formula, node))
                    formulas.append(formula)
        clauses = [
            f"{_listed(products)} {'is' if len(products) == 1 else 'are'} {words}"
            for products, words in (
                (fused, "added without rounding: a fused multiply-add"),
                (unfused, "not fused"),
            )
            if products
        ]
        if clauses:
            yield _Change("fusion", "; ".join(clauses), formulas)


class _Grouped(Expression):
    """Shows even the brackets that Python's left-to-right rule implies."""

    def operation(self, op: str, left: Text, right: Text) -> Text:
        plain = binary(op, left, right)
        return binary(op, Text(left.within(plain.binding + 1)), right)


def _constant_words(spelling: str, written: float, value: float) -> str:
    known = [each for each in convincing(value, single_ulp(value)) if each.value == value]
    ulps = to_word(abs(value)) - to_word(abs(written))
    if known and digit_count(value) > SHORT_DECIMAL:
        return f"{spelling} is short for {known[0].name}, which is {value:.9g}"
    if abs(ulps) <= FEW_ULPS and ulps:
        spelled = format_number(value) if f32(value) == value else short(value)
        return f"{spelling} is {abs(ulps)} ULP off: the original has {spelled}"
    if digit_count(value) > digit_count(written):
        return f"{spelling} is short for {short(value)}"
    return f"{spelling} is more precise than the original, which has {short(value)}"


def _listed(items: list[str]) -> str:
    return " and ".join(filter(None, [", ".join(items[:-1]), items[-1]]))


def _pattern(*trees: Node) -> tuple[Node, ...]:
    """The shapes, with their leaves and literals numbered as they are met."""
    met: dict[tuple[str, float], int] = {}

    def renumbered(node: Node) -> Node:
        return (
            node if node.args else Node(node.op, ref=met.setdefault((node.op, node.ref), len(met)))
        )

    return tuple(transform(shape(tree), renumbered) for tree in trees)


def _dividing(node: Node) -> Node:
    if node.op == "*" and is_reciprocal(node.args[1]):
        return Node("/", (node.args[0], node.args[1].args[1]))
    return node


def _divisions(tree: Node) -> tuple[int, int]:
    return sum(map(is_reciprocal, walk(tree))), sum(node.op == NUMBER for node in walk(tree))


def smallest_difference(one: Node, other: Node) -> tuple[Node, Node]:
    """The innermost operations of two trees that hold all their differences."""
    differing = [pair for pair in zip(one.args, other.args, strict=False) if pair[0] != pair[1]]
    is_inside = (one.op, one.width) == (other.op, other.width) and len(differing) == 1
    if is_inside and all(side.args and side.width != FUSED for side in differing[0]):
        return smallest_difference(*differing[0])
    return one, other


def _combined(widths: Node, fusions: Node, above: int = DOUBLE) -> Node:
    """The widths of one tree with the fused products of another of the same shape."""
    width = widths.width or above
    args = tuple(_combined(*pair, width) for pair in zip(widths.args, fusions.args, strict=True))
    return Node(widths.op, args, FUSED if fusions.width == FUSED else width, widths.ref)
