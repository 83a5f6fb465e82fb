"""Giving several commands the same options, which are then declared once."""

import inspect
from collections.abc import Callable, Iterable
from functools import update_wrapper


def with_parameters(
    run: Callable[..., None], command: Callable[..., None], added: Iterable[inspect.Parameter]
) -> Callable[..., None]:
    """`run`, as Typer should see it: with the help and parameters of `command`, and these too."""
    own = inspect.signature(command)
    parameters = [*own.parameters.values(), *added]
    update_wrapper(run, command)
    run.__signature__ = own.replace(parameters=parameters)  # type: ignore[attr-defined]
    run.__annotations__ = {each.name: each.annotation for each in parameters}
    return run
