"""A unit is all that one output file holds: functions, the traps they call, and a dispatcher."""

import struct
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace

from samebits.decompile.layouts import Struct
from samebits.qvm import flow
from samebits.qvm.image import Image
from samebits.qvm.lift import metering
from samebits.qvm.lift.control.scopes import declared
from samebits.qvm.lift.control.structuring import STATE_MACHINE
from samebits.qvm.lift.form import helpers
from samebits.qvm.lift.form.expressions import (
    ZERO,
    Call,
    Const,
    Element,
    Expr,
    Field,
    Load,
    Named,
    Routine,
    Var,
    join_sum,
    walk,
)
from samebits.qvm.lift.form.helpers import STACK_POINTER
from samebits.qvm.lift.form.statements import (
    Assign,
    Body,
    Definition,
    Evaluate,
    Return,
    Statement,
    Switch,
    descend,
    inputs,
    map_bodies,
)
from samebits.qvm.lift.functions import Lifter
from samebits.qvm.lift.initial_data import initialiser
from samebits.qvm.lift.meaning.naming import Namespace, name_variables
from samebits.qvm.lift.meaning.typed import converted, words
from samebits.qvm.opcodes import FIRST_ARGUMENT
from samebits.qvm.trap_tables import trap_number
from samebits.support.terminal import progress


@dataclass
class Unit:
    image: Image
    functions: list[Definition]
    """The lifted ones, in the order of the image."""
    support: list[Definition]
    """Traps, stubs for the functions that were left out, the initialiser and the dispatcher."""
    globals: Struct
    namespace: Namespace
    is_metered: bool

    @property
    def has_initialiser(self) -> bool:
        return any(each.routine.name == "initialise" for each in self.support)


def nodes(body: Body) -> Iterator[Expr]:
    for statement in descend(body):
        if isinstance(statement, Assign):
            yield from walk(statement.target)
        for expr in inputs(statement):
            yield from walk(expr)


def build_unit(
    lifter: Lifter, entries: Iterable[int], *, with_callees: bool, metered: bool = False
) -> Unit:
    """`metered` adds what an engine needs: see the metering module."""
    roots = set(entries)
    chosen = _lift_all(lifter, roots, with_callees)
    functions = [_finished(lifter, entry, metered) for entry in sorted(chosen)]
    called = dict.fromkeys(routine for each in functions for routine in _callees(each))
    own = {each.routine for each in functions}
    support = [
        definition
        for routine in called
        if routine.entry is not None and routine not in own
        if (definition := _stand_in(routine, routine.entry, lifter.namespace, metered))
    ]
    used = (node for each in functions for node in nodes(each.body))
    if start := None if metered else initialiser(lifter.image, used):
        support.append(start)
    _spread_needs([*lifter.definitions.values(), *functions, *support])
    if metered or helpers.CALL_POINTER in called:
        pointed_to = roots | _pointed_to(lifter, functions)
        support.append(_dispatcher([f.routine for f in functions if f.routine.entry in pointed_to]))
    for definition in functions + support:
        _complete(definition, lifter, metered, is_lifted=definition.routine in own)
    return Unit(lifter.image, functions, support, lifter.places.globals, lifter.namespace, metered)


def _lift_all(lifter: Lifter, roots: set[int], with_callees: bool) -> set[int]:
    """Code that calls through pointers also gets the functions whose addresses it takes."""
    wanted = set(roots)
    while pending := lifter.callees_first(wanted):
        with progress("Lifting", len(pending)) as advance:
            for entry in pending:
                lifter.lift(entry)
                advance(1)
        definitions = lifter.definitions.values()
        if with_callees and any(helpers.CALL_POINTER in _callees(each) for each in definitions):
            wanted.update(lifter.constants.functions.values())
    return set(lifter.definitions) if with_callees else roots


def _callees(definition: Definition) -> list[Routine]:
    if definition.callees is None:
        found = (node.routine for node in nodes(definition.body) if isinstance(node, Call))
        definition.callees = list(dict.fromkeys(found))
    return definition.callees


def _finished(lifter: Lifter, entry: int, metered: bool) -> Definition:
    definition = lifter.definitions[entry]
    routine, function = definition.routine, flow.function_at(lifter.image, entry)
    known = lifter.names.functions.get(entry)
    comments = [f"Instructions {entry} to {function.end - 1}.", *([known.note] if known else [])]
    body = definition.body
    if routine.result and any(_is_bare_return(each) for each in descend(body)):
        comments.append("A path returns no value in the bytecode, and 0 here.")
        body = metering.noting_returns(body, routine.result) if metered else body
        body = _returning(body, Const(0, routine.result.is_float))
        routine.may_return_nothing = True
    if metered:
        body = metering.spending(body)
        routine.needs_stack |= entry in lifter.recursive
    if definition.fallback:
        comments.append(f"FALLBACK: {definition.fallback}.")
    return Definition(routine, body, [each for each in comments if each], definition.fallback)


def _is_bare_return(statement: Statement) -> bool:
    return isinstance(statement, Return) and statement.value is None


def _returning(body: Body, value: Expr) -> Body:
    return tuple(
        Return(value) if _is_bare_return(each) else map_bodies(each, lambda b: _returning(b, value))
        for each in body
    )


def _stand_in(
    routine: Routine, target: int, namespace: Namespace, metered: bool
) -> Definition | None:
    if helpers.is_built_in(routine):
        return metering.logged(routine, trap_number(target), namespace) if metered else None
    if target < 0:
        call = Call(helpers.TRAP, (Const(trap_number(target)), words(tuple(routine.parameters))))
        return Definition(routine, (Return(call),))
    call = Call(helpers.NOT_LIFTED, (Const(target),))
    result = routine.result
    statement = Return(converted(call, result.is_float)) if result else Evaluate(call)
    return Definition(routine, (statement,), ["Left out. Write it here, or use --with-callees."])


def _spread_needs(definitions: list[Definition]) -> None:
    """A function takes the stack pointer, or the memory, if anything under it does."""
    for each in definitions:
        each.routine.needs_memory |= each.routine.needs_stack or any(
            isinstance(node, Load | Field | Element) for node in nodes(each.body)
        )
    changed = True
    while changed:
        changed = False
        for each in definitions:
            routine, callees = each.routine, _callees(each)
            needs = routine.needs_stack, routine.needs_memory
            routine.needs_stack |= any(callee.needs_stack for callee in callees)
            routine.needs_memory |= any(callee.needs_memory for callee in callees)
            changed |= needs != (routine.needs_stack, routine.needs_memory)


def _pointed_to(lifter: Lifter, functions: list[Definition]) -> set[int]:
    image = lifter.image
    in_data = struct.unpack_from(f"<{image.data_length // 4}i", image.data)
    constants = (n for each in functions for n in nodes(each.body) if isinstance(n, Const | Named))
    return {*in_data, *(constant.word for constant in constants)}


def _dispatcher(routines: list[Routine]) -> Definition:
    target, arms = Var("target"), []
    for routine in routines:
        arguments = tuple(
            Load(
                join_sum([STACK_POINTER], FIRST_ARGUMENT + 4 * i), "f32" if each.is_float else "i32"
            )
            for i, each in enumerate(routine.parameters)
        )
        call = Call(routine, arguments)
        if routine.arguments_on_stack:
            # The arguments are in place already.
            call = Call(replace(routine, arguments_on_stack=False), ())
        arms.append(
            (Return(converted(call, False)),) if routine.result else (Evaluate(call), Return(ZERO))
        )
    default = (Return(Call(helpers.NOT_LIFTED, (target,))),)
    cases = tuple((routine.entry or 0,) for routine in routines)
    routine = Routine("dispatch", None, [target], result=Var(), needs_memory=True, needs_stack=True)
    comment = "Calls a function by its address, with the arguments that are on the stack."
    return Definition(routine, (Switch(target, cases, (*arms, default)),), [comment])


def _complete(definition: Definition, lifter: Lifter, metered: bool, *, is_lifted: bool) -> None:
    routine = definition.routine
    if is_lifted and routine.needs_stack:
        size = flow.function_at(lifter.image, routine.entry or 0).frame_size
        prologue: Body = (Assign(STACK_POINTER, join_sum([STACK_POINTER], -size)),) if size else ()
        definition.body = prologue + (metering.STACK_CHECK if metered else ()) + definition.body
    name_variables(definition, lifter.namespace)
    definition.body = declared(
        definition.body,
        [STACK_POINTER, *routine.parameters],
        all_at_top=definition.fallback == STATE_MACHINE,
    )
