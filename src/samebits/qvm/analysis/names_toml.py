"""The names file: a TOML of functions, globals and structure layouts."""

import json
import re
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from itertools import pairwise
from typing import TypeVar

from samebits.decompile.layouts import ArrayOf, Member, Parameter, Scalar, Signature, Struct
from samebits.qvm.analysis.layouts import BUILT_IN, DEEPEST_TYPE, LARGEST_TYPE, parse_type
from samebits.qvm.analysis.names import FunctionName, GlobalName, Names
from samebits.support.errors import BadInput, suggest
from samebits.support.files import StrPath, check_format, read_toml

FORMAT = "samebits-names"
VERSION = 1
IDENTIFIER = re.compile(r"[A-Za-z_]\w{0,199}", re.ASCII)
_KINDS: dict[type, str] = {
    int: "a whole number",
    str: "a string",
    list: "a list",
    dict: "a table",
    bool: "true or false",
}
_FIELD_KEYS = ["at", "type", "note", "parameters", "returns", "values", "flags", "tentative"]
_Kind = TypeVar("_Kind")
_Written = str | bool | list[str] | dict[str, str]
"""A value to write. Those of a table are TOML already."""


@dataclass(frozen=True)
class NamesFile:
    names: Names
    sha256: str | None
    """The binary that the names belong to, if the file says."""


def read_names_toml(path: StrPath, structs: Mapping[str, Struct] | None = None) -> NamesFile:
    """Read a names file. Its types may also use `structs`, which earlier files declared."""
    document = {"format": FORMAT, "version": VERSION} | read_toml(path)
    check_format(document, FORMAT, VERSION, str(path))
    with _within(str(path)):
        _check_keys(document, ["format", "version", "sha256", "functions", "globals", "structs"])
        own = _read_structs(_get(document, "structs", dict, {}), structs or {})
        known = {**(structs or {}), **own}
        functions = _read_functions(_get(document, "functions", dict, {}), known)
        globals_ = _read_globals(_get(document, "globals", dict, {}), known)
        sha256 = _get(document, "sha256", str, "").lower()
    return NamesFile(Names(functions, globals_, own), sha256 or None)


@contextmanager
def _within(place: str) -> Iterator[None]:
    try:
        yield
    except BadInput as error:
        raise BadInput(f"{place}: {error.message}", error.hint) from None


def _check_keys(table: Mapping[str, object], allowed: Sequence[str]) -> None:
    for key in table:
        if key not in allowed:
            raise BadInput(f"unknown key {key!r}", hint=suggest(key, allowed))


def _get(
    table: Mapping[str, object], key: str, kind: type[_Kind], default: _Kind | None = None
) -> _Kind:
    value = table.get(key, default)
    if value is None:
        raise BadInput(f"{key!r} is missing")
    if type(value) is not kind:
        raise BadInput(f"{key!r} must be {_KINDS[kind]}, not {value!r:.60}")
    return value


def _identifier(name: str) -> str:
    if not IDENTIFIER.fullmatch(name):
        raise BadInput(f"{name!r:.60} is not a name", hint="Use letters, digits and underscores.")
    return name


def _entry(name: str, value: object, allowed: Sequence[str]) -> dict[str, object]:
    """One named item's table. A bare number stands for `{ at = number }`."""
    if name.isdecimal() and isinstance(value, str):
        raise BadInput("the name comes first", hint=f"Write {value:.60} = {name:.20}.")
    _identifier(name)
    table = value if isinstance(value, dict) else {allowed[0]: value}
    _check_keys(table, allowed)
    return table


def _claim(taken: Mapping[int, FunctionName | GlobalName], at: int) -> int:
    if at in taken:
        raise BadInput(f"{at} is already named {taken[at].name}")
    return at


def _read_functions(
    section: Mapping[str, object], structs: Mapping[str, Struct]
) -> dict[int, FunctionName]:
    functions: dict[int, FunctionName] = {}
    for name, value in section.items():
        with _within(f"function {name:.60}"):
            table = _entry(name, value, ["at", "parameters", "returns", "note", "locals"])
            entry = _claim(functions, _get(table, "at", int))
            signature, note = _signature(table, structs), _get(table, "note", str, "")
            frame = Struct("frame", LARGEST_TYPE)
            _add_members(frame, _get(table, "locals", dict, {}), structs, "local")
            locals_ = tuple(frame.members.values())
            functions[entry] = FunctionName(
                name, entry, signature.parameters, signature.returns, note, locals_
            )
    return functions


def _signature(table: Mapping[str, object], structs: Mapping[str, Struct]) -> Signature:
    parameters = [_parameter(text, structs) for text in _get(table, "parameters", list, [])]
    if len({each.name for each in parameters}) < len(parameters):
        raise BadInput("two parameters have the same name")
    returns = _get(table, "returns", str, "")
    return Signature(tuple(parameters), parse_type(returns, structs) if returns else None)


def _parameter(text: object, structs: Mapping[str, Struct]) -> Parameter:
    if not isinstance(text, str):
        raise BadInput(f'a parameter must be a string such as "speed: f32", not {text!r:.60}')
    name, _, spelling = text.partition(":")
    declared = parse_type(spelling or "i32", structs)
    if isinstance(declared, Struct | ArrayOf):
        raise BadInput(f"{text!r} is not one word", hint=f"It is passed as *{declared}.")
    return Parameter(_identifier(name.strip()), declared)


def _read_globals(
    section: Mapping[str, object], structs: Mapping[str, Struct]
) -> dict[int, GlobalName]:
    globals_: dict[int, GlobalName] = {}
    for name, value in section.items():
        with _within(f"global {name:.60}"):
            table = _entry(name, value, ["at", "type", "note"])
            address = _claim(globals_, _get(table, "at", int))
            spelling = _get(table, "type", str, "")
            declared = parse_type(spelling, structs) if spelling else None
            globals_[address] = GlobalName(name, address, declared, _get(table, "note", str, ""))
    return globals_


def _read_structs(
    section: Mapping[str, object], earlier: Mapping[str, Struct]
) -> dict[str, Struct]:
    structs: dict[str, Struct] = {}
    tables = {}
    for name, value in section.items():
        with _within(f"structure {name:.60}"):
            if name in BUILT_IN:
                raise BadInput("that is the name of a built-in type")
            tables[name] = _entry(name, value, ["size", "fields"])
            structs[name] = Struct(name, _get(tables[name], "size", int))
            if not 0 < structs[name].size <= LARGEST_TYPE:
                raise BadInput(f"'size' must be from 1 to {LARGEST_TYPE}")
    known = {**earlier, **structs}
    for name, struct in structs.items():
        with _within(f"structure {name}"):
            _add_members(struct, _get(tables[name], "fields", dict, {}), known)
    depths: dict[Struct, int] = {}
    for struct in structs.values():
        _nesting(struct, depths, DEEPEST_TYPE)
    return structs


def _add_members(
    struct: Struct, fields: Mapping[str, object], known: Mapping[str, Struct], kind: str = "field"
) -> None:
    members = []
    for name, value in fields.items():
        with _within(f"{kind} {name:.60}"):
            table = _entry(name, value, _FIELD_KEYS if kind == "field" else _FIELD_KEYS[:3])
            member = _member(name, table, known)
            declared = member.type
            if not 0 <= member.offset <= struct.size - declared.size:
                raise BadInput(f"{declared} at {member.offset} is outside its {struct.size} bytes")
            members.append(member)
    members.sort(key=lambda member: member.offset)
    for first, second in pairwise(members):
        if first.offset + first.type.size > second.offset:
            raise BadInput(f"the {kind}s {first.name} and {second.name} overlap")
    struct.members.update((member.name, member) for member in members)


def _member(name: str, table: Mapping[str, object], known: Mapping[str, Struct]) -> Member:
    declared = parse_type(_get(table, "type", str, "i32"), known)
    kinds = [key for key in ("parameters", "values", "flags") if key in table]
    is_integer = isinstance(declared, Scalar) and not declared.is_float
    if kinds and (kinds[1:] or not is_integer):
        raise BadInput(
            "only an integer can have parameters, values or flags, and only one of those"
        )
    named = _get(table, "flags" if "flags" in table else "values", dict, {})
    values = tuple((_identifier(each), _get(named, each, int)) for each in named)
    if not all(-(1 << 31) <= value < 1 << 32 for _, value in values):
        raise BadInput("a named value must fit in 32 bits")
    is_function = "parameters" in table or "returns" in table
    return Member(
        name,
        _get(table, "at", int),
        declared,
        _get(table, "note", str, ""),
        signature=_signature(table, known) if is_function else None,
        values=values,
        is_flags="flags" in table,
        is_tentative=_get(table, "tentative", bool, False),
    )


def _nesting(struct: Struct, depths: dict[Struct, int], allowance: int) -> int:
    """How many structures lie one inside the other, refusing more than `allowance`."""
    if struct not in depths and allowance > 0:
        inner = [member.type for member in struct.members.values()]
        deepest = 0
        for each in inner:
            while isinstance(each, ArrayOf):
                each = each.element
            if isinstance(each, Struct):
                deepest = max(deepest, _nesting(each, depths, allowance - 1))
        depths[struct] = deepest + 1
    if depths.get(struct, 1) > allowance:
        raise BadInput(f"structure {struct} contains itself, or nests over {DEEPEST_TYPE} deep")
    return depths[struct]


def format_names_toml(names: Names, sha256: str) -> str:
    """The text that `read_names_toml` reads back, without names that are not identifiers."""
    lines = [f'format = "{FORMAT}"', f"version = {VERSION}", f'sha256 = "{sha256}"']
    functions = {
        each.name: _inline(
            at=entry,
            **_signature_keys(Signature(each.parameters, each.returns)),
            note=each.note,
            locals={local.name: _member_text(local) for local in each.locals},
        )
        for entry, each in sorted(names.functions.items())
    }
    globals_ = {
        each.name: _inline(at=address, type=str(each.type or ""), note=each.note)
        for address, each in sorted(names.globals.items())
    }
    lines += _section("functions", functions) + _section("globals", globals_)
    for struct in names.structs.values():
        fields = {name: _member_text(member) for name, member in struct.members.items()}
        lines += _section(f"structs.{struct.name}", {"size": str(struct.size)})
        lines += _section(f"structs.{struct.name}.fields", fields)
    return "\n".join(lines) + "\n"


def _signature_keys(signature: Signature | None) -> dict[str, _Written]:
    if not signature:
        return {}
    parameters = [f"{each.name}: {each.type}" for each in signature.parameters]
    return {"parameters": parameters, "returns": str(signature.returns or "")}


def _member_text(member: Member) -> str:
    keys = _signature_keys(member.signature)
    keys["flags" if member.is_flags else "values"] = {name: str(n) for name, n in member.values}
    return _inline(
        member.offset,
        type=str(member.type),
        **keys,
        tentative=member.is_tentative,
        note=member.note,
    )


def _section(title: str, items: Mapping[str, str]) -> list[str]:
    entries = [f"{name} = {text}" for name, text in items.items() if IDENTIFIER.fullmatch(name)]
    return ["", f"[{title}]", *entries]


def _value_text(value: _Written) -> str:
    if isinstance(value, dict):
        return f"{{ {', '.join(f'{key} = {text}' for key, text in value.items())} }}"
    # JSON's strings are TOML's, except that TOML has no surrogate escapes and no raw DEL.
    return json.dumps(value, ensure_ascii=False).replace("\x7f", "\\u007f")


def _inline(at: int, **optional: _Written) -> str:
    pairs = [f"{key} = {_value_text(value)}" for key, value in optional.items() if value]
    return f"{{ at = {at}, {', '.join(pairs)} }}" if pairs else str(at)
