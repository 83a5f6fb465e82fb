"""Identifiers that are valid and distinct in Python, C and Rust at once."""

import builtins
import keyword
import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator

from samebits.decompile.layouts import VEC3, Struct
from samebits.qvm.lift.control.scopes import variables_of
from samebits.qvm.lift.form.expressions import (
    Call,
    Const,
    Element,
    Expr,
    Field,
    Form,
    Load,
    Operation,
    Routine,
    Var,
    parts,
    split_sum,
    variables,
    walk,
)
from samebits.qvm.lift.form.helpers import STACK_POINTER
from samebits.qvm.lift.form.statements import (
    Assign,
    Body,
    Count,
    Definition,
    Loop,
    Return,
    Statement,
    assigned,
    bodies,
    descend,
    inputs,
)
from samebits.qvm.opcodes import Op

_C_WORDS = """
alignas alignof asm auto bool break case char const constexpr continue default do double else enum
errno extern false float for goto if inline int linux long nullptr register restrict return short
signed sizeof static static_assert stderr stdin stdout struct switch thread_local true typedef
typeof union unix unsigned void volatile while math_errhandling i386 FILE NULL EOF NAN INFINITY
int8_t int16_t int32_t uint8_t uint16_t uint32_t
"""
_RUST_WORDS = """
abstract become box crate dyn final fn gen impl let loop macro match mod move mut override priv pub
ref self Self super trait type unsafe unsized use virtual where Box Cell Err Fn Ok Option
PhantomData Result Some String Vec Copy Clone Sized f32 i8 i16 i32 u8 u16 u32 usize std
"""
KEYWORDS = frozenset({*keyword.kwlist, *_C_WORDS.split(), *_RUST_WORDS.split()})
PYTHON_BUILT_INS = frozenset(dir(builtins))
_LONGEST_NAME = 48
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
        name = stem if not numbered else ""
        if name in self and name not in self._taken:
            name += "_"
        while not name or name in self:
            self._tries[stem] += 1
            separator = "_" if stem[-1].isdigit() else ""
            name = f"{stem}{separator}{self._tries[stem] + (not numbered)}"
        self._taken.add(name)
        return name


def snake_case(name: str) -> str:
    return re.sub("(?<=[a-z0-9])(?=[A-Z])", "_", name.removesuffix("_t")).lower()


def camel_case(name: str) -> str:
    """It starts with a capital, which no variable does."""
    joined = "".join(word.capitalize() for word in re.findall("[a-z0-9]+", snake_case(name)))
    return joined if joined[:1].isupper() else f"Struct{joined}"


def name_variables(definition: Definition, outer: Namespace) -> None:
    """By the fields, parameters and loops that each variable has to do with."""
    namespace = Namespace(outer=outer)
    counters = dict(_counters(definition.body, 0))
    hints = _hints(definition)
    pointers = {base for each in descend(definition.body) for base in _bases(each)}
    parameters = definition.routine.parameters
    private = {each.counter for each in descend(definition.body) if isinstance(each, Count)}
    unnamed = dict.fromkeys(parameters + variables_of(definition.body))
    unnamed.pop(STACK_POINTER, None)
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
            letter = "x" if variable.is_float else "p" if variable in pointers else "n"
            stem = "local" if variable.in_frame else letter
            variable.name = namespace.claim(stem, numbered=True)


def _counters(body: Body, depth: int) -> Iterator[tuple[Var, int]]:
    for statement in body:
        stepped = statement.step[:1] if isinstance(statement, Loop) else ()
        for counter in map(assigned, (statement,) if isinstance(statement, Count) else stepped):
            if counter and not counter.is_float:
                yield counter, depth
        for inner in bodies(statement):
            yield from _counters(inner, depth + isinstance(statement, Loop | Count))


def _by_type(variable: Var) -> str | None:
    if isinstance(variable.points_to, Struct):
        return variable.points_to.name
    return "vector" if variable.points_to else None


def _hints(definition: Definition) -> dict[Expr, str]:
    """What a variable is always assigned names it best, then where it goes."""
    sources: dict[Expr, set[str | None]] = defaultdict(set)
    hints: dict[Expr, str] = {}
    for statement in descend(definition.body):
        match statement:
            case Assign(Var() as target, value) if target not in variables(value):
                sources[target].add(_describe(value))
        hints = dict(_destinations(statement)) | hints
    for variable, (name, *others) in sources.items():
        if name and not others and variable not in definition.routine.parameters:
            hints[variable] = name
    for statement in descend(definition.body):
        match statement:
            case Return(Var(preset=False, points_to=None) as returned):
                hints.setdefault(returned, "result")
    return hints


def _destinations(statement: Statement) -> Iterator[tuple[Var, str]]:
    match statement:
        case Assign(target, Var() as variable) if name := _describe(target):
            yield variable, name
    for call in (n for expr in inputs(statement) for n in walk(expr) if isinstance(n, Call)):
        for argument, parameter in zip(call.operands, call.routine.parameters, strict=False):
            if parameter.is_named and isinstance(argument, Var):
                yield argument, parameter.name


def _describe(expr: Expr) -> str | None:
    match expr:
        case Field(member=member):
            return member.name
        case Load(Field() as field):
            return field.member.name
        case Load(Element(Field() as field, Const(axis))) if field.type == VEC3:
            return f"{field.member.name}_{'xyz'[axis]}"
        case Load(Element(Field() as field)):
            return field.member.name.removesuffix("s")
        case Operation(Op.CVIF | Op.CVFI | Op.SEX8 | Op.SEX16):
            return _describe(parts(expr)[0])
        case Call(Routine("trap_sqrt"), (Operation(Op.ADDF),)):
            return "length"
        case Call(Routine(name, entry)) if (entry or 0) > 0 and not re.search(r"\d$", name):
            return re.sub(r"^[A-Z]{1,3}_(Get|Find)?", "", name)
        case Operation(Op.DIVF, (Const(0x3F80_0000), _)):
            return "inverse"
        case Operation(Op.ADDF, (Operation(Op.ADDF, (one, two)), three)):
            terms = (one, two, three)
            is_dot = all(isinstance(each, Operation) and each.op is Op.MULF for each in terms)
            return "dot" if is_dot else None
        case Operation(Form.SELECT, (_, Const(1), Const(0))):
            return "flag"
    return None


def _bases(statement: Statement) -> Iterator[Var]:
    accesses = [node for expr in inputs(statement) for node in walk(expr)]
    if isinstance(statement, Assign):
        accesses.append(statement.target)
    for access in accesses:
        if isinstance(access, Load):
            yield from (each for each in split_sum(access.address)[0][:1] if isinstance(each, Var))
