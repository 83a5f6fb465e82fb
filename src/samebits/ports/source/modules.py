"""One file of a port: its text, its syntax tree and positions in both."""

import ast
import linecache
import site
import sysconfig
from dataclasses import dataclass
from functools import cache, cached_property
from itertools import accumulate
from pathlib import Path
from typing import Any

from samebits.support.errors import BadInput

_OWN_PACKAGE = Path(__file__).resolve().parents[2]


@dataclass(frozen=True, eq=False)
class ModuleSource:
    filename: str
    text: str
    namespace: dict[str, Any]
    """The globals of the module as it was imported."""

    @property
    def name(self) -> str:
        return str(self.namespace.get("__name__", "port"))

    @property
    def label(self) -> str:
        """The file's name without its folder, for reports."""
        return Path(self.filename).name

    @cached_property
    def tree(self) -> ast.Module:
        try:
            return ast.parse(self.text, self.filename)
        except SyntaxError as error:
            raise BadInput(f"{self.label}, line {error.lineno}: {error.msg}") from None

    def fresh_tree(self) -> tuple[ast.Module, dict[ast.AST, ast.AST]]:
        """A copy of `tree` to transform, and the node of `tree` behind each of its nodes."""
        copy = ast.parse(self.text, self.filename)
        return copy, dict(zip(ast.walk(copy), ast.walk(self.tree), strict=True))

    @cached_property
    def lines(self) -> list[str]:
        # Not splitlines: it also splits at form feeds, which the parser does not.
        return self.text.split("\n")

    @cached_property
    def _line_starts(self) -> list[int]:
        return [0, *accumulate(len(line) + 1 for line in self.lines)]

    def span(self, node: Any) -> tuple[int, int]:
        """Where a node starts and ends in `text`."""
        return (
            self._offset(node.lineno, node.col_offset),
            self._offset(node.end_lineno, node.end_col_offset),
        )

    def _offset(self, line: int, byte: int) -> int:
        return self._line_starts[line - 1] + len(self.lines[line - 1].encode()[:byte].decode())

    def segment(self, node: ast.AST) -> str:
        return self.text[slice(*self.span(node))]

    def place(self, node: Any) -> str:
        return f"{self.label}, line {node.lineno}"


def read_module(filename: str, namespace: dict[str, Any]) -> ModuleSource | None:
    """None where there is no source, as at an interactive prompt."""
    linecache.checkcache(filename)
    text = "".join(linecache.getlines(filename, namespace))
    return ModuleSource(filename, text, namespace) if text else None


@cache
def is_library(filename: str) -> bool:
    """Whether a file belongs to Python, to an installed package or to samebits itself."""
    folders = [sysconfig.get_path(name) for name in ("stdlib", "purelib", "platlib")]
    folders += [*site.getsitepackages(), site.getusersitepackages(), str(_OWN_PACKAGE)]
    path = Path(filename).resolve()
    return filename.startswith("<frozen") or any(
        path.is_relative_to(Path(folder).resolve()) for folder in folders
    )
