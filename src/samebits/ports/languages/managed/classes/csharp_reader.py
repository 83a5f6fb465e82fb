"""C#'s syntax, as classes and the common tree."""

from copy import deepcopy
from fractions import Fraction
from itertools import pairwise

from tree_sitter import Node as Syntax

from samebits.ports.languages.managed import tree
from samebits.ports.languages.managed.classes.declarations import (
    CONSTRUCTOR,
    CSHARP_CLASSES,
    CSHARP_KINDS,
    INDEXER,
    ClassType,
    FieldDeclaration,
    Imports,
)
from samebits.ports.languages.managed.classes.literals import character, exact_float, literal
from samebits.ports.languages.managed.flow import unmodelled
from samebits.ports.languages.managed.reader import Reader, child, children, first_of, tokens_of
from samebits.ports.languages.managed.scalars import constant
from samebits.ports.languages.managed.tree import ARRAY, GRID, TUPLE, Node, TypeName
from samebits.ports.languages.managed.values import (
    BOOLEAN,
    DOUBLE,
    FLOAT,
    INT,
    LONG,
    NULL,
    UINT,
    ULONG,
    Kind,
    Text,
)
from samebits.ports.languages.syntax import SyntaxTree, descendants, parts_of, text_of

CLASSES = ("class", "struct", "interface", "enum", "record")
_INTEGERS = {"": (INT, UINT, LONG, ULONG), "u": (UINT, ULONG), "l": (LONG, ULONG)}
"""By suffix. A literal has the first of these kinds that holds it."""
_LEAST = {"-2147483648": INT, "-9223372036854775808": LONG, "-9223372036854775808l": LONG}
"""Without its sign, each of these would be unsigned."""
_CLASS_NAMES = {kind: name for name, kind in CSHARP_CLASSES.items()}
_HIDDEN_EFFECTS = ("FieldOffset", "Conditional", "DllImport", "ModuleInitializer", "ThreadStatic")
"""Attributes that change what code does."""


def _plain(syntax: Syntax) -> str:
    """A name, without type arguments or C#'s `@`."""
    if syntax.type in ("qualified_name", "alias_qualified_name"):
        return ".".join(map(_plain, parts_of(syntax))).removeprefix("global.")
    return text_of(parts_of(syntax)[0] if syntax.type == "generic_name" else syntax).lstrip("@")


def _type(syntax: Syntax) -> TypeName:
    if syntax.type == "array_type":
        ranks = []
        while syntax.type == "array_type":
            ranks.append(child(syntax, "rank"))
            syntax = child(syntax, "type")
        # In `T[,][]` the first pair of brackets is the outermost array.
        found = _type(syntax)
        for rank in ranks:
            found = TypeName(ARRAY, (found,))
            for _ in (token for token in rank.children if token.type == ","):
                found = TypeName(GRID, (found,))
        return found
    if syntax.type == "tuple_type":
        names = [each.child_by_field_name("name") for each in parts_of(syntax)]
        parts = tuple(_type(child(each, "type")) for each in parts_of(syntax))
        return TypeName(TUPLE, parts, tuple(_plain(name) if name else "" for name in names))
    return TypeName(_plain(syntax))


def _stated_type(syntax: Syntax) -> TypeName | None:
    """None for `var`."""
    declared = child(syntax, "type")
    return None if declared.type == "implicit_type" else _type(declared)


def _modifiers(syntax: Syntax) -> frozenset[str]:
    return frozenset(text_of(each) for each in syntax.children if each.type == "modifier")


def _type_variables(syntax: Syntax) -> tuple[str, ...]:
    listed = first_of(syntax, "type_parameter_list")
    return tuple(text_of(child(each, "name")) for each in parts_of(listed)) if listed else ()


def _after(syntax: Syntax, token: str) -> Syntax | None:
    tokens = tokens_of(syntax)
    return next((b for a, b in pairwise(tokens) if a.type == token), None)


class CSharpReader(Reader):
    def __init__(
        self, source: SyntaxTree, *, is_library: bool = False, is_mono: bool = False
    ) -> None:
        super().__init__(source, is_library=is_library)
        self._is_mono = is_mono
        self._found: list[ClassType] = []

    def classes(self) -> list[ClassType]:
        for node in descendants(self.source.root):
            if node.type == "preproc_if":
                raise unmodelled("#if", self.at(node))
            name = _plain(child(node, "name")) if node.type == "attribute" else ""
            if name.removesuffix("Attribute").endswith(_HIDDEN_EFFECTS):
                raise unmodelled(f"the attribute {name}", self.at(node))
            if node.type == "parameter" and first_of(node, "attribute_list"):
                raise unmodelled("an attribute of a parameter", self.at(node))
        self._namespace(self.source.root, "", Imports())
        return self._found

    def _namespace(self, syntax: Syntax, package: str, outer: Imports) -> None:
        imports = deepcopy(outer)
        for each in parts_of(syntax):
            match each.type:
                case "using_directive":
                    path, alias = _type(parts_of(each)[-1]).name, each.child_by_field_name("name")
                    if first_of(each, "global"):
                        raise unmodelled("a global using", self.at(each))
                    if package:
                        imports.inside_namespace = self.at(each)
                    if alias:
                        imports.aliases[_plain(alias)] = path
                    elif first_of(each, "static"):
                        imports.statics.append((path, None))
                    else:
                        imports.packages.append(path)
                case "file_scoped_namespace_declaration":
                    package = _plain(child(each, "name"))
                case "namespace_declaration":
                    inner = f"{package}.{_plain(child(each, 'name'))}".lstrip(".")
                    self._namespace(child(each, "body"), inner, imports)
                case kind if kind.removesuffix("_declaration") in CLASSES:
                    self._class(each, ClassType(_plain(child(each, "name")), package, imports))

    def _class(self, syntax: Syntax, made: ClassType) -> None:
        made.keywords = frozenset(each.type for each in syntax.children if each.type in CLASSES)
        made.keywords |= {"library"} if self.is_library else set()
        made.modifiers, made.type_variables = _modifiers(syntax), _type_variables(syntax)
        self._found.append(made)
        listed, body = first_of(syntax, "base_list"), syntax.child_by_field_name("body")
        made.bases = [_type(each) for each in parts_of(listed)] if listed else []
        members = parts_of(body) if body else []
        if "enum" in made.keywords:
            self._enum(made, members)
            return
        if first_of(syntax, "parameter_list"):
            self._positional(made, syntax)
        for member in members:
            self._member(made, member)
        made.static_steps.sort(key=lambda step: isinstance(step, Node))

    def _positional(self, made: ClassType, syntax: Syntax) -> None:
        if "record" not in made.keywords or made.bases:
            made.refusal = "a primary constructor"
        formals, body = self._formals(syntax), []
        for formal in formals:
            assert isinstance(formal.target, tree.Name) and formal.type
            name = formal.target.name
            made.add_field(FieldDeclaration(name, formal.type, None, frozenset({"property"})))
            own = tree.Member(None, tree.Name(None, "this"), name)
            body.append(tree.Assignment(None, own, tree.Name(None, name)))
        made.add_method(tree.Routine(None, CONSTRUCTOR, formals, list(body)))

    def _enum(self, made: ClassType, members: list[Syntax]) -> None:
        stored = CSHARP_KINDS.get(made.bases.pop().name) if made.bases else INT
        if stored is None:
            raise unmodelled(f"the type of the enum {made.name}")
        made.enum_kind = Kind(made.name, stored.type, stored.is_signed, stored)
        own, shared = TypeName(made.name), frozenset({"static", "const"})
        following: Node = literal(0, INT, None)
        for each in members:
            name, value = _plain(child(each, "name")), self.optional(each, "value") or following
            made.add_field(FieldDeclaration(name, own, tree.Cast(None, own, value), shared))
            following = tree.BinaryOperation(
                None, "+", tree.Name(None, name), literal(1, INT, None)
            )

    def _member(self, made: ClassType, syntax: Syntax) -> None:
        modifiers = _modifiers(syntax)
        if first_of(syntax, "explicit_interface_specifier"):
            made.refusal = "an explicit implementation of an interface"
            return
        match syntax.type:
            case "field_declaration":
                modifiers |= {"static"} if "const" in modifiers else set()
                declaration = parts_of(syntax)[-1]
                for each in parts_of(declaration)[1:]:
                    value, declared = _after(each, "="), _type(child(declaration, "type"))
                    name = _plain(child(each, "name"))
                    made.add_field(
                        FieldDeclaration(name, declared, value and self.read(value), modifiers)
                    )
            case "method_declaration":
                made.add_method(self._routine(syntax, _plain(child(syntax, "name")), "returns"))
            case "operator_declaration":
                made.add_method(
                    self._routine(syntax, f"operator {child(syntax, 'operator').type}", "type")
                )
            case "conversion_operator_declaration":
                name = "implicit" if first_of(syntax, "implicit") else "explicit"
                made.add_method(self._routine(syntax, f"operator {name}", "type"))
            case "constructor_declaration":
                self._constructor(made, syntax)
            case "property_declaration" | "indexer_declaration":
                self._property(made, syntax)
            case kind if kind.removesuffix("_declaration") in CLASSES:
                name = _plain(child(syntax, "name"))
                self._class(syntax, ClassType(name, made.package, made.imports, made))

    def _constructor(self, made: ClassType, syntax: Syntax) -> None:
        routine = self._routine(syntax, CONSTRUCTOR, None)
        if "static" in routine.modifiers:
            made.static_steps.append(tree.Compound(routine.at, routine.body or []))
            return
        if first := first_of(syntax, "constructor_initializer"):
            callee = tree.Name(None, "this" if first_of(first, "this") else "super")
            call = tree.Invocation(self.at(first), callee, self._arguments(first))
            routine.body = [call, *(routine.body or [])]
        made.add_method(routine)

    def _property(self, made: ClassType, syntax: Syntax) -> None:
        at, modifiers, declared = self.at(syntax), _modifiers(syntax), _type(child(syntax, "type"))
        is_indexer = syntax.type == "indexer_declaration"
        name = INDEXER if is_indexer else _plain(child(syntax, "name"))
        formals, listed = self._formals(syntax), syntax.child_by_field_name("accessors")
        accessors = parts_of(listed) if listed else [syntax]
        bodies = [self._body(each, gives=not first_of(each, "set", "init")) for each in accessors]
        if not any(bodies) and "abstract" not in modifiers and "interface" not in made.keywords:
            value = self.optional(syntax, "value")
            made.add_field(FieldDeclaration(name, declared, value, modifiers | {"property"}))
            return
        for accessor, body in zip(accessors, bodies, strict=True):
            if first_of(accessor, "set", "init"):
                given = [*formals, tree.Formal(tree.Name(None, "value"), None, declared)]
                made.add_method(tree.Routine(at, f"set {name}", given, body, None, modifiers))
            else:
                made.add_method(tree.Routine(at, f"get {name}", formals, body, declared, modifiers))

    def _routine(self, syntax: Syntax, name: str, result_field: str | None) -> tree.Routine:
        result = _type(child(syntax, result_field)) if result_field else None
        body = self._body(syntax, gives=result not in (None, TypeName("void")))
        modifiers, variables = _modifiers(syntax), _type_variables(syntax)
        if "async" in modifiers or any(n.type == "yield_statement" for n in descendants(syntax)):
            body = [self.refused(syntax, "a method that is async or yields")]
        return tree.Routine(
            self.at(syntax), name, self._formals(syntax), body, result, modifiers, variables
        )

    def _body(self, syntax: Syntax, *, gives: bool) -> list[Node] | None:
        if arrow := first_of(syntax, "arrow_expression_clause"):
            value = self.read(tokens_of(arrow)[-1])
            return [tree.ReturnStatement(self.at(arrow), value) if gives else value]
        block = first_of(syntax, "block")
        return None if block is None else [self.read(block)]

    def _formals(self, syntax: Syntax) -> list[tree.Formal]:
        listed = first_of(syntax, "parameter_list", "bracketed_parameter_list")
        formals = []
        for each in parts_of(listed) if listed else ():
            if each.type == "parameter":
                default = _after(each, "=")
                name, declared = self.part(each, "name"), _type(child(each, "type"))
                formals.append(
                    tree.Formal(name, default and self.read(default), declared, _modifiers(each))
                )
        if listed and first_of(listed, "params"):
            name, declared = self.part(listed, "name"), _type(child(listed, "type"))
            formals.append(tree.Formal(name, None, declared, frozenset({"params"})))
        return formals

    def _statements(self, syntaxes: list[Syntax]) -> list[Node]:
        nodes: list[Node] = []
        for syntax in syntaxes:
            is_local = syntax.type == "local_declaration_statement" and not first_of(
                syntax, "using"
            )
            declaration = parts_of(syntax)[-1] if is_local else syntax
            if declaration.type != "variable_declaration":
                nodes.append(self.read(syntax))
                continue
            keyword = "const" if "const" in _modifiers(syntax) else ""
            for each in parts_of(declaration)[1:]:
                at, value = self.at(first_of(each, "=") or each), _after(each, "=")
                target, declared = self.read(parts_of(each)[0]), _stated_type(declaration)
                nodes.append(
                    tree.Declaration(at, target, value and self.read(value), declared, keyword)
                )
        return nodes

    def read_own(self, syntax: Syntax) -> Node:
        at, parts = self.at(syntax), parts_of(syntax)
        match syntax.type:
            case "identifier" | "discard":
                return tree.Name(at, _plain(syntax))
            case "base":
                return tree.Name(at, "super")
            case "predefined_type" if text_of(syntax) in CSHARP_KINDS:
                return tree.Name(at, _CLASS_NAMES[CSHARP_KINDS[text_of(syntax)]])
            case "boolean_literal":
                return literal(text_of(syntax) == "true", BOOLEAN, at)
            case "null_literal":
                return tree.Literal(at, NULL)
            case "string_literal" | "verbatim_string_literal":
                return tree.Literal(at, Text(text_of(syntax)))
            case "character_literal":
                return character(text_of(syntax), at)
            case "integer_literal" | "real_literal":
                return self._number(syntax)
            case "prefix_unary_expression" if kind := _LEAST.get(text_of(syntax).lower()):
                return literal(kind.limits[0], kind, at)
            case "parenthesized_expression":
                return self.read(tokens_of(syntax)[1])
            case "member_access_expression" if (
                first_of(syntax, ".") and parts[-1].type == "identifier"
            ):
                return tree.Member(at, self.part(syntax, "expression"), _plain(parts[-1]))
            case "element_access_expression":
                return tree.Index(
                    at, self.part(syntax, "expression"), self.all(parts_of(parts[-1]))
                )
            case "invocation_expression":
                return tree.Invocation(at, self.part(syntax, "function"), self._arguments(syntax))
            case "argument":
                value, name = self.read(tokens_of(syntax)[-1]), syntax.child_by_field_name("name")
                is_reference = first_of(syntax, "ref", "out") is not None
                if not name and not is_reference:
                    return value
                return tree.Argument(at, value, name and _plain(name), is_reference)
            case "declaration_expression":
                return tree.Declaration(at, self.read(parts[-1]), None, _stated_type(syntax))
            case "tuple_expression" | "parenthesized_variable_designation" | "tuple_pattern":
                return self._tuple(syntax)
            case "object_creation_expression" | "implicit_object_creation_expression":
                return self._creation(syntax)
            case "initializer_expression":
                return tree.ArrayLiteral(at, list(self.all(parts)))
            case "implicit_array_creation_expression" if not first_of(syntax, ","):
                return tree.ArrayLiteral(at, list(self.all(parts_of(parts[-1]))), TypeName("var"))
            case "array_creation_expression":
                made = _type(parts[0])
                if len(parts) > 1:
                    return tree.ArrayLiteral(at, list(self.all(parts_of(parts[1]))), made)
                rank = next(n for n in descendants(parts[0]) if n.type == "array_rank_specifier")
                return tree.ArrayCreation(at, made, self.all(parts_of(rank)))
            case "cast_expression":
                return tree.Cast(at, _type(child(syntax, "type")), self.part(syntax, "value"))
            case "default_expression":
                return tree.DefaultValue(at, _type(parts[0]) if parts else None)
            case "checked_expression" | "checked_statement":
                is_checked = first_of(syntax, "checked") is not None
                return (
                    self.refused(syntax, "checked arithmetic")
                    if is_checked
                    else self.read(parts[0])
                )
        return self._statement(syntax)

    def _statement(self, syntax: Syntax) -> Node:
        at, parts = self.at(syntax), parts_of(syntax)
        match syntax.type:
            case "block":
                return tree.Compound(at, self._statements(parts))
            case "local_function_statement":
                routine = self._routine(syntax, _plain(child(syntax, "name")), "type")
                return tree.Declaration(at, self.part(syntax, "name"), routine, keyword="function")
            case "for_statement":
                condition, body = self.optional(syntax, "condition"), self.part(syntax, "body")
                loop = tree.Loop(at, condition, body, self.all(children(syntax, "update")))
                return tree.Compound(at, [*self._statements(children(syntax, "initializer")), loop])
            case "foreach_statement" if syntax.child_by_field_name("type"):
                name = self.part(syntax, "left")
                each = tree.Declaration(at, name, None, _stated_type(syntax), "readonly")
                items, body = self.part(syntax, "right"), self.part(syntax, "body")
                return self.for_each(each, items, body, constant(0, INT))
            case "switch_statement":
                cases = [self._section(each) for each in parts_of(child(syntax, "body"))]
                return tree.Switch(at, self.part(syntax, "value"), cases)
            case "constant_pattern":
                return self.read(parts[0])
        return self.read_common(syntax)

    def _section(self, syntax: Syntax) -> tuple[list[Node | None], list[Node]]:
        tokens = tokens_of(syntax)
        colon = max(at for at, each in enumerate(tokens) if each.type == ":")
        labels: list[Node | None] = [*self.all(each for each in tokens[:colon] if each.is_named)]
        if guard := first_of(syntax, "when_clause"):
            labels = [self.refused(guard)]
        labels += [None] if first_of(syntax, "default") else []
        return labels, self._statements(tokens[colon + 1 :])

    def _arguments(self, syntax: Syntax) -> list[Node]:
        listed = first_of(syntax, "argument_list")
        return self.all(parts_of(listed)) if listed else []

    def _tuple(self, syntax: Syntax) -> Node:
        elements, labels = [], []
        for each in self.all(parts_of(syntax)):
            elements.append(each.value if isinstance(each, tree.Argument) else each)
            name = each.name if isinstance(each, tree.Argument | tree.Name | tree.Member) else None
            labels.append(name or "")
        return tree.TupleLiteral(self.at(syntax), elements, tuple(labels))

    def _creation(self, syntax: Syntax) -> Node:
        declared, listed = (
            syntax.child_by_field_name("type"),
            first_of(syntax, "initializer_expression"),
        )
        made = tree.Creation(self.at(syntax), declared and _type(declared), self._arguments(syntax))
        for each in self.all(parts_of(listed)) if listed else ():
            if not isinstance(each, tree.Assignment) or not isinstance(each.target, tree.Name):
                return self.refused(syntax, "a collection initializer")
            made.members.append((each.target.name, each.value))
        return made

    def _number(self, syntax: Syntax) -> Node:
        at, text = self.at(syntax), text_of(syntax).replace("_", "").lower()
        if self._is_mono and "_" in text_of(syntax):
            return self.refused(syntax, "a number with `_`, which Mono's compiler misreads,")
        if syntax.type == "integer_literal":
            digits = text.rstrip("ul")
            value = int(digits, 0 if digits.startswith(("0x", "0b")) else 10)
            kinds = _INTEGERS.get(text[len(digits) :], (ULONG,))
            return literal(value, next((k for k in kinds if value <= k.limits[1]), ULONG), at)
        if text.endswith("m"):
            return self.refused(syntax, "a decimal")
        kind, exact = FLOAT if text.endswith("f") else DOUBLE, Fraction(text.rstrip("fd"))
        # Mono's compiler reads a binary64, and rounds that again.
        return literal(exact_float(exact, DOUBLE if self._is_mono else kind), kind, at)
