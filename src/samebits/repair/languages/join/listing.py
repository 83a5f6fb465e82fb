"""A function's IR with one operation to a statement, so that each value has a variable."""

from collections import Counter, defaultdict
from copy import copy
from functools import partial

from samebits.ir.expressions import Const, Expr, Location, Operation, Var, map_parts, variables
from samebits.ir.modules import Function
from samebits.ir.operators import Operator
from samebits.ir.statements import (
    Assign,
    Block,
    Call,
    Copy,
    FaultIf,
    FaultKind,
    Statement,
    Store,
    assigned,
    inputs,
    map_inputs,
)
from samebits.ports.languages.llvm.emitter import MARKS

TO_INTEGER = (Operator.FTOSI, Operator.FTOUI, Operator.FTOSI_OR_MIN)


class Listing:
    """The function itself is left as it is.

    The checks that only a proof needs are dropped, such as those for undefined behaviour. The real
    port does not make them, and it is the real port that a repair is judged by.
    """

    def __init__(self, function: Function) -> None:
        self.function = function
        self.blocks: dict[Block, list[Statement]] = {}
        self.writers: dict[Var, list[Statement]] = defaultdict(list)
        self.block_of: dict[Statement, Block] = {}
        self.use_counts: Counter[Var] = Counter()
        self.last_user: dict[Var, Statement] = {}
        self.subsumed: set[Statement] = set()
        """The calls that are known to do nothing but compute a term, as `sqrt` does."""
        blocks = function.blocks
        writes = Counter(function.parameters)
        writes.update(
            each for block in blocks for line in block.statements for each in assigned(line)
        )
        for block in blocks:
            self.blocks[block] = statements = list[Statement]()
            for statement in block.statements:
                if not _is_for_proofs(statement):
                    _add(statements, copy(statement), writes)
        self._find_uses()

    def _find_uses(self) -> None:
        for block, statements in self.blocks.items():
            for statement in statements:
                self.block_of[statement] = block
                for target in assigned(statement):
                    self.writers[target].append(statement)
        pending: list[Statement] = [
            each for each in self.block_of if not isinstance(each, Assign | FaultIf)
        ]
        needed = set(pending)
        for statement in pending:
            for variable in (each for part in inputs(statement) for each in variables(part)):
                self.use_counts[variable] += 1
                self.last_user[variable] = statement
                fresh = [each for each in self.writers.get(variable, ()) if each not in needed]
                needed.update(fresh)
                pending += fresh
        self.unused = self.block_of.keys() - needed
        """The checks, and the assignments that nothing else depends on."""

    def definition(self, value: Expr) -> Statement | None:
        """The only statement that assigns a variable."""
        writers = self.writers.get(value, ()) if isinstance(value, Var) else ()
        return writers[0] if len(writers) == 1 else None

    def operation(self, value: Expr) -> Operation | None:
        return operation_of(self.definition(value))


def operation_of(statement: Statement | None) -> Operation | None:
    value = statement.value if isinstance(statement, Assign) else None
    return value if isinstance(value, Operation) else None


def _is_for_proofs(statement: Statement) -> bool:
    if isinstance(statement, Store | Copy):
        return statement.space.name == MARKS.name
    kinds = FaultKind.UNDEFINED, FaultKind.UNTRANSLATED
    return isinstance(statement, FaultIf) and statement.kind in kinds


def _add(statements: list[Statement], statement: Statement, writes: Counter[Var]) -> None:
    if isinstance(statement, Assign) and writes[statement.target] == 1:
        statement.at = (statement.value.parts and statement.value.at) or statement.at
        statement.value = _over_atoms(statements, statement.at, statement.value)
    else:
        map_inputs(statement, partial(_atom, statements, statement.at))
    statements.append(statement)
    if isinstance(statement, Call) and any(writes[each] > 1 for each in statement.results):
        targets = statement.results
        statement.results = tuple(Var(each.type) for each in statement.results)
        statements += map(Assign, targets, statement.results)


def _over_atoms(statements: list[Statement], at: Location, expr: Expr) -> Expr:
    at = (expr.parts and expr.at) or at
    atom = partial(_atom, statements, at)
    if isinstance(expr, Operation) and expr.op is Operator.SELECT:
        return expr.with_parts((atom(expr.operands[0]), *expr.operands[1:]))
    if isinstance(expr, Operation) and expr.op in TO_INTEGER:
        # A formula may replace this operand, which other statements must not notice.
        statements.append(Assign(own := Var(expr.operands[0].type), atom(expr.operands[0]), at))
        return expr.with_parts((own,))
    return map_parts(expr, atom)


def _atom(statements: list[Statement], at: Location, expr: Expr) -> Expr:
    if isinstance(expr, Var | Const):
        return expr
    value = _over_atoms(statements, at, expr)
    statements.append(Assign(target := Var(expr.type), value, expr.at or at))
    return target
