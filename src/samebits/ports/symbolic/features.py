"""The list of Python's values and class features that the model accepts.

Python lets a class change what nearly any operation means, so a list of dangerous features would
never be complete. The model works the other way round, with two gates.

`admit` sees every value that comes from outside the run: a global, an attribute, a default, or the
result of a library call. It accepts only the types below, matched exactly and not by subclass, and
classes whose every special member is one that the model knows.

`is_inert` guards every computation that is left to Python itself. Operating on an inert value
cannot run any code of the user's, so nothing happens that the model did not follow.
"""

import abc
import builtins
import ctypes
import enum
import functools
import math
import struct
import sys
from collections.abc import Iterable, Iterator
from types import (
    BuiltinFunctionType,
    EllipsisType,
    FunctionType,
    GetSetDescriptorType,
    MemberDescriptorType,
    MethodType,
    ModuleType,
    NoneType,
    NotImplementedType,
    SimpleNamespace,
    UnionType,
)
from typing import Generic

import numpy as np

from samebits.ports.symbolic.values import SORTS, UNBOUND, Opaque, describe
from samebits.symbolic.terms import Unmodelled

CACHED_FUNCTION = type(functools.cache(len))
_INERT_TYPES = frozenset(
    {*SORTS, NoneType, NotImplementedType, EllipsisType, str, bytes, range, UnionType}
    | {struct.Struct, np.finfo, np.iinfo, type(sys.float_info)}
)
_CODE_TYPES = frozenset(
    {FunctionType, BuiltinFunctionType, CACHED_FUNCTION, ModuleType, np.ufunc, type(np.clip)}
)
_METACLASSES = (type, enum.EnumType, abc.ABCMeta, type(ctypes.c_float), type(np.dtype))

_BINARY_OPERATORS = (
    *("add", "sub", "mul", "truediv", "floordiv", "mod", "pow"),
    *("and", "or", "xor", "lshift", "rshift"),
)
_OPERATOR_METHODS = frozenset(
    {f"__{side}{name}__" for name in _BINARY_OPERATORS for side in ("", "r")}
    | {"__neg__", "__pos__", "__invert__"}
)
FOLLOWED_METHODS = _OPERATOR_METHODS.union(
    ("__init__", "__post_init__", "__call__", "__getitem__", "__iter__")
)
"""The special methods that the model calls where Python would."""
_UNUSED_METHODS = frozenset(
    {f"__i{name}__" for name in _BINARY_OPERATORS}
    | {"__eq__", "__ne__", "__lt__", "__le__", "__gt__", "__ge__", "__hash__", "__bool__"}
    | {"__len__", "__setitem__", "__contains__", "__abs__", "__float__", "__int__", "__matmul__"}
    | {"__repr__", "__str__", "__format__", "__getstate__", "__setstate__", "__replace__"}
)
"""A class may have these, because the model refuses every operation that would call one."""
_BOOKKEEPING = frozenset(
    {"__module__", "__qualname__", "__doc__", "__firstlineno__", "__static_attributes__"}
    | {"__annotations__", "__annotate_func__", "__annotations_cache__", "__match_args__"}
    | {"__classdictcell__"}
    | {"__slots__", "__dataclass_fields__", "__dataclass_params__", "__slotnames__"}
    | {"__orig_bases__", "__parameters__", "__type_params__"}
)
"""What Python and `dataclass` note in a class. None of it changes what an operation does."""
_NAMED_TUPLE_METHODS = _OPERATOR_METHODS | {"__repr__", "__getnewargs__", "__replace__"}
_ENUM_BASES = (
    *(object, int, str, enum.Enum, enum.ReprEnum),
    *(enum.IntEnum, enum.StrEnum, enum.Flag, enum.IntFlag),
)
_EXCEPTIONS = (
    *(Exception, ArithmeticError, ZeroDivisionError, OverflowError, FloatingPointError),
    *(LookupError, KeyError, IndexError, RuntimeError, NotImplementedError),
    *(ValueError, TypeError, AssertionError, struct.error),
)
"""Those whose constructor takes any arguments, and to which Python gives no meaning of its own."""
_MADE_AT_RUN_TIME = 1 << 9
"""CPython's Py_TPFLAGS_HEAPTYPE, which the class of every `class` statement has."""
_NUMPY_ALIASES = {"abs": "absolute", "mod": "remainder", "true_divide": "divide"}


def admit(value: object, seen: dict[int, object]) -> None:
    """Refuse a value unless it and all that it holds are listed. `seen` is those that passed."""
    kind = type(value)
    if type(kind) not in _METACLASSES:
        raise Unmodelled(f"the metaclass of {kind.__name__} is not modelled")
    if kind in _INERT_TYPES or kind in _CODE_TYPES or id(value) in seen:
        return
    seen[id(value)] = value
    try:
        for part in _parts(value):
            admit(part, seen)
        if isinstance(value, dict | set | frozenset):
            require_inert(*value)  # Every look-up compares keys.
    except Unmodelled:
        del seen[id(value)]
        raise


def _parts(value: object) -> Iterable[object]:
    # Only `type` is safe to ask here: `isinstance` would consult a `__class__` of the user's.
    kind = type(value)
    if issubclass(kind, type):
        if kind not in _METACLASSES:
            raise Unmodelled(f"the metaclass {kind.__name__} is not modelled")
    elif kind not in _HOLDERS and not issubclass(kind, Opaque | np.dtype):
        require_plain_class(kind)
    match value:
        case np.ndarray() if value.dtype.type not in SORTS or not value.dtype.isnative:
            raise Unmodelled(f"an array of {value.dtype} is not modelled")
        case list() | tuple() | set() | frozenset():
            return value
        case dict():
            return [*value, *value.values()]
        case functools.partial():
            return value.func, value.args, value.keywords
        case MethodType():
            return value.__func__, value.__self__
        case slice():
            return value.start, value.stop, value.step
    return ()


_HOLDERS = (
    *(list, tuple, dict, set, frozenset, slice, np.ndarray),
    *(functools.partial, MethodType, SimpleNamespace),
)


def is_inert(value: object) -> bool:
    """Of an admitted value: whether it is constant data, with no code of the user's attached."""
    if type(value) in _INERT_TYPES or isinstance(value, np.ndarray | np.dtype | enum.Enum | type):
        return True
    if isinstance(value, slice):
        return is_inert((value.start, value.stop, value.step))
    if isinstance(value, dict):
        return is_inert(list(value.items()))
    if isinstance(value, list | tuple | set | frozenset):
        has_operators = not _OPERATOR_METHODS.isdisjoint(_own_members(type(value)))
        return not has_operators and all(map(is_inert, value))
    return False


def require_inert(*values: object) -> None:
    for value in values:
        if not is_inert(value):
            raise Unmodelled(f"this use of {describe(value)} is not modelled")


def is_comparable(value: object) -> bool:
    """Inert, and without what a container would compare by identity: a NaN or an array."""
    if isinstance(value, list | tuple | set | frozenset):
        return all(map(is_comparable, value))
    if isinstance(value, dict):
        return is_comparable(list(value.items()))
    return is_inert(value) and not isinstance(value, np.ndarray) and bool(value == value)


def require_key(key: object) -> None:
    if not is_comparable(key):
        raise Unmodelled(f"{describe(key)} as a key is not modelled unless it is a plain constant")


def is_special(name: str) -> bool:
    return name.startswith("__") and name.endswith("__")


def is_builtin_class(kind: type) -> bool:
    return kind in _INERT_TYPES or kind in _HOLDERS or issubclass(kind, np.dtype)


def class_member(kind: type, name: str) -> object:
    """What a class or its bases hold under a name, without running anything. Or UNBOUND."""
    return next((vars(base)[name] for base in kind.__mro__ if name in vars(base)), UNBOUND)


def is_descriptor(member: object) -> bool:
    hooks = ("__get__", "__set__", "__delete__")
    return any(class_member(type(member), hook) is not UNBOUND for hook in hooks)


def _own_members(kind: type) -> set[str]:
    return {name for base in kind.__mro__ if not is_builtin_class(base) for name in vars(base)}


def _special_members(kind: type, known: Iterable[object]) -> Iterator[tuple[type, str, object]]:
    """Those that could change an operation, in the class and in each base that is not `known`."""
    for base in kind.__mro__:
        if base in known:
            continue
        if not _is_written_in_python(base):
            what = "the type" if base is kind else f"{kind.__name__}, a subclass of"
            raise Unmodelled(f"{what} {base.__name__} is not modelled")
        for name, member in vars(base).items():
            is_storage = type(member) is GetSetDescriptorType
            is_hook = is_special(name) or name == "_missing_"
            if is_hook and name not in _BOOKKEEPING and not is_storage:
                yield base, name, member


def _is_written_in_python(kind: type) -> bool:
    """An extension may make a class at run time too, but its `__new__` is then compiled."""
    is_compiled = getattr(vars(kind).get("__new__"), "__self__", None) is kind
    return bool(kind.__flags__ & _MADE_AT_RUN_TIME) and not is_compiled


def require_plain_class(kind: type) -> None:
    """Accept a plain class or dataclass, a named tuple, or an enum, with listed members only."""
    known: tuple[object, ...]
    if type(kind) is enum.EnumType:
        known, is_listed = _ENUM_BASES, _suits_an_enum
    elif type(kind) is not type:
        raise Unmodelled(f"the metaclass of {kind.__name__} is not modelled")
    elif is_named_tuple(kind):
        known, is_listed = (object, tuple), _suits_a_named_tuple
    else:
        known, is_listed = (object, Generic), _suits_a_record
    for base, name, member in _special_members(kind, known):
        if not is_listed(base, name, member):
            raise Unmodelled(f"{name} of the class {base.__name__} is not modelled")


def _suits_a_record(base: type, name: str, member: object) -> bool:
    if name in ("__setattr__", "__delattr__"):
        return is_frozen(base) and is_generated(member)
    return name in _UNUSED_METHODS or (name in FOLLOWED_METHODS and type(member) is FunctionType)


def _suits_a_named_tuple(base: type, name: str, member: object) -> bool:
    if name == "__new__":
        return isinstance(member, staticmethod) and is_generated(member.__func__)
    return name in _NAMED_TUPLE_METHODS and type(member) is FunctionType


def _suits_an_enum(base: type, name: str, member: object) -> bool:
    """Making an enum copies methods of `enum`'s own classes into it."""
    copied = (vars(library).get(name, UNBOUND) for library in _ENUM_BASES)
    function = member.__func__ if isinstance(member, staticmethod) else member
    return name in ("__init__", "__new_member__") or any(
        member is each or function is getattr(each, "__func__", UNBOUND) for each in copied
    )


def is_named_tuple(kind: type) -> bool:
    return issubclass(kind, tuple) and class_member(kind, "_fields") is not UNBOUND


def is_frozen(kind: type) -> bool:
    return bool(getattr(class_member(kind, "__dataclass_params__"), "frozen", False))


def is_generated(member: object) -> bool:
    """Whether `dataclass` or `namedtuple` wrote this method, so that it has no source."""
    return type(member) is FunctionType and member.__code__.co_filename == "<string>"


def is_slot(member: object, name: str) -> bool:
    return type(member) is MemberDescriptorType and member.__name__ == name


def exception_class(value: object) -> type[Exception]:
    """A class that `raise` may name: a listed one, or a subclass that adds no special member."""
    if type(value) is not type or not issubclass(value, Exception):
        raise Unmodelled(f"raising {describe(value)} is not modelled")
    for base, name, _ in _special_members(value, (*_EXCEPTIONS, BaseException, object)):
        if name not in ("__str__", "__repr__"):
            raise Unmodelled(f"{name} of the exception {base.__name__} is not modelled")
    return value


def require_genuine_libraries() -> None:
    """The model itself computes with `math`, NumPy and the builtins, so they must be unpatched."""
    numeric = ("abs", "min", "max", "sum", "round", "pow", "divmod", "int", "float", "bool")
    sequences = ("len", "range", "zip", "map", "enumerate", "reversed", "list", "tuple", "dict")
    checked: dict[ModuleType, Iterable[str]] = {
        builtins: (*numeric, *sequences, "all", "any", "isinstance", "type", "getattr"),
        math: [name for name, value in vars(math).items() if callable(value) and name[0] != "_"],
        struct: ("pack", "unpack"),
        np: [name for name, value in vars(np).items() if name in _MODELLED_UFUNCS],
    }
    for module, names in checked.items():
        for name in names:
            value = vars(module)[name]
            is_compiled = type(value) in (BuiltinFunctionType, np.ufunc, type)
            if not is_compiled or value.__name__ not in (name, _NUMPY_ALIASES.get(name)):
                raise Unmodelled(f"{module.__name__}.{name} has been replaced")


_MODELLED_UFUNCS = (
    *("add", "subtract", "multiply", "divide", "mod", "floor_divide", "fmod", "square", "sqrt"),
    *("abs", "fabs", "negative", "copysign", "sign", "minimum", "maximum"),
    *("floor", "ceil", "trunc", "rint", "isnan", "isinf", "isfinite"),
)
