"""Runs a program's translated functions on one row."""

from collections import defaultdict
from collections.abc import Callable, Mapping, Sequence
from typing import NoReturn

from samebits.ir.interpreter import Stopped
from samebits.ir.modules import Function
from samebits.ir.statements import Abort, Block, FaultIf, FaultKind
from samebits.ports.port import PortFailure
from samebits.repair.languages.join.model import PortModel
from samebits.repair.languages.trace.operations import Operations
from samebits.repair.languages.trace.translation import Hooks, Translation
from samebits.repair.languages.trace.values import Float, Value
from samebits.repair.tape.recorder import TooLong

_MOST_TURNS = 300_000
"""Jumps and calls in one row. A candidate may turn a loop into one that never ends."""
_Translated = Callable[..., Sequence[Value]]


class _Functions(dict[int, _Translated]):
    """By address. Each is translated when it is first called."""

    def __init__(self, translate: Callable[[int], _Translated]) -> None:
        self._translate = translate

    def __missing__(self, address: int) -> _Translated:
        function = self[address] = self._translate(int(address))
        return function


class Runner:
    def __init__(
        self,
        model: PortModel,
        hooks: Hooks,
        constants: Mapping[float, Float],
        *,
        counts_blocks: bool = False,
    ) -> None:
        self._model, self._hooks, self._turns = model, hooks, 0
        self._operations = Operations(model.program, constants)
        self.coverage: dict[Block, int] = defaultdict(int)
        """With `counts_blocks`, the statements that each block has run."""
        if counts_blocks:
            self._operations.coverage = self.coverage
        functions = _Functions(self._function_at)
        self._operations.namespace |= {"functions": functions, "turn": self._turn, "stop": _stop}
        self._entry = self._translated(model.program.entry)

    def run(self, arguments: Sequence[Value]) -> Sequence[Value]:
        """Raises PortFailure if there is no result."""
        self._turns = 0
        for memory in self._operations.memories.values():
            memory.reset()
        try:
            return self._entry(0, *arguments)
        except Stopped as stop:
            place = self._model.describe(stop.at)
            raise PortFailure(0, f"{place}: {stop.reason}" if place else stop.reason) from None
        except (TooLong, ArithmeticError, ValueError, RecursionError) as error:
            raise PortFailure(0, str(error)) from None

    def _turn(self) -> None:
        self._turns += 1
        if self._turns > _MOST_TURNS:
            raise TooLong(f"one call takes more than {_MOST_TURNS:,} jumps")

    def _function_at(self, address: int) -> _Translated:
        if (function := self._model.program.module.function_at(address)) is None:
            raise Stopped(FaultKind.UNTRANSLATED, "it calls a function that is not modelled")
        return self._translated(function)

    def _translated(self, function: Function) -> _Translated:
        model, operations = self._model, self._operations
        translation = Translation(model.listing(function), self._hooks, operations, model.calls)
        made: dict[str, _Translated] = {}
        exec(translation.source, operations.namespace, made)
        return made["function"]


def _stop(statement: Abort | FaultIf) -> NoReturn:
    raise Stopped(statement.kind, statement.reason, statement.at)
