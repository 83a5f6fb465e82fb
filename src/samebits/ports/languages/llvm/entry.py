"""The whole `RowProgram`: the entry that passes a row to the function, and its starting memory.

A row must not depend on the rows before it. So a global that the function may change is marked, and
reading it before it has been set in the same call is not modelled. Any other global keeps its first
value, or the one that C++'s constructors give it, which are run here once.
"""

import re
from collections.abc import Collection, Mapping, Sequence
from dataclasses import replace
from pathlib import Path

from samebits.bits import DTYPES
from samebits.bits.softfloat import Unit
from samebits.ir.expressions import Expr, Space, Var
from samebits.ir.interpreter import SPARE_BYTES, Interpreter, Stopped
from samebits.ir.modules import Function, Module
from samebits.ir.operators import Operator as Op
from samebits.ir.programs import RowProgram
from samebits.ir.statements import Return
from samebits.ir.types import BOOL, FLOAT_OF_SIZE, I8, I64, INTEGER_OF_SIZE, Type
from samebits.ports.languages.llvm import types
from samebits.ports.languages.llvm.emitter import MARKS, MEMORY, Emitter, Words
from samebits.ports.languages.llvm.memory import Bounded, Mark
from samebits.ports.languages.llvm.pointers import PointerUse
from samebits.ports.languages.llvm.signature import SHIM, Cell, CompiledSignature, Region
from samebits.ports.languages.llvm.statics import fixed_statics
from samebits.ports.languages.llvm.tidying import tidy
from samebits.ports.languages.llvm.translation import Setting, Translator
from samebits.ports.languages.llvm.units import Linked
from samebits.symbolic.terms import Unmodelled

_UNITS = {"x86_64": Unit.SSE, "aarch64": Unit.ARM, "arm64": Unit.ARM}
_TERMINATE = "__clang_call_terminate"


def is_called_directly(signature: CompiledSignature) -> bool:
    """Whether each parameter is one number or pointer when compiled, so that no shim is needed."""
    function, result = signature.function, signature.result_type
    plain = ("", "base_type", "pointer_type", "reference_type")
    if len(function.formals) != len(signature.arguments) or function.result == types.POINTER:
        return False
    kinds = [each.type for each in signature.arguments] + ([result] if result else [])
    return all(kind.tag in plain for kind in kinds)


def program_of(
    linked: Linked,
    signature: CompiledSignature,
    user_files: Collection[Path],
    *,
    is_rust: bool,
    is_checked: bool,
    is_optimised: bool,
    assumptions: Sequence[str],
) -> RowProgram:
    root = signature.function.symbol if is_called_directly(signature) else SHIM
    own = linked.reachable([root])
    use = PointerUse(linked, [root, *linked.constructors]).solve()
    mutable = [
        name for name in own if name in linked.variables and not linked.variables[name].is_constant
    ]
    changed, constructed = (
        use.written_by(own),
        use.written_by(linked.reachable(linked.constructors)),
    )
    kept = changed & (constructed | {*mutable})
    kept -= set(fixed_statics(linked, own, kept))
    needs_constructors = bool(constructed & {*mutable})
    setting = Setting(
        user_files,
        _unit(linked),
        is_rust=is_rust,
        is_checked=is_checked,
        is_optimised=is_optimised,
        has_state=needs_constructors or bool(kept & {*mutable}),
        changing={
            name
            for name in changed | constructed
            if name in linked.variables and not linked.variables[name].is_constant
        },
        recursive=use.recursive(),
        catches=any(
            "__cxa_begin_catch" in linked.functions[name].mentions
            for name in use.symbols
            if name in linked.functions and name != _TERMINATE
        ),
    )
    translator = Translator(linked, setting)
    entry = _Entry(translator, signature).function()
    constructors = [
        translator.address_of(name) for name in linked.constructors if needs_constructors
    ]
    functions = {entry.address: entry, **translator.functions()}
    image = translator.out.image
    spaces = {
        MEMORY: replace(MEMORY, size=len(image.content), read_only=tuple(image.read_only)),
        MARKS: replace(MARKS, size=len(image.content)),
    }
    for function in functions.values():
        tidy(function, spaces)
    module = Module(tuple(spaces.values())[: 2 if translator.out.has_marks else 1], functions)
    if not _construct(translator, module, constructors):
        kept |= constructed
    _mark_left_over(translator, kept, use)
    contents: Mapping[Space, bytes] = dict(
        zip(module.spaces, map(bytes, (image.content, image.marks)), strict=False)
    )
    fixed = [
        linked.variables[name].name
        for name in mutable
        if name not in changed and name in image.globals
    ]
    stated = [
        *assumptions,
        *sorted(translator.library.assumptions),
        *_assumptions(signature, fixed),
    ]
    return RowProgram(module, entry, contents, translator.library.models, tuple(stated))


def _assumptions(signature: CompiledSignature, fixed: Sequence[str]) -> list[str]:
    stated = []
    if sum(bool(each.region.points_at) or each.is_reference for each in signature.arguments) > 1:
        stated.append(f"the pointers that {signature.function.name} takes do not overlap")
    if signature.null_pointers:
        stated.append(f"these pointers are null: {', '.join(signature.null_pointers)}")
    if fixed:
        stated.append(f"no other code changes {', '.join(fixed)}")
    return stated


def _unit(linked: Linked) -> Unit:
    found = re.search(r'^target triple = "(\w+)', linked.units[0].text, re.MULTILINE)
    if not found or found[1] not in _UNITS:
        raise Unmodelled("only code for x86-64 and arm64 is modelled")
    return _UNITS[found[1]]


def _construct(translator: Translator, module: Module, constructors: Sequence[int]) -> bool:
    """Run them on the image. Whether they all came to their end."""
    image = translator.out.image
    buffers = {MEMORY.name: image.content, MARKS.name: image.marks}
    memory = {name: content + bytes(SPARE_BYTES) for name, content in buffers.items()}
    interpreter = Interpreter(module, memory, models=translator.library.models)
    try:
        for address in constructors:
            interpreter.run(module.functions[address], [])
    except Stopped:
        return False
    for name, content in buffers.items():
        content[:] = memory[name][: len(content)]
    return True


def _mark_left_over(translator: Translator, kept: Collection[str], use: PointerUse) -> None:
    image = translator.out.image
    places = [place[1:] for name, place in image.globals.items() if name in kept]
    if (heap := translator.memory_calls.heap) and use.allocated.intersection(kept):
        places.append((heap[1], int.from_bytes(image.content[heap[1] :][: I64.size], "little")))
    for start, end in places:
        if not image.is_read_only(start):
            image.marks[start:end] = bytes([Mark.LEFT_OVER]) * (end - start)


def _type_of(cell: Cell) -> Type:
    dtype = DTYPES[cell.leaf.number.type]
    return (FLOAT_OF_SIZE if dtype.kind == "f" else INTEGER_OF_SIZE)[dtype.itemsize]


def _llvm_type(kind: Type) -> types.LlvmType:
    return types.Float(kind) if kind.is_float else types.Integer(kind.bits)


class _Entry:
    def __init__(self, translator: Translator, signature: CompiledSignature) -> None:
        self._translator, self._signature = translator, signature
        self._out: Emitter = translator.out
        self._places: dict[Region, Bounded] = {}

    def function(self) -> Function:
        out, signature = self._out, self._signature
        start, out.at = out.block, self._translator.start_of(signature.function)
        parameters = tuple(Var(_type_of(cell), cell.leaf.column) for cell in signature.inputs)
        values: dict[Cell, Expr] = dict(zip(signature.inputs, parameters, strict=True))
        for cell in signature.inputs:
            if cell.leaf.number.is_truth:
                values[cell] = out.named(out.resize(out.apply(Op.NE, values[cell], 0), I8))
        returned = (
            self._directly(values) if is_called_directly(signature) else self._by_shim(values)
        )
        if returned is not None:
            rest = signature.outputs[len(returned) :]
            loaded = [out.load(self._pointer(cell), _llvm_type(_type_of(cell)))[0] for cell in rest]
            out.add(Return((*returned, *loaded)))
        results = tuple(map(_type_of, signature.outputs))
        return Function(f"a row of {signature.function.name}", 0, parameters, results, start)

    def _place(self, region: Region) -> Bounded:
        if region not in self._places:
            self._places[region] = self._out.image.allocate(region.size)
        return self._places[region]

    def _pointer(self, cell: Cell) -> Words:
        return self._out.moved(self._out.pointer(self._place(cell.region)), cell.offset)

    def _store(self, values: Mapping[Cell, Expr]) -> None:
        for cell, value in values.items():
            self._out.store(self._pointer(cell), _llvm_type(value.type), (value,))

    def _directly(self, values: dict[Cell, Expr]) -> Words | None:
        out, signature = self._out, self._signature
        arguments: list[Words] = []
        for argument, formal in zip(signature.arguments, signature.function.formals, strict=True):
            if formal.type == types.POINTER:
                is_null = not argument.is_reference and not argument.region.points_at
                region = argument.region.points_at or argument.region
                arguments.append(out.pointer((0, 0, 0) if is_null else self._place(region)))
            else:
                value = values.pop(next(cell for cell in values if cell.region is argument.region))
                arguments.append(
                    (out.named(out.resize(value, BOOL)) if formal.type == types.TRUTH else value,)
                )
        self._store(values)
        returned = self._translator.call(signature.function, arguments)
        return returned and tuple(
            out.resize(each, I8) if each.type is BOOL else each for each in returned
        )

    def _by_shim(self, values: Mapping[Cell, Expr]) -> Words | None:
        image, slots = self._out.image, self._signature.slots
        table = image.allocate(types.POINTER_SIZE * len(slots))
        for at, region in enumerate(slots):
            place = self._place(region)
            image.put_word(table[0] + types.POINTER_SIZE * at, image.packed(place))
            if region.points_at:
                image.put_word(place[0], image.packed(self._place(region.points_at)))
            if region.length is not None:
                image.put_word(place[0] + types.POINTER_SIZE, region.length)
        self._store(values)
        return self._translator.call(
            self._translator.linked.functions[SHIM], [self._out.pointer(table)]
        )
