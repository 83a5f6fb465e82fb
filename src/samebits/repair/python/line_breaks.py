"""Break the lines that a repair has made too long, inside their brackets."""

import re
from itertools import pairwise

_WIDTH = 100
"""Wider than most formatters' default, so that a line is broken only where any would break it."""
_INDENT = "    "


def wrapped(text: str, untouched: list[str]) -> str:
    kept = set(untouched)
    return "\n".join(
        line if line in kept else "\n".join(_broken(line, False)) for line in text.split("\n")
    )


def _broken(line: str, is_bracketed: bool) -> list[str]:
    code, hash_mark, comment = line.partition("#")
    if len(code.rstrip()) <= _WIDTH or re.search("['\"\\\\]", code):
        return [line]
    indent, body = code[: len(code) - len(code.lstrip())], code.strip()
    statement = not is_bracketed and re.fullmatch(r"(return |[\w.\[\], ]+ [-+*/]?= )(.*)", body)
    if (
        statement
        and min(inside := _depths(statement[2])) >= 0 == inside[-1]
        and _at_operators("", statement[2], inside)
    ):
        body = f"{statement[1]}({statement[2]})"
    depths = _depths(body)
    lines = (
        (is_bracketed and _at_operators(indent, body, depths))
        or _in_brackets(indent, body, depths)
        or [code.rstrip()]
    )
    return [*lines[:-1], lines[-1] + (f"  #{comment}" if hash_mark else "")]


def _depths(body: str) -> list[int]:
    """For each character, how many brackets hold it. A bracket does not hold itself."""
    depth, depths = 0, []
    for character in body:
        if character in ")]}":
            depth -= 1
        depths.append(depth)
        if character in "([{":
            depth += 1
    return depths


def _at_operators(indent: str, body: str, depths: list[int]) -> list[str]:
    for loosest in (" (?=for )", "(?<=,) ", " (?=if |else )", " (?=[-+] )", " (?=[*/] )"):
        if cuts := [
            found.start() for found in re.finditer(loosest, body) if depths[found.start()] == 0
        ]:
            parts = [
                body[start:end].strip()
                for start, end in zip([0, *cuts], [*cuts, len(body)], strict=True)
            ]
            if parts[0].endswith(",") and not parts[-1].endswith(","):
                parts[-1] += ","
            return [line for part in parts for line in _broken(indent + part, True)]
    return []


def _in_brackets(indent: str, body: str, depths: list[int]) -> list[str]:
    outer = [place for place, depth in enumerate(depths) if depth == 0 and body[place] in "()[]"]
    pairs = [(one, other) for one, other in pairwise(outer) if body[one] in "(["]
    if not pairs or min(depths) < 0:
        return []
    opening, closing = max(pairs, key=lambda pair: pair[1] - pair[0])
    inside = _broken(indent + _INDENT + body[opening + 1 : closing], True)
    return [indent + body[: opening + 1], *inside, indent + body[closing:]]
