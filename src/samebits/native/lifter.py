"""A native function as source: its IR goes through the shared decompiler and printers."""

from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import NamedTuple

from samebits.bits import softfloat
from samebits.bits.softfloat import Unit
from samebits.captures.probe import Field
from samebits.compare.checker import check
from samebits.compare.verdict import Verdict
from samebits.decompile.expressions import Access, ArrayVariable, Item, Linkage, Routine, Variable
from samebits.decompile.layouts import CELLS
from samebits.decompile.modules import decompile_module
from samebits.decompile.names import Namespace
from samebits.decompile.statements import Assignment, CountedLoop, Definition
from samebits.emit import Language, SourceFile, new_namespace, source_of
from samebits.emit.languages import PRINTERS
from samebits.emit.lowering import OWN_NAN
from samebits.emit.source_file import Runtime
from samebits.ir import build
from samebits.ir.expressions import Const, Expr, Intrinsic, Load, Space, map_parts, variables, walk
from samebits.ir.modules import Function, Module, copied
from samebits.ir.operators import Operator as Op
from samebits.ir.programs import RowProgram
from samebits.ir.statements import Call, Return, Store, inputs, map_inputs
from samebits.ir.types import I32, I64, Type
from samebits.native.function import NativeFunction
from samebits.support.errors import BadInput

_NAN_UNITS = {"arm64": Unit.ARM, "ppc": Unit.POWERPC, "mips": Unit.MIPS, "mipsel": Unit.MIPS}
"""The processors whose NaN is not the one that lifted code gets on x86."""
_ROWS_TO_LEARN_FROM = 500
_LARGEST_TABLE = 1 << 20
"""Bytes of data. Beyond this, compilers take minutes over the text."""


class Lifted(NamedTuple):
    name: str
    language: Language
    source: str


def lift(function: NativeFunction, language: Language) -> Lifted:
    # Rows show where computed jumps go, and how large the tables are.
    function.generate(function.inputs, _ROWS_TO_LEARN_FROM, seed=0)
    program, namespace = function.program(), new_namespace()
    if language == "c" and function.process.architecture.byte_order == "big":
        program = _mirrored(program)
    statements = [each for block in program.entry.blocks for each in block.statements]
    if any(isinstance(each, Call) for each in statements):
        raise BadInput("a callee that a Python function supplies cannot be lifted")
    expressions = [expr for each in statements for expr in inputs(each)]
    read = {variable for expr in expressions for variable in variables(expr)}
    written = {each.name for each in function.outputs}
    # What an out-pointer held before the call is seldom read, and then needs no parameter.
    kept = [
        (field, parameter)
        for field, parameter in zip(function.inputs, program.entry.parameters, strict=True)
        if parameter in read or field.name not in written
    ]
    entry = _with_own_nans(program.entry, _NAN_UNITS.get(function.process.architecture.name))
    entry = replace(entry, parameters=tuple(parameter for _, parameter in kept))
    module = Module(program.module.spaces, {entry.address: entry})
    definitions = decompile_module(module, [entry.address], namespace)
    routine = definitions[-1].routine
    routine.linkage = Linkage.FOREIGN
    for result, field in zip(routine.results, function.outputs, strict=True):
        result.name, result.is_unsigned = field.name, _is_unsigned(field)
    for parameter, (field, _) in zip(routine.parameters, kept, strict=True):
        parameter.is_unsigned = _is_unsigned(field)
    file = SourceFile(definitions, namespace, list(_header(function)))
    file.runtime = Runtime(options=frozenset({"imports"}))
    has_loads = any(isinstance(node, Load) for expr in expressions for node in walk(expr))
    if has_loads or any(isinstance(each, Store) for each in statements):
        (file.memory,) = program.module.spaces
        initialiser = _initialiser(program, file.memory, namespace)
        file.definitions, file.initialiser = [initialiser, *definitions], initialiser.routine
    return Lifted(routine.name, language, source_of(file, language))


def _is_unsigned(field: Field) -> bool:
    return field.type[0] == "u"


def _header(function: NativeFunction) -> Iterator[str]:
    processor = function.process.architecture.name
    yield f"{function.name}, lifted from {processor} machine code by samebits."
    if len(function.outputs) > 1:
        yield f"It gives {', '.join(each.name for each in function.outputs)}."
    yield from (f"Assumed: {each}." for each in function.program().assumptions)


def _with_own_nans(function: Function, unit: Unit | None) -> Function:
    """A copy in which each float result that is a NaN becomes the processor's own default NaN."""

    def own(value: Expr) -> Expr:
        if not unit or not value.type.is_float or isinstance(value, Const):
            return value
        default = Const(softfloat.default_nan(value.type.form, unit), value.type)
        return Intrinsic(OWN_NAN, (value, default), value.type)

    function = copied(function)
    for statement in (each for block in function.blocks for each in block.statements):
        if isinstance(statement, Return):
            map_inputs(statement, own)
    return function


def _mirrored(program: RowProgram) -> RowProgram:
    """Big-endian memory read backwards is little-endian, which is all that standard C has."""
    (old,) = program.module.spaces
    size = old.size + -old.size % I64.size
    space, entry = replace(old, size=size, byte_order="little"), copied(program.entry)

    def flipped(address: Expr, kind: Type) -> Expr:
        return build.apply(Op.SUB, Const(size - kind.size, address.type), address)

    def changed(expr: Expr) -> Expr:
        expr = map_parts(expr, changed)
        is_load = isinstance(expr, Load)
        return (
            Load(space, flipped(expr.parts[0], expr.type), expr.type, expr.at) if is_load else expr
        )

    for statement in (each for block in entry.blocks for each in block.statements):
        map_inputs(statement, changed)
        if isinstance(statement, Store):
            statement.space = space
            statement.address = flipped(statement.address, statement.value.type)
    memory = {space: program.memory[old].ljust(size, b"\0")[::-1]}
    return replace(program, module=Module((space,), {}), entry=entry, memory=memory)


def _initialiser(program: RowProgram, space: Space, namespace: Namespace) -> Definition:
    content = program.memory[space].rstrip(b"\0") or b"\0"
    if len(content) > _LARGEST_TABLE:
        raise BadInput(f"the function may read {len(content):,} bytes of data, too many to print")
    content += bytes(-len(content) % I32.size)
    words = tuple(
        Const(int.from_bytes(content[at : at + I32.size], space.byte_order), I32)
        for at in range(0, len(content), I32.size)
    )
    table = ArrayVariable(I32, namespace.claim("DATA"), length=len(words), values=words)
    index = Variable(I32, "i")
    address = build.resize(build.apply(Op.MUL, index, I32.size), space.address_type)
    store = Assignment(Access(address, CELLS["i32"]), Item(table, index))
    loop = CountedLoop(index, Const(0, I32), Const(len(words), I32), 1, (store,))
    routine = Routine(namespace.claim("initialise"), needs_memory=True)
    return Definition(routine, (loop,), ["The binary's data that the code may read."])


def verify(function: NativeFunction, lifted: Lifted, *, count: int, seed: int) -> Verdict:
    """Build and run that very text, on rows that aim at the function's branches."""
    with TemporaryDirectory() as folder:
        path = Path(folder, f"lifted{PRINTERS[lifted.language].suffix}")
        path.write_text(lifted.source, "utf-8")
        port = f"{path}:{lifted.name}"
        return check(port, function, count=count, seed=seed, ignore_nan_payload=True)
