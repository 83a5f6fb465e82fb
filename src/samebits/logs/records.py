"""Finding the fields in one line of printf-style text, or of JSON."""

import json
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import TypeAlias

from samebits.logs.field_names import (
    UNNAMED_NUMBER,
    WORDS_AFTER,
    WORDS_BEFORE,
    counter_rank,
    may_name_entity,
    names_entity,
)

Record = dict[str, str | None]
_Json: TypeAlias = "str | bool | list[_Json] | dict[str, _Json] | None"

WORD = r"""[^\s,;|()\[\]{}<>=":]+"""
_VALUE = re.compile(
    rf""""(?P<quoted>[^"]*)"|(?P<plain>{WORD}(?::\d{WORD[:-1]}*)*(?:\((?:ind|snan)\))?)"""
)
_NAME = re.compile(r"""["']?([^\W\d][\w.\-]*(?:\[\d+\][\w.]*)*)["']?\s*([=:])\s*""")
_BARE_NAME = re.compile(r"([^\W\d][\w.]*)(?:\s*#|\s+|(?=[(\[]))")
_NUMBER = re.compile(
    r"[-+]?(?:\.?\d[-+.\w#]*|nan(?:\(\w+\))?|inf(?:inity)?)|[\da-f]{8,}", re.IGNORECASE
)
_CONSTRUCTOR = re.compile(r"[A-Za-z_][\w:]*(?:\((?!ind\)|snan\))|\s*\{)")
_WORD_IN_BRACKETS = re.compile(r"0x(?:[\da-f]{8}){1,2}[)\]]", re.IGNORECASE)
_LOOSE_WORD = re.compile(r"""\b[^\W\d]\w*+(?![\w.\-\[\]]*+["']?\s*[=:](?!:))""")

_JSON_TOKEN = re.compile(r'"(?:[^"\\]|\\.)*"(\s*:)?|[^\s,:\[\]{}"]+')
_JSON_LITERAL = re.compile(r"true|false|null")
_NESTING_LIMIT = 16
"""Far deeper than any record of numbers, and far from Python's own limit."""


@dataclass(frozen=True)
class Slot:
    """Where a field's value stands in a line."""

    name: str
    start: int
    end: int
    mark: str = "="
    """What joins the name to the value: `=`, `:`, or nothing, as in `frame 12`."""
    name_start: int = 0


def text_slots(line: str) -> list[Slot]:
    """The values in `x=1.5`, `x: 1.5`, `x 1.5`, `pos=(1, 2)` and `pos: Vec2 { x: 1, y: 2 }`.

    The line is read from left to right. A name opens a field. After `=` or `:` any word is its
    value, and after that every number is, until the next name.
    """
    fields: list[tuple[Slot, list[Slot]]] = [(Slot(UNNAMED_NUMBER, 0, 0, ""), [])]
    parents: list[str] = []
    at = 0
    while at < len(line):
        head, values = fields[-1]
        awaited = bool(head.mark) and not values and at == head.start
        value = _VALUE.match(line, at)
        name = _NAME.match(line, at)
        if name and awaited and name[2] == ":" and line[at - 1] == "=":
            name = None  # In `state=idle: x=1`, idle is a value.
        opening = _CONSTRUCTOR.match(line, at) if awaited else None
        if opening or line[at] in "([{<":
            parents.append(head.name if awaited else "")
            at = opening.end() if opening else at + 1
        elif line[at] in ")]}>":
            del parents[-1:]
            at += 1
        elif name:
            path = ".".join([*filter(None, parents), name[1]])
            fields.append((Slot(path, name.end(), name.end(), name[2], at), []))
            at = name.end()
        elif not value:
            at += 1
        elif awaited or (value["plain"] and _NUMBER.fullmatch(value["plain"])):
            start, end = value.span("plain" if value["plain"] else "quoted")
            if values and (counter_rank(head.name) is not None or names_entity(head.name)):
                fields.append((head := Slot("value", 0, 0, head.mark, at), values := []))
            if len(values) == 1 and _WORD_IN_BRACKETS.match(line, at) and line[at - 1] in "([":
                values.clear()  # In `1.5 (0x3fc00000)`, the word says all that the decimal does.
            values.append(replace(head, start=start, end=end))
            at = value.end()
        else:
            bare = _BARE_NAME.match(line, at)
            if bare:
                fields.append((Slot(bare[1], 0, 0, "", at), []))
            at = bare.end() if bare else value.end()
    return _named(fields)


def _named(fields: list[tuple[Slot, list[Slot]]]) -> list[Slot]:
    """Number the members of a vector, and a name that comes again."""
    slots = []
    seen: dict[str, int] = {}
    for head, values in fields:
        if values:
            seen[head.name] = count = seen.get(head.name, 0) + 1
            name = head.name if count == 1 else f"{head.name}#{count}"
            slots += [
                replace(slot, name=name if len(values) == 1 else f"{name}[{index}]")
                for index, slot in enumerate(values)
            ]
    return slots


def with_loose_words(line: str, slots: Sequence[Slot]) -> list[Slot]:
    """The slots, and one for each stretch of words among them, as in `state=Falling(3) dead`."""
    found = []
    for slot, following in zip(slots, [*slots[1:], None], strict=True):
        found.append(slot)
        end = following.start if following else len(line)
        if following and not following.mark and following.name_start >= slot.end:
            end = following.name_start
        if words := list(_LOOSE_WORD.finditer(line, slot.end, end)):
            name = WORDS_BEFORE + following.name if following else WORDS_AFTER + slot.name
            found.append(Slot(name, words[0].start(), words[-1].end(), "", words[0].start()))
    return found


def json_records(text: str) -> list[Record]:
    """The rows in a JSON object: one, and one more for each entity that it lists.

    Numbers keep their spelling. Raises ValueError for anything but one whole object.
    """
    try:
        content = _decode(text)
    except json.JSONDecodeError:
        # printf writes nan, inf and hex words bare, which JSON does not allow.
        content = _decode(_JSON_TOKEN.sub(_quoted, text))
    entities: list[Record] = []
    return [dict(_cells(content, "", 0, entities)), *entities]


def json_slots(line: str, start: int, record: Record) -> list[Slot] | None:
    """Where each value of the line's only record stands, or None if one has an escape in it."""
    tokens = [token for token in _JSON_TOKEN.finditer(line, start) if not token[1]]
    if len(tokens) != len(record) or "\\" in line:
        return None
    slots = []
    for (name, cell), token in zip(record.items(), tokens, strict=True):
        quotes = 1 if token[0].startswith('"') else 0
        if cell is not None:
            slots.append(Slot(name, token.start() + quotes, token.end() - quotes, "=", start))
    return slots


def _quoted(token: re.Match[str]) -> str:
    is_kept = token[0].startswith('"') or _JSON_LITERAL.fullmatch(token[0])
    return token[0] if is_kept else json.dumps(token[0])


def _members(pairs: list[tuple[str, _Json]]) -> dict[str, _Json]:
    members = dict(pairs)
    if len(members) < len(pairs):
        raise ValueError("an object has two members of one name")
    return members


_DECODER = json.JSONDecoder(
    parse_float=str, parse_int=str, parse_constant=str, object_pairs_hook=_members
)


def _decode(text: str) -> _Json:
    try:
        decoded: tuple[_Json, int] = _DECODER.raw_decode(text)
    except RecursionError:
        raise ValueError("nested too deeply") from None
    content, end = decoded
    if text[end:].strip(" \t,]"):
        raise ValueError("more follows the object")
    return content


def _cells(
    value: _Json, name: str, depth: int, entities: list[Record] | None
) -> Iterator[tuple[str, str | None]]:
    if depth > _NESTING_LIMIT:
        raise ValueError(f"nested deeper than the limit of {_NESTING_LIMIT}")
    if isinstance(value, dict):
        for key, member in value.items():
            yield from _cells(member, f"{name}.{key}" if name else key, depth + 1, entities)
    elif isinstance(value, list):
        if entities is not None and all(map(_is_entity, value)):
            entities.extend(dict(_cells(member, "", depth + 1, None)) for member in value)
        else:
            for index, member in enumerate(value):
                yield from _cells(member, f"{name}[{index}]", depth + 1, entities)
    else:
        yield name, (str(value).lower() if isinstance(value, bool) else value or None)


def _is_entity(value: _Json) -> bool:
    return isinstance(value, dict) and any(map(may_name_entity, value))
