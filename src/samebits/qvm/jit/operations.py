"""Operations on the words of the operand stack, which exists only while translating.

LLVM leaves the bits of a NaN open, but the profiles fix them. A NaN anywhere in a float expression
makes its result a NaN, so the expression is computed freely and tested once, when its bits are
needed. Only a NaN takes the slow way, where each step is redone by the profile's rule.
"""

from dataclasses import dataclass

from samebits.qvm.arithmetic import SIGN
from samebits.qvm.jit.code import Code, Operand
from samebits.qvm.jit.target import Stop
from samebits.qvm.opcodes import FLOAT_ARITHMETIC, FLOAT_BRANCHES, UNSIGNED_BRANCHES, Op, signed

_DEEPEST_EXPRESSION = 32
"""A NaN is worked out again through the whole expression, so a deep one is cut in parts."""


@dataclass(frozen=True)
class Local:
    """The address `offset` bytes above the stack pointer."""

    offset: int


@dataclass(frozen=True)
class Float:
    """A result whose bits are right unless it is a NaN."""

    name: str
    op: Op
    operands: tuple["Word", ...]
    depth: int


Word = int | str | Local | Float
"""An int is a signed constant, and a str names an i32."""

_PLAIN = {
    Op.ADD: "add",
    Op.SUB: "sub",
    Op.MULI: "mul",
    Op.MULU: "mul",
    Op.BAND: "and",
    Op.BOR: "or",
    Op.BXOR: "xor",
}
_SHIFTS = {Op.LSH: "shl", Op.RSHI: "ashr", Op.RSHU: "lshr"}
_DIVISIONS = {Op.DIVI: "sdiv", Op.DIVU: "udiv", Op.MODI: "srem", Op.MODU: "urem"}
FLOAT_INSTRUCTIONS = {Op.ADDF: "fadd", Op.SUBF: "fsub", Op.MULF: "fmul", Op.DIVF: "fdiv"}


def bits(code: Code, word: Word) -> Operand:
    """The word as an i32."""
    if isinstance(word, Local):
        return code.value(f"add i32 %sp32, {word.offset}")
    if not isinstance(word, Float):
        return word
    usual = code.label
    with code.when(code.value(f"fcmp uno float {word.name}, 0.0"), rare=True):
        careful = _redo(code, word)
        rare = code.label
    exact = code.value(f"phi float [{word.name}, %{usual}], [{careful}, %{rare}]")
    return code.value(f"bitcast float {exact} to i32")


def _redo(code: Code, word: Word) -> str:
    """In floats: were an operand wanted as an i32, the usual path would carry it as one too."""
    if not isinstance(word, Float):
        return _real(code, word)
    arguments = ", ".join(f"float {_redo(code, operand)}" for operand in word.operands)
    return code.value(f"call fastcc float @{word.op.name}({arguments})")


def _real(code: Code, word: Word) -> str:
    if isinstance(word, Float):
        return word.name
    return code.value(f"bitcast i32 {bits(code, word)} to float")


def _float_result(code: Code, op: Op, expression: str, *operands: Word) -> Word:
    depth = 1 + max(word.depth if isinstance(word, Float) else 0 for word in operands)
    result = Float(code.value(expression), op, operands, depth)
    return result if depth < _DEEPEST_EXPRESSION else bits(code, result)


def unary(code: Code, op: Op, word: Word) -> Word:
    profile = code.target.profile
    if op is Op.NEGF:
        if profile.negate == "flip" and not isinstance(word, Float):
            return code.value(f"xor i32 {bits(code, word)}, {signed(SIGN)}")
        negate = "fsub float 0.0," if profile.negate == "subtract" else "fneg float"
        return _float_result(code, op, f"{negate} {_real(code, word)}", word)
    if op is Op.CVFI:
        return code.value(f"call i32 @CVFI(float {_real(code, word)})")
    a = bits(code, word)
    if op is Op.CVIF:
        return code.value(f"bitcast float {code.value(f'sitofp i32 {a} to float')} to i32")
    if op in (Op.SEX8, Op.SEX16):
        narrow = "i8" if op is Op.SEX8 else "i16"
        return code.value(f"sext {narrow} {code.value(f'trunc i32 {a} to {narrow}')} to i32")
    return code.value(f"sub i32 0, {a}" if op is Op.NEGI else f"xor i32 {a}, -1")


def binary(code: Code, op: Op, left: Word, right: Word) -> Word:
    if op in FLOAT_ARITHMETIC:
        expression = f"{FLOAT_INSTRUCTIONS[op]} float {_real(code, left)}, {_real(code, right)}"
        return _float_result(code, op, expression, left, right)
    # The compiler writes a field of a local or a global as a sum, which must stay a known place.
    if op is Op.ADD and isinstance(right, int) and isinstance(left, int):
        return signed(left + right)
    if op is Op.ADD and isinstance(right, int) and isinstance(left, Local):
        return Local(signed(left.offset + right))
    a, b = bits(code, left), bits(code, right)
    if op in _SHIFTS:
        return code.value(f"{_SHIFTS[op]} i32 {a}, {code.value(f'and i32 {b}, 31')}")
    if op in _DIVISIONS:
        _check_division(code, op, a, b)
        return code.value(f"{_DIVISIONS[op]} i32 {a}, {b}")
    return code.value(f"{_PLAIN[op]} i32 {a}, {b}")


def _check_division(code: Code, op: Op, a: Operand, b: Operand) -> None:
    if isinstance(b, int) and b not in (0, -1):
        return
    code.stop_if(code.value(f"icmp eq i32 {b}, 0"), Stop.DIVIDE_BY_ZERO)
    if op in (Op.DIVI, Op.MODI):
        lowest = code.value(f"icmp eq i32 {a}, {signed(SIGN)}")
        by_minus_one = code.value(f"icmp eq i32 {b}, -1")
        code.stop_if(code.value(f"and i1 {lowest}, {by_minus_one}"), Stop.DIVIDE_OVERFLOW)


def comparison(code: Code, op: Op, left: Word, right: Word) -> str:
    """An i1 that says whether the branch is taken."""
    relation = op.name[:2].lower()
    if op in FLOAT_BRANCHES:
        on_nan = "u" if op in code.target.profile.taken_on_nan else "o"
        a, b = _real(code, left), _real(code, right)
        return code.value(f"fcmp {on_nan}{relation} float {a}, {b}")
    sign = "" if op in (Op.EQ, Op.NE) else "u" if op in UNSIGNED_BRANCHES else "s"
    return code.value(f"icmp {sign}{relation} i32 {bits(code, left)}, {bits(code, right)}")
