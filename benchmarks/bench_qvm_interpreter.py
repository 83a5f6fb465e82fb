"""The QVM interpreter on the captured function cases, and case generation from a cold cache."""

from collections.abc import Iterator

from benchmarks.harness import Figure, best_seconds, run_command
from samebits.qvm import load_image
from samebits.qvm.cases import read_cases
from samebits.qvm.probes.generation.search import search
from samebits.qvm.runner import InterpreterEngine, case_profile
from samebits.urt import probes
from tests import resources


def _run_every_case() -> None:
    captures = resources.shared() / "captures" / "qvm"
    for name in resources.GAME_FILE_HASHES:
        for cases in (*captures.glob(f"{name}/*.gz"), *captures.glob(f"library/{name}.*.gz")):
            run_command("qvm", "run", resources.game_file(name), "--cases", cases)


def figures() -> Iterator[Figure]:
    whole = best_seconds(_run_every_case, 1)
    yield Figure("qvm run, all 2,942 cases, a process a file", whole, "s", at_most=60)

    game = load_image(resources.game_file("urt434-qagame"))
    engine = InterpreterEngine(game, case_profile("default"))
    cases = list(read_cases(resources.shared() / "captures/qvm/urt434-qagame/noclip.jsonl.gz"))
    executed = sum(engine.run(case) and engine.machine.interpreter.executed for case in cases)
    seconds = best_seconds(lambda: [engine.run(case) for case in cases], 3)
    yield Figure("interpreter on noclip", executed / seconds / 1e6, "M instructions/s")

    landing = probes.landing.bind(game)
    yield Figure(
        "search for landing's edge cases", best_seconds(lambda: search(landing.plan), 2), "s"
    )
    landing.generate(1)
    spread = best_seconds(lambda: landing.generate(100_000), 3)
    yield Figure("100,000 landing rows from a cached search", spread, "s")
