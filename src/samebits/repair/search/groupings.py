"""Other orders and groupings of a run of sums, or of products and divisions.

The run is flattened into its terms, each with whether it is subtracted or divided by. A grouping is
then a binary tree over the terms. Adding and multiplying commute exactly, so only the unordered
trees differ: 3 for three terms, 15 for four, 945 for six. A longer run gets the groupings that
compilers and SIMD code use, and those that differ from the current one by moving one branch.
"""

from collections.abc import Callable, Iterator
from functools import cache, reduce
from typing import TypeAlias

from samebits.repair.model.trees import (
    DOUBLE,
    FUSED,
    PRODUCTS,
    SINGLE,
    SUMS,
    Tree,
    is_reciprocal,
    settle_fusions,
)
from samebits.repair.search.styles import fuse_all

Grouping: TypeAlias = "int | tuple[Grouping, Grouping]"
"""A term's number, or a pair of groupings."""

_ALWAYS_ALL, _THOROUGHLY_ALL = 4, 6
"""The longest runs of which every grouping is tried: 15 of them, and in a thorough step 945."""
_LONGEST_REGRAFTED = 12
"""The regrafts of a run grow with the square of its length: here they are about 400."""


def family_of(node: Tree | None) -> tuple[str, str] | None:
    if node is None or is_reciprocal(node):
        return None
    return SUMS if node.op in SUMS else PRODUCTS if node.op in PRODUCTS else None


class TermChain:
    """The terms of a run, each with whether it is subtracted or divided by."""

    def __init__(
        self, top: Tree, family: tuple[str, str], position: Callable[[Tree], tuple[int, int]]
    ) -> None:
        self._top, self._family = top, family
        self._inner_widths: set[int] = set()
        found: list[tuple[Tree, bool]] = []
        grouping = self._flatten(top, False, found)
        order = sorted(range(len(found)), key=lambda term: position(found[term][0]))
        self._terms = [found[term] for term in order]
        self._grouping = _renumbered(grouping, order)

    def _flatten(self, node: Tree, inverted: bool, found: list[tuple[Tree, bool]]) -> Grouping:
        if family_of(node) != self._family:
            found.append((node, inverted))
            return len(found) - 1
        if node is not self._top:
            self._inner_widths.add(node.width)
        left = self._flatten(node.args[0], inverted, found)
        return left, self._flatten(node.args[1], inverted != (node.op == self._family[1]), found)

    def regrouped(self, is_wide: Callable[[Tree], bool], thorough: bool) -> Iterator[Tree]:
        count = len(self._terms)
        if count <= (_THOROUGHLY_ALL if thorough else _ALWAYS_ALL):
            groupings = _all_groupings(count)
        else:
            groupings = _usual_groupings(count) + (
                _regrafts(self._grouping) if count <= _LONGEST_REGRAFTED else []
            )
        wide = [is_wide(term) for term, _ in self._terms]
        widths: list[int | None] = [*sorted(self._inner_widths)]
        if any(wide) and not all(wide):
            widths.append(None)
        has_fusion = any(term.width == FUSED for term, _ in self._terms)
        for grouping in groupings:
            for width in widths if grouping != self._grouping else ():
                node = self._build(grouping, width, wide)[0].at(self._top.width)
                if has_fusion:
                    node = settle_fusions(node)
                    yield fuse_all(node)
                yield node

    def _build(
        self, grouping: Grouping, width: int | None, wide: list[bool]
    ) -> tuple[Tree, bool, bool]:
        """The node, whether it is inverted, and whether it is wide. No `width` means C's rule."""
        if isinstance(grouping, int):
            return (*self._terms[grouping], wide[grouping])
        left, left_inverted, left_wide = self._build(grouping[0], width, wide)
        right, right_inverted, right_wide = self._build(grouping[1], width, wide)
        own_width = width or (DOUBLE if left_wide or right_wide else SINGLE)
        if left_inverted == right_inverted:
            return (
                Tree(self._family[0], (left, right), own_width),
                left_inverted,
                left_wide or right_wide,
            )
        args = (right, left) if left_inverted else (left, right)
        return Tree(self._family[1], args, own_width), False, left_wide or right_wide


def _first(grouping: Grouping) -> int:
    return grouping if isinstance(grouping, int) else _first(grouping[0])


def _pair(one: Grouping, other: Grouping) -> Grouping:
    """Operands commute, so keep them in the order of the source."""
    return (one, other) if _first(one) < _first(other) else (other, one)


def _renumbered(grouping: Grouping, order: list[int]) -> Grouping:
    if isinstance(grouping, int):
        return order.index(grouping)
    return _pair(_renumbered(grouping[0], order), _renumbered(grouping[1], order))


def _grafts(grouping: Grouping, branch: Grouping) -> Iterator[Grouping]:
    yield _pair(grouping, branch)
    if not isinstance(grouping, int):
        left, right = grouping
        yield from (_pair(other, right) for other in _grafts(left, branch))
        yield from (_pair(left, other) for other in _grafts(right, branch))


def _prunings(grouping: Grouping) -> Iterator[tuple[Grouping, Grouping]]:
    """Each branch, with what is left without it."""
    if not isinstance(grouping, int):
        for part, rest in (grouping, grouping[::-1]):
            yield part, rest
            yield from ((branch, _pair(left, rest)) for branch, left in _prunings(part))


@cache
def _all_groupings(count: int) -> list[Grouping]:
    if count == 1:
        return [0]
    return [grown for smaller in _all_groupings(count - 1) for grown in _grafts(smaller, count - 1)]


def _regrafts(grouping: Grouping) -> list[Grouping]:
    """The groupings that differ by moving one branch."""
    return list(
        dict.fromkeys(
            moved for branch, rest in _prunings(grouping) for moved in _grafts(rest, branch)
        )
    )


def _usual_groupings(count: int) -> list[Grouping]:
    """Forwards, backwards, in pairs, and in two or four interleaved lanes."""
    terms: list[Grouping] = list(range(count))

    def in_pairs(parts: list[Grouping]) -> Grouping:
        pairs = [reduce(_pair, parts[start : start + 2]) for start in range(0, len(parts), 2)]
        return pairs[0] if len(pairs) == 1 else in_pairs(pairs)

    lanes = [
        in_pairs([reduce(_pair, terms[lane::width]) for lane in range(width)]) for width in (2, 4)
    ]
    return [reduce(_pair, terms), reduce(_pair, terms[::-1]), in_pairs(terms), *lanes]
