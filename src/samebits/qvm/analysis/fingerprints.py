"""What stays the same about a function when its program is built again.

Addresses, call targets and frame offsets move between builds, so they are left out. Strings,
floats, small integers, traps and the order of operations stay.
"""

from collections import Counter
from dataclasses import dataclass

from samebits.qvm.analysis.constants import SMALLEST_LIKELY_ADDRESS, meaning_of
from samebits.qvm.analysis.named_image import NamedImage
from samebits.qvm.opcodes import BRANCHES, Op

Token = int | str
_ADDRESS = "address"
_RUN = 4
"""Operations in a row that make one feature: about one load of a field."""
_TEMPORARY = frozenset({Op.LOCAL, Op.LOAD4})


@dataclass(frozen=True)
class Fingerprint:
    code: tuple[Token, ...]
    """Equal for two builds of the same source by the same compiler."""
    features: Counter[Token | tuple[Token, ...]]
    """Constants, and runs of operations, which an edit changes only in part."""
    addresses: tuple[int, ...]
    """The addresses that `code` leaves out, in order."""


def fingerprint(program: NamedImage, entry: int) -> Fingerprint:
    image = program.image
    code: list[Token] = []
    operations: list[Token] = []
    features: Counter[Token | tuple[Token, ...]] = Counter()
    addresses = []
    for index in image.function_range(entry):
        op, operand = image.ops[index], image.operands[index]
        if op == Op.CONST:
            token = _constant_token(program, entry, index)
            code.append(token)
            features[token] += 1
            if token == _ADDRESS:
                addresses.append(operand)
        else:
            code += (op, operand - entry if op in BRANCHES else operand)
        # Compilers differ most in the temporaries that they keep.
        if op not in _TEMPORARY:
            operations.append(op)
    features.update(zip(*(operations[start:] for start in range(_RUN)), strict=False))
    return Fingerprint(tuple(code), features, tuple(addresses))


def _constant_token(program: NamedImage, entry: int, index: int) -> str:
    image, value = program.image, program.image.operands[index]
    kind, text = meaning_of(program, program.facts(entry), index)
    if kind == "target":
        if value < 0:
            return f"trap {value}"
        return f"goto {value - entry}" if image.ops[index + 1 : index + 2] == _JUMP else "call"
    if kind in ("float", "string"):
        return text
    may_move = SMALLEST_LIKELY_ADDRESS <= value < max(image.bss_end, len(image.ops))
    is_mask = image.ops[index + 1 : index + 2] in _MASKS or not value & (value - 1)
    return _ADDRESS if kind != "number" or (may_move and not is_mask) else str(value)


_JUMP = bytes([Op.JUMP])
_MASKS = (bytes([Op.BAND]), bytes([Op.BOR]))
