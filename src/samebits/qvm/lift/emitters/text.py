"""Source text: comments that stay comments, long lines, and the used parts of a runtime."""

import re
from functools import cache
from importlib.resources import files
from string import Template

WIDTH = 100
INDENT = "    "

_TOKENS = re.compile(
    r"[()\[\]{}]|, | (?:\|\||&&|or|and|if|else|[?:]|[<>=!]=|[<>|^&+*/%-]|<<|>>)(?= )"
)
_LOOSEST_FIRST = [
    ",",
    "? : if else",
    "|| or",
    "&& and",
    "== != < <= > >=",
    "| ^ & << >>",
    "+ -",
    "* / %",
]
_RANKS = {token: rank for rank, tokens in enumerate(_LOOSEST_FIRST) for token in tokens.split()}
_SHORTEST_PIECE = 24
_DEEPEST_INDENT = 5
_SECTION = re.compile(r"^(?:#|//): (.*)\n", re.MULTILINE)
_WORD = re.compile(r"[A-Za-z_]\w*")


def comment_text(text: str) -> str:
    """Printable ASCII on one line, with no backslash or trigraph to carry it on to the next."""
    return re.sub(r"[^ -~]", "?", text).rstrip("\\ /?")


def wrapped(line: str, *, only_in_brackets: bool) -> list[str]:
    """Break at the outermost and loosest operator that fits."""
    margin = len(line) - len(line.lstrip())
    if len(line) <= WIDTH:
        return [line]
    breaks, depth = [], 0
    for token in _TOKENS.finditer(line, margin):
        if token[0] in "()[]{}":
            depth += 1 if token[0] in "([{" else -1
        elif depth or not only_in_brackets:
            breaks.append((token.start() + (token[0] == ", "), depth, _RANKS[token[0].strip()]))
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


@cache
def runtime_sections(suffix: str) -> list[tuple[frozenset[str], str]]:
    """Each section follows a marker line that lists the names it defines."""
    text = (files("samebits.qvm.lift.emitters") / f"runtime{suffix}.txt").read_text("utf-8")
    pieces = _SECTION.split(text)[1:]
    return [
        (frozenset(names.split()), code)
        for names, code in zip(pieces[::2], pieces[1::2], strict=True)
    ]


def runtime_for(code: str, suffix: str, **values: object) -> str:
    """The sections that `code` uses, and those that they use."""
    sections, comment = runtime_sections(suffix), "#" if suffix == ".py" else "//"
    used, chosen = _words(code, comment), set[int]()
    while fresh := {i for i, (names, _) in enumerate(sections) if names & used} - chosen:
        chosen |= fresh
        used = used.union(*(_words(sections[index][1], comment) for index in fresh))
    return Template("".join(sections[index][1] for index in sorted(chosen))).substitute(values)


def _words(code: str, comment: str) -> set[str]:
    return set(_WORD.findall(re.sub(f"({comment}|#pragma).*", "", code)))
