"""Names for the constants that are addresses: of strings, of functions and of untyped globals."""

import json
import re

from samebits.decompile.expressions import Named
from samebits.decompile.layouts import VEC3
from samebits.decompile.names import Namespace
from samebits.ir.build import constant
from samebits.ir.expressions import Const
from samebits.ir.types import I32
from samebits.qvm.analysis.names import Names
from samebits.qvm.image import Image

_LOWEST_GUESS = 1000
"""Below this, a constant that equals an address is more often just a number."""
_LONGEST_QUOTE = 48
_WORDS_IN_NAME = 4
"""With these two, a string's name and the comment beside it fit on a line."""
_LOWEST_MEMBER = 1 << 16
"""From here on, any number inside a global is an address. Below, it must be near the start."""
_PRINTABLE = re.compile(rb"[\t\n\r\x20-\x7e]*\0")


class ConstantNames:
    def __init__(self, image: Image, names: Names, namespace: Namespace) -> None:
        self._image, self._names, self._namespace = image, names, namespace
        self._entries = frozenset(image.entries)
        self._made: dict[tuple[str, int], Named] = {}
        self._declared: dict[tuple[str, int], Named] = {}
        self.functions: set[int] = set()
        """Those whose addresses the code takes."""

    def value(self, word: int) -> Named | None:
        """For a constant that is passed, stored or returned as it stands."""
        is_round = word.bit_count() == 1 or word % 100 == 0
        if text := self._string(word):
            title = "_".join(re.findall("[A-Za-z0-9]+", text)[:_WORDS_IN_NAME]) or str(word)
            quote = json.dumps(text[:-1][:_LONGEST_QUOTE]).replace("??", "?\\u003f")
            is_cut = len(text) > _LONGEST_QUOTE + 1
            return self._named("STR", title, word, f"{quote}..." if is_cut else quote)
        if word < _LOWEST_GUESS or is_round:
            return None
        if word in self._entries:
            self.functions.add(word)
            return self._named("FN", self._names.label(word), word)
        return self.address(word)

    def address(self, word: int, *, is_certain: bool = False) -> Named | None:
        """The global that holds an address, unless the constant may well be a plain number."""
        named = self._names.global_holding(word)
        if not named:
            return None
        is_large = word >= max(_LOWEST_MEMBER, len(self._image.data))
        is_likely = is_certain or word >= _LOWEST_GUESS
        if is_large or (is_likely and word - named.address < VEC3.size):
            return self._named("ADDR", named.name, named.address)
        return None

    def declared(self, name: str, value: Const) -> Named:
        if (name, value.word) not in self._declared:
            self._declared[name, value.word] = Named(self._namespace.claim(name), value)
        return self._declared[name, value.word]

    def _string(self, word: int) -> str | None:
        """With its closing zero."""
        data, first = self._image.data, self._image.data_length
        starts_one = first <= word < len(data) and (word == first or not data[word - 1])
        is_likely = word >= _LOWEST_GUESS and word.bit_count() > 1
        found = _PRINTABLE.match(data, word) if starts_one and is_likely else None
        return found[0].decode() if found else None

    def _named(self, kind: str, title: str, word: int, note: str = "") -> Named:
        if (kind, word) not in self._made:
            name = self._namespace.claim(f"{kind}_{title.upper()}")
            self._made[kind, word] = Named(name, constant(word, I32), note)
        return self._made[kind, word]
