"""Folding the compiler's temporaries into the expressions that use them."""

from collections import Counter, defaultdict
from collections.abc import Iterator

from samebits.qvm.lift.form.algebra import substituted
from samebits.qvm.lift.form.expressions import (
    CELL_BYTES,
    LARGEST_EXPRESSION,
    LAZY,
    OBSERVED,
    READS,
    WRITES,
    Call,
    Const,
    Expr,
    Frame,
    Load,
    Operation,
    Var,
    effects,
    own_effects,
    parts,
    size,
    split_sum,
    variables,
    walk,
)
from samebits.qvm.lift.form.statements import (
    Assign,
    Block,
    Evaluate,
    Simple,
    assigned,
    inputs,
    map_inputs,
    predecessors,
    read_by,
    statements_of,
)
from samebits.qvm.opcodes import Op

_ADDRESSING = (Op.ADD, Op.LSH, Op.MULI, Op.SEX8, Op.SEX16)
_LARGEST_COPY = 10
_MOST_COPIES = 4
_FURTHEST_MOVE = 40
"""In statements. It also keeps the pass linear."""


def fold(blocks: list[Block]) -> None:
    _Folder(blocks).run()


def conflict(first: int, second: int) -> bool:
    """Whether the order of two sets of effects matters."""
    return bool(
        (first & WRITES and second & (READS | WRITES))
        or (second & WRITES and first & READS)
        or first & second & OBSERVED
    )


class _Folder:
    def __init__(self, blocks: list[Block]) -> None:
        self.blocks = blocks
        self.sources = predecessors(blocks)
        self.assignments = Counter(map(assigned, statements_of(blocks)))
        self.readers: dict[Var, Counter[Simple]] = defaultdict(Counter)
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

    def _try(self, block: Block, index: int) -> None:
        statement = block.statements[index]
        variable = assigned(statement)
        if not variable or statement in self.removed or not isinstance(statement, Assign):
            return
        readers, value = self.readers[variable], statement.value
        if not readers:
            if isinstance(value, Call):
                block.statements[index] = Evaluate(value)
                self._move_reads(statement, {block.statements[index]: 1})
            elif not effects(value) & ~READS:
                self._remove(statement, {})
        elif self._can_move(block, index, variable, value):
            for reader in readers:
                map_inputs(reader, lambda expr: substituted(expr, {variable: value}))
            self._remove(statement, readers)

    def _remove(self, statement: Assign, heirs: dict[Simple, int]) -> None:
        self._move_reads(statement, heirs)
        self.removed.add(statement)

    def _move_reads(self, statement: Assign, heirs: dict[Simple, int]) -> None:
        for variable in variables(statement.value):
            self.readers[variable].pop(statement, None)
            self.readers[variable].update(heirs)

    def _can_move(self, block: Block, index: int, variable: Var, value: Expr) -> bool:
        if self.assignments[variable] > 1 or variable.preset:
            return False
        if isinstance(value, Const | Frame):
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
        self, start: Block, index: int, value: Expr, *, across_blocks: bool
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
    """Worth repeating: a variable, an address or a field, as lcc's common subexpressions are."""
    match value:
        case Var() | Load(Const(), "i32") | Load(Load(Const())):
            return True
    nodes = list(walk(value))
    computes = any(
        isinstance(node, Call) or (isinstance(node, Operation) and node.op not in _ADDRESSING)
        for node in nodes
    )
    return len(nodes) <= _LARGEST_COPY and uses <= _MOST_COPIES and not computes


def _disturbs(statement: Simple, value: Expr) -> bool:
    mine = effects(value)
    if any(conflict(mine, effects(expr)) for expr in inputs(statement)):
        return True
    if not isinstance(statement, Assign):
        return False
    if isinstance(target := statement.target, Var):
        return target in variables(value)
    return any(
        _may_overlap(node, target) if isinstance(node, Load) else own_effects(node) & ~OBSERVED
        for node in walk(value)
    )


def _may_overlap(first: Load, second: Load) -> bool:
    (base, offset), (other_base, other_offset) = _located(first), _located(second)
    if base == other_base:
        # Addresses wrap, so only a short distance shows that two accesses are apart.
        distance = other_offset - offset
        is_apart = distance >= CELL_BYTES[first.cell] or -distance >= CELL_BYTES[second.cell]
        return not is_apart or abs(distance) >= _NEARBY
    # No global lies in a frame.
    return [base, other_base] not in ([[], [Frame(0)]], [[Frame(0)], []])


_NEARBY = 1024


def _located(access: Load) -> tuple[list[Expr], int]:
    if isinstance(access.address, Frame):
        return [Frame(0)], access.address.offset
    return split_sum(access.address)


def _has_room(reader: Simple, variable: Var, value: Expr) -> bool:
    """Whether `value` can stand for `variable` in any order of evaluation."""
    mine = effects(value)

    def all_fit(exprs: tuple[Expr, ...], is_certain: bool, is_lazy: bool) -> bool:
        holders = [expr for expr in exprs if variable in variables(expr)]
        # A call that `value` is an argument of comes after it, but not after its other uses.
        others = [expr for expr in exprs if len(holders) > 1 or expr not in holders]
        return not any(conflict(mine, effects(expr)) for expr in others) and all(
            fits(expr, is_certain and not (is_lazy and expr is not exprs[0])) for expr in holders
        )

    def fits(expr: Expr, is_certain: bool) -> bool:
        if expr is variable:
            return is_certain or not mine & ~READS
        return all_fit(parts(expr), is_certain, isinstance(expr, Operation) and expr.op in LAZY)

    exprs = inputs(reader)
    if size(value) > 1 and size(value) + sum(map(size, exprs)) > LARGEST_EXPRESSION:
        return False
    return not mine or all_fit(exprs, is_certain=True, is_lazy=False)
