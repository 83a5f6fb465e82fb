"""Rust, from 1.82."""

from samebits.ports.export.program import Call, For, Variable
from samebits.ports.export.spelling import Code, require_64_bits
from samebits.ports.export.tidying import assignments
from samebits.ports.export.widening import INT64
from samebits.ports.export.writing import Lines, Writer, comment
from samebits.symbolic import build
from samebits.symbolic.terms import Term


class Rust(Writer):
    language = "rust"
    not_finite = ("{type}::INFINITY", "{type}::NAN")
    doc_opener = "///"
    condition_form = "{}"

    def preamble(self) -> Lines:
        yield from comment(f"{self.program.entry.name}, exported from Python by samebits.")
        yield "// It needs no flags: Rust never fuses or reorders float operations."
        yield "#![allow(nonstandard_style, unused_assignments, unused_variables)]"

    def number(self, digits: str, term: Term) -> Code:
        require_64_bits(term)
        return Code(digits, typed=Code(f"{digits}_{self.types[term.sort]}"))

    def operation(self, term: Term, args: list[Code]) -> Code:
        if _may_wrap(term):
            return self.spell(["wrapping"], *args, name=term.op)
        return super().operation(term, args)

    def array_argument(self, array: Variable, parameter: Variable) -> str:
        if array in self.function.parameters:
            return self.names[array]
        return f"&{'mut ' if parameter.written else ''}{self.names[array]}"

    def _type(self, variable: Variable) -> str:
        kind = self.types[variable.sort]
        return f"[{kind}; {variable.length}]" if variable.length else kind

    def constant(self, variable: Variable, values: list[str]) -> Lines:
        head = f"{self.names[variable]}: {self._type(variable)} = "
        if variable.length:
            yield from self.wrapped(f"static {head}[", values, "];")
        else:
            yield f"const {head}{values[0]};"

    def signature(self, parameters: list[tuple[str, str, Variable]]) -> str:
        assigned = assignments(self.function)
        parts = [
            f"{name}: &{'mut ' if each.written else ''}{self._type(each)}"
            if each.length
            else f"{'mut ' if each in assigned else ''}{name}: {kind}"
            for name, kind, each in parameters
        ]
        head, results = "fn", [self.types[each.sort] for each in self.function.results]
        if self.function is self.program.entry:
            head = '#[unsafe(no_mangle)]\npub extern "C" fn'
            results = [self.types[kind] for kind in self.program.outputs.values()]
            if len(results) > 1:
                parts += [
                    f"{name}: &mut {kind}" for name, kind in zip(self.outputs, results, strict=True)
                ]
                results = []
        tail = f") -> {_tuple(results)}" if results else ")"
        return self.listed(f"{head} {self.names[self.function]}(", parts, tail)

    def declaration(self, variable: Variable, value: Code | None, *, mutable: bool) -> str:
        blank = self.expression(build.constant(0, variable.sort))
        start = value or (f"[{blank}; {variable.length}]" if variable.length else blank)
        keyword = "let mut" if mutable else "let"
        return f"{keyword} {self.names[variable]}: {self._type(variable)} = {start};"

    def call(self, call: Call) -> Lines:
        names = [
            ("mut " if call.declares == "mutable" else "") + self.names[each]
            for each in call.targets
        ]
        head = f"{'let ' if call.declares else ''}{_tuple(names)} = " if names else ""
        yield f"{head}{self.invocation(call.invocation)};"

    def while_head(self, condition: Term) -> str:
        return "loop" if condition is build.TRUE else super().while_head(condition)

    def loop_head(self, loop: For) -> str:
        low, high, dots = loop.start, loop.stop, ".."
        if loop.step < 0:
            low, high, dots = build.apply("add", loop.stop, build.constant(1)), loop.start, "..="
        first, last = self.expression(low), self.expression(high)
        span = f"{first:6}{dots}{last:6t}" if first.typed else f"{first:6}{dots}{last:6}"
        adapters = (".rev()" if loop.step < 0 else "") + (
            f".step_by({abs(loop.step)})" if abs(loop.step) > 1 else ""
        )
        return f"for {self.names[loop.counter]} in {f'({span}){adapters}' if adapters else span}"

    def leave(self, values: list[Code], *, is_last: bool) -> Lines:
        if self.function is self.program.entry and len(values) > 1:
            yield from (
                f"*{name} = {value};" for name, value in zip(self.outputs, values, strict=True)
            )
            values = []
        result = _tuple([f"{value}" for value in values]) if values else ""
        if not is_last:
            yield f"return {result}".rstrip() + ";"
        elif values:
            yield result

    def abort(self, error: str) -> str:
        return f'panic!("{error}");'


def _tuple(parts: list[str]) -> str:
    return parts[0] if len(parts) == 1 else f"({', '.join(parts)})"


def _may_wrap(term: Term) -> bool:
    """A hash multiplies past 64 bits and keeps the low ones, where a debug build would panic."""
    if term.sort != "int" or term.op not in ("add", "sub", "mul") or term.range.within(*INT64[:2]):
        return False
    return term.op == "mul" or any(arg.op == "shl" or _may_wrap(arg) for arg in term.args)
