"""TypeScript as JavaScript, for a Node.js that cannot run it and a project with no compiler.

Types are overwritten with spaces, so that an error's line is still right. Enums and parameter
properties are the two things that need new code. An import that is used only as a type is dropped,
as the compiler drops it.
"""

import re

from tree_sitter import Node as Syntax

from samebits.ports.languages.managed.javascript.reader import (
    ONLY_TYPES,
    PROPERTY_MARKS,
    Import,
    formals_of,
    imported_names,
)
from samebits.ports.languages.managed.reader import child, first_of
from samebits.ports.languages.managed.tree import Node
from samebits.ports.languages.syntax import SyntaxTree, descendants, parts_of, text_of
from samebits.support.errors import BadInput

_ERASED = frozenset(
    {
        *("type_annotation", "type_arguments", "type_parameters", "implements_clause"),
        *("type_predicate_annotation", "asserts_annotation", "accessibility_modifier"),
        "override_modifier",
    }
)
_MARKED = frozenset(
    {
        *("required_parameter", "optional_parameter", "public_field_definition"),
        *("method_definition", "variable_declarator", "abstract_class_declaration"),
        "non_null_expression",
    }
)
"""Where a `?`, a `!`, `readonly` or `abstract` is only for the type checker."""
_UNSUPPORTED = {
    "internal_module": "a namespace",
    "module": "a namespace",
    "decorator": "a decorator",
    "import_require_clause": "import = require",
    "import_alias": "import =",
}


def _names_in_use(source: SyntaxTree) -> set[str]:
    """The identifiers outside of types and imports."""
    names, pending = set(), [source.root]
    while pending:
        node = pending.pop()
        if node.type in ("identifier", "shorthand_property_identifier"):
            names.add(text_of(node))
        elif node.type not in (*_ERASED, *ONLY_TYPES, "import_statement", "nested_type_identifier"):
            pending += node.children
    return names


def without_unused_imports(source: SyntaxTree, statements: list[Node]) -> list[Node]:
    used, kept = _names_in_use(source), []
    for node in statements:
        if isinstance(node, Import) and node.syntax and first_of(node.syntax, "import_clause"):
            node.names = [pair for pair in node.names if pair[1] in used]
            if not node.names:
                continue
        kept.append(node)
    return kept


def strip_types(source: SyntaxTree) -> str:
    """Raises `BadInput` for the few constructs that need a real compiler."""
    if place := source.first_error():
        raise BadInput(f"{place}: samebits cannot parse this TypeScript")
    return _Stripper(source).text(source.root).decode(errors="replace")


class _Stripper:
    def __init__(self, source: SyntaxTree) -> None:
        self.source, self.used = source, _names_in_use(source)
        declared = [
            each.child_by_field_name("declaration") or each for each in parts_of(source.root)
        ]
        names = [(each.type, each.child_by_field_name("name")) for each in declared]
        self.types = {text_of(name) for kind, name in names if name and kind in ONLY_TYPES}
        self.types -= {text_of(name) for kind, name in names if name and kind not in ONLY_TYPES}
        self.insertions: dict[int, bytes] = {}
        """Text that goes after the node with this id."""

    def text(self, node: Syntax) -> bytes:
        replaced = self._replacement(node)
        if replaced is not None:
            lines = (node.text or b"").count(b"\n") - replaced.count(b"\n")
            return replaced + b"\n" * lines
        content, pieces, done = self.source.content, [], node.start_byte
        is_erasing = False
        for part in node.children:
            is_erasing |= part.type in ("as", "satisfies") and node.type.endswith("_expression")
            is_mark = node.type in _MARKED and part.type in ("?", "!", "readonly", "abstract")
            # A line break inside a type must not end the statement around it, or part `)` and `=>`.
            is_blank = is_erasing or is_mark or part.type in _ERASED
            pieces += [b"" if is_erasing else content[done : part.start_byte]]
            pieces += [b" " if is_blank else self.text(part), self.insertions.get(part.id, b"")]
            done = part.end_byte
        start = content[: node.start_byte] if node.parent is None else b""
        return b"".join([start, *pieces, content[done : node.end_byte]])

    def _replacement(self, node: Syntax) -> bytes | None:
        if node.is_named and node.type in _UNSUPPORTED:
            raise BadInput(f"{self.source.span(node)}: {_UNSUPPORTED[node.type]} needs a compiler")
        is_field = node.type == "public_field_definition"
        if node.type in ONLY_TYPES or (is_field and first_of(node, "declare", "abstract")):
            return b";"
        match node.type:
            case "import_statement" if first_of(node, "import_clause"):
                return self._import(node)
            case "export_statement":
                return self._export(node)
            case "enum_declaration":
                return self._enum(node)
            case "formal_parameters" if any(first_of(each, "this") for each in parts_of(node)):
                return b"(" + b",".join(map(self.text, parts_of(node)[1:])) + b")"
            case "method_definition" if text_of(child(node, "name")) == "constructor":
                self._note_parameter_fields(node)
        return None

    def _import(self, node: Syntax) -> bytes:
        source, lines = text_of(child(node, "source")), []
        for exported, local in imported_names(node):
            if text_of(local) in self.used:
                clause = f"{exported} as {text_of(local)}"
                lines.append(
                    f"import {clause if exported == '*' else f'{{{clause}}}'} from {source};"
                )
        return "".join(lines).encode() or b";"

    def _export(self, node: Syntax) -> bytes | None:
        declaration = node.child_by_field_name("declaration")
        if first_of(node, "type") or (declaration and declaration.type in ONLY_TYPES):
            return b";"
        if clause := first_of(node, "export_clause"):
            source = node.child_by_field_name("source")
            kept = [
                text_of(each)
                for each in parts_of(clause)
                if not first_of(each, "type") and text_of(child(each, "name")) not in self.types
            ]
            origin = f" from {text_of(source)}" if source else ""
            return f"export {{{', '.join(kept)}}}{origin};".encode()
        return None

    def _enum(self, node: Syntax) -> bytes:
        name, following, lines = text_of(child(node, "name")), "0", []
        for member in parts_of(child(node, "body")):
            key = text_of(member.child_by_field_name("name") or member).strip("'\"")
            given = member.child_by_field_name("value")
            value = self.text(given).decode(errors="replace") if given else following
            following = f"$enum[{key!r}] + 1"
            lines.append(f"$enum[$enum[{key!r}] = {value}] = {key!r};")
            if re.fullmatch(r"[A-Za-z_$][\w$]*", key):
                lines.append(f"const {key} = $enum.{key};")
        return f"const {name} = ($enum => {{ {' '.join(lines)} return $enum; }})({{}});".encode()

    def _note_parameter_fields(self, constructor: Syntax) -> None:
        marked = [each for each in formals_of(constructor) if first_of(each, *PROPERTY_MARKS)]
        names = [text_of(child(each, "pattern")) for each in marked]
        body = child(constructor, "body")
        calls = [
            each
            for each in parts_of(body)
            if any(n.type == "super" and n.start_byte == each.start_byte for n in descendants(each))
        ]
        copies = "".join(f";this.{name} = {name};" for name in names)
        self.insertions[(calls[0] if calls else body.children[0]).id] = copies.encode()
