"""A port's files with new text in them: building them, and writing them out."""

import re
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

from samebits.compare.checker import check
from samebits.compare.equality import Equality
from samebits.compare.verdict import Verdict
from samebits.ports.languages.source_port import Language, SourcePort
from samebits.repair.languages.syntax.files import PortFile
from samebits.repair.tape.recorder import Untraceable
from samebits.support.errors import BadInput
from samebits.support.files import StrPath, unused_name, write_file

Contents = tuple[tuple[Path, bytes], ...]


@dataclass(frozen=True, eq=False)
class SourceRevision:
    new_texts: Mapping[PortFile, str]
    """By file, the entry's first."""
    builder: Callable[[Contents], SourcePort]
    """Builds the port with these files changed. It remembers, since a build is slow."""

    @property
    def texts(self) -> Sequence[tuple[PortFile, str]]:
        return list(self.new_texts.items())

    @property
    def _changed(self) -> list[PortFile]:
        return [file for file, text in self.new_texts.items() if text != file.text]

    def build(self) -> SourcePort:
        contents = tuple(
            (each.path, each.saved.encode(self.new_texts[each])) for each in self._changed
        )
        try:
            return self.builder(contents)
        except BadInput as error:
            raise Untraceable(f"its source does not build: {error.message}") from error

    def load_as_written(self) -> SourcePort:
        return self.build()

    def write(self, path: StrPath, verdict: Verdict, equality: Equality) -> list[str]:
        """`path` may be any one of the port's files, if the repair changes no other."""
        target, (entry, *others) = Path(path), self.new_texts
        own = next((each for each in self.new_texts if _is_same_file(target, each.path)), None)
        if own is not None and self._changed in ([], [own]) and verdict.same:
            own.saved.replace(self.new_texts[own])
            return [str(target)]
        if own in others:
            raise BadInput(f"{target} is a part of the port, but not the whole of an exact repair")
        rows = f"{verdict.exact} of {verdict.total} rows"
        heading = (
            "" if verdict.same else f"// Not exact: samebits' best candidate matches {rows}.\n"
        )
        copies, text = self._with_copies(target)
        if entry.language is Language.JAVA and target.stem != entry.path.stem:
            text = _without_public_class(text, entry.path.stem)
        previous = target.read_bytes() if target.is_file() else None
        created = [each for each in (*copies, target) if not each.exists()]
        try:
            for copy in set(copies) & set(created):
                copy.parent.mkdir(parents=True, exist_ok=True)
                write_file(copy, copies[copy])
            if own:
                own.saved.replace(text)
            else:
                write_file(target, entry.saved.encode(heading + text))
            if copies and verdict.same:
                self._check_written(target, verdict, equality, previous)
        except BadInput:
            for each in created:
                each.unlink(missing_ok=True)
            raise
        return [str(target), *map(str, copies)]

    def _check_written(
        self, target: Path, verdict: Verdict, equality: Equality, previous: bytes | None
    ) -> None:
        """The verdict was of the port's own files, so the copies must be judged again."""
        port = self.builder(())
        try:
            written = port.load_from(target)
            if check(written, verdict.evidence.samples, **vars(equality)).same:
                return
            fault = "it does not use the repaired copies of its other files"
        except BadInput as error:
            fault = f"it fails: {error.message}"
        if previous is not None:
            write_file(target, previous)
        raise BadInput(
            f"{target} was not written, since in that place {fault}",
            hint="Apply the diff that the command prints without --write.",
        )

    def _with_copies(self, target: Path) -> tuple[dict[Path, bytes], str]:
        """Copies of the port's other files to go beside `target`, and the text that names them.

        A copy never takes the name of a file that holds anything else.
        """
        (entry, *others), changed = self.new_texts, self._changed
        is_beside = target.resolve().parent == entry.path.resolve().parent
        copies, text = {}, self.new_texts[entry]
        for file in others:
            is_below = file.path.is_relative_to(entry.path.parent)
            if file not in changed and (is_beside or not is_below):
                continue
            content = file.saved.encode(self.new_texts[file])
            copy = target.parent / (
                file.path.relative_to(entry.path.parent) if is_below else file.label
            )
            if unused_name(copy, content) != copy:
                copy = unused_name(copy.with_name(f"{target.stem}_{file.label}"), content)
            copies[copy] = content
            text = _pointed_at(text, file, copy.relative_to(target.parent).as_posix())
        return copies, text


def _is_same_file(one: Path, other: Path) -> bool:
    return one.exists() and other.exists() and one.samefile(other)


def _without_public_class(text: str, name: str) -> str:
    """javac takes a public class only from a file of its name."""
    head = rf"\bpublic(?=(\s+[\w-]+)*\s+(class|interface|enum|record)\s+{re.escape(name)}\b)"
    return re.sub(head, f"/* public in {name}.java */", text)


def _pointed_at(text: str, file: PortFile, copy: str) -> str:
    """The text with its `#include`, `import` or `mod` of a file naming the copy."""
    stem = re.escape(file.path.stem)
    if file.language is Language.RUST:
        is_renamed = Path(copy).name != file.label
        return (
            re.sub(rf"(pub )?mod {stem};", rf'#[path = "{copy}"] \g<0>', text)
            if is_renamed
            else text
        )
    named = rf"""((?:include|from|require\()\s*["'](?:\./)?)(?:[^"'\n]*/)?{stem}((?:\.\w+)?["'])"""
    return re.sub(
        named, lambda found: found[1] + copy.removesuffix(file.path.suffix) + found[2], text
    )
