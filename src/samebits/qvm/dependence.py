"""Whether a result depends on the engine.

The interpreter notes each profile rule that decided something. Most runs meet none. One that did
is run again under the profiles that differ in those rules, since the difference often dies out.
"""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace

from samebits.qvm.faults import Fault
from samebits.qvm.profiles import DEFAULT, PROFILES, Profile

_EDGES = {
    "float_to_int": "CVFI out of range",
    "negate": "NEGF of +0 or a NaN",
    "taken_on_nan": "a comparison with a NaN",
    "nan_payload": "arithmetic on two NaNs",
    "beyond_mask": "an access beyond memory",
    "copy_bounds": "a BLOCK_COPY at the top of memory",
    "copy_unit": "a BLOCK_COPY that overlaps or is not whole words",
    "faulting_opcodes": "UNDEF, IGNORE or BREAK",
    "memset_returns": "the result of memset or memcpy",
    "snap": "SnapVector to -0 or out of range",
    "void_word": "the word left by a void function",
}
_STALE_WORD = 0x5A5A_5A5B
"""Unlike 0 as an integer, as a float and in its lowest bit."""


@dataclass(frozen=True)
class Dependence:
    profiles: tuple[str, ...]
    """The profiles that give, or for a stale word may give, another result."""
    causes: tuple[str, ...]

    def __str__(self) -> str:
        return (
            f"the result depends on the profile: it differs under {', '.join(self.profiles)} "
            f"({'; '.join(self.causes)})"
        )

    def to_json(self) -> dict[str, object]:
        return {"profiles": list(self.profiles), "causes": list(self.causes)}


def find_dependence(
    profile: Profile, edges: Mapping[str, int], result: object, rerun: Callable[[Profile], object]
) -> Dependence | None:
    """`rerun` gives the result under another profile, whose memory is laid out as this one's."""
    profiles, causes = [], set()
    for other in PROFILES.values():
        if other is DEFAULT or other.name == profile.name:
            continue
        other = replace(
            other,
            entry_frame=profile.entry_frame,
            spare_memory=profile.spare_memory,
            void_word=_STALE_WORD if other.void_word_is_stale else 0,
        )
        rules = _EDGES.keys() & edges.keys() & profile.differences(other)
        if rules and _attempt(rerun, other) != result:
            profiles.append(other.name)
            causes |= rules
    if not profiles:
        return None
    described = (
        f"{_EDGES[rule]} at instruction {at}" for rule, at in edges.items() if rule in causes
    )
    return Dependence(tuple(profiles), tuple(described))


def _attempt(rerun: Callable[[Profile], object], profile: Profile) -> object:
    try:
        return rerun(profile)
    except Fault as fault:
        return fault
