"""Lifting each function of an image, callees first, so that a caller knows their signatures."""

from collections.abc import Iterable

from samebits.decompile.expressions import (
    FrameAddress,
    Invocation,
    Linkage,
    Named,
    Reach,
    Routine,
    Variable,
    WordList,
    declared_variable,
)
from samebits.decompile.layouts import Member, Struct
from samebits.decompile.names import Namespace
from samebits.decompile.pipeline import decompile
from samebits.decompile.platform import FrameLayout, FrameObject
from samebits.decompile.statements import Definition
from samebits.decompile.vectors import VectorHelpers
from samebits.decompile.webs import Web
from samebits.ir.expressions import Const, Expr, Intrinsic
from samebits.ir.statements import Copy
from samebits.ir.types import I32
from samebits.qvm import flow
from samebits.qvm.analysis.names import Names
from samebits.qvm.image import Image
from samebits.qvm.lift import lcc, routines
from samebits.qvm.lift.bytecode import translate
from samebits.qvm.lift.constants import ConstantNames
from samebits.qvm.opcodes import FIRST_ARGUMENT, Op
from samebits.qvm.profiles import Profile
from samebits.qvm.to_ir import Translator

MOST_ARGUMENTS = 62
"""ARG's operand is one byte."""
MOST_INSTRUCTIONS = 50_000
"""In one function. Urban Terror's longest has a few thousand."""


class Lifter:
    """The decompiler's platform for one image. Definitions have no prologue or local names yet."""

    def __init__(
        self, image: Image, profile: Profile, names: Names, namespace: Namespace, whole_frames: bool
    ) -> None:
        self.image, self.profile, self.names, self.namespace = image, profile, names, namespace
        self.space = Translator(image, profile).space
        self.globals = _globals(names, self.space.size)
        self.constants = ConstantNames(image, names, namespace)
        self.block_copy = routines.block_copy(profile, self.space.size)
        self.vectors = VectorHelpers(I32, trusts_layouts=not whole_frames)
        self.declared_calls: dict[Member, Definition] = {}
        self.definitions: dict[int, Definition] = {}
        self.recursive: set[int] = set()
        """At least one function of every cycle of calls."""
        self._whole_frames = whole_frames
        self._entries = frozenset(image.entries)
        self._routines: dict[int, Routine] = {}
        self._arguments_read: dict[int, int] = {}
        self._traps: dict[tuple[int, int], Routine] = {}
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
        source, routine = flow.function_at(self.image, entry), self._routine(entry)
        function = translate(self.image, self.profile, source)
        outgoing = max((call.argument_count for call in source.calls), default=0)
        known = None if self._whole_frames else self.names.functions.get(entry)
        frame = FrameLayout(
            routines.STACK_POINTER,
            source.frame_size,
            outgoing_end=FIRST_ARGUMENT + 4 * outgoing,
            first_argument=source.frame_size + FIRST_ARGUMENT,
            push=routines.PUSH,
            locals={each.offset: each for each in known.locals} if known else {},
        )
        assert function.frame
        start = {function.frame: FrameAddress(0, I32)}
        self.definitions[entry] = decompile(function, start, routine, frame, self)

    def link(self, callee: Expr, arguments: tuple[Expr, ...]) -> Invocation:
        """A callee that reads more arguments than it is passed gets what lies in their slots."""
        target, count = callee.signed if isinstance(callee, Const) else None, len(arguments)
        if target is not None and target < 0:
            routine = self._trap(target, count)
            count = len(routine.parameters)
        elif target is not None and target in self._entries:
            routine = self._routine(target)
            if target not in self.definitions:
                # Its callers are typed before it is, so its signature must stay as it stands.
                self.recursive.add(target)
                for variable in (*routine.parameters, *routine.results):
                    variable.is_fixed = True
            count = count if routine.push else max(count, self._arguments_read[target])
        else:
            return Invocation(routines.CALL_POINTER, (callee, WordList(arguments)))
        frame = FrameAddress(0, I32)
        return Invocation(routine, tuple(routines.argument_slot(frame, i) for i in range(count)))

    def link_declared(self, call: Invocation, pointer: Member) -> Invocation:
        callee, passed = call.operands
        if not pointer.signature or len(pointer.signature.parameters) != len(passed.parts):
            return call
        if pointer not in self.declared_calls:
            self.declared_calls[pointer] = routines.declared_call(pointer, pointer.signature)
        return Invocation(self.declared_calls[pointer].routine, (callee, *passed.parts))

    def routine_for(self, node: Copy | Intrinsic) -> Routine:
        if isinstance(node, Intrinsic):
            return routines.CHECKED_DIVISIONS[node.name].routine
        return self.block_copy.routine if self.block_copy else routines.COPY

    def frame_objects(
        self, reaches: dict[int, Reach], webs: list[Web], frame: FrameLayout
    ) -> list[FrameObject]:
        return lcc.frame_objects(reaches, webs, frame.size, whole_frame=self._whole_frames)

    def name_constant(self, name: str, value: Const) -> Named:
        return self.constants.declared(name, value)

    def name_value(self, value: int) -> Named | None:
        return self.constants.value(value)

    def name_address(self, value: int, *, is_certain: bool) -> Named | None:
        return self.constants.address(value, is_certain=is_certain)

    def _routine(self, entry: int) -> Routine:
        if entry in self._routines:
            return self._routines[entry]
        known = self.names.functions.get(entry)
        parameters = (
            [declared_variable(each.name, each.type, I32) for each in known.parameters]
            if known
            else []
        )
        self._arguments_read[entry] = _arguments_read(self.image, entry)
        count = max(self._arguments_read[entry], self._most_passed.get(entry, 0))
        parameters += [Variable(I32) for _ in range(count - len(parameters))]
        name = self.namespace.claim(self.names.label(entry))
        routine = self._routines[entry] = Routine(name, parameters, [], Linkage.PUBLIC, entry)
        if _returns_a_value(self.image, entry):
            result = declared_variable("", known.returns if known else None, I32)
            result.is_fixed = bool(known and known.returns)
            routine.results = [result]
        return routine

    def _trap(self, target: int, count: int) -> Routine:
        count = routines.BUILT_IN_TRAPS.get(routines.trap_name(self.image.module, target), count)
        if (target, count) not in self._traps:
            trap = routines.trap_routine(self.image.module, target, count, self.names)
            if not routines.is_built_in(trap):
                trap.name = self.namespace.claim(trap.name)
            self._traps[target, count] = trap
        return self._traps[target, count]


def _globals(names: Names, memory_size: int) -> Struct:
    struct, end = Struct("Globals", memory_size), 0
    for address, named in sorted(names.globals.items()):
        if named.type and end <= address <= memory_size - named.size:
            # Two names may be alike, so the key is not the name.
            struct.members[str(address)] = Member(named.name, address, named.type)
            end = address + named.size
    return struct


def _arguments_read(image: Image, entry: int) -> int:
    function = flow.function_at(image, entry)
    offsets = (image.operands[i] for i in range(entry, function.end) if image.ops[i] == Op.LOCAL)
    last = (max(offsets, default=0) - function.frame_size - FIRST_ARGUMENT) // 4
    return min(MOST_ARGUMENTS, max(0, last + 1))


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
