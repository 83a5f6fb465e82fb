"""What can be said about a word without running the code: the domain of `dataflow`.

A value is a base, plus a constant offset, plus unknown multiples of some strides. So a constant is
`NUMBER + k`, a local's address is `FRAME + k`, and `&ps->events[i]` is `ps + 112` with stride 4.
"""

from typing import NamedTuple

from samebits.decompile.layouts import ArrayOf, DataType
from samebits.qvm.analysis.names import Names
from samebits.qvm.opcodes import signed


class Base(NamedTuple):
    rank: int
    """In a sum, the operand of higher rank is the pointer and the other is the index."""
    label: str = ""
    target: DataType | None = None
    """What it points to, if a names file says."""


UNTYPED_RANK, TYPED_RANK = 1, 3
NUMBER, FRAME = Base(0), Base(2)


class AbstractValue(NamedTuple):
    base: Base
    offset: int = 0
    strides: frozenset[int] = frozenset()

    @property
    def constant(self) -> int | None:
        return self.offset if self.base is NUMBER and not self.strides else None

    @property
    def is_untyped(self) -> bool:
        return self.base.rank == UNTYPED_RANK

    def __str__(self) -> str:
        """For an address without a name: `[?+520]+184` is 184 past a pointer found at 520."""
        return f"{self.base.label or '?'}{self.offset:+}"


_BYTES = frozenset({1})
UNKNOWN = AbstractValue(Base(UNTYPED_RANK))
INTEGER = AbstractValue(NUMBER, 0, _BYTES)
"""Some number that is not a pointer."""


def pointer_to(target: DataType, label: str) -> AbstractValue:
    return AbstractValue(Base(TYPED_RANK, label, target))


def found_at(address: AbstractValue) -> AbstractValue:
    """A word without a type. The offset that it was found at often tells a reader what it is."""
    if address.is_untyped and address.offset:
        return AbstractValue(Base(UNTYPED_RANK, f"[?{address.offset:+}]"))
    return UNKNOWN


def scaled(stride: int | None) -> AbstractValue:
    """An index times `stride`."""
    return AbstractValue(NUMBER, 0, frozenset({stride})) if stride else INTEGER


def add(first: AbstractValue, second: AbstractValue) -> AbstractValue:
    if first.base.rank < second.base.rank:
        first, second = second, first
    strides = first.strides
    if second.strides or second.base is not NUMBER:
        strides |= second.strides or _BYTES
    return AbstractValue(first.base, signed(first.offset + second.offset), strides)


def subtract(first: AbstractValue, second: AbstractValue) -> AbstractValue:
    if second.base is not NUMBER:
        return INTEGER
    return add(first, AbstractValue(NUMBER, -second.offset, second.strides))


def merge(old: AbstractValue, new: AbstractValue, names: Names) -> AbstractValue | None:
    """What holds on both paths, or None. A pointer that walks an array keeps its field."""
    if old == new:
        return old
    if old.base.target is not None and old.base.target == new.base.target:
        step = old.base.target.size
        base = old.base if old.base == new.base else Base(TYPED_RANK, "", old.base.target)
    elif old.base is NUMBER and new.base is NUMBER:
        array = names.global_holding(old.offset)
        if not array or not isinstance(array.type, ArrayOf):
            return None
        if not array.address <= new.offset <= array.address + array.size:
            return None
        step, base = array.type.element.size, NUMBER
    else:
        return None
    if (old.offset - new.offset) % step:
        return None
    walked = {step} if old.offset != new.offset else set()
    return AbstractValue(base, old.offset, old.strides | new.strides | walked)
