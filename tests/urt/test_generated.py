"""The ports against the binary, on cases generated from the probes alone."""

import numpy as np
import pytest

from samebits.captures.probe import random_inputs, record
from samebits.compare.samples import samples_for
from samebits.guards import assert_fails, assert_same_bits
from samebits.urt import ports, probes
from tests.urt.planted import FAULTS, planted

EXTREMES = {
    "f32": [0.0, -0.0, np.inf, -np.inf, np.nan, 1e-45, -1e-40, 1e-20, 1e19, 3e38, -3e38],
    "i32": [0, -1, 2**24 + 1, 2**31 - 1, -(2**31)],
}


@pytest.mark.parametrize("name", probes.__all__)
def test_a_port_matches_and_each_fault_planted_in_it_does_not(game_file, name):
    port = getattr(ports, name)
    probe = getattr(probes, name).bind(game_file("urt434-qagame"), engine="interpreter")
    samples = samples_for(port, probe, count=1500)
    assert_same_bits(port, samples)
    assert_fails({wrong: planted(name, right, wrong) for right, wrong in FAULTS[name]}, samples)


@pytest.mark.parametrize("name", ["accelerate", "friction", "noclip", "stamina", "landing"])
def test_a_port_matches_far_outside_its_probes_ranges(game_file, name):
    probe = getattr(probes, name).bind(game_file("urt434-qagame"), engine="interpreter")
    inputs, generator = random_inputs(probe.inputs, 600), np.random.default_rng(0)
    for cell in probe.plan.inputs:
        if cell.width == 4:
            rows = generator.choice(600, 70)
            inputs[cell.name][rows] = generator.choice(EXTREMES[cell.storage], 70)
    assert_same_bits(getattr(ports, name), record(probe, inputs), ignore_nan_payload=True)
