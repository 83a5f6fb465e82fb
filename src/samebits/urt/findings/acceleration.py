"""Command scale, accelerate, and the two together in noclip."""

import math
from collections.abc import Iterator
from itertools import product

from samebits.bits import f32, to_word
from samebits.urt import ports, probes
from samebits.urt.findings.bench import Bench, Fixture, NotedFinding

_FRAME_TIME = f32(0.016)
_DIAGONAL = f32(math.sqrt(0.5))
_GATES = tuple(product((0, ports.SPRINT_BUTTON), (10, 11)))
_COMMANDS = (
    (0, 0, 0),
    (127, 0, 0),
    (81, 0, 0),
    (80, 0, 0),
    (127, 127, 0),
    (-128, 0, 0),
    (0, 0, 127),
    (0, -127, 0),
    (90, 35, -20),
)
_IDENTITY = (1.0, 0.0, 0.0), (0.0, 1.0, 0.0)
_TILTED = (f32(0.48), f32(0.64), f32(-0.6)), (f32(0.8), f32(-0.6), 0.0)
_ORIGIN = 100.0, -200.5, 24.125

_TAIL_START, _TAIL_END = 45647, 45885
_DIRECTION_LOCAL, _SCALE_LOCAL = 20, 68
_SUPPLIED_COEFFICIENT = 10.0


def _command_scale(bench: Bench) -> Iterator[Fixture]:
    forwards = -128, -127, -1, 0, 1, 80, 81, 127
    for forward, right, up, gate in product(forwards, (0, -128, 1, 127), (0, -128, 127), _GATES):
        name, scale, expected = bench.beside_port(
            probes.cmdscale,
            ports.cmdscale,
            forward=forward,
            right=right,
            up=up,
            buttons=gate[0],
            stamina=gate[1],
        )
        squares = forward**2 + right**2 + up**2
        roots = [(to_word(float(squares)),)] if squares else []
        yield Fixture(name, (scale, bench.requests("sqrt")), (expected, roots))


def _accelerate(bench: Bench) -> Iterator[Fixture]:
    velocities = [(along, 0.0, 0.0) for along in (0.0, 99.5, 100.0, 219.0, 400.0, -50.0)]
    velocities += [(30.0, -70.0, 12.5), (f32(155.3), f32(154.9), f32(-0.1))]
    directions = (1.0, 0.0, 0.0), (_DIAGONAL, _DIAGONAL, 0.0), _TILTED[0]
    pushes = product((0.0, 100.0, 220.0), (0.0, 10.0), (0.0, _FRAME_TIME, f32(0.1)))
    for velocity, direction, push in product(velocities, directions, pushes):
        values = zip(probes.accelerate.inputs, (*velocity, *direction, *push), strict=True)
        yield bench.beside_port(probes.accelerate, ports.accelerate, **dict(values))


def _accelerate_with_nan(bench: Bench) -> Iterator[Fixture]:
    usual = {"vx": 20.0, "dx": 1.0, "speed": 220.0, "coefficient": 10.0, "frame_time": _FRAME_TIME}
    for odd in ("speed", "dx"):
        name, got, ported = bench.beside_port(
            probes.accelerate, ports.accelerate, **(usual | {odd: math.nan})
        )
        yield Fixture(name, (got, got), (ported, (20.0, 0.0, 0.0)))


def _noclip_tail(bench: Bench) -> Iterator[Fixture]:
    for value in ("identity basis", "velocity after friction", "coefficient 10"):
        bench.supply_value(value)
    for command, gate, velocity in product(
        _COMMANDS, _GATES, ((0.0, 0.0, 0.0), (500.0, 8.0, -3.0))
    ):
        bench.fresh({"pml.forward": _IDENTITY[0], "pml.right": _IDENTITY[1]})
        bench.set({"pml.frame_time": _FRAME_TIME, "fly_acceleration": _SUPPLIED_COEFFICIENT})
        bench.set({"ps.origin": _ORIGIN, "ps.velocity": velocity, "ps.stamina": gate[1]})
        keys = "pm.cmd.forward", "pm.cmd.right", "pm.cmd.up", "pm.cmd.buttons"
        bench.set(dict(zip(keys, (*command, gate[0]), strict=True)))
        bench.run_slice(_TAIL_START, _TAIL_END)
        frame = bench.machine.frame
        got = {
            "scale": bench.machine.read(frame + _SCALE_LOCAL),
            "direction": tuple(bench.machine.read(frame + _DIRECTION_LOCAL, count=3)),
            "accelerate": bench.requests("accelerate"),
            "velocity": bench.vector("ps.velocity"),
            "origin": bench.vector("ps.origin"),
        }

        scale = ports.cmdscale(*command, *gate)
        direction, length = ports.wish_direction(*_IDENTITY, *command)
        push = f32(length * scale), _SUPPLIED_COEFFICIENT
        after = ports.accelerate(*velocity, *direction, *push, _FRAME_TIME)
        moved = (f32(x + f32(v * _FRAME_TIME)) for x, v in zip(_ORIGIN, after, strict=True))
        expected = {
            "scale": scale,
            "direction": direction,
            "accelerate": [(frame + _DIRECTION_LOCAL, *map(to_word, push))],
            "velocity": after,
            "origin": tuple(moved),
        }
        yield Fixture(f"command {command}, gate {gate}, velocity {velocity}", got, expected)


def _noclip(bench: Bench) -> Iterator[Fixture]:
    # Friction takes all of speed 5, and so nearly all of 10 that its last bit shows.
    velocities = [(0.0, 0.0, 0.0), (0.5, 0.5, 0.5), (3.0, 0.0, -4.0), (6.0, 0.0, -8.0)]
    velocities.append((500.0, 8.0, -3.0))
    for axes, command, gate, velocity in product(
        (_IDENTITY, _TILTED), _COMMANDS, _GATES[2:], velocities
    ):
        values = (*_ORIGIN, *velocity, *axes[0], *axes[1], *command, *gate, _FRAME_TIME)
        inputs = dict(zip(probes.noclip.inputs, values, strict=True))
        yield bench.beside_port(probes.noclip, ports.noclip, **inputs)


FINDINGS = (
    NotedFinding(
        "ACCEL-001",
        "command scale is speed * largest / (length * 127), at 340 only when sprinting",
        _command_scale,
    ),
    NotedFinding(
        "ACCEL-002", "accelerate closes the gap between projection and wish speed", _accelerate
    ),
    NotedFinding(
        "ACCEL-002 NaN",
        "a NaN gap changes nothing",
        _accelerate_with_nan,
        strict=False,
    ),
    NotedFinding(
        "ACCEL-003 slice", "noclip's tail scales, normalises, accelerates, moves", _noclip_tail
    ),
    NotedFinding("ACCEL-003 whole", "all of noclip, with its friction and coefficient 8", _noclip),
)
