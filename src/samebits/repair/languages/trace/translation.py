"""A function of the IR as Python source, with hooks on the variables that formulas compute."""

from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass

from samebits.ir.expressions import Const, Expr, Intrinsic, Load, Operation, Var, variables
from samebits.ir.operators import Operator
from samebits.ir.statements import (
    Abort,
    Assign,
    Block,
    Call,
    Copy,
    FaultIf,
    Halt,
    Return,
    Statement,
    Store,
    Test,
    assigned,
    inputs,
)
from samebits.ir.types import F32, F64
from samebits.repair.languages.join.listing import Listing
from samebits.repair.languages.trace.operations import TEMPLATES, Operations
from samebits.repair.languages.trace.values import Value, word_float

_DEEPEST_NESTING = 40
"""Python refuses more than 100 levels of indentation."""


@dataclass(frozen=True)
class Hook:
    """Gives a variable its value, each time that the IR assigns it."""

    run: Callable[..., Value]
    """Takes the number of the call that entered the function, and then the operands."""
    operands: Sequence[Expr]
    """If the variable is not among them, the IR's own way to compute it is not run."""


Hooks = Mapping[Var, Sequence[Hook]]


def _is_replaced(statement: Statement, hooks: Hooks) -> bool:
    targets = assigned(statement)
    own = hooks.get(targets[0], ()) if len(targets) == 1 else ()
    return bool(own) and all(each is not targets[0] for each in own[0].operands)


def needed_statements(listing: Listing, hooks: Hooks) -> set[Statement]:
    """What only led up to a replaced value is left out, or it would be recorded too."""
    pending: list[Statement] = [
        each
        for each in listing.block_of
        if not (isinstance(each, Assign) or each in listing.subsumed)
    ]
    needed = set(pending)
    for statement in pending:
        own = (hook for each in assigned(statement) for hook in hooks.get(each, ()))
        parts = [each for hook in own for each in hook.operands]
        parts += () if _is_replaced(statement, hooks) else inputs(statement)
        for variable in (each for part in parts for each in variables(part)):
            fresh = [each for each in listing.writers.get(variable, ()) if each not in needed]
            needed.update(fresh)
            pending += fresh
    return needed


class Translation:
    """`source` defines `function(caller, *arguments)`, which gives a tuple of results.

    A block with one way in is written in place. The others are the cases of one loop.
    """

    def __init__(
        self, listing: Listing, hooks: Hooks, operations: Operations, calls: Mapping[Statement, int]
    ) -> None:
        self._listing = listing
        self._hooks = hooks
        self._operations = operations
        self._calls = calls
        self._variables: dict[Var, str] = {}
        self._needed = needed_statements(listing, hooks)
        self._ways_in = Counter(each for block in listing.blocks for each in block.successors)
        self._cases = {listing.function.entry: 0}
        parameters = ", ".join(["caller", *map(self._expr, listing.function.parameters)])
        self._lines: list[str] = []
        bodies, pending = [], [listing.function.entry]
        for block in pending:
            known, self._lines = len(self._cases), []
            self._block(block, 0)
            bodies.append(self._lines)
            pending += list(self._cases)[known:]
        unset = [
            name
            for variable, name in self._variables.items()
            if variable not in listing.function.parameters
        ]
        lines = [f"def function({parameters}):", f" {' = '.join([*unset, 'case'])} = 0"]
        lines += [" while True:", "  turn()", *(f"  {each}" for each in _dispatch(bodies, 0))]
        self.source = "\n".join(lines)

    def _block(self, block: Block, depth: int) -> None:
        while True:
            statements = [each for each in self._listing.blocks[block] if each in self._needed]
            lines = [line for each in statements for line in self._statement(each)]
            lines[:0] = self._operations.on_entering(block, len(statements))
            self._lines += (" " * depth + line for line in lines)
            if len(block.successors) > 1:
                assert isinstance(statements[-1], Test)
                self._branch(block, self._expr(statements[-1].value), depth)
            if not block.successors or self._jumps(block := block.successors[-1], depth):
                return

    def _branch(self, block: Block, value: str, depth: int) -> None:
        """Every way but the last, which follows."""
        for place, successor in enumerate(block.successors[:-1]):
            test = value if block.cases is None else f"{value} in {block.cases[place]}"
            self._lines.append(f"{' ' * depth}if {test}:")
            if not self._jumps(successor, depth + 1):
                self._block(successor, depth + 1)

    def _jumps(self, block: Block, depth: int) -> bool:
        if self._ways_in[block] == 1 and depth < _DEEPEST_NESTING:
            return False
        number = self._cases.setdefault(block, len(self._cases))
        self._lines.append(f"{' ' * depth}case = {number}; continue")
        return True

    def _statement(self, statement: Statement) -> list[str]:
        lines = [] if _is_replaced(statement, self._hooks) else self._plain(statement)
        for target in assigned(statement):
            for hook in self._hooks.get(target, ()):
                operands = ", ".join(["caller", *map(self._expr, hook.operands)])
                run = self._operations.name(hook.run)
                lines.append(f"{self._expr(target)} = {run}({operands})")
        return lines

    def _plain(self, statement: Statement) -> list[str]:
        parts, operations = list(map(self._expr, inputs(statement))), self._operations
        match statement:
            case Assign(target):
                return [f"{self._expr(target)} = {parts[0]}"]
            case Store(space, _, value):
                memory = operations.memory(space)
                store = memory.store_float if value.type in (F32, F64) else memory.store
                return [f"{operations.name(store)}({parts[0]}, {value.type.size}, {parts[1]})"]
            case Copy(space):
                return [f"{operations.name(operations.memory(space).copy)}({', '.join(parts)})"]
            case Call(results):
                targets = "".join(f"{self._expr(each)}, " for each in results)
                arguments = ", ".join([str(self._calls.get(statement, 0)), *parts[1:]])
                return [f"({targets}) = functions[{parts[0]}]({arguments})"]
            case FaultIf():
                return [f"if {parts[0]}: stop({operations.name(statement)})"]
            case Abort():
                return [f"stop({operations.name(statement)})"]
            case Return() | Halt():
                return [f"return ({''.join(f'{each}, ' for each in parts)})"]
        return []

    def _expr(self, expr: Expr) -> str:
        operations = self._operations
        if isinstance(expr, Var):
            return self._variables.setdefault(expr, f"v{len(self._variables)}")
        if isinstance(expr, Const):
            if expr.type not in (F32, F64):
                return str(expr.word)
            return operations.constant(word_float(expr.word, expr.type.size))
        parts = [f"({self._expr(each)})" if each.parts else self._expr(each) for each in expr.parts]
        if isinstance(expr, Load):
            memory = operations.memory(expr.space)
            load = memory.load_float if expr.type in (F32, F64) else memory.load
            return f"{operations.name(load)}({parts[0]}, {expr.type.size})"
        if isinstance(expr, Operation) and expr.operands[0].type not in (F32, F64):
            source, template = expr.operands[0].type, TEMPLATES.get(expr.op)
            is_plain = not (source.is_float or expr.type.is_float) or expr.op is Operator.SELECT
            if template and is_plain:
                return template.format(*parts, mask=expr.type.mask, sign=source.sign_bit)
        assert isinstance(expr, Operation | Intrinsic)
        return f"{operations.name(operations.function_for(expr))}({', '.join(parts)})"


def _dispatch(bodies: Sequence[list[str]], first: int) -> list[str]:
    """Chooses a case by halving. No case runs past its end."""
    if len(bodies) == 1:
        return bodies[0]
    half = len(bodies) // 2
    lower = (f" {each}" for each in _dispatch(bodies[:half], first))
    return [f"if case < {first + half}:", *lower, *_dispatch(bodies[half:], first + half)]
