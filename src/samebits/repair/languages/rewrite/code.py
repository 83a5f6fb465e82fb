"""A piece of source with its precedence and type, and how such pieces are put together."""

import re
from collections.abc import Callable
from enum import IntEnum
from typing import Literal, NamedTuple

from tree_sitter import Node

from samebits.bits import WordType
from samebits.ports.languages.source_port import Language
from samebits.repair.languages.syntax.files import field

CodeType = WordType | Literal["f80"]


class Binding(IntEnum):
    """How tightly a piece holds together. All the looser operators are always bracketed."""

    LOOSE = 0
    SUM = 1
    PRODUCT = 2
    AS = 3
    """Rust's cast."""
    PREFIX = 4
    ATOM = 5


_BINDINGS = {
    "+": Binding.SUM,
    "-": Binding.SUM,
    "*": Binding.PRODUCT,
    "/": Binding.PRODUCT,
    "%": Binding.PRODUCT,
}
_PREFIXED = ("unary_expression", "prefix_unary_expression", "cast_expression", "pointer_expression")
_LOOSE = re.compile(
    "conditional|ternary|assignment|^as_|^if_|^match_|^comma|^sequence|^block|satisfies"
)


class Code(NamedTuple):
    text: str
    binding: Binding = Binding.ATOM
    type: CodeType = "f64"
    is_wide: bool = False
    """Whether it may hold a value that is no binary32."""
    respelled: "Callable[[WordType], Code] | None" = None
    """For a number that either float type holds exactly, its spelling in one of them."""
    suffixed: str | None = None
    """For Rust's literals, which take their type from their surroundings: a text that does not."""

    def within(self, binding: int) -> str:
        """The text, in brackets if it binds less tightly than that."""
        return self.text if self.binding >= binding else f"({self.text})"

    @property
    def standing_alone(self) -> "Code":
        return self._replace(text=self.suffixed or self.text, suffixed=None, respelled=None)


def binding_of(node: Node) -> Binding:
    if node.type == "binary_expression":
        token = field(node, "operator")
        return _BINDINGS.get(token.type if token else "", Binding.LOOSE)
    if node.type == "type_cast_expression":
        return Binding.AS
    if node.type in _PREFIXED or (node.text or b"").startswith((b"-", b"++")):
        return Binding.PREFIX
    return Binding.LOOSE if _LOOSE.search(node.type) else Binding.ATOM


def infix(op: str, left: Code, right: Code, scalar: CodeType, gap: str | None = None) -> Code:
    """`gap` is the text between the operands, if it is not just the operator and two spaces."""
    own = _BINDINGS.get(op, Binding.LOOSE)
    # Rust would take the `<` of `a as u32 << b` for the start of a type's arguments.
    bitwise = Binding.PREFIX if op.startswith("<") else Binding.AS
    sides = (own, own + 1) if own else (bitwise, Binding.AS)
    tail = f"{gap or f' {op} '}{right.within(sides[1])}"
    code = Code(left.within(sides[0]) + tail, own, scalar)
    if left.suffixed and right.suffixed:
        return code._replace(suffixed=left.standing_alone.within(sides[0]) + tail)
    return code


def prefixed(op: str, operand: Code) -> Code:
    suffixed = operand.suffixed and op + operand.standing_alone.within(Binding.ATOM)
    text = op + operand.within(Binding.ATOM)
    return Code(text, Binding.PREFIX, operand.type, operand.is_wide, None, suffixed)


def called(function: str, scalar: CodeType, *arguments: Code) -> Code:
    return Code(f"{function}({', '.join(each.text for each in arguments)})", Binding.ATOM, scalar)


def method(name: str, receiver: Code, *arguments: Code) -> Code:
    return called(
        f"{receiver.standing_alone.within(Binding.ATOM)}.{name}", receiver.type, *arguments
    )


def cast(code: Code, scalar: CodeType, type_name: str, language: Language) -> Code:
    is_wide = code.is_wide and scalar != "f32"
    if language is Language.RUST:
        text = f"{code.standing_alone.within(Binding.AS)} as {type_name}"
        return Code(text, Binding.AS, scalar, is_wide)
    gap = " " if language is Language.JAVA else ""
    return Code(f"({type_name}){gap}{code.within(Binding.PREFIX)}", Binding.PREFIX, scalar, is_wide)
