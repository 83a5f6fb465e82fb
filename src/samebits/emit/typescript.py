"""TypeScript for ES2020. Integers of up to 32 bits are numbers, and those of 64 are bigints.

Annotations are first written between « and », so that they can be left out to give JavaScript.
"""

import json
import re
from typing import ClassVar

from samebits.decompile.expressions import (
    FLOAT_TO_INTEGER,
    Access,
    ArrayVariable,
    ElementOf,
    Item,
    Linkage,
    MemberOf,
    Part,
    Variable,
    is_selection,
)
from samebits.decompile.layouts import (
    FLOATS,
    ArrayOf,
    Member,
    Struct,
    cell_of,
    struct_behind,
    view_name,
)
from samebits.decompile.ranges import value_range, within
from samebits.decompile.statements import Assignment, Declaration, Definition, Unpacking
from samebits.emit.braces import CFamilyPrinter
from samebits.emit.lowering import rounded_once
from samebits.emit.operators import RING, UNSIGNED_ARITHMETIC, compound_form
from samebits.emit.text import INDENT, Code, Level, applied, binary32_literal, numeral
from samebits.ir.expressions import Const, Expr, Operation
from samebits.ir.operators import DIVISIONS, Operator
from samebits.ir.statements import Return
from samebits.ir.types import BOOL, F32, F64, F80, I8, I16, I32, I64, Type

_IDENTIFIER = re.compile(r"[A-Za-z]\w*", re.ASCII)
_OWN_FUNCTIONS = {
    "rint": "roundTiesEven",
    "round": "roundTiesAway",
    "copysign": "copysign",
    "pow": "cPow",
    "exp2": "exp2",
    "fabs": "Math.abs",
}
_SUMS = frozenset({Operator.ADD, Operator.SUB})
_EXACT = frozenset({"fabs", "copysign", "fmod", "floor", "ceil", "trunc", "rint", "round", "fma"})
"""The functions whose result for binary32 operands needs no rounding."""


class TypeScriptPrinter(CFamilyPrinter):
    language = "TypeScript"
    suffix = ".ts"
    types: ClassVar = {
        BOOL: "boolean",
        **dict.fromkeys((I8, I16, I32, F32, F64), "number"),
        I64: "bigint",
        F80: "F80",
    }
    infinity = "Infinity"
    address_of_view = ".address"
    annotations = "[«»]"
    """What is taken out of the finished text."""

    def source(self) -> str:
        return re.sub(self.annotations, "", super().source())

    def runtime_values(self) -> dict[str, str]:
        is_big = self.file.memory and self.file.memory.byte_order == "big"
        size = self._offset(self.file.memory.size if self.file.memory else 0)
        return {"is_little": "false" if is_big else "true", "size_as_address": size}

    def declarations(self) -> list[list[str]]:
        paragraphs = []
        for struct, members in self.structs.in_order():
            accessors = [INDENT + line for each in members for line in self._accessors(*each)]
            head = f"export class {self.structs.name(struct)} extends View {{"
            paragraphs.append([head, *accessors, "}"])
        start = f"export const g = new Globals({self._offset(0)});"
        return [*paragraphs, [start] if self.file.globals in self.structs.members else []]

    def epilogue(self) -> list[str]:
        return [f"{self.file.initialiser.name}();"] if self.file.initialiser else []

    def _offset(self, offset: int) -> str:
        return self.text(Const(offset, self.address_type))

    def _accessors(self, member: Member, name: str) -> list[str]:
        at, stored = f"this.plus({self._offset(member.offset)})", member.type
        if isinstance(stored, Struct | ArrayOf):
            return [f"get {name}() {{ return {self._aggregate(stored, at)}; }}"]
        cell = cell_of(stored)
        read, kind = f"{cell.name.upper()}.get({at})", self.type_name(cell.value_type)
        result = kind
        if target := struct_behind(stored):
            read, result = self._aggregate(target, read), self.structs.name(target)
        return [
            f"get {name}()«: {result}» {{ return {read}; }}",
            f"set {name}(value«: {kind}») {{ {cell.name.upper()}.set({at}, value); }}",
        ]

    def _aggregate(self, stored: Struct | ArrayOf, at: str) -> str:
        if isinstance(stored, Struct):
            return self.new_view(self.structs.name(stored), at)
        element = stored.element
        if name := view_name(stored):
            return self.new_view(name, at)
        if isinstance(element, Struct | ArrayOf):
            return f"new Views({at}, {element.size}, (at) => {self._aggregate(element, 'at')})"
        return f"new Cells({at}, {cell_of(element).name.upper()})"

    def _type(self, variable: Variable) -> str:
        if variable.is_view:
            return self.view_type(variable.points_to)
        return self.type_name(variable.type) + ("[]" if isinstance(variable, ArrayVariable) else "")

    def constant(self, variable: Variable, value: str) -> str:
        value = f"[{value}]" if isinstance(variable, ArrayVariable) else value
        return f"const {variable.name}«: {self._type(variable)}» = {value};"

    def _keys(self) -> list[str] | None:
        """Of the object that this function returns, if it does."""
        routine = self.definition.routine
        if routine.linkage is not Linkage.FOREIGN or not routine.results[1:]:
            return None
        names = (each.name for each in routine.results)
        return [name if _IDENTIFIER.fullmatch(name) else f"[{json.dumps(name)}]" for name in names]

    def function(self, definition: Definition) -> list[str]:
        routine, taken = definition.routine, self.local_namespace()
        parameters, views = [], []
        for each in self.parameters(routine):
            if each in self.parameters_to_view():
                views.append(Declaration(each, Variable(each.type, taken.claim(f"{each.name}_at"))))
                each = Variable(each.type, self.text(views[-1].value or each))
            parameters.append(f"{each.name}«: {self._type(each)}»")
        results = list(map(self._type, routine.results))
        result = _tuple(results) if results else "void"
        if keys := self._keys():
            result = f"{{ {'; '.join(map('{}: {}'.format, keys, results))} }}"
        keyword = "function" if routine.linkage is Linkage.PRIVATE else "export function"
        head = f"{keyword} {routine.name}({', '.join(parameters)})«: {result}»"
        return self.block(head, (*views, *definition.body))

    def declaration(self, variable: Variable, value: Expr | None) -> str:
        name, annotation = variable.name, f"«: {self._type(variable)}»"
        if isinstance(variable, ArrayVariable):
            blank = self.text(Const(0, variable.type))
            return f"const {name}{annotation} = new Array({variable.length}).fill({blank})"
        if variable in self.viewed:
            annotation = f"«: {self.view_type(variable.points_to)}»"
        if value is None:
            return f"let {name}{annotation}"
        if variable in self.changed:
            return f"let {name} = {self.value_for(variable, value).text}"
        # A constant would otherwise have the type of its one value.
        stated = annotation if isinstance(value, Const) or is_selection(value) else ""
        return f"const {name}{stated} = {self.value_for(variable, value).text}"

    def assignment(self, statement: Assignment) -> str:
        target, value = statement.target, statement.value
        # A store to memory wraps by itself.
        spell = self.loose if isinstance(target, Access) else self.code
        match target:
            case Access(ElementOf() as place) if not self._has_brackets(place):
                index = self.loose(place.index).text
                return f"{self.array_of(place)}.set({index}, {spell(value).text})"
            case Access(address, cell) if not isinstance(address, Part):
                return f"{cell.name.upper()}.set({self.loose(address).text}, {spell(value).text})"
        name = target.name if isinstance(target, Variable) else self._place(target)
        compound = None if self.own_view(target) else compound_form(statement)
        needs_no_wrapping = value.type is F64 or isinstance(target, Access) or self.fits(value)
        if (
            compound
            and value.type is not F32
            and compound.op is not Operator.MUL
            and needs_no_wrapping
        ):
            return self.compound(name, compound)
        code = self.value_for(target, value) if isinstance(target, Variable) else spell(value)
        return f"{name} = {code.text}"

    def _place(self, target: Access | Item) -> str:
        return self.path(target) if isinstance(target, Access) else self.text(target)

    def unpacking(self, statement: Unpacking) -> list[str]:
        keyword = "let " if self.changed.intersection(statement.targets) else "const "
        names = _tuple([each.name for each in statement.targets])
        return [f"{keyword if statement.declares else ''}{names} = {self.text(statement.value)};"]

    def leave(self, statement: Return) -> list[str]:
        values = [each.text for each in self.results(statement)]
        if keys := self._keys():
            return [f"return {{ {', '.join(map('{}: {}'.format, keys, values))} }};"]
        return [f"return {_tuple(values)};" if values else "return;"]

    def abort(self, reason: str) -> str:
        return f"throw new {'Fault' if self.file.memory else 'Error'}({reason});"

    def index(self, index: Expr) -> str:
        if isinstance(index, Const):
            return str(index.word)
        return f"Number({self.text(index)})" if index.type is I64 else self.text(index)

    def number(self, digits: str, kind: Type) -> Code:
        if kind is F32:
            return binary32_literal(digits)
        return numeral(f"{digits}n" if kind is I64 else digits)

    def unsigned(self, expr: Expr) -> Code:
        kind = expr.type
        if isinstance(expr, Variable) and expr.is_unsigned:
            return Code(expr.name)
        if isinstance(expr, Const):
            return self.number(str(expr.word), kind)
        if self.is_natural(expr):
            return self.code(expr)
        if kind is I64:
            return applied("u64", self.loose(expr).text)
        return _bit_operation(self.loose(expr), ">>> 0" if kind is I32 else f"& {kind.mask:#x}")

    def signed(self, unsigned: Code, kind: Type) -> Code:
        if kind is I32:
            return _bit_operation(unsigned, "| 0")
        return applied(kind.label, unsigned.text)

    def symbol(self, expr: Operation) -> str:
        symbol = super().symbol(expr)
        if expr.op is Operator.LSHR and expr.type is I32:
            return ">>>"
        return f"{symbol}=" if symbol in ("==", "!=") else symbol

    def infix(self, expr: Operation, left: Code, right: Code) -> Code:
        """A product can be too long for a number, and can be -0, which no integer is."""
        if expr.op is Operator.MUL and expr.type is I32:
            is_safe = super().fits(expr) and all(map(self._is_plain_factor, expr.operands))
            if not is_safe:
                return applied("Math.imul", left.text, right.text)
        return super().infix(expr, left, right)

    def _is_plain_factor(self, factor: Expr) -> bool:
        """Spelled loosely, an operation may be far larger than its bounds."""
        return self.is_natural(factor) and not isinstance(factor, Operation)

    def fits(self, expr: Expr) -> bool:
        """Most operators on numbers wrap to 32 bits by themselves. Negation can give -0."""
        if isinstance(expr, Operation) and expr.type is I32 and expr.op in RING:
            return super().fits(expr) if expr.op in _SUMS else expr.op is not Operator.NEG
        return super().fits(expr)

    def lowered(self, expr: Operation) -> Expr | None:
        return rounded_once(expr) or super().lowered(expr)

    def arithmetic(self, expr: Operation) -> Code:
        op, kind = expr.op, expr.type
        if kind.is_float:
            is_exact = kind is F64 or op is Operator.FNEG
            return self.plain(expr) if is_exact else applied("f32", self.plain(expr).text)
        if op in RING and not self.fits(expr):
            return self.signed(self.loose(expr), kind)
        if op is Operator.LSHR:
            code = self.plain(expr, self.loose if kind is I32 else self.unsigned)
            return code if self.fits(expr) else self.signed(code, kind)
        if op in UNSIGNED_ARITHMETIC:
            return self.signed(self.plain(expr, self.unsigned), kind)
        if op in DIVISIONS and kind is I32:
            return self.signed(self.plain(expr), kind)
        return self.loose(expr) if kind is I32 and op in RING - _SUMS else self.plain(expr)

    def conversion(self, expr: Operation) -> Code:
        op, (operand,), kind = expr.op, expr.operands, expr.type
        if op in FLOAT_TO_INTEGER:
            if kind is I32:
                return self.signed(self.code(operand), kind)
            whole = Code(f"BigInt(Math.trunc({self.text(operand)}))")
            return self.signed(whole, kind) if op is Operator.FTOUI else whole
        if op is Operator.TRUNC:
            if operand.type is I64:
                return Code(f"Number(BigInt.asIntN({kind.bits}, {self.loose(operand).text}))")
            return self.signed(self.loose(operand), kind)
        code = (
            self.unsigned(operand) if op in (Operator.ZEXT, Operator.UITOF) else self.code(operand)
        )
        if I64 in (kind, operand.type):
            return applied("BigInt" if kind is I64 else "Number", code.text)
        return applied("f32", code.text) if kind is F32 else code

    def library(self, name: str, operands: tuple[Expr, ...], kind: Type) -> Code:
        if name == "fmod":
            left, right = map(self.code, operands)
            return Code(f"{left.at(Level.PRODUCT)} % {right.at(Level.UNARY)}", Level.PRODUCT)
        function = f"fma{kind.bits}" if name == "fma" else _OWN_FUNCTIONS.get(name, f"Math.{name}")
        code = applied(function, *map(self.text, operands))
        return code if kind is F64 or name in _EXACT else applied("f32", code.text)

    def new_view(self, name: str, address: str) -> str:
        return f"new {name}({address})"

    def _has_brackets(self, place: ElementOf) -> bool:
        """An array of numbers has a property for each of the first few indices."""
        is_small = within(value_range(place.index, self.ranges), (0, FLOATS.count - 1))
        return is_small and not isinstance(place.layout, Struct | ArrayOf)

    def path(self, expr: Expr) -> str:
        place = expr.address if isinstance(expr, Access) else expr
        if isinstance(place, MemberOf):
            return ".".join(self.member(place))
        assert isinstance(place, ElementOf)
        if self._has_brackets(place):
            return f"{self.array_of(place)}[{self.index(place.index)}]"
        return f"{self.array_of(place)}.get({self.loose(place.index).text})"

    def memory(self, expr: Access | Part) -> Code:
        if isinstance(expr, Access) and not isinstance(expr.address, Part):
            return applied(f"{expr.cell.name.upper()}.get", self.loose(expr.address).text)
        return Code(self.path(expr) + (self.address_of_view if self.own_view(expr) else ""))


class JavaScriptPrinter(TypeScriptPrinter):
    annotations = "«[^»]*»"


def _bit_operation(operand: Code, rest: str) -> Code:
    """Arithmetic binds more tightly, so `a + b | 0` would do, but it reads as if it did not."""
    return Code(f"{operand.at(Level.UNARY)} {rest}", Level.BITS)


def _tuple(parts: list[str]) -> str:
    return parts[0] if len(parts) == 1 else f"[{', '.join(parts)}]"
