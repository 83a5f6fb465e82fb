"""What rustc must be told about the crate that a file belongs to.

Cargo builds the package as it is on disk, which builds its dependencies and runs its build script.
From its answers we call rustc ourselves, on a copy of the crate's files.
"""

import json
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import TypedDict

from samebits.codegen.toolchains import CARGO
from samebits.ports.languages.builds import run_compiler

_LIBRARIES = {"lib", "rlib", "dylib", "proc-macro"}


@dataclass(frozen=True)
class Crate:
    root: Path
    edition: str = "2021"
    flags: tuple[str, ...] = ()
    environment: Mapping[str, str] = field(default_factory=dict)
    dependencies: tuple[Path, ...] = ()


class _Target(TypedDict):
    name: str
    kind: list[str]
    src_path: str
    edition: str


class _Message(TypedDict):
    """The fields that we read, of both kinds: a built crate, and a build script's result."""

    reason: str
    package_id: str
    target: _Target
    filenames: list[str]
    features: list[str]
    cfgs: list[str]
    env: list[tuple[str, str]]
    out_dir: str


def cargo_crate(path: Path) -> Crate | None:
    """The crate whose folder holds the file, if a Cargo package has one."""
    manifest = next(filter(Path.is_file, (each / "Cargo.toml" for each in path.parents)), None)
    if manifest is None:
        return None

    def cargo(*words: str) -> bytes:
        command = [*CARGO.command(f"the package of {path.name}"), *words]
        return run_compiler(command, manifest.parent, str(manifest))

    packages = json.loads(cargo("metadata", "--format-version=1", "--no-deps"))["packages"]
    package = next(
        (each for each in packages if Path(each["manifest_path"]).resolve() == manifest), None
    )
    targets: list[_Target] = package["targets"] if package else []
    near = [
        each
        for each in targets
        if _root(each).parent in path.parents and each["kind"] != ["custom-build"]
    ]
    if not package or not near:
        return None
    target = min(
        near, key=lambda each: (_root(each) != path, -len(_root(each).parts), not _is_library(each))
    )
    kind = target["kind"][0]
    selection = (
        f"--{kind}={target['name']}" if kind in ("bin", "example", "test", "bench") else "--lib"
    )
    messages: list[_Message] = [
        json.loads(line)
        for line in cargo("build", "--quiet", selection, "--message-format=json").splitlines()
        if line.startswith(b"{")
    ]
    names = {package["id"]: ""}
    if package["dependencies"]:
        host = cargo("version", "--verbose").decode().partition("host: ")[2].split()[0]
        nodes = json.loads(cargo("metadata", "--format-version=1", f"--filter-platform={host}"))[
            "resolve"
        ]["nodes"]
        names |= {
            each["pkg"]: each["name"]
            for node in nodes
            if node["id"] == package["id"]
            for each in node["deps"]
        }
    environment = {"CARGO_MANIFEST_DIR": str(manifest.parent)}
    environment |= {f"CARGO_PKG_{key.upper()}": package[key] for key in ("name", "version")}
    return _crate(target, package["id"], names, messages, environment)


def _root(target: _Target) -> Path:
    return Path(target["src_path"]).resolve()


def _is_library(target: _Target) -> bool:
    return bool(_LIBRARIES.intersection(target["kind"]))


def _crate(
    target: _Target,
    package: str,
    names: Mapping[str, str],
    messages: list[_Message],
    environment: dict[str, str],
) -> Crate:
    """`names` has the name by which the crate knows each package that it may use."""
    flags, externs, built = [], {}, []
    for message in messages:
        if message["reason"] == "build-script-executed" and message["package_id"] == package:
            flags += [f"--cfg={each}" for each in message["cfgs"]]
            environment |= {
                "OUT_DIR": message["out_dir"],
                **dict(message["env"]),
            }
        elif message["reason"] != "compiler-artifact":
            continue
        elif _root(message["target"]) == _root(target):
            flags += [f'--cfg=feature="{each}"' for each in message["features"]]
        elif _is_library(message["target"]):
            built.append(
                file := Path(min(message["filenames"], key=lambda each: not each.endswith(".rlib")))
            )
            if message["package_id"] in names:
                externs[
                    names[message["package_id"]] or message["target"]["name"].replace("-", "_")
                ] = file
    flags += [f"--extern={name}={file}" for name, file in externs.items()]
    flags += [f"-Ldependency={folder}" for folder in {file.parent for file in built}]
    return Crate(
        _root(target), target["edition"], tuple(sorted(flags)), environment, tuple(sorted(built))
    )
