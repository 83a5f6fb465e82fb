"""From stack code to statements.

Every frame slot is still memory here, the outgoing arguments included, and every call is a
statement of its own. Later passes find the variables and fold the temporaries.
"""

from collections.abc import Callable
from dataclasses import dataclass, field

from samebits.qvm import flow
from samebits.qvm.image import Image
from samebits.qvm.lift.form import helpers
from samebits.qvm.lift.form.algebra import low_bytes, simplified
from samebits.qvm.lift.form.expressions import (
    FAULTS,
    LARGEST_EXPRESSION,
    ZERO,
    Call,
    Cell,
    Const,
    Expr,
    Frame,
    Load,
    Operation,
    Routine,
    Var,
    effects,
    operation,
    size,
    split_sum,
)
from samebits.qvm.lift.form.statements import Assign, Block, Evaluate, Return, Simple, Test
from samebits.qvm.opcodes import (
    BINARY,
    BRANCHES,
    FIRST_ARGUMENT,
    LOAD_BYTES,
    STORE_BYTES,
    UNARY,
    Op,
)

_CELLS: dict[int, Cell] = {1: "u8", 2: "u16", 4: "i32"}
_OPS = list(Op)

Linker = Callable[[int, int], tuple[Routine, int] | None]
"""Given a call's target and argument count: the routine, and how many arguments it must get."""


def translate(image: Image, function: flow.Function, link: Linker) -> Block:
    """The entry block, which nothing jumps to."""
    blocks = {source.start: Block(source.start) for source in function.reachable}
    carried = [Var() for _ in range(max(source.depth or 0 for source in function.reachable))]
    for source in function.reachable:
        block = blocks[source.start]
        block.successors = [blocks[start] for start in source.successors]
        machine = _StackMachine(image, link, block.statements, list(carried[: source.depth]))
        is_goto = source.exit is flow.Exit.GOTO
        for index in range(source.start, source.end - 2 * is_goto):
            machine.execute(index)
        ending = machine.statements.pop() if source.exit in _WITH_VALUE else None
        # A word is built only from words at or above its own place, so this order is safe.
        for variable, value in zip(carried, machine.stack, strict=False):
            if value is not variable:
                block.statements.append(Assign(variable, value))
        if ending:
            block.statements.append(ending)
        if source.exit is flow.Exit.COMPUTED:
            _make_switch(block, source, blocks)
    return blocks[function.entry]


_WITH_VALUE = (flow.Exit.BRANCH, flow.Exit.COMPUTED, flow.Exit.RETURN)


def _make_switch(block: Block, source: flow.Block, blocks: dict[int, Block]) -> None:
    """Switch on the table's index if there is a table, and otherwise on the target itself."""
    targets = {start: start for start in source.successors}
    match split_sum(block.test.address)[0] if isinstance(block.test, Load) else []:
        case [Operation(Op.LSH, (index, _))] if source.switch:
            block.statements[-1] = Test(index)
            targets = dict(enumerate(source.switch.targets, source.switch.low))
    values: dict[int, list[int]] = {}
    for value, start in targets.items():
        values.setdefault(start, []).append(value)
    stray = Block(source.end, [Evaluate(Call(helpers.STRAY_JUMP, ())), Return()])
    block.cases = [tuple(each) for each in values.values()]
    block.successors = [*(blocks[start] for start in values), stray]


@dataclass
class _StackMachine:
    image: Image
    link: Linker
    statements: list[Simple]
    stack: list[Expr] = field(default_factory=list)

    def execute(self, index: int) -> None:
        op, operand, stack = _OPS[self.image.ops[index]], self.image.operands[index], self.stack
        if op is Op.CONST or op is Op.PUSH:
            stack.append(Const(operand))
        elif op is Op.LOCAL:
            stack.append(Frame(operand))
        elif op in LOAD_BYTES:
            self._push(Load(stack.pop(), _CELLS[LOAD_BYTES[op]]))
        elif op in BINARY:
            self._push(simplified(Operation(op, self._pop_two())))
        elif op in UNARY:
            self._push(simplified(operation(op, stack.pop())))
        elif op in STORE_BYTES:
            address, value = self._pop_two()
            count = STORE_BYTES[op]
            self._emit(Assign(Load(address, _CELLS[count]), low_bytes(value, count)))
        elif op is Op.ARG:
            self._emit(Assign(Load(Frame(operand), "i32"), stack.pop()))
        elif op is Op.BLOCK_COPY:
            self._emit(Evaluate(Call(helpers.COPY, (*self._pop_two(), Const(operand)))))
        elif op is Op.CALL:
            call = self._call(stack.pop(), index)
            result = Var() if call.routine.result else None
            self._emit(Assign(result, call) if result else Evaluate(call))
            stack.append(result or ZERO)
        elif op is Op.POP:
            if effects(dropped := stack.pop()) & FAULTS:
                self._emit(Assign(Var(), dropped))
        elif op in BRANCHES:
            self.statements.append(Test(Operation(op, self._pop_two())))
        elif op is Op.JUMP:
            self.statements.append(Test(stack.pop()))
        elif op is Op.LEAVE:
            value = stack.pop()
            self.statements.append(Return(None if self.image.ops[index - 1] == Op.PUSH else value))

    def _pop_two(self) -> tuple[Expr, Expr]:
        right = self.stack.pop()
        return self.stack.pop(), right

    def _push(self, value: Expr) -> None:
        self.stack.append(self._saved(value) if size(value) > LARGEST_EXPRESSION else value)

    def _saved(self, value: Expr) -> Var:
        self.statements.append(Assign(variable := Var(), value))
        return variable

    def _emit(self, statement: Simple) -> None:
        """Words that wait on the operand stack were computed before the statement runs."""
        self.stack[:] = [self._saved(each) if effects(each) else each for each in self.stack]
        self.statements.append(statement)

    def _call(self, target: Expr, index: int) -> Call:
        count = self.image.argument_count(index)
        linked = self.link(target.word, count) if isinstance(target, Const) else None
        routine, count = linked or (helpers.CALL_POINTER, count)
        arguments = tuple(Load(Frame(FIRST_ARGUMENT + 4 * i), "i32") for i in range(count))
        return Call(routine, arguments if linked else (target, *arguments))
