"""Seeded random C functions, with no undefined behaviour and no call of a library."""

import random

from tests.native.machines import Function

FLOATS = ("f32", "f32", "f64")
INTEGERS = ("i8", "u8", "i16", "u16", "i32", "i32", "u32", "i64", "u64")


class _Author:
    def __init__(self, name, seed, *, has_fma, is_32_bit):
        self.name, self.random = name, random.Random(seed)
        self.has_fma, self.is_32_bit = has_fma, is_32_bit
        self.floats, self.integers = [], []
        self.declarations, self.parameters, self.before, self.after = "", [], "", ""

    def pick(self, *choices):
        return self.random.choice(choices)

    def note(self, kind, place):
        (self.floats if kind[0] == "f" else self.integers).append(place)

    def structure(self, tag):
        """Of one kind of float as often as mixed, since conventions treat those apart."""
        kinds = [self.pick(*FLOATS)] if self.random.random() < 0.5 else [*FLOATS, *INTEGERS]
        members = [(self.pick(*kinds), f"m{at}") for at in range(self.random.randint(1, 5))]
        self.declarations += f"struct {tag} {{ {''.join(f'{k} {n}; ' for k, n in members)}}}; "
        return members

    def parameter(self, name, convention):
        form, kind = self.pick(*"sssssavp"), self.pick(*FLOATS, *FLOATS, *INTEGERS)
        if convention == "fastcall" and name in ("p0", "p1"):
            # Before version 16, clang lets a wider argument use up a register, unlike Microsoft.
            form, kind = self.pick(*"sap"), self.pick("i32", "u8", "i16")
        if form == "s":
            self.parameters.append(f"{kind} {name}")
            self.before += f"{kind} {name} = IN({kind}); "
            self.note(kind, name)
            return name
        if form == "a":
            count = self.pick(3, 4, 8)
            each = f"for (int i = 0; i < {count}; i++)"
            self.parameters.append(f"{kind} {name}[{count}]")
            self.before += f"{kind} {name}[{count}]; {each} {name}[i] = IN({kind}); "
            self.after += f"{each} OUT({kind}, {name}[i]); "
            self.arrays.append((name, kind, count))
            for at in range(count):
                self.note(kind, f"{name}[{at}]")
            return name
        tag = f"{self.name}_{name}"
        members, arrow = self.structure(tag), "." if form == "v" else "->"
        self.parameters.append(f"struct {tag} {name}" if form == "v" else f"struct {tag} *{name}")
        self.before += f"struct {tag} {name}; "
        for kind, member in members:
            self.before += f"{name}.{member} = IN({kind}); "
            self.after += f"OUT({kind}, {name}.{member}); " if form == "p" else ""
            self.note(kind, f"{name}{arrow}{member}")
        return name if form == "v" else f"&{name}"

    def real(self, depth):
        if depth <= 0:
            return self.pick(*self.floats, *self.floats, "0.1f", "2.5", "-3.0f")
        a, b, whole = self.real(depth - 1), self.real(depth - 2), self.whole(depth - 2)
        fused = [f"__builtin_fmaf({a}, {b}, {self.real(0)})"] if self.has_fma else []
        return self.pick(
            *(f"({a} {op} {b})" for op in "++--***/"),
            *(f"(f32)({a})", f"(f64)({a})", f"-({a})", f"__builtin_fabsf({a})"),
            *(f"({self.test(depth - 1)} ? {a} : {b})", f"(f32)(i32)({whole})", *fused),
            *(f"(f64)(u32)({whole})", f"TABLE[({whole}) & 7]", f"helper({a}, {whole})"),
        )

    def whole(self, depth):
        if depth <= 0:
            return self.pick(*self.integers, *self.integers, "7", "0x9e3779b9u", "-13")
        a, b = self.whole(depth - 1), self.whole(depth - 2)
        wide = "i32" if self.is_32_bit else self.pick("i32", "i64", "u64")
        return self.pick(
            *(f"({a} {op} {b})" for op in "+-**^&|"),
            *(f"({self.pick(*INTEGERS)})({a})", f"({self.test(depth - 1)})", f"~({a})"),
            *(f"((u64)({a}) << ({b} & 63))", f"((i32)({a}) >> ({b} & 31))", f"((i64)({a}) >> 9)"),
            *(f"(({wide})({a}) {op} ({wide})(({b} & 0xfff) + 1))" for op in "/%"),
            *(f"((i32)({a}) / 10)", f"((u32)({a}) % 7)", f"to_int({self.real(depth - 1)})"),
        )

    def test(self, depth):
        side = self.pick(self.real, self.whole)
        return f"{side(depth - 1)} {self.pick('<', '<=', '>', '>=', '==', '!=')} {side(depth - 2)}"

    def statement(self, depth):
        form = self.pick(*"fffwwilsv") if depth else self.pick(*"ffw")
        if form == "f":
            return f"{self.pick(*self.floats)} {self.pick('=', '+=', '*=')} {self.real(3)};"
        if form == "w":
            return f"{self.pick(*self.integers)} {self.pick('=', '+=', '^=')} {self.whole(3)};"
        one, two = (self.statement(depth - 1) for _ in range(2))
        if form == "i":
            return f"if ({self.test(2)}) {{ {one} }} else {{ {two} }}"
        if form == "s":
            arms = (f"case {n}: {self.statement(0)} {self.pick('break;', '')}" for n in range(6))
            return f"switch (({self.whole(1)}) & 7) {{ {' '.join(arms)} default: {one} }}"
        if form == "l" or not self.arrays:
            return f"for (int n = ({self.whole(1)}) & 7; n > 0; n--) {{ {one} {two} }}"
        name, kind, count = self.pick(*self.arrays)
        value = self.real(1) if kind[0] == "f" else self.whole(1)
        if self.random.random() < 0.3:
            return f"{name}[(u32)({self.whole(1)}) % {count}] = {value};"
        loop = f"for (int i = 0; i < {count}; i++) {name}[i] = {name}[i] * k + k;"
        return f"{{ {kind} k = {value}; {loop} }}"

    def write(self, convention):
        self.arrays = []
        self.note("f32", "x"), self.note("f64", "y"), self.note("i32", "j")
        arguments = ", ".join(
            self.parameter(f"p{at}", convention) for at in range(self.random.randint(2, 9))
        )
        body = " ".join(self.statement(2) for _ in range(4))
        if self.random.random() < 0.4:
            result = f"struct {self.name}_result"
            members = self.structure(f"{self.name}_result")
            outputs = [(kind, f"r.{member}") for kind, member in members]
        else:
            outputs = [(result := self.pick(*FLOATS, *INTEGERS), "r")]
        values = (
            f"{self.real(2)} + x + y" if k[0] == "f" else f"{self.whole(2)} + j" for k, _ in outputs
        )
        body += "".join(f" {place} = {v};" for (_, place), v in zip(outputs, values, strict=True))
        marked = f"__attribute__(({convention})) " if convention else ""
        prototype = f"{result} {marked}{self.name}({', '.join(self.parameters)})"
        given = "".join(f"OUT({kind}, {place}); " for kind, place in outputs)
        call = f"{self.before}{result} r = {self.name}({arguments}); {self.after}{given}"
        start = f"f32 x = 1; f64 y = 2; i32 j = 3; {result} r;"
        source = f"{self.declarations}{prototype} {{ {start} {body} return r; }}\n"
        return Function(self.name, prototype, call, self.declarations), source


PRELUDE = """
static const f32 TABLE[8] = {0.5f, -1.25f, 3e10f, 1e-3f, 7, 0.3f, -0.0f, 1e-40f};
static i32 to_int(f64 x) { return x > -2e9 && x < 2e9 ? (i32)x : -1; }
__attribute__((noinline)) static f32 helper(f32 x, i32 n) { return n & 4 ? x * 0.75f : x - (i16)n; }
int _fltused;
"""


def functions(seeds, target, convention=""):
    """The functions, and their source."""
    has_fma = "-mfma" in target.flags or target.processor in ("arm64", "ppc")
    is_32_bit = target.processor not in ("amd64", "arm64")
    written = [
        _Author(f"random{seed}", seed, has_fma=has_fma, is_32_bit=is_32_bit).write(convention)
        for seed in seeds
    ]
    return [each for each, _ in written], PRELUDE + "".join(source for _, source in written)
