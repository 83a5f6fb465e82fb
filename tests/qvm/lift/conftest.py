import pytest

from tests.qvm.lift.running import LANGUAGES


@pytest.fixture(params=LANGUAGES)
def runnable(request, program):
    """Each language in turn, if its compiler is installed."""
    if compiler := {"c": "cc", "rust": "rustc", "typescript": "node"}.get(request.param):
        program(compiler)
    return request.param
