"""Java's syntax, as classes and the common tree."""

from fractions import Fraction

from tree_sitter import Node as Syntax

from samebits.ports.languages.managed import tree
from samebits.ports.languages.managed.classes.declarations import (
    CONSTRUCTOR,
    ClassType,
    FieldDeclaration,
    Imports,
)
from samebits.ports.languages.managed.classes.literals import character, exact_float, literal
from samebits.ports.languages.managed.flow import unmodelled
from samebits.ports.languages.managed.reader import Reader, child, children, first_of, tokens_of
from samebits.ports.languages.managed.scalars import constant
from samebits.ports.languages.managed.tree import ARRAY, Node, TypeName
from samebits.ports.languages.managed.values import BOOLEAN, DOUBLE, FLOAT, INT, LONG, NULL, Text
from samebits.ports.languages.syntax import descendants, parts_of, text_of

_CLASSES = ("class", "interface", "enum", "record")
_SWITCH_END = "#switch"
ORDINAL = "#ordinal"


def package_of(root: Syntax) -> str:
    declaration = first_of(root, "package_declaration")
    return "".join(text_of(parts_of(declaration)[-1]).split()) if declaration else ""


def _modifiers(syntax: Syntax) -> frozenset[str]:
    listed = first_of(syntax, "modifiers")
    return frozenset(each.type for each in listed.children) if listed else frozenset()


def _type_variables(syntax: Syntax) -> tuple[str, ...]:
    listed = first_of(syntax, "type_parameters")
    return tuple(text_of(parts_of(each)[0]) for each in parts_of(listed)) if listed else ()


def _type(syntax: Syntax, *dimensions: Syntax | None) -> TypeName:
    if syntax.type == "array_type":
        return _type(child(syntax, "element"), child(syntax, "dimensions"), *dimensions)
    named = parts_of(syntax)[0] if syntax.type == "generic_type" else syntax
    found = TypeName("".join(text_of(named).split()))
    for _ in (token for each in dimensions if each for token in each.children if token.type == "["):
        found = TypeName(ARRAY, (found,))
    return found


def _declared_type(syntax: Syntax, declarator: Syntax) -> TypeName:
    return _type(child(syntax, "type"), declarator.child_by_field_name("dimensions"))


class JavaReader(Reader):
    def classes(self) -> list[ClassType]:
        root = self.source.root
        if b"\\u" in self.source.content:
            for node in descendants(root):
                # javac reads these before it looks for a comment's end.
                if node.is_extra and "\\u00" in text_of(node):
                    raise unmodelled("a \\u escape in a comment", self.at(node))
        self._package, self._imports = package_of(root), Imports()
        self._found: list[ClassType] = []
        self._yields: list[Node | None] = []
        for each in parts_of(root):
            if each.type == "import_declaration":
                self._import(each)
            elif each.type.removesuffix("_declaration") in _CLASSES:
                self._class(each, None)
        return self._found

    def _import(self, syntax: Syntax) -> None:
        path = "".join(text_of(parts_of(syntax)[0]).split())
        owner, _, last = path.rpartition(".")
        is_all = first_of(syntax, "asterisk") is not None
        if first_of(syntax, "static"):
            self._imports.statics.append((path, None) if is_all else (owner, last))
        elif is_all:
            self._imports.packages.append(path)
        else:
            self._imports.aliases[last] = path

    def _class(self, syntax: Syntax, outer: ClassType | None) -> None:
        keyword = syntax.type.removesuffix("_declaration")
        keywords = frozenset({keyword, "library"} if self.is_library else {keyword})
        made = ClassType(
            text_of(child(syntax, "name")), self._package, self._imports, outer, keywords
        )
        made.modifiers, made.type_variables = _modifiers(syntax), _type_variables(syntax)
        self._found.append(made)
        if base := first_of(syntax, "superclass"):
            made.bases.append(_type(parts_of(base)[0]))
            made.keywords |= {"extends"}
        if listed := first_of(syntax, "super_interfaces", "extends_interfaces"):
            made.bases += map(_type, parts_of(parts_of(listed)[0]))
        members = parts_of(child(syntax, "body"))
        if keyword == "enum":
            self._enum(made, [each for each in members if each.type == "enum_constant"])
            rest = first_of(child(syntax, "body"), "enum_body_declarations")
            members = parts_of(rest) if rest else []
        for member in members:
            self._member(made, member)
        if keyword == "record":
            compact = first_of(child(syntax, "body"), "compact_constructor_declaration")
            self._record(made, self._formals(syntax), compact)

    def _member(self, made: ClassType, syntax: Syntax) -> None:
        at, modifiers = self.at(syntax), _modifiers(syntax)
        match syntax.type:
            case "field_declaration" | "constant_declaration":
                modifiers |= {"static", "final"} if "interface" in made.keywords else set()
                for each in children(syntax, "declarator"):
                    name, declared = text_of(child(each, "name")), _declared_type(syntax, each)
                    made.add_field(
                        FieldDeclaration(name, declared, self.optional(each, "value"), modifiers)
                    )
            case "method_declaration" | "constructor_declaration":
                body = syntax.child_by_field_name("body")
                statements = None if body is None else self._statements(parts_of(body))
                routine = tree.Routine(at, CONSTRUCTOR, self._formals(syntax), statements)
                routine.modifiers, routine.type_variables = modifiers, _type_variables(syntax)
                if syntax.type == "method_declaration":
                    routine.name = text_of(child(syntax, "name"))
                    routine.result = _declared_type(syntax, syntax)
                made.add_method(routine)
            case "static_initializer":
                made.static_steps.append(self.read(parts_of(syntax)[0]))
            case "block":
                made.instance_steps.append(self.read(syntax))
            case kind if kind.removesuffix("_declaration") in _CLASSES:
                self._class(syntax, made)

    def _enum(self, made: ClassType, constants: list[Syntax]) -> None:
        own, shared = TypeName(made.name), frozenset({"static", "final", "public"})
        made.add_field(FieldDeclaration(ORDINAL, TypeName("int"), None, frozenset()))
        names: list[Node | None] = []
        for position, each in enumerate(constants):
            at, given = self.at(each), each.child_by_field_name("arguments")
            ordinal = ORDINAL, tree.Literal(at, constant(position, INT))
            value: Node = tree.Creation(
                at, own, self.all(parts_of(given)) if given else [], [ordinal]
            )
            if each.child_by_field_name("body"):
                value = self.refused(each, "an enum constant with a body")
            made.add_field(FieldDeclaration(text_of(child(each, "name")), own, value, shared))
            names.append(tree.Name(None, text_of(child(each, "name"))))
        every = TypeName(ARRAY, (own,))
        values = tree.ReturnStatement(None, tree.ArrayLiteral(None, names, every))
        made.add_method(tree.Routine(None, "values", [], [values], every, shared))
        ordinal_of = tree.ReturnStatement(None, tree.Name(None, ORDINAL))
        made.add_method(tree.Routine(None, "ordinal", [], [ordinal_of], TypeName("int")))

    def _record(self, made: ClassType, formals: list[tree.Formal], compact: Syntax | None) -> None:
        body = [self.part(compact, "body")] if compact else []
        for formal in formals:
            assert isinstance(formal.target, tree.Name) and formal.type
            name = formal.target.name
            made.add_field(FieldDeclaration(name, formal.type, None, frozenset({"final"})))
            own = tree.Member(None, tree.Name(None, "this"), name)
            body.append(tree.Assignment(None, own, tree.Name(None, name)))
            if not any(not each.formals for each in made.methods.get(name, ())):
                made.add_method(
                    tree.Routine(None, name, [], [tree.ReturnStatement(None, own)], formal.type)
                )
        types = [formal.type for formal in formals]
        if all(
            [f.type for f in each.formals] != types for each in made.methods.get(CONSTRUCTOR, ())
        ):
            made.add_method(tree.Routine(None, CONSTRUCTOR, formals, body))

    def _formals(self, syntax: Syntax) -> list[tree.Formal]:
        formals = []
        for each in parts_of(child(syntax, "parameters")):
            if each.type == "spread_parameter":
                *_, element, declarator = parts_of(each)
                rest = TypeName(ARRAY, (_type(element),))
                name = self.part(declarator, "name")
                formals.append(tree.Formal(name, None, rest, frozenset({"params"})))
            elif each.type == "formal_parameter":
                formals.append(
                    tree.Formal(self.part(each, "name"), None, _declared_type(each, each))
                )
        return formals

    def _statements(self, syntaxes: list[Syntax]) -> list[Node]:
        nodes: list[Node] = []
        for syntax in syntaxes:
            if syntax.type == "switch_expression":
                nodes.append(self._switch(syntax, None))
            elif syntax.type != "local_variable_declaration":
                nodes.append(self.read(syntax))
            else:
                for each in children(syntax, "declarator"):
                    nodes += self._local(syntax, each)
        return nodes

    def _local(self, syntax: Syntax, declarator: Syntax) -> list[Node]:
        at, name = self.at(first_of(declarator, "=") or declarator), self.part(declarator, "name")
        declared = (
            None if text_of(child(syntax, "type")) == "var" else _declared_type(syntax, declarator)
        )
        value = declarator.child_by_field_name("value")
        if declared and value and value.type == "switch_expression":
            return [tree.Declaration(at, name, None, declared), self._switch(value, name)]
        keyword = "final" if "final" in _modifiers(syntax) else ""
        return [tree.Declaration(at, name, value and self.read(value), declared, keyword)]

    def read_own(self, syntax: Syntax) -> Node:
        at, parts = self.at(syntax), parts_of(syntax)
        match syntax.type:
            case "true" | "false":
                return literal(syntax.type == "true", BOOLEAN, at)
            case "null_literal":
                return tree.Literal(at, NULL)
            case "string_literal":
                return tree.Literal(at, Text(text_of(syntax)))
            case "character_literal":
                return character(text_of(syntax), at)
            case kind if kind.endswith(("integer_literal", "floating_point_literal")):
                return self._number(syntax)
            case "field_access":
                if len(parts) > 2 or parts[1].type == "this":
                    return self.refused(syntax, "an outer object")
                return tree.Member(at, self.read(parts[0]), text_of(parts[1]))
            case "array_access":
                return tree.Index(at, self.part(syntax, "array"), [self.part(syntax, "index")])
            case "method_invocation" if not any(each.type == "super" for each in parts[1:]):
                name, owner = text_of(child(syntax, "name")), self.optional(syntax, "object")
                callee = tree.Name(at, name) if owner is None else tree.Member(at, owner, name)
                return tree.Invocation(at, callee, self._arguments(syntax))
            case "explicit_constructor_invocation" if not syntax.child_by_field_name("object"):
                return tree.Invocation(
                    at, self.part(syntax, "constructor"), self._arguments(syntax)
                )
            case "object_creation_expression" if syntax.children[0].type == "new":
                if first_of(syntax, "class_body"):
                    return self.refused(syntax, "an anonymous class")
                return tree.Creation(at, _type(child(syntax, "type")), self._arguments(syntax))
            case "array_initializer":
                return tree.ArrayLiteral(at, list(self.all(parts)))
            case "array_creation_expression":
                dimensions = children(syntax, "dimensions")
                made = _type(child(syntax, "type"), *dimensions)
                if value := syntax.child_by_field_name("value"):
                    return tree.ArrayLiteral(at, list(self.all(parts_of(value))), made)
                sizes = [parts_of(each)[-1] for each in dimensions if each.type != "dimensions"]
                return tree.ArrayCreation(at, made, self.all(sizes))
            case "cast_expression":
                return tree.Cast(at, _type(child(syntax, "type")), self.part(syntax, "value"))
            case "block":
                return tree.Compound(at, self._statements(parts))
            case "for_statement":
                condition, body = self.optional(syntax, "condition"), self.part(syntax, "body")
                loop = tree.Loop(at, condition, body, self.all(children(syntax, "update")))
                return tree.Compound(at, [*self._statements(children(syntax, "init")), loop])
            case "enhanced_for_statement":
                is_implied = text_of(child(syntax, "type")) == "var"
                declared = None if is_implied else _declared_type(syntax, syntax)
                each = tree.Declaration(at, self.part(syntax, "name"), None, declared)
                items, body = self.part(syntax, "value"), self.part(syntax, "body")
                return self.for_each(each, items, body, constant(0, INT))
            case "assert_statement":
                return tree.Compound(at, [])  # The harness runs without `-ea`.
            case "switch_expression" if syntax.parent and syntax.parent.type.endswith("statement"):
                return self._switch(syntax, None)
            case "return_statement" if parts and parts[0].type == "switch_expression":
                return self._switch(parts[0], tree.ReturnStatement(at, None))
            case "expression_statement" if switch := self._assigned_switch(parts[0]):
                return switch
            case "yield_statement" if self._yields:
                return self._yield(parts[0])
        return self.read_common(syntax)

    def _arguments(self, syntax: Syntax) -> list[Node]:
        return self.all(parts_of(child(syntax, "arguments")))

    def _number(self, syntax: Syntax) -> Node:
        at, text = self.at(syntax), text_of(syntax).replace("_", "").lower()
        if syntax.type.endswith("integer_literal"):
            digits = text.removesuffix("l")
            value = int(digits, 8) if syntax.type.startswith("octal") else int(digits, 0)
            return literal(value, LONG if text.endswith("l") else INT, at)
        kind, digits = FLOAT if text.endswith("f") else DOUBLE, text.rstrip("fd")
        if digits.startswith("0x"):
            significand, _, exponent = digits[2:].partition("p")
            whole, _, fraction = significand.partition(".")
            exact = int(whole + fraction, 16) * Fraction(2) ** (int(exponent) - 4 * len(fraction))
            return literal(exact_float(exact, kind), kind, at)
        return literal(exact_float(Fraction(digits), kind), kind, at)

    # A switch expression is read as a statement that assigns or returns each of its results. That
    # is exact where it is the whole of what is assigned or returned, and it is refused elsewhere.

    def _assigned_switch(self, syntax: Syntax) -> Node | None:
        if syntax.type != "assignment_expression":
            return None
        target, operator, value = tokens_of(syntax)
        is_plain = (target.type, operator.type, value.type) == (
            "identifier",
            "=",
            "switch_expression",
        )
        return self._switch(value, self.read(target)) if is_plain else None

    def _yield(self, syntax: Syntax) -> Node:
        at, target, value = self.at(syntax), self._yields[-1], self.read(syntax)
        if target is None or isinstance(target, tree.ReturnStatement):
            return tree.ReturnStatement(at, value)
        return tree.Compound(
            at, [tree.Assignment(at, target, value), tree.Jump(at, label=_SWITCH_END)]
        )

    def _switch(self, syntax: Syntax, target: Node | None) -> Node:
        at = self.at(syntax)
        self._yields += [target] if target else []
        cases: list[tuple[list[Node | None], list[Node]]] = []
        for group in parts_of(child(syntax, "body")):
            heads = [each for each in parts_of(group) if each.type == "switch_label"]
            body = [each for each in parts_of(group) if each.type != "switch_label"]
            labels: list[Node | None] = [*self.all(e for head in heads for e in parts_of(head))]
            labels += [None] if any(first_of(head, "default") for head in heads) else []
            if group.type != "switch_rule":
                cases.append((labels, self._statements(body)))
            elif target and body[0].type == "expression_statement":
                cases.append((labels, [self._yield(parts_of(body[0])[0])]))
            else:
                cases.append((labels, [*self._statements(body), tree.Jump(at)]))
        switch = tree.Switch(at, self.part(syntax, "condition"), cases)
        if not target:
            return switch
        self._yields.pop()
        return tree.Labelled(at, _SWITCH_END, tree.Compound(at, [switch, tree.Throw(at)]))
