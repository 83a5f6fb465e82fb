"""The ports against captured runs of the real functions. No binary is needed."""

import inspect
import math
from pathlib import Path

import pytest

from samebits.bits import to_word
from samebits.ports.python import outputs_of
from samebits.qvm import Argument, Returned
from samebits.qvm.cases import read_cases
from samebits.qvm.memory import STORAGES
from samebits.urt import ports, probes
from samebits.urt.layouts import PLAYER_STATE_ADDRESS, address_of

SAMPLE = Path(__file__).with_name("data") / "function_cases.jsonl.gz"
PROBES = {getattr(probes, name).entry: getattr(probes, name) for name in probes.__all__}


def read_input(case, place):
    storage = STORAGES[place.type]
    if isinstance(place, Argument):
        return storage.unpack(case.args[place.at].to_bytes(4, "little"))[0]
    for start, content in case.memory:
        if 0 <= place.at - start < len(content):
            return storage.unpack(content[place.at - start :][: storage.width])[0]
    return 0


def predict(case):
    """The returned word and the whole playerState, so that a store the port lacks shows too."""
    probe, memory = PROBES[case.entry], dict(case.memory)
    inputs = {name: read_input(case, place) for name, place in probe.inputs.items()}
    if changed := memory.get(address_of("fly_acceleration")):
        inputs["coefficient"] = STORAGES["f32"].unpack(changed)[0]
    values = outputs_of(getattr(ports, probe.name)(**inputs), tuple(probe.outputs))
    returned, state = None, bytearray(memory[PLAYER_STATE_ADDRESS])
    for place, value in zip(probe.outputs.values(), values, strict=True):
        if isinstance(place, Returned):
            returned = to_word(value)
        else:
            offset = place.at - PLAYER_STATE_ADDRESS
            state[offset : offset + 4] = STORAGES[place.type].pack(value)
    return returned, {str(PLAYER_STATE_ADDRESS): state.hex()}


def mismatches(cases):
    return [c.name for c in cases if predict(c) != (c.expect["return"], c.expect["memory"])]


def test_ports_match_the_committed_sample_of_every_function():
    cases = list(read_cases(SAMPLE))
    assert {case.entry for case in cases} == set(PROBES)
    assert mismatches(cases) == []


def test_ports_match_all_captured_cases(shared):
    files = sorted((shared / "captures/qvm/urt434-qagame").glob("*.jsonl.gz"))
    cases = [case for file in files for case in read_cases(file)]
    assert len(cases) == 2612
    assert mismatches(cases) == []


def test_the_sample_notices_a_wrong_constant(monkeypatch):
    monkeypatch.setattr(ports, "SPRINT_SPEED", 341.0)
    assert mismatches(read_cases(SAMPLE))


@pytest.mark.parametrize("name", probes.__all__)
def test_a_probe_has_every_input_that_its_port_needs(name):
    parameters = inspect.signature(getattr(ports, name)).parameters.values()
    needed = {p.name for p in parameters if p.default is p.empty and p.kind is not p.VAR_KEYWORD}
    assert needed <= set(getattr(probes, name).inputs)


def test_a_nan_gap_leaves_the_velocity_alone():
    assert ports.accelerate(1.0, 2.0, 3.0, 1.0, 0.0, 0.0, math.nan, 10.0, 0.016) == (1.0, 2.0, 3.0)


def test_the_event_sequence_wraps_at_32_bits():
    assert ports.add_event(9, 2**31 - 1, 1, 2, 3, 4) == (-(2**31), 1, 9, 3, 0)
