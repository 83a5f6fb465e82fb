"""A source file's syntax tree, and the way between its nodes and the IR's spans.

A span counts lines and columns from 1, and columns in bytes, as compilers do. A binary operation's
span is its operator token. The span of a literal, a cast or a call is where it starts.
"""

from collections.abc import Iterator
from functools import cache
from importlib import import_module
from pathlib import Path

import tree_sitter
from tree_sitter import Node

from samebits.ir.expressions import Span
from samebits.ports.languages.source_port import Language

_GRAMMARS = {
    Language.C: "tree_sitter_c",
    Language.CPP: "tree_sitter_cpp",
    Language.RUST: "tree_sitter_rust",
    Language.JAVASCRIPT: "tree_sitter_javascript",
    Language.TYPESCRIPT: "tree_sitter_typescript",
    Language.JAVA: "tree_sitter_java",
    Language.CSHARP: "tree_sitter_c_sharp",
}


@cache
def _grammar(language: Language) -> tree_sitter.Language:
    package = import_module(_GRAMMARS[language])
    is_typescript = language is Language.TYPESCRIPT
    return tree_sitter.Language(
        package.language_typescript() if is_typescript else package.language()
    )


class SyntaxTree:
    """The tree of `content`, which is UTF-8. A node's `start_byte` and `end_byte` index it."""

    def __init__(self, path: Path, content: bytes, language: Language) -> None:
        self.path, self.content, self.language = path, content, language
        self.root = tree_sitter.Parser(_grammar(language)).parse(content).root_node

    def span(self, node: Node) -> Span:
        """Where the node starts."""
        row, column = node.start_point
        return Span(str(self.path), row + 1, column + 1)

    def token_at(self, span: Span) -> Node | None:
        """The smallest node that holds the span's byte. An operator's parent is its operation."""
        row, column = span.line - 1, span.column - 1
        return self.root.descendant_for_point_range((row, column), (row, column + 1))

    def nodes_at(self, span: Span) -> list[Node]:
        """The named nodes that a span may mean, innermost first.

        They are the node whose own token is at the span, such as an operator's operation, and
        then every node that starts there, such as a name, the call of it, and a sum that the call
        begins.
        """
        node = self.token_at(span)
        found = []
        if node is not None and not node.is_named:
            node = node.parent
        if node is not None:
            found.append(node)
            node = node.parent
        while node is not None and node.start_point == (span.line - 1, span.column - 1):
            found.append(node)
            node = node.parent
        return found

    def first_error(self) -> Span | None:
        """Where the grammar first fails to read the file, if it does."""
        if not self.root.has_error:
            return None
        faulty = (node for node in descendants(self.root) if node.is_error or node.is_missing)
        return self.span(next(faulty, self.root))


def text_of(node: Node) -> str:
    return (node.text or b"").decode(errors="replace")


def parts_of(node: Node) -> list[Node]:
    """The named children, without comments."""
    return [child for child in node.named_children if not child.is_extra]


def descendants(node: Node) -> Iterator[Node]:
    """The node and everything under it, in the order of the source."""
    pending = [node]
    while pending:
        yield (node := pending.pop())
        pending += node.children[::-1]
