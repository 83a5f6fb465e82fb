"""Rows over arrays: each from a fresh image, in any number of threads."""

import numpy as np
import pytest

from samebits import BadInput
from samebits.qvm import Argument, At, QvmProbe, Returned
from samebits.qvm.faults import Fault
from samebits.qvm.jit.batches import Batch, Transfer
from samebits.qvm.jit.driver import RESULT, Moment
from samebits.qvm.probes.compiled_rows import run_plan
from samebits.qvm.profiles import DEFAULT
from tests.qvm.core.programs import arg, function

# It adds up everything that an earlier row could have left behind, and then litters it all.
LITTER = f"""
    LOCAL 40 LOCAL 40 LOAD4 CONST total LOAD4 ADD {arg(0)} LOAD4 ADD CONST far+600 LOAD4 ADD
        CONST far+2000 LOAD4 ADD CONST far+4000 LOAD1 ADD {arg(0)} ADD STORE4
    CONST total LOCAL 40 LOAD4 STORE4
    {arg(0)} CONST -1 STORE4
    CONST far+300 ARG 8 CONST 9 ARG 12 CONST 400 ARG 16 CONST trap_memset CALL POP
    CONST far+1996 CONST total BLOCK_COPY 8
    CONST far+4000 ARG 8 CONST total ARG 12 CONST 3 ARG 16 CONST trap_strncpy CALL POP
    LOCAL 40 LOAD4 LEAVE"""
DATA = ".module game\n.words total 7 8\n.space far 300000"


@pytest.mark.parametrize("threads", [1, 3])
def test_no_row_sees_what_another_wrote(threads):
    image = function(LITTER, DATA)
    places = np.random.default_rng(0).integers(5000, 290_000, 30_000).astype(np.uint32)
    places[::2] |= 255  # These stores run into the next page.
    results = np.zeros(len(places), np.int64)
    transfers = [
        Transfer(Moment.BEFORE_ROW, image.entry_stack_pointer() + 8, places),
        Transfer(Moment.AFTER_ROW, RESULT, results),
    ]
    assert Batch(image, DEFAULT, 1000, 0).run(transfers, len(places), threads=threads) == []
    assert (results == places + 7).all()


def test_an_array_that_does_not_fit_never_reaches_native_code():
    batch = Batch(function(""), DEFAULT, 1000, 0)
    with pytest.raises(ValueError, match="shape"):
        batch.run([Transfer(Moment.AFTER_ROW, 4, np.zeros(3))], 4)
    with pytest.raises(Fault, match="outside memory"):
        batch.run([Transfer(Moment.BEFORE_ROW, 1 << 30, np.zeros(4))], 4)


def bound(tmp_path, body, engine):
    path = tmp_path / "probe.qvm"
    path.write_bytes(function(body).content)
    inputs = {"a": Argument(0, "i32"), "b": At(101, "i8")}
    outputs = {"word": Returned("i32"), "half": At(100, "i16")}
    return QvmProbe("p", entry=0, inputs=inputs, outputs=outputs).bind(path, engine=engine)


def test_a_probe_gives_the_same_columns_on_either_engine(tmp_path):
    # Row 7 jumps where only the interpreter can follow.
    body = f"""{arg(0)} CONST 7 NE @usual {arg(0)} CONST 4 ADD JUMP CONST 0 CONST 99 LEAVE
        @usual: {arg(0)} CONST 101 LOAD1 SEX8 MULI LEAVE"""
    inputs = {"a": np.arange(-100, 100, dtype=np.int32), "b": np.arange(-128, 72, dtype=np.int32)}
    ours, theirs = (bound(tmp_path, body, name).run(inputs) for name in ("jit", "interpreter"))
    assert {name: column.tolist() for name, column in ours.items()} == {
        name: column.tolist() for name, column in theirs.items()
    }
    assert (ours["word"][107], ours["half"][0]) == (99, -32768)


def test_the_first_row_that_faults_is_the_one_reported(tmp_path):
    probe = bound(tmp_path, f"CONST 1 {arg(0)} DIVI LEAVE", "jit")
    inputs = {"a": np.ones(40_000, np.int32), "b": np.zeros(40_000, np.int32)}
    inputs["a"][[16_000, 17_000, 39_000]] = 0
    with pytest.raises(Fault, match="division by zero") as caught:
        run_plan(probe.plan, inputs)
    assert caught.value.row == 16_000
    with pytest.raises(BadInput, match="no word for the output"):
        run_plan(bound(tmp_path, "", "jit").plan, inputs)
