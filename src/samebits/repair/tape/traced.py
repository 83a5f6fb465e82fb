"""A number that records what is done to it, and leaves a guard when Python looks at its value."""

import math
import operator
from collections.abc import Callable
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from samebits.repair.tape.trace import Trace


class Traced:
    __slots__ = ("kind", "origin", "register", "trace", "value")
    __array_ufunc__ = None

    def __init__(
        self, trace: "Trace", register: int, value: float, kind: type, origin: int | None
    ) -> None:
        self.trace, self.register, self.value, self.kind = trace, register, value, kind
        self.origin = origin
        """The formula that gave it, if one did."""

    @property  # type: ignore[misc]
    def __class__(self) -> type:
        """So that `isinstance(x, float)` holds."""
        return self.kind

    def plain(self) -> Any:
        return self.trace.tape.current.look_at(self)

    def __getattr__(self, name: str) -> Any:
        if name.startswith("__"):
            raise AttributeError(name)
        return getattr(self.plain(), name)

    def __deepcopy__(self, _memo: object) -> "Traced":
        return self

    def __bool__(self) -> bool:
        return not self.trace.tape.current.operate("eq", self, 0)

    def __ne__(self, other: object) -> bool:
        return not self == other

    def __pos__(self) -> "Traced":
        return self

    def __divmod__(self, other: Any) -> tuple[Any, Any]:
        return operator.floordiv(self, other), operator.mod(self, other)


def unwrapped(value: Any) -> Any:
    """The value in its own type, without leaving a guard."""
    return value.kind(value.value) if type(value) is Traced else value


def _recorded(name: str, swapped: bool = False) -> Callable[..., Any]:
    def method(self: Traced, *other: Any) -> Any:
        operands = (*other, self) if swapped else (self, *other)
        return self.trace.tape.current.operate(name, *operands)

    return method


def _looking(function: Callable[..., Any], swapped: bool = False) -> Callable[..., Any]:
    def method(self: Traced, *other: Any) -> Any:
        return function(*other, self.plain()) if swapped else function(self.plain(), *other)

    return method


def _define_operators() -> None:
    methods = {"neg": _recorded("neg"), "abs": _recorded("abs")}
    for name in ("add", "sub", "mul", "truediv", "mod", "floordiv", "and_", "pow"):
        bare = name.rstrip("_")
        methods |= {bare: _recorded(name), f"r{bare}": _recorded(name, swapped=True)}
    for name in ("or_", "xor", "lshift", "rshift"):
        function, bare = getattr(operator, name), name.rstrip("_")
        methods |= {bare: _looking(function), f"r{bare}": _looking(function, swapped=True)}
    methods |= {name: _recorded(name) for name in ("lt", "le", "eq")}
    methods |= {"gt": _recorded("lt", swapped=True), "ge": _recorded("le", swapped=True)}
    lookers: list[Any] = [
        float,
        int,
        round,
        hash,
        repr,
        str,
        format,
        operator.index,
        operator.invert,
    ]
    for function in (*lookers, math.floor, math.ceil, math.trunc):
        methods[function.__name__] = _looking(function)
    for name, method in methods.items():
        setattr(Traced, f"__{name}__", method)


_define_operators()
