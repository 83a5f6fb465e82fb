"""The arguments of a built-in, checked as it asks for them."""

import zlib
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from samebits.factorio.kernels.instructions import Op
from samebits.factorio.language.syntax import HYPHEN_HINT, FunctionCall, Misplaced, Syntax
from samebits.factorio.tape.graph import Graph, Node
from samebits.factorio.tape.octaves import Axis
from samebits.support.errors import suggest

Points = tuple[tuple[Node, Node], ...]
Value = Node | str | Points

# Above this, binary32 no longer holds every whole number.
_LAST_EXACT_SEED = 2**24


@dataclass(frozen=True, eq=False)
class Position:
    """What `x` and `y` stand for, and the length of a `multisample` step."""

    x: Axis
    y: Axis
    step: float = 1


def match_arguments(
    call: FunctionCall, required: Sequence[str], optional: Sequence[str] = ()
) -> dict[str, Syntax]:
    parameters = [*required, *optional]
    signature = f"The parameters of {call.name} are: {', '.join(parameters) or 'none'}."
    if call.names is None:
        if len(call.arguments) > len(parameters):
            raise Misplaced(call.at, f"too many arguments for {call.name}", signature)
        matched = dict(zip(parameters, call.arguments, strict=False))
    else:
        matched = {}
        for name, argument in zip(call.names, call.arguments, strict=True):
            if name.name not in parameters:
                hint = suggest(name.name, parameters, list_up_to=0) or signature
                raise Misplaced(name.at, f"{call.name} has no parameter {name.name!r}", hint)
            if name.name in matched:
                raise Misplaced(name.at, f"{name.name} is given twice")
            matched[name.name] = argument
    if missing := [name for name in required if name not in matched]:
        raise Misplaced(call.at, f"{call.name} needs {', '.join(missing)}", signature)
    return matched


def as_number(value: Value, at: int) -> Node:
    if isinstance(value, Node):
        return value
    if isinstance(value, str):
        raise Misplaced(at, f"expected a number, not the string {value[:40]!r}", HYPHEN_HINT)
    raise Misplaced(at, "expected a number, not a list of points")


def string_seed(text: str) -> int:
    return zlib.crc32(text.encode(errors="replace"))


@dataclass(frozen=True)
class Arguments:
    graph: Graph
    position: Position
    values: Mapping[str, Value]
    # Where each argument stands. One that was left out is blamed on the call.
    places: Mapping[str, int]
    at: int
    # The names of the unconfirmed rules used so far. A built-in adds its own.
    rules: set[str]

    def fault(self, name: str, complaint: str, hint: str | None = None) -> Misplaced:
        return Misplaced(self.places.get(name, self.at), f"{name} {complaint}", hint)

    def number(self, name: str) -> Node:
        return as_number(self.values[name], self.places.get(name, self.at))

    def numbers(self) -> list[Node]:
        return [self.number(name) for name in self.values]

    def uniform(self, name: str) -> Node:
        """A number that may depend on the seed, but not on the position."""
        if (node := self.number(name)).varies:
            raise self.fault(name, "must not depend on x or y")
        return node

    def constant(self, name: str, least: float, most: float) -> float:
        value = self.uniform(name).value
        if value is None:
            raise self.fault(name, "shapes the program, so it must not depend on the seed")
        if not least <= value <= most:
            raise self.fault(name, f"must be from {least:,} to {most:,}, not {value:g}")
        return value

    def whole(self, name: str, least: int, most: int) -> int:
        return int(self.constant(name, least, most))

    def seed(self, name: str) -> Node:
        """As a word. A string stands for its CRC-32."""
        if isinstance(text := self.values[name], str):
            return self.graph.word(string_seed(text))
        node = self.uniform(name)
        if node.value is None:
            may_have_lost_bits = node.op is not Op.FROM_WORD
        else:
            may_have_lost_bits = abs(node.value) > _LAST_EXACT_SEED and node.literal is None
        if may_have_lost_bits:
            self.rules.add("seed arithmetic")
        return self.graph.to_word(node)

    def points(self, name: str) -> Points:
        if not isinstance(points := self.values[name], tuple):
            raise self.fault(name, "must be starting_positions or starting_lake_positions")
        return points
