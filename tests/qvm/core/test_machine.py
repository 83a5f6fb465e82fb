import json
from contextlib import suppress

import pytest

from samebits import BadInput, f32
from samebits.qvm import Fault, Machine, Snapshot
from samebits.qvm.arithmetic import as_word
from samebits.qvm.log import Branch, Jump, LoggedLoad, LoggedStore, Request
from tests.mutation import mutations
from tests.qvm.core.programs import DATA, EXAMPLE, arg, function, run


def rolling(**options):
    machine = Machine(EXAMPLE, **options)
    machine.write("ball", [0.0, 0.0, 0.0, 30.0, 40.0, 0.0, 1, 0])
    machine.start("roll", args=[machine.lookup.address("ball"), 0.5])
    return machine


ROLLED = [f32(f32(32.5 / 50) * 30), f32(f32(32.5 / 50) * 40), 0]


def test_a_slice_takes_locals_stack_and_frame_and_resumes():
    image = function("CONST 1 @here: LOCAL 8 LOAD4 ADD LOCAL 0 ADD LEAVE")
    machine = Machine(image, strict=True)
    machine.start(2, locals={8: 30}, stack=[12], frame=4096)
    assert (machine.resume(until=5), machine.next, machine.stack) == (None, 5, [42])
    assert (machine.resume(), machine.next) == (4096 + 42, None)
    with pytest.raises(BadInput, match="no run to resume"):
        machine.resume()


def test_resuming_to_the_same_stop_goes_round_the_loop():
    machine, counters = rolling(), []
    while machine.resume(until=213) is None and machine.next is not None:
        counters.append(machine.read(machine.frame + 32, "i32"))
    assert counters == [0, 1, 2]


def test_callees_are_evaluated_supplied_or_recorded():
    machine = rolling(log=True)
    machine.supply("sqrt", lambda call: call.floats[0] / 50)
    machine.supply("grip", 35.0)
    machine.resume()
    assert machine.read("ball+12", count=3) == ROLLED
    requests = [(e.target, e.handling) for e in machine.log if isinstance(e, Request)]
    assert requests == [(28, "evaluated"), (-107, "supplied"), (66, "supplied"), (95, "evaluated")]

    machine = Machine(EXAMPLE)
    machine.record("roll")
    assert machine.call("vmMain", 1, 500) == 0
    assert machine.log == [Request(21, 138, (44, as_word(0.5)), "recorded")]
    machine.evaluate("roll")
    assert machine.call("vmMain", 1, 500) == 1


def test_a_supplied_function_that_raises_is_a_fault_at_its_call():
    machine = rolling()
    machine.supply("grip", lambda call: call.args[5])
    with pytest.raises(Fault, match=r"raised IndexError .* at instruction 186"):
        machine.resume()


def test_the_log_is_in_order():
    machine = rolling(log=True)
    machine.resume()
    kinds = [type(event) for event in machine.log if not getattr(event, "local", None)]
    assert [kind for kind in kinds if kind in (Jump, LoggedStore, Branch)][:7] == [
        *(Branch, Branch, Branch, Jump, Branch, Branch, LoggedStore)
    ]


def test_a_watchpoint_logs_and_can_pause():
    machine = rolling()
    machine.watch("ball+16", pause=True)
    machine.watch("ball+24", reads=True)
    machine.resume()
    assert [(type(event), event.address) for event in machine.log] == [
        (LoggedLoad, 68),
        (LoggedStore, 60),
    ]
    assert machine.read("ball+4") == 0
    machine.resume()
    assert machine.read("ball+4") == ROLLED[1] / 2


@pytest.mark.parametrize(
    ("body", "message"),
    [
        ("CONST data+4 LOAD4 LEAVE", r"data\+4 \(address \d+\) was not supplied"),
        ("LOCAL 12 LOAD4 LEAVE", "local 12 of main was not supplied"),
        (f"{arg(1)} LEAVE", "argument 1 of main was not supplied"),
        ("CONST set CALL POP CONST get CALL LEAVE", "local 8 of get was not supplied"),
        ("LOCAL 8 CONST data BLOCK_COPY 8 LOCAL 12 LOAD4 LEAVE", "local 12 of main"),
        ("CONST 1.0 CONST -0.0 DIVF LEAVE", "DIVF by zero"),
        ("CONST 3e38 CONST 3e38 ADDF LEAVE", "ADDF .* is not finite"),
        ("CONST -1.0 ARG 8 CONST trap_sqrt CALL LEAVE", "sqrt is not finite"),
        ("CONST set CALL LEAVE", "gave no result"),
    ],
)
def test_strict_mode_names_what_it_stops_at(body, message):
    rest = """.space data 8
        set: ENTER 12 LOCAL 8 CONST 1 STORE4 PUSH LEAVE
        get: ENTER 12 LOCAL 8 LOAD4 LEAVE"""
    run(body, 5, rest=rest)
    with pytest.raises(Fault, match=message):
        run(body, 5, rest=rest, strict=True)


def test_strict_mode_accepts_what_was_supplied():
    machine = rolling(strict=True)
    machine.resume()
    assert machine.read("ball+12", count=3) == ROLLED


def test_a_snapshot_inside_a_callee_restores_through_a_file(tmp_path):
    machine = rolling(strict=True)
    machine.resume(until="slow_down+8")
    machine.snapshot().save(tmp_path / "paused.json")
    machine.resume()
    for other in (machine, Machine(EXAMPLE, strict=True)):
        other.restore(Snapshot.load(tmp_path / "paused.json"))
        assert other.read("ball+12") == 30
        other.resume()
        assert other.read("ball+12", count=3) == ROLLED
    with pytest.raises(BadInput, match="snapshot is not of"):
        Machine(function("")).restore(machine.snapshot())


def test_a_version_1_snapshot_resumes_and_a_damaged_one_is_refused(cli, tmp_path):
    options = ("--read", "ball+12", "--budget", 2000, "--json", "--restore")
    outcome = cli("qvm", "call", EXAMPLE, *options, DATA / "snapshot-v1.json")
    assert outcome.json["read"] == {"ball+12": [as_word(ROLLED[0])]}
    record = json.loads((DATA / "snapshot-v1.json").read_text())
    record["pages"] = {address: page[:16] for address, page in record["pages"].items()}
    machine = Machine(EXAMPLE, budget=2000)
    for damaged in mutations(json.dumps(record).encode(), 400):
        (tmp_path / "s.json").write_bytes(damaged)
        with suppress(BadInput):
            machine.restore(Snapshot.load(tmp_path / "s.json"))
            machine.resume()


def test_the_command_runs_a_slice_with_a_supplied_python_function(cli, tmp_path):
    (tmp_path / "host.py").write_text("def root(call):\n    return call.floats[0] + 1\n")
    outcome = cli(
        *("qvm", "call", EXAMPLE, 60, "--to", 63, "--push", "8.0", "--frame", 4000, "--json"),
        *("--supply", f"sqrt={tmp_path / 'host.py'}:root"),
    )
    assert {key: outcome.json[key] for key in ("next", "frame", "stack")} == {
        "next": 63,
        "frame": 4000,
        "stack": [as_word(9.0)],
    }
    assert [event["handling"] for event in outcome.json["log"]] == ["supplied"]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        (["rol"], "Did you mean roll"),
        (["9999"], "has instructions 0 to 275"),
        (["roll", "--set", "bal=1"], "Did you mean ball"),
        (["roll", "--set", "ball:i8=300"], "does not fit in i8"),
        (["roll", "--set", "ball:f32=x"], "not a number"),
        (["roll", "--read", "999999999"], "outside memory"),
        (["roll", "--read", "ball:f32:-1"], "whole number"),
        (["roll", "--arg", "99999999999"], "does not fit"),
        (["roll", "--supply", "trap_sqr=1"], "Did you mean trap_sqrt"),
        (["roll", "--record", "140"], "does not start a function"),
        (["roll", "--frame", "-8"], "outside memory"),
        (["roll", "--profile", "quake"], "no profile"),
        ([], "give START"),
    ],
)
def test_the_command_refuses_bad_options(cli, options, message):
    outcome = cli("qvm", "call", EXAMPLE, *options)
    assert outcome.status == 2
    assert message in outcome.err
