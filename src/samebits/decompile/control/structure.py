"""From a flow graph to nested statements.

Code follows the dominator tree. A block that one edge reaches is written where that edge is. A
block where paths meet, or which follows a loop, is written after the construct that dominates it,
and the jumps to it are then removed. A graph with a loop that has two entrances, or one that would
nest too deeply, becomes a state machine instead.
"""

from collections import Counter, defaultdict
from collections.abc import Callable
from functools import partial, reduce

from samebits.decompile.algebra import negated
from samebits.decompile.control.jumps import JumpRemover
from samebits.decompile.expressions import Variable
from samebits.decompile.statements import (
    Assignment,
    Body,
    FlowBlock,
    Goto,
    If,
    Loop,
    Switch,
    assigned,
    bodies,
)
from samebits.ir.expressions import Const
from samebits.ir.statements import Abort, FaultIf, Test, common_dominator, predecessors
from samebits.ir.types import I32

STATE_MACHINE = "control flow that does not nest runs as a state machine"
FLAGS = "a jump that no break, continue or return can express sets a flag"

_MOST_BLOCKS = 2000
"""Removing jumps takes time that grows as the square of the blocks."""
_LONGEST_STEP = 2
"""Assignments, as in `i++, p++`."""
# Python's compiler takes 20 nested loops and 100 levels of indentation. The weights turn each
# into a share of one allowance. An `elif` is not indented, but its parser still recurses.
_DEEPEST_NESTING = 80
_LOOP_WEIGHT = 4.5
_ELSE_IF_WEIGHT = 0.25
_WEIGHTS: dict[type, float] = {Loop: _LOOP_WEIGHT, Switch: 2.0}


def structure(blocks: list[FlowBlock]) -> tuple[Body, str | None]:
    """The body, and the fallback that it needed, if any. `blocks` are in flow order."""
    if len(blocks) <= _MOST_BLOCKS:
        nester = _Nester(blocks)
        if nester.can_nest and _nesting(body := nester.code_from(blocks[0])) <= _DEEPEST_NESTING:
            return body, FLAGS if nester.jumps.used_flags else None
    return _state_machine(blocks), STATE_MACHINE


def _nesting(body: Body) -> float:
    deepest = 0.0
    for statement in body:
        weight = _WEIGHTS.get(type(statement), 1.0)
        for inner in bodies(statement):
            is_else_if = (
                isinstance(statement, If) and inner is statement.otherwise and not inner[1:]
            )
            step = _ELSE_IF_WEIGHT if is_else_if else weight
            deepest = max(deepest, step + _nesting(inner))
    return deepest


def _state_machine(blocks: list[FlowBlock]) -> Body:
    """The state starts as 0, as every variable of such a function does."""
    state = Variable(I32, "state", preset=True)
    numbers = {block: number for number, block in enumerate(blocks)}

    def jump(target: FlowBlock) -> Body:
        return (Assignment(state, Const(numbers[target], I32)),)

    arms = tuple(_code_of(block, jump, flat=False) for block in blocks)
    cases = tuple((number,) for number in range(len(blocks) - 1))
    return (Loop(None, (Switch(state, cases, arms),)),)


def _code_of(block: FlowBlock, follow: Callable[[FlowBlock], Body], *, flat: bool) -> Body:
    own = tuple(
        If(each.condition, (Abort(each.kind, each.reason),)) if isinstance(each, FaultIf) else each
        for each in block.statements
        if not isinstance(each, Test)
    )
    arms = tuple(map(follow, block.successors))
    if block.cases is not None:
        return (*own, Switch(block.test, tuple(block.cases), arms))
    if not block.is_branch:
        return own + sum(arms, ())
    if not flat:
        return (*own, If(block.test, *arms))
    # A bare jump makes the guard. Otherwise the arms keep the order of the code.
    ranks = [
        (not isinstance(arm[0], Goto), to.start)
        for arm, to in zip(arms, block.successors, strict=True)
    ]
    if ranks[0] <= ranks[1]:
        return (*own, If(block.test, arms[0]), *arms[1])
    return (*own, If(negated(block.test), arms[1]), *arms[0])


class _Nester:
    """Finds dominators and loops, and decides after which construct each block is written."""

    def __init__(self, blocks: list[FlowBlock]) -> None:
        self.jumps = JumpRemover()
        self.rank = {block: rank for rank, block in enumerate(blocks)}
        self.forward: dict[FlowBlock, list[FlowBlock]] = {}
        self.latches: dict[FlowBlock, list[FlowBlock]] = {}
        for block, sources in predecessors(blocks).items():
            self.forward[block] = [each for each in sources if self.rank[each] < self.rank[block]]
            if back := [each for each in sources if self.rank[each] >= self.rank[block]]:
                self.latches[block] = back
        self.dominator: dict[FlowBlock, FlowBlock] = {}
        for block in blocks[1:]:
            self.dominator[block] = self._common_dominator(self.forward[block])
        self.can_nest = all(
            self._common_dominator([header, *latches]) is header
            for header, latches in self.latches.items()
        )
        self.after_block: dict[FlowBlock, list[FlowBlock]] = defaultdict(list)
        self.after_loop: dict[FlowBlock, list[FlowBlock]] = defaultdict(list)
        self.steps: dict[FlowBlock, FlowBlock] = {}
        self.placed: set[FlowBlock] = set()
        loops = {h: self._members(h, blocks) for h in self.latches} if self.can_nest else {}
        depths = Counter(block for members in loops.values() for block in members)
        self.can_nest &= max(depths.values(), default=0) * _LOOP_WEIGHT <= _DEEPEST_NESTING
        if self.can_nest:
            self._place(blocks, loops)

    def _common_dominator(self, blocks: list[FlowBlock]) -> FlowBlock:
        return reduce(partial(common_dominator, dominators=self.dominator, rank=self.rank), blocks)

    def _place(self, blocks: list[FlowBlock], loops: dict[FlowBlock, set[FlowBlock]]) -> None:
        for header, latches in self.latches.items():
            if len(latches) == 1 and self._is_step(latches[0], header, loops[header]):
                self.steps[header] = latches[0]
        self.placed = set(self.steps.values())
        for block in blocks[1:]:
            dominator = self.dominator[block]
            left = [h for h, inside in loops.items() if dominator in inside and block not in inside]
            if block in self.placed:
                continue
            if left:
                self.after_loop[left[0]].append(block)
            elif len(self.forward[block]) > 1:
                self.after_block[dominator].append(block)
            else:
                continue
            self.placed.add(block)

    def _members(self, header: FlowBlock, blocks: list[FlowBlock]) -> set[FlowBlock]:
        """The natural loop, and the ways out of it that the compiler laid out inside it."""
        members, pending = {header}, list(self.latches[header])
        while pending:
            if (block := pending.pop()) not in members:
                members.add(block)
                pending += self.forward[block] + self.latches.get(block, [])
        starts = [block.start for block in members]
        span = range(min(starts), max(starts))
        for block in blocks[self.rank[header] + 1 :]:
            if block.start in span and members.issuperset(self.forward[block]):
                members.add(block)
        return members

    def _is_step(self, latch: FlowBlock, header: FlowBlock, members: set[FlowBlock]) -> bool:
        """Whether it is the `i++` of a `for`, or the test of a `do`, where `continue` goes."""
        work = [each for each in latch.statements if not isinstance(each, Test)]
        return (
            latch not in self.latches
            and len(self.forward[latch]) > 1
            and latch.cases is None
            and len(work) <= _LONGEST_STEP
            and all(map(assigned, work))
            and all(each is header or each not in members for each in latch.successors)
        )

    def code_from(self, block: FlowBlock) -> Body:
        """The block and all that it dominates. It never runs off its end."""
        body = self._followed(self._own_code(block), self.after_block[block])
        if block in self.latches:
            step = self.steps.get(block)
            loop = Loop(
                None,
                self.jumps.to_continue(body, step or block),
                self.jumps.to_continue(self._own_code(step), block) if step else (),
            )
            body = self._followed((loop,), self.after_loop[block])
        return body

    def _own_code(self, block: FlowBlock) -> Body:
        def follow(target: FlowBlock) -> Body:
            is_inline = target not in self.placed and self.rank[target] > self.rank[block]
            return self.code_from(target) if is_inline else (Goto(target),)

        return _code_of(block, follow, flat=True)

    def _followed(self, body: Body, followers: list[FlowBlock]) -> Body:
        for follower in followers:
            body = self.jumps.to_following(body, follower, self.code_from(follower))
        return body
