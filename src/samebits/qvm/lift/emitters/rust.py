"""Safe Rust. Memory is cells behind a shared reference, so calls and loads nest freely."""

from samebits.decompile.layouts import ArrayOf, DataType, Member, Pointer, Struct
from samebits.qvm.lift.control.polishing import with_step_inline
from samebits.qvm.lift.emitters.base import (
    INFIX,
    MASKS,
    Code,
    Emitter,
    Level,
    compound_form,
    stored_type,
)
from samebits.qvm.lift.emitters.text import INDENT
from samebits.qvm.lift.form.expressions import (
    CONDITIONS,
    FLOATS,
    ONE,
    ZERO,
    Const,
    Element,
    Expr,
    Field,
    Form,
    Load,
    Named,
    Operation,
    Routine,
    Var,
)
from samebits.qvm.lift.form.helpers import STACK_POINTER
from samebits.qvm.lift.form.statements import (
    Assign,
    Body,
    Break,
    Count,
    Declare,
    Definition,
    Evaluate,
    If,
    Loop,
    Return,
    Statement,
    Switch,
    assigned,
    descend,
    else_if_chain,
)
from samebits.qvm.lift.meaning.places import cell_of, viewed_as
from samebits.qvm.lift.units import nodes
from samebits.qvm.opcodes import UNSIGNED_BRANCHES, Op

FLAGS = ("--edition", "2021", "-C", "overflow-checks=off")
_ALLOWED = """\
#![allow(arithmetic_overflow, unconditional_panic, dead_code, non_snake_case)]
#![allow(unused_assignments, unused_comparisons, unused_parens, unused_variables)]
"""
_CASTS: dict[Op | Form, str] = {Op.CVIF: "f32", Op.SEX8: "i8 as i32", Op.SEX16: "i16 as i32"}


class RustEmitter(Emitter):
    suffix = ".rs"
    complement = "!"
    preamble = _ALLOWED + "\n"
    exactness = (
        "Integers must wrap, as they do in a release build. Rust never fuses or reorders floats.\n"
        f"    rustc {' '.join(FLAGS)} --crate-type lib ..."
    )
    _suffixed = False
    """Whether literals state their type, since nothing around them does."""
    _changed: frozenset[Var | None] = frozenset()
    """The variables of this function that are assigned after they are declared."""
    _last: Statement | None = None

    def declarations(self) -> list[list[str]]:
        return [self._struct(*each) for each in self.structs()]

    def runtime_values(self) -> dict[str, object]:
        return {"initialise": f"initialise(&vm);\n{2 * INDENT}" * self.unit.has_initialiser}

    def _struct(self, struct: Struct, members: list[tuple[Member, str]]) -> list[str]:
        name = self.struct_name(struct)
        methods = [INDENT + line for each in members for line in self._accessors(*each)]
        return [f"structure!({name});", f"impl<'a> {name}<'a> {{", *methods, "}"]

    def _accessors(self, member: Member, name: str) -> list[str]:
        at, stored = f"self.1 + {member.offset}", member.type
        if isinstance(stored, Struct | ArrayOf):
            return [f"pub fn {name}(self) -> {self._kind(stored)} {{ View::view(self.0, {at}) }}"]
        cell, target = cell_of(stored), viewed_as(stored_type(stored))
        value = "f32" if cell == "f32" else "i32"
        result, read = value, f"self.0.{cell}({at})"
        if isinstance(stored, Pointer) and isinstance(target, Struct):
            result, read = self._kind(target), f"View::view(self.0, {read})"
        return [
            f"pub fn {name}(self) -> {result} {{ {read} }}",
            f"pub fn set_{name}(self, value: {value}) {{ self.0.set_{cell}({at}, value) }}",
        ]

    def _kind(self, stored: DataType) -> str:
        if isinstance(stored, Struct):
            return f"{self.struct_name(stored)}<'a>"
        if isinstance(stored, ArrayOf):
            return f"Array<'a, {self._kind(stored.element)}, {stored.element.size}>"
        return cell_of(stored)

    def constant(self, named: Named) -> str:
        return f"const {named.name}: i32 = {named.word};"

    def function(self, definition: Definition) -> list[str]:
        routine, body = definition.routine, definition.body
        self._changed = frozenset(assigned(s) for s in descend(body) if isinstance(s, Assign))
        self._last = body[-1] if body else None
        parameters = ["vm: &Vm"] * routine.needs_memory
        parameters += [f"{self._mut(STACK_POINTER)}sp: i32"] * routine.needs_stack
        parameters += [
            f"{'' if each in self.viewed else self._mut(each)}{each.name}: {_type(each)}"
            for each in routine.parameters
        ]
        result = f" -> {_type(routine.result)}" if routine.result else ""
        views = [
            self._declaration(each, Var(each.name))
            for each in routine.parameters
            if each in self.viewed
        ]
        if any(isinstance(n, Field) and n.struct is self.unit.globals for n in nodes(body)):
            views.insert(0, "let g = Globals::view(vm, 0);")
        lines = self.indented(body)
        if body and isinstance(body[-1], Return) and body[-1].value:
            lines[-1] = INDENT + self.text(body[-1].value)
        head = f"pub fn {routine.name}({', '.join(parameters)}){result} {{"
        return [head, *(INDENT + each for each in views), *lines, "}"]

    def _mut(self, variable: Var) -> str:
        return "mut " if variable in self._changed else ""

    def called(self, routine: Routine, operands: tuple[Expr, ...]) -> Code:
        return self.applied(routine.name, *[Var("vm")] * routine.needs_memory, *operands)

    def _block(self, head: str, body: Body) -> list[str]:
        return [f"{head} {{", *self.indented(body), "}"]

    def statement(self, statement: Statement) -> list[str]:
        match statement:
            case Declare(variable, value):
                return [self._declaration(variable, value or Const(0, variable.is_float))]
            case Assign():
                return [f"{self._assignment(statement)};"]
            case Evaluate(value):
                return [f"{self.text(value)};"]
            case Return(value):
                return [f"return {self.text(value)};" if value else "return;"]
            case If():
                return self._if(statement)
            case Switch():
                return self._match(statement)
            case Loop(test):
                head = f"while {self.text(test)}" if test else "loop"
                return self._block(head, with_step_inline(statement))
            case Count(counter, start, Const(stop), stride, body) if stride < 0:
                span = f"({stop + 1}..={self._typed(start).at(Level.UNARY)}).rev()"
                return self._block(f"for {counter.name} in {span}", body)
            case Count(counter, start, stop, _, body):
                span = f"{self.code(start).at(Level.UNARY)}..{self.code(stop).at(Level.UNARY)}"
                return self._block(f"for {counter.name} in {span}", body)
        return ["break;" if isinstance(statement, Break) else "continue;"]

    def _declaration(self, variable: Var, value: Expr) -> str:
        head = f"let {self._mut(variable)}{variable.name}"
        if variable in self.viewed:
            return f"{head} = {self._view(value, variable.points_to)};"
        stated = f": {_type(variable)}" if _is_literal(value) else ""
        return f"{head}{stated} = {self.text(value)};"

    def _assignment(self, statement: Assign) -> str:
        target, value = statement.target, statement.value
        if isinstance(target, Load):
            place = target.address
            if isinstance(place, Field):
                owner = self._view(place.base, place.struct)
                return owner + self.applied(f".set_{self.member_name(place)}", value).text
            if isinstance(place, Element):
                return self._array(place) + self.applied(".set", place.index, value).text
            return self.applied(f"vm.set_{target.cell}", place, value).text
        if target in self.viewed:
            return f"{target.name} = {self._view(value, target.points_to)}"
        match compound_form(statement):
            case op, operand:
                spelled = self.mask(operand) if op in MASKS else self.code(operand)
                return f"{target.name} {INFIX[op][0]}= {spelled.text}"
        return f"{target.name} = {self.text(value)}"

    def _if(self, statement: If) -> list[str]:
        chain, otherwise = else_if_chain(statement)
        lines: list[str] = []
        for link in chain:
            lines[-1:] = self._block(
                f"{'} else ' if lines else ''}if {self.text(link.value)}", link.then
            )
        return lines[:-1] + self._block("} else", otherwise) if otherwise else lines

    def _match(self, switch: Switch) -> list[str]:
        lines: list[str] = []
        for values, arm in zip((*switch.cases, ()), switch.arms, strict=True):
            head = f"{' | '.join(map(str, values)) or '_'} =>"
            match arm:
                case []:
                    lines.append(f"{head} {{}}")
                case [Return(value)] if value and switch is self._last:
                    lines.append(f"{head} {self.text(value)},")
                case [Assign() | Return() as only]:
                    lines.append(f"{head} {self.statement(only)[0].removesuffix(';')},")
                case _:
                    lines += self._block(head, arm)
        return [f"match {self.text(switch.value)} {{", *(INDENT + each for each in lines), "}"]

    def code(self, expr: Expr) -> Code:
        if isinstance(expr, Var) and expr in self.viewed:
            return Code(f"{expr.name}.address()")
        return super().code(expr)

    def integer(self, word: int) -> Code:
        if word == -(1 << 31):
            return Code("i32::MIN")
        plain = super().integer(word)
        return Code(f"{plain.text}_i32", plain.level) if self._suffixed else plain

    def mask(self, expr: Expr) -> Code:
        return self.code(expr) if self._suffixed else super().mask(expr)

    def float_literal(self, digits: str, value: float) -> Code:
        level = Level.UNARY if digits.startswith("-") else Level.ATOM
        return Code(f"{digits}_f32" if self._suffixed else digits, level)

    def _typed(self, expr: Expr) -> Code:
        before, self._suffixed = self._suffixed, _is_literal(expr)
        code = self.code(expr)
        self._suffixed = before
        return code

    def _cast(self, expr: Expr, name: str) -> Code:
        return Code(f"{self._typed(expr).at(Level.UNARY)} as {name}", Level.BITS)

    def operation(self, op: Op | Form, operands: tuple[Expr, ...]) -> Code:
        if op in _CASTS:
            return self._cast(operands[0], _CASTS[op])
        if op is Form.SELECT and operands[1:] == (ONE, ZERO):
            return self.applied("i32::from", operands[0])
        if op is Form.SELECT:
            test, one, two = map(self.text, operands)
            return Code(f"if {test} {{ {one} }} else {{ {two} }}", Level.SELECT)
        if op is Form.WORDS:
            return Code(f"&[{', '.join(map(self.text, operands))}]")
        if op in UNSIGNED_BRANCHES:
            return self.infix(op, operands, *map(self._unsigned, operands))
        if op is Op.RSHU:
            shifted = self.infix(
                op, operands, self._cast(operands[0], "u32"), self.shift_count(operands[1])
            )
            return Code(f"({shifted.text}) as i32", Level.BITS)
        if op in CONDITIONS and op in INFIX and all(map(_is_literal, operands)):
            return self.infix(op, operands, *map(self._typed, operands))
        return super().operation(op, operands)

    def _unsigned(self, expr: Expr) -> Code:
        return (
            Code(str(expr.word & 0xFFFF_FFFF) + "_u32")
            if isinstance(expr, Const)
            else self._cast(expr, "u32")
        )

    def _view_name(self, target: DataType | None) -> str:
        return self.struct_name(target) if isinstance(target, Struct) else "Floats"

    def _view(self, expr: Expr, target: DataType | None) -> str:
        if target is self.unit.globals:
            return "g"
        if not self.is_view_of(expr, target):
            return f"{self._view_name(target)}::view(vm, {self.text(expr)})"
        return expr.name if isinstance(expr, Var) else self._path(expr)

    def _array(self, element: Element) -> str:
        base = element.base
        return self._path(base) if isinstance(base, Field | Element) else self._view(base, FLOATS)

    def _path(self, expr: Expr) -> str:
        place = expr.address if isinstance(expr, Load) else expr
        if isinstance(place, Field):
            return f"{self._view(place.base, place.struct)}.{self.member_name(place)}()"
        assert isinstance(place, Element)
        method = ".get" if isinstance(expr, Load) else ".at"
        return self._array(place) + self.applied(method, place.index).text

    def memory(self, expr: Load | Field | Element) -> Code:
        if isinstance(expr, Load) and not isinstance(expr.address, Field | Element):
            return self.applied(f"vm.{expr.cell}", expr.address)
        return Code(self._path(expr) + (".address()" if self.own_view(expr) else ""))


def _type(variable: Var) -> str:
    return "f32" if variable.is_float else "i32"


def _is_literal(expr: Expr) -> bool:
    """Whether Rust would have to guess its type."""
    match expr:
        case Operation(Form.SELECT, (_, *arms)):
            return all(map(_is_literal, arms))
        case Operation(Op.LSH | Op.RSHI | Op.NEGI | Op.NEGF | Op.BCOM, (first, *_)):
            return _is_literal(first)
        case Operation(op, operands):
            return op in INFIX and all(map(_is_literal, operands))
    return isinstance(expr, Const)
