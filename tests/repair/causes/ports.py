"""A program as a porter would write it in C++, Rust, JavaScript, TypeScript, Java or C#.

The entry is `port`. Where a language has several idioms, the seed chooses among them.
"""

import math
import random

from tests.repair.causes.printers import ATOM, LEVELS, CPrinter, Printer, c_type
from tests.repair.causes.programs import WRAPS, Assign, Discard, For, If, is_float

PREFIX = 7


def _widest(kind):
    return 2 ** int(kind[1:]) - 1


class BracePrinter(Printer):
    """What the languages share. `declared` gives the start of a variable's declaration."""

    condition = "if ({}) {{"
    loop = "for (int {0} = 0; {0} < {1}; {0}++) {{"

    def __init__(self, program, seed):
        super().__init__(program)
        self.random = random.Random(f"{type(self).__name__} {seed}")

    def statement(self, statement):
        match statement:
            case Assign(variable, value, True):
                return [f"{self.declared(variable)} = {self.text(value)};"]
            case Assign(variable, value, False):
                name, text = variable.value, self.text(value)
                is_update = value.args and value.args[0] is variable
                if is_update and text.startswith(lead := f"{name} {value.op} "):
                    return [f"{name} {value.op}= {text.removeprefix(lead)};"]
                return [f"{name} = {text};"]
            case Discard(value):
                return [f"{self.text(value)};"]
            case If(test, body):
                return [self.condition.format(self.text(test)), *self.block(body), "}"]
            case For(counter, count, body):
                return [self.loop.format(counter.value, count), *self.block(body), "}"]

    def expression(self, node):
        match node.op:
            case "name":
                return node.value, ATOM
            case "literal":
                return self.literal(node), ATOM if node.value >= 0 else PREFIX
            case "neg":
                return f"-{self.text(node.args[0], PREFIX + 1)}", PREFIX
            case "entry":
                return f"{node.value}[{self.index(node.args[0])}]", ATOM
            case "draw":
                return self.call("rng.below", *node.args)
        return self.operation(node)

    def index(self, node):
        return self.text(node)

    def literal(self, node):
        return f"{node.value!r}{'f' * (node.type == 'f32')}"

    def entries(self, kind, values):
        return ", ".join(f"{each}{'f' * (kind == 'f32')}" for each in values)

    def helper(self, name, source, *args):
        self.helpers[name] = source
        return self.call(name, *args)


class CppPrinter(CPrinter):
    """With the library's overloads, `constexpr`, `auto` and a struct for the generator."""

    def __init__(self, program, seed):
        super().__init__(program)
        self.infers = random.Random(f"c++ {seed}").random() < 0.3

    def source(self, name="port"):
        text = super().source(name).replace("<math.h>", "<cmath>\n#include <algorithm>")
        text = text.replace("<stdint.h>", "<cstdint>").replace("static const ", "constexpr ")
        if self.program.generator:
            text = text.replace(
                "static uint32_t state;\nstatic ", "struct Rng {\nuint32_t state;\n"
            )
            text = text.replace("% n; }", "% n; }\n};")
            text = text.replace("    state = seed;", "    Rng rng{uint32_t(seed)};")
        return text

    def statement(self, statement):
        is_inferred = isinstance(statement, Assign) and statement.declares and self.infers
        if is_inferred and is_float(statement.variable.type):
            return [f"auto {statement.variable.value} = {self.text(statement.value)};"]
        return super().statement(statement)

    def expression(self, node):
        match node.op:
            case "cast":
                return self.call(f"static_cast<{c_type(node.type)}>", *node.args)
            case "call":
                return self.call(f"std::{node.value}", *node.args)
            case "sqrt" | "hypot" | "abs" | "min" | "max":
                return self.call(f"std::{node.op}", *node.args)
            case "draw":
                return self.call("rng.below", *node.args)
        return super().expression(node)


class RustPrinter(BracePrinter):
    condition = "if {} {{"
    loop = "for {0} in 0..{1} {{"

    def source(self):
        program = self.program
        body = self.block(program.body)
        outputs, kinds = (", ".join(map(show, program.outputs)) for show in (self.text, _type))
        top = [
            f"const {word}: {value.type} = {self.text(value)};"
            for word, value in program.constants.items()
        ]
        for word, (kind, values) in program.tables.items():
            top.append(f"const {word}: [{kind}; {len(values)}] = {values};")
        if program.generator:
            top.append(_RUST_GENERATOR.format(*program.generator))
            body.insert(0, "    let mut rng = Rng { state: seed as u32 };")
        parameters = ", ".join(f"{word}: {each[0]}" for word, each in program.inputs.items())
        if len(program.outputs) > 1:
            outputs, kinds = f"({outputs})", f"({kinds})"
        head = f"pub fn port({parameters}) -> {kinds} {{"
        return "\n".join([*top, head, *body, f"    {outputs}", "}\n"])

    def declared(self, variable):
        changes = any(_assigns(each, variable) for each in self.program.body)
        name = f"let {'mut ' * changes}{variable.value}"
        return f"{name}: {variable.type}" if changes or self.random.random() < 0.3 else name

    def index(self, node):
        return f"{self.text(node, PREFIX)} as usize"

    def literal(self, node):
        is_pi = node.value == math.pi
        return f"std::{node.type}::consts::PI" if is_pi else repr(node.value)

    def method(self, name, receiver, *args):
        text = self.text(receiver, ATOM)
        if receiver.op == "literal":
            text = f"({text.strip('()')}_{receiver.type})"
        return self.call(f"{text}.{name}", *args)

    def operation(self, node):
        op, args = node.op, node.args
        match op:
            case "cast":
                return f"{self.text(args[0], PREFIX)} as {node.type}", PREFIX - 0.5
            case "round" if node.value == "half_up":
                return f"({self.text(args[0])} + 0.5).floor() as i32", PREFIX - 0.5
            case "round":
                name = {"nearest": "round_ties_even", "away": "round"}.get(node.value, node.value)
                return f"{self.method(name, *args)[0]} as i32", PREFIX - 0.5
            case "call":
                return self.method("powf" if node.value == "pow" else node.value, *args)
            case "square":
                return f"{self.text(args[0], ATOM)}.powi(2)", ATOM
            case "*" if node.value == WRAPS:
                return self.method("wrapping_mul", *args)
            case "<" | "<<":
                return f"{self.text(args[0], PREFIX)} {op} {self.text(args[1], 6)}", LEVELS[op]
        names = {"radians": "to_radians", "floor_div": "div_euclid", "floor_mod": "rem_euclid"}
        if op in ("min", "max") and args[0].op == "literal":
            args = args[::-1]
        return self.infix(op, *args) if op in LEVELS else self.method(names.get(op, op), *args)


_RUST_GENERATOR = """struct Rng {{ state: u32 }}
impl Rng {{
    fn below(&mut self, n: u32) -> i32 {{
        self.state = self.state.wrapping_mul({}).wrapping_add({});
        ((self.state >> 8) % n) as i32
    }}
}}"""


def _type(node):
    return node.type


def _assigns(statement, variable):
    if isinstance(statement, Assign):
        return not statement.declares and statement.variable is variable
    return any(_assigns(each, variable) for each in getattr(statement, "body", ()))


class ScriptPrinter(BracePrinter):
    """Most porters never round. The others use `Math.fround`, or a short name for it."""

    loop = "for (let {0} = 0; {0} < {1}; {0}++) {{"

    def __init__(self, program, seed, is_typed=False):
        super().__init__(program, seed)
        self.rounder = self.random.choice((None, None, "Math.fround", "f32"))
        self.number = ": number" * is_typed

    def source(self):
        program = self.program
        body = self.block(program.body)
        outputs = ", ".join(map(self.text, program.outputs))
        top = ["const f32 = Math.fround;"] * (self.rounder == "f32")
        top += [f"const {word} = {self.text(value)};" for word, value in program.constants.items()]
        top += [f"const {word} = {values};" for word, (_, values) in program.tables.items()]
        if program.generator:
            top.append(_SCRIPT_GENERATOR.format(*program.generator, number=self.number))
            body.insert(0, "    const rng = new Rng(seed);")
        head = f"function port({', '.join(word + self.number for word in program.inputs)}) {{"
        result = f"[{outputs}]" if len(program.outputs) > 1 else outputs
        return "\n".join(
            [*top, *self.helpers.values(), head, *body, f"    return {result};", "}\n"]
        )

    def declared(self, variable):
        changes = any(_assigns(each, variable) for each in self.program.body)
        return f"{'let' if changes else 'const'} {variable.value}"

    def literal(self, node):
        return "Math.PI" if node.value == math.pi else repr(node.value).removesuffix(".0")

    def expression(self, node):
        text, level = super().expression(node)
        is_exact = node.op in ("name", "neg", "abs", "min", "max")
        is_exact = is_exact or (node.op == "literal" and node.value % 0.25 == 0)
        is_exact = is_exact or (node.op == "cast" and not is_float(node.args[0].type))
        if node.type == "f32" and self.rounder and not is_exact:
            return f"{self.rounder}({text})", ATOM
        return text, level

    def cast(self, node):
        (inner,), bits = node.args, int(node.type[1:])
        if is_float(inner.type) and not is_float(node.type):
            return self.call("Math.trunc", inner)
        if is_float(node.type) or bits == 64 or (node.type == "i32" and inner.type != "u32"):
            return self.expression(inner)
        text = self.text(inner, 6)
        if bits == 32:
            return (f"{text} >>> 0", 4) if node.type == "u32" else (f"{text} | 0", 1)
        if node.type[0] == "u":
            return f"{text} & 0x{_widest(node.type):x}", 3
        return f"({text} << {32 - bits}) >> {32 - bits}", 4

    def operation(self, node):
        op, args = node.op, node.args
        match op:
            case "cast":
                return self.cast(node)
            case "round" if node.value == "nearest":
                even = "x % 1 === 0.5 || x % 1 === -0.5 ? 2 * Math.round(x / 2) : Math.round(x)"
                return self.helper("rint", f"const rint = (x{self.number}) => {even};", *args)
            case "round" if node.value == "away":
                away = "x < 0 ? -Math.round(-x) : Math.round(x)"
                return self.helper("lround", f"const lround = (x{self.number}) => {away};", *args)
            case "round":
                return self.call(f"Math.{node.value.replace('half_up', 'round')}", *args)
            case "call":
                return self.call(f"Math.{node.value}", *args)
            case "square":
                return f"{self.text(args[0], ATOM)} ** 2", 8
            case "radians":
                return f"{self.text(args[0], 6)} * (Math.PI / 180)", 6
            case "*" if node.value == WRAPS:
                return self.call("Math.imul", *args)
            case ">>" if node.type == "u32":
                return f"{self.text(args[0].args[0], 6)} >>> {self.text(args[1])}", 4
            case "floor_div":
                return f"Math.floor({self.infix('/', *args)[0]})", ATOM
            case "floor_mod":
                size = self.text(args[1], PREFIX)
                return f"(({self.infix('%', *args)[0]}) + {size}) % {size}", 6
            case "/" if not is_float(node.type):
                return f"Math.trunc({self.infix('/', *args)[0]})", ATOM
        return self.infix(op, *args) if op in LEVELS else self.call(f"Math.{op}", *args)


_SCRIPT_GENERATOR = """class Rng {{
    state{number} = 0;
    constructor(seed{number}) {{ this.state = seed >>> 0; }}
    below(n{number}) {{
        this.state = (Math.imul(this.state, {}) + {}) >>> 0;
        return (this.state >>> 8) % n;
    }}
}}"""


class JavaPrinter(BracePrinter):
    types = {"f32": "float", "f64": "double", "i8": "byte", "i16": "short", "i64": "long"}  # noqa: RUF012

    def type(self, kind):
        return self.types.get(kind, "int")

    def source(self):
        program = self.program
        body = self.block(program.body)
        outputs = ", ".join(map(self.text, program.outputs))
        kinds = [self.type(each.type) for each in program.outputs]
        top = [
            f"static final {self.type(value.type)} {word} = {self.text(value)};"
            for word, value in program.constants.items()
        ]
        for word, (kind, values) in program.tables.items():
            top.append(
                f"static final {self.type(kind)}[] {word} = {{{self.entries(kind, values)}}};"
            )
        if program.generator:
            top += _JAVA_GENERATOR.format(*program.generator).splitlines()
            body.insert(0, "    Rng rng = new Rng(seed);")
        result = kinds[0]
        if len(kinds) > 1:
            fields = ", ".join(f"{kind} out{number}" for number, kind in enumerate(kinds))
            top.append(f"public record Result({fields}) {{}}")
            result, outputs = "Result", f"new Result({outputs})"
        head = f"public static {result} port({self.parameters()}) {{"
        lines = [*top, *self.helpers.values(), head, *body, f"    return {outputs};", "}"]
        return "\n".join(["public class Port {", *(f"    {each}" for each in lines), "}\n"])

    def parameters(self):
        inputs = self.program.inputs
        return ", ".join(f"{self.type(each[0])} {word}" for word, each in inputs.items())

    def declared(self, variable):
        return f"{self.type(variable.type)} {variable.value}"

    def converted(self, kind, text):
        return f"({self.type(kind)}) {text}", PREFIX

    def library(self, name, kind, *args):
        text, level = self.call(f"Math.{name}", *args)
        return (text, level) if kind == "f64" else self.converted(kind, text)

    def operation(self, node):
        op, args = node.op, node.args
        match op:
            case "cast" if node.type in ("u8", "u16"):
                return f"{self.text(args[0], 6)} & 0x{_widest(node.type):x}", 3
            case "cast" if self.type(node.type) == self.type(args[0].type):
                return self.expression(args[0])
            case "cast":
                return self.converted(node.type, self.text(args[0], PREFIX))
            case "round" if node.value == "away":
                away = "(int) (x < 0 ? -Math.round(-x) : Math.round(x))"
                return self.helper(
                    "lround", f"static int lround(double x) {{ return {away}; }}", *args
                )
            case "round":
                name = {"nearest": "rint", "half_up": "round"}.get(node.value, node.value)
                return self.library(name, "i32", *args)
            case "call" | "sqrt" | "hypot" | "radians":
                name = node.value or op.replace("radians", "toRadians")
                return self.library(name, node.type, *args)
            case "square":
                return f"Math.pow({self.text(args[0])}, 2)", ATOM
            case ">>" if node.type == "u32":
                return f"{self.text(args[0], 6)} >>> {self.text(args[1])}", 4
        names = {"floor_div": "floorDiv", "floor_mod": "floorMod"}
        return (
            self.infix(op, *args) if op in LEVELS else self.call(f"Math.{names.get(op, op)}", *args)
        )


_JAVA_GENERATOR = """static final class Rng {{
    private int state;
    Rng(int seed) {{ state = seed; }}
    int below(int n) {{
        state = state * {} + {};
        return (state >>> 8) % n;
    }}
}}"""


class CSharpPrinter(JavaPrinter):
    types = JavaPrinter.types | {"i8": "sbyte", "u8": "byte", "u16": "ushort", "u32": "uint"}

    def source(self):
        program = self.program
        body = self.block(program.body)
        body += [
            f"    out{number} = {self.text(each)};" for number, each in enumerate(program.outputs)
        ]
        outputs = [f"out {self.type(each.type)} out{n}" for n, each in enumerate(program.outputs)]
        top = [
            f"const {self.type(value.type)} {word} = {self.text(value)};"
            for word, value in program.constants.items()
        ]
        for word, (kind, values) in program.tables.items():
            entries = self.entries(kind, values)
            top.append(f"static readonly {self.type(kind)}[] {word} = {{{entries}}};")
        if program.generator:
            top += _CSHARP_GENERATOR.format(*program.generator).splitlines()
            body.insert(0, "    var rng = new Rng(seed);")
        head = f"public static void port({', '.join([self.parameters(), *outputs])}) {{"
        lines = (f"    {each}" for each in (*top, *self.helpers.values(), head, *body, "}"))
        return "\n".join(["using System;", "", "public static class Port {", *lines, "}\n"])

    def library(self, name, kind, *args):
        if kind == "f32" and name not in ("round", "floor", "ceiling"):
            return self.call(f"MathF.{name.capitalize()}", *args)
        return super().library(name.capitalize(), kind, *args)

    def operation(self, node):
        op, args = node.op, node.args
        match op:
            case "cast":
                return self.converted(node.type, self.text(args[0], PREFIX))
            case "round" if node.value == "away":
                rounded = f"Math.Round({self.text(args[0])}, MidpointRounding.AwayFromZero)"
                return self.converted("i32", rounded)
            case "round" if node.value == "half_up":
                return self.converted("i32", f"Math.Floor({self.text(args[0])} + 0.5)")
            case "round":
                name = {"nearest": "round", "ceil": "ceiling"}.get(node.value, node.value)
                return self.library(name, "i32", *args)
            case "call" | "sqrt":
                return self.library(node.value or op, node.type, *args)
            case "hypot":
                x, y = (each.to("f64") for each in args)
                return self.converted(node.type, f"Math.Sqrt({self.text(x * x + y * y)})")
            case "radians":
                return self.converted(node.type, f"({self.text(args[0], 6)} * (Math.PI / 180))")
            case "square":
                return f"Math.Pow({self.text(args[0])}, 2)", ATOM
            case "floor_div":
                floored = "a / b - (a % b < 0 ? 1 : 0)"
                source = f"static long FloorDiv(long a, long b) => {floored};"
                return self.converted(node.type, self.helper("FloorDiv", source, *args)[0])
            case "floor_mod":
                return self.helper("Mod", "static int Mod(int a, int b) => (a % b + b) % b;", *args)
        return (
            self.infix(op, *args) if op in LEVELS else self.call(f"Math.{op.capitalize()}", *args)
        )


_CSHARP_GENERATOR = """sealed class Rng {{
    uint state;
    public Rng(int seed) {{ state = (uint) seed; }}
    public int below(uint n) {{
        state = state * {}u + {}u;
        return (int) ((state >> 8) % n);
    }}
}}"""
