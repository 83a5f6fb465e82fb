"""JavaScript's objects: reading and writing their properties and elements."""

import math
import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from itertools import count

from samebits.ir.statements import FaultKind
from samebits.ports.languages.managed import tree
from samebits.ports.languages.managed.flow import Flow
from samebits.ports.languages.managed.javascript import buffers
from samebits.ports.languages.managed.javascript.buffers import Buffer, View
from samebits.ports.languages.managed.javascript.operators import Operators, bigint
from samebits.ports.languages.managed.scalars import (
    arithmetic,
    constant,
    convert,
    is_within,
    known,
    whole_of,
)
from samebits.ports.languages.managed.signatures import Key, Wishes
from samebits.ports.languages.managed.translator import Scope
from samebits.ports.languages.managed.values import (
    ABSENT,
    BIGINT,
    BOOLEAN,
    DOUBLE,
    FLOAT,
    INT,
    LENGTH,
    LONG,
    NULL,
    UINT,
    ULONG,
    UNDEFINED,
    Cell,
    Choice,
    Instance,
    Kind,
    ManagedValue,
    Opaque,
    Scalar,
    Text,
    describe,
)

_WHOLE_NUMBER = re.compile(r"0|-?[1-9][0-9]{0,14}")
"""As a key, such a string and its number are one. A longer number may print in another way."""
LONGEST_ARRAY = 1 << 20
_INHERITED = frozenset(
    {
        *("constructor", "hasOwnProperty", "isPrototypeOf", "propertyIsEnumerable"),
        *("toLocaleString", "toString", "valueOf", "__proto__", "__defineGetter__"),
        *("__defineSetter__", "__lookupGetter__", "__lookupSetter__"),
    }
)
"""What every real object inherits, and ours do not."""


@dataclass(eq=False)
class Closure(Instance):
    """A function or a class."""

    routine: tree.Routine | None = None
    scope: Scope = field(default_factory=Scope)
    definition: tree.ClassLiteral | None = None
    native: Callable[[Sequence[ManagedValue]], ManagedValue] | None = None
    is_native_class: bool = False


@dataclass(eq=False)
class Builtin(Instance):
    """An object such as `Math`, whose real self has more properties."""

    name: str = ""


class Objects:
    def __init__(self, flow: Flow, operators: Operators, wishes: Callable[[], Wishes]) -> None:
        self.flow, self.operators, self.wishes = flow, operators, wishes
        self.methods: dict[str, Instance] = {}
        """The library's methods of an `Array`, a `TypedArray` and a `DataView`."""

    def numeric(self, value: ManagedValue) -> Scalar:
        """ToNumeric: a number or a BigInt."""

        def of(option: ManagedValue) -> ManagedValue:
            if isinstance(option, Scalar):
                return self.operators.number(option) if option.kind is BOOLEAN else option
            if option not in (UNDEFINED, NULL):
                self.flow.refuse(f"{describe(option)} in the place of a number")
            return constant(0 if option is NULL else math.nan, DOUBLE)

        result = self.flow.each(value, of)
        if not isinstance(result, Scalar):
            self.flow.refuse("a value that is a number or a BigInt, as the inputs decide,")
        return result

    def number(self, value: ManagedValue) -> Scalar:
        if (result := self.numeric(value)).kind is BIGINT:
            self.flow.stop(FaultKind.EXCEPTION, "it uses a BigInt as a number")
        return result

    def count(self, value: ManagedValue) -> int:
        """A length or an offset, which must be known."""
        number = known(value) if isinstance(value, Scalar) and value.kind is not BIGINT else None
        if number is None or not 0 <= number <= LONGEST_ARRAY or number != int(number):
            self.flow.refuse("a length or an offset that is not a small, known whole number")
        return int(number)

    def length(self, owner: ManagedValue) -> int:
        self.wishes().ask(owner, LENGTH)
        if isinstance(owner, View) and owner.kind:
            return owner.length
        if not isinstance(owner, Instance) or not owner.is_array:
            self.flow.refuse(f"{describe(owner)} in the place of an array")
        return self.count(self.flow.read(owner.cells[LENGTH]))

    def elements(self, owner: ManagedValue) -> list[ManagedValue]:
        options = owner.options if isinstance(owner, Choice) else [owner]
        if len(lengths := set(map(self.length, options))) > 1:
            self.flow.refuse("an array whose length the inputs decide")
        return [self.get(owner, index) for index in range(lengths.pop())]

    def key(self, value: ManagedValue) -> Key | Scalar:
        """A name, a known index, or an index that the inputs decide."""
        if isinstance(value, Text):
            is_index = _WHOLE_NUMBER.fullmatch(value.text)
            if value.text.startswith("#"):
                self.flow.refuse(f"the key {value.text}")
            return int(value.text) if is_index else value.text
        if not isinstance(value, Scalar) or value.kind is not DOUBLE:
            self.flow.refuse(f"{describe(value)} as a key")
        if value.word is None:
            return value
        if (index := known(value)) is None or not _WHOLE_NUMBER.fullmatch(f"{index + 0.0:.17g}"):
            self.flow.refuse("an index that is not a whole number of at most 15 digits")
        return int(index)

    def get(self, owner: ManagedValue, key: Key | Scalar) -> ManagedValue:
        if isinstance(owner, Opaque):
            return owner
        return self.flow.each(owner, lambda option: self._get(option, key))

    def _get(self, owner: ManagedValue, key: Key | Scalar) -> ManagedValue:
        flow = self.flow
        if isinstance(key, Scalar):
            index, positions = self._index(owner, key)
            if isinstance(owner, View) and owner.kind:
                stored = [self._load(owner, each) for each in positions]
                return self.loaded(flow.pick(index, stored))
            return flow.pick(index, [self._get(owner, each) for each in positions])
        is_array = isinstance(owner, View) or (isinstance(owner, Instance) and owner.is_array)
        if key == LENGTH or (key == "length" and (is_array or isinstance(owner, Scalar))):
            return constant(self.length(owner), DOUBLE)
        if isinstance(owner, View):
            return self._of_view(owner, key)
        if isinstance(owner, Buffer) and key == "byteLength":
            return constant(owner.size, DOUBLE)
        if owner in (UNDEFINED, NULL):
            flow.stop(FaultKind.EXCEPTION, f"it reads a property of {describe(owner)}")
        if not isinstance(owner, Instance):
            self.wishes().ask(owner, LENGTH if key in self.methods["Array"].cells else key)
            flow.refuse(f"the property {key} of {describe(owner)}")
        value = flow.read(owner.cells[key]) if key in owner.cells else ABSENT
        if isinstance(value, Choice) and ABSENT in value.options:
            return flow.each(value, lambda v: self._inherited(owner, key) if v is ABSENT else v)
        return self._inherited(owner, key) if value is ABSENT else value

    def _inherited(self, owner: Instance, key: Key) -> ManagedValue:
        self.wishes().ask(owner, key)
        if isinstance(owner.family, Instance):
            return self._get(owner.family, key)
        if owner.is_array and isinstance(key, str):
            return self._get(self.methods["Array"], key)
        if isinstance(owner, Builtin):
            self.flow.refuse(f"{owner.name}.{key}")
        if isinstance(owner, Closure) or key in _INHERITED:
            self.flow.refuse(f"the property {key}")
        return UNDEFINED

    def _of_view(self, view: View, key: Key) -> ManagedValue:
        if isinstance(key, int) and view.kind:
            if not 0 <= key < view.length:
                self.wishes().ask(view, key)
                return UNDEFINED
            return self.loaded(self._load(view, key))
        if key == "buffer":
            return view.buffer
        return self._get(self.methods["TypedArray" if view.kind else "DataView"], key)

    def _load(self, view: View, index: int) -> Scalar:
        assert view.kind
        offset = view.offset + index * view.kind.type.size
        return buffers.load(self.flow, view.buffer, offset, view.kind)

    def loaded(self, element: ManagedValue) -> Scalar:
        """A typed array's element as the program sees it."""
        assert isinstance(element, Scalar)
        if element.kind in (LONG, ULONG):
            return bigint(element)
        if element.kind.type.is_float:
            return convert(element, DOUBLE, self.flow.at)
        return self.operators.number(element)

    def stored(self, value: ManagedValue, kind: Kind) -> Scalar:
        if kind in (LONG, ULONG):
            if (wide := self.numeric(value)).kind is not BIGINT:
                self.flow.refuse("a number in an array of BigInts")
            return convert(wide, kind, self.flow.at)
        number = self.number(value)
        if kind not in (FLOAT, DOUBLE):
            number = self.operators.int32(number)
        return replace(convert(number, kind, self.flow.at), bounds=None, whole=None)

    def _index(self, owner: ManagedValue, number: Scalar) -> tuple[Scalar, range]:
        """The positions that an unknown index may mean, and which of them it does."""
        flow, length = self.flow, self._table_length(owner)
        outside = FaultKind.UNTRANSLATED, "an index that is outside its array is not modelled"
        if (whole := whole_of(number)) is None:
            number = flow.computed(number)
            whole = flow.computed(convert(number, INT, None))
            flow.stop_if(arithmetic("!=", convert(whole, DOUBLE, None), number, None), *outside)
        low, high = whole.bounds or INT.limits
        positions = range(max(low, 0), min(high + 1, length))
        if not positions:
            flow.stop(*outside)
        if not is_within(whole.bounds, (0, length - 1)):
            unsigned = convert(whole, ULONG if whole.kind is LONG else UINT, None)
            flow.stop_if(arithmetic(">=", unsigned, length, None), *outside)
        index = convert(whole, INT, None)
        return arithmetic("-", index, positions[0], None) if positions[0] else index, positions

    def _table_length(self, owner: ManagedValue) -> int:
        """An object with the keys 0, 1, 2 and so on may stand for an array."""
        if isinstance(owner, Instance) and not owner.is_array and 0 in owner.cells:
            return next(index for index in count() if index not in owner.cells)
        return self.length(owner)

    def cell(self, owner: Instance, key: Key) -> Cell:
        if key not in owner.cells:
            owner.cells[key] = replace(owner.birth)
        return owner.cells[key]

    def set(self, owner: ManagedValue, key: Key | Scalar, value: ManagedValue) -> ManagedValue:
        value = self.flow.named(value)

        def write(option: ManagedValue) -> ManagedValue:
            if isinstance(option, View) and option.kind and not isinstance(key, str):
                self._set_element(option, key, self.stored(value, option.kind))
            elif not isinstance(option, Instance):
                self.wishes().ask(option, LENGTH if isinstance(key, Scalar) else key)
                self.flow.refuse(f"a change to {describe(option)} of this kind")
            elif isinstance(key, Scalar):
                index, positions = self._index(option, key)
                self.flow.store_at(index, [self.cell(option, each) for each in positions], value)
            else:
                self._set_property(option, key, value)
            return UNDEFINED

        self.flow.each(owner, write)
        return value

    def _set_property(self, owner: Instance, key: Key, value: ManagedValue) -> None:
        flow = self.flow
        is_special = isinstance(owner, Closure) and key in ("name", "length")
        is_index = isinstance(key, int) and 0 <= key < LONGEST_ARRAY
        if key == "__proto__" or is_special or (owner.is_array and not is_index):
            flow.refuse(f"a change to the property {key}")
        holder: object = owner
        while isinstance(holder, Instance):
            held = holder.cells[key].value if key in holder.cells else None
            if isinstance(held, Opaque) and held.is_trap:
                flow.refuse(held.what)
            if holder is not owner and holder.birth.frozen:
                flow.refuse(holder.birth.frozen)
            holder = holder.family
        if key not in owner.cells:
            self.wishes().ask(owner, key)
        if owner.is_array and int(key) >= self.count(flow.read(owner.cells[LENGTH])):
            flow.write(owner.cells[LENGTH], constant(int(key) + 1, INT))
        flow.write(self.cell(owner, key), value)

    def _set_element(self, view: View, key: int | Scalar, element: Scalar) -> None:
        flow, size = self.flow, element.kind.type.size
        if isinstance(key, Scalar):
            index, positions = self._index(view, key)
            index, element = flow.computed(index), flow.computed(element)
            for order, position in enumerate(positions):
                is_here = arithmetic("==", index, order, None)
                new = flow.pick(is_here, [element, self._load(view, position)])
                assert isinstance(new, Scalar)
                buffers.store(flow, view.buffer, view.offset + position * size, new)
        elif 0 <= key < view.length:
            buffers.store(flow, view.buffer, view.offset + key * size, element)
        else:
            self.wishes().ask(view, key)

    def own(self, owner: ManagedValue) -> dict[Key, ManagedValue]:
        """The properties that a spread copies."""
        if type(owner) is not Instance or owner.is_array:
            self.flow.refuse(f"the properties of {describe(owner)} of this kind")
        held = {key: self.flow.read(cell) for key, cell in owner.cells.items()}
        if any(isinstance(each, Choice) and ABSENT in each.options for each in held.values()):
            self.flow.refuse("an object whose properties the inputs decide")
        return {
            key: value
            for key, value in held.items()
            if value is not ABSENT and not str(key).startswith("#")
        }
