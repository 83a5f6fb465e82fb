"""The names that a port declares: variables, constants, fields, functions, types and macros.

This is no compiler's symbol table. A local name is found by its scope, and any other by its
spelling alone. That is enough, since whatever is concluded from it is checked against the IR, and
finally by building the file.
"""

import re
from collections import defaultdict
from collections.abc import Container, Iterator, Sequence
from dataclasses import dataclass
from enum import Enum, auto
from functools import cached_property
from itertools import count

from tree_sitter import Node

from samebits.bits import WordType
from samebits.ports.languages.source_port import Language
from samebits.ports.languages.syntax import SyntaxTree, descendants, parts_of
from samebits.repair.languages.syntax.files import (
    BLOCK_NODES,
    FUNCTION_NODES,
    PortFile,
    ancestors,
    enclosing_function,
    field,
    holds,
)
from samebits.repair.languages.syntax.scalars import C_FAMILY, TYPE_NAMES

_SCOPES = BLOCK_NODES | FUNCTION_NODES | {
    "for_statement", "for_expression", "for_range_loop", "for_in_statement",
    "enhanced_for_statement", "foreach_statement", "match_arm",
}  # fmt: skip
_NAMES = ("identifier", "field_identifier", "property_identifier", "type_identifier")
_PATTERN_NAMES = (
    "identifier",
    "shorthand_property_identifier_pattern",
    "shorthand_field_identifier",
)
_LONGER_NAMES = (
    "field_expression", "member_expression", "field_access", "member_access_expression",
    "qualified_identifier", "scoped_identifier", "template_function", "template_method",
    "generic_name", "generic_function",
)  # fmt: skip
_C_DECLARATIONS = (
    "declaration", "field_declaration", "parameter_declaration", "optional_parameter_declaration",
    "for_range_loop",
)  # fmt: skip
_SINGLE_DECLARATIONS = (
    "let_declaration", "const_item", "static_item", "parameter", "field_declaration",
    "formal_parameter", "required_parameter", "optional_parameter", "enhanced_for_statement",
    "public_field_definition", "field_definition", "for_expression",
)  # fmt: skip
_PARAMETER_LISTS = ("parameter_list", "parameters", "formal_parameters", "closure_parameters")
_INFERRED = ("auto", "var")


class Storage(Enum):
    LOCAL = auto()
    PARAMETER = auto()
    OUTER = auto()
    """A global, a field or a macro."""


@dataclass(frozen=True, eq=False)
class Declaration:
    file: PortFile
    name: Node
    statement: Node
    """The node that holds the type, and perhaps other names too."""
    type_node: Node | None
    value: Node | None
    is_plain: bool
    """Whether the name is of the type itself: no pointer, reference, array or part of a pattern."""

    @cached_property
    def storage(self) -> Storage:
        if self.statement.parent is not None and self.statement.parent.type in _PARAMETER_LISTS:
            return Storage.PARAMETER
        return Storage.LOCAL if enclosing_function(self.name) else Storage.OUTER

    @cached_property
    def scope(self) -> Node | None:
        return next((each for each in ancestors(self.name) if each.type in _SCOPES), None)

    @property
    def is_immutable(self) -> bool:
        """Whether it has a value of its own that nothing may change."""
        is_inner = self.file.language is Language.CSHARP
        outer = self.statement.parent if is_inner else None
        head = self.file.between((outer or self.statement).start_byte, self.name.start_byte)
        is_own = self.value is not None and self.storage is not Storage.PARAMETER
        if self.file.language is Language.RUST:
            return is_own and not re.search(r"\bmut\b", head)
        return is_own and bool(re.search(r"\b(const|constexpr|final|static readonly)\b", head))

    @property
    def is_inferred(self) -> bool:
        return self.type_node is None or self.file.source(self.type_node) in _INFERRED


@dataclass(frozen=True, eq=False)
class Definition:
    """A function, a method or a closure. One without a name of its own has its variable's."""

    file: PortFile
    node: Node
    name: Node | None
    parameters: tuple[Declaration, ...]
    result_type: Node | None

    @property
    def title(self) -> str:
        return self.file.words(self.name) if self.name else ""


@dataclass(frozen=True, eq=False)
class Macro:
    file: PortFile
    node: Node
    name: Node
    parameters: tuple[str, ...] | None

    @cached_property
    def body(self) -> Node | None:
        """Its text parsed as a block, with every node at its true offset.

        A parameter in brackets is parsed as one name, or `(a) * (b)` might be read as a cast.
        """
        if (value := field(self.node, "value")) is None:
            return None
        text = self.file.data[value.start_byte : value.end_byte].replace(b"\\\n", b" \n")
        for name in self.parameters or ():
            text = re.sub(rb"(?<![\w])\((%b)\)" % name.encode(), rb"_\1_", text)
        blank = re.sub(rb"[^\n]", b" ", self.file.data[: value.start_byte])
        opening, start = b"void f(){", self.node.start_byte
        padded = blank[:start] + opening + blank[start + len(opening) :] + text + b"\n;}"
        functions = parts_of(SyntaxTree(self.file.path, padded, self.file.language).root)
        return field(functions[0], "body") if functions else None

    @property
    def expression(self) -> Node | None:
        statements = parts_of(self.body) if self.body and not self.body.has_error else []
        is_expression = len(statements) == 1 and statements[0].type == "expression_statement"
        return next(iter(parts_of(statements[0])), None) if is_expression else None


class Declarations:
    def __init__(self, files: Sequence[PortFile]) -> None:
        self.files, self.language = files, files[0].language
        self.variables: dict[str, list[Declaration]] = defaultdict(list)
        self.functions: dict[str, list[Definition]] = defaultdict(list)
        self.definitions: dict[Node, Definition] = {}
        self.macros: dict[str, Macro] = {}
        self.by_name_node: dict[Node, Declaration] = {}
        self.by_value: dict[Node, Declaration] = {}
        self.uses: dict[str, list[tuple[PortFile, Node]]] = defaultdict(list)
        """Every identifier, by its spelling."""
        self._aliases: dict[str, str] = {}
        for file in files:
            nodes = list(descendants(file.tree.root))
            for node in nodes:
                self._read(file, node)
            for node in nodes:
                if node.type in FUNCTION_NODES:
                    definition = self.definitions[node] = self._definition(file, node)
                    self.functions[definition.title].append(definition)

    def resolve(self, file: PortFile, node: Node) -> Declaration | None:
        """The declaration that a name means. A field or a qualified name is found by its end."""
        name = last_name(node)
        found = self.variables.get(file.source(name), []) if name else []
        if node.type == "identifier":
            visible = [each for each in found if each.file is file and _sees(each, node)]
            if visible:
                return max(visible, key=lambda each: each.name.start_byte)
        outer = [each for each in found if each.storage is Storage.OUTER]
        return next((each for each in outer if each.file is file), next(iter(outer), None))

    def unused_name(self, stem: str, taken: Container[str] = ()) -> str:
        names = (f"{stem}{number if number > 1 else ''}" for number in count(1))
        return next(each for each in names if not (each in self.uses or each in taken))

    def scalar_named(self, text: str) -> WordType | None:
        """The numeric type that a type's text names, through any aliases."""
        words = [each for each in text.replace("std::", "").split() if each != "const"]
        if len(words) > 1 and words[-1] == "int":
            words.pop()
        name = " ".join(words)
        for _ in self._aliases:
            name = self._aliases.get(name, name)
        known = TYPE_NAMES[self.language]
        return known.get(name) or (self.scalar_named(name) if name != " ".join(words) else None)

    def scalar_in(self, file: PortFile, type_node: Node | None) -> WordType | None:
        """The numeric type, or that of the elements of an array, a pointer or a container."""
        text = file.words(type_node) if type_node else ""
        options = map(self.scalar_named, [text, *re.findall(r"\w+", text)])
        return next(filter(None, options), None)

    def _read(self, file: PortFile, node: Node) -> None:
        name = field(node, "name", "declarator")
        match node.type:
            case "identifier" | "field_identifier" | "property_identifier":
                self.uses[file.source(node)].append((file, node))
            case "preproc_def" | "preproc_function_def" if name:
                names = field(node, "parameters")
                parameters = tuple(map(file.source, parts_of(names))) if names else None
                self.macros[file.source(name)] = Macro(file, node, name, parameters)
            case "type_definition" | "alias_declaration" | "type_item" if name:
                if target := field(node, "type"):
                    self._aliases[file.source(name)] = file.words(target)
        for declaration in self._declared(file, node):
            self.variables[file.source(declaration.name)].append(declaration)
            self.by_name_node[declaration.name] = declaration
            if declaration.value is not None:
                self.by_value[declaration.value] = declaration

    def _declared(self, file: PortFile, node: Node) -> Iterator[Declaration]:
        if self.language in C_FAMILY:
            if node.type in _C_DECLARATIONS:
                yield from _c_declarations(file, node)
        elif node.type == "variable_declarator" and node.parent is not None:
            value = field(node, "value")
            if self.language is Language.CSHARP and len(parts_of(node)) > 1:
                value = parts_of(node)[-1]
            is_plain = field(node, "dimensions") is None
            yield from _bound(file, field(node, "name"), node.parent, value, is_plain)
        elif node.type in _SINGLE_DECLARATIONS and not field(node, "declarator"):
            is_loop = "for" in node.type.split("_")
            is_reference = any(each.type == "modifier" for each in node.children)
            value = None if is_loop else field(node, "value")
            pattern = field(node, "pattern", "name", "property")
            yield from _bound(file, pattern, node, value, not (is_loop or is_reference))
        elif node.type in _PARAMETER_LISTS:
            for part in parts_of(node):
                if part.type in ("identifier", "assignment_pattern"):
                    yield from _bound(file, field(part, "left") or part, part, None, True)

    def _definition(self, file: PortFile, node: Node) -> Definition:
        header = node
        while field(header, "parameters") is None and (inner := _inner_declarator(header)):
            header = inner
        name = field(header, "name") if header == node else field(header, "declarator")
        if name is None and node.parent is not None:
            name = field(node.parent, "name", "pattern", "declarator", "key")
        listed = field(header, "parameters")
        names = descendants(listed) if listed else ()
        parameters = tuple(filter(None, map(self.by_name_node.get, names)))
        is_plain = header in (node, field(node, "declarator"))
        result = field(node, "return_type", "returns", "type") if is_plain else None
        return Definition(file, node, name and (last_name(name) or name), parameters, result)


def last_name(node: Node) -> Node | None:
    """The `c` of `a::b.c<T>`. None if the node is no such name."""
    while node.type in _LONGER_NAMES:
        inner = field(node, "field", "property", "name", "function")
        node = inner or parts_of(node)[0]
    return node if node.type in _NAMES else None


def _sees(declaration: Declaration, use: Node) -> bool:
    """In Rust, `let x = x + 1` reads an earlier `x`."""
    scope = declaration.scope
    if scope is None or declaration.storage is Storage.OUTER or not holds(scope, use):
        return False
    in_own_value = declaration.value is not None and holds(declaration.value, use)
    return declaration.name.start_byte <= use.start_byte and not in_own_value


def _inner_declarator(node: Node) -> Node | None:
    if node.type in ("reference_declarator", "parenthesized_declarator"):
        return next(iter(parts_of(node)), None)
    return field(node, "declarator")


def _c_declarations(file: PortFile, node: Node) -> Iterator[Declaration]:
    for declarator in node.children_by_field_name("declarator"):
        value = field(declarator, "value") or field(node, "default_value")
        name, is_plain = declarator, node.type != "for_range_loop"
        while name.type != "function_declarator" and (inner := _inner_declarator(name)):
            is_plain = is_plain and name.type == "init_declarator"
            name = inner
        if name.type in _NAMES:
            yield Declaration(file, name, node, field(node, "type"), value, is_plain)


def _bound(
    file: PortFile, pattern: Node | None, statement: Node, value: Node | None, is_plain: bool
) -> Iterator[Declaration]:
    type_node = field(statement, "type")
    if pattern is not None and pattern.type in _NAMES:
        yield Declaration(file, pattern, statement, type_node, value, is_plain)
    elif pattern is not None:
        for name in descendants(pattern):
            if name.type in _PATTERN_NAMES:
                yield Declaration(file, name, statement, None, value, False)
