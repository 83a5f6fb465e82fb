"""Putting back what the compiler spelled as branches: `switch`, `and`, `or` and `?:`.

A tree of tests on one value is a switch: following the sets of values down each branch gives each
leaf its cases. Two tests that share a successor are `and` or `or`, and two arms that only assign
one variable are `?:`. Each merge lets more temporaries fold, which may allow another, so the two
alternate until nothing changes.
"""

from collections import Counter

from samebits.decompile.algebra import logical, negated, simplified
from samebits.decompile.expressions import (
    LARGEST_EXPRESSION,
    READS,
    WRITES,
    Variable,
    effects,
    operation,
    variables_in,
)
from samebits.decompile.ranges import Bounds, limits
from samebits.decompile.statements import Assignment, FlowBlock, assigned, statements_of
from samebits.decompile.variables.temporaries import fold
from samebits.ir.expressions import Const, Expr, Operation, size
from samebits.ir.operators import Operator
from samebits.ir.statements import Test, in_flow_order, predecessors
from samebits.ir.types import BOOL

_FEWEST_CASES = 4
"""A shorter chain of comparisons reads better as `else if`."""
_MOST_CASES = 1024
"""Each value is written out, so a wide range stays a comparison."""
_LARGEST_CONDITION = 4 * LARGEST_EXPRESSION
"""A condition breaks into lines at `and` and `or`, so it may be longer than other expressions."""
_LARGEST_SELECTION = 24
"""In nodes, for a variable of the source. A larger one was more likely an `if` there."""


def recover_branches(entry: FlowBlock) -> list[FlowBlock]:
    blocks = _straightened(entry)
    fold(blocks)
    blocks = _straightened(entry)
    _merge_switches(blocks)
    while True:
        blocks = _straightened(entry)
        merger = _Merger(blocks)
        if not [block for block in reversed(blocks) if merger.merge(block)]:
            return blocks
        fold(_straightened(entry))


def _straightened(entry: FlowBlock) -> list[FlowBlock]:
    """Skip empty blocks, and join each block to a successor that nothing else reaches."""
    for block in in_flow_order(entry):
        block.successors = [_past_empty_blocks(each) for each in block.successors]
    blocks = in_flow_order(entry)
    sources, absorbed = predecessors(blocks), set()
    for block in blocks:
        while block not in absorbed and len(block.successors) == 1:
            following = block.successors[0]
            if len(sources[following]) > 1 or following is block:
                break
            block.statements += following.statements
            block.successors, block.cases = following.successors, following.cases
            absorbed.add(following)
    return [block for block in blocks if block not in absorbed]


def _past_empty_blocks(block: FlowBlock) -> FlowBlock:
    seen = set()
    while not block.statements and block not in seen:
        seen.add(block)
        block = block.successors[0]
    return block


def _merge_switches(blocks: list[FlowBlock]) -> None:
    """A compiler finds a case by a binary search whose leaves are comparisons and jump tables."""
    sources, merged = predecessors(blocks), set()
    for block in blocks:
        subject = None if block in merged else _subject(block)
        if subject is None:
            continue
        members, arms = list[FlowBlock](), dict[FlowBlock, list[Bounds]]()
        pending = [(block, [limits(subject.type)])]
        while pending:
            node, values = pending.pop()
            is_inner = len(sources[node]) == 1 == len(node.statements) and _subject(node) == subject
            if is_inner or not members:
                members.append(node)
                pending += [pair for pair in _partition(node, values) if pair[1]]
            else:
                arms.setdefault(node, []).extend(values)
        *listed, default = sorted(arms, key=lambda arm: _count(arms[arm]))
        cases = sum(_count(arms[arm]) for arm in listed)
        is_search = len(listed) > 1 and len(members) >= _FEWEST_CASES and cases <= 2 * len(members)
        if listed and cases <= _MOST_CASES and (is_search or any(m.cases for m in members)):
            listed.sort(key=lambda arm: arm.start)
            block.statements[-1], block.successors = Test(subject), [*listed, default]
            block.cases = [
                tuple(v for low, high in sorted(arms[arm]) for v in range(low, high + 1))
                for arm in listed
            ]
            merged.update(members)


def _subject(block: FlowBlock) -> Expr | None:
    """What the block compares with constants, if evaluating it twice changes nothing."""
    if not block.successors[1:] or effects(block.test) & ~READS:
        return None
    match block.test:
        case test if block.cases is not None:
            return test
        case Operation(
            Operator.EQ | Operator.NE | Operator.SLT | Operator.SLE | Operator.SGT | Operator.SGE,
            (subject, Const()),
        ):
            return None if subject.type is BOOL else subject
    return None


def _partition(block: FlowBlock, values: list[Bounds]) -> list[tuple[FlowBlock, list[Bounds]]]:
    """Which of these values of its subject go to each successor."""
    subject = _subject(block)
    assert subject
    lowest, highest = limits(subject.type)
    if block.cases is not None:
        chosen = [[(value, value) for value in case] for case in block.cases]
    else:
        assert isinstance(block.test, Operation) and isinstance(block.test.operands[1], Const)
        word = block.test.operands[1].signed
        below, equal, above = (lowest, word - 1), (word, word), (word + 1, highest)
        taken: dict[Operator, list[Bounds]] = {
            Operator.EQ: [equal],
            Operator.NE: [below, above],
            Operator.SLT: [below],
            Operator.SLE: [below, equal],
            Operator.SGT: [above],
            Operator.SGE: [equal, above],
        }
        chosen = [taken[block.test.op]]
    others, start = [], lowest
    for low, high in sorted(each for ranges in chosen for each in ranges):
        others.append((start, low - 1))
        start = high + 1
    others.append((start, highest))
    return [
        (successor, _intersection(values, ranges))
        for successor, ranges in zip(block.successors, [*chosen, others], strict=True)
    ]


def _intersection(first: list[Bounds], second: list[Bounds]) -> list[Bounds]:
    pairs = ((max(a[0], b[0]), min(a[1], b[1])) for a in first for b in second)
    return [(low, high) for low, high in pairs if low <= high]


def _count(ranges: list[Bounds]) -> int:
    return sum(high - low + 1 for low, high in ranges)


class _Merger:
    def __init__(self, blocks: list[FlowBlock]) -> None:
        self.entries = Counter(each for block in blocks for each in block.successors)
        self.assignments = Counter(map(assigned, statements_of(blocks)))

    def merge(self, block: FlowBlock) -> bool:
        merged = False
        while block.is_branch and (self._join_tests(block) or self._select(block)):
            merged = True
        return merged

    def _join_tests(self, block: FlowBlock) -> bool:
        """`if a goto X; if b goto X` is `if a or b goto X`."""
        for side in (0, 1):
            second, shared = block.successors[side], block.successors[1 - side]
            if not (second.is_branch and self.entries[second] == 1 and shared in second.successors):
                continue
            if second is block or size(block.test) + size(second.test) > _LARGEST_CONDITION:
                continue
            if self._can_hoist(second, block.test):
                leaves_first = second.successors[0] is shared
                first = block.test if side else negated(block.test)
                then = second.test if leaves_first else negated(second.test)
                block.statements[-1:] = [
                    *second.statements[:-1],
                    Test(logical(Operator.OR, first, then)),
                ]
                block.successors = [shared, second.successors[leaves_first]]
                self.entries[shared] -= 1
                return True
        return False

    def _can_hoist(self, block: FlowBlock, over: Expr) -> bool:
        """Whether its statements are temporaries that do no harm if computed in vain."""
        return all(
            isinstance(statement, Assignment)
            and isinstance(variable := statement.target, Variable)
            and self.assignments[variable] == 1
            and not variable.preset
            and variable not in variables_in(over)
            and not effects(statement.value) & ~READS
            and not (effects(statement.value) and effects(over) & WRITES)
            for statement in block.statements[:-1]
        )

    def _select(self, block: FlowBlock) -> bool:
        """Two arms that only assign the same variable are one conditional expression."""
        first, second = sorted(block.successors, key=lambda arm: arm.start)
        if first.successors != second.successors or len(first.successors) != 1:
            return False
        match first.statements, second.statements, self.entries[first] + self.entries[second]:
            case [Assignment(Variable() as variable, one)], [Assignment(other, two)], 2 if (
                other is variable and first is not second
            ):
                is_temporary = self.assignments[variable] == 2
                limit = LARGEST_EXPRESSION if is_temporary else _LARGEST_SELECTION
                if size(one) + size(two) > limit:
                    return False
                test = block.test if first is block.successors[0] else negated(block.test)
                block.statements[-1] = Assignment(
                    variable, simplified(operation(Operator.SELECT, test, one, two))
                )
                block.successors = list(first.successors)
                self.entries[first.successors[0]] -= 1
                self.assignments[variable] -= 1
                return True
        return False
