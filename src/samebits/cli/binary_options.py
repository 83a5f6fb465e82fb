"""The options that say how to run machine code.

Every command that takes a port or an original gets them, and so does one that takes a `place`.
"""

import inspect
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial
from importlib.util import find_spec
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Literal

import typer

from samebits.cli.originals import parse_value, split_commas, split_pair
from samebits.cli.shared_options import with_parameters
from samebits.ports.languages.options import NameWithOptions
from samebits.support.errors import BadInput
from samebits.support.files import read_text

if TYPE_CHECKING:
    from samebits.native.function import BinaryFiles, NativeFunction
    from samebits.native.supplies import Preset, Supply

Processor = Annotated[
    str | None,
    typer.Option(metavar="NAME", help="Of a raw dump: amd64, i386, arm64, mips, mipsel or ppc."),
]
Base = Annotated[
    str | None, typer.Option(metavar="ADDRESS", help="Take the binary as a raw dump, loaded here.")
]
LinkerMap = Annotated[
    Path | None, typer.Option("--map", metavar="FILE", help="A linker map that gives names.")
]
Place = Annotated[
    str,
    typer.Argument(
        metavar="BINARY:FUNCTION", help="A symbol, a C++ name, an address, or START..END."
    ),
]

_LONGEST_HEADER = 1 << 16
"""In bytes. The parser takes seconds for this much."""
_NAMING_CODE = ("against", "original", "place", "port")
"""A command's parameters that may name machine code. The first that does gets the float mode."""


@dataclass(frozen=True)
class BinaryOptions:
    signature: Annotated[
        str | None,
        typer.Option(metavar="PROTOTYPE", help="Run BINARY:FUNCTION as machine code, so declared."),
    ] = None
    x87: Annotated[int, typer.Option(metavar="24|53|64", help="The x87's precision.")] = 64
    rounding: Annotated[
        Literal["nearest", "zero", "up", "down"], typer.Option(help="Machine code's rounding.")
    ] = "nearest"
    flush_subnormals: Annotated[
        bool, typer.Option("--flush-subnormals", help="Machine code takes subnormals as zero.")
    ] = False
    link: Annotated[
        list[Path] | None,
        typer.Option(metavar="LIB", help="A library that the binary imports from. Repeatable."),
    ] = None
    supply: Annotated[
        list[str] | None,
        typer.Option(
            metavar="CALLEE[=VALUE]",
            help="Skip a callee. Its result is VALUE, FILE.py:FUNCTION's, or an input. Repeatable.",
        ),
    ] = None
    memory: Annotated[
        list[str] | None,
        typer.Option(
            metavar="PLACE=FILE", help="Preset memory from a dump, or PLACE:TYPE=A,B. Repeatable."
        ),
    ] = None
    processor: Processor = None
    base: Base = None
    linker_map: LinkerMap = None
    call_budget: Annotated[
        int, typer.Option(metavar="N", min=1, help="Rounds of loops in one call of machine code.")
    ] = 20_000_000

    def open(self, binary: str, function: str) -> "NativeFunction":
        files = binary_files(binary, self.processor, self.base, self.linker_map)
        from samebits.native.function import NativeFunction

        text = self.signature or ""
        return NativeFunction(
            binary,
            function,
            read_text(Path(text), limit=_LONGEST_HEADER) if text.lower().endswith(".h") else text,
            x87=self.x87,
            rounding=self.rounding,
            flush_subnormals=self.flush_subnormals,
            link=self.link or (),
            supply=dict(map(_supply, self.supply or ())),
            memory=dict(map(_preset, self.memory or ())),
            processor=files.processor,
            base=files.base,
            linker_map=files.linker_map,
            budget=self.call_budget,
        )


def binary_files(
    binary: str, processor: str | None, base: str | None, linker_map: Path | None
) -> "BinaryFiles":
    if not (find_spec("pypcode") and find_spec("lief")):
        raise BadInput(
            "machine code needs the `native` extra",
            "Install samebits with [native] after its path.",
        )
    from samebits.native.function import BinaryFiles

    address = None if base is None else parse_value(base)
    if not (address is None or (isinstance(address, int) and address >= 0)):
        raise BadInput(f"the base {base!r} is not an address", "Write it as in 0x80003100.")
    return BinaryFiles(Path(binary), (), processor, address, linker_map)


def _supply(text: str) -> tuple[str, "Supply"]:
    from samebits.ports.modules import load_object

    name, _, given = text.partition("=")
    if not isinstance(value := parse_value(given), str):
        return name, value
    if given and not callable(function := load_object(given)):
        raise BadInput(f"{given} is neither a number nor a function")
    return name, function if given else None


def _preset(text: str) -> tuple[int | str, "Preset"]:
    import numpy as np

    from samebits.bits import DTYPES, parse_number

    place, given = split_pair(text, "PLACE=FILE or PLACE:TYPE=A,B")
    name, _, suffix = place.rpartition(":")
    if not (kind := next((each for each in DTYPES if each == suffix), None)):
        return place, Path(given)
    try:
        return name, np.array([parse_number(v, kind) for v in split_commas([given])], DTYPES[kind])
    except (ValueError, OverflowError):
        raise BadInput(f"{given!r} is not a list of {kind} numbers") from None


def split_place(text: str) -> tuple[str, str]:
    """The binary and the function. A drive letter and a C++ name have colons too."""
    for at in (at for at, letter in enumerate(text[:4096]) if letter == ":"):
        if Path(text[:at]).is_file() and text[at + 1 :]:
            return text[:at], text[at + 1 :]
    raise BadInput(f"{text}: no such binary and function", "Write BINARY:FUNCTION.")


def _names_binary(text: object) -> bool:
    from samebits.ports.languages.suffixes import SOURCE_NAME

    if not isinstance(text, str) or ":" not in text[2:] or text.startswith(("cmd:", "urt:")):
        return False
    file = text.rpartition(":")[0]
    is_python = file.endswith(".py") or all(map(str.isidentifier, file.split(".")))
    is_code = SOURCE_NAME.fullmatch(text) or (is_python and file.endswith(".py"))
    return not is_code and (Path(file[:250]).is_file() or not is_python)


def with_binary_options(command: Callable[..., None]) -> Callable[..., None]:
    own, added = inspect.signature(command).parameters, inspect.signature(BinaryOptions).parameters
    if not own.keys() & {"port", "original", "place"}:
        return command
    options_from: Callable[..., BinaryOptions] = BinaryOptions

    def run(**arguments: object) -> None:
        options = options_from(**{name: arguments.pop(name) for name in added})
        if not options.signature and (options != BinaryOptions() or "place" in own):
            raise BadInput("machine code needs --signature", "Write it as in 'float f(float x)'.")
        binaries = [
            n for n in _NAMING_CODE if options.signature and _names_binary(arguments.get(n))
        ]
        if options.signature and not binaries and "place" not in own:
            raise BadInput("--signature is for a port or original of the form BINARY:FUNCTION")
        for name in ["place"] if "place" in own else binaries:
            arguments[name] = named = NameWithOptions(arguments[name])
            named.open_binary = partial(options.open, *split_place(named))
            options = replace(options, x87=64, rounding="nearest", flush_subnormals=False)
        command(**arguments)

    return with_parameters(run, command, added.values())


def open_function(place: str) -> "NativeFunction":
    """For a command whose parameter is a `Place`."""
    from samebits.native.function import NativeFunction

    found = (
        place.open_binary() if isinstance(place, NameWithOptions) and place.open_binary else None
    )
    assert isinstance(found, NativeFunction)
    return found
