"""The evaluator against what the game gave."""

import os
import re

import numpy as np
import pytest

from samebits import factorio
from tests.factorio.captured import capture_path, later, records
from tests.resources import NotDistributed

VALUES = {"primitive": 26_972, "nauvis": 29_430, "vulcanus": 68_108, "fulgora": 5_757}


@pytest.mark.parametrize("group", VALUES)
def test_every_captured_value_is_exact(cli, shared, group):
    file = f"series-{group}.jsonl.gz"
    outcome = cli("factorio", "eval", "--batch", capture_path(shared, file))
    assert outcome.status == 0
    assert sum(line["exact"] for line in outcome.json_lines) == VALUES[group]
    for line, record in zip(outcome.json_lines, records(shared, file), strict=True):
        assert line["name"] == record["name"]
        assert [0 if word == 0x8000_0000 else word for word in line["value"]] == record["value"]


@pytest.mark.parametrize(
    ("prefix", "count"), [("basis/", 12_228), ("multioctave/", 266), ("variable-persistence/", 266)]
)
def test_the_array_functions_match_their_series(shared, prefix, count):
    exact = 0
    for record in records(shared, "series-primitive.jsonl.gz"):
        if record["name"].startswith(prefix):
            call, _, persistence = record["expression"].partition("persistence = 0.35 + ")
            options = {k: float(v) for k, v in re.findall(r"(\w+) = (-?[\d.]+)[,}]", call)}
            options |= {"seed0": int(options.get("seed0", record["seed"]))}
            x, y = record["x"], record["y"]
            if persistence:
                field = factorio.basis_noise(x, y, seed0=record["seed"], seed1=91, input_scale=0.02)
                options["persistence"] = np.float32(0.35) + np.float32(0.25) * field
            values = getattr(factorio, call.partition("{")[0])(x, y, **options)
            exact += (values == np.array(record["value"], np.uint32).view(np.float32)).sum()
    assert exact == count


def peaks(surface, record):
    """The tops of the cones in the record's region, read off the field as they were in the game."""
    every_candidate = {"density_expression": 1e6, "spot_quantity_expression": 1}
    every_candidate |= {"spot_radius_expression": 1, "spot_favorability_expression": 1}
    arguments = every_candidate | record["arguments"] | {"x": "x", "y": "y", "basement_value": 0}
    listed = ", ".join(f"{name} = {value}" for name, value in arguments.items())
    size = arguments["region_size"]
    left, top = (number * size - size // 2 for number in record["region"])
    text = f"spot_noise{{{listed}, maximum_spot_basement_radius = 24}}"
    field = surface.grid(text, left - 1, top - 1, size + 2, size + 2, threads=1)
    j, i = np.divmod(np.flatnonzero(field[1:-1, 1:-1] > 0), size)
    around = np.array([field[j + n // 3, i + n % 3] for n in range(9)])
    is_top = around[4] == around.max(0)
    return sorted(zip(left + i[is_top], top + j[is_top], around[4, is_top], strict=True))


def test_every_spot_record_agrees(shared):
    surface, spots = factorio.open_surface(seed=1), records(shared, "spots.jsonl.gz")
    assert len(spots) == 66
    for record in spots:
        found, seen = peaks(surface, record), sorted(record.get("points") or record["spots"])
        assert [spot[:2] for spot in found] == [tuple(spot[:2]) for spot in seen], record["name"]
        if "spots" in record:
            # The captured heights are good only to 0.005.
            assert [s[2] for s in found] == pytest.approx([s[2] for s in seen], abs=0.005)


def wrong_values(surface, captured, names):
    x, y = np.transpose(captured["positions"])
    return {
        name: int((surface.at(name, x, y) != np.float32(captured["values"][name])).sum())
        for name in names
    }


def test_the_values_of_2_0_77_are_exact_on_the_bundled_data_but_for_ore(shared):
    captured = later(shared, "nauvis-2.0.77-values")
    names = [name for name in captured["values"] if not name.startswith("decorative:")]
    wrong = wrong_values(factorio.open_surface(seed=captured["seed"]), captured, names)
    assert {name for name, count in wrong.items() if count} == {"entity:iron-ore:richness"}


def test_every_value_of_2_0_77_is_exact_on_its_own_data(shared):
    if not (folder := os.environ.get("SAMEBITS_FACTORIO_2_0")):
        raise NotDistributed("SAMEBITS_FACTORIO_2_0 does not name wube/factorio-data 2.0.77")
    captured = later(shared, "nauvis-2.0.77-values")
    surface = factorio.open_surface(seed=captured["seed"], data=factorio.load_data(folder))
    assert set(wrong_values(surface, captured, captured["values"]).values()) == {0}


def test_a_varying_sine_and_terraces_are_exact(shared):
    captured, surface = later(shared, "native-ops"), factorio.open_surface(seed=1)
    for expression, words in captured["bits"].items():
        values = surface.at(expression, captured["x"], 0) + np.float32(0)
        assert values.view(np.uint32).tolist() == [int(word, 16) for word in words.split()]
