"""What the readers of the four languages share: the syntax that their grammars name alike."""

import re
from abc import ABC, abstractmethod
from collections.abc import Iterable

from tree_sitter import Node as Syntax

from samebits.ir.expressions import Span
from samebits.ports.languages.managed import tree
from samebits.ports.languages.managed.flow import unmodelled
from samebits.ports.languages.managed.tree import Node
from samebits.ports.languages.managed.values import LENGTH, ManagedValue
from samebits.ports.languages.syntax import SyntaxTree, descendants, parts_of, text_of

_ITEMS, _POSITION = "#items", "#position"
_LINE_BREAK = re.compile("[\r\x85\u2028\u2029].")
"""A compiler may end a comment here, while the grammar reads on."""
_PRECEDENCE = (
    ("??", "||"),
    ("&&",),
    ("|",),
    ("^",),
    ("&",),
    ("==", "!=", "===", "!=="),
    ("<", "<=", ">", ">=", "in", "instanceof"),
    ("<<", ">>", ">>>"),
    ("+", "-"),
    ("*", "/", "%"),
    ("**",),
)
"""The binary operators, loosest first. It is the same in all four languages."""
_LEVELS = {symbol: level for level, symbols in enumerate(_PRECEDENCE, 1) for symbol in symbols}
_TIGHTEST = len(_PRECEDENCE) + 1
_TYPE_MARKS = {"as_expression": 0, "satisfies_expression": 0, "type_assertion": -1}
"""TypeScript's, each with the position of its operand."""


def child(syntax: Syntax, name: str) -> Syntax:
    """A field that the grammar requires."""
    found = syntax.child_by_field_name(name)
    assert found is not None, f"{syntax.type} has no {name}"
    return found


def children(syntax: Syntax, name: str) -> list[Syntax]:
    found = syntax.children_by_field_name(name)
    return [each for each in found if each.is_named and not each.is_extra]


def first_of(syntax: Syntax, *types: str) -> Syntax | None:
    return next((each for each in syntax.children if each.type in types), None)


def tokens_of(syntax: Syntax) -> list[Syntax]:
    """The children without comments, keywords and punctuation included."""
    return [each for each in syntax.children if not each.is_extra]


def _level(syntax: Syntax) -> int:
    if syntax.type in _TYPE_MARKS:
        return _level(parts_of(syntax)[_TYPE_MARKS[syntax.type]])
    if syntax.type == "binary_expression":
        return _LEVELS.get(child(syntax, "operator").type, 0)
    is_loose = syntax.type.endswith(("ternary_expression", "conditional_expression"))
    return 0 if is_loose or syntax.type.endswith("assignment_expression") else _TIGHTEST


def _is_misparsed(syntax: Syntax) -> bool:
    """Whether an operand binds less tightly than its operator, as a grammar's fault can make it."""
    if syntax.type == "binary_expression":
        own, left, right = map(_level, (syntax, child(syntax, "left"), child(syntax, "right")))
        return left < own or (right <= own and own != _LEVELS["**"])
    is_prefix = syntax.type.endswith(("unary_expression", "cast_expression"))
    return is_prefix and any(_level(each) < _TIGHTEST for each in parts_of(syntax))


def _disambiguated(source: SyntaxTree) -> SyntaxTree:
    """The source with spaces for the marks that mislead its grammar, so that no place moves."""
    content = bytearray(source.content)
    for node in descendants(source.root):
        if node.is_extra and _LINE_BREAK.search(text_of(node)) and text_of(node).startswith("//"):
            raise unmodelled("a comment that ends in an unusual line break", source.span(node))
        # TypeScript's `a + b! * c` is read as `(a + b)! * c`.
        if node.type == "non_null_expression":
            content[node.end_byte - 1] = ord(" ")
        # `(a) - b` is read as a cast, which it is only if a keyword names the type.
        elif node.type == "cast_expression" and text_of(child(node, "value"))[0] in "+-*&":
            is_named = child(node, "type").type.endswith(("identifier", "qualified_name"))
            for mark in node.children if is_named else ():
                if mark.type in ("(", ")"):
                    content[mark.start_byte] = ord(" ")
    if content == source.content:
        return source
    return SyntaxTree(source.path, bytes(content), source.language)


class Reader(ABC):
    def __init__(self, source: SyntaxTree, *, is_library: bool = False) -> None:
        if place := source.first_error():
            raise unmodelled("syntax that samebits cannot parse", place)
        self.source, self.is_library = source if is_library else _disambiguated(source), is_library

    @abstractmethod
    def read_own(self, syntax: Syntax) -> Node:
        """It leaves to `read_common` what is not particular to its language."""

    def read(self, syntax: Syntax) -> Node:
        """A statement or an expression."""
        if _is_misparsed(syntax):
            return self.refused(syntax, "an expression that samebits may have parsed wrongly")
        node = self.read_own(syntax)
        if node.syntax is None and not self.is_library:
            node.syntax = syntax
        return node

    def at(self, syntax: Syntax) -> Span | None:
        return None if self.is_library else self.source.span(syntax)

    def part(self, syntax: Syntax, name: str) -> Node:
        return self.read(child(syntax, name))

    def optional(self, syntax: Syntax, name: str) -> Node | None:
        found = syntax.child_by_field_name(name)
        return None if found is None else self.read(found)

    def all(self, syntaxes: Iterable[Syntax]) -> list[Node]:
        return [self.read(each) for each in syntaxes]

    def refused(self, syntax: Syntax, what: str | None = None) -> Node:
        return tree.Refused(self.at(syntax), what or f"this {syntax.type.replace('_', ' ')}")

    def read_common(self, syntax: Syntax) -> Node:
        at, parts = self.at(syntax), parts_of(syntax)
        match syntax.type:
            case "identifier" | "this" | "super":
                return tree.Name(at, text_of(syntax))
            case "parenthesized_expression" | "expression_statement" | "else_clause" if parts:
                return self.read(parts[0])
            case "binary_expression":
                operator = child(syntax, "operator")
                left, right = self.part(syntax, "left"), self.part(syntax, "right")
                return tree.BinaryOperation(self.at(operator), operator.type, left, right)
            case "assignment_expression" | "augmented_assignment_expression":
                operator = tokens_of(syntax)[1]
                target, value = self.part(syntax, "left"), self.part(syntax, "right")
                return tree.Assignment(self.at(operator), target, value, operator.type[:-1])
            case "ternary_expression" | "conditional_expression":
                names = ("condition", "consequence", "alternative")
                mark = self.at(first_of(syntax, "?") or syntax)
                return tree.Conditional(mark, *(self.part(syntax, name) for name in names))
            case (
                "unary_expression"
                | "update_expression"
                | "prefix_unary_expression"
                | "postfix_unary_expression"
            ):
                return self._unary(syntax)
            case "block" | "statement_block" | "empty_statement" | ";":
                return tree.Compound(at, self.all(parts))
            case "if_statement":
                condition, chosen = self.part(syntax, "condition"), self.part(syntax, "consequence")
                return tree.If(at, condition, chosen, self.optional(syntax, "alternative"))
            case "while_statement" | "do_statement":
                condition, body = self.part(syntax, "condition"), self.part(syntax, "body")
                return tree.Loop(at, condition, body, tests_first=syntax.type != "do_statement")
            case "labeled_statement":
                return self._labelled(text_of(parts[0]), self.read(tokens_of(syntax)[-1]))
            case "break_statement" | "continue_statement":
                label = text_of(parts[0]) if parts else None
                return tree.Jump(at, syntax.type == "continue_statement", label)
            case "return_statement":
                values = [each for each in tokens_of(syntax)[1:] if each.type != ";"]
                return tree.ReturnStatement(at, self.read(values[0]) if values else None)
            case "throw_statement" | "throw_expression":
                return tree.Throw(at)
        return self.refused(syntax)

    def _unary(self, syntax: Syntax) -> Node:
        first, last = tokens_of(syntax)
        operator, operand = (last, first) if last.type in ("++", "--", "!") else (first, last)
        at, inner = self.at(operator), self.read(operand)
        if operator.type in ("++", "--"):
            return tree.Increment(at, inner, operator.type[0], gives_old=operator is last)
        # After its operand, `!` only tells C#'s compiler that the value is not null.
        return inner if operator is last else tree.Unary(at, operator.type, inner)

    def _labelled(self, label: str, body: Node) -> Node:
        # A `for` is read as a block that ends in its loop.
        last = body.statements[-1] if isinstance(body, tree.Compound) and body.statements else body
        if isinstance(last, tree.Loop) and last.label is None:
            last.label = label
        return tree.Labelled(body.at, label, body)

    def for_each(
        self, declaration: tree.Declaration, items: Node, body: Node, zero: ManagedValue
    ) -> Node:
        """A loop over an array, as one over its indices, which start at the language's `zero`."""
        at = declaration.at
        array, position = tree.Name(at, _ITEMS), tree.Name(at, _POSITION)
        declaration.value = tree.Index(at, array, [position])
        loop = tree.Loop(
            at,
            tree.BinaryOperation(at, "<", position, tree.Member(at, array, LENGTH)),
            tree.Compound(at, [declaration, body]),
            [tree.Increment(at, position, "+", gives_old=False)],
        )
        start = tree.Declaration(at, position, tree.Literal(None, zero), keyword="let")
        return tree.Compound(at, [tree.Declaration(at, array, items, keyword="let"), start, loop])
