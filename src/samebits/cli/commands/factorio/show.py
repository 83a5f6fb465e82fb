from collections.abc import Iterable, Iterator
from textwrap import fill
from typing import TYPE_CHECKING, Annotated

import typer

from samebits.cli.factorio_options import GameOptions, PlanetOption, with_game_options
from samebits.cli.output import JsonFlag, show, show_json

if TYPE_CHECKING:
    from samebits.factorio.data.model import Definition
    from samebits.factorio.language.description import Description

_WIDTH = 100


@with_game_options
def command(
    name: Annotated[
        str,
        typer.Argument(help="An expression, a function or a rule such as tile:water:probability."),
    ],
    game: GameOptions,
    planet: PlanetOption = "nauvis",
    as_json: JsonFlag = False,
) -> None:
    """Print a definition, its mod, its dependencies, and which of its built-ins are confirmed."""
    from samebits.factorio.language.description import describe
    from samebits.factorio.language.scopes import Names

    data = game.load()
    description = describe(Names(data, game.resolve(data, planet)), name)
    if as_json:
        show_json(description.to_json())
    else:
        show("\n".join(_lines(description, planet)))


def _wrapped(text: str, depth: int = 0) -> str:
    indent = "    " * depth
    return fill(
        " ".join(text.split()),
        _WIDTH,
        initial_indent=indent,
        subsequent_indent=indent + "    ",
        break_on_hyphens=False,
        break_long_words=False,
    )


def _listed(label: str, names: Iterable[str]) -> str:
    return _wrapped(f"{label}: {', '.join(names) or 'none'}")


def _definition(name: str, definition: "Definition", depth: int) -> Iterator[str]:
    parameters = f"({', '.join(definition.parameters)})" if definition.parameters else ""
    yield _wrapped(f"{name}{parameters} = {definition.expression}", depth)
    for local, expression in definition.local_expressions.items():
        yield _wrapped(f"{local} = {expression}", depth + 1)
    for local, function in definition.local_functions.items():
        yield from _definition(local, function, depth + 1)


def _lines(description: "Description", planet: str) -> Iterator[str]:
    if description.replaced_by:
        yield f"On {planet}, {' means '.join([description.name, *description.replaced_by])}."
    if definition := description.definition:
        changed = f", last changed by {definition.mod}" if definition.mod else ""
        yield f"{definition.name}: {description.kind}{changed}\n"
        yield from _definition(definition.name, definition, 1)
        yield ""
        yield _listed("Depends on", description.direct)
        yield _listed("And through those on", description.indirect)
    else:
        yield f"{description.name}: {description.kind}"
    builtins = description.builtins
    yield _listed("Confirmed by captures", (name for name in builtins if not builtins[name]))
    yield "Not confirmed:" + ("" if any(builtins.values()) else " none")
    for name, rules in builtins.items():
        for rule in rules:
            yield _wrapped(str(rule) if rule.name == name else f"{name}, for {rule}", 1)
