"""A run's log as lines of text."""

from samebits.bits import format_number
from samebits.qvm.arithmetic import as_float, is_nan
from samebits.qvm.log import Branch, Event, Jump, LoggedLoad, LoggedStore, Reply, Request
from samebits.qvm.machine import Machine
from samebits.qvm.opcodes import signed

_LIKELY_INTEGERS = range(-(1 << 21), 1 << 28)
_BYTES_SHOWN = 16


def spell_word(word: int) -> str:
    """A word has no type: a small one is shown as an integer, any other as a float and its bits."""
    return str(signed(word)) if signed(word) in _LIKELY_INTEGERS else spell_float(word)


def spell_float(word: int) -> str:
    return f"{'nan' if is_nan(word) else format_number(as_float(word))} ({word:#010x})"


def _spell_bytes(content: bytes) -> str:
    if len(content) <= 4:
        return spell_word(int.from_bytes(content, "little"))
    rest = "..." if len(content) > _BYTES_SHOWN else ""
    return f"{len(content)} bytes {content[:_BYTES_SHOWN].hex()}{rest}"


def narrate(event: Event, machine: Machine) -> str:
    lookup = machine.lookup
    match event:
        case Request(target=target, args=args, handling=handling):
            call = f"call {lookup.callee_label(target)}({', '.join(map(spell_word, args))})"
            return call if handling == "evaluated" else f"{call}, {handling}"
        case Reply(target=target, word=word):
            result = "nothing" if word is None else spell_word(word)
            return f"{lookup.callee_label(target)} returns {result}"
        case LoggedStore(address=address, after=after, local=local):
            return f"store {_place(machine, address, local)} = {_spell_bytes(after)}"
        case LoggedLoad(address=address, content=content, local=local):
            return f"load {_place(machine, address, local)}: {_spell_bytes(content)}"
        case Branch(op=op, a=a, b=b, taken=taken):
            return f"{op} {spell_word(a)}, {spell_word(b)}: {'taken' if taken else 'not taken'}"
        case Jump(target=target):
            return f"jump to {target}"
    raise TypeError(event)


def _place(machine: Machine, address: int, local: int | None) -> str:
    if local is not None:
        return f"local {local}"
    return machine.lookup.global_label(address) or str(address)
