"""Engine profiles: what each real engine does where they disagree, as measured on x86-64."""

from dataclasses import dataclass, replace
from typing import Literal

from samebits.qvm.opcodes import Op
from samebits.support.errors import BadInput, suggest


@dataclass(frozen=True)
class Profile:
    """The defaults are Quake3e's interpreter with ioquake3's entry, traps and SnapVector."""

    name: str
    float_to_int: Literal["int32", "int64"] = "int32"
    """CVFI gives the low word of this conversion, whose result out of range is its minimum."""
    negate: Literal["flip", "flip-and-quiet", "subtract"] = "flip"
    """NEGF flips the sign bit, flips it and quiets a NaN, or computes 0 - x."""
    taken_on_nan: frozenset[Op] = frozenset({Op.NEF})
    """The float branches that are taken when an operand is a NaN."""
    nan_payload: Literal["first", "second"] = "first"
    """Which operand float arithmetic passes on, quieted, when both are NaNs."""
    beyond_mask: Literal["wrap", "fault"] = "wrap"
    """A load or store at an address past the end of memory."""
    copy_bounds: Literal["mask", "fault"] = "mask"
    """BLOCK_COPY masks its addresses and stops at the top of memory, or faults on reaching it."""
    copy_unit: Literal["bytes", "words"] = "bytes"
    """BLOCK_COPY is a memmove, or a forward copy of whole words."""
    faulting_opcodes: frozenset[Op] = frozenset()
    """Which of UNDEF, IGNORE and BREAK stop the engine. The others do nothing."""
    void_word_is_stale: bool = True
    """The real engine's PUSH leaves whatever its operand stack held, which no model can know."""
    void_word: int = 0
    """What PUSH gives here. Another word is tried to see whether a result depends on it."""
    entry_frame: int = 60
    """The stack pointer starts this many bytes below the top of memory."""
    spare_memory: int = 0
    """Bytes that memory must have beyond bss before its size is rounded up."""
    memset_returns: Literal["zero", "destination"] = "zero"
    """The result of the memset and memcpy traps."""
    snap: Literal["int32", "rint"] = "int32"
    """SnapVector rounds ties to even either way; the trip through int32 loses -0."""

    def differences(self, other: "Profile") -> set[str]:
        """The names of the rules in which the two differ."""
        return {rule for rule, choice in vars(self).items() if vars(other)[rule] != choice}


DEFAULT = Profile("default")
_IOQ3 = Profile("ioq3-interpreter", float_to_int="int64", copy_bounds="fault")
_QUAKE3E = Profile(
    "quake3e-interpreter",
    entry_frame=24,
    spare_memory=32 * 1024,
    memset_returns="destination",
    snap="rint",
)
PROFILES = {
    profile.name: profile
    for profile in (
        DEFAULT,
        _IOQ3,
        replace(
            _IOQ3,
            name="ioq3-jit",
            float_to_int="int32",
            negate="flip-and-quiet",
            taken_on_nan=frozenset({Op.EQF, Op.LTF, Op.LEF}),
            nan_payload="second",
            faulting_opcodes=frozenset({Op.IGNORE, Op.BREAK}),
        ),
        _QUAKE3E,
        replace(
            _QUAKE3E,
            name="quake3e-jit",
            negate="subtract",
            taken_on_nan=frozenset(),
            beyond_mask="fault",
            copy_unit="words",
            void_word_is_stale=False,
            faulting_opcodes=frozenset({Op.UNDEF, Op.BREAK}),
        ),
    )
}


def find_profile(profile: str | Profile) -> Profile:
    if isinstance(profile, Profile):
        return profile
    if profile not in PROFILES:
        raise BadInput(f"there is no profile {profile!r}", hint=suggest(profile, PROFILES))
    return PROFILES[profile]
