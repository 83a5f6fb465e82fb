"""Rewriting Lua's table constructors, so that each table knows the order of its keys.

The game's Lua loops over a table in the order of insertion, and mods rely on that. Stock Lua does
not record it. So each constructor is wrapped in a call that names its keys:

    {b = 1, [f(x)] = 2, a = 3}    becomes    (("\\1b,?,a"){b = 1, [("\\2")(f(x))] = 2, a = 3})

`lua/key_order.lua` makes such strings callable, which needs no variable that a mod could shadow. A
`?` stands for a computed key, which the inner call hands over. The outer parentheses make the new
text fit wherever a constructor can stand, as in `f{...}`, and no line moves.
"""

import re
from dataclasses import dataclass, field

_LONG = rb"\[(?P<%s>=*)\[.*?(?:\](?P=%s)\]|\Z)"
_GAP = rb"(?:\s++|--(?!\[=*\[)[^\n]*+|--\[\[.*?\]\])*+"
# Each match passes over all that plays no part, and ends in one token that does.
_TOKEN = re.compile(
    rb"""(?:[^-"'\[\]{},;]++|"(?:[^"\\]++|\\.)*+"|'(?:[^'\\]++|\\.)*+'"""
    + (rb"|--(?!\[=*\[)[^\n]*+|-(?!-)|[,;](?!%s(?:\[|\w++\s*+=(?!=))))*+" % _GAP)
    + (rb"(?:(?:--)?%s" % (_LONG % (b"level", b"level")))
    + (rb"|(?P<mark>[{,;])(?:%s(?:(?P<name>\w++)\s*+=(?!=)" % _GAP)
    + rb"""|\[\s*+["'](?P<quoted>[\w .:-]++)["']\s*+\]|(?P<computed>\[)(?![\[=])))?"""
    + rb"|(?P<bracket>[\[\]}])|.|\Z)",
    re.DOTALL,
)


@dataclass(slots=True)
class _Constructor:
    place: int
    """The index of the piece of output that will name its keys."""
    keys: list[bytes] = field(default_factory=list)


def with_key_order(source: bytes) -> bytes:
    pieces: list[bytes] = []
    constructors: list[_Constructor] = []
    # For each open square bracket, whether it holds a computed key.
    brackets: list[bool] = []
    copied = 0

    def insert(at: int, text: bytes) -> None:
        nonlocal copied
        pieces.extend((source[copied:at], text))
        copied = at

    for token in _TOKEN.finditer(source):
        _, mark, name, quoted, computed, bracket = token.groups()
        if mark == b"{":
            insert(token.start("mark"), b"")
            constructors.append(_Constructor(len(pieces) - 1))
        if name or quoted:
            if constructors:
                constructors[-1].keys.append(name or quoted)
        elif computed and constructors:
            constructors[-1].keys.append(b"?")
            brackets.append(True)
            insert(token.end(), b'("\\002")(')
        elif bracket == b"[":
            brackets.append(False)
        elif bracket == b"]" and brackets:
            if brackets.pop():
                insert(token.end() - 1, b")")
        elif bracket == b"}" and constructors:
            closed = constructors.pop()
            pieces[closed.place] = b'(("\\001%s")' % b",".join(closed.keys)
            insert(token.end(), b")")
    return b"".join(pieces) + source[copied:]
