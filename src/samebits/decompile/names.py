"""Identifiers that are valid and distinct in every language at once."""

import keyword
import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator

from samebits.decompile.algebra import flag_condition, split_sum
from samebits.decompile.control.scopes import declared
from samebits.decompile.control.structure import STATE_MACHINE
from samebits.decompile.expressions import (
    Access,
    ElementOf,
    Invocation,
    Linkage,
    MemberOf,
    Routine,
    Variable,
    is_square_root,
    variables_in,
)
from samebits.decompile.layouts import VEC3, Struct, view_name
from samebits.decompile.statements import (
    Assignment,
    Body,
    CountedLoop,
    Definition,
    Loop,
    Statement,
    assigned,
    bodies,
    descend,
    nodes_read,
    variables_of,
)
from samebits.ir.expressions import Const, Expr, Operation
from samebits.ir.operators import CONVERSIONS, Operator
from samebits.ir.statements import Return

_C_WORDS = """
alignas alignof asm auto bool break case char const constexpr continue default do double else enum
errno extern false float for goto if inline int linux long nullptr register restrict return short
signed sizeof static static_assert stderr stdin stdout struct switch thread_local true typedef
typeof union unix unsigned void volatile while math_errhandling i386 FILE NULL EOF NAN INFINITY
int8_t int16_t int32_t int64_t uint8_t uint16_t uint32_t uint64_t
"""
_RUST_WORDS = """
abstract become box crate dyn final fn gen impl let loop macro match mod move mut override priv pub
ref self Self super trait type unsafe unsized use virtual where Box Cell Err Fn Ok Option
PhantomData Result Some String Vec Copy Clone Sized f32 f64 i8 i16 i32 i64 u8 u16 u32 u64 usize std
"""
_TYPESCRIPT_WORDS = """
arguments catch debugger delete eval export extends function implements instanceof interface new
null package private protected public this throw undefined var Array ArrayBuffer BigInt DataView
Error Infinity Math NaN Number Object Uint8Array
"""
KEYWORDS = frozenset(
    {*keyword.kwlist, *_C_WORDS.split(), *f"{_RUST_WORDS} {_TYPESCRIPT_WORDS}".split()}
)
_LONGEST_NAME = 48
"""Half a line. A name may come from a string or a map file, at any length."""
_BY_VIEW: dict[str | None, str] = {"Floats": "vector", "Vectors": "vectors", "Chars": "text"}
_COUNTERS = "ijklmn"


class Namespace:
    def __init__(self, taken: Iterable[str] = (), outer: "Namespace | None" = None) -> None:
        self._taken, self._outer = set(taken), outer
        self._tries = Counter[str]()

    def __contains__(self, name: str) -> bool:
        return name in self._taken or name in KEYWORDS or name in (self._outer or ())

    def claim(self, wanted: str, *, numbered: bool = False) -> str:
        stem = re.sub("[^A-Za-z0-9]+", "_", wanted)[:_LONGEST_NAME].strip("_")
        stem = stem if stem[:1].isalpha() else f"x{stem}"
        name, first_number = ("", 0) if numbered else (stem, 1)
        if name in self and name not in self._taken:
            name += "_"
        while not name or name in self:
            self._tries[stem] += 1
            separator = "_" if stem[-1].isdigit() else ""
            name = f"{stem}{separator}{self._tries[stem] + first_number}"
        self._taken.add(name)
        return name


def snake_case(name: str) -> str:
    return re.sub("(?<=[a-z0-9])(?=[A-Z])", "_", name.removesuffix("_t")).lower()


def camel_case(name: str) -> str:
    """It starts with a capital, which no variable does."""
    joined = "".join(word.capitalize() for word in re.findall("[a-z0-9]+", snake_case(name)))
    return joined if joined[:1].isupper() else f"Struct{joined}"


def name_and_declare(
    definition: Definition, outer: Namespace, stack_pointer: Variable | None = None
) -> None:
    """The last stage. `stack_pointer` is a parameter that has its name already."""
    given = [stack_pointer] if stack_pointer else []
    _name_variables(definition, outer, given)
    definition.body = declared(
        definition.body,
        given + definition.routine.parameters,
        all_at_top=definition.fallback == STATE_MACHINE,
    )


def _name_variables(definition: Definition, outer: Namespace, given: list[Variable]) -> None:
    """By the fields, parameters and loops that each variable has to do with."""
    namespace = Namespace(outer=outer)
    counters = dict(_counters(definition.body, 0))
    hints = _hints(definition)
    pointers = {base for each in descend(definition.body) for base in _bases(each)}
    parameters = definition.routine.parameters
    private = {each.counter for each in descend(definition.body) if isinstance(each, CountedLoop)}
    unnamed = dict.fromkeys(v for v in parameters + variables_of(definition.body) if v not in given)
    by_depth: dict[int, str] = {}
    for variable in sorted(unnamed, key=lambda each: not each.name):
        if variable in private:
            depth = counters[variable]
            if depth not in by_depth:
                by_depth[depth] = namespace.claim(_COUNTERS[depth % len(_COUNTERS)])
            variable.name = by_depth[depth]
        elif wanted := variable.name or hints.get(variable) or _by_type(variable):
            wanted = snake_case(wanted)
            is_a_function = not variable.name and wanted in outer
            variable.name = namespace.claim(f"{wanted}_value" if is_a_function else wanted)
        elif variable in parameters:
            variable.name = namespace.claim(f"arg{parameters.index(variable)}")
        elif variable in counters and variable not in pointers:
            variable.name = namespace.claim(_COUNTERS[counters[variable] % len(_COUNTERS)])
        else:
            letter = "x" if variable.type.is_float else "p" if variable in pointers else "n"
            stem = "local" if variable.in_frame else letter
            variable.name = namespace.claim(stem, numbered=True)


def _counters(body: Body, depth: int) -> Iterator[tuple[Variable, int]]:
    for statement in body:
        stepped = statement.step[:1] if isinstance(statement, Loop) else ()
        for counter in map(
            assigned, (statement,) if isinstance(statement, CountedLoop) else stepped
        ):
            if counter and not counter.type.is_float:
                yield counter, depth
        is_loop = isinstance(statement, Loop | CountedLoop)
        for inner in bodies(statement):
            yield from _counters(inner, depth + 1 if is_loop else depth)


def _by_type(variable: Variable) -> str | None:
    if isinstance(variable.points_to, Struct):
        return variable.points_to.name
    return _BY_VIEW.get(view_name(variable.points_to))


def _hints(definition: Definition) -> dict[Expr, str]:
    """What a variable is always assigned names it best, then where it goes."""
    sources: dict[Expr, set[str | None]] = defaultdict(set)
    hints: dict[Expr, str] = {}
    for statement in descend(definition.body):
        match statement:
            case Assignment(Variable(in_frame=False) as target, value) if (
                target not in variables_in(value)
            ):
                sources[target].add(_describe(value))
        hints = dict(_destinations(statement)) | hints
    for variable, (name, *others) in sources.items():
        if name and not others and variable not in definition.routine.parameters:
            hints[variable] = name
    for statement in descend(definition.body):
        match statement:
            case Return((Variable(preset=False, points_to=None) as returned,)):
                hints.setdefault(returned, "result")
    return hints


def _destinations(statement: Statement) -> Iterator[tuple[Variable, str]]:
    match statement:
        case Assignment(target, Variable() as variable) if name := _describe(target):
            yield variable, name
    for call in (n for n in nodes_read(statement) if isinstance(n, Invocation)):
        for argument, parameter in zip(call.operands, call.routine.parameters, strict=False):
            if parameter.is_named and isinstance(argument, Variable):
                yield argument, parameter.name


def _describe(expr: Expr) -> str | None:
    match expr:
        case MemberOf(member=member):
            return member.name
        case Access(MemberOf() as field):
            return field.member.name
        case Access(ElementOf(MemberOf() as field, Const(axis))) if (
            field.layout == VEC3 and axis < 3
        ):
            return f"{field.member.name}_{'xyz'[axis]}"
        case Access(ElementOf(MemberOf() as field)):
            return field.member.name.removesuffix("s")
        case Operation(op) if op in CONVERSIONS and op is not Operator.BITCAST:
            return _describe(expr.parts[0])
        case Invocation(Routine(results=[Variable(name=name)])) if name:
            return name
        case _ if is_square_root(expr):
            (inner,) = expr.parts
            is_sum = isinstance(inner, Operation) and inner.op is Operator.FADD
            return "length" if is_sum or _describe(inner) == "dot" else None
        case Invocation(Routine(name, linkage=Linkage.PUBLIC)) if not name[-1].isdigit():
            # A prefix such as `BG_Get` says where the function is, and not what it gives.
            return re.sub(r"^[A-Z]{1,3}_(Get|Find)?", "", name)
        case Operation(Operator.FDIV, (Const(0x3F80_0000), _)):
            return "inverse"
        case Operation(Operator.FADD, (Operation(Operator.FADD, (one, two)), three)):
            terms = (one, two, three)
            is_dot = all(isinstance(each, Operation) and each.op is Operator.FMUL for each in terms)
            return "dot" if is_dot else None
    return "flag" if flag_condition(expr) else None


def _bases(statement: Statement) -> Iterator[Variable]:
    accesses = nodes_read(statement)
    if isinstance(statement, Assignment):
        accesses.append(statement.target)
    for access in accesses:
        if isinstance(access, Access):
            yield from (
                each for each in split_sum(access.address)[0][:1] if isinstance(each, Variable)
            )
