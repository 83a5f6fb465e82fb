"""What the sandbox asks of Python: compression, JSON, `string.pack` and rewriting source.

A Python object in Lua's hands would be a way out of the sandbox. So a service takes and returns
only strings and numbers, and gives nil where it would raise. Its memory does not count towards
Lua's limit, so it has limits of its own.
"""

import base64
import json
import zlib
from collections.abc import Callable
from functools import cache

from lupa import lua54

from samebits.factorio.data.constructors import with_key_order
from samebits.support.files import MIB

Plain = bytes | int | float | None
Service = Callable[..., Plain | tuple[Plain, ...]]

# Several times the largest Lua file of the game, and at worst a few hundred MiB once parsed.
_TEXT_LIMIT = 4 * MIB
_BYTES_LIMIT = 64 * MIB


def _guarded(service: Service, limit: int) -> Service:
    def call(*arguments: object) -> Plain | tuple[Plain, ...]:
        is_plain = all(isinstance(each, bytes | int | float) for each in arguments)
        size = sum(len(each) for each in arguments if isinstance(each, bytes))
        try:
            return service(*arguments) if is_plain and size <= limit else None
        except Exception:
            return None

    return call


def _inflate(text: bytes) -> bytes | None:
    inflater = zlib.decompressobj()
    content = inflater.decompress(base64.b64decode(text), _BYTES_LIMIT)
    return content if inflater.eof else None


def _lua_literal(value: object) -> str:
    match value:
        case dict():
            fields = (f"[{_lua_literal(key)}]={_lua_literal(it)}" for key, it in value.items())
            return "{" + ",".join(fields) + "}"
        case list():
            return "{" + ",".join(map(_lua_literal, value)) + "}"
        case str():
            return '"' + "".join(f"\\{byte:03}" for byte in value.encode()) + '"'
        case None:
            return "nil"
    return json.dumps(value, allow_nan=False)


@cache
def _packer() -> Service:
    """The game took `string.pack` and its two companions from a later Lua, and so do we."""
    lua = lua54.LuaRuntime(encoding=None, max_memory=4 * _BYTES_LIMIT)
    call: Service = lua.eval("function(name, ...) return pcall(string[name], ...) end")
    return call


def _pack(name: bytes, *arguments: Plain) -> Plain | tuple[Plain, ...]:
    return _packer()(name, *arguments) if name in (b"pack", b"unpack", b"packsize") else None


SERVICES: dict[str, Service] = {
    "with_key_order": _guarded(with_key_order, _TEXT_LIMIT),
    "json_as_lua": _guarded(lambda text: _lua_literal(json.loads(text)).encode(), _TEXT_LIMIT),
    "deflate": _guarded(lambda text: base64.b64encode(zlib.compress(text, 9)), _BYTES_LIMIT),
    "inflate": _guarded(_inflate, _BYTES_LIMIT),
    "lower": _guarded(lambda text: text.decode().lower().encode(), _BYTES_LIMIT),
    "pack": _guarded(_pack, _BYTES_LIMIT),
}
