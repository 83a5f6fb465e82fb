"""The rules that the evaluator follows although no capture of the game confirms them."""

from dataclasses import dataclass
from typing import Literal


@dataclass(frozen=True, order=True)
class Rule:
    """`reported` rests on documentation or on a reading of the binary; `open` is our choice."""

    name: str
    status: Literal["reported", "open"]
    text: str

    def __str__(self) -> str:
        return f"{self.name} ({self.status}): {self.text}"


_REPORTED = {
    "grid kernel": "the roundings of chunks; the game's previews support them, no series does",
    "basis_noise offsets": "offsets are added to the position before it is scaled",
    "multioctave_noise limits": "the scaling for persistence 1, and for a fractional octave count",
    "octave_seed0_shift": "scales the step in seed0 from one octave to the next",
    "terrace": "follows the published formula",
    "floor": "the IEEE operation",
    "ceil": "the IEEE operation",
    "<=": "the IEEE comparison",
    "!=": "the IEEE comparison",
    "%%": "the exact remainder, with the sign of the dividend",
    "bitwise operators": "work on values cut to 32-bit integers; only & of constants is captured",
    "pow": "the same as ^",
    "varying exponent": "takes the fast logarithm and exponential",
    "negative exponent": "a negative whole exponent gives the reciprocal",
    "varying sin and cos": "take the polynomial that is captured for constants",
    "noise_layer_id": "the CRC-32 of the name",
    "starting_area": "multiplies starting_area_radius",
    "map settings": "a value of the map settings that no capture reads",
}
_OPEN = {
    "multioctave_noise offsets": "taken as added to the position before it is scaled",
    "quick_multioctave_noise defaults": "taken as 0.5 for the input scale and 2 for the output",
    "default spot spacing": "taken as sqrt(floor(region_size^2 / point count)) / 2",
    "random_penalty in chunks": "a batch is taken to be one chunk, row by row",
    "seed arithmetic": "taken as binary32, which drops the low bits of seeds above 2^24",
    "several points": "only lists of one point are captured; the first nearest point wins",
    "varying log2": "taken as the accurate logarithm",
    "%": "taken as a - floor(a / b) * b; other roundings fit the captures too",
    "atan2": "taken as binary64, rounded once",
    "pow_precise": "taken as binary64, rounded once",
    "ridge": "its roundings are not known",
    "tile ties": "the first of two tiles with the same probability is taken to win",
}

RULES = {name: Rule(name, "reported", text) for name, text in _REPORTED.items()} | {
    name: Rule(name, "open", text) for name, text in _OPEN.items()
}
