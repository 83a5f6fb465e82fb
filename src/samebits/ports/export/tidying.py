"""Dropping what nothing reads, and declaring each variable in the smallest block that will do."""

from collections import Counter
from functools import cache

from samebits.ports.export.program import (
    Assign,
    Block,
    Call,
    Comment,
    Declare,
    For,
    Function,
    If,
    Program,
    Return,
    Statement,
    Variable,
    blocks_of,
    parts_read,
    targets_of,
    walk,
)


def tidy(program: Program) -> None:
    for function in program.functions:
        while _prune(function.body, _reads(function)):
            pass
        _retarget(function.body, _reads(function))
        if function.body and isinstance(last := function.body[-1], Return) and not last.values:
            function.body.pop()
        _Declarations(function).place()
    called = {program.entry}
    for function in reversed(program.functions):
        if function in called:
            used = (part for each in walk(function.body) for part in parts_read(each))
            called.update(part for part in used if isinstance(part, Function))
    program.helpers = [function for function in program.helpers if function in called]


def _read_by(statement: Statement) -> set[Variable]:
    return {part for part in parts_read(statement) if isinstance(part, Variable)}


def _reads(function: Function) -> Counter[Variable]:
    return Counter(variable for each in walk(function.body) for variable in _read_by(each))


def _prune(block: Block, reads: Counter[Variable]) -> bool:
    size = len(block)
    pruned = [_prune(inner, reads) for statement in block for inner in blocks_of(statement)]
    block[:] = [
        each
        for each in block
        if not (isinstance(each, Assign) and not reads[each.target])
        and not (isinstance(each, If) and not each.body and not each.otherwise)
    ]
    return any(pruned) or len(block) < size


def _retarget(block: Block, reads: Counter[Variable]) -> None:
    """A call's result that is only copied to a variable goes straight into it."""
    for at, call in enumerate(block):
        for inner in blocks_of(call):
            _retarget(inner, reads)
        while isinstance(call, Call) and isinstance(copy := (*block[at + 1 :], None)[0], Assign):
            source = copy.value.detail
            if source not in call.targets or reads[source] > 1 or copy.target in call.targets:
                break
            call.targets[call.targets.index(source)] = copy.target
            del block[at + 1]


def assignments(function: Function) -> Counter[Variable]:
    return Counter(target for each in walk(function.body) for target in targets_of(each))


class _Declarations:
    def __init__(self, function: Function) -> None:
        self._function = function
        self._assignments = assignments(function)
        self._mentioned = cache(self._mentions)

    def _mentions(self, statement: Statement) -> frozenset[Variable]:
        inner = (self._mentioned(each) for block in blocks_of(statement) for each in block)
        return frozenset(_read_by(statement)).union(targets_of(statement), *inner)

    def place(self) -> None:
        statements = list(walk(self._function.body))
        given = {*self._function.parameters, *(s.counter for s in statements if isinstance(s, For))}
        found = (part for each in statements for part in (*targets_of(each), *parts_read(each)))
        variables = [v for v in dict.fromkeys(found) if isinstance(v, Variable)]
        homes = [
            self._home(self._function.body, v) for v in variables if v not in given and not v.values
        ]
        for variable, block, first in homes:
            changes = self._assignments[variable] > 1 or variable.written
            if (
                isinstance(first, Assign)
                and first.target is variable
                and variable not in _read_by(first)
            ):
                first.declares = "mutable" if changes else "constant"
            elif (
                isinstance(first, Call)
                and self._all_new(first, homes)
                and variable in first.targets
            ):
                first.declares = (
                    "mutable"
                    if any(self._assignments[t] > 1 for t in first.targets)
                    else "constant"
                )
            else:
                at = block.index(first)
                while at and isinstance(block[at - 1], Comment):
                    at -= 1
                block.insert(at, Declare(variable))

    @staticmethod
    def _all_new(call: Call, homes: list[tuple[Variable, Block, Statement]]) -> bool:
        return set(call.targets) <= {variable for variable, _, first in homes if first is call}

    def _users(self, block: Block, variable: Variable) -> list[Statement]:
        return [statement for statement in block if variable in self._mentioned(statement)]

    def _home(self, block: Block, variable: Variable) -> tuple[Variable, Block, Statement]:
        first, *others = self._users(block, variable)
        inner = [each for each in blocks_of(first) if self._users(each, variable)]
        is_inside = not others and len(inner) == 1 and variable not in _read_by(first)
        if is_inside and self._starts_afresh(inner[0], variable):
            return self._home(inner[0], variable)
        return variable, block, first

    def _starts_afresh(self, block: Block, variable: Variable) -> bool:
        """Whether the block never reads what an earlier round of a loop left in the variable."""
        users = self._users(block, variable)
        if not users or self._assigns(users[0], variable):
            return True
        is_inside = len(users) == 1 and variable not in _read_by(users[0])
        return is_inside and all(
            self._starts_afresh(each, variable) for each in blocks_of(users[0])
        )

    def _assigns(self, statement: Statement, variable: Variable) -> bool:
        if isinstance(statement, If):
            arms = [self._users(arm, variable) for arm in blocks_of(statement)]
            both = all(users and self._assigns(users[0], variable) for users in arms)
            return both and variable not in _read_by(statement)
        # An array is filled as a whole before anything else can name it.
        is_first_store = variable in targets_of(statement) and variable not in _read_by(statement)
        return bool(variable.length) or is_first_store
