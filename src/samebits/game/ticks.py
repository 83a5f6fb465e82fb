"""Turning what the driver played into ticks: each player's states, with their events."""

from collections import defaultdict
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from samebits.bits import Array
from samebits.game.dialects import Dialect
from samebits.game.events import (
    CONTACT,
    Event,
    Triggers,
    eventful,
    logged_event,
    nearest_player,
    state_events,
    trigger_events,
)
from samebits.game.server import Server


@dataclass(frozen=True, slots=True)
class Tick:
    """A player after one command."""

    player: int
    frame: int
    """How many commands the player has given."""
    time: int
    """The command's time on the server's clock."""
    state: np.record
    events: tuple[Event, ...]


class Past(NamedTuple):
    """What is remembered about a player, to tell what is new."""

    state: Array
    """One item, which is the last."""
    frame: int = 0
    touching: frozenset[int] = frozenset()
    death_is_logged: bool = False


class Chronicler:
    def __init__(self, server: Server, dialect: Dialect) -> None:
        self._server, self._dialect = server, dialect
        self._triggers = Triggers(server.setup.entities)
        self.pasts = [
            Past(np.frombuffer(server.player_state(player), dialect.state_dtype))
            for player in sorted(server.connected)
        ]

    def ticks(self, moves: Array, outcomes: Array) -> list[Tick]:
        """For moves that were just played. This takes the server's messages and journal."""
        states = np.ascontiguousarray(outcomes["state"]).view(self._dialect.state_dtype)[:, 0]
        states.flags.writeable = False
        times = np.ascontiguousarray(moves["command"]["time"])
        own_moves = [np.flatnonzero(moves["client"] == n) for n in range(len(self.pasts))]
        befores, frames = np.empty_like(states), np.zeros(len(moves), int)
        for own, past in zip(own_moves, self.pasts, strict=True):
            befores[own[:1]], befores[own[1:]] = past.state[: len(own)], states[own[:-1]]
            frames[own] = past.frame + 1 + np.arange(len(own))
        logged = self._logged(times, own_moves)
        touched = self._touched(times, outcomes, befores["origin"], states["origin"])
        # Most ticks have no event, and looking at each in Python would cost more than playing it.
        is_notable = eventful(self._dialect, befores, states)
        is_notable[[*logged, *touched]] = True
        events: list[tuple[Event, ...]] = [()] * len(moves)
        for player, own in enumerate(own_moves):
            past = self.pasts[player]
            death_is_logged = past.death_is_logged
            for position in np.flatnonzero(is_notable[own]).tolist():
                at = int(own[position])
                old = touched.get(int(own[position - 1]), set()) if position else past.touching
                found = [
                    event
                    for number in sorted(touched.get(at, set()) - old)
                    for event in trigger_events(self._triggers.of(self._server, number), number)
                ]
                found += state_events(self._dialect, befores[at], states[at])
                # A death shows in the state. Most games also log it, and that has its cause.
                death_is_logged &= Event("spawn") not in found
                death_is_logged |= any(event.kind == "death" for event in logged.get(at, ()))
                found = [event for event in found if event.kind != "death" or not death_is_logged]
                events[at] = (*found, *logged.get(at, ()))
            if len(own):
                touching = frozenset(touched.get(int(own[-1]), ()))
                frame = past.frame + len(own)
                self.pasts[player] = Past(states[own[-1:]], frame, touching, death_is_logged)
        return list(
            map(Tick, moves["client"].tolist(), frames.tolist(), times.tolist(), states, events)
        )

    def _logged(self, times: Array, own_moves: list[Array]) -> dict[int, list[Event]]:
        """By move. A message goes to its player's next tick, even if that is in a later run."""
        found = defaultdict(list)
        for message in self._server.take_messages():
            if logged := logged_event(message):
                player, event = logged
                own = own_moves[player if 0 <= player < len(own_moves) else 0]
                first_of_its_time = np.searchsorted(times, times[message.move])
                if len(later := own[np.searchsorted(own, first_of_its_time) :]):
                    found[int(later[0])].append(event)
                else:
                    self._server.services.messages.append(message._replace(move=0))
        return found

    def _touched(
        self, times: Array, outcomes: Array, starts: Array, ends: Array
    ) -> dict[int, set[int]]:
        """By move, the entities that its player was inside."""
        found = defaultdict(set)
        contacts = np.frombuffer(self._server.world.take_journal(), CONTACT)
        counts = outcomes["journal_end"] * 4 // CONTACT.itemsize
        firsts = np.searchsorted(counts, np.arange(len(contacts)), "right").clip(max=len(times) - 1)
        lasts = np.searchsorted(times, times[firsts], "right")
        for contact, first, end in zip(contacts, firsts.tolist(), lasts.tolist(), strict=True):
            move = first
            if end - first > 1:
                # A teleporter has moved its player by now, so the place before the move counts too.
                places = np.concatenate([ends[first:end], starts[first:end]])
                move += nearest_player(contact, places) % (end - first)
            found[move].add(int(contact["entity"]))
        return found
