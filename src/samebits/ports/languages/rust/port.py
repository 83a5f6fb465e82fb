"""A port in Rust."""

import codecs
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cache
from pathlib import Path

from samebits.captures.table import Columns
from samebits.codegen.toolchains import RUST_COMPILER
from samebits.ir.programs import RowProgram
from samebits.ports.languages.builds import Build, cached_build, run_compiler, tool_key
from samebits.ports.languages.guard_test import GuardTest
from samebits.ports.languages.llvm.mirror import Mirror, content_key, files_in_rule, split_lengths
from samebits.ports.languages.llvm.port import EXECUTABLE, CompiledPort
from samebits.ports.languages.llvm.signature import SHIM, SignatureReader
from samebits.ports.languages.llvm.units import Linked
from samebits.ports.languages.options import BuildOptions
from samebits.ports.languages.rust.cargo import Crate, cargo_crate
from samebits.ports.languages.rust.definitions import find_item, with_shim
from samebits.ports.languages.rust.guard_test import guard_text
from samebits.ports.languages.source_port import Language
from samebits.ports.port import PortFailure
from samebits.support.edits import UserFile
from samebits.support.errors import BadInput
from samebits.support.files import scratch_folder
from samebits.symbolic.terms import Unmodelled

_ALWAYS = ("--crate-name=port", "--cap-lints=allow", "-Cpanic=abort", "-Cdebug-assertions=off")
_TO_READ = (
    *("--crate-type=lib", "--emit=llvm-ir", "-g", "-Copt-level=0", "-Ccodegen-units=1"),
    "-Cno-prepopulate-passes",
)
_TO_RUN = ("--crate-type=bin", "-Cstrip=symbols")
"""Stripped, the harness takes a tenth of the room in the cache."""
_OPTIMISES = re.compile(r"-O|-Copt-level=[^0]")
_NAME_NO_FILE = re.compile(
    r"-[Og]|--(cfg|edition)=.*|-[AWDF].*"
    r"|-C(opt-level|overflow-checks|debug-assertions|target-cpu|debuginfo|codegen-units|lto)\b.*"
)
_KEEP_THE_MEANING = re.compile(rf"{_NAME_NO_FILE.pattern}|--extern=.*|-[Ll].*")
_READS_A_VARIABLE = re.compile(rb"env\s*!")
_TAKE_A_WORD = {"-C": "", "-L": "", "-l": "", "-A": "", "-W": "", "-D": "", "-F": ""}
_TAKE_A_WORD |= dict.fromkeys(("--cfg", "--edition", "--extern", "--target"), "=")
_UNSAFE = re.compile(rb"\bunsafe\b")
_UNSET_MEMORY = re.compile(rb"\b(MaybeUninit|uninitialized)\b")
_TEXT = "unit.ll"
_OVERFLOWS_PANIC = (
    "If an integer is meant to wrap, write wrapping_mul and so on, or give --flags=-O."
)


@cache
def _version(rustc: tuple[str, ...], folder: Path) -> bytes:
    """rustup's rustc is one program for all versions, and the folder may choose among them."""
    return run_compiler([*rustc, "-vV"], folder, "anything")


@dataclass(frozen=True)
class Project:
    path: Path
    crate: Crate
    flags: tuple[str, ...]
    """The user's, each as one word."""
    sources: Mapping[Path, bytes]

    @property
    def edition(self) -> str:
        stated = (flag.partition("=")[2] for flag in self.flags if flag.startswith("--edition="))
        return next(stated, self.crate.edition)

    @property
    def no_mangle(self) -> str:
        return "unsafe(no_mangle)" if self.edition >= "2024" else "no_mangle"

    def command(self, *, optimised: bool) -> list[str]:
        """An overflow panics unless the user optimises, as with rustc itself."""
        checks = "off" if any(map(_OPTIMISES.fullmatch, self.flags)) else "on"
        flags = [
            flag
            for flag in self.flags
            if not flag.startswith("--edition=")
            and (optimised or not re.match(r"-[Og]$|-C(lto|debuginfo)", flag))
        ]
        own = [*_ALWAYS, f"--edition={self.edition}", f"-Coverflow-checks={checks}"]
        return [*RUST_COMPILER.command(self.path.name), *own, *self.crate.flags, *flags]

    def _key(self, command: Sequence[str]) -> tuple[object, ...]:
        rustc = tuple(RUST_COMPILER.command(self.path.name))
        return tool_key(command), _version(rustc, self.path.parent), self.crate

    def own_files(self) -> tuple[Path, ...]:
        command = [*self.command(optimised=False), "--crate-type=lib", str(self.crate.root)]
        with scratch_folder() as folder:
            rule = Path(folder, "files.d")
            words = [*command, f"--emit=dep-info={rule}"]
            run_compiler(words, self.path.parent, self.path.name, self.crate.environment)
            return tuple(sorted(set(files_in_rule(rule.read_bytes(), self.path.parent))))

    def compiled(
        self, command: Sequence[str], sources: Mapping[Path, bytes], product: str
    ) -> Build:
        def make(folder: Path) -> list[Path]:
            mirror = Mirror(folder, sources)
            words = [f"--remap-path-prefix={copy}={own}" for copy, own in mirror.prefixes.items()]
            words += [str(mirror.of(self.crate.root)), "-o", str(folder / product)]
            mirror.compile([*command, *words], self.path.parent, self.path, self.crate.environment)
            return list(self.crate.dependencies)

        key = (self._key(command), content_key(sources))
        reads_variables = any(map(_READS_A_VARIABLE.search, sources.values()))
        may_keep = all(map(_NAME_NO_FILE.fullmatch, self.flags)) and not reads_variables
        return cached_build(key, [product], make, may_keep=may_keep)


class RustPort(CompiledPort):
    language = Language.RUST

    def __init__(self, project: Project, function: str, timeout: float) -> None:
        self._project, self._function, self.path = project, function, project.path
        name, lengths = split_lengths(function)
        self._item, self._generics = find_item(self.path, project.sources[self.path], name)
        shimmed = with_shim(
            project.sources[self.path], self._item, self._generics, project.no_mangle
        )
        self._shimmed = {**project.sources, self.path: shimmed}
        build = project.compiled(
            [*project.command(optimised=False), *_TO_READ], self._shimmed, _TEXT
        )
        self._linked = Linked([(build.folder / _TEXT).read_text("utf-8", "surrogateescape")])
        shim = self._linked.functions.get(SHIM)
        called = map(self._linked.functions.get, shim.mentions if shim else ())
        target = next(
            (each for each in called if each and not each.name.startswith("samebits_")), None
        )
        if target is None:
            raise BadInput(
                f"{name} is not compiled in {self.path.name}", hint="Is it behind a #[cfg]?"
            )
        signature = SignatureReader(self._linked, target, is_rust=True).read({}, lengths)
        super().__init__(signature, project.sources, timeout)

    def run_fields(self, arguments: Columns) -> Columns:
        try:
            return super().run_fields(arguments)
        except PortFailure as failure:
            if failure.is_behaviour and not any(map(_OPTIMISES.fullmatch, self._project.flags)):
                failure.hint = _OVERFLOWS_PANIC
            raise

    def _build(self) -> Build:
        project, root = self._project, self._project.crate.root
        harness = self.harness_text(Path(__file__).with_name("harness.rs.txt").read_text("utf-8"))
        harness = harness.replace("@NO_MANGLE@", project.no_mangle)
        harness = harness.replace("@UNSAFE@", "unsafe" if project.edition >= "2024" else "")
        own = re.sub(rb"\A#!(?!\s*\[).*", b"", self._shimmed[root].removeprefix(codecs.BOM_UTF8))
        sources = {**self._shimmed, root: b"#![no_main] " + own + harness.encode()}
        return project.compiled([*project.command(optimised=True), *_TO_RUN], sources, EXECUTABLE)

    def _translate(self) -> RowProgram:
        from samebits.ports.languages.llvm.entry import program_of

        for flag in self._project.flags:
            if not _KEEP_THE_MEANING.fullmatch(flag):
                raise Unmodelled(f"what {flag} does to {self.path.name} is not modelled")
        used = map(
            self._linked.functions.get, self._linked.reachable([self.signature.function.symbol])
        )
        files = {each.subprogram.file for each in used if each and each.subprogram}
        texts = [content for path, content in self.sources.items() if path in files]
        if any(map(_UNSET_MEMORY.search, texts)):
            raise Unmodelled("Rust that may read memory which was never set is not modelled")
        is_unsafe = any(map(_UNSAFE.search, texts))
        stated = [f"rustc builds {self.path.name} as it reads it without optimising"]
        if any(b"debug_assert" in each for each in texts):
            stated.append("debug assertions are off, unless --flags turns them on")
        if is_unsafe:
            stated.append(
                f"unsafe code in {self.path.name} keeps Rust's rules for references and values"
            )
        return program_of(
            self._linked,
            self.signature,
            self.sources,
            is_rust=True,
            is_checked=is_unsafe,
            is_optimised=any(map(_OPTIMISES.fullmatch, self._project.flags)),
            assumptions=stated,
        )

    def guard_test(self, guard: GuardTest) -> str:
        project = self._project
        return guard_text(
            guard,
            self._item,
            self._generics,
            self.signature,
            source=self.sources[self.path],
            is_root=self.path == project.crate.root,
            edition=project.edition,
        )

    def revised(self, contents: Mapping[Path, bytes]) -> "RustPort":
        project = replace(self._project, sources={**self.sources, **contents})
        return RustPort(project, self._function, self.timeout)


def load(path: Path, function: str, options: BuildOptions, timeout: float) -> RustPort:
    if options.sources or options.compile_commands:
        raise BadInput(f"{path.name} is Rust, which finds its other files through `mod` and Cargo")
    words, flags = iter(options.flags), []
    for word in words:
        flags.append(word + _TAKE_A_WORD[word] + next(words, "") if word in _TAKE_A_WORD else word)
    for crate in filter(None, (cargo_crate(path), Crate(path))):
        project = Project(path, crate, tuple(flags), {})
        if path in (files := project.own_files()):
            break
    sources = {each: UserFile.read(each).content for each in files}
    return RustPort(replace(project, sources=sources), function, timeout)
