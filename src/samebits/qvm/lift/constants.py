"""Names for the constants that are addresses: of strings, of functions and of untyped globals."""

import json
import re
from bisect import bisect_right

from samebits.qvm.image import Image
from samebits.qvm.lift.expressions import Named
from samebits.qvm.lift.naming import Namespace
from samebits.qvm.reading.names import Names

_LOWEST_GUESS = 1000
"""Below this, a constant that equals an address is more often just a number."""
_LONGEST_QUOTE = 48
_WORDS_IN_NAME = 4
_FURTHEST_MEMBER = 1 << 16
_PRINTABLE = re.compile(rb"[\t\n\r\x20-\x7e]*\0")


class Constants:
    def __init__(self, image: Image, names: Names, namespace: Namespace) -> None:
        self._image, self._names, self._namespace = image, names, namespace
        self._entries = frozenset(image.entries)
        self._addresses = sorted(names.globals)
        self._made: dict[tuple[str, int], Named] = {}
        self.functions: dict[Named, int] = {}

    def value(self, word: int) -> Named | None:
        """For a constant that is passed, stored or returned as it stands."""
        is_round = word.bit_count() == 1 or word % 100 == 0
        if text := self._string(word):
            title = "_".join(re.findall("[A-Za-z0-9]+", text)[:_WORDS_IN_NAME]) or str(word)
            quote = json.dumps(text[:-1][:_LONGEST_QUOTE]).replace("??", "?\\u003f")
            return self._named("STR", title, word, quote + "..." * (len(text) > _LONGEST_QUOTE + 1))
        if word < _LOWEST_GUESS or is_round:
            return None
        if word in self._entries:
            named = self._named("FN", self._names.label(word), word)
            self.functions[named] = word
            return named
        return self.address(word) if word in self._names.globals else None

    def address(self, word: int) -> Named | None:
        """The global at or just before an address. A .map file does not say where one ends."""
        after = bisect_right(self._addresses, word)
        if not after or word < _LOWEST_GUESS or word >= self._image.bss_end:
            return None
        named = self._names.globals[self._addresses[after - 1]]
        is_in_bss = named.address >= len(self._image.data)
        reach = _FURTHEST_MEMBER if is_in_bss and not named.type else named.size
        if word - named.address >= reach:
            return None
        return self._named("ADDR", named.name, named.address)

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
            self._made[kind, word] = Named(name, word, note)
        return self._made[kind, word]
