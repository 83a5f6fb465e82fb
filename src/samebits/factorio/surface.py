"""One planet of one map, on which expressions can be evaluated."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import lru_cache
from typing import Literal

from numpy.typing import ArrayLike

from samebits.factorio.data.loader import load_data
from samebits.factorio.data.model import Expression, GameData
from samebits.factorio.language.lowering import Lowering
from samebits.factorio.language.scopes import Names
from samebits.factorio.settings import HOME_PLANET, MapSettings, resolve_settings
from samebits.factorio.tape.graph import Node, label_of_highest
from samebits.factorio.tape.program import Program
from samebits.factorio.tape.runner import Floats, checked_seed
from samebits.support.errors import BadInput
from samebits.support.files import StrPath

Kernel = Literal["point", "grid"]

# A surface keeps this many compiled: all that its maps need, and a handful of a user's own.
_PROGRAMS_KEPT = 16


@dataclass(frozen=True)
class Highest:
    """The index of the greatest of some expressions. NaN never wins, and the first wins a tie."""

    expressions: Sequence[Expression]

    def lower(self, lowering: Lowering) -> Node:
        values = [lowering.lower(expression) for expression in self.expressions]
        return label_of_highest(values, range(len(values)), lowering.graph)


Expressions = tuple[Expression | Highest, ...]


@dataclass(frozen=True)
class Surface:
    """Expressions see `surface_seed` as `map_seed`. It is the map's plus the planet's offset."""

    data: GameData
    settings: MapSettings
    surface_seed: int
    _program: Callable[[Expressions, Kernel, float], Program] = field(
        init=False, repr=False, compare=False
    )

    def __post_init__(self) -> None:
        checked_seed(self.surface_seed)
        keep = lru_cache(_PROGRAMS_KEPT)
        object.__setattr__(self, "_program", keep(self._compile_anew))

    def _compile_anew(self, expressions: Expressions, kernel: Kernel, step: float) -> Program:
        return self.compile(expressions, kernel=kernel, multisample_step=step)

    def __reduce__(self) -> tuple[object, ...]:
        return Surface, (self.data, self.settings, self.surface_seed)

    @property
    def map_seed(self) -> int:
        return (self.surface_seed - self.settings.seed_offset) % 2**32

    def compile(
        self,
        expressions: Sequence[Expression | Highest],
        *,
        kernel: Kernel = "point",
        multisample_step: float = 1,
    ) -> Program:
        """Compile names or expression text together, so that they share their sub-trees.

        The `point` kernel rounds as `calculate_tile_properties`, and `grid` as map generation.
        """
        lowering = Lowering(Names(self.data, self.settings), kernel, multisample_step)
        roots = [
            item.lower(lowering) if isinstance(item, Highest) else lowering.lower(item)
            for item in ([expressions] if isinstance(expressions, str) else expressions)
        ]
        return Program(roots, self.surface_seed, lowering.unconfirmed)

    def at(
        self,
        expression: Expression,
        x: ArrayLike,
        y: ArrayLike,
        *,
        kernel: Kernel = "point",
        threads: int | None = None,
    ) -> Floats:
        """One expression at points, as `calculate_tile_properties` gives it."""
        program = self._program((expression,), kernel, 1)
        return program.at(x, y, threads=threads)[0, ...]

    def grid(
        self,
        expression: Expression,
        left: float,
        top: float,
        width: int,
        height: int,
        *,
        step: float = 1,
        kernel: Kernel = "grid",
        threads: int | None = None,
    ) -> Floats:
        """One expression as `[row, column]`, as map generation gives it."""
        program = self._program((expression,), kernel, 1)
        return program.grid(left, top, width, height, step=step, threads=threads)[0, ...]


def map_program(surface: Surface, expressions: Expressions, multisample_step: float = 1) -> Program:
    """For map generation. The surface keeps it, so asking for another area compiles nothing."""
    return surface._program(expressions, "grid", multisample_step)


def open_surface(
    planet: str = HOME_PLANET,
    *,
    seed: int | None = None,
    data: GameData | None = None,
    settings: Mapping[str, object] | StrPath | None = None,
    preset: str | None = None,
    exchange: StrPath | None = None,
) -> Surface:
    """A planet of the map with the map seed `seed`, which the settings may name instead."""
    data = data or load_data()
    resolved = resolve_settings(data, planet, settings=settings, preset=preset, exchange=exchange)
    seed = resolved.seed if seed is None else seed
    if seed is None:
        raise BadInput("no seed is given, and the settings name none")
    return Surface(data, resolved, resolved.surface_seed(checked_seed(seed)))
