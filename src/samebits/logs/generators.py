"""Recognising a random generator by its states, and counting the draws between two of them.

A generator is recognised if it leads from one logged state to the next in few steps, twice over.
One such pair among 32-bit states happens by chance about once in ten thousand tries.

For a linear congruential generator whose modulus is a power of two, the count needs no stepping.
Its lowest k bits repeat every 2^k draws, so the count is found bit by bit from the bottom, by jumps
of 1, 2, 4, ... draws. Other generators are stepped from both states until one meets the other.
"""

import inspect
import re
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial

from samebits.captures.names import fold
from samebits.ports.modules import describe_exception, load_object
from samebits.support.errors import BadInput

State = tuple[int, ...]
_MASK_32, _MASK_64 = 2**32 - 1, 2**64 - 1
_JAVA = 0x5DEECE66D
_PCG_64, _PCG_128 = 6364136223846793005, 0x2360ED051FC65DA44385DF649FCCF645
# PCG's increment is found by guessing the draws in one frame, up to this many.
_MOST_GUESSED_DRAWS = 2048


@dataclass(frozen=True)
class Lcg:
    name: str
    multiplier: int
    increment: int | None
    """None if each stream has its own, as in PCG."""
    modulus: int
    scramble: int = 0
    """What the logged state was XORed with."""
    words: int = 1

    def count(self, start: State, end: State, limit: int) -> int | None:
        """The draws from `start` to `end`, negative if `end` comes first, or None past `limit`."""
        a, c, modulus = self.multiplier, self.increment or 0, self.modulus
        here, goal = ((state[0] ^ self.scramble) % modulus for state in (start, end))
        if modulus & (modulus - 1) or a % 4 != 1 or c % 2 == 0:
            return _walk(lambda s: ((a * s[0] + c) % modulus,), (here,), (goal,), limit)
        count, bit = 0, 1
        while here != goal:
            if (here ^ goal) & bit:
                here, count = (a * here + c) % modulus, count | bit
            a, c, bit = a * a % modulus, (a + 1) * c % modulus, bit << 1
        count = count - modulus if count > modulus // 2 else count
        return count if abs(count) <= limit else None

    def streams(self, start: State, end: State) -> Iterator["Lcg"]:
        """This generator, with each increment that would lead from `start` to `end` in few draws.

        k draws give a^k s + (1 + a + ... + a^(k-1)) c. The sum is even when k is, and then fixes
        only the low bits of c, so the stream is followed in those bits alone.
        """
        power, total = 1, 0
        for _ in range(_MOST_GUESSED_DRAWS):
            power, total = power * self.multiplier % self.modulus, (total + power) % self.modulus
            even = total & -total
            rest, modulus = (end[0] - power * start[0]) % self.modulus, self.modulus // even
            if rest % (2 * even) == even:
                increment = rest // even * pow(total // even, -1, modulus) % modulus
                yield replace(self, increment=increment, modulus=modulus)


@dataclass(frozen=True)
class Stepper:
    """A generator known only by its step."""

    name: str
    step: Callable[[State], State]
    words: int
    modulus: int
    """Of each word, or 0 if that is not known."""

    def count(self, start: State, end: State, limit: int) -> int | None:
        if self.modulus:
            start, end = (tuple(word % self.modulus for word in each) for each in (start, end))
        return _walk(self.step, start, end, limit)


Generator = Lcg | Stepper


def _walk(step: Callable[[State], State], start: State, end: State, limit: int) -> int | None:
    ahead, behind = start, end
    for count in range(limit + 1):
        if ahead == end or behind == start:
            return count if ahead == end else -count
        ahead, behind = step(ahead), step(behind)
    return None


def _rotated(word: int, count: int, bits: int) -> int:
    return (word << count | word >> bits - count) & (1 << bits) - 1


def _xorshift(shifts: Sequence[int], mask: int, state: State) -> State:
    """A positive shift is to the left."""
    [x] = state
    for shift in shifts:
        x ^= x << shift & mask if shift > 0 else x >> -shift
    return (x,)


def _xorshift128(state: State) -> State:
    x, y, z, w = state
    t = x ^ x << 11 & _MASK_32
    return y, z, w, w ^ w >> 19 ^ t ^ t >> 8


def _xorshift128_plus(a: int, b: int, c: int, state: State) -> State:
    x, y = state
    x ^= x << a & _MASK_64
    return y, x ^ y ^ x >> b ^ y >> c


def _xoroshiro(a: int, b: int, c: int, bits: int, state: State) -> State:
    x, y = state[0], state[0] ^ state[1]
    return _rotated(x, a, bits) ^ y ^ y << b & (1 << bits) - 1, _rotated(y, c, bits)


def _xoshiro(a: int, b: int, bits: int, state: State) -> State:
    w, x, y, z = state
    y, z = y ^ w, z ^ x
    return w ^ z, x ^ y, y ^ x << a & (1 << bits) - 1, _rotated(z, b, bits)


def _lcgs(name: str, multiplier: int, increment: int | None, *widths: int) -> list[Lcg]:
    return [Lcg(name, multiplier, increment, 1 << width) for width in widths]


KNOWN: tuple[Generator, ...] = (
    *_lcgs("Java", _JAVA, 11, 48),
    Lcg("Java", _JAVA, 11, 2**48, scramble=_JAVA),
    *_lcgs("MSVC", 214013, 2531011, 32, 31),
    *_lcgs("Borland", 22695477, 1, 32, 31),
    *_lcgs("Borland", 134775813, 1, 32),
    *_lcgs("ANSI C", 1103515245, 12345, 64, 32, 31),
    *_lcgs("Numerical Recipes", 1664525, 1013904223, 32, 31),
    *_lcgs("Quake", 69069, 1, 32, 31),
    *_lcgs("PCG", _PCG_64, 1442695040888963407, 64),
    *_lcgs("SplitMix64", 1, 0x9E3779B97F4A7C15, 64),
    *_lcgs("Mulberry32", 1, 0x6D2B79F5, 32),
    Lcg("MINSTD", 16807, 0, 2**31 - 1),
    Lcg("MINSTD", 48271, 0, 2**31 - 1),
    Stepper("xorshift32", partial(_xorshift, (13, -17, 5), _MASK_32), 1, 2**32),
    Stepper("xorshift32", partial(_xorshift, (13, -17, 15), _MASK_32), 1, 2**32),
    Stepper("xorshift64", partial(_xorshift, (13, -7, 17), _MASK_64), 1, 2**64),
    Stepper("xorshift64", partial(_xorshift, (21, -35, 4), _MASK_64), 1, 2**64),
    Stepper("xorshift64*", partial(_xorshift, (-12, 25, -27), _MASK_64), 1, 2**64),
    Stepper("xorshift128", _xorshift128, 4, 2**32),
    Stepper("xorshift128+", partial(_xorshift128_plus, 23, 17, 26), 2, 2**64),
    Stepper("xorshift128+", partial(_xorshift128_plus, 23, 18, 5), 2, 2**64),
    Stepper("xoroshiro64", partial(_xoroshiro, 26, 9, 13, 32), 2, 2**32),
    Stepper("xoroshiro128", partial(_xoroshiro, 24, 16, 37, 64), 2, 2**64),
    Stepper("xoroshiro128", partial(_xoroshiro, 55, 14, 36, 64), 2, 2**64),
    Stepper("xoroshiro128++", partial(_xoroshiro, 49, 21, 28, 64), 2, 2**64),
    Stepper("xoshiro128", partial(_xoshiro, 9, 11, 32), 4, 2**32),
    Stepper("xoshiro256", partial(_xoshiro, 17, 45, 64), 4, 2**64),
    *_lcgs("PCG", _PCG_64, None, 64),
    *_lcgs("PCG", _PCG_128, None, 128),
)

GeneratorLike = str | tuple[int, int, int] | Callable[..., int | Sequence[int]]
_POWER = re.compile(r"(\d+)\s*(?:\^|\*\*)\s*(\d{1,3})\s*([-+]\s*\d+)?|1\s*<<\s*(\d{1,3})")


def load_generators(given: GeneratorLike) -> list[Generator]:
    """A known name, `A,C,M` for state = (A * state + C) % M, or a function from state to state."""
    if isinstance(given, tuple):
        given = ",".join(map(str, given))
    if not isinstance(given, str):
        return [_own_generator(given)]
    if named := [each for each in KNOWN if fold(given) and fold(each.name).startswith(fold(given))]:
        return named
    parts = re.split(r"\s*[,:]\s*", re.sub(r"(?i)^lcg[:(]|\)$|\b[acm]=", "", given))
    if not parts[0][:1].isdigit() and ":" in given:
        function = load_object(given)
        if not callable(function):
            raise BadInput(f"{given} is not a function")
        return [_own_generator(function)]
    try:
        multiplier, increment, modulus = map(
            _integer, [*parts, "2^32"] if len(parts) == 2 else parts
        )
    except ValueError:
        names = ", ".join(dict.fromkeys(each.name for each in KNOWN))
        raise BadInput(
            f"{given!r} is not a generator",
            hint=f"Give MULTIPLIER,INCREMENT,MODULUS, or FILE.py:FUNCTION, or one of {names}.",
        ) from None
    if modulus < 2:
        raise BadInput(f"the modulus in {given!r} must be at least 2")
    return [Lcg("your LCG", multiplier % modulus, increment % modulus, modulus)]


def _integer(text: str) -> int:
    if not (power := _POWER.fullmatch(text)):
        return int(text, 0)
    if power[4]:
        return 1 << int(power[4])
    return int(int(power[1]) ** int(power[2])) + int((power[3] or "0").replace(" ", ""))


def _own_generator(function: Callable[..., int | Sequence[int]]) -> Stepper:
    name = getattr(function, "__name__", "your generator")
    parameters = inspect.signature(function).parameters.values()
    words = sum(1 for each in parameters if each.default is each.empty)

    def step(state: State) -> State:
        try:
            result = function(*state) if len(state) == words else function(state)
            following = tuple(map(int, result)) if isinstance(result, Sequence) else (int(result),)
        except Exception as error:
            raise BadInput(
                f"{name}({', '.join(map(str, state))}) raised {describe_exception(error)}",
                hint="A generator takes the state, and returns the next state.",
            ) from None
        return following[: len(state)]

    return Stepper(name, step, words, 0)
