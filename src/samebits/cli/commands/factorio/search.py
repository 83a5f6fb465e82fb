from pathlib import Path
from typing import Annotated

import typer

from samebits.cli.factorio_options import GameOptions, Threads, with_game_options
from samebits.cli.output import show_json
from samebits.support.errors import BadInput
from samebits.support.files import write_file
from samebits.support.terminal import note


def _file(help_text: str, *flags: str) -> object:
    return typer.Option(*flags, metavar="FILE", help=help_text)


@with_game_options
def command(
    criteria: Annotated[Path, typer.Argument(help="A TOML file of conditions and a score.")],
    game: GameOptions,
    seeds: Annotated[
        str | None,
        typer.Option(
            metavar="A:B[:STEP]|LIST",
            help="The map seeds to try, such as 0:1000 or 7,42. B is excluded.",
        ),
    ] = None,
    seeds_from: Annotated[
        Path | None, _file("Try only the seeds of a plain list, or of earlier results.")
    ] = None,
    top: Annotated[
        int | None,
        typer.Option(min=1, max=100_000, metavar="K", help="Print only the K best, at the end."),
    ] = None,
    merge_twins: Annotated[
        bool, typer.Option("--merge-twins", help="Twin seeds share one place in --top.")
    ] = False,
    sweep: Annotated[
        list[str] | None,
        typer.Option(
            metavar="SETTING=LIST",
            help="Try each value, as in water.size=0.5,1,2. May be repeated.",
        ),
    ] = None,
    sample: Annotated[
        int | None,
        typer.Option(
            min=1, max=10_000_000, metavar="N", help="Estimate each hit rate from N random seeds."
        ),
    ] = None,
    output: Annotated[Path | None, _file("Write the results here.", "-o", "--output")] = None,
    checkpoint: Annotated[Path | None, _file("Keep progress here, and resume from it.")] = None,
    gallery: Annotated[Path | None, _file("Write an HTML page of the best maps.")] = None,
    threads: Threads = None,
    scheduler: Annotated[
        str | None, typer.Option(metavar="ADDRESS", help="Search on this Dask cluster.")
    ] = None,
) -> None:
    """Find map seeds that meet some criteria, and print them as JSON Lines."""
    if not (seeds or seeds_from or sample):
        raise BadInput("no seeds are given", hint="Give --seeds A:B, --seeds-from or --sample.")
    if sample and (top or output or checkpoint or gallery):
        raise BadInput("--sample only estimates, and takes no --top, -o, --checkpoint or --gallery")
    if merge_twins and not top:
        raise BadInput("twins are merged only among the best, so --merge-twins needs --top")
    _check_targets([output, checkpoint, gallery], [criteria, seeds_from, game.settings])

    from samebits.factorio.search.criteria import read_criteria
    from samebits.factorio.search.estimates import estimate
    from samebits.factorio.search.finder import Search
    from samebits.factorio.search.results import run_search
    from samebits.factorio.search.seeds import parse_seeds, read_seeds
    from samebits.factorio.search.sweep import BaseSettings, parse_sweep

    span = parse_seeds(seeds or ":")
    chosen = read_seeds(seeds_from, span) if seeds_from else span
    wanted, swept = read_criteria(criteria), parse_sweep(sweep or ())
    search = Search(
        wanted,
        game.load(),
        BaseSettings(game.settings, game.preset, game.exchange),
        sweep=swept,
        merge_twins=merge_twins,
        threads=threads,
        scheduler=scheduler,
    )
    if sample:
        for record in estimate(search, chosen, sample):
            show_json(record)
        return
    state = run_search(search, chosen, top=top, output=output, checkpoint=checkpoint)
    note(f"{state.hits:,} of {len(chosen) * len(search.variants):,} seeds passed")
    if gallery:
        from samebits.factorio.search.gallery import render_gallery

        page = render_gallery(search, state.best, chosen, passed=state.hits)
        write_file(gallery, page)


def _check_targets(targets: list[Path | None], sources: list[Path | None]) -> None:
    """Now, and not after hours of searching."""
    taken = {path.resolve() for path in sources if path}
    for path in filter(None, targets):
        if path.resolve() in taken:
            raise BadInput(f"{path} is named twice, and would be overwritten")
        if path.is_dir() or not path.resolve().parent.is_dir():
            raise BadInput(f"cannot write {path}: it is a folder, or its folder does not exist")
        taken.add(path.resolve())
