"""The user's comments, which travel with the statements that they stand above or beside."""

import ast
import io
import tokenize
from functools import lru_cache

from samebits.ports.source import ModuleSource

_FOR_TOOLS = ("noqa", "type:", "fmt:")


@lru_cache(maxsize=64)
def _by_line(text: str) -> dict[int, str]:
    tokens = tokenize.generate_tokens(io.StringIO(text).readline)
    return {t.start[0]: t.string.lstrip("# ") for t in tokens if t.type == tokenize.COMMENT}


def comments_of(node: ast.stmt, module: ModuleSource) -> list[tuple[int, str]]:
    """Each with its line."""
    comments, first = _by_line(module.text), node.lineno
    while first - 1 in comments and module.lines[first - 2].lstrip().startswith("#"):
        first -= 1
    last = node.lineno if hasattr(node, "body") else node.end_lineno or node.lineno
    found = ((line, comments[line]) for line in range(first, last + 1) if line in comments)
    return [(line, text) for line, text in found if not text.startswith(_FOR_TOOLS)]
