"""A copy of a program that returns what happened inside it, and not its results.

A *site* is a comparison, a case of a switch, or a float sum, which is compared with zero. The copy
has one result for each: a byte with a bit for every outcome that the site had in that row.
"""

from collections.abc import Iterator
from dataclasses import replace
from typing import NamedTuple

from samebits.ir import build
from samebits.ir.expressions import Const, Expr, Operation, Var, walk
from samebits.ir.modules import Module, copied
from samebits.ir.operators import COMPARISONS
from samebits.ir.operators import Operator as Op
from samebits.ir.programs import RowProgram
from samebits.ir.statements import Assign, Block, Return, Statement, Test, inputs
from samebits.ir.types import BOOL, I8

LESS, EQUAL, GREATER, UNORDERED = 1, 2, 4, 8
_MOST_SITES = 200
"""Each makes every row slower, and takes a share of the search. Comparisons come first."""
_UNSIGNED = (Op.ULT, Op.ULE, Op.UGT, Op.UGE)


class _Site(NamedTuple):
    statement: Statement
    outcome: Expr
    is_sum: bool = False


def observer_of(program: RowProgram) -> RowProgram:
    function = copied(program.entry)
    found = [site for block in function.blocks for site in _sites(block)]
    sites = sorted(found, key=lambda site: site.is_sum)[:_MOST_SITES]
    seen = tuple(Var(I8) for _ in sites)
    noted: dict[Statement, list[Statement]] = {}
    for site, variable in zip(sites, seen, strict=True):
        noting = Assign(variable, build.apply(Op.OR, variable, site.outcome))
        noted.setdefault(site.statement, []).append(noting)
    for block in function.blocks:
        block.statements = [
            each
            for statement in block.statements
            for each in (
                *noted.get(statement, ()),
                Return(seen) if isinstance(statement, Return) else statement,
            )
        ]
    function.results = (I8,) * len(seen)
    return replace(program, module=Module(program.module.spaces, {0: function}), entry=function)


def _sites(block: Block) -> Iterator[_Site]:
    for statement in block.statements:
        if isinstance(statement, Test) and block.cases:
            for word in (word for words in block.cases for word in words):
                case = Const(word, statement.value.type)
                yield _Site(statement, _outcome(statement.value, case))
        for node in (node for each in inputs(statement) for node in walk(each)):
            if not isinstance(node, Operation):
                continue
            if node.op in COMPARISONS and node.operands[0].type is not BOOL:
                first, second = node.operands
                yield _Site(statement, _outcome(first, second, is_unsigned=node.op in _UNSIGNED))
            elif node.op in (Op.FADD, Op.FSUB, Op.FMA):
                yield _Site(statement, _outcome(node, Const(0, node.type)), is_sum=True)


def _outcome(a: Expr, b: Expr, *, is_unsigned: bool = False) -> Expr:
    less, equal, greater = (Op.ULT, Op.EQ, Op.UGT) if is_unsigned else (Op.SLT, Op.EQ, Op.SGT)
    if a.type.is_float:
        less, equal, greater = Op.FLT, Op.FEQ, Op.FGT
    outcome: Expr = Const(UNORDERED, I8)
    for op, bit in ((less, LESS), (equal, EQUAL), (greater, GREATER)):
        outcome = build.apply(Op.SELECT, build.apply(op, a, b), Const(bit, I8), outcome)
    return outcome
