"""Running a game module of our own in Debian's ioq3ded."""

import subprocess
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import NamedTuple

INTERPRETER, JIT = 1, 2

# `load` fills a buffer from the file "in", and `save` writes a buffer as the file "out".
FILE_FUNCTIONS = "".join(
    f"""
.string {name}_name "{file}"
{name}: ENTER 24
    CONST {name}_name ARG 8 LOCAL 20 ARG 12 CONST {mode} ARG 16 CONST trap_FS_FOpenFile CALL POP
    LOCAL @args LOAD4 ARG 8 LOCAL @args+4 LOAD4 ARG 12 LOCAL 20 LOAD4 ARG 16 CONST {trap} CALL POP
    LOCAL 20 LOAD4 ARG 8 CONST trap_FS_FCloseFile CALL POP
    PUSH LEAVE
"""
    for name, file, mode, trap in (
        ("load", "in", 0, "trap_FS_Read"),
        ("save", "out", 1, "trap_FS_Write"),
    )
)


class Run(NamedTuple):
    printed: str
    saved: bytes


def run_game(executable, image, level, *, mode=JIT, given=b""):
    """Start the map whose bytes are `level`, which calls vmMain with command 0, and quit."""
    with TemporaryDirectory() as folder:
        root = Path(folder)
        files = {"vm/qagame.qvm": image.content, "maps/m.bsp": level, "default.cfg": b"\n"}
        for name, content in {**files, "in": given}.items():
            (root / "t" / name).parent.mkdir(parents=True, exist_ok=True)
            (root / "t" / name).write_bytes(content)
        settings = {
            "net_enabled": 0,
            "dedicated": 1,
            "com_basegame": "t",
            "fs_basepath": root,
            "fs_homepath": root / "home",
            "bot_enable": 0,
            "vm_game": mode,
        }
        options = [str(part) for pair in settings.items() for part in ("+set", *pair)]
        done = subprocess.run(
            [executable, *options, "+map", "m", "+quit"],
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            text=True,
            errors="replace",
            timeout=120,
        )
        saved = root / "home" / "t" / "out"
        return Run(done.stdout, saved.read_bytes() if saved.exists() else b"")
