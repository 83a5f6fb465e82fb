import subprocess

import numpy as np

from samebits import Capture
from samebits.captures.fixtures import fixture_source

AWKWARD = Capture(
    {
        "in.type": np.float32([-0.0, 0.1]),
        "out.type": np.array([0.1, -np.inf]),
        '*/ "n"': np.int32([-1, 7]),
        "small": np.int8([-128, 5]),
        "wide": np.int64([-(2**63), 2**53 + 1]),
        "seed": np.uint64([2**64 - 1, 0]),
    },
    {"probe": "a\n#error */ \u2028 \\"},
)
INTEGERS = f"-1 -128 {-(2**63)} {2**64 - 1}", f"7 5 {2**53 + 1} 0"
PRINTED = "80000000 3fb999999999999a {}\n3dcccccd fff0000000000000 {}\n".format(*INTEGERS)


def output(*command, cwd):
    return subprocess.run(command, cwd=cwd, check=True, capture_output=True, text=True).stdout


def test_c_reads_the_words(tmp_path, program):
    (tmp_path / "rows.h").write_text(fixture_source(AWKWARD, "c", "my drag"))
    (tmp_path / "main.c").write_text(
        '#include <stdio.h>\n#include "rows.h"\n'
        "int main(void) { for (size_t i = 0; i < my_drag_row_count; i++) {"
        'struct my_drag_row r = my_drag_rows[i]; printf("%x %llx %d %d %lld %llu\\n", r.type_.word,'
        "(unsigned long long)r.out_type.word, r.n.value, r.small.value,"
        "(long long)r.wide.value, (unsigned long long)r.seed.value); } }"
    )
    output(program("gcc"), "-Wall", "-Werror", "main.c", cwd=tmp_path)
    assert output(tmp_path / "a.out", cwd=tmp_path) == PRINTED


def test_rust_reads_the_words(tmp_path, program):
    (tmp_path / "rows.rs").write_text(fixture_source(AWKWARD, "rust", "drag"))
    (tmp_path / "main.rs").write_text(
        "mod rows; fn main() { for r in rows::rows() {"
        'println!("{:x} {:x} {} {} {} {}", r.type_.to_bits(), r.out_type.to_bits(),'
        "r.n, r.small, r.wide, r.seed); } }"
    )
    output(program("rustc"), "-Dwarnings", "main.rs", cwd=tmp_path)
    assert output(tmp_path / "main", cwd=tmp_path) == PRINTED


def test_javascript_reads_the_values(tmp_path, program):
    (tmp_path / "rows.mjs").write_text(fixture_source(AWKWARD, "typescript", "drag"))
    (tmp_path / "main.mjs").write_text(
        'import { rows } from "./rows.mjs";'
        "for (const r of rows)"
        "console.log(r.type_, r.out_type, r.n, r.small, `${r.wide} ${r.seed}`)"
    )
    printed = output(program("node"), "main.mjs", cwd=tmp_path)
    assert printed == "-0 0.1 {}\n0.10000000149011612 -Infinity {}\n".format(*INTEGERS)
