"""The routines that lifted code calls without finding them in the image.

Those with a `Definition` here are printed like any function. The others are in `runtimes/`.
"""

from samebits.decompile.algebra import logical, offset_from, simplified
from samebits.decompile.expressions import (
    FAULTS,
    OBSERVED,
    UNKNOWN_REACH,
    Access,
    Invocation,
    Reach,
    Routine,
    Variable,
    converted,
    declared_variable,
    operation,
    plain,
    words,
)
from samebits.decompile.layouts import (
    CELLS,
    FLOATS,
    ArrayOf,
    DataType,
    Member,
    Pointer,
    Scalar,
    Signature,
    Struct,
)
from samebits.decompile.platform import copy_routine
from samebits.decompile.statements import (
    Assignment,
    CountedLoop,
    Definition,
    Evaluation,
    If,
    Statement,
)
from samebits.ir.expressions import Const, Expr
from samebits.ir.operators import Operator
from samebits.ir.statements import Abort, FaultKind, Return
from samebits.ir.types import F32, I32
from samebits.qvm.analysis.names import Names
from samebits.qvm.opcodes import FIRST_ARGUMENT
from samebits.qvm.profiles import Profile
from samebits.qvm.trap_tables import MATH_TRAPS, Module, trap_names, trap_number

STACK_POINTER = Variable(I32, "sp", preset=True)
WORD = CELLS["i32"]


def word_variables(*names: str) -> list[Variable]:
    return [Variable(I32, name) for name in names]


CALL_POINTER = Routine(
    "call_pointer", [], word_variables(""), is_indirect=True, needs_memory=True, needs_stack=True
)
PUSH = Routine("push", [], word_variables(""), needs_memory=True)
TRAP = Routine("trap", [], word_variables(""), needs_memory=True)
NOT_LIFTED = Routine("not_lifted", [], word_variables(""))

DIVISION_NAMES = {
    Operator.SDIV: "quotient",
    Operator.SREM: "modulo",
    Operator.UDIV: "unsigned_quotient",
    Operator.UREM: "unsigned_modulo",
}


def _checked_division(op: Operator) -> Definition:
    a, b = parameters = word_variables("a", "b")
    faults: Expr = operation(Operator.EQ, b, 0)
    if op in (Operator.SDIV, Operator.SREM):
        overflows = operation(Operator.EQ, a, I32.sign_bit), operation(Operator.EQ, b, -1)
        faults = logical(Operator.OR, faults, logical(Operator.AND, *overflows))
    check = If(faults, (Abort(FaultKind.DIVIDE, "divide fault"),))
    routine = Routine(DIVISION_NAMES[op], parameters, word_variables(""), effects=FAULTS)
    return Definition(routine, (check, Return((plain(operation(op, a, b)),))))


CHECKED_DIVISIONS = {name: _checked_division(op) for op, name in DIVISION_NAMES.items()}
COPY = copy_routine(I32)


def block_copy(profile: Profile, memory_size: int) -> Definition | None:
    """BLOCK_COPY, for a profile in which it is not simply `copy`."""
    if (profile.copy_bounds, profile.copy_unit, profile.beyond_mask) == ("mask", "bytes", "wrap"):
        return None
    routine, size = copy_routine(I32, "block_copy"), Const(memory_size, I32)
    destination, source, length = routine.parameters
    body: list[Statement] = []
    for address in (destination, source):
        room = operation(Operator.SUB, size, address)
        if profile.copy_bounds == "fault":
            too_high = operation(Operator.UGE, address, size), operation(Operator.UGE, length, room)
            reason = f"{profile.name} refuses a BLOCK_COPY to the top of memory"
            body.append(If(logical(Operator.OR, *too_high), (Abort(FaultKind.ADDRESS, reason),)))
        else:
            body.append(Assignment(address, operation(Operator.AND, address, memory_size - 1)))
            body.append(If(operation(Operator.UGT, length, room), (Assignment(length, room),)))
    if profile.copy_unit == "bytes":
        body.append(Evaluation(Invocation(COPY, (destination, source, length))))
    else:
        done = Variable(I32, "done")
        to, start = (
            Access(operation(Operator.ADD, at, done), WORD) for at in (destination, source)
        )
        whole_words = offset_from(length, 1 - WORD.size)
        body.append(
            CountedLoop(done, Const(0, I32), whole_words, WORD.size, (Assignment(to, start),))
        )
    return Definition(routine, tuple(body))


def declared_call(pointer: Member, signature: Signature) -> Definition:
    """`call_pointer`, with the parameters of the function that a member is declared to point to."""
    parameters = [declared_variable(each.name, each.type, I32) for each in signature.parameters]
    callee, result = Variable(I32, "callee"), declared_variable("", signature.returns, I32)
    routine = Routine(f"call_{pointer.name}", [callee, *parameters], [result])
    routine.reaches = [Reach(), *(_declared_reach(each.type) for each in signature.parameters)]
    routine.needs_memory = routine.needs_stack = True
    call = Invocation(CALL_POINTER, (callee, words(tuple(parameters))))
    return Definition(routine, (Return((converted(call, result.type.is_float),)),))


def _declared_reach(declared: DataType) -> Reach:
    """A pointer to one number often stands for an array, so it says nothing."""
    target = declared.target if isinstance(declared, Pointer) else None
    is_sized = isinstance(target, Struct | ArrayOf)
    return Reach(target.size, is_written=True) if target and is_sized else UNKNOWN_REACH


_MEMORY_TRAPS = {"memset": "byte", "memcpy": "source", "strncpy": "source"}
BUILT_IN_TRAPS = {**MATH_TRAPS, **dict.fromkeys(_MEMORY_TRAPS, 3), "SnapVector": 1}
"""What every runtime implements itself, with the argument counts."""

_VECTOR = Reach(12, is_written=True)
_TRACE = [Reach(56, is_written=True), *[_VECTOR] * 4]
_TRAP_REACHES = {
    "Trace": _TRACE,
    "TraceCapsule": _TRACE,
    "PointContents": [_VECTOR],
    "InPVS": [_VECTOR] * 2,
    "EntitiesInBox": [_VECTOR] * 2,
    "AngleVectors": [_VECTOR] * 4,
    "SnapVector": [_VECTOR],
}


def trap_name(module: Module, target: int) -> str:
    return trap_names(module).get(trap_number(target), str(trap_number(target)))


def trap_routine(module: Module, target: int, argument_count: int, names: Names) -> Routine:
    name = trap_name(module, target)
    routine = Routine(f"trap_{name}", [], word_variables(""), address=target)
    routine.reaches = _TRAP_REACHES.get(name, [])
    routine.needs_memory = name not in MATH_TRAPS
    if name in MATH_TRAPS:
        routine.parameters = [Variable(F32, each) for each in "yx"[-MATH_TRAPS[name] :]]
        routine.results, routine.effects = [Variable(F32)], OBSERVED
    elif name in _MEMORY_TRAPS:
        routine.parameters = word_variables("destination", _MEMORY_TRAPS[name], "length")
        routine.length_argument = 2
    elif name == "SnapVector":
        routine.parameters = [Variable(I32, "vector", points_to=FLOATS)]
    else:
        routine.parameters = word_variables(*(f"arg{i}" for i in range(argument_count)))
        for parameter, reach in zip(routine.parameters, routine.reaches, strict=False):
            parameter.points_to = FLOATS if reach == _VECTOR else names.structs.get("trace_t")
        known = names.functions.get(target)
        for position, each in enumerate(known.parameters[:argument_count] if known else ()):
            routine.parameters[position] = declared_variable(each.name, each.type, I32)
    return routine


def is_built_in(routine: Routine) -> bool:
    return (routine.address or 0) < 0 and routine.name.removeprefix("trap_") in BUILT_IN_TRAPS


def argument_slot(stack: Expr, position: int, cell: Scalar = WORD) -> Access:
    """Where a call's argument lies, given the caller's stack pointer."""
    return Access(simplified(offset_from(stack, FIRST_ARGUMENT + 4 * position)), cell)
