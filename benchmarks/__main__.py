"""Run every benchmark, or the named ones: `python -m benchmarks [NAME ...]`.

A benchmark is a module `bench_NAME.py` whose `figures()` yields `Figure`s.
"""

import sys
from importlib import import_module
from pathlib import Path

from benchmarks.harness import Figure
from tests.resources import Missing


def describe(figure: Figure) -> str:
    target = ""
    if figure.at_most is not None:
        target = f"target <= {figure.at_most:,g}"
    if figure.at_least is not None:
        target = f"target >= {figure.at_least:,g}"
    outcome = "" if not target else "met" if figure.met else "MISSED"
    value = f"{figure.value:,.0f}" if figure.value >= 1000 else f"{figure.value:.3g}"
    return f"  {figure.name:<58} {value:>9} {figure.unit:<16} {target:<18} {outcome}".rstrip()


def main(names: list[str]) -> int:
    known = sorted(path.stem[len("bench_") :] for path in Path(__file__).parent.glob("bench_*.py"))
    if unknown := set(names) - set(known):
        print(f"no benchmark {', '.join(unknown)}. Known: {', '.join(known)}", file=sys.stderr)
        return 2
    all_met = True
    for name in names or known:
        print(name, flush=True)
        try:
            for figure in import_module(f"benchmarks.bench_{name}").figures():
                print(describe(figure), flush=True)
                all_met &= figure.met
        except Missing as reason:
            print(f"  skipped: {reason}")
    return 0 if all_met else 1


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))
