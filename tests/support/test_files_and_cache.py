import functools
import gzip
import os
import subprocess
import sys

import pytest

from samebits import BadInput
from samebits.support import cache, fingerprint
from samebits.support.files import read_bytes, read_toml, write_file, writing


def test_a_failed_write_leaves_the_old_file_and_no_litter(tmp_path):
    write_file(tmp_path / "out.csv", "old")
    with pytest.raises(KeyboardInterrupt), writing(tmp_path / "out.csv") as stream:
        stream.write(b"new")
        raise KeyboardInterrupt
    assert [path.read_text() for path in tmp_path.iterdir()] == ["old"]


def test_the_limit_applies_to_the_inflated_size(tmp_path):
    (tmp_path / "bomb.gz").write_bytes(gzip.compress(bytes(8 << 20)))
    with pytest.raises(BadInput, match="limit of 2 MiB"):
        read_bytes(tmp_path / "bomb.gz", limit=2 << 20)


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
@pytest.mark.parametrize("ending", ["\n", "\r\n", "\r"])
def test_text_reads_the_same_however_it_was_saved(tmp_path, encoding, ending):
    (path := tmp_path / "a.toml").write_text('# Año\nname = "é"\n', encoding, newline=ending)
    assert read_toml(path) == {"name": "é"}


def test_a_damaged_or_unwritable_cache_is_a_miss(tmp_path, monkeypatch):
    monkeypatch.setenv("SAMEBITS_CACHE", str(tmp_path))
    cache.store("shelf", "key", b"content")
    assert cache.load("shelf", "key") == b"content"
    (entry,) = (tmp_path / "shelf").iterdir()
    entry.write_bytes(entry.read_bytes()[:-1] + b"X")
    assert cache.load("shelf", "key") is None
    monkeypatch.setenv("SAMEBITS_CACHE", str(entry))
    cache.store("shelf", "key", b"content")
    assert cache.load("shelf", "key") is None


def test_an_edit_to_an_imported_file_changes_the_fingerprint(tmp_path, monkeypatch):
    monkeypatch.setattr(fingerprint, "_SOURCE_ROOT", tmp_path)
    (tmp_path / "samebits").mkdir()
    (tmp_path / "samebits/a.py").write_text("from samebits import (\n    b,\n)\n")
    (tmp_path / "samebits/b.py").write_text("from samebits.c import GAIN\n")

    def after_writing(name, text):
        (tmp_path / "samebits" / name).write_text(text)
        for remembered in (
            fingerprint._source,
            fingerprint._imports,
            fingerprint.source_fingerprint,
        ):
            monkeypatch.setattr(
                fingerprint, remembered.__name__, functools.cache(remembered.__wrapped__)
            )
        return fingerprint.source_fingerprint("samebits.a")

    first = after_writing("c.py", "GAIN = 1")
    assert after_writing("unrelated.py", "GAIN = 3") == first
    assert after_writing("c.py", "GAIN = 2") != first


def test_two_processes_share_a_kernel_cache_and_survive_its_damage(tmp_path):
    script = (
        "from samebits.support.kernels import kernel\n"
        "def double(x): return 2 * x\n"
        "double.__module__ = 'samebits.support.kernels'\n"
        "print(kernel(double)(21))"
    )

    def start():
        environment = os.environ | {"SAMEBITS_CACHE": str(tmp_path)}
        pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
        return subprocess.Popen([sys.executable, "-c", script], env=environment, text=True, **pipes)

    assert [each.communicate()[0] for each in (start(), start())] == ["42\n"] * 2
    assert start().communicate() == ("42\n", "")
    (entry,) = (tmp_path / "kernels").iterdir()
    entry.write_bytes(entry.read_bytes()[:500])
    printed, notes = start().communicate()
    assert printed == "42\n" and "Compiling" in notes


def test_the_cache_drops_what_was_used_longest_ago_and_nothing_else(cli, tmp_path, monkeypatch):
    monkeypatch.setenv("SAMEBITS_CACHE", str(tmp_path))
    monkeypatch.setenv("SAMEBITS_CACHE_LIMIT", "1")
    for key in "ab":
        cache.store("shelf", key, bytes(400_000))
    for age, entry in enumerate(sorted(cache.entries())):
        os.utime(entry.path, (age, age))
    (own := tmp_path / "shelf" / "notes.txt").write_text("mine")
    cache.load("shelf", "a")
    cache.store("shelf", "c", bytes(400_000))
    assert [key for key in "abc" if cache.load("shelf", key)] == ["a", "c"]
    assert cli("cache", "--clear", "--json").json["bytes"] == 0
    assert list(own.parent.iterdir()) == [own]
