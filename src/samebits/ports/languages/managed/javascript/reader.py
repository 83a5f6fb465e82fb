"""JavaScript's and TypeScript's syntax, as the common tree. Types are left out."""

from dataclasses import dataclass

from tree_sitter import Node as Syntax

from samebits.ports.languages.managed import tree
from samebits.ports.languages.managed.flow import unmodelled
from samebits.ports.languages.managed.reader import Reader, child, children, first_of
from samebits.ports.languages.managed.scalars import constant, truth
from samebits.ports.languages.managed.tree import Node
from samebits.ports.languages.managed.values import BIGINT, DOUBLE, NULL, UNDEFINED, Opaque, Text
from samebits.ports.languages.syntax import descendants, parts_of, text_of

FUNCTIONS = frozenset(
    {"function_declaration", "function_expression", "arrow_function", "method_definition"}
)
_HOLD_FUNCTIONS = (
    "program",
    "statement_block",
    "export_statement",
    "switch_case",
    "switch_default",
)
ONLY_TYPES = frozenset(
    {
        *("interface_declaration", "type_alias_declaration", "ambient_declaration"),
        *("function_signature", "method_signature", "abstract_method_signature"),
        "index_signature",
    }
)
"""Declarations that leave nothing behind when TypeScript is compiled."""
PROPERTY_MARKS = ("accessibility_modifier", "readonly", "override_modifier")
"""Any of these makes a constructor's parameter a field too."""
COMPUTED_STRING = Opaque("a computed string")
_PREFIXES = ("0x", "0o", "0b")


@dataclass(eq=False)
class Import(Node):
    specifier: str
    names: list[tuple[str, str]]
    """Each exported name, or `*`, and the local name for it."""


@dataclass(eq=False)
class Export(Node):
    names: list[tuple[str, str]]
    """Each local name, or `*`, and the name that it is exported by."""
    specifier: str | None = None


def string_value(syntax: Syntax) -> str | None:
    """None for a string with escapes or substitutions."""
    is_plain = all(part.type == "string_fragment" for part in parts_of(syntax))
    return text_of(syntax)[1:-1] if is_plain else None


class JavaScriptReader(Reader):
    def module(self) -> tree.Routine:
        self._hoisted: list[str] = []
        for each in descendants(self.source.root) if b"\\u" in self.source.content else ():
            if "identifier" in each.type and "\\" in text_of(each):
                raise unmodelled("an escape in a name", self.at(each))
        body = [node for syntax in parts_of(self.source.root) for node in self._statements(syntax)]
        return tree.Routine(self.at(self.source.root), "", [], body, hoisted=self._hoisted)

    def _statements(self, syntax: Syntax) -> list[Node]:
        """A declaration of several names is several statements of the block that holds it."""
        match syntax.type:
            case "lexical_declaration" | "variable_declaration":
                keyword = syntax.children[0].type
                return [self._declarator(each, keyword) for each in parts_of(syntax)]
            case "export_statement":
                return self._export(syntax)
            case "enum_declaration":
                return [self._enum(syntax)]
            case kind if kind in ONLY_TYPES or kind == "hash_bang_line":
                return []
        return [self.read(syntax)]

    def _body(self, syntaxes: list[Syntax]) -> list[Node]:
        return [node for each in syntaxes for node in self._statements(each)]

    def read_own(self, syntax: Syntax) -> Node:
        at, parts = self.at(syntax), parts_of(syntax)
        match syntax.type:
            case "number":
                return self._number(syntax)
            case "true" | "false":
                return tree.Literal(at, truth(syntax.type == "true"))
            case "null":
                return tree.Literal(at, NULL)
            case "undefined" | "shorthand_property_identifier":
                return tree.Name(at, text_of(syntax))
            case "shorthand_property_identifier_pattern":
                return tree.Name(at, text_of(syntax))
            case "string" | "template_string":
                text = string_value(syntax)
                inner = [
                    parts_of(each)[0] for each in parts if each.type == "template_substitution"
                ]
                last = tree.Literal(at, COMPUTED_STRING if text is None else Text(text))
                return tree.Series(at, [*(self._as_text(each) for each in inner), last])
            case "as_expression" | "satisfies_expression":
                return self.read(parts[0])
            case "type_assertion":
                return self.read(parts[-1])
            case "member_expression" if not first_of(syntax, "optional_chain"):
                return tree.Member(at, self.part(syntax, "object"), text_of(parts[-1]))
            case "subscript_expression" if not first_of(syntax, "optional_chain"):
                return tree.Index(at, self.part(syntax, "object"), [self.part(syntax, "index")])
            case "call_expression" if parts[-1].type == "arguments":
                if first_of(syntax, "optional_chain", "?."):
                    return self.refused(syntax, "an optional call")
                return tree.Invocation(at, self.read(parts[0]), self.all(parts_of(parts[-1])))
            case "new_expression":
                arguments = syntax.child_by_field_name("arguments")
                given = self.all(parts_of(arguments)) if arguments else []
                return tree.Creation(at, self.part(syntax, "constructor"), given)
            case "array" | "array_pattern":
                return self._array(syntax)
            case "object" | "object_pattern":
                return tree.ObjectLiteral(at, [self._member(each) for each in parts])
            case "spread_element" | "rest_pattern":
                return tree.Spread(at, self.read(parts[0]))
            case "assignment_pattern" | "object_assignment_pattern":
                return tree.Assignment(at, self.part(syntax, "left"), self.part(syntax, "right"))
            case "augmented_assignment_expression" if syntax.children[1].type in (
                "&&=",
                "||=",
                "??=",
            ):
                return self.refused(syntax, f"the operator {syntax.children[1].type}")
            case "sequence_expression":
                return tree.Series(at, self.all(parts))
            case "function_declaration":
                if syntax.parent and syntax.parent.type not in _HOLD_FUNCTIONS:
                    return self.refused(syntax, "a function that is declared outside a block")
                routine = self._routine(syntax)
                return tree.Declaration(at, self.part(syntax, "name"), routine, keyword="function")
            case "function_expression" | "arrow_function":
                return self._routine(syntax)
            case "class_declaration" | "abstract_class_declaration":
                name = tree.Name(at, text_of(child(syntax, "name")))
                return tree.Declaration(at, name, self._class(syntax), keyword="let")
            case "class":
                return self._class(syntax)
            case "statement_block":
                return tree.Compound(at, self._body(parts))
            case "variable_declaration":
                return tree.Compound(at, self._statements(syntax))
            case "for_statement":
                return self._for(syntax)
            case "for_in_statement":
                return self._for_of(syntax)
            case "switch_statement":
                cases = [
                    ([self.optional(each, "value")], self._body(children(each, "body")))
                    for each in parts_of(child(syntax, "body"))
                ]
                return tree.Switch(at, self.part(syntax, "value"), cases)
            case "import_statement":
                return self._import(syntax)
        return self.read_common(syntax)

    def _as_text(self, syntax: Syntax) -> Node:
        return tree.BinaryOperation(
            self.at(syntax), "+", tree.Literal(None, Text("")), self.read(syntax)
        )

    def _number(self, syntax: Syntax) -> Node:
        at, text = self.at(syntax), text_of(syntax).replace("_", "").lower()
        if text.endswith("n"):
            return tree.Literal(at, constant(int(text[:-1], 0), BIGINT, at))
        if text[0] == "0" and text[1:2].isdigit():
            return self.refused(syntax, "a number with a leading 0")
        value = float(str(int(text, 0))) if text.startswith(_PREFIXES) else float(text)
        return tree.Literal(at, constant(value, DOUBLE, at))

    def _array(self, syntax: Syntax) -> Node:
        elements: list[Node | None] = []
        is_awaited = True
        for each in syntax.children:
            if each.type == ",":
                elements += [None] if is_awaited else []
                is_awaited = True
            elif each.is_named and not each.is_extra:
                elements.append(self.read(each))
                is_awaited = False
        return tree.ArrayLiteral(self.at(syntax), elements)

    def _key(self, syntax: Syntax) -> Node:
        if syntax.type == "computed_property_name":
            return self.read(parts_of(syntax)[0])
        if syntax.type in ("string", "number"):
            return self.read(syntax)
        return tree.Literal(self.at(syntax), Text(text_of(syntax)))

    def _member(self, syntax: Syntax) -> tuple[Node | None, Node]:
        match syntax.type:
            case "pair" | "pair_pattern":
                return self._key(child(syntax, "key")), self.part(syntax, "value")
            case "method_definition":
                return self._key(child(syntax, "name")), self._routine(syntax)
            case "object_assignment_pattern":
                return self._key(child(syntax, "left")), self.read(syntax)
            case "spread_element" | "rest_pattern":
                return None, self.read(syntax)
        return self._key(syntax), self.read(syntax)

    def _declarator(self, syntax: Syntax, keyword: str) -> Node:
        target = child(syntax, "name")
        if keyword == "var":
            self._hoisted += bound_names(self.read(target))
        at = self.at(first_of(syntax, "=") or syntax)
        return tree.Declaration(
            at, self.read(target), self.optional(syntax, "value"), None, keyword
        )

    def _routine(self, syntax: Syntax) -> Node:
        at = self.at(syntax)
        if mark := first_of(syntax, "get", "set", "async", "*"):
            what = {"get": "a getter", "set": "a setter", "*": "a generator"}.get(mark.type)
            is_accessor = mark.type in ("get", "set")
            return tree.Literal(at, Opaque(what or "an async function", is_trap=is_accessor))
        outer, self._hoisted = self._hoisted, []
        formals = [self._formal(each) for each in formals_of(syntax)]
        body = child(syntax, "body")
        if body.type == "statement_block":
            statements = self._body(parts_of(body))
        else:
            statements = [tree.ReturnStatement(self.at(body), self.read(body))]
        name = syntax.child_by_field_name("name") if syntax.type == "function_expression" else None
        routine = tree.Routine(at, text_of(name) if name else "", formals, statements)
        routine.modifiers = frozenset({syntax.type})
        routine.hoisted, self._hoisted = self._hoisted, outer
        return routine

    def _formal(self, syntax: Syntax) -> tree.Formal:
        if syntax.type == "assignment_pattern":
            return tree.Formal(self.part(syntax, "left"), self.part(syntax, "right"))
        if syntax.type not in ("required_parameter", "optional_parameter"):
            return tree.Formal(self.read(syntax))
        target = self.part(syntax, "pattern")
        if first_of(syntax, "decorator"):
            target = self.refused(syntax, "a decorator")
        modifiers = frozenset({"field"} if first_of(syntax, *PROPERTY_MARKS) else ())
        return tree.Formal(target, self.optional(syntax, "value"), modifiers=modifiers)

    def _class(self, syntax: Syntax) -> Node:
        name, base = syntax.child_by_field_name("name"), None
        if heritage := first_of(syntax, "class_heritage"):
            clause = first_of(heritage, "extends_clause")
            if clause or first_of(heritage, "extends"):
                base = self.read(parts_of(clause or heritage)[0])
        made = tree.ClassLiteral(
            self.at(syntax), text_of(name) if name else "", base, None, [], [], []
        )
        members = parts_of(child(syntax, "body"))
        if any(
            each.type == "decorator" or first_of(each, "decorator") for each in [syntax, *members]
        ):
            return self.refused(syntax, "a decorator")
        for member in members:
            if member.type in ONLY_TYPES or first_of(member, "declare", "abstract"):
                continue
            if member.type == "class_static_block":
                made.statics.append((None, self.part(member, "body")))
                continue
            key = member.child_by_field_name("name") or child(member, "property")
            if not key.type.endswith("property_identifier") or first_of(
                member, "accessor", "static get"
            ):
                return self.refused(key, "this kind of member")
            # Each class has its own `#name`, which one table of names cannot keep apart.
            if key.type.startswith("private") and base is not None:
                return self.refused(key, "a private name in a subclass")
            is_static = first_of(member, "static") is not None
            if member.type != "method_definition":
                value = self.optional(member, "value") or tree.Literal(None, UNDEFINED)
                (made.statics if is_static else made.fields).append((text_of(key), value))
                continue
            routine = self._routine(member)
            if (
                text_of(key) == "constructor"
                and not is_static
                and isinstance(routine, tree.Routine)
            ):
                made.constructor = routine
            else:
                made.methods.append((text_of(key), routine, is_static))
        return made

    def _enum(self, syntax: Syntax) -> Node:
        """As a function that is called at once, in which each member is a constant."""
        at = self.at(syntax)
        body: list[Node] = []
        members: list[tuple[Node | None, Node]] = []
        following: Node = tree.Literal(None, constant(0, DOUBLE))
        for each in parts_of(child(syntax, "body")):
            key = each.child_by_field_name("name") or each
            name = tree.Name(self.at(key), text_of(key))
            value = self.optional(each, "value") or following
            body.append(tree.Declaration(name.at, name, value, keyword="const"))
            members.append((self._key(key), name))
            following = tree.BinaryOperation(
                name.at, "+", name, tree.Literal(None, constant(1, DOUBLE))
            )
        # The real one also maps each value back to its name.
        for key_node, value in list(members):
            assert key_node
            members.append((value, key_node))
        routine = tree.Routine(
            at, "", [], [*body, tree.ReturnStatement(at, tree.ObjectLiteral(at, members))]
        )
        made = tree.Invocation(at, routine, [])
        return tree.Declaration(at, self.part(syntax, "name"), made, keyword="const")

    def _for(self, syntax: Syntax) -> Node:
        start, condition = child(syntax, "initializer"), child(syntax, "condition")
        first = self._statements(start)
        step = self.optional(syntax, "increment")
        loop = tree.Loop(
            self.at(syntax),
            None if condition.type in ("empty_statement", ";") else self.read(condition),
            self.part(syntax, "body"),
            [step] if step else [],
        )
        if start.children and start.children[0].type == "let":
            body = child(syntax, "body")
            closures = [each for each in descendants(syntax) if each.type in (*FUNCTIONS, "class")]
            if any(each.start_byte < body.start_byte for each in closures):
                return self.refused(syntax, "a function in the head of a loop")
            for each in first if closures else ():
                loop.fresh += bound_names(each.target) if isinstance(each, tree.Declaration) else []
        return tree.Compound(loop.at, [*first, loop])

    def _for_of(self, syntax: Syntax) -> Node:
        keyword = syntax.child_by_field_name("kind")
        if child(syntax, "operator").type != "of" or not keyword or first_of(syntax, "await"):
            return self.refused(syntax, "this kind of `for` loop")
        declaration = tree.Declaration(self.at(syntax), self.part(syntax, "left"), None)
        declaration.keyword = keyword.type
        self._hoisted += bound_names(declaration.target) if keyword.type == "var" else []
        items, body = self.part(syntax, "right"), self.part(syntax, "body")
        return self.for_each(declaration, items, body, constant(0, DOUBLE))

    def _import(self, syntax: Syntax) -> Node:
        source = syntax.child_by_field_name("source")
        specifier = source and string_value(source)
        if not specifier:
            return self.refused(syntax)
        names = [(exported, text_of(local)) for exported, local in imported_names(syntax)]
        return Import(self.at(syntax), specifier, names)

    def _export(self, syntax: Syntax) -> list[Node]:
        at = self.at(syntax)
        is_default = first_of(syntax, "default") is not None
        if first_of(syntax, "type"):
            return []
        if first_of(syntax, "decorator", "="):
            return [self.refused(syntax)]
        if declaration := syntax.child_by_field_name("declaration"):
            nodes = self._statements(declaration)
            targets = [each.target for each in nodes if isinstance(each, tree.Declaration)]
            names = [name for target in targets for name in bound_names(target)]
            return [*nodes, Export(at, [(n, "default" if is_default else n) for n in names])]
        if is_default:
            made = tree.Declaration(at, tree.Name(at, "#default"), self.part(syntax, "value"))
            made.keyword = "const"
            return [made, Export(at, [("#default", "default")])]
        source = syntax.child_by_field_name("source")
        pairs = [("*", "*")]
        if clause := first_of(syntax, "export_clause"):
            listed = [parts_of(each) for each in parts_of(clause) if not first_of(each, "type")]
            pairs = [(text_of(each[0]), text_of(each[-1])) for each in listed]
        elif space := first_of(syntax, "namespace_export"):
            pairs = [("*", text_of(parts_of(space)[0]))]
        return [Export(at, pairs, source and string_value(source))]


def formals_of(function: Syntax) -> list[Syntax]:
    """Without TypeScript's `this` parameter, which is only a type."""
    if lone := function.child_by_field_name("parameter"):
        return [lone]
    return [each for each in parts_of(child(function, "parameters")) if not first_of(each, "this")]


def imported_names(statement: Syntax) -> list[tuple[str, Syntax]]:
    """Each exported name that an `import` asks for, or `*`, and the local name. No types."""
    clause = None if first_of(statement, "type") else first_of(statement, "import_clause")
    names = []
    for part in parts_of(clause) if clause else ():
        if part.type == "identifier":
            names.append(("default", part))
        elif part.type == "namespace_import":
            names.append(("*", parts_of(part)[0]))
        else:
            listed = [each for each in parts_of(part) if not first_of(each, "type")]
            names += [(text_of(child(each, "name")), parts_of(each)[-1]) for each in listed]
    return names


def bound_names(pattern: Node | None) -> list[str]:
    match pattern:
        case tree.Name():
            return [pattern.name]
        case tree.Assignment():
            return bound_names(pattern.target)
        case tree.Spread():
            return bound_names(pattern.value)
        case tree.ArrayLiteral():
            return [name for each in pattern.elements for name in bound_names(each)]
        case tree.ObjectLiteral():
            return [name for _, each in pattern.members for name in bound_names(each)]
    return []
