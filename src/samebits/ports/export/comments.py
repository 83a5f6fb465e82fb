"""The user's comments, which travel with the statements that they stand above or beside."""

import ast
import io
import tokenize

from samebits.ports.source import ModuleSource


class Comments:
    def __init__(self) -> None:
        self._by_line: dict[str, dict[int, str]] = {}

    def before(self, node: ast.stmt, module: ModuleSource) -> list[str]:
        """Each comment is given out once."""
        if module.filename not in self._by_line:
            tokens = tokenize.generate_tokens(io.StringIO(module.text).readline)
            found = {
                t.start[0]: t.string.lstrip("# ") for t in tokens if t.type == tokenize.COMMENT
            }
            self._by_line[module.filename] = found
        comments = self._by_line[module.filename]
        first = node.lineno
        while first - 1 in comments and module.lines[first - 2].lstrip().startswith("#"):
            first -= 1
        last = node.lineno if hasattr(node, "body") else node.end_lineno or node.lineno
        texts = [comments.pop(line) for line in range(first, last + 1) if line in comments]
        return [text for text in texts if not text.startswith(("noqa", "type:", "fmt:"))]
