"""The event queue, landing, and landing's place in a step of Pmove."""

import math
from collections.abc import Iterator
from itertools import product

import numpy as np

from samebits.bits import f32, from_word
from samebits.qvm.log import LoggedStore, Reply, Request
from samebits.qvm.opcodes import signed
from samebits.urt import ports, probes
from samebits.urt.findings.bench import Bench, FieldValue, Fixture, NotedFinding
from samebits.urt.findings.floor import NO_ENTITY, WORLD, stand_on_floor
from samebits.urt.layouts import PLAYER_STATE_ADDRESS, PMOVE_ADDRESS, entry_of, field_at

_PLAYER = 8
_SUFFIX_START, _SUFFIX_END, _SCORE_LOCAL = 46096, 46294, 20
_UNTOUCHED = 77
_MODES = "ground_move", "air_move", "water_move", "water_jump_move"
_WATER_JUMP = 128


def _slots(bench: Bench) -> list[tuple[int, int]]:
    return [(bench.get(f"ps.events[{i}]"), bench.get(f"ps.event_parameters[{i}]")) for i in (0, 1)]


def _queue(bench: Bench) -> Iterator[Fixture]:
    for start in (0, 1, 2, 0x7FFF_FFFE, 0x7FFF_FFFF, 0xFFFF_FFFE, 0xFFFF_FFFF):
        bench.fresh({"ps.event_sequence": signed(start)})
        sequences = []
        for event in (11, 22, 33):
            bench.call("queue_event", event, -event, PLAYER_STATE_ADDRESS)
            sequences.append(bench.get("ps.event_sequence"))
        # The third event overwrites the first.
        slots = [(22, -22), (33, -33)] if start & 1 else [(33, -33), (22, -22)]
        expected = slots, [signed(start + step) for step in (1, 2, 3)]
        yield Fixture(f"three events from {start:#x}", (_slots(bench), sequences), expected)
    for sequence in (0, 1, -1):
        yield bench.beside_port(
            probes.add_event,
            ports.add_event,
            event=50,
            sequence=sequence,
            parameter0=5,
            parameter1=6,
        )
        for surface in (0, 3 << 20, -1 << 20, ports.SILENT, ports.SILENT | 3 << 20):
            yield bench.beside_port(
                probes.footstep_event,
                ports.footstep_event,
                surface_flags=surface,
                sequence=sequence,
            )


def _landing(bench: Bench) -> Iterator[Fixture]:
    def land(**given: int | float) -> Fixture:
        usual = {"entity": WORLD, "gravity": 800, "health": 100, "vz": -1.0}
        stale = {"fall_damage": _UNTOUCHED, "bob_cycle": 9, "wall_jumps": 2, "player_flags": 4224}
        return bench.beside_port(probes.landing, ports.landing, **(usual | stale | given))

    speeds = -50.0, -150.0, -200.0, -300.0, -600.0, -700.0, -1400.0
    for speed, level, entity in product(speeds, range(4), (_PLAYER, 63, 64, WORLD)):
        yield land(previous_vz=speed, water_level=level, entity=entity, z=-2.5)
    surfaces = 0, ports.NO_DAMAGE, ports.SILENT, 3 << 20, -1 << 20
    for speed, health, surface in product((-300.0, -700.0), (0, 1), surfaces):
        yield land(previous_vz=speed, health=health, surface_flags=surface)
    for vx, crouched, sliding in product((299.0, 300.0, 301.0), (0, 1), (0, 1)):
        yield land(previous_vz=-300.0, vx=vx, move_flags=crouched, entity_flags=sliding)
    for animation, move_type in product((0, 27, 155), (0, ports.DEAD)):
        yield land(previous_vz=-300.0, legs_animation=animation, move_type=move_type)
    # No parabola rises this far, so the discriminant is negative.
    yield land(previous_vz=-10.0, z=50.0)


def _landing_without_gravity(bench: Bench) -> Iterator[Fixture]:
    for speed in (-700.0, 0.0, 100.0):
        name, got, ported = bench.beside_port(
            probes.landing, ports.landing, previous_vz=speed, health=100, bob_cycle=9, entity=WORLD
        )
        yield Fixture(name, (got, bench.get("ps.bob_cycle")), (ported, 9))


def _suffix(bench: Bench) -> Iterator[Fixture]:
    bench.supply_value("score")
    thresholds = np.array([1, 7, 30, 45], np.float32)
    beside = (np.nextafter(thresholds, np.float32(way)) for way in (-math.inf, math.inf))
    scores = sorted(np.concatenate([thresholds, *beside]).tolist())
    for score, entity in product(scores, (_PLAYER, WORLD)):
        bench.fresh({"ps.health": 100, "pml.ground.surface_flags": 0, "ps.move_flags": 0})
        bench.set({"ps.event_sequence": 0, "ps.bob_cycle": 9, "ps.fall_damage": _UNTOUCHED})
        bench.run_slice(_SUFFIX_START, _SUFFIX_END, args=[entity], locals={_SCORE_LOCAL: score})
        paths = "ps.fall_damage", "ps.velocity[2]", "ps.bob_cycle"
        got = (_slots(bench)[0], *map(bench.get, paths))
        expected = (*_after_score(score, entity), 0 if score >= 1 else 9)
        yield Fixture(f"score {score} on entity {entity}", got, expected)


def _after_score(score: float, entity: int) -> tuple[tuple[int, int], int, float]:
    """The event, fall damage and z velocity, from the constants' words and not from the port."""
    if score <= 30:
        return (39 if score > 7 else 0, 0), _UNTOUCHED, 0.0
    if entity < 64:
        return (87, entity), _UNTOUCHED, 300.0
    event, word, factor = (50, 1014763457, 110) if score > 45 else (49, 1020054733, 30)
    return (event, 0), int(f32(f32(score * from_word(word)) * factor)), 0.0


def _story(bench: Bench) -> list[str]:
    """What the last step did about landing, in order, up to its choice of a way to move."""
    watched = {field_at(f"ps.{name}")[0]: name for name in ("move_timer", "ground_entity")}
    story = []
    for event in bench.machine.log:
        if isinstance(event, LoggedStore) and event.address in watched:
            story.append(f"{watched[event.address]} = {int.from_bytes(event.after, 'little')}")
        elif isinstance(event, Reply) and event.target == entry_of("landing"):
            story.append("landing returns")
        elif isinstance(event, Request):
            name = bench.program.label(event.target)
            if name in _MODES:
                return [*story, name]
            if name in ("landing", "add_touch", "queue_event"):
                story.append(f"{name}({event.args[0]})")
    return story


def _chain(bench: Bench, speed: float, level: int, **fields: FieldValue) -> list[str]:
    stand_on_floor(bench, entity=_PLAYER, water_level=level)
    bench.set({"ps.velocity[2]": speed, "ps.ground_entity": NO_ENTITY, "pm.cmd.server_time": 16})
    bench.set({f"ps.{name}": value for name, value in fields.items()})
    bench.call("pmove_single", PMOVE_ADDRESS)
    return _story(bench)


def _chains(bench: Bench) -> Iterator[Fixture]:
    events = {(-300.0, 0): [39], (-700.0, 0): [87], (-300.0, 2): [], (-700.0, 2): [39]}
    for (speed, level), queued in events.items():
        expected = [
            f"landing({_PLAYER})",
            *(f"queue_event({event})" for event in queued),
            "landing returns",
            "move_timer = 250",
            f"ground_entity = {_PLAYER}",
            f"add_touch({_PLAYER})",
            "move_timer = 234",
            "water_move" if level else "ground_move",
        ]
        story = _chain(bench, speed, level)
        kept = [event for event, _ in _slots(bench)][: len(queued)]
        yield Fixture(f"{speed} at water level {level}", (story, kept), (expected, queued))
    for speed in (-300.0, -700.0):
        expected = [f"ground_entity = {NO_ENTITY}", "water_move"]
        yield Fixture(f"{speed} at water level 3", _chain(bench, speed, 3), expected)


def _water_jump_chains(bench: Bench) -> Iterator[Fixture]:
    for flags, mode in ((0, "water_move"), (_WATER_JUMP, "water_jump_move")):
        yield Fixture(f"flags {flags}", _chain(bench, -300.0, 3, move_flags=flags)[-1], mode)


FINDINGS = (
    NotedFinding(
        "LANDEVENT-001",
        "two slots are overwritten in turn; the sequence rolls over, and 0xffffffff goes to 0",
        _queue,
    ),
    NotedFinding(
        "LAND-001", "landing's score, gates, events, damage, animation and slide", _landing
    ),
    NotedFinding("LAND-001 suffix", "scores at 1, 7, 30 and 45, and one ULP to each side", _suffix),
    NotedFinding(
        "LAND-001 NaN",
        "gravity 0 makes a NaN score, which exits like a score below 1",
        _landing_without_gravity,
        strict=False,
    ),
    NotedFinding(
        "LANDCHAIN-001",
        "landing returns before the timer, ground and touch stores; 250 ages to 234",
        _chains,
        strict=False,
    ),
    NotedFinding(
        "LANDCHAIN-001 level 3",
        "under water, the water jump's flight is chosen only if flag 128 is already set",
        _water_jump_chains,
        strict=False,
    ),
)
