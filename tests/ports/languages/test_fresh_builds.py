"""A build that reads what no compiler lists is made anew, so that no verdict is of an old one."""

import subprocess

import numpy as np
import pytest

from samebits.ports.languages.options import BuildOptions
from samebits.ports.loading import load_port

LIBRARY = "int k(void) { return %d; }"
IN_C = "int k(void); int f(int n) { return k(); }"
IN_RUST = 'extern "C" { fn k() -> i32; } pub fn f(n: i32) -> i32 { unsafe { k() } }'


@pytest.fixture
def answer(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)

    def answer(name, text, flags=""):
        (tmp_path / name).write_text(text)
        port = load_port(f"{name}:f", build=BuildOptions(tuple(flags.split())))
        (column,) = port.run_fields({"n": np.zeros(1, np.int32)}).values()
        return column.item()

    return answer


@pytest.mark.parametrize(
    ("name", "text", "flags"),
    [
        ("a.c", IN_C, "-L. -l:libk.a"),
        ("a.c", IN_C, "-Wl,--whole-archive,libk.a,--no-whole-archive"),
        ("a.rs", IN_RUST, "-L . -l static=k"),
    ],
)
def test_a_changed_archive_is_linked(tmp_path, answer, program, name, text, flags):
    program("clang"), program("rustc")
    for value in (1, 2):
        (tmp_path / "k.c").write_text(LIBRARY % value)
        subprocess.run([program("cc"), "-c", "-fPIC", "k.c"], check=True)
        subprocess.run([program("ar"), "rc", "libk.a", "k.o"], check=True)
        assert answer(name, text, flags) == value


@pytest.mark.parametrize("by_variable", [False, True])
def test_a_new_system_header_hides_the_old_one(tmp_path, answer, program, monkeypatch, by_variable):
    program("clang")
    flags = "" if by_variable else "-isystem i2 -isystem i1"
    for value in (1, 2):
        (tmp_path / f"i{value}").mkdir()
        (tmp_path / f"i{value}/k.h").write_text(f"#define K {value}")
        if by_variable:
            monkeypatch.setenv("C_INCLUDE_PATH", str(tmp_path / f"i{value}"))
        assert answer("a.c", "#include <k.h>\nint f(int n) { return K; }", flags) == value


def test_rust_reads_a_changed_variable(answer, program, monkeypatch):
    program("rustc")
    for value in (1, 2):
        monkeypatch.setenv("K", "x" * value)
        assert answer("a.rs", 'pub fn f(n: i32) -> i32 { env!("K").len() as i32 }') == value


def test_csharp_reads_a_changed_response_file(tmp_path, answer, program):
    program("mcs")
    text = "class A { static int f(int n) =>\n#if K1\n1\n#else\n2\n#endif\n; }"
    for value in (1, 2):
        (tmp_path / "flags").write_text(f"-d:K{value}")
        assert answer("A.cs", text, f"@{tmp_path / 'flags'}") == value


@pytest.mark.parametrize("option", ["--flags", "--original-flags"])
def test_capture_builds_with_the_user_s_flags(cli, tmp_path, program, option):
    program("clang")
    (source := tmp_path / "a.c").write_text("int f(int n) { return K; }")
    rows = tmp_path / "rows.csv"
    assert cli("capture", f"{source}:f", f"{option}=-DK=77", "--count", 1, "-o", rows).status == 0
    assert rows.read_text().splitlines()[-1].endswith(",77")
