"""Faults to plant in the ports: for each port, pieces of its source and their wrong versions."""

import inspect

from samebits.urt import ports

FAULTS = {
    "cmdscale": [
        ("forward > 80", "forward >= 80"),
        ("stamina > 10", "stamina >= 10"),
        ("length * 127.0", "length * 128.0"),
        (
            "f32(speed * largest) / f32(length * 127.0)",
            "speed * f32(largest / f32(length * 127.0))",
        ),
    ],
    "accelerate": [
        ("f32(coefficient * frame_time) * speed", "coefficient * f32(frame_time * speed)"),
        (
            "f32(f32(vx * dx) + f32(vy * dy)) + f32(vz * dz)",
            "f32(vx * dx) + f32(f32(vy * dy) + f32(vz * dz))",
        ),
        ("not gap > 0.0", "not gap > 0.0001"),
    ],
    "friction": [
        ("not speed >= 1.0", "not speed > 1.0"),
        ("water_level <= 1", "water_level < 1"),
        ("f32(0.15)", "0.15"),
        ("f32(speed * rate) * frame_time", "speed * f32(rate * frame_time)"),
    ],
    "noclip": [
        ("if speed >= 1.0:", "if speed > 1.0:"),
        ("f32(dx * inverse)", "f32(dx / length)"),
        ("coefficient: float = 8.0", "coefficient: float = 10.0"),
    ],
    "stamina": [
        ("not speed <= 221.0", "not speed < 221.0"),
        ("not speed <= 105.0", "not speed < 105.0"),
        ("g_stamina >= 2", "g_stamina > 2"),
        ("KEVLAR_VEST = 17", "KEVLAR_VEST = 18"),
    ],
    "landing": [
        ("not score >= 1.0", "not score > 1.0"),
        ("score > 7.0", "score >= 7.0"),
        ("elif score > 30.0", "elif score >= 30.0"),
        ("score > 45.0", "score >= 45.0"),
        ("<= 300.0", "< 300.0"),
        ("not impact >= -200.0", "not impact > -200.0"),
        ("entity < PLAYER_ENTITIES", "entity <= PLAYER_ENTITIES"),
        ("f32(impact * impact) * f32(0.0001)", "impact * f32(impact * f32(0.0001))"),
        ("f32(1 / 65)", "f32(1 / 64)"),
    ],
    "queue_event": [("sequence & 1", "sequence & 2")],
    "add_event": [("queue_event(event, 0,", "queue_event(event, 1,")],
    "footstep_event": [("surface_flags >> 20", "surface_flags >> 20 & 0xFFF")],
    "start_legs_animation": [("legs_timer > 0", "legs_timer >= 0"), (">= DEAD", "> DEAD")],
    "force_legs_animation": [("return 0, start", "return 1, start"), (">= DEAD", "> DEAD")],
}


def planted(name, right, wrong):
    source = inspect.getsource(ports)
    assert source.count(right) == 1, f"{right!r} must stand once in the ports"
    namespace = {"__name__": ports.__name__}
    exec(compile(source.replace(right, wrong), "planted", "exec"), namespace)
    return namespace[name]
