"""C11. Pointers are addresses in the memory, and macros turn them into places there."""

from collections import Counter, defaultdict
from typing import ClassVar

from samebits.bits import softfloat
from samebits.decompile.algebra import as_sum, flag_condition
from samebits.decompile.expressions import (
    Access,
    ArrayVariable,
    Invocation,
    Linkage,
    MemberOf,
    Part,
    Routine,
    Variable,
)
from samebits.decompile.layouts import (
    FLOATS,
    VECTORS,
    ArrayOf,
    DataType,
    Member,
    Struct,
    cell_of,
)
from samebits.decompile.ranges import value_range, within
from samebits.decompile.statements import (
    Assignment,
    Declaration,
    Definition,
    Unpacking,
    assigned,
    descend,
    inputs,
    read_by,
)
from samebits.emit.braces import CFamilyPrinter
from samebits.emit.float_units import EXACT_CONVERSIONS
from samebits.emit.lowering import HelperRoutine
from samebits.emit.operators import OVERFLOWING, UNSIGNED_ARITHMETIC, c_suffix, compound_form
from samebits.emit.source_file import SourceFile
from samebits.emit.text import INDENT, Code, Level, applied, numeral, prefixed
from samebits.ir.expressions import BadAddress, Const, Expr, Operation
from samebits.ir.operators import Operator
from samebits.ir.statements import Return
from samebits.ir.types import BOOL, F32, F64, F80, I8, I16, I32, I64, Type

_PREAMBLE = """\
#if FLT_EVAL_METHOD != 0 && FLT_EVAL_METHOD != 16 || defined __FAST_MATH__
#error "every float operation must round to its own type"
#endif

// A compiler may fuse a * b + c into one rounding unless it is told not to.
#if defined __clang__
#pragma STDC FP_CONTRACT OFF
#elif defined __GNUC__
#pragma GCC optimize({})
#elif defined _MSC_VER
#pragma fp_contract(off)
#endif"""
_HAS_F80 = '_Static_assert(LDBL_MANT_DIG == 64, "long double must be the x87\'s 80 bits");'


class CPrinter(CFamilyPrinter):
    language = "C"
    suffix = ".c"
    types: ClassVar = {
        BOOL: "bool",
        **{kind: f"int{kind.bits}_t" for kind in (I8, I16, I32, I64)},
        F32: "float",
        F64: "double",
        F80: "long double",
    }
    infinity = "({})INFINITY"
    f80_operators = frozenset(Operator)
    instructions = ("fsin", "fcos", "fpatan")

    def __init__(self, file: SourceFile) -> None:
        super().__init__(file)
        self._macros: dict[Access, tuple[str, str]] = {}
        """A macro's name and text for each pointer that is found from a global alone."""
        self._addresses: dict[Variable, str] = {}
        """The name of the address that a pointer parameter arrives as."""
        self._outputs: list[str] = []
        """The pointers through which this function gives several results."""
        self._signatures: dict[Routine, str] = {}
        self._called_early: dict[Routine, None] = {}
        self._has_f80 = False

    def preamble(self) -> str:
        headers = ["float", "math", "stdbool", "stdint", "stdlib"]
        options = ['"fp-contract=off"']
        if self.file.memory:
            headers += ["stdio", "string"]
            options.append('"no-strict-aliasing"')
        if self.file.wraps_by_flag:
            options.append('"wrapv"')
        lines = [*(f"#include <{name}.h>" for name in sorted(headers)), ""]
        lines.append(_PREAMBLE.format(", ".join(options)))
        return "\n".join([*lines, _HAS_F80] if self._has_f80 else lines)

    def type_name(self, kind: Type) -> str:
        self._has_f80 |= kind is F80
        return super().type_name(kind)

    def declarations(self) -> list[list[str]]:
        layouts = [line for each in self.structs.in_order() for line in self._struct(*each)]
        macros = [f"#define {name} {text}" for name, text in self._macros.values()]
        if self.file.globals in self.structs.members:
            macros.insert(0, "#define G AS(Globals, 0)")
        # By name, since a call may be of a copy of the routine that passes its arguments otherwise.
        heads = {self._name(routine): head for routine, head in self._signatures.items()}
        early = dict.fromkeys(map(self._name, self._called_early))
        prototypes = [f"{heads[name]};" for name in early if name in heads]
        packed = ["#pragma pack(push, 1)", *layouts, "#pragma pack(pop)"] if layouts else []
        return [packed, macros, prototypes]

    def runtime_values(self) -> dict[str, str]:
        """After memory comes room for a structure or a vector that starts just inside it."""
        sizes = (each.size for each in self.structs.members if each is not self.file.globals)
        return {"slack": str(max([VECTORS.size, *sizes]))}

    def epilogue(self) -> list[str]:
        if not (start := self.file.initialiser):
            return []
        return [f"__attribute__((constructor)) static void at_start(void) {{ {start.name}(); }}"]

    def _struct(self, struct: Struct, members: list[tuple[Member, str]]) -> list[str]:
        lines, end = [], 0
        for member, name in members:
            if member.offset > end:
                lines.append(f"uint8_t _{end}[{member.offset - end}];")
            inner = member.type
            while isinstance(inner, ArrayOf):
                name, inner = f"{name}[{inner.count}]", inner.element
            lines.append(f"{self._layout_name(inner)} {name};")
            end = member.offset + member.type.size
        if struct.size > end and struct is not self.file.globals:
            lines.append(f"uint8_t _{end}[{struct.size - end}];")
        body = (INDENT + each for each in lines)
        return ["typedef struct {", *body, f"}} {self.structs.name(struct)};"]

    def _layout_name(self, layout: DataType) -> str:
        if isinstance(layout, Struct):
            return self.structs.name(layout)
        cell = cell_of(layout)
        sign = "u" if cell.is_unsigned else ""
        return self.types[cell.value_type] if cell.is_float else f"{sign}int{8 * cell.size}_t"

    def constant(self, variable: Variable, value: str) -> str:
        if isinstance(variable, ArrayVariable):
            return f"static const {self._declarator(variable)} = {{{value}}};"
        if variable.type is I32:
            return f"enum {{ {variable.name} = {value} }};"
        return f"static const {self._declarator(variable)} = {value};"

    def _name(self, routine: Routine) -> str:
        is_private = routine.linkage is Linkage.PRIVATE
        return routine.name if is_private else self.file.c_prefix + routine.name

    def _storage(self, routine: Routine) -> str:
        return "static " if routine.linkage is Linkage.PRIVATE else ""

    def _type(self, variable: Variable) -> str:
        return ("u" if variable.is_unsigned else "") + self.type_name(variable.type)

    def _declarator(self, variable: Variable) -> str:
        if isinstance(variable, ArrayVariable):
            return f"{self._type(variable)} {variable.name}[{variable.length}]"
        if variable not in self.viewed:
            return f"{self._type(variable)} {variable.name}"
        target = variable.points_to or FLOATS
        item = target.element if isinstance(target, ArrayOf) else target
        if isinstance(item, ArrayOf):
            return f"{self._layout_name(item.element)} (*{variable.name})[{item.count}]"
        return f"{self._layout_name(item)} *{variable.name}"

    def function(self, definition: Definition) -> list[str]:
        routine, taken = definition.routine, self.local_namespace()
        parameters, views = [], []
        for each in self.parameters(routine):
            if each in self.parameters_to_view():
                address = Variable(each.type, taken.claim(f"{each.name}_at"))
                self._addresses[each] = address.name
                views.append(Declaration(each, address))
                each = address
            is_const = isinstance(each, ArrayVariable) and not each.is_written
            parameters.append(("const " if is_const else "") + self._declarator(each))
        several = [] if routine.result else routine.results
        self._outputs = [taken.claim(f"out_{each.name}") for each in several]
        parameters += map("{} *{}".format, map(self._type, several), self._outputs)
        result = self._type(routine.result) if routine.result else "void"
        storage = self._storage(routine)
        head = f"{storage}{result} {self._name(routine)}({', '.join(parameters) or 'void'})"
        self._signatures[routine] = head
        return self.block(head, (*views, *definition.body))

    def called(self, call: Invocation, arguments: list[str]) -> Code:
        routine = call.routine
        if routine.is_intrinsic and routine.name in EXACT_CONVERSIONS:
            operand = self.code(call.operands[0])
            return operand if call.type is F80 else _cast(self.types[call.type], operand)
        # Formulas come before all other functions, but in no order among themselves.
        is_written = routine in self._signatures
        is_early = (
            isinstance(self.definition.routine, HelperRoutine)
            if isinstance(routine, HelperRoutine)
            else not is_written
        )
        if is_early:
            self._called_early[routine] = None
        return applied(self._name(routine), *arguments)

    def declaration(self, variable: Variable, value: Expr | None) -> str:
        head = self._declarator(variable)
        return f"{head} = {self.value_for(variable, value).text}" if value else head

    def assignment(self, statement: Assignment) -> str:
        target, value = statement.target, statement.value
        compound = compound_form(statement)
        if compound and target not in self.viewed and not self._needs_casts(compound):
            return self.compound(self.text(target), compound)
        if isinstance(target, Variable):
            return f"{target.name} = {self.value_for(target, value).text}"
        return f"{self.text(target)} = {self.text(value)}"

    def unpacking(self, statement: Unpacking) -> list[str]:
        declared = statement.targets if statement.declares else ()
        call = self.call(statement.value, *(f"&{each.name}" for each in statement.targets))
        return [*(f"{self._declarator(each)};" for each in declared), f"{call.text};"]

    def leave(self, statement: Return) -> list[str]:
        values = [each.text for each in self.results(statement)]
        if len(values) == 1:
            return [f"return {values[0]};"]
        stores = list(map("*{} = {};".format, self._outputs, values))
        return stores if stores and self.is_last(statement) else [*stores, "return;"]

    def abort(self, reason: str) -> str:
        return f"fault({reason}, 0);" if self.file.memory else f"abort();  // {reason[1:-1]}"

    def word_list(self, items: list[str]) -> Code:
        return applied("WORDS", *items) if items else Code("NO_WORDS")

    def literal(self, value: Const) -> Code:
        kind = value.type
        if kind.is_integer and value.word == kind.sign_bit:
            return Code(f"INT{kind.bits}_MIN")
        if kind is not F80:
            return super().literal(value)
        self._has_f80, form = True, kind.form
        short = softfloat.convert(form, F64.form, value.word)
        if softfloat.convert(F64.form, form, short) == value.word:
            return _cast("long double", super().literal(Const(short, F64)))
        exponent, digits = divmod(value.word & ~kind.sign_bit, 1 << form.stored_bits)
        size = Code(f"{digits:#x}p{max(exponent, 1) - form.bias - form.precision + 1}L")
        if exponent > 2 * form.bias:
            size = _cast("long double", Code("INFINITY" if digits == form.leading_bit else "NAN"))
        return prefixed("-", size) if value.word & kind.sign_bit else size

    def number(self, digits: str, kind: Type) -> Code:
        return numeral(digits + {F32: "f", I64: "LL"}.get(kind, ""))

    def unsigned(self, expr: Expr) -> Code:
        match expr:
            case Variable(is_unsigned=True):
                return Code(expr.name)
            case Const(word, kind):
                return Code(f"{word}ULL" if kind is I64 else f"{word}u")
            case Operation() if self._needs_casts(expr) and not self.lowered(expr):
                return self.plain(expr, self.unsigned)
        return _cast(f"u{self.types[expr.type]}", self.code(expr))

    def signed(self, unsigned: Code, kind: Type) -> Code:
        return _cast(self.types[kind], unsigned)

    def _needs_casts(self, expr: Operation) -> bool:
        """Signed overflow is undefined, and so is shifting a negative number left."""
        if expr.op in UNSIGNED_ARITHMETIC:
            return True
        if expr.op not in OVERFLOWING or self.file.wraps_by_flag:
            return False
        is_shift = expr.op is Operator.SHL
        return not self.fits(expr) or (is_shift and not self.is_natural(expr.operands[0]))

    def arithmetic(self, expr: Operation) -> Code:
        if self._needs_casts(expr):
            return self.signed(self.unsigned(expr), expr.type)
        return self.plain(expr)

    def conversion(self, expr: Operation) -> Code:
        (operand,), name = expr.operands, self.types[expr.type]
        if expr.op is Operator.SEXT and expr.type is not I64:
            return self.code(operand)
        if expr.op is Operator.FTOUI:
            return _cast(name, _cast(f"u{name}", self.code(operand)))
        is_unsigned = expr.op in (Operator.ZEXT, Operator.UITOF)
        return _cast(name, self.unsigned(operand) if is_unsigned else self.code(operand))

    def selection(self, expr: Operation) -> Code:
        test = flag_condition(expr)
        return self.code(test) if test and expr.type is I32 else super().selection(expr)

    def library(self, name: str, operands: tuple[Expr, ...], kind: Type) -> Code:
        return applied(name + c_suffix(kind), *map(self.text, operands))

    def views_among(self, bases: list[Variable]) -> set[Variable]:
        """A C pointer forgets an address's high bits, so only some variables can be one.

        None can where a bad address faults, since making the pointer would check it too soon.
        """
        space = self.file.memory
        if not space or (space.bad_address, space.byte_order) != (BadAddress.WRAP, "little"):
            return set()
        statements, uses = list(descend(self.definition.body)), Counter(bases)
        reads = Counter(variable for each in statements for variable in read_by(each))
        values: dict[Variable, list[Expr]] = defaultdict(list)
        for each in statements:
            if variable := each.variable if isinstance(each, Declaration) else assigned(each):
                values[variable] += inputs(each)

        def is_lossless(variable: Variable) -> bool:
            if variable in self.definition.routine.parameters:
                return not values[variable]
            is_place = all(isinstance(each, Part) for each in values[variable])
            return variable.in_frame or is_place or reads[variable] == uses[variable]

        return set(filter(is_lossless, uses))

    def variable(self, variable: Variable) -> Code:
        if variable in self.viewed:
            return Code(self._addresses.get(variable) or f"ADDRESS(*{variable.name})")
        return super().variable(variable)

    def memory(self, expr: Access | Part) -> Code:
        place = expr.address if isinstance(expr, Access) else expr
        if isinstance(place, Part) and self.file.memory and self.file.memory.byte_order == "little":
            return Code(self.path(place) if place is not expr else f"ADDRESS({self.path(place)})")
        # A structure of C has the processor's byte order, so any other is read a cell at a time.
        address = self.code(as_sum(place))
        return (
            applied(expr.cell.name.upper(), address.text) if isinstance(expr, Access) else address
        )

    def path(self, expr: Expr) -> str:
        assert isinstance(expr, Part)
        base = expr.base
        if isinstance(expr, MemberOf):
            name = self.structs.member_name(expr)
            if isinstance(base, Part):
                return f"{self.path(base)}.{name}"
            return f"{self.view(base, expr.struct)}->{name}"
        array = base.layout if isinstance(base, Part) else FLOATS
        assert isinstance(array, ArrayOf)
        items, index = self.array_of(expr), self.text(expr.index)
        # An index that may leave its array must have its address masked.
        is_inside = within(value_range(expr.index, self.ranges), (0, array.count - 1))
        return f"{items}[{index}]" if is_inside else f"ITEM({items}, {index})"

    def view(self, expr: Expr, target: DataType | None) -> str:
        if target is self.file.globals:
            return "G"
        if isinstance(expr, Variable) and self.is_view_of(expr, target):
            return expr.name
        if isinstance(expr, Part) and self.is_view_of(expr, target):
            return f"&{self.path(expr)}" if isinstance(target, Struct) else self.path(expr)
        if not isinstance(target, Struct):
            return f"{self.view_type(target).upper()}({self.text(expr)})"
        text = f"AS({self.structs.name(target)}, {self.text(expr)})"
        names = self._global_chain(expr)
        if not names or not isinstance(expr, Access) or not self.is_view_of(expr, target):
            return text
        if expr not in self._macros:
            self._macros[expr] = self.namespace.claim("_".join(names).upper()), text
        return self._macros[expr][0]

    def _global_chain(self, expr: Expr) -> list[str]:
        match expr:
            case Access(address):
                return self._global_chain(address)
            case MemberOf(base, struct, member):
                outer = ["G"] if struct is self.file.globals else self._global_chain(base)
                return outer and [*outer, member.name]
        return []


def _cast(name: str, operand: Code) -> Code:
    return Code(f"({name}){operand.at(Level.UNARY)}", Level.UNARY)
