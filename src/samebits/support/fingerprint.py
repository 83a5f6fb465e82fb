"""A hash of a module's source and of all that it imports from this package, for cache keys."""

import re
from functools import cache
from hashlib import sha256
from pathlib import Path

_SOURCE_ROOT = Path(__file__).parents[2]
_IMPORT = re.compile(r"^(?:from|import) (samebits[\w.]*)(?: import (\([^)]*\)|.*))?", re.MULTILINE)


@cache
def _source(module: str) -> str | None:
    stem = _SOURCE_ROOT.joinpath(*module.split("."))
    for path in (stem.with_suffix(".py"), stem / "__init__.py"):
        if path.is_file():
            return path.read_text(encoding="utf-8")
    return None


@cache
def _imports(module: str) -> tuple[str, ...]:
    found: list[str] = []
    for parent, names in _IMPORT.findall(_source(module) or ""):
        found += [parent, *(f"{parent}.{name}" for name in re.findall(r"\w+", names))]
    return tuple(name for name in found if _source(name) is not None)


@cache
def source_fingerprint(module: str) -> str:
    """Changes when `module`, or a module that it reaches through top-level imports, is edited."""
    reached, pending = {module}, [module]
    while pending:
        fresh = set(_imports(pending.pop())) - reached
        reached |= fresh
        pending += fresh
    return sha256("\0".join(_source(name) or "" for name in sorted(reached)).encode()).hexdigest()
