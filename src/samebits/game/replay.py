"""Replaying a recording from its inputs alone, and comparing whatever results it holds."""

import zlib
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from samebits.bsp.records import offset_of
from samebits.game.recordings import STATE_BYTES, Results, Step
from samebits.game.records import ENTITY, Journal
from samebits.game.server import Server, Setup
from samebits.game.structures import (
    ENTITY_SHARED,
    ENTITY_STATE,
    PLAYER_STATE,
    WORLD_TRAP_WORDS,
    differing_words,
)
from samebits.qvm.image import STACK_RESERVE
from samebits.qvm.trap_signatures import ENTITY_BYTES
from samebits.qvm.trap_tables import trap_names
from samebits.support.errors import BadInput

_SHARED = offset_of(ENTITY, "linked")


@dataclass(frozen=True)
class Difference:
    step: int
    """Counted from 1, which is `load`."""
    op: str
    part: str
    """The recording's key: `ps`, `state`, `shared`, `hash`, `world`, `memory` and so on."""
    entity: int | None
    field: str | None
    recorded: str
    ours: str

    def __str__(self) -> str:
        subject = self.part if self.field is None else f"{self.part}.{self.field}"
        owner = "" if self.entity is None else f"entity {self.entity}, "
        return (
            f"step {self.step} ({self.op}) differs in {owner}{subject}\n"
            f"  recorded  {self.recorded}\n  ours      {self.ours}"
        )


class _Mismatch(NamedTuple):
    part: str
    entity: int | None
    field: str | None
    recorded: object
    ours: object


class Replay:
    """`lines` performs every step, also after a difference. The other attributes then sum it up."""

    def __init__(self, setup: Setup, engine: str = "jit") -> None:
        self.server = Server(setup, engine)
        self.server.world.keep_journal(Journal.EVERYTHING)
        self.steps = 0
        self.compared: Counter[str] = Counter()
        """By the recording's key, on how many steps it was compared."""
        self.unchecked_steps = 0
        """Steps that held no result."""
        self.difference: Difference | None = None
        self._entities: dict[str, dict[int, bytes]] = {"state": {}, "shared": {}}
        """The linked entities by the recording, which lists only changes."""

    def lines(self, steps: Iterator[Step]) -> Iterator[dict[str, object]]:
        """A record for each step but `think`."""
        server = self.server
        for step in steps:
            self.steps += 1
            try:
                self._perform(step)
            except BadInput as error:
                raise BadInput(f"{step.place}: {error.message}", error.hint) from None
            server.take_messages()
            calls = server.world.take_journal()
            if self.difference is None:
                before = self.compared.total()
                if mismatch := next(self._mismatches(step.results, calls), None):
                    part, entity, field, recorded, ours = mismatch
                    values = str(recorded), str(ours)
                    self.difference = Difference(
                        self.steps, step.operation, part, entity, field, *values
                    )
                self.unchecked_steps += self.compared.total() == before
            if step.operation != "think":
                players = {str(n): server.player_state(n).hex() for n in sorted(server.connected)}
                yield {
                    "step": self.steps,
                    "op": step.operation,
                    "time": server.time,
                    "ps": players,
                    "hash": _hash(self._linked()),
                }

    def _perform(self, step: Step) -> None:
        server = self.server
        match step.operation:
            case "load":
                server.load()
            case "connect":
                server.connect(step.client, step.text)
            case "begin":
                server.begin(step.client, step.usercmd)
            case "think":
                server.think(step.client, step.usercmd)
            case "command":
                server.command(step.client, step.text)
            case "frame":
                server.frame()
            case "disconnect":
                server.disconnect(step.client)
            case "restart":
                server.restart()

    def _linked(self) -> dict[int, tuple[bytes, bytes]]:
        """The entityState and the shared part of each linked entity."""
        server, buffer = self.server, self.server.memory.buffer
        first, size = server.entity_address(0), server.entity_address(1) - server.entity_address(0)
        is_linked = np.ndarray(server.entity_count, "<i4", buffer, first + _SHARED, (size,))
        places = {n: first + n * size for n in np.flatnonzero(is_linked).tolist()}
        return {
            number: (buffer[at : at + STATE_BYTES], buffer[at + _SHARED : at + ENTITY_BYTES])
            for number, at in places.items()
        }

    def _mismatches(self, results: Results, calls: bytes) -> Iterator[_Mismatch]:
        """The results that can name a field come first, and the bare checksums last."""
        server = self.server
        if results.players is not None:
            self.compared["ps"] += 1
            yield from self._player_mismatches(results.players)
        if results.hash is not None:
            self.compared["hash"] += 1
        yield from self._entity_mismatches(results)
        if results.world_calls is not None:
            self.compared["world_calls"] += 1
            yield from _call_mismatches(results.world_calls, _split(calls))
        if results.world is not None:
            self.compared["world"] += 1
            ours = _split(calls)
            summary = len(ours), zlib.crc32(b"".join(ours))
            if summary != results.world:
                yield _Mismatch("world", None, None, list(results.world), list(summary))
        for key, recorded, value in (
            ("time", results.time, server.time),
            ("num_entities", results.entity_count, server.entity_count),
        ):
            if recorded not in (None, value):
                yield _Mismatch(key, None, None, recorded, value)
        if results.memory is not None:
            self.compared["memory"] += 1
            with memoryview(server.memory.buffer) as memory:
                crc = zlib.crc32(memory[: server.setup.image.bss_end - STACK_RESERVE])
            if crc != results.memory:
                yield _Mismatch("memory", None, None, results.memory, crc)

    def _player_mismatches(self, players: dict[int, bytes]) -> Iterator[_Mismatch]:
        connected = self.server.connected
        for client in sorted(connected ^ players.keys()):
            yield _Mismatch("ps", client, "connected", client in players, client in connected)
        for client, recorded in sorted(players.items()):
            if recorded != (ours := self.server.player_state(client)):
                for field, one, other in differing_words(PLAYER_STATE, recorded, ours):
                    yield _Mismatch("ps", client, field, one, other)

    def _entity_mismatches(self, results: Results) -> Iterator[_Mismatch]:
        changes = {"state": results.states, "shared": results.shared}
        for part, known in self._entities.items():
            for number in results.gone:
                known.pop(number, None)
            known.update(changes[part])
        if results.hash is None and not any(changes.values()):
            return
        linked = self._linked()
        is_wrong = results.hash not in (None, _hash(linked))
        # Where the hash agrees, the changes are still checked: all that a recording says must hold.
        recorded = self._entities if is_wrong else changes
        listed = recorded["state"].keys() | recorded["shared"].keys()
        for number in sorted(listed | linked.keys() if is_wrong and listed else listed):
            if (number in listed) != (number in linked):
                yield _Mismatch("shared", number, "linked", number in listed, number in linked)
                continue
            parts = zip(recorded, (ENTITY_STATE, ENTITY_SHARED), linked[number], strict=True)
            for part, names, ours in parts:
                if (theirs := recorded[part].get(number, ours)) != ours:
                    for field, one, other in differing_words(names, theirs, ours):
                        yield _Mismatch(part, number, field, one, other)
        if is_wrong:
            yield _Mismatch("hash", None, None, results.hash, _hash(linked))


def _hash(linked: dict[int, tuple[bytes, bytes]]) -> int:
    parts = (b"".join((n.to_bytes(4, "little"), *content)) for n, content in linked.items())
    return zlib.crc32(b"".join(parts))


def _split(journal: bytes) -> list[bytes]:
    """Each call in the journal, without the word that gives its length."""
    calls, at = [], 0
    while at < len(journal):
        end = at + 4 * int.from_bytes(journal[at : at + 4], "little")
        calls.append(journal[at + 4 : end])
        at = end
    return calls


def _call_mismatches(recorded: list[tuple[int, bytes]], ours: list[bytes]) -> Iterator[_Mismatch]:
    names = trap_names("game")
    for index, ((number, theirs), call) in enumerate(zip(recorded, ours, strict=False)):
        if theirs[:4] != call[:4]:
            made = names[int.from_bytes(call[:4], "little")]
            yield _Mismatch(f"world_calls[{index}]", None, "trap", names.get(number, number), made)
        elif theirs != call:
            for field, one, other in differing_words(
                WORLD_TRAP_WORDS[number], theirs[4:], call[4:]
            ):
                yield _Mismatch(
                    f"world_calls[{index}]", None, f"{names[number]}.{field}", one, other
                )
    if len(recorded) != len(ours):
        yield _Mismatch("world_calls", None, "count", len(recorded), len(ours))
