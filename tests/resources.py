"""Where tests and benchmarks find the files that the repository does not hold."""

import os
import shutil
from functools import cache
from hashlib import sha256
from pathlib import Path

REPOSITORY = Path(__file__).parents[1]
GAME_FILE_HASHES = {
    "urt434-qagame": "a589351dfe517470a1b121dd2164714987d9e4577bf00c6486e1540035d7a79d",
    "qvmd-qagame": "7544159375e0198cffe8407e8b8dc55778edccab1a8fe5ef51a28876557ec13c",
    "qvmd-cgame": "59fdce43023124c8f5329fba75d775354974a1809eb21955d878f02634580efe",
    "qvmd-ui": "2f01b3d5d278df59a2d06d50903252fdee6c6938dfe61a519eddfe463ea247ac",
    "defrag-qagame": "8cf717d2c9fab5eab061f9d6bce14c4ce6d8d6698c4dace0f17bae43986ab968",
}


class Missing(Exception):
    """The reason to skip."""


class NotDistributed(Missing):
    """Game files, or the reference data made from them. Only their want may skip a test in CI."""


def shared():
    folder = REPOSITORY.parent / "shared"
    if not (folder / "captures").is_dir():
        raise NotDistributed("the reference data is not in ../shared")
    return folder


@cache
def _qvms_by_hash(folder):
    return {sha256(path.read_bytes()).hexdigest(): path for path in Path(folder).rglob("*.qvm")}


def game_file(name):
    folder = os.environ.get("SAMEBITS_GAME_FILES")
    if not folder:
        raise NotDistributed("SAMEBITS_GAME_FILES is not set")
    if path := _qvms_by_hash(folder).get(GAME_FILE_HASHES[name]):
        return path
    raise NotDistributed(f"no .qvm file under SAMEBITS_GAME_FILES has the sha256 of {name}")


def openarena_maps():
    path = Path("/usr/share/games/openarena/baseoa/pak1-maps.pk3")
    if not path.is_file():
        raise Missing("Debian's openarena-081-maps is not installed")
    return path


def map_source(name):
    """The pk3 that has a recording's map."""
    if name != "de4th_run1":
        return openarena_maps()
    folder = os.environ.get("SAMEBITS_GAME_FILES")
    if path := folder and next(Path(folder).rglob("de4th_run1.pk3"), None):
        return path
    raise NotDistributed("de4th_run1.pk3 is not under SAMEBITS_GAME_FILES")


def ioq3ded():
    if path := shutil.which("ioq3ded") or shutil.which("ioq3ded", path="/usr/lib/ioquake3"):
        return Path(path)
    raise Missing("Debian's ioquake3-server is not installed")


def native_binaries():
    """The folder into which `shared/tools/debian-binaries` unpacked Debian's packages."""
    folder = os.environ.get("SAMEBITS_NATIVE_BINARIES")
    if not folder or not Path(folder, "cross").is_dir():
        raise NotDistributed("SAMEBITS_NATIVE_BINARIES does not name the reference data's binaries")
    return Path(folder)
