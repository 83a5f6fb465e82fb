"""The names file: a TOML of functions, globals and structure layouts."""

import json
import re
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from itertools import pairwise
from typing import Any

from samebits.decompile.layouts import ArrayOf, Member, Struct
from samebits.qvm.reading.layouts import BUILT_IN, DEEPEST_TYPE, LARGEST_TYPE, parse_type
from samebits.qvm.reading.names import FunctionName, GlobalName, Names, Parameter
from samebits.support.errors import BadInput, suggest
from samebits.support.files import StrPath, check_format, read_toml

FORMAT = "samebits-names"
VERSION = 1
IDENTIFIER = re.compile(r"[A-Za-z_]\w{0,199}", re.ASCII)
_KINDS = {int: "a whole number", str: "a string", list: "a list", dict: "a table"}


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


def _check_keys(table: Mapping[str, Any], allowed: Sequence[str]) -> None:
    for key in table:
        if key not in allowed:
            raise BadInput(f"unknown key {key!r}", hint=suggest(key, allowed))


def _get(table: Mapping[str, Any], key: str, kind: type, default: Any = None) -> Any:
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


def _entry(name: str, value: Any, allowed: Sequence[str]) -> dict[str, Any]:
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
    section: Mapping[str, Any], structs: Mapping[str, Struct]
) -> dict[int, FunctionName]:
    functions: dict[int, FunctionName] = {}
    for name, value in section.items():
        with _within(f"function {name:.60}"):
            table = _entry(name, value, ["at", "parameters", "returns", "note"])
            entry = _claim(functions, _get(table, "at", int))
            parameters = [_parameter(text, structs) for text in _get(table, "parameters", list, [])]
            if len({each.name for each in parameters}) < len(parameters):
                raise BadInput("two parameters have the same name")
            returns = _get(table, "returns", str, "")
            result = parse_type(returns, structs) if returns else None
            note = _get(table, "note", str, "")
            functions[entry] = FunctionName(name, entry, tuple(parameters), result, note)
    return functions


def _parameter(text: Any, structs: Mapping[str, Struct]) -> Parameter:
    if not isinstance(text, str):
        raise BadInput(f'a parameter must be a string such as "speed: f32", not {text!r:.60}')
    name, _, spelling = text.partition(":")
    declared = parse_type(spelling or "i32", structs)
    if isinstance(declared, Struct | ArrayOf):
        raise BadInput(f"{text!r} is not one word", hint=f"It is passed as *{declared}.")
    return Parameter(_identifier(name.strip()), declared)


def _read_globals(
    section: Mapping[str, Any], structs: Mapping[str, Struct]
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


def _read_structs(section: Mapping[str, Any], earlier: Mapping[str, Struct]) -> dict[str, Struct]:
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


def _add_members(struct: Struct, fields: Mapping[str, Any], known: Mapping[str, Struct]) -> None:
    members = []
    for name, value in fields.items():
        with _within(f"field {name:.60}"):
            table = _entry(name, value, ["at", "type", "note"])
            declared = parse_type(_get(table, "type", str, "i32"), known)
            member = Member(name, _get(table, "at", int), declared, _get(table, "note", str, ""))
            if not 0 <= member.offset <= struct.size - declared.size:
                raise BadInput(f"{declared} at {member.offset} is outside its {struct.size} bytes")
            members.append(member)
    members.sort(key=lambda member: member.offset)
    for first, second in pairwise(members):
        if first.offset + first.type.size > second.offset:
            raise BadInput(f"the fields {first.name} and {second.name} overlap")
    struct.members.update((member.name, member) for member in members)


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
            parameters=[f"{parameter.name}: {parameter.type}" for parameter in each.parameters],
            returns=str(each.returns or ""),
            note=each.note,
        )
        for entry, each in sorted(names.functions.items())
    }
    globals_ = {
        each.name: _inline(at=address, type=str(each.type or ""), note=each.note)
        for address, each in sorted(names.globals.items())
    }
    lines += _section("functions", functions) + _section("globals", globals_)
    for struct in names.structs.values():
        fields = {
            name: _inline(at=member.offset, type=str(member.type), note=member.note)
            for name, member in struct.members.items()
        }
        lines += _section(f"structs.{struct.name}", {"size": str(struct.size)})
        lines += _section(f"structs.{struct.name}.fields", fields)
    return "\n".join(lines) + "\n"


def _section(title: str, items: Mapping[str, str]) -> list[str]:
    entries = [f"{name} = {text}" for name, text in items.items() if IDENTIFIER.fullmatch(name)]
    return ["", f"[{title}]", *entries]


def _inline(at: int, **optional: str | list[str]) -> str:
    # JSON's strings are TOML's, except that TOML has no surrogate escapes and no raw DEL.
    pairs = [
        f"{key} = {json.dumps(value, ensure_ascii=False)}".replace("\x7f", "\\u007f")
        for key, value in optional.items()
        if value
    ]
    return f"{{ at = {at}, {', '.join(pairs)} }}" if pairs else str(at)
