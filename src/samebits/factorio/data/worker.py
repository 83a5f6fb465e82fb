"""The process that runs mods' Lua. It reads a pickled `Job` and writes JSON Lines.

A process of its own can be stopped at the time limit even inside one long library call, and a
crash of the interpreter costs only an error message.
"""

import faulthandler
import json
import pickle
import sys
from collections.abc import Mapping

from lupa import lua52

from samebits.factorio.data.constructors import with_key_order
from samebits.factorio.data.lua_services import SERVICES
from samebits.factorio.data.mod_settings import SETTING_TYPES, startup_settings
from samebits.factorio.data.model import Unchecked
from samebits.factorio.data.mods import ModFiles
from samebits.factorio.data.prototypes import FIELDS_BY_TYPE, PLACEABLE_FIELDS, table
from samebits.factorio.data.stage import LUA_FOLDER, Job, draftsman_folder
from samebits.factorio.versions import Version, version_key
from samebits.support.errors import BadInput
from samebits.support.files import MIB

_FIRST_WITH_STAGE_NAME = (2, 1, 7)
# Since then `require` runs a module once in a stage, and not once for each file that the game runs.
_FIRST_TO_SHARE_MODULES = (2, 1, 0)
_FEATURES = (
    *("expansion", "expansion_shaders", "freezing", "quality", "rail_bridges"),
    *("segmented_units", "space_travel", "spoiling"),
)


def _send(**message: object) -> None:
    print(json.dumps(message), flush=True)


def _text(data: bytes) -> str:
    return data.decode(errors="replace")


def _refuse_attribute(*_: object) -> None:
    raise AttributeError("Python objects are closed to Lua")


def _for_lua(lua: lua52.LuaRuntime, value: object) -> object:
    if isinstance(value, Mapping):
        return lua.table_from({_for_lua(lua, k): _for_lua(lua, v) for k, v in value.items()})
    if isinstance(value, list | tuple):
        return lua.table_from([_for_lua(lua, item) for item in value])
    return value.encode(errors="replace") if isinstance(value, str) else value


def _chunks(version: Version) -> dict[str, bytes]:
    borrowed = draftsman_folder() / "compatibility"
    defines = borrowed / "defines" / ("2.0.lua" if version < (2, 1) else "2.1.lua")
    return {path.stem: path.read_bytes() for path in LUA_FOLDER.glob("*.lua")} | {
        "serpent": (borrowed / "serpent.lua").read_bytes(),
        "defines": with_key_order(defines.read_bytes()),
    }


class _Stages:
    def __init__(self, job: Job) -> None:
        self._job = job
        base = next((mod.version for mod in job.mods if mod.name == "base"), "2.1")
        self._version = version_key(base)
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

    def run(self, stage: str, fields: Mapping[str, object], startup: object) -> Unchecked:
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
        host = {"read_file": self._read_file, "announce": self._announce, **SERVICES}
        job = {
            "stage": stage,
            "has_stage_name": self._version >= _FIRST_WITH_STAGE_NAME,
            "shares_modules": self._version >= _FIRST_TO_SHARE_MODULES,
            "order": [mod.name for mod in mods],
            "mods": {mod.name: mod.version for mod in mods if mod.name != "core"},
            "built_in": {mod.name: mod.built_in for mod in mods},
            "feature_flags": {feature: feature in features for feature in _FEATURES},
            "settings": None if startup is None else {"startup": startup},
            "fields_by_type": {kind: names or True for kind, names in fields.items()},
            "placeable_fields": PLACEABLE_FIELDS,
        }
        chunks = {name: lua.compile(text) for name, text in _chunks(self._version).items()}
        succeeded, text = chunks["sandbox"](*(_for_lua(lua, it) for it in (host, job, chunks)))
        if not succeeded:
            raise MemoryError if text is None else BadInput(_text(text))
        result = json.loads(_text(text))
        raw = {
            kind: {name: json.loads(each) for name, each in table(prototypes).items()}
            for kind, prototypes in table(result["raw"]).items()
        }
        return {"raw": raw, "changed_by": result["changed_by"]}


def main() -> None:
    job: Job = pickle.load(sys.stdin.buffer)
    # Ends an endless loop where a killed parent cannot take this process with it, as on Windows.
    faulthandler.dump_traceback_later(job.time_limit + 5, exit=True)
    stages = _Stages(job)
    try:
        declared = stages.run("settings", dict.fromkeys(SETTING_TYPES), None)["raw"]
        _send(result=stages.run("data", FIELDS_BY_TYPE, startup_settings(declared, job.choices)))
    except MemoryError:
        _send(out_of_memory=True)
    except (BadInput, lua52.LuaError, TypeError) as error:
        _send(error=str(error))


if __name__ == "__main__":
    main()
