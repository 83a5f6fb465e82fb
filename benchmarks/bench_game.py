"""A second of Urban Terror's whole game, restoring a snapshot, and memory over an hour of play."""

import resource
import time
from collections.abc import Iterator

import numpy as np

from benchmarks.harness import Figure, best_seconds, perlin_seconds
from samebits.game import Command, Game
from tests import resources

COMMANDS_PER_SECOND = 125
SECONDS = 20
HELD_COMMANDS = 25


def _roaming(seed: int, seconds: int) -> Command:
    """A player who runs, turns, jumps, crouches and shoots at random. Shooting also respawns it."""
    generator = np.random.default_rng(seed)

    def held(*choices: float) -> np.ndarray:
        picks = generator.choice(choices, seconds * COMMANDS_PER_SECOND // HELD_COMMANDS)
        return np.repeat(picks, HELD_COMMANDS)

    return Command(
        forward=held(127, 127, 127, 0),
        right=held(-127, 0, 0, 127),
        up=held(0, 0, 0, 127, 127, -127),
        buttons=held(0, 0, 256, 256, 1),
        yaw=generator.uniform(0, 360) + held(-1, -0.25, 0, 0.25, 1).cumsum(),
    )


def _second_of_play(game: Game, play) -> float:
    start = game.snapshot()

    def seconds(seed: int) -> float:
        commands = _roaming(seed, SECONDS)

        def again() -> None:
            game.restore(start)
            play(commands)

        return best_seconds(again, clock=time.process_time) / SECONDS

    mean = float(np.mean([seconds(seed) for seed in range(4)]))
    game.restore(start)
    return mean


def _restoring(game: Game) -> float:
    """From the middle of a game, when a snapshot has more in it than at the start."""
    game.run(_roaming(9, SECONDS))
    saved, times = game.snapshot(), []
    for seed in range(20):
        game.run(_roaming(seed, 1))
        times.append(best_seconds(lambda: game.restore(saved), 1, time.process_time))
    return float(np.median(times))


def _growth_over_an_hour(game: Game) -> float:
    """Of the peak resident size in MB, from the fifth minute on."""
    peaks = []
    for minute in range(60):
        game.run(_roaming(minute, 60))
        game.restore(game.snapshot())
        peaks.append(resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024)
    return peaks[-1] - peaks[4]


def figures() -> Iterator[Figure]:
    game = Game(resources.game_file("urt434-qagame"), f"{resources.openarena_maps()}:oa_dm3")
    perlin = perlin_seconds()
    second = _second_of_play(game, lambda commands: game.rollouts(commands, threads=1))
    name = "a game second on oa_dm3, one thread"
    yield Figure(name, second / perlin, "Perlin samples", at_most=300_000)
    yield Figure(name, 1 / second, "x real time")
    with_events = _second_of_play(game, game.run) / perlin
    yield Figure("the same through `run`, with events", with_events, "Perlin samples", 300_000)
    yield Figure("restoring after a second", _restoring(game) / second, "game seconds", at_most=1)
    yield Figure("growth over an hour of play", _growth_over_an_hour(game), "MB", at_most=20)
