"""Importing the user's own Python, and reporting its exceptions at the user's own line."""

import importlib
import sys
import sysconfig
import traceback
from contextlib import redirect_stdout
from hashlib import sha256
from pathlib import Path
from types import ModuleType
from typing import Any

from samebits.ports.imports import FreshLoader, ImportScope
from samebits.ports.watchdog import HUNG_HINT, Hung, watchdog
from samebits.support.errors import BadInput, suggest

# Loading may import large packages or fill tables, so it gets the time of several rows.
_ROWS_PER_LOAD = 6
_LEAST_SECONDS_TO_LOAD = 15.0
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
    found: object = _load_module(source)
    for part in name.split("."):
        if not hasattr(found, part):
            known = [key for key, value in vars(found).items() if _defined_in(value, found)]
            raise BadInput(f"{source} has no {name!r}", hint=suggest(part, known))
        found = getattr(found, part)
    return found


def _defined_in(value: object, module: object) -> bool:
    home = getattr(module, "__name__", None)
    is_declaration = hasattr(value, "bind") and not isinstance(value, type)
    return is_declaration or (callable(value) and getattr(value, "__module__", None) == home)


def _load_module(source: str) -> ModuleType:
    is_file = source.lower().endswith(".py") or not all(map(str.isidentifier, source.split(".")))
    timeout = watchdog.timeout and max(_LEAST_SECONDS_TO_LOAD, _ROWS_PER_LOAD * watchdog.timeout)
    importlib.invalidate_caches()
    scope = ImportScope(Path(source).resolve().parent if is_file else Path.cwd())
    try:
        with (
            redirect_stdout(sys.stderr),
            scope.active(),
            watchdog.watching(f"loading {source}", {}, timeout),
        ):
            return _run_file(Path(source), scope) if is_file else importlib.import_module(source)
    except BadInput:
        raise
    except Hung as error:
        what = f"it gave no answer for {timeout:g} s{users_line(error)}"
        raise BadInput(f"cannot load {source}: {what}", HUNG_HINT) from None
    except (Exception, SystemExit) as error:
        raise BadInput(f"cannot load {source}: {describe_exception(error)}") from error


def _run_file(path: Path, scope: ImportScope) -> ModuleType:
    if not path.exists():
        raise BadInput(f"{path}: No such file or directory")
    # The hash keeps a port named `random.py` from taking the place of Python's.
    module = ModuleType(
        f"{path.stem}_{sha256(bytes(path.resolve())).hexdigest()[:8]}".replace(".", "_")
    )
    module.__file__ = str(path.resolve())
    module.__loader__ = loader = FreshLoader(module.__name__, module.__file__, scope)
    sys.modules[module.__name__] = module
    exec(loader.get_code(module.__name__), vars(module))
    return module


def describe_exception(error: BaseException) -> str:
    """Such as "ZeroDivisionError: division by zero, at port.py line 3: return a / b"."""
    if isinstance(error, SyntaxError) and error.filename:
        return f"{error.msg}, at {Path(error.filename).name} line {error.lineno}"
    return f"{type(error).__name__}: {error}".removesuffix(": ") + users_line(error)


def users_line(error: BaseException) -> str:
    """Such as ", at port.py line 3: return a / b", or nothing if no frame is the user's."""
    for frame in reversed(traceback.extract_tb(error.__traceback__)):
        if not frame.filename.startswith(_NOT_THE_USERS):
            return f", at {Path(frame.filename).name} line {frame.lineno}: {frame.line}"
    return ""
