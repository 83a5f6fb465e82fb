"""Styles: the few rules from which whole programs usually get their roundings.

Nobody chooses a width for each operation. A programmer declares types, and the language and the
compiler do the rest. So a port in the right style is usually exact, or a few moves from it.
"""

from collections import Counter
from functools import cache
from typing import NamedTuple

from samebits.repair.model.platforms import Platform
from samebits.repair.model.sites import Formula, FormulaRole
from samebits.repair.model.trees import (
    CALLS,
    CONVERSIONS,
    DOUBLE,
    FUNCTIONS,
    FUSED,
    LEAF,
    LITERAL,
    NUMBER,
    SINGLE,
    SUMS,
    Candidate,
    Tree,
    can_round,
    is_integer_division,
    refs,
    settle_fusions,
    shape,
    transform,
    walk,
)
from samebits.repair.search.data_flow import DataFlow

PROMOTED = -1
"""An operation is binary64 if an operand is, as in C."""


class Style(NamedTuple):
    words: str
    price: float
    """In the units of `cost_model.py`. The rarer a style is among games, the dearer."""
    operations: int = DOUBLE
    literals: int = DOUBLE
    named_constants: int = DOUBLE
    stores: int = DOUBLE
    fused: bool = False
    overrides: bool = False
    """Whether it also takes away roundings that the port already has."""
    is_written: bool = False
    """Whether it has the port's own widths."""


_C = "variables are binary32, but a literal is binary64 and widens what it touches, as in C"
_STORES = "each expression is computed in binary64 and rounded to binary32 when it is stored"
WRITTEN = Style("", 0, is_written=True)
BINARY32 = Style("everything is binary32", 0.9, SINGLE, SINGLE, SINGLE, SINGLE)
BINARY64 = Style("everything is binary64", 1)
C_PROMOTION = Style(_C, 1.4, PROMOTED, DOUBLE, SINGLE, SINGLE)
STORES_ONLY = Style(f"{_STORES}; literals are binary32", 2.1, DOUBLE, SINGLE, SINGLE, SINGLE)
STYLES = (
    WRITTEN,
    BINARY32,
    C_PROMOTION,
    BINARY32._replace(price=2.05, fused=True),
    Style(_STORES, 1.6, DOUBLE, DOUBLE, SINGLE, SINGLE),
    STORES_ONLY,
    Style(f"{_C}; named constants are binary64 too", 1.7, PROMOTED, DOUBLE, DOUBLE, SINGLE),
    Style(_C, 2.6, PROMOTED, DOUBLE, SINGLE, SINGLE, True),
    BINARY64,
    BINARY64._replace(price=2.05, fused=True),
)
_WRITTEN_AND_FUSED = WRITTEN._replace(price=1.15, fused=True)
_FOR_THE_PLATFORM, _AGAINST_THE_PLATFORM = -1.0, 1.5
"""What a style's price changes by, if it is what the platform's compilers do, or cannot do."""


def _price_to_override(style: Style) -> float:
    """A port that rounds its literals and stores is nearer to a style that does, as the x87's."""
    if style.operations != DOUBLE:
        return style.price + 0.3
    return style.price + (0.6 if style.literals == DOUBLE else -0.2)


def _priced_for(platform: Platform, style: Style) -> Style:
    change = 0.0
    if style.fused and platform.fuses is not None:
        change = _FOR_THE_PLATFORM if platform.fuses else _AGAINST_THE_PLATFORM
    elif platform.widens and (style.operations, style.stores) == (DOUBLE, SINGLE):
        change = _FOR_THE_PLATFORM
    return style._replace(price=style.price + change) if change else style


class Styler:
    def __init__(self, flow: DataFlow, platform: Platform, *, takes_singles: bool) -> None:
        """`takes_singles` says that the capture has binary32 inputs, and no binary64 column."""
        self._flow, self._sites = flow, flow.sites
        self._styled = {formula.index for formula in flow.styled}
        self.tree = cache(self._tree)
        self.has_roundings = any(
            node.width == SINGLE for each in flow.styled for node in walk(each.tree)
        )
        wider = [each for each in STYLES if each.stores == SINGLE and each.operations != SINGLE]
        overriding = [
            each._replace(price=_price_to_override(each), overrides=True) for each in wider
        ]
        # A port without roundings says nothing of widths. The capture's types then do.
        doubt = BINARY64.price if takes_singles and not self.has_roundings else 0
        styles = [*STYLES, _WRITTEN_AND_FUSED, *(overriding if self.has_roundings else ())]
        styles = [each._replace(price=each.price + doubt * each.is_written) for each in styles]
        self.styles = [_priced_for(platform, each) for each in styles]

    def candidate(self, candidate: Candidate, style: Style) -> Candidate:
        """The same shapes and values, with the style's roundings."""
        trees = (self.tree(index, tree, style) for index, tree in enumerate(candidate.trees))
        return candidate._replace(trees=tuple(trees))

    def _tree(self, index: int, tree: Tree, style: Style) -> Tree:
        """The tree with the style's roundings. A binary32 style keeps those already written."""
        formula = self._sites.formulas[index]
        if formula.role.is_discrete:
            return tree
        if index not in self._styled:
            return rounded_like(formula.tree, tree)
        if style.is_written:
            written = rounded_like(formula.tree, tree)
            is_fusible = style.fused and formula.role is not FormulaRole.SUM
            return fuse_all(written) if is_fusible else written
        styled = self.regardless(formula, tree, style)
        if (
            style.overrides
            or style.stores == DOUBLE
            or all(node.width == DOUBLE for node in walk(formula.tree))
        ):
            return styled
        return settle_fusions(_narrower(styled, rounded_like(formula.tree, tree)), fallback=SINGLE)

    def regardless(self, formula: Formula, tree: Tree, style: Style) -> Tree:
        """Also for a formula that styles leave as it is."""
        if formula.role is FormulaRole.COMPARISON:
            return shape(tree)
        if formula.role is FormulaRole.SUM:
            return shape(tree).at(style.stores)
        if formula.is_named_constant:
            return _stored(shape(tree), style.named_constants, self._flow)
        styled, _ = self._node(tree, style)
        if formula.role is FormulaRole.STORED:
            styled = _stored(styled, style.stores, self._flow)
        return fuse_all(styled) if style.fused else styled

    def _node(self, node: Tree, style: Style) -> tuple[Tree, bool]:
        """And whether C would call its type double."""
        if node.op == LEAF:
            return self._leaf(node, style)
        if node.op == LITERAL:
            is_int = self._sites.literals[int(node.ref)].is_int
            return node.at(style.literals), style.literals == DOUBLE and not is_int
        if node.op == NUMBER:
            return (
                (node.at(style.literals), style.literals == DOUBLE)
                if can_round(node)
                else (node, False)
            )
        if is_integer_division(node):
            return shape(node), False
        if self._is_small_whole(node):
            return shape(node).at(SINGLE if style.operations == SINGLE else DOUBLE), False
        pairs = [self._node(arg, style) for arg in node.args]
        is_wide = any(wide for _, wide in pairs) or style.operations == DOUBLE
        is_wide = (is_wide or node.op == "**" or node.op in CALLS) and style.operations != SINGLE
        if node.op in CONVERSIONS or self._gives_single(node):
            is_wide = False
        width = DOUBLE if is_wide or not can_round(node) else SINGLE
        return Tree(node.op, tuple(arg for arg, _ in pairs), width, node.ref), is_wide

    def _is_small_whole(self, node: Tree) -> bool:
        """Integer arithmetic that binary32 held on every row. C converts only its result."""
        is_whole = node.op != "neg" and self._sites.is_whole(node)
        return is_whole and self._flow.foreign.isdisjoint(refs(node, LEAF))

    def _gives_single(self, node: Tree) -> bool:
        if node.op in FUNCTIONS:
            return self._sites.implementations[int(node.ref)].is_single
        return node.op == "sine table"

    def _leaf(self, node: Tree, style: Style) -> tuple[Tree, bool]:
        leaf = self._sites.leaves[int(node.ref)]
        if leaf.is_library_result:
            is_single = style.operations == SINGLE or leaf.is_single
            return node.at(SINGLE if is_single else DOUBLE), not is_single
        if node.ref in self._flow.foreign:
            return node.at(style.stores), style.stores == DOUBLE
        if node.ref in self._flow.large_integers and style.operations == SINGLE:
            return node.at(SINGLE), False
        is_constant = self._flow.is_named_constant(int(node.ref))
        return node.at(DOUBLE), is_constant and style.named_constants == DOUBLE


def _stored(tree: Tree, width: int, flow: DataFlow) -> Tree:
    if tree.op == "neg":
        return tree.over(_stored(tree.args[0], width, flow))
    is_already_stored = tree.op == LEAF and tree.ref not in flow.foreign
    return tree.at(width) if width == SINGLE and can_round(tree) and not is_already_stored else tree


def _narrower(one: Tree, other: Tree) -> Tree:
    return Tree(
        one.op, tuple(map(_narrower, one.args, other.args)), min(one.width, other.width), one.ref
    )


def fuse_all(tree: Tree) -> Tree:
    """Fuse every product that a sum of its own width takes, the left one of two."""

    def fuse(node: Tree) -> Tree:
        if node.op in SUMS and FUSED not in (arg.width for arg in node.args):
            for place, arg in enumerate(node.args):
                if arg.op == "*" and arg.width >= node.width:
                    return node.over(*node.args[:place], arg.at(FUSED), *node.args[place + 1 :])
        return node

    return transform(tree, fuse)


def unfused(tree: Tree) -> Tree:
    return transform(tree, lambda node: node.at(DOUBLE) if node.width == FUSED else node)


def identity(node: Tree) -> tuple[str, tuple[tuple[str, float], ...]]:
    """What a node computes, whatever the grouping inside it."""
    family = {"-": "+", "/": "*"}.get(node.op, node.op)
    return family, tuple(sorted((each.op, each.ref) for each in walk(node) if not each.args))


def rounded_like(model: Tree, tree: Tree) -> Tree:
    """The tree with the roundings of another grouping of the same formula."""
    if shape(model) == shape(tree):
        return model
    widths = {identity(node): node.width for node in walk(model)}
    inner = [
        node.width for node in walk(model) if node.args and can_round(node) and node.width != FUSED
    ]
    usual = Counter(inner).most_common(1)[0][0] if inner else DOUBLE

    def copy_width(node: Tree) -> Tree:
        default = usual if node.args else DOUBLE
        return node.at(widths.get(identity(node), default) if can_round(node) else DOUBLE)

    copied = transform(tree, copy_width)
    return settle_fusions(
        copied.at(model.width) if can_round(model) and can_round(copied) else copied, fallback=usual
    )
