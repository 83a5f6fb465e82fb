"""Keep drag exact. Written by `samebits explain --emit-test`."""

from pathlib import Path

from samebits.guards import assert_fails, assert_same_bits

HERE = Path(__file__).parent
PORT = str(HERE / 'guard_of_drag_data/repaired.py:drag')
CAPTURE = HERE / 'guard_of_drag_data/capture.csv'


def test_drag_has_the_same_bits():
    assert_same_bits(PORT, CAPTURE)


def test_drag_needs_each_finding():
    """If one of these passes, the capture no longer guards that finding."""
    wrong_models = {
        'without: everything is binary32': str(HERE / 'guard_of_drag_data/without_1.py:drag'),
    }
    assert_fails(wrong_models, CAPTURE)
