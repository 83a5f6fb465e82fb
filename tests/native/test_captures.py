"""Real machine code, as Debian builds it, against what real processors returned."""

import pytest

from samebits import check
from tests.native import captured
from tests.resources import Missing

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
]


def _case(name):
    if name not in CASES:
        raise Missing("the reference data is not in ../shared")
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
