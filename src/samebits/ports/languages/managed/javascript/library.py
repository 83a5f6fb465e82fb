"""The functions of JavaScript's library that cannot be written in JavaScript. See `library.js`."""

import math
from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial, reduce

from samebits.bits.softfloat import Rounding
from samebits.ir.operators import Operator
from samebits.ir.statements import FaultKind
from samebits.ports.languages.managed import scalars
from samebits.ports.languages.managed.javascript import buffers
from samebits.ports.languages.managed.javascript.buffers import ELEMENTS, Buffer, View
from samebits.ports.languages.managed.javascript.objects import Builtin, Closure, Objects
from samebits.ports.languages.managed.scalars import constant, convert, operate, truth, whole_of
from samebits.ports.languages.managed.signatures import AS_BIGINT
from samebits.ports.languages.managed.values import (
    ABSENT,
    BIGINT,
    BOOLEAN,
    BYTE,
    DOUBLE,
    FLOAT,
    LONG,
    UINT,
    UNDEFINED,
    Choice,
    Instance,
    Kind,
    ManagedValue,
    Scalar,
    Text,
    describe,
)

_OF_ONE = (
    *("sin", "cos", "tan", "asin", "acos", "atan", "sinh", "cosh", "tanh", "asinh", "acosh"),
    *("atanh", "exp", "expm1", "log", "log2", "log10", "log1p", "cbrt"),
)
"""The functions of one number whose last bit the standard leaves to the runtime."""
_DIRECTIONS = {"floor": Rounding.DOWN, "ceil": Rounding.UP, "trunc": Rounding.ZERO}

Arguments = Sequence[ManagedValue]
"""`this` comes first."""


def _given(arguments: Arguments, position: int) -> ManagedValue:
    return arguments[position] if position < len(arguments) else UNDEFINED


class Library:
    def __init__(self, objects: Objects) -> None:
        self.objects, self.flow, self.operators = objects, objects.flow, objects.operators

    def function(
        self, native: Callable[[Arguments], ManagedValue], *, is_class: bool = False
    ) -> Closure:
        made = Closure(self.flow.cell(ABSENT), native=native, is_native_class=is_class)
        made.birth.frozen = "a change to a function of the library"
        return made

    def names(self) -> dict[str, ManagedValue]:
        """Those that `library.js` starts with."""
        natives: dict[str, Callable[[Arguments], ManagedValue]] = {
            "$builtin": self._builtin,
            "$methods": self._methods,
            "$toNumber": self._to_number,
            "$toBigInt": self._to_bigint,
            "$asIntN": partial(self._wrapped, True),
            "$asUintN": partial(self._wrapped, False),
            "$freeze": self._freeze,
            "$print": self._print,
            "$isArray": lambda given: self.flow.each(_given(given, 1), _is_array),
            "$count": lambda given: constant(self.objects.count(given[1]), DOUBLE),
            "$like": self._like,
            "$element": self._element,
            "$none": self._none,
        }
        names: dict[str, ManagedValue] = {
            name: self.function(each) for name, each in natives.items()
        }
        classes: dict[str, Callable[[Arguments], ManagedValue]] = {
            "$newArray": self._new_array,
            "ArrayBuffer": lambda given: self.buffer(self.objects.count(_given(given, 1))),
            "DataView": partial(self._new_view, None),
            **{f"{name}Array": partial(self._new_view, kind) for name, kind in ELEMENTS.items()},
        }
        names |= {name: self.function(each, is_class=True) for name, each in classes.items()}
        for name, kind in ELEMENTS.items():
            made = names[f"{name}Array"]
            assert isinstance(made, Closure)
            for method in ("from", "of"):
                made.cells[method] = self.flow.cell(
                    self.function(partial(self._filled, kind, method))
                )
                made.cells[method].frozen = made.birth.frozen
        accessors = Builtin(self.flow.cell(ABSENT), name="DataView")
        for name, kind in ELEMENTS.items():
            for verb, access in (("get", self._view_get), ("set", self._view_set)):
                accessors.cells[verb + name] = self.flow.cell(self.function(partial(access, kind)))
        self.objects.methods["DataView"] = accessors
        return names | {
            "$math": self._math(),
            "undefined": UNDEFINED,
            "NaN": constant(math.nan, DOUBLE),
            "Infinity": constant(math.inf, DOUBLE),
        }

    def _math(self) -> Instance:
        flow, operators = self.flow, self.operators

        def ask(name: str, *numbers: Scalar) -> Scalar:
            return operators.runtime.call(f"Math.{name}", numbers, flow.at)

        def imul(a: Scalar, b: Scalar) -> Scalar:
            product = scalars.arithmetic("*", operators.int32(a), operators.int32(b), flow.at)
            return operators.number(product)

        def clz32(a: Scalar) -> Scalar:
            return operators.number(operate(Operator.CLZ, operators.int32(a), at=flow.at), (0, 32))

        functions: dict[str, tuple[int | None, Callable[..., Scalar]]] = {
            **{name: (1, partial(ask, name)) for name in _OF_ONE},
            **{name: (1, partial(self._rounded, way)) for name, way in _DIRECTIONS.items()},
            "atan2": (2, partial(ask, "atan2")),
            "hypot": (None, lambda *all: ask("hypot", *all) if all else constant(0, DOUBLE)),
            "pow": (2, operators.power),
            "sqrt": (1, lambda a: operate(Operator.FSQRT, a, at=flow.at)),
            "abs": (1, self._absolute),
            "fround": (1, lambda a: convert(convert(a, FLOAT, flow.at), DOUBLE, flow.at)),
            "imul": (2, imul),
            "clz32": (1, clz32),
            "min": (None, partial(self._extreme, True)),
            "max": (None, partial(self._extreme, False)),
        }

        def call(
            count: int | None, function: Callable[..., Scalar], given: Arguments
        ) -> ManagedValue:
            positions = range(1, len(given) if count is None else count + 1)
            return function(*(self.objects.number(_given(given, at)) for at in positions))

        made = flow.instance()
        for name, (count, function) in functions.items():
            made.cells[name] = flow.cell(self.function(partial(call, count, function)))
        return made

    def _rounded(self, direction: Rounding, value: Scalar) -> Scalar:
        return value if value.whole else scalars.rounded(value, direction, self.flow.at)

    def _absolute(self, value: Scalar) -> Scalar:
        value = self.flow.computed(value)
        result = operate(Operator.FABS, value, at=self.flow.at)
        if value.word is None and value.whole and value.whole.bounds:
            wide = convert(value.whole, LONG, None)
            negative = operate(Operator.NEG, wide, at=self.flow.at)
            size = scalars.select(scalars.arithmetic("<", wide, 0, None), negative, wide, None)
            bounds = 0, max(map(abs, value.whole.bounds))
            result.whole = replace(convert(size, scalars.kind_for(bounds), None), bounds=bounds)
        return result

    def _extreme(self, is_least: bool, *values: Scalar) -> Scalar:
        def of_two(a: Scalar, b: Scalar) -> Scalar:
            a, b = self.flow.computed(a), self.flow.computed(b)
            result = scalars.extreme(is_least, a, b, self.flow.at)
            x, y = whole_of(a), whole_of(b)
            if result.word is not None or not (x and y and x.bounds and y.bounds):
                return result
            low, high = map(min if is_least else max, x.bounds, y.bounds)
            kind = x.kind if x.kind is y.kind else LONG
            whole = scalars.extreme(is_least, convert(x, kind, None), convert(y, kind, None), None)
            return replace(result, whole=replace(whole, bounds=(low, high)))

        none = constant(math.inf if is_least else -math.inf, DOUBLE)
        return reduce(of_two, values) if values else none

    def _builtin(self, given: Arguments) -> ManagedValue:
        _, name, members, *called = given
        assert isinstance(name, Text) and isinstance(members, Instance)
        made = called[0] if called else Builtin(members.birth, name=name.text)
        assert isinstance(made, Instance)
        made.cells = members.cells
        self._freeze([UNDEFINED, members])
        return made

    def _methods(self, given: Arguments) -> ManagedValue:
        name, made = given[1], self._builtin(given)
        assert isinstance(name, Text) and isinstance(made, Instance)
        self.objects.methods[name.text] = made
        return UNDEFINED

    def _to_number(self, given: Arguments) -> ManagedValue:
        number = self.objects.numeric(given[1]) if given[1:] else constant(0, DOUBLE)
        return self.operators.from_bigint(number) if number.kind is BIGINT else number

    def _to_bigint(self, given: Arguments) -> ManagedValue:
        value = _given(given, 1)
        if not isinstance(value, Scalar):
            self.flow.refuse(f"BigInt of {describe(value)}")
        number = self.objects.numeric(value)
        return number if number.kind is BIGINT else self.operators.to_bigint(number)

    def _wrapped(self, is_signed: bool, given: Arguments) -> ManagedValue:
        bits, value = self.objects.count(_given(given, 1)), _given(given, 2)
        self.objects.wishes().ask(value, AS_BIGINT)
        if not isinstance(value, Scalar) or value.kind is not BIGINT or not 0 < bits <= 64:
            self.flow.refuse("anything but a BigInt that is cut to between 1 and 64 bits")
        return self.operators.wrapped(value, bits, is_signed=is_signed)

    def _freeze(self, given: Arguments) -> ManagedValue:
        if not isinstance(frozen := _given(given, 1), Instance):
            self.flow.refuse(f"freezing {describe(frozen)}")
        if frozen.birth.start_up and not self.flow.start_up:
            self.flow.refuse("state that is kept between calls")
        for cell in (frozen.birth, *frozen.cells.values()):
            cell.frozen = "a change to a frozen object"
        return frozen

    def _print(self, given: Arguments) -> ManagedValue:
        """Printing changes nothing, unless a format makes it call the user's `toString`."""
        has_format = any(isinstance(each, Text) and "%" in each.text for each in given[1:2])
        if has_format and any(isinstance(each, Instance | Choice) for each in given[2:]):
            self.flow.refuse("printing an object by a format")
        return UNDEFINED

    def _new_array(self, given: Arguments) -> ManagedValue:
        if len(given) == 2 and isinstance(given[1], Choice):
            self.flow.refuse("an array whose length the inputs decide")
        if len(given) != 2 or not isinstance(given[1], Scalar) or given[1].kind is not DOUBLE:
            return self.flow.array(given[1:])
        return self.flow.array([ABSENT] * self.objects.count(given[1]))

    def _like(self, given: Arguments) -> ManagedValue:
        def made(pattern: ManagedValue) -> ManagedValue:
            if isinstance(pattern, View):
                return self._new_view(pattern.kind, [UNDEFINED, given[2]])
            return self._new_array([UNDEFINED, given[2]])

        return self.flow.each(given[1], made)

    def _element(self, given: Arguments) -> ManagedValue:
        def element(owner: ManagedValue) -> ManagedValue:
            index = self.objects.count(given[2])
            held = owner.cells.get(index) if isinstance(owner, Instance) else None
            value = self.flow.read(held) if held else ABSENT
            options = value.options if isinstance(value, Choice) else [value]
            is_there = index < owner.length if isinstance(owner, View) else ABSENT not in options
            if not is_there:
                self.flow.refuse("a hole in an array")
            return self.objects.get(owner, index)

        return self.flow.each(given[1], element)

    def _none(self, given: Arguments) -> ManagedValue:
        if self.objects.length(given[1]):
            self.flow.refuse("a second argument of this method")
        return UNDEFINED

    def buffer(self, size: int) -> Buffer:
        return Buffer(size, self.flow.cell(ABSENT))

    def typed_array(self, kind: Kind, elements: Sequence[ManagedValue]) -> View:
        view = View(self.buffer(len(elements) * kind.type.size), kind, 0, len(elements))
        view.buffer.divide_for(kind)
        for cell, element in zip(view.buffer.cells, elements, strict=True):
            cell.value = self.flow.named(self.objects.stored(element, kind))
        return view

    def _filled(self, kind: Kind, method: str, given: Arguments) -> ManagedValue:
        if method == "from" and len(given) != 2:
            self.flow.refuse("`from` of a typed array with a function")
        return self.typed_array(
            kind, given[1:] if method == "of" else self.objects.elements(given[1])
        )

    def _new_view(self, kind: Kind | None, given: Arguments) -> ManagedValue:
        objects, source, size = self.objects, _given(given, 1), (kind or BYTE).type.size
        if kind and isinstance(source, Scalar) and source.word is not None:
            source, given = self.buffer(objects.count(source) * size), given[:2]
        if kind and not isinstance(source, Buffer):
            return self.typed_array(kind, objects.elements(source))
        if not isinstance(source, Buffer):
            self.flow.refuse(f"a DataView of {describe(source)}")
        offset = objects.count(given[2]) if given[2:] else 0
        reach = objects.count(given[3]) * size if given[3:] else source.size - offset
        if offset % size or reach % size or not 0 <= reach <= source.size - offset:
            self.flow.stop(FaultKind.EXCEPTION, "the view does not fit its buffer")
        source.divide_for(kind or UINT)
        return View(source, kind, offset, reach // size)

    def _view_place(
        self, kind: Kind, given: Arguments, order: ManagedValue
    ) -> tuple[Buffer, int, bool]:
        view, offset = given[0], self.objects.count(_given(given, 1))
        is_known = isinstance(order, Scalar) and order.kind is BOOLEAN and order.word is not None
        if not isinstance(view, View) or view.kind or not (order is UNDEFINED or is_known):
            self.flow.refuse("this use of a DataView")
        if offset + kind.type.size > view.length:
            self.flow.stop(FaultKind.EXCEPTION, "the offset is outside the DataView")
        return view.buffer, view.offset + offset, isinstance(order, Scalar) and bool(order.word)

    def _view_get(self, kind: Kind, given: Arguments) -> ManagedValue:
        buffer, offset, is_little = self._view_place(kind, given, _given(given, 2))
        element = buffers.load(self.flow, buffer, offset, kind)
        return self.objects.loaded(
            element if is_little else buffers.byte_swapped(self.flow, element)
        )

    def _view_set(self, kind: Kind, given: Arguments) -> ManagedValue:
        buffer, offset, is_little = self._view_place(kind, given, _given(given, 3))
        element = self.objects.stored(_given(given, 2), kind)
        element = element if is_little else buffers.byte_swapped(self.flow, element)
        buffers.store(self.flow, buffer, offset, element)
        return UNDEFINED


def _is_array(value: ManagedValue) -> ManagedValue:
    return truth(isinstance(value, Instance) and value.is_array)
