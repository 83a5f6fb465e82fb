"""`urt export`. It needs the game's QVM, and nothing that it writes is kept."""

import gzip
import json
import os
import re
import shutil
import struct
import subprocess
from hashlib import sha256

import pytest

from samebits.codegen import toolchains
from samebits.codegen.toolchains import ProgramFailed
from samebits.qvm import load_image
from samebits.qvm.analysis.names_toml import format_names_toml
from samebits.urt.export.exporter import export_movement, run_tests
from samebits.urt.layouts import NAMES, address_of
from tests.resources import REPOSITORY

CAPTURED_FRAMES = 4310
MODES = ["ground", "air", "water", "ladder", "ledge", "slide", "spectator", "noclip", "dead"]


@pytest.fixture(scope="module")
def qvm(game_file):
    return game_file("urt434-qagame")


@pytest.fixture(scope="module")
def captures(shared):
    return sorted((shared / "captures" / "qvm" / "pmove").iterdir())


@pytest.fixture(scope="module", params=["rust", "c"])
def exported(request, qvm, captures, program, tmp_path_factory):
    program("rustc" if request.param == "rust" else "cc")
    folder = tmp_path_factory.mktemp("a folder") / "movement"
    return folder, export_movement(load_image(qvm), request.param, folder, captures=captures)


def test_every_recorded_and_captured_frame_matches(exported):
    _, export = exported
    assert (export.same, export.difference) == (True, None)
    assert export.frames > CAPTURED_FRAMES + 4000


def test_each_mode_is_a_module_with_no_memory(exported):
    folder, _ = exported
    sources = {path.stem: path.read_text() for path in (folder / "src").iterdir()}
    assert all(re.search(rf"{mode}(_move)?\(", sources[mode]) for mode in MODES)
    assert not re.search(r"\b(unsafe|vm|memory|sp|F32|I32)\b", "".join(sources.values()))


def test_its_own_build_passes_without_warnings(exported, program, tmp_path):
    folder, export = exported
    copy = shutil.copytree(folder, tmp_path / "copy")
    if export.language == "c":
        commands = [[program("make"), "test", "CFLAGS=-Wall -Wextra -Wpedantic -Werror"]]
    else:
        cargo = [program("cargo"), "--offline"]
        commands = [[*cargo, "test", "--", "--nocapture"]]
        if shutil.which("cargo-clippy"):
            commands.insert(0, [*cargo, "clippy", "--all-targets"])
    for command in commands:
        environment = os.environ | {"RUSTFLAGS": "-Dwarnings"}
        done = subprocess.run(command, cwd=copy, env=environment, capture_output=True, text=True)
        assert done.returncode == 0, done.stderr
    assert f"{export.frames} frames match" in done.stdout


def test_its_test_notices_a_change_of_one_bit(exported, tmp_path):
    folder, export = exported
    copy = shutil.copytree(folder, tmp_path / "copy")
    (air,) = copy.glob("src/air.*")
    air.write_text(air.read_text().replace("push_off = 100.0", "push_off = 100.00001"))
    with pytest.raises(ProgramFailed, match=r"frame \d+: "):
        run_tests(export.language, copy)


def test_without_a_compiler_it_is_written_and_the_verdict_is_open(qvm, cli, monkeypatch, tmp_path):
    monkeypatch.setattr(toolchains.shutil, "which", lambda name: None)
    monkeypatch.chdir(tmp_path)
    outcome = cli("urt", "export", "--qvm", qvm, "--to", "rust", "-o", ".", "--json")
    assert (outcome.status, outcome.json["same"]) == (3, None)
    assert "[dependencies]" not in (tmp_path / "Cargo.toml").read_text()


@pytest.mark.parametrize("name", ["mine", "mine/lib.rs"])
def test_nothing_is_overwritten(name, cli, tmp_path):
    (tmp_path / "mine").mkdir()
    (tmp_path / "mine" / "lib.rs").write_text("mine")
    qvm = REPOSITORY / "examples/qvm/example.qasm"
    outcome = cli("urt", "export", "--qvm", qvm, "--to", "rust", "-o", tmp_path / name)
    assert (outcome.status, "not an empty folder" in outcome.err) == (2, True)
    assert (tmp_path / "mine" / "lib.rs").read_text() == "mine"


def test_a_patched_game_gives_its_own_constants(qvm, cli, program, tmp_path):
    program("cc")
    content = bytearray(qvm.read_bytes())
    (data,) = struct.unpack_from("<i", content, 16)
    struct.pack_into("<f", content, data + address_of("air_acceleration"), 2.5)
    (tmp_path / "patched.qvm").write_bytes(content)
    names = format_names_toml(NAMES, sha256(content).hexdigest()).replace("\nair_move", "\nglide")
    (tmp_path / "names.toml").write_text(names)
    options = ["--to", "c", "-o", tmp_path / "out", "--names", tmp_path / "names.toml"]
    assert cli("urt", "export", "--qvm", tmp_path / "patched.qvm", *options).status == 0
    assert "AIR_ACCELERATION = 2.5f" in (tmp_path / "out/include/urt_movement.h").read_text()
    assert "void pm_glide(" in (tmp_path / "out/src/air.c").read_text()


def test_another_game_is_refused(game_file, cli, tmp_path):
    options = ["--qvm", game_file("defrag-qagame"), "--to", "c", "-o", tmp_path / "out"]
    outcome = cli("urt", "export", *options)
    assert (outcome.status, "is not Urban Terror 4.3.4" in outcome.err) == (2, True)
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize(
    ("change", "message"),
    [({"world": [["t", "00", 1, "00"]]}, "1 bytes, not 48"), ({"world": None}, "must be a list")],
)
def test_a_bad_capture_is_a_clear_error(change, message, qvm, captures, cli, tmp_path):
    with gzip.open(captures[0]) as lines:
        run = json.loads(next(lines))
    run["frames"][0] |= change
    (tmp_path / "runs.jsonl").write_text(json.dumps(run))
    options = ["--to", "c", "-o", tmp_path / "out", "--frames", tmp_path / "runs.jsonl"]
    outcome = cli("urt", "export", "--qvm", qvm, *options)
    assert (outcome.status, message in outcome.err) == (2, True)
    assert not (tmp_path / "out").exists()
