from collections.abc import Sequence
from typing import TYPE_CHECKING, Annotated

import typer

from samebits.cli import binary_options as option
from samebits.cli.originals import split_commas
from samebits.cli.output import JsonFlag, show, show_json
from samebits.support.errors import BadInput, suggest
from samebits.support.terminal import note

if TYPE_CHECKING:
    from samebits.captures.table import Columns
    from samebits.ports.typed import TypedPort


def command(
    place: option.Place,
    arguments: Annotated[
        list[str] | None,
        typer.Argument(
            metavar="[ARGUMENT]...",
            help="The inputs in order, or NAME=VALUE, or v=1,2,3. Put -- before a negative one.",
        ),
    ] = None,
    as_json: JsonFlag = False,
) -> None:
    """Call a function once, and print each output with its word."""
    from samebits.bits import format_number, format_word, to_words
    from samebits.ports.port import PortFailure

    function = option.open_function(place)
    try:
        results = function.run_fields(function.arguments(_inputs(function, arguments or ()), {}, 1))
    except PortFailure as failure:
        raise BadInput(failure.what, failure.hint) from None
    outputs = {
        each.name: {
            "type": each.type,
            "value": format_number(results[each.name].item(), each.type),
            "word": format_word(int(to_words(results[each.name])[0]), each.type),
        }
        for each in function.outputs
    }
    if as_json:
        assumed = list(function.assumptions())
        show_json({"format": "samebits-call", "version": 1, "outputs": outputs, "assumed": assumed})
        return
    for name, output in outputs.items():
        show(f"{name} = {output['value']} ({output['word']})")
    for assumption in function.assumptions():
        note(f"Assumed: {assumption}.")


def _inputs(function: "TypedPort", arguments: Sequence[str]) -> "Columns":
    import numpy as np

    from samebits.bits import DTYPES, parse_number

    types = {each.name: each.type for each in function.inputs}
    given: dict[str, str] = {}
    unnamed = split_commas([each for each in arguments if "=" not in each])
    for name, _, text in (each.partition("=") for each in arguments if "=" in each):
        names = [name] if name in types else [n for n in types if n.startswith(f"{name}_")]
        if not names:
            raise BadInput(f"{function.name} has no input {name!r}", suggest(name, types))
        if len(names) != len(values := split_commas([text])):
            raise BadInput(f"{name} takes {len(names)} numbers, and not {len(values)}")
        given |= zip(names, values, strict=True)
    free = [each for each in function.parameters if each.name not in given]
    if len(unnamed) < len(free):
        free = [each for each in free if each.required]
    if len(unnamed) != len(free):
        wanted = ", ".join(each.name for each in free) or "no more"
        raise BadInput(f"{function.name} takes {wanted}, but {len(unnamed)} numbers were given")
    given |= zip((each.name for each in free), unnamed, strict=True)
    columns = {}
    for name, text in given.items():
        try:
            columns[name] = np.array([parse_number(text, types[name])], DTYPES[types[name]])
        except (ValueError, OverflowError):
            raise BadInput(f"{name} is {types[name]}, and cannot be {text!r}") from None
    return columns
