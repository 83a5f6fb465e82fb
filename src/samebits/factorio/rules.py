"""The rules that the evaluator follows although no capture of the game confirms them.

A built-in counts as confirmed only where it has no rule here, and that needs a capture which would
have come out otherwise under the other plausible readings. `benchmarks/acceptance/factorio_audit`
tries those readings against the captures.
"""

from dataclasses import dataclass
from typing import Literal

Status = Literal["reported", "open"]


@dataclass(frozen=True, order=True)
class Rule:
    """`reported` rests on documentation or on a reading of the binary; `open` is our choice."""

    name: str
    status: Status
    text: str
    builtins: tuple[str, ...]
    """The functions, operators and values that it concerns."""

    def __str__(self) -> str:
        return f"{self.name} ({self.status}): {self.text}"

    def to_json(self) -> dict[str, str]:
        return {"name": self.name, "status": self.status, "text": self.text}


def _reported(name: str, text: str, builtins: str | None = None) -> Rule:
    return Rule(name, "reported", text, tuple((name if builtins is None else builtins).split()))


def _open(name: str, text: str, builtins: str | None = None) -> Rule:
    return Rule(name, "open", text, tuple((name if builtins is None else builtins).split()))


_NEAREST = "distance_from_nearest_point distance_from_nearest_point_x distance_from_nearest_point_y"
_VORONOI = "voronoi_cell_id voronoi_spot_noise voronoi_facet_noise voronoi_pyramid_noise"
_ALL = (
    _reported("grid kernel", "the roundings in chunks, which only previews support", ""),
    _reported("basis_noise offset_y", "is added before scaling, as offset_x is", "basis_noise"),
    _reported(
        "multioctave_noise limits",
        "the scaling for persistence 1, and for a fractional count of octaves",
        "multioctave_noise",
    ),
    _reported(
        "octave_seed0_shift", "scales each octave's step in seed0", "quick_multioctave_noise"
    ),
    _reported("terrace order", "is value, strength, offset, width without names", "terrace"),
    _reported("varying if", "takes a condition above 0 as true", "if"),
    _reported("named constants", "e, true and false have their usual values", "e true false"),
    _reported(
        "cliff sliders",
        "frequency divides the interval, and size multiplies the richness",
        "cliff_richness cliff_elevation_interval",
    ),
    _reported("voronoi search", "the jitter above which 5x5 cells are searched", _VORONOI),
    _reported(
        "expression_in_range multiplier",
        "scales each range's margin, which matters unless it is positive",
        "expression_in_range",
    ),
    _reported("varying log2", "binary64, rounded once", "log2"),
    _reported("%", "a - floor(a / b) * b; other roundings fit the captures too"),
    _reported("floor", "the IEEE operation"),
    _reported("ceil", "the IEEE operation"),
    _reported("ties", "< and >= at equal values, and == at close ones, are IEEE's", "< >= =="),
    _reported("map_seed_normalized", "divides by 2^32 - 1; 2^32 fits our captures too"),
    _reported("<=", "the IEEE comparison"),
    _reported("!=", "the IEEE comparison"),
    _reported("%%", "the exact remainder, with the sign of the dividend"),
    _reported("bitwise operators", "work on values cut to 32-bit integers", "& | ~"),
    _reported("pow", "the same as ^"),
    _reported("varying exponent", "takes the fast logarithm and exponential", "^ pow"),
    _reported("negative exponent", "a negative whole exponent gives the reciprocal", "^ pow"),
    _reported("varying cos", "takes the polynomial that sin and constants take", "cos"),
    _reported("noise_layer_id", "the CRC-32 of the name"),
    _reported(
        "starting_area",
        "scales starting_area_radius, and is taken to leave the lake where it is",
        "starting_area_radius starting_lake_positions",
    ),
    _reported("map settings", "a value of the map settings that no capture reads", ""),
    _open("multioctave_noise offset_x", "taken as rounded like offset_y", "multioctave_noise"),
    _open(
        "quick_multioctave_noise defaults",
        "the multipliers are taken as 0.5 for the input and 2 for the output",
        "quick_multioctave_noise",
    ),
    _open("default spot spacing", "taken as sqrt(floor(region_size^2 / points)) / 2", "spot_noise"),
    _reported(
        "random_penalty in chunks",
        "a batch is one chunk, row by row, which captured entities support",
        "random_penalty",
    ),
    _open("seed arithmetic", "taken as binary32, which drops low bits above 2^24", "map_seed"),
    _open("several points", "only one is captured; the first nearest is taken to win", _NEAREST),
    _open("atan2", "taken as binary64, rounded once"),
    _open("pow_precise", "taken as binary64, rounded once"),
    _open("ridge", "its roundings are not known"),
    _open("tile borders", "the game's correction of tiles at borders is left out", ""),
    _open("placement", "where a probability is below 1, the game's random draws decide", ""),
    _reported("order of generation", "a new game's; exploring in another changes a few", ""),
    _open("territories", "from the documentation alone; a border may be a chunk off", ""),
    _open("nominal spots", "a spot's quantity is taken before noise, water and cliffs", ""),
)
RULES = {rule.name: rule for rule in _ALL}
