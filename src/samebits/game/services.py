"""The traps that Python serves: those about text and files, and whatever the kernels decline.

Arguments arrive decoded by the trap's signature: a word is a signed integer, text is a Latin-1
string, and any other pointer is a checked address. A null pointer is None.
"""

import struct
from collections.abc import Callable
from dataclasses import dataclass
from typing import Literal, NamedTuple

from samebits.bsp.entities import entity_tokens
from samebits.bsp.records import offset_of
from samebits.game import native_traps
from samebits.game.cvars import Cvar, Cvars, atoi, vm_cvar
from samebits.game.files import Files, FileSource, OpenFile
from samebits.game.records import (
    ENTITY,
    MAX_CLIENTS,
    MAX_ENTITIES,
    PLAYER_STATE_BYTES,
)
from samebits.game.world import Portals, World
from samebits.qvm.faults import Fault
from samebits.qvm.memory import Memory
from samebits.qvm.opcodes import WORD_MASK
from samebits.qvm.trap_signatures import ENTITY_BYTES, SIGNATURES, TrapParameter, Use
from samebits.qvm.trap_tables import trap_names, trap_numbers
from samebits.qvm.traps import is_modelled

MAX_CONFIGSTRINGS = 1024
_LONGEST_TEXT = 1 << 16
_NAMES, _NUMBERS = trap_names("game"), trap_numbers("game")

Argument = int | str | None


class Message(NamedTuple):
    """Text from the module: for the log, for a client (-1 is all), or for the server's console."""

    kind: Literal["print", "client", "console"]
    text: str
    move: int
    """Which of the driver's moves was being played."""
    time: int
    client: int = -1


@dataclass(frozen=True)
class SavedServices:
    cvars: dict[str, Cvar]
    cvar_count: int
    configstrings: dict[int, str]
    userinfo: dict[int, str]
    portals: Portals
    written: dict[str, bytes]
    handles: dict[int, OpenFile]
    next_token: int
    words: tuple[str, ...]
    messages: tuple[Message, ...]


class Services:
    memory: Memory
    """Set once the engine exists, which needs these services first."""

    def __init__(self, world: World, cvars: Cvars, source: FileSource, entities: bytes) -> None:
        self.world, self.cvars, self.files = world, cvars, Files(source)
        self.configstrings: dict[int, str] = {}
        self.userinfo: dict[int, str] = {}
        self.words: tuple[str, ...] = ()
        """The client command being carried out."""
        self.messages: list[Message] = []
        self.unread_scripts: set[str] = set()
        """Files that exist, and that the module asked the bot library to parse."""
        self.next_token = 0
        self._tokens = entity_tokens(entities)
        self._portals: Portals = {}

    def save(self) -> SavedServices:
        return SavedServices(
            dict(self.cvars.by_name),
            self.cvars.count,
            dict(self.configstrings),
            dict(self.userinfo),
            dict(self._portals),
            dict(self.files.written),
            dict(self.files.handles),
            self.next_token,
            self.words,
            tuple(self.messages),
        )

    def restore(self, saved: SavedServices) -> None:
        self.cvars.by_name, self.cvars.count = dict(saved.cvars), saved.cvar_count
        self.configstrings, self.userinfo = dict(saved.configstrings), dict(saved.userinfo)
        self.files.written, self.files.handles = dict(saved.written), dict(saved.handles)
        self._portals, self.next_token = dict(saved.portals), saved.next_token
        self.words, self.messages = saved.words, list(saved.messages)

    def serve(self, number: int, place: int) -> int | None:
        """A trap's word, or None for math and the like, which need no host."""
        name = _NAMES.get(number, "")
        if name not in _HANDLERS and number not in native_traps.NATIVE_TRAPS:
            if is_modelled(name):
                return None
            known_as = name or "which ioquake3 does not have"
            raise Fault(f"the module called trap {number} ({known_as}), which the host lacks,")
        signature = SIGNATURES[name]
        words = struct.unpack_from(f"<{len(signature)}i", self.memory.buffer, place)
        if name in ("FS_Read", "FS_Write") and words[-1] == 0:
            return 0  # Urban Terror reads a missing file's -1 bytes from handle 0.
        arguments = [self._decoded(name, each, words, at) for at, each in enumerate(signature)]
        if name in _HANDLERS:
            return (_HANDLERS[name](self, *arguments) or 0) & WORD_MASK
        written = [
            (address, _length(each, words))
            for each, address in zip(signature, arguments, strict=True)
            if each.use in (Use.WRITE, Use.ENTITY) and isinstance(address, int)
        ]
        return self._through_kernel(name, written, lambda at: self.world.serve(at, number, place))

    def _decoded(self, trap: str, each: TrapParameter, words: tuple[int, ...], at: int) -> Argument:
        word, memory = words[at], self.memory
        if each.use is Use.WORD:
            return word
        if word == 0 and each.may_be_null:
            return None
        address, length = word & memory.mask, _length(each, words)
        if word == 0 or length < 0 or address + length > memory.size:
            raise Fault(f"{trap} was given an unusable {each.name} ({length} bytes at {word})")
        if each.use is Use.TEXT:
            return memory.read_string(address, _LONGEST_TEXT).decode("latin-1")
        if each.use is Use.READ:
            memory.read(address, length)  # For the interpreter's hooks.
        if each.use is Use.ENTITY:
            _within("entity", self._word(address), MAX_ENTITIES)
        return address

    def _through_kernel(
        self, name: str, written: list[tuple[int, int]], kernel: Callable[[int], int]
    ) -> int:
        """Run a kernel, and make its stores again so that the interpreter's hooks see them."""
        buffer = self.memory.buffer
        before = [buffer[address : address + length] for address, length in written]
        self.world.make_room_in_journal()
        result = kernel(self.world.address)
        if result == native_traps.DECLINED:
            raise Fault(f"{name} met an entity whose brush model is not in the map")
        for (address, length), old in zip(written, before, strict=True):
            new = buffer[address : address + length]
            if self.memory.observers:
                buffer[address : address + length] = old
                for at in range(0, length, 4):
                    if new[at : at + 4] != old[at : at + 4]:
                        self.memory.write(address + at, new[at : at + 4])
            else:
                self.memory.put(address, new)
        return result

    def _word(self, address: int) -> int:
        return int.from_bytes(self.memory.read(address, 4), "little", signed=True)

    def _index(self, entity: int) -> int:
        """An entity's number by its address. Its first word says 0 once it has been freed."""
        host = self.world.host
        return (entity - int(host["entities"])) // max(int(host["entity_size"]), 1)

    def _store(self, address: int, word: int) -> None:
        self.memory.write(address, struct.pack("<i", word))

    def _copy_out(self, text: str, buffer: int, size: int) -> None:
        if size < 1:
            raise Fault("the module asked for text in a buffer of no size")
        self.memory.write(buffer, text.encode("latin-1")[: size - 1].ljust(size, b"\0"))

    def _say(
        self, kind: Literal["print", "client", "console"], text: str, client: int = -1
    ) -> None:
        host = self.world.host
        self.messages.append(Message(kind, text, int(host["move"]), int(host["time"]), client))

    def _print(self, text: str) -> None:
        self._say("print", text)

    def _send_server_command(self, client: int, text: str) -> None:
        self._say("client", text, client)

    def _send_console_command(self, _: int, text: str) -> None:
        self._say("console", text)

    def _drop_client(self, client: int, reason: str) -> None:
        raise Fault(f"the module dropped client {client} ({reason.strip()!r})")

    def _register(self, address: int | None, name: str, default: str, flags: int) -> None:
        cvar = self.cvars.register(name, default, flags)
        if address is not None:
            self.memory.write(address, vm_cvar(cvar))

    def _update(self, address: int) -> None:
        cvar = self.cvars.with_handle(_within("cvar", self._word(address), self.cvars.count))
        if cvar and cvar.changes != self._word(address + 4):
            self.memory.write(address, vm_cvar(cvar))

    def _set_cvar(self, name: str, value: str | None) -> None:
        if value is None:
            raise Fault(f"the module reset the cvar {name}, which the host cannot do,")
        self.cvars.set(name, value)

    def _cvar_integer(self, name: str) -> int:
        return self.cvars.integer(name)

    def _cvar_string(self, name: str, buffer: int, size: int) -> None:
        if cvar := self.cvars.find(name):
            self._copy_out(cvar.value, buffer, size)
        else:
            self.memory.write(buffer, b"\0")

    def _argc(self) -> int:
        return len(self.words)

    def _argv(self, index: int, buffer: int, size: int) -> None:
        self._copy_out(self.words[index] if 0 <= index < len(self.words) else "", buffer, size)

    def _open(self, path: str, handle_address: int | None, mode: int) -> int:
        if handle_address is None:
            return -1 if (content := self.files.content(path)) is None else len(content)
        result, handle = self.files.open(path, mode)
        self._store(handle_address, handle)
        return result

    def _read(self, buffer: int, length: int, handle: int) -> None:
        self.memory.write(buffer, self.files.read(handle, length))

    def _write(self, buffer: int, length: int, handle: int) -> None:
        self.files.write(handle, self.memory.read(buffer, length))

    def _close(self, handle: int) -> None:
        self.files.handles.pop(handle, None)

    def _seek(self, handle: int, offset: int, origin: int) -> int:
        return self.files.seek(handle, offset, origin)

    def _list_files(self, folder: str, extension: str, buffer: int, size: int) -> int:
        listing, count = b"", 0
        for name in self.files.list(folder, extension):
            entry = name.encode("latin-1", "replace") + b"\0"
            if len(listing) + len(entry) >= size:
                break
            listing, count = listing + entry, count + 1
        self.memory.write(buffer, listing or b"\0")
        return count

    def _load_script(self, path: str) -> int:
        """There is no bot library to parse it, so to the module it is missing."""
        if self.files.content(path) is not None:
            self.unread_scripts.add(path)
        return 0

    def _locate(self, entities: int, count: int, size: int, players: int, player_size: int) -> None:
        mask, host = self.memory.mask, self.world.host
        if size < ENTITY_BYTES or player_size < PLAYER_STATE_BYTES:
            raise Fault(f"entities of {size} bytes or clients of {player_size} are too small")
        self.memory.check(entities & mask, _within("entity count", count, MAX_ENTITIES + 1) * size)
        host["entities"], host["entity_count"], host["entity_size"] = entities & mask, count, size
        host["players"], host["player_size"] = players & mask, player_size

    def _set_configstring(self, index: int, text: str | None) -> None:
        self.configstrings[_within("configstring", index, MAX_CONFIGSTRINGS)] = text or ""

    def _get_configstring(self, index: int, buffer: int, size: int) -> None:
        text = self.configstrings.get(_within("configstring", index, MAX_CONFIGSTRINGS), "")
        self._copy_out(text, buffer, size)

    def _get_userinfo(self, client: int, buffer: int, size: int) -> None:
        self._copy_out(self.userinfo.get(_within("client", client, MAX_CLIENTS), ""), buffer, size)

    def _set_userinfo(self, client: int, text: str | None) -> None:
        self.userinfo[_within("client", client, MAX_CLIENTS)] = text or ""

    def _get_serverinfo(self, buffer: int, size: int) -> None:
        self._copy_out(self.cvars.serverinfo(), buffer, size)

    def _get_usercmd(self, client: int, address: int) -> None:
        seat = self.world.block["clients"][_within("client", client, MAX_CLIENTS)]
        self.memory.write(address, seat["command"].tobytes())

    def _get_entity_token(self, buffer: int, size: int) -> int:
        token = self._tokens[self.next_token : self.next_token + 1]
        self._copy_out("".join(token), buffer, size)
        self.next_token += len(token)
        return len(token)

    def _set_brush_model(self, entity: int, name: str) -> None:
        world, model = self.world, atoi(name[1:])
        if not name.startswith("*") or not 0 <= model < world.level.model_count:
            raise Fault(f"{name!r} is not a brush model of {world.level.name},")
        world.note([_NUMBERS["SetBrushModel"], self._index(entity), model])
        self.memory.write(entity + offset_of(ENTITY, "box"), world.model_bounds(model).tobytes())
        for field, word in (("model", model), ("is_brush_model", 1), ("contents", -1)):
            self._store(entity + offset_of(ENTITY, field), word)
        written = [(entity, ENTITY_BYTES)]
        self._through_kernel("LinkEntity", written, lambda at: native_traps.link_entity(at, entity))

    def _adjust_portal(self, entity: int, is_open: int) -> None:
        self.world.note([_NUMBERS["AdjustAreaPortalState"], self._index(entity), is_open])
        if areas := self.world.areas_of(self._word(entity)):
            pair = min(areas), max(areas)
            self._portals[pair] = self._portals.get(pair, 0) + (1 if is_open else -1)
            self.world.open_portals(self._portals)

    def _areas_connected(self, first: int, second: int) -> int:
        labels = self.world.block["area_labels"]["value"]
        if first < 0 or second < 0:
            return 0
        one, other = (labels[_within("area", area, len(labels))] for area in (first, second))
        return int(one == other)


def _length(parameter: TrapParameter, words: tuple[int, ...]) -> int:
    return parameter.length * (1 if parameter.counted_by is None else words[parameter.counted_by])


def _within(noun: str, number: int, count: int) -> int:
    if not 0 <= number < count:
        raise Fault(f"the module named {noun} {number}, which is not from 0 to {count - 1},")
    return number


_HANDLERS: dict[str, Callable[..., int | None]] = {
    "Print": Services._print,
    "Cvar_Register": Services._register,
    "Cvar_Update": Services._update,
    "Cvar_Set": Services._set_cvar,
    "Cvar_VariableIntegerValue": Services._cvar_integer,
    "Cvar_VariableStringBuffer": Services._cvar_string,
    "Argc": Services._argc,
    "Argv": Services._argv,
    "FS_FOpenFile": Services._open,
    "FS_Read": Services._read,
    "FS_Write": Services._write,
    "FS_FCloseFile": Services._close,
    "FS_Seek": Services._seek,
    "FS_GetFileList": Services._list_files,
    "SendConsoleCommand": Services._send_console_command,
    "LocateGameData": Services._locate,
    "DropClient": Services._drop_client,
    "SendServerCommand": Services._send_server_command,
    "SetConfigstring": Services._set_configstring,
    "GetConfigstring": Services._get_configstring,
    "GetUserinfo": Services._get_userinfo,
    "SetUserinfo": Services._set_userinfo,
    "GetServerinfo": Services._get_serverinfo,
    "SetBrushModel": Services._set_brush_model,
    "AdjustAreaPortalState": Services._adjust_portal,
    "AreasConnected": Services._areas_connected,
    "GetUsercmd": Services._get_usercmd,
    "GetEntityToken": Services._get_entity_token,
    "BotLibLoadSource": Services._load_script,
}
