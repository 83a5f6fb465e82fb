"""The files of a C library. It adds real structures to the C printer, in place of memory."""

import json
from collections.abc import Sequence

from samebits.decompile.expressions import (
    Access,
    ElementOf,
    Invocation,
    MemberOf,
    Named,
    Part,
    Routine,
    Variable,
)
from samebits.decompile.layouts import VEC3, ArrayOf, DataType, Member, Pointer, Struct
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
)
from samebits.decompile.statements import Assignment
from samebits.emit.c import CPrinter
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
from samebits.emit.text import INDENT, Code, applied, comment_lines, prefixed
from samebits.ir.expressions import Const, Expr
from samebits.ir.operators import Operator

_VECTOR_TYPE = ["typedef union {", "    struct { float x, y, z; };", "    float at[3];", "} Vec3;"]
_VECTOR_FUNCTIONS = {
    Operator.FADD: "vec3_add",
    Operator.FSUB: "vec3_sub",
    Operator.FMUL: "vec3_scale",
}
RESERVED = ("Vec3", "vec3", *_VECTOR_FUNCTIONS.values())


class CProjectPrinter(CPrinter):
    """Signed integers wrap by `-fwrapv`, which for gcc a pragma gives."""

    def __init__(self, project: Project) -> None:
        super().__init__(project.as_file(wraps_by_flag=True))
        self._project = project
        self._inline = {each.routine for each in project.modules[-1].definitions}
        self._local = project.local_routines() | self._inline

    def public_declarations(self) -> str:
        """The types and constants, for the header that users include."""
        project = self._project
        constants = (self._constant_group(*each) for each in project.constants.items())
        structs = (self._declaration(*each) for each in project.structs.items())
        return paragraphs(_VECTOR_TYPE, *structs, *constants)

    def files(self, public_header: str) -> dict[str, str]:
        """By name. The last module is small functions, which go inline in `internal.h`."""
        project, include = self._project, ['#include "internal.h"']
        *modules, helpers = project.modules
        written = {}
        for module in modules:
            bodies = list(map(self._function, module.definitions))
            routines = (each.routine for each in module.definitions)
            early = [
                each for each in routines if each in self._local and each in self._called_early
            ]
            about = comment_lines(self.comment, module.about)
            written[f"{module.name}.c"] = paragraphs(about, include, self._heads(early), *bodies)
        inline = list(map(self._function, helpers.definitions))
        inline[:0] = [self._function(each.definition) for each in list(self._formulas)]
        written["tables.c"] = paragraphs(include, *map(self._table, project.tables))
        written["internal.h"] = paragraphs(
            ["// What the modules share.", "", "#pragma once", "", self.preamble()],
            [f'#include "{public_header}"'],
            self._declaration(project.context, list(project.context.members.values())),
            [
                f"extern const {self._named(each.layout, self.path(each))};"
                for each in project.tables
            ],
            self._heads([each for each in self._signatures if not self._is_static(each)]),
            vector_source(self.suffix).splitlines(),
            self._heads([each for each in self._called_early if each in self._inline]),
            *inline,
        )
        return written

    def _heads(self, routines: Sequence[Routine]) -> list[str]:
        return self._wrapped([f"{self._signatures[each]};" for each in routines])

    # Types and tables.

    def _declaration(self, struct: Struct, members: Sequence[Member]) -> list[str]:
        fields = ["void *self;  // Passed to each function."] if is_interface(struct) else []
        for each in members:
            fields += [*comment_lines(self.comment, each.note, 1), f"{self._field(struct, each)};"]
        about = comment_lines(self.comment, self._project.notes.get(struct, ""))
        body, name = self._wrapped([INDENT + each for each in fields]), self.structs.name(struct)
        lines = [*about, "typedef struct {", *body, f"}} {name};"]
        if default := self._project.defaults.get(struct):
            pairs = zip(members, default.operands, strict=True)
            given = ((m, value) for m, value in pairs if isinstance(value, Const) and value.word)
            parts = (f".{self.structs.name_in(struct, m)} = {self.text(v)}" for m, v in given)
            value = f"{{{', '.join(parts) or 0}}}"
            lines += ["", f"static const {name} DEFAULT_{name.upper()} = {value};"]
        return lines

    def _field(self, struct: Struct, member: Member) -> str:
        name = self.structs.name_in(struct, member)
        if not member.signature:
            return self._named(member.type, name)
        own = (self._named(each.type, each.name) for each in member.signature.parameters)
        function = f"(*{name})({', '.join(['void *self', *own])})"
        return self._named(to, function) if (to := member.signature.returns) else f"void {function}"

    def _named(self, layout: DataType, name: str) -> str:
        match layout:
            case Pointer(Struct() as target):
                is_const = target in self._project.read_only or is_interface(target)
                return f"{'const ' if is_const else ''}{self.structs.name(target)} *{name}"
            case Pointer():
                return f"const char *{name}"
            case ArrayOf(element, count):
                return (
                    f"Vec3 {name}" if layout == VEC3 else self._named(element, f"{name}[{count}]")
                )
        return f"{self._layout_name(layout)} {name}"

    def _constant_group(self, title: str, constants: Sequence[Named]) -> list[str]:
        values = {Variable(each.type, each.name): constant_text(self, each) for each in constants}
        return [f"// {title}", *map(self.constant, values, values.values())]

    def _table(self, table: Table) -> list[str]:
        lines = nested_lines(table.value, self._brackets, self._in_table)
        lines[0] = f"const {self._named(table.layout, self.path(table))} = {lines[0]}"
        return [*lines[:-1], f"{lines[-1]};"]

    def _in_table(self, value: Expr) -> str:
        return "{0}" if isinstance(value, Aggregate) else self.text(value)

    def _brackets(self, value: Aggregate) -> Brackets | None:
        layout, blanks = value.layout, [""] * len(value.operands)
        if not value.operands:
            return None
        if not isinstance(layout, Struct):
            return ("{{", blanks, "}}") if layout == VEC3 else ("{", blanks, "}")
        names = (self.structs.name_in(layout, each) for each in self._project.structs[layout])
        return "{", [f".{each} = " for each in names], "}"

    # Functions.

    def views_among(self, bases: list[Variable]) -> set[Variable]:
        return set()

    def _is_static(self, routine: Routine) -> bool:
        return routine in self._local or routine in self._formulas

    def _name(self, routine: Routine) -> str:
        return routine.name if self._is_static(routine) else self.file.c_prefix + routine.name

    def _storage(self, routine: Routine) -> str:
        if routine in self._inline or routine in self._formulas:
            return "static inline "
        return "static " if routine in self._local else ""

    def _type(self, variable: Variable) -> str:
        if isinstance(variable, ObjectVariable):
            return self._named(variable.layout, "").strip()
        return super()._type(variable)

    def _declarator(self, variable: Variable) -> str:
        if not isinstance(variable, ObjectVariable):
            return super()._declarator(variable)
        declarator = self._named(variable.layout, self._object(variable).text)
        return f"const {declarator}" if variable.passing is Passing.SHARED else declarator

    def declaration(self, variable: Variable, value: Expr | None) -> str:
        if isinstance(value, Aggregate) and not value.operands:
            return f"{self._declarator(variable)} = {{0}}"
        return super().declaration(variable, value)

    def assignment(self, statement: Assignment) -> str:
        if isinstance(statement.target, ObjectVariable):
            return f"{self.text(statement.target)} = {self.text(statement.value)}"
        return super().assignment(statement)

    # Expressions.

    def code(self, expr: Expr) -> Code:
        match expr:
            case ObjectVariable() | Table():
                return self._object(expr)
            case Aggregate(layout, ()):
                return Code(f"({self._named(layout, '').strip()}){{0}}")
            case Aggregate(_, operands):
                return applied("vec3", *map(self.text, operands))
            case VectorOperation(op, operands):
                return applied(_VECTOR_FUNCTIONS[op], *map(self.text, operands))
            case Text(text):
                return Code("NULL" if text is None else json.dumps(text).replace("??", "?\\?"))
        return super().code(expr)

    def _object(self, place: Expr) -> Code:
        path = Code(self.path(place))
        return prefixed("*", path) if is_reference(place) else path

    def path(self, expr: Expr) -> str:
        match expr:
            case MemberOf(base, struct, member):
                dot = "->" if is_reference(base) else "."
                return f"{self.path(base)}{dot}{self.structs.name_in(struct, member)}"
            case ElementOf(base, index) if layout_of(base) == VEC3:
                part = AXES[index.word] if isinstance(index, Const) else f"at[{self.text(index)}]"
                return f"{self.path(base)}{'->' if is_reference(base) else '.'}{part}"
            case ElementOf(base, index):
                return f"{self.path(base)}[{self.text(index)}]"
            case Table(name):
                return self.file.c_prefix + name.lower()
        assert isinstance(expr, Variable)
        return expr.name

    def memory(self, expr: Access | Part) -> Code:
        return self._object(place_of(expr))

    def _argument(self, given: Expr, parameter: Variable) -> str:
        if is_reference(parameter):
            return ("" if is_reference(given) else "&") + self.path(given)
        return self.text(given)

    def called(self, call: Invocation, arguments: list[str]) -> Code:
        arguments = list(map(self._argument, call.operands, call.routine.parameters))
        if call.routine.is_indirect and isinstance(method := call.operands[0], MemberOf):
            return applied(arguments[0], f"{self.path(method.base)}->self", *arguments[1:])
        return super().called(call, arguments)
