"""Running the compilers: to list a file's headers, to read it, and to build the harness."""

import os
import re
import sys
from collections.abc import Mapping, Sequence
from pathlib import Path

from samebits.ports.languages.builds import Build, cached_build, run_compiler, tool_key
from samebits.ports.languages.c.flags import SEARCH_FLAGS, Flag, Recipe
from samebits.ports.languages.llvm.mirror import Mirror, content_key, files_in_rule
from samebits.ports.languages.llvm.port import EXECUTABLE

_ALWAYS = ("-w", "-ffp-contract=off")
_TO_READ = (
    *("-c", "-Xclang", "-emit-llvm", "-O0", "-g", "-fstandalone-debug", "-fno-discard-value-names"),
    *("-Xclang", "-disable-llvm-passes", "-U_FORTIFY_SOURCE"),
    # Newer versions of clang refuse old C that gcc builds.
    *("-Wno-implicit-function-declaration", "-Wno-implicit-int", "-Wno-int-conversion"),
)
DROP_UNUSED = "-Wl,-dead_strip" if sys.platform == "darwin" else "-Wl,--gc-sections"
"""So that the file's other functions may need what is not linked."""
_TEXT, _MACROS = "unit.ll", "macros.txt"


def own_files(recipe: Recipe) -> tuple[Path, ...]:
    """The file and the headers that it includes, but for the system's.

    This is never cached, since a new header can hide one that is later in the search path.
    """
    flags = [word for flag in recipe.reading_flags for word in flag]
    command = [*recipe.clang(), "-w", "-MM", *flags, *recipe.language, str(recipe.path)]
    rule = run_compiler(command, Path.cwd(), recipe.path.name)
    return tuple(sorted(set(files_in_rule(rule, Path.cwd()))))


def llvm_text(
    recipe: Recipe, sources: Mapping[Path, bytes], addition: str, flags: Sequence[str] = ()
) -> str:
    """What clang makes of the file, with our `addition` after it."""

    def make(folder: Path) -> list[Path]:
        command = [*recipe.clang(), *_ALWAYS, *_TO_READ, *flags]
        mirror = Mirror(folder, sources)
        return _compile(command, recipe.reading_flags, recipe, mirror, addition, folder / _TEXT)

    key = (tool_key(recipe.clang()), _TO_READ, flags, recipe, addition, content_key(sources))
    build = cached_build(key, [_TEXT], make, may_keep=recipe.lists_all_files)
    return (build.folder / _TEXT).read_text("utf-8", "surrogateescape")


def defined_macros(
    compiler: Sequence[str], flags: Sequence[Flag], recipe: Recipe, sources: Mapping[Path, bytes]
) -> list[str]:
    def make(folder: Path) -> list[Path]:
        command, mirror = [*compiler, *_ALWAYS, "-E", "-dM"], Mirror(folder, sources)
        return _compile(command, flags, recipe, mirror, "", folder / _MACROS)

    key = (tool_key(compiler), flags, recipe, content_key(sources))
    build = cached_build(key, [_MACROS], make, may_keep=recipe.lists_all_files)
    return re.findall(r"#define (\w+)", (build.folder / _MACROS).read_text("utf-8", "replace"))


def executable(
    recipes: Sequence[Recipe],
    binaries: Sequence[Path],
    sources: Mapping[Path, bytes],
    shim: str,
    harness: str,
) -> Build:
    """The first recipe is that of the user's function, and `shim` is added to its file."""
    first = recipes[0]
    linker = next((each for each in recipes if each.is_cpp), first)

    def make(folder: Path) -> list[Path]:
        mirror, read = Mirror(folder, sources), list(binaries)
        objects = [folder / f"unit{number}.o" for number in range(len(recipes))]
        for recipe, product in zip(recipes, objects, strict=True):
            command = [*recipe.compiler(), *_ALWAYS, "-c", "-ffunction-sections", "-fdata-sections"]
            addition = shim if recipe is first else ""
            read += _compile(command, recipe.flags, recipe, mirror, addition, product)
        main = folder / ("main.cpp" if linker.is_cpp else "main.c")
        main.write_text(harness, "utf-8")
        flags = [word for flag in linker.flags if flag[0] != "-include" for word in flag]
        shared = [f"-Wl,-rpath,{each.parent}" for each in binaries if os.name == "posix"]
        inputs = map(str, [main, *objects, *binaries])
        command = [*linker.compiler(), "-w", *inputs, *flags, *shared, DROP_UNUSED, "-lm"]
        mirror.compile([*command, "-o", str(folder / EXECUTABLE)], Path.cwd(), first.path)
        return read

    tools = [tool_key(each.compiler()) for each in recipes]
    key = (tools, _ALWAYS, recipes, binaries, shim, harness, content_key(sources))
    return cached_build(
        key, [EXECUTABLE], make, may_keep=all(each.lists_all_files for each in recipes)
    )


def _compile(
    command: list[str],
    flags: Sequence[Flag],
    recipe: Recipe,
    mirror: Mirror,
    addition: str,
    product: Path,
) -> list[Path]:
    """Compile a file that includes the user's, which lets `addition` call its static functions."""
    wrapper, rule = product.with_suffix(".src"), product.with_suffix(".d")
    included = f'#include "{mirror.of(recipe.path).as_posix()}"'
    wrapper.write_bytes(os.fsencode(f"#define main samebits_unused_main\n{included}\n{addition}"))
    words = [f"-ffile-prefix-map={copy}={own}" for copy, own in mirror.prefixes.items()]
    # The copies are searched first. The real folders follow, for a header that only gcc includes.
    for name, *values in flags:
        if name in (*SEARCH_FLAGS, "-include") and mirror.of(Path(values[0])).exists():
            words += [name, str(mirror.of(Path(values[0])))]
    for name, *values in flags:
        if name not in ("-l", "-L") and not (
            name == "-include" and mirror.of(Path(values[0])).exists()
        ):
            words += [name, *values]
    words += [
        "-idirafter",
        str(recipe.path.parent),
        *(["-fno-access-control"] if recipe.is_cpp else []),
    ]
    ending = ["-MD", "-MF", str(rule), *recipe.language, str(wrapper), "-o", str(product)]
    mirror.compile([*command, *words, *ending], Path.cwd(), recipe.path)
    return files_in_rule(rule.read_bytes(), Path.cwd())
