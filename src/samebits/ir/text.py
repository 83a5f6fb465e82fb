"""The IR as text, for people and for tests. `parse` reads back what `show` writes.

    space memory i32 size 0x10000 little wrap

    function half at 0x10 (%x: f80) -> (f32) {
    b0:
        fault_if funordered.bool(%x, %x) instruction "no NaN, please" @0x10
        return fconvert.f32[x87](fmul.f80[x87 zero 24](%x, f80 0x3ffe8000000000000000)) @0x14
    }

An operation is `operator.type[mode](operands)`, with only what is unusual in the mode. A constant
is a type and a word. A variable's type is given where it is assigned. Locations are written for
statements, and not for the nodes inside them.
"""

import json
from collections import defaultdict
from collections.abc import Iterable
from functools import cache

from lark import Lark, Token, Tree, UnexpectedInput

from samebits.bits.softfloat import DEFAULT_MODE, FloatMode, Rounding, Unit
from samebits.ir.expressions import (
    BadAddress,
    Const,
    Expr,
    Intrinsic,
    Load,
    Location,
    Operation,
    Space,
    Span,
    Var,
)
from samebits.ir.modules import Function, Module
from samebits.ir.operators import Operator
from samebits.ir.statements import (
    Abort,
    Assign,
    Block,
    Call,
    Copy,
    FaultIf,
    FaultKind,
    Halt,
    Return,
    Statement,
    Store,
    Test,
)
from samebits.ir.types import Type
from samebits.support.errors import BadInput

_GRAMMAR = r"""
start: (space | function)*
space: "space" NAME NAME "size" INT NAME NAME ["base" INT] ranges
ranges: ("read_only" INT INT)*
function: "function" NAME "at" INT "(" targets ")" "->" "(" names ")" ["frame" VAR] "{" block+ "}"
block: LABEL ":" lines [goto]
lines: (statement [place])*
goto: "goto" LABEL ("," LABEL)* cases
cases: ("case" words)*
place: "@" INT | "@" STRING INT INT
?statement: "set" target "=" expr -> assign
    | "store" NAME expr "," expr -> store
    | "copy" NAME "[" names "]" expr "," expr "," expr -> copy
    | "call" targets "=" expr "(" exprs ")" -> call
    | "fault_if" expr NAME STRING -> fault_if
    | "test" expr -> test
    | "return" exprs -> return
    | "return_void" exprs -> return_void
    | "halt" exprs -> halt
    | "abort" NAME STRING -> abort
?expr: VAR -> variable
    | TYPE INT -> constant
    | "load." TYPE NAME "(" expr ")" -> load
    | "intrinsic." TYPE STRING "(" exprs ")" -> intrinsic
    | OPERATOR TYPE ["[" names "]"] "(" exprs ")" -> operation
exprs: [expr ("," expr)*]
targets: [target ("," target)*]
target: VAR ":" TYPE
names: (NAME | INT)*
words: INT+
TYPE.2: /(bool|i8|i16|i32|i64|f32|f64|f80)\b/
OPERATOR.2: /(?!load\.|intrinsic\.)[a-z_]+\./
LABEL.2: /b\d+\b/
VAR: /%[\w.]+/
NAME: /[A-Za-z_]\w*/
INT: /0x[0-9a-f]+|\d+/
%import common.ESCAPED_STRING -> STRING
%ignore /\s+/
"""
_TYPES = {kind.label: kind for kind in Type}


def show(module: Module) -> str:
    """The module's spaces, and the functions that it has translated so far."""
    parts = [*map(_show_space, module.spaces), *map(show_function, module.functions.values())]
    return "\n\n".join(parts) + "\n"


def _show_space(space: Space) -> str:
    words = [f"space {space.name} {space.address_type!r} size {space.size:#x}"]
    words += [space.byte_order, space.bad_address.value]
    words += [f"base {space.base:#x}"] if space.base else []
    words += [f"read_only {each.start:#x} {each.stop:#x}" for each in space.read_only]
    return " ".join(words)


def show_function(function: Function) -> str:
    printer = _Printer()
    labels = {block: f"b{number}" for number, block in enumerate(function.blocks)}
    results = " ".join(kind.label for kind in function.results)
    heading = f"function {function.name} at {function.address:#x}"
    heading += f" ({printer.targets(function.parameters)}) -> ({results})"
    lines = [heading + (f" frame {printer.expr(function.frame)} {{" if function.frame else " {")]
    for block, label in labels.items():
        lines.append(f"{label}:")
        lines += [f"    {printer.statement(s)}{_show_place(s.at)}" for s in block.statements]
        if block.successors:
            cases = (" case " + " ".join(map(hex, words)) for words in block.cases or ())
            lines.append(f"    goto {', '.join(map(labels.__getitem__, block.successors))}")
            lines[-1] += "".join(cases)
    return "\n".join([*lines, "}"])


def _show_place(at: Location) -> str:
    if isinstance(at, Span):
        return f" @{json.dumps(at.file)} {at.line} {at.column}"
    return "" if at is None else f" @{at:#x}"


def _show_mode(mode: FloatMode) -> str:
    words = [mode.unit.value] if mode.unit is not DEFAULT_MODE.unit else []
    words += [mode.rounding.value] if mode.rounding is not DEFAULT_MODE.rounding else []
    words += [str(mode.precision)] if mode.precision else []
    words += ["flush"] if mode.flush else []
    return f"[{' '.join(words)}]" if words else ""


class _Printer:
    """It gives each variable of one function a name of its own."""

    def __init__(self) -> None:
        self._names: dict[Var, str] = {}
        self._uses: defaultdict[str, int] = defaultdict(int)

    def targets(self, variables: Iterable[Var]) -> str:
        return ", ".join(f"{self.expr(each)}: {each.type!r}" for each in variables)

    def exprs(self, exprs: Iterable[Expr]) -> str:
        return ", ".join(map(self.expr, exprs))

    def statement(self, statement: Statement) -> str:
        match statement:
            case Assign(target, value):
                return f"set {self.targets([target])} = {self.expr(value)}"
            case Store(space, address, value):
                return f"store {space.name} {self.exprs([address, value])}"
            case Copy(space, destination, source, length, is_clipped, by_words):
                options = {"clipped": is_clipped, "words": by_words}
                chosen = " ".join(name for name, is_set in options.items() if is_set)
                return f"copy {space.name} [{chosen}] {self.exprs([destination, source, length])}"
            case Call(results, callee, arguments):
                called = f"{self.expr(callee)} ({self.exprs(arguments)})"
                return f"call {self.targets(results)} = {called}"
            case FaultIf(condition, kind, reason):
                return f"fault_if {self.expr(condition)} {kind.value} {json.dumps(reason)}"
            case Test(value):
                return f"test {self.expr(value)}"
            case Return(values, is_void):
                return f"{'return_void' if is_void else 'return'} {self.exprs(values)}"
            case Halt(values):
                return f"halt {self.exprs(values)}"
            case Abort(kind, reason):
                return f"abort {kind.value} {json.dumps(reason)}"

    def expr(self, expr: Expr) -> str:
        match expr:
            case Const(word, kind):
                return f"{kind!r} {word:#x}"
            case Var():
                if expr not in self._names:
                    name = expr.name.partition(".")[0] or "t"
                    count = self._uses[name] = self._uses[name] + 1
                    self._names[expr] = f"%{name}" if count == 1 else f"%{name}.{count}"
                return self._names[expr]
            case Load(space, address, kind):
                return f"load.{kind!r} {space.name}({self.expr(address)})"
            case Intrinsic(name, operands, kind):
                return f"intrinsic.{kind!r} {json.dumps(name)}({self.exprs(operands)})"
            case Operation(op, operands, kind, mode):
                return f"{op.value}.{kind!r}{_show_mode(mode)}({self.exprs(operands)})"
        raise TypeError(f"{expr!r} is not raw IR")


@cache
def _parser() -> Lark:
    return Lark(_GRAMMAR, parser="lalr", maybe_placeholders=True)


def parse(text: str) -> Module:
    try:
        tree = _parser().parse(text)
    except UnexpectedInput as error:
        raise BadInput(f"line {error.line}, column {error.column} is not IR") from None
    spaces = {space.name: space for space in map(_read_space, tree.find_data("space"))}
    functions = [_Reader(spaces, each).function() for each in tree.find_data("function")]
    return Module(tuple(spaces.values()), {each.address: each for each in functions})


def _words(tree: Tree[Token]) -> list[str]:
    """The tokens directly under a node."""
    return [str(child) for child in tree.children if isinstance(child, Token)]


def _subtrees(tree: Tree[Token]) -> list[Tree[Token]]:
    return [child for child in tree.children if isinstance(child, Tree)]


def _numbers(words: Iterable[str]) -> list[int]:
    return [int(word, 0) for word in words]


def _read_space(tree: Tree[Token]) -> Space:
    name, kind, size, order, rule, *base = _words(tree)
    ends = _numbers(_words(_subtrees(tree)[0]))
    return Space(
        name,
        int(size, 0),
        _TYPES[kind],
        "big" if order == "big" else "little",
        BadAddress(rule),
        sum(_numbers(base)),
        tuple(map(range, ends[::2], ends[1::2])),
    )


def _read_mode(words: list[str]) -> FloatMode:
    return FloatMode(
        next((each for each in Rounding if each.value in words), DEFAULT_MODE.rounding),
        next((int(word) for word in words if word.isdigit()), None),
        "flush" in words,
        next((each for each in Unit if each.value in words), DEFAULT_MODE.unit),
    )


def _read_place(tree: Tree[Token]) -> Location:
    first, *rest = _words(tree)
    return Span(json.loads(first), int(rest[0]), int(rest[1])) if rest else int(first, 0)


class _Reader:
    """Reads one function."""

    def __init__(self, spaces: dict[str, Space], tree: Tree[Token]) -> None:
        self._spaces, self._tree = spaces, tree
        declared = map(_words, tree.find_data("target"))
        self._variables = {name: Var(_TYPES[kind], name[1:]) for name, kind in declared}

    def function(self) -> Function:
        name, address, *frame = _words(self._tree)
        parameters, results, *trees = _subtrees(self._tree)
        blocks = {_words(tree)[0]: Block(number) for number, tree in enumerate(trees)}
        for block, tree in zip(blocks.values(), trees, strict=True):
            lines, *gotos = _subtrees(tree)
            for line in _subtrees(lines):
                if line.data == "place":
                    block.statements[-1].at = _read_place(line)
                else:
                    block.statements.append(self._statement(line))
            for goto in gotos:
                block.successors = [blocks[label] for label in _words(goto)]
                cases = _subtrees(_subtrees(goto)[0])
                block.cases = [tuple(_numbers(_words(case))) for case in cases] or None
        return Function(
            name,
            int(address, 0),
            self._targets(parameters),
            tuple(_TYPES[word] for word in _words(results)),
            next(iter(blocks.values())),
            self._variables[frame[0]] if frame else None,
        )

    def _targets(self, tree: Tree[Token]) -> tuple[Var, ...]:
        return tuple(self._variables[_words(target)[0]] for target in _subtrees(tree))

    def _exprs(self, tree: Tree[Token]) -> tuple[Expr, ...]:
        return tuple(map(self._expr, _subtrees(tree)))

    def _statement(self, tree: Tree[Token]) -> Statement:
        words, parts = _words(tree), _subtrees(tree)
        match tree.data:
            case "assign":
                return Assign(self._variables[_words(parts[0])[0]], self._expr(parts[1]))
            case "store":
                return Store(self._spaces[words[0]], self._expr(parts[0]), self._expr(parts[1]))
            case "copy":
                destination, source, length = map(self._expr, parts[1:])
                is_clipped, by_words = (each in _words(parts[0]) for each in ("clipped", "words"))
                return Copy(
                    self._spaces[words[0]], destination, source, length, is_clipped, by_words
                )
            case "call":
                return Call(self._targets(parts[0]), self._expr(parts[1]), self._exprs(parts[2]))
            case "fault_if":
                return FaultIf(self._expr(parts[0]), FaultKind(words[0]), json.loads(words[1]))
            case "test":
                return Test(self._expr(parts[0]))
            case "halt":
                return Halt(self._exprs(parts[0]))
            case "abort":
                return Abort(FaultKind(words[0]), json.loads(words[1]))
        return Return(self._exprs(parts[0]), is_void=tree.data == "return_void")

    def _expr(self, tree: Tree[Token]) -> Expr:
        words, parts = _words(tree), _subtrees(tree)
        match tree.data:
            case "variable":
                if words[0] not in self._variables:
                    raise BadInput(f"{words[0]} is never assigned, so it has no type")
                return self._variables[words[0]]
            case "constant":
                return Const(int(words[1], 0), _TYPES[words[0]])
            case "load":
                return Load(self._spaces[words[1]], self._expr(parts[0]), _TYPES[words[0]])
            case "intrinsic":
                return Intrinsic(json.loads(words[1]), self._exprs(parts[0]), _TYPES[words[0]])
        mode = _read_mode(_words(parts[0])) if len(parts) == 2 else DEFAULT_MODE
        return Operation(Operator(words[0][:-1]), self._exprs(parts[-1]), _TYPES[words[1]], mode)
