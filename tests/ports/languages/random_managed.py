"""Seeded random programs in JavaScript, Java and C#, for comparing the model with the runtime.

Each is one function of many independent parts, since starting a compiler costs more than
translating. Parentheses are left out wherever precedence allows, which tests the parser too.
"""

import random

LEVELS = {
    "|": 1,
    "^": 2,
    "&": 3,
    "<<": 5,
    ">>": 5,
    ">>>": 5,
    "+": 6,
    "-": 6,
    "*": 7,
    "/": 7,
    "%": 7,
}
UNARY, ATOM = 8, 9
INTEGERS = {
    "java": ["int", "int", "long", "short", "byte", "char"],
    "cs": ["int", "int", "long", "short", "byte", "sbyte", "ushort", "uint", "uint"],
}
PARAMETERS = {"a": "float", "b": "double", "i": "int", "j": "int", "n": "long"}
FUNCTIONS = {
    "js": "Math.fround Math.floor Math.round Math.trunc Math.abs Math.sign Math.clz32",
    "java": "Math.floor Math.rint Math.round Math.abs Math.signum Math.sqrt",
    "cs": "Math.Floor Math.Round Math.Truncate Math.Abs Math.Sqrt",
}


class Writer:
    def __init__(self, language, seed):
        self.language, self.random = language, random.Random(seed)
        self.is_js = language == "js"
        self.variables, self.count = dict(PARAMETERS), 0

    def literal(self, is_float):
        pick = self.random.choice
        if not is_float:
            return str(pick([0, 1, 2, 3, 7, 31, 33, 255, 65536, 1664525, 2147483647]))
        digits = self.random.randint(1, 17)
        number = f"{self.random.uniform(0, 10) * 10.0 ** self.random.randint(-3, 3):.{digits}e}"
        return pick([number, "0.5", "0.1", "3.0"]) + ("" if self.is_js else pick(["f", "f", ""]))

    def operand(self, is_float, depth, level):
        text, own = self.expression(is_float, depth)
        return text if own >= level and self.random.random() < 0.9 else f"({text})"

    def name(self, is_float):
        kinds = self.variables.items()
        fit = [n for n, kind in kinds if self.is_js or is_float == (kind in ("float", "double"))]
        return self.random.choice(fit)

    def expression(self, is_float, depth):
        """Its text and precedence. In Java and C#, it is a float only if `is_float`."""
        pick, draw = self.random.choice, self.random.random()
        if depth == 0 or draw < 0.1:
            return pick([self.name(is_float), self.name(is_float), self.literal(is_float)]), ATOM
        if draw < 0.6:
            symbol = pick(list("+-*/%+-*") if is_float else [*LEVELS])
            symbol = ">>" if (symbol, self.language) == (">>>", "cs") else symbol
            left = self.operand(is_float, depth - 1, LEVELS[symbol])
            right = self.operand(is_float and draw < 0.45, depth - 1, LEVELS[symbol] + 1)
            if symbol in "/%" and not is_float:
                right = f"(({right}) & 255 | 1)"
            if LEVELS[symbol] == LEVELS["<<"] and self.language == "cs":
                right = f"(int)({right})"
            return f"{left} {symbol} {right}", LEVELS[symbol]
        if draw < 0.68:
            return (
                f"{'-' if is_float else pick('-~')}{self.operand(is_float, depth - 1, ATOM)}",
                UNARY,
            )
        if draw < 0.78:
            # javac does not round an integer arm to float, and C# cannot choose between signs.
            first, second = (self.operand(is_float, depth - 1, UNARY) for _ in range(2))
            second = self.literal(False)[:3] if is_float and draw < 0.7 else second
            second = f"(long){second}" if self.language == "cs" and not is_float else second
            return f"{self.condition(depth - 1)} ? {first} : {second}", 0
        if draw < 0.88 and (is_float or self.is_js):
            inner = self.expression(True, depth - 1)[0]
            if self.random.random() < 0.4:
                least = pick(
                    ["Math.Min", "Math.Max"] if self.language == "cs" else ["Math.min", "Math.max"]
                )
                return f"{least}({inner}, {self.expression(True, depth - 1)[0]})", ATOM
            function = pick(FUNCTIONS[self.language].split())
            # Mono's Round of a constant half is not modelled.
            call = f"{function}({f'({inner}) * b' if function == 'Math.Round' else inner})"
            return (f"(float){call}", UNARY) if "round" in call and not self.is_js else (call, ATOM)
        if self.is_js:
            return f"{self.operand(True, depth - 1, 6)} {pick(['| 0', '>>> 0', '& 1023'])}", 1
        # C# leaves open what a float that does not fit gives as an integer.
        from_float = self.random.random() < 0.5 and (is_float or self.language == "java")
        kind = pick(["float", "double"] if is_float else INTEGERS[self.language])
        return f"({kind}){self.operand(from_float, depth - 1, UNARY)}", UNARY

    def condition(self, depth):
        pick = self.random.choice
        left, right = (self.operand(pick([True, False]), depth, 5) for _ in range(2))
        test = f"{left} {pick(['<', '<=', '>', '>=', '==', '!='])} {right}"
        if depth and self.random.random() < 0.3:
            return f"{test} {pick(['&&', '||'])} !({self.condition(depth - 1)})"
        return test

    def fresh(self):
        self.count += 1
        return f"v{self.count}"

    def statements(self, targets, depth, in_loop):
        return " ".join(
            self.statement(targets, depth, in_loop) for _ in range(self.random.randint(1, 3))
        )

    def statement(self, targets, depth, in_loop):
        pick, draw = self.random.choice, self.random.random()
        if depth and draw < 0.25:
            arms = [self.statements(targets, depth - 1, in_loop) for _ in range(2)]
            return f"if ({self.condition(1)}) {{ {arms[0]} }} else {{ {arms[1]} }}"
        if depth and draw < 0.5:
            counter, limit = self.fresh(), pick(["3", f"({self.operand(False, 1, 4)} & 3)"])
            self.variables[counter] = "int"
            body = self.statements(targets, depth - 1, True)
            del self.variables[counter]
            start = f"{'let' if self.is_js else 'int'} {counter} = 0"
            return f"for ({start}; {counter} < {limit}; {counter}++) {{ {body} }}"
        if in_loop and draw < 0.62:
            return f"if ({self.condition(1)}) {pick(['break', 'continue'])};"
        target = pick(targets)
        kind = self.variables[target]
        is_float = kind in ("float", "double")
        symbol, value = (
            pick(["", "+", "*", "-" if is_float else "^"]),
            self.expression(is_float, 2)[0],
        )
        value = (
            value if self.is_js or (symbol and self.language == "java") else f"({kind})({value})"
        )
        if draw > 0.85:
            index = f"{'' if self.is_js else '(int)'}({self.expression(False, 1)[0]}) & 3"
            return f"t[{index}] = {value}; if (t[j & 3] > 0) {target}++;"
        return f"{target} {symbol}= {value};"

    def part(self, index):
        self.variables, lines, targets = dict(PARAMETERS), [], []
        for is_float in (True, False):
            kind = self.random.choice(
                ["float", "double"] if is_float else INTEGERS.get(self.language, ["int"])
            )
            name, value = self.fresh(), self.expression(is_float, 3)[0]
            lines.append(
                f"let {name} = {value};" if self.is_js else f"{kind} {name} = ({kind})({value});"
            )
            self.variables[name] = kind
            targets.append(name)
        lines.append(self.statements(targets, 2, False))
        lines += [f"r[{3 * index + at}] = {name};" for at, name in enumerate(targets)]
        lines.append(f"r[{3 * index + 2}] = {self.expression(True, 3)[0]};")
        return "\n    ".join(lines)


def random_port(language, seed, parts):
    """A file's name and its text. The function is `f`."""
    writer = Writer(language, seed)
    body = "\n    ".join(writer.part(index) for index in range(parts))
    if language == "js":
        start = "i |= 0; j >>>= 0; const r = [], t = [0, 1, 2, 3];"
        return (
            "port.js",
            f"function f(a, b, i, j, n) {{\n    {start}\n    {body}\n    return r;\n}}\n",
        )
    parameters = ", ".join(f"{kind} {name}" for name, kind in PARAMETERS.items())
    start = f"double[] r = new double[{3 * parts}], t = {{0, 1, 2, 3}};"
    body = f"unchecked {{ {body} }}" if language == "cs" else body
    method = f"static double[] f({parameters}) {{\n    {start}\n    {body}\n    return r;\n}}"
    return (
        f"Port.{language}",
        f"{'using System; ' if language == 'cs' else ''}class Port {{ {method} }}\n",
    )
