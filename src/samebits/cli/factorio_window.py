"""What the commands that look at a part of a map share."""

import re
from collections import Counter
from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from samebits.cli.factorio_options import GameOptions
from samebits.cli.output import finish, show_json
from samebits.support.errors import BadInput
from samebits.support.files import read_json_lines, record_fields
from samebits.support.terminal import note

if TYPE_CHECKING:
    from samebits.factorio.maps.area import Area
    from samebits.factorio.maps.layers import View
    from samebits.factorio.maps.records import Answer, Record
    from samebits.factorio.surface import Surface

DEFAULT_AREA = "-256,-256,256,256"
AreaOption = Annotated[
    str,
    typer.Option("--area", metavar="X0,Y0,X1,Y1", help="The tiles to look at; X1, Y1 excluded."),
]
PreviewFlag = Annotated[
    bool,
    typer.Option("--preview/--surface", help="As in the game's preview, or as it is played."),
]
Batch = Annotated[
    Path | None,
    typer.Option("--batch", metavar="FILE", help="Records as JSON Lines, to answer and compare."),
]


def parse_numbers(text: str, option: str, form: str) -> list[float]:
    """Numbers with commas between, as many as the example `form` has."""
    try:
        numbers = [float(part) for part in re.split(r"\s*[,;]\s*|\s+", text.strip("()[]{} "))]
    except ValueError:
        numbers = []
    if len(numbers) != len(form.split(",")):
        raise BadInput(f"{option} takes {form}, not {text!r}")
    return numbers


def parse_area(text: str) -> "Area":
    from samebits.factorio.maps.area import checked_area

    return checked_area(parse_numbers(text, "--area", "X0,Y0,X1,Y1"))


def view_of(preview: bool) -> "View":
    return "preview" if preview else "surface"


def note_view(view: "View", *layers: str) -> None:
    from samebits.factorio.maps.layers import CAVEATS

    for layer in layers:
        note(f"note: {layer} of the {view}: {CAVEATS[view][layer]}")


def answer_batch(
    answer: "Callable[[Surface, Record, int | None], Answer]",
    path: Path,
    game: GameOptions,
    planet: str,
    seed: int | None,
    threads: int | None,
) -> None:
    """Print a line a record, and exit 1 if the game's own answer in one differs."""
    totals: Counter[str] = Counter()
    for place, record in read_json_lines(path):
        surface = game.surface_of(record, place, planet, seed)
        with record_fields(place):
            try:
                result, counts = answer(surface, record, threads)
            except BadInput as error:
                raise BadInput(f"{place}: {error.message}", error.hint) from None
        show_json({"name": record.get("name"), **counts, **result})
        totals.update(counts)
    if totals:
        note(", ".join(f"{count:,} {key}" for key, count in totals.items()))
    finish(totals.total() == totals["matched"])
