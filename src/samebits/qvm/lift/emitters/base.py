"""What the three languages share: operators and their parentheses, calls, views and blocks."""

import math
import re
from abc import ABC, abstractmethod
from collections import defaultdict
from enum import IntEnum
from pathlib import PurePath
from textwrap import wrap
from typing import ClassVar, NamedTuple

from samebits.bits import format_number, from_word
from samebits.decompile.layouts import ArrayOf, DataType, Member, Pointer, Struct
from samebits.qvm.lift.emitters.text import INDENT, WIDTH, comment_text, runtime_for, wrapped
from samebits.qvm.lift.form import helpers
from samebits.qvm.lift.form.algebra import Range, value_range, within
from samebits.qvm.lift.form.expressions import (
    FLOATS,
    Call,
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
    is_safe_divisor,
)
from samebits.qvm.lift.form.statements import (
    Assign,
    Body,
    Count,
    Definition,
    Statement,
    descend,
)
from samebits.qvm.lift.meaning.naming import Namespace, camel_case
from samebits.qvm.lift.meaning.places import viewed_as
from samebits.qvm.lift.meaning.typed import words
from samebits.qvm.lift.units import Unit, nodes
from samebits.qvm.opcodes import WORD_MASK, Op


class Level(IntEnum):
    """The languages rank the bit operators differently, so those are always in parentheses."""

    SELECT = 0
    OR = 1
    AND = 2
    NOT = 3
    BITS = 4
    COMPARISON = 5
    SUM = 6
    PRODUCT = 7
    UNARY = 8
    ATOM = 9


class Code(NamedTuple):
    text: str
    level: Level = Level.ATOM

    def at(self, level: int) -> str:
        return self.text if self.level >= level else f"({self.text})"


_SPELLINGS = {
    Level.COMPARISON: "EQ == NE != LTI < LEI <= GTI > GEI >= LTU < LEU <= GTU > GEU >= "
    "EQF == NEF != LTF < LEF <= GTF > GEF >=",
    Level.BITS: "BAND & BOR | BXOR ^ LSH << RSHI >> RSHU >>",
    Level.SUM: "ADD + SUB - ADDF + SUBF -",
    Level.PRODUCT: "MULI * DIVI / MODI % DIVU / MODU % MULF * DIVF /",
}
INFIX: dict[Op | Form, tuple[str, Level]] = {
    Op[name]: (symbol, level)
    for level, listed in _SPELLINGS.items()
    for name, symbol in zip(listed.split()[::2], listed.split()[1::2], strict=True)
}
SHIFTS = frozenset({Op.LSH, Op.RSHI, Op.RSHU})
MASKS = frozenset({Op.BAND, Op.BOR, Op.BXOR})
_FUNCTIONS: dict[Op | Form, str] = {
    Op.CVFI: "to_int",
    Form.BITS: "bits",
    Form.FLOAT: "from_bits",
    Op.DIVI: "quotient",
    Op.MODI: "modulo",
    Op.DIVU: "unsigned_quotient",
    Op.MODU: "unsigned_modulo",
}
_MEMBER_RESERVED = ("address", "view", "size")
_STACK_RANGE = (0, 1 << 30)


class Emitter(ABC):
    suffix: ClassVar[str]
    comment: ClassVar[str] = "//"
    complement: ClassVar[str] = "~"
    logic: ClassVar[dict[Op | Form, str]] = {Form.AND: "&&", Form.OR: "||"}
    gap: ClassVar[list[str]] = [""]
    preamble: ClassVar[str] = ""
    exactness: ClassVar[str]
    """What the header says about keeping the results exact."""

    def __init__(self, unit: Unit) -> None:
        self.unit = unit
        self.namespace = Namespace(outer=unit.namespace)
        self.members: dict[Struct, dict[Member, str]] = defaultdict(dict)
        """Those that the code uses."""
        self.constants: dict[Named, None] = {}
        self.ranges: dict[Expr, Range] = {helpers.STACK_POINTER: _STACK_RANGE}
        self.viewed: set[Var] = set()
        """The variables of this function that are typed pointers, and not plain addresses."""
        self._struct_names: dict[Struct, str] = {unit.globals: "Globals"}
        self._member_names: dict[Struct, Namespace] = defaultdict(
            lambda: Namespace(_MEMBER_RESERVED)
        )

    def source(self) -> str:
        definitions = self.unit.support + self.unit.functions
        functions = [self._function(each) for each in definitions]
        constants = [
            self.constant(each)
            + (f"  {self.comment} {comment_text(each.note)}" if each.note else "")
            for each in sorted(self.constants, key=lambda each: each.word)
        ]
        paragraphs = [*self.declarations(), constants, *functions, self.epilogue()]
        code = "\n".join(line for each in paragraphs if each for line in (*each, *self.gap))
        image = self.unit.image
        runtime = runtime_for(
            code + (" enter" if self.unit.is_metered else ""),
            self.suffix,
            memory_size=hex(image.memory_size()),
            stack_top=hex(image.entry_stack_pointer()),
            stack_floor=hex(image.stack_floor()),
            **self.runtime_values(),
        )
        return f"{self._header()}\n{self.preamble}{runtime}{code}".rstrip() + "\n"

    def runtime_values(self) -> dict[str, object]:
        """For the placeholders that only this language's runtime has."""
        return {}

    def epilogue(self) -> list[str]:
        return []

    def _header(self) -> str:
        image = self.unit.image
        # Python would take "coding:" in a file name on the first two lines for a directive.
        lines = [
            "Lifted by samebits, under its default profile, from the QVM with the sha256",
            image.sha256,
            f"({comment_text(PurePath(image.name).name)[: WIDTH - 6]}).",
            "",
            *self.exactness.splitlines(),
        ]
        return "".join(f"{self.comment} {line}".rstrip() + "\n" for line in lines)

    def _function(self, definition: Definition) -> list[str]:
        bases = (node.base for node in nodes(definition.body) if isinstance(node, Field | Element))
        self.viewed = self.views_among(
            [each for each in bases if isinstance(each, Var)], definition
        )
        for statement in descend(definition.body):
            if isinstance(statement, Count):
                self.ranges[statement.counter] = self._counted(statement)
        self.ranges.update(
            {n: _STACK_RANGE for n in nodes(definition.body) if isinstance(n, Var) and n.in_frame}
        )
        text = comment_text(" ".join(definition.comments))
        comments = [f"{self.comment} {comment_text(line)}" for line in wrap(text, WIDTH - 3)]
        lines = self.function(definition)
        is_python = self.suffix == ".py"
        return comments + [
            piece for line in lines for piece in wrapped(line, only_in_brackets=is_python)
        ]

    def _counted(self, loop: Count) -> Range:
        (low, high), stop = (value_range(each, self.ranges) for each in (loop.start, loop.stop))
        if loop.stride > 0:
            return low, max(low, stop[1] - 1)
        return min(high, stop[0] + 1), high

    def views_among(self, bases: list[Var], definition: Definition) -> set[Var]:
        """`bases` has a variable once for each field or element of it that the function uses."""
        return set(bases)

    @abstractmethod
    def declarations(self) -> list[list[str]]:
        """The paragraphs that the functions, which have been written by now, need before them."""

    @abstractmethod
    def constant(self, named: Named) -> str: ...

    @abstractmethod
    def function(self, definition: Definition) -> list[str]: ...

    @abstractmethod
    def statement(self, statement: Statement) -> list[str]: ...

    @abstractmethod
    def float_literal(self, digits: str, value: float) -> Code: ...

    @abstractmethod
    def memory(self, expr: Load | Field | Element) -> Code:
        """A load, or the address of a place."""

    def indented(self, body: Body) -> list[str]:
        return [INDENT + line for statement in body for line in self.statement(statement)]

    def text(self, expr: Expr) -> str:
        return self.code(expr).text

    def code(self, expr: Expr) -> Code:
        match expr:
            case Const(word, True):
                return self._float(word & WORD_MASK)
            case Const(word):
                return self.integer(word)
            case Var():
                return Code(expr.name)
            case Named():
                self.constants[expr] = None
                return Code(expr.name)
            case Call(routine, operands):
                return self.call(routine, operands)
            case Operation(op, operands):
                return self.operation(op, operands)
        assert isinstance(expr, Load | Field | Element)
        return self.memory(expr)

    def _float(self, word: int) -> Code:
        value = from_word(word, "f32")
        if not math.isfinite(value):
            return Code(f"from_bits({self.mask(Const(word - (word >> 31 << 32))).text})")
        return self.float_literal(format_number(value), value)

    def integer(self, word: int) -> Code:
        return Code(str(word), Level.UNARY if word < 0 else Level.ATOM)

    def mask(self, expr: Expr) -> Code:
        """An operand of a bit operation."""
        if not isinstance(expr, Const) or expr.word == -1:
            return self.code(expr)
        word = ~expr.word if expr.word < 0 else expr.word
        digits = hex(word) if word > 9 else str(word)
        return Code(self.complement + digits, Level.UNARY) if expr.word < 0 else Code(digits)

    def operation(self, op: Op | Form, operands: tuple[Expr, ...]) -> Code:
        """Where the languages agree. Each handles its own operations first."""
        if op in (Form.AND, Form.OR):
            listed = (self.code(each).at(Level.NOT) for each in operands)
            return Code(
                f" {self.logic[op]} ".join(listed), Level.AND if op is Form.AND else Level.OR
            )
        if op in (Op.NEGI, Op.NEGF, Op.BCOM, Form.NOT):
            symbol = self.complement if op is Op.BCOM else "!" if op is Form.NOT else "-"
            return Code(symbol + self.code(operands[0]).at(Level.ATOM), Level.UNARY)
        if op in _FUNCTIONS and not (
            op in (Op.DIVI, Op.MODI) and self.divides_natively(operands[1])
        ):
            return self.applied(_FUNCTIONS[op], *operands)
        return self.infix(op, operands, *self.infix_operands(op, operands))

    def divides_natively(self, divisor: Expr) -> bool:
        return is_safe_divisor(divisor)

    def infix_operands(self, op: Op | Form, operands: tuple[Expr, ...]) -> tuple[Code, Code]:
        left, right = operands
        if op in SHIFTS:
            return self.code(left), self.shift_count(right)
        spell = self.mask if op in MASKS else self.code
        return spell(left), spell(right)

    def shift_count(self, count: Expr) -> Code:
        if isinstance(count, Const):
            return Code(str(count.word & 31))
        is_small = within(value_range(count, self.ranges), (0, 31))
        return (
            self.code(count)
            if is_small
            else Code(f"{self.code(count).at(Level.UNARY)} & 31", Level.BITS)
        )

    def infix(self, op: Op | Form, operands: tuple[Expr, ...], left: Code, right: Code) -> Code:
        symbol, level = INFIX[op]
        if level is Level.BITS:
            is_chain = op in MASKS and isinstance(operands[0], Operation) and operands[0].op is op
            first = left.text if is_chain else left.at(Level.UNARY)
            return Code(f"{first} {symbol} {right.at(Level.UNARY)}", level)
        return Code(f"{left.at(max(level, Level.SUM))} {symbol} {right.at(level + 1)}", level)

    def applied(self, name: str, *operands: Expr) -> Code:
        return Code(f"{name}({', '.join(map(self.text, operands))})")

    def call(self, routine: Routine, operands: tuple[Expr, ...]) -> Code:
        if routine.arguments_on_stack:
            operands = (Call(helpers.PUSH, (helpers.STACK_POINTER, words(operands))),)
        else:
            unused = routine.parameters[len(operands) :]
            operands += tuple(Const(0, parameter.is_float) for parameter in unused)
            operands = (helpers.STACK_POINTER, *operands) if routine.needs_stack else operands
        return self.called(routine, operands)

    def called(self, routine: Routine, operands: tuple[Expr, ...]) -> Code:
        return self.applied(routine.name, *operands)

    def struct_name(self, struct: Struct) -> str:
        if struct not in self._struct_names:
            self._struct_names[struct] = self.namespace.claim(camel_case(struct.name))
        self.members.setdefault(struct, {})
        return self._struct_names[struct]

    def member_name(self, field: Field) -> str:
        names, member = self.members[field.struct], field.member
        if member not in names:
            # C's macros start with a capital, and Rust's setters with set_.
            wanted = re.sub("^[^a-z]+", lambda start: start[0].lower(), member.name)
            wanted = re.sub("^[^a-z0-9]*(?=set[^a-zA-Z0-9])", "m_", wanted)
            names[member] = self._member_names[field.struct].claim(wanted)
            if isinstance(inner := viewed_as(stored_type(member.type)), Struct):
                self.struct_name(inner)
        return names[member]

    def structs(self) -> list[tuple[Struct, list[tuple[Member, str]]]]:
        """Each before those that hold it, with the members that are used."""
        return [
            (struct, sorted(self.members[struct].items(), key=lambda item: item[0].offset))
            for struct in sorted(self.members, key=_depth)
        ]

    def is_view_of(self, expr: Expr, target: DataType | None) -> bool:
        own = self.own_view(expr)
        is_floats = isinstance(own, ArrayOf) and own.element == FLOATS.element
        return is_floats if target is FLOATS else own is target

    def own_view(self, expr: Expr) -> DataType | None:
        """What `expr` is already, in a language where a pointer knows its type."""
        match expr:
            case Var() if expr in self.viewed:
                return expr.points_to
            case Field() | Element():
                return expr.type
            case Load(Field(type=Pointer(target))) if isinstance(viewed_as(target), Struct):
                return viewed_as(target)
        return None


def stored_type(member: DataType) -> DataType:
    return member.target if isinstance(member, Pointer) else member


def _depth(outer: DataType) -> int:
    if isinstance(outer, Struct):
        return 1 + max((_depth(member.type) for member in outer.members.values()), default=0)
    return _depth(outer.element) if isinstance(outer, ArrayOf) else 0


def compound_form(statement: Assign) -> tuple[Op | Form, Expr] | None:
    """The operator and operand, if this is `x = x op y` and finding `x` calls nothing."""
    match statement.value:
        case Operation(op, (left, right)) if left == statement.target and op in _COMPOUND:
            calls = (node for node in nodes((Assign(Var(), left),)) if isinstance(node, Call))
            return None if any(calls) else (op, right)
    return None


_COMPOUND = {*MASKS, Op.ADD, Op.SUB, Op.MULI, Op.ADDF, Op.SUBF, Op.MULF, Op.DIVF}
