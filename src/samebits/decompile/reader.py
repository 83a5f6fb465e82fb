"""From a function of the IR to a flow graph of the structured form.

Machine code and bytecode move floats about in integer registers and slots, so the IR's types say
how a value is moved and not what it is. The reader therefore drops every bit cast, and gives each
variable, constant and load the integer type of its width. Until the `types` stage has put casts
back where they are really needed, a float operator may have an integer operand and the reverse.
"""

from collections.abc import Mapping

from samebits.decompile.algebra import low_bytes, simplified
from samebits.decompile.expressions import Access, Invocation, Variable, word_type
from samebits.decompile.layouts import CELLS, Scalar
from samebits.decompile.platform import CodePlatform
from samebits.decompile.statements import Assignment, Evaluation, FlowBlock, Simple
from samebits.ir import build
from samebits.ir import statements as ir
from samebits.ir.expressions import BadAddress, Const, Expr, Intrinsic, Load, Operation, Var
from samebits.ir.modules import Function
from samebits.ir.operators import Operator
from samebits.ir.types import I32, Type
from samebits.support.errors import BadInput


class FunctionReader:
    """`start_values` says what the function's parameters, and its frame pointer, hold at first."""

    def __init__(
        self, function: Function, start_values: Mapping[Var, Expr], platform: CodePlatform
    ) -> None:
        self.long_lived: dict[Variable, None] = {}
        """The variables that are more than temporaries, assigned once and read in that block."""
        self._function, self._platform, self._start_values = function, platform, start_values
        self._variables: dict[Var, Variable] = {}
        self._unchanged: dict[Var, Expr] = {}
        self._assigned_here: set[Variable] = set()

    def read(self) -> list[FlowBlock]:
        """The blocks, in flow order."""
        blocks = {source: FlowBlock(source.start) for source in self._function.blocks}
        changed = {var for each in blocks for s in each.statements for var in ir.assigned(s)}
        for var, value in self._start_values.items():
            if var in changed:
                blocks[self._function.entry].statements.append(Assignment(self._target(var), value))
            else:
                self._unchanged[var] = value
        for source, block in blocks.items():
            for statement in source.statements:
                block.statements += self._statement(statement)
            block.successors = [blocks[each] for each in source.successors]
            if source.cases is not None:
                block.cases = [tuple(map(block.test.type.signed, each)) for each in source.cases]
            self._assigned_here.clear()
        return list(blocks.values())

    def _statement(self, statement: ir.Statement) -> list[Simple]:
        values = tuple(map(self._expression, ir.inputs(statement)))
        match statement:
            case ir.Store():
                target = self._access(statement, values[0], statement.value.type)
                return [Assignment(target, _stored(values[1], target.cell))]
            case ir.Assign():
                return [Assignment(self._target(statement.target), values[0])]
            case ir.Test():
                return [ir.Test(values[0])]
            case ir.Call():
                return self._call(statement, self._platform.link(values[0], values[1:]))
            case ir.Copy():
                return [Evaluation(Invocation(self._platform.routine_for(statement), values))]
            case ir.Return():
                return [ir.Return(() if statement.is_void else values)]
            case ir.FaultIf():
                return [ir.FaultIf(values[0], statement.kind, statement.reason)]
            case ir.Abort():
                return [statement]
        raise self._refusal("it is a slice, which halts")

    def _call(self, call: ir.Call, invocation: Invocation) -> list[Simple]:
        if len(call.results) > 1:
            raise self._refusal(f"the call at {call.at} has several results")
        targets = [self._target(each) for each in call.results]
        if targets and invocation.routine.results:
            return [Assignment(targets[0], invocation)]
        return [Evaluation(invocation), *(Assignment(to, Const(0, to.type)) for to in targets)]

    def _expression(self, expr: Expr) -> Expr:
        match expr:
            case Const(word, kind):
                return Const(word, word_type(kind)) if kind.is_float else expr
            case Operation(Operator.BITCAST, (inner,)):
                return self._expression(inner)
            case Operation():
                return simplified(expr.with_parts(tuple(map(self._expression, expr.operands))))
            case Var():
                return self._unchanged.get(expr) or self._source(expr)
            case Load(_, address, kind):
                access = self._access(expr, self._expression(address), kind)
                is_narrow = access.cell.is_narrow
                return Operation(Operator.TRUNC, (access,), kind) if is_narrow else access
        assert isinstance(expr, Intrinsic)
        operands = tuple(map(self._expression, expr.operands))
        return Invocation(self._platform.routine_for(expr), operands)

    def _access(self, node: Load | ir.Store, address: Expr, kind: Type) -> Access:
        space = self._platform.space
        if node.space.name != space.name:
            raise self._refusal(f"it uses a second memory, {node.space.name}")
        name = f"u{8 * kind.size}" if kind.size < I32.size else word_type(kind).label
        is_inside = isinstance(address, Const) and 0 <= address.word - space.base < space.size
        return Access(address, CELLS[name], space.bad_address is BadAddress.FAULT and not is_inside)

    def _source(self, var: Var) -> Variable:
        variable = self._variable(var)
        if variable not in self._assigned_here:
            self.long_lived[variable] = None
        return variable

    def _target(self, var: Var) -> Variable:
        if var in self._variables:
            self.long_lived[self._variables[var]] = None
        self._assigned_here.add(variable := self._variable(var))
        return variable

    def _variable(self, var: Var) -> Variable:
        if var not in self._variables:
            self._variables[var] = Variable(word_type(var.type))
        return self._variables[var]

    def _refusal(self, reason: str) -> BadInput:
        return BadInput(f"{self._function.name} cannot be decompiled: {reason}")


def _stored(value: Expr, cell: Scalar) -> Expr:
    """The form stores the low bytes of a 32-bit word, where the IR stores a narrow integer."""
    if not cell.is_narrow:
        return value
    match value:
        case Operation(Operator.TRUNC, (inner,)) if inner.type.size == I32.size:
            return low_bytes(inner, cell.size)
    return build.resize(value, I32)
