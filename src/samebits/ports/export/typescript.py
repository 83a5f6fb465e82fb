"""TypeScript for ES2020. Annotations are written between « and », so that they can be left out."""

import json
import re
from collections.abc import Iterable
from typing import Any

from samebits.ports.export.program import Call, For, OuterType, Program, Variable
from samebits.ports.export.spelling import Code
from samebits.ports.export.widening import INT32
from samebits.ports.export.writing import Lines, Writer, comment
from samebits.ports.symbolic.numbers import EXACT_INTEGERS
from samebits.symbolic import build
from samebits.symbolic.terms import Term


def with_types(marked: str) -> str:
    return re.sub("[«»]", "", marked)


def without_types(marked: str) -> str:
    """The same program as JavaScript, which is what a TypeScript compiler makes of it."""
    return re.sub("«[^»]*»", "", marked)


class TypeScript(Writer):
    language = "typescript"
    not_finite = ("Infinity", "NaN")
    indent = "  "

    def __init__(self, program: Program) -> None:
        super().__init__(program)
        self._is_big = any(isinstance(part, Term) and _needs_bigint(part) for part in self.used)
        if self._is_big:
            self.operations |= self.dialect["bigint"]
            self.types["int"] = "bigint"

    def preamble(self) -> Lines:
        yield from comment(f"{self.program.entry.name}, exported from Python by samebits.")
        if "f32" in self.program.inputs:
            yield "// Pass floats that are binary32 values: round them with Math.fround first."

    def function_clashes(self) -> Iterable[str]:
        return ()

    def number(self, digits: str, term: Term) -> Code:
        if term.sort == "int":
            return Code(digits + ("n" if self._is_big else ""))
        if float(digits) == abs(term.detail):
            return Code(digits.removesuffix(".0"))
        # The short form is read as a binary64 first, and rounding twice can miss.
        is_safe = build.constant(float(digits), "f32").detail == abs(term.detail)
        return Code(f"f32({digits})" if is_safe else repr(abs(term.detail)))

    def operation(self, term: Term, args: list[Code]) -> Code:
        source = term.args[0].sort
        if term.op == "convert" and term.sort == "f32":
            return self.spell([f"to_f32.{source}", "to_f32"], *args)
        if term.op == "convert":
            return self.spell([f"convert.{source}", "inner"], *args)
        if (term.op, term.sort) == ("mul", "int") and any(arg.range.low < 0 for arg in term.args):
            return self.spell(["signed_mul"], *args)
        return super().operation(term, args)

    def library_call(self, term: Term, args: list[Code], fields: dict[str, Any]) -> Code:
        code = super().library_call(term, args, fields)
        return self.spell(["to_f32"], code) if term.sort == "f32" else code

    def as_word(self, value: Term, kind: OuterType) -> Term:
        return value if kind == "i64" else build.wrap(value, signed=kind == "i32")

    def array_argument(self, array: Variable, parameter: Variable) -> str:
        return self.names[array]

    def _type(self, variable: Variable) -> str:
        return self.types[variable.sort] + ("[]" if variable.length else "")

    def constant(self, variable: Variable, values: list[str]) -> Lines:
        head = f"const {self.names[variable]}«: {self._type(variable)}» = "
        yield from (
            self.wrapped(f"{head}[", values, "];") if variable.length else [f"{head}{values[0]};"]
        )

    def _keys(self) -> list[str]:
        names = self.program.outputs
        return [
            name if re.fullmatch(r"[A-Za-z]\w*", name, re.ASCII) else f"[{json.dumps(name)}]"
            for name in names
        ]

    def signature(self, parameters: list[tuple[str, str, Variable]]) -> str:
        parts = [
            f"{name}«: {kind}{'[]' if each.length else ''}»" for name, kind, each in parameters
        ]
        results = [self.types[each.sort] for each in self.function.results]
        head, result = "function", _tuple(results) if results else "void"
        if self.function is self.program.entry:
            members = "; ".join(f"{key}: number" for key in self._keys())
            head, result = "export function", f"{{ {members} }}" if len(results) > 1 else "number"
        return self.listed(f"{head} {self.names[self.function]}(", parts, f")«: {result}»")

    def declaration(self, variable: Variable, value: Code | None, *, mutable: bool) -> str:
        name, blank = self.names[variable], self.expression(build.constant(0, variable.sort))
        if variable.length:
            array = f"new Array({variable.length}).fill({blank})"
            return f"const {name}«: {self._type(variable)}» = {array};"
        annotation = f"«: {self._type(variable)}»" if mutable else ""
        return f"{'let' if mutable else 'const'} {name}{annotation} = {value or blank};"

    def call(self, call: Call) -> Lines:
        keyword = {None: "", "constant": "const ", "mutable": "let "}[call.declares]
        names = [self.names[target] for target in call.targets]
        head = f"{keyword}{_tuple(names)} = " if names else ""
        yield f"{head}{self.invocation(call.invocation)};"

    def loop_head(self, loop: For) -> str:
        return self.three_part_head(loop, "let")

    def leave(self, values: list[Code], *, is_last: bool) -> Lines:
        if self.function is self.program.entry and len(values) > 1:
            members = [f"{key}: {value}" for key, value in zip(self._keys(), values, strict=True)]
            yield from self.listed("return { ", members, " };").split("\n")
        else:
            yield f"return {_tuple([f'{value}' for value in values])};" if values else "return;"

    def abort(self, error: str) -> str:
        return f'throw new Error("{error}");'


def _tuple(parts: list[str]) -> str:
    return parts[0] if len(parts) == 1 else f"[{', '.join(parts)}]"


def _needs_bigint(term: Term) -> bool:
    """JavaScript's numbers hold 53 bits, and its bit operators give 32."""
    if "f64" in (term.sort, *(arg.sort for arg in term.args)):
        return term.op in ("bits", "from_bits")
    if term.sort != "int":
        return False
    fits = [each.range.within(*INT32[:2]) for each in (term, *term.args)]
    match term.op:
        case "mul" | "const":
            return not term.range.within(*EXACT_INTEGERS[:2])
        case "and":
            return not fits[0]
        case "or" | "xor" | "shl" | "shr":
            return not all(fits) or (term.op[0] == "s" and not term.args[1].range.within(0, 31))
    return term.op == "wrap" and term.detail[0] == 64
