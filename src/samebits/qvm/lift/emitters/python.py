"""Python. `f32` rounds every float operation, and integers wrap wherever they could overflow."""

from samebits.bits import f32
from samebits.decompile.layouts import ArrayOf, DataType, Pointer, Struct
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
from samebits.qvm.lift.emitters.text import INDENT, WIDTH
from samebits.qvm.lift.form.algebra import INT_RANGE, unwrapped_range, value_range, within
from samebits.qvm.lift.form.expressions import (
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
    Var,
)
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
    else_if_chain,
)
from samebits.qvm.lift.meaning.places import cell_of, viewed_as
from samebits.qvm.opcodes import FLOAT_ARITHMETIC, UNSIGNED_BRANCHES, Op

_RING = frozenset({Op.ADD, Op.SUB, Op.MULI, Op.LSH, Op.NEGI, Op.BCOM, *MASKS})
"""The low 32 bits of the result depend on the low 32 bits of the operands alone."""
_CONVERSIONS: dict[Op | Form, str] = {Op.SEX8: "i8", Op.SEX16: "i16"}


class PythonEmitter(Emitter):
    suffix = ".py"
    comment = "#"
    logic = {Form.AND: "and", Form.OR: "or"}  # noqa: RUF012
    gap = ["", ""]  # noqa: RUF012
    exactness = "It needs Python 3.10, and no flags. Pass binary32 floats and signed integers."
    _depth = 0

    def declarations(self) -> list[list[str]]:
        classes = [
            [f"class {self.struct_name(struct)}(View):"]
            + [
                f"{INDENT}{name} = Field({each.offset}, {self._kind(each.type)})"
                for each, name in members
            ]
            + [f"{INDENT}pass"] * (not members)
            for struct, members in self.structs()
        ]
        return [*classes, ["g = Globals(0)"] * (self.unit.globals in self.members)]

    def epilogue(self) -> list[str]:
        return ["initialise()"] * self.unit.has_initialiser

    def _kind(self, stored: DataType, *, in_array: bool = False) -> str:
        if isinstance(stored, Struct):
            return self.struct_name(stored)
        if isinstance(stored, ArrayOf):
            element = stored.element
            return (
                "Floats"
                if element == FLOATS.element
                else f"array({self._kind(element, in_array=True)}, {element.size})"
            )
        target = viewed_as(stored_type(stored))
        if isinstance(stored, Pointer) and isinstance(target, Struct) and not in_array:
            return f"Pointer(lambda: {self.struct_name(target)})"
        return cell_of(stored).upper()

    def constant(self, named: Named) -> str:
        return f"{named.name} = {named.word}"

    def function(self, definition: Definition) -> list[str]:
        routine = definition.routine
        parameters = ["sp: int"] * routine.needs_stack
        parameters += [f"{each.name}: {_type(each)}" for each in routine.parameters]
        result = _type(routine.result) if routine.result else "None"
        views = [
            f"{INDENT}{each.name} = {self._view_name(each.points_to)}({each.name})"
            for each in routine.parameters
            if each in self.viewed
        ]
        head = f"def {routine.name}({', '.join(parameters)}) -> {result}:"
        return [head, *views, *self.indented(definition.body)]

    def indented(self, body: Body) -> list[str]:
        self._depth += 1
        lines = super().indented(body)
        self._depth -= 1
        return lines or [f"{INDENT}pass"]

    def _line(self, before: str, code: Code, after: str = "") -> str:
        """Only brackets let a long line break."""
        is_long = len(INDENT * self._depth + before + code.text + after) > WIDTH
        return before + code.at(Level.ATOM if is_long else Level.SELECT) + after

    def statement(self, statement: Statement) -> list[str]:
        match statement:
            case Declare(variable, value):
                return [self._assignment(Assign(variable, value))] if value else []
            case Assign():
                return [self._assignment(statement)]
            case Evaluate(value):
                return [self.text(value)]
            case Return(value):
                return [self._line("return ", self.code(value)) if value else "return"]
            case If():
                return self._if(statement)
            case Switch():
                return self._match(statement)
            case Loop(test):
                head = self._line("while ", self.code(test) if test else Code("True"), ":")
                return [head, *self.indented(with_step_inline(statement))]
            case Count(counter, start, stop, stride, body):
                bounds = (start, stop, Const(-1)) if stride < 0 else (start, stop)[start == ZERO :]
                head = f"for {counter.name} in {self.applied('range', *bounds).text}:"
                return [head, *self.indented(body)]
        return ["break" if isinstance(statement, Break) else "continue"]

    def _assignment(self, statement: Assign) -> str:
        target, value = statement.target, statement.value
        if isinstance(target, Var) and target in self.viewed:
            return f"{target.name} = {self._view(value, target.points_to)}"
        # A store wraps by itself.
        is_loose = isinstance(target, Load) or self._fits(value)
        match compound_form(statement):
            case op, operand if op in _RING and is_loose:
                spell = self._loose if isinstance(target, Load) else self.code
                code = self.mask(operand) if op in MASKS else spell(operand)
                return self._line(f"{self.text(target)} {INFIX[op][0]}= ", code)
        code = self._loose(value) if isinstance(target, Load) else self.code(value)
        return self._line(f"{self.text(target)} = ", code)

    def _if(self, statement: If) -> list[str]:
        chain, otherwise = else_if_chain(statement)
        lines: list[str] = []
        for link in chain:
            lines.append(self._line("elif " if lines else "if ", self.code(link.value), ":"))
            lines += self.indented(link.then)
        return [*lines, "else:", *self.indented(otherwise)] if otherwise else lines

    def _match(self, switch: Switch) -> list[str]:
        head, lines = self._line("match ", self.code(switch.value), ":"), list[str]()
        self._depth += 1
        for values, arm in zip((*switch.cases, ()), switch.arms, strict=True):
            if arm or values or not lines:
                pattern = Code(" | ".join(map(str, values)) or "_", Level.BITS)
                lines += [self._line("case ", pattern, ":"), *self.indented(arm)]
        self._depth -= 1
        return [head, *(INDENT + line for line in lines)]

    def float_literal(self, digits: str, value: float) -> Code:
        if float(digits) != value and f32(float(digits)) == value:
            return Code(f"f32({digits})")
        return Code(repr(value), Level.UNARY if digits.startswith("-") else Level.ATOM)

    def divides_natively(self, divisor: Expr) -> bool:
        """`//` rounds down, and the bytecode rounds toward zero."""
        return False

    def _fits(self, expr: Expr) -> bool:
        return within(unwrapped_range(expr, self.ranges), INT_RANGE)

    def operation(self, op: Op | Form, operands: tuple[Expr, ...]) -> Code:
        expr = Operation(op, operands)
        if op in _RING and not self._fits(expr):
            return Code(f"i32({self._loose(expr).text})")
        if op is Op.BAND and value_range(expr, self.ranges)[0] == 0:
            return self._loose(expr)
        if op in _CONVERSIONS:
            return Code(f"{_CONVERSIONS[op]}({self._loose(operands[0]).text})")
        if op is Op.DIVF and not (
            isinstance(operands[1], Const) and operands[1].word << 1 & 0xFFFF_FFFF
        ):
            return Code(f"f32({self.applied('divide', *operands).text})")
        if op in FLOAT_ARITHMETIC:
            return Code(f"f32({super().operation(op, operands).text})")
        if op in UNSIGNED_BRANCHES or op is Op.RSHU:
            count = self.shift_count(operands[1]) if op is Op.RSHU else None
            code = self.infix(
                op, operands, self._unsigned(operands[0]), count or self._unsigned(operands[1])
            )
            return code if self._fits(expr) else Code(f"i32({code.text})")
        return self._spelled_out(op, operands) or super().operation(op, operands)

    def _spelled_out(self, op: Op | Form, operands: tuple[Expr, ...]) -> Code | None:
        match op:
            case Op.CVIF:
                return self.applied("f32", *operands)
            case Form.NOT:
                return Code(f"not {self.code(operands[0]).at(Level.ATOM)}", Level.NOT)
            case Form.SELECT if operands[1:] == (ONE, ZERO):
                return self.applied("int", operands[0])
            case Form.SELECT:
                test, one, two = (self.code(each).at(Level.OR) for each in operands)
                return Code(f"{one} if {test} else {two}", Level.SELECT)
            case Form.WORDS:
                return Code(f"[{', '.join(map(self.text, operands))}]")
        return None

    def _unsigned(self, expr: Expr) -> Code:
        is_same = value_range(expr, self.ranges)[0] >= 0
        return self.code(expr) if is_same else Code(f"u32({self._loose(expr).text})")

    def _loose(self, expr: Expr) -> Code:
        """Any integer with the right low 32 bits."""
        if not (isinstance(expr, Operation) and expr.op in _RING):
            return self.code(expr)
        op, operands = expr.op, expr.operands
        if op in (Op.NEGI, Op.BCOM):
            return Code("-~"[op is Op.BCOM] + self._loose(operands[0]).at(Level.ATOM), Level.UNARY)
        left, right = (
            self.mask(each) if op in MASKS and isinstance(each, Const) else self._loose(each)
            for each in operands
        )
        count = self.shift_count(operands[1]) if op is Op.LSH else None
        return self.infix(op, operands, left, count or right)

    def _view_name(self, target: DataType | None) -> str:
        return self.struct_name(target) if isinstance(target, Struct) else "Floats"

    def _view(self, expr: Expr, target: DataType | None) -> str:
        if target is self.unit.globals:
            return "g"
        is_same = self.is_view_of(expr, target)
        return self.text(expr) if is_same else f"{self._view_name(target)}({self.text(expr)})"

    def memory(self, expr: Load | Field | Element) -> Code:
        place = expr.address if isinstance(expr, Load) else expr
        if isinstance(place, Field):
            return Code(f"{self._view(place.base, place.struct)}.{self.member_name(place)}")
        if isinstance(place, Element):
            base = place.base
            array = (
                self.text(base) if isinstance(base, Field | Element) else self._view(base, FLOATS)
            )
            return Code(f"{array}[{self._loose(place.index).text}]")
        assert isinstance(expr, Load)
        return Code(f"{expr.cell.upper()}[{self._loose(place).text}]")


def _type(variable: Var) -> str:
    return "float" if variable.is_float else "int"
