"""A whole function of rows as IR: what a front end gives to running, proving and explaining."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

from samebits.ir.expressions import Space
from samebits.ir.interpreter import SPARE_BYTES, Interpreter
from samebits.ir.modules import Function, Module
from samebits.ir.semantics import Evaluator


@dataclass(frozen=True, eq=False)
class RowProgram:
    """`entry` has one parameter for each input column and one result for each output, in order.

    Arrays, structures and pointers are the front end's business: its entry stores the inputs where
    the real function expects them, calls it, and loads the outputs. Each row starts afresh.
    """

    module: Module
    entry: Function
    memory: Mapping[Space, bytes] = field(default_factory=dict)
    """What each space holds at the start of a row, from its base on. The rest is zero."""
    models: Mapping[str, Evaluator] = field(default_factory=dict)
    """For each intrinsic, the function of words that gives what the real program's gives."""
    assumptions: tuple[str, ...] = ()
    """What must hold for this to be the real program. Each is a clause for the user."""

    def interpreter(self) -> Interpreter:
        """With memory of its own, as at the start of a row."""
        buffers = {
            space.name: bytearray(
                self.memory.get(space, b"").ljust(space.size + SPARE_BYTES, b"\0")
            )
            for space in self.module.spaces
        }
        return Interpreter(self.module, buffers, models=self.models)

    def run(self, arguments: Sequence[int]) -> tuple[int, ...]:
        """One row, from words to words. Raises `Stopped` if it has no result."""
        return self.interpreter().run(self.entry, arguments).values
