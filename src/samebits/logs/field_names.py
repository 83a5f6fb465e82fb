"""What a field's name says about it, and which names in two logs mean the same field."""

import re
from collections.abc import Callable, Iterable, Sequence
from functools import lru_cache

from samebits.captures.names import fold

_COUNTERS = ("frame", "tick", "tic", "step", "timestep", "turn", "iteration", "iter", "time")
_COUNTER = re.compile(
    r"(?P<owner>game|sim|simulation|logic|cur|current|server|world|physics|level|fields|data|n|i)?"
    rf"(?P<stem>{'|'.join(_COUNTERS)})"
    r"(?P<tail>s|no|nr|num|number|index|idx|id|count|counter|ms|sec|seconds)?"
)
UNNAMED_NUMBER = "#"
"""The name given to a number that starts a line of text, as in `12: x=1.5`."""
WORDS_BEFORE, WORDS_AFTER = "words before ", "words after "
"""With a field's name, these name the text beside it that is no field's value."""
_LAST_RESORTS = ("f", "fr", "frm", "t", "ms")

_THINGS = "entity|ent|object|obj|unit|actor|body|player|particle|agent|client|npc|mob|ship|ball"
_ENTITY = re.compile(rf"[eug]?u?id|(?:{_THINGS})(?:id|no|num|number|index|idx|name)?")
_PERHAPS_ENTITY = re.compile(r"name|index|idx|slot|handle|who|[ei]|.+id")
_GENERATOR = re.compile(r"rng|rand|seed|lcg|pcg|xorshift|xo(?:ro)?shiro")
_CHECKSUM = re.compile(r"crc|hash|checksum|chk|cksum|digest|md5|sha\d|fnv|adler|^sum$|^sync")
_BITS = re.compile(r"flag|mask|bits|buttons")
_AXES = {"x": "0", "y": "1", "z": "2", "w": "3"}


@lru_cache(maxsize=4096)
def counter_rank(name: str) -> int | None:
    """How likely the field is to number the frames: lower is likelier, and None is not at all."""
    folded = fold(name)
    if found := _COUNTER.fullmatch(folded):
        return 2 * _COUNTERS.index(found["stem"]) + (1 if found["owner"] or found["tail"] else 0)
    if folded in _LAST_RESORTS:
        return 100 + _LAST_RESORTS.index(folded)
    return 200 if name == UNNAMED_NUMBER else None


@lru_cache(maxsize=4096)
def names_entity(name: str) -> bool:
    return bool(_ENTITY.fullmatch(fold(name)))


def may_name_entity(name: str) -> bool:
    return names_entity(name) or bool(_PERHAPS_ENTITY.fullmatch(fold(name)))


def names_words(name: str) -> bool:
    return name.startswith((WORDS_BEFORE, WORDS_AFTER))


def names_time(name: str) -> bool:
    return fold(name) in ("t", "ms") or ("time" in fold(name) and "step" not in fold(name))


def names_generator(name: str) -> bool:
    return bool(_GENERATOR.search(fold(name)))


def names_checksum(name: str) -> bool:
    return bool(_CHECKSUM.search(fold(name)))


def names_bits(name: str) -> bool:
    """Whether the field is a pattern of bits, so that its sign means nothing."""
    return names_generator(name) or names_checksum(name) or bool(_BITS.search(fold(name)))


def pair_names(mine: Sequence[str], game: Sequence[str]) -> dict[str, str]:
    """From each of `game`'s names to the one of `mine` that means the same, in `game`'s order.

    Each test is looser than the last, and pairs only names that it singles out on both sides.
    """
    paired: dict[str, str] = {}
    tests: tuple[Callable[[str], str], ...] = (str, str.casefold, fold, _with_index)
    for key in tests:
        taken = set(paired.values())
        ours = _singled_out((name for name in mine if name not in taken), key)
        theirs = _singled_out((name for name in game if name not in paired), key)
        paired |= {name: ours[each] for each, name in theirs.items() if each in ours}
    taken = set(paired.values())
    nested = [
        (theirs_name, our_name)
        for theirs_name in game
        if theirs_name not in paired
        for our_name in mine
        if our_name not in taken
        and (_is_member(our_name, theirs_name) or _is_member(theirs_name, our_name))
    ]
    lefts, rights = [pair[0] for pair in nested], [pair[1] for pair in nested]
    paired |= {a: b for a, b in nested if lefts.count(a) == 1 and rights.count(b) == 1}
    return {name: paired[name] for name in game if name in paired}


def _singled_out(names: Iterable[str], key: Callable[[str], str]) -> dict[str, str]:
    groups: dict[str, list[str]] = {}
    for name in names:
        groups.setdefault(key(name), []).append(name)
    return {each: group[0] for each, group in groups.items() if len(group) == 1}


def _with_index(name: str) -> str:
    """`pos.y` and `pos[1]` both give `pos1`."""
    folded = fold(name)
    return folded[:-1] + _AXES.get(folded[-1:], folded[-1:]) if len(folded) > 1 else folded


@lru_cache(maxsize=4096)
def _tails(name: str) -> frozenset[str]:
    return frozenset(_with_index(name[dot.end() :]) for dot in re.finditer(r"\.", name))


def _is_member(long: str, short: str) -> bool:
    """Whether `long` is `short` inside a record, as `player.x` is to `x`."""
    return bool(_tails(long)) and _with_index(short) in _tails(long)
