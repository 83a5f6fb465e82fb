"""The memory and the runtime of Python that `qvm lift` wrote.

Lifted code keeps its structures in one block of bytes, through descriptors that the model of Python
does not follow. But where the addresses do not depend on the inputs, each word is simply a
variable. So the runtime's objects are replaced by stand-ins that read and write such variables, and
the exported code has no memory at all. A word that the port never stores to is a constant.
"""

import ctypes
import inspect
import linecache
import mmap
import struct
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from functools import partial
from types import FunctionType

import numpy as np

from samebits import bits
from samebits.export.draft import Local
from samebits.export.number_slots import INT32
from samebits.export.workspace import Workspace
from samebits.ports.symbolic import numbers
from samebits.ports.symbolic.context import ModelContext
from samebits.ports.symbolic.values import (
    UNBOUND,
    Number,
    Opaque,
    StandIn,
    number,
    static,
    value_of,
)
from samebits.symbolic import build
from samebits.symbolic.build import apply, constant
from samebits.symbolic.ranges import ANY_FLOAT
from samebits.symbolic.terms import Sort, Term, Unmodelled

Runtime = Mapping[str, object]
"""The globals of a lifted module."""

_LONGEST_TABLE = 1 << 14
"""In bytes, for a load whose address depends on the inputs."""
_CELLS = {"F32": "<f", "I32": "<i", "I16": "<h", "U16": "<H", "I8": "<b", "U8": "<B"}
_SIMPLER: dict[str, Callable[..., object]] = {
    # The same values as the runtime's, in a form that needs no function in the exported code.
    "f32": bits.f32,
    "i32": lambda n: ctypes.c_int32(n).value,
    "u32": lambda n: n & 0xFFFF_FFFF,
    "bits": lambda x: ctypes.c_int32(bits.to_word(x)).value,
    "from_bits": lambda word: bits.from_word(word & 0xFFFF_FFFF),
    "divide": lambda x, y: float(np.float64(x) / np.float64(y)),
}


def runtime_of(value: object) -> Runtime | None:
    """The lifted module that defines a function, a class or an object's class."""
    kind = value if isinstance(value, type) else type(value)
    members = (member for base in kind.__mro__ for member in vars(base).values())
    functions = (getattr(each, "__func__", each) for each in (value, *members))
    function = next((each for each in functions if type(each) is FunctionType), None)
    if function is None:
        return None
    lines = linecache.getlines(function.__code__.co_filename)
    is_lifted = any(line.startswith("# Lifted by samebits") for line in lines[:50])
    return function.__globals__ if is_lifted else None


@dataclass
class MemoryFacts:
    """What one translation learns for the next, which is needed until nothing is new."""

    takes_inputs: bool = False
    """Whether a word that starts as zero is an unknown, and not a constant."""
    names: dict[int, str] = field(default_factory=dict)
    floats: set[int] = field(default_factory=set)
    written: set[int] = field(default_factory=set)
    starts: dict[Local, int] = field(default_factory=dict)
    """What stands for the value that a word had before the call, with the word's address."""

    def size(self) -> int:
        return len(self.names) + len(self.floats) + len(self.written)

    def name(self, address: int) -> str:
        return self.names.get(address, f"word_{address}")


class UnknownAddress(Unmodelled):
    def __init__(self, address: Term) -> None:
        super().__init__("an address in the lifted code's memory depends on the inputs")
        self.address = address


@dataclass(frozen=True, eq=False)
class _View(Number):
    """An address that knows what lies there. It is an int in every other respect."""

    layout: type
    path: str


@dataclass(frozen=True, eq=False)
class _Cells(Opaque):
    """Memory as numbers of one type, such as `F32`."""

    code: str


def is_view(value: object) -> bool:
    return isinstance(value, _View | _Cells)


class LiftedMemory:
    def __init__(self, run: ModelContext, workspace: Workspace, facts: MemoryFacts) -> None:
        self._run, self._work, self._facts = run, workspace, facts
        self._runtime: Runtime = {}
        self._words: dict[object, object] = {}
        self._starts: dict[int, Number] = {}
        facts.starts.clear()
        # Like a scope, it gains an entry when a word is first stored to.
        workspace.heap.own(self._words)
        workspace.heap.scopes.add(id(self._words))

    def stand_in(self, value: object) -> object:
        """None unless the value belongs to a lifted module's runtime."""
        if isinstance(value, Opaque) or (runtime := runtime_of(value)) is None:
            return None
        if isinstance(value, FunctionType):
            if value.__name__ not in ("trap_memset", "trap_memcpy", "copy"):
                return _SIMPLER.get(value.__name__)
            found: object = StandIn(self._fill if value.__name__ == "trap_memset" else self._copy)
        elif isinstance(value, type):
            found = StandIn(partial(self._view, value)) if issubclass(value, int) else None
        elif isinstance(value, int):
            found = _View(constant(value), int, type(value), "")
        else:
            found = next((_Cells(_CELLS[n]) for n in _CELLS if runtime.get(n) is value), None)
        if found is not None and self._runtime and self._runtime is not runtime:
            raise Unmodelled("the port uses the memory of two lifted files")
        self._runtime = runtime if found is not None else self._runtime
        return found

    def _view(self, layout: type, address: object, path: str | None = None) -> _View:
        if path is None:
            path = address.path if isinstance(address, _View) else layout.__name__.lower()
        term = numbers.integer(number(static(address)))
        return _View(term, int, layout, "" if layout.__name__ == "Globals" else path)

    def _part(self, view: object, key: object) -> tuple[object, Term, str]:
        """What kind of thing a member or an item is, its address, and a name for it."""
        if isinstance(view, _Cells):
            return view, numbers.integer(number(key)), ""
        assert isinstance(view, _View)
        if isinstance(key, str):
            member = inspect.getattr_static(view.layout, key, None)
            if type(member) is not self._runtime.get("Field"):
                raise Unmodelled(f"{view.layout.__name__} has no field {key}")
            kind, offset = member.kind, constant(member.offset)
        elif getter := vars(view.layout).get("__getitem__"):
            array = inspect.getclosurevars(getter).nonlocals
            kind, index = array["kind"], numbers.integer(number(key))
            offset = apply("mul", index, constant(array["stride"]))
        else:
            raise Unmodelled(f"{view.layout.__name__} is not an array")
        path = f"{view.path}_{key}".lstrip("_") if not isinstance(key, Opaque) else view.path
        return kind, apply("add", view.term, offset), path

    def read(self, view: object, key: object) -> object:
        kind, address, path = self._part(view, static(key))
        if isinstance(kind, type):
            return self._view(kind, Number(address, int), path)
        if type(kind) is self._runtime.get("Pointer"):
            return self._view(vars(kind)["target"](), self._load("<i", address, path), path)
        return self._load(self._code(kind), address, path)

    def write(self, view: object, key: object, value: object) -> None:
        kind, address, path = self._part(view, static(key))
        self._store(self._code(kind), address, value, path)

    def _code(self, kind: object) -> str:
        cells = kind if isinstance(kind, _Cells) else self.stand_in(kind)
        if isinstance(kind, type):
            raise Unmodelled("a whole structure or array is assigned")
        return cells.code if isinstance(cells, _Cells) else "<i"

    def _bytes(self) -> mmap.mmap:
        memory = self._runtime["memory"]
        assert isinstance(memory, mmap.mmap)
        return memory

    def _place(self, code: str, address: Term, path: str) -> tuple[int, int]:
        """The word that holds the cell, and how many bits into it the cell starts."""
        if address.range.low != address.range.high:
            raise UnknownAddress(address)
        start = address.range.low & number(self._runtime["MASK"]).term.detail
        if start % struct.calcsize(code):
            raise Unmodelled(f"the address {start} is not aligned")
        word = start - start % 4
        if path and word not in self._facts.names:
            is_taken = path in self._facts.names.values()
            self._facts.names[word] = f"{path}_{word}" if is_taken else path
        if code == "<f":
            self._facts.floats.add(word)
        return word, 8 * (start - word)

    def _word(self, address: int) -> Term:
        """A float if anything reads or writes it as one, and otherwise an i32."""
        facts, is_float = self._facts, address in self._facts.floats
        (first,) = struct.unpack_from("<f" if is_float else "<i", self._bytes(), address)
        if address not in facts.written and (first or not facts.takes_inputs):
            value = self._work.variables.constant(facts.name(address), first)
        elif not self._work.heap.owns(self._words):
            raise Unmodelled("a helper that reads changing memory has to be inlined")
        else:
            start = self._start(address, first)
            value = self._words.get(_Word(address, facts), UNBOUND)
            value = self._run.spread(lambda one: start if one is UNBOUND else one, value)
        term = number(self._run.spread(partial(_stored_as, is_float), value)).term
        return build.convert(term, "f32") if is_float else term

    def _start(self, address: int, first: float) -> Number:
        if address not in self._starts:
            sort: Sort = "f32" if isinstance(first, float) else "int"
            bounds = ANY_FLOAT if sort == "f32" else INT32
            local = Local(self._facts.name(address), sort, bounds, values=(constant(first, sort),))
            self._facts.starts[local] = address
            self._starts[address] = _as_python(local.term())
        return self._starts[address]

    def _load(self, code: str, address: Term, path: str) -> object:
        if address.range.low != address.range.high:
            return self._load_from_table(code, address, path)
        word, shift = self._place(code, address, path)
        term = self._word(word)
        if code != "<f":
            term = build.bits_of(term) if term.sort == "f32" else term
            low = apply("shr", term, constant(shift))
            term = build.wrap(low, 8 * struct.calcsize(code), signed=code.islower())
        loaded = _as_python(term)
        return value_of(loaded.term, loaded.kind)

    def _load_from_table(self, code: str, address: Term, path: str) -> object:
        low, high, size = address.range.low, address.range.high, struct.calcsize(code)
        if high - low > _LONGEST_TABLE or not _is_multiple(address, size):
            raise UnknownAddress(address)
        low += -low % size
        items = [self._load(code, constant(at), "") for at in range(low, high + 1, size)]
        self._work.variables.label(path or "table", items)
        offset = apply("sub", address, constant(low))
        return self._run.select(items, apply("floordiv", offset, constant(size)))

    def _store(self, code: str, address: Term, value: object, path: str = "") -> None:
        word, shift = self._place(code, address, path)
        self._facts.written.add(word)
        term = number(self._run.call(bits.f32 if code == "<f" else int, value)).term
        if struct.calcsize(code) < 4:
            mask = (1 << 8 * struct.calcsize(code)) - 1 << shift
            rest = apply("and", number(self._load("<i", constant(word), "")).term, constant(~mask))
            term = apply(
                "or", rest, apply("and", apply("shl", term, constant(shift)), constant(mask))
            )
        stored = _stored_as(
            word in self._facts.floats, Number(term, float if code == "<f" else int)
        )
        self._work.heap.before_store(self._words)
        name = _Word(word, self._facts)
        self._words[name] = self._work.variables.settled(str(name), stored)

    def _fill(self, destination: object, byte: object, length: object) -> int:
        word = apply("mul", apply("and", number(byte).term, constant(0xFF)), constant(0x0101_0101))
        for address in self._addresses(destination, length):
            self._store("<i", address, Number(word, int))
        return 0

    def _copy(self, destination: object, source: object, length: object) -> int:
        words = [self._load("<i", address, "") for address in self._addresses(source, length)]
        for address, word in zip(self._addresses(destination, length), words, strict=True):
            self._store("<i", address, word)
        return 0

    @staticmethod
    def _addresses(start: object, length: object) -> list[Term]:
        size = static(length)
        if not isinstance(size, int) or size % 4 or not 0 <= size <= _LONGEST_TABLE:
            raise Unmodelled("a block of memory whose length is not a few whole words")
        return [apply("add", number(start).term, constant(at)) for at in range(0, size, 4)]


@dataclass(frozen=True)
class _Word:
    """The key of a word, which also names the variables that hold it."""

    address: int
    facts: MemoryFacts = field(compare=False)

    def __str__(self) -> str:
        return self.facts.name(self.address)


def _as_python(term: Term) -> Number:
    return Number(term, int) if term.sort == "int" else Number(build.convert(term, "f64"), float)


def _stored_as(is_float: bool, value: object) -> object:
    """The same word as a float or as an i32."""
    term = number(value).term
    if term.sort == "int":
        stored = _as_python(build.from_bits(term, "f32") if is_float else build.wrap(term))
    else:
        single = build.convert(term, "f32")
        stored = _as_python(single if is_float else build.wrap(build.bits_of(single)))
    return value_of(stored.term, stored.kind)


def _is_multiple(term: Term, size: int) -> bool:
    """Whether it is plain to see that an integer is a multiple of this power of two."""
    if term.range.low == term.range.high or size == 1:
        return bool(term.range.low % size == 0)
    if term.op == "shl":
        return bool(1 << max(term.args[1].range.low, 0) >= size)
    parts = [_is_multiple(arg, size) for arg in term.args if arg.sort == "int"]
    return (
        any(parts)
        if term.op in ("mul", "and")
        else term.op in ("add", "sub", "wrap") and all(parts)
    )
