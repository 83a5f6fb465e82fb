"""A search gives the same seeds after it, or one of its workers, is killed."""

import json
import os
import re
import shutil
import signal
import subprocess
import sys
from contextlib import contextmanager, suppress

import numpy as np
import pytest
from hypothesis import given, settings

from samebits import BadInput
from samebits.factorio import search_seeds
from samebits.factorio.search import pools, results, tasks
from samebits.factorio.search.checkpoint import Progress, SearchCheckpoint
from samebits.factorio.search.finder import Search
from tests.factorio.modding import write_mod
from tests.factorio.mutations import damaged
from tests.resources import REPOSITORY

RICH_IRON = REPOSITORY / "examples" / "factorio" / "rich-iron.toml"
SEARCH = ("factorio", "search", RICH_IRON, "--seeds", "0:40000", "--threads", 1)
VERSION_1 = REPOSITORY / "tests" / "factorio" / "samples" / "checkpoint-v1.json"


def test_a_killed_search_resumes_with_nothing_lost_or_repeated(cli, tmp_path):
    whole, checkpoint = cli(*SEARCH).out, tmp_path / "checkpoint.json"
    command = [sys.executable, "-m", "samebits", *map(str, SEARCH), "--checkpoint", checkpoint]
    # The results are far more than a pipe holds, so the process cannot finish by itself.
    with subprocess.Popen(command, stdout=subprocess.PIPE, bufsize=0) as process:
        printed = b"".join(process.stdout.readline() for _ in range(100))
        process.kill()
        printed += process.stdout.read()
    assert len(printed) < len(whole)
    assert printed.decode() + cli(*SEARCH, "--checkpoint", checkpoint).out == whole
    assert cli(*SEARCH, "--checkpoint", checkpoint).out == ""


def interrupt(monkeypatch, cli, *arguments):
    """Run a search that saves after each task, and stop it after its third."""
    tables = Search.tables

    def first_three(*given):
        for _, table in zip(range(3), tables(*given), strict=False):
            yield table
        raise BadInput("stopped")

    with monkeypatch.context() as patch:
        patch.setattr(Search, "tables", first_three)
        patch.setattr(results, "_SECONDS_BETWEEN_SAVES", -1)
        patch.setattr(results, "_WORK_FOR_EACH_SAVING", -1)
        assert "stopped" in cli(*arguments).err


def test_a_results_file_is_cut_back_to_the_checkpoint(cli, monkeypatch, tmp_path):
    results = tmp_path / "hits.jsonl"
    arguments = *SEARCH, "--checkpoint", tmp_path / "checkpoint", "-o", results
    interrupt(monkeypatch, cli, *arguments)
    results.write_text(results.read_text() + '{"seed": 12')
    assert "Resuming after 15,000" in cli(*arguments).err
    assert results.read_text() == cli(*SEARCH).out
    results.write_text("")
    assert "lacks results" in cli(*arguments).err


def test_the_best_so_far_survive_a_stop(cli, monkeypatch, tmp_path):
    arguments = *SEARCH, "--top", 30, "--checkpoint", tmp_path / "checkpoint"
    interrupt(monkeypatch, cli, *arguments)
    resumed = cli(*arguments)
    assert resumed.out == cli(*SEARCH, "--top", 30).out
    assert {hit["seed"] < 15_000 for hit in resumed.json_lines} == {True, False}


def test_nothing_is_written_without_a_checkpoint(cli, monkeypatch, tmp_path):
    monkeypatch.chdir(tmp_path)
    assert cli(*SEARCH, "--top", 1).status == 0
    assert not list(tmp_path.iterdir())


def test_a_checkpoint_is_refused_if_the_search_changed(cli, tmp_path):
    criteria, checkpoint = shutil.copy(RICH_IRON, tmp_path), tmp_path / "checkpoint"
    same = "factorio", "search", criteria, "--checkpoint", checkpoint, "--seeds", "0:100"
    cli(*same)
    saved = checkpoint.read_bytes()
    write_mod(
        tmp_path / "mods", "flat", {"data.lua": "data.raw['noise-expression'].aux.expression = 0"}
    )
    for change, what in [
        (("--preset", "rail-world"), "settings"),
        (("--mods", tmp_path / "mods"), "game data or mods"),
        (("--seeds", "0:101"), "seeds"),
        (("--top", 3), "options"),
    ]:
        outcome = cli(*same, *change)
        assert (outcome.status, f"the {what}" in outcome.err) == (2, True)
    (tmp_path / RICH_IRON.name).write_text(RICH_IRON.read_text().replace("512", "500"))
    assert "the criteria changed" in cli(*same).err
    assert checkpoint.read_bytes() == saved
    (tmp_path / RICH_IRON.name).write_text("# Only a comment more.\n" + RICH_IRON.read_text())
    assert cli(*same).status == 0


def test_another_file_is_not_taken_for_a_checkpoint(cli, tmp_path):
    (notes := tmp_path / "notes.json").write_text('{"mine": 1}')
    assert "not a samebits-checkpoint file" in cli(*SEARCH, "--checkpoint", notes).err
    assert json.loads(notes.read_text()) == {"mine": 1}


def load(path):
    return SearchCheckpoint(path, {"seeds": "range(0, 1000)"}).load(Progress(np.empty((0, 3))))


def test_a_version_1_checkpoint_opens():
    progress = load(VERSION_1)
    assert (progress.done, progress.hits) == (1000, 6)
    assert progress.best.tolist() == [[484, 16730355, 16730355], [485, 16730355, 16730355]]


@settings(max_examples=200)
@given(content=damaged(VERSION_1.read_bytes()))
def test_a_damaged_checkpoint_gives_a_result_or_a_clear_error(tmp_path, content):
    (path := tmp_path / "checkpoint").write_bytes(content)
    with suppress(BadInput):
        assert load(path).best.shape[1] == 3


def test_a_cluster_that_loses_a_worker_finds_the_same_seeds():
    distributed = pytest.importorskip("distributed")
    seeds = range(100_000)
    expected = [hit.seed for hit in search_seeds(RICH_IRON, seeds)]
    options = {"n_workers": 2, "threads_per_worker": 1, "host": "127.0.0.1", "memory_limit": 0}
    # Or Dask would try the dead worker's address for half a minute.
    impatient = pytest.importorskip("dask").config.set({"distributed.comm.timeouts.connect": "3s"})
    with impatient, distributed.LocalCluster(dashboard_address="127.0.0.1:0", **options) as cluster:
        hits = search_seeds(RICH_IRON, seeds, scheduler=cluster.scheduler_address)
        found = [next(hits).seed]
        victim = cluster.workers[0].process.process
        os.kill(victim.pid, signal.SIGKILL)
        found += [hit.seed for hit in hits]
        assert victim.exitcode != 0
    assert found == expected


@contextmanager
def dask_process(*arguments, hiding=None):
    """`hiding` is a folder with a package that stands in for samebits."""
    environment = os.environ | ({"PYTHONPATH": str(hiding)} if hiding else {})
    command = [sys.executable, "-m", "dask", *arguments, "--host", "127.0.0.1", "--no-dashboard"]
    command += ["--dashboard-address", "127.0.0.1:0"]
    with subprocess.Popen(command, env=environment, stderr=subprocess.DEVNULL) as process:
        try:
            yield process
        finally:
            process.kill()


def stand_in(folder, *, is_empty):
    (support := folder / "samebits" / "support").mkdir(parents=True)
    (support.parent / "__init__.py").touch()
    if not is_empty:
        (support / "fingerprint.py").write_text("def source_fingerprint(_): return 'older'")
    return folder


def test_a_scheduler_without_samebits_is_named(cli, tmp_path):
    distributed = pytest.importorskip("distributed")
    file, hiding = tmp_path / "scheduler.json", stand_in(tmp_path, is_empty=True)
    with (
        dask_process("scheduler", "--port", "0", "--scheduler-file", file, hiding=hiding),
        distributed.Client(scheduler_file=file, timeout=120, set_as_default=False) as client,
    ):
        address = client.scheduler.address
        outcome = cli(*SEARCH, "--scheduler", address)
    assert outcome.status == 2
    assert f"the Dask scheduler at {address} lacks samebits" in outcome.err


def test_a_worker_with_another_version_is_named_whenever_it_joins(cli, tmp_path):
    distributed = pytest.importorskip("distributed")
    options = {"host": "127.0.0.1", "protocol": "tcp", "dashboard_address": "127.0.0.1:0"}
    with distributed.LocalCluster(n_workers=0, **options) as cluster:
        address, hiding = cluster.scheduler_address, stand_in(tmp_path, is_empty=False)
        with dask_process("worker", address, "--no-nanny", "--nthreads", "1", hiding=hiding):
            joining, present = (cli(*SEARCH, "--scheduler", address) for _ in range(2))
    for outcome in (joining, present):
        assert (outcome.status, outcome.out) == (2, "")
        assert re.search("the Dask worker at tcp://.* has another version of", outcome.err)


ISLAND = {"measure": "island_area", "planet": "fulgora", "within": 160, "step": 8, "at_least": 3000}


def test_worker_processes_survive_a_loss_and_end_with_the_search(monkeypatch):
    criteria, started, start = {"conditions": {"island": ISLAND}}, [], pools._Workers._start
    expected = list(search_seeds(criteria, range(400), threads=1))
    monkeypatch.setattr(tasks, "_SECONDS_WORTH_PROCESSES", 0)
    monkeypatch.setattr(pools._Workers, "_start", lambda it: started.append(w := start(it)) or w)
    hits = search_seeds(criteria, range(400), threads=2)
    found = [next(hits)]
    started[0].kill()
    assert found + list(hits) == expected
    assert 10 < len(expected) < 390
    assert all(worker.returncode is not None for worker in started)


def test_a_sweep_resumes_in_the_middle_of_a_later_setting(cli, monkeypatch, tmp_path):
    swept = *SEARCH, "--seeds", "484:488:2", "--sweep", "iron-ore.richness=1,2,3"
    options = "--checkpoint", tmp_path / "checkpoint", "-o", tmp_path / "hits"
    interrupt(monkeypatch, cli, *swept, *options)
    assert "Resuming after 3 of 6" in cli(*swept, *options).err
    assert (tmp_path / "hits").read_text() == cli(*swept).out != ""
    assert "the settings changed" in cli(*swept[:-1], "iron-ore.richness=1,2", *options).err


def test_an_address_that_is_none_is_bad_input(cli):
    pytest.importorskip("distributed")
    outcome = cli(*SEARCH, "--scheduler", "nonsense://127.0.0.1")
    assert outcome.status == 2
    assert "no Dask scheduler answers" in outcome.err


@pytest.mark.parametrize("option", ["--checkpoint", "-o"])
def test_a_second_search_on_one_file_is_refused(cli, monkeypatch, tmp_path, option):
    file, link, tables, second = tmp_path / "file", tmp_path / "link", Search.tables, []
    link.symlink_to(file)

    def with_a_second_search(*given):
        command = [sys.executable, "-m", "samebits", *map(str, SEARCH), option, link]
        yield from tables(*given)
        second.append(subprocess.run(command, capture_output=True, text=True))

    whole = cli(*SEARCH).out
    monkeypatch.setattr(Search, "tables", with_a_second_search)
    first = cli(*SEARCH, option, file)
    assert (second[0].returncode, second[0].stdout) == (2, "")
    assert "in use by another search" in second[0].stderr
    assert (first.out or file.read_text()) == whole
    assert sorted(tmp_path.iterdir()) == [file, link]


def test_a_checkpoint_of_the_first_release_resumes(cli, tmp_path):
    stored = shutil.copy(VERSION_1.with_name("checkpoint-good-start.json"), tmp_path)
    criteria = RICH_IRON.with_name("good-start.toml")
    options = "--seeds", "0:3000", "--top", 3, "--preset", "rich-resources"
    resumed = cli("factorio", "search", criteria, *options, "--checkpoint", stored)
    assert "Resuming after 3,000" in resumed.err
    assert len(resumed.json_lines) == 3
