"""Has the release 77ba31c write the files in `written/`.

    PYTHONPATH=RELEASE/src python -m tests.release.recorder

Run it only to add a file: what is there stands for what users have kept. With the same PYTHONPATH,
`pytest tests/release` shows that these tests ask nothing that the release itself did not do.
"""

import json
import pkgutil
import shlex
import shutil
from contextlib import chdir, redirect_stdout
from importlib import import_module
from pathlib import Path
from tempfile import TemporaryDirectory, TemporaryFile

import typer

from samebits.cli import main
from tests.bsp.building import yard
from tests.resources import REPOSITORY
from tests.urt.movement.toy import DATA

WRITTEN = Path(__file__).with_name("written")

DRAG = "examples/foreign/drag.py:drag --against examples/foreign/drag.csv"
SWELL = "examples/explain/swell.py:swell --against examples/explain/swell.csv"
PORTS, QVM = "examples/prove/ports.py", "examples/qvm/example.qasm"
TOY = "--qvm toy.qasm --layout toy.toml --map yard.bsp"
SEARCH = "factorio search examples/factorio/rich-iron.toml --threads 1"
AREA = "--seed 123456 --area 80,-40,112,-8"

# The other formats have their samples beside the tests of their readers, as *-v1.* or *version-1.*.
JSON_COMMANDS = {
    "verdict": f"check {DRAG} --json",
    "ablation": f"ablate {DRAG} --json",
    "capture": f"capture {PORTS}:drag --count 5 -o rows.csv --json",
    "explanation": f"explain {DRAG} --json",
    "proved": f"prove {PORTS}:drag_numpy --against {PORTS}:drag --json",
    "fixtures": "export drag.csv --to c -o rows.h --json",
    "bsp-info": "bsp info yard.bsp --json",
    "qvm-asm": f"qvm asm {QVM} -o game.qvm --json",
    "qvm-call": f"qvm call {QVM} slow_down --arg 300.0 --arg 35.0 --arg 0.05 --log --json",
    "qvm-cover": f"qvm cover examples/qvm/probes.py:slow_down --qvm {QVM} --json",
    "qvm-disasm": f"qvm disasm {QVM} length --json",
    "qvm-draft": f"qvm draft {QVM} length --json",
    "qvm-graph": f"qvm graph {QVM} length --json",
    "qvm-info": f"qvm info {QVM} --functions --json",
    "qvm-lift": f"qvm lift {QVM} slow_down --json",
    "qvm-match": f"qvm match {QVM} {QVM} --json",
    "qvm-run": f"qvm run {QVM} --cases examples/qvm/cases.jsonl",
    "qvm-strings": f"qvm strings {QVM} --json",
    "qvm-xref": f"qvm xref {QVM} ball --json",
    "urt-move": f"urt move run.txt {TOY} --json",
    "urt-diff": f"urt diff run.txt {TOY} --frames frames.csv --json",
    "factorio-cliffs": "factorio cliffs --seed 123456 --area -320,-128,-256,128 --json",
    "factorio-eval": "factorio eval elevation --seed 123456 --at 100.5,-40 --json",
    "factorio-exchange": "factorio exchange encode --seed 42 --preset rail-world --json",
    "factorio-map": "factorio map --seed 123456 --size 32 --json",
    "factorio-ore": f"factorio ore {AREA} --json",
    "factorio-probe": "factorio probe elevation --seed 7 --count 3 --json",
    "factorio-sample": f"{SEARCH} --sample 20",
    "factorio-search": f"{SEARCH} --seeds 484:485",
    "factorio-show": "factorio show terrace --json",
    "factorio-tiles": "factorio tiles --seed 123456 --area 44,-62,48,-58 --json",
}
FILE_COMMANDS = {
    "rows.rs": "export drag.csv --to rust -o rows.rs",
    "draft.py": f"qvm draft {QVM} length -o draft.py",
    "divergence.jsonl": f"urt diff run.txt {TOY} --frames frames.csv",
    "search.checkpoint": f"{SEARCH} --seeds 0:600 -o hits.jsonl --checkpoint search.checkpoint",
    "guard_of_drag.py": "explain drag.py:drag --against drag.csv --emit-test guard_of_drag.py",
}


def furnish(folder):
    """Put the commands' inputs in a folder."""
    shutil.copytree(REPOSITORY / "examples", folder / "examples")
    shutil.copytree(DATA, folder, dirs_exist_ok=True)
    shutil.copy(REPOSITORY / "examples/foreign/drag.py", folder)
    rows = (REPOSITORY / "examples/foreign/drag.csv").read_text().splitlines(keepends=True)
    (folder / "drag.csv").write_text("".join(rows[:11]))
    (folder / "yard.bsp").write_bytes(yard())
    (folder / "run.txt").write_text("2 forward\n")
    (folder / "frames.csv").write_text("vz\n1\n2\n")


def run(line):
    """The exit status and standard output of a command line."""
    with TemporaryFile("w+", encoding="utf-8") as printed, redirect_stdout(printed):
        status = main.run(shlex.split(line))
        printed.seek(0)
        return status, printed.read()


def answer(line):
    """The exit status, and the records of a command that prints JSON or JSON Lines."""
    status, text = run(line)
    records = [text] if text.startswith(("{\n", "[\n")) else text.splitlines()
    return {"status": status, "printed": [json.loads(record) for record in records]}


def command_names(package="samebits.cli.commands"):
    for member in pkgutil.iter_modules(import_module(package).__path__):
        if member.ispkg:
            yield from (f"{member.name} {n}" for n in command_names(f"{package}.{member.name}"))
        else:
            yield member.name


def parameters(name):
    """A command's arguments by position and its flags, each as `switch`, `value` or `values`."""
    command = typer.main.get_command(main._group("samebits.cli.commands", name.split()))
    for word in name.split():
        command = command.commands[word]
    found = {}
    for position, each in enumerate(command.params):
        is_option = each.param_type_name == "option"
        kind = "values" if each.multiple or each.nargs != 1 else "value"
        kind = "switch" if is_option and each.is_flag else kind
        for flag in each.opts + each.secondary_opts if is_option else [f"argument {position}"]:
            found[flag] = f"required {kind}" if each.required else kind
    return found


def _write_lines(name, records):
    lines = (f"{json.dumps(key)}: {json.dumps(value)}" for key, value in records.items())
    (WRITTEN / name).write_text("{\n" + ",\n".join(lines) + "\n}\n")


def record():
    assert REPOSITORY not in Path(main.__file__).parents, "put the release on PYTHONPATH"
    _write_lines("command-line.json", {name: parameters(name) for name in command_names()})
    with TemporaryDirectory() as folder, chdir(folder):
        furnish(Path())
        _write_lines("answers.json", {name: answer(line) for name, line in JSON_COMMANDS.items()})
        Path("divergence.jsonl").unlink()
        for name, line in FILE_COMMANDS.items():
            run(line)
            shutil.copy(name, WRITTEN)
        shutil.copy("hits.jsonl", WRITTEN)
        shutil.copytree("guard_of_drag_data", WRITTEN / "guard_of_drag_data", dirs_exist_ok=True)


if __name__ == "__main__":
    record()
