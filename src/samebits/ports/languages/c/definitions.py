"""What only the source's text tells: a function's full name, and the lengths of its arrays.

The compiler turns `float v[3]` and `vec3_t v` into plain pointers before it describes them.
"""

import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path

from tree_sitter import Node

from samebits.ports.languages.source_port import Language
from samebits.ports.languages.syntax import SyntaxTree, descendants, parts_of, text_of

_SCOPES = ("namespace_definition", "class_specifier", "struct_specifier")


@dataclass(frozen=True)
class Declarator:
    """The head of one function's definition."""

    path: Path
    node: Node

    @property
    def scopes(self) -> list[Node]:
        """The named namespaces and classes around it, the outermost first."""
        found, node = [], self.node.parent
        while node:
            if node.type in _SCOPES and node.child_by_field_name("name"):
                found.append(node)
            node = node.parent
        return found[::-1]

    @property
    def name(self) -> str:
        names = [_field(each, "name") for each in self.scopes]
        return "::".join([*names, _field(self.node, "declarator")])

    @property
    def is_template(self) -> bool:
        node = self.node.parent
        while node and node.type != "template_declaration":
            node = node.parent
        return node is not None

    @property
    def namespace(self) -> str:
        return "::".join(_field(each, "name") for each in self.scopes if each.type == _SCOPES[0])

    @property
    def parameters(self) -> list[Node]:
        listed = self.node.child_by_field_name("parameters")
        return parts_of(listed) if listed else []

    @property
    def parameter_text(self) -> str:
        """Without default values."""
        return ", ".join(
            " ".join(text_of(each).partition("=")[0].split()) for each in self.parameters
        )


def _field(node: Node, name: str) -> str:
    child = node.child_by_field_name(name)
    return text_of(child) if child else ""


def declarators(
    sources: Mapping[Path, bytes], language: Language, word: str = ""
) -> Iterator[Declarator]:
    """Those of the files that hold `word`."""
    for path, content in sources.items():
        if word.encode() in content:
            for node in descendants(SyntaxTree(path, content, language).root):
                if node.type == "function_definition" and (
                    head := node.child_by_field_name("declarator")
                ):
                    heads = (
                        each for each in descendants(head) if each.type == "function_declarator"
                    )
                    yield from (Declarator(path, each) for each in list(heads)[:1])


def array_lengths(declarator: Declarator, sources: Mapping[Path, bytes]) -> dict[str, int]:
    """For each parameter that is declared as an array, directly or through a typedef."""
    text = b"\n".join(sources.values()).decode(errors="replace")
    lengths = {}
    for parameter in declarator.parameters:
        node, size = parameter.child_by_field_name("declarator"), None
        if node and node.type == "identifier":
            kind = re.escape(_field(parameter, "type"))
            size = _only(rf"\btypedef\b[^;{{]*\b{kind}\s*\[\s*(\w+)\s*\]", text)
        while node and node.type == "array_declarator":
            size, node = _field(node, "size"), node.child_by_field_name("declarator")
        if size and size.isidentifier():
            size = _only(
                rf"(?:#\s*define\s+{size}\s+|\b{size}\s*=\s*)(\d+)\s*(?:$|[,;}}]|/[/*])", text
            )
        if node and node.type == "identifier" and size and re.fullmatch(r"[1-9]\d*", size):
            lengths[text_of(node)] = int(size)
    return lengths


def _only(pattern: str, text: str) -> str | None:
    found: set[str] = set(re.findall(pattern, text, re.MULTILINE))
    return found.pop() if len(found) == 1 else None
