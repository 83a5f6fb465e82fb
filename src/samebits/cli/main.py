"""The entry point.

The tree under `commands/` is the command line: a package is a group, and a module is a command
whose function is named `command`. Only the modules that the arguments can reach are imported.
"""

import gc
import io
import os
import pkgutil
import re
import sys
import traceback
from collections.abc import Sequence
from importlib import import_module

import typer

from samebits.cli.binary_options import with_binary_options
from samebits.cli.build_options import with_build_options
from samebits.cli.help_groups import GroupedCommands
from samebits.cli.output import Exit
from samebits.cli.overwrites import guarded
from samebits.ports.watchdog import DEFAULT_TIMEOUT, watchdog
from samebits.support.errors import BadInput
from samebits.support.terminal import note

_TOP = "samebits.cli.commands"
_OBJECTS_BETWEEN_COLLECTIONS = 50_000
"""Commands keep millions of nodes, and with Python's 700 spend a quarter of the time on garbage."""
_NAMES_PYTHON = re.compile(r".+:[^\W\d][\w.]*")
"""An argument that may be FILE.py:FUNCTION or MODULE:FUNCTION."""


def _group(package_name: str, words: Sequence[str] | None) -> typer.Typer:
    """`words` are the arguments that follow its name, or None for a group that is only listed."""
    package = import_module(package_name)
    app = typer.Typer(
        cls=GroupedCommands if package_name == _TOP else None,
        help=package.__doc__,
        no_args_is_help=True,
        add_completion=False,
        rich_markup_mode=None,
        pretty_exceptions_enable=False,
        context_settings={"help_option_names": ["-h", "--help"]},
    )
    # Without a callback, Typer would fold a group of one command into that command.
    app.callback()(lambda: None)
    if words is None:
        return app
    members = list(pkgutil.iter_modules(package.__path__))
    named = [member for member in members if [member.name] == list(words[:1])]
    for member in named or members:
        module_name = f"{package_name}.{member.name}"
        if member.ispkg:
            app.add_typer(_group(module_name, words[1:] if named else None), name=member.name)
        else:
            command = guarded(import_module(module_name).command)
            app.command(member.name)(with_build_options(with_binary_options(command)))
    return app


def run(arguments: Sequence[str]) -> int:
    """Run one command line and return its exit status."""
    watchdog.timeout = DEFAULT_TIMEOUT
    try:
        if list(arguments) == ["--version"]:
            from importlib.metadata import version

            print(f"samebits {version('samebits')}")
            return Exit.SAME
        words = [argument for argument in arguments if argument != "--"]
        _group(_TOP, words)(list(arguments), prog_name="samebits")
    except SystemExit as stop:
        return int(stop.code or 0)
    except BadInput as error:
        note(f"error: {error}")
        return Exit.BAD_INPUT
    except OSError as error:
        note(f"error: {os.fsdecode(error.filename or 'system')}: {error.strerror or error}")
        return Exit.BAD_INPUT
    finally:
        watchdog.timeout = None
    return Exit.SAME


def _run_to_the_end(arguments: Sequence[str]) -> int:
    try:
        return run(arguments)
    except KeyboardInterrupt:
        return 130
    except BaseException:
        # Python's own status for this is 1, which would read as "different".
        traceback.print_exc()
        return Exit.BAD_INPUT


def main() -> None:
    gc.set_threshold(_OBJECTS_BETWEEN_COLLECTIONS)
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper) and not stream.isatty():
            stream.reconfigure(encoding="utf-8", errors=stream.errors)
    arguments = sys.argv[1:]
    if hasattr(os, "fork") and any(map(_NAMES_PYTHON.fullmatch, arguments)):
        from samebits.cli.supervisor import supervise

        sys.exit(supervise(lambda: _run_to_the_end(arguments)))
    sys.exit(_run_to_the_end(arguments))
