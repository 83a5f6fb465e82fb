"""Removing forward jumps from nested statements.

Structuring leaves a `Goto` wherever paths meet, and puts the code of its target after the
statements that hold it. So a jump that is the last thing on its path can simply be dropped. For any
other, what lies between must be kept from running. In order of preference: nest that under an
`else`, use `break` or `continue`, repeat a few statements, or set a flag.
"""

from dataclasses import dataclass, replace

from samebits.decompile.expressions import Variable, operation
from samebits.decompile.statements import (
    Assignment,
    Body,
    Break,
    Continue,
    FlowBlock,
    Goto,
    If,
    Loop,
    Statement,
    bodies,
    descend,
    falls_through,
    length,
    map_bodies,
)
from samebits.ir.expressions import Const
from samebits.ir.operators import Operator
from samebits.ir.types import I32

_MOST_REPEATED = 12
"""Statements, for each place where paths meet. Any more are harder to read twice than a flag."""
_MOST_NESTED = 40
"""Statements that go under an `else` when a `return` or `continue` would do as well."""


class JumpRemover:
    def __init__(self) -> None:
        self.used_flags = False

    def to_following(self, body: Body, target: FlowBlock, following: Body) -> Body:
        """`body` and then `following`, which is the code of `target`."""
        landed = self._land(body, _Landing(Goto(target), following))
        return landed + following if falls_through(landed) else landed

    def to_continue(self, body: Body, target: FlowBlock) -> Body:
        """A loop's body, whose jumps to `target` go round again."""
        return self._land(body, _Landing(Goto(target), (Continue(),)))

    def _land(self, body: Body, landing: "_Landing") -> Body:
        """Make every jump run off the end of `body`, or do there what it would have done."""
        index = next((i for i, each in enumerate(body) if landing.is_in(each)), None)
        if index is None:
            return body
        before, statement = body[:index], body[index]
        if statement == landing.jump:
            return before
        rest = self._land(body[index + 1 :], landing) if falls_through((statement,)) else ()
        if isinstance(statement, Loop):
            return before + self._leave_loop(statement, rest, landing)
        repeated = (sum(map(falls_through, bodies(statement))) - 1) * length(rest)
        is_worth_avoiding = repeated > 0 or length(rest) > _MOST_NESTED
        if is_worth_avoiding and (copied := landing.copied_into(statement, max(repeated, 0))):
            return before + copied + rest
        if repeated > _MOST_REPEATED:
            flag, statement = self._flagged(statement, landing)
            landed = self._land((statement,), landing)
            return (*before, Assignment(flag, Const(0, I32)), *landed, _unless(flag, rest))

        def extended(arm: Body) -> Body:
            return self._land(arm + rest if falls_through(arm) else arm, landing)

        return (*before, map_bodies(statement, extended))

    def _leave_loop(self, loop: Loop, rest: Body, landing: "_Landing") -> Body:
        own = list(descend(loop.body + loop.step, into_loops=False))
        is_direct = not any(isinstance(each, Loop) and landing.is_in(each) for each in own)
        if is_direct and not rest:
            return (_broken(loop, landing, None),)
        if copied := landing.copied_into(loop, length(rest) if is_direct else _MOST_REPEATED):
            return copied + rest
        leaves_outer = any(map(_is_loop_jump, descend(rest, into_loops=False)))
        if (
            is_direct
            and not leaves_outer
            and (own.count(Break()) - 1) * length(rest) <= _MOST_REPEATED
        ):
            # What only a normal exit should run moves in, just before that exit.
            ending = (*rest, Break()) if falls_through(rest) else rest
            moved = map_bodies(loop, lambda body: _replaced(body, Break(), ending, in_loops=False))
            assert isinstance(moved, Loop)
            return (_broken(moved, landing, None),)
        if copied := landing.copied_into(loop, _MOST_REPEATED):
            return copied + rest
        flag, flagged = self._flagged(loop, landing)
        assert isinstance(flagged, Loop)
        left = (Assignment(flag, Const(0, I32)), _broken(flagged, landing, flag))
        return (*left, _unless(flag, rest)) if rest else left

    def _flagged(self, statement: Statement, landing: "_Landing") -> tuple[Variable, Statement]:
        self.used_flags = True
        flag = Variable(I32, "done")
        return flag, _replaced(
            (statement,), landing.jump, (Assignment(flag, Const(1, I32)), landing.jump)
        )[0]


@dataclass(frozen=True)
class _Landing:
    jump: Goto
    code: Body
    """What the jump leads to. It never runs off its end."""

    def is_in(self, statement: Statement) -> bool:
        return self.jump in descend((statement,))

    def copied_into(self, statement: Statement, budget: int) -> Body:
        """The statement with the code in place of each jump, if that adds at most `budget`."""
        jumps = list(descend((statement,))).count(self.jump)
        added = jumps * (length(self.code) - 1)
        is_captured = self.code == (Continue(),) and any(
            isinstance(each, Loop) and self.is_in(each) for each in descend((statement,))
        )
        if is_captured or added > min(budget, _MOST_REPEATED):
            return ()
        return _replaced((statement,), self.jump, self.code)


def _is_loop_jump(statement: Statement) -> bool:
    return isinstance(statement, Break | Continue)


def _unless(flag: Variable, body: Body) -> If:
    return If(operation(Operator.EQ, flag, 0), body)


def _replaced(body: Body, old: Statement, new: Body, *, in_loops: bool = True) -> Body:
    result: list[Statement] = []
    for each in body:
        if each == old:
            result += new
        elif in_loops or not isinstance(each, Loop):
            result.append(map_bodies(each, lambda b: _replaced(b, old, new, in_loops=in_loops)))
        else:
            result.append(each)
    return tuple(result)


def _broken(loop: Loop, landing: _Landing, flag: Variable | None) -> Loop:
    """With `break` for each jump. One from an inner loop needs `flag` to get further."""

    def rewritten(body: Body) -> Body:
        result: list[Statement] = []
        for each in body:
            if each == landing.jump:
                result.append(Break())
            elif not isinstance(each, Loop):
                result.append(map_bodies(each, rewritten))
            elif flag and landing.is_in(each):
                result.append(_broken(each, landing, flag))
                result.append(If(operation(Operator.NE, flag, 0), (Break(),)))
            else:
                result.append(each)
        return tuple(result)

    return replace(loop, body=rewritten(loop.body), step=rewritten(loop.step))
