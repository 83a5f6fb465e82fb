"""What map generation needs from the game's prototypes, as plain data."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

WORLD_SIZE = 2_000_000

Expression = str | float | bool
Color = tuple[int, int, int, int]
Unchecked = Mapping[str, Any]
"""Fields as a mod or a user wrote them. Read them inside `record_fields`, which names a bad one."""


@dataclass(frozen=True)
class Definition:
    """A noise expression, a noise function or one side of an autoplace rule."""

    name: str
    expression: Expression
    parameters: tuple[str, ...] = ()
    local_expressions: dict[str, Expression] = field(default_factory=dict)
    local_functions: dict[str, "Definition"] = field(default_factory=dict)
    mod: str = ""
    """The mod that last changed it. A data dump does not say."""


@dataclass(frozen=True)
class Box:
    """A collision box around an entity's position, turned clockwise about its own centre."""

    left: float = 0
    top: float = 0
    right: float = 0
    bottom: float = 0
    turns: float = 0

    @property
    def edges(self) -> tuple[float, float, float, float]:
        return self.left, self.top, self.right, self.bottom


@dataclass(frozen=True)
class Placeable:
    """A tile, an entity or a decorative that has an autoplace rule."""

    name: str
    type: str
    control: str | None
    order: str
    default_enabled: bool
    color: Color | None
    layers: frozenset[str]
    """Its collision layers. Water, lava and other liquids have `water_tile`."""
    box: Box
    clearance: Box
    """The room that map generation keeps free for it, which may be more than its box."""
    tile_restriction: frozenset[str]
    """The only tiles that it may stand on, or empty for any."""
    off_grid: bool
    attempts: int
    """How many times map generation tries to place it on each tile."""
    chequered: bool
    removes_cliffs: bool


@dataclass(frozen=True)
class CliffPrototype:
    name: str
    color: Color | None
    layers: frozenset[str]
    grid_size: tuple[float, float]
    grid_offset: tuple[float, float]
    boxes: dict[str, Box]
    """By orientation, such as "west-to-east"."""


@dataclass(frozen=True)
class TileRule:
    """What the correction of borders reads of a tile."""

    level: int
    """Its `layer`, plus the base of its layer group."""
    allowed_neighbors: frozenset[str]
    """Empty for any."""


@dataclass(frozen=True)
class Crater:
    """A cliff that is autoplaced as a ring of segments."""

    segments: tuple[tuple[float, float, float], ...]
    """Each one's offset in x and y, and the way that it faces, in turns."""
    probability: float
    fewest_segments: int


@dataclass(frozen=True)
class EntityRule:
    """What only a generated surface reads of an entity."""

    collides_with_entities: bool
    collides_with_own_mask: bool
    tree_removal_probability: float
    tree_removal_distance: float
    crater: Crater | None
    transitions: dict[str, frozenset[str]]
    """Tiles of its `tile_restriction` that suit it only beside one of some other tiles."""


@dataclass(frozen=True)
class Planet:
    name: str
    seed_offset: int
    map_gen_settings: Unchecked


@dataclass(frozen=True, repr=False)
class GameData:
    """The result of the data stage."""

    expressions: dict[str, Definition]
    functions: dict[str, Definition]
    autoplace: dict[str, Definition]
    """By the name that expressions use, such as "tile:water:probability"."""
    placeables: dict[str, dict[str, Placeable]]
    """By category ("tile", "entity" or "decorative") and name."""
    cliffs: dict[str, CliffPrototype]
    planets: dict[str, Planet]
    controls: dict[str, str]
    """The category of each autoplace control."""
    presets: dict[str, Unchecked]
    map_settings: Unchecked
    """The defaults for pollution, evolution and the like, which an exchange string carries."""
    mods: dict[str, str]
    """Versions, in load order."""
    fingerprint: str
    """A hash of the content above, the same wherever the files lie.

    Checkpoints hold it, so it must stay the same for the same game data from release to release.
    """
    tile_rules: dict[str, TileRule]
    entity_rules: dict[str, EntityRule]
    rules_fingerprint: str
    """The same for the two kinds of rules, on which only a generated surface depends."""

    screen_defaults: dict[str, str]
    """The expression that the game's map screen selects for a property, if not its namesake."""
    missing_controls: tuple[str, ...]
    """Autoplace controls that expressions read, and that have no prototype."""
    notes: tuple[str, ...] = ()
    """Reasons why a map of these mods can differ from the game's."""

    @property
    def version(self) -> str:
        """The game's. A dump does not state it, but 2.1 dropped the steering settings."""
        return self.mods.get("base", "2.0" if "steering" in self.map_settings else "2.1")

    def __repr__(self) -> str:
        return f"<GameData of {len(self.mods)} mods, planets: {', '.join(self.planets)}>"
