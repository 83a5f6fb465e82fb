import re
from pathlib import Path
from typing import Annotated

import typer

from samebits.cli import originals as option
from samebits.cli.log_options import Key, Rollback, frame_range
from samebits.cli.output import Exit, JsonFlag, show, show_json
from samebits.support.errors import BadInput
from samebits.support.files import write_file

_EXITS = {"same": Exit.SAME, "different": Exit.DIFFERENT, "undecided": Exit.UNDECIDED}
_PLOT_FORMATS = (".png", ".svg", ".pdf")


def command(
    mine: Annotated[Path, typer.Argument(metavar="MINE", help="Your port's log.")],
    game: Annotated[Path, typer.Argument(metavar="GAME", help="The game's log.")],
    key: Key = None,
    ignore: Annotated[
        list[str] | None,
        typer.Option(metavar="A,B", help="Leave these fields out. * stands for any text."),
    ] = None,
    rename: option.Rename = None,
    types: Annotated[
        list[str] | None,
        typer.Option("--type", metavar="FIELD:TYPE", help="State a field's type in both logs."),
    ] = None,
    offset: Annotated[
        float | None, typer.Option(metavar="N", help="MINE's frame number minus GAME's.")
    ] = None,
    late: Annotated[
        list[str] | None,
        typer.Option(metavar="FIELD[=N]", help="MINE logs this field 1, or N, frames late."),
    ] = None,
    frames: Annotated[
        str | None, typer.Option(metavar="FIRST..LAST", help="Compare only these frames of GAME.")
    ] = None,
    rollback: Rollback = False,
    rng: Annotated[
        str | None,
        typer.Option(
            metavar="[FIELDS=]GENERATOR",
            help="A generator's name, an LCG's MULTIPLIER,INCREMENT,MODULUS, or FILE.py:FUNCTION "
            "from a state to the next.",
        ),
    ] = None,
    ignore_zero_sign: option.IgnoreZeroSign = False,
    ignore_nan_payload: option.IgnoreNanPayload = False,
    plot: Annotated[
        Path | None, typer.Option(metavar="FILE.png", help="Plot the divergence over time.")
    ] = None,
    html: option.Html = None,
    as_json: JsonFlag = False,
) -> None:
    """Find the first frame on which two logs differ, and say how."""
    from samebits.captures.names import split_type
    from samebits.logs.comparison import diff

    if plot and plot.suffix.lower() not in _PLOT_FORMATS:
        raise BadInput(f"{plot}: a plot's name must end in one of {', '.join(_PLOT_FORMATS)}")
    typed = dict(split_type(each, "--type") for each in option.split_commas(types))
    if untyped := [name for name, word_type in typed.items() if word_type is None]:
        raise BadInput(f"{untyped[0]!r} is not of the form FIELD:TYPE")
    # In `a=5,c=1,m=16` the names are the LCG's own, and not fields.
    has_fields = rng is not None and rng.count("=") == 1
    rng_fields, _, generator = (rng or "").rpartition("=") if has_fields else ("", "", rng)
    result = diff(
        mine,
        game,
        key=option.split_commas(key),
        ignore=option.split_commas(ignore),
        rename=dict(option.split_pair(each, "OLD=NEW") for each in option.split_commas(rename)),
        types={name: word_type for name, word_type in typed.items() if word_type},
        offset=offset,
        late=dict(map(_lateness, option.split_commas(late))),
        frames=frame_range(frames) if frames else (None, None),
        rollback=rollback,
        rng=generator,
        rng_fields=option.split_commas([rng_fields]),
        ignore_zero_sign=ignore_zero_sign,
        ignore_nan_payload=ignore_nan_payload,
    )
    if as_json:
        show_json(result.to_json())
    else:
        show(str(result))
    if plot or html:
        from samebits.logs.page import diff_page, divergence_plot

        if plot:
            write_file(plot, divergence_plot(result, plot.suffix[1:].lower()))
        if html:
            write_file(html, diff_page(result))
    raise typer.Exit(_EXITS[result.status])


def _lateness(text: str) -> tuple[str, int]:
    found = re.fullmatch(r"([^=]+)(?:=\s*([-+]?\d{1,3}))?", text)
    if not found:
        raise BadInput(f"{text!r} is not of the form FIELD or FIELD=N, with N below 1,000")
    return found[1].strip(), int(found[2] or 1)
