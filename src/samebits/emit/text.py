"""Source text: precedence, comments that stay comments, and long lines."""

import re
import textwrap
from enum import IntEnum
from typing import NamedTuple

from samebits.bits import f32, parse_number

WIDTH = 100
INDENT = "    "

_TOKENS = re.compile(
    r"[()\[\]{}]|, | (?:\|\||&&|or|and|if|else|[?:]|[=!]==|[<>=!]=|[<>|^&+*/%-]|<<|>>>?)(?= )"
)
_LOOSEST_FIRST = [
    (",",),
    ("?", ":", "if", "else"),
    ("||", "or"),
    ("&&", "and"),
    ("==", "!=", "===", "!==", "<", "<=", ">", ">="),
    ("|", "^", "&", "<<", ">>", ">>>"),
    ("+", "-"),
    ("*", "/", "%"),
]
_RANKS = {token: rank for rank, tokens in enumerate(_LOOSEST_FIRST) for token in tokens}
_SHORTEST_PIECE = 24
"""In characters. A break before this would leave a stub of a line, and gain little."""
_DEEPEST_INDENT = 5
"""In levels, so that a continued line keeps most of its width however deep its brackets are."""


class Level(IntEnum):
    """The languages rank the bit operators differently, so those are always in parentheses."""

    SELECT = 0
    OR = 1
    AND = 2
    NOT = 3
    BITS = 4
    COMPARISON = 5
    SUM = 6
    PRODUCT = 7
    UNARY = 8
    ATOM = 9


class Code(NamedTuple):
    """An expression's text, and how tightly it binds."""

    text: str
    level: Level = Level.ATOM

    def at(self, level: int) -> str:
        return self.text if self.level >= level else f"({self.text})"


def applied(name: str, *arguments: str) -> Code:
    return Code(f"{name}({', '.join(arguments)})")


def prefixed(symbol: str, operand: Code) -> Code:
    return Code(symbol + operand.at(Level.ATOM), Level.UNARY)


def numeral(text: str) -> Code:
    return Code(text, Level.UNARY if text.startswith("-") else Level.ATOM)


def binary32_literal(digits: str) -> Code:
    """For a language that reads every literal as a binary64. Rounding that again can miss."""
    value = float(parse_number(digits, "f32"))
    if float(digits) != value and f32(float(digits)) == value:
        return Code(f"f32({digits})")
    return numeral(repr(value))


def comment_text(text: str) -> str:
    """One printable line, with no backslash or trigraph to carry it on to the next."""
    return "".join(c if c.isprintable() and c not in "«»" else "?" for c in text).rstrip("\\ /?")


def comment_lines(opener: str, text: str, depth: int = 0) -> list[str]:
    """They leave room to be indented by `depth` levels."""
    lines = textwrap.wrap(" ".join(text.split()), WIDTH - len(depth * INDENT + opener) - 1)
    return [f"{opener} {comment_text(line)}" for line in lines]


def quoted(message: str) -> str:
    """A string literal of any language, and a format with no fields."""
    return '"' + re.sub(r"[^\w ,.:'-]", "", message, flags=re.ASCII) + '"'


def wrapped(line: str, comment: str, *, only_in_brackets: bool) -> list[str]:
    """Break at the outermost and loosest operator that fits. Text in the line rules that out."""
    if len(line) <= WIDTH or '"' in line or comment in line:
        return [line]
    margin = len(line) - len(line.lstrip())
    breaks, depth = [], 0
    for token in _TOKENS.finditer(line, margin):
        if token[0] in "()[]{}":
            depth += 1 if token[0] in "([{" else -1
        elif depth or not only_in_brackets:
            space = token.start() + token[0].index(" ")
            breaks.append((space, depth, _RANKS[token[0].strip()]))
    lines, start, indent = [], margin, " " * margin
    while len(indent) + len(line) - start > WIDTH:
        later = [each for each in breaks if each[0] >= start + _SHORTEST_PIECE]
        fitting = [each for each in later if len(indent) + each[0] - start <= WIDTH] or later[:1]
        if not fitting:
            break
        end, depth, _ = min(fitting, key=lambda each: (each[1:], -each[0]))
        lines.append(indent + line[start:end])
        start, indent = end + 1, " " * margin + INDENT * min(max(depth + 1, 2), _DEEPEST_INDENT)
    return [*lines, indent + line[start:]]
