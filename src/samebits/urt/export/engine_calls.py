"""What becomes of the movement's calls to the engine, other than its two collision queries."""

from samebits.decompile.expressions import (
    Access,
    ElementOf,
    Invocation,
    Routine,
    Variable,
    operation,
)
from samebits.decompile.layouts import FLOAT, VEC3
from samebits.decompile.objects.bodies import map_each_body, map_each_node
from samebits.decompile.objects.nodes import CLEAR
from samebits.decompile.statements import (
    Assignment,
    Body,
    Definition,
    Evaluation,
    Statement,
)
from samebits.ir.expressions import Const, Expr, Intrinsic, Operation
from samebits.ir.operators import Operator
from samebits.ir.statements import Return
from samebits.ir.types import F32, F64, I32
from samebits.qvm.lift.routines import trap_name
from samebits.qvm.profiles import Profile
from samebits.qvm.trap_tables import Module

_TRIGONOMETRY = {"sin": "sine", "cos": "cosine"}


class EngineCalls:
    """Any trap that this leaves in a body is refused later, by name."""

    def __init__(self, module: Module, profile: Profile) -> None:
        self.definitions: dict[str, Definition] = {}
        self._module, self._profile = module, profile

    def replaced_in(self, body: Body) -> Body:
        return map_each_body(map_each_node(body, self._call), _without_messages)

    def _call(self, node: Expr) -> Expr:
        if not (isinstance(node, Invocation) and (target := node.routine.address or 0) < 0):
            return node
        match trap_name(self._module, target), node.operands:
            case "sqrt", (x,):
                # Rounding to binary64 first, as the engine does, cannot change a square root.
                return operation(Operator.FSQRT, x)
            case "memset", (address, Const(0), length):
                return Invocation(CLEAR, (address, length))
            case "SnapVector", operands:
                return self._defined(self._snapping(node.routine.parameters[0]), operands)
            case name, operands if name in _TRIGONOMETRY:
                return self._defined(_through_binary64(name), operands)
        return node

    def _defined(self, definition: Definition, operands: tuple[Expr, ...]) -> Invocation:
        first = self.definitions.setdefault(definition.routine.name, definition)
        return Invocation(first.routine, operands)

    def _snapping(self, like: Variable) -> Definition:
        vector = Variable(I32, "vector", points_to=like.points_to)
        stores = []
        for axis in range(VEC3.count):
            part = Access(ElementOf(vector, Const(axis, I32), FLOAT), FLOAT)
            whole = operation(Operator.FROUND, part)
            if self._profile.snap == "int32":
                integer = Operation(Operator.FTOSI_OR_MIN, (whole,), I32)
                whole = Operation(Operator.SITOF, (integer,), F32)
            stores.append(Assignment(part, whole))
        about = "Rounds each component to a whole number, with ties to even, as the engine does."
        return Definition(Routine("snap_vector", [vector]), tuple(stores), [about])


def _through_binary64(name: str) -> Definition:
    x = Variable(F32, "radians")
    wide = Intrinsic(name, (Operation(Operator.FCONVERT, (x,), F64),), F64)
    routine = Routine(_TRIGONOMETRY[name], [x], [Variable(F32)], effects=0)
    about = "The engine computes it in binary64, with the C library, and rounds that."
    return Definition(routine, (Return((Operation(Operator.FCONVERT, (wide,), F32),)),), [about])


def _without_messages(body: Body) -> Body:
    """The only function that the movement calls with a variable list of arguments prints them."""

    def prints(statement: Statement) -> bool:
        call = statement.value if isinstance(statement, Evaluation) else None
        return isinstance(call, Invocation) and call.routine.push is not None

    return tuple(each for each in body if not prints(each))
