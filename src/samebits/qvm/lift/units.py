"""A unit is all that one output file holds: functions, the traps they call, and a dispatcher."""

import struct
from collections.abc import Iterable
from dataclasses import replace

from samebits.decompile.algebra import offset_from
from samebits.decompile.expressions import Invocation, Named, Routine, Variable, converted
from samebits.decompile.layouts import CELLS
from samebits.decompile.names import name_and_declare
from samebits.decompile.pipeline import spread_needs
from samebits.decompile.statements import (
    Assignment,
    Body,
    Definition,
    Evaluation,
    Statement,
    Switch,
    all_nodes,
    descend,
    map_bodies,
)
from samebits.ir.expressions import Const, Expr
from samebits.ir.statements import Return
from samebits.ir.types import I32
from samebits.qvm import flow
from samebits.qvm.image import Image
from samebits.qvm.lift import meter, routines
from samebits.qvm.lift.functions import Lifter
from samebits.qvm.lift.initial_data import initialiser
from samebits.qvm.trap_tables import trap_number
from samebits.support.terminal import progress


class Unit:
    """`is_metered` adds what an engine needs: see the meter module."""

    def __init__(
        self, lifter: Lifter, entries: Iterable[int], *, with_callees: bool, is_metered: bool
    ) -> None:
        self.lifter, self.is_metered = lifter, is_metered
        self.sometimes_void: set[int] = set()
        """The functions that return a value on some paths only."""
        self._nodes: dict[int, list[Expr]] = {}
        roots = set(entries)
        self._lift_all(roots, with_callees)
        chosen = sorted(lifter.definitions if with_callees else roots)
        self.functions = [self._finished(entry) for entry in chosen]
        """The lifted ones, in the order of the image."""
        used = [node for entry in chosen for node in self._nodes[entry]]
        called = dict.fromkeys(_routines_in(used))
        made = [*lifter.vectors.definitions.values(), *lifter.declared_calls.values()]
        # Each of these calls only those before it.
        for helper in reversed(made):
            if helper.routine in called:
                called.update(dict.fromkeys(_routines_in(all_nodes(helper.body))))
                helper.routine.name = lifter.namespace.claim(helper.routine.name)
        own = {each.routine for each in self.functions}
        helpers = (*routines.CHECKED_DIVISIONS.values(), lifter.block_copy)
        support = [self._stand_in(routine) for routine in called if routine not in own]
        self.initialiser = None if is_metered else initialiser(lifter.image, used)
        added = [each for each in (*support, self.initialiser) if each]
        added += [each for each in made if each.routine in called]
        left_out = [each for each in lifter.definitions.values() if each.routine not in own]
        spread_needs([*left_out, *self.functions, *added])
        if is_metered or routines.CALL_POINTER in called:
            added.append(self._dispatcher(roots | _pointed_to(lifter.image, used)))
        for entry, definition in zip(chosen, self.functions, strict=True):
            definition.body = self._prologue(entry, definition.routine) + definition.body
        for definition in self.functions + added:
            name_and_declare(definition, lifter.namespace, routines.STACK_POINTER)
        self.support = [each for each in helpers if each and each.routine in called] + added
        """Helpers, traps, stubs for the functions left out, the initialiser and the dispatcher."""

    def _lift_all(self, roots: set[int], with_callees: bool) -> None:
        """Code that calls through pointers also gets the functions whose addresses it takes."""
        lifter, wanted, calls_pointers = self.lifter, set(roots), False
        while pending := lifter.callees_first(wanted):
            with progress("Lifting", len(pending)) as advance:
                for entry in pending:
                    lifter.lift(entry)
                    nodes = self._nodes[entry] = all_nodes(lifter.definitions[entry].body)
                    calls_pointers |= routines.CALL_POINTER in _routines_in(nodes)
                    advance(1)
            if with_callees and (calls_pointers or lifter.declared_calls):
                wanted.update(lifter.constants.functions)

    def _finished(self, entry: int) -> Definition:
        lifter, definition = self.lifter, self.lifter.definitions[entry]
        routine, body, known = (
            definition.routine,
            definition.body,
            lifter.names.functions.get(entry),
        )
        comments = [f"Instructions {entry} to {flow.function_at(lifter.image, entry).end - 1}."]
        comments += [known.note] if known and known.note else []
        if routine.result and any(map(_is_bare_return, descend(body))):
            comments.append("A path returns no value in the bytecode, and 0 here.")
            body = meter.noting_returns(body) if self.is_metered else body
            body = _returning(body, Const(0, routine.result.type))
            self.sometimes_void.add(entry)
        if self.is_metered:
            body = meter.spending(body)
            routine.needs_stack |= entry in lifter.recursive
        if definition.fallback:
            comments.append(f"FALLBACK: {definition.fallback}.")
        return Definition(routine, body, [" ".join(comments)], definition.fallback)

    def _prologue(self, entry: int, routine: Routine) -> Body:
        image, stack = self.lifter.image, routines.STACK_POINTER
        if not routine.needs_stack:
            return ()
        size = flow.function_at(image, entry).frame_size
        lowered: Body = (Assignment(stack, offset_from(stack, -size)),) if size else ()
        check = meter.stack_check(image.stack_floor(self.lifter.profile))
        return (*lowered, check) if self.is_metered else lowered

    def _stand_in(self, routine: Routine) -> Definition | None:
        """For a trap, or a function that was left out."""
        if (target := routine.address) is None:
            return None
        if routines.is_built_in(routine):
            number, namespace = trap_number(target), self.lifter.namespace
            return meter.logged(routine, number, namespace) if self.is_metered else None
        if target < 0:
            call = meter.ask_host(trap_number(target), routine.parameters)
            return Definition(routine, (Return((call,)),))
        call, result = self._not_lifted(Const(target, I32)), routine.result
        statement = Return((converted(call, result.type.is_float),)) if result else Evaluation(call)
        return Definition(
            routine, (statement,), ["Left out. Write it here, or use --with-callees."]
        )

    def _not_lifted(self, target: Expr) -> Invocation:
        if self.is_metered:
            return meter.ask_host(meter.MISSING_FUNCTION, (target,))
        return Invocation(routines.NOT_LIFTED, (target,))

    def _dispatcher(self, entries: set[int]) -> Definition:
        target, cases, arms = Variable(I32, "target"), [], list[Body]()
        for routine in (each.routine for each in self.functions):
            if routine.address is None or routine.address not in entries:
                continue
            arguments = tuple(
                routines.argument_slot(routines.STACK_POINTER, i, CELLS[each.type.label])
                for i, each in enumerate(routine.parameters)
            )
            # A function that walks through its arguments finds them in place already.
            call = Invocation(replace(routine, push=None) if routine.push else routine, arguments)
            returned = converted(call, False) if routine.result else Const(0, I32)
            cases.append((routine.address,))
            arms.append((*([] if routine.result else [Evaluation(call)]), Return((returned,))))
        switch = Switch(target, tuple(cases), (*arms, (Return((self._not_lifted(target),)),)))
        routine = Routine(
            "dispatch", [target], [Variable(I32)], needs_memory=True, needs_stack=True
        )
        comment = "Calls a function by its address, with the arguments that are on the stack."
        return Definition(routine, (switch,), [comment])


def _routines_in(nodes: list[Expr]) -> list[Routine]:
    return [node.routine for node in nodes if isinstance(node, Invocation)]


def _is_bare_return(statement: Statement) -> bool:
    return isinstance(statement, Return) and not statement.values


def _returning(body: Body, value: Expr) -> Body:
    return tuple(
        Return((value,))
        if _is_bare_return(each)
        else map_bodies(each, lambda inner: _returning(inner, value))
        for each in body
    )


def _pointed_to(image: Image, nodes: list[Expr]) -> set[int]:
    """Every word of the data and every constant, any of which may be a function's address."""
    constants = (node.value if isinstance(node, Named) else node for node in nodes)
    in_data = struct.unpack_from(f"<{image.data_length // 4}i", image.data)
    return {*in_data, *(each.word for each in constants if isinstance(each, Const))}
