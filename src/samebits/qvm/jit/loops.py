"""What a function's loops use. A loop is the instructions from a jump backwards to its target."""

from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass, field
from itertools import accumulate

from samebits.qvm.flow import BytecodeFunction
from samebits.qvm.jit.target import Target
from samebits.qvm.jit.traps import is_pure
from samebits.qvm.opcodes import Op
from samebits.qvm.trap_tables import trap_number

# The jump back is much of the cost of a loop this short, so its body is written several times.
# LLVM's own hint for that prints warnings that cannot be turned off.
_LONGEST_UNROLLED = 24
COPIES = 4


@dataclass(frozen=True)
class Loops:
    blocks: frozenset[int] = frozenset()
    """The starts of the blocks that are in a loop."""
    quiet: frozenset[int] = frozenset()
    """Those in a loop that calls nothing but arithmetic."""
    locals: tuple[int, ...] = ()
    """The offsets that loops name, the busiest first."""
    unrolled: Mapping[int, range] = field(default_factory=dict)
    """By instruction: the short, quiet loop that it is in."""


def find_loops(target: Target, function: BytecodeFunction) -> Loops:
    ops, operands, entry = target.image.ops, target.image.operands, function.entry
    size = function.end - entry + 1
    noise = [0] * size
    for call in function.calls:
        is_arithmetic = call.target is not None and is_pure(target, trap_number(call.target))
        noise[call.index - entry + 1] = not is_arithmetic
    noise_before = list(accumulate(noise))
    any_edges, quiet_edges = [0] * size, [0] * size
    unrolled: dict[int, range] = {}
    for block in function.reachable:
        if (head := min(block.successors, default=block.end)) <= block.start:
            first, end = head - entry, block.end - entry
            is_quiet = noise_before[first] == noise_before[end]
            for edges, step in ((any_edges, 1), (quiet_edges, is_quiet)):
                edges[first] += step
                edges[end] -= step
            if is_quiet and len(body := range(head, block.end)) <= _LONGEST_UNROLLED:
                unrolled |= dict.fromkeys(body, body)
    nesting, quiet_nesting = list(accumulate(any_edges)), list(accumulate(quiet_edges))
    uses: Counter[int] = Counter()
    for index in range(entry, function.end - 1):
        if nesting[index - entry] and (ops[index], ops[index + 1]) == (Op.LOCAL, Op.LOAD4):
            uses[operands[index]] += nesting[index - entry] ** 2
    return Loops(
        frozenset(start for start in function.blocks if nesting[start - entry]),
        frozenset(start for start in function.blocks if quiet_nesting[start - entry]),
        tuple(offset for offset, _ in uses.most_common()),
        unrolled,
    )
