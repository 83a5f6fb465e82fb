import platform
from collections.abc import Iterator
from importlib.util import find_spec
from typing import NamedTuple

from samebits.cli.output import JsonFlag, show, show_json, show_table


class _Part(NamedTuple):
    name: str
    found: str | None
    allows: str
    how_to_install: str


def command(as_json: JsonFlag = False) -> None:
    """List the toolchains and extras found, and what each allows."""
    from importlib.metadata import version

    parts = [*_tools(), *_extras()]
    system = f"{platform.system()} {platform.machine()}"
    if as_json:
        about = {"samebits": version("samebits"), "python": platform.python_version()}
        show_json(about | {"system": system, "parts": [each._asdict() for each in parts]})
        return
    show(f"samebits {version('samebits')}, Python {platform.python_version()}, {system}\n")
    rows = [(each.name, each.found or "MISSING", each.allows) for each in parts]
    show_table(["part", "found", "allows"], rows)
    if missing := [each for each in parts if not each.found]:
        show("\n".join(["", *(f"{each.name}: {each.how_to_install}" for each in missing)]))


def _tools() -> Iterator[_Part]:
    from samebits.codegen import toolchains as tools

    zig = "the zig extra" if find_spec("ziglang") else None
    # Any one of a row's programs will do, and for some the zig extra does too.
    table = [
        ("C", [tools.C_COMPILER], zig, "ports in C, and checking exported or lifted C"),
        ("C++", [tools.CPP_COMPILER], zig, "ports in C++"),
        ("clang", [tools.CLANG], zig, "explain, fit and prove on C and C++"),
        ("Rust", [tools.RUST_COMPILER], None, "ports in Rust, and checking exported Rust"),
        ("Cargo", [tools.CARGO], None, "ports in a crate, and the crate of urt export"),
        ("Node.js", [tools.NODE], None, "ports in JavaScript and TypeScript"),
        ("JDK", [tools.JAVAC], None, "ports in Java, a .jar as an original, and StrictMath"),
        (".NET", [tools.DOTNET, tools.MCS], None, "ports in C#, and an assembly as an original"),
        ("Lua", [tools.LUA], None, "a Lua function as an original"),
    ]
    for name, choices, otherwise, allows in table:
        found = next((line[0] for tool in choices if (line := tool.find())), otherwise)
        yield _Part(name, found, allows, choices[0].how_to_install)


def _extras() -> Iterator[_Part]:
    from importlib.metadata import version

    table = [
        ("native", ("pypcode", "lief"), "machine code as a port or an original"),
        ("cluster", ("distributed",), "searching seeds and game runs on Dask"),
    ]
    for extra, modules, allows in table:
        found = ", ".join(f"{each} {version(each)}" for each in modules if find_spec(each))
        how = f"Install samebits with [{extra}] after its path."
        yield _Part(f"{extra} extra", found if all(map(find_spec, modules)) else None, allows, how)
