"""Safe Rust. Memory is cells behind a shared reference, so calls and loads nest freely."""

from typing import ClassVar

from samebits.decompile.algebra import flag_condition
from samebits.decompile.expressions import (
    Access,
    ArrayVariable,
    ElementOf,
    Invocation,
    Linkage,
    MemberOf,
    Part,
    Variable,
)
from samebits.decompile.layouts import ArrayOf, DataType, Member, Struct, cell_of, struct_behind
from samebits.decompile.ranges import limits
from samebits.decompile.statements import (
    Assignment,
    CountedLoop,
    Definition,
    If,
    Loop,
    Switch,
    Unpacking,
    all_nodes,
    with_step_inline,
)
from samebits.emit.braces import BracePrinter
from samebits.emit.lowering import UNSIGNED_COMPARISONS
from samebits.emit.operators import UNSIGNED_ARITHMETIC, compound_form
from samebits.emit.source_file import SourceFile
from samebits.emit.text import INDENT, Code, Level, applied, numeral
from samebits.ir.expressions import Const, Expr, Operation
from samebits.ir.operators import COMPARISONS, CONVERSIONS, SHIFTS, Operator
from samebits.ir.statements import Return
from samebits.ir.types import BOOL, F80, I32, Type

_ALLOWED = """\
#![allow(arithmetic_overflow, unconditional_panic, dead_code, nonstandard_style)]
#![allow(unused_assignments, unused_comparisons, unused_parens, unused_variables)]"""
_METHODS = {
    "fabs": "abs",
    "rint": "round_ties_even",
    "fma": "mul_add",
    "log": "ln",
    "log1p": "ln_1p",
    "expm1": "exp_m1",
    "pow": "powf",
}
_WRAPPING = {
    Operator.ADD: "wrapping_add",
    Operator.SUB: "wrapping_sub",
    Operator.MUL: "wrapping_mul",
    Operator.NEG: "wrapping_neg",
}


class RustPrinter(BracePrinter):
    language = "Rust"
    suffix = ".rs"
    types: ClassVar = {kind: kind.label for kind in Type} | {F80: "F80"}
    complement = "!"
    condition = "{}"
    infinity = "{}::INFINITY"
    address_of_view = ".address()"

    def __init__(self, file: SourceFile) -> None:
        super().__init__(file)
        self._is_stating = False
        """Whether literals state their type, since nothing around them does."""
        self._outputs: list[str] = []
        """The references through which this function gives several results to C."""

    def preamble(self) -> str:
        return _ALLOWED

    def runtime_values(self) -> dict[str, str]:
        start, space = self.file.initialiser, self.file.memory
        return {
            "initialise": f"{start.name}(&vm);\n{2 * INDENT}" if start else "",
            "order": "be" if space and space.byte_order == "big" else "le",
        }

    def declarations(self) -> list[list[str]]:
        return [self._struct(*each) for each in self.structs.in_order()]

    def _struct(self, struct: Struct, members: list[tuple[Member, str]]) -> list[str]:
        name = self.structs.name(struct)
        methods = [INDENT + line for each in members for line in self._accessors(*each)]
        return [f"structure!({name});", f"impl<'a> {name}<'a> {{", *methods, "}"]

    def _accessors(self, member: Member, name: str) -> list[str]:
        at, stored = f"self.1 + {member.offset}", member.type
        if isinstance(stored, Struct | ArrayOf):
            return [f"pub fn {name}(self) -> {self._kind(stored)} {{ View::view(self.0, {at}) }}"]
        cell = cell_of(stored)
        value = result = self.type_name(cell.value_type)
        read = f"self.0.{cell}({at})"
        if target := struct_behind(stored):
            result, read = self._kind(target), f"View::view(self.0, {read})"
        return [
            f"pub fn {name}(self) -> {result} {{ {read} }}",
            f"pub fn set_{name}(self, value: {value}) {{ self.0.set_{cell}({at}, value) }}",
        ]

    def _kind(self, stored: DataType) -> str:
        if isinstance(stored, Struct):
            return f"{self.structs.name(stored)}<'a>"
        if isinstance(stored, ArrayOf):
            return f"Array<'a, {self._kind(stored.element)}, {stored.element.size}>"
        return cell_of(stored).name

    def constant(self, variable: Variable, value: str) -> str:
        if isinstance(variable, ArrayVariable):
            return f"static {variable.name}: {self._type(variable)} = [{value}];"
        return f"const {variable.name}: {self._type(variable)} = {value};"

    def _type(self, variable: Variable) -> str:
        name = f"u{variable.type.bits}" if variable.is_unsigned else self.type_name(variable.type)
        return f"[{name}; {variable.length}]" if isinstance(variable, ArrayVariable) else name

    def _binding(self, variable: Variable) -> str:
        return f"mut {variable.name}" if variable in self.changed else variable.name

    def _parameter(self, variable: Variable) -> str:
        if isinstance(variable, ArrayVariable):
            return f"{variable.name}: {_borrow(variable)}{self._type(variable)}"
        if variable.is_view:
            return f"{variable.name}: {self.view_type(variable.points_to)}"
        name = variable.name if variable in self.viewed else self._binding(variable)
        return f"{name}: {self._type(variable)}"

    def function(self, definition: Definition) -> list[str]:
        routine, body = definition.routine, definition.body
        has_own_memory = routine.needs_memory and routine.linkage is Linkage.FOREIGN
        parameters = ["vm: &Vm"] if routine.needs_memory and not has_own_memory else []
        parameters += map(self._parameter, self.parameters(routine))
        results, self._outputs = list(map(self._type, routine.results)), []
        above, keyword = [], "fn" if routine.linkage is Linkage.PRIVATE else "pub fn"
        if routine.linkage is Linkage.FOREIGN:
            above, keyword = ["#[unsafe(no_mangle)]"], 'pub extern "C" fn'
        if routine.linkage is Linkage.FOREIGN and len(results) > 1:
            taken = self.local_namespace()
            self._outputs = [taken.claim(f"out_{each.name}") for each in routine.results]
            parameters += map("{}: &mut {}".format, self._outputs, results)
            results = []
        views = [
            f"{INDENT}{self.declaration(each, Variable(each.type, each.name))};"
            for each in self.parameters_to_view()
        ]
        if any(isinstance(n, MemberOf) and n.struct is self.file.globals for n in all_nodes(body)):
            views.insert(0, f"{INDENT}let g = Globals::view(vm, 0);")
        if has_own_memory:
            views.insert(0, f"{INDENT}let vm = &Vm::new();")
        arrow = f" -> {_tuple(results)}" if results else ""
        head = f"{keyword} {routine.name}({', '.join(parameters)}){arrow} {{"
        return [*above, head, *views, *self.indented(body), "}"]

    def called(self, call: Invocation, arguments: list[str]) -> Code:
        routine = call.routine
        for index, (given, wanted) in enumerate(
            zip(call.operands, routine.parameters, strict=False)
        ):
            is_owned = given not in self.definition.routine.parameters
            if isinstance(wanted, ArrayVariable) and is_owned:
                arguments[index] = _borrow(wanted) + arguments[index]
        return applied(routine.name, *(["vm"] if routine.needs_memory else []), *arguments)

    def declaration(self, variable: Variable, value: Expr | None) -> str:
        value = value or Const(0, variable.type)
        if isinstance(variable, ArrayVariable):
            blank = f"[{self.text(value)}; {variable.length}]"
            return f"let mut {variable.name}: {self._type(variable)} = {blank}"
        is_stated = _is_literal(value) and variable not in self.viewed
        stated = f": {self._type(variable)}" if is_stated else ""
        return f"let {self._binding(variable)}{stated} = {self.value_for(variable, value).text}"

    def assignment(self, statement: Assignment) -> str:
        target, value = statement.target, statement.value
        match target:
            case Access(MemberOf() as place):
                return "{}.set_{}({})".format(*self.member(place), self.text(value))
            case Access(ElementOf() as place):
                return f"{self.array_of(place)}.set({self.text(place.index)}, {self.text(value)})"
            case Access(address, cell):
                return f"vm.set_{cell}({self.text(address)}, {self.text(value)})"
        compound = compound_form(statement)
        if compound and target not in self.viewed and not self._needs_method(compound):
            return self.compound(self.text(target), compound)
        if isinstance(target, Variable):
            return f"{target.name} = {self.value_for(target, value).text}"
        return f"{self.text(target)} = {self.text(value)}"

    def unpacking(self, statement: Unpacking) -> list[str]:
        call = self.text(statement.value)
        if statement.declares:
            return [f"let {_tuple(list(map(self._binding, statement.targets)))} = {call};"]
        return [f"{_tuple([each.name for each in statement.targets])} = {call};"]

    def leave(self, statement: Return) -> list[str]:
        values = [each.text for each in self.results(statement)]
        if values and not self._outputs:
            return [_tuple(values) if self.is_last(statement) else f"return {_tuple(values)};"]
        stores = list(map("*{} = {};".format, self._outputs, values))
        return stores if stores and self.is_last(statement) else [*stores, "return;"]

    def abort(self, reason: str) -> str:
        return f"panic!({reason});"

    def switch(self, switch: Switch) -> list[str]:
        lines: list[str] = []
        for values, arm in zip((*switch.cases, ()), switch.arms, strict=True):
            pattern = _pattern(values)
            if (
                len(arm) == 1
                and isinstance(arm[0], If)
                and not (arm[0].otherwise or switch.arms[-1])
            ):
                pattern, arm = f"{pattern} if {self.text(arm[0].value)}", arm[0].then
            head = f"{pattern} =>"
            match arm:
                case []:
                    lines.append(f"{head} {{}}")
                case [Return((_,)) as only] if self.is_last(switch):
                    lines.append(f"{head} {self.results(only)[0].text},")
                case [Assignment() | Return(() | (_,)) as only]:
                    lines.append(f"{head} {self.statement(only)[0].removesuffix(';')},")
                case _:
                    lines += self.block(head, arm)
        subject = self._stated(switch.value).text
        return [f"match {subject} {{", *(INDENT + each for each in lines), "}"]

    def loop(self, loop: Loop, start: str) -> list[str]:
        head = f"while {self.text(loop.value)}" if loop.value else "loop"
        return self.block(head, with_step_inline(loop))

    def counting(self, loop: CountedLoop) -> str:
        start, stop, kind = loop.start, loop.stop, loop.counter.type
        # Rust takes an integer for an i32 if nothing says otherwise, but will call no method on it.
        is_default = kind is I32 and loop.stride > 0 and self._infers_counter(loop)
        first = (self.code(start) if is_default else self._stated(start)).at(Level.UNARY)
        last = self.code(stop).at(Level.UNARY)
        steps = f".step_by({abs(loop.stride)})" if abs(loop.stride) > 1 else ""
        if loop.stride > 0:
            span = f"({first}..{last}){steps}" if steps else f"{first}..{last}"
        elif isinstance(stop, Const) and stop.signed < limits(kind)[1]:
            span = f"({stop.signed + 1}..={first}).rev(){steps}"
        else:
            span = f"({last}..{first}).rev(){steps}.map(|below| below + 1)"
        return f"for {loop.counter.name} in {span}"

    def _infers_counter(self, loop: CountedLoop) -> bool:
        return self.file.wraps_by_flag

    def index(self, index: Expr) -> str:
        return str(index.word) if isinstance(index, Const) else self._cast(index, "usize").text

    def word_list(self, items: list[str]) -> Code:
        return Code(f"&[{', '.join(items)}]")

    def literal(self, value: Const) -> Code:
        is_least = value.type.is_integer and value.word == value.type.sign_bit
        return Code(f"{value.type.label}::MIN") if is_least else super().literal(value)

    def number(self, digits: str, kind: Type) -> Code:
        return numeral(f"{digits}_{kind.label}" if self._is_stating else digits)

    def _stated(self, expr: Expr) -> Code:
        before, self._is_stating = self._is_stating, _is_literal(expr)
        code = self.code(expr)
        self._is_stating = before
        return code

    def _cast(self, expr: Expr, name: str) -> Code:
        code = self._stated(expr)
        is_cast = isinstance(expr, Operation) and expr.op in CONVERSIONS
        return _as(code, name, is_chained=is_cast and code.level is Level.BITS)

    def unsigned(self, expr: Expr) -> Code:
        match expr:
            case Variable(is_unsigned=True):
                return Code(expr.name)
            case Const(word, kind):
                return Code(f"{word}_u{kind.bits}")
        return self._cast(expr, f"u{expr.type.bits}")

    def signed(self, unsigned: Code, kind: Type) -> Code:
        return _as(unsigned, kind.label, is_chained=False)

    def infix(self, expr: Operation, left: Code, right: Code) -> Code:
        is_signed = expr.op in COMPARISONS and expr.op not in UNSIGNED_COMPARISONS
        if is_signed and expr.operands[0].type is not BOOL and all(map(_is_literal, expr.operands)):
            left = self._stated(expr.operands[0])
        return super().infix(expr, left, right)

    def shift_count(self, shift: Operation) -> Code:
        """A count need not have the type of what it shifts, so that does not settle its own."""
        count = shift.operands[1]
        is_open = _is_literal(count) and not isinstance(count, Const)
        return self._stated(count) if is_open else super().shift_count(shift)

    def lowered(self, expr: Operation) -> Expr | None:
        """`as` saturates, as the IR does."""
        return None if expr.op in (Operator.FTOSI, Operator.FTOUI) else super().lowered(expr)

    def _needs_method(self, expr: Operation) -> bool:
        return expr.op in _WRAPPING and not (self.file.wraps_by_flag or self.fits(expr))

    def _method(self, name: str, operands: tuple[Expr, ...]) -> Code:
        receiver = self._stated(operands[0]).at(Level.ATOM)
        return applied(f"{receiver}.{name}", *map(self.text, operands[1:]))

    def arithmetic(self, expr: Operation) -> Code:
        if expr.op in UNSIGNED_ARITHMETIC:
            return self.signed(self.plain(expr, self.unsigned), expr.type)
        if self._needs_method(expr):
            return self._method(_WRAPPING[expr.op], expr.operands)
        return self.plain(expr)

    def conversion(self, expr: Operation) -> Code:
        (operand,), name = expr.operands, expr.type.label
        if expr.op is Operator.FTOUI:
            return _as(self._cast(operand, f"u{expr.type.bits}"), name, is_chained=True)
        if expr.op in (Operator.ZEXT, Operator.UITOF):
            return _as(self.unsigned(operand), name, is_chained=True)
        return self._cast(operand, name)

    def selection(self, expr: Operation) -> Code:
        if condition := flag_condition(expr):
            return applied(f"{expr.type.label}::from", self.text(condition))
        test, one, two = map(self.text, expr.operands)
        return Code(f"if {test} {{ {one} }} else {{ {two} }}", Level.SELECT)

    def library(self, name: str, operands: tuple[Expr, ...], kind: Type) -> Code:
        if name != "fmod":
            return self._method(_METHODS.get(name, name), operands)
        left, right = map(self._stated, operands)
        return Code(f"{left.at(Level.PRODUCT)} % {right.at(Level.UNARY)}", Level.PRODUCT)

    def new_view(self, name: str, address: str) -> str:
        return f"{name}::view(vm, {address})"

    def path(self, expr: Expr) -> str:
        place = expr.address if isinstance(expr, Access) else expr
        if isinstance(place, MemberOf):
            return "{}.{}()".format(*self.member(place))
        assert isinstance(place, ElementOf)
        method = "get" if isinstance(expr, Access) else "at"
        return f"{self.array_of(place)}.{method}({self.text(place.index)})"

    def memory(self, expr: Access | Part) -> Code:
        if isinstance(expr, Access) and not isinstance(expr.address, Part):
            return applied(f"vm.{expr.cell}", self.text(expr.address))
        return Code(self.path(expr) + (self.address_of_view if self.own_view(expr) else ""))


def _as(code: Code, name: str, *, is_chained: bool) -> Code:
    return Code(f"{code.text if is_chained else code.at(Level.UNARY)} as {name}", Level.BITS)


def _pattern(values: tuple[int, ...]) -> str:
    is_range = len(values) > 2 and values == tuple(range(values[0], values[0] + len(values)))
    return f"{values[0]}..={values[-1]}" if is_range else " | ".join(map(str, values)) or "_"


def _borrow(array: ArrayVariable) -> str:
    return "&mut " if array.is_written else "&"


def _tuple(parts: list[str]) -> str:
    return parts[0] if len(parts) == 1 else f"({', '.join(parts)})"


def _is_literal(expr: Expr) -> bool:
    """Whether Rust would have to guess its type."""
    match expr:
        case Operation(Operator.SELECT, (_, *arms)):
            return all(map(_is_literal, arms))
        case Operation(Operator.SEXT, (operand,)):
            return operand.type is BOOL
        case Operation(op, (first, _)) if op in SHIFTS:
            return _is_literal(first)
        case Operation(op, operands):
            return op not in CONVERSIONS and all(map(_is_literal, operands))
    return isinstance(expr, Const)
