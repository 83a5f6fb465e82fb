"""The host's native state, and the structures that an engine shares with a game module.

One BLOCK holds all that the kernels read and write. Its HOST record has the address of each table
and of the module's memory. Everything from the HOST's `time` to the end of the block changes as the
game runs, and is what a snapshot copies.
"""

from enum import IntEnum

import numpy as np
from numpy.typing import DTypeLike

from samebits.bsp.records import BOX, LANES, LEAF, SIDE, SOLID, VECTOR, WORLD
from samebits.qvm.memory import PAGE
from samebits.qvm.trap_signatures import ENTITY_BYTES, MOST_PARAMETERS

MAX_CLIENTS, MAX_ENTITIES, MAX_CVARS = 64, 1024, 2048
NO_ENTITY = MAX_ENTITIES - 1
BODY = 0x200_0000
"""The contents of a player's box."""
PLAYER_STATE_BYTES = 468
PAGE_BITS = PAGE.bit_length() - 1

INNER_SECTORS = 15
"""The link tree halves the world four times. Sector n has 2n + 1, the upper half, and 2n + 2."""
NATIVE_TRAP_NUMBERS = 512
ASKED_CVARS, ASKED_NAME_BYTES = 32, 60
JOURNAL_WORDS = 1 << 16

_F32, _I32, _I64 = np.float32, np.int32, np.int64


def _record(**fields: DTypeLike) -> np.dtype[np.void]:
    return np.dtype(list(fields.items()), align=True)


def _placed(size: int, **fields: tuple[int, DTypeLike]) -> np.dtype[np.void]:
    offsets, formats = zip(*fields.values(), strict=True)
    return np.dtype({"names": [*fields], "formats": formats, "offsets": offsets, "itemsize": size})


class Entry(IntEnum):
    """vmMain's first argument."""

    INIT = 0
    SHUTDOWN = 1
    CONNECT = 2
    BEGIN = 3
    DISCONNECT = 5
    CLIENT_COMMAND = 6
    THINK = 7
    RUN_FRAME = 8


class Journal(IntEnum):
    """Which world traps are written down.

    An entry is its own length in words, and then the trap's words in the order of a recording.
    """

    NOTHING = 0
    CONTACTS = 1
    """Only EntityContact, and only when the answer is yes."""
    EVERYTHING = 2


ENTITY = _placed(
    ENTITY_BYTES,
    number=(0, _I32),
    model=(160, _I32),
    solid=(176, _I32),
    linked=(416, _I32),
    link_count=(420, _I32),
    is_brush_model=(432, _I32),
    box=(436, BOX),
    contents=(460, _I32),
    reach=(464, BOX),  # absmin and absmax
    origin=(488, VECTOR),
    angles=(500, VECTOR),
    owner=(512, _I32),
)
VM_CVAR = _record(handle=_I32, changes=_I32)
# `keys` is the weapon, forward, right and up: a byte each.
USERCMD_WORDS = _record(time=_I32, pitch=_I32, yaw=_I32, roll=_I32, buttons=_I32, keys=_I32)
PLAYER = _placed(
    PLAYER_STATE_BYTES, pitch_offset=(56, _I32), yaw_offset=(60, _I32), ping=(452, _I32)
)

BYTE = _record(value=np.uint8)
INT = _record(value=_I32)
LONG = _record(value=_I64)
VISIBILITY = _record(cluster=_I32, area=_I32)

# `first` and `next` are entity numbers, or -1 at the end of a sector's list.
SECTOR = _record(axis=_I32, split=_F32, first=_I32)
# `sector` is -1 unless the entity is linked. `reach` is its box at the time.
LINK = _record(sector=_I32, next=_I32, reach=BOX)
# `pitch_offset` and `yaw_offset` are the game's own offsets when the client last aimed.
CLIENT = _record(command=USERCMD_WORDS, is_active=_I32, pitch_offset=_I32, yaw_offset=_I32)
CVAR = _record(changes=_I32, integer=_I32)
# A name that the module has asked about, and its cvar's handle, or -1 if there is none.
ASKED = _record(name=(np.uint8, ASKED_NAME_BYTES), handle=_I32)
# One of a trap's parameters. `use` is -1 after the last, and `count` is -1 for a fixed length.
PARAMETER = _record(use=_I32, length=_I32, count=_I32, may_be_null=_I32)
SIGNATURE_LENGTH = MOST_PARAMETERS + 1

AIMS_PITCH, AIMS_YAW = 1, 2
MOVE = _record(client=_I32, aims=_I32, command=USERCMD_WORDS)
OUTCOME = _record(
    journal_end=_I64,
    time=_I32,
    pitch=_I32,  # With `yaw`, where the command looked in the world.
    yaw=_I32,
    state=(np.uint8, PLAYER_STATE_BYTES),
)

FIXED_TABLES = {
    "signatures": (PARAMETER, NATIVE_TRAP_NUMBERS * SIGNATURE_LENGTH),
    "zeros": (VECTOR, 1),
    "journal": (INT, JOURNAL_WORDS),
    # A map of one brush, which becomes each box entity in turn.
    "box_world": (WORLD, 1),
    "box_leaf": (LEAF, 1),
    "box_solid": (SOLID, 1),
    "box_sides": (SIDE, 6),
    "box_bundle": (_F32, 4 * LANES),
}
CHANGING_TABLES = {
    "sectors": (SECTOR, 2 * INNER_SECTORS + 1),
    "links": (LINK, MAX_ENTITIES),
    "clients": (CLIENT, MAX_CLIENTS),
    "area_labels": (INT, 256),
    "cvars": (CVAR, MAX_CVARS),
    "asked": (ASKED, ASKED_CVARS),
}
HOST = _record(
    **dict.fromkeys([*FIXED_TABLES, *CHANGING_TABLES], _I64),
    memory=_I64,
    memory_size=_I64,
    page_marks=_I64,
    # vmMain, as a C function of the engine's context, the memory, the stack pointer and a budget.
    vm_main=_I64,
    engine=_I64,
    stack_pointer=_I64,
    budget=_I64,
    # The map: its models, its two C functions, and its tables for visibility.
    worlds=_I64,
    model_count=_I64,
    trace=_I64,
    contents=_I64,
    leaf_visibility=_I64,
    cluster_rows=_I64,
    cluster_row_bytes=_I64,
    journal_level=_I64,
    journal_used=_I64,
    journal_taken=_I64,  # The words that Python has already taken out.
    move=_I64,  # Which of the driver's moves is being played.
    time=_I64,
    entities=_I64,
    entity_count=_I64,
    entity_size=_I64,
    players=_I64,
    player_size=_I64,
    frame_rate_cvar=_I64,
    asked_count=_I64,
)
BLOCK = _record(**FIXED_TABLES, host=HOST, **CHANGING_TABLES)
