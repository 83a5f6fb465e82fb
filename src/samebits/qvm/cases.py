"""Function cases: a call on a fresh image, its outcome, and their JSON Lines form."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from difflib import get_close_matches
from typing import Any

from samebits.qvm.memory import word_of
from samebits.qvm.traps import TrapCall
from samebits.support.errors import BadInput, repeated
from samebits.support.files import StrPath, read_json_lines, record_fields

_CASE_KEYS = ("args", "memory", "read", "supply", "expect", "entry")
_MISSPELLING = 0.7
"""How like one of our keys another must be to count as a slip. "expectation" is just within it."""
_OUTCOME_KEYS = ("return", "memory", "traps")


@dataclass(frozen=True)
class Outcome:
    returned: int | None
    """None if the function left by its closing PUSH, LEAVE."""
    memory: Mapping[int, bytes]
    traps: tuple[TrapCall, ...]

    def to_json(self) -> dict[str, object]:
        return {
            "return": self.returned,
            "memory": {str(address): content.hex() for address, content in self.memory.items()},
            "traps": [{"number": number, "args": list(args)} for number, args in self.traps],
        }


@dataclass(frozen=True)
class Case:
    name: str
    entry: int
    args: tuple[int, ...] = ()
    memory: tuple[tuple[int, bytes], ...] = ()
    read: tuple[tuple[int, int], ...] = ()
    supplied: Mapping[int, int] = field(default_factory=dict)
    """Results that stand in for callees, by call target."""
    expect: Mapping[str, Any] | None = None
    """Some or all of the keys of `Outcome.to_json`."""

    def to_json(self) -> dict[str, object]:
        record = {
            "name": self.name,
            "entry": self.entry,
            "args": list(self.args),
            "memory": {str(address): content.hex() for address, content in self.memory},
            "read": [list(span) for span in self.read],
        }
        if self.supplied:
            record["supply"] = {str(target): word for target, word in self.supplied.items()}
        return record if self.expect is None else {**record, "expect": dict(self.expect)}


def read_cases(path: StrPath) -> Iterator[Case]:
    for number, (place, record) in enumerate(read_json_lines(path), 1):
        with record_fields(place):
            try:
                case = _case(record, f"case {number}")
            except BadInput as error:
                raise BadInput(f"{place}: {error}") from None
        yield case


def _case(record: dict[str, Any], default_name: str) -> Case:
    _refuse_misplaced_keys(record)
    expect = record.get("expect")
    return Case(
        name=str(record.get("name", default_name)),
        entry=_whole(record["entry"]),
        args=tuple(map(_word, record.get("args", ()))),
        memory=tuple(_contents(record.get("memory", {})).items()),
        read=tuple((_whole(start), _whole(length)) for start, length in record.get("read", ())),
        supplied={int(key): _word(word) for key, word in record.get("supply", {}).items()},
        expect=None if expect is None else _expectation(expect),
    )


def _refuse_misplaced_keys(record: Mapping[str, object]) -> None:
    """Other keys are the user's own, but one that is meant as ours must not be passed over."""
    absent = [key for key in _CASE_KEYS if key not in record]
    for key in sorted(record.keys() - _CASE_KEYS):
        if key in ("return", "traps") and "expect" in absent:
            raise BadInput(f"`{key}` belongs inside `expect`")
        if near := get_close_matches(key.lower(), absent, 1, _MISSPELLING):
            raise BadInput(f"a case has no key {key!r}", hint=f"Did you mean {near[0]}?")
    if record.get("expect", True) is None:
        raise BadInput("`expect` is null", hint="Fill it in, or leave it out.")


def _whole(value: object) -> int:
    if type(value) is not int or value < 0:
        raise BadInput(f"{value!r} is not written as a whole number of 0 or more")
    return value


def _word(value: object) -> int:
    # 2.0 could be the word 2 or the float's bits.
    if type(value) is not int:
        raise BadInput(f"{value!r} is not written as a word", hint="Give a float as its bits.")
    return word_of(value)


def _contents(memory: dict[str, str]) -> dict[int, bytes]:
    if twice := repeated(str(int(address)) for address in memory):
        raise BadInput(f"the address {twice} is repeated")
    return {_whole(int(address)): bytes.fromhex(content) for address, content in memory.items()}


def _expectation(expect: dict[str, Any]) -> dict[str, Any]:
    """In the spelling of `Outcome.to_json`, so that comparing is plain equality."""
    if not expect or set(expect) - set(_OUTCOME_KEYS):
        raise BadInput(f"`expect` must have some of {', '.join(_OUTCOME_KEYS)}, and nothing else")
    if expect.keys() == {"memory"} and not any(expect["memory"].values()):
        raise BadInput("`expect` has nothing to compare")
    whole = Outcome(
        None if expect.get("return") is None else _word(expect["return"]),
        _contents(expect.get("memory", {})),
        tuple(
            TrapCall(_whole(trap["number"]), tuple(map(_word, trap["args"])))
            for trap in expect.get("traps", ())
        ),
    ).to_json()
    return {key: whole[key] for key in _OUTCOME_KEYS if key in expect}
