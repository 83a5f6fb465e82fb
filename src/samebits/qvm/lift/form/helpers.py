"""The routines that lifted code calls without finding them in the image."""

from samebits.qvm.lift.form.expressions import (
    FAULTS,
    FLOATS,
    OBSERVED,
    READS,
    WRITES,
    Reach,
    Routine,
    Var,
)
from samebits.qvm.trap_tables import MATH_TRAPS, Module, trap_names, trap_number


def _words(*names: str) -> list[Var]:
    return [Var(name) for name in names]


STACK_POINTER = Var("sp", preset=True)

COPY = Routine(
    "copy",
    parameters=_words("destination", "source", "length"),
    effects=READS | WRITES,
    length_argument=2,
    needs_memory=True,
)
CALL_POINTER = Routine("call_pointer", result=Var(), needs_memory=True, needs_stack=True)
PUSH = Routine("push", result=Var(), needs_memory=True)
TRAP = Routine("trap", result=Var(), needs_memory=True)
STRAY_JUMP = Routine("stray_jump", effects=FAULTS)
NOT_LIFTED = Routine("not_lifted", result=Var())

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


def trap_routine(module: Module, target: int, argument_count: int) -> Routine:
    name = trap_name(module, target)
    routine = Routine(f"trap_{name}", target, result=Var(), reaches=_TRAP_REACHES.get(name, []))
    routine.needs_memory = name not in MATH_TRAPS
    if name in MATH_TRAPS:
        routine.parameters = [Var(each, is_float=True) for each in "yx"[-MATH_TRAPS[name] :]]
        routine.result, routine.effects = Var(is_float=True), OBSERVED
    elif name in _MEMORY_TRAPS:
        routine.parameters = _words("destination", _MEMORY_TRAPS[name], "length")
        routine.length_argument = 2
    elif name == "SnapVector":
        routine.parameters = [Var("vector", points_to=FLOATS)]
    else:
        routine.parameters = _words(*(f"arg{i}" for i in range(argument_count)))
    return routine


def is_built_in(routine: Routine) -> bool:
    return (routine.entry or 0) < 0 and routine.name.removeprefix("trap_") in BUILT_IN_TRAPS
