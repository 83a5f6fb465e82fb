"""Traps in native code. Each gives its word, or -1 after a stop.

Whatever is unusual, such as a pointer that runs out of memory, goes to Python's TrapHost, which
stays the one statement of the rule.
"""

from collections.abc import Callable
from functools import lru_cache

from samebits.qvm.arithmetic import INVALID, QUIET, SIGN
from samebits.qvm.jit.c_calls import call_c
from samebits.qvm.jit.code import PARAMETERS, Area, Code
from samebits.qvm.jit.target import (
    LISTED_TRAPS,
    REMEMBERED_ANGLES,
    Request,
    Target,
)
from samebits.qvm.opcodes import FIRST_ARGUMENT, signed
from samebits.qvm.trap_tables import MATH_TRAPS, trap_names

# `nobuiltin` keeps LLVM from calling sinf, or from working a result out with another library.
DECLARATIONS = """
declare double @sin(double) nounwind nobuiltin memory(none)
declare double @cos(double) nounwind nobuiltin memory(none)
declare double @acos(double) nounwind nobuiltin memory(none)
declare double @atan2(double, double) nounwind nobuiltin memory(none)
"""
_EXACT_IN_BINARY32 = ("sqrt", "floor", "ceil")
_MEMORIES = {"sin": "sines", "cos": "cosines"}
_SCATTER = signed(0x9E37_79B1)


@lru_cache(maxsize=16)
def native_numbers(target: Target) -> frozenset[int]:
    names = trap_names(target.image.module)
    built_in = {number for number, name in names.items() if name in MATH_TRAPS or name in _WRITERS}
    served = built_in.union(dict(target.native_traps), target.host_traps)
    return frozenset(served - target.python_traps)


def is_pure(target: Target, number: int) -> bool:
    """Whether the trap leaves memory alone."""
    name = trap_names(target.image.module).get(number)
    return name in MATH_TRAPS and number not in dict(target.native_traps)


def trap_functions(target: Target) -> list[str]:
    return [_trap(target, number) for number in sorted(native_numbers(target))]


def ask_python(code: Code, request: Request, subject: str | int) -> str:
    arguments = f"i64 {request:d}, i64 {subject}, i64 %sp"
    return code.value(f"call i64 {code.get('callback', 'ptr')}({arguments})")


def _trap(target: Target, number: int) -> str:
    code = Code(target, f"internal fastcc i64 @trap{number}({PARAMETERS}) nounwind alwaysinline")
    name = trap_names(target.image.module).get(number, "")
    supplied = dict(target.native_traps)
    if number in supplied:
        _list_call(code, number)
        result = call_c(code, list(supplied).index(number), supplied[number])
    elif number in target.host_traps:
        result = _ask_host(code, number)
    elif name in MATH_TRAPS:
        _list_call(code, number)
        result = _math(code, name)
    else:
        result = _WRITERS[name](code, number)
    code.emit(f"ret i64 {code.wide(result)}")
    return code.text()


def _ask_host(code: Code, number: int) -> str:
    place = code.value(f"add i64 %sp, {FIRST_ARGUMENT}")
    arguments = f"i64 {code.get('host_context')}, i64 {number}, i64 {place}"
    word = code.value(f"call i64 {code.get('host_function', 'ptr')}({arguments})")
    with code.when(code.value(f"icmp slt i64 {word}, 0"), rare=True):
        _leave_to_python(code, number)
    return code.value(f"trunc i64 {word} to i32")


def _leave_to_python(code: Code, number: int) -> None:
    result = code.value(f"call fastcc i64 @python_trap({PARAMETERS}, i64 {number})")
    code.leave(f"ret i64 {result}")


def _list_call(code: Code, number: int) -> None:
    if not code.target.lists_traps:
        return
    with code.when(code.value(f"icmp eq i64 {code.get('listed')}, {LISTED_TRAPS}"), rare=True):
        code.fail_if_negative(ask_python(code, Request.TAKE_TRAP_LIST, 0))
    count = code.get("listed")
    record = code.offset(code.field("trap_list"), code.value(f"mul i64 {count}, 16"))
    for slot, word in enumerate([str(number), *(code.trap_argument(index) for index in range(3))]):
        code.store("i32", word, code.offset(record, 4 * slot), Area.CONTEXT)
    code.set("listed", code.value(f"add i64 {count}, 1"))


def _math(code: Code, name: str) -> str:
    words = [code.trap_argument(index) for index in range(MATH_TRAPS[name])]
    if name not in _MEMORIES:
        return _evaluate(code, name, words)
    # Movement asks for the same few angles again and again. An entry is the argument's word,
    # inverted so that no usual angle matches an empty one, and above it the result.
    key = code.value(f"xor i32 {words[0]}, -1")
    spread = code.wide(code.value(f"mul i32 {key}, {_SCATTER}"))
    slot = code.value(f"lshr i64 {spread}, {33 - REMEMBERED_ANGLES.bit_length()}")
    key_place = code.offset(code.field(_MEMORIES[name]), code.value(f"shl i64 {slot}, 3"))
    result_place = code.offset(key_place, 4)
    is_other = code.value(f"icmp ne i32 {code.load('i32', key_place, Area.CONTEXT)}, {key}")
    with code.when(code.value(f"or i1 {is_other}, {code.value(f'icmp eq i32 {key}, 0')}")):
        code.store("i32", key, key_place, Area.CONTEXT)
        code.store("i32", _evaluate(code, name, words), result_place, Area.CONTEXT)
    return code.load("i32", result_place, Area.CONTEXT)


def _evaluate(code: Code, name: str, words: list[str]) -> str:
    reals = [code.value(f"bitcast i32 {word} to float") for word in words]
    if name in _EXACT_IN_BINARY32:
        result = code.value(f"call float @llvm.{name}.f32(float {reals[0]})")
    else:
        wide = ", ".join(f"double {code.value(f'fpext float {x} to double')}" for x in reals)
        result = code.value(f"fptrunc double {code.value(f'call double @{name}({wide})')} to float")
    invalid = signed(INVALID ^ SIGN if name == "acos" else INVALID)
    usual = code.label
    with code.when(code.value(f"fcmp uno float {result}, 0.0"), rare=True):
        arguments = f"float {reals[-1]}, float {reals[0]}, i32 {invalid}"
        nan = code.value(f"call fastcc float @nan({arguments})")
        rare = code.label
    exact = code.value(f"phi float [{result}, %{usual}], [{nan}, %{rare}]")
    return code.value(f"bitcast float {exact} to i32")


def _pointers(code: Code, number: int, count: int, length: str | int) -> list[str]:
    """The first arguments as real pointers. The trap will write `length` bytes at the first."""
    words = [code.trap_argument(index) for index in range(count)]
    for word in words:
        with code.when(code.is_unusable(word, length), rare=True):
            _leave_to_python(code, number)
    _list_call(code, number)
    code.fill(code.masked(words[0]), length)
    return [code.offset("%memory", code.masked(word)) for word in words]


def _result_of_filling(code: Code) -> str:
    return code.trap_argument(0) if code.target.profile.memset_returns == "destination" else "0"


def _memset(code: Code, number: int) -> str:
    length, result = code.wide(code.trap_argument(2)), _result_of_filling(code)
    byte = code.value(f"trunc i32 {code.trap_argument(1)} to i8")
    (place,) = _pointers(code, number, 1, length)
    code.emit(f"call void @llvm.memset.p0.i64(ptr {place}, i8 {byte}, i64 {length}, i1 false)")
    return result


def _memcpy(code: Code, number: int) -> str:
    length, result = code.wide(code.trap_argument(2)), _result_of_filling(code)
    destination, source = _pointers(code, number, 2, length)
    code.move(destination, source, length)
    return result


def _snap_vector(code: Code, number: int) -> str:
    (vector,) = _pointers(code, number, 1, 12)
    for axis in range(3):
        place = code.offset(vector, 4 * axis)
        real = code.load("float", place, Area.ANYWHERE)
        whole = code.value(f"call float @llvm.rint.f32(float {real})")
        if code.target.profile.snap == "int32":
            integer = code.value(f"call i32 @to_i32(float {whole})")
            code.store("float", code.value(f"sitofp i32 {integer} to float"), place, Area.ANYWHERE)
            continue
        quiet = code.value(f"or i32 {code.value(f'bitcast float {real} to i32')}, {QUIET}")
        word = code.value(f"bitcast float {whole} to i32")
        is_nan = code.value(f"fcmp uno float {real}, 0.0")
        exact = code.value(f"select i1 {is_nan}, i32 {quiet}, i32 {word}")
        code.store("i32", exact, place, Area.ANYWHERE)
    return "0"


_WRITERS: dict[str, Callable[[Code, int], str]] = {
    "memset": _memset,
    "memcpy": _memcpy,
    "SnapVector": _snap_vector,
}
