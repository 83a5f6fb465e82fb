"""Lifting Urban Terror's qagame, as a whole process."""

import json
import time
from collections.abc import Iterator

from benchmarks.harness import Figure, run_command
from tests import resources


def _lifted(*functions: str) -> tuple[float, list[dict[str, object]]]:
    game = resources.game_file("urt434-qagame")
    started = time.perf_counter()
    printed = run_command("qvm", "lift", game, *functions, "--to=c", "--json")
    return time.perf_counter() - started, json.loads(printed)["functions"]


def figures() -> Iterator[Figure]:
    seconds, functions = _lifted()
    structured = sum(not each["fallback"] for each in functions) / len(functions)
    yield Figure(f"lift all {len(functions):,} functions to C", seconds, "s", at_most=60)
    yield Figure("functions without a fallback", 100 * structured, "%", at_least=95)
    yield Figure("lift accelerate", _lifted("accelerate")[0], "s")
    yield Figure("lift Pmove with its callees", _lifted("pmove", "--with-callees")[0], "s")
