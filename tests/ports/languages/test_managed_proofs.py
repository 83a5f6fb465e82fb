"""`prove` for JavaScript, TypeScript, Java and C#."""

import pytest

from samebits import prove
from samebits.cli.originals import open_original
from tests import resources
from tests.ports.languages.managed_models import needs_tool_for, port_of

EXAMPLES = resources.REPOSITORY / "examples" / "languages"
FAULTS = {
    "accelerate": ("if (!(gap > 0))", "if (!(gap > 0) || speed == 321.75)", "speed", 321.75),
    "friction": ("(moveType ==", "(waterLevel == 77777 || moveType ==", "water_level", 77777),
}


@pytest.mark.parametrize(
    "name",
    [
        "movement.js:accelerate",
        "movement.js:friction",
        "Movement.java:accelerate",
        "Movement.java:friction",
        "movement.ts:accelerate",
        "Movement.cs:Accelerate",
    ],
)
def test_urban_terror_is_proved_and_a_fault_at_one_input_is_found(tmp_path, game_file, name):
    file, _, function = name.partition(":")
    needs_tool_for(file)
    original = open_original(f"urt:{function.lower()}", qvm=game_file("urt434-qagame"))
    assert prove(f"{EXAMPLES / file}:{function}", against=original).status == "proved"
    right, wrong, column, value = FAULTS[function.lower()]
    text = (EXAMPLES / file).read_text("utf-8").replace(right, wrong)
    verdict = prove(port_of(tmp_path, file, text, function), against=original)
    assert (verdict.status, verdict.inputs[column].number) == ("counterexample", value)


HASH_IN_JAVA = """class Port {
    static final int[] TABLE = {3, 1, 4, 1};
    static int f(int x, int y) { int h = x * 73856093 ^ y; return (h >>> 8) % 30 + TABLE[h & 3]; }
}"""
HASH_IN_JAVASCRIPT = """const TABLE = [3, 1, 4, 1];
function f(x, y) { const h = Math.imul(x, 73856093) ^ y; return (h >>> 8) % 30 + TABLE[h & 3]; }"""


def test_javascript_is_proved_against_java_until_a_product_loses_its_low_bits(tmp_path):
    original = port_of(tmp_path, "Port.java", HASH_IN_JAVA)
    assert prove(port_of(tmp_path, "a.js", HASH_IN_JAVASCRIPT), against=original).status == "proved"
    naive = HASH_IN_JAVASCRIPT.replace("Math.imul(x, 73856093)", "x * 73856093")
    assert prove(port_of(tmp_path, "b.js", naive), against=original).status == "counterexample"


def test_a_feature_that_only_one_input_reaches_leaves_the_proof_undecided(tmp_path):
    original = port_of(tmp_path, "a.js", "const f = x => x + 1;")
    text = "const f = x => x === 1234.5 ? new Proxy({ y: x }, {}).y + 1 : x + 1;"
    verdict = prove(port_of(tmp_path, "b.js", text), against=original)
    assert verdict.status == "undecided"
    assert "b.js:1:35: the name Proxy" in str(verdict)
