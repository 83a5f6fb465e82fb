import json

import pytest

from samebits import BadInput
from samebits.qvm import load_image
from samebits.qvm.cases import read_cases
from samebits.qvm.runner import run_cases
from tests.mutation import mutations
from tests.qvm.core.programs import DATA, EXAMPLE, EXAMPLES

CASES = EXAMPLES / "cases.jsonl"
RECORDS = [json.loads(line) for line in CASES.read_text().splitlines()]
PROBE = f"{EXAMPLES / 'probes.py'}:roll"


@pytest.fixture
def written(tmp_path):
    def write(*records):
        (tmp_path / "c.jsonl").write_text("".join(json.dumps(each) + "\n" for each in records))
        return tmp_path / "c.jsonl"

    return write


def test_each_line_is_the_name_and_what_the_case_expects(cli):
    outcome = cli("qvm", "run", EXAMPLE, "--cases", CASES)
    assert outcome.status == 0
    assert outcome.json_lines == [{"name": case["name"], **case["expect"]} for case in RECORDS]


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"return": 0}, "return: got None, expected 0"),
        ({"memory": {"56": "00" * 12}}, "memory at 56+0"),
        ({"memory": {}}, "memory ranges"),
        ({"traps": []}, "trap call 1"),
    ],
)
def test_a_difference_is_named_and_exits_1(cli, written, change, message):
    case = {**RECORDS[1], "expect": {**RECORDS[1]["expect"], **change}}
    outcome = cli("qvm", "run", EXAMPLE, "--cases", written(case, RECORDS[0]))
    assert outcome.status == 1
    assert message in outcome.json_lines[0]["differences"][0]
    assert "1 of 2 cases match" in outcome.err


def test_a_fault_ends_only_its_own_case(cli, written):
    outcome = cli("qvm", "run", EXAMPLE, "--cases", written(RECORDS[1], RECORDS[0]), "--budget", 50)
    assert outcome.status == 2
    assert ["error" in line for line in outcome.json_lines] == [True, False]


def test_cases_start_from_a_fresh_image_and_forget_what_was_supplied(cli, written):
    frame = {"entry": 0, "args": [1, 50]}
    path = written(frame, {**frame, "supply": {"138": 0}}, frame)
    assert [line["return"] for line in cli("qvm", "run", EXAMPLE, "--cases", path).json_lines] == [
        1,
        0,
        1,
    ]


def test_a_run_says_when_its_result_depends_on_the_profile(cli, written):
    path = written({"entry": 95, "args": [0x7FC0_0000, 0x3F80_0000, 0x3F80_0000]})
    outcome = cli("qvm", "run", EXAMPLE, "--cases", path)
    assert outcome.json["depends_on"]["profiles"] == ["ioq3-jit"]
    assert "a comparison with a NaN at instruction 106" in outcome.err


@pytest.mark.parametrize(
    ("record", "message"),
    [
        ({}, "line 1: the field 'entry' is missing"),
        ({"entry": 5}, "does not start a function"),
        ({"entry": 0, "args": [2.0]}, "line 1: 2.0 is not written as a word"),
        ({"entry": 0, "args": [0] * 14}, "at most 13 arguments"),
        ({"entry": 0, "memory": {"8": "xyz"}}, "line 1: a field has the wrong form"),
        ({"entry": 0, "read": [[0, 1 << 40]]}, "outside"),
        ({"entry": 0, "expect": {"result": 1}}, "`expect` must have"),
    ],
)
def test_a_bad_case_is_refused(cli, written, record, message):
    outcome = cli("qvm", "run", EXAMPLE, "--cases", written(record))
    assert (outcome.status, outcome.out) == (2, "")
    assert message in outcome.err


def test_damaged_cases_run_or_are_refused(tmp_path):
    refused = 0
    for damaged in mutations(CASES.read_bytes(), 500):
        (tmp_path / "c.jsonl").write_bytes(damaged)
        try:
            for result in run_cases(load_image(EXAMPLE), read_cases(tmp_path / "c.jsonl")):
                json.dumps(result.to_json())
        except BadInput:
            refused += 1
    assert 0 < refused < 500


def test_a_report_says_what_was_evaluated_supplied_and_omitted(cli, written, tmp_path):
    path = written(*({k: v for k, v in case.items() if k != "expect"} for case in RECORDS[1:]))
    options = (
        "--cases",
        path,
        "--supply",
        "grip=3.0",
        "--record",
        "memset",
        "-o",
        tmp_path / "r.json",
    )
    assert cli("qvm", "report", EXAMPLE, *options).status == 0
    report = json.loads((tmp_path / "r.json").read_text())
    names = {
        key: [each["name"] for each in report[key]] for key in ("evaluated", "supplied", "omitted")
    }
    assert names == {
        "evaluated": ["trap_sqrt", "length", "slow_down"],
        "supplied": ["grip"],
        "omitted": ["trap_memset"],
    }
    assert report["binary"]["sha256"] == load_image(EXAMPLE).sha256
    assert [each["name"] for each in report["functions"] if each["unreached"]] == ["slow_down"]


def test_the_version_1_report_still_verifies(cli):
    outcome = cli(
        "qvm", "report", EXAMPLE, "--cases", CASES, "-o", DATA / "report-v1.json", "--verify"
    )
    assert outcome.status == 0, outcome.out


def test_verify_fails_when_anything_changed_and_writes_nothing(cli, tmp_path):
    command = ("qvm", "report", EXAMPLE, "--probe", PROBE, "-o", path := tmp_path / "r.json")
    assert cli(*command, "--verify").status == 2
    assert cli(*command).status == cli(*command, "--verify").status == 0
    assert cli(*command, "--verify", "--profile", "ioq3-jit").status == 1
    path.write_text(edited := path.read_text().replace('"vy": 3', '"vy": 2', 1))
    outcome = cli(*command, "--verify")
    assert (outcome.status, path.read_text()) == (1, edited)
    assert '"vy": 2' in outcome.out


@pytest.mark.parametrize(
    ("members", "cause"),
    [
        ('"expected": {"return": 1}', "Did you mean expect"),
        ('"return": 1', "belongs inside `expect`"),
        ('"expect": null', "`expect` is null"),
        ('"expect": {"memory": {}}', "nothing to compare"),
        ('"expect": {"return": 1}, "expect": {"return": 2}', "'expect' is repeated"),
        ('"expect": {"memory": {"4": "00", "04": "01"}}', "address 4 is repeated"),
    ],
)
def test_an_expectation_is_never_passed_over(tmp_path, members, cause):
    (tmp_path / "cases.jsonl").write_text(f'{{"entry": 0, {members}}}')
    with pytest.raises(BadInput, match=cause):
        list(read_cases(tmp_path / "cases.jsonl"))
