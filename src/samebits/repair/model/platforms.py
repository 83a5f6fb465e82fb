"""What the original runs on, which makes some causes likelier than others.

A platform rules nothing out, since the user may be wrong about it. It only changes prices, and so
which of several exact candidates is taken for the original.
"""

from typing import NamedTuple

from samebits.bits.libm import JAVASCRIPT_MATH, STRICT_MATH
from samebits.repair.model.trees import ArithmeticMode
from samebits.support.errors import BadInput, suggest


class Platform(NamedTuple):
    fuses: bool | None = None
    """Whether its compilers make fused multiply-adds. None if that is not known."""
    widens: bool = False
    """Whether its registers are wider than its variables, so that only a store rounds."""
    modes: ArithmeticMode | None = None
    """The settings that are usual on it."""
    library: str | None = None
    """Its math library, if that is one that we can run."""


ANY_PLATFORM = Platform()
_IEEE = ArithmeticMode.IEEE
PLATFORMS = {
    "x87": Platform(False, True, ArithmeticMode.X87 | ArithmeticMode.X87_VARIABLES),
    "x87-53": Platform(False, True, _IEEE),  # As Windows sets it.
    "sse": Platform(False, False, _IEEE),
    "arm64": Platform(True, False, _IEEE),
    "powerpc": Platform(True, False, ArithmeticMode.FLUSH),
    "mips": Platform(False, False, ArithmeticMode.FLUSH),
    "ps2": Platform(False, False, ArithmeticMode.TOWARD_ZERO | ArithmeticMode.FLUSH),
    "jvm": Platform(False, False, _IEEE, STRICT_MATH),
    "dotnet": Platform(False, True, _IEEE),
    "javascript": Platform(False, True, _IEEE, JAVASCRIPT_MATH),
}


def platform_named(name: str | None) -> Platform:
    if name is None:
        return ANY_PLATFORM
    if name.lower() not in PLATFORMS:
        hint = suggest(name.lower(), PLATFORMS) or f"It may be {', '.join(PLATFORMS)}."
        raise BadInput(f"there is no platform {name!r}", hint)
    return PLATFORMS[name.lower()]
