"""What only a running game can show. The whole module runs on the interpreter, from GAME_INIT."""

from collections.abc import Iterator
from contextlib import contextmanager

from samebits.bits import f32
from samebits.game.commands import Command
from samebits.game.events import Event
from samebits.game.games import Game
from samebits.game.structures import ORIGIN_OFFSET
from samebits.qvm.log import LoggedStore
from samebits.urt.findings.bench import Bench, Fixture, NotedFinding
from samebits.urt.findings.floor import NO_ENTITY
from samebits.urt.findings.yard import yard
from samebits.urt.layouts import PLAYER_STATE, address_of, field_at

CLIENT_SPAWN = 175_123
_STAMINA = PLAYER_STATE.members["stamina"].offset
_GROUND_ENTITY = PLAYER_STATE.members["ground_entity"].offset
_STANDING_HEIGHT = 69
_COEFFICIENTS = {
    "stop_speed": 100.0,
    "crouch_factor": 0.45,
    "limp_factor": 0.8,
    "swim_factor": 0.5,
    "ladder_factor": 0.5,
    "tired_factor": 0.75,
    "ground_acceleration": 5.0,
    "air_acceleration": 1.0,
    "water_acceleration": 4.0,
    "fly_acceleration": 8.0,
    "ladder_acceleration": 3000.0,
    "ledge_acceleration": 10.0,
    "ground_friction": 4.0,
    "water_friction": 1.0,
    "spectator_friction": 5.0,
    "ladder_friction": 3000.0,
}


@contextmanager
def _game(bench: Bench, players: int = 1, **cvars: int) -> Iterator[Game]:
    """Afterwards, the bench's account has the named functions that the game reached."""
    game = Game(
        bench.program.image,
        yard(),
        players=players,
        cvars={"g_warmup": 0, "g_respawnProtection": 0, "g_respawnDelay": 1, **cvars},
        engine="interpreter",
        profile=bench.machine.interpreter.profile.name,
    )
    yield game
    bench.supply_value("a level floor")
    bench.instructions += game.server.engine.instructions
    visited = game.machine.interpreter.visited
    reached = (entry for entry in bench.program.names.functions if visited[entry])
    bench.handled["evaluated"] |= dict.fromkeys(["vmMain", *map(bench.program.label, reached)])


def _globals(bench: Bench) -> Iterator[Fixture]:
    with _game(bench) as game:
        for name, value in _COEFFICIENTS.items():
            yield Fixture(name, game.machine.read(*field_at(name)), float(f32(value)))
        for name, value in (("g_walljumps", 3), ("g_stamina", 0)):
            yield Fixture(name, game.machine.read(address_of(name), "i32"), value)
        game.step(Command(milliseconds=50))
        got = int(game.state()["gravity"]), int(game.state()["speed"])
        yield Fixture("a player's gravity and speed", got, (800, 220))


def _spawn(bench: Bench) -> Iterator[Fixture]:
    # One frame a second keeps the interpreter's work small.
    with _game(bench, sv_fps=1) as game:
        yield Fixture("on joining", int(game.state()["stamina"]), 30_000)
        game.command("kill")
        game.step(Command(milliseconds=1000))
        address, machine = game.server.player_address(0) + _STAMINA, game.machine
        machine.watch(address)
        (tick,) = game.step(Command(milliseconds=1000, buttons="attack"))
        stores = [
            (machine.image.function_range(e.instruction).start, e.after[address - e.address :][:4])
            for e in machine.log
            if isinstance(e, LoggedStore)
        ]
        last = [(entry, int.from_bytes(word, "little")) for entry, word in stores[-2:]]
        yield Fixture("the player spawns", Event("spawn") in tick.events, True)
        yield Fixture("the last two stores", last, [(CLIENT_SPAWN, 0), (CLIENT_SPAWN, 30_000)])


def _stomp(bench: Bench) -> Iterator[Fixture]:
    bench.supply_value("a falling player's place and speed")
    stomp = [[Event("stomp", value=1)], [Event("death", "UT_MOD_GOOMBA", 0)]]
    # A light, a medium and a far fall. Each of the last two queues the event in its own place.
    nothing: list[list[Event]] = [[], []]
    cases = (-500.0, nothing, 100), (-600.0, stomp, 0), (-700.0, stomp, 0)
    wait = Command(milliseconds=50)
    with _game(bench, players=2) as game:
        game.step(wait, wait)
        saved, (x, y, z) = game.snapshot(), game.state(1)["origin"].tolist()
        for speed, events, health in cases:
            game.restore(saved)
            falling = [x, y, z + _STANDING_HEIGHT + 10, 0.0, 0.0, speed]
            game.machine.write(game.server.player_address(0) + ORIGIN_OFFSET, falling)
            game.machine.write(game.server.player_address(0) + _GROUND_ENTITY, NO_ENTITY)
            ticks = game.step(wait, wait)
            got = [[event for event in tick.events if event.kind != "damage"] for tick in ticks]
            healths = [int(tick.state["health"]) for tick in ticks]
            yield Fixture(
                f"landing on a player at {speed}", (got, healths), (events, [100, health])
            )


FINDINGS = (
    NotedFinding(
        "LIVE-GLOBALS",
        "after GAME_INIT the coefficients are the file's, noclip's being 8, and g_walljumps is 3",
        _globals,
        strict=False,
    ),
    NotedFinding(
        "SPAWN-STAMINA",
        f"on a spawn, function {CLIENT_SPAWN} clears the client and then sets stamina to 30,000",
        _spawn,
        strict=False,
    ),
    NotedFinding(
        "STOMP",
        "event 87 kills the player landed on, by UT_MOD_GOOMBA, and leaves the other unhurt",
        _stomp,
        strict=False,
    ),
)
