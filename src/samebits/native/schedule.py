"""From an explored function to the IR: giving each value a place.

A pure value belongs to no block. It is computed in the last block that every path to all of its
uses goes through, which is their nearest common dominator, just before it is first needed. No
operator can fault, so that is always safe. A value with one use is written inside it, and any
other gets a variable. A phi is a variable that each arriving edge assigns.
"""

from collections import Counter
from dataclasses import dataclass, field
from functools import partial, reduce

from samebits.bits.instructions import MODELS
from samebits.ir import build
from samebits.ir.expressions import (
    Const,
    Expr,
    Intrinsic,
    Load,
    Operation,
    Space,
    Var,
    size,
    variables,
)
from samebits.ir.modules import Function, Module
from samebits.ir.operators import Operator as Op
from samebits.ir.programs import RowProgram
from samebits.ir.statements import (
    Abort,
    Assign,
    Block,
    Call,
    FaultIf,
    Return,
    Store,
    Test,
    common_dominator,
    immediate_dominators,
    in_flow_order,
    predecessors,
)
from samebits.ir.types import BOOL, Type
from samebits.native import values
from samebits.native.cpu import Access, Check, Effect
from samebits.native.explorer import Exploration, Segment
from samebits.native.guest import Guest
from samebits.native.liveness import Liveness, find_liveness
from samebits.native.values import RELATIONS, Special, Value

_LARGEST_EXPRESSION = 24
"""In nodes. A larger one gets a variable, so that the text of a line can still be read."""
_OPERATORS = {relation: op for op, relation in RELATIONS.items()}


@dataclass
class _Plan:
    """What one IR block has to do."""

    effects: list[Effect] = field(default_factory=list)
    copies: dict[Value, Value] = field(default_factory=dict)
    """The phis that it assigns, all at once, as it ends."""
    ending: Segment | None = None
    placed: list[Value] = field(default_factory=list)


def schedule(guest: Guest, exploration: Exploration, name: str, results: list[Type]) -> RowProgram:
    """The program's one space holds only the memory that the function still needs."""
    liveness = find_liveness(exploration.entry)
    process = guest.processor.process
    memory = bytearray()
    for stretch, offset in liveness.packed.items():
        memory += bytes(offset - len(memory)) + process.memory.read(stretch.start, len(stretch))
    architecture = process.architecture
    space = Space("memory", len(memory), architecture.pointer_type, architecture.byte_order)
    scheduler = _Scheduler(guest, liveness, space)
    parameters = tuple(map(scheduler.variable, exploration.inputs.values()))
    entry = scheduler.run()
    function = Function(name, guest.start - process.bias, parameters, tuple(results), entry)
    assumptions = list(exploration.findings.assumptions)
    assumptions += process.global_assumptions(exploration.findings.globals_read)
    places = [each.name for each in exploration.unset if each in liveness.live]
    if unset := ", ".join(places + guest.frame.undeclared_among(exploration.findings.globals_read)):
        assumptions.append(
            f"0 is in {unset}, which the code may read but the signature leaves unset"
        )
    module = Module((space,), {function.address: function})
    models = {name: model.compute for name, model in MODELS.items()}
    return RowProgram(module, function, {space: bytes(memory)}, models, tuple(assumptions))


class _Scheduler:
    def __init__(self, guest: Guest, liveness: Liveness, space: Space) -> None:
        self._guest, self._liveness, self._space = guest, liveness, space
        self._plans: dict[Block, _Plan] = {}
        self._uses: Counter[Value] = Counter()
        self._variables: dict[Value, Var] = {}

    def run(self) -> Block:
        entry = self._skeleton()
        blocks = in_flow_order(entry)
        self._place(blocks)
        for block in blocks:
            self._write(block, self._plans[block])
        return _without_needless_jumps(entry)

    def _at(self, address: int | None) -> int | None:
        return None if address is None else address - self._guest.processor.process.bias

    def _skeleton(self) -> Block:
        """A block for each segment, and one for each edge that assigns phis."""
        liveness, segments = self._liveness, self._liveness.segments
        # Starts give the order of the text: that of the code, with callees where they are called.
        ranked = sorted(
            segments, key=lambda s: (*(a - 1 for a in s.key.callers), *s.key.position[:2])
        )
        blocks = {segment: Block(2 * rank) for rank, segment in enumerate(ranked)}
        for segment, block in blocks.items():
            effects = list(filter(liveness.keeps, segment.effects))
            for access in (each for each in effects if isinstance(each, Access)):
                access.address = liveness.offset_of(access)
            self._plans[block] = _Plan(effects, ending=segment)
            for successor in segment.successors:
                phis = successor.confluence.phis.values() if successor.confluence else ()
                copies = {p: liveness.arrivals[p][segment] for p in phis if p in liveness.arrivals}
                block.successors.append(
                    edge := Block(block.start + 1, successors=[blocks[successor]])
                )
                self._plans[edge] = _Plan(copies=copies)
            if segment.cases and segment.stop:
                block.cases = [(word,) for word in segment.cases]
                block.successors.append(Block(block.start + 1, [self._abort(segment)]))
                self._plans[block.successors[-1]] = _Plan()
        return blocks[segments[0]]

    def _abort(self, segment: Segment) -> Abort:
        assert segment.stop
        reason = self._guest.explained(segment.stop.reason, segment.last)
        return Abort(segment.stop.kind, reason, self._at(segment.last))

    def _needed_by(self, plan: _Plan) -> list[Value]:
        needed = list(plan.copies.values())
        for effect in plan.effects:
            if isinstance(effect, Access):
                needed += [effect.address, effect.value] if effect.is_store else [effect.address]
            else:
                needed += [effect.condition] if isinstance(effect, Check) else effect.arguments
        if ending := plan.ending:
            needed += [ending.test] if ending.test and ending.successors else ending.outputs or []
        return needed

    def _parts(self, value: Value) -> list[Value]:
        """What a value is computed from. A table of words is computed from truth values."""
        if value.op is Special.OUTCOME and value.type is not BOOL:
            return [values.outcome_is(value, word) for word in sorted(set(value.table))[1:]]
        return list(value.operands)

    def _place(self, blocks: list[Block]) -> None:
        dominator = immediate_dominators(blocks)
        rank = {block: number for number, block in enumerate(blocks)}
        users: dict[Value, list[Block]] = {}
        aliases = self._liveness.aliases
        common = partial(common_dominator, dominators=dominator, rank=rank)
        # Each value is placed only once all of its users have been.
        pending = [(aliases.get(v, v), b) for b in blocks for v in self._needed_by(self._plans[b])]
        unseen = [value for value, _ in pending]
        while unseen:
            self._uses[value := unseen.pop()] += 1
            if self._uses[value] == 1:
                unseen += [aliases.get(part, part) for part in self._parts(value)]
        while pending:
            value, user = pending.pop()
            users.setdefault(value, []).append(user)
            if value.operands and len(users[value]) == self._uses[value]:
                home = reduce(common, users[value])
                self._plans[home].placed.append(value)
                pending += [(aliases.get(part, part), home) for part in self._parts(value)]

    def variable(self, value: Value) -> Var:
        if value not in self._variables:
            self._variables[value] = Var(value.type, value.name, self._at(value.at))
        return self._variables[value]

    def _write(self, block: Block, plan: _Plan) -> None:
        statements, space = block.statements, self._space
        for effect in plan.effects:
            at = self._at(effect.at)
            if isinstance(effect, Check):
                reason = self._guest.explained(effect.reason, effect.at)
                statements.append(
                    FaultIf(self._expr(effect.condition, block), effect.kind, reason, at)
                )
            elif not isinstance(effect, Access):
                passed = tuple(self._expr(each, block) for each in effect.arguments)
                callee = Const(effect.address, space.address_type)
                statements.append(
                    Call(tuple(map(self.variable, effect.results)), callee, passed, at)
                )
            else:
                address = self._expr(effect.address, block)
                if effect.is_store:
                    statements.append(Store(space, address, self._expr(effect.value, block), at))
                else:
                    loaded = Load(space, address, effect.value.type, at)
                    statements.append(Assign(self.variable(effect.value), loaded, at))
        for value in reversed(plan.placed):
            if self._uses[value] > 1:
                self._expr(value, block)
        self._write_copies(block, plan.copies)
        if not (ending := plan.ending):
            return
        at = self._at(ending.last)
        if ending.test and ending.successors:
            statements.append(Test(self._expr(ending.test, block), at))
        elif ending.outputs is not None:
            statements.append(
                Return(tuple(self._expr(each, block) for each in ending.outputs), at=at)
            )
        elif ending.stop:
            statements.append(self._abort(ending))

    def _write_copies(self, block: Block, copies: dict[Value, Value]) -> None:
        """All at once: a phi is not overwritten while another's new value still reads it."""
        waiting = {self.variable(phi): self._expr(value, block) for phi, value in copies.items()}
        waiting = {target: value for target, value in waiting.items() if value is not target}
        while waiting:
            read = {v for t, value in waiting.items() for v in variables(value) if v is not t}
            if free := next((target for target in waiting if target not in read), None):
                block.statements.append(Assign(free, waiting.pop(free)))
                continue
            target = next(
                t for t, value in waiting.items() if set(variables(value)) & waiting.keys()
            )
            block.statements.append(Assign(saved := Var(target.type), waiting[target]))
            waiting[target] = saved

    def _expr(self, root: Value, block: Block) -> Expr:
        """The value, with statements added to the block for those of its parts that need them."""
        aliases = self._liveness.aliases
        done: dict[Value, Expr] = {}
        pending = [root := aliases.get(root, root)]
        while pending:
            value = pending[-1]
            if value.is_constant:
                done[value] = Const(value.word, value.type)
            elif value in self._variables or not value.operands:
                done[value] = self.variable(value)
            elif value not in done:
                parts = [aliases.get(part, part) for part in self._parts(value)]
                if missing := [part for part in parts if part not in done]:
                    pending += missing[::-1]
                    continue
                expr = done[value] = self._node(value, [done[part] for part in parts])
                is_shared = self._uses[value] > 1 and not _widens_an_input(value)
                if is_shared or size(expr) > _LARGEST_EXPRESSION:
                    done[value] = self._variables[value] = Var(value.type, at=expr.at)
                    block.statements.append(Assign(self._variables[value], expr, expr.at))
            pending.pop()
        return done[root]

    def _node(self, value: Value, parts: list[Expr]) -> Expr:
        kind, at = value.type, self._at(value.at)
        if isinstance(value.op, Op):
            return Operation(value.op, tuple(parts), kind, value.mode, at)
        if value.op is Special.INTRINSIC:
            return Intrinsic(value.name, tuple(parts), kind, at)
        if value.op is Special.JOIN:
            low, high = (build.resize(part, kind, at=at) for part in parts)
            return build.apply(Op.OR, build.apply(Op.SHL, high, kind.bits // 2, at=at), low, at=at)
        if kind is BOOL:
            if op := _OPERATORS.get((value.order, value.table)):
                return Operation(op, tuple(parts), BOOL, value.mode, at)
            opposite = _OPERATORS[value.order, tuple(1 - holds for holds in value.table)]
            return build.apply(
                Op.NOT, Operation(opposite, tuple(parts), BOOL, value.mode, at), at=at
            )
        first, *others = sorted(set(value.table))
        if (first, *others) == (0, 1) and kind.is_integer:
            return build.resize(parts[0], kind, at=at)
        result: Expr = Const(first, kind)
        for condition, word in zip(parts, others, strict=True):
            result = build.apply(Op.SELECT, condition, Const(word, kind), result, at=at)
        return result


def _widens_an_input(value: Value) -> bool:
    """As the x87 does with all that it loads. That is not worth a variable."""
    source = value.operands[0]
    is_input = source.op is Special.PINNED and bool(source.name)
    return is_input and value.op is Op.FCONVERT and value.type.bits > source.type.bits


def _without_needless_jumps(entry: Block) -> Block:
    """Skip empty blocks, and join a block to the one that alone follows it."""

    def destination(block: Block) -> Block:
        seen = set()
        while not block.statements and len(block.successors) == 1 and block not in seen:
            seen.add(block)
            block = block.successors[0]
        return block

    for block in in_flow_order(entry):
        block.successors = list(map(destination, block.successors))
    blocks = in_flow_order(entry)
    sources, joined = predecessors(blocks), set()
    for block in blocks:
        while block not in joined and len(block.successors) == 1:
            if len(sources[following := block.successors[0]]) > 1:
                break
            block.statements += following.statements
            block.successors, block.cases = following.successors, following.cases
            joined.add(following)
    return entry
