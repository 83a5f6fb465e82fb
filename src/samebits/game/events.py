"""Named events, from what any game lets its engine see: contacts, log lines and playerStates."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from samebits.bits import Array
from samebits.bsp.entities import Entity, parse_entities, vector_of
from samebits.game.dialects import Dialect
from samebits.game.records import ENTITY
from samebits.game.server import Server
from samebits.game.services import Message

CONTACT = np.dtype(
    [("length", "<i4"), ("trap", "<i4"), ("box", "<f4", (2, 3)), ("entity", "<i4"), ("yes", "<i4")]
)
"""An entry of a journal that is kept for contacts alone."""

_DEAD = 3
_FULL_HEALTH = 100
_LOG_LINES = {
    # Defrag's and then Urban Terror's.
    "timer": re.compile(
        r"Client(?:TimerStop|JumpRunStopped): (?P<player>\d+) "
        r"(?:- way: \d+ - time: )?(?P<value>\d+)"
    ),
    "timer_start": re.compile(r"ClientJumpRunStarted: (?P<player>\d+)"),
    "item": re.compile(r"Item: (?P<player>\d+) (?P<name>\S+)"),
    "death": re.compile(r"Kill: (?P<value>\d+) (?P<player>\d+) \d+: .* by (?P<name>\S+)"),
}
# Defrag logs neither, so they are known by what a trigger fires.
_TARGET_EVENTS = {"target_starttimer": "timer_start", "target_checkpoint": "checkpoint"}
_SHOWN_TEXT = re.compile(r'(?:print|cp|chat|tchat) "(.*)"', re.DOTALL)
_COLOUR = re.compile(r"\^[^^]")


@dataclass(frozen=True)
class Event:
    kind: str
    name: str | None = None
    """A trigger's or an item's class, a cause of death, or the text of a message."""
    value: int | None = None
    """Health lost, a timer's milliseconds, or the entity that is a trigger, a killer or stomped."""
    target: str | None = None
    """What a trigger fires."""

    def __str__(self) -> str:
        details = (each for each in (self.name, self.value, self.target) if each is not None)
        return ":".join([self.kind, *map(str, details)])


def logged_event(message: Message) -> tuple[int, Event] | None:
    """The event that a message stands for, and whose it is. -1 is everybody's."""
    if message.kind == "console":
        return -1, Event("console", message.text.strip())
    if message.kind == "client":
        shown = _SHOWN_TEXT.match(message.text)
        return shown and (message.client, Event("message", _COLOUR.sub("", shown[1]).strip()))
    for kind, pattern in _LOG_LINES.items():
        if found := pattern.match(message.text):
            parts = found.groupdict()
            value = int(parts["value"][:10]) if "value" in parts else None
            return int(parts["player"][:10]), Event(kind, parts.get("name"), value)
    return None


class Trigger(NamedTuple):
    classname: str
    target: str | None
    fires: tuple[str, ...]
    """The classes of the entities that it targets, in lower case."""
    names: frozenset[str]
    """All that it can be called by, in lower case."""


class Triggers:
    """Finds the map's entity behind a game's, by its brush model and its place."""

    def __init__(self, entity_text: bytes) -> None:
        self._entities = parse_entities(entity_text)

    def all_names(self) -> set[str]:
        brushes = (each for each in self._entities if each.get("model", "").startswith("*"))
        return {name for each in brushes for name in self._described(each).names}

    def of(self, server: Server, number: int) -> Trigger:
        entity = entity_record(server, number)
        model, origin = f"*{entity['model']}", np.array(entity["origin"].tolist())
        same = [each for each in self._entities if each.get("model") == model]
        if not entity["is_brush_model"] or not same:
            # The game makes these itself, around a door or on a platform.
            return Trigger("box", None, (), frozenset())
        nearest = min(same, key=lambda each: np.abs(origin - vector_of(each, "origin")).max())
        return self._described(nearest)

    def _described(self, entity: Entity) -> Trigger:
        target, classname = entity.get("target"), entity.get("classname", "")
        fires = tuple(
            each.get("classname", "").lower()
            for each in self._entities
            if target and each.get("targetname", "").lower() == target.lower()
        )
        names = classname, entity["model"], target, entity.get("targetname"), *fires
        return Trigger(classname, target, fires, frozenset(n.lower() for n in names if n))


def entity_record(server: Server, number: int) -> np.void:
    address = server.entity_address(number)
    record: np.void = np.frombuffer(server.memory.read(address, ENTITY.itemsize), ENTITY)[0]
    return record


def trigger_events(trigger: Trigger, number: int) -> Iterator[Event]:
    yield Event("trigger", trigger.classname, number, trigger.target)
    yield from (Event(_TARGET_EVENTS[each]) for each in trigger.fires if each in _TARGET_EVENTS)


def nearest_player(contact: np.void, origins: Array) -> int:
    """Whose box it was. A trap does not say, and some games move every player within a frame."""
    return int(np.square(origins - contact["box"].mean(axis=0)).sum(axis=1).argmin())


def eventful(dialect: Dialect, befores: Array, afters: Array) -> Array:
    """Which pairs of states `state_events` may find something in."""
    changed: Array = (befores["entity_flags"] ^ afters["entity_flags"]) & dialect.teleport_flag != 0
    for name in ("event_sequence", "move_type", "health"):
        changed |= befores[name] != afters[name]
    return changed


def state_events(dialect: Dialect, before: np.record, after: np.record) -> Iterator[Event]:
    """What changed between two of a player's states."""
    slots = len(after["events"])
    first, end = int(before["event_sequence"]), int(after["event_sequence"])
    for at in range(max(first, end - slots), end):
        if kind := dialect.events.get(int(after["events"][at % slots])):
            parameter = int(after["event_parameters"][at % slots])
            yield Event(kind, value=parameter if kind == "stomp" else None)
    was_dead, is_dead = before["move_type"] == _DEAD, after["move_type"] == _DEAD
    if was_dead:
        if not is_dead:
            yield Event("spawn")
        return
    if (before["entity_flags"] ^ after["entity_flags"]) & dialect.teleport_flag:
        yield Event("teleport")
    # Health above the full amount wears off a point at a time.
    lost = int(before["health"]) - int(after["health"])
    if lost > 1 or (lost == 1 and before["health"] <= _FULL_HEALTH):
        yield Event("damage", value=lost)
    if is_dead:
        yield Event("death")
