import io
import re
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from samebits.cli.factorio_options import (
    GameOptions,
    MapSeed,
    PlanetOption,
    Threads,
    with_game_options,
)
from samebits.cli.factorio_window import PreviewFlag, parse_numbers, view_of
from samebits.cli.output import JsonFlag, finish, show, show_json
from samebits.support.errors import BadInput
from samebits.support.files import refuse_overwriting, unused_name, write_file
from samebits.support.terminal import note

if TYPE_CHECKING:
    from PIL.Image import Image

    from samebits.factorio.maps.layers import View
    from samebits.factorio.maps.window import Window
    from samebits.factorio.surface import Surface

Report = dict[str, Any]
_DEFAULT_OUTPUT = Path("map.png")


@with_game_options
def command(
    game: GameOptions,
    planet: PlanetOption = "nauvis",
    seed: MapSeed = None,
    size: Annotated[
        str | None,
        typer.Option(metavar="N|WxH", help="Pixels. By default 1024, or the size of --against."),
    ] = None,
    center: Annotated[str, typer.Option(metavar="X,Y", help="The tile in the middle.")] = "0,0",
    scale: Annotated[float, typer.Option(metavar="S", help="Tiles a pixel.")] = 1,
    layers: Annotated[
        str,
        typer.Option(
            metavar="LIST",
            help="Of terrain,ore,cliffs,enemies,trees,rocks, or all; and territories.",
        ),
    ] = "terrain,ore,cliffs",
    preview: PreviewFlag = True,
    field: Annotated[
        str | None, typer.Option(metavar="EXPRESSION", help="Draw this as a heat map instead.")
    ] = None,
    limits: Annotated[
        str | None, typer.Option("--range", metavar="LOW,HIGH", help="The colour bar of --field.")
    ] = None,
    against: Annotated[
        Path | None,
        typer.Option(metavar="IMAGE", help="The game's preview. Differences go to NAME.diff.png."),
    ] = None,
    output: Annotated[
        Path | None,
        typer.Option("-o", "--output", metavar="FILE", help="By default map.png, if that is free."),
    ] = None,
    threads: Threads = None,
    as_json: JsonFlag = False,
) -> None:
    """Draw a planet, as the game's map preview does or as its surface is generated."""
    from samebits.factorio.maps.comparison import read_image
    from samebits.factorio.maps.pictures import image_format
    from samebits.factorio.maps.window import Window

    if (field and against) or (limits and not field):
        raise BadInput("--range belongs to --field, and --against to a map without it")
    refuse_overwriting([output], [against, game.settings, game.data, game.exchange])
    if against and not preview:
        raise BadInput("--against compares with the game's preview, so it takes no --surface")
    if scale > 1 and not preview:
        raise BadInput("a surface is generated tile by tile, so --surface needs a --scale up to 1")
    image_format(output or _DEFAULT_OUTPUT)
    theirs = read_image(against) if against else None
    x, y = parse_numbers(center, "--center", "X,Y")
    window = Window.around((x, y), _size(size, theirs), scale)
    surface = game.surface(planet, seed)
    report: Report = {
        "planet": surface.settings.planet,
        "seed": surface.surface_seed,
        "save_seed": surface.map_seed,
        "width": window.width,
        "height": window.height,
        "left": window.left,
        "top": window.top,
        "tiles_per_pixel": window.scale,
    }
    if field:
        report |= _draw_field(surface, window, field, limits, output, threads)
    else:
        report |= _draw_layers(
            surface, window, layers, view_of(preview), against, theirs, output, threads
        )
    if as_json:
        show_json(report)
    else:
        _describe(report)
    finish(report.get("differing") == report.get("hidden"))


def _size(text: str | None, theirs: "Image | None") -> tuple[int, int]:
    if text is None:
        return theirs.size if theirs else (1024, 1024)
    if not (sides := re.fullmatch(r"(\d{1,9})(?:[xX,](\d{1,9}))?", text.strip())):
        raise BadInput(f"--size takes a number or WIDTHxHEIGHT, not {text!r}")
    size = int(sides[1]), int(sides[2] or sides[1])
    if theirs and theirs.size != size:
        raise BadInput(f"--size is {text}, but --against has {theirs.width}x{theirs.height} pixels")
    return size


def _save(image: "Image", output: Path | None) -> Path:
    """Without `output`, a file is replaced only by the very same picture."""
    from samebits.factorio.maps.pictures import save_image

    if output:
        save_image(image, output)
        return output
    png = io.BytesIO()
    image.save(png, "PNG", compress_level=3)
    output = unused_name(_DEFAULT_OUTPUT, png.getvalue())
    write_file(output, png.getvalue())
    return output


def _draw_field(
    surface: "Surface",
    window: "Window",
    expression: str,
    limits: str | None,
    output: Path | None,
    threads: int | None,
) -> Report:
    from samebits.factorio.maps.heat_map import draw_field

    low, high = parse_numbers(limits or "0,0", "--range", "LOW,HIGH")
    program = surface.compile([expression], kernel="grid")
    heat = draw_field(
        program, window, expression, limits=(low, high) if limits else None, threads=threads
    )
    return {
        "file": str(_save(heat.image, output)),
        "field": expression,
        "lowest": heat.lowest,
        "highest": heat.highest,
        "not_finite": heat.not_finite,
        "unconfirmed": [rule.to_json() for rule in program.unconfirmed],
    }


def _draw_layers(
    surface: "Surface",
    window: "Window",
    names: str,
    view: "View",
    against: Path | None,
    theirs: "Image | None",
    output: Path | None,
    threads: int | None,
) -> Report:
    from samebits.factorio.maps.comparison import compare_pictures, save_marked
    from samebits.factorio.maps.layers import caveats, checked_layers
    from samebits.factorio.maps.painter import Painter
    from samebits.factorio.maps.pictures import render

    layers = checked_layers(names)
    painter = Painter(surface, window, layers, view, framed=against is not None)
    terrain = painter.landscape.terrain
    image = render(painter, window, threads)
    difference = compare_pictures(image, theirs, surface, layers) if theirs else None
    output = _save(image, output)
    report = {
        "file": str(output),
        "view": view,
        "layers": caveats(layers, window.scale, view),
        "unconfirmed": [rule.to_json() for rule in terrain.program.unconfirmed],
    }
    if difference is None or against is None:
        return report
    counts, marked = difference
    return report | vars(counts) | {"diff_file": str(save_marked(marked, output, against))}


def _describe(report: Report) -> None:
    for layer, caveat in report.get("layers", {}).items():
        note(f"note: {layer} of the {report['view']}: {caveat}")
    if rules := [rule["name"] for rule in report["unconfirmed"] if rule["name"] != "grid kernel"]:
        note(f"note: no captured series confirms our rule for: {', '.join(rules)} (see --json)")
    subject = "{file}: {planet}, map seed {save_seed}".format(**report)
    show(subject + ", {width}x{height} from ({left:.12g}, {top:.12g})".format(**report))
    if report.get("lowest") is not None:
        show(
            "values from {lowest:.6g} to {highest:.6g}; {not_finite:,} not finite".format(**report)
        )
    if "differing" in report:
        show(
            "{differing_tile_coloured:,} of {tile_coloured:,} tile-coloured pixels differ, "
            "and {differing:,} in all, of which {hidden:,} are hidden by layers that are not "
            "drawn: see {diff_file}".format(**report)
        )
