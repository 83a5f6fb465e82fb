"""What all the languages share: the order of a file, operators and parentheses, calls and views.

A view is a pointer that knows its type. In Python, Rust and TypeScript it is an object that holds
an address and has an accessor for each member. C has real pointers into the memory.
"""

import math
import textwrap
from abc import ABC, abstractmethod
from collections.abc import Callable, Collection, Mapping
from copy import copy
from dataclasses import replace
from typing import ClassVar

from samebits.bits import WordType, format_number, from_word
from samebits.decompile.expressions import (
    Access,
    ArrayVariable,
    ElementOf,
    Invocation,
    Item,
    MemberOf,
    Named,
    Part,
    PlainOperation,
    Routine,
    Variable,
    WordList,
    operation,
    word_type,
    words,
)
from samebits.decompile.layouts import (
    FLOATS,
    ArrayOf,
    DataType,
    Struct,
    struct_behind,
    view_name,
)
from samebits.decompile.names import Namespace
from samebits.decompile.ranges import Bounds, limits, unwrapped_range, value_range, within
from samebits.decompile.statements import (
    Assignment,
    Body,
    Comment,
    CountedLoop,
    Definition,
    Statement,
    Unpacking,
    all_nodes,
    assigned,
    descend,
    variables_of,
)
from samebits.emit import float_units, lowering, runtime
from samebits.emit.lowering import HelperRoutine
from samebits.emit.operators import INFIX, MASKS, RING, library_function
from samebits.emit.source_file import Runtime, SourceFile
from samebits.emit.structs import StructTable
from samebits.emit.text import (
    INDENT,
    WIDTH,
    Code,
    Level,
    applied,
    comment_lines,
    comment_text,
    prefixed,
    wrapped,
)
from samebits.ir.build import constant
from samebits.ir.expressions import Const, Expr, Intrinsic, Operation
from samebits.ir.operators import COMPARISONS, CONVERSIONS, SHIFTS, Operator
from samebits.ir.statements import Return
from samebits.ir.types import BOOL, F32, F64, F80, I32, I64, Type
from samebits.support.errors import BadInput

_BIT_CASTS = {I32: "bits", F32: "from_bits", I64: "bits64", F64: "from_bits64"}
_LONG_TABLE = 1000
"""Characters from which a table is simply filled into lines. Choosing breaks is quadratic."""
_STACK_ADDRESSES = (0, 1 << 30)
_LARGEST_MEMORY = 1 << 30
"""In bytes. It is one array, and C's `enum` and JavaScript's bit operators must hold its size."""


class Printer(ABC):
    language: ClassVar[str]
    suffix: ClassVar[str]
    types: ClassVar[Mapping[Type, str]]
    comment = "//"
    complement = "~"
    conjunctions = ("&&", "||")
    truths = ("false", "true")
    infinity = ""
    address_of_view = ""
    """What follows a view to give its address."""
    f80_operators: ClassVar[Collection[Operator]] = ()
    """Those that the language itself has for f80. The runtime's software unit does the others."""
    instructions: ClassVar[Collection[str]] = ("fsin", "fcos")
    """The processors' instructions that its runtime has."""
    blank_lines = 1
    breaks_only_in_brackets = False

    def __init__(self, file: SourceFile) -> None:
        self.file = file
        self.namespace = Namespace(outer=file.namespace)
        self.structs = StructTable(self.namespace, file.globals)
        self.address_type = file.memory.address_type if file.memory else I32
        self.ranges: dict[Expr, Bounds] = {}
        self._constants: dict[Named | ArrayVariable, None] = {}
        self._formulas: dict[HelperRoutine, None] = {}
        self.definition = Definition(Routine(""), ())
        """The one being printed, of which the next two also speak."""
        self.viewed: set[Variable] = set()
        """Its variables that are views, and not plain addresses."""
        self.changed: set[Variable | None] = set()
        """Its variables that are assigned after they are declared."""

    # What each language provides.

    @abstractmethod
    def declarations(self) -> list[list[str]]:
        """The paragraphs that the functions, which have been printed by now, need before them."""

    @abstractmethod
    def constant(self, variable: Variable, value: str) -> str: ...

    @abstractmethod
    def function(self, definition: Definition) -> list[str]: ...

    @abstractmethod
    def statement(self, statement: Statement) -> list[str]: ...

    @abstractmethod
    def number(self, digits: str, kind: Type) -> Code:
        """A literal. A float's digits read back to its value when they are read as `kind`."""

    @abstractmethod
    def unsigned(self, expr: Expr) -> Code: ...

    @abstractmethod
    def arithmetic(self, expr: Operation) -> Code:
        """On floats, or on 32 or 64 bits with any divisor or count an ordinary one."""

    @abstractmethod
    def conversion(self, expr: Operation) -> Code:
        """But for a bit cast. A float that becomes an integer is known to fit."""

    @abstractmethod
    def selection(self, expr: Operation) -> Code: ...

    @abstractmethod
    def library(self, name: str, operands: tuple[Expr, ...], kind: Type) -> Code: ...

    @abstractmethod
    def signed(self, unsigned: Code, kind: Type) -> Code: ...

    @abstractmethod
    def memory(self, expr: Access | Part) -> Code:
        """A load, or the address of a member or element."""

    def preamble(self) -> str:
        return ""

    def epilogue(self) -> list[str]:
        return []

    def runtime_values(self) -> dict[str, str]:
        return {}

    # The file.

    def source(self) -> str:
        functions = [self._function(each) for each in self.file.definitions]
        formulas: dict[HelperRoutine, list[str]] = {}
        while pending := [each for each in self._formulas if each not in formulas]:
            formulas[pending[0]] = self._function(pending[0].definition)
        constants = sorted(
            self._constants, key=lambda c: c.value.word if isinstance(c, Named) else 0
        )
        defined = [line for each in constants for line in self._constant(each)]
        paragraphs = [*self.declarations(), defined, *formulas.values(), *functions]
        gap = "\n" * (self.blank_lines + 1)
        code = gap.join("\n".join(each) for each in (*paragraphs, self.epilogue()) if each)
        header = [f"{self.comment} {comment_text(line)}".rstrip() for line in self.file.header]
        sections = runtime.sections_for(code, self.suffix, self._runtime()).strip("\n")
        top = "\n\n".join(filter(None, ["\n".join(header), self.preamble(), sections]))
        return f"{top}{gap}{code}".strip() + "\n"

    def _runtime(self) -> Runtime:
        given, space = self.file.runtime or Runtime(), self.file.memory
        values = {**given.values, **self.runtime_values(), "prefix": self.file.c_prefix}
        if "imports" not in given.options:
            given = replace(given, options=given.options | {"standalone"})
        if not space:
            return replace(given, values=values)
        if space.size > _LARGEST_MEMORY:
            raise self.refusal(f"a memory of {space.size:,} bytes")
        values |= {
            "memory_size": hex(space.size),
            "base": self.mask(constant(space.base, space.address_type)).text,
            "address": self.types[space.address_type],
            "bits": str(space.address_type.bits),
        }
        options = {space.bad_address.value, space.byte_order, space.address_type.label}
        return replace(given, values=values, options=given.options | options)

    def _constant(self, named: Named | ArrayVariable) -> list[str]:
        if isinstance(named, ArrayVariable):
            values = ", ".join(map(self.text, named.values or ()))
            if len(values) < _LONG_TABLE:
                return self._wrapped([self.constant(named, values)])
            lines = textwrap.wrap(values, WIDTH, initial_indent=INDENT, subsequent_indent=INDENT)
            return self.constant(named, "\n".join(["", *lines, ""])).splitlines()
        note = f"  {self.comment} {comment_text(named.note)}" if named.note else ""
        return [self.constant(Variable(named.type, named.name), self.text(named.value)) + note]

    def _function(self, definition: Definition) -> list[str]:
        # Structuring may use one statement in several places, and the last must be told from them.
        body = (*definition.body[:-1], *map(copy, definition.body[-1:]))
        definition = replace(definition, body=body)
        self.definition, nodes = definition, all_nodes(definition.body)
        bases = [n.base for n in nodes if isinstance(n, Part) and isinstance(n.base, Variable)]
        for call in (node for node in nodes if isinstance(node, Invocation)):
            pairs = zip(call.operands, call.routine.parameters, strict=False)
            bases += [given for given, to in pairs if to.is_view and isinstance(given, Variable)]
        self.viewed = self.views_among(bases) | {
            v for v in definition.routine.parameters if v.is_view
        }
        self.changed = set()
        for statement in descend(definition.body):
            if isinstance(statement, Assignment):
                self.changed.add(assigned(statement))
            elif isinstance(statement, Unpacking) and not statement.declares:
                self.changed.update(statement.targets)
        if self.file.stack_pointer:
            in_frame = [node for node in nodes if isinstance(node, Variable) and node.in_frame]
            self.ranges = dict.fromkeys([self.file.stack_pointer, *in_frame], _STACK_ADDRESSES)
        above = [line for text in definition.comments for line in comment_lines(self.comment, text)]
        return above + self._wrapped(self.function(definition))

    def _wrapped(self, lines: list[str]) -> list[str]:
        only = self.breaks_only_in_brackets
        return [bit for line in lines for bit in wrapped(line, self.comment, only_in_brackets=only)]

    def parameters(self, routine: Routine) -> list[Variable]:
        stack = self.file.stack_pointer
        return [stack, *routine.parameters] if stack and routine.needs_stack else routine.parameters

    def parameters_to_view(self) -> list[Variable]:
        """Those that arrive as an address, and are used as a view."""
        parameters = self.definition.routine.parameters
        return [each for each in parameters if each in self.viewed and not each.is_view]

    def local_namespace(self) -> Namespace:
        own = (*self.definition.routine.parameters, *variables_of(self.definition.body))
        return Namespace((each.name for each in own), self.namespace)

    def type_name(self, kind: Type) -> str:
        if kind not in self.types:
            raise self.refusal(f"the type {kind.label}")
        return self.types[kind]

    def refusal(self, what: str) -> BadInput:
        name = self.definition.routine.name
        return BadInput(f"{name} needs {what}, which cannot be written exactly in {self.language}")

    # Statements.

    def indented(self, body: Body) -> list[str]:
        return [INDENT + line for statement in body for line in self.lines(statement)]

    def lines(self, statement: Statement) -> list[str]:
        if isinstance(statement, Comment):
            return comment_lines(self.comment, statement.text)
        if isinstance(statement, CountedLoop):
            low, high = value_range(statement.start, self.ranges)
            stop = value_range(statement.stop, self.ranges)
            rising, falling = (low, max(low, stop[1] - 1)), (min(high, stop[0] + 1), high)
            self.ranges[statement.counter] = rising if statement.stride > 0 else falling
        return self.statement(statement)

    def value_for(self, variable: Variable, value: Expr) -> Code:
        """As that variable, or that result of the function, holds it."""
        if variable in self.viewed:
            return Code(self.view(value, variable.points_to))
        return self.unsigned(value) if variable.is_unsigned else self.code(value)

    def results(self, statement: Return) -> list[Code]:
        return list(map(self.value_for, self.definition.routine.results, statement.values))

    # Expressions.

    def text(self, expr: Expr) -> str:
        return self.code(expr).text

    def code(self, expr: Expr) -> Code:
        match expr:
            case Variable():
                return self.variable(expr)
            case Const():
                return self.literal(expr)
            case Operation():
                return self.operation(expr)
            case Access() | MemberOf() | ElementOf():
                if expr.type is F80:
                    raise self.refusal("an f80 in memory")
                return self.memory(expr)
            case Named():
                self._constants[expr] = None
                return Code(expr.name)
            case Invocation():
                return self.call(expr)
            case Item(array, index):
                return Code(f"{self.text(array)}[{self.index(index)}]")
            case WordList(operands):
                return self.word_list(list(map(self.text, operands)))
        assert isinstance(expr, Intrinsic)
        if expr.name == lowering.OWN_NAN:
            return self.code(lowering.with_own_nan(*expr.operands))
        if modelled := float_units.instruction(expr, self.instructions):
            return self.code(modelled)
        if not (name := library_function(expr)):
            raise self.refusal(f"the function {expr.name}")
        return self.library(name, expr.operands, expr.type)

    def variable(self, variable: Variable) -> Code:
        if isinstance(variable, ArrayVariable) and variable.values is not None:
            self._constants[variable] = None
        if variable in self.viewed:
            return Code(variable.name + self.address_of_view)
        name = Code(variable.name)
        return self.signed(name, variable.type) if variable.is_unsigned else name

    def index(self, index: Expr) -> str:
        return self.text(index)

    def word_list(self, items: list[str]) -> Code:
        return Code(f"[{', '.join(items)}]")

    def literal(self, value: Const) -> Code:
        kind = value.type
        if kind is BOOL:
            return Code(self.truths[value.word])
        if not kind.is_float:
            return self.number(str(value.signed), kind)
        if kind is F80:
            if not (spelled := float_units.f80_literal(value)):
                raise self.refusal("an f80 constant beyond the range of binary64")
            return self.code(spelled)
        word_name: WordType = "f32" if kind is F32 else "f64"
        number = from_word(value.word, word_name)
        if math.isnan(number):
            return applied(_BIT_CASTS[kind], self.mask(Const(value.word, word_type(kind))).text)
        if math.isinf(number):
            size = Code(self.infinity.format(self.types[kind]))
            return size if number > 0 else prefixed("-", size)
        # The fewest digits would spell 2 ** 31 as 2147483600.
        is_whole = number.is_integer() and abs(number) <= 1 << 64
        return self.number(repr(number) if is_whole else format_number(number, word_name), kind)

    def mask(self, expr: Expr) -> Code:
        """An operand of a bit operation, which as a constant reads best in hexadecimal."""
        if not isinstance(expr, Const) or expr.signed == -1:
            return self.code(expr)
        size = ~expr.signed if expr.signed < 0 else expr.signed
        digits = self.number(hex(size) if size > 9 else str(size), expr.type)
        return prefixed(self.complement, digits) if expr.signed < 0 else digits

    def operation(self, expr: Operation) -> Code:
        op, first = expr.op, expr.operands[0]
        self.type_name(expr.type)
        if simpler := float_units.in_software(expr, self.f80_operators) or self.lowered(expr):
            return self.code(simpler)
        if op is Operator.SELECT:
            return self.selection(expr)
        if first.type is BOOL:
            return self.logic(expr)
        if op in COMPARISONS:
            spell = self.unsigned if op in lowering.UNSIGNED_COMPARISONS else self.code
            return self.infix(expr, *map(spell, expr.operands))
        if op is Operator.BITCAST:
            return applied(_BIT_CASTS[expr.type], self.text(first))
        if op in CONVERSIONS:
            return self.conversion(expr)
        if name := library_function(expr):
            return self.library(name, expr.operands, expr.type)
        return self.arithmetic(expr)

    def lowered(self, expr: Operation) -> Expr | None:
        return lowering.lowered(expr, self.ranges)

    def logic(self, expr: Operation) -> Code:
        if expr.op is Operator.NOT:
            return prefixed("!", self.code(expr.operands[0]))
        if expr.op in (Operator.AND, Operator.OR):
            word, level = (0, Level.AND) if expr.op is Operator.AND else (1, Level.OR)
            listed = (self.code(each).at(Level.NOT) for each in expr.operands)
            return Code(f" {self.conjunctions[word]} ".join(listed), level)
        relation = operation(Operator.EQ if expr.op is Operator.EQ else Operator.NE, *expr.operands)
        return self.infix(relation, *(Code(self.code(e).at(Level.ATOM)) for e in expr.operands))

    def plain(self, expr: Operation, spell: Callable[[Expr], Code] | None = None) -> Code:
        """The language's own operator, with each operand but a shift's count through `spell`."""
        op, spell = expr.op, spell or self.code
        codes = [
            self.mask(each) if op in MASKS and isinstance(each, Const) else spell(each)
            for each in expr.operands[: 1 if op in SHIFTS else 2]
        ]
        if op in SHIFTS:
            return self.infix(expr, codes[0], self.shift_count(expr))
        if len(codes) == 2:
            return self.infix(expr, *codes)
        return prefixed(self.complement if op is Operator.NOT else "-", codes[0])

    def shift_count(self, shift: Operation) -> Code:
        """Without a mask that the count's bounds show to do nothing."""
        match shift.operands[1]:
            case Operation(Operator.AND, (count, Const(mask))) if mask == shift.type.bits - 1:
                if within(value_range(count, self.ranges), (0, mask)):
                    return self.code(count)
        return self.code(shift.operands[1])

    def infix(self, expr: Operation, left: Code, right: Code) -> Code:
        symbol, level = self.symbol(expr), INFIX[expr.op][1]
        if level is not Level.BITS:
            return Code(f"{left.at(max(level, Level.SUM))} {symbol} {right.at(level + 1)}", level)
        first = expr.operands[0]
        is_chain = expr.op in MASKS and isinstance(first, Operation) and first.op is expr.op
        start = left.text if is_chain else left.at(Level.UNARY)
        return Code(f"{start} {symbol} {right.at(Level.UNARY)}", level)

    def symbol(self, expr: Operation) -> str:
        return INFIX[expr.op][0]

    def fits(self, expr: Expr) -> bool:
        """Whether the exact result of its last operation is sure to need no wrapping."""
        is_promised = isinstance(expr, PlainOperation) and expr.op not in SHIFTS
        return is_promised or within(unwrapped_range(expr, self.ranges), limits(expr.type))

    def is_natural(self, expr: Expr) -> bool:
        return value_range(expr, self.ranges)[0] >= 0

    def loose(self, expr: Expr) -> Code:
        """Any integer with the right low bits, in a language whose integers do not wrap."""
        is_ring = isinstance(expr, Operation) and expr.op in RING and expr.type in (I32, I64)
        if isinstance(expr, Operation) and is_ring and not self.lowered(expr):
            return self.plain(expr, self.loose)
        return self.code(expr)

    def call(self, call: Invocation, *extra: str) -> Code:
        routine, operands, stack = call.routine, call.operands, self.file.stack_pointer
        if isinstance(routine, HelperRoutine):
            self._formulas[routine] = None
        if routine.push and stack:
            operands = (Invocation(routine.push, (stack, words(operands))),)
        else:
            operands += tuple(Const(0, each.type) for each in routine.parameters[len(operands) :])
            operands = (stack, *operands) if stack and routine.needs_stack else operands
        views = {at: each.points_to for at, each in enumerate(routine.parameters) if each.is_view}
        arguments = [
            self.view(each, views[at]) if at in views else self.text(each)
            for at, each in enumerate(operands)
        ]
        return self.called(call, [*arguments, *extra])

    def called(self, call: Invocation, arguments: list[str]) -> Code:
        return applied(call.routine.name, *arguments)

    # Views.

    def views_among(self, bases: list[Variable]) -> set[Variable]:
        """`bases` has a variable once for each member or element of it that the function uses."""
        return set(bases)

    def view(self, expr: Expr, target: DataType | None) -> str:
        """The address `expr` as a view of `target`."""
        if target is self.file.globals:
            return "g"
        if not self.is_view_of(expr, target):
            return self.new_view(self.view_type(target), self.text(expr))
        return expr.name if isinstance(expr, Variable) else self.path(expr)

    def view_type(self, target: DataType | None) -> str:
        return self.structs.name(target) if isinstance(target, Struct) else view_name(target) or ""

    def new_view(self, name: str, address: str) -> str:
        return f"{name}({address})"

    @abstractmethod
    def path(self, expr: Expr) -> str:
        """A member or element, as a view or, if `expr` loads it, as what it holds."""

    def array_of(self, element: ElementOf) -> str:
        base = element.base
        return (
            self.path(base)
            if isinstance(base, Part)
            else self.view(base, ArrayOf(element.layout, FLOATS.count))
        )

    def member(self, place: MemberOf) -> tuple[str, str]:
        return self.view(place.base, place.struct), self.structs.member_name(place)

    def is_view_of(self, expr: Expr, target: DataType | None) -> bool:
        own = self.own_view(expr)
        return view_name(own) == view_name(target) if view_name(target) else own is target

    def own_view(self, expr: Expr) -> DataType | None:
        """What `expr` is a view of already."""
        match expr:
            case Variable() if expr in self.viewed:
                return expr.points_to
            case MemberOf() | ElementOf():
                return expr.layout
            case Access(MemberOf(layout=layout)):
                return struct_behind(layout)
        return None
