"""The arguments and options that `qvm` commands share."""

from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from samebits.cli.originals import open_original, parse_value, split_pair
from samebits.support.errors import BadInput

if TYPE_CHECKING:
    from samebits.qvm.lookup import Lookup
    from samebits.qvm.probes.live_probe import BoundProbe

PROBE_HELP = "A QVM probe: FILE.py:NAME or urt:NAME."

QvmFile = Annotated[
    str,
    typer.Argument(
        metavar="FILE", help="A .qvm file, a .pk3, a game folder, or .qasm assembly text."
    ),
]
Module = Annotated[
    str | None,
    typer.Option(
        "--module",
        metavar="game|cgame|ui",
        help="Fixes the trap numbers, and picks the file from a pk3. Default: guessed.",
    ),
]
Budget = Annotated[
    int | None,
    typer.Option("--budget", metavar="N", min=1, help="The most instructions that a run may take."),
]
Supply = Annotated[
    list[str] | None,
    typer.Option(
        "--supply",
        metavar="CALLEE=VALUE",
        help="Answer a function or trap with a number, or with FILE.py:FUNCTION. Repeatable.",
    ),
]
Record = Annotated[
    list[str] | None,
    typer.Option(
        "--record",
        metavar="CALLEE",
        help="Only note calls to this. trap:* is every trap without a model. Repeatable.",
    ),
]
Strict = Annotated[
    bool,
    typer.Option(
        "--strict", help="Stop at a read of what was not supplied, or a result that is not finite."
    ),
]


def parse_operand(text: str, lookup: "Lookup") -> int | float:
    """An integer or hex word, a float, or the address of a named global."""
    value: int | float | str = parse_value(text)
    return lookup.address(value) if isinstance(value, str) else value


def stand_ins(
    supply: Sequence[str] | None, record: Sequence[str] | None, lookup: "Lookup"
) -> dict[int, Any]:
    """By call target, what --supply and --record put in the place of callees."""
    from samebits.ports.modules import load_object

    found: dict[int, Any] = {
        target: None for callee in record or () for target in lookup.callees(callee)
    }
    for pair in supply or ():
        callee, value = split_pair(pair, "CALLEE=VALUE")
        stand_in = load_object(value) if ":" in value else parse_operand(value, lookup)
        if ":" in value and not callable(stand_in):
            raise BadInput(f"{value} is not a function")
        found |= dict.fromkeys(lookup.callees(callee), stand_in)
    return found


def open_probe(spec: str, qvm: Path | None, profile: str) -> "BoundProbe":
    from samebits.qvm.probes.live_probe import BoundProbe

    probe = open_original(spec, qvm=qvm, profile=profile)
    if not isinstance(probe, BoundProbe):
        raise BadInput(f"{spec} is not a QVM probe")
    return probe
