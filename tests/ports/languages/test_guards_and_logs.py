"""`--emit-test` and `--log` for C, C++ and Rust."""

import re
import subprocess
from pathlib import Path

import pytest

from samebits import check, load_port
from samebits.captures.probe import random_inputs
from samebits.ports.languages.guard_test import GuardTest
from tests import resources
from tests.ports.languages.models import needs_compilers

pytestmark = needs_compilers
FOLDER = Path(__file__).with_name("compiled")


def guard_passes(test):
    command = re.search(r"// Run: (.*)", test.read_text())[1]
    build, run = command.split(" && ")
    subprocess.run(build, shell=True, cwd=test.parent, check=True)
    return subprocess.run(run, shell=True, cwd=test.parent, capture_output=True).returncode == 0


@pytest.mark.parametrize(
    "name", ["c:evaluate", "c:swap", "cpp:several", "rs:Body::step", "rs:iterators[a=3]"]
)
def test_a_guard_passes_until_one_bit_changes(tmp_path, name):
    suffix, _, function = name.partition(":")
    path, test = tmp_path / f"port.{suffix}", tmp_path / f"guard_test.{suffix}"
    path.write_text(
        (FOLDER / f"features.{suffix}").read_text().removeprefix("#![forbid(unsafe_code)]")
    )
    port = load_port(f"{path}:{function}")
    arguments = random_inputs(port.inputs, 20)
    expected = port.run_fields(arguments)
    guard = GuardTest(test, path, arguments, expected, {}, False, False)
    test.write_text(port.guard_test(guard))
    assert guard_passes(test)
    list(expected.values())[-1].view("u1")[-1] ^= 1
    test.write_text(port.guard_test(guard))
    assert not guard_passes(test)


RUST_STEPS = """
struct Body { x: f32, v: f32 }
fn pair(x: f32, v: f32, thrust: f32, dt: f32) -> (f32, f32) {
    let v = (v + (x * -3.7 / 1.3 + thrust) * dt) / 1.002;
    (x + v * dt, v)
}
fn whole(body: &Body, thrust: f32, dt: f32) -> Body {
    let (x, v) = pair(body.x, body.v, thrust, dt);
    Body { x, v }
}
fn wrong(body: &mut Body, thrust: f32, dt: f32) { *body = whole(body, thrust, dt * 1.0001) }
"""


def test_a_step_function_is_checked_against_a_log(tmp_path):
    game, log, steps = (
        resources.REPOSITORY / "examples/logs/orbit.c",
        tmp_path / "game.log",
        tmp_path / "a.rs",
    )
    subprocess.run(["cc", "-ffp-contract=off", game, "-o", tmp_path / "game"], check=True)
    log.write_bytes(subprocess.run([tmp_path / "game"], capture_output=True).stdout)
    steps.write_text(RUST_STEPS)
    for port in (f"{game}:step", f"{steps}:pair", f"{steps}:whole"):
        verdict = check(port, log=log)
        assert (verdict.status, verdict.total, len(verdict.evidence.got)) == ("same", 597, 2)
    assert check(f"{steps}:wrong", log=log).frame == 1


@pytest.mark.parametrize(("puzzle", "suffix"), [("friction", "c"), ("advance", "rs")])
def test_explain_writes_a_guard_that_the_unrepaired_port_fails(
    shared, cli, tmp_path, puzzle, suffix
):
    folder = shared / "puzzles" / puzzle
    port, test = tmp_path / f"port.{suffix}", tmp_path / f"port_test.{suffix}"
    port.write_bytes(before := (folder / port.name).read_bytes())
    outcome = cli(
        "explain", f"{port}:f", "--against", folder / "capture.csv.gz", "--emit-test", test
    )
    assert outcome.status == 0
    assert guard_passes(test)
    (tmp_path / "port_test_data" / port.name).write_bytes(before)
    assert not guard_passes(test)
