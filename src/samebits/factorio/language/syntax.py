"""The grammar of noise expressions, and the trees that it gives."""

from dataclasses import dataclass
from functools import cache, lru_cache
from typing import cast

from lark import Lark, Token, Transformer, UnexpectedCharacters, UnexpectedToken, v_args

# Far longer than any stock expression, and still parsed in a few seconds.
MOST_CHARACTERS = 500_000
HYPHEN_HINT = "A hyphen subtracts. To read a name that has one, write var('the-name')."

_GRAMMAR = r"""
?start: or
!?or: xor | or "|" xor -> binary
!?xor: and | xor "~" and -> binary
!?and: equality | and "&" equality -> binary
!?equality: order | equality ("==" | "!=" | "~=") order -> binary
!?order: sum | order ("<" | "<=" | ">" | ">=") sum -> binary
!?sum: product | sum ("+" | "-") product -> binary
!?product: signed | product ("*" | "/" | "%" | "%%") signed -> binary
!?signed: power | ("+" | "-" | "~") signed -> unary
!?power: atom | atom "^" signed -> binary
?atom: NUMBER -> number
     | STRING -> string
     | NAME -> name
     | NAME "(" (or ("," or)* ","?)? ")" -> call
     | NAME "{" (pair ("," pair)* ","?)? "}" -> named_call
     | "(" or ")"
pair: NAME "=" or

NAME: /[a-zA-Z_][a-zA-Z0-9_:]*/
NUMBER: /0[xX][0-9a-fA-F]+|([0-9]+\.?[0-9]*|\.[0-9]+)([eE][+-]?[0-9]+)?/
STRING: /"[^"]*"|'[^']*'/
%ignore /\s+/
"""


@dataclass(eq=False, slots=True)
class Literal:
    at: int
    value: float | str


@dataclass(eq=False, slots=True)
class Name:
    at: int
    name: str


@dataclass(eq=False, slots=True)
class NoiseOperation:
    at: int
    symbol: str
    operands: tuple["Syntax", ...]


@dataclass(eq=False, slots=True)
class FunctionCall:
    """`names` is None for a positional call, and otherwise names each argument."""

    at: int
    name: str
    arguments: tuple["Syntax", ...]
    names: tuple[Name, ...] | None = None


Syntax = Literal | Name | NoiseOperation | FunctionCall


class Misplaced(Exception):
    """A fault at an offset of some expression. Whoever knows which one makes it `BadInput`."""

    def __init__(self, at: int, message: str, hint: str | None = None) -> None:
        self.at, self.message, self.hint = at, message, hint


def _at(token: Token) -> int:
    return token.start_pos or 0


@v_args(inline=True)
class _Builder(Transformer[Token, Syntax]):
    def number(self, token: Token) -> Literal:
        try:
            is_hex = token[:2].lower() == "0x"
            return Literal(_at(token), float.fromhex(token) if is_hex else float(token))
        except OverflowError:
            raise Misplaced(_at(token), "the number is too large") from None

    def string(self, token: Token) -> Literal:
        return Literal(_at(token), token[1:-1])

    def name(self, token: Token) -> Name:
        return Name(_at(token), str(token))

    def unary(self, symbol: Token, operand: Syntax) -> NoiseOperation:
        return NoiseOperation(_at(symbol), str(symbol), (operand,))

    def binary(self, left: Syntax, symbol: Token, right: Syntax) -> NoiseOperation:
        return NoiseOperation(_at(symbol), "!=" if symbol == "~=" else str(symbol), (left, right))

    def call(self, name: Token, *arguments: Syntax) -> FunctionCall:
        return FunctionCall(_at(name), str(name), arguments)

    def pair(self, name: Token, value: Syntax) -> tuple[Name, Syntax]:
        return self.name(name), value

    def named_call(self, name: Token, *pairs: tuple[Name, Syntax]) -> FunctionCall:
        names, values = zip(*pairs, strict=True) if pairs else ((), ())
        return FunctionCall(_at(name), str(name), values, names)


@cache
def _parser() -> Lark:
    return Lark(_GRAMMAR, parser="lalr", lexer="basic", transformer=_Builder())


@lru_cache(maxsize=4096)
def _parse_text(text: str) -> Syntax:
    if len(text) > MOST_CHARACTERS:
        raise Misplaced(0, f"longer than the limit of {MOST_CHARACTERS:,} characters")
    try:
        # The builder runs inside the parser, so what comes out is our tree and not Lark's.
        tree = cast(Syntax, _parser().parse(text))
    except UnexpectedCharacters as error:
        message = (
            "this quote is never closed" if error.char in "'\"" else f"unexpected {error.char!r}"
        )
        hint = HYPHEN_HINT if error.char == ":" else None
        raise Misplaced(error.pos_in_stream or 0, message, hint) from None
    except UnexpectedToken as error:
        if error.token.type == "$END":
            raise Misplaced(len(text.rstrip()), "the expression ends too soon") from None
        hint = (
            "Named arguments go in braces, as f{a = 1}; == compares."
            if error.token == "="
            else None
        )
        raise Misplaced(_at(error.token), f"unexpected {error.token[:40]!r}", hint) from None
    return tree


def parse(expression: str | float) -> Syntax:
    """The tree of an expression, which the game's data may also give as a number or a boolean."""
    return _parse_text(expression) if isinstance(expression, str) else Literal(0, expression)


def parts_of(syntax: Syntax) -> tuple[Syntax, ...]:
    if isinstance(syntax, NoiseOperation):
        return syntax.operands
    return syntax.arguments if isinstance(syntax, FunctionCall) else ()
