"""The process that runs mods' Lua. It reads a pickled `Job` and writes JSON Lines.

A process of its own can be stopped at the time limit even inside one long library call, and a
crash of the interpreter costs only an error message.
"""

import faulthandler
import json
import pickle
import sys
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from lupa import lua52

from samebits.factorio.data.mod_settings import SETTING_TYPES, startup_settings
from samebits.factorio.data.mods import ModFiles
from samebits.factorio.data.prototypes import FIELDS_BY_TYPE, PLACEABLE_FIELDS, table
from samebits.factorio.data.stage import LUA_FOLDER, Job, draftsman_folder
from samebits.support.errors import BadInput
from samebits.support.files import MIB

_FEATURES = (
    *("expansion", "expansion_shaders", "freezing", "quality", "rail_bridges"),
    *("segmented_units", "space_travel", "spoiling"),
)


def _send(**message: Any) -> None:
    print(json.dumps(message), flush=True)


def _text(data: bytes) -> str:
    return data.decode(errors="replace")


def _refuse_attribute(*_: object) -> None:
    raise AttributeError("Python objects are closed to Lua")


def _for_lua(lua: Any, value: Any) -> Any:
    if isinstance(value, Mapping):
        return lua.table_from({_for_lua(lua, k): _for_lua(lua, v) for k, v in value.items()})
    if isinstance(value, list | tuple):
        return lua.table_from([_for_lua(lua, item) for item in value])
    return value.encode(errors="replace") if isinstance(value, str) else value


def _chunk_paths() -> dict[str, Path]:
    borrowed = draftsman_folder() / "compatibility"
    ours = {path.stem: path for path in LUA_FOLDER.glob("*.lua")}
    return ours | {"serpent": borrowed / "serpent.lua", "defines": borrowed / "defines" / "2.1.lua"}


class _Stages:
    def __init__(self, job: Job) -> None:
        self._job = job
        self._files = {mod.name: ModFiles(mod.path) for mod in job.mods}

    def _read_file(self, mod: bytes, path: bytes) -> tuple[bytes | None, bytes | None]:
        """The content and a problem. An exception would hand Lua a Python object."""
        try:
            files = self._files.get(_text(mod))
            content = files.read(_text(path)) if files else None
        except Exception as error:
            return None, str(error).encode(errors="replace")
        return content and content.removeprefix(b"\xef\xbb\xbf"), None

    def _announce(self, mod: bytes, path: bytes) -> None:
        for files in self._files.values():
            files.close()
        _send(running=[_text(mod), _text(path)])

    def run(self, stage: str, fields: Mapping[str, Any], startup: Any) -> dict[str, Any]:
        """Run one stage in a new Lua state, as the game does."""
        lua = lua52.LuaRuntime(
            encoding=None,
            register_eval=False,
            register_builtins=False,
            unpack_returned_tuples=True,
            attribute_filter=_refuse_attribute,
            max_memory=int(self._job.memory_limit * MIB),
        )
        mods = self._job.mods
        features = {feature for mod in mods for feature in mod.features}
        host = {"read_file": self._read_file, "announce": self._announce}
        job = {
            "stage": stage,
            "order": [mod.name for mod in mods],
            "mods": {mod.name: mod.version for mod in mods if mod.name != "core"},
            "built_in": {mod.name: mod.built_in for mod in mods},
            "feature_flags": {feature: feature in features for feature in _FEATURES},
            "settings": None if startup is None else {"startup": startup},
            "fields_by_type": {kind: names or True for kind, names in fields.items()},
            "placeable_fields": PLACEABLE_FIELDS,
        }
        chunks = {name: lua.compile(path.read_bytes()) for name, path in _chunk_paths().items()}
        succeeded, text = chunks["sandbox"](*(_for_lua(lua, it) for it in (host, job, chunks)))
        if not succeeded:
            raise BadInput(_text(text))
        result: dict[str, Any] = json.loads(_text(text))
        result["raw"] = {
            kind: {name: json.loads(each) for name, each in table(prototypes).items()}
            for kind, prototypes in table(result["raw"]).items()
        }
        return result


def main() -> None:
    job: Job = pickle.load(sys.stdin.buffer)
    # Ends an endless loop even if the parent, which keeps the time, was killed.
    faulthandler.dump_traceback_later(job.time_limit + 5, exit=True)
    stages = _Stages(job)
    try:
        declared = stages.run("settings", dict.fromkeys(SETTING_TYPES), None)["raw"]
        _send(result=stages.run("data", FIELDS_BY_TYPE, startup_settings(declared, job.choices)))
    except MemoryError:
        _send(error="not enough memory")
    except (BadInput, lua52.LuaError, TypeError) as error:
        _send(error=str(error))


if __name__ == "__main__":
    main()
