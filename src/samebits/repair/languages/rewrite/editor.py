"""Edits of one file. They nest, as a formula does inside another's leaf."""

import re
from bisect import bisect_left
from collections.abc import Callable, Iterable
from enum import IntEnum
from typing import NamedTuple

from tree_sitter import Node

from samebits.repair.languages.finders.sites import Splice
from samebits.repair.languages.rewrite.code import Binding, Code, binding_of
from samebits.repair.languages.syntax.files import PortFile, field

_OPERATIONS = re.compile("binary|unary|cast|^as_|field_expression|member|non_null|range")
"""The kinds of node in which an operand may need brackets."""


class Layer(IntEnum):
    """Of edits to the very same text, the outermost first."""

    STATEMENT = 0
    PASS = 1
    INTEGER = 2
    FLOAT = 3
    SPLICE = 4


class Edit(NamedTuple):
    start: int
    end: int
    depth: tuple[Layer, int]
    print: "Callable[[Editor, Edit], Code]"
    node: Node | None = None
    """The expression that it replaces, if it replaces one."""

    @property
    def order(self) -> tuple[int, bool, int, tuple[Layer, int]]:
        """An insertion comes first, and an edit before those inside it."""
        return self.start, self.start < self.end, -self.end, self.depth


def splice_edit(splice: Splice, rank: int) -> Edit:
    """Of insertions at one place, that of the lowest rank comes first."""

    def print_pieces(editor: Editor, edit: Edit) -> Code:
        return Code(
            "".join(
                each
                if isinstance(each, str)
                else editor.text(
                    *each, edit._replace(start=each[0], end=each[1], depth=(Layer.SPLICE, 1))
                )
                for each in splice.pieces
            )
        )

    return Edit(splice.start, splice.end, (Layer.SPLICE, rank), print_pieces)


class Editor:
    def __init__(self, file: PortFile, edits: Iterable[Edit]) -> None:
        self.file, self._edits = file, sorted(edits, key=lambda each: each.order)

    def whole(self) -> str:
        return self.text(-1, len(self.file.data) + 1)

    def text(self, start: int, end: int, inside: Edit | None = None) -> str:
        """A stretch of the file, with the outermost edits in it made.

        `inside` is the edit that is being printed, which hides itself and those around it.
        """
        pieces, done = [], max(start, 0)
        for edit in self._within(start, end, inside):
            if edit.start >= done:
                pieces += [self.file.between(done, edit.start), self._in_place(edit)]
                done = edit.end
        return "".join(pieces) + self.file.between(done, end)

    def part(self, node: Node, inside: Edit) -> Code:
        """An expression with its edits made. Its type is for the caller to fill in."""
        for edit in self._within(node.start_byte, node.end_byte, inside):
            if edit.node == node:
                return edit.print(self, edit)
        return Code(self.text(node.start_byte, node.end_byte, inside), binding_of(node))

    def _within(self, start: int, end: int, inside: Edit | None) -> list[Edit]:
        first, last = (
            bisect_left(self._edits, at, key=lambda each: each.start) for at in (start, end)
        )
        return [
            edit
            for edit in self._edits[first:last]
            if edit.end <= end and edit.end > start
            if not (inside and edit[:2] == inside[:2] and edit.depth <= inside.depth)
        ]

    def _in_place(self, edit: Edit) -> str:
        code, node = edit.print(self, edit), edit.node
        if node is None or node.parent is None or not _OPERATIONS.search(node.parent.type):
            return code.text
        following = self.file.between(node.end_byte, node.parent.end_byte).lstrip()
        if following.startswith("<") and re.search(r"\bas \w+$", code.text):
            return f"({code.text})"
        return code.within(_needed(node, node.parent))


def _needed(node: Node, parent: Node) -> int:
    own = binding_of(parent)
    if parent.type != "binary_expression":
        return max(own, Binding.AS)
    if own is Binding.LOOSE:
        return Binding.SUM
    return own if field(parent, "left") == node else own + 1
