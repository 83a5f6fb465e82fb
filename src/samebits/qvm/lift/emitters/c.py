"""C11. Pointers are VM addresses, and macros turn them into places in the VM's memory."""

from collections import Counter, defaultdict

from samebits.decompile.layouts import ArrayOf, DataType, Member, Struct
from samebits.qvm.lift.control.polishing import exit_test, with_step_inline
from samebits.qvm.lift.control.scopes import variables_of
from samebits.qvm.lift.emitters.base import (
    INFIX,
    MASKS,
    Code,
    Emitter,
    Level,
    compound_form,
)
from samebits.qvm.lift.emitters.text import INDENT
from samebits.qvm.lift.form.algebra import logical, value_range, within
from samebits.qvm.lift.form.expressions import (
    FLOATS,
    ONE,
    ZERO,
    Cell,
    Const,
    Element,
    Expr,
    Field,
    Form,
    Load,
    Named,
    Routine,
    Var,
    operation,
)
from samebits.qvm.lift.form.statements import (
    Assign,
    Body,
    Break,
    Continue,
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
    falls_through,
    read_by,
)
from samebits.qvm.lift.meaning.naming import Namespace
from samebits.qvm.lift.meaning.places import cell_of
from samebits.qvm.lift.units import Unit
from samebits.qvm.opcodes import UNSIGNED_BRANCHES, Op

FLAGS = ("-std=c11", "-fwrapv", "-fno-strict-aliasing", "-ffp-contract=off", "-fsignaling-nans")
_TYPES: dict[Cell, str] = {
    "f32": "float",
    "i32": "int32_t",
    "i16": "int16_t",
    "u16": "uint16_t",
    "i8": "int8_t",
    "u8": "uint8_t",
}
_CASTS: dict[Op | Form, str] = {Op.CVIF: "float", Op.SEX8: "int8_t", Op.SEX16: "int16_t"}
_PREAMBLE = """\
#include <float.h>
#include <math.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#if FLT_EVAL_METHOD != 0 && FLT_EVAL_METHOD != 16 || defined __FAST_MATH__
#error "every float operation must round to binary32"
#endif

// A compiler may fuse a * b + c into one rounding unless it is told not to.
#if defined __clang__
#pragma STDC FP_CONTRACT OFF
#elif defined __GNUC__
#pragma GCC optimize("fp-contract=off", "wrapv", "no-strict-aliasing")
#elif defined _MSC_VER
#pragma fp_contract(off)
#endif

"""


class CEmitter(Emitter):
    suffix = ".c"
    preamble = _PREAMBLE
    exactness = (
        "These flags keep it exact, at any optimisation level. Never add -ffast-math.\n"
        f"    cc {' '.join(FLAGS)} ... -lm"
    )

    def __init__(self, unit: Unit) -> None:
        super().__init__(unit)
        self._pointers: dict[Load, tuple[str, str]] = {}
        """A macro's name and text for each pointer that is found from a global alone."""
        self._addresses: dict[Var, str] = {}
        """The name of the address that a pointer parameter arrives as."""

    def declarations(self) -> list[list[str]]:
        layouts = [line for each in self.structs() for line in self._struct(*each)]
        macros = [f"#define {name} {text}" for name, text in self._pointers.values()]
        if self.unit.globals in self.members:
            macros.insert(0, "#define G AS(Globals, 0)")
        definitions = self.unit.support + self.unit.functions
        prototypes = [f"{self._signature(each.routine)};" for each in definitions]
        packed = ["#pragma pack(push, 1)", *layouts, "#pragma pack(pop)"] if layouts else []
        return [packed, macros, prototypes if len(prototypes) > 1 else []]

    def runtime_values(self) -> dict[str, object]:
        """After memory comes room for a structure or a vector that starts just inside it."""
        sizes = (each.size for each in self.members if each is not self.unit.globals)
        return {"slack": max([FLOATS.size, *sizes])}

    def epilogue(self) -> list[str]:
        call = "__attribute__((constructor)) static void at_start(void) { initialise(); }"
        return [call] * self.unit.has_initialiser

    def _struct(self, struct: Struct, members: list[tuple[Member, str]]) -> list[str]:
        lines, end = [], 0
        for member, name in members:
            if member.offset > end:
                lines.append(f"uint8_t _{end}[{member.offset - end}];")
            inner = member.type
            while isinstance(inner, ArrayOf):
                name, inner = f"{name}[{inner.count}]", inner.element
            kind = self.struct_name(inner) if isinstance(inner, Struct) else _TYPES[cell_of(inner)]
            lines.append(f"{kind} {name};")
            end = member.offset + member.type.size
        if struct.size > end and struct is not self.unit.globals:
            lines.append(f"uint8_t _{end}[{struct.size - end}];")
        return [
            "typedef struct {",
            *(INDENT + each for each in lines),
            f"}} {self.struct_name(struct)};",
        ]

    def constant(self, named: Named) -> str:
        return f"enum {{ {named.name} = {named.word} }};"

    def _signature(self, routine: Routine) -> str:
        parameters = ["int32_t sp"] * routine.needs_stack
        parameters += [
            f"{_type(each)} {self._addresses.get(each, each.name)}" for each in routine.parameters
        ]
        result = "void" if routine.result is None else _type(routine.result)
        storage = "" if _is_function(routine) else "static "
        return f"{storage}{result} {_name(routine)}({', '.join(parameters) or 'void'})"

    def views_among(self, bases: list[Var], definition: Definition) -> set[Var]:
        """A C pointer forgets an address's high bits, so only some variables can be one."""
        statements, uses = list(descend(definition.body)), Counter(bases)
        reads = Counter(variable for each in statements for variable in read_by(each))
        values: dict[Var, list[Expr | None]] = defaultdict(list)
        for each in statements:
            if variable := each.variable if isinstance(each, Declare) else assigned(each):
                values[variable].append(getattr(each, "value", None))

        def is_lossless(variable: Var) -> bool:
            if variable in definition.routine.parameters:
                return not values[variable]
            is_place = all(isinstance(each, Field | Element | None) for each in values[variable])
            return variable.in_frame or is_place or reads[variable] == uses[variable]

        return set(filter(is_lossless, uses))

    def function(self, definition: Definition) -> list[str]:
        taken = Namespace((each.name for each in variables_of(definition.body)), self.namespace)
        taken = Namespace((each.name for each in definition.routine.parameters), taken)
        views = []
        for parameter in filter(self.viewed.__contains__, definition.routine.parameters):
            name = self._addresses[parameter] = taken.claim(f"{parameter.name}_at")
            views.append(Declare(parameter, Var(name)))
        body = self.indented((*views, *definition.body))
        return [f"{self._signature(definition.routine)} {{", *body, "}"]

    def _declaration(self, variable: Var) -> str:
        if variable not in self.viewed:
            return f"{_type(variable)} {variable.name}"
        target = variable.points_to
        kind = self.struct_name(target) if isinstance(target, Struct) else "float"
        return f"{kind} *{variable.name}"

    def _value_for(self, variable: Var, value: Expr) -> str:
        return (
            self._pointer(value, variable.points_to)
            if variable in self.viewed
            else self.text(value)
        )

    def called(self, routine: Routine, operands: tuple[Expr, ...]) -> Code:
        return self.applied(_name(routine), *operands)

    def indented(self, body: Body) -> list[str]:
        """The statement that starts a loop's counter goes in its `for`."""
        lines: list[str] = []
        for index, statement in enumerate(body):
            if _starts_loop(body, index - 1):
                assert isinstance(statement, Loop)
                lines += self._loop(statement, self.statement(body[index - 1])[0])
            elif not _starts_loop(body, index):
                lines += self.statement(statement)
        return [INDENT + line for line in lines]

    def _block(self, head: str, body: Body, tail: str = "}") -> list[str]:
        return [f"{head} {{", *self.indented(body), tail]

    def statement(self, statement: Statement) -> list[str]:
        match statement:
            case Declare(variable, value):
                return [
                    self._declaration(variable)
                    + (f" = {self._value_for(variable, value)};" if value else ";")
                ]
            case Assign():
                return [f"{self._assignment(statement)};"]
            case Evaluate(value):
                return [f"{self.text(value)};"]
            case Return(value):
                return [f"return {self.text(value)};" if value else "return;"]
            case If():
                return self._if(statement)
            case Switch():
                return self._switch(statement)
            case Loop():
                return self._loop(statement, ";")
            case Count(counter, start, stop, stride, body):
                name, (compare, step) = counter.name, ("<", "++") if stride > 0 else (">", "--")
                limit = self.code(stop).at(Level.SUM)
                head = (
                    f"int32_t {name} = {self.text(start)}; {name} {compare} {limit}; {name}{step}"
                )
                return self._block(f"for ({head})", body)
        return ["break;" if isinstance(statement, Break) else "continue;"]

    def _assignment(self, statement: Assign) -> str:
        if isinstance(variable := statement.target, Var) and variable in self.viewed:
            return f"{variable.name} = {self._value_for(variable, statement.value)}"
        target = self.text(statement.target)
        match compound_form(statement):
            case Op.ADD | Op.SUB as op, operand if operand == ONE:
                return target + 2 * INFIX[op][0]
            case op, operand:
                spelled = self.mask(operand) if op in MASKS else self.code(operand)
                return f"{target} {INFIX[op][0]}= {spelled.text}"
        return f"{target} = {self.text(statement.value)}"

    def _if(self, statement: If) -> list[str]:
        chain, otherwise = else_if_chain(statement)
        match chain, otherwise:
            case [If(test, [Break() | Continue() | Return(None | Const() | Var()) as jump])], ():
                return [f"if ({self.text(test)}) {self.statement(jump)[0]}"]
        lines: list[str] = []
        for link in chain:
            lines[-1:] = self._block(
                f"{'} else ' if lines else ''}if ({self.text(link.value)})", link.then
            )
        return lines[:-1] + self._block("} else", otherwise) if otherwise else lines

    def _switch(self, switch: Switch) -> list[str]:
        if Break() in descend((switch,), into_loops=False):
            return self._switch_as_ifs(switch)
        lines = [f"switch ({self.text(switch.value)}) {{"]
        for values, arm in zip((*switch.cases, ()), switch.arms, strict=True):
            labels = " ".join(f"case {self.integer(value).text}:" for value in values) or "default:"
            ended = (*arm, Break()) if falls_through(arm) else arm
            if any(isinstance(each, Declare) for each in arm):
                lines += self._block(labels, ended)
            elif arm or values:
                lines += [labels, *self.indented(ended)]
        return [*lines, "}"]

    def _switch_as_ifs(self, switch: Switch) -> list[str]:
        """In C's `switch`, `break` would not leave the loop."""
        subject = switch.value if isinstance(switch.value, Var) else Var("selector")
        chain = switch.arms[-1]
        for values, arm in reversed(list(zip(switch.cases, switch.arms, strict=False))):
            test = logical(Form.OR, *(operation(Op.EQ, subject, Const(value)) for value in values))
            chain = (If(test, arm, chain),)
        if subject is switch.value:
            return [line.removeprefix(INDENT) for line in self.indented(chain)]
        return ["{", *self.indented((Declare(subject, switch.value), *chain)), "}"]

    def _loop(self, loop: Loop, start: str) -> list[str]:
        test = self.text(loop.value) if loop.value else "1"
        if _has_for_step(loop):
            steps = ", ".join(self.statement(each)[0].removesuffix(";") for each in loop.step)
            return self._block(f"for ({start} {test}; {steps})", loop.body)
        if not loop.value and (again := exit_test(loop.step)):
            return self._block("do", loop.body, f"}} while ({self.text(again)});")
        return self._block(f"while ({test})", with_step_inline(loop))

    def integer(self, word: int) -> Code:
        return Code("INT32_MIN") if word == -(1 << 31) else super().integer(word)

    def float_literal(self, digits: str, value: float) -> Code:
        return Code(f"{digits}f", Level.UNARY if digits.startswith("-") else Level.ATOM)

    def _cast(self, name: str, operand: Code) -> Code:
        return Code(f"({name}){operand.at(Level.UNARY)}", Level.UNARY)

    def operation(self, op: Op | Form, operands: tuple[Expr, ...]) -> Code:
        if op in _CASTS:
            return self._cast(_CASTS[op], self.code(operands[0]))
        if op is Form.SELECT and operands[1:] == (ONE, ZERO):
            return self.code(operands[0])
        if op is Form.SELECT:
            test, one, two = (self.code(each).at(Level.OR) for each in operands)
            return Code(f"{test} ? {one} : {two}", Level.SELECT)
        if op is Form.WORDS:
            return self.applied("WORDS", *operands) if operands else Code("NO_WORDS")
        if op in UNSIGNED_BRANCHES or op is Op.RSHU:
            left, right = self.infix_operands(op, operands)
            unsigned = self.infix(op, operands, self._cast("uint32_t", left), right)
            return self._cast("int32_t", unsigned) if op is Op.RSHU else unsigned
        return super().operation(op, operands)

    def code(self, expr: Expr) -> Code:
        if isinstance(expr, Var) and expr in self.viewed:
            return Code(self._addresses.get(expr) or f"ADDRESS(*{expr.name})")
        return super().code(expr)

    def memory(self, expr: Load | Field | Element) -> Code:
        if not isinstance(expr, Load):
            return Code(f"ADDRESS({self._path(expr)})")
        if isinstance(expr.address, Field | Element):
            return Code(self._path(expr.address))
        return self.applied(expr.cell.upper(), expr.address)

    def _path(self, place: Field | Element) -> str:
        base = place.base
        inner = self._path(base) if isinstance(base, Field | Element) else None
        if isinstance(place, Field):
            name = self.member_name(place)
            return f"{inner}.{name}" if inner else f"{self._pointer(base, place.struct)}->{name}"
        array = base.type if isinstance(base, Field | Element) else FLOATS
        assert isinstance(array, ArrayOf)
        items, index = inner or self._pointer(base, FLOATS), self.text(place.index)
        # An index that may leave its array must have its address masked.
        is_inside = within(value_range(place.index, self.ranges), (0, array.count - 1))
        return f"{items}[{index}]" if is_inside else f"ITEM({items}, {index})"

    def _pointer(self, address: Expr, target: DataType | None) -> str:
        if target is self.unit.globals:
            return "G"
        if not isinstance(address, Load) and self.is_view_of(address, target):
            if isinstance(address, Field | Element):
                return "&" * isinstance(target, Struct) + self._path(address)
            return super().code(address).text
        if not isinstance(target, Struct):
            return f"FLOATS({self.text(address)})"
        text = f"AS({self.struct_name(target)}, {self.text(address)})"
        names = self._global_chain(address)
        if not names or not isinstance(address, Load) or not self.is_view_of(address, target):
            return text
        if address not in self._pointers:
            self._pointers[address] = self.namespace.claim("_".join(names).upper()), text
        return self._pointers[address][0]

    def _global_chain(self, expr: Expr) -> list[str]:
        match expr:
            case Load(address):
                return self._global_chain(address)
            case Field(base, struct, member):
                outer = ["G"] if struct is self.unit.globals else self._global_chain(base)
                return outer and [*outer, member.name]
        return []


def _is_function(routine: Routine) -> bool:
    return routine.entry is not None and routine.entry >= 0


def _name(routine: Routine) -> str:
    """A game has its own strlen and rand, which must not meet the C library's."""
    return f"qvm_{routine.name}" if _is_function(routine) else routine.name


def _type(variable: Var) -> str:
    return "float" if variable.is_float else "int32_t"


def _has_for_step(loop: Loop) -> bool:
    return bool(loop.step) and all(isinstance(each, Assign) for each in loop.step)


def _starts_loop(body: Body, index: int) -> bool:
    match body[index : index + 2] if index >= 0 else ():
        case [Assign(counter, _), Loop() as loop] if _has_for_step(loop):
            return counter is assigned(loop.step[0])
        case [Declare(counter, value), Loop() as loop] if value and _has_for_step(loop):
            return counter is assigned(loop.step[0]) and counter not in variables_of(
                body[index + 2 :]
            )
    return False
