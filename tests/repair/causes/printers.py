"""A program as C, which every original is, and as the Python that a porter would write."""

import random

from tests.repair.causes.programs import WRAPS, Assign, Discard, For, If, is_float

LEVELS = {"|": 1, "^": 2, "&": 3, "<<": 4, ">>": 4, "+": 5, "-": 5, "*": 6, "/": 6, "%": 6, "//": 6}
LEVELS |= {"<": 0, ">": 0}
ATOM = 9


class Printer:
    """`expression` gives a text and how tightly it binds."""

    def __init__(self, program):
        self.program, self.helpers = program, {}

    def text(self, node, level=0):
        text, own = self.expression(node)
        return text if own >= level else f"({text})"

    def infix(self, op, left, right):
        level = LEVELS[op]
        sides = (6, 6) if 0 < level < 5 else (level, level + 1)
        return f"{self.text(left, sides[0])} {op} {self.text(right, sides[1])}", level

    def call(self, name, *args):
        return f"{name}({', '.join(map(self.text, args))})", ATOM

    def block(self, statements):
        return [f"    {line}" for each in statements for line in self.statement(each)]


_C_TYPES = {"f32": "float", "f64": "double", "i32": "int"}
_C_ROUNDINGS = {"floor": "floor", "ceil": "ceil", "nearest": "rint", "away": "round"}
_C_HELPERS = {
    "floor_div": "static int64_t floor_div(int64_t a, int64_t b) { return a / b - (a % b < 0); }",
    "floor_mod": "static int floor_mod(int a, int b) { return (a % b + b) % b; }",
    "min": "static int min(int a, int b) { return a < b ? a : b; }",
    "max": "static int max(int a, int b) { return a > b ? a : b; }",
}


def c_type(kind):
    return _C_TYPES.get(kind) or f"{'u' * (kind[0] == 'u')}int{kind[1:]}_t"


class CPrinter(Printer):
    """Several outputs go through trailing pointers, `out0` and so on. Build it with -fwrapv."""

    def source(self, name="port"):
        program = self.program
        body = self.block(program.body)
        body += [f"    *out{n} = {self.text(each)};" for n, each in enumerate(program.outputs)]
        top = ["#include <math.h>", "#include <stdint.h>", *self.helpers.values()]
        for word, value in program.constants.items():
            top.append(f"static const {c_type(value.type)} {word} = {self.text(value)};")
        for word, (kind, values) in program.tables.items():
            entries = ", ".join(f"{each}{'f' * (kind == 'f32')}" for each in values)
            top.append(f"static const {c_type(kind)} {word}[] = {{{entries}}};")
        if program.generator:
            step = "state = state * {}u + {}u;".format(*program.generator)
            top.append("static uint32_t state;")
            top.append(f"static int below(int n) {{ {step} return (state >> 8) % n; }}")
            body.insert(0, "    state = seed;")
        parameters = [f"{c_type(each[0])} {word}" for word, each in program.inputs.items()]
        parameters += [f"{c_type(each.type)} *out{n}" for n, each in enumerate(program.outputs)]
        return "\n".join([*top, f"void {name}({', '.join(parameters)}) {{", *body, "}\n"])

    def statement(self, statement):
        match statement:
            case Assign(variable, value, declares):
                lead = f"{c_type(variable.type)} " * declares
                return [f"{lead}{variable.value} = {self.text(value)};"]
            case Discard(value):
                return [f"{self.text(value)};"]
            case If(test, body):
                return [f"if ({self.text(test)}) {{", *self.block(body), "}"]
            case For(counter, count, body, backwards):
                i = counter.value
                head = f"{count - 1}; {i} >= 0; {i}--" if backwards else f"0; {i} < {count}; {i}++"
                return [f"for (int {i} = {head}) {{", *self.block(body), "}"]

    def expression(self, node):
        op, args, suffix = node.op, node.args, "f" * (node.type == "f32")
        match op:
            case "name":
                return node.value, ATOM
            case "literal":
                return f"{node.value!r}{suffix}", ATOM if node.value >= 0 else 7
            case "neg":
                return f"-{self.text(args[0], 8)}", 7
            case "cast":
                return f"({c_type(node.type)}){self.text(args[0], 7)}", 7
            case "round" if node.value == "half_up":
                return f"(int)floor({self.text(args[0])} + 0.5)", 7
            case "round":
                name = _C_ROUNDINGS[node.value] + "f" * (args[0].type == "f32")
                return f"(int){self.call(name, *args)[0]}", 7
            case "call":
                return self.call(node.value + suffix, *args)
            case "exact_call":
                self.helpers[op] = "#include <quadmath.h>"
                return f"(double){self.call(node.value + 'q', *args)[0]}", 7
            case "sine_table":
                entry = f"(float)sin((i & {node.value - 1}) * M_PI * 2 / {node.value})"
                self.helpers[op] = f"static float sines(int i) {{ return {entry}; }}"
                return self.call("sines", *args)
            case "entry":
                return f"{node.value}[{self.text(args[0])}]", ATOM
            case "draw":
                return self.call("below", *args)
            case "radians":
                return f"({c_type(node.type)})({self.text(args[0], 6)} * (M_PI / 180))", 7
            case "square":
                return f"pow{suffix}({self.text(args[0])}, 2)", ATOM
            case "min" | "max" | "abs" if is_float(node.type):
                return self.call(f"f{op}{suffix}", *args)
            case "sqrt" | "fma" | "hypot":
                return self.call(op + suffix, *args)
            case _ if op in _C_HELPERS:
                self.helpers[op] = _C_HELPERS[op]
                return self.call(op, *args)
        return self.infix(op, *args)


_PYTHON_HELPERS = {
    "i32": "def i32(n):\n    n &= 0xFFFFFFFF\n    return n - 2**32 if n >= 2**31 else n",
    "div": "def div(a, b):\n    return -(-a // b) if a < 0 else a // b",
    "lround": "def lround(x):\n    return math.floor(x + 0.5) if x >= 0 else math.ceil(x - 0.5)",
}
_GENERATORS = (
    (
        "class Random:\n    def __init__(self, seed):\n        self.state = seed & 0xFFFFFFFF\n\n"
        "    def below(self, n):\n        self.state = (self.state * {} + {}) & 0xFFFFFFFF\n"
        "        return (self.state >> 8) % n",
        ["rng = Random(seed)"],
        "rng.below",
    ),
    (
        "state = 0\n\n\ndef below(n):\n    global state\n    state = (state * {} + {}) % 2**32\n"
        "    return (state >> 8) % n",
        ["global state", "state = seed"],
        "below",
    ),
)


class PythonPrinter(Printer):
    """Most porters never round. Some round with `f32`, and some compute on NumPy's scalars."""

    def __init__(self, program, seed):
        super().__init__(program)
        self.random = random.Random(f"python {seed}")
        self.idiom = self.random.choice(("plain", "plain", "plain", "f32", "numpy"))
        self.generator = self.random.choice(_GENERATORS)
        self.divides_floats = self.random.random() < 0.5

    def source(self, name="port"):
        program, start = self.program, []
        body = self.block(program.body)
        body.append(f"    return {', '.join(map(self.text, program.outputs))}")
        imports = {"f32": "\n\nfrom samebits import f32", "numpy": "\n\nimport numpy as np"}
        top = ["import math" + imports.get(self.idiom, "")]
        top += [f"{word} = {self.text(value)}" for word, value in program.constants.items()]
        top += [f"{word} = {values}" for word, (_, values) in program.tables.items()]
        if program.generator:
            top.append(self.generator[0].format(*program.generator))
            start += self.generator[1]
        for word, (kind, *_) in program.inputs.items():
            start += [f"{word} = np.float32({word})"] * (self.idiom == "numpy" and kind == "f32")
        head = f"def {name}({', '.join(program.inputs)}):"
        function = "\n".join([head, *(f"    {line}" for line in start), *body])
        return "\n\n\n".join([*top, *self.helpers.values(), function]) + "\n"

    def statement(self, statement):
        match statement:
            case Assign(variable, value, declares):
                name, text = variable.value, self.text(value)
                is_update = not declares and value.args and value.args[0] is variable
                if is_update and text.startswith(lead := f"{name} {value.op} "):
                    return [f"{name} {value.op}= {text.removeprefix(lead)}"]
                return [f"{name} = {text}"]
            case Discard(value):
                return [self.text(value)]
            case If(test, body):
                return [f"if {self.text(test)}:", *self.block(body)]
            case For(counter, count, body):
                return [f"for {counter.value} in range({count}):", *self.block(body)]

    def helper(self, name, *args):
        self.helpers[name] = _PYTHON_HELPERS[name]
        return self.call(name, *args)

    def expression(self, node):
        text, level = self.unrounded(node)
        is_exact = node.op in ("name", "neg", "abs", "min", "max")
        is_exact = is_exact or (node.op == "literal" and node.value % 0.25 == 0)
        is_exact = is_exact or (node.op == "cast" and not is_float(node.args[0].type))
        if node.type == "f32" and self.idiom == "f32" and not is_exact:
            return f"f32({text})", ATOM
        if node.type == "f32" and self.idiom == "numpy" and node.op in ("cast", "entry"):
            return f"np.float32({text})", ATOM
        return self.wrapped(text, node.type) if node.value == WRAPS else (text, level)

    def wrapped(self, text, kind):
        size = 2 ** int(kind[1:])
        if kind == "i32":
            self.helpers[kind] = _PYTHON_HELPERS[kind]
            return f"i32({text})", ATOM
        masked = f"{text if text.isidentifier() else f'({text})'} & 0x{size - 1:X}"
        if kind[0] == "u":
            return masked, LEVELS["&"]
        return f"(({masked}) ^ 0x{size // 2:X}) - 0x{size // 2:X}", LEVELS["-"]

    def cast(self, node):
        (inner,) = node.args
        if is_float(inner.type) and not is_float(node.type):
            return self.call("int", inner)
        if inner.type == "f32" and self.idiom == "numpy":
            return self.call("float", inner)
        fits = node.type == "i64" or (node.type == "i32" and inner.type != "u32")
        return (
            self.expression(inner)
            if is_float(node.type) or fits
            else self.wrapped(self.text(inner), node.type)
        )

    def unrounded(self, node):
        op, args = node.op, node.args
        library = "np" if self.idiom == "numpy" and node.type == "f32" else "math"
        match op:
            case "name":
                return node.value, ATOM
            case "literal":
                text = repr(node.value).replace("3.141592653589793", "math.pi")
                text = text.removesuffix(".0") if node.value else text
                return text, ATOM if node.value >= 0 else 7
            case "neg":
                return f"-{self.text(args[0], 8)}", 7
            case "cast":
                return self.cast(node)
            case "round" if node.value == "half_up":
                return f"math.floor({self.text(args[0])} + 0.5)", ATOM
            case "round" if node.value == "away":
                return self.helper("lround", *args)
            case "round":
                return self.call(
                    "round" if node.value == "nearest" else f"math.{node.value}", *args
                )
            case "call":
                return self.call(f"{library}.{node.value}", *args)
            case "sqrt" | "hypot" | "radians":
                return self.call(f"{library}.{op}", *args)
            case "entry":
                return f"{node.value}[{self.text(args[0])}]", ATOM
            case "draw":
                return self.call(self.generator[2], *args)
            case "square":
                return f"{self.text(args[0], ATOM)} ** 2", 8
            case "min" | "max" | "abs":
                return self.call(op, *args)
            case "floor_div" | "floor_mod":
                return self.infix("//" if op == "floor_div" else "%", *args)
            case "/" if not is_float(node.type):
                quotient = f"int({self.infix('/', *args)[0]})", ATOM
                return quotient if self.divides_floats else self.helper("div", *args)
            case "%":
                return f"int({self.call('math.fmod', *args)[0]})", ATOM
        return self.infix(op, *args)
