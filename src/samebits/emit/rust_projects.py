"""The modules of a Rust crate. It adds real structures to the Rust printer, in place of memory."""

import json
import re
from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import replace

from samebits.decompile.expressions import (
    Access,
    ElementOf,
    Invocation,
    MemberOf,
    Named,
    Part,
    Variable,
)
from samebits.decompile.layouts import VEC3, ArrayOf, DataType, Member, Pointer, Struct
from samebits.decompile.objects.initial_values import reassigned
from samebits.decompile.objects.nodes import (
    Aggregate,
    ObjectVariable,
    Passing,
    Table,
    Text,
    VectorOperation,
    is_reference,
    layout_of,
    place_of,
    root_of,
)
from samebits.decompile.objects.references import changed_places, mutable_arguments
from samebits.decompile.ranges import cell_limits
from samebits.decompile.statements import Assignment, CountedLoop, Definition, all_nodes
from samebits.emit.lowering import UNSIGNED_COMPARISONS
from samebits.emit.operators import INFIX, compound_form
from samebits.emit.projects import (
    AXES,
    Brackets,
    Project,
    constant_text,
    is_interface,
    nested_lines,
    paragraphs,
    vector_source,
)
from samebits.emit.rust import RustPrinter
from samebits.emit.text import INDENT, Code, applied, comment_lines, prefixed
from samebits.ir.expressions import Const, Expr, Operation, walk
from samebits.ir.operators import COMPARISONS, Operator
from samebits.ir.types import BOOL

_LONGEST_DEFAULT = 32
"""Rust derives `Default` only for arrays of at most this many items."""
_BORROWS = {Passing.VALUE: "", Passing.SHARED: "&", Passing.MUTABLE: "&mut "}
_NAME = re.compile(r"(?<![.\w])[A-Za-z_]\w*\b(?!: )")
_NOT_CODE = re.compile(r'//.*|"[^"\n]*"')


class RustProjectPrinter(RustPrinter):
    """Integers wrap by method, so the code is exact in any profile of whoever depends on it."""

    def __init__(self, project: Project) -> None:
        super().__init__(project.as_file(wraps_by_flag=False))
        self._project, self._local = project, project.local_routines()

    def files(self) -> dict[str, str]:
        """By module. The crate's root declares them, and must export all of the first three."""
        project = self._project
        blocks = {
            each.name: list(map(self._documented, each.definitions)) for each in project.modules
        }
        names = {m.name: [each.routine.name for each in m.definitions] for m in project.modules}
        abouts = {each.name: each.about for each in project.modules}
        last = project.modules[-1].name
        blocks[last] += [self._documented(each.definition) for each in list(self._formulas)]
        names[last] += [each.name for each in self._formulas]
        structs = {**project.structs, project.context: list(project.context.members.values())}
        blocks["types"] = [self._declaration(*each) for each in structs.items()]
        names["types"] = list(map(self.structs.name, structs))
        blocks["constants"] = [self._constant_group(*each) for each in project.constants.items()]
        blocks["constants"] += map(self._table, project.tables)
        named = (each for own in project.constants.values() for each in own)
        names["constants"] = [each.name for each in named] + [each.name for each in project.tables]
        abouts |= {"types": "The structures.", "constants": "Named values, and tables."}
        homes = {name: module for module, own in names.items() for name in own} | {"Vec3": "vector"}
        written = {
            name: paragraphs(comment_lines("//!", abouts[name]), self._uses(name, own, homes), *own)
            for name, own in blocks.items()
        }
        return written | {"vector": vector_source(self.suffix)}

    def _uses(self, module: str, blocks: list[list[str]], homes: Mapping[str, str]) -> list[str]:
        wanted = defaultdict[str, list[str]](list)
        for name in sorted(set(_NAME.findall(_NOT_CODE.sub("", paragraphs(*blocks))))):
            if homes.get(name, module) != module:
                wanted[homes[name]].append(name)
        listed = {
            home: f"{{{', '.join(own)}}}" if own[1:] else own[0] for home, own in wanted.items()
        }
        return self._wrapped([f"use crate::{home}::{listed[home]};" for home in sorted(listed)])

    def _documented(self, definition: Definition) -> list[str]:
        above = [line for text in definition.comments for line in comment_lines("///", text)]
        return above + self._function(replace(definition, comments=[]))

    # Types and tables.

    def _declaration(self, struct: Struct, members: Sequence[Member]) -> list[str]:
        name, project = self.structs.name(struct), self._project
        fields = [
            INDENT + line
            for each in members
            for line in (*comment_lines("///", each.note, 1), self._field(struct, each))
        ]
        about = comment_lines("///", project.notes.get(struct, ""))
        if is_interface(struct):
            return [*about, f"pub trait {name} {{", *self._wrapped(fields), "}"]
        if struct is project.context:
            return [*about, f"pub(crate) struct {name}<'a> {{", *fields, "}"]
        is_derived = struct not in project.defaults and not any(map(_is_long, members))
        traits = f"Clone, Copy, Debug, {'Default, ' if is_derived else ''}PartialEq"
        lines = [*about, f"#[derive({traits})]", f"pub struct {name} {{", *fields, "}"]
        if is_derived:
            return lines
        zeros = Aggregate(struct, tuple(Aggregate(each.type) for each in members))
        value = nested_lines(project.defaults.get(struct, zeros), self._brackets, self.text)
        body = [f"{INDENT}fn default() -> Self {{", *(2 * INDENT + each for each in value)]
        return [*lines, "", f"impl Default for {name} {{", *body, f"{INDENT}}}", "}"]

    def _field(self, struct: Struct, member: Member) -> str:
        name = self.structs.name_in(struct, member)
        if member.signature:
            own = (f"{p.name}: {self._layout(p.type)}" for p in member.signature.parameters)
            result = f" -> {self._layout(to)}" if (to := member.signature.returns) else ""
            return f"fn {name}({', '.join(['&self', *own])}){result};"
        match member.type:
            case Pointer(Struct() as target) if is_interface(target):
                return f"pub {name}: &'a dyn {self.structs.name(target)},"
            case Pointer(Struct() as target):
                borrow = "" if target in self._project.read_only else "mut "
                return f"pub {name}: &'a {borrow}{self.structs.name(target)},"
        return f"pub {name}: {self._layout(member.type)},"

    def _layout(self, layout: DataType) -> str:
        match layout:
            case Struct():
                return self.structs.name(layout)
            case ArrayOf(element, count):
                return "Vec3" if layout == VEC3 else f"[{self._layout(element)}; {count}]"
            case Pointer():
                return "Option<&'static str>"
        return self._kind(layout)

    def _constant_group(self, title: str, constants: Sequence[Named]) -> list[str]:
        values = {Variable(each.type, each.name): constant_text(self, each) for each in constants}
        return [f"// {title}", *(f"pub {self.constant(*each)}" for each in values.items())]

    def _table(self, table: Table) -> list[str]:
        lines = nested_lines(table.value, self._brackets, self.text)
        lines[0] = f"pub static {table.name}: {self._layout(table.layout)} = {lines[0]}"
        return [*lines[:-1], f"{lines[-1]};"]

    def _brackets(self, value: Aggregate) -> Brackets | None:
        layout = value.layout
        if layout == VEC3 or not value.operands:
            return None
        if not isinstance(layout, Struct):
            return "[", [""] * len(value.operands), "]"
        names = (self.structs.name_in(layout, each) for each in self._project.structs[layout])
        return f"{self.structs.name(layout)} {{ ", [f"{each}: " for each in names], " }"

    def _zero(self, layout: DataType) -> Code:
        if isinstance(layout, ArrayOf):
            items = f"[{self._zero(layout.element).text}; {layout.count}]"
            return Code("Vec3::ZERO" if layout == VEC3 else items)
        return Code(f"{self._layout(layout)}::default()")

    # Functions.

    def views_among(self, bases: list[Variable]) -> set[Variable]:
        return set()

    def function(self, definition: Definition) -> list[str]:
        routine, body = definition.routine, definition.body
        parts = (place for place in changed_places(body) if isinstance(place, Part))
        roots = map(root_of, (*parts, *mutable_arguments(body)))
        self.changed = {*reassigned(body, routine.parameters)}
        self.changed.update(each for each in roots if isinstance(each, Variable))
        head, *rest = super().function(definition)
        return [head if routine in self._local else f"pub(crate) {head}", *rest]

    def _type(self, variable: Variable) -> str:
        if isinstance(variable, ObjectVariable):
            return _BORROWS[variable.passing] + self._layout(variable.layout)
        return super()._type(variable)

    def _binding(self, variable: Variable) -> str:
        return variable.name if is_reference(variable) else super()._binding(variable)

    def declaration(self, variable: Variable, value: Expr | None) -> str:
        if value is None:
            return f"let {self._binding(variable)}: {self._type(variable)}"
        if variable.type is BOOL:
            return f"let {self._binding(variable)} = {self.text(value)}"
        return super().declaration(variable, value)

    def assignment(self, statement: Assignment) -> str:
        target, value = statement.target, statement.value
        place = self._object(place_of(target)).text
        if isinstance(target, Access) and target.cell.is_narrow:
            low, high = cell_limits(target.cell)
            fits = isinstance(value, Const) and low <= value.signed <= high
            stored = self.code(value) if fits else self._cast(value, target.cell.name)
            return f"{place} = {stored.text}"
        if isinstance(value, VectorOperation) and value.operands[0] == place_of(target):
            return f"{place} {INFIX[value.op][0]}= {self.text(value.operands[1])}"
        compound = compound_form(statement)
        if compound and not self._needs_method(compound):
            return self.compound(place, compound)
        return f"{place} = {self.text(value)}"

    def _infers_counter(self, loop: CountedLoop) -> bool:
        steps = (each for each in all_nodes(loop.body) if isinstance(each, Operation))
        return not any(self._needs_method(each) and loop.counter in walk(each) for each in steps)

    # Expressions.

    def code(self, expr: Expr) -> Code:
        match expr:
            case ObjectVariable() | Table():
                return self._object(expr)
            case Aggregate(layout, operands):
                parts = map(self.text, operands)
                return applied("Vec3::new", *parts) if operands else self._zero(layout)
            case VectorOperation(op, (left, right)):
                symbol, level = INFIX[op]
                one, two = self.code(left).at(level), self.code(right).at(level + 1)
                return Code(f"{one} {symbol} {two}", level)
            case Text(text):
                return Code("None" if text is None else f"Some({json.dumps(text)})")
        return super().code(expr)

    def _object(self, place: Expr) -> Code:
        path = Code(self.path(place))
        return prefixed("*", path) if is_reference(place) else path

    def path(self, expr: Expr) -> str:
        match expr:
            case MemberOf(base, struct, member):
                return f"{self.path(base)}.{self.structs.name_in(struct, member)}"
            case ElementOf(base, Const(axis)) if layout_of(base) == VEC3:
                return f"{self.path(base)}.{AXES[axis]}"
            case ElementOf(base, index):
                return f"{self.path(base)}[{self.index(index)}]"
        assert isinstance(expr, Variable | Table)
        return expr.name

    def memory(self, expr: Access | Part) -> Code:
        place = self._object(place_of(expr))
        is_narrow = isinstance(expr, Access) and expr.cell.is_narrow
        return applied("i32::from", place.text) if is_narrow else place

    def operation(self, expr: Operation) -> Code:
        """A byte is compared and converted as it is, a string is there or not, and so on."""
        match expr.operands:
            case (Access(place), Const(0)) if isinstance(layout_of(place), Pointer):
                return Code(
                    f"{self.path(place)}.is_{'none' if expr.op is Operator.EQ else 'some'}()"
                )
            case (Access(place, cell),) if cell.is_narrow and expr.op is Operator.SITOF:
                return applied(f"{expr.type.label}::from", self.path(place))
            case (Access(place, cell), Const(signed=bound) as other) if cell.is_narrow:
                low, high = cell_limits(cell)
                if expr.op in COMPARISONS - UNSIGNED_COMPARISONS and low < bound < high:
                    return self.infix(expr, Code(self.path(place)), self.code(other))
            case (
                Operation(Operator.FGE, (x, Const() as least)),
                Operation(Operator.FLT, (y, Const() as beyond)),
            ) if expr.op is Operator.AND and x == y and isinstance(x, Variable):
                return Code(f"({self.text(least)}..{self.text(beyond)}).contains(&{x.name})")
        return super().operation(expr)

    def called(self, call: Invocation, arguments: list[str]) -> Code:
        arguments = list(map(self._argument, call.operands, call.routine.parameters))
        return applied(*arguments) if call.routine.is_indirect else super().called(call, arguments)

    def _argument(self, given: Expr, parameter: Variable) -> str:
        if not is_reference(parameter):
            return self.text(given)
        assert isinstance(parameter, ObjectVariable)
        return ("" if is_reference(given) else _BORROWS[parameter.passing]) + self.path(given)


def _is_long(member: Member) -> bool:
    layout = member.type
    while isinstance(layout, ArrayOf) and layout.count <= _LONGEST_DEFAULT:
        layout = layout.element
    return isinstance(layout, ArrayOf)
