"""Urban Terror 4.3.4's qagame: its identity, and where its functions and fields are."""

import re
from functools import cache

from samebits.decompile.layouts import VEC3, DataType, Pointer
from samebits.qvm.analysis.layouts import SCALARS, place_named
from samebits.qvm.analysis.shipped import shipped_names

SHA256 = "a589351dfe517470a1b121dd2164714987d9e4577bf00c6486e1540035d7a79d"
NAMES = shipped_names(SHA256)

PLAYER_STATE = NAMES.struct_named("playerState_t")
PMOVE = NAMES.struct_named("pmove_t")
PML = NAMES.struct_named("pml_t")
USERCMD = NAMES.struct_named("usercmd_t")
TRACE = NAMES.struct_named("trace_t")

# The assembler reserves a stack at the end of bss, but the real one lies at the top of memory.
# So the game never touches these addresses.
PMOVE_ADDRESS = 36_478_000
PLAYER_STATE_ADDRESS = 36_479_000
ARGUMENT_ADDRESS = 36_480_000


def entry_of(function: str) -> int:
    return NAMES.function_named(function).entry


def address_of(name: str) -> int:
    return NAMES.global_named(name).address


POINTERS = {address_of("pm"): PMOVE_ADDRESS, PMOVE_ADDRESS: PLAYER_STATE_ADDRESS}
"""What an inner function of Pmove expects to have been set, by address."""

_ROOTS: dict[str, tuple[int, DataType]] = {
    "pm": (PMOVE_ADDRESS, PMOVE),
    "ps": (PLAYER_STATE_ADDRESS, PLAYER_STATE),
    "cmd": (ARGUMENT_ADDRESS, USERCMD),
    "vector": (ARGUMENT_ADDRESS, VEC3),
}


@cache
def field_at(path: str) -> tuple[int, str]:
    """The address and storage of a scalar such as `ps.velocity[2]`, `pml.walking` or `g_stamina`.

    `cmd` and `vector` are the two things that a function may be given at `ARGUMENT_ADDRESS`.
    """
    root = re.split(r"[.\[]", path)[0]
    if root in _ROOTS:
        address, outer = _ROOTS[root]
    else:
        named = NAMES.global_named(root)
        address, outer = named.address, named.type or SCALARS["i32"]
    place = place_named(outer, path.removeprefix(root))
    return address + place.offset, "u32" if isinstance(place.type, Pointer) else str(place.type)
