"""Running a function of the IR on all of its inputs at once. `execute` is the entry.

Both successors of a test are followed, each path with a guard that says which inputs take it.
Paths wait at blocks, and the earliest block in flow order goes first. So the arms of an `if` meet
and merge where they rejoin, and the work grows with the size of the code and not with its number of
paths. A path that jumps back waits until the rest of its loop has caught up, and then all go round
together, for as long as the solver says that some input can.

What cannot be modelled ends only the path that meets it, and is noted as a gap in the summary.
"""

import math
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from types import BuiltinFunctionType
from typing import NamedTuple, cast

from samebits.ir import statements as ir
from samebits.ir.expressions import (
    BadAddress,
    Const,
    Expr,
    Intrinsic,
    Load,
    Location,
    Operation,
    Var,
    place_text,
)
from samebits.ir.modules import Function, Module
from samebits.ir.operators import COMPARISONS, INTEGER_ARITHMETIC, INTEGER_COMPARISONS, Operator
from samebits.ir.semantics import Evaluator
from samebits.ir.statements import Block, FaultKind
from samebits.ir.types import BOOL, F64, F80, INTEGER_OF_SIZE
from samebits.symbolic import build, floats, words
from samebits.symbolic.build import FALSE, TRUE, any_of, compare_with, negate
from samebits.symbolic.memory import SymbolicMemory
from samebits.symbolic.paths import BranchSide, Explorer, Guard, Summary
from samebits.symbolic.state import LONGEST_COPY, PathState, merged
from samebits.symbolic.terms import Term, Unmodelled

MOST_STATEMENTS = 300_000
"""Over all paths together: some tens of seconds."""
_DEEPEST_CALLS = 64
"""Each call of the program's is several of ours, and Python allows 1,000."""
_DIFFER_FROM_C = (
    *(math.log, math.log2, math.log10, math.log1p),
    *(math.pow, math.sinh, math.atanh),
)
"""The functions of `math` with a pole, or an overflow to minus infinity."""

SymbolicHost = Callable[[PathState, ir.Call, int, Sequence[Term]], Sequence[Term] | None]
"""Is offered each call first, with its address and arguments. None leaves it to the module."""


@dataclass(frozen=True)
class Environment:
    """What the IR itself leaves open."""

    host: SymbolicHost = lambda *_: None
    models: Mapping[str, Evaluator | Callable[..., float]] = field(default_factory=dict)
    """For each intrinsic, the function of words that a real run uses.

    A proof leaves it uninterpreted, and calls it only to test the solver's answers. For an
    intrinsic on f64, a function of `math` says that it is the very one that a Python port calls.
    """
    failures: frozenset[FaultKind] = frozenset({FaultKind.DIVIDE})
    """The faults that are the original's behaviour. Reaching any other leaves a proof undecided."""
    place: Callable[[Location], str] = place_text
    most_statements: int = MOST_STATEMENTS


class Ending(NamedTuple):
    """How the inputs that meet `state.guard` end. No input has two endings."""

    state: PathState
    """`state.load` reads the memory that they leave."""
    values: tuple[Term, ...]
    """Words: read them with `words.as_int`, `words.as_unsigned` or `floats.value`."""
    is_void: Term = FALSE
    halted_at_depth: int | None = None
    """None after a `Return`. After a `Halt`, how many calls were active below the entry."""


def execute(
    module: Module,
    function: Function,
    arguments: Sequence[Term],
    memory: Sequence[SymbolicMemory],
    explorer: Explorer,
    environment: Environment | None = None,
) -> tuple[Summary, list[Ending]]:
    """Where the function faults or is not modelled, and how it ends on every other input.

    An argument is a truth term, an integer term (which is wrapped to its parameter's type), or a
    float term of the parameter's width; an f80 is given as f64. Each memory has the inputs stored
    in it already, and is not changed.
    """
    executor = _Executor(module, explorer, environment or Environment())
    state = PathState(Summary(), explorer.oracle, {each.space: each.copy() for each in memory})
    wrapped = [
        build.wrap(term, parameter.type.bits) if term.sort == "int" else term
        for parameter, term in zip(function.parameters, arguments, strict=True)
    ]
    returned = executor.call(function, wrapped, state)
    return state.summary, [*filter(None, [returned]), *executor.halts]


class _Turn(NamedTuple):
    """When a waiting path runs. The lowest goes first."""

    rank: int
    goes_round: bool
    negated_target: int
    """Minus the rank of the block. Of two loops that end together, the inner then goes first."""


class _Schedule:
    def __init__(self, function: Function) -> None:
        self.blocks = function.blocks
        self._ranks = {block: rank for rank, block in enumerate(self.blocks)}
        self._loop_ends = {
            successor: rank
            for block, rank in self._ranks.items()
            for successor in block.successors
            if self._ranks[successor] <= rank
        }

    def turn(self, source: Block, target: Block) -> _Turn:
        rank = self._ranks[target]
        if rank > self._ranks[source]:
            return _Turn(rank, False, -rank)
        return _Turn(self._loop_ends[target], True, -rank)


class _Executor:
    def __init__(self, module: Module, explorer: Explorer, environment: Environment) -> None:
        self.halts: list[Ending] = []
        self._module, self._explorer, self._environment = module, explorer, environment
        self._schedules: dict[Function, _Schedule] = {}
        self._callers: list[ir.Call] = []
        self._statements = 0
        self._is_void = Var(BOOL, "is_void")

    def call(
        self, function: Function, arguments: Sequence[Term], caller: PathState
    ) -> Ending | None:
        """The paths on which the function returns, merged. None if there are none."""
        if function not in self._schedules:
            self._schedules[function] = _Schedule(function)
        schedule = self._schedules[function]
        results = [Var(kind) for kind in function.results]
        entry = replace(caller, variables=dict(zip(function.parameters, arguments, strict=True)))
        waiting = {_Turn(0, False, 0): [entry]}
        loops: dict[Block, tuple[int, Guard]] = {}
        returned: list[PathState] = []
        while waiting:
            turn = min(waiting)
            block, state = schedule.blocks[-turn.negated_target], merged(waiting.pop(turn))
            if not turn.goes_round:
                loops[block] = 0, state.guard
            elif not self._goes_round(loops, block, state):
                continue
            for target, moved in self._run_or_leave_out(block, state, results):
                if target is None:
                    returned.append(moved)
                else:
                    waiting.setdefault(schedule.turn(block, target), []).append(moved)
        if not returned:
            return None
        state = merged(returned)
        return Ending(state, tuple(map(state.read, results)), state.read(self._is_void))

    def _goes_round(
        self, loops: dict[Block, tuple[int, Guard]], head: Block, state: PathState
    ) -> bool:
        """A round counts against the limit only if it tested an input, which narrows the guard."""
        rounds, last = loops.get(head, (0, ()))
        if state.guard == last:
            return True
        loops[head] = rounds + 1, state.guard
        place = self._environment.place(head.start)
        return self._explorer.enters(state.summary, state.guard, rounds + 1, place)

    def _run_or_leave_out(
        self, block: Block, state: PathState, results: Sequence[Var]
    ) -> list[tuple[Block | None, PathState]]:
        self._statements += 1 + len(block.statements)
        if self._statements > (limit := self._environment.most_statements):
            raise _TooLong(f"the paths together run more than {limit:,} statements")
        try:
            return self._run(block, state, results)
        except _TooLong:
            raise
        except Unmodelled as error:
            state.leave_out(TRUE, error.what)
            return []

    def _run(
        self, block: Block, state: PathState, results: Sequence[Var]
    ) -> list[tuple[Block | None, PathState]]:
        """Where the path goes after the block. None stands for the caller."""
        for statement in block.statements:
            state.place = self._environment.place(statement.at)
            values = [self._value(each, state) for each in ir.inputs(statement)]
            match statement:
                case ir.Assign():
                    state.variables[statement.target] = values[0]
                case ir.Store():
                    state.store(statement.space, values[0], statement.value.type, values[1])
                case ir.Copy():
                    _copy(statement, values, state)
                case ir.Call():
                    if not self._call_from(statement, values, state):
                        return []
                case ir.FaultIf() | ir.Abort():
                    condition = values[0] if values else TRUE
                    self._fault(statement, condition, state)
                    if condition is TRUE:
                        return []
                case ir.Test():
                    return self._split(block, statement, values[0], state)
                case ir.Return():
                    state.variables = dict(zip(results, values, strict=True))
                    state.variables[self._is_void] = build.constant(statement.is_void, "bool")
                    return [(None, state)]
                case ir.Halt():
                    self.halts.append(Ending(state, tuple(values), FALSE, len(self._callers)))
                    return []
        return [(block.successors[0], state)]

    def _fault(self, fault: ir.FaultIf | ir.Abort, condition: Term, state: PathState) -> None:
        if fault.kind is FaultKind.UNDEFINED:
            state.leave_out(condition, f"undefined behaviour: {fault.reason}")
        elif fault.kind not in self._environment.failures:
            state.leave_out(condition, fault.reason)
        elif condition is not FALSE:
            side = BranchSide((*self._callers, fault), state.place, "failing")
            state.summary.add_branch(side, state.summary.reaching(state.guard, condition))
            state.summary.fail(fault.kind.value, state.guard, condition)

    def _split(
        self, block: Block, test: ir.Test, value: Term, state: PathState
    ) -> list[tuple[Block | None, PathState]]:
        if block.cases is None:
            holds = value if value.sort == "bool" else compare_with("ne", words.as_int(value), 0)
            conditions = [holds, negate(holds)]
        else:
            word = words.as_unsigned(value, test.value.type)
            conditions = [
                any_of(*(compare_with("eq", word, w) for w in each)) for each in block.cases
            ]
            conditions.append(negate(any_of(*conditions)))
        # A jump may name every label of its function, and few of them can be reached.
        if not value.is_constant and (block.cases is not None or self._explorer.follows_samples):
            conditions = [
                each if state.oracle.possible(build.all_of(*state.guard, each)) else FALSE
                for each in conditions
            ]
        live = [
            (at, condition)
            for at, condition in enumerate(conditions)
            if condition is not FALSE and negate(condition) not in state.guard
        ]
        if len(live) == 1:
            return [(block.successors[live[0][0]], state)]
        for at, condition in live:
            is_false = block.cases is None and at == 1
            side = BranchSide(
                (*self._callers, test, at), state.place, "false" if is_false else "true"
            )
            state.summary.add_branch(side, state.summary.reaching(state.guard, condition))
        return [(block.successors[at], state.where(condition)) for at, condition in live]

    def _call_from(self, call: ir.Call, values: Sequence[Term], state: PathState) -> bool:
        """Whether the call returns. If it does, `state` is as it is afterwards."""
        address, arguments = state.fixed(values[0], call.callee.type), values[1:]
        results = self._environment.host(state, call, address, arguments)
        if results is None:
            if (callee := self._module.function_at(address)) is None:
                raise Unmodelled(f"a call to {address:#x}, which starts no function")
            if len(self._callers) >= _DEEPEST_CALLS:
                raise Unmodelled(f"calls are nested more than {_DEEPEST_CALLS} deep")
            self._callers.append(call)
            try:
                ending = self.call(callee, arguments, state)
            finally:
                self._callers.pop()
            if ending is None:
                return False
            state.guard, state.memory, results = (
                ending.state.guard,
                ending.state.memory,
                ending.values,
            )
        state.variables.update(zip(call.results, results, strict=True))
        return True

    def _value(self, expr: Expr, state: PathState) -> Term:
        match expr:
            case Const():
                return words.word(expr.word, expr.type)
            case Var():
                return state.read(expr)
            case Operation(Operator.SELECT):
                return self._selected(expr, state)
        operands = [self._value(part, state) for part in expr.parts]
        match expr:
            case Load():
                return state.load(expr.space, operands[0], expr.type)
            case Operation():
                term = self._operation(expr, operands, state)
                if expr.op in COMPARISONS and expr.at is not None:
                    site = (*self._callers, id(expr))
                    state.summary.note_comparison(site, state.place, state.guard, term)
            case Intrinsic():
                term = self._intrinsic(expr, operands, state)
            case _:
                raise TypeError(f"{expr!r} is not raw IR")
        if term.args and expr.at is not None and term not in self._explorer.places:
            self._explorer.places[term] = self._environment.place(expr.at)
        return term

    def _operation(self, node: Operation, operands: list[Term], state: PathState) -> Term:
        op, source = node.op, node.operands[0].type
        if op is Operator.BITCAST:
            return operands[0]
        if op in INTEGER_ARITHMETIC:
            return words.arithmetic(op, node.type, *operands)
        if op in INTEGER_COMPARISONS:
            return words.comparison(op, source, *operands)
        if op in (Operator.ZEXT, Operator.SEXT, Operator.TRUNC):
            return words.resized(op, source, node.type, operands[0])
        return floats.operate(op, source, node.type, node.mode, operands, state.leave_out)

    def _selected(self, node: Operation, state: PathState) -> Term:
        """Only the chosen operand is evaluated, so a load in the other cannot fault."""
        condition = self._value(node.operands[0], state)
        if condition.is_constant:
            return self._value(node.operands[1 if condition.detail else 2], state)
        chosen, otherwise = (
            self._value(operand, replace(state, guard=(*state.guard, literal)))
            for operand, literal in zip(
                node.operands[1:], (condition, negate(condition)), strict=True
            )
        )
        match node.operands[1]:
            case Operation(Operator.OR, (word, Const())) if word == node.operands[2]:
                # Quieting a NaN: setting bits of one leaves a NaN, whose payload is unknown anyway.
                sort = words.FLOAT_SORTS.get(node.type.bits)
                if sort and condition is build.is_nan(number := words.as_float(otherwise, sort)):
                    return number
        return floats.either(condition, chosen, otherwise, node.type)

    def _intrinsic(self, node: Intrinsic, operands: Sequence[Term], state: PathState) -> Term:
        if (model := self._environment.models.get(node.name)) is None:
            raise Unmodelled(f"there is no model of {node.name}")
        types = [operand.type for operand in node.operands]
        if isinstance(model, BuiltinFunctionType) and model.__module__ == "math":
            if {node.type, *types} != {F64}:
                raise Unmodelled(f"math.{model.__name__} as the model of {node.name}, not on f64")
            args = [words.as_float(term, "f64") for term in operands]
            result = build.make("call", "f64", args, model)
            if model in _DIFFER_FROM_C:
                # Python raises there, and the term holds a NaN or an infinity without its sign.
                is_raised = build.all_of(
                    *map(build.is_finite, args), negate(build.is_finite(result))
                )
                state.leave_out(
                    is_raised, f"{node.name} at a pole, an overflow or outside its domain"
                )
            return result
        if not node.type.is_float:
            if F80 in types:
                raise Unmodelled(f"{node.name}, which may read the bits of an f80, is not modelled")
            # It may tell one NaN from another, so it is given the words themselves.
            types = [INTEGER_OF_SIZE[kind.size] if kind.is_float else kind for kind in types]
        return floats.uninterpreted(node.name, cast(Evaluator, model), operands, types, node.type)


class _TooLong(Unmodelled):
    """It ends the whole run, and not only one path."""


def _copy(copy: ir.Copy, values: Sequence[Term], state: PathState) -> None:
    space = copy.space
    types = (part.type for part in ir.inputs(copy))
    destination, source, length = map(state.fixed, values, types)
    if copy.is_clipped or space.bad_address is BadAddress.WRAP:
        highest = max(state.offset(space, address, 0) for address in (destination, source))
        length = min(length, space.size - highest)
    if not copy.by_words or length > LONGEST_COPY:
        state.copy(space, destination, source, length)
        return
    for done in range(0, length - 3, 4):
        state.copy(space, destination + done, source + done, 4)
