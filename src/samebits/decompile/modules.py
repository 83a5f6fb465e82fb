"""Decompiling any module of the IR, with no knowledge of its compiler.

Signatures stay as the IR has them, so a stack pointer is a parameter like any other. A frame's
slots become variables only if no address in that frame is taken, which needs no guess.
"""

from collections.abc import Iterable

from samebits.decompile.expressions import (
    FrameAddress,
    Invocation,
    Linkage,
    Named,
    Reach,
    Routine,
    Variable,
)
from samebits.decompile.layouts import Member, Struct
from samebits.decompile.names import Namespace, name_and_declare
from samebits.decompile.pipeline import decompile, spread_needs
from samebits.decompile.platform import FrameLayout, FrameObject, copy_routine, intrinsic_routine
from samebits.decompile.statements import Definition
from samebits.decompile.vectors import VectorHelpers
from samebits.decompile.webs import Web
from samebits.ir import statements as ir
from samebits.ir.expressions import BadAddress, Const, Expr, Intrinsic, Space, Var, variables
from samebits.ir.modules import Function, Module
from samebits.ir.types import I32
from samebits.support.errors import BadInput

_NO_MEMORY = Space("", 0, I32)


def decompile_module(
    module: Module, addresses: Iterable[int], namespace: Namespace
) -> list[Definition]:
    """These functions, which are public, and all that they call. Callees come first."""
    platform = _PlainPlatform(module, namespace)
    for address in addresses:
        platform.routine_at(address).linkage = Linkage.PUBLIC
    helpers = list(platform.vectors.definitions.values()) if platform.vectors else []
    for helper in helpers:
        helper.routine.name = namespace.claim(helper.routine.name)
    spread_needs(definitions := helpers + platform.definitions)
    for definition in definitions:
        name_and_declare(definition, namespace)
    return definitions


class _PlainPlatform:
    def __init__(self, module: Module, namespace: Namespace) -> None:
        self.space = module.spaces[0] if module.spaces else _NO_MEMORY
        self.globals = Struct("Globals", 0)
        # The helpers take pointers, which in C have the byte order of the processor.
        is_little = self.space.byte_order == "little"
        self.vectors = (
            VectorHelpers(self.space.address_type, trusts_layouts=False) if is_little else None
        )
        self.definitions: list[Definition] = []
        self._module, self._namespace = module, namespace
        self._routines: dict[int, Routine] = {}
        self._copy = copy_routine(self.space.address_type)

    def routine_at(self, address: int) -> Routine:
        if address in self._routines:
            return self._routines[address]
        function = self._module.function_at(address)
        if not function:
            raise BadInput(f"the code calls {address:#x}, where there is no function to decompile")
        routine = self._routines[address] = Routine(
            self._namespace.claim(function.name),
            [Variable(v.type, v.name, preset=True, is_fixed=True) for v in function.parameters],
            [Variable(kind, is_fixed=True) for kind in function.results],
            address=address,
        )
        start: dict[Var, Expr] = dict(zip(function.parameters, routine.parameters, strict=True))
        pointer = Variable(self.space.address_type)
        if stack := _stack_parameter(function):
            pointer = routine.parameters[function.parameters.index(stack)]
            start[stack] = FrameAddress(0, stack.type)
        frame = FrameLayout(pointer, size=0, outgoing_end=-pointer.type.sign_bit)
        self.definitions.append(decompile(function, start, routine, frame, self))
        # What it does through its stack pointer was counted as being in the frame.
        routine.reaches = []
        return routine

    def link(self, callee: Expr, arguments: tuple[Expr, ...]) -> Invocation:
        if not isinstance(callee, Const):
            raise BadInput("the code calls through a pointer, which cannot be decompiled")
        return Invocation(self.routine_at(callee.word), arguments)

    def link_declared(self, call: Invocation, pointer: Member) -> Invocation:
        return call

    def routine_for(self, node: ir.Copy | Intrinsic) -> Routine:
        if isinstance(node, Intrinsic):
            return intrinsic_routine(node)
        if node.by_words or (node.is_clipped and self.space.bad_address is BadAddress.FAULT):
            raise BadInput(f"the copy at {node.at} is not a memmove, and cannot be decompiled")
        return self._copy

    def frame_objects(
        self, reaches: dict[int, Reach], webs: list[Web], frame: FrameLayout
    ) -> list[FrameObject]:
        return [FrameObject(range(at, at + 1), webs) for at in reaches if at < frame.size]

    def name_constant(self, name: str, value: Const) -> Named:
        return Named(name, value)

    def name_value(self, value: int) -> Named | None:
        return None

    def name_address(self, value: int, *, is_certain: bool) -> Named | None:
        return None


def _stack_parameter(function: Function) -> Var | None:
    """The parameter that the function's frame is worked out from."""
    sources = [function.frame] if function.frame else []
    for statement in (each for block in function.blocks for each in block.statements):
        if isinstance(statement, ir.Assign) and statement.target is function.frame:
            sources += variables(statement.value)
    return next((each for each in sources if each in function.parameters), None)
