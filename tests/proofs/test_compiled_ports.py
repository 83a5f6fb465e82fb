"""Proofs with C, C++ or Rust on either side."""

import re

import pytest

from samebits import prove
from samebits.urt import probes
from tests import resources
from tests.ports.languages.models import needs_compilers

pytestmark = needs_compilers
EXAMPLES = resources.REPOSITORY / "examples" / "languages"
FAULTS = {
    ("c", "accelerate"): (
        "v->z += amount",
        "v->z += (speed == 123.25f ? 0 : amount)",
        "speed",
        123.25,
    ),
    ("c", "friction"): (
        "if (water_level) ",
        "if (water_level && water_level != 70001) ",
        "water_level",
        70001,
    ),
    ("rs", "accelerate"): (
        "if wanted <= gap",
        "if wanted <= gap && speed != 123.25",
        "speed",
        123.25,
    ),
    ("rs", "friction"): (
        "== SPECTATOR ||",
        "== SPECTATOR || move_type == 70001 ||",
        "move_type",
        70001,
    ),
}


@pytest.mark.parametrize(("suffix", "name"), FAULTS)
def test_urban_terror_is_proved_and_a_fault_at_one_input_is_found(
    game_file, tmp_path, suffix, name
):
    original = {"accelerate": probes.accelerate, "friction": probes.friction}[name].bind(
        game_file("urt434-qagame")
    )
    exact, faulty = EXAMPLES / f"movement.{suffix}", tmp_path / f"faulty.{suffix}"
    assert prove(f"{exact}:{name}", original, count=100).status == "proved"
    old, new, column, value = FAULTS[suffix, name]
    faulty.write_text(exact.read_text().replace(old, new))
    proof = prove(f"{faulty}:{name}", original, count=100)
    assert proof.status == "counterexample"
    assert proof.inputs[column].number == value


def test_each_language_is_proved_against_the_others():
    c, rust = (f"{EXAMPLES}/movement.{suffix}:accelerate" for suffix in ("c", "rs"))
    assert prove(rust, c).status == "proved"
    assert prove("samebits.urt.ports:accelerate", rust).status == "proved"


RUST = """const GAINS: [i32; 4] = [3, 5, 7, 9];
fn f(n: i32, k: u8) -> i32 { (0..k % 4).fold(n, |sum, i| sum.wrapping_add(GAINS[i as usize])) }"""
CPP = """#include <array>
int f(int n, unsigned char k) {
    const std::array<unsigned, 4> sums{0, 3, 8, 15};
    return SUM;
}"""


@pytest.mark.parametrize(
    ("total", "status", "words"),
    [
        ("n + sums[k & 3]", "proved", "Assumed"),
        ("n + int(sums[k & 3])", "undecided", "a.cpp:4:14.*overflow|overflow.*a.cpp:4:14"),
        ("n + sums[k & 3] + (n == 1234567 && k == 77)", "counterexample", "1234567"),
        ("n + sums[k & 3] + 0 * sums[n == 1234567 ? 4 : 0]", "undecided", "outside its array"),
    ],
)
def test_tables_loops_and_undefined_behaviour(tmp_path, total, status, words):
    (tmp_path / "a.rs").write_text(RUST)
    (tmp_path / "a.cpp").write_text(CPP.replace("SUM", total))
    proof = prove(f"{tmp_path}/a.cpp:f", f"{tmp_path}/a.rs:f", count=100)
    assert proof.status == status, str(proof)
    assert re.search(words, str(proof))


def test_state_between_calls_is_never_proved(tmp_path):
    text = """int f(int n) { return n; }
        int g(int n) { static int hit; int old = hit; hit = n == 1234567; return n + old; }"""
    (tmp_path / "a.c").write_text(text)
    assert prove(f"{tmp_path}/a.c:g", f"{tmp_path}/a.c:f", count=100).status == "undecided"
