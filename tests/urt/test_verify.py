from dataclasses import replace

import pytest

from samebits.bits import to_word
from samebits.qvm import load_image
from samebits.qvm.analysis.named_image import open_program
from samebits.urt import probes
from samebits.urt.findings.verification import FINDINGS, rerun
from tests import resources

LEAST_FIXTURES = {
    "ACCEL-001": 256,
    "ACCEL-002": 324,
    "ACCEL-003 slice": 48,
    "ACCEL-003 whole": 48,
    "LANDEVENT-001": 5,
    "LAND-001": 82,
    "LAND-001 suffix": 10,
    "LANDCHAIN-001": 6,
    "LIVE-GLOBALS": 19,
    "SPAWN-STAMINA": 3,
    "STOMP": 3,
}
EXAMPLE = resources.REPOSITORY / "examples/qvm/example.qasm"


def test_every_finding_holds_and_says_what_ran(cli, game_file):
    outcome = cli("urt", "verify", "--qvm", game_file("urt434-qagame"), "--json")
    rows = {row["finding"]: row for row in outcome.json_lines}
    assert [row["first_failure"] for row in rows.values() if not row["passed"]] == []
    assert outcome.status == 0
    assert all(rows[name]["exact"] >= count for name, count in LEAST_FIXTURES.items())
    chain = rows["LANDCHAIN-001"]
    assert {"landing", "ground_move", "water_move"} <= set(chain["evaluated"])
    assert set(chain["supplied"]) == {"trap_Trace", "trap_PointContents"}
    assert "damage" in rows["FALL-DAMAGE"]["evaluated"]


@pytest.mark.parametrize(
    ("finding", "function", "old", "new"),
    [
        ("ACCEL-001", "cmdscale", 80, 79),
        ("ACCEL-001", "cmdscale", 184, 52),
        ("ACCEL-002", "accelerate", 3, 2),
        ("ACCEL-003 slice", "noclip", 21200, 21188),
        ("ACCEL-003 whole", "noclip", to_word(1.5), to_word(1.5) + 1),
        ("LANDEVENT-001", "footstep_event", 20, 21),
        ("LAND-001", "landing", 64, 63),
        ("LAND-001 suffix", "landing", to_word(45.0), to_word(45.0) + 1),
        ("LANDCHAIN-001", "ground_trace", 250, 251),
        ("STAMINA", "check_jump", 3600, 3000),
        ("STOMP", "landing", 87, 86),
    ],
)
def test_a_finding_fails_when_one_operand_of_the_binary_changes(
    game_file, finding, function, old, new
):
    sound = open_program(game_file("urt434-qagame"))
    operands = list(sound.image.operands)
    operands[operands.index(old, sound.find(function) + 1)] = new
    changed = replace(sound, image=replace(sound.image, operands=operands))
    result = rerun(next(each for each in FINDINGS if each.name == finding), changed)
    assert not result.passed
    assert result.exact < result.total
    assert result.first_failure


def test_another_binary_is_refused(cli):
    outcome = cli("urt", "verify", "--qvm", EXAMPLE)
    assert (outcome.status, outcome.out) == (2, "")
    assert load_image(EXAMPLE).sha256 in outcome.err


@pytest.mark.parametrize("name", probes.__all__)
def test_a_probe_refuses_another_binary(cli, name):
    outcome = cli(
        "check", f"samebits.urt.ports:{name}", "--against", f"urt:{name}", "--qvm", EXAMPLE
    )
    assert outcome.status == 2
    assert "sha256" in outcome.err
