"""Files that the release wrote still open whole."""

import json
import re
import runpy
import shutil
from pathlib import Path

import pytest

from samebits.factorio import decode_exchange
from tests.release import recorder
from tests.release.recorder import FILE_COMMANDS, QVM, WRITTEN
from tests.resources import REPOSITORY

TESTS = REPOSITORY / "tests"
SAMPLES = {
    "samebits-capture": "captures/samples/version-1.csv",
    "samebits-verdict": "release/written/answers.json",
    "samebits-ablation": "release/written/answers.json",
    "samebits-pins": "compare/samples/pins-version-1.json",
    "samebits-explanation": "repair/explanation-v1.json",
    "samebits-fit": "repair/fit-v1.json",
    "samebits-constant": "repair/constant-v1.json",
    "samebits-proof": "proofs/proof-v1.json",
    "samebits-export": "export/export-v1.json",
    "samebits-fixtures": "release/written/rows.rs",
    "samebits-names": "qvm/analysis/data/names-v1.toml",
    "samebits-snapshot": "qvm/core/data/snapshot-v1.json",
    "samebits-qvm-report": "qvm/core/data/report-v1.json",
    "samebits-frames": "urt/movement/data/frames-version-1.jsonl",
    "samebits-movement": "urt/movement/data/toy.toml",
    "samebits-criteria": "release/criteria.toml",
    "samebits-hit": "release/written/hits.jsonl",
    "samebits-checkpoint": "release/written/search.checkpoint",
}
"""A sample of each of the release's formats. The tests of its own area open it."""


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    recorder.furnish(tmp_path)


@pytest.mark.parametrize(("name", "sample"), SAMPLES.items())
def test_each_format_keeps_its_sample_of_version_1(name, sample):
    assert re.search(rf"{name}\W+version\W+1\b", (TESTS / sample).read_text())


def test_the_manual_lists_every_format_that_the_code_names():
    source = "".join(path.read_text("utf-8") for path in (REPOSITORY / "src").rglob("*.py"))
    naming = r'(?:format"?|FORMAT|FORMAT, VERSION) ?[:=] ?"([a-z0-9]+-[a-z-]+)"'
    page = (REPOSITORY / "docs/formats.md").read_text("utf-8")
    named = set(re.findall(naming, source))
    assert len(named) > len(SAMPLES)
    assert {name for name in named | SAMPLES.keys() if f"`{name}`" not in page} == set()


def test_a_search_resumes_from_its_checkpoint_and_keeps_its_hits(capsys):
    shutil.copy(WRITTEN / "search.checkpoint", ".")
    hits = (WRITTEN / "hits.jsonl").read_bytes()
    Path("hits.jsonl").write_bytes(hits + b'{"seed": 6')
    assert recorder.run(FILE_COMMANDS["search.checkpoint"])[0] == 0
    assert "Resuming after 600" in capsys.readouterr().err
    assert Path("hits.jsonl").read_bytes() == hits


def test_criteria_with_a_version_score_stored_hits_as_they_did(cli):
    criteria, hits = TESTS / SAMPLES["samebits-criteria"], WRITTEN / "hits.jsonl"
    found = cli("factorio", "search", criteria, "--seeds-from", hits).json_lines
    stored = [json.loads(line) for line in hits.read_text().splitlines()]

    def meaning(hit):
        return hit["seed"], hit["score"], hit["values"], decode_exchange(hit["exchange"])

    assert list(map(meaning, found)) == list(map(meaning, stored))


def test_fixtures_are_written_with_the_same_code():
    def code(path):
        return [line for line in path.read_text().splitlines() if not line.startswith("//")]

    assert recorder.run(FILE_COMMANDS["rows.rs"])[0] == 0
    assert code(Path("rows.rs")) == code(WRITTEN / "rows.rs")


def test_a_saved_divergence_replays(cli):
    outcome = cli("qvm", "run", "toy.qasm", "--cases", WRITTEN / "divergence.jsonl")
    assert outcome.status == 0
    assert "1 of 1" in outcome.err


def test_a_drafted_probe_runs():
    probe = runpy.run_path(str(WRITTEN / "draft.py"))["probe"].bind(QVM)
    assert probe.run({"arg0_0": [3], "arg0_4": [4], "arg0_8": [12]})["result"].tolist() == [13]


def test_an_emitted_test_passes():
    emitted = runpy.run_path(str(WRITTEN / "guard_of_drag.py"))
    emitted["test_drag_has_the_same_bits"]()
    emitted["test_drag_needs_each_finding"]()
