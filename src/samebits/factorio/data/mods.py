"""Finding mods, and the order in which the game loads them."""

import operator
import re
import zipfile
import zlib
from collections.abc import Iterable, Iterator, Mapping
from contextlib import closing, contextmanager
from dataclasses import dataclass
from functools import cached_property
from graphlib import CycleError, TopologicalSorter
from pathlib import Path

from samebits.factorio.data.model import Unchecked
from samebits.factorio.versions import mismatch, version_key
from samebits.support.errors import BadInput
from samebits.support.files import MIB, parse_json, read_bytes, read_json, record_fields

FILE_LIMIT = 64 * MIB
EXPANSION = frozenset({"elevated-rails", "quality", "recycler", "space-age"})

_DEPENDENCY = re.compile(r"(!|\?|\(\?\)|~|\+)?([^<>=]+)(?:(<=|>=|<|>|=)\s*([\d.]+))?")
_COMPARISONS = {
    "<": operator.lt,
    "<=": operator.le,
    "=": operator.eq,
    ">=": operator.ge,
    ">": operator.gt,
}
_ZIP_ERRORS = (zipfile.BadZipFile, zlib.error, EOFError, NotImplementedError, RuntimeError, OSError)


class ModFiles:
    """The files of one mod, in a folder or a zip. Nothing outside the mod can be read."""

    def __init__(self, path: Path) -> None:
        self.path = path
        self._zip: zipfile.ZipFile | None = None

    def close(self) -> None:
        """A pack can hold more zips than a process may keep open. The next read opens it again."""
        if self._zip:
            self._zip.close()
        self._zip = None

    def read(self, name: str) -> bytes | None:
        if self.path.is_dir():
            file = (self.path / name).resolve()
            inside = file.is_relative_to(self.path.resolve()) and file.is_file()
            return read_bytes(file, limit=FILE_LIMIT) if inside else None
        if name not in self._members:
            return None
        if self._members[name].file_size > FILE_LIMIT:
            raise BadInput(f"{self.path}: {name} is over the limit of {FILE_LIMIT // MIB} MiB")
        with self._archive() as archive, archive.open(self._members[name]) as member:
            return member.read(FILE_LIMIT)

    def lua_files(self) -> list[str]:
        if self.path.is_dir():
            return [file.relative_to(self.path).as_posix() for file in self.path.rglob("*.lua")]
        return [name for name in self._members if name.endswith(".lua")]

    @contextmanager
    def _archive(self) -> Iterator[zipfile.ZipFile]:
        try:
            self._zip = self._zip or zipfile.ZipFile(self.path)
            yield self._zip
        except (*_ZIP_ERRORS, ValueError) as error:
            raise BadInput(f"{self.path}: not a readable zip ({error})") from None

    @cached_property
    def _members(self) -> dict[str, zipfile.ZipInfo]:
        with self._archive() as archive:
            members = {each.filename.replace("\\", "/"): each for each in archive.infolist()}
        infos = [name for name in members if re.fullmatch(r"([^/]+/)?info\.json", name)]
        root = min(infos, key=len, default="").removesuffix("info.json")
        return {name[len(root) :]: each for name, each in members.items() if name.startswith(root)}


@dataclass(frozen=True)
class Dependency:
    kind: str
    """Empty or "~" for a required mod, "!" for a conflict; any other is optional."""
    name: str
    comparison: str | None
    version: str

    def accepts(self, version: str) -> bool:
        return not self.comparison or bool(
            _COMPARISONS[self.comparison](version_key(version), version_key(self.version))
        )


@dataclass(frozen=True)
class Mod:
    name: str
    version: str
    path: Path
    dependencies: tuple[Dependency, ...]
    features: frozenset[str]
    built_in: bool
    game_version: str | None
    """The series that it is written for, such as "2.0", if it says."""


def natural_key(name: str) -> tuple[list[str], str]:
    """Sorts "mod2" before "Mod10"."""
    parts = re.split(r"(\d+)", name.lower())
    return [part.zfill(20) if part.isdigit() else part for part in parts], name


def enabled_mods(game: Path, folder: Path | None, *, expansion: bool) -> list[Mod]:
    """The mods to run, in order: core, then by depth of dependencies and natural order."""
    found = _mods_in(game, built_in=True)
    listed: dict[str, Unchecked] = {}
    if folder is not None:
        if (folder / "info.json").is_file():
            raise BadInput(f"{folder} is one mod", hint="Give the folder that holds it.")
        found += _mods_in(folder, built_in=False)
        listed = _mod_list(folder / "mod-list.json")
    chosen: dict[str, Mod] = {}
    # The highest version comes last and wins; a folder beats a zip of the same version.
    for mod in sorted(found, key=lambda mod: (version_key(mod.version), mod.path.is_dir())):
        entry = listed.get(mod.name, {})
        wanted = entry.get("enabled", True) not in (False, "false")
        pinned = version_key(str(entry.get("version", mod.version)))
        if wanted and pinned == version_key(mod.version):
            chosen[mod.name] = mod
    if "base" in chosen and version_key(chosen["base"].version) < (2,):
        version = chosen["base"].version
        raise BadInput(f"{game} holds Factorio {version}, and maps from before 2.0 are not drawn")
    _check_listed(listed, chosen, folder)
    if not expansion:
        chosen = {name: mod for name, mod in chosen.items() if name not in EXPANSION}
    return _in_load_order(chosen)


def _mods_in(folder: Path, *, built_in: bool) -> list[Mod]:
    return [
        _read_mod(path, built_in)
        for path in sorted(folder.iterdir())
        if not path.name.startswith(".")
        and ((path / "info.json").is_file() or (path.suffix.lower() == ".zip" and not built_in))
    ]


def _read_mod(path: Path, built_in: bool) -> Mod:
    place = f"{path}/info.json"
    with closing(ModFiles(path)) as files:
        content = files.read("info.json")
    if content is None:
        raise BadInput(f"{path}: not a mod, as it has no info.json")
    # Authors' names come in any encoding, and nothing that is read here needs them.
    info = parse_json(content.decode("utf-8-sig", "replace"), place)
    with record_fields(place):
        name = info["name"]
        if not re.fullmatch(r"[^/\\]+", name):
            raise ValueError(f"{name!r} cannot name a mod")
        needs = info.get("dependencies", [] if name in ("core", "base") else ["base"])
        return Mod(
            name=name,
            version=str(info.get("version", "0.0.0")),
            path=path,
            dependencies=tuple(map(_dependency, [needs] if isinstance(needs, str) else needs)),
            features=frozenset(
                key.removesuffix("_required")
                for key, value in info.items()
                if key.endswith("_required") and value
            ),
            built_in=built_in,
            game_version=str(info["factorio_version"]) if "factorio_version" in info else None,
        )


def _dependency(text: str) -> Dependency:
    if not (parts := _DEPENDENCY.fullmatch(text.strip())):
        raise ValueError(f"{text!r} is not a dependency")
    return Dependency(parts[1] or "", parts[2].strip(), parts[3], parts[4] or "")


def _mod_list(path: Path) -> dict[str, Unchecked]:
    if not path.is_file():
        return {}
    content = read_json(path, limit=FILE_LIMIT)
    with record_fields(str(path)):
        return {str(entry["name"]): entry for entry in content["mods"]}


def _check_listed(
    listed: Mapping[str, Unchecked], chosen: Mapping[str, Mod], folder: Path | None
) -> None:
    for name, entry in listed.items():
        if entry.get("enabled") in (True, "true") and name not in chosen:
            version = f" {entry['version']}" if "version" in entry else ""
            raise BadInput(
                f"{folder}: mod-list.json enables {name}{version}, which is not there",
                hint="Add the mod or disable it, since the map may depend on it.",
            )
    if "core" not in chosen:
        raise BadInput(f"{folder}: mod-list.json cannot disable core")


def other_series(mod: Mod, enabled: Mapping[str, Mod]) -> str | None:
    """A sentence if the mod is for another series of the game, which would refuse it."""
    if mod.built_in or mod.game_version is None or "base" not in enabled:
        return None
    return mismatch(f"mod {mod.name} is for", mod.game_version, enabled["base"].version)


def _predecessors(mod: Mod, enabled: Mapping[str, Mod]) -> Iterable[str]:
    for need in mod.dependencies:
        other = enabled.get(need.name)
        if other is None:
            if need.kind in ("", "~"):
                raise BadInput(
                    f"mod {mod.name} needs {need.name}, which is missing or disabled",
                    other_series(mod, enabled),
                )
        elif need.kind == "!":
            raise BadInput(f"mod {mod.name} cannot be used with {need.name}", hint="Disable one.")
        elif not need.accepts(other.version):
            raise BadInput(
                f"mod {mod.name} needs {need.name} {need.comparison} {need.version}, "
                f"but the version here is {other.version}",
                other_series(mod, enabled),
            )
        elif need.kind != "~":
            yield need.name


def _in_load_order(enabled: Mapping[str, Mod]) -> list[Mod]:
    graph = {name: list(_predecessors(mod, enabled)) for name, mod in enabled.items()}
    depth: dict[str, int] = {}
    try:
        for name in TopologicalSorter(graph).static_order():
            depth[name] = 1 + max((depth[other] for other in graph[name]), default=0)
    except CycleError as error:
        raise BadInput(f"mods depend on each other: {' -> '.join(error.args[1])}") from None
    depth["core"] = 0
    return sorted(enabled.values(), key=lambda mod: (depth[mod.name], natural_key(mod.name)))
