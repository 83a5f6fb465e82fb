"""Lifting each function of an image, callees first, so that a caller knows their signatures."""

from collections.abc import Iterable

from samebits.qvm import flow
from samebits.qvm.image import Image
from samebits.qvm.lift.control.branches import recover_branches
from samebits.qvm.lift.control.polishing import polished
from samebits.qvm.lift.control.structuring import structure
from samebits.qvm.lift.form import helpers
from samebits.qvm.lift.form.expressions import (
    READS,
    WRITES,
    Expr,
    Frame,
    Load,
    Reach,
    Routine,
    Var,
    join_sum,
    map_parts,
    own_effects,
    walk,
)
from samebits.qvm.lift.form.statements import (
    Assign,
    Block,
    Definition,
    Simple,
    in_flow_order,
    inputs,
    map_inputs,
    statements_of,
)
from samebits.qvm.lift.meaning.constants import Constants
from samebits.qvm.lift.meaning.floats import FloatInference
from samebits.qvm.lift.meaning.naming import Namespace
from samebits.qvm.lift.meaning.places import Places, declared_variable
from samebits.qvm.lift.meaning.typed import Typer
from samebits.qvm.lift.translation import translate
from samebits.qvm.lift.variables.copies import merge_parameter_copies, sink_increments
from samebits.qvm.lift.variables.frames import FrameUse, find_variables
from samebits.qvm.lift.variables.reaches import pointer_reaches
from samebits.qvm.opcodes import FIRST_ARGUMENT, Op
from samebits.qvm.reading.names import Names

MOST_ARGUMENTS = 62
"""ARG's operand is one byte."""
MOST_INSTRUCTIONS = 50_000
"""In one function. Urban Terror's longest has a few thousand."""


class Lifter:
    """Definitions come without their prologue, declarations or local names."""

    def __init__(self, image: Image, names: Names, namespace: Namespace, whole_frame: bool) -> None:
        self.image, self.names, self.namespace = image, names, namespace
        self.places = Places(names, image.memory_size())
        self.constants = Constants(image, names, namespace)
        self.definitions: dict[int, Definition] = {}
        self.recursive: set[int] = set()
        """At least one function of every cycle of calls."""
        self._whole_frame = whole_frame
        self._entries = frozenset(image.entries)
        self._routines: dict[int, Routine] = {}
        self._traps: dict[tuple[int, int], Routine] = {}
        self._fixed: set[Var] = set()
        self._most_passed = most_passed(image)

    def callees_first(self, entries: Iterable[int]) -> list[int]:
        """The functions that these need and that have not been lifted yet."""
        order, seen = [], set(self.definitions)
        pending = [(entry, False) for entry in sorted(entries, reverse=True)]
        while pending:
            entry, is_ready = pending.pop()
            if is_ready:
                order.append(entry)
            elif entry not in seen and not obstacle(self.image, entry):
                seen.add(entry)
                pending.append((entry, True))
                targets = (call.target for call in flow.function_at(self.image, entry).calls)
                pending += [(each, False) for each in sorted(self._entries.intersection(targets))]
        return order

    def lift(self, entry: int) -> None:
        function, routine = flow.function_at(self.image, entry), self._routine(entry)
        blocks = in_flow_order(translate(self.image, function, self._link))
        frame = find_variables(blocks, function, routine.parameters, whole_frame=self._whole_frame)
        merge_parameter_copies(blocks)
        sink_increments(blocks)
        blocks = recover_branches(blocks[0])
        self._bind_arguments(blocks, routine, frame, function.frame_size + FIRST_ARGUMENT)
        _summarise(routine, blocks)
        prologue = _name_objects(blocks, frame.objects, function.frame_size)
        self._type(statements_of(blocks), routine)
        body, fallback = structure(blocks)
        routine.needs_stack = bool(prologue)
        body = (*prologue, *polished(body, is_void=routine.result is None))
        self.definitions[entry] = Definition(routine, body, fallback=fallback)

    def _arguments_read(self, entry: int) -> int:
        function, ops = flow.function_at(self.image, entry), self.image.ops
        first = function.frame_size + FIRST_ARGUMENT
        offsets = (self.image.operands[i] for i in range(entry, function.end) if ops[i] == Op.LOCAL)
        return min(MOST_ARGUMENTS, max(0, (max(offsets, default=0) - first) // 4 + 1))

    def _routine(self, entry: int) -> Routine:
        if entry not in self._routines:
            known = self.names.functions.get(entry)
            declared = (
                [declared_variable(p.name, p.type) for p in known.parameters] if known else []
            )
            routine = Routine(self.namespace.claim(self.names.label(entry)), entry)
            routine.arguments_read = self._arguments_read(entry)
            count = max(routine.arguments_read, self._most_passed.get(entry, 0))
            routine.parameters = declared + [Var() for _ in range(count - len(declared))]
            self._fixed.update(each for each in declared if each.is_float or each.points_to)
            if _returns_a_value(self.image, entry):
                routine.result = declared_variable("", known.returns if known else None)
                self._fixed.update([routine.result] if known and known.returns else [])
            self._routines[entry] = routine
        return self._routines[entry]

    def _link(self, target: int, count: int) -> tuple[Routine, int] | None:
        if target < 0:
            count = helpers.BUILT_IN_TRAPS.get(helpers.trap_name(self.image.module, target), count)
            if (target, count) not in self._traps:
                trap = self._traps[target, count] = helpers.trap_routine(
                    self.image.module, target, count
                )
                if not helpers.is_built_in(trap):
                    trap.name = self.namespace.claim(trap.name)
            return self._traps[target, count], count
        if target not in self._entries:
            return None
        routine = self._routine(target)
        if target not in self.definitions:
            # Its callers are typed before it is, so its signature must stay as it stands.
            self.recursive.add(target)
            self._fixed.update(routine.parameters, [routine.result] if routine.result else [])
        return routine, count if routine.arguments_on_stack else max(count, routine.arguments_read)

    def _bind_arguments(
        self, blocks: list[Block], routine: Routine, frame: FrameUse, first: int
    ) -> None:
        statements = statements_of(blocks)
        offsets = [
            n.offset for s in statements for e in inputs(s) for n in walk(e) if isinstance(n, Frame)
        ]
        if (
            max(offsets, default=-1) >= first - FIRST_ARGUMENT
            or max(frame.arguments, default=0) >= MOST_ARGUMENTS
        ):
            routine.arguments_on_stack = True
            loads = []
            for position, variable in sorted(frame.arguments.items()):
                variable.preset = False
                variable.name = variable.name or f"arg{position}"
                loads.append(Assign(variable, Load(Frame(first + 4 * position), "i32")))
            routine.parameters = []
            blocks[0].statements[:0] = loads
            frame.objects = [start for start in frame.objects if start < first - FIRST_ARGUMENT]
            frame.objects.append(first)

    def _type(self, statements: list[Simple], routine: Routine) -> None:
        self.places.infer_pointers(statements, routine, self._fixed)
        floats = FloatInference(self.places, routine, self._fixed)
        floats.run(statements)
        typer = Typer(self.places, self.constants, floats)
        for statement in statements:
            typer.rewrite(statement, routine)


def most_passed(image: Image) -> dict[int, int]:
    """By call target, the most arguments that any call gives it."""
    counts: dict[int, int] = {}
    for call in image.find(Op.CALL):
        if image.ops[call - 1] == Op.CONST:
            target = image.operands[call - 1]
            counts[target] = max(counts.get(target, 0), image.argument_count(call))
    return counts


def obstacle(image: Image, entry: int) -> str | None:
    """Why a function cannot be lifted. No compiler writes such a function."""
    function = flow.function_at(image, entry)
    if function.end - entry > MOST_INSTRUCTIONS:
        return f"it is past the limit of {MOST_INSTRUCTIONS:,} instructions"
    if not 0 <= function.frame_size < image.memory_size():
        return f"its frame has {function.frame_size} bytes"
    return function.irregularity


def _returns_a_value(image: Image, entry: int) -> bool:
    return any(
        block.exit is flow.Exit.RETURN and image.ops[block.end - 2] != Op.PUSH
        for block in flow.function_at(image, entry).reachable
    )


def _summarise(routine: Routine, blocks: list[Block]) -> None:
    """What callers must know. What it does in its own frame is no concern of theirs."""
    reaches = pointer_reaches(blocks, routine.parameters)
    routine.reaches = [reaches.get(parameter, Reach()) for parameter in routine.parameters]
    effects = READS | WRITES if routine.arguments_on_stack else 0
    for statement in statements_of(blocks):
        match statement:
            case Assign(Load(address)) if not isinstance(address, Frame):
                effects |= WRITES
        for node in (node for expr in inputs(statement) for node in walk(expr)):
            if not (isinstance(node, Load) and isinstance(node.address, Frame)):
                effects |= own_effects(node)
    routine.effects = effects


def _name_objects(blocks: list[Block], starts: list[int], frame_size: int) -> list[Assign]:
    """Give each thing in the frame a variable that holds its address."""
    objects: dict[int, Var] = {}

    def rewritten(expr: Expr) -> Expr:
        if not isinstance(expr, Frame):
            return map_parts(expr, rewritten)
        start = max((each for each in starts if each <= expr.offset), default=expr.offset)
        if start not in objects:
            objects[start] = Var("arguments" if start > frame_size else "", in_frame=True)
        return join_sum([objects[start]], expr.offset - start)

    for statement in statements_of(blocks):
        map_inputs(statement, rewritten)
    return [Assign(objects[at], join_sum([helpers.STACK_POINTER], at)) for at in sorted(objects)]
