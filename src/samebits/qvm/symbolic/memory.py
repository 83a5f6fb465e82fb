"""One path's memory: the image, and over it the bytes that the path has written."""

from samebits.qvm.symbolic.words import as_int, either
from samebits.symbolic.build import apply, constant, wrap
from samebits.symbolic.terms import Term

Byte = int | tuple[Term, int]
"""A known value, or which byte of which word it is."""


class Memory:
    def __init__(self, image: bytes, written: dict[int, Byte] | None = None) -> None:
        self._image = image
        self._written = written or {}

    def copy(self) -> "Memory":
        return Memory(self._image, dict(self._written))

    def read(self, address: int, length: int) -> list[Byte]:
        image = self._image[address : address + length].ljust(length, b"\0")
        return [self._written.get(at, byte) for at, byte in enumerate(image, address)]

    def write(self, address: int, content: bytes | list[Byte]) -> None:
        self._written.update(enumerate(content, address))

    def load(self, address: int, width: int) -> Term:
        content = self.read(address, width)
        if whole := _whole(content):
            return whole
        word = constant(0)
        for position, byte in enumerate(content):
            word = apply("or", word, apply("shl", _value(byte), constant(8 * position)))
        return wrap(word)

    def store(self, address: int, width: int, word: Term) -> None:
        if word.is_constant and not word.range.nan:
            self.write(address, as_int(word).detail.to_bytes(4, "little", signed=True)[:width])
        else:
            self.write(address, [(word, position) for position in range(width)])

    def merged(self, condition: Term, other: "Memory") -> "Memory":
        """This memory where the condition holds, and the other elsewhere."""
        result = self.copy()
        done = 0
        for address in sorted({at for at, _ in self._written.items() ^ other._written.items()}):
            if address < done:
                continue
            # Merging whole words keeps a float a float.
            for width in (4, 2, 1):
                start = address - address % width
                if start >= done and all(_whole(each.read(start, width)) for each in (self, other)):
                    break
            result.store(
                start, width, either(condition, self.load(start, width), other.load(start, width))
            )
            done = start + width
        return result


def _value(byte: Byte) -> Term:
    if isinstance(byte, int):
        return constant(byte)
    word, position = byte
    return wrap(apply("shr", as_int(word), constant(8 * position)), 8, signed=False)


def _whole(content: list[Byte]) -> Term | None:
    """The word that these bytes hold, if they are all known or all came from one store."""
    if len(known := [byte for byte in content if isinstance(byte, int)]) == len(content):
        return wrap(constant(int.from_bytes(known, "little")))
    first = content[0]
    if isinstance(first, int) or content != [(first[0], at) for at in range(len(content))]:
        return None
    return first[0] if len(content) == 4 else wrap(as_int(first[0]), 8 * len(content), signed=False)
