"""A Python port's files with new text in them: loading them, and writing them out."""

import ast
import copy
import stat
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

from samebits.compare.checker import check
from samebits.compare.equality import Equality
from samebits.compare.verdict import Verdict
from samebits.ports.modules import load_object
from samebits.ports.python import PythonPort
from samebits.ports.source import ModuleSource, PortSource
from samebits.ports.source.functions import imports_of
from samebits.repair.python.reloader import (
    LoadStopped,
    load_whole,
    loadable_name,
    rebuild,
    stopping_at_explain,
)
from samebits.support.edits import UserFile
from samebits.support.errors import BadInput
from samebits.support.files import StrPath, refuse_overwriting, unused_name, write_file


@dataclass(frozen=True, eq=False)
class PythonRevision:
    source: PortSource
    new_texts: Mapping[ModuleSource, str]
    """By module, the entry's first."""

    @classmethod
    def unchanged(cls, source: PortSource) -> "PythonRevision":
        return cls(source, {module: module.text for module in source.modules})

    @property
    def texts(self) -> Sequence[tuple[ModuleSource, str]]:
        return list(self.new_texts.items())

    def build(self) -> PythonPort:
        return PythonPort(rebuild(self.source, self._trees()))

    def load_as_written(self) -> PythonPort:
        if not self._is_in_a_file():
            return self.build()
        return PythonPort(load_whole(self.source, self._trees()))

    def _trees(self) -> dict[ModuleSource, ast.Module]:
        return {module: ast.parse(text) for module, text in self.new_texts.items()}

    def _is_in_a_file(self) -> bool:
        """A function from a notebook, or from inside another, cannot be loaded by its name."""
        return loadable_name(self.source) is not None and Path(self._entry.filename).is_file()

    @property
    def _entry(self) -> ModuleSource:
        return self.source.entry.module

    def write(self, path: StrPath, verdict: Verdict, equality: Equality) -> list[str]:
        """An exact revision is loaded from where it was written and checked, or else taken back."""
        target = Path(path)
        refuse_overwriting([target], [module.filename for module in self.source.modules[1:]])
        previous = UserFile.read(target) if target.is_file() else None
        is_the_port = (
            previous is not None and target.resolve() == Path(self._entry.filename).resolve()
        )
        # Python's reader adds a last newline where the file has none.
        if previous and is_the_port and previous.text.rstrip("\n") != self._entry.text.rstrip("\n"):
            raise BadInput(
                f"{target} has changed since it was read, so it was left as it is",
                hint="Run the command again.",
            )
        rows = f"{verdict.exact} of {verdict.total} rows"
        heading = "" if verdict.same else f"# Not exact: samebits' best candidate matches {rows}.\n"
        created = []
        try:
            copies, text = self._with_copies(target)
            for copy_path, content in copies.items():
                if not copy_path.exists():
                    write_file(copy_path, content)
                    created.append(copy_path)
            if previous and is_the_port:
                previous.replace(heading + text)
            else:
                write_file(target, _saved_like(self._entry, heading + text))
            if previous is None:
                created.append(target)
                _copy_mode(self._entry, target)
        except BadInput:
            _remove(created)
            raise
        if verdict.same and (fault := self._fault_in_written(target, verdict, equality)):
            _remove(created)
            if previous:
                write_file(target, previous.content)
            raise BadInput(f"{target} was not written, since in that place {fault}")
        return [str(target), *map(str, copies)]

    def _fault_in_written(self, target: Path, verdict: Verdict, equality: Equality) -> str | None:
        """Another folder may lack a file that the port reads, or hold another of the same name."""
        if not self._is_in_a_file() or not target.is_file() or target.suffix != ".py":
            return None
        port = f"{target}:{loadable_name(self.source)}"
        try:
            with stopping_at_explain():
                written = check(
                    self.source.driven(load_object(port)),
                    verdict.evidence.samples,
                    **vars(equality),
                )
        except LoadStopped:
            return None
        except BadInput as error:
            return f"it fails: {error.message}"
        return None if written.same else f"it matches {written.exact:,} of {written.total:,} rows"

    def _with_copies(self, target: Path) -> tuple[dict[Path, bytes], str]:
        """Copies of the port's other modules to go beside `target`, and the text that imports them.

        A copy never takes the name of a file that holds anything else.
        """
        helpers = self.source.modules[1:]
        is_beside = target.resolve().parent == Path(self._entry.filename).resolve().parent
        if is_beside and all(self.new_texts[each] == each.text for each in helpers):
            helpers = ()
        stem = "".join(each if each.isalnum() else "_" for each in target.stem)
        stem = f"_{stem}" if stem[:1].isdigit() else stem
        suffix, attempt = "", 1
        while True:
            names = {
                each.filename: f"{stem}_{each.name.replace('.', '_')}{suffix}" for each in helpers
            }
            copies = {
                target.with_name(f"{names[each.filename]}.py"): _saved_like(
                    each, _importing_copies(self.new_texts[each], each, names)
                )
                for each in helpers
            }
            if all(unused_name(path, content) == path for path, content in copies.items()):
                return copies, _importing_copies(self.new_texts[self._entry], self._entry, names)
            attempt += 1
            suffix = f"_{attempt}"


def _saved_like(module: ModuleSource, text: str) -> bytes:
    """With the module's own encoding and line endings."""
    is_file = Path(module.filename).is_file()
    return UserFile.read(module.filename).encode(text) if is_file else text.encode()


def _copy_mode(module: ModuleSource, target: Path) -> None:
    """A private or executable port gives a repair that is so too."""
    if Path(module.filename).is_file() and target.is_file():
        target.chmod(stat.S_IMODE(Path(module.filename).stat().st_mode) | stat.S_IWUSR)


def _remove(paths: list[Path]) -> None:
    for path in paths:
        path.unlink(missing_ok=True)


def _importing_copies(text: str, module: ModuleSource, copies: dict[str, str]) -> str:
    """The text with its imports of the user's modules pointed at their copies."""
    current = ModuleSource(module.filename, text, module.namespace)
    for statement in reversed(current.tree.body):
        imports = list(imports_of(statement, module))
        if not any(getattr(imported, "__file__", None) in copies for *_, imported in imports):
            continue
        lines = []
        for alias, bound, imported in imports:
            twin = copies.get(getattr(imported, "__file__", ""))
            if twin is None:
                assert isinstance(statement, ast.Import | ast.ImportFrom)
                alone = copy.copy(statement)
                alone.names = [alias]
                lines.append(ast.unparse(alone))
            elif "." in bound:
                raise BadInput(
                    f"{module.place(statement)}: cannot point `import {bound}` at a repaired copy",
                    hint=f"Write `import {bound} as NAME`.",
                )
            elif isinstance(statement, ast.Import) or imported.__name__.endswith(f".{alias.name}"):
                lines.append(f"import {twin} as {bound}")
            else:
                lines.append(f"from {twin} import {ast.unparse(alias)}")
        start, end = current.span(statement)
        text = text[:start] + "\n".join(lines) + text[end:]
    return text
