"""Pinned statistics: figures downstream of a port that must not move unnoticed."""

import json
import math
from collections.abc import Mapping
from pathlib import Path

from samebits.bits import to_word
from samebits.support.errors import BadInput
from samebits.support.files import StrPath, check_format, read_json, record_fields, write_file

FORMAT = "samebits-pins"
VERSION = 1


def assert_pinned(
    statistics: Mapping[str, float],
    pins: Mapping[str, float] | StrPath,
    *,
    original: Mapping[str, float] | None = None,
    update: bool = False,
) -> None:
    """Fail if a statistic is not its pinned value, and say whether it moved toward `original`.

    `pins` holds the values, or names a file of them, which `update=True` writes.
    """
    __tracebackhide__ = True
    if not statistics:
        raise BadInput("no statistic is given")
    if not isinstance(pins, Mapping):
        if update:
            _write(statistics, Path(pins))
        pins = _read(Path(pins))
    changes = [
        _change(name, pins.get(name), statistics.get(name), (original or {}).get(name))
        for name in {**pins, **statistics}
        if name not in pins
        or name not in statistics
        or to_word(pins[name], "f64") != to_word(statistics[name], "f64")
    ]
    if changes:
        raise AssertionError("\n  ".join(["Pinned statistics moved:", *changes]))


def _change(name: str, before: float | None, now: float | None, target: float | None) -> str:
    if before is None or now is None:
        return f"{name}: {'is not pinned' if before is None else 'is pinned, but was not given'}"
    moved = f"{name}: {before} -> {now}"
    if target is None:
        return moved
    gain = abs(before - target) - abs(now - target)
    direction = "TOWARD" if gain > 0 else "no nearer to" if gain == 0 else "AWAY from"
    return f"{moved}, {direction} the original's {target}"


def _write(statistics: Mapping[str, float], path: Path) -> None:
    numbers = {name: float(value) for name, value in statistics.items()}
    pins = {name: value if math.isfinite(value) else str(value) for name, value in numbers.items()}
    path.parent.mkdir(parents=True, exist_ok=True)
    write_file(
        path, json.dumps({"format": FORMAT, "version": VERSION, "pins": pins}, indent=2) + "\n"
    )


def _read(path: Path) -> dict[str, float]:
    if not path.exists():
        raise AssertionError(
            f"Nothing is pinned in {path} yet. Pass update=True, or run pytest --samebits-repin."
        )
    stored = read_json(path)
    with record_fields(str(path)):
        check_format(stored, FORMAT, VERSION, str(path))
        return {name: float(value) for name, value in stored["pins"].items()}
