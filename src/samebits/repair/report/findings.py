"""A repair as a few findings in words, each of which can be applied without the others.

Only an exact candidate says anything about the original. The findings of any other are worded as
what was tried on the port.
"""

from collections import defaultdict
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass, field

from samebits.bits import f32, format_number, to_word
from samebits.repair.explanation import Finding
from samebits.repair.known_numbers import (
    SHORT_DECIMAL,
    alias_words,
    convincing,
    digit_count,
    short,
    single_ulp,
)
from samebits.repair.model.notation import GroupedNotation, Notation
from samebits.repair.model.sites import Formula, FormulaRole
from samebits.repair.model.trees import (
    CALLS,
    COMPARISONS,
    CONVERSIONS,
    DOUBLE,
    FUNCTIONS,
    FUSED,
    LEAF,
    LITERAL,
    NUMBER,
    SINGLE,
    SUMS,
    ArithmeticMode,
    Candidate,
    Tree,
    is_called_root,
    is_integer_division,
    is_reciprocal,
    refs,
    settle_fusions,
    shape,
    smallest_difference,
    transform,
    walk,
)
from samebits.repair.report.discrete_words import discrete_words
from samebits.repair.search.cost_model import deviates
from samebits.repair.search.literals import FEW_ULPS
from samebits.repair.search.shapes import without_half
from samebits.repair.search.simplifier import StyledCandidate
from samebits.repair.search.space import SearchSpace
from samebits.repair.search.styles import BINARY64, WRITTEN, rounded_like

_CONVERSION_WORDS = {
    "trunc": "truncates", "floor": "rounds down", "ceil": "rounds up",
    "nearest": "rounds to nearest, ties to even", "away": "rounds to nearest, ties away from zero",
    "half_up": "rounds to nearest, ties up",
}  # fmt: skip
_MODE_WORDS = {
    ArithmeticMode.TOWARD_ZERO: "every operation rounds toward zero",
    ArithmeticMode.FLUSH: "subnormal numbers are flushed to zero",
    ArithmeticMode.X87: "what is not rounded within an expression has the x87's 80 bits",
    ArithmeticMode.X87_VARIABLES: "a variable that is not binary32 keeps them too",
}


@dataclass
class _Change:
    kind: str
    words: str
    formulas: list[Formula] = field(default_factory=list)
    literals: list[int] = field(default_factory=list)


class Findings:
    def __init__(
        self,
        space: SearchSpace,
        answer: StyledCandidate,
        inexact: Sequence[frozenset[Tree]],
        is_exact: bool,
    ) -> None:
        self._is_exact = is_exact
        self._space, self._sites, self._inexact = space, space.sites, inexact
        self._candidate, self._style = answer.candidate, answer.style
        self._has_wide_variables = ArithmeticMode.X87_VARIABLES in answer.candidate.mode
        merged: dict[tuple[str, str], _Change] = {}
        for change in (
            *self._precision(),
            *self._mode(),
            *self._library_calls(),
            *self._values(),
            *self._shapes(),
            *self._fusions(),
        ):
            same = merged.setdefault(
                (change.kind, change.words), _Change(change.kind, change.words)
            )
            same.formulas += change.formulas
            same.literals += change.literals
        self._changes = list(merged.values())
        self.all = tuple(map(self._finding, self._changes))

    def applied(self, chosen: Collection[int]) -> Candidate:
        """The port with only the findings of these numbers, counted from 0."""
        if not chosen:
            return self._sites.written
        changes = [self._changes[number] for number in chosen]
        kinds = {change.kind for change in changes}
        reshaped = {
            each.index
            for change in changes
            if change.kind not in ("precision", "fusion", "alias", "constant", "reduction")
            for each in change.formulas
        }
        trees = []
        for formula, repaired in zip(self._sites.formulas, self._candidate.trees, strict=True):
            if formula.role.is_discrete:
                trees.append(repaired if formula.index in reshaped else formula.tree)
                continue
            tree = repaired if formula.index in reshaped else rounded_like(repaired, formula.tree)
            widths = tree if "precision" in kinds else rounded_like(formula.tree, tree)
            fusions = tree if "fusion" in kinds else rounded_like(formula.tree, tree)
            trees.append(settle_fusions(_combined(widths, fusions)))
        values = {
            index: self._candidate.values[index] for change in changes for index in change.literals
        }
        mode = self._candidate.mode if "arithmetic" in kinds else ArithmeticMode.IEEE
        changed = Candidate(tuple(trees), self._sites.written.values, mode, "reduction" in kinds)
        return changed.with_values(values)

    def _finding(self, change: _Change) -> Finding:
        sites = [self._sites.literals[index].position for index in change.literals]
        positions = tuple(sorted(set(sites or [each.position for each in change.formulas])))
        text = change.words
        if change.kind not in ("precision", "arithmetic"):
            text = f"{self._sites.lines(positions)}: {text}"
        return Finding(change.kind, text if self._is_exact else f"tried: {text}", positions)

    def _quote(self, formula: Formula, node: Tree) -> str:
        if formula.role is FormulaRole.SUM:
            return "the running total of `sum`"
        text = Notation(self._sites, self._candidate).print(node).text
        return text if node.op == LITERAL else f"`{text}`"

    def _precision(self) -> Iterator[_Change]:
        style = self._style
        usual = self._space.styler.candidate(self._candidate, self._style)
        exceptions = {
            formula: words
            for formula in self._sites.formulas
            if (words := self._exception(formula, usual.trees[formula.index]))
        }
        listed = "; ".join(
            f"{self._sites.lines([formula.position])}: {words}"
            for formula, words in exceptions.items()
        )
        written = self._space.styler.candidate(self._candidate, WRITTEN)
        is_restyled = any(
            self._unusual(formula, written.trees[formula.index]) for formula in self._sites.formulas
        )
        keeps_own = (
            self._space.styler.has_roundings
            and style.stores == SINGLE != style.operations
            and not style.overrides
        )
        words = f"{style.words} (the roundings already written stay)" if keeps_own else style.words
        if self._has_wide_variables and style.words == BINARY64.words:
            words = "nothing is rounded to binary32"
        if is_restyled and (words or listed):
            yield _Change(
                "precision", ", except ".join(filter(None, [words, listed])), list(exceptions)
            )

    def _unusual(self, formula: Formula, usual: Tree) -> list[Tree]:
        pairs = zip(walk(self._candidate.trees[formula.index]), walk(usual), strict=True)
        return [
            node for node, other in pairs
            if deviates(node, other, self._inexact[formula.index])
            if node.width != FUSED and (other.width != FUSED or node.width == DOUBLE)
        ]  # fmt: skip

    def _exception(self, formula: Formula, usual: Tree) -> str:
        unusual = self._unusual(formula, usual)
        clauses = []
        wide = "not rounded to binary32" if self._has_wide_variables else "binary64"
        for width, words in ((DOUBLE, wide), (SINGLE, "rounded to binary32")):
            nodes = [node for node in unusual if node.width == width]
            inner = {arg for node in nodes for arg in node.args if arg.args}
            quoted = list(
                dict.fromkeys(self._named(formula, node) for node in nodes if node not in inner)
            )
            if quoted:
                clauses.append(f"{_listed(quoted)} {'is' if len(quoted) == 1 else 'are'} {words}")
        return ", and ".join(clauses)

    def _named(self, formula: Formula, node: Tree) -> str:
        is_whole = node is self._candidate.trees[formula.index] and formula.target and node.args
        return f"`{formula.target}`" if is_whole else self._quote(formula, node)

    def _mode(self) -> Iterator[_Change]:
        if words := mode_words(self._candidate.mode):
            yield _Change("arithmetic", words)

    def _library_calls(self) -> Iterator[_Change]:
        """Those that no other finding has spelled out already."""
        trees = self._candidate.trees
        callers = (each for each in self._space.flow.movable if each.library_call)
        formulas = [each for each in callers if trees[each.index] == each.tree]
        if formulas and self._candidate.spells_out and not self._candidate.mode:
            calls = list(dict.fromkeys(f"`{each.library_call}`" for each in formulas))
            words = f"{_listed(calls)} must be written out, as a library has an order of its own"
            yield _Change("reduction", words, formulas)

    def _values(self) -> Iterator[_Change]:
        used = {index for tree in self._candidate.trees for index in refs(tree, LITERAL)}
        for index, (literal, value) in enumerate(
            zip(self._sites.literals, self._candidate.values, strict=True)
        ):
            if value == literal.value or index not in used:
                continue
            period = self._space.periods.get(index)
            turns = round((literal.value - value) / period) if period else 0
            if not self._is_exact:
                words = f"{short(value)} in place of {literal.text}"
            elif period and turns:
                words = alias_words(literal.text, value, turns, period)
            else:
                words = _constant_words(literal.text, literal.value, value)
            yield _Change("alias" if turns else "constant", words, literals=[index])

    def _shapes(self) -> Iterator[_Change]:
        """The same change to neighbouring formulas, as to a vector's components, is one finding."""
        alike: dict[object, list[Formula]] = defaultdict(list)
        for formula, tree in zip(self._sites.formulas, self._candidate.trees, strict=True):
            if formula.role.is_discrete and tree != formula.tree:
                yield _Change(*discrete_words(self._sites, self._candidate, formula), [formula])
            elif shape(tree) != shape(formula.tree):
                is_arithmetic = tree.op not in COMPARISONS + CONVERSIONS
                alike[
                    (formula.scope, _pattern(formula.tree, tree)) if is_arithmetic else formula
                ].append(formula)
        for formulas in alike.values():
            found = [
                self._shape_words(each, self._candidate.trees[each.index]) for each in formulas
            ]
            kind, words = found[0]
            others = [
                self._quote(each, each.tree)
                for each, (_, own) in zip(formulas, found, strict=True)
                if own != words
            ]
            yield _Change(
                kind, words + (f"; likewise {_listed(others)}" if others else ""), formulas
            )

    def _shape_words(self, formula: Formula, tree: Tree) -> tuple[str, str]:
        written = formula.tree
        if tree.op in COMPARISONS:
            return (
                "comparison",
                f"the test is {self._quote(formula, tree)}, not {self._quote(formula, written)}",
            )
        if any(map(is_integer_division, walk(tree))):
            grouped = GroupedNotation(self._sites, self._candidate).print(tree)
            return "integer", f"a division is of integers, so the formula is `{grouped.text}`"
        if tree.op in CONVERSIONS and (
            tree.op != written.op or self._adds_half(tree) != self._adds_half(written)
        ):
            how = _CONVERSION_WORDS[tree.op]
            if self._adds_half(tree):
                how = f"{'adds' if tree.args[0].op == '+' else 'takes away'} 0.5 and then {how}"
            return "conversion", f"the conversion to an integer {how}"
        if libraries := self._libraries(written, tree):
            if shape(transform(tree, _any_library)) == shape(transform(written, _any_library)):
                return "library", libraries
            grouped = GroupedNotation(self._sites, self._candidate).print(tree)
            return "library", f"{libraries}, and the formula is `{grouped.text}`"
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
        if _ingredients(tree) != _ingredients(written) and not _has_power(written):
            kind = "form"
        if set(refs(tree, LEAF)) - set(refs(written, LEAF)):
            grouped = GroupedNotation(self._sites, self._candidate).print(tree)
            return "order", f"with the lines before it, this is computed as `{grouped.text}`"
        ours_node, their_node = smallest_difference(shape(tree), shape(written))
        grouped = GroupedNotation(self._sites, self._candidate).print(ours_node)
        return (
            kind,
            f"{self._quote(formula, their_node)} is computed as `{grouped.text}`",
        )

    def _libraries(self, written: Tree, tree: Tree) -> str:
        """Which of the formula's functions come from another library, or from a table."""
        own = {(node.op, node.ref) for node in walk(written)}
        clauses: dict[str, None] = {}
        for node in walk(tree):
            if node.op == "sine table":
                clauses[f"sines come from a table of {int(node.ref):,} entries"] = None
            elif is_called_root(node):
                clauses["sqrt is a library's, which takes a binary64"] = None
            elif node.op in FUNCTIONS and (node.op, node.ref) not in own:
                implementation = self._sites.implementations[int(node.ref)]
                clauses[f"{node.op} is {implementation.describe(node.op)}"] = None
        return _listed(list(clauses)) if clauses else ""

    def _adds_half(self, conversion: Tree) -> bool:
        (argument,) = conversion.args
        return without_half(argument, self._sites) is not argument

    def _fusions(self) -> Iterator[_Change]:
        fused: list[str] = []
        unfused: list[str] = []
        formulas = []
        for formula, tree in zip(self._sites.formulas, self._candidate.trees, strict=True):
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


def mode_words(mode: ArithmeticMode) -> str:
    return ", and ".join(_MODE_WORDS[flag] for flag in mode)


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


def _pattern(*trees: Tree) -> tuple[Tree, ...]:
    """The shapes, with their leaves and literals numbered as they are met."""
    met: dict[tuple[str, float], int] = {}

    def renumbered(node: Tree) -> Tree:
        return (
            node if node.args else Tree(node.op, ref=met.setdefault((node.op, node.ref), len(met)))
        )

    return tuple(transform(shape(tree), renumbered) for tree in trees)


def _any_library(node: Tree) -> Tree:
    is_call = node.op in FUNCTIONS or node.op in ("**", "sqrt")
    return Tree("pow" if node.op == "**" else node.op, node.args) if is_call else node


def _dividing(node: Tree) -> Tree:
    if node.op == "*" and is_reciprocal(node.args[1]):
        return Tree("/", (node.args[0], node.args[1].args[1]))
    return node


def _ingredients(tree: Tree) -> tuple[int, list[str]]:
    """What no regrouping changes: how many terms are added, and which functions are called."""
    calls = sorted(node.op for node in walk(tree) if node.op in CALLS)
    return sum(node.op in SUMS for node in walk(tree)), [
        *calls,
        *map(str, sorted(refs(tree, LEAF))),
    ]


def _has_power(tree: Tree) -> bool:
    return any(node.op in ("**", "pow") for node in walk(tree))


def _divisions(tree: Tree) -> tuple[int, int]:
    return sum(map(is_reciprocal, walk(tree))), sum(node.op == NUMBER for node in walk(tree))


def _combined(widths: Tree, fusions: Tree, above: int = DOUBLE) -> Tree:
    """The widths of one tree with the fused products of another of the same shape."""
    width = widths.width or above
    args = tuple(_combined(*pair, width) for pair in zip(widths.args, fusions.args, strict=True))
    return Tree(widths.op, args, FUSED if fusions.width == FUSED else width, widths.ref)
