"""The NEON instructions that move, shuffle and compute on integers."""

import re
from collections.abc import Callable
from functools import partial, reduce

from samebits.ir.operators import Operator as Op
from samebits.ir.types import I8, I16, I32, I64, INTEGER_OF_SIZE
from samebits.native import values
from samebits.native.processors import lanes
from samebits.native.processors.arm64_operands import NeonInstruction, Operand
from samebits.native.processors.base import not_modelled, split_operands
from samebits.native.values import Pieces, Value, apply, cut, resize, select

_BITWISE: dict[str, Callable[..., Value]] = {
    # The last operand is the destination's old value.
    "and": lambda a, b, _: a & b,
    "orr": lambda a, b, _: a | b,
    "eor": lambda a, b, _: a ^ b,
    "bic": lambda a, b, _: a & ~b,
    "orn": lambda a, b, _: a | ~b,
    "mvn": lambda a, _: ~a,
    "not": lambda a, _: ~a,
    "bsl": lambda a, b, old: old & a | ~old & b,
    "bit": lambda a, b, old: b & a | ~b & old,
    "bif": lambda a, b, old: ~b & a | b & old,
}
_RELATIONS = {
    "cmeq": Op.EQ,
    "cmge": Op.SGE,
    "cmgt": Op.SGT,
    "cmle": Op.SLE,
    "cmlt": Op.SLT,
    "cmhi": Op.UGT,
    "cmhs": Op.UGE,
}


def _shifted_either_way(right: Op, value: Value, count: Value) -> Value:
    """The count is the low byte, and a negative one shifts right."""
    count = resize(resize(count, I8), value.type, signed=True)
    return select(
        apply(Op.SLT, count, 0), apply(right, value, apply(Op.NEG, count)), value << count
    )


_LANEWISE: dict[str, Callable[..., Value]] = {
    "add": Value.__add__,
    "sub": Value.__sub__,
    "mul": Value.__mul__,
    "neg": partial(apply, Op.NEG),
    "cnt": partial(apply, Op.POPCOUNT),
    "clz": partial(apply, Op.CLZ),
    "abs": lanes.absolute,
    "shl": Value.__lshift__,
    "ushr": Value.__rshift__,
    "sshr": partial(apply, Op.ASHR),
    "ushl": partial(_shifted_either_way, Op.LSHR),
    "sshl": partial(_shifted_either_way, Op.ASHR),
    "smin": partial(lanes.minimum, signed=True),
    "umin": partial(lanes.minimum, signed=False),
    "smax": partial(lanes.maximum, signed=True),
    "umax": partial(lanes.maximum, signed=False),
    "cmtst": lambda a, b: lanes.mask(apply(Op.NE, a & b, 0), a.type),
}
_ACCUMULATING = {
    # What is computed, and how it joins the destination's old value.
    "mla": ("mul", "add"),
    "mls": ("mul", "sub"),
    "usra": ("ushr", "add"),
    "ssra": ("sshr", "add"),
}
_WIDENING = re.compile(r"([su])(xt|shl|add|sub|mul|mla|mls)[lw]2?")
_STRUCTURES = re.compile(r"(ld|st)([1-4])(r?)")


def translate_lanes(neon: NeonInstruction) -> None:
    name, destination = neon.name, neon.destination
    if found := _STRUCTURES.fullmatch(name):
        _move_structures(neon, found[1] == "st", int(found[2]), bool(found[3]))
    elif neon.word & 0x9FF8_0C00 == 0x0F00_0400:
        _with_immediate(neon)
    elif name in _BITWISE:
        vectors = [_bytes_of(neon, each) for each in (*neon.sources, destination)]
        neon.put(values.bitwise(_BITWISE[name], *vectors))
    elif name in ("mov", "fmov", "dup", "ins", "umov", "smov"):
        _move(neon)
    elif found := _WIDENING.fullmatch(name):
        kind, is_signed = destination.type(is_float=False), found[1] == "s"
        rows = [
            [resize(x, kind, signed=is_signed) for x in neon.chosen_half(each)]
            for each in neon.sources
        ]
        neon.put(rows[0] if found[2] == "xt" else _combined(neon, found[2], rows))
    elif name in ("xtn", "xtn2", "shrn", "shrn2"):
        row = neon.lanes(neon.sources[0])
        shift = neon.sources[1].immediate if name.startswith("shrn") else 0
        neon.put_half([resize(lane >> shift, destination.type(is_float=False)) for lane in row])
    elif name[-1] in "pv" and name[:-1] in _LANEWISE:
        row = [lane for each in neon.sources for lane in neon.lanes(each)]
        while len(row) > destination.count:
            row = list(map(_LANEWISE[name[:-1]], row[::2], row[1::2]))
        neon.put(row)
    elif name in ("saddlv", "uaddlv"):
        kind = destination.type(is_float=False)
        row = [resize(lane, kind, signed=name[0] == "s") for lane in neon.lanes(neon.sources[0])]
        neon.put([reduce(Value.__add__, row)])
    elif not _shuffle(neon):
        if name not in _LANEWISE and name not in _ACCUMULATING and name not in _RELATIONS:
            raise not_modelled()
        neon.put(_combined(neon, name, [neon.lanes(each) for each in neon.sources]))


def _combined(neon: NeonInstruction, name: str, rows: list[Pieces]) -> Pieces:
    if name in _RELATIONS:
        return [
            lanes.mask(apply(_RELATIONS[name], a, b), a.type) for a, b in zip(*rows, strict=True)
        ]
    if name in _ACCUMULATING:
        computed, joined = _ACCUMULATING[name]
        rows, name = [neon.lanes(neon.destination), _combined(neon, computed, rows)], joined
    return list(map(_LANEWISE[name], *rows))


def _bytes_of(neon: NeonInstruction, operand: Operand) -> Pieces:
    assert operand.number is not None
    return cut(neon.register(operand.number), 0, operand.size * operand.count)


def _move(neon: NeonInstruction) -> None:
    source, destination = neon.sources[0], neon.destination
    if source.count > 1:
        neon.put(_bytes_of(neon, source))
        return
    kind = destination.type(is_float=False)
    neon.put([resize(lane, kind, signed=neon.name == "smov") for lane in neon.lanes(source)])


def _with_immediate(neon: NeonInstruction) -> None:
    """movi, mvni, orr, bic and fmov, from their fields, since the text leaves out some shifts."""
    word, destination = neon.word, neon.destination
    byte, form, is_inverted = word >> 11 & 0xE0 | word >> 5 & 0x1F, word >> 12 & 15, word >> 29 & 1
    if form == 15:
        lane = values.constant(neon.sources[0].immediate, destination.type(is_float=True))
    elif form == 14 and is_inverted:
        lane = values.constant(sum(0xFF << 8 * bit for bit in range(8) if byte >> bit & 1), I64)
    elif form == 14:
        lane = values.constant(byte, I8)
    else:
        shift = 8 << (form & 1) if form >= 12 else 8 * (form >> 1 & 3)
        ones = (1 << shift) - 1 if form >= 12 else 0
        lane = values.constant(byte << shift | ones, I16 if 8 <= form < 12 else I32)
        lane = ~lane if is_inverted else lane
    row = [lane] * (destination.size * destination.count // lane.type.size)
    if neon.name in ("orr", "bic"):
        row = values.bitwise(
            Value.__and__ if is_inverted else Value.__or__, _bytes_of(neon, destination), row
        )
    neon.put(row)


def _shuffle(neon: NeonInstruction) -> bool:
    name, count = neon.name, neon.destination.count
    if name in ("tbl", "tbx"):
        registers = map(Operand, split_operands(neon.texts[1].strip("{}")))
        table = [lane for each in registers for lane in neon.lanes(each)]
        old = neon.lanes(neon.destination) if name == "tbx" else [values.constant(0, I8)] * count
        neon.put(list(map(partial(lanes.looked_up, table), neon.lanes(neon.sources[1]), old)))
    elif name == "ext":
        both = _bytes_of(neon, neon.sources[0]) + _bytes_of(neon, neon.sources[1])
        neon.put(cut(both, neon.sources[2].immediate, count))
    elif name in ("rev16", "rev32", "rev64"):
        row, group = neon.lanes(neon.sources[0]), int(name[3:]) // 8 // neon.destination.size
        neon.put([row[lane ^ group - 1] for lane in range(count)])
    elif name[:3] in ("zip", "uzp", "trn"):
        first, second = (neon.lanes(each) for each in neon.sources)
        part = int(name[3]) - 1
        shuffles = {
            "zip": lanes.interleaved(first, second)[part * count :][:count],
            "uzp": (first + second)[part::2],
            "trn": lanes.interleaved(first[part::2], second[part::2]),
        }
        neon.put(shuffles[name[:3]])
    else:
        return False
    return True


def _move_structures(neon: NeonInstruction, is_store: bool, stride: int, replicates: bool) -> None:
    """ld1 to ld4 and st1 to st4: whole registers or one lane of each, interleaved in memory."""
    cpu, (listed, base, *step) = neon.cpu, neon.texts
    names, _, lane_text = listed[1:].partition("}")
    registers = list(map(Operand, split_operands(names)))
    numbers = [each.number or 0 for each in registers]
    kind, count = INTEGER_OF_SIZE[registers[0].size], registers[0].count
    chosen = [int(lane_text.strip("[]"), 0)] if lane_text else [0] if replicates else range(count)
    order = [(number, lane) for lane in chosen for number in numbers]
    order = [(number, lane) for number in numbers for lane in chosen] if stride == 1 else order
    start = cpu.get(base.strip("[]"))
    for position, (number, lane) in enumerate(order):
        address = start + position * kind.size
        if is_store:
            cpu.store(address, cut(neon.register(number), lane * kind.size, kind.size))
        elif lane == 0 and not lane_text:
            neon.set_register(number, [cpu.load(address, kind)] * (count if replicates else 1))
        else:
            neon.set_lane(number, lane, cpu.load(address, kind))
    if step:
        is_register = step[0].startswith("x")
        cpu.set(
            base.strip("[]"), start + (cpu.get(step[0]) if is_register else len(order) * kind.size)
        )
