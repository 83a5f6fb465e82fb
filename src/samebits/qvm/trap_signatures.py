"""What each trap takes. Every engine checks and decodes a trap's arguments by this one table."""

from collections.abc import Mapping
from enum import IntEnum
from typing import NamedTuple

VECTOR_BYTES, TRACE_BYTES, USERCMD_BYTES, VM_CVAR_BYTES = 12, 56, 24, 272
ENTITY_BYTES = 516
"""The start of an entity, which the engine shares with the module. The rest is the module's."""


class Use(IntEnum):
    WORD = 0
    """An integer or a float. Every other use is a pointer."""
    READ = 1
    WRITE = 2
    TEXT = 3
    """A string that ends with a zero byte."""
    ENTITY = 4
    """Read and written."""


class TrapParameter(NamedTuple):
    name: str
    use: Use = Use.WORD
    length: int = 0
    """The bytes behind a pointer, or those of one item if `counted_by` is given."""
    counted_by: int | None = None
    """Which argument says how many items there are."""
    may_be_null: bool = False


Signature = tuple[TrapParameter, ...]


def _words(*names: str) -> Signature:
    return tuple(map(TrapParameter, names))


def _text(name: str, *, may_be_null: bool = False) -> TrapParameter:
    return TrapParameter(name, Use.TEXT, may_be_null=may_be_null)


def _vector(name: str, *, may_be_null: bool = False) -> TrapParameter:
    return TrapParameter(name, Use.READ, VECTOR_BYTES, may_be_null=may_be_null)


def _buffer(position: int, use: Use = Use.WRITE) -> Signature:
    """A pointer at this position among the arguments, and then its size."""
    return TrapParameter("buffer", use, 1, position + 1), TrapParameter("size")


def _filled(source: TrapParameter) -> Signature:
    return TrapParameter("destination", Use.WRITE, 1, 2), source, TrapParameter("size")


_ENTITY = TrapParameter("entity", Use.ENTITY, ENTITY_BYTES)
_VM_CVAR = TrapParameter("cvar", Use.WRITE, VM_CVAR_BYTES)
_BOX = _vector("mins"), _vector("maxs")
_TWO_POINTS = _vector("first"), _vector("second")
_MATRIX_BYTES = 3 * VECTOR_BYTES

SIGNATURES: Mapping[str, Signature] = {
    **dict.fromkeys(("sin", "cos", "sqrt", "floor", "ceil", "acos"), _words("x")),
    "atan2": _words("y", "x"),
    "memset": _filled(TrapParameter("byte")),
    "memcpy": _filled(TrapParameter("source", Use.READ, 1, 2)),
    "strncpy": _filled(_text("source")),
    "SnapVector": (TrapParameter("vector", Use.WRITE, VECTOR_BYTES),),
    "MatrixMultiply": (
        TrapParameter("left", Use.READ, _MATRIX_BYTES),
        TrapParameter("right", Use.READ, _MATRIX_BYTES),
        TrapParameter("product", Use.WRITE, _MATRIX_BYTES),
    ),
    "AngleVectors": (
        _vector("angles"),
        *(
            TrapParameter(name, Use.WRITE, VECTOR_BYTES, may_be_null=True)
            for name in ("forward", "right", "up")
        ),
    ),
    "PerpendicularVector": (TrapParameter("result", Use.WRITE, VECTOR_BYTES), _vector("normal")),
    "Print": (_text("text"),),
    "Error": (_text("text"),),
    "Milliseconds": (),
    # The rest are the game module's. The other modules use some of the names for other things.
    "Cvar_Register": (
        _VM_CVAR._replace(may_be_null=True),
        _text("name"),
        _text("default"),
        TrapParameter("flags"),
    ),
    "Cvar_Update": (_VM_CVAR,),
    "Cvar_Set": (_text("name"), _text("value", may_be_null=True)),
    "Cvar_VariableIntegerValue": (_text("name"),),
    "Cvar_VariableStringBuffer": (_text("name"), *_buffer(1)),
    "Argc": (),
    "Argv": (TrapParameter("index"), *_buffer(1)),
    "FS_FOpenFile": (
        _text("path"),
        TrapParameter("handle", Use.WRITE, 4, may_be_null=True),
        TrapParameter("mode"),
    ),
    "FS_Read": (*_buffer(0), TrapParameter("handle")),
    "FS_Write": (*_buffer(0, Use.READ), TrapParameter("handle")),
    "FS_FCloseFile": _words("handle"),
    "FS_Seek": _words("handle", "offset", "origin"),
    "FS_GetFileList": (_text("folder"), _text("extension"), *_buffer(2)),
    "SendConsoleCommand": (TrapParameter("when"), _text("text")),
    "LocateGameData": _words("entities", "count", "entity_size", "clients", "client_size"),
    "DropClient": (TrapParameter("client"), _text("reason")),
    "SendServerCommand": (TrapParameter("client"), _text("text")),
    "SetConfigstring": (TrapParameter("index"), _text("text", may_be_null=True)),
    "GetConfigstring": (TrapParameter("index"), *_buffer(1)),
    "GetUserinfo": (TrapParameter("client"), *_buffer(1)),
    "SetUserinfo": (TrapParameter("client"), _text("text", may_be_null=True)),
    "GetServerinfo": _buffer(0),
    "SetBrushModel": (_ENTITY, _text("name")),
    "Trace": (
        TrapParameter("result", Use.WRITE, TRACE_BYTES),
        _vector("start"),
        _vector("mins", may_be_null=True),
        _vector("maxs", may_be_null=True),
        _vector("end"),
        *_words("skip", "mask"),
    ),
    "PointContents": (_vector("point"), TrapParameter("skip")),
    "InPVS": _TWO_POINTS,
    "InPVSIgnorePortals": _TWO_POINTS,
    "AdjustAreaPortalState": (_ENTITY, TrapParameter("open")),
    "AreasConnected": _words("first", "second"),
    "LinkEntity": (_ENTITY,),
    "UnlinkEntity": (_ENTITY,),
    "EntitiesInBox": (*_BOX, TrapParameter("list", Use.WRITE, 4, 3), TrapParameter("most")),
    "EntityContact": (*_BOX, _ENTITY),
    "GetUsercmd": (TrapParameter("client"), TrapParameter("command", Use.WRITE, USERCMD_BYTES)),
    "GetEntityToken": _buffer(0),
    "RealTime": (TrapParameter("time", Use.WRITE, 36, may_be_null=True),),
    "AAS_Initialized": (),
    "BotLibLoadSource": (_text("path"),),
}

MOST_PARAMETERS = max(map(len, SIGNATURES.values()))
