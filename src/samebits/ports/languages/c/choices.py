"""What C and C++ leave to the compiler, where the real one may choose otherwise than clang.

The model has clang's choices. `explain` can work with that, since it runs every repair. A proof
cannot, so it is refused unless clang also makes the real build.
"""

import re
from collections.abc import Callable, Collection, Iterator, Mapping
from pathlib import Path

from samebits.ports.languages.c.copies import is_noticeable
from samebits.ports.languages.c.differences import bit_fields
from samebits.ports.languages.c.orders import unordered_operations
from samebits.ports.languages.llvm.instructions import Instruction, Local
from samebits.ports.languages.llvm.pointers import PointerUse
from samebits.ports.languages.llvm.types import Float
from samebits.ports.languages.llvm.units import Definition, Linked

_ORDER = (
    "one operand changes what another uses, and compilers differ on which comes first. "
    "Give each a statement of its own"
)
_SIGN_BIT = "compilers differ on which number signbit gives. Write !!signbit(x)"
_ZERO = "gcc may work out 0 - x as -x, which is -0 for 0. Give x a variable of its own"
_BIT_FIELD = "compilers differ on the type that a bit field has here"
_NEVER_MINUS_ZERO = ("sitofp", "uitofp", "select", "phi")
"""With `fabs`, what gcc may know not to be -0."""
_COPY = (
    "compilers differ on how often {} runs when an object is returned, and it does more than copy"
)


def open_choices(
    linked: Linked,
    root: Definition,
    user_files: Mapping[Path, bytes],
    with_every_copy: Callable[[], Linked],
) -> Iterator[str]:
    """Each with its place. `with_every_copy` compiles the code again, and leaves no copy out."""
    use = PointerUse(linked, [root.symbol, *linked.constructors])
    for at, formal in enumerate(root.formals):
        use.point(root, at, f"parameter {formal.name}")
    use.solve()
    functions = _own_functions(linked, root, user_files)
    for function in functions:
        for operation in unordered_operations(function, use):
            yield f"{_place(function, operation)}: {_ORDER}"
        for number in _sign_bits_as_numbers(function):
            yield f"{_place(function, number)}: {_SIGN_BIT}"
        for operation in _sums_with_zero(function):
            yield f"{_place(function, operation)}: {_ZERO}"
    yield from _bit_fields_of_open_type(linked, user_files)
    if any(each.returns_in_memory for each in functions):
        for function in filter(is_noticeable, _own_functions(with_every_copy(), root, user_files)):
            yield f"{_place(function, None)}: {_COPY.format(function.name)}"


def _own_functions(linked: Linked, root: Definition, files: Collection[Path]) -> list[Definition]:
    reached = map(linked.functions.get, linked.reachable([root.symbol, *linked.constructors]))
    return [each for each in reached if each and each.subprogram and each.subprogram.file in files]


def _place(function: Definition, instruction: Instruction | None) -> str:
    location = instruction.location if instruction else None
    for file, line, column in function.unit.debug.places(location):
        return f"{file}:{line}:{column}"
    assert function.subprogram
    return f"{function.subprogram.file}:{function.subprogram.number('line')}"


def _sign_bits_as_numbers(function: Definition) -> Iterator[Instruction]:
    """clang writes `signbit` as a float's bits, a test of their sign, and that truth widened."""
    words, signs, numbers = set[Local](), set[Local](), set[Local]()
    for each in function.instructions:
        values, result = [operand.value for operand in each.operands], Local(each.result or "")
        if each.opcode == "bitcast" and isinstance(each.operands[0].type, Float):
            words.add(result)
        elif each.opcode == "icmp" and "slt" in each.flags and values[0] in words:
            signs.add(result)
        elif each.opcode == "zext" and values[0] in signs:
            numbers.add(result)
        elif any(isinstance(value, Local) and value in numbers for value in values):
            is_test = each.opcode == "icmp" and each.flags & {"eq", "ne"} and values[1] == 0
            if not is_test:
                yield each


def _sums_with_zero(function: Definition) -> Iterator[Instruction]:
    """`0.0 - (double)i` and `-fabs(x) + 0`. gcc 12 drops the zero, even without optimising."""
    suspects = set[Local]()
    for each in function.instructions:
        values = [operand.value for operand in each.operands]
        is_fed = any(isinstance(value, Local) and value in suspects for value in values)
        zero_places = {"fsub": values[:1], "fadd": values}.get(each.opcode, [])
        if is_fed and 0 in zero_places:
            yield each
        is_passed_on = is_fed and each.opcode in ("fneg", "fmul", "fdiv", "fpext", "fptrunc")
        if is_passed_on or each.opcode in _NEVER_MINUS_ZERO or "fabs" in (each.callee or ""):
            suspects.add(Local(each.result or ""))


def _bit_fields_of_open_type(linked: Linked, files: Mapping[Path, bytes]) -> Iterator[str]:
    """A narrow unsigned field is read as an `int`, but maybe not by `++` or an extension."""
    names = "|".join(name for name, _ in bit_fields(linked))
    uses = rf"(\.|->)\s*({names})[\s)]*(\+\+|--)|_Generic|typeof|__auto_type|\(\s*\{{[^}}]*;"
    for path, content in files.items() if names else ():
        if found := re.search(uses.encode(), content):
            line = content.count(b"\n", 0, found.start()) + 1
            yield f"{path}:{line}: {_BIT_FIELD}"
