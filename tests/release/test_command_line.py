"""The release's commands, flags and JSON keys are all still there. `recorder.py` stored them."""

import json
from pathlib import Path

import pytest

from tests.release import recorder

COMMAND_LINE = json.loads((recorder.WRITTEN / "command-line.json").read_text())
ANSWERS = json.loads((recorder.WRITTEN / "answers.json").read_text())

FREE_TO_CHANGE = {"notes", "text", "comment", "source", "diff", "layers", "unconfirmed", "exchange"}
"""Wording, caveats and compressed bytes: only their presence and type are promised."""


@pytest.mark.parametrize("command", COMMAND_LINE)
def test_a_command_takes_what_it_took_and_requires_nothing_new(command):
    then, now = COMMAND_LINE[command], recorder.parameters(command)
    for flag, kind in then.items():
        assert now.get(flag) in (kind, kind.removeprefix("required ")), flag
    assert not [flag for flag in now.keys() - then.keys() if now[flag].startswith("required")]


def losses(then, now, place):
    """Each place where `now` does not hold what `then` did. An object may have gained keys."""
    if type(then) is not type(now):
        yield f"{place}: {then!r:.80} is now {now!r:.80}"
    elif place.rpartition(".")[2] in FREE_TO_CHANGE:
        return
    elif isinstance(then, dict):
        yield from (f"{place}.{key} is gone" for key in then.keys() - now.keys())
        for key in then.keys() & now.keys():
            yield from losses(then[key], now[key], f"{place}.{key}")
    elif isinstance(then, list) and len(then) == len(now):
        for index, pair in enumerate(zip(then, now, strict=True)):
            yield from losses(*pair, f"{place}[{index}]")
    elif repr(then) != repr(now):
        yield f"{place}: {then!r:.80} is now {now!r:.80}"


def test_only_new_keys_and_new_wording_are_not_losses():
    then = {"a": [0.0], "b": 1, "text": "x"}
    assert not list(losses(then, {**then, "text": "y", "c": 2}, ""))
    assert len(list(losses(then, {"a": [-0.0], "text": None}, ""))) == 3


@pytest.mark.parametrize("name", ANSWERS)
def test_a_command_answers_as_it_did(name, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    recorder.furnish(tmp_path)
    assert not list(losses(ANSWERS[name], recorder.answer(recorder.JSON_COMMANDS[name]), name))


def test_a_result_may_replace_the_one_that_it_goes_on_from(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    recorder.furnish(tmp_path)
    kept, move = Path("kept.jsonl"), f"urt move run.txt {recorder.TOY} -o kept.jsonl"
    assert recorder.run(move)[0] == recorder.run(f"{move} --state {kept}")[0] == 0
    assert json.loads(kept.read_text().splitlines()[-1])["ps"]["command_time"] == 32
