"""Choosing among equivalent shapes of `if` and of loops, as a person would.

Structuring gives only `while true` with breaks, and `if` in the order of the code. Here a leading
or trailing break becomes the loop's test, a last increment becomes its step, a loop over a private
counter becomes a counted one, and an arm that leaves early becomes a guard. Every rewrite holds
for all inputs, so the thresholds decide only how the result reads.
"""

from collections import Counter

from samebits.decompile.algebra import exit_test, flag_condition, logical, negated, split_sum
from samebits.decompile.expressions import READS, Variable, effects, is_selection, variables_in
from samebits.decompile.ranges import limits
from samebits.decompile.statements import (
    Assignment,
    Body,
    Continue,
    CountedLoop,
    Evaluation,
    If,
    Loop,
    Statement,
    assigned,
    descend,
    else_if_chain,
    falls_through,
    inputs,
    length,
    map_bodies,
    read_by,
)
from samebits.ir.build import constant
from samebits.ir.expressions import Const, Expr, Operation, size
from samebits.ir.operators import Operator
from samebits.ir.statements import Return

_LONGEST_SELECTION = 18
"""In nodes, which is about what fits on a line."""
_WORTH_A_GUARD = 4
"""Statements that read better after an early exit than indented under an `if`."""


def reshaped(body: Body, *, is_void: bool) -> Body:
    body = _shaped(body)
    if is_void:
        body = _guarded(body, Return())
    return _with_counts(body, Counter(_mentions(body)))


def _mentions(body: Body) -> list[Variable]:
    found = [each for statement in descend(body) for each in read_by(statement)]
    return found + [each for each in map(assigned, descend(body)) if each]


def _shaped(body: Body) -> Body:
    result: list[Statement] = []
    for statement in body:
        statement = map_bodies(statement, _shaped)
        if isinstance(statement, If):
            result += _shaped_if(statement)
        elif isinstance(statement, Loop):
            result.append(_shaped_loop(statement, result))
        elif isinstance(statement, Assignment | Return):
            result += _unselected(statement)
        else:
            result.append(statement)
    return tuple(result)


def _unselected(statement: Assignment | Return) -> Body:
    """A conditional expression that stands alone, and is long, reads better as `if`."""
    match statement:
        case Return((value,)) | Assignment(Variable(), value) if (
            is_selection(value) and size(value) > _LONGEST_SELECTION and not flag_condition(value)
        ):
            test, *arms = value.parts
            one, two = (
                Assignment(statement.target, arm)
                if isinstance(statement, Assignment)
                else Return((arm,))
                for arm in arms
            )
            return _shaped((If(test, (one,), (two,)),))
    return (statement,)


def _shaped_if(statement: If) -> Body:
    test, then, otherwise = statement.value, statement.then, statement.otherwise
    if not then and not otherwise:
        return (statement,) if effects(test) & ~READS else ()
    exits_sooner = not falls_through(otherwise) and (
        falls_through(then) or length(otherwise) < min(length(then), 2)
    )
    is_else_if_in_then = _is_lone_if(then) and otherwise and not _is_lone_if(otherwise)
    is_inverted = isinstance(test, Operation) and test.op is Operator.NOT and falls_through(then)
    # A long `if` inside the first arm, swapped to the second, prints as a flat `else if`.
    reads_better = (is_else_if_in_then and length(then) > 4 * length(otherwise)) or (
        is_inverted and otherwise and not _is_lone_if(otherwise)
    )
    if not then or exits_sooner or reads_better:
        test, then, otherwise = negated(test), otherwise, then
    if not falls_through(then):
        return (If(test, then), *otherwise)
    match then, otherwise:
        case [If(inner, inside, ())], ():
            return (If(logical(Operator.AND, test, inner), inside),)
    return (If(test, then, otherwise),)


def _is_lone_if(body: Body) -> bool:
    return len(body) == 1 and isinstance(body[0], If)


def _guarded(body: Body, leave: Statement) -> Body:
    """Flatten a body that `leave` would follow anyway, by leaving early."""
    if not body:
        return body
    *before, last = body
    if type(last) is type(leave) and not inputs(last):
        return _guarded(tuple(before), leave)
    if not isinstance(last, If):
        return body
    # Each guard adds a line, so the part that it unindents must be several times as long.
    chain, final = else_if_chain(last)
    if final and length(final) >= _WORTH_A_GUARD + 3 * sum(length(link.then) for link in chain):
        guards = (If(link.value, _leaving(link.then, leave)) for link in chain)
        return (*before, *guards, *_guarded(final, leave))
    is_long = length(last.then) >= _WORTH_A_GUARD + 4 * length(last.otherwise)
    if is_long and length(last.otherwise) <= 1 and falls_through(last.then):
        guard = If(negated(last.value), _leaving(last.otherwise, leave))
        return (*before, guard, *_guarded(last.then, leave))
    return body


def _leaving(body: Body, leave: Statement) -> Body:
    return (*body, leave) if falls_through(body) else body


def _continues(body: Body) -> bool:
    return Continue() in descend(body, into_loops=False)


def _shaped_loop(loop: Loop, before: list[Statement]) -> Loop:
    """Find the test and the step. `before` may be reordered, to end with the counter's start."""
    body, step = loop.body, loop.step
    if not _continues(body) and falls_through(body):
        body, step = body + step, ()
    test = exit_test(body[:1])
    if test:
        body = body[1:]
    if not step and not _continues(body):
        ending = 1 if not test and exit_test(body[-1:]) else 0
        tested = variables_in(test) if test else read_by(body[-1]) if ending else []
        if (
            len(body) > ending
            and _stride(body[-1 - ending])
            and assigned(body[-1 - ending]) in tested
        ):
            ending += 1
        body, step = body[: len(body) - ending], body[len(body) - ending :]
    _bring_start(before, assigned(step[0]) if step else None)
    if not test and _holds_at_first(last_test := exit_test(step[-1:]), before):
        # A compiler leaves out the first test of a `for` when it can see that it passes.
        test, step = last_test, step[:-1]
    if not test and len(step) > 1 and not _continues(body):
        body, step = body + step[:-1], step[-1:]
    is_started = bool(before and step) and assigned(before[-1]) is assigned(step[0])
    if test and not is_started and not _continues(body) and falls_through(body):
        body, step = body + step, ()
    return Loop(test, _guarded(body, Continue()), step)


def _stride(statement: Statement) -> int:
    if isinstance(statement, Assignment) and isinstance(statement.target, Variable):
        terms, offset = split_sum(statement.value)
        return offset if terms == [statement.target] else 0
    return 0


def _bring_start(before: list[Statement], counter: Variable | None) -> None:
    for index in reversed(range(len(before)) if counter else ()):
        match statement := before[index]:
            case Assignment(target, Const()) if target is counter:
                before.append(before.pop(index))
                return
        if not isinstance(statement, Assignment | Evaluation) or counter in _mentions((statement,)):
            return


def _holds_at_first(test: Expr | None, before: list[Statement]) -> bool:
    match before[-1:], test:
        case [Assignment(Variable() as counter, Const(signed=start))], Operation(
            op, (subject, Const(signed=limit))
        ):
            holds: dict[Operator, bool] = {
                Operator.SLT: start < limit,
                Operator.ULT: 0 <= start < limit,
                Operator.SLE: start <= limit,
                Operator.SGT: start > limit,
                Operator.SGE: start >= limit,
            }
            return subject is counter and holds.get(op, False)
    return False


def _with_counts(body: Body, mentions: Counter[Variable]) -> Body:
    result: list[Statement] = []
    for statement in body:
        count = None
        if isinstance(statement, Loop) and result:
            count = _as_count(result[-1], statement, mentions)
        if count:
            result.pop()
        result.append(map_bodies(count or statement, lambda inner: _with_counts(inner, mentions)))
    return tuple(result)


def _as_count(start: Statement, loop: Loop, mentions: Counter[Variable]) -> CountedLoop | None:
    counter = assigned(start)
    if not (counter and isinstance(start, Assignment) and len(loop.step) == 1) or counter.preset:
        return None
    stride = _stride(loop.step[0]) if assigned(loop.step[0]) is counter else 0
    changed = set(map(assigned, descend(loop.body)))
    is_private = _mentions((start, loop)).count(counter) == mentions[counter]
    if counter in changed or not is_private or counter.points_to:
        return None
    lowest, highest = limits(counter.type)
    match loop.value, stride:
        case Operation(Operator.SLT, (subject, stop)), 1 if subject is counter:
            is_fixed = not effects(stop) and not {counter, *changed} & set(variables_in(stop))
            return CountedLoop(counter, start.value, stop, 1, loop.body) if is_fixed else None
        case Operation(Operator.SLE, (subject, Const(signed=last))), 1 if last < highest:
            stop = constant(last + 1, counter.type)
        case Operation(Operator.ULT, (subject, Const(signed=limit) as stop)), 1 if limit >= 0:
            if not (isinstance(start.value, Const) and start.value.signed >= 0):
                return None
        case Operation(Operator.SGE, (subject, Const(signed=last))), -1 if last > lowest:
            stop = constant(last - 1, counter.type)
        case _:
            return None
    return (
        CountedLoop(counter, start.value, stop, stride, loop.body) if subject is counter else None
    )
