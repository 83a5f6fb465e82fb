"""The records of the reference captures, and scores against them."""

import json
from collections import defaultdict

import numpy as np

from samebits.cli.factorio_options import GameOptions
from samebits.factorio.maps.records import answer_cliffs
from samebits.support.files import read_json_lines

_GAME = GameOptions()


def capture_path(shared, name):
    return shared / "captures" / "factorio" / name


def records(shared, name):
    return [record for _, record in read_json_lines(capture_path(shared, name))]


def surface_of(record):
    return _GAME.surface_of(record, record["name"], "nauvis", None)


def cliff_scores(captured):
    """[matched, wrong, surplus, missing] for each group of records, such as vulcanus/sweep."""
    scores = defaultdict(lambda: np.zeros(4, int))
    for record in captured:
        _, counts = answer_cliffs(surface_of(record), record, 1)
        scores["/".join(record["name"].split("/")[:2])] += list(counts.values())
    return {group: counts.tolist() for group, counts in scores.items()}


# For the side by which a cliff enters its cell: the lower and the higher corner of that edge.
_ENTRY_CORNERS = {
    "west": ((0, 4), (0, 0)),
    "north": ((0, 0), (4, 0)),
    "east": ((4, 0), (4, 4)),
    "south": ((4, 4), (0, 4)),
}


def bracketed_elevations(sweep):
    """How many of our corner elevations lie between the game's contours, and of how many."""
    above, below = defaultdict(list), defaultdict(list)
    for record in sweep:
        level = record["settings"]["cliff_settings"]["cliff_elevation_0"]
        for x, y, prototype, orientation in record["cliffs"]:
            for side, step in zip(orientation.split("-to-"), (1, -1), strict=True):
                if side != "none" and prototype != "crater-cliff":
                    low, high = ((x - 2 + i, y - 2.5 + j) for i, j in _ENTRY_CORNERS[side][::step])
                    below[low].append(level)
                    above[high].append(level)
    corners = sorted(above.keys() & below.keys())
    program = surface_of(sweep[0]).compile(["cliff_elevation"], kernel="grid", multisample_step=4)
    (elevations,) = program.at(*np.transpose(corners))
    pairs = zip(corners, elevations, strict=True)
    return sum(max(above[at]) < value < min(below[at]) for at, value in pairs), len(corners)


def later(shared, name):
    return json.loads(capture_path(shared, f"later/{name}.json").read_text())
