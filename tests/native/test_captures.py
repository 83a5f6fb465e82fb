"""Real machine code, as Debian builds it, against what real processors returned."""

import numpy as np
import pytest

from samebits import check, read_capture
from samebits.bits.instructions import MODELS
from tests.native import captured
from tests.resources import Missing, NotDistributed

try:
    CASES = captured.cases()
except Missing:
    CASES = {}
_LIFTED = [
    *((f"{each}-PM_ClipVelocity", "python") for each in ("amd64", "i386", "arm64", "mipsel")),
    ("i386-VectorNormalize-toward-zero", "rust"),
    ("i386-ValueCoherentNoise3D-x87-24", "c"),
    ("i386-AngleVectors", "typescript"),
    ("amd64-PM_ClipVelocity-flush", "c"),
    ("mipsel-GetInverse22", "python"),
    ("arm64-DirToByte", "rust"),
    ("ppc-expf", "typescript"),
    ("mips-sinf", "c"),
]


def _case(name):
    if name not in CASES:
        raise NotDistributed("the reference data is not in ../shared")
    return CASES[name]


@pytest.mark.parametrize("name", list(CASES) or ["any"])
def test_a_capture_matches_to_the_bit(name):
    case = _case(name)
    verdict = check(case.open(), case.capture)
    assert verdict.exact == verdict.total == 150


@pytest.mark.parametrize(("name", "language"), _LIFTED)
def test_lifted_code_matches_its_capture(name, language, tmp_path):
    verdict = _case(name).check_lifted(language, tmp_path)
    assert verdict.exact == verdict.total == 150
    if language == "python" and "ClipVelocity" in name:
        assert len(next(tmp_path.glob("*.py")).read_text().splitlines()) <= 30


def test_our_rsqrtss_is_that_of_a_real_intel_processor(shared):
    x, y, result = read_capture(shared / "puzzles/facing/capture.csv.gz").columns.values()
    square = x * x + y * y
    words = [MODELS["rsqrtss"].compute(word) for word in square.view(np.uint32).tolist()]
    estimate = np.array(words, np.uint32).view(np.float32)
    refined = estimate * (1.5 - 0.5 * square * estimate * estimate)
    assert (x * refined).tobytes() == result.tobytes()
