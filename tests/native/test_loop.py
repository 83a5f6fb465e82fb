"""The commands on machine code: read, call, capture, check, explain, lift and prove."""

import pytest

from samebits import capture, check
from samebits.native import NativeFunction
from tests.native.machines import AMD64, ARM64, I386, MIPS, PPC
from tests.resources import REPOSITORY

SOURCE = (REPOSITORY / "examples/native/game.c").read_text()
BOUNCE = "void bounce(const float v[3], const float normal[3], float out[3], float elasticity)"
SPEED = "float speed(float v, float dt) { v -= v * 0.3f * dt; return v < 2.5f ? 0 : v + 7 * dt; }"
SPEED_OPTIONS = ("--signature", "float speed(float v, float dt)")


def _python(tmp_path, body):
    path = tmp_path / "port.py"
    path.write_text(f"from samebits import f32\ndef speed(v, dt):\n{body}\n")
    return f"{path}:speed"


def test_info_and_disasm_read_a_binary(cli, build):
    game = build(SOURCE, ARM64)
    info = cli("native", "info", game, "--json").json
    (function,) = (each for each in info["functions"] if each["name"] == "bounce")
    assert info["processor"] == "arm64"
    listed = cli("native", "disasm", f"{game}:bounce", "--json").json_lines
    assert len(listed) == function["size"] // 4 and listed[-1]["text"] == "ret"
    stripped = build(SOURCE, ARM64, "-Wl,-e,bounce", "-Wl,-Ttext=0x10000", "-s", name="stripped")
    assert len(cli("native", "disasm", f"{stripped}:0x10000", "--json").json_lines) == len(listed)


def test_call_takes_inputs_in_order_or_by_name(cli, build):
    call = ("native", "call", f"{build(SOURCE)}:bounce", "--signature", BOUNCE)
    named = cli(*call, "v=0,0,-100", "normal=0,0,1", "elasticity=0.5", "--json").json["outputs"]
    assert named["out_2"] == {"type": "f32", "value": "51.0", "word": "0x424c0000"}
    assert "out_2 = 51.0" in cli(*call, "--", 0, 0, -100, 0, 0, 1, 0.5).out
    assert cli(*call, 1, 2).status == 2


def test_a_library_for_another_processor_says_so(cli, build, tmp_path):
    outcome = cli(
        "check", _python(tmp_path, " return v"), "--against", f"{build(SPEED, PPC)}:speed"
    )
    assert outcome.status == 2 and "PowerPC" in outcome.err and "--signature" in outcome.err


def test_a_capture_records_the_mode_and_machine_code_can_be_the_port(cli, build, tmp_path):
    place, rows = f"{build(SPEED, I386)}:speed", tmp_path / "rows.csv"
    made = cli("capture", place, *SPEED_OPTIONS, "--x87", 24, "-o", rows, "--json")
    assert made.json["provenance"]["x87"] == 24
    assert cli("check", place, *SPEED_OPTIONS, "--x87", 24, "--against", rows).status == 0
    assert cli("check", place, *SPEED_OPTIONS, "--against", rows).status == 1


def test_generated_rows_tell_the_x87_from_binary64_and_tie_comparisons(build):
    game = build(SOURCE, I386)
    wide, narrow = (NativeFunction(game, "bounce", BOUNCE, x87=bits) for bits in (64, 53))
    assert check(narrow, wide, count=2000).exact < 1990
    source = "int f(float a, float b, int n) { return n == 777 && a * 3 + 1 >= b ? 1 + (a * 3 + 1 == b) : 0; }"  # noqa: E501
    rows = capture(NativeFunction(build(source), "f", "int f(float a, float b, int n)"))
    assert set(rows.columns["out.result"]) == {0, 1, 2}


@pytest.mark.parametrize("target", [AMD64, ARM64, MIPS, PPC], ids=lambda each: each.processor)
def test_a_port_is_proved_and_a_fault_at_one_input_is_found(cli, build, tmp_path, target):
    flags = ("-c", "-ffp-contract=off", "-fno-pic")
    against = ("--against", f"{build(SPEED, target, *flags)}:speed", *SPEED_OPTIONS, "--finite")
    body = (
        " v = f32(v - f32(f32(v * f32(0.3)) * dt))\n return 0 if v {} 2.5 else f32(v + f32(7 * dt))"
    )
    assert cli("prove", _python(tmp_path, body.format("<")), *against).status == 0
    assert cli("prove", _python(tmp_path, body.format("<=")), *against).status == 1


def test_long_double_is_proved_against_the_x87_and_double_is_not(cli, build, tmp_path):
    against = ("--against", f"{build(SPEED, I386)}:speed", *SPEED_OPTIONS, "--finite")
    text = "float speed(float a, float dt) {{ {0} v = a; v -= v * 0.3f * dt; return v < 2.5f ? 0 : v + 7 * ({0})dt; }}"  # noqa: E501
    for kind, statuses in (("long double", {0}), ("double", {1, 3})):
        (port := tmp_path / f"{kind[0]}.c").write_text(text.format(kind))
        outcome = cli("prove", f"{port}:speed", *against, "--rename", "v=a", "--budget", 5)
        assert outcome.status in statuses, outcome.out


def test_explain_names_the_instruction_of_a_missing_term(cli, build, tmp_path):
    place = f"{build(SPEED, AMD64)}:speed"
    port = _python(tmp_path, " v = v - v * 0.3 * dt\n return 0 if v < 2.5 else v")
    outcome = cli("explain", port, "--against", place, *SPEED_OPTIONS, "--count", 400, "--json")
    parting = outcome.json["parting"]
    listed = cli("native", "disasm", place, "--json").json_lines
    (text,) = (each["text"] for each in listed if hex(each["address"]) == parting["original_at"])
    assert outcome.status == 1 and text.startswith("mul")
    assert "7" in parting["text"] and parting["port_at"].startswith("port.py")


@pytest.mark.parametrize("language", ["python", "c", "rust", "typescript"])
def test_lifted_code_is_verified(cli, build, language):
    place = f"{build(SOURCE, I386)}:bounce"
    options = ("--signature", BOUNCE, "--x87", 53, "--to", language, "--count", 200)
    outcome = cli("native", "lift", place, *options, "--verify", "--json")
    assert outcome.status == 0 and outcome.json["verified"]["exact"] == 200


@pytest.mark.parametrize(
    ("target", "original", "port"),
    [
        (
            I386,
            "wide s = (wide)v * v + (wide)dt * dt; return s > 0 ? v / sqrtl(s) : 0;",
            "wide n = sqrtl((wide)dt * dt + (wide)v * v); return n ? v / n : 0;",
        ),
        (ARM64, "return fmaf(-v, v / dt, 1);", "return fmaf(v, -(v / dt), 1);"),
    ],
    ids=["length", "fused-sign"],
)
def test_a_compilers_rewording_is_proved(cli, build, tmp_path, target, original, port):
    head = "typedef long double wide; wide sqrtl(wide); float fmaf(float, float, float);\n"
    head += "float speed(float v, float dt)"
    (path := tmp_path / "port.c").write_text(f"{head} {{ {port} }}")
    place = f"{build(f'{head} {{ {original} }}', target)}:speed"
    assert cli("prove", f"{path}:speed", "--against", place, *SPEED_OPTIONS, "--finite").status == 0


def test_a_repair_against_the_x87_takes_the_form_that_no_row_shows(cli, build, program, tmp_path):
    program("clang")
    head = "float share(float x, float y, float z)"
    game = build(head + "{ return z * (1 / (x * x + (y * y + z * z))); }", I386)
    port, fixed = tmp_path / "port.c", tmp_path / "fixed.c"
    port.write_text(head + "{ return z / (x * x + y * y + z * z); }")
    against = ("--against", f"{game}:share", "--signature", head)
    assert cli("explain", f"{port}:share", *against, "--count", 500, "--write", fixed).status == 0
    assert cli("prove", f"{fixed}:share", *against).status == 0
