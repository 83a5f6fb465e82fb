"""The lists, dicts and scopes that a port makes while it is translated, and who may share them.

They are real Python containers, so two names for one list are one list here too, and a store
through either is seen through both. Only where paths meet can that break down: if a name holds one
list on one path and another on the other, the code after it works on a copy of whichever came.
The copy records its origins. When either it or an origin is changed, the other's contents become
`unknown`, so a port that goes on to read them is refused and one that does not loses nothing.
"""

from dataclasses import dataclass
from itertools import count
from operator import is_

from samebits.export.choices import unknown
from samebits.symbolic import build
from samebits.symbolic.terms import Term, Unmodelled

Holder = list[object] | dict[object, object]
OUTSIDE = -1
"""The origin of whatever the port did not make itself."""
_SHARED = "a list or object is changed through one name and read through another that may be it"


@dataclass(frozen=True)
class HeapState:
    contents: dict[int, tuple[Holder, Holder]]
    """By id, each container with a copy of what it held."""
    facts: frozenset[Term]
    """The conditions that hold on this path."""


def slots_of(holder: Holder) -> dict[object, object]:
    return holder if isinstance(holder, dict) else dict(enumerate(holder))


def put(holder: Holder, slot: object, value: object) -> None:
    if isinstance(holder, dict):
        holder[slot] = value
    else:
        assert isinstance(slot, int)
        holder[slot] = value


def _holds(holder: Holder, saved: Holder) -> bool:
    if len(holder) != len(saved) or not all(map(is_, holder, saved)):
        return False
    return isinstance(holder, list) or all(map(is_, holder.values(), slots_of(saved).values()))


class Heap:
    def __init__(self) -> None:
        self.facts: frozenset[Term] = frozenset()
        self.scopes: set[int] = set()
        self.names: dict[int, str] = {}
        """What the user calls each container, by id."""
        self._contents: dict[int, tuple[Holder, Holder]] = {}
        # Every container is kept here, so that its id is never used again.
        self._origins: dict[int, tuple[Holder, frozenset[int]]] = {}
        self._copied: set[int] = set()
        self._serials = count()

    def new_origin(self) -> int:
        """Each is greater than all before it."""
        return next(self._serials)

    def own(self, holder: Holder, origins: frozenset[int] = frozenset()) -> None:
        self._copied |= origins
        self._origins[id(holder)] = holder, origins or frozenset({self.new_origin()})
        self._contents[id(holder)] = holder, holder.copy()

    def release(self, holder: Holder) -> None:
        self._contents.pop(id(holder), None)

    def freeze(self, holder: Holder) -> None:
        self._origins[id(holder)] = holder, frozenset({OUTSIDE})

    def owns(self, holder: object) -> bool:
        return id(holder) in self._contents

    def origins(self, holder: object) -> frozenset[int]:
        return self._origins[id(holder)][1] if self.owns(holder) else frozenset({OUTSIDE})

    def _sharers(self, holder: object) -> list[Holder]:
        origins = self.origins(holder)
        if OUTSIDE in origins:
            raise Unmodelled("the port changes something that outlives the call")
        if not origins & self._copied:
            return []
        others = (other for other, _ in self._contents.values() if other is not holder)
        return [other for other in others if origins & self.origins(other)]

    def before_store(self, holder: object) -> None:
        for other in self._sharers(holder):
            for slot in slots_of(other):
                put(other, slot, unknown(_SHARED))

    def before_resize(self, holder: object) -> None:
        if self._sharers(holder):
            raise Unmodelled("a list, dict or object that differs from path to path changes size")

    def save(self) -> HeapState:
        for key, (holder, saved) in self._contents.items():
            if not _holds(holder, saved):
                self._contents[key] = holder, holder.copy()
        return HeapState(dict(self._contents), self.facts)

    def restore(self, snapshot: HeapState) -> None:
        self._contents, self.facts = dict(snapshot.contents), snapshot.facts
        for holder, saved in self._contents.values():
            if _holds(holder, saved):
                continue
            if isinstance(holder, list):
                holder[:] = saved
                continue
            # Clearing a dict would lose the place of a loop over it.
            if list(holder) != list(saved):
                holder.clear()
            holder.update(slots_of(saved))

    def assume(self, condition: Term) -> None:
        self.facts |= {condition}
        if condition.op == "all":
            for part in condition.args:
                self.assume(part)
        elif condition.op == "not" and condition.args[0].op == "any":
            for part in condition.args[0].args:
                self.assume(build.negate(part))

    def known(self, condition: Term) -> bool | None:
        """Whether the condition holds on this path, if the branches taken so far tell."""
        if condition.is_constant:
            return bool(condition.detail)
        if condition in self.facts:
            return True
        return False if build.negate(condition) in self.facts else None
