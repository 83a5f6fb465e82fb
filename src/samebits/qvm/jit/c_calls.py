"""Serving a trap with a C function, which only ever sees pointers that were checked.

Each function's last two calls are remembered. Movement repeats itself: the trace that finds the
ground at the end of one frame is asked again at the start of the next.
"""

import ctypes
from collections.abc import Sequence
from typing import NamedTuple, Protocol

from samebits.qvm.jit.code import Area, Code
from samebits.qvm.jit.target import NativeSlot, Parameter, Remembered, Stop

_KEY_WORDS = Remembered.key.size // 4
_KEY = f"<{_KEY_WORDS} x i32>"
_ENTRY_BYTES = ctypes.sizeof(Remembered)


class _Member(Protocol):
    """A field of a ctypes structure."""

    @property
    def offset(self) -> int: ...


class _Argument(NamedTuple):
    value: str
    """The i64 that the function gets."""
    key: list[str]
    """The words that the result may depend on."""
    pointer: str = ""
    written: int = 0
    """How many bytes the function writes at `pointer`."""


def call_c(code: Code, slot: int, parameters: Sequence[Parameter]) -> str:
    """The function's word. If the call is remembered, the code written here returns it at once."""
    record = code.offset(code.field("native_traps"), slot * ctypes.sizeof(NativeSlot))
    arguments = [_argument(code, parameter) for parameter in parameters]
    outputs = [argument for argument in arguments if argument.written]
    if len(outputs) > 1 or any(output.written > Remembered.output.size for output in outputs):
        raise ValueError(f"a native trap may write {Remembered.output.size} bytes, in one place")
    key = _key(code, [word for argument in arguments for word in argument.key])
    recent = _field(code, record, NativeSlot.recent)
    for index in range(2):
        entry = code.offset(recent, index * _ENTRY_BYTES)
        with code.when(_is_same(code, key, _field(code, entry, Remembered.key))):
            for output in outputs:
                code.move(output.pointer, _field(code, entry, Remembered.output), output.written)
            code.leave(f"ret i64 {_get(code, entry, Remembered.result)}")

    values = [_get(code, record, NativeSlot.context), *(argument.value for argument in arguments)]
    listed = ", ".join(f"i64 {value}" for value in values)
    returned = code.value(f"call i64 {_get(code, record, NativeSlot.address, 'ptr')}({listed})")
    result = code.value(f"trunc i64 {returned} to i32")

    older = _get(code, record, NativeSlot.older)
    other = code.value(f"xor i64 {older}, {_ENTRY_BYTES}")
    code.store("i64", other, _field(code, record, NativeSlot.older), Area.CONTEXT)
    entry = code.offset(recent, older)
    code.store(_KEY, key, _field(code, entry, Remembered.key), Area.CONTEXT)
    code.store("i64", code.wide(result), _field(code, entry, Remembered.result), Area.CONTEXT)
    for output in outputs:
        code.move(_field(code, entry, Remembered.output), output.pointer, output.written)
    return result


def _field(code: Code, record: str, member: _Member) -> str:
    return code.offset(record, member.offset)


def _get(code: Code, record: str, member: _Member, kind: str = "i64") -> str:
    return code.load(kind, _field(code, record, member), Area.CONTEXT)


def _key(code: Code, words: list[str]) -> str:
    if len(words) >= _KEY_WORDS:
        raise ValueError(f"a native trap may read {_KEY_WORDS - 1} words")
    key = "zeroinitializer"
    # The 1 tells a key from an entry that was never used.
    for lane, word in enumerate([*words, "1"]):
        key = code.value(f"insertelement {_KEY} {key}, i32 {word}, i32 {lane}")
    return key


def _is_same(code: Code, key: str, place: str) -> str:
    lanes = code.value(f"icmp eq {_KEY} {key}, {code.load(_KEY, place, Area.CONTEXT)}")
    flags = code.value(f"bitcast <{_KEY_WORDS} x i1> {lanes} to i{_KEY_WORDS}")
    return code.value(f"icmp eq i{_KEY_WORDS} {flags}, -1")


def _argument(code: Code, parameter: Parameter) -> _Argument:
    word = code.trap_argument(parameter.argument)
    if parameter.use == "word":
        return _Argument(code.wide(word), [word])
    unusable, address = code.is_unusable(word, parameter.length), code.masked(word)
    pointer = code.offset("%memory", address)
    if parameter.use == "read or zeros":
        is_given = code.value(f"icmp ne i32 {word}, 0")
        unusable = code.value(f"and i1 {unusable}, {is_given}")
        pointer = code.value(f"select i1 {is_given}, ptr {pointer}, ptr {code.field('zeros')}")
    code.stop_if(unusable, Stop.BAD_POINTER, word)
    value = code.value(f"ptrtoint ptr {pointer} to i64")
    if parameter.use == "write":
        code.mark(address)
        code.mark(code.value(f"add i64 {address}, {parameter.length - 1}"))
        return _Argument(value, [], pointer, parameter.length)
    offsets = range(0, parameter.length, 4)
    return _Argument(
        value, [code.load("i32", code.offset(pointer, at), Area.ANYWHERE) for at in offsets]
    )
