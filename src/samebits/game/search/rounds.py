"""A whole search: posing the problem from a script, and rounds of climbing on every worker.

In a round, each worker climbs from the best run with its own random numbers, and the best result
starts the next round. Rounds are short, so a gain soon reaches every worker, and a checkpoint or a
Ctrl-C loses little. The same script, settings and number of workers give the same rounds.
"""

import json
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from samebits.game.commands import USERCMD, Command
from samebits.game.games import Game
from samebits.game.records import OUTCOME
from samebits.game.search.climb import Problem, RunAttempt, climb, play_part
from samebits.game.search.goals import Finish, Goal, Judge, Played
from samebits.game.timeline import PlayerAction, Timeline, usercmds_of
from samebits.support.cluster import dask_client
from samebits.support.cores import thread_count
from samebits.support.errors import BadInput
from samebits.support.files import check_format, read_json, record_fields, write_file

CHECKPOINT_FORMAT = "samebits-game-search"
# The speed at a timer's start is half of the battle, and takes about this long to build up.
_RUN_UP_MILLISECONDS = 2000
# Room after the script's own finish, in which a run that starts its timer later can end.
_SPARE_COMMANDS = 64
# A task plays about this many commands, which takes about a second.
_COMMANDS_PER_TASK = 60_000
_FEWEST_TRIALS = 16
"""Even on a very long run, so that a task does more than replay the best one."""


@dataclass
class Progress:
    best: RunAttempt
    rounds: int = 0
    trials: int = 0


def judged(game: Game, plan: Timeline, goal: Goal) -> tuple[Played, list[Finish]]:
    """Play a whole timeline in a game that has just begun, and leave the game as it was."""
    saved, judge = game.snapshot(), Judge(goal, game.server)
    outcomes = np.zeros(len(plan.moves), OUTCOME)
    played = play_part(game.server, plan.moves, plan.typed, outcomes, 0, len(outcomes))
    finishes = list(judge.finishes(played))
    game.restore(saved)
    return played, finishes if goal.kind == "timer" else finishes[:1]


def pose(
    game: Game, actions: list[list[PlayerAction]], goal: Goal, start_time: int | None
) -> tuple[Problem, RunAttempt]:
    """The problem, and the script's own attempt. Only commands after `start_time` will change."""
    plan = game.timeline(actions)
    _, finishes = judged(game, plan, goal)
    if not finishes:
        raise BadInput(
            f"the script never achieves the goal {goal}",
            hint="A search improves a run that finishes. `game run --events` shows what happens.",
        )
    finish = min(finishes)
    spare = Command(milliseconds=np.full(_SPARE_COMMANDS, plan.clocks[0].milliseconds))
    plan = game.timeline([[*actions[0], spare], *actions[1:]])
    played, _ = judged(game, plan, goal)
    times = plan.moves["command"]["time"]
    own = np.flatnonzero(plan.moves["client"] == 0)
    last = int(np.searchsorted(own, finish.move))
    if start_time is not None:
        begins = game.time + start_time
    elif goal.kind == "timer":
        begins = int(times[finish.move]) - finish.milliseconds - _RUN_UP_MILLISECONDS
    else:
        begins = game.time
    # An earlier run of the timer is left alone.
    begins = max([begins, *(int(times[each.move]) for each in finishes if each.move < finish.move)])
    rows = own[: last + _SPARE_COMMANDS][times[own[: last + _SPARE_COMMANDS]] > begins]
    if not len(rows) or rows[0] > finish.move:
        raise BadInput("the script has finished before the time from which it may be changed")
    moves = plan.moves[: np.searchsorted(times, times[rows[-1]], "right")]
    inputs = usercmds_of(moves)[rows]
    inputs["angles"][:, 0], inputs["angles"][:, 1] = (
        played.outcomes[a][rows] for a in ("pitch", "yaw")
    )
    # After its finish, the player just keeps going.
    after = rows > finish.move
    kept_times = inputs["server_time"].copy()
    inputs[after] = inputs[~after][-1]
    inputs["server_time"] = kept_times
    setup, used = game.server.setup, np.bitwise_or.reduce(inputs["buttons"])
    problem = Problem(
        qvm=setup.image.content,
        map=setup.level.content,
        map_name=setup.level.name,
        settings=game.settings,
        files=setup.files.portable(),
        profile=setup.profile,
        moves=moves,
        typed=tuple(e for e in plan.typed if e.client != 0 or e.before_move <= finish.move),
        first=int(rows[0]),
        goal=goal,
        helpful_buttons=int(used) | game.dialect.buttons.get("sprint", 0),
    )
    return problem, RunAttempt(finish, inputs)


Round = Callable[[RunAttempt, int, int], list[RunAttempt]]
"""Given the best run, the round's number and the trials for each worker, each worker's result."""


@contextmanager
def workers(problem: Problem, threads: int | None, scheduler: str | None) -> Iterator[Round]:
    if scheduler:
        with dask_client(scheduler) as client:
            # Scattered data would die with its worker. A task's result is simply made again.
            shared = client.submit(_itself, problem, pure=False)

            def on_cluster(best: RunAttempt, number: int, trials: int) -> list[RunAttempt]:
                seeds = [(number, n) for n in range(max(sum(client.nthreads().values()), 1))]
                tasks = [client.submit(climb, shared, best, s, trials, pure=False) for s in seeds]
                return [task.result() for task in tasks]

            yield on_cluster
        return
    count = thread_count(threads)
    with ThreadPoolExecutor(count) as pool:
        yield lambda best, number, trials: list(
            pool.map(lambda worker: climb(problem, best, (number, worker), trials), range(count))
        )


def _itself(problem: Problem) -> Problem:
    return problem


def next_round(problem: Problem, run: Round, before: Progress) -> Progress:
    trials = max(_COMMANDS_PER_TASK // (len(problem.moves) - problem.first), _FEWEST_TRIALS)
    results = run(before.best, before.rounds, trials)
    best = min(results, key=lambda attempt: attempt.score)
    return Progress(best, before.rounds + 1, before.trials + trials * len(results))


def save_checkpoint(path: Path, problem: Problem, progress: Progress) -> None:
    record = {
        "format": CHECKPOINT_FORMAT,
        "version": 1,
        "problem": problem.fingerprint,
        "rounds": progress.rounds,
        "trials": progress.trials,
        "inputs": progress.best.inputs.tobytes().hex(),
    }
    write_file(path, json.dumps(record) + "\n")


def load_checkpoint(path: Path, game: Game, problem: Problem) -> Progress:
    """The file's word is not taken for its time: its inputs are played again."""
    record = read_json(path)
    with record_fields(str(path)):
        check_format(record, CHECKPOINT_FORMAT, 1, str(path))
        if record["problem"] != problem.fingerprint:
            raise BadInput(
                f"{path}: is the checkpoint of another script, goal or game",
                hint="Delete it, or name another file.",
            )
        inputs = np.frombuffer(bytes.fromhex(record["inputs"]), USERCMD).reshape(len(problem.rows))
        counts = max(int(record["rounds"]), 0), max(int(record["trials"]), 0)
    is_in_step = (inputs["server_time"] == problem.moves["command"]["time"][problem.rows]).all()
    finish = finish_of(game, problem, inputs)[1] if is_in_step else None
    if finish is None:
        raise BadInput(f"{path}: its inputs do not achieve the goal", hint="Delete it.")
    return Progress(RunAttempt(finish, inputs), *counts)


def finish_of(game: Game, problem: Problem, inputs: np.ndarray) -> tuple[Played, Finish | None]:
    plan = Timeline(problem.moves_with(inputs), problem.typed, ())
    played, finishes = judged(game, plan, problem.goal)
    return played, next((each for each in finishes if each.move >= problem.first), None)
