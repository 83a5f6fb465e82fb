"""How one C or C++ file is compiled: by which compiler, and with which flags."""

import os
import re
import sys
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from importlib.util import find_spec
from pathlib import Path
from shutil import which

from samebits.codegen.toolchains import C_COMPILER, CLANG, CPP_COMPILER
from samebits.ports.languages.options import BuildOptions
from samebits.ports.process import split_command
from samebits.support.errors import BadInput
from samebits.support.files import read_bytes, read_json, record_fields

C_SUFFIXES = (".c", ".h")
SOURCE_SUFFIXES = (".c", ".cc", ".cpp", ".cxx")
SUFFIXES = (*SOURCE_SUFFIXES, ".h", ".hh", ".hpp")
SEARCH_FLAGS = ("-I", "-iquote")
_PATH_FLAGS = (*SEARCH_FLAGS, "-isystem", "-idirafter", "-include", "-isysroot", "-L")
_TAKE_A_WORD = (*_PATH_FLAGS, "-D", "-U", "-l", "-x", "-o", "-MF", "-MT", "-MQ", "-arch")
_OF_ONE_BUILD = re.compile(r"-(c|o|x|M\w*)")
"""What a build system adds to say where its own results go."""
_CHANGE_THE_READING = re.compile(
    r"-(I|iquote|isystem|idirafter|include|isysroot|D|U|arch|ansi|std=.*|m32|m64|m(arch|cpu)=.*"
    r"|m(no-)?(sse[34].*|ssse3|avx.*|fma|bmi2?|popcnt|lzcnt|f16c)|funsigned-char|fsigned-char|fwrapv"
    r"|fshort-enums|fpack-struct|fno-exceptions|fno-rtti|fms-extensions|pthread)"
)
"""Clang is given these too."""
_KEEP_THE_MEANING = re.compile(
    r"-(O[0-3sgz]?|g.*|W.*|w|l|L|pipe|pedantic.*|static.*|rdynamic|mtune=.*|msse2?|mfpmath=sse"
    r"|ffp-contract=off|f(no-)?(PIC|pic|PIE|pie|lto.*|strict-aliasing|common|omit-frame-pointer"
    r"|stack-protector.*|builtin.*|math-errno|inline.*|unroll-loops|(function|data)-sections)"
    r"|fno-fast-math|fexceptions|frtti|fvisibility.*|fdiagnostics.*|fcolor-diagnostics|f\w+-prefix-map=.*)"
)
"""Any flag that is in neither list, such as -ffast-math, may change the bits: there is no model."""
_NAME_NO_FILE = re.compile(
    r"-(I|iquote|include|D|U|arch|ansi|std=.*|O.*|g.*|w|W(?![lpa],).*|m.*|pipe|pedantic.*|pthread"
    r"|f(?!plugin|profile|auto-profile|module).*)"
)
"""Or name only headers that are listed anew each time."""
_CPP_IN_A_HEADER = re.compile(
    rb"^\s*(template\s*<|namespace\b|class\s+\w|#include <c\w+>)", re.MULTILINE
)
_USUAL_STANDARD = ("-std=gnu++17",)
"""Compilers differ in their default, and the two that read a file must agree."""
_LAUNCHERS = ("ccache", "sccache", "distcc")
_DATABASE = "compile_commands.json"

Flag = tuple[str, ...]
"""A flag, and its value if it takes one. A path is absolute."""


@dataclass(frozen=True)
class Recipe:
    path: Path
    is_cpp: bool
    flags: tuple[Flag, ...]
    named_compiler: str | None
    """The one that compile_commands.json names."""

    @property
    def language(self) -> list[str]:
        return ["-x", "c++" if self.is_cpp else "c"]

    @property
    def reading_flags(self) -> list[Flag]:
        return [flag for flag in self.flags if _CHANGE_THE_READING.fullmatch(flag[0])]

    @property
    def unmodelled_flags(self) -> list[str]:
        """Those in CC or CXX count too."""
        own = (CPP_COMPILER if self.is_cpp else C_COMPILER).find() or []
        flags = [flag for flag in self.flags if flag not in self.reading_flags]
        flags += _flags([word for word in own if word.startswith("-")], Path.cwd())
        return [flag[0] for flag in flags if not _KEEP_THE_MEANING.fullmatch(flag[0])]

    @property
    def is_optimised(self) -> bool:
        words = [*self.compiler(), *(flag[0] for flag in self.flags)]
        return any(word.startswith("-O") and word != "-O0" for word in words)

    @property
    def lists_all_files(self) -> bool:
        """Whether the compiler names every file that these flags make a build depend on."""
        return all(_NAME_NO_FILE.fullmatch(flag[0]) or flag == ("-l", "m") for flag in self.flags)

    @property
    def links_libraries(self) -> bool:
        others = (flag[0] for flag in self.flags if flag != ("-l", "m"))
        return any(name == "-l" or name.startswith("-Wl,") for name in others)

    def compiler(self) -> list[str]:
        tool = CPP_COMPILER if self.is_cpp else C_COMPILER
        if os.environ.get(tool.variable or "", "").strip():
            return tool.command(self.path.name)
        if self.named_compiler is None:
            return tool.find() or self.clang()
        if named := which(self.named_compiler):
            return [named]
        raise BadInput(
            f"{_DATABASE} builds {self.path.name} with {self.named_compiler!r}, which is not found",
            hint=f"Install it, or name another compiler in {tool.variable}.",
        )

    def clang(self) -> list[str]:
        if found := CLANG.find():
            return [*found, "--driver-mode=g++"] if self.is_cpp else found
        if find_spec("ziglang"):
            driver = "c++" if self.is_cpp else "cc"
            return [sys.executable, "-m", "ziglang", driver, "-fno-sanitize=undefined"]
        return CLANG.command(f"reading {self.path.name}")


class Recipes:
    """The recipe of any file of one port."""

    def __init__(self, path: Path, options: BuildOptions) -> None:
        self._own = list(_flags(options.flags, Path.cwd()))
        self.listed: dict[Path, tuple[str, list[Flag]]] = {}
        near = (folder / inner / _DATABASE for folder in path.parents for inner in ("", "build"))
        if database := options.compile_commands or next(filter(Path.is_file, near), None):
            self._read(database / _DATABASE if database.is_dir() else database)

    def _read(self, database: Path) -> None:
        entries = read_json(database)
        if not isinstance(entries, list):
            raise BadInput(f"{database}: not a list of compile commands")
        for number, entry in enumerate(entries, 1):
            with record_fields(f"{database}, entry {number}"):
                folder = Path(database.absolute().parent, entry["directory"])
                words = [*map(str, split_command(entry.get("arguments") or entry["command"]))]
                compiler, *words = words[1:] if Path(words[0]).stem in _LAUNCHERS else words
                flags = [flag for flag in _flags(words, folder) if flag[0].startswith("-")]
                self.listed.setdefault(Path(folder, entry["file"]).resolve(), (compiler, flags))

    def of(self, path: Path) -> Recipe:
        compiler, listed = self.listed.get(path, (None, []))
        flags = [*listed, *self._own]
        is_cpp = path.suffix.lower() not in C_SUFFIXES or ("-x", "c++") in flags
        if path.suffix.lower() == ".h":
            is_cpp |= any("++" in flag[0] for flag in flags) or bool(
                _CPP_IN_A_HEADER.search(read_bytes(path))
            )
        kept = [
            flag
            for flag in flags
            if not _OF_ONE_BUILD.fullmatch(flag[0])
            and not (flag[0].startswith("-std=") and ("++" in flag[0]) != is_cpp)
        ]
        stated = " ".join([os.environ.get("CXX", ""), *(flag[0] for flag in kept)])
        if is_cpp and "-std=" not in stated:
            kept.insert(0, _USUAL_STANDARD)
        return Recipe(path, is_cpp, tuple(kept), compiler)


def _flags(words: Sequence[str], folder: Path) -> Iterator[Flag]:
    rest = iter(words)
    for word in rest:
        name = next((each for each in _TAKE_A_WORD if word.startswith(each)), None)
        if name is None:
            yield (word,)
            continue
        value = word.removeprefix(name) or next(rest, "")
        yield name, str(Path(folder, value).resolve()) if name in _PATH_FLAGS else value
