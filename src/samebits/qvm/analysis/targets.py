"""What `xref` can be asked about, and how each is written."""

import re
from dataclasses import dataclass

from samebits.bits.spelling import parse_word
from samebits.decompile.layouts import DataType, Pointer, Struct
from samebits.qvm.analysis.layouts import place_named, places_at
from samebits.qvm.analysis.name_resolution import callee_named, whole_number
from samebits.qvm.analysis.named_image import NamedImage
from samebits.qvm.analysis.names import Names
from samebits.qvm.opcodes import WORD_MASK, signed
from samebits.support.errors import BadInput, suggest


@dataclass(frozen=True)
class Callee:
    """A function's entry, or a trap's negative call target."""

    target: int


@dataclass(frozen=True)
class GlobalBytes:
    address: int
    size: int


@dataclass(frozen=True)
class FieldBytes:
    """Bytes at an offset into `struct`, or with None, from any pointer."""

    struct: Struct | None
    offset: int
    size: int


@dataclass(frozen=True)
class Constant:
    value: int


Target = Callee | GlobalBytes | FieldBytes | Constant

_ROOT_AND_REST = re.compile(r"([^.\[+]*)(.*)", re.DOTALL)


def parse_target(program: NamedImage, text: str) -> list[Target]:
    """All that `text` can mean. A bare number may be a constant, an address and a function."""
    names = program.names
    if (number := whole_number(text)) is not None:
        targets: list[Target] = [parse_constant(text)]
        if number in program.entries or (number < 0 and number in program.call_sites):
            targets.append(Callee(number))
        return [*targets, GlobalBytes(number, 4)] if number > 0 else targets
    if re.match(r"-?\.?\d", text):
        return [parse_constant(text)]
    root, rest = _split(text)
    functions = {each.name for each in names.functions.values()}
    if text in functions or (not rest and text.startswith(("sub_", "trap_", "trap:"))):
        return [parse_callee(program, text)]
    globals_ = {each.name: each for each in names.globals.values()}
    if root in globals_ and not (rest and isinstance(globals_[root].type, Pointer)):
        return [parse_global(program, text)]
    if not root or root in _structs_by_alias(names):
        return [parse_field(program, text)]
    hint = suggest(root, [*functions, *globals_, *names.structs])
    raise BadInput(
        f"nothing is named {root!r}", hint=hint or "Give a .map or TOML file with --names."
    )


def parse_callee(program: NamedImage, text: str) -> Callee:
    number = whole_number(text.removeprefix("sub_"))
    if number is None:
        return Callee(callee_named(program.image, program.names, text))
    return Callee(number if number < 0 else program.entry_of(number))


def parse_global(program: NamedImage, text: str) -> GlobalBytes:
    """An address, `level`, `pml.frame_time` or `pml+36`."""
    if (address := whole_number(text)) is not None:
        return GlobalBytes(address, 4)
    root, rest = _split(text)
    named = program.names.global_named(root)
    offset, size = _part(named.type, rest) if rest else (0, named.size)
    return GlobalBytes(named.address + offset, size)


def parse_field(program: NamedImage, text: str) -> FieldBytes:
    """An offset, `playerState_t.stamina` or `playerState_t+184`. A pointer's name will do too."""
    root, rest = _split(text if whole_number(text) is None else f"+{text}")
    structs = _structs_by_alias(program.names)
    if root and root not in structs:
        raise BadInput(f"no structure is named {root!r}", hint=suggest(root, structs))
    struct = structs.get(root)
    return FieldBytes(struct, *_part(struct, rest))


def parse_constant(text: str) -> Constant:
    """An integer, a hex word, or a float, which stands for its binary32 word."""
    number = whole_number(text)
    if number is not None and not -(1 << 31) <= number <= WORD_MASK:
        raise BadInput(f"{text} does not fit in a word")
    try:
        return Constant(signed(parse_word(text, "f32") if number is None else number))
    except ValueError as error:
        raise BadInput(str(error)) from None


def _split(text: str) -> tuple[str, str]:
    root, rest = _ROOT_AND_REST.findall(text.replace("->", "."))[0]
    return root, rest


def _structs_by_alias(names: Names) -> dict[str, Struct]:
    """Each structure under its own name, and under those of the pointers to it, such as `ps`."""
    members = [each for struct in names.structs.values() for each in struct.members.values()]
    declared = {each.name: each.type for each in members}
    declared_globals = {each.name: each.type for each in names.globals.values()}
    pointers = {
        name: pointer.target
        for name, pointer in (declared | declared_globals).items()
        if isinstance(pointer, Pointer) and isinstance(pointer.target, Struct)
    }
    return pointers | dict(names.structs)


def _part(outer: DataType | None, path: str) -> tuple[int, int]:
    """The offset and size of `.name`, `[i]` or `+offset` within a type."""
    offset = whole_number(path[1:]) if path.startswith("+") else None
    if offset is not None:
        inner = places_at(outer, offset)[-1:] if outer else []
        return offset, min([4, *(place.type.size for place in inner)])
    if outer is None:
        raise BadInput(f"cannot read {path!r} without a layout", hint="Give an offset, as in +184.")
    place = place_named(outer, path)
    return place.offset, place.type.size
