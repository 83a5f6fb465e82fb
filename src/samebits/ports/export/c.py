"""C11."""

from collections.abc import Iterable

from samebits.ports.export.program import Call, For, Variable
from samebits.ports.export.spelling import PREFIX, Code, require_64_bits
from samebits.ports.export.writing import Lines, Writer, comment
from samebits.symbolic.terms import Term

FLAGS = ("-std=c11", "-O2", "-ffp-contract=off", "-fwrapv")
_BUILT_IN = (
    "y0 y1 yn j0 j1 jn index drem finite significand scalb scalbn logb fdim nearbyint lround"
)


class C(Writer):
    language = "c"
    not_finite = ("({type})INFINITY", "({type})NAN")

    def preamble(self) -> Lines:
        yield from comment(f"{self.program.entry.name}, exported from Python by samebits.")
        yield f"// These flags keep it exact: cc {' '.join(FLAGS)}"
        yield "// Never add -ffast-math. On 32-bit x86, add -msse2 -mfpmath=sse."
        yield from (f"#include <{name}.h>" for name in ("math", "stdbool", "stdint", "stdlib"))

    def function_clashes(self) -> Iterable[str]:
        return (*super().function_clashes(), *_BUILT_IN.split())

    def local_clashes(self) -> Iterable[str]:
        return super().function_clashes()

    def number(self, digits: str, term: Term) -> Code:
        require_64_bits(term)
        if term.sort == "int":
            # Without the suffix, a hexadecimal literal of 32 bits is unsigned.
            digits += "LL" if abs(term.detail) >> 31 else ""
            return Code(digits, typed=Code(f"(int64_t){digits}", PREFIX))
        return Code(digits + ("f" if term.sort == "f32" else ""))

    def array_argument(self, array: Variable, parameter: Variable) -> str:
        return self.names[array]

    def constant(self, variable: Variable, values: list[str]) -> Lines:
        head = f"static const {self.types[variable.sort]} {self.names[variable]}"
        if variable.length:
            yield from self.wrapped(f"{head}[{variable.length}] = {{", values, "};")
        else:
            yield f"{head} = {values[0]};"

    def signature(self, parameters: list[tuple[str, str, Variable]]) -> str:
        is_entry = self.function is self.program.entry
        sorts = (
            self.program.outputs.values() if is_entry else [r.sort for r in self.function.results]
        )
        results = [self.types[sort] for sort in sorts]
        parts = [
            f"{'' if each.written else 'const '}{kind} {name}[{each.length}]"
            if each.length
            else f"{kind} {name}"
            for name, kind, each in parameters
        ]
        if len(results) > 1:
            parts += [f"{kind} *{name}" for kind, name in zip(results, self.outputs, strict=True)]
        head = f"{'' if is_entry else 'static '}{results[0] if len(results) == 1 else 'void'}"
        return self.listed(f"{head} {self.names[self.function]}(", parts or ["void"], ")")

    def declaration(self, variable: Variable, value: Code | None, *, mutable: bool) -> str:
        head = f"{'' if mutable else 'const '}{self.types[variable.sort]} {self.names[variable]}"
        return f"{head}[{variable.length}];" if variable.length else f"{head} = {value or 0};"

    def call(self, call: Call) -> Lines:
        names = [self.names[target] for target in call.targets]
        if call.declares:
            yield from (f"{self.types[each.sort]} {self.names[each]};" for each in call.targets)
        if len(names) == 1:
            yield f"{names[0]} = {self.invocation(call.invocation)};"
        else:
            yield f"{self.invocation(call.invocation, *(f'&{name}' for name in names))};"

    def loop_head(self, loop: For) -> str:
        return self.three_part_head(loop, "int64_t")

    def leave(self, values: list[Code], *, is_last: bool) -> Lines:
        if len(values) == 1:
            yield f"return {values[0]};"
            return
        yield from (f"*{name} = {value};" for name, value in zip(self.outputs, values, strict=True))
        if not is_last:
            yield "return;"

    def abort(self, error: str) -> str:
        return f"abort();  // {error}"
