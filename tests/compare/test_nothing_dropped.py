"""Every row and every declared output is compared, or the run stops and says why."""

import shlex
import sys

import numpy as np
import pytest

import samebits
from samebits import BadInput, Capture, check, f32, read_capture


def double(x):
    return f32(x * 2)


def both(x):
    return {"a": f32(x * 2), "b": f32(x * 3)}


@pytest.fixture
def file(tmp_path):
    def write(text, name="rows.csv"):
        (tmp_path / name).write_text(text)
        return tmp_path / name

    return write


def command(code):
    return "cmd:" + shlex.join([sys.executable, "-S", "-c", code])


@pytest.mark.parametrize(
    "text",
    [
        'x:f32,result:f32\n1,2\n# run 2, "fast strafe\n2,999\n3,999\n',
        "case,x,result\nbase,1,2\n#2,2,999\n# 3,3,999\n",
        "case;x;result\n#1;1;2\n#2;2;999\n//3;3;999\n",
        "x,case,result\n1,#1,2\n2,#2,999\n3,#3,999\n",
        'x,result,note\n1,2,"two\nlines, of text"\n2,999,5" high\n3,999,ok\n',
        "x,result\n1,2\nx,result\n2,999\n3,999\n",
        "#,x,result\n1,1,2\n2,2,999\n3,3,999\n",
        "case,x,result\ntotal,1,2\nsum,2,999\nmean,3,999\n",
    ],
)
def test_wrong_rows_are_compared(file, text):
    verdict = check(double, file(text))
    assert (verdict.exact, verdict.total) == (1, 3)


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ('x,result,note\n1,2,ok\n2,4,"wall jump\n3,999,ok\n', "line 3: a quote opens"),
        ('x,result,note\n1,2,"wall\n3,999,ok\n4,999,jump"\n5,10,ok\n', "line 2: a quote opens"),
        ('note,x,result\nok,1,2\n"a,3,999\nb",2,4\n', "line 3: a quote opens"),
        ("x,result\n1.5,999.5\nx:f32,result:f32\n3,6\n", "line 2: this row is above the header"),
        ("1.5,999.5\nx,result\n3,6\n", "line 1: this row is above the header"),
        ("x,result\n1,2\nresult,x\n2,4\n", "line 3: a second header"),
        ("x,result\n1,2\n#2,999\n", "line 3: '#2' starts a comment"),
        ("x,result\n1,2\n#####,999\n", "line 3: '#####' starts a comment"),
        ("case,x,result\na,1,2\n#2,2,\n", "line 3: '#2' starts a comment"),
        ("x,,result\n1,999,2\n", "column 2 has numbers, but no name"),
        ("x,result\n1,2\n2,4\nTotal,6\n", "line 4: 'Total' marks a summary row"),
        ("x,result\n1,2\n2,4\nAverage,3\n", "'Average' marks a summary row"),
        ("case,x,result\na,1,2\nb,2,4\nTOTAL:,3,6\n", "'TOTAL:' marks a summary row"),
    ],
)
def test_a_row_that_cannot_be_compared_stops_the_run(file, text, cause):
    with pytest.raises(BadInput, match=cause):
        check(double, file(text))


def test_a_row_that_is_commented_out_is_mentioned(file):
    verdict = check(double, file("x:f32,result:f32\n1,2\n# 2,999\n# see the notes\n"))
    assert verdict.notes == ("Rows that are commented out were left out: 1, from line 3.",)


@pytest.mark.parametrize(
    ("name", "text", "cause"),
    [
        ("a.csv", "in.x,out.a,out.b\n1.5,3,\n", "'out.b' has no numbers"),
        ("a.csv", "in.x,out.a,out.b\n1.5,3,999 u\n", "'out.b' has no numbers"),
        ("a.csv", "x,a,B\n1.5,3,\n", "returns b, but the column 'B' was not compared"),
        ("a.csv", "x,a,bb\n1.5,3,999\n", "no 'bb'"),
        ("a.jsonl", '{"x": 1.5, "a": 999, "a": 3}', "the key 'a' is repeated"),
        ("a.json", '[{"x": 1.5, "a": 999, "a": 3}]', "the key 'a' is repeated"),
        ("a.jsonl", '{"x": 1.5, "out.a": 999, "out": {"a": 3}}', "two values are named 'out.a'"),
        ("a.jsonl", '{"x": 1.5, "out": {"a": 3, "b": []}}', "'out.b' has no numbers"),
    ],
)
def test_an_output_that_cannot_be_compared_stops_the_run(file, name, text, cause):
    with pytest.raises(BadInput, match=cause):
        check(both, file(text, name))


def test_an_output_without_a_column_is_mentioned_unless_the_user_picked(file):
    assert "not compared, since no output column is so named: b." in str(
        check(both, file("x,a\n1.5,3\n"))
    )
    assert check(both, file("in.x,out.a,out.b\n1.5,3,\n"), outputs=["a"])


def test_a_misspelt_role_does_not_turn_a_commands_output_into_an_input(file):
    with pytest.raises(BadInput, match=r"'otu\.b' was not compared"):
        check(command('print(\'{"a": 3, "b": 4}\')'), file("in.x,out.a,otu.b\n1.5,3,999\n"))


def test_two_arrays_for_one_column_are_refused(tmp_path):
    np.savez(tmp_path / "a.npz", v=np.float32([[1, 2]]), v_0=np.float32([3]))
    with pytest.raises(BadInput, match="two columns are named 'v_0'"):
        read_capture(tmp_path / "a.npz")


@pytest.mark.parametrize(
    ("code", "cause"),
    [
        ("print(2); print(999)", "more answers than there are rows.*'999'"),
        ("import time; print(2, flush=True); time.sleep(0.3); print(2)", "more answers"),
        ("print(2); raise SystemExit('late')", "status 1: late"),
        ("import os; print(2, flush=True); os.abort()", "answered, but then crashed"),
        ('print(\'{"result": 9, "result": 2}\')', "'result' is repeated"),
    ],
)
def test_a_command_must_end_well(file, code, cause):
    with pytest.raises(BadInput, match=cause):
        check(command(code), file("x:f32,result:f32\n1,2\n"))


def test_a_commands_binary64_is_narrowed_as_a_python_ports_is():
    a, b = np.random.default_rng(0).random((2, 300)).astype(np.float32)
    adder = "import sys, json\nfor line in sys.stdin: print(sum(json.loads(line).values()))"
    assert check(command(adder), Capture({"a": a, "b": b, "result": a + b})).exact == 300


def test_a_commands_shortest_binary32_is_rounded_once():
    # This decimal's nearest binary64 is a tie, which rounds to the wrong neighbour.
    word = np.uint32([0x15AE_43FD]).view(np.float32)
    assert check(command("print('7.038531e-26')"), Capture({"x": word, "result": word}))


def mix(seed: int):
    return (seed * 6364136223846793005 + 1442695040888963407) % 2**64


@pytest.mark.parametrize("spelling", ["{}", "0x{:016x}"])
def test_untyped_64_bit_integers_keep_their_low_bit(file, spelling):
    seeds = [mix(n) for n in range(20)]
    path = file(
        "seed,result\n" + "".join(f"{spelling},{spelling}\n".format(n, mix(n)) for n in seeds)
    )
    assert check(mix, path).exact == 20

    def bad(seed: int):
        return mix(seed) ^ 1

    def rounded(seed: int):
        return float(mix(seed))

    assert (check(bad, path).exact, check(bad, path).worst_abs) == (0, 1)
    assert check(rounded, path).exact == 0


def test_an_untyped_integer_is_never_read_as_a_float_that_cannot_hold_it(file):
    assert read_capture(file("x\n0.5\n16777217\n")).columns["x"].tolist() == [0.5, 16777217]
    for cells in ("0.5\n9007199254740993", "-1\n18446744073709551615", f"{2**70 + 1}"):
        with pytest.raises(BadInput, match="does not fit in f"):
            read_capture(file(f"x\n{cells}\n"))


def test_a_live_originals_wide_integers_are_not_cut_to_an_assumed_type(file):
    assert check(lambda seed: mix(seed) ^ 1 << 40, mix, count=50).exact == 0
    with pytest.raises(BadInput, match="--outputs result:u64"):
        check(mix, mix, outputs=["result"], count=50)
    printing = samebits.load_port(command("print(2**60 + 1)"))
    with pytest.raises(BadInput, match="--outputs result:u64"):
        samebits.capture(printing, inputs=["x"], count=1)
    with pytest.raises(BadInput, match="cannot hold the rows' integers"):
        samebits.capture(mix, rows=file(f"seed\n{2**40}\n"))


@pytest.mark.parametrize("word_type", ["i8", "u8", "i16", "u16", "i64", "u64"])
def test_each_integer_type_spans_its_range_and_wraps(tmp_path, word_type):
    limits = np.iinfo(samebits.bits.DTYPES[word_type])
    fields = {
        "inputs": [f"n:{word_type}={limits.min}..{limits.max}"],
        "outputs": [f"r:{word_type}"],
    }
    recorded = samebits.capture(lambda n: n + 1, count=500, **fields)
    given, got = recorded.columns["in.n"], recorded.columns["out.r"]
    assert (given.min(), given.max(), got[given.argmax()]) == (limits.min, limits.max, limits.min)
    echo = "import sys, json\nfor line in sys.stdin: print(json.loads(line)['n'] + 1)"
    assert check(command(echo), recorded).exact == 500
    for suffix in ("csv", "jsonl", "npz"):
        samebits.write_capture(recorded, tmp_path / f"a.{suffix}")
        again = read_capture(tmp_path / f"a.{suffix}").columns["out.r"]
        assert (again.dtype, again.tolist()) == (got.dtype, got.tolist())
