"""The translation to the IR, changed where the raw form would hide what the source said.

A call names its arguments, and does not just leave them on the stack. A division, and a block copy,
are one call of a routine that makes the profile's checks. The frame pointer is never assigned and
the stack is not checked, since only a function that keeps something in memory has a frame at all.
"""

from samebits.ir.expressions import Const, Expr, Intrinsic, Load, Operation
from samebits.ir.modules import Function
from samebits.ir.operators import Operator
from samebits.ir.statements import Block, Copy, Test
from samebits.ir.types import I32
from samebits.qvm import flow
from samebits.qvm.image import Image
from samebits.qvm.lift.routines import DIVISION_NAMES
from samebits.qvm.opcodes import FIRST_ARGUMENT, WORD_MASK
from samebits.qvm.profiles import Profile
from samebits.qvm.to_ir import FunctionTranslator, Translator


def translate(image: Image, profile: Profile, source: flow.BytecodeFunction) -> Function:
    function = _ReadableTranslator(Translator(image, profile), source).translate(source.entry)
    for block in function.blocks:
        if block.cases is not None and (table := source.blocks[block.start].switch):
            _switch_on_index(block, table)
    return function


def _switch_on_index(block: Block, table: flow.Switch) -> None:
    """The raw IR switches on the word that it loads from the table."""
    match block.statements[-1]:
        case Test(Load(_, Operation(Operator.ADD, (Operation(Operator.SHL, (index, _)), _)))):
            block.statements[-1] = Test(index)
            cases = list(enumerate(table.targets, table.low))
            block.cases = [
                tuple(value & WORD_MASK for value, target in cases if target == successor.start)
                for successor in block.successors[:-1]
            ]


class _ReadableTranslator(FunctionTranslator):
    def call(self, target: Expr, arguments: tuple[Expr, ...]) -> Expr:
        slots = (FIRST_ARGUMENT + 4 * each for each in range(self.image.argument_count(self.at)))
        passed = (Load(self.space, self._apply(Operator.ADD, self.frame, at), I32) for at in slots)
        return super().call(target, tuple(passed))

    def negated(self, word: Expr) -> Expr:
        """Whether a NaN comes out quiet is not part of what lifted code claims."""
        if self.profile.negate == "subtract":
            return super().negated(word)
        return self._apply(Operator.FNEG, self._float(word))

    def division(self, op: Operator, dividend: Expr, divisor: Expr) -> Expr:
        if isinstance(divisor, Const) and divisor.signed not in (0, -1):
            return super().division(op, dividend, divisor)
        return self._saved(Intrinsic(DIVISION_NAMES[op], (dividend, divisor), I32))

    def enter(self, frame_size: int) -> None:
        pass

    def block_copy(self, destination: Expr, source: Expr, length: int) -> None:
        self._emit(Copy(self.space, destination, source, Const(length, I32)))
