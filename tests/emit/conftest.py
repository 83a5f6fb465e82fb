import pytest

from tests.emit.running import LANGUAGES, TOOLS


@pytest.fixture(params=LANGUAGES)
def language(request, program):
    if tool := TOOLS.get(request.param):
        program(tool)
    return request.param
