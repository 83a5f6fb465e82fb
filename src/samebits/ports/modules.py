"""Importing the user's own Python, and reporting its exceptions at the user's own line."""

import importlib
import sys
import sysconfig
import traceback
from collections.abc import Iterator
from contextlib import contextmanager, redirect_stdout
from hashlib import sha256
from importlib.util import decode_source
from pathlib import Path
from types import ModuleType
from typing import Any

from samebits.support.errors import BadInput, suggest
from samebits.support.files import MIB, read_bytes

_NOT_THE_USERS = (
    str(Path(__file__).parent),
    str(Path(__file__).parents[1] / "bits"),
    sysconfig.get_path("stdlib"),
    sysconfig.get_path("purelib"),
    "<",
)


def load_object(spec: str) -> Any:
    """The object that `FILE.py:NAME` or `package.module:NAME` names."""
    source, colon, name = spec.rpartition(":")
    if not colon or spec.lower().endswith(".py"):
        raise BadInput(f"{spec}: names no function", hint=f"Write {spec}:FUNCTION.")
    found: Any = _load_module(source)
    for part in name.split("."):
        if not hasattr(found, part):
            known = [key for key, value in vars(found).items() if _defined_in(value, found)]
            raise BadInput(f"{source} has no {name!r}", hint=suggest(part, known))
        found = getattr(found, part)
    return found


def _defined_in(value: Any, module: Any) -> bool:
    home = getattr(module, "__name__", None)
    is_declaration = hasattr(value, "bind") and not isinstance(value, type)
    return is_declaration or (callable(value) and getattr(value, "__module__", None) == home)


def _load_module(source: str) -> ModuleType:
    is_file = source.lower().endswith(".py") or not all(map(str.isidentifier, source.split(".")))
    try:
        with redirect_stdout(sys.stderr):
            if is_file:
                return _run_file(Path(source))
            with _importing_from(Path.cwd()):
                return importlib.import_module(source)
    except BadInput:
        raise
    except (Exception, SystemExit) as error:
        raise BadInput(f"cannot load {source}: {describe_exception(error)}") from error


def _run_file(path: Path) -> ModuleType:
    """Compile from source each time: a .pyc misses an edit made within the same second."""
    code = compile(decode_source(read_bytes(path, limit=64 * MIB)), str(path.resolve()), "exec")
    module = ModuleType(f"{path.stem}_{sha256(bytes(path.resolve())).hexdigest()[:8]}")
    module.__file__ = code.co_filename
    sys.modules[module.__name__] = module
    with _importing_from(path.resolve().parent):
        exec(code, vars(module))
    return module


@contextmanager
def _importing_from(folder: Path) -> Iterator[None]:
    """Let the user's file import its neighbours, first now and last in later imports."""
    sys.path.insert(0, str(folder))
    try:
        yield
    finally:
        sys.path.remove(str(folder))
        if str(folder) not in sys.path:
            sys.path.append(str(folder))


def describe_exception(error: BaseException) -> str:
    """Such as "ZeroDivisionError: division by zero, at port.py line 3: return a / b"."""
    if isinstance(error, SyntaxError) and error.filename:
        return f"{error.msg}, at {Path(error.filename).name} line {error.lineno}"
    summary = f"{type(error).__name__}: {error}".removesuffix(": ")
    for frame in reversed(traceback.extract_tb(error.__traceback__)):
        if not frame.filename.startswith(_NOT_THE_USERS):
            return f"{summary}, at {Path(frame.filename).name} line {frame.lineno}: {frame.line}"
    return summary
