"""A port's own files: the one that the user named, and those that it imports by a relative path."""

import json
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from samebits.ports.languages.managed.javascript.reader import string_value
from samebits.ports.languages.managed.port import read_source
from samebits.ports.languages.managed.reader import first_of
from samebits.ports.languages.source_port import Language
from samebits.ports.languages.syntax import SyntaxTree, descendants, parts_of, text_of

_TYPESCRIPT = {".ts": ".js", ".mts": ".mjs", ".cts": ".cjs"}
"""Each with the suffix by which TypeScript lets an import name it."""
_SUFFIXES = (*_TYPESCRIPT, *_TYPESCRIPT.values())


@dataclass(eq=False)
class SourceModule:
    source: SyntaxTree
    imports: dict[str, Path]
    """The file that each relative specifier means."""

    @property
    def is_typescript(self) -> bool:
        return self.source.language is Language.TYPESCRIPT

    @cached_property
    def is_esm(self) -> bool:
        has_syntax = first_of(self.source.root, "import_statement", "export_statement") is not None
        return has_syntax or is_esm_path(self.source.path)


def is_esm_path(path: Path) -> bool:
    """Whether Node.js takes a file of this name for an ES module, whatever it holds."""
    package = next(
        (p for f in path.absolute().parents if (p := f / "package.json").is_file()), None
    )
    if package and path.suffix.lower() in (".js", ".ts"):
        with suppress(ValueError, AttributeError, OSError):
            return bool(json.loads(package.read_bytes()).get("type") == "module")
    return path.suffix.lower() in (".mjs", ".mts")


def read_modules(path: Path, contents: Mapping[Path, bytes]) -> dict[Path, SourceModule]:
    modules: dict[Path, SourceModule] = {}
    pending = [path]
    while pending:
        if (path := pending.pop()) in modules:
            continue
        is_typed = path.suffix.lower() in _TYPESCRIPT
        language = Language.TYPESCRIPT if is_typed else Language.JAVASCRIPT
        source = SyntaxTree(path, read_source(path, contents), language)
        found = {name: _resolved(path, name) for name in _specifiers(source)}
        modules[path] = SourceModule(source, {name: file for name, file in found.items() if file})
        pending += modules[path].imports.values()
    return modules


def _specifiers(source: SyntaxTree) -> list[str]:
    strings = [each.child_by_field_name("source") for each in parts_of(source.root)]
    if b"require" in source.content:
        for node in descendants(source.root):
            if node.type == "call_expression" and text_of(node.children[0]) == "require":
                strings += parts_of(node.children[-1])[:1]
    names = [string_value(each) for each in strings if each and each.type == "string"]
    return [name for name in names if name and name.startswith(".")]


def _resolved(importer: Path, specifier: str) -> Path | None:
    base = (importer.parent / specifier).resolve()
    is_typed = importer.suffix.lower() in _TYPESCRIPT
    sources = [base.with_suffix(own) for own, built in _TYPESCRIPT.items() if built == base.suffix]
    added = (".ts", ".js") if is_typed else (".js", ".ts")
    candidates = [
        *([*sources, base] if is_typed else [base, *sources]),
        *(Path(f"{base}{suffix}") for suffix in added),
        *(base / f"index{suffix}" for suffix in added),
    ]
    found = next((each for each in candidates if each.is_file()), None)
    return found.resolve() if found and found.suffix.lower() in _SUFFIXES else None
