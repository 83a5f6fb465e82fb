"""One path through the IR: its guard, its variables and its memory, at addresses that are terms.

An address that depends on the inputs is resolved by asking the solver for every value that it can
take. A load is then a choice among those places, and a store a conditional one at each.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace

from samebits.ir.expressions import BadAddress, Space, Var
from samebits.ir.interpreter import SPARE_BYTES
from samebits.ir.types import Type
from samebits.symbolic import build, floats, words
from samebits.symbolic.build import FALSE, all_of, any_of, apply, compare_with, constant, negate
from samebits.symbolic.memory import SymbolicMemory
from samebits.symbolic.paths import Guard, Oracle, Summary, join, shared_length
from samebits.symbolic.terms import Range, Term, Unmodelled

MOST_ADDRESSES = 1024
"""Each costs a question to the solver. A game's tables are mostly smaller."""
LONGEST_COPY = 65_536
"""Written bytes are copied at every branch, so a longer block would slow the whole run."""


@dataclass
class PathState:
    summary: Summary
    oracle: Oracle
    memory: Mapping[Space, SymbolicMemory]
    guard: Guard = ()
    variables: dict[Var, Term] = field(default_factory=dict)
    place: str = ""
    """Of the statement that is running, for messages."""

    def where(self, condition: Term) -> "PathState":
        """A copy, for the inputs on which the condition holds too."""
        memory = {space: each.copy() for space, each in self.memory.items()}
        guard = (*self.guard, condition)
        return replace(self, memory=memory, guard=guard, variables=dict(self.variables))

    def read(self, variable: Var) -> Term:
        return self.variables.get(variable) or words.word(0, variable.type)

    def leave_out(self, condition: Term, reason: str) -> None:
        if condition is not FALSE:
            self.summary.leave_out(f"{self.place}: {reason}", self.guard, condition)

    def values(self, term: Term, *conditions: Term) -> list[int]:
        """All that an integer can be on this path."""
        if term.is_constant:
            return [term.detail]
        values = self.oracle.values(term, all_of(*self.guard, *conditions), MOST_ADDRESSES)
        if not values:
            raise Unmodelled(f"an address that can take more than {MOST_ADDRESSES} values")
        return values

    def fixed(self, word: Term, kind: Type) -> int:
        """An unsigned word that must not depend on the inputs."""
        first, *others = self.values(words.as_unsigned(word, kind))
        if others:
            raise Unmodelled("a callee, or a block's address or length, depends on the inputs")
        return first

    def _offsets(
        self, space: Space, address: Term, length: int, *, writes: bool = False
    ) -> tuple[Term, list[int]]:
        """An access's offset in its space, and each value that it can have without a fault."""
        offset = apply("sub", words.as_unsigned(address, space.address_type), constant(space.base))
        faults = [
            negate(
                build.outside(
                    offset, Range(r.start - space.base - length + 1, r.stop - space.base - 1)
                )
            )
            for r in (space.read_only if writes else ())
        ]
        if space.bad_address is BadAddress.WRAP:
            offset = build.wrap(offset, space.size.bit_length() - 1, signed=False)
        last = min(space.size - 1, space.size + SPARE_BYTES - length)
        fault = any_of(build.outside(offset, Range(0, last)), *faults)
        reason = "an access outside memory, or a write to a read-only part, stops the original"
        if fault is build.TRUE:
            raise Unmodelled(reason)
        self.leave_out(fault, reason)
        return offset, self.values(offset, negate(fault))

    def load(self, space: Space, address: Term, kind: Type) -> Term:
        offset, places = self._offsets(space, address, kind.size)

        def tree(places: list[int]) -> Term:
            if not (half := len(places) // 2):
                return self.memory[space].load(places[0], kind)
            below = compare_with("lt", offset, places[half])
            return floats.either(below, tree(places[:half]), tree(places[half:]), kind)

        return tree(places)

    def store(self, space: Space, address: Term, kind: Type, word: Term) -> None:
        offset, places = self._offsets(space, address, kind.size, writes=True)
        memory = self.memory[space]
        for place in places:
            new = word
            if len(places) > 1:
                here = compare_with("eq", offset, place)
                new = floats.either(here, word, memory.load(place, kind), kind)
            memory.store(place, kind, new)

    def offset(self, space: Space, address: int, length: int, *, writes: bool = False) -> int:
        """Of a block at a known address."""
        return self._offsets(space, constant(address), length, writes=writes)[1][0]

    def copy(self, space: Space, destination: int, source: int, length: int) -> None:
        """As memmove does."""
        if length > LONGEST_COPY:
            raise Unmodelled(f"a copy of more than {LONGEST_COPY:,} bytes")
        if length:
            content = self.memory[space].read(self.offset(space, source, length), length)
            self.memory[space].write(self.offset(space, destination, length, writes=True), content)


def merged(paths: Sequence[PathState]) -> PathState:
    """Neighbours in the order of their guards share the most conditions, so they merge first."""
    ordered = sorted(paths, key=lambda path: [term.serial for term in path.guard])
    while len(ordered) > 1:
        at = max(
            range(1, len(ordered)),
            key=lambda i: shared_length(ordered[i - 1].guard, ordered[i].guard),
        )
        ordered[at - 1 : at + 1] = [_both(ordered[at - 1], ordered[at])]
    return ordered[0]


def _both(first: PathState, second: PathState) -> PathState:
    condition, guard = join(first.guard, second.guard)
    variables = {
        each: floats.either(condition, first.read(each), second.read(each), each.type)
        for each in first.variables | second.variables
    }
    memory = {
        space: each.merged(condition, second.memory[space]) for space, each in first.memory.items()
    }
    return replace(first, memory=memory, guard=guard, variables=variables)
