"""Turning what a user writes, a number or a name, into an instruction, address or call target."""

from collections.abc import Iterable
from functools import cached_property
from numbers import Integral

from samebits.qvm.image import Image
from samebits.qvm.reading.layouts import place_named, places_at
from samebits.qvm.reading.names import Names
from samebits.qvm.reading.naming import callee_label, callee_named, names_for, whole_number
from samebits.qvm.trap_tables import trap_names, trap_number
from samebits.qvm.traps import is_modelled
from samebits.support.errors import BadInput
from samebits.support.files import StrPath

Reference = int | str


class Lookup:
    def __init__(self, image: Image, files: Iterable[StrPath] | None = None) -> None:
        self.image = image
        self._files = tuple(files or ())

    @cached_property
    def names(self) -> Names:
        return names_for(self.image, self._files)

    def instruction(self, reference: Reference) -> int:
        """An index, a function's name or an assembly label, with an optional `+N`."""
        index, name = _split(reference)
        if name:
            labels = {s.name: s.value for s in self.image.symbols if s.is_code}
            index += labels[name] if name in labels else self.names.function_named(name).entry
        self.image.function_range(index)
        return index

    def address(self, reference: Reference) -> int:
        """A number, a global or one of its fields (`pml.frame_time`), with an optional `+N`."""
        address, path = _split(reference)
        if not path:
            return address
        name = path.replace("[", ".").partition(".")[0]
        named = self.names.global_named(name)
        if path != name:
            if named.type is None:
                raise BadInput(
                    f"{name} has no layout, so {path} is unknown", hint=f"Write {name}+N."
                )
            address += place_named(named.type, path[len(name) :]).offset
        return named.address + address

    def callee(self, reference: Reference) -> int:
        """The call target of a function, or of a trap: `sqrt`, `trap:106` or -107."""
        if isinstance(reference, str) and whole_number(reference) is None:
            return callee_named(self.image, self.names, reference)
        target = _split(reference)[0]
        return target if target < 0 else self.image.require_entry(target)

    def callees(self, reference: Reference) -> list[int]:
        """As `callee`, or for `trap:*` each of the module's traps that has no model here."""
        if reference != "trap:*":
            return [self.callee(reference)]
        names = trap_names(self.image.module)
        return [trap_number(number) for number, name in names.items() if not is_modelled(name)]

    def callee_label(self, target: int) -> str:
        return callee_label(self.image, self.names, target)

    def global_label(self, address: int) -> str | None:
        named = self.names.global_holding(address)
        if named is None:
            return None
        offset, path = address - named.address, ""
        if named.type is not None:
            innermost = places_at(named.type, offset)[-1]
            offset, path = offset - innermost.offset, innermost.path
        return named.name + path + (f"+{offset}" if offset else "")


def _split(reference: Reference) -> tuple[int, str]:
    """The sum of the numbers in `name+4+8`, and the name, if there is one."""
    if isinstance(reference, Integral):
        return int(reference), ""
    terms = [term.strip() for term in str(reference).split("+")]
    names = [term for term in terms if whole_number(term) is None]
    if len(names) > 1 or "" in names:
        raise BadInput(f"{reference!r} is not a number, or a name plus a number")
    return sum(whole_number(term) or 0 for term in terms), "".join(names)
