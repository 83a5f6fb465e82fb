"""A program as a source file: the part that is the same in C, Rust and TypeScript."""

import math
import re
import textwrap
from abc import abstractmethod
from collections.abc import Iterable, Iterator

from samebits.ports.export.program import (
    Abort,
    Assign,
    Block,
    Call,
    Comment,
    Declare,
    For,
    Function,
    If,
    Item,
    Jump,
    OuterType,
    Program,
    Return,
    Statement,
    Store,
    Variable,
    While,
    parts_read,
    targets_of,
    walk,
)
from samebits.ports.export.spelling import Code, Spelling
from samebits.ports.export.tidying import assignments
from samebits.ports.export.widening import in_sort
from samebits.ports.symbolic.values import Number
from samebits.support.terminal import plain
from samebits.symbolic import build
from samebits.symbolic.terms import FLOAT_BITS, Term

Lines = Iterator[str]
_WIDTH = 100
_GAP = re.compile(r"(?<=,) | (?=(?:[-+*?:]|&&|\|\|) )")
_COMPOUND = {"add": "+", "sub": "-", "mul": "*", "div": "/", "and": "&", "or": "|", "xor": "^"}
_C_LIBRARY = {*vars(math), "round", "rint", "fma", "fmin", "fmax"} - {
    "e",
    "pi",
    "tau",
    "inf",
    "degrees",
    "radians",
    "dist",
}


def comment(text: str, opener: str = "//") -> list[str]:
    """A trailing backslash, or its trigraph, would make C's next line part of the comment."""
    safe = re.sub(r"\\|\?\?/|[«»]", " ", text)
    paragraphs = (plain(" ".join(each.split())) for each in safe.split("\n\n"))
    return [f"{opener} {line}" for each in paragraphs for line in textwrap.wrap(each, _WIDTH - 12)]


class Writer(Spelling):
    indent = "    "
    doc_opener = "//"
    condition_form = "({})"

    def __init__(self, program: Program) -> None:
        super().__init__()
        self.program = program
        self.function = program.entry
        self.outputs: list[str] = []
        self._helpers = dict(self.helpers())
        self._taken = {*self.dialect["reserved"].split(), *self._helpers}
        self.used = dict.fromkeys(
            part
            for function in program.functions
            for statement in walk(function.body)
            for part in parts_read(statement)
        )

    @abstractmethod
    def preamble(self) -> Lines: ...

    @abstractmethod
    def constant(self, variable: Variable, values: list[str]) -> Lines: ...

    @abstractmethod
    def signature(self, parameters: list[tuple[str, str, Variable]]) -> str:
        """Given each parameter's name and type."""

    @abstractmethod
    def declaration(self, variable: Variable, value: Code | None, *, mutable: bool) -> str: ...

    @abstractmethod
    def call(self, call: Call) -> Lines: ...

    @abstractmethod
    def loop_head(self, loop: For) -> str: ...

    @abstractmethod
    def leave(self, values: list[Code], *, is_last: bool) -> Lines: ...

    @abstractmethod
    def abort(self, error: str) -> str: ...

    def while_head(self, condition: Term) -> str:
        return f"while {self.condition_form.format(self.expression(condition))}"

    def source(self) -> str:
        constants = [part for part in self.used if isinstance(part, Variable) and part.values]
        functions = self.program.functions
        for function in (functions[-1], *functions[:-1]):
            self.names[function] = self._claim(function.name, self.function_clashes())
        for variable in constants:
            self.names[variable] = self._claim(variable.name, self.function_clashes())
        tables = [line for each in constants for line in self.constant(each, self._values(each))]
        code = ["\n".join(self._function(function)) for function in functions]
        sections = ["\n".join(self.preamble()), "\n".join(tables), *code]
        sections[1:1] = self._needed_helpers("\n".join(sections[1:]))
        return "\n\n".join(filter(None, sections)) + "\n"

    def function_clashes(self) -> Iterable[str]:
        """Names that a linker, or the code that we write, takes to be the C library's."""
        return {name + suffix for name in _C_LIBRARY for suffix in ("", "f", "l")}

    def local_clashes(self) -> Iterable[str]:
        return ()

    def _claim(self, wanted: str, also_taken: Iterable[str] = ()) -> str:
        base = re.sub(r"\W", "_", wanted, flags=re.ASCII)
        base = base.strip("_") if re.match(r"_*[A-Za-z]", base) else f"v{base.strip('_')}"
        taken, name, attempt = self._taken.union(also_taken), base, 1
        while name in taken:
            attempt += 1
            name = f"{base}_{attempt}"
        self._taken.add(name)
        return name

    def _needed_helpers(self, code: str) -> list[str]:
        needed: set[str] = set()
        while new := (self._helpers.keys() & re.findall(r"(?<![.\w])(\w+)[(.]", code)) - needed:
            needed |= new
            code = "\n".join(self._helpers[name] for name in new)
        return [text for name, text in self._helpers.items() if name in needed]

    def _values(self, variable: Variable) -> list[str]:
        return [self.expression(value).text for value in variable.values or ()]

    def wrapped(self, opening: str, values: list[str], closing: str) -> Lines:
        if len(line := f"{opening}{', '.join(values)}{closing}") <= _WIDTH:
            yield line
            return
        yield opening
        yield from (
            self.indent + row
            for row in textwrap.wrap(", ".join(values) + ",", _WIDTH - 4, break_on_hyphens=False)
        )
        yield closing

    def listed(self, opening: str, parts: list[str], closing: str) -> str:
        """On one line, or else a line each."""
        line = f"{opening}{', '.join(parts)}{closing}"
        if len(line.rpartition("\n")[2]) <= _WIDTH:
            return line
        rows = ",\n".join(self.indent + part for part in parts)
        return f"{opening.rstrip()}\n{rows}\n{closing.lstrip()}"

    def three_part_head(self, loop: For, keyword: str) -> str:
        name, rising = self.names[loop.counter], loop.step > 0
        advance = f" {'+' if rising else '-'}= {self.expression(build.constant(abs(loop.step)))}"
        advance = advance if abs(loop.step) > 1 else "++" if rising else "--"
        test = f"{name} {'<' if rising else '>'} {self.expression(loop.stop):6}"
        return f"for ({keyword} {name} = {self.expression(loop.start)}; {test}; {name}{advance})"

    def _function(self, function: Function) -> Lines:
        self.function, outer = function, set(self._taken)
        self._taken.update(self.local_clashes())
        declared = (target for each in walk(function.body) for target in _declared_by(each))
        for variable in (*function.parameters, *declared):
            self.names[variable] = self._claim(variable.name)
        parameters = [
            (self.names[each], self.types[each.sort], each) for each in function.parameters
        ]
        prologue = []
        if function is self.program.entry:
            for at, (kind, (name, own, variable)) in enumerate(
                zip(self.program.inputs, parameters, strict=True)
            ):
                if self.types[kind] != own:
                    given = self._claim(f"{name}_in")
                    parameters[at] = (
                        given,
                        self.types[kind],
                        Variable(given, variable.kind, variable.sort, variable.range),
                    )
                    value = self.spell([f"inner.{variable.sort}", "inner"], Code(given), type=own)
                    prologue.append(
                        self.declaration(variable, value, mutable=variable in assignments(function))
                    )
        wanted = (
            self.program.outputs
            if function is self.program.entry
            else [r.name for r in function.results]
        )
        self.outputs = [self._claim(f"out_{name}") for name in wanted]
        yield from comment(function.about, self.doc_opener)
        yield self.signature(parameters) + " {"
        yield from (self.indent + line for line in prologue)
        for line in self._block(function.body):
            yield from self._folded(line)
        yield "}"
        self._taken = outer

    def _folded(self, line: str) -> Lines:
        """Break a long statement before an operator or after a comma, at the shallowest depth."""
        margin = line[: len(line) - len(line.lstrip())] + 2 * self.indent
        while len(line) > _WIDTH and "//" not in line:
            gaps = [gap.start() for gap in _GAP.finditer(line, len(margin) + _WIDTH // 5, _WIDTH)]
            if not gaps:
                break
            at = min(gaps, key=lambda at: (line.count("(", 0, at) - line.count(")", 0, at), -at))
            yield line[:at]
            line = margin + line[at + 1 :]
        yield line

    def _block(self, block: Block) -> Lines:
        return (self.indent + line for statement in block for line in self._statement(statement))

    def _statement(self, statement: Statement) -> Lines:
        match statement:
            case Assign(target, value, None):
                yield self._assignment(self.names[target], target.term(), value)
            case Assign(target, value, declares):
                yield self.declaration(
                    target, self.expression(value), mutable=declares == "mutable"
                )
            case Declare(variable):
                yield self.declaration(variable, None, mutable=True)
            case Store(target, position, value):
                old = target.term(Item(target, position))
                yield self._assignment(self.item(target, position), old, value)
            case Call():
                yield from self.call(statement)
            case If():
                yield from self._branches(statement)
            case While(condition, body):
                yield from (f"{self.while_head(condition)} {{", *self._block(body), "}")
            case For(counter):
                self.names[counter] = self._claim(counter.name.strip("_") or "i")
                yield from (f"{self.loop_head(statement)} {{", *self._block(statement.body), "}")
                self._taken.discard(self.names[counter])
            case Return(values):
                codes = map(self.expression, values)
                if self.function is self.program.entry:
                    codes = map(self._output, values, self.program.outputs.values())
                yield from self.leave(list(codes), is_last=statement is self.function.body[-1])
            case Jump(word):
                yield f"{word};"
            case Abort(error):
                yield self.abort(re.sub(r"[^\w ]", "", error, flags=re.ASCII))
            case Comment(text):
                yield from comment(text)

    def _assignment(self, place: str, old: Term, value: Term) -> str:
        code = self.expression(value)
        if value.op in _COMPOUND and value.args[0] is old:
            symbol = _COMPOUND[value.op]
            if code.text.startswith(f"{place} {symbol} ") and not code.text.endswith(" + 0"):
                return (
                    f"{place} {symbol}= {self.expression(value.args[1], in_bits=symbol in '&|^')};"
                )
        return f"{place} = {code};"

    def _branches(self, branch: If, opener: str = "") -> Lines:
        yield f"{opener}if {self.condition_form.format(self.expression(branch.condition))} {{"
        yield from self._block(branch.body)
        if len(branch.otherwise) == 1 and isinstance(branch.otherwise[0], If):
            yield from self._branches(branch.otherwise[0], "} else ")
            return
        if branch.otherwise:
            yield from ("} else {", *self._block(branch.otherwise))
        yield "}"

    def _output(self, value: Term, kind: OuterType) -> Code:
        if kind in ("f32", "f64"):
            return self.expression(in_sort(Number(value, float), kind))
        whole = (
            build.to_int(value) if value.sort in FLOAT_BITS else in_sort(Number(value, int), "int")
        )
        return self.spell(
            ["outer"], self.expression(self.as_word(whole, kind)), type=self.types[kind]
        )

    def as_word(self, value: Term, kind: OuterType) -> Term:
        """A cast wraps by itself, in a language that has casts."""
        return value


def _declared_by(statement: Statement) -> list[Variable]:
    if isinstance(statement, Declare):
        return [statement.variable]
    return (
        targets_of(statement) if isinstance(statement, Assign | Call) and statement.declares else []
    )
