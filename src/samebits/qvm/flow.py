"""Control flow: the one form that the disassembler, JIT, lifter and prover share.

A function runs from its ENTER to the next. Its blocks cover every instruction, in order, and a
CALL does not end a block. `CONST n, JUMP` is a goto, and any other JUMP is computed.
"""

import struct
from collections import defaultdict
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, replace
from enum import Enum
from functools import cached_property
from weakref import WeakKeyDictionary

from samebits.qvm.image import Image
from samebits.qvm.opcodes import BRANCHES, STACK_EFFECT, Op

_TRANSFERS = frozenset({Op.JUMP, Op.LEAVE, *BRANCHES})
_EFFECTS = [STACK_EFFECT[op] for op in Op]
_TABLE_LOOKUP = bytes([Op.LSH, Op.CONST, Op.ADD, Op.LOAD4])
_RANGE_CHECK_REACH = 24
"""lcc's two range checks lie within this many instructions before a table jump."""


class Exit(Enum):
    """How a block ends, which gives the meaning of its successors."""

    FALL = "fall"
    """Into the next block. No instruction of the block is a jump."""
    GOTO = "goto"
    """By `CONST target, JUMP`, its last two instructions."""
    BRANCH = "branch"
    """By a comparison. The successors are (taken, not taken)."""
    COMPUTED = "computed"
    """By a JUMP to the popped word. The successors are the targets that the image suggests."""
    RETURN = "return"


@dataclass(frozen=True)
class Switch:
    """A jump table: the value `low + i` goes to `targets[i]`, the word at `table + 4 * i`.

    The table is ordinary memory, so exact code jumps to the word that it finds there.
    """

    table: int
    low: int
    targets: tuple[int, ...]


@dataclass(frozen=True)
class BytecodeBlock:
    start: int
    end: int
    """One past the last instruction."""
    exit: Exit
    successors: tuple[int, ...]
    switch: Switch | None = None
    depth: int | None = None
    """Words on the operand stack at `start`, or None if nothing reaches the block."""


@dataclass(frozen=True)
class CallSite:
    index: int
    target: int | None
    """An instruction, a trap if negative, or None for a call through a pointer."""
    argument_count: int


@dataclass(frozen=True, eq=False)
class BytecodeFunction:
    entry: int
    end: int
    frame_size: int
    blocks: Mapping[int, BytecodeBlock]
    """By start, in order, the unreachable ones included."""
    calls: tuple[CallSite, ...]
    irregularity: str | None
    """What no compiler would emit, if anything: then only the interpreter can be trusted with it.

    Otherwise the reachable blocks stay inside the function, agree on the operand stack's depth,
    never pop more than they pushed, and return one word with a LEAVE that undoes the ENTER.
    """

    @cached_property
    def reachable(self) -> tuple[BytecodeBlock, ...]:
        return tuple(block for block in self.blocks.values() if block.depth is not None)

    @cached_property
    def predecessors(self) -> Mapping[int, tuple[int, ...]]:
        """For each reachable block, the reachable blocks that lead to it."""
        sources = defaultdict(list)
        for block in self.reachable:
            for successor in dict.fromkeys(block.successors):
                sources[successor].append(block.start)
        return {block.start: tuple(sources[block.start]) for block in self.reachable}


_ANALYSED: WeakKeyDictionary[Image, dict[int, BytecodeFunction]] = WeakKeyDictionary()


def function_at(image: Image, index: int) -> BytecodeFunction:
    """The function that holds instruction `index`."""
    span = image.function_range(index)
    known = _ANALYSED.setdefault(image, {})
    if span.start not in known:
        known[span.start] = _analyse(image, span)
    return known[span.start]


def functions(image: Image) -> list[BytecodeFunction]:
    return [function_at(image, entry) for entry in image.entries]


def call_tree(
    image: Image, entries: Iterable[int], *, skip: Iterable[int] = ()
) -> list[BytecodeFunction]:
    """These functions and all that they call directly, in order, without entering `skip`."""
    found: dict[int, BytecodeFunction] = {}
    pending = list(entries)
    callable_entries = set(image.entries).difference(skip)
    while pending:
        function = function_at(image, pending.pop())
        if function.entry not in found:
            found[function.entry] = function
            pending += callable_entries.intersection(call.target for call in function.calls)
    return [found[entry] for entry in sorted(found)]


def _analyse(image: Image, span: range) -> BytecodeFunction:
    ops, operands = image.ops, image.operands
    transfers = [index for index in span if ops[index] in _TRANSFERS]
    endings = {index: _ending(image, span, index, set()) for index in transfers}
    labels = {target for _, targets, _ in endings.values() for target in targets}
    # A JUMP that is itself a label may pop something other than the CONST before it.
    for index in labels.intersection(transfers):
        endings[index] = _ending(image, span, index, labels)
        labels.update(endings[index][1])
    starts = sorted(
        start for start in {span.start, *labels, *(i + 1 for i in transfers)} if start in span
    )
    blocks = {
        start: BytecodeBlock(start, end, *endings.get(end - 1, (Exit.FALL, (end,), None)))
        for start, end in zip(starts, [*starts[1:], span.stop], strict=True)
    }
    calls = tuple(
        CallSite(index, _constant_before(image, index, labels), image.argument_count(index))
        for index in span
        if ops[index] == Op.CALL
    )
    irregularity = _measure_depths(image, blocks, span.start)
    return BytecodeFunction(
        span.start, span.stop, operands[span.start], blocks, calls, irregularity
    )


def _constant_before(image: Image, index: int, labels: set[int]) -> int | None:
    is_constant = image.ops[index - 1] == Op.CONST and index not in labels
    return image.operands[index - 1] if is_constant else None


def _ending(
    image: Image, span: range, index: int, labels: set[int]
) -> tuple[Exit, tuple[int, ...], Switch | None]:
    if image.ops[index] == Op.LEAVE:
        return Exit.RETURN, (), None
    if image.ops[index] != Op.JUMP:
        return Exit.BRANCH, (image.operands[index], index + 1), None
    if (target := _constant_before(image, index, labels)) is not None:
        return Exit.GOTO, (target,), None
    if switch := _switch(image, span, index):
        return Exit.COMPUTED, tuple(sorted(set(switch.targets))), switch
    return Exit.COMPUTED, _possible_targets(image, span), None


def _switch(image: Image, span: range, jump: int) -> Switch | None:
    """Recognise lcc's table jump: `x < low` and `x > high` leave, then `base[x]` is the target."""
    ops = image.ops
    shift = jump - len(_TABLE_LOOKUP)
    if shift <= span.start or ops[shift:jump] != _TABLE_LOOKUP:
        return None
    window = range(max(span.start + 1, shift - _RANGE_CHECK_REACH), shift)
    checks = [index for index in window if ops[index] in _TRANSFERS][-2:]
    if [ops[index] for index in checks] != [Op.LTI, Op.GTI]:
        return None
    low, high, bits = (_known_operand(image, span, index) for index in (*checks, shift))
    if low is None or high is None or bits != 2:
        return None
    table, count = image.operands[shift + 1] + 4 * low, high - low + 1
    if count < 1 or table < 0 or table + 4 * count > len(image.data):
        return None
    targets = struct.unpack_from(f"<{count}i", image.data, table)
    return Switch(table, low, targets) if all(target in span[1:] for target in targets) else None


def _known_operand(image: Image, span: range, user: int) -> int | None:
    """The constant on top of the stack at `user`. lcc may pass it through a temporary."""
    ops, operands = image.ops, image.operands
    if ops[user - 1] == Op.CONST:
        return operands[user - 1]
    if ops[user - 2 : user] == bytes([Op.LOCAL, Op.LOAD4]):
        store = bytes([Op.LOCAL, Op.CONST, Op.STORE4])
        for index in range(user - 5, max(span.start, user - 4 * _RANGE_CHECK_REACH), -1):
            if ops[index : index + 3] == store and operands[index] == operands[user - 2]:
                return operands[index + 1]
    return None


def _possible_targets(image: Image, span: range) -> tuple[int, ...]:
    """Every place in the function that the data, the version 2 list or a constant names."""
    words = struct.unpack_from(f"<{image.data_length // 4}i", image.data)
    constants = (image.operands[index] for index in span if image.ops[index] == Op.CONST)
    named = {*words, *image.jump_targets, *constants}
    return tuple(index for index in span[1:] if index in named)


def _measure_depths(image: Image, blocks: dict[int, BytecodeBlock], entry: int) -> str | None:
    """Give each reachable block its depth, and return the first irregularity."""
    problems = []
    pending = [(entry, 0)]
    while pending:
        start, depth = pending.pop()
        block = blocks[start]
        if block.depth is not None:
            if block.depth != depth:
                problems.append(f"paths reach {start} with different operand stack depths")
            continue
        blocks[start] = replace(block, depth=depth)
        for index in range(start, block.end):
            popped, pushed = _EFFECTS[image.ops[index]]
            if depth < popped:
                problems.append(f"instruction {index} pops an empty operand stack")
            depth += pushed - popped
        last = block.end - 1
        if block.exit is Exit.RETURN and (depth or image.operands[last] != image.operands[entry]):
            problems.append(f"the LEAVE at {last} does not restore the stacks")
        for successor in block.successors:
            if successor in blocks and successor != entry:
                pending.append((successor, depth))
            else:
                problems.append(f"instruction {last} leaves the function's body for {successor}")
    return problems[0] if problems else None
