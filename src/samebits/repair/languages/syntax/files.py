"""One of the port's files, and the few questions about its nodes that every reader asks."""

import codecs
from bisect import bisect_right
from collections.abc import Iterator, Sequence
from functools import cached_property
from pathlib import Path

from tree_sitter import Node

from samebits.ports.languages.source_port import Language
from samebits.ports.languages.syntax import SyntaxTree, parts_of
from samebits.repair.model.sites import Position
from samebits.support.edits import UserFile

FUNCTION_NODES = frozenset((
    "function_definition", "lambda_expression", "function_item", "closure_expression",
    "function_declaration", "function_expression", "arrow_function", "method_definition",
    "method_declaration", "constructor_declaration", "operator_declaration",
    "local_function_statement", "accessor_declaration", "conversion_operator_declaration",
))  # fmt: skip
BLOCK_NODES = frozenset(("compound_statement", "block", "statement_block", "constructor_body"))
COMMENT_NODES = frozenset(("comment", "line_comment", "block_comment"))
Place = tuple[Path, int, int]
"""A node's first and last byte in the user's own file. It outlasts an edit."""


class PortFile:
    """Its `data` is UTF-8 with plain line feeds, however the file is saved. Nodes index that."""

    def __init__(
        self, path: Path, content: bytes, language: Language, origins: Sequence[int] = ()
    ) -> None:
        """For an edited file, `origins` gives the offset that each byte had before."""
        self._origins = origins
        self.path, self.saved, self.language = path, UserFile(path, content), language
        self.filename, self.label, self.text = str(path), path.name, self.saved.text
        self.data = self.text.encode(errors="surrogateescape")
        self.tree = SyntaxTree(path, self.data, language)
        self.spelled_from: tuple[PortFile, Sequence[int]] | None = None
        """For a file with its sums written out: the user's own, and each byte's offset there."""

    def place(self, node: Node) -> Place:
        first, last = node.start_byte, min(node.end_byte, len(self.data)) - 1
        if self._origins:
            first, last = self._origins[first], self._origins[last]
        return self.path, first, last

    def between(self, start: int, end: int) -> str:
        return self.data[start:end].decode(errors="surrogateescape")

    def source(self, node: Node) -> str:
        return self.between(node.start_byte, node.end_byte)

    def words(self, node: Node) -> str:
        """The node's text on one line."""
        return " ".join(self.source(node).replace("\\\n", " ").split())

    def line_start(self, offset: int) -> int:
        return self.data.rfind(b"\n", 0, offset) + 1

    def indent_at(self, offset: int) -> str:
        line = self.between(self.line_start(offset), offset)
        return line.removesuffix(line.lstrip())

    def position(self, node: Node) -> Position:
        return self._position_at(node.start_byte)

    def _position_at(self, offset: int) -> Position:
        if self.spelled_from:
            return self.spelled_from[0]._position_at(self.spelled_from[1][offset])
        line = bisect_right(self._line_starts, offset)
        return Position(self.label, line, len(self.between(self.line_start(offset), offset)) + 1)

    @property
    def as_saved(self) -> "PortFile":
        return self.spelled_from[0].as_saved if self.spelled_from else self

    @cached_property
    def _line_starts(self) -> list[int]:
        starts = [0]
        for line in self.data.split(b"\n"):
            starts.append(starts[-1] + len(line) + 1)
        return starts

    def offset(self, line: int, column: int) -> int:
        """Both count from 1, the column in bytes. Only rustc leaves out a byte order mark."""
        has_mark = self.saved.content.startswith(codecs.BOM_UTF8)
        if line == 1 and has_mark and self.language is not Language.RUST:
            column -= len(codecs.BOM_UTF8)
        return self._line_starts[min(line, len(self._line_starts)) - 1] + column - 1


def ancestors(node: Node) -> Iterator[Node]:
    """The node's parent, and so on up to the root."""
    while (parent := node.parent) is not None:
        yield (node := parent)


def enclosing_function(node: Node) -> Node | None:
    return next((each for each in ancestors(node) if each.type in FUNCTION_NODES), None)


def enclosing_statement(node: Node) -> Node | None:
    """The statement that holds the node and stands directly in a block of the same function."""
    for parent in ancestors(node):
        if parent.type in BLOCK_NODES:
            return node
        if parent.type in FUNCTION_NODES:
            break
        node = parent
    return None


def unbracketed(node: Node) -> Node:
    while node.type in ("parenthesized_expression", "argument") and parts_of(node):
        node = parts_of(node)[-1]
    return node


def with_brackets(node: Node) -> Node:
    """The outermost brackets around the node, or else itself."""
    while node.parent is not None and node.parent.type == "parenthesized_expression":
        node = node.parent
    return node


def holds(outer: Node, inner: Node) -> bool:
    return outer.start_byte <= inner.start_byte and inner.end_byte <= outer.end_byte


def field(node: Node, *names: str) -> Node | None:
    """The child under the first of these names that it has. Grammars name one part differently."""
    return next(filter(None, map(node.child_by_field_name, names)), None)


def gap_before(file: PortFile, statement: Node) -> str:
    """What separates a new statement from this one."""
    indent = file.indent_at(statement.start_byte)
    is_first = file.line_start(statement.start_byte) + len(indent) == statement.start_byte
    return f"\n{indent}" if is_first else " "
