"""Attributes and instances, by Python's own order of lookup, for the classes that are accepted.

A property or a slot of the class comes first, then the instance's own fields, then the rest of the
class. Any other descriptor is refused when it is met.
"""

import dataclasses
import enum
import inspect
from collections import namedtuple
from types import FunctionType, MemberDescriptorType, MethodType, ModuleType, SimpleNamespace

import numpy as np

from samebits.ports.symbolic import features
from samebits.ports.symbolic.context import ModelContext
from samebits.ports.symbolic.features import class_member, is_descriptor, is_slot
from samebits.ports.symbolic.values import UNBOUND, Opaque, Record, describe
from samebits.symbolic.terms import Unmodelled

_TUPLE_FIELD = type(class_member(namedtuple("Sample", "field"), "field"))
_LAZY_PACKAGES = ("numpy", "samebits")
"""Their modules load some attributes on first use, through a `__getattr__` that we know."""


def class_of(value: object) -> type:
    return value.kind if isinstance(value, Record) else type(value)


def own_method(owner: object, name: str) -> MethodType | None:
    """A special method that the owner's class defines in Python, bound to it."""
    is_instance = isinstance(owner, Record) or not isinstance(owner, Opaque | enum.Enum | type)
    method = class_member(class_of(owner), name) if is_instance else None
    return MethodType(method, owner) if type(method) is FunctionType else None


def attribute(run: ModelContext, owner: object, name: str) -> object:
    if features.is_special(name) and name not in features.FOLLOWED_METHODS:
        raise _refusal(owner, name)
    if isinstance(owner, ModuleType):
        if name not in vars(owner) and owner.__name__.partition(".")[0] not in _LAZY_PACKAGES:
            raise _refusal(owner, name)
        return run.admit(run.natively(getattr, owner, name))
    if isinstance(owner, type):
        return _class_attribute(run, owner, name)
    if isinstance(owner, SimpleNamespace) and name in vars(owner):
        return run.admit(vars(owner)[name])
    if features.is_builtin_class(type(owner)) and not features.is_special(name):
        return run.fold(getattr, owner, name)
    if callable(owner) and not own_method(owner, "__call__"):
        raise _refusal(owner, name)
    return _instance_attribute(run, owner, name)


def _refusal(owner: object, name: str) -> Unmodelled:
    return Unmodelled(f"the attribute {name} of {describe(owner)} is not modelled")


def _class_attribute(run: ModelContext, kind: type, name: str) -> object:
    if features.is_builtin_class(kind) and not features.is_special(name):
        return run.fold(getattr, kind, name)
    features.require_plain_class(kind)
    if isinstance(kind, enum.EnumType) and name in kind.__members__:
        return kind.__members__[name]
    return _unwrapped(run, kind, name)


def _unwrapped(run: ModelContext, kind: type, name: str) -> object:
    """A member of a class, as reading it from the class gives it."""
    member = class_member(kind, name)
    if type(member) is staticmethod:
        return run.admit(member.__func__)
    if type(member) is classmethod and type(member.__func__) is FunctionType:
        return MethodType(member.__func__, kind)
    if member is UNBOUND:
        raise _refusal(kind, name)
    if is_descriptor(member) and type(member) is not FunctionType:
        raise _descriptor_refusal(kind, name)
    return run.admit(member)


def _descriptor_refusal(kind: type, name: str) -> Unmodelled:
    what = type(class_member(kind, name)).__name__
    return Unmodelled(f"{kind.__name__}.{name} is a descriptor ({what}), which is not modelled")


def _instance_attribute(run: ModelContext, owner: object, name: str) -> object:
    kind = class_of(owner)
    member = class_member(kind, name)
    if isinstance(owner, Record) and type(kind) is not type and name in owner.fields:
        return owner.fields[name]  # The value of a ctypes number.
    if type(member) is property and member.fget:
        return run.call(run.admit(member.fget), owner)
    if isinstance(owner, tuple) and type(member) is _TUPLE_FIELD:
        return getattr(owner, name)
    if isinstance(owner, enum.Enum) and member is vars(enum.Enum).get(name):
        return run.fold(getattr, owner, name)
    if type(member) is MemberDescriptorType and not isinstance(owner, Record):
        return run.admit(run.natively(getattr, owner, name))
    if _can_be_shadowed(member) or is_slot(member, name):
        if isinstance(owner, Record) and name in owner.fields:
            return owner.fields[name]
        if not isinstance(owner, Record) and name in getattr(owner, "__dict__", ()):
            return run.admit(vars(owner)[name])
    if type(member) is FunctionType:
        return MethodType(member, owner)
    return _unwrapped(run, kind, name)


def _can_be_shadowed(member: object) -> bool:
    return type(member) in (FunctionType, staticmethod, classmethod) or not is_descriptor(member)


def store_attribute(run: ModelContext, owner: object, name: str, value: object) -> None:
    if not isinstance(owner, Record):
        raise Unmodelled("the port changes something that outlives the call")
    if class_member(owner.kind, "__setattr__") is not object.__setattr__:
        raise Unmodelled(f"setting {name} on a {owner.kind.__name__} is not modelled")
    _store_field(run, owner, name, value)


def _store_field(run: ModelContext, record: Record, name: str, value: object) -> None:
    member = class_member(record.kind, name)
    if type(member) is property and member.fset:
        run.call(run.admit(member.fset), record, value)
        return
    if not is_slot(member, name):
        if not _can_be_shadowed(member):
            raise _descriptor_refusal(record.kind, name)
        if features.is_special(name) or class_member(record.kind, "__dict__") is UNBOUND:
            raise _refusal(record, name)
    run.store_item(record.fields, name, value)


def construct(
    run: ModelContext, kind: type, args: list[object], options: dict[str, object]
) -> object:
    """Call one of the user's classes."""
    features.require_plain_class(kind)
    if features.is_named_tuple(kind):
        return run.admit(run.natively(kind, *args, **options))
    record, initialiser = Record(kind, run.own({})), class_member(kind, "__init__")
    if features.is_generated(initialiser):
        _initialise_dataclass(run, record, args, options)
    elif initialiser is object.__init__:
        run.natively(kind, *args, **options)
    elif run.call(initialiser, record, *args, **options) is not None:
        raise Unmodelled(f"__init__ of {kind.__name__} returns a value")
    return record


def _initialise_dataclass(
    run: ModelContext, record: Record, args: list[object], options: dict[str, object]
) -> None:
    """Do what the `__init__` that `dataclass` wrote does. It may be that of a base class."""
    home = next(base for base in record.kind.__mro__ if "__init__" in vars(base))
    initialiser = vars(home)["__init__"]
    if "__dataclass_params__" not in vars(home) or not vars(home)["__dataclass_params__"].init:
        raise Unmodelled(f"the source of {home.__name__}.__init__ cannot be found")
    fields = dataclasses.fields(home)
    signature = inspect.signature(initialiser)
    if len(signature.parameters) != 1 + sum(field.init for field in fields):
        raise Unmodelled(f"the InitVar of the class {home.__name__} is not modelled")
    given = run.natively(signature.bind, record, *args, **options).arguments
    for field in fields:
        if field.init and field.name in given:
            value = given[field.name]
        elif field.default_factory is not dataclasses.MISSING:
            value = run.call(run.admit(field.default_factory))
        elif field.init:
            value = run.admit(signature.parameters[field.name].default)
        elif field.default is not dataclasses.MISSING and "__slots__" in vars(home):
            value = run.admit(field.default)
        else:
            continue
        (_store_field if features.is_frozen(home) else store_attribute)(
            run, record, field.name, value
        )
    if "__post_init__" in initialiser.__code__.co_names:
        run.call(run.attribute(record, "__post_init__"))


def is_numpy(value: object) -> bool:
    kind = getattr(value, "kind", None) if isinstance(value, Opaque) else type(value)
    return isinstance(kind, type) and issubclass(kind, np.generic | np.ndarray)


def refuse_enums_with_numpy(*values: object) -> None:
    """NumPy promotes an IntEnum as an int64, where a plain int would take the other's type."""
    if any(isinstance(value, enum.Enum) for value in values) and any(map(is_numpy, values)):
        raise Unmodelled("an enum in NumPy's arithmetic is not modelled")
