"""Exporting Python that `qvm lift` wrote."""

import pytest

from tests.resources import REPOSITORY

EXAMPLES = REPOSITORY / "examples/qvm"
WRAPPER = """
from lifted import Ball, roll as lifted_roll

def roll(vx, vy, vz, surface, dt):
    ball = Ball(44)
    ball.velocity[0], ball.velocity[1], ball.velocity[2] = vx, vy, vz
    ball.surface = surface
    lifted_roll(ball, dt)
    return ball.velocity[0], ball.velocity[1], ball.velocity[2]

def stops(dt):
    lifted_roll(44, dt)
    return Ball(44).stops
"""


@pytest.fixture
def folder(cli, tmp_path):
    names = ["--names", EXAMPLES / "porting/names.toml", "--with-callees"]
    cli("qvm", "lift", EXAMPLES / "example.qasm", "roll", *names, "-o", tmp_path / "lifted.py")
    (tmp_path / "mine.py").write_text(WRAPPER)
    return tmp_path


@pytest.mark.parametrize(
    ("language", "tool"), [("c", "cc"), ("rust", "rustc"), ("typescript", "node")]
)
def test_a_structures_fields_become_inputs_and_outputs(language, tool, cli, program, folder):
    program(tool)
    outcome = cli("export", f"{folder}/lifted.py:roll", "--to", language, "--count", 200, "--json")
    assert (outcome.status, outcome.json["exact"]) == (0, 200)
    assert all(
        f"ball_{name}" in outcome.json["source"] for name in ("surface", "stops", "origin_2")
    )


def test_a_global_that_nothing_changes_is_a_constant(cli, program, folder):
    program("cc")
    outcome = cli("export", f"{folder}/lifted.py:slow_down", "--to", "c", "--count", 200)
    assert (outcome.status, "air_drag * speed * speed * dt" in outcome.out) == (0, True)


def test_a_wrapper_matches_the_bytecode(cli, program, folder):
    program("cc")
    original = [
        "--against",
        f"{EXAMPLES}/porting/probe.py:roll",
        "--qvm",
        EXAMPLES / "example.qasm",
    ]
    options = [*original, "--engine", "interpreter", "--count", 100, "--json"]
    outcome = cli("export", f"{folder}/mine.py:roll", "--to", "c", *options)
    assert (outcome.status, outcome.json["exact"]) == (0, 100)


def test_state_that_outlives_the_call_is_refused(cli, folder):
    outcome = cli("export", f"{folder}/mine.py:stops", "--to", "c", "--count", 5)
    assert (outcome.status, "an earlier call left in ball_" in outcome.err) == (2, True)
