"""Following every path through a probe's bytecode.

Paths wait by instruction number and the lowest goes first, so the arms of an `if` meet and merge
where they rejoin, and a loop runs out before the code after it starts.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from samebits.qvm.memory import word_of
from samebits.qvm.opcodes import (
    BINARY,
    BRANCHES,
    FIRST_ARGUMENT,
    LOAD_BYTES,
    STORE_BYTES,
    UNARY,
    Op,
)
from samebits.qvm.plans import Cell, Plan
from samebits.qvm.symbolic import words
from samebits.qvm.symbolic.memory import Memory
from samebits.qvm.trap_tables import MATH_TRAPS, trap_names, trap_number
from samebits.symbolic import build
from samebits.symbolic.build import FALSE, TRUE, all_of, compare_with, constant, wrap
from samebits.symbolic.paths import Explorer, Guard, Summary, join, shared_length
from samebits.symbolic.terms import Term, Unmodelled

MOST_INSTRUCTIONS = 1_000_000
MOST_ADDRESSES = 1024
_LONGEST_COPY = 65_536
_DEEPEST_CALLS = 64


@dataclass
class _Path:
    guard: Guard
    memory: Memory
    stack: list[Term]
    stack_pointer: int

    def where(self, condition: Term) -> "_Path":
        guard = (*self.guard, condition)
        return _Path(guard, self.memory.copy(), list(self.stack), self.stack_pointer)


def _merged(first: _Path, second: _Path) -> _Path:
    if (first.stack_pointer, len(first.stack)) != (second.stack_pointer, len(second.stack)):
        raise Unmodelled("two paths meet with different stacks")
    condition, guard = join(first.guard, second.guard)
    stack = [words.either(condition, *pair) for pair in zip(first.stack, second.stack, strict=True)]
    return _Path(guard, first.memory.merged(condition, second.memory), stack, first.stack_pointer)


def _all_merged(paths: Sequence[_Path]) -> _Path:
    """Neighbours in the order of their guards share the most conditions, so they merge first."""
    ordered = sorted(paths, key=lambda path: [term.serial for term in path.guard])
    while len(ordered) > 1:
        at = max(
            range(1, len(ordered)),
            key=lambda i: shared_length(ordered[i - 1].guard, ordered[i].guard),
        )
        ordered[at - 1 : at + 1] = [_merged(ordered[at - 1], ordered[at])]
    return ordered[0]


Moves = list[tuple[int, _Path]]
_RETURNED = -1


class Execution:
    def __init__(self, plan: Plan, inputs: Mapping[str, Term], explorer: Explorer) -> None:
        self._plan, self._image, self._profile = plan, plan.image, plan.profile
        self._inputs = {name: wrap(t) if t.sort == "int" else t for name, t in inputs.items()}
        self._explorer = explorer
        self._size = plan.image.memory_size(plan.profile)
        self._run = Summary()
        self._outputs: dict[str, Term] = {}
        self._stopped: list[_Path] = []
        self._steps = self._depth = 0
        self._results = {c.at: self._inputs[c.name] for c in plan.inputs if c.kind == "result"}

    def run(self) -> tuple[Summary, dict[str, Term]]:
        plan = self._plan
        path = _Path(
            (),
            Memory(self._image.data),
            [wrap(constant(w)) for w in plan.stack],
            plan.stack_pointer,
        )
        for address, content in plan.fixed:
            path.memory.write(address, content)
        for cell in plan.inputs:
            if cell.kind == "memory":
                path.memory.store(cell.at, cell.width, self._inputs[cell.name])
            elif cell.kind == "operand":
                path.stack[cell.at] = self._inputs[cell.name]
        for end in self._function(plan.start, path) + self._stopped:
            for cell in plan.outputs:
                value = self._output(cell, end)
                known = self._outputs.get(cell.name, value)
                self._outputs[cell.name] = build.choose(all_of(*end.guard), value, known)
        return self._run, self._outputs

    def _output(self, cell: Cell, path: _Path) -> Term:
        if cell.kind == "memory":
            word = path.memory.load(cell.at, cell.width)
        elif cell.kind == "operand" and cell.at < len(path.stack):
            word = path.stack[cell.at]
        elif cell.kind == "returned" and not any(path is end for end in self._stopped):
            word = path.stack[-1]
        else:
            raise Unmodelled(f"the run leaves no word for the output {cell.name}")
        if cell.storage == "f32":
            return words.as_float(word)
        return wrap(words.as_int(word), 8 * cell.width, signed=cell.signed)

    def _function(self, start: int, path: _Path) -> list[_Path]:
        """The path on which the function returns, if any does."""
        waiting = {start: [path]}
        loops: dict[tuple[int, int], tuple[int, Guard]] = {}
        returned: list[_Path] = []
        while waiting:
            index = min(waiting)
            path = _all_merged(waiting.pop(index))
            guard = path.guard
            for target, moved in self._step(index, path):
                if target == _RETURNED:
                    returned.append(moved)
                elif target > index or self._goes_round(loops, (target, index), guard, moved):
                    waiting.setdefault(target, []).append(moved)
        return [_all_merged(returned)] if returned else []

    def _goes_round(
        self,
        loops: dict[tuple[int, int], tuple[int, Guard]],
        edge: tuple[int, int],
        before: Guard,
        path: _Path,
    ) -> bool:
        for inner in [other for other in loops if edge[0] <= other[0] and other[1] < edge[1]]:
            del loops[inner]
        rounds, last = loops.get(edge, (0, before))
        is_open = path.guard != last
        loops[edge] = rounds + is_open, path.guard
        place = f"instruction {edge[1]}"
        return not is_open or self._explorer.enters(self._run, path.guard, rounds + 1, place)

    def _step(self, index: int, path: _Path) -> Moves:
        if index == self._plan.stop:
            self._stopped.append(path)
            return []
        self._steps += 1
        if self._steps > (limit := min(MOST_INSTRUCTIONS, self._plan.budget)):
            raise Unmodelled(f"the paths together run more than {limit:,} instructions")
        try:
            return self._execute(
                index, Op(self._image.ops[index]), self._image.operands[index], path
            )
        except IndexError:
            reason = "the code runs past its end, or its operand stack is empty"
        except Unmodelled as error:
            if self._steps > limit:
                raise
            reason = error.what
        self._run.leave_out(f"instruction {index}: {reason}", path.guard)
        return []

    def _execute(self, index: int, op: Op, operand: int, path: _Path) -> Moves:
        stack = path.stack
        if op in BRANCHES:
            b, a = stack.pop(), stack.pop()
            taken = words.taken(op, a, b, self._profile)
            return self._split(path, [(_jump(operand), taken), (index + 1, build.negate(taken))])
        match op:
            case Op.JUMP:
                target = words.as_int(stack.pop())
                arms = [
                    (_jump(to), compare_with("eq", target, to)) for to in self._values(target, path)
                ]
                return self._split(path, arms)
            case Op.CALL:
                return [(index + 1, after) for after in self._call(path)]
            case Op.LEAVE:
                path.stack_pointer += operand
                if self._image.ops[index - 1] == Op.PUSH and not self._depth:
                    self._require_no_result()
                return [(_RETURNED, path)]
        self._compute(op, operand, path)
        return [(index + 1, path)]

    def _require_no_result(self) -> None:
        if any(cell.kind == "returned" for cell in self._plan.outputs):
            raise Unmodelled("the function returns without a value")

    def _compute(self, op: Op, operand: int, path: _Path) -> None:
        stack = path.stack
        if op in UNARY:
            stack.append(words.unary(op, stack.pop(), self._profile))
        elif op in BINARY:
            b, a = stack.pop(), stack.pop()
            self._run.fail("divide", path.guard, words.divide_fault(op, a, b))
            stack.append(words.binary(op, a, b))
        elif op in LOAD_BYTES:
            stack.append(self._load(stack.pop(), LOAD_BYTES[op], path))
        elif op in STORE_BYTES:
            word = stack.pop()
            self._store(stack.pop(), STORE_BYTES[op], word, path)
        elif op == Op.ARG:
            path.memory.store((path.stack_pointer + operand) % self._size, 4, stack.pop())
        elif op in (Op.CONST, Op.LOCAL):
            stack.append(wrap(constant(operand + (path.stack_pointer if op == Op.LOCAL else 0))))
        elif op == Op.PUSH:
            stack.append(wrap(constant(self._profile.void_word)))
        elif op == Op.POP:
            stack.pop()
        elif op == Op.ENTER:
            path.stack_pointer -= operand
            if not self._image.stack_floor(self._profile) <= path.stack_pointer <= self._size:
                raise Unmodelled("the stack pointer leaves the stack")
        elif op == Op.BLOCK_COPY:
            source, destination = stack.pop(), stack.pop()
            if operand % 4:
                raise Unmodelled("a BLOCK_COPY of part of a word, on which engines differ")
            self._copy(destination, source, constant(operand), path)
        elif op in self._profile.faulting_opcodes:
            raise Unmodelled(f"{op.name} stops the engine")

    def _split(self, path: _Path, arms: list[tuple[int, Term]]) -> Moves:
        live = [
            arm for arm in arms if arm[1] is not FALSE and build.negate(arm[1]) not in path.guard
        ]
        if len(live) == 1:
            return [(live[0][0], path)]
        return [(target, path.where(condition)) for target, condition in live]

    def _values(self, term: Term, path: _Path) -> list[int]:
        if term.is_constant:
            return [term.detail]
        values = self._explorer.oracle.values(term, all_of(*path.guard), MOST_ADDRESSES)
        if not values:
            raise Unmodelled(f"an address that can take more than {MOST_ADDRESSES} values")
        return values

    def _fixed(self, word: Term, path: _Path) -> int:
        values = self._values(words.as_unsigned(word), path)
        if len(values) > 1:
            raise Unmodelled("a callee, or a block's address or length, depends on the inputs")
        return values[0]

    def _address(self, word: Term, path: _Path) -> Term:
        address = words.as_unsigned(word)
        if self._profile.beyond_mask == "fault":
            beyond = compare_with("ge", address, self._size)
            self._run.leave_out("an access beyond memory stops the engine", path.guard, beyond)
        return wrap(address, self._size.bit_length() - 1, signed=False)

    def _load(self, word: Term, width: int, path: _Path) -> Term:
        address = self._address(word, path)

        def tree(places: list[int]) -> Term:
            if not (half := len(places) // 2):
                return path.memory.load(places[0], width)
            below = compare_with("lt", address, places[half])
            return words.either(below, tree(places[:half]), tree(places[half:]))

        return tree(self._values(address, path))

    def _store(self, word: Term, width: int, value: Term, path: _Path) -> None:
        address = self._address(word, path)
        places = self._values(address, path)
        for place in places:
            here = TRUE if len(places) == 1 else compare_with("eq", address, place)
            merged = (
                value if here is TRUE else words.either(here, value, path.memory.load(place, width))
            )
            path.memory.store(place, width, merged)

    def _block(self, pointer: Term, length: int, path: _Path) -> int:
        address = self._fixed(pointer, path)
        if not 0 < address < self._size - length or length > _LONGEST_COPY:
            raise Unmodelled("a block that is null, very long or at the top of memory")
        return address

    def _copy(self, destination: Term, source: Term, length: Term, path: _Path) -> None:
        size = self._fixed(length, path)
        to, start = self._block(destination, size, path), self._block(source, size, path)
        if start < to < start + size:
            raise Unmodelled("a copy onto itself, on which engines differ")
        path.memory.write(to, path.memory.read(start, size))

    def _call(self, path: _Path) -> list[_Path]:
        target = wrap(constant(self._fixed(path.stack.pop(), path))).detail
        if target in self._results:
            path.stack.append(self._results[target])
        elif target in self._plan.supplied:
            if callable(answer := self._plan.supplied[target]):
                raise Unmodelled("a callee is supplied by a Python function")
            path.stack.append(wrap(constant(0 if answer is None else word_of(answer))))
        elif target < 0:
            path.stack.append(self._trap(trap_number(target), path))
        elif self._image.ops[target] != Op.ENTER or self._depth >= _DEEPEST_CALLS:
            raise Unmodelled(f"a call that starts no function, or is over {_DEEPEST_CALLS} deep")
        else:
            self._depth += 1
            try:
                return self._function(target, path)
            finally:
                self._depth -= 1
        return [path]

    def _trap(self, number: int, path: _Path) -> Term:
        name = trap_names(self._image.module).get(number, "unknown")
        first = (path.stack_pointer + FIRST_ARGUMENT) % self._size
        args = [path.memory.load(first + 4 * position, 4) for position in range(3)]
        if name in MATH_TRAPS:
            return words.math_trap(name, args[: MATH_TRAPS[name]])
        if name == "SnapVector":
            vector = self._block(args[0], 12, path)
            for at in range(vector, vector + 12, 4):
                path.memory.store(at, 4, words.snapped(path.memory.load(at, 4), self._profile))
        elif name == "memcpy":
            self._copy(args[0], args[1], args[2], path)
        elif name == "memset":
            length = self._fixed(args[2], path)
            start = self._block(args[0], length, path)
            for at in range(start, start + length):
                path.memory.store(at, 1, args[1])
        elif name == "Print":
            self._block(args[0], 1, path)
        else:
            raise Unmodelled(f"trap {number} ({name}) is not modelled")
        returns_pointer = name.startswith("mem") and self._profile.memset_returns == "destination"
        return args[0] if returns_pointer else constant(0)


def _jump(target: int) -> int:
    if target < 0:
        raise Unmodelled("a jump outside the code")
    return target
