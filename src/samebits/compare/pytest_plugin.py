"""The pytest plugin: the `guard` fixture, `--samebits-repin`, and a summary of what was checked.

pytest loads this in every run, so the heavy imports wait until a test asks for the fixture.
"""

import re
from collections.abc import Callable, Mapping
from importlib import import_module
from typing import Any

import pytest

_PROPERTY = "samebits"


class Guard:
    """The functions of `samebits.guards`, with pins kept in a folder beside the test file."""

    def __init__(self, request: pytest.FixtureRequest) -> None:
        self._request = request
        self._guards = import_module("samebits.compare.guards")
        self.fails: Callable[..., None] = self._guards.assert_fails
        self.same_words: Callable[..., None] = self._guards.assert_same_words

    def same_bits(self, port: Any, against: Any, **options: Any) -> Any:
        __tracebackhide__ = True
        return self._noted(self._guards.assert_same_bits(port, against, **options))

    def within(self, port: Any, against: Any, **options: Any) -> Any:
        __tracebackhide__ = True
        return self._noted(self._guards.assert_within(port, against, **options))

    def pinned(
        self, statistics: Mapping[str, float], *, original: Mapping[str, float] | None = None
    ) -> None:
        __tracebackhide__ = True
        test = self._request.node
        name = re.sub(r"[^\w.-]+", "_", f"{test.path.stem}.{test.nodeid.partition('::')[2]}")
        import_module("samebits.compare.pins").assert_pinned(
            statistics,
            test.path.parent / "pins" / f"{name}.json",
            original=original,
            update=self._request.config.getoption("samebits_repin"),
        )

    def _noted(self, verdict: Any) -> Any:
        line = f"{verdict.port}: {verdict.exact:,} of {verdict.total:,} rows exact"
        self._request.node.user_properties.append((_PROPERTY, line))
        return verdict


@pytest.fixture
def guard(request: pytest.FixtureRequest) -> Guard:
    """Bit-exact assertions: same_bits, same_words, within, fails and pinned."""
    return Guard(request)


def pytest_addoption(parser: pytest.Parser) -> None:
    parser.getgroup("samebits").addoption(
        "--samebits-repin", action="store_true", help="accept new values of pinned statistics"
    )


def pytest_terminal_summary(terminalreporter: Any) -> None:
    reports = terminalreporter.stats.get("passed", [])
    lines = [line for each in reports for key, line in each.user_properties if key == _PROPERTY]
    if lines:
        terminalreporter.section("samebits")
        terminalreporter.write_line("\n".join(lines))
