"""Every captured cliff record, the sweep's brackets, and the memory of a map with all layers."""

from benchmarks.__main__ import describe
from benchmarks.bench_maps import peak_memory
from tests import resources
from tests.factorio.captured import bracketed_elevations, cliff_scores, records


def main() -> None:
    captured = records(resources.shared(), "cliffs.jsonl.gz")
    for group, counts in cliff_scores(captured).items():
        print("{:<26}{:>7,} matched{:>5} wrong{:>5} surplus{:>4} missing".format(group, *counts))
    inside, total = bracketed_elevations([it for it in captured if "/sweep/" in it["name"]])
    print(f"{inside:,} of {total:,} corner elevations lie inside their brackets")
    print(describe(peak_memory("all")))


if __name__ == "__main__":
    main()
