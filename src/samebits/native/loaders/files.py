"""From a file to a `Binary`, whatever its format, and linker maps."""

import re
import struct
import warnings
from pathlib import Path

import lief

from samebits.native.architectures import find_architecture
from samebits.native.loaders import elf, macho, pe
from samebits.native.loaders.binary import Binary, Symbol, SymbolKind
from samebits.native.memory import MOST_MEMORY, Region
from samebits.support.errors import BadInput
from samebits.support.files import read_bytes, read_text

_LARGEST_MAP = 256 << 20
_MAP_LINES = (
    # Microsoft's linker, CodeWarrior and Dolphin, LLVM's, GNU ld, nm and Apple's, and splat.
    r"\w{4}:\w{8}\s+(?P<name>\S+)\s+(?P<address>\w{8,16})\b.*",
    r"\w{8}\s+\w{6,8}\s+(?P<address>\w{8})\s+(?:\w{8}\s+)?\d+\s+(?P<name>[^\s.]\S*).*",
    r"(?P<address>\w+)\s+\w+\s+\w+\s+\d+\s+(?P<name>[A-Za-z_?$]\S*)",
    r"(?P<address>\w{6,18})\s+(?:[A-Za-z]\s+|\w+\s+\[\s*\d+\]\s+_?)?(?P<name>[A-Za-z_?$]\S*)",
    r"(?P<name>[A-Za-z_]\S*)\s*=\s*(?:[\w.]+:)?(?P<address>0x\w+)\s*;.*",
)


def load_binary(path: Path, processor: str | None = None, base: int | None = None) -> Binary:
    """A file with a `base` is a raw dump. `processor` also chooses within a universal binary."""
    content = read_bytes(path, limit=MOST_MEMORY)
    wanted = find_architecture(processor).name if processor else None
    try:
        binary = _parsed(content, wanted) if base is None else _raw(content, wanted, base)
    except BadInput as error:
        raise BadInput(f"{path}: {error.message}", error.hint) from None
    except (struct.error, IndexError, OverflowError, ValueError, RuntimeError):
        raise BadInput(f"{path}: its tables are damaged") from None
    if not binary.regions:
        raise BadInput(f"{path}: it holds nothing to load")
    if wanted not in (None, binary.processor):
        raise BadInput(f"{path} is for {binary.processor}, and not for {wanted}")
    return binary


def _raw(content: bytes, processor: str | None, base: int) -> Binary:
    if processor is None:
        raise BadInput("a raw dump does not say its processor", hint="Give it with --processor.")
    region = Region("the dump", range(base, base + len(content)), True, True, bytearray(content))
    return Binary("raw", processor, "none", [region] if content else [])


def _parsed(content: bytes, processor: str | None) -> Binary:
    lief.logging.disable()
    with warnings.catch_warnings(action="ignore"):
        if content[:4] == b"\x7fELF":
            return elf.load(content)
        if content[:2] == b"MZ":
            return pe.load(content)
        if int.from_bytes(content[:2], "little") in pe.MACHINES:
            return pe.load_object(content)
        if content[:4] not in (*macho.MAGICS, macho.UNIVERSAL_MAGIC):
            raise BadInput(
                "it is not an ELF, PE, COFF or Mach-O file",
                hint="For a raw dump, give --processor and --base.",
            )
        slices = macho.slices(content)
        if len(slices) > 1 and processor not in slices:
            raise BadInput(f"it holds code for {' and '.join(slices)}", "Choose with --processor.")
        chosen = processor if processor in slices else next(iter(slices))
        return macho.load(slices[chosen], chosen)


def read_linker_map(path: Path, binary: Binary) -> list[Symbol]:
    """The names in a map that lie inside the binary."""
    patterns, symbols = list(map(re.compile, _MAP_LINES)), []
    for line in read_text(path, limit=_LARGEST_MAP).splitlines():
        found = next(filter(None, (each.fullmatch(line.strip()) for each in patterns)), None)
        if found and re.fullmatch(r"(0x)?[0-9a-f]+", found["address"], re.IGNORECASE):
            address = int(found["address"], 16)
            if region := next((each for each in binary.regions if address in each.span), None):
                kind = SymbolKind.FUNCTION if region.is_code else SymbolKind.DATA
                symbols.append(Symbol(found["name"], address, kind))
    if not symbols:
        raise BadInput(f"{path}: no line gives a name to an address inside the binary")
    return symbols
