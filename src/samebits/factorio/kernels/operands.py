"""Reading the operands of an instruction."""

from samebits.factorio.kernels.instructions import OPERANDS
from samebits.factorio.kernels.lanes import Lanes, load
from samebits.factorio.kernels.pointers import Pointer, floats_at, inlined_kernel, words_at

Operand = tuple[Pointer, int]


@inlined_kernel
def operand(instruction: Pointer, memory: Pointer, number: int) -> Operand:
    place = OPERANDS + 2 * number
    return floats_at(memory, instruction[place]), instruction[place + 1] + 0


@inlined_kernel
def lanes_of(source: Operand, index: int) -> Lanes:
    return load(source[0], index & source[1])


@inlined_kernel
def value_of(source: Operand, index: int) -> float:
    value: float = source[0][index & source[1]]
    return value


@inlined_kernel
def word_of(source: Operand, index: int) -> int:
    return int(words_at(source[0], index & source[1])[0]) + 0


@inlined_kernel
def whole(value: float) -> int:
    """Cut toward zero. NaN, and what no integer holds, give 0, where LLVM would be undefined."""
    return int(value) if -9e18 < value < 9e18 else 0
