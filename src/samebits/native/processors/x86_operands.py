"""x86 operands, read from the decoder's text, and the modes of its two float units."""

import re

from samebits.bits.softfloat import FloatMode, Rounding, Unit
from samebits.native import values
from samebits.native.cpu import Cpu, Stop
from samebits.native.values import Value

ROUNDINGS = (Rounding.NEAREST, Rounding.DOWN, Rounding.UP, Rounding.ZERO)
"""In the order of their two control bits."""
PRECISIONS = {0: 24, 2: 53, 3: 64}
"""By bits 8 and 9 of the x87's control word."""
FLUSH_BITS = 0x8040
"""MXCSR's "flush to zero" and "denormals are zero"."""

_MEMORY = re.compile(r"(?:(\w\w):)?\[(.*)\]")
_SIZES = {"byte": 1, "word": 2, "dword": 4, "qword": 8, "xmmword": 16, "ymmword": 32}


def is_memory(operand: str) -> bool:
    return operand.endswith("]")


def memory_size(operand: str) -> int | None:
    return _SIZES.get(operand.split()[0])


def address_of(cpu: Cpu, operand: str) -> Value:
    """Of an operand such as `dword ptr fs:[rax + rcx*0x4 + -0x8]`."""
    found = _MEMORY.search(operand)
    assert found
    segment, terms = found.groups()
    address = cpu.get(f"{segment}_offset") if segment in ("fs", "gs") else cpu.pointer(0)
    for term in terms.split(" + "):
        name, _, scale = term.partition("*")
        if name not in cpu.architecture.registers:
            address += int(name, 0)
        elif values.size_of(cpu.register(name)) == address.type.size:
            address += cpu.get(name) * int(scale or "1", 0)
        else:
            raise Stop("an address of this form is not modelled")
    return address


def sse_mode(cpu: Cpu) -> FloatMode:
    word = cpu.state.control.float_word
    if word & FLUSH_BITS not in (0, FLUSH_BITS):
        raise Stop("flushing only operands, or only results, is not modelled")
    return FloatMode(ROUNDINGS[word >> 13 & 3], flush=bool(word & FLUSH_BITS))


def x87_mode(cpu: Cpu, *, is_arithmetic: bool = True) -> FloatMode:
    """Precision control applies only to add, subtract, multiply, divide and square root."""
    word = cpu.state.control.x87_word
    precision = PRECISIONS.get(word >> 8 & 3, 64) if is_arithmetic else 64
    return FloatMode(
        ROUNDINGS[word >> 10 & 3], None if precision == 64 else precision, unit=Unit.X87
    )


def set_comparison_flags(cpu: Cpu, a: Value, b: Value, mode: FloatMode) -> None:
    """As `comiss` and `fcomi` do."""
    for flag, table in (("zf", (0, 1, 0, 1)), ("pf", (0, 0, 0, 1)), ("cf", (1, 0, 0, 1))):
        cpu.set(flag, values.compare(a, b, table, values.TRUE.type, mode))
    for flag in ("of", "sf", "af"):
        cpu.set(flag, 0)
