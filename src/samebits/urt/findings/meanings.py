"""What events 49 and 50, ps+216, ps+184 and button 256 mean: a cross-reference, then runs."""

from collections.abc import Iterator
from itertools import product

from samebits.qvm.analysis.references import references
from samebits.qvm.analysis.targets import parse_target
from samebits.urt import ports, probes
from samebits.urt.findings.bench import Bench, Fixture, NotedFinding
from samebits.urt.findings.floor import WORLD, stand_on_floor
from samebits.urt.layouts import PLAYER_STATE_ADDRESS, PMOVE_ADDRESS, address_of

_FALLING = 6
_LIMPING = 128
_SPRINT_KEY, _SPRINT_ANIMATION = 32, 43
_STEP = 16


def _users(bench: Bench, target: str, kind: str, detail: str = "") -> list[str | None]:
    """The functions with a certain reference of that kind, in the order of the code."""
    found = references(bench.program, parse_target(bench.program, target))
    fitting = (r for r in found if r.certain and r.kind == kind and r.detail.endswith(detail))
    return list(dict.fromkeys(reference.function for reference in fitting))


def _act_on_events(bench: Bench) -> None:
    """Make the player the first entity's client, and let the server handle its queue."""
    entity = {"client": PLAYER_STATE_ADDRESS, "health": 100, "takes_damage": 1}
    bench.set({f"entities[0].{name}": value for name, value in entity.items()})
    bench.machine.supply("Cvar_VariableStringBuffer", 0)
    bench.call("client_events", address_of("entities"), 0)


def _fall_damage(bench: Bench) -> Iterator[Fixture]:
    # The word has a second job: it carries a value from weapon_logic to shot_spread.
    users = [_users(bench, "ps+216", kind) for kind in ("write", "read")]
    expected = [["landing", "weapon_logic", "client_events"], ["client_events", "shot_spread"]]
    yield Fixture("writers and readers of ps+216", users, expected)
    for event in (49, 50):
        compared = "client_events" in _users(bench, str(event), "constant", "EQ")
        yield Fixture(f"client_events looks for {event}", compared, True)
    for speed, event, damage in ((-600.0, 49, 27), (-650.0, 49, 31), (-700.0, 50, 82)):
        stand_on_floor(bench)
        bench.set({"pml.previous_velocity[2]": speed})
        bench.call("landing", WORLD)
        landed = bench.get("ps.events[0]"), bench.get("ps.fall_damage")
        _act_on_events(bench)
        yield Fixture(f"a fall at {speed}", (landed, _hurt(bench)), ((event, damage), _by(damage)))
    for event, damage in ((49, 30), (50, 60)):
        stand_on_floor(bench)
        bench.call("add_event", event)
        _act_on_events(bench)
        yield Fixture(f"event {event} with ps+216 at 0", _hurt(bench), _by(damage))


def _hurt(bench: Bench) -> dict[str, object]:
    return {
        "amount and cause": [(args[5], args[7]) for args in bench.requests("damage")],
        "health": bench.get("ps.health"),
        "stamina": bench.get("ps.stamina"),
        "limping": bench.get("ps.player_flags") & _LIMPING,
        "ps+216": bench.get("ps.fall_damage"),
    }


def _by(damage: int) -> dict[str, object]:
    return {
        "amount and cause": [(damage, _FALLING)],
        "health": 100 - damage,
        "stamina": 30_000 - 300 * damage,
        "limping": _LIMPING,
        "ps+216": 0,
    }


def _play(bench: Bench, steps: int, **command: int) -> None:
    bench.set({f"pm.cmd.{name}": value for name, value in command.items()})
    for _ in range(steps):
        bench.set({"pm.cmd.server_time": bench.get("ps.command_time") + _STEP})
        bench.call("pmove", PMOVE_ADDRESS)


def _stamina(bench: Bench) -> Iterator[Fixture]:
    writers = ["stamina", "check_jump", "check_crouch", "load_position", "drain_stamina"]
    yield Fixture("writers of ps+184", _users(bench, "ps+184", "write"), writers)
    speeds = 0.0, 105.0, 106.0, 221.0, 222.0, 340.0, 400.0
    for speed, buttons, item in product(speeds, (0, ports.SPRINT_BUTTON), (0, ports.KEVLAR_VEST)):
        state = {"stamina": 20_000, "health": 100, "milliseconds": _STEP, "forward": 127}
        yield bench.beside_port(
            probes.stamina, ports.stamina, speed=speed, buttons=buttons, item3=item, **state
        )
    for item, cost in ((0, 1800), (ports.KEVLAR_VEST, 3600)):
        stand_on_floor(bench)
        bench.set({"pm.cmd.up": 127, "ps.items[0]": item})
        bench.call("check_jump")
        yield Fixture(f"a jump with item {item}", 30_000 - bench.get("ps.stamina"), cost)
    stand_on_floor(bench)
    bench.set({"pm.cmd.up": -127})
    bench.call("check_crouch")
    yield Fixture("crouching", 30_000 - bench.get("ps.stamina"), 3000)


def _sprint(bench: Bench) -> Iterator[Fixture]:
    readers = ["stamina", "cmdscale", "footsteps", "pmove"]
    yield Fixture("tests of the button", _users(bench, "256", "constant", "buttons"), readers)
    # A sprint accelerates at 4.05 against a friction of 4, and velocity is rounded after each step.
    # So at 16 ms it stops gaining 3 short of its wish speed.
    for buttons, speed in ((0, 220.0), (ports.SPRINT_BUTTON, 337.0)):
        stand_on_floor(bench)
        _play(bench, 100, forward=127, buttons=buttons)
        got = {
            "speed": bench.get("ps.velocity[0]"),
            "drains": bench.get("ps.stamina") < 30_000,
            "key": bool(bench.get("ps.held_keys") & _SPRINT_KEY),
            "animation": bench.get("ps.legs_animation") & 127 == _SPRINT_ANIMATION,
        }
        expected = dict.fromkeys(got, bool(buttons)) | {"speed": speed}
        yield Fixture(f"100 steps forward with buttons {buttons}", got, expected)


FINDINGS = (
    NotedFinding(
        "FALL-DAMAGE",
        "on events 49 and 50, client_events takes ps+216 from health, and makes the player limp",
        _fall_damage,
        strict=False,
    ),
    NotedFinding(
        "STAMINA",
        "ps+184 is stamina: sprints, jumps, crouches and damage spend it, and rest restores it",
        _stamina,
        strict=False,
    ),
    NotedFinding(
        "SPRINT",
        "button 256 is sprint: it sets the speed, the drain, a held key and the legs' animation",
        _sprint,
        strict=False,
    ),
)
