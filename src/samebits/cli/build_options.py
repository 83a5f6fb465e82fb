"""The options that say how to build a source file. Every command that takes one gets them."""

import inspect
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Annotated

import typer

from samebits.cli.shared_options import with_parameters
from samebits.ports.languages.options import BuildOptions, NameWithOptions


def _options(
    flags: Annotated[
        list[str] | None,
        typer.Option(metavar="TEXT", help="For the port's compiler, such as '-O2 -Iinclude'."),
    ] = None,
    source: Annotated[
        list[Path] | None,
        typer.Option(metavar="FILE", help="Another file to build the port with. Repeatable."),
    ] = None,
    original_flags: Annotated[
        list[str] | None, typer.Option(metavar="TEXT", help="--flags, for the original.")
    ] = None,
    original_source: Annotated[
        list[Path] | None, typer.Option(metavar="FILE", help="--source, for the original.")
    ] = None,
    compile_commands: Annotated[
        Path | None,
        typer.Option(metavar="FILE", help="The compile_commands.json of a C or C++ port."),
    ] = None,
) -> dict[str, BuildOptions]:
    """By the command's parameter that they belong to."""
    return {
        "port": _build(flags or (), source or (), compile_commands),
        "against": _build(original_flags or (), original_source or (), None),
        # A command that takes only an original has no other use for the port's options.
        "original": _build(
            [*(flags or ()), *(original_flags or ())],
            [*(source or ()), *(original_source or ())],
            compile_commands,
        ),
    }


def _build(flags: Sequence[str], sources: Sequence[Path], commands: Path | None) -> BuildOptions:
    from samebits.ports.process import split_command

    words = tuple(word for text in flags if text.strip() for word in split_command(text))
    return BuildOptions(words, tuple(sources), commands)


def with_build_options(command: Callable[..., None]) -> Callable[..., None]:
    own, added = inspect.signature(command), inspect.signature(_options).parameters
    if not own.parameters.keys() & {"port", "original"}:
        return command
    options_from: Callable[..., dict[str, BuildOptions]] = _options

    def run(**arguments: object) -> None:
        chosen = options_from(**{name: arguments.pop(name) for name in added})
        for name, options in chosen.items():
            if isinstance(text := arguments.get(name), str) and options != BuildOptions():
                arguments[name] = named = NameWithOptions(text)
                named.options = options
        command(**arguments)

    return with_parameters(run, command, added.values())
