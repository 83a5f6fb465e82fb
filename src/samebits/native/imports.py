"""Calls that run none of the binary's code: functions that we or the user supply."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial

from samebits.ir.operators import Operator as Op
from samebits.ir.statements import FaultKind
from samebits.ir.types import I8, I32, I64
from samebits.native import arguments, values
from samebits.native.c_types import Pointer, Scalar
from samebits.native.conventions import CallPlan, plan_call
from samebits.native.cpu import Cpu, HostCall, Position, Purpose, Stop, Transfer
from samebits.native.loaders.elf_relocations import THREAD_OFFSET_BIAS
from samebits.native.names import readable_name
from samebits.native.processors.base import Processor
from samebits.native.signatures import Prototype, Variable
from samebits.native.state import Bank, Cells
from samebits.native.values import Value, apply, resize, select

_UNROLLED_BYTES = 256
"""A copy or fill of a constant length up to this is written out, so that its values stay known."""
_NEVER_RETURN = frozenset(
    {"abort", "exit", "_exit", "__assert_fail", "_assert", "__assert_rtn", "__cxa_throw"}
    | {"__stack_chk_fail", "__stack_chk_fail_local", "__chk_fail", "__cxa_pure_virtual"}
)


@dataclass(frozen=True)
class Supplied:
    """What the user gives in place of a callee. With none of the three, the call does nothing."""

    prototype: Prototype
    word: int | None = None
    column: str | None = None
    """The input that holds its result."""
    function: Callable[..., int] | None = None
    """From the arguments' words to the result's."""


class LeftCall:
    """A call that has reached us: its arguments, and the way back."""

    def __init__(self, processor: Processor, cpu: Cpu, prototype: Prototype) -> None:
        self.processor, self.cpu, self.prototype = processor, cpu, prototype
        architecture = cpu.architecture
        self.plan: CallPlan = plan_call(prototype, architecture, cpu.process.main.system)
        pushed = architecture.pointer_type.size if architecture.language.startswith("x86") else 0
        self._stack = cpu.get(architecture.stack_pointer) + pushed

    def arguments(self) -> list[Value]:
        found = []
        for variable, passing in zip(self.prototype.parameters, self.plan.parameters, strict=True):
            assert isinstance(variable.type, Scalar | Pointer)
            cells = arguments.take_bytes(self.processor, self.cpu, passing, self._stack)
            found.append(arguments.scalar_in(cells, 0, variable.type))
        return found

    def finish(self, result: Value | None) -> Transfer:
        cpu, name = self.cpu, self.cpu.architecture.stack_pointer
        if result and self.plan.result and self.prototype.result:
            cells, kind = Cells(cpu.architecture.byte_order), self.prototype.result.type
            cells.write(0, [result])
            for part in self.plan.result.parts:
                value = arguments.scalar_in(cells, part.offset, part)
                is_signed = isinstance(kind, Scalar) and kind.is_signed
                self.processor.give_result(cpu, str(part.place), value, signed=is_signed)
        address = self.processor.end_call(cpu)
        cpu.set(name, cpu.get(name) + self.plan.popped)
        return Transfer(address, Position(0), purpose=Purpose.RETURN)


def call_supplied(
    processor: Processor, cpu: Cpu, address: int, supplied: Supplied, inputs: dict[str, Value]
) -> Transfer:
    call, result = LeftCall(processor, cpu, supplied.prototype), supplied.prototype.result
    kind = result.type.type if result and isinstance(result.type, Scalar | Pointer) else None
    if supplied.function:
        passed = call.arguments()
        if cpu.is_concrete:
            word = supplied.function(*(each.word for each in passed))
            return call.finish(values.constant(word, kind) if kind else None)
        results = [cpu.new_value(kind)] if kind else []
        cpu.effects.append(HostCall(address, passed, results, cpu.at))
        return call.finish(results[0] if results else None)
    if supplied.column:
        return call.finish(inputs[supplied.column])
    return call.finish(values.constant(supplied.word or 0, kind) if kind else None)


def call_import(processor: Processor, cpu: Cpu, name: str, position: Position) -> Transfer:
    if name in _NEVER_RETURN:
        raise Stop(f"it calls {name}", FaultKind.INSTRUCTION)
    plain = name.removeprefix("__").removesuffix("_chk") if name.endswith("_chk") else name
    if plain not in _BUILT_IN:
        raise Stop(
            f"it calls {readable_name(name)}, which is imported: "
            "give its library with --link, or its result with --supply"
        )
    count, routine = _BUILT_IN[plain]
    word = Pointer(None, False, cpu.architecture.pointer_type.size)
    parameters = tuple(Variable(f"arg{number}", word) for number in range(count))
    call = LeftCall(processor, cpu, Prototype(name, parameters, Variable("result", word), None))
    return routine(call, position)


def _loop(call: LeftCall, position: Position, body: Callable[[Value], Value]) -> Transfer | Value:
    """Go round with a counter from 0, while `body(counter)` holds. The last gives the count.

    Step 0 of the position starts the counter, step 1 is a round, and step 2 is after the loop.
    """
    cpu, round_, after = call.cpu, position._replace(step=1), position._replace(step=2)
    word = cpu.architecture.pointer_type
    if position.step == 0:
        cpu.write(Bank.TEMPORARIES, 0, [values.constant(0, word)])
        return Transfer(round_, round_)
    counter = values.whole(cpu.read(Bank.TEMPORARIES, 0, word.size))
    if position.step == 2:
        return counter
    goes_on = body(counter)
    cpu.write(Bank.TEMPORARIES, 0, [counter + 1])
    return Transfer(round_, after, goes_on)


def _for_each_byte(
    call: LeftCall, position: Position, length: Value, body: Callable[[Value], Value | None]
) -> Transfer | Value:
    """`body` may give a condition for going on. The result is how many bytes were looked at."""

    def one_round(index: Value) -> Value:
        return (body(index) or values.TRUE) & apply(Op.ULT, index + 1, length)

    step = _loop(call, position, one_round)
    if position.step == 0 and isinstance(step, Transfer):
        return Transfer(step.target, position._replace(step=2), values.is_set(length))
    return step


def _returned(call: LeftCall, step: Transfer | Value, result: Value) -> Transfer:
    return step if isinstance(step, Transfer) else call.finish(result)


def _copy(call: LeftCall, position: Position) -> Transfer:
    cpu, (destination, source, length) = call.cpu, call.arguments()
    if length.is_constant and length.word <= _UNROLLED_BYTES:
        if length.word:
            cpu.store(destination, cpu.load_pieces(source, length.word))
        return call.finish(destination)

    def copy_byte(index: Value) -> None:
        index = select(apply(Op.UGT, destination, source), length - 1 - index, index)
        cpu.store(destination + index, cpu.load(source + index, I8))

    return _returned(call, _for_each_byte(call, position, length, copy_byte), destination)


def _fill(call: LeftCall, position: Position) -> Transfer:
    cpu, (destination, *given, length) = call.cpu, call.arguments()
    byte = resize(given[0], I8) if given else values.constant(0, I8)
    if length.is_constant and byte.is_constant and length.word <= _UNROLLED_BYTES:
        if length.word:
            filled = int.from_bytes(bytes([byte.word]) * length.word, "little")
            cpu.store(destination, values.constant_pieces(filled, length.word))
        return call.finish(destination)
    step = _for_each_byte(call, position, length, lambda i: cpu.store(destination + i, byte))
    return _returned(call, step, destination)


def _compare(call: LeftCall, position: Position) -> Transfer:
    cpu, (first, second, length) = call.cpu, call.arguments()
    word = length.type

    def compare_byte(index: Value) -> Value:
        a, b = (resize(cpu.load(each + index, I8), word) for each in (first, second))
        cpu.write(Bank.TEMPORARIES, I64.size, [a - b])
        return apply(Op.EQ, a, b)

    step = _for_each_byte(call, position, length, compare_byte)
    return _returned(call, step, values.whole(cpu.read(Bank.TEMPORARIES, I64.size, word.size)))


def _string_length(call: LeftCall, position: Position) -> Transfer:
    (text,) = call.arguments()
    step = _loop(call, position, lambda index: values.is_set(call.cpu.load(text + index, I8)))
    return step if isinstance(step, Transfer) else call.finish(step - 1)


def _thread_address(register: str | None, call: LeftCall, _: Position) -> Transfer:
    """The "module number" that the linker gave is simply the address of the module's block."""
    cpu, word = call.cpu, call.cpu.architecture.pointer_type
    index = cpu.get(register) if register else call.arguments()[0]
    bias = THREAD_OFFSET_BIAS if word is I32 and cpu.architecture.name != "i386" else 0
    return call.finish(cpu.load(index, word) + cpu.load(index + word.size, word) + bias)


def _thread_descriptor(call: LeftCall, _: Position) -> Transfer:
    descriptor = call.cpu.get("rax" if call.cpu.architecture.name == "amd64" else "x0")
    return call.finish(call.cpu.load(descriptor + I64.size, I64))


def _apple_thread_address(call: LeftCall, _: Position) -> Transfer:
    offset = call.cpu.load(call.arguments()[0] + 2 * I64.size, I64)
    return call.finish(offset + call.cpu.process.files[0].thread_block)


def _errno(call: LeftCall, _: Position) -> Transfer:
    return call.finish(call.cpu.pointer(call.cpu.process.errno))


def _nothing(call: LeftCall, _: Position) -> Transfer:
    return call.finish(None)


_BUILT_IN: dict[str, tuple[int, Callable[[LeftCall, Position], Transfer]]] = {
    # Each with the number of its arguments.
    **dict.fromkeys(("memcpy", "memmove"), (3, _copy)),
    "memset": (3, _fill),
    **dict.fromkeys(("bzero", "__bzero"), (2, _fill)),
    **dict.fromkeys(("memcmp", "bcmp"), (3, _compare)),
    "strlen": (1, _string_length),
    "__tls_get_addr": (1, partial(_thread_address, None)),
    "___tls_get_addr": (0, partial(_thread_address, "eax")),
    "__tls_descriptor": (0, _thread_descriptor),
    "_tlv_bootstrap": (1, _apple_thread_address),
    **dict.fromkeys(("__errno_location", "_errno", "__error"), (0, _errno)),
    **dict.fromkeys(("__security_check_cookie", "___chkstk_ms", "__chkstk_darwin"), (0, _nothing)),
}
