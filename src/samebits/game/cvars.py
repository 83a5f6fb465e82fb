"""The engine's console variables."""

import re
import struct
from collections.abc import Iterable, Mapping
from typing import NamedTuple

from samebits.game.records import ASKED_CVARS, ASKED_NAME_BYTES, MAX_CVARS
from samebits.game.world import World
from samebits.qvm.arithmetic import as_word
from samebits.qvm.faults import Fault
from samebits.qvm.opcodes import signed

SERVERINFO = 4
SPARE_HANDLE = MAX_CVARS - 1
"""For sv_fps, where a recording leaves it out because only the engine reads it."""
_VM_CVAR = struct.Struct("<iiIi255sx")
_SPACE = r"[ \t-\r]*"
_INTEGER = re.compile(rf"{_SPACE}([+-]?)0*([0-9]{{1,20}})")
_HEX_FLOAT = re.compile(rf"{_SPACE}([+-]?0x(?:[0-9a-f]+\.?[0-9a-f]*|\.[0-9a-f]+)(?:p[+-]?[0-9]+)?)")
_FLOAT = re.compile(rf"{_SPACE}([+-]?(?:(?:[0-9]+\.?[0-9]*|\.[0-9]+)(?:e[+-]?[0-9]+)?|inf|nan))")

# What a dedicated ioquake3 has before it loads a map, as far as game modules look. sv_cheats must
# be first: Quake 3 updates a cvar that it never registered, and so reads handle 0.
_ENGINE_CVARS = (
    ("sv_cheats", "1", 0),
    ("dedicated", "1", 0),
    ("timescale", "1", 0),
    ("com_blood", "1", 0),
    ("version", "samebits", SERVERINFO),
    ("dmflags", "0", SERVERINFO),
    ("fraglimit", "0", SERVERINFO),
    ("timelimit", "0", SERVERINFO),
    ("g_gametype", "0", SERVERINFO),
    ("mapname", "nomap", SERVERINFO),
    ("sv_privateClients", "0", SERVERINFO),
    ("sv_hostname", "noname", SERVERINFO),
    ("sv_maxclients", "8", SERVERINFO),
    ("sv_pure", "0", 0),
    ("sv_fps", "20", 0),
    ("sv_mapChecksum", "0", 0),
    ("bot_enable", "0", 0),
    # Without these, games write a log, and Urban Terror asks its own engine who a player is.
    ("g_log", "", 0),
    ("auth_enable", "0", 0),
)


class Cvar(NamedTuple):
    name: str
    value: str
    flags: int
    handle: int
    changes: int
    """The engine's modificationCount."""


def atoi(text: str) -> int:
    """As C's on x86-64: the leading digits, held to 64 bits, and then their low word."""
    found = _INTEGER.match(text)
    number = int(found[1] + found[2]) if found else 0
    return signed(max(-(1 << 63), min(number, (1 << 63) - 1)))


def atof(text: str) -> float:
    if found := _HEX_FLOAT.match(text.lower()):
        try:
            return float.fromhex(found[1])
        except OverflowError:
            return float("-inf" if found[1].startswith("-") else "inf")
    found = _FLOAT.match(text.lower())
    return float(found[1]) if found else 0.0


def with_frame_rate(cvars: tuple[Cvar, ...], settings: Mapping[str, str]) -> tuple[Cvar, ...]:
    if any(cvar.name.lower() == "sv_fps" for cvar in cvars):
        return cvars
    rate = {name.lower(): value for name, value in settings.items()}.get("sv_fps", "20")
    return (*cvars, Cvar("sv_fps", rate, 0, SPARE_HANDLE, 1))


def starting_cvars(settings: Mapping[str, str]) -> tuple[Cvar, ...]:
    """The engine's own cvars, and then any others that `settings` names."""
    cvars = {
        name.lower(): Cvar(name, value, flags, handle, 1)
        for handle, (name, value, flags) in enumerate(_ENGINE_CVARS)
    }
    for name, value in settings.items():
        known = cvars.get(name.lower(), Cvar(name, value, 0, len(cvars), 1))
        cvars[name.lower()] = known._replace(value=value)
    return tuple(cvars.values())


class Cvars:
    """The kernels get a copy of each cvar's count of changes and its integer."""

    def __init__(self, world: World, cvars: Iterable[Cvar], count: int) -> None:
        self._world = world
        self.by_name: dict[str, Cvar] = {}
        self.count = count
        """The next handle. A recording lists only some of the cvars below it."""
        for cvar in cvars:
            self._put(cvar)
        world.host["frame_rate_cvar"] = self.by_name["sv_fps"].handle

    def find(self, name: str) -> Cvar | None:
        return self.by_name.get(name.lower())

    def text(self, name: str) -> str:
        return cvar.value if (cvar := self.find(name)) else ""

    def with_handle(self, handle: int) -> Cvar | None:
        return next((cvar for cvar in self.by_name.values() if cvar.handle == handle), None)

    def register(self, name: str, default: str, flags: int) -> Cvar:
        cvar = self.find(name) or self._create(name, default)
        return self._put(cvar._replace(flags=cvar.flags | flags))

    def set(self, name: str, value: str) -> Cvar:
        cvar = self.find(name) or self._create(name, value)
        if cvar.value == value:
            return cvar
        return self._put(cvar._replace(value=value, changes=cvar.changes + 1))

    def integer(self, name: str) -> int:
        """Also tells the kernels the name's handle, since games ask for a few on every frame."""
        cvar, host = self.find(name), self._world.host
        spelling = name.encode("latin-1")
        if host["asked_count"] < ASKED_CVARS and len(spelling) < ASKED_NAME_BYTES:
            entry = list(spelling.ljust(ASKED_NAME_BYTES, b"\0")), cvar.handle if cvar else -1
            self._world.block["asked"][host["asked_count"]] = entry
            host["asked_count"] += 1
        return atoi(cvar.value) if cvar else 0

    def serverinfo(self) -> str:
        oldest_first = sorted(self.by_name.values(), key=lambda cvar: cvar.handle)
        listed = (cvar for cvar in oldest_first if cvar.flags & SERVERINFO and cvar.value)
        return "".join(f"\\{cvar.name}\\{cvar.value}" for cvar in listed)

    def _create(self, name: str, value: str) -> Cvar:
        if self.count >= SPARE_HANDLE:
            raise Fault(f"the module made more cvars than the limit of {SPARE_HANDLE}")
        self.count += 1
        self._world.host["asked_count"] = 0  # The kernels may know this name as missing.
        return self._put(Cvar(name, value, 0, self.count - 1, 1))

    def _put(self, cvar: Cvar) -> Cvar:
        self.by_name[cvar.name.lower()] = cvar
        self._world.block["cvars"][cvar.handle] = cvar.changes, atoi(cvar.value)
        return cvar


def vm_cvar(cvar: Cvar) -> bytes:
    """The module's copy."""
    numbers = as_word(atof(cvar.value)), atoi(cvar.value)
    return _VM_CVAR.pack(cvar.handle, cvar.changes, *numbers, cvar.value.encode("latin-1"))
