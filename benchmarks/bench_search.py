"""The cost of a seed for the example criteria, with compiling them and making each hit's record."""

from functools import partial

from benchmarks.harness import Figure, perlin_seconds, scaling
from samebits.factorio import load_data, search_seeds
from tests.resources import REPOSITORY

# The seeds to try, and the target in Perlin samples a seed.
EXAMPLES = {"rich-iron": (2_000_000, 80), "dry-start": (200_000, 1_200)}


def _search(name, seeds, threads, data):
    criteria = REPOSITORY / "examples" / "factorio" / f"{name}.toml"
    return [hit.to_json() for hit in search_seeds(criteria, seeds, threads=threads, data=data)]


def figures():
    perlin, data = perlin_seconds(), load_data()
    for name, (count, target) in EXAMPLES.items():
        seeds = range(1_000_000, 1_000_000 + count)
        hits = len(_search(name, seeds, None, data))
        threads = scaling(partial(_search, name, seeds, data=data))
        one = threads.one_thread_seconds
        yield Figure(f"{name}: a seed", one / count / perlin, "Perlin samples", at_most=target)
        yield Figure(f"{name}: one thread", count / one, "seeds/s")
        yield from threads.figures(name)
        yield Figure(f"{name}: seeds that pass", 100 * hits / count, "%", at_least=0.1, at_most=5)
