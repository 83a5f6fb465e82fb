from enum import StrEnum
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from samebits.cli.factorio_options import (
    At,
    GameOptions,
    MapSeed,
    PlanetOption,
    Points,
    Threads,
    map_seed_of,
    with_game_options,
)
from samebits.cli.output import JsonFlag, finish, show_json, show_table
from samebits.support.errors import BadInput
from samebits.support.files import read_json_lines
from samebits.support.terminal import note

if TYPE_CHECKING:
    from collections.abc import Iterable

    from samebits.factorio.rules import Rule
    from samebits.factorio.surface import Surface


class Kernel(StrEnum):
    POINT = "point"
    GRID = "grid"


@with_game_options
def command(
    game: GameOptions,
    expression: Annotated[
        str | None, typer.Argument(help="A name, such as elevation, or expression text.")
    ] = None,
    planet: PlanetOption = "nauvis",
    seed: MapSeed = None,
    at: At = None,
    points: Points = None,
    batch: Annotated[
        Path | None,
        typer.Option(metavar="FILE", help="Series records as JSON Lines, to evaluate and compare."),
    ] = None,
    kernel: Annotated[
        Kernel, typer.Option(help="Round as calculate_tile_properties (point) or as a map (grid).")
    ] = Kernel.POINT,
    threads: Threads = None,
    as_json: JsonFlag = False,
) -> None:
    """Evaluate a noise expression, bit for bit."""
    if batch is not None:
        if expression is not None or at or points:
            raise BadInput("--batch takes its expressions and points from the file")
        finish(_evaluate_records(batch, game, planet, seed, kernel, threads))
    if expression is None or bool(at) == bool(points):
        raise BadInput("give an EXPRESSION and either --at X,Y or --points FILE, or give --batch")

    from samebits.factorio.series import parse_point, read_points
    from samebits.factorio.surface import Surface

    positions = read_points(points) if points else [parse_point(text) for text in at or ()]
    data = game.load()
    settings = game.resolve(data, planet)
    surface = Surface(data, settings, settings.surface_seed(map_seed_of(seed, settings)))
    _evaluate_points(surface, expression, positions, kernel, threads, as_json)


def _note_unconfirmed(rules: "Iterable[Rule]") -> None:
    for rule in sorted(rules):
        note(f"note: no capture confirms {rule}")


def _evaluate_points(
    surface: "Surface",
    expression: str,
    positions: list[tuple[float, float]],
    kernel: Kernel,
    threads: int | None,
    as_json: bool,
) -> None:
    from samebits.bits import format_number, format_word
    from samebits.factorio.tape.program import as_positions

    x, y = as_positions(positions).T
    program = surface.compile([expression], kernel=kernel.value)
    (values,) = program.at(x, y, threads=threads)
    words, numbers = values.view("u4").tolist(), [format_number(v) for v in values.tolist()]
    _note_unconfirmed(program.unconfirmed)
    if not as_json:
        rows = zip(x.tolist(), y.tolist(), numbers, map(format_word, words), strict=True)
        show_table(("x", "y", "value", "word"), rows)
        return
    show_json(
        {
            "expression": expression,
            "planet": surface.settings.planet,
            "seed": surface.surface_seed,
            "save_seed": surface.map_seed,
            "x": x.tolist(),
            "y": y.tolist(),
            "value": words,
            "decimal": numbers,
            "unconfirmed": [rule.to_json() for rule in program.unconfirmed],
        }
    )


def _evaluate_records(
    path: Path,
    game: GameOptions,
    planet: str,
    seed: int | None,
    kernel: Kernel,
    threads: int | None,
) -> bool:
    """True unless a record's own values differ. `planet` and `seed` serve records without one."""
    from samebits.factorio.series import Series
    from samebits.factorio.surface import Surface

    exact = total = 0
    unconfirmed: set[Rule] = set()
    for place, record in read_json_lines(path):
        data, settings = game.for_record({"planet": planet} | record, place)
        try:
            series = Series.of(record)
            surface_seed = record.get("seed")
            if surface_seed is None:
                surface_seed = settings.surface_seed(map_seed_of(seed, settings))
            surface = Surface(data, settings, surface_seed)
            program = surface.compile([series.expression], kernel=kernel.value)
            outcome = series.outcome(program.at(series.x, series.y, threads=threads)[0])
        except BadInput as error:
            raise BadInput(f"{place}: {error.message}", error.hint) from None
        show_json(outcome)
        unconfirmed.update(program.unconfirmed)
        exact, total = exact + outcome.get("exact", 0), total + outcome.get("total", 0)
    _note_unconfirmed(unconfirmed)
    if total:
        note(f"{exact:,} of {total:,} values are exact")
    return exact == total
