"""Cross-references: who calls a function, touches a global or a field, or uses a constant."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from itertools import pairwise

from samebits.decompile.layouts import ArrayOf
from samebits.qvm.analysis.constants import SMALLEST_LIKELY_ADDRESS, callee_of, meaning_of
from samebits.qvm.analysis.dataflow import Access, Facts
from samebits.qvm.analysis.locations import global_address
from samebits.qvm.analysis.named_image import NamedImage
from samebits.qvm.analysis.targets import Callee, Constant, FieldBytes, GlobalBytes, Target
from samebits.qvm.opcodes import Op


@dataclass(frozen=True)
class Reference:
    kind: str
    """call, read, write, address (it is passed on), constant, or data (a word of a table)."""
    at: int
    """The instruction. For data, the word's address."""
    entry: int | None
    function: str | None
    detail: str
    certain: bool = True
    """False where only the number fits: an untyped pointer, or a word that may be no address."""


def references(program: NamedImage, targets: Iterable[Target]) -> list[Reference]:
    """The references to any of the targets: the certain ones first, each in code order."""
    found: set[Reference] = set()
    for target in targets:
        if isinstance(target, Callee):
            found.update(_to_callee(program, target.target))
        elif isinstance(target, GlobalBytes):
            found.update(_to_global(program, target))
        elif isinstance(target, FieldBytes):
            found.update(_to_field(program, target))
        else:
            found.update(_to_constant(program, target))
    # A call or an access already accounts for the constant just before it.
    explained = {each.at - 1 for each in found if each.kind in ("call", "read", "address")}
    kept = (each for each in found if each.kind != "constant" or each.at not in explained)
    return sorted(kept, key=lambda r: (not r.certain, r.entry is None, r.at, r.kind, r.detail))


def _in_code(
    program: NamedImage, kind: str, index: int, detail: str, certain: bool = True
) -> Reference:
    entry = program.entry_of(index)
    return Reference(kind, index, entry, program.label(entry), detail, certain)


def _in_data(program: NamedImage, wanted: range) -> Iterator[Reference]:
    """The words of the data segment with one of these values, if they can be addresses at all."""
    if 0 <= wanted.start < SMALLEST_LIKELY_ADDRESS:
        return
    for position, word in enumerate(program.data_words):
        if word in wanted:
            holder = program.names.global_holding(4 * position)
            detail = f"in {holder.name}" if holder else ""
            yield Reference("data", 4 * position, None, None, detail, certain=False)


def _constants(program: NamedImage, value: int) -> Iterator[tuple[int, Facts]]:
    for index in program.image.find(Op.CONST):
        if program.image.operands[index] == value:
            yield index, program.facts(program.entry_of(index))


def _to_callee(program: NamedImage, target: int) -> Iterator[Reference]:
    for call in program.call_sites.get(target, ()):
        yield _in_code(program, "call", call, program.label(target))
    if target >= 0:
        for index, facts in _constants(program, target):
            if meaning_of(program, facts, index).kind == "function":
                yield _in_code(program, "address", index + 1, f"&{program.label(target)}", False)
        yield from _in_data(program, range(target, target + 1))


def _overlaps(access: Access, start: int, offset: int, size: int) -> bool:
    """Whether an access that begins at `start` can touch the `size` bytes at `offset`."""
    places = access.location.places if access.location else ()
    for outer, item in pairwise(places):
        if isinstance(outer.type, ArrayOf) and item.type.size in access.address.strides:
            # An index can pick any item, so move to the one that the wanted bytes are in.
            array = start - (access.location.offset if access.location else 0) + outer.offset
            if array <= offset < array + outer.type.size:
                step = item.type.size
                start += ((offset - array) // step - (start - array) // step) * step
    return start < offset + size and offset < start + max(access.size, 1)


def _to_global(program: NamedImage, wanted: GlobalBytes) -> Iterator[Reference]:
    for access in program.accesses:
        address = global_address(access.address)
        if address is None or not _overlaps(access, address, wanted.address, wanted.size):
            continue
        passed_on = access.kind == "address"
        if not passed_on or address >= SMALLEST_LIKELY_ADDRESS:
            text = access.location.text if access.location else f"[{address}]"
            certain = not passed_on or address == wanted.address >= len(program.image.data)
            yield _in_code(
                program, access.kind, access.instruction, "&" * passed_on + text, certain
            )
    yield from _in_data(program, range(wanted.address, wanted.address + 1))


def _to_field(program: NamedImage, wanted: FieldBytes) -> Iterator[Reference]:
    for access in program.accesses:
        address, location = access.address, access.location
        prefix = "&" * (access.kind == "address")
        if address.is_untyped:
            # Offset 0 of an unknown pointer would be every access there is.
            if address.offset and _overlaps(access, address.offset, wanted.offset, wanted.size):
                detail = f"{prefix}[{address}]"
                yield _in_code(
                    program, access.kind, access.instruction, detail, wanted.struct is None
                )
        elif any(
            _overlaps(access, start, wanted.offset, wanted.size)
            for start in _offsets_into(access, wanted)
        ):
            text = location.text if location else f"[{address}]"
            yield _in_code(program, access.kind, access.instruction, prefix + text)


def _offsets_into(access: Access, wanted: FieldBytes) -> list[int]:
    """Where the access begins, counted from the start of the wanted structure."""
    if wanted.struct is None:
        return [access.address.offset] if access.address.base.target else []
    if (location := access.location) is None:
        return []
    holders = (place for place in location.places if place.type is wanted.struct)
    return [location.offset - place.offset for place in holders]


def _to_constant(program: NamedImage, wanted: Constant) -> Iterator[Reference]:
    for index, facts in _constants(program, wanted.value):
        yield _in_code(program, "constant", index, _describe_use(program, facts, index))
    yield from _in_data(program, range(wanted.value, wanted.value + 1))


def _describe_use(program: NamedImage, facts: Facts, index: int) -> str:
    """Such as `BAND with pm->cmd.buttons`, or `ARG of queue_event`."""
    if (use := facts.uses.get(index)) is None:
        return ""
    op = Op(program.image.ops[use.consumer])
    if op is Op.ARG and (callee := callee_of(program, use.consumer)) is not None:
        return f"ARG of {program.label(callee)}"
    if (written := facts.accesses.get((use.consumer, "write"))) and written.location:
        return f"{op.name} to {written.location.text}"
    other = use.other
    if other is not None and program.image.ops[other] in (Op.SEX8, Op.SEX16):
        other -= 1
    if other is not None and (read := facts.accesses.get((other, "read"))):
        if read.location:
            return f"{op.name} with {read.location.text}"
        if read.address.is_untyped and read.address.offset:
            return f"{op.name} with [{read.address}]"
    return op.name
