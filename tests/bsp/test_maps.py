"""Finding and reading maps, and refusing bad ones before native code sees them."""

import json
import random
import struct
import zipfile

import numpy as np
import pytest

from samebits import BadInput
from samebits.bits import to_word
from samebits.bsp import Map, SpawnPoint, load_map
from samebits.bsp.entities import parse_entities
from samebits.bsp.lumps import MAX_TREE_DEPTH
from tests.bsp.building import ENTITIES, file_of, lumps, with_word, yard
from tests.mutation import mutations


def test_entities_and_spawn_points():
    level = Map(yard())
    assert level.entities[0] == {"classname": "worldspawn", "message": "A {test} map"}
    assert level.spawn_points == [
        SpawnPoint("info_player_deathmatch", (-100, 0, 24), 90),
        SpawnPoint("info_ut_spawn", (100, 0, 24), 180),
    ]


def test_a_map_loads_from_a_file_a_pk3_or_a_folder(tmp_path):
    (tmp_path / "loose.bsp").write_bytes(yard())
    with zipfile.ZipFile(tmp_path / "one.pk3", "w") as archive:
        archive.writestr("MAPS\\Yard.BSP", yard())
    sources = ["loose.bsp", "one.pk3", "one.pk3:yard", "one.pk3:maps/YARD.bsp", ".:yard", "."]
    assert {load_map(f"{tmp_path}/{source}").sha256 for source in sources} == {Map(yard()).sha256}
    with zipfile.ZipFile(tmp_path / "two.pk3", "w") as archive:
        archive.writestr("maps/other.bsp", yard())
    with pytest.raises(BadInput, match=r"holds 2 maps.*:other"):
        load_map(tmp_path)
    with pytest.raises(BadInput, match=r"Did you mean maps/yard\.bsp"):
        load_map(tmp_path, name="yarn")


def chain_of_nodes(depth):
    nodes = [(0, at + 1 if at + 1 < depth else -1, -2) for at in range(depth)]
    return file_of({**lumps(), 3: b"".join(struct.pack("<3i24x", *node) for node in nodes)})


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (b"", "not a Quake 3 map"),
        (yard()[:100], "the header needs 144 bytes"),
        (yard()[:-9], "the surfaces lump spans .* truncated"),
        (file_of({**lumps(), 16: bytes(99)})[:-9], "the visibility lump spans .* truncated"),
        (b"IBSP/\0\0\0" + yard()[8:], "version 47"),
        (file_of({**lumps(), 2: lumps()[2][:-4]}), "not a multiple of 16"),
        (file_of({**lumps(), 3: b""}), "has no nodes"),
        (with_word(3, 0, 999), "node refers to item 999 of the planes"),
        (with_word(3, 1, 0), "do not form a tree"),
        (with_word(3, 2, -9), "item 8 of the leafs"),
        (with_word(4, 11, 1 << 30), "leaf 0 takes 1073741824 leaf_brushes"),
        (with_word(5, 0, 1), "item 1 of the surfaces"),
        (with_word(6, 0, -1), "item -1 of the brushes"),
        (with_word(7, 19, 9), "model 1 takes 9 brushes"),
        (with_word(8, 0, 0x7FFF_FFFF), "brush 0 takes 6 sides"),
        (with_word(9, 1, 5), "item 5 of the shaders"),
        (with_word(13, 24, 4), "each must be odd"),
        (with_word(13, 24, 5), "but has 9 points"),
        (with_word(2, 3, np.nan, "<f"), "a plane holds the number nan"),
        (with_word(10, 13, 1e7, "<f"), "bends into more than 129"),
        (chain_of_nodes(MAX_TREE_DEPTH + 1), "deeper than the limit"),
        (file_of({**lumps(), 0: b'{ "key" }'}), "entity 0 has an unexpected"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_bad_map_is_refused_with_its_cause(content, message):
    with pytest.raises(BadInput, match=f"^bad.bsp: .*{message}"):
        Map(content, name="bad.bsp")


def test_the_deepest_tree_allowed_fits_the_walks_stack():
    level = Map(chain_of_nodes(MAX_TREE_DEPTH))
    box = {"mins": (-900, -9, -9), "maxs": (900, 9, 9)}
    assert level.trace((0, 100, 99), (0, 100, -99), **box).fraction < 1
    assert not level.trace((0, 100, 999), (0, 100, 999), **box).all_solid


def damaged_words(count):
    generator, contents = random.Random(0), lumps()
    for _ in range(count):
        lump = generator.choice([number for number in contents if number])
        value = generator.choice([0, 1, 2, 3, 5, -1, -2, 40, 2**31 - 1, -(2**31), 0x4380_0000])
        yield with_word(lump, generator.randrange(len(contents[lump]) // 4), value)


def test_a_damaged_map_gives_results_or_a_clear_error(tmp_path, monkeypatch):
    points = np.random.default_rng(0).uniform(-600, 600, (200, 3)) * (1, 1, 0.2)
    Map(yard()).trace(points[0], points[1])
    Map(yard()).contents(points[0])
    monkeypatch.setenv("SAMEBITS_CACHE", str(tmp_path))
    loaded = 0
    for content in (*mutations(yard(), 300), *damaged_words(500)):
        try:
            level = Map(content)
        except BadInput:
            continue
        loaded += 1
        for ends in (points, points[::-1], points + 9):
            level.trace_words(points, ends, mins=(-15, -15, -24), maxs=(15, 15, 32), mask=-1)
        level.trace_words(points, points[::-1], model=level.model_count - 1)
        assert level.contents(points[0]) >= 0 and isinstance(level.spawn_points, list)
    assert 200 < loaded < 700


def test_damaged_entities_give_a_result_or_a_clear_error():
    outcomes = set()
    for content in mutations(ENTITIES, 1000):
        try:
            outcomes.add(type(parse_entities(content)))
        except BadInput:
            outcomes.add(BadInput)
    assert outcomes == {list, BadInput}


@pytest.fixture
def trace_command(cli, tmp_path):
    def run(*queries, options=()):
        (tmp_path / "yard.bsp").write_bytes(yard())
        (tmp_path / "q.jsonl").write_text("\n".join(map(json.dumps, queries)))
        return cli(
            "bsp", "trace", tmp_path / "yard.bsp", "--queries", tmp_path / "q.jsonl", *options
        )

    return run


def words(*numbers):
    return list(map(to_word, numbers))


def test_the_trace_command_answers_in_words(trace_command):
    down = {"kind": "trace", "start": words(9, 9, 8.125), "end": words(9, 9, -7.875), "mask": 1}
    pool = {"kind": "contents", "point": words(-350, -350, 9), "expect": 1}
    outcome = trace_command(down, pool)
    assert outcome.json_lines == [
        {"result": [0, 0, *words(0.5, 9, 9, 0.125, 0, 0, 1, 0), 2, 2, 1, 1022]},
        {"result": 32, "same": False},
    ]
    assert (outcome.status, trace_command(pool, options=["--check"]).status) == (0, 1)


@pytest.mark.parametrize(
    ("query", "message"),
    [
        ({"kind": "contents", "point": [1.5, 0, 0]}, "A float is given by its bits"),
        ({"kind": "contents", "point": [0, 0]}, "three words"),
        ({"kind": "capsule"}, "kind is 'capsule'"),
        ({"kind": "trace", "start": [0, 0, 0]}, "'end' is missing"),
    ],
)
def test_a_bad_query_names_its_line(trace_command, query, message):
    outcome = trace_command(query)
    assert outcome.status == 2 and "line 1" in outcome.err and message in outcome.err


def test_info_keeps_a_maps_text_from_steering_the_terminal(cli, tmp_path):
    path = tmp_path / "m.bsp"
    path.write_bytes(file_of({**lumps(), 0: ENTITIES.replace(b"func_door", b"\x1b[2Jdoor")}))
    assert "\\x1b[2Jdoor" in cli("bsp", "info", path).out
    assert cli("bsp", "info", path, "--json").json["spawn_points"][1]["yaw"] == 180
