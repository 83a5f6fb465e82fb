"""Running the IR.

A block is turned into Python closures when it is first entered, so that a loop does not look at
the same nodes again. Calls are kept on a list and not on Python's stack, so recursion in the
program is bounded by our own limit.
"""

from collections import defaultdict
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from mmap import mmap
from typing import NamedTuple

from samebits.ir.expressions import (
    BadAddress,
    Const,
    Expr,
    Intrinsic,
    Load,
    Location,
    Operation,
    Space,
    Var,
)
from samebits.ir.modules import Function, Module
from samebits.ir.operators import Operator
from samebits.ir.semantics import Evaluator, evaluator
from samebits.ir.statements import (
    Abort,
    Assign,
    Block,
    Call,
    Copy,
    FaultIf,
    FaultKind,
    Halt,
    Return,
    Statement,
    Store,
    Test,
    inputs,
)

SPARE_BYTES = 4
"""What a space's buffer has beyond its size, for a word that starts in its last bytes."""
DEEPEST_CALLS = 16_384
"""As in the QVM interpreter. A real stack overflows before this."""
DEFAULT_BUDGET = 20_000_000
"""In statements: about half a minute."""

Buffer = bytearray | mmap
Host = Callable[[Call, int, Sequence[int]], Sequence[int]]
"""Answers a call that leaves the module, given its statement, the address and the arguments."""

_Values = defaultdict[Var, int]
_Closure = Callable[[_Values], int]


class Stopped(Exception):
    """The run has no result."""

    def __init__(self, kind: FaultKind, reason: str, at: Location = None) -> None:
        super().__init__(reason)
        self.kind, self.reason, self.at = kind, reason, at


class Outcome(NamedTuple):
    values: tuple[int, ...]
    ending: Return | Halt


@dataclass(slots=True)
class _Activation:
    values: _Values
    block: Block
    position: int = 0
    awaited: tuple[Var, ...] = ()
    """Where the results of the call that it waits for will go."""


def no_host(call: Call, address: int, arguments: Sequence[int]) -> Sequence[int]:
    raise Stopped(FaultKind.UNTRANSLATED, f"a call to {address:#x}, which starts no function")


class Interpreter:
    """`memory` has a buffer for each space, by name. `models` gives the intrinsics a meaning."""

    def __init__(
        self,
        module: Module,
        memory: Mapping[str, Buffer],
        host: Host = no_host,
        models: Mapping[str, Evaluator] | None = None,
    ) -> None:
        self.module, self.memory, self.host = module, memory, host
        self.models = models or {}
        self.on_write: Callable[[Space, int, int], None] | None = None
        """Hears the space, offset and length of each write, before it is made."""
        self.on_statement: Callable[[Statement, Sequence[int]], None] | None = None
        """Hears each statement, with the words of its inputs."""
        self._closures: dict[Block, list[list[_Closure]]] = {}

    def run(
        self, function: Function, arguments: Sequence[int], budget: int = DEFAULT_BUDGET
    ) -> Outcome:
        calls = [self._activation(function, arguments)]
        while True:
            active = calls[-1]
            block, values = active.block, active.values
            budget -= 1 + len(block.statements) - active.position
            if budget < 0:
                raise Stopped(FaultKind.BUDGET, "the budget is spent", block.start)
            closures = self._closures.get(block) or self._prepare(block)
            successor = 0
            for position in range(active.position, len(closures)):
                statement = block.statements[position]
                try:
                    words = [closure(values) for closure in closures[position]]
                    if self.on_statement:
                        self.on_statement(statement, words)
                    match statement:
                        case Assign():
                            values[statement.target] = words[0]
                        case Test():
                            successor = _chosen_successor(block, words[0])
                        case Call():
                            active.position = position + 1
                            if self._call(statement, words, calls):
                                break
                        case Return() if len(calls) > 1:
                            calls.pop()
                            calls[-1].values.update(zip(calls[-1].awaited, words, strict=True))
                            break
                        case Return() | Halt():
                            return Outcome(tuple(words), statement)
                        case _:
                            self._perform(statement, words)
                except Stopped as stop:
                    stop.at = statement.at if stop.at is None else stop.at
                    raise
            else:
                active.block, active.position = block.successors[successor], 0

    def _activation(self, function: Function, arguments: Sequence[int]) -> _Activation:
        values = defaultdict(int, zip(function.parameters, arguments, strict=True))
        return _Activation(values, function.entry)

    def _call(self, call: Call, words: list[int], calls: list[_Activation]) -> bool:
        """Whether a function was entered. If not, the host has answered already."""
        address, *arguments = words
        callee = self.module.function_at(address)
        if callee is None:
            results = self.host(call, address, arguments)
            calls[-1].values.update(zip(call.results, results, strict=True))
            return False
        if len(calls) > DEEPEST_CALLS:
            raise Stopped(FaultKind.STACK, "stack overflow")
        calls[-1].awaited = call.results
        calls.append(self._activation(callee, arguments))
        return True

    def _perform(self, statement: Store | Copy | FaultIf | Abort, words: list[int]) -> None:
        match statement:
            case Store(space=space):
                content = words[1].to_bytes(statement.value.type.size, space.byte_order)
                self.write(space, words[0], content)
            case Copy():
                self._copy(statement, *words)
            case FaultIf() if not words[0]:
                pass
            case _:
                raise Stopped(statement.kind, statement.reason)

    def read(self, space: Space, address: int, length: int) -> bytes:
        offset = _offset(space, address, length)
        return bytes(self.memory[space.name][offset : offset + length])

    def write(self, space: Space, address: int, content: bytes) -> None:
        offset = _offset(space, address, len(content))
        if any(address < r.stop and r.start < address + len(content) for r in space.read_only):
            raise Stopped(FaultKind.ADDRESS, f"a write to read-only memory at {address:#x}")
        if self.on_write:
            self.on_write(space, offset, len(content))
        self.memory[space.name][offset : offset + len(content)] = content

    def _copy(self, copy: Copy, destination: int, source: int, length: int) -> None:
        space = copy.space
        if copy.is_clipped or space.bad_address is BadAddress.WRAP:
            highest = max(_offset(space, destination, 0), _offset(space, source, 0))
            length = min(length, space.size - highest)
        if copy.by_words:
            for done in range(0, length - 3, 4):
                self.write(space, destination + done, self.read(space, source + done, 4))
        elif length:
            self.write(space, destination, self.read(space, source, length))

    def _prepare(self, block: Block) -> list[list[_Closure]]:
        closures = [list(map(self._closure, inputs(each))) for each in block.statements]
        self._closures[block] = closures
        return closures

    def _closure(self, expr: Expr) -> _Closure:
        parts = [self._closure(part) for part in expr.parts]
        match expr:
            case Const(word):
                return lambda _: word
            case Var():
                return lambda values: values[expr]
            case Load(space):
                address, length, order = parts[0], expr.type.size, space.byte_order
                return lambda values: int.from_bytes(
                    self.read(space, address(values), length), order
                )
            case Operation(Operator.SELECT):
                condition, chosen, otherwise = parts
                return lambda values: chosen(values) if condition(values) else otherwise(values)
            case Operation(op, operands):
                return _applied(evaluator(op, operands[0].type, expr.type, expr.mode), parts)
            case Intrinsic(name):
                return _applied(lambda *words: self._intrinsic(name, words), parts)
        raise TypeError(f"{expr!r} is not raw IR")

    def _intrinsic(self, name: str, words: Sequence[int]) -> int:
        if name not in self.models:
            raise Stopped(FaultKind.UNTRANSLATED, f"there is no model of {name}")
        return self.models[name](*words)


def _applied(evaluate: Evaluator, parts: list[_Closure]) -> _Closure:
    if len(parts) == 2:
        left, right = parts
        return lambda values: evaluate(left(values), right(values))
    return lambda values: evaluate(*[part(values) for part in parts])


def _offset(space: Space, address: int, length: int) -> int:
    offset = address - space.base
    if space.bad_address is BadAddress.WRAP:
        offset %= space.size
    if not 0 <= offset < space.size or offset + length > space.size + SPARE_BYTES:
        raise Stopped(FaultKind.ADDRESS, f"an access to {address:#x}, which is outside memory")
    return offset


def _chosen_successor(block: Block, word: int) -> int:
    if block.cases is None:
        return 0 if word else 1
    return next((i for i, words in enumerate(block.cases) if word in words), len(block.cases))
