"""The options of every command that sets a port against an original, and opening that original."""

import re
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from samebits.ports.languages.options import NameWithOptions
from samebits.ports.watchdog import watchdog
from samebits.support.errors import BadInput

if TYPE_CHECKING:
    from samebits.captures.probe import Probe
    from samebits.captures.table import Capture
    from samebits.ports.port import Port

LIVE_ORIGINALS = "a probe or function (FILE:NAME, urt:NAME), BINARY:FUNCTION or 'cmd:COMMAND'"

PortArgument = Annotated[
    str,
    typer.Argument(
        metavar="PORT",
        help="FILE:FUNCTION in Python, C, C++, Rust, JavaScript, TypeScript, Java or C#, "
        "MODULE:FUNCTION, LIB.so:SYMBOL or 'cmd:COMMAND'.",
    ),
]
Against = Annotated[
    str, typer.Option(metavar="ORIGINAL", help=f"A capture file, {LIVE_ORIGINALS}.")
]
Qvm = Annotated[
    Path | None, typer.Option(metavar="FILE", help="The QVM, pk3 or game folder that a probe runs.")
]
Profile = Annotated[str, typer.Option(metavar="NAME", help="The engine profile that a probe uses.")]
Engine = Annotated[
    str, typer.Option(metavar="NAME", help="What runs a probe: auto, interpreter or jit.")
]
Count = Annotated[int, typer.Option(metavar="N", help="Rows to generate for a live original.")]
Seed = Annotated[int, typer.Option(metavar="N", help="The seed of the generated rows.")]
Rename = Annotated[
    list[str] | None, typer.Option(metavar="OLD=NEW", help="Rename a column. Repeatable.")
]
Inputs = Annotated[
    list[str] | None,
    typer.Option(
        metavar="A,B", help="Pick the input columns. For a live original: NAME[:TYPE][=LOW..HIGH]."
    ),
]
Outputs = Annotated[
    list[str] | None,
    typer.Option(metavar="A,B", help="Pick the output columns. For a live original: NAME[:TYPE]."),
]
IgnoreZeroSign = Annotated[bool, typer.Option("--ignore-zero-sign", help="Treat -0 as +0.")]
IgnoreNanPayload = Annotated[
    bool, typer.Option("--ignore-nan-payload", help="Treat all NaNs as one.")
]
Html = Annotated[
    Path | None, typer.Option(metavar="FILE", help="Also write a self-contained HTML report.")
]
Constants = Annotated[
    list[str] | None,
    typer.Option("--set", metavar="NAME=VALUE", help="Pass this to the port on every row."),
]


def _set_timeout(seconds: float) -> float:
    """The limit holds for every Python port that the command runs, rewritten copies included."""
    watchdog.timeout = seconds
    return seconds


Timeout = Annotated[
    float,
    typer.Option(
        metavar="SECONDS",
        min=0.001,
        callback=_set_timeout,
        help="A port or original that spends this long on one row has hung.",
    ),
]

_URT_PREFIX = "urt:"
_NAMES_CODE = re.compile(r"cmd:.*|.{2,}:[\w.]*|.*\.(py|so|dylib|dll)", re.IGNORECASE | re.DOTALL)


def open_original(
    spec: str,
    *,
    qvm: Path | None = None,
    profile: str = "default",
    engine: str = "auto",
    timeout: float = 10.0,
) -> "Capture | Probe | Port":
    from samebits.captures.files import read_capture
    from samebits.captures.probe import Probe
    from samebits.ports.languages.suffixes import SOURCE_NAME
    from samebits.ports.loading import load_named, load_port

    is_binary = isinstance(spec, NameWithOptions) and spec.open_binary
    names_code = is_binary or _NAMES_CODE.fullmatch(spec) or SOURCE_NAME.fullmatch(spec)
    if not names_code or (":" in spec and Path(spec[:250]).is_file()):
        return read_capture(spec)
    if spec.startswith(_URT_PREFIX):
        found = load_named(f"samebits.urt.probes:{spec.removeprefix(_URT_PREFIX)}")
    else:
        found = load_named(spec, timeout=timeout)
    if isinstance(found, Probe):
        return found
    if not hasattr(found, "bind"):
        return load_port(found)
    if qvm is None:
        raise BadInput(f"the probe {spec} needs a binary to run", hint="Give it with --qvm FILE.")
    probe: Probe = found.bind(qvm, profile=profile, engine=engine)
    return probe


def column_options(
    rename: Sequence[str] | None, inputs: Sequence[str] | None, outputs: Sequence[str] | None
) -> dict[str, Any]:
    return {
        "rename": dict(split_pair(pair, "OLD=NEW") for pair in split_commas(rename)),
        "inputs": split_commas(inputs),
        "outputs": split_commas(outputs),
    }


def constant_options(pairs: Sequence[str] | None) -> dict[str, object]:
    split = (split_pair(pair, "NAME=VALUE") for pair in pairs or ())
    return {name: parse_value(value) for name, value in split}


def parse_value(text: str) -> float | str:
    """A switch's or constant's value: a boolean, an integer, a float, or else the text."""
    from samebits.bits import parse_number

    if text.lower() in ("true", "false"):
        return text.lower() == "true"
    try:
        is_integer = re.fullmatch(r"[+-]?(0|[1-9]\d*|0x[\da-f]+)", text, re.IGNORECASE)
        return int(text, 0) if is_integer else parse_number(text, "f64")
    except ValueError:
        return text


def split_commas(values: Sequence[str] | None) -> list[str]:
    return [part.strip() for value in values or () for part in value.split(",") if part.strip()]


def split_pair(text: str, form: str) -> tuple[str, str]:
    left, _, right = (part.strip() for part in text.partition("="))
    if not left or not right:
        raise BadInput(f"{text!r} is not of the form {form}")
    return left, right
