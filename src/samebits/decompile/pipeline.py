"""The stages of decompiling one function, in order."""

from collections.abc import Mapping, Sequence

from samebits.decompile.control.branches import recover_branches
from samebits.decompile.control.shapes import reshaped
from samebits.decompile.control.structure import structure
from samebits.decompile.expressions import (
    FAULTS,
    READS,
    WRITES,
    Access,
    FrameAddress,
    Invocation,
    Part,
    Reach,
    Routine,
    own_effects,
)
from samebits.decompile.platform import CodePlatform, FrameLayout
from samebits.decompile.reader import FunctionReader
from samebits.decompile.statements import (
    Assignment,
    Definition,
    FlowBlock,
    all_nodes,
    nodes_read,
    statements_of,
)
from samebits.decompile.types.rewriter import give_types
from samebits.decompile.variables.copies import merge_parameter_copies, sink_increments
from samebits.decompile.variables.frames import FrameSlots
from samebits.decompile.variables.reaches import pointer_reaches
from samebits.decompile.variables.temporaries import fold
from samebits.decompile.webs import split_variables
from samebits.ir.expressions import Expr, Var
from samebits.ir.modules import Function
from samebits.ir.statements import Abort, FaultIf


def decompile(
    function: Function,
    start_values: Mapping[Var, Expr],
    routine: Routine,
    frame: FrameLayout,
    platform: CodePlatform,
) -> Definition:
    """The function as nested statements, with its variables not yet named or declared.

    `routine` is its signature. Types in it that are not fixed are inferred, and what the function
    may do is noted there, so decompile callees before their callers.
    """
    reader = FunctionReader(function, start_values, platform)
    blocks = reader.read()
    if reader.long_lived:
        split_variables(blocks, list(reader.long_lived))
        fold(blocks)
    slots = FrameSlots(frame, routine)
    slots.promote(blocks, platform)
    merge_parameter_copies(blocks)
    sink_increments(blocks)
    blocks = recover_branches(blocks[0])
    slots.bind_arguments(blocks)
    _summarise(routine, blocks, frame)
    prologue = slots.name_objects(blocks)
    give_types(statements_of(blocks), routine, platform)
    if platform.vectors:
        for block in blocks:
            platform.vectors.rewrite_block(block)
    body, fallback = structure(blocks)
    routine.needs_stack = bool(prologue) and frame.pointer not in routine.parameters
    body = (*prologue, *reshaped(body, is_void=not routine.results))
    if platform.vectors:
        body = platform.vectors.rewrite_body(body)
    return Definition(routine, body, fallback=fallback)


def _summarise(routine: Routine, blocks: list[FlowBlock], frame: FrameLayout) -> None:
    """What callers must know. What it does in its own frame is no concern of theirs."""

    def is_private(node: Expr) -> bool:
        address = node.address if isinstance(node, Access) else None
        return isinstance(address, FrameAddress) and address.offset < frame.size

    reaches = pointer_reaches(blocks, routine.parameters)
    routine.reaches = [reaches.get(parameter, Reach()) for parameter in routine.parameters]
    effects = READS | WRITES if routine.push else 0
    for statement in statements_of(blocks):
        match statement:
            case Assignment(Access() as target) if not is_private(target):
                effects |= WRITES | own_effects(target) & FAULTS
            case Abort() | FaultIf():
                effects |= FAULTS
        for node in nodes_read(statement):
            if not is_private(node):
                effects |= own_effects(node)
    routine.effects = effects


def spread_needs(definitions: Sequence[Definition]) -> None:
    """A function takes the stack pointer, or the memory, if anything under it does."""
    calls: list[tuple[Routine, set[Routine]]] = []
    for each in definitions:
        routine, nodes = each.routine, all_nodes(each.body)
        # A view carries its memory with it, so it is whoever makes the view that needs that.
        uses_memory = not _takes_views(routine) and any(
            isinstance(node, Access | Part)
            or (isinstance(node, Invocation) and _takes_views(node.routine))
            for node in nodes
        )
        routine.needs_memory |= routine.needs_stack or uses_memory
        calls.append((routine, {node.routine for node in nodes if isinstance(node, Invocation)}))
    changed = True
    while changed:
        changed = False
        for routine, callees in calls:
            needs = routine.needs_stack, routine.needs_memory
            routine.needs_stack |= any(callee.needs_stack for callee in callees)
            routine.needs_memory |= any(callee.needs_memory for callee in callees)
            changed |= needs != (routine.needs_stack, routine.needs_memory)


def _takes_views(routine: Routine) -> bool:
    return bool(routine.parameters) and routine.parameters[0].is_view
