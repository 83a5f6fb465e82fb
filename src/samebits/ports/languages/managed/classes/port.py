"""A static method in Java or C#: in a source file, a jar or a .NET assembly."""

import re
import zipfile
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from functools import cached_property
from itertools import cycle
from pathlib import Path

from samebits.ports.languages.builds import Build, run_compiler
from samebits.ports.languages.guard_test import GuardTest
from samebits.ports.languages.managed.classes.declarations import Runtime
from samebits.ports.languages.managed.classes.java_reader import package_of
from samebits.ports.languages.managed.classes.reflection import (
    CompiledPort,
    Target,
    dotted,
    find_target,
    list_methods,
    with_result_lengths,
)
from samebits.ports.languages.managed.classes.toolchains import JAVAP, Toolchain, toolchain_for
from samebits.ports.languages.managed.classes.translator import ClassTranslator
from samebits.ports.languages.managed.entry import settled
from samebits.ports.languages.managed.flow import unmodelled
from samebits.ports.languages.managed.port import ManagedPort, read_source
from samebits.ports.languages.managed.signatures import parse_function
from samebits.ports.languages.managed.translator import Translator
from samebits.ports.languages.options import BuildOptions
from samebits.ports.languages.source_port import Language
from samebits.ports.languages.syntax import SyntaxTree, descendants, parts_of, text_of
from samebits.ports.port import Port
from samebits.ports.shapes import Number
from samebits.support.errors import BadInput, suggest

_DECLARATIONS = frozenset(
    f"{kind}_declaration" for kind in ("class", "struct", "interface", "enum", "record")
)
_CHECKED_FLAG = re.compile(r"[-/]checked\+?|@.*")

Sources = Mapping[Path, SyntaxTree]


def load(path: Path, function: str, options: BuildOptions, timeout: float) -> Port:
    toolchain = toolchain_for(path)
    name, stated = parse_function(function)
    owner, _, method = name.rpartition(".")
    if path.suffix.lower() == toolchain.library_suffix:
        if not owner:
            raise BadInput(
                f"{path}: {name} names no class", hint=f"Write {path.name}:CLASS.{name}."
            )
        harness = toolchain.start([path, *toolchain.libraries(options)])
        classes = _jar_classes(path, owner) if toolchain.runtime is Runtime.JAVA else [owner]
        target = find_target(list_methods(harness, classes, method), path, name, stated)
        target = target if target.has_names else _named_by_debug_table(path, target, name)
        return CompiledPort(path, target, harness, timeout)
    toolchain.compiler()
    sources = _read_sources(path, options)
    build = toolchain.compile({file: tree.content for file, tree in sources.items()}, options)
    harness = toolchain.start([product := toolchain.product(build), *toolchain.libraries(options)])
    classes = [
        ".".join(each.relative_to(product).with_suffix("").parts)
        for each in product.rglob("*.class")
    ]
    own = _declared(sources[path])
    target = find_target(
        list_methods(harness, sorted(classes), method),
        path,
        name,
        stated,
        is_preferred=lambda owner: dotted(owner).rpartition(".")[2] in own,
    )
    slots = target.signature.slots
    if not all(isinstance(slot.shape, Number) for slot in slots):
        grown = settled(lambda: _translator(toolchain, sources, target, options), slots)
        target = replace(target, signature=replace(target.signature, slots=tuple(grown)))
    target = with_result_lengths(target, harness, timeout)
    port = ClassPort(toolchain, sources, target, options, timeout)
    port.build = build
    return port


class ClassPort(ManagedPort):
    def __init__(
        self,
        toolchain: Toolchain,
        trees: Sources,
        target: Target,
        options: BuildOptions,
        timeout: float,
    ) -> None:
        name, self.signature = target.name, target.signature
        super().__init__(name, self.signature.inputs(name), self.signature.outputs(name), timeout)
        self.toolchain, self.trees, self.target, self.options = toolchain, trees, target, options
        self.path = next(iter(trees))
        self.language = trees[self.path].language

    @property
    def sources(self) -> Mapping[Path, bytes]:
        return {path: tree.content for path, tree in self.trees.items()}

    @cached_property
    def build(self) -> Build:
        return self.toolchain.compile(self.sources, self.options)

    def command(self) -> Sequence[str]:
        products = [self.toolchain.product(self.build), *self.toolchain.libraries(self.options)]
        return [*self.toolchain.start(products), *self.target.words("run")]

    def translator(self) -> Translator:
        return _translator(self.toolchain, self.trees, self.target, self.options)

    def guard_test(self, guard: GuardTest) -> str:
        from samebits.ports.languages.managed.classes.guard_test import guard_text

        return guard_text(guard, self.target, self.toolchain.source_suffix)

    def revised(self, contents: Mapping[Path, bytes]) -> "ClassPort":
        changed = {path: SyntaxTree(path, text, self.language) for path, text in contents.items()}
        trees = {**self.trees, **changed}
        return ClassPort(self.toolchain, trees, self.target, self.options, self.timeout)


def _translator(
    toolchain: Toolchain, sources: Sources, target: Target, options: BuildOptions
) -> Translator:
    if flag := next(filter(_CHECKED_FLAG.fullmatch, options.flags), None):
        raise unmodelled(f"the flag {flag}")
    trees = list(sources.values())
    return ClassTranslator(toolchain.math, trees, toolchain.runtime, target.class_name, target.name)


def _jar_classes(jar: Path, owner: str) -> list[str]:
    try:
        with zipfile.ZipFile(jar) as archive:
            files = [name for name in archive.namelist() if name.endswith(".class")]
    except (OSError, zipfile.BadZipFile) as error:
        raise BadInput(f"{jar} cannot be read as a jar: {error}") from None
    names = [file.removesuffix(".class").replace("/", ".") for file in files]
    names = [name for name in names if not name.startswith("META-INF")]
    found = [name for name in names if dotted(name) == owner]
    found = found or [name for name in names if dotted(name).endswith(f".{owner}")]
    if not found:
        raise BadInput(f"{jar} has no class {owner}", suggest(owner, map(dotted, names)))
    return found


def _named_by_debug_table(jar: Path, target: Target, function: str) -> Target:
    """Most build tools keep a table of a method's variables, which starts with its parameters."""
    types = target.key.partition("(")[2].removesuffix(")").split(",")
    names: list[str] = []
    if javap := JAVAP.find():
        listing = run_compiler(
            [*javap, "-l", "-p", "-cp", str(jar), target.owner], jar.parent, jar.name
        )
        spelled = ", ".join(rf"(?:\S*[.$])?{re.escape(each)}" for each in types)
        head = rf" {re.escape(target.name)}\({spelled}\)[^\n]*((?:\r?\n {{4}}[^\n]*)*)"
        if found := re.search(head, listing.decode(errors="replace")):
            rows = re.findall(r"^ +0 +\d+ +(\d+) +(\S+) +\S+\s*?$", found[1], re.MULTILINE)
            names = [name for _, name in sorted(rows, key=lambda row: int(row[0]))]
    if len(names) < len(types):
        example = ", ".join(f"{each} {name}" for each, name in zip(types, cycle("xyzw")))
        raise BadInput(
            f"{jar} does not name the parameters of {function}",
            hint=f"Give them the names of your columns, as in '{function}({example})'.",
        )
    slots = (replace(s, name=name) for s, name in zip(target.signature.slots, names, strict=False))
    return replace(target, signature=replace(target.signature, slots=tuple(slots)))


def _declared(source: SyntaxTree) -> set[str]:
    nodes = (each for each in descendants(source.root) if each.type in _DECLARATIONS)
    return {text_of(name) for each in nodes if (name := each.child_by_field_name("name"))}


def _read_sources(path: Path, options: BuildOptions) -> dict[Path, SyntaxTree]:
    """The file, those that the user adds, and those that are named for a class that they use."""
    language = Language.JAVA if path.suffix.lower() == ".java" else Language.CSHARP
    added = [sorted(p.rglob(f"*{path.suffix}")) if p.is_dir() else [p] for p in options.sources]
    pending = [path, *(p.resolve() for files in added for p in files if p.suffix == path.suffix)]
    sources: dict[Path, SyntaxTree] = {}
    declared: set[str] = set()
    while pending:
        new = {file: SyntaxTree(file, read_source(file, {}), language) for file in pending}
        sources |= new
        declared |= {name for source in new.values() for name in _declared(source)}
        wanted = (file for source in new.values() for file in _neighbours(source, declared))
        pending = [file for file in dict.fromkeys(wanted) if file not in sources]
    return sources


def _neighbours(source: SyntaxTree, declared: set[str]) -> Iterator[Path]:
    path = source.path
    names = {
        text_of(n) for n in descendants(source.root) if n.type.endswith("identifier")
    } - declared
    folders = [path.parent]
    if source.language is Language.JAVA:
        package = package_of(source.root)
        root = path.parents[min(len(package.split(".")) if package else 0, len(path.parents) - 1)]
        for each in parts_of(source.root):
            if each.type == "import_declaration":
                parts = text_of(parts_of(each)[0]).split(".")
                folders += [root.joinpath(*parts[:end]) for end in range(1, len(parts) + 1)]
    for folder in dict.fromkeys(folders):
        files = sorted(folder.glob(f"*{path.suffix}")) if folder.is_dir() else []
        yield from (file for file in files if file.stem in names)
