"""The ports against the binary, on cases generated from the probes alone."""

import pytest

from samebits.compare.sampling import samples_for
from samebits.guards import assert_fails, assert_same_bits
from samebits.urt import ports, probes
from tests.urt.planted import FAULTS, planted


@pytest.mark.parametrize("name", probes.__all__)
def test_a_port_matches_and_each_fault_planted_in_it_does_not(game_file, name):
    port = getattr(ports, name)
    probe = getattr(probes, name).bind(game_file("urt434-qagame"), engine="interpreter")
    samples = samples_for(port, probe, count=1500)
    assert_same_bits(port, samples)
    assert_fails({wrong: planted(name, right, wrong) for right, wrong in FAULTS[name]}, samples)
