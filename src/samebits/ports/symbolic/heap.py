"""The changeable state of a symbolic Python run, which a branch saves, restores and merges.

Variables, lists and dicts are real Python containers, so aliases and iterators behave as they do.
"""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from samebits.ports.symbolic.values import UNBOUND, Choice, lift, value_of
from samebits.symbolic.build import FALSE, choose
from samebits.symbolic.paths import Guard
from samebits.symbolic.terms import Term, Unmodelled

Container = list[Any] | dict[Any, Any]


@dataclass(frozen=True)
class SavedPath:
    """A path that is set aside, with the value that it brings to where paths meet."""

    guard: Guard
    contents: dict[int, Container]
    value: object = None


def merge(condition: Term, a: object, b: object) -> object:
    if a is b or condition.is_constant:
        return b if condition is FALSE else a
    x, y = lift(a), lift(b)
    if x is not None and y is not None and x.kind is y.kind and not _is_enum(a) and not _is_enum(b):
        return value_of(choose(condition, x.term, y.term), x.kind)
    if isinstance(a, tuple) and isinstance(b, tuple) and type(a) is type(b) and len(a) == len(b):
        return tuple.__new__(type(a), [merge(condition, *pair) for pair in zip(a, b, strict=True)])
    return Choice(condition, a, b)


def _is_enum(value: object) -> bool:
    return isinstance(value, int) and type(value) not in (int, bool)


class Heap:
    def __init__(self) -> None:
        self._owned: dict[int, Container] = {}
        self._variables: set[int] = set()
        self._frozen: dict[int, Container] = {}
        self._released: list[Container] = []

    def own(self, container: Container, *, holds_variables: bool = False) -> None:
        self._owned[id(container)] = container
        if holds_variables:
            self._variables.add(id(container))

    def release(self, container: Container) -> None:
        """Stop saving a container that nothing can reach any more."""
        # It is kept alive because saved paths know it by its id, which must not be used again.
        self._released.append(self._owned.pop(id(container)))

    def freeze(self, container: Container) -> None:
        self._frozen[id(container)] = container

    def require_owned(self, container: object) -> None:
        if id(container) not in self._owned or id(container) in self._frozen:
            raise Unmodelled("the port changes something that outlives the call")

    def save(self) -> dict[int, Container]:
        return {key: container.copy() for key, container in self._owned.items()}

    def restore(self, contents: dict[int, Container]) -> None:
        for key, content in contents.items():
            match self._owned.get(key):
                case list() as items:
                    items[:] = content
                case dict() as entries:
                    entries.clear()
                    entries.update(content)

    def merged(
        self,
        condition: Term,
        first: dict[int, Container],
        second: dict[int, Container],
        decide: Callable[[Term], bool],
    ) -> dict[int, Container]:
        """A container that only one path saw was made after the other had been set aside."""
        contents = second | first
        for key, a in first.items():
            if (b := second.get(key)) is None or key not in self._owned:
                continue
            if isinstance(a, list) and len(a) == len(b):
                contents[key] = [merge(condition, *pair) for pair in zip(a, b, strict=True)]
            elif (
                isinstance(a, dict)
                and isinstance(b, dict)
                and (key in self._variables or repr(list(a)) == repr(list(b)))
            ):
                contents[key] = {
                    name: merge(condition, a.get(name, UNBOUND), b.get(name, UNBOUND))
                    for name in a | b
                }
            else:
                contents[key] = a if decide(condition) else b
        return contents
