"""Python. `f32` rounds every float operation, and integers wrap wherever they could overflow."""

from typing import ClassVar

from samebits.bits.instructions import MODELS
from samebits.bits.softfloat import DEFAULT_MODE, Rounding, Unit, is_nan
from samebits.decompile.algebra import flag_condition
from samebits.decompile.expressions import (
    FLOAT_TO_INTEGER,
    Access,
    ArrayVariable,
    ElementOf,
    Invocation,
    MemberOf,
    Named,
    Part,
    Variable,
)
from samebits.decompile.layouts import ArrayOf, DataType, Struct, cell_of, struct_behind
from samebits.decompile.statements import (
    Assignment,
    Body,
    Break,
    CountedLoop,
    Declaration,
    Definition,
    Evaluation,
    If,
    Loop,
    Statement,
    Switch,
    Unpacking,
    else_if_chain,
    with_step_inline,
)
from samebits.emit.float_units import EXACT_CONVERSIONS, UnitRoutine, in_unit
from samebits.emit.lowering import INTEGER_TO_FLOAT, rounded_once
from samebits.emit.operators import MASKS, RING, UNSIGNED_ARITHMETIC, c_suffix, compound_form
from samebits.emit.printer import Printer
from samebits.emit.source_file import SourceFile
from samebits.emit.text import (
    INDENT,
    WIDTH,
    Code,
    Level,
    applied,
    binary32_literal,
    numeral,
    quoted,
)
from samebits.ir.expressions import Const, Expr, Operation
from samebits.ir.operators import DIVISIONS, FLOAT_COMPARISONS, Operator
from samebits.ir.statements import Abort, Return
from samebits.ir.types import BOOL, F32, F64, F80, I8, I16, I32, I64, Type

_UNIT_METHODS = ("sqrt", "fma")


class PythonPrinter(Printer):
    language = "Python"
    suffix = ".py"
    types: ClassVar = {
        BOOL: "bool",
        **dict.fromkeys((I8, I16, I32, I64), "int"),
        **dict.fromkeys((F32, F64, F80), "float"),
    }
    comment = "#"
    conjunctions = ("and", "or")
    truths = ("False", "True")
    infinity = "math.inf"
    f80_operators = FLOAT_COMPARISONS | {Operator.FNEG}
    instructions = frozenset(MODELS)
    blank_lines = 2
    breaks_only_in_brackets = True

    def __init__(self, file: SourceFile) -> None:
        super().__init__(file)
        self._depth = 0
        self._imports = file.runtime is not None and "imports" in file.runtime.options
        """Whether the file may import its helpers from samebits, and so be shorter."""
        self._library: dict[str, str] = {}
        """The line that defines each function of the C library that is used."""

    def runtime_values(self) -> dict[str, str]:
        is_big = self.file.memory and self.file.memory.byte_order == "big"
        return {"order": ">" if is_big else "<"}

    def declarations(self) -> list[list[str]]:
        paragraphs = [list(self._library.values())]
        for struct, members in self.structs.in_order():
            fields = [f"{name} = Field({m.offset}, {self._kind(m.type)})" for m, name in members]
            head = f"class {self.structs.name(struct)}(View):"
            paragraphs.append([head, *(INDENT + line for line in fields or ["pass"])])
        has_globals = self.file.globals in self.structs.members
        return [*paragraphs, ["g = Globals(0)"] if has_globals else []]

    def epilogue(self) -> list[str]:
        return [f"{self.file.initialiser.name}()"] if self.file.initialiser else []

    def _kind(self, stored: DataType, *, in_array: bool = False) -> str:
        if isinstance(stored, Struct):
            return self.structs.name(stored)
        if isinstance(stored, ArrayOf):
            element = self._kind(stored.element, in_array=True)
            return "Floats" if element == "F32" else f"array({element}, {stored.element.size})"
        if (target := struct_behind(stored)) and not in_array:
            return f"Pointer(lambda: {self.structs.name(target)})"
        return cell_of(stored).name.upper()

    def constant(self, variable: Variable, value: str) -> str:
        is_table = isinstance(variable, ArrayVariable)
        return f"{variable.name} = [{value}]" if is_table else f"{variable.name} = {value}"

    def _type(self, variable: Variable) -> str:
        name = (
            self.view_type(variable.points_to)
            if variable.is_view
            else self.type_name(variable.type)
        )
        return f"list[{name}]" if isinstance(variable, ArrayVariable) else name

    def function(self, definition: Definition) -> list[str]:
        routine = definition.routine
        parameters = [f"{each.name}: {self._type(each)}" for each in self.parameters(routine)]
        results = ", ".join(map(self._type, routine.results))
        result = f"tuple[{results}]" if routine.results[1:] else results or "None"
        views = [
            Assignment(each, Variable(each.type, each.name)) for each in self.parameters_to_view()
        ]
        head = f"def {routine.name}({', '.join(parameters)}) -> {result}:"
        return [head, *self.indented((*views, *definition.body))]

    def indented(self, body: Body) -> list[str]:
        self._depth += 1
        lines = super().indented(body)
        self._depth -= 1
        is_empty = all(line.lstrip().startswith(self.comment) for line in lines)
        return [*lines, f"{INDENT}pass"] if is_empty else lines

    def _line(self, before: str, code: Code, after: str = "") -> str:
        """Only brackets let a long line break."""
        is_long = len(INDENT * self._depth + before + code.text + after) > WIDTH
        return before + code.at(Level.ATOM if is_long else Level.SELECT) + after

    def statement(self, statement: Statement) -> list[str]:
        match statement:
            case Declaration(ArrayVariable() as array):
                return [f"{array.name} = [{self.text(Const(0, array.type))}] * {array.length}"]
            case Declaration(variable, value):
                return [self._assignment(Assignment(variable, value))] if value else []
            case Assignment():
                return [self._assignment(statement)]
            case Evaluation(value):
                return [self.text(value)]
            case Unpacking(targets, value):
                return [f"{', '.join(each.name for each in targets)} = {self.text(value)}"]
            case Return(()):
                return ["return"]
            case Return():
                first, *others = codes = self.results(statement)
                listed = Code(", ".join(each.text for each in codes), Level.SELECT)
                return [self._line("return ", listed if others else first)]
            case Abort(_, reason):
                return [f"raise Fault({quoted(reason)})"]
            case If():
                return self._if(statement)
            case Switch():
                return self._match(statement)
            case Loop(test):
                head = self._line("while ", self.code(test) if test else Code("True"), ":")
                return [head, *self.indented(with_step_inline(statement))]
            case CountedLoop(counter, start, stop, stride, body):
                bounds = [self.text(start), self.text(stop), str(stride)]
                if stride == 1:
                    bounds = bounds[1:2] if bounds[0] == "0" else bounds[:2]
                head = f"for {counter.name} in {applied('range', *bounds).text}:"
                return [head, *self.indented(body)]
        return ["break" if isinstance(statement, Break) else "continue"]

    def _assignment(self, statement: Assignment) -> str:
        target, value = statement.target, statement.value
        # A store to memory wraps by itself.
        spell = self.loose if isinstance(target, Access) else self.code
        compound = None if target in self.viewed else compound_form(statement)
        if compound and compound.op in RING and (isinstance(target, Access) or self.fits(value)):
            operand = compound.operands[1]
            code = self.mask(operand) if compound.op in MASKS else spell(operand)
            return self._line(f"{self.text(target)} {self.symbol(compound)}= ", code)
        if isinstance(target, Variable):
            return self._line(f"{target.name} = ", self.value_for(target, value))
        return self._line(f"{self.text(target)} = ", spell(value))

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

    def literal(self, value: Const) -> Code:
        kind = value.type
        if not (self._imports and kind in (F32, F64) and is_nan(kind.form, value.word)):
            return super().literal(value)
        # Widening a NaN by arithmetic would quiet it.
        fraction = value.word % kind.form.leading_bit << F64.form.precision - kind.form.precision
        word = (F64.sign_bit if value.word & kind.sign_bit else 0) | F64.form.infinity | fraction
        return Code(f'struct.unpack(">d", bytes.fromhex("{word:016x}"))[0]')

    def number(self, digits: str, kind: Type) -> Code:
        return binary32_literal(digits) if kind is F32 else numeral(digits)

    def unsigned(self, expr: Expr) -> Code:
        if isinstance(expr, Variable) and expr.is_unsigned:
            return Code(expr.name)
        if self.is_natural(expr):
            return self.code(expr)
        return applied(f"u{expr.type.bits}", self.loose(expr).text)

    def signed(self, unsigned: Code, kind: Type) -> Code:
        return applied(kind.label, unsigned.text)

    def logic(self, expr: Operation) -> Code:
        if expr.op is Operator.NOT:
            return Code(f"not {self.code(expr.operands[0]).at(Level.ATOM)}", Level.NOT)
        return super().logic(expr)

    def symbol(self, expr: Operation) -> str:
        return "//" if expr.op in (Operator.SDIV, Operator.UDIV) else super().symbol(expr)

    def lowered(self, expr: Operation) -> Expr | None:
        return rounded_once(expr) or super().lowered(expr)

    def arithmetic(self, expr: Operation) -> Code:
        op, kind = expr.op, expr.type
        if kind.is_float:
            return self._float_arithmetic(expr)
        if op in UNSIGNED_ARITHMETIC:
            code = self.plain(expr, self.unsigned)
            is_small = self.fits(expr) if op is Operator.LSHR else self.is_natural(expr.operands[0])
            return code if is_small else self.signed(code, kind)
        if op in DIVISIONS and not all(map(self.is_natural, expr.operands)):
            # `//` rounds down, and the IR rounds toward zero.
            return applied("div" if op is Operator.SDIV else "rem", *map(self.text, expr.operands))
        if op in RING and not self.fits(expr):
            return self.signed(self.loose(expr), kind)
        return (
            self.loose(expr) if op is Operator.AND and self.is_natural(expr) else self.plain(expr)
        )

    def _float_arithmetic(self, expr: Operation) -> Code:
        last = expr.operands[-1]
        is_nonzero = isinstance(last, Const) and last.word & ~last.type.sign_bit
        if expr.op is Operator.FDIV and not is_nonzero:
            if self._imports:
                return self.code(in_unit("div", expr.type, DEFAULT_MODE, *expr.operands))
            code = applied("divide", *map(self.text, expr.operands))
        else:
            code = self.plain(expr)
        is_exact = expr.type is F64 or expr.op is Operator.FNEG
        return code if is_exact else applied("f32", code.text)

    def conversion(self, expr: Operation) -> Code:
        op, (operand,), kind = expr.op, expr.operands, expr.type
        if op is Operator.TRUNC and not self.fits(expr):
            return self.signed(self.loose(operand), kind)
        if op in FLOAT_TO_INTEGER:
            whole = applied("int", self.text(operand))
            return self.signed(whole, kind) if op is Operator.FTOUI else whole
        code = (
            self.unsigned(operand) if op in (Operator.ZEXT, Operator.UITOF) else self.code(operand)
        )
        if kind is F32 or op in INTEGER_TO_FLOAT:
            return applied("f32" if kind is F32 else "float", code.text)
        return code

    def selection(self, expr: Operation) -> Code:
        if condition := flag_condition(expr):
            return applied("int", self.text(condition))
        test, one, two = (self.code(each).at(Level.OR) for each in expr.operands)
        return Code(f"{one} if {test} else {two}", Level.SELECT)

    def call(self, call: Invocation, *extra: str) -> Code:
        """The software unit is samebits' own `Fpu`, whose values mix with floats."""
        routine, operands = call.routine, call.operands
        if isinstance(routine, UnitRoutine):
            unit = operands[0]
            assert isinstance(unit, Named)
            self._library[unit.name] = f"{unit.name} = {_unit(routine)}"
            return applied(f"{unit.name}.{routine.method}", *map(self.text, operands[1:]))
        if not routine.is_intrinsic:
            return super().call(call, *extra)
        if routine.name in EXACT_CONVERSIONS:
            return self.code(operands[0])
        if routine.name not in MODELS:
            return applied(routine.name.removeprefix("fpu_"), *map(self.text, operands))
        unit_text = f"Fpu({operands[0].type.bits})"
        return applied(f"{unit_text}.instruction", quoted(routine.name), *map(self.text, operands))

    def library(self, name: str, operands: tuple[Expr, ...], kind: Type) -> Code:
        """The C library's own, since `math` raises where C gives a NaN, and has no binary32."""
        if self._imports and name in _UNIT_METHODS:
            return self.code(in_unit(name, kind, DEFAULT_MODE, *operands))
        name += c_suffix(kind)
        word = "c_float" if kind is F32 else "c_double"
        self._library[name] = f'{name} = c_function("{name}", {word}, {len(operands)})'
        return applied(name, *map(self.text, operands))

    def path(self, expr: Expr) -> str:
        place = expr.address if isinstance(expr, Access) else expr
        if isinstance(place, MemberOf):
            return ".".join(self.member(place))
        assert isinstance(place, ElementOf)
        return f"{self.array_of(place)}[{self.loose(place.index).text}]"

    def memory(self, expr: Access | Part) -> Code:
        if isinstance(expr, Access) and not isinstance(expr.address, Part):
            return Code(f"{expr.cell.name.upper()}[{self.loose(expr.address).text}]")
        return Code(self.path(expr))


def _unit(routine: UnitRoutine) -> str:
    kind, mode = routine.format, routine.mode
    arguments = [str(kind.bits)]
    if mode.rounding is not Rounding.NEAREST:
        arguments.append(quoted(mode.rounding.value))
    if mode.precision not in (None, kind.form.precision):
        arguments.append(f"precision={mode.precision}")
    if mode.flush:
        style = {Unit.ARM: "arm", Unit.POWERPC: "arm", Unit.MIPS: "mips"}.get(mode.unit)
        arguments.append(f"flush={quoted(style) if style else True}")
    return f"Fpu({', '.join(arguments)})"
