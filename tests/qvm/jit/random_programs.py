"""Seeded programs that use every opcode on awkward values, and alias their own stack on purpose."""

import random

from samebits.qvm import assemble
from samebits.qvm.arithmetic import as_word
from samebits.qvm.cases import Case
from samebits.qvm.opcodes import BINARY, BRANCHES, FLOAT_ARITHMETIC, UNARY, Op

FRAME, HEAP = 96, 256
SLOTS = range(24, 72, 4)
COUNTERS = (72, 76, 80)
WORDS = [
    *(0, 1, 2, 3, 7, 31, 32, 33, 0x80, 0x8000, 0x7FFF_FFFF, 0x8000_0000, 0xFFFF_FFFF),
    *map(as_word, (1.0, -1.0, 0.5, -2.5, 0.1, 3e9, -3e9, 1e19, 3.4e38, 1e-45, 2147483648.0)),
    *(0x7F80_0000, 0xFF80_0000, 0x7FC0_0001, 0xFFC0_0002, 0x7F80_0003, 0xFF80_0004),
]
DIVISIONS = {Op.DIVI, Op.DIVU, Op.MODI, Op.MODU}
MATH = ("sin", "cos", "sqrt", "floor", "ceil", "atan2", "acos")


class Writer:
    def __init__(self, seed, functions):
        self.random = random.Random(seed)
        self.functions = functions
        self.labels = 0
        self.current = 0

    def label(self):
        self.labels += 1
        return f"@l{self.labels}"

    def address(self):
        pick, chance = self.random.choice, self.random.random()
        local = f"LOCAL {pick(SLOTS) + pick([0, 0, 0, 0, 1, 3]) * (chance < 0.1)}"
        if chance < 0.55:
            return local
        if chance < 0.7:
            return f"CONST heap+{self.random.randrange(HEAP - 32)}"
        base = pick(["CONST heap", "LOCAL 24", "LOCAL @args+4 LOAD4"])
        wrap = "CONST 0x40000000 ADD" * (chance > 0.995)
        return f"{base} {local} LOAD4 CONST {pick([28, 31])} BAND ADD {wrap}"

    def value(self, depth=3):
        pick, chance = self.random.choice, self.random.random()
        if depth == 0 or chance < 0.2:
            load = f"{self.address()} LOAD{pick([4, 4, 4, 4, 2, 1])}"
            return pick([f"CONST {pick(WORDS)}", "LOCAL @args LOAD4", load, load])
        if chance < 0.35:
            return f"{self.value(depth - 1)} {pick(sorted(UNARY)).name}"
        op = pick(sorted(FLOAT_ARITHMETIC if chance < 0.65 else BINARY))
        guard = "CONST 2 BOR" * (op in DIVISIONS and chance < 0.99)
        return f"{self.value(depth - 1)} {self.value(depth - 1)} {guard} {op.name}"

    def call(self):
        """It leaves a word. A function gets a value, and a pointer to the heap or its caller."""
        pick = self.random.choice
        callees = range(self.current + 1, self.functions)
        if callees and self.random.random() < 0.5:
            callee, pointer = pick(callees), pick(["LOCAL 24", "CONST heap+64"])
            target = pick([f"CONST f{callee}", f"CONST pointers+{4 * callee} LOAD4"])
            return f"{self.value(1)} ARG 8 {pointer} ARG 12 {target} CALL"
        name = pick([*MATH, "memset", "memcpy", "strncpy", "SnapVector"])
        if name in MATH:
            target = "CONST root LOAD4" if name == "sqrt" and pick([0, 1]) else f"CONST trap_{name}"
            return f"{self.value(1)} ARG 8 {self.value(1)} ARG 12 {target} CALL"
        source = self.value(0) if name == "memset" else self.address()
        passed = f"{self.small_place()} ARG 8 {source} ARG 12 CONST {pick([0, 5, 12])} ARG 16"
        return f"{passed} CONST trap_{name} CALL"

    def small_place(self):
        return self.random.choice(
            ["LOCAL 24", "LOCAL 28", "LOCAL 41", "CONST heap+4", "CONST heap"]
        )

    def statements(self, depth, calls=True):
        return "\n".join(self.statement(depth, calls) for _ in range(self.random.randint(1, 4)))

    def statement(self, depth, calls):
        pick, chance = self.random.choice, self.random.random()
        if depth and chance < 0.15:
            return self.loop(depth, calls and pick([True, False]))
        if depth and chance < 0.3:
            skip, op = self.label(), pick(sorted(BRANCHES)).name
            test = f"{self.value(1)} {self.value(2)} {op} {skip}"
            return f"{test} {self.statements(depth - 1, calls)} {skip}:"
        if depth and chance < 0.35:
            return self.switch(depth, calls)
        if chance < 0.42:
            return f"{self.small_place()} {self.small_place()} BLOCK_COPY {pick([4, 6, 12, 16])}"
        if chance < 0.46:
            # A word waits on the operand stack while a branch chooses another.
            other, done = self.label(), self.label()
            choice = (
                f"{self.value(0)} {self.value(0)} LTI {other} {self.value(1)} CONST {done} JUMP"
            )
            return f"{self.address()} {choice} {other}: {self.value(1)} {done}: STORE4"
        if chance < 0.463:
            return pick(["IGNORE", "BREAK", "UNDEF"])
        if calls and chance < 0.6:
            return f"LOCAL {pick(SLOTS)} {self.call()} STORE4"
        return f"{self.address()} {self.value()} STORE{pick([4, 4, 4, 4, 2, 1])}"

    def loop(self, depth, calls):
        head, counter = self.label(), f"LOCAL {COUNTERS[depth - 1]}"
        return f"""{counter} CONST 0 STORE4
            {head}: {self.statements(depth - 1, calls)}
            {counter} {counter} LOAD4 CONST 1 ADD STORE4 {counter} LOAD4 CONST 3 LTI {head}"""

    def switch(self, depth, calls):
        table, first, second, done = (self.label() for _ in range(4))
        return f"""\n.words {table} {first} {second}
            LOCAL 84 {self.value(0)} CONST 3 BAND STORE4
            LOCAL 84 LOAD4 CONST 0 LTI {done} LOCAL 84 LOAD4 CONST 1 GTI {done}
            LOCAL 84 LOAD4 CONST 2 LSH CONST {table} ADD LOAD4 JUMP
            {first}: {self.statements(depth - 1, calls)} CONST {done} JUMP
            {second}: {self.statements(depth - 1, calls)} {done}:"""

    def function(self, number):
        self.current = number
        body = "\n".join(self.statements(3) for _ in range(2))
        ending = self.random.choice([f"{self.value()} LEAVE"] * 3 + [""])
        return f"f{number}: ENTER {FRAME}\n{body}\n{ending} PUSH LEAVE"


def random_program(seed, *, functions=4, cases=8):
    """An image, and cases that read back its heap and its stack."""
    writer = Writer(seed, functions)
    image = assemble(
        "\n".join(
            [
                ".module cgame" if seed % 4 == 3 else ".module game",
                f".space heap {HEAP}\n.words root trap_sqrt",
                f".words pointers {' '.join(f'f{n}' for n in range(functions))}",
                *map(writer.function, range(functions)),
            ]
        ).replace("trap_acos", "trap_acos" if seed % 4 == 3 else "trap_cos")
    )
    heap = next(symbol.value for symbol in image.symbols if symbol.name == "heap")
    stack = 60 + FRAME * functions
    read = ((heap, HEAP), (image.memory_size() - stack, stack))

    def case(number):
        words = writer.random.choices(WORDS, k=HEAP // 4)
        content = b"".join(word.to_bytes(4, "little") for word in words)
        entry = image.entries[number % functions]
        return Case(f"{seed}/{number}", entry, (words[0], heap + 32), ((heap, content),), read)

    return image, list(map(case, range(cases)))
