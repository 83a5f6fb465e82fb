"""A bound probe as the prover sees it: its bytecode as IR, with the engine's traps as terms."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import partial

from samebits.ir.expressions import Space
from samebits.ir.statements import Call, FaultKind
from samebits.ir.types import I8, I32, INTEGER_OF_SIZE, Type
from samebits.qvm.faults import Fault
from samebits.qvm.image import STACK_RESERVE
from samebits.qvm.memory import STORAGES, word_of
from samebits.qvm.opcodes import FIRST_ARGUMENT
from samebits.qvm.probes.plans import Cell, Plan
from samebits.qvm.probes.traces import CLEAR, END, TRACE, TRACE_ARGUMENTS, TraceTable
from samebits.qvm.to_ir import Translator
from samebits.qvm.trap_signatures import TRACE_BYTES, VECTOR_BYTES
from samebits.qvm.trap_tables import MATH_TRAPS, trap_names, trap_number
from samebits.support.errors import BadInput
from samebits.symbolic import build
from samebits.symbolic.build import all_of, apply, choose, compare_with, constant, wrap
from samebits.symbolic.executor import MOST_STATEMENTS, Ending, Environment, execute
from samebits.symbolic.memory import SymbolicMemory
from samebits.symbolic.paths import Explorer, Summary
from samebits.symbolic.state import LONGEST_COPY, PathState
from samebits.symbolic.terms import Range, Term, Unmodelled
from samebits.symbolic.words import as_float, as_int, either, word

_LIBRARY_TRAPS = {"sin": math.sin, "cos": math.cos, "atan2": math.atan2, "acos": math.acos}
_MOST_ARGUMENTS = 3
"""Of the traps that are modelled."""


@dataclass(frozen=True)
class SymbolicPlan:
    plan: Plan

    def input_ranges(self) -> Mapping[str, Range]:
        narrow = (cell for cell in self.plan.inputs if cell.width < 4)
        return {cell.name: Range(*STORAGES[cell.storage].limits) for cell in narrow}

    def is_own_failure(self, error: BadInput) -> bool:
        fault = error if isinstance(error, Fault) else error.__cause__
        return isinstance(fault, Fault) and fault.kind is FaultKind.DIVIDE

    def run(
        self, inputs: Mapping[str, Term], explorer: Explorer
    ) -> tuple[Summary, dict[str, Term]]:
        plan = self.plan
        # As in the interpreter, a frame that the user put below the stack has a stack of its own.
        is_low = plan.stack_pointer < plan.image.stack_floor(plan.profile)
        floor = max(plan.stack_pointer - STACK_RESERVE, 0) if is_low else None
        translator = Translator(plan.image, plan.profile, plan.stop, floor)
        space, function = translator.space, translator.function(plan.start)
        memory = SymbolicMemory(space, plan.image.data)
        for address, content in plan.fixed:
            memory.write(address, content)
        operands, results = [word(each, I32) for each in plan.stack], {}
        for cell in plan.inputs:
            term = inputs[cell.name]
            term = wrap(term, 8 * cell.width) if term.sort == "int" else term
            if cell.kind == "memory":
                memory.store(cell.at, INTEGER_OF_SIZE[cell.width], term)
            elif cell.kind == "operand":
                operands[cell.at] = _widened(inputs[cell.name])
            else:
                results[cell.at] = _widened(inputs[cell.name])
        if len(function.parameters) != 1 + len(operands):
            raise Unmodelled(f"the probe's operand stack does not suit instruction {plan.start}")
        environment = Environment(
            partial(self._answer, space, results),
            place=lambda at: f"instruction {at}",
            most_statements=min(MOST_STATEMENTS, plan.budget),
        )
        arguments = [constant(plan.stack_pointer), *operands]
        summary, endings = execute(
            translator.module(), function, arguments, [memory], explorer, environment
        )
        outputs: dict[str, Term] = {}
        for ending in endings:
            for cell in plan.outputs:
                value = _output(cell, ending, space)
                reached = all_of(*ending.state.guard)
                outputs[cell.name] = choose(reached, value, outputs.get(cell.name, value))
        return summary, outputs

    def _answer(
        self,
        space: Space,
        results: Mapping[int, Term],
        state: PathState,
        call: Call,
        address: int,
        arguments: Sequence[Term],
    ) -> list[Term] | None:
        """A callee whose result is an input or is supplied, or a trap."""
        target = I32.signed(address)
        if target == TRACE and self.plan.traces:
            assert isinstance(call.at, int)
            caller = self.plan.image.function_range(call.at).start
            args = _arguments(state, space, arguments[0], TRACE_ARGUMENTS)
            _answer_trace(self.plan.traces, caller, args, state, space)
            return [constant(0)]
        if target in results:
            return [results[target]]
        if target in self.plan.supplied:
            if callable(answer := self.plan.supplied[target]):
                raise Unmodelled("a callee is supplied by a Python function")
            return [word(0 if answer is None else word_of(answer), I32)]
        if target >= 0:
            return None
        args = _arguments(state, space, arguments[0], _MOST_ARGUMENTS)
        return [self._trap(trap_number(target), args, state, space)]

    def _trap(self, number: int, args: Sequence[Term], state: PathState, space: Space) -> Term:
        name = trap_names(self.plan.image.module).get(number, "unknown")
        memory, profile = state.memory[space], self.plan.profile
        block = partial(_block, state, space)
        if name in MATH_TRAPS:
            return _math_trap(name, [as_float(arg, "f32") for arg in args[: MATH_TRAPS[name]]])
        if name == "SnapVector":
            vector = block(args[0], 12)
            for at in range(vector, vector + 12, 4):
                whole = apply("rint", as_float(memory.load(at, I32), "f32"))
                memory.store(at, I32, whole if profile.snap == "rint" else _through_int32(whole))
        elif name == "memcpy":
            length = state.fixed(args[2], I32)
            destination, source = block(args[0], length), block(args[1], length)
            if source < destination < source + length:
                raise Unmodelled("a copy onto itself, on which engines differ")
            state.copy(space, destination, source, length)
        elif name == "memset":
            length = state.fixed(args[2], I32)
            start, byte = block(args[0], length), wrap(as_int(args[1]), 8)
            for at in range(start, start + length):
                memory.store(at, I8, byte)
        elif name == "Print":
            block(args[0], 1)
        else:
            raise Unmodelled(f"trap {number} ({name}) is not modelled")
        returns_pointer = name in ("memcpy", "memset") and profile.memset_returns == "destination"
        return args[0] if returns_pointer else constant(0)


def _arguments(state: PathState, space: Space, stack_pointer: Term, count: int) -> list[Term]:
    first = (state.fixed(stack_pointer, I32) + FIRST_ARGUMENT) % space.size
    return [state.memory[space].load(first + 4 * at, I32) for at in range(count)]


def _block(state: PathState, space: Space, pointer: Term, length: int) -> int:
    address = state.fixed(pointer, I32)
    if not 0 < address < space.size - length or length > LONGEST_COPY:
        raise Unmodelled("a block that is null, very long or at the top of memory")
    return address


def _answer_trace(
    table: TraceTable, caller: int, args: Sequence[Term], state: PathState, space: Space
) -> None:
    """As `TraceTable` does. Paths have merged, so which trace this is may depend on the inputs."""
    memory = state.memory[space]
    result_pointer, start, mins, maxs, end, skip, mask = args

    def vector(pointer: Term, *, may_be_null: bool = False) -> list[Term]:
        if may_be_null and state.fixed(pointer, I32) == 0:
            return [constant(0)] * 3
        address = _block(state, space, pointer, VECTOR_BYTES)
        return [memory.load(address + 4 * axis, I32) for axis in range(3)]

    def store_if(condition: Term, address: int, kind: Type, value: Term) -> None:
        memory.store(address, kind, either(condition, value, memory.load(address, kind)))

    box = *vector(mins, may_be_null=True), *vector(maxs, may_be_null=True)
    destination = vector(end)
    asked = *vector(start), *box, *destination, skip, mask
    result = _block(state, space, result_pointer, TRACE_BYTES)
    memory.write(result, CLEAR)
    for axis, value in enumerate(destination):
        memory.store(result + END + 4 * axis, I32, value)
    if (counter := table.counters.get(caller)) is None:
        return
    made = as_int(memory.load(counter, I32))
    memory.store(counter, I32, wrap(apply("add", made, constant(1))))
    for key, record in table.records.items():
        if key.function != caller:
            continue
        is_this = compare_with("eq", made, key.number)
        for position, value in enumerate(asked):
            store_if(is_this, record.address + TRACE_BYTES + 4 * position, I32, value)
        for offset, width in record.given:
            kind = INTEGER_OF_SIZE[width]
            store_if(is_this, result + offset, kind, memory.load(record.address + offset, kind))


def _widened(term: Term) -> Term:
    """An input as a word of the operand stack."""
    return wrap(term) if term.sort == "int" else term


def _output(cell: Cell, ending: Ending, space: Space) -> Term:
    if cell.kind == "memory":
        value = ending.state.memory[space].load(cell.at, INTEGER_OF_SIZE[cell.width])
    elif cell.kind == "operand" and not ending.halted_at_depth and cell.at < len(ending.values):
        value = ending.values[cell.at]
    elif cell.kind == "returned" and ending.halted_at_depth is None:
        ending.state.leave_out(ending.is_void, "the function returns without a value")
        (value,) = ending.values
    else:
        raise Unmodelled(f"the run leaves no word for the output {cell.name}")
    if cell.storage == "f32":
        return as_float(value, "f32")
    return wrap(as_int(value), 8 * cell.width, signed=cell.signed)


def _math_trap(name: str, args: Sequence[Term]) -> Term:
    if name not in _LIBRARY_TRAPS:
        return apply(name, *args)  # sqrt, floor and ceil are exact.
    wide = [build.convert(arg, "f64") for arg in args]
    return build.convert(build.make("call", "f64", wide, _LIBRARY_TRAPS[name]), "f32")


def _through_int32(whole: Term) -> Term:
    fits = compare_with("lt", apply("abs", whole), I32.sign_bit)
    return choose(fits, build.convert(build.to_int(whole), "f32"), constant(-I32.sign_bit, "f32"))
