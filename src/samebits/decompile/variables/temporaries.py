"""Folding the compiler's temporaries into the expressions that use them.

A variable that is assigned once is replaced by its value if every reader comes after it on a path
where nothing could change that value, and if the value then still runs in the same order with
respect to every other effect. A value with several readers is repeated only if it is cheap.
"""

from collections import Counter, defaultdict
from collections.abc import Iterator

from samebits.decompile.algebra import split_sum, substituted
from samebits.decompile.expressions import (
    LARGEST_EXPRESSION,
    OBSERVED,
    READS,
    WRITES,
    Access,
    FrameAddress,
    Invocation,
    Variable,
    effects,
    is_lazy,
    own_effects,
    variables_in,
)
from samebits.decompile.layouts import Scalar
from samebits.decompile.statements import (
    Assignment,
    Evaluation,
    FlowBlock,
    Simple,
    assigned,
    inputs,
    map_inputs,
    read_by,
    statements_of,
)
from samebits.ir.expressions import Const, Expr, Operation, size, walk
from samebits.ir.operators import Operator
from samebits.ir.statements import predecessors

_ADDRESSING = frozenset({Operator.ADD, Operator.SHL, Operator.MUL, Operator.SEXT, Operator.TRUNC})
_LARGEST_COPY = 10
"""In nodes, which is enough for `a->b[i].c`."""
_MOST_COPIES = 4
"""A vector macro uses its operand three times. A value with many more uses had a name."""
_NEARBY = 1024
"""In bytes. Addresses wrap, so only a short distance shows that two accesses are apart."""
_FURTHEST_MOVE = 40
"""In statements. It also keeps the pass linear."""


def fold(blocks: list[FlowBlock]) -> None:
    _Folder(blocks).run()


def _conflict(first: int, second: int) -> bool:
    """Whether the order of two sets of effects matters."""
    return bool(
        (first & WRITES and second & (READS | WRITES))
        or (second & WRITES and first & READS)
        or first & second & OBSERVED
    )


class _Folder:
    def __init__(self, blocks: list[FlowBlock]) -> None:
        self.blocks = blocks
        self.sources = predecessors(blocks)
        self.assignments = Counter(map(assigned, statements_of(blocks)))
        self.readers: dict[Variable, Counter[Simple]] = defaultdict(Counter)
        self.removed: set[Simple] = set()
        for statement in statements_of(blocks):
            for variable in read_by(statement):
                self.readers[variable][statement] += 1

    def run(self) -> None:
        for block in self.blocks:
            # Backwards, `t = f(); u = t + 1; g(u)` folds in one sweep; forwards, a chain of
            # addresses is whole before its size is judged.
            for indices in (range(len(block.statements)), range(len(block.statements))[::-1]):
                for index in indices:
                    self._try(block, index)
            block.statements = [each for each in block.statements if each not in self.removed]

    def _try(self, block: FlowBlock, index: int) -> None:
        statement = block.statements[index]
        variable = assigned(statement)
        if not variable or statement in self.removed or not isinstance(statement, Assignment):
            return
        readers, value = self.readers[variable], statement.value
        if not readers:
            if isinstance(value, Invocation):
                block.statements[index] = Evaluation(value)
                self._move_reads(statement, {block.statements[index]: 1})
            elif not effects(value) & ~READS:
                self._remove(statement, {})
        elif self._can_move(block, index, variable, value):
            for reader in readers:
                map_inputs(reader, lambda expr: substituted(expr, {variable: value}))
            self._remove(statement, readers)

    def _remove(self, statement: Assignment, heirs: dict[Simple, int]) -> None:
        self._move_reads(statement, heirs)
        self.removed.add(statement)

    def _move_reads(self, statement: Assignment, heirs: dict[Simple, int]) -> None:
        for variable in variables_in(statement.value):
            self.readers[variable].pop(statement, None)
            self.readers[variable].update(heirs)

    def _can_move(self, block: FlowBlock, index: int, variable: Variable, value: Expr) -> bool:
        if self.assignments[variable] > 1 or variable.preset:
            return False
        if isinstance(value, Const | FrameAddress):
            return True
        readers = self.readers[variable]
        is_cheap = _is_cheap(value, readers.total())
        if readers.total() > 1 and not is_cheap:
            return False
        waiting = set(readers)
        for statement in self._undisturbed(block, index, value, across_blocks=is_cheap):
            if statement in waiting:
                if not _has_room(statement, variable, value):
                    return False
                waiting.remove(statement)
                if not waiting:
                    return True
        return False

    def _undisturbed(
        self, start: FlowBlock, index: int, value: Expr, *, across_blocks: bool
    ) -> Iterator[Simple]:
        """The statements before which `value` is still the same, on the only path to them."""
        pending, moves = [(start, index + 1)], 0
        while pending:
            block, first = pending.pop()
            for position in range(first, len(block.statements)):
                statement = block.statements[position]
                if statement not in self.removed:
                    yield statement
                    if (moves := moves + 1) > _FURTHEST_MOVE:
                        return
                    if _disturbs(statement, value):
                        break
            else:
                if across_blocks:
                    pending += [(to, 0) for to in block.successors if len(self.sources[to]) == 1]


def _is_cheap(value: Expr, uses: int) -> bool:
    """Worth repeating: a variable, an address or a field, as common subexpressions are."""
    match value:
        case Variable() | Access(Const(), Scalar(is_narrow=False)) | Access(Access(Const())):
            return True
    nodes = list(walk(value))
    computes = any(
        isinstance(node, Invocation) or (isinstance(node, Operation) and node.op not in _ADDRESSING)
        for node in nodes
    )
    return len(nodes) <= _LARGEST_COPY and uses <= _MOST_COPIES and not computes


def _disturbs(statement: Simple, value: Expr) -> bool:
    mine = effects(value)
    if any(_conflict(mine, effects(expr)) for expr in inputs(statement)):
        return True
    if not isinstance(statement, Assignment):
        return False
    if not isinstance(target := statement.target, Access):
        return target in variables_in(value)
    return any(
        _may_overlap(node, target) if isinstance(node, Access) else own_effects(node) & ~OBSERVED
        for node in walk(value)
    )


def _may_overlap(first: Access, second: Access) -> bool:
    (base, offset), (other_base, other_offset) = _located(first), _located(second)
    if base == other_base:
        distance = other_offset - offset
        is_apart = distance >= first.cell.size or -distance >= second.cell.size
        return not is_apart or abs(distance) >= _NEARBY
    # No global lies in a frame.
    return bool(base and other_base) or not any(
        isinstance(each.address, FrameAddress) for each in (first, second)
    )


def _located(access: Access) -> tuple[list[Expr], int]:
    if isinstance(access.address, FrameAddress):
        return [FrameAddress(0, access.address.type)], access.address.offset
    return split_sum(access.address)


def _has_room(reader: Simple, variable: Variable, value: Expr) -> bool:
    """Whether `value` can stand for `variable` in any order of evaluation."""
    mine = effects(value)

    def all_fit(exprs: tuple[Expr, ...], is_certain: bool, may_skip: bool) -> bool:
        holders = [expr for expr in exprs if variable in variables_in(expr)]
        # A call that `value` is an argument of comes after it, but not after its other uses.
        others = [expr for expr in exprs if len(holders) > 1 or expr not in holders]
        return not any(_conflict(mine, effects(expr)) for expr in others) and all(
            fits(expr, is_certain and not (may_skip and expr is not exprs[0])) for expr in holders
        )

    def fits(expr: Expr, is_certain: bool) -> bool:
        if expr is variable:
            return is_certain or not mine & ~READS
        return all_fit(expr.parts, is_certain, is_lazy(expr))

    exprs = inputs(reader)
    if size(value) > 1 and size(value) + sum(map(size, exprs)) > LARGEST_EXPRESSION:
        return False
    return not mine or all_fit(exprs, is_certain=True, may_skip=False)
