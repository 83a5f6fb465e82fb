"""Seeded random programs, in assembly.

They use every opcode, and shapes that a compiler emits as well as shapes that none would: jumps
into loops, words left on the operand stack, and narrow or reused slots. Every loop spends fuel,
and every local is stored before it is read, so each run is finite and has one right answer.
Computed floats never turn into integers by their bits, so a NaN's payload cannot steer a run.
"""

import random
import struct
from itertools import count

from samebits.decompile.layouts import FLOAT, VEC3, ArrayOf, Member, Parameter, Pointer, Struct
from samebits.qvm import assemble
from samebits.qvm.analysis.layouts import SCALARS
from samebits.qvm.analysis.names import FunctionName, GlobalName, Names
from samebits.qvm.cases import Case

INTEGERS = [0, 1, -1, 2, 3, 7, 31, 32, 33, 127, 128, 255, 256, 65535, -129, 2**31 - 1, -(2**31)]
FLOATS = [0, 0x8000_0000, 0x3F80_0000, 0xBF80_0000, 0x3DCC_CCCD, 0x4020_0000, 0xC060_0000, 1]
FLOATS += [0x4F00_0000, 0xCF00_0000, 0x7F7F_FFFF, 0x7F80_0000, 0xFF80_0000, 0x7FC0_0000]
BINARY = ["ADD", "SUB", "MULI", "MULU", "BAND", "BOR", "BXOR", "LSH", "RSHI", "RSHU", "ADD", "SUB"]
DIVISIONS = ["DIVI", "DIVU", "MODI", "MODU"]
INT_BRANCHES = ["EQ", "NE", "LTI", "LEI", "GTI", "GEI", "LTU", "LEU", "GTU", "GEU"]
FLOAT_BRANCHES = ["EQF", "NEF", "LTF", "LEF", "GTF", "GEF"]

# The frame: outgoing arguments, scalars, and last the two arrays whose addresses are taken.
INT_SLOTS, FLOAT_SLOTS, BYTE_SLOT, COUNTERS = (32, 36, 40), (44, 48), 52, (56, 60, 64)
TEMPORARY, INT_ARRAY, FLOAT_ARRAY, AFTER_ARRAYS, FRAME = 68, 72, 88, 104, 108
# A record, of which there are two: 8 integers, 8 floats, 8 bytes and a pointer to the other.
RECORD_FLOATS, RECORD_BYTES, RECORD_LINK, RECORD = 32, 64, 72, 76

LIBRARY = """
.space records 152
.space fuel 4
.space path 4
sum_of: ENTER 16
    LOCAL 8 CONST 0 STORE4  LOCAL 12 LOCAL @args+4 STORE4
@next:
    LOCAL @args LOAD4 CONST 0 LEI @done
    LOCAL 8 LOCAL 8 LOAD4 CONST 3 MULI LOCAL 12 LOAD4 LOAD4 ADD STORE4
    LOCAL 12 LOCAL 12 LOAD4 CONST 4 ADD STORE4
    LOCAL @args LOCAL @args LOAD4 CONST 1 SUB STORE4  CONST @next JUMP
@done: LOCAL 8 LOAD4 LEAVE  PUSH LEAVE
bump: ENTER 8
    LOCAL @args LOAD4 CONST 4 ADD  LOCAL @args LOAD4 LOAD4 CONST 5 ADD  STORE4
    LOCAL @args LOAD4 CONST 12 ADD LOAD4 LEAVE  PUSH LEAVE
"""


class FunctionWriter:
    """Every function takes (int, float, record pointer), and returns an int, a float or nothing."""

    def __init__(self, rng, number, kinds):
        self.rng, self.number, self.kinds = rng, number, kinds
        self.labels = (f"@L{n}" for n in count())
        self.has_arrays = rng.random() < 0.5
        self.anywhere = [next(self.labels) for _ in range(rng.choice([0, 0, 0, 1, 3]))]
        self.unplaced = list(self.anywhere)

    def text(self):
        slots = [*INT_SLOTS, *COUNTERS, TEMPORARY, AFTER_ARRAYS, *range(INT_ARRAY, FLOAT_ARRAY, 4)]
        start = [f"LOCAL {at} CONST {self.rng.choice(INTEGERS)} STORE4" for at in slots]
        floats = [*FLOAT_SLOTS, *range(FLOAT_ARRAY, AFTER_ARRAYS, 4)]
        start += [f"LOCAL {at} {self.float_constant()} STORE4" for at in floats]
        start.append(f"LOCAL {BYTE_SLOT} LOCAL @args LOAD4 STORE1")
        body = self.block(0, ())
        ending = " ".join(f"{label}:" for label in self.unplaced)
        seen = (f"{self.record(f'LOCAL {at} LOAD4')}" for at in (*INT_SLOTS, AFTER_ARRAYS))
        lines = [f"f{self.number}: ENTER {FRAME}", *start, body, ending, *seen, self.leave()]
        return "\n".join([*lines, "@end: PUSH LEAVE"])

    def pick(self, *makers):
        return self.rng.choice(makers)()

    def record(self, value):
        return f"CONST path CONST path LOAD4 CONST 33 MULI {value} ADD STORE4"

    def float_constant(self):
        plain = struct.unpack("<I", struct.pack("<f", self.rng.uniform(-99, 99)))[0]
        return f"CONST {self.rng.choice([plain, self.rng.choice(FLOATS)]):#x}"

    def in_record(self, offset, stride, depth):
        base = self.rng.choice(
            [
                "CONST records",
                "LOCAL @args+8 LOAD4",
                f"LOCAL @args+8 LOAD4 CONST {RECORD_LINK} ADD LOAD4",
            ]
        )
        if depth > 2 or self.rng.random() < 0.6:
            return f"{base} CONST {offset + stride * self.rng.randrange(4)} ADD"
        return f"{self.index(stride, depth)} {base} CONST {offset} ADD ADD"

    def index(self, stride, depth):
        # The remainder hides the bound that a mask would show.
        bounded = self.rng.choice(["CONST 3 BAND", "CONST 4 MODU"])
        return f"{self.integer(depth + 1)} {bounded} CONST {stride.bit_length() - 1} LSH"

    def in_frame(self, array, depth):
        if self.has_arrays and depth < 3 and self.rng.random() < 0.5:
            return f"{self.integer(depth + 1)} CONST 3 BAND CONST 2 LSH LOCAL {array} ADD"
        return f"LOCAL {array + 4 * self.rng.randrange(4)}"

    def int_place(self, depth):
        return self.pick(
            lambda: f"LOCAL {self.rng.choice([*INT_SLOTS, AFTER_ARRAYS, '@args'])}",
            lambda: f"LOCAL {self.rng.choice(INT_SLOTS)}",
            lambda: self.in_record(0, 4, depth),
            lambda: self.in_frame(INT_ARRAY, depth),
        )

    def float_place(self, depth):
        return self.pick(
            lambda: f"LOCAL {self.rng.choice([*FLOAT_SLOTS, '@args+4'])}",
            lambda: self.in_record(RECORD_FLOATS, 4, depth),
            lambda: self.in_frame(FLOAT_ARRAY, depth),
        )

    def integer(self, depth=0, calls=False):
        rng = self.rng
        leaves = [
            lambda: f"CONST {rng.choice(INTEGERS)}",
            lambda: f"{self.int_place(depth)} LOAD4",
            lambda: f"{self.int_place(depth)} LOAD4",
            lambda: f"LOCAL {rng.choice(COUNTERS)} LOAD4",
            lambda: f"LOCAL {BYTE_SLOT} LOAD1 {rng.choice(['', 'SEX8'])}",
            lambda: (
                f"{self.in_record(RECORD_BYTES, 1, depth)} "
                + rng.choice(["LOAD1", "LOAD1 SEX8", "LOAD2", "LOAD2 SEX16"])
            ),
        ]
        if depth > 2:
            return self.pick(*leaves)

        def inner():
            return self.integer(depth + 1, calls)

        def divisor():
            return rng.choice(
                [f"{inner()} CONST 2 BOR", f"CONST {rng.choice([3, -7, -1])}", inner()]
            )

        return self.pick(
            *leaves,
            *[lambda: f"{inner()} {inner()} {rng.choice(BINARY)}"] * 4,
            lambda: f"{inner()} {rng.choice(['NEGI', 'BCOM', 'SEX8', 'SEX16'])}",
            lambda: (
                f"{inner()} {divisor()} {rng.choice(DIVISIONS)}" if rng.random() < 0.3 else inner()
            ),
            lambda: f"{self.floating(depth + 1, calls)} CVFI",
            *[lambda: self.int_call(depth), lambda: self.selection(inner, depth)] * calls,
        )

    def floating(self, depth=0, calls=False):
        rng = self.rng
        leaves = [self.float_constant, *[lambda: f"{self.float_place(depth)} LOAD4"] * 3]
        if depth > 2:
            return self.pick(*leaves)

        def inner():
            return self.floating(depth + 1, calls)

        def trap():
            name = rng.choice(["sqrt", "sin", "cos", "floor", "ceil", "atan2"])
            second = f"{self.floating(3)} ARG 12" * (name == "atan2")
            return f"{inner()} ARG 8 {second} CONST trap_{name} CALL"

        return self.pick(
            *leaves,
            *[lambda: f"{inner()} {inner()} {rng.choice(['ADDF', 'SUBF', 'MULF', 'DIVF'])}"] * 3,
            lambda: f"{inner()} NEGF",
            lambda: f"{self.integer(depth + 1, calls)} CVIF",
            *[trap, lambda: self.call("float", depth) or inner()] * calls,
        )

    def selection(self, make, depth):
        """The chosen word waits on the operand stack, across blocks."""
        other, end = next(self.labels), next(self.labels)
        return f"{self.branch(other, depth + 1)} {make()} CONST {end} JUMP {other}: {make()} {end}:"

    def call(self, kind, depth):
        # Calls stay inside a group of four, so that no run is long.
        group = range(self.number - self.number % 4, self.number)
        if not (callees := [each for each in group if self.kinds[each] == kind]):
            return ""
        target = f"CONST f{self.rng.choice(callees)}" + self.rng.choice(["", "", " CONST 0 BOR"])
        return (
            f"{self.integer(depth + 1)} ARG 8 {self.floating(depth + 1)} ARG 12 "
            f"CONST records+{self.rng.choice([0, RECORD])} ARG 16 {target} CALL"
        )

    def int_call(self, depth):
        extra = self.rng.randrange(4)
        listed = " ".join(f"{self.integer(depth + 2)} ARG {12 + 4 * i}" for i in range(extra))
        array = f"LOCAL {INT_ARRAY}" if self.has_arrays else "CONST records"
        return self.pick(
            lambda: f"CONST {extra} ARG 8 {listed} CONST sum_of CALL",
            lambda: f"{array} ARG 8 CONST bump CALL",
            lambda: "CONST records ARG 8 CONST bump CALL",
            lambda: self.call("int", depth) or "CONST 5",
        )

    def branch(self, target, depth=0):
        """Goes to `target` or falls through, by one comparison or a short circuit of several."""
        rng, calls = self.rng, self.rng.random() < 0.3
        if depth < 2 and rng.random() < 0.3:
            skip = next(self.labels)
            first = self.branch(rng.choice([skip, target]), depth + 1)
            return f"{first} {self.branch(target, depth + 1)} {skip}:"
        make, ops = rng.choice([(self.integer, INT_BRANCHES), (self.floating, FLOAT_BRANCHES)])
        return f"{make(depth + 1, calls)} {make(depth + 2, calls)} {rng.choice(ops)} {target}"

    def block(self, depth, exits):
        length = self.rng.randint(1, 3) if depth else self.rng.randint(2, 5)
        return "\n".join(self.statement(depth, exits) for _ in range(length))

    def statement(self, depth, exits):
        rng = self.rng
        simple = [
            lambda: f"{self.int_place(1)} {self.integer(0, True)} STORE4",
            lambda: f"{self.float_place(1)} {self.floating(0, True)} STORE4",
            lambda: self.record(self.integer(1)),
            lambda: f"LOCAL {BYTE_SLOT} {self.integer(1)} STORE1",
            lambda: (
                f"{self.in_record(RECORD_BYTES, 1, 1)} {self.integer(1)} STORE{rng.choice('12')}"
            ),
            self.through_temporary,
            self.copy,
            lambda: f"{self.call(rng.choice(['void', 'int']), 1) or self.integer(1, True)} POP",
        ]
        if self.unplaced and rng.random() < 0.2:
            return f"{self.unplaced.pop()}: {self.spend()} {self.pick(*simple)}"
        if depth > 2:
            return self.pick(*simple, lambda: self.jump(exits))
        nested = (self.if_else, self.if_else, self.loop, self.switch)
        return self.pick(
            *simple,
            *[lambda: self.jump(exits)] * 2,
            *[lambda: rng.choice(nested)(depth + 1, exits)] * 7,
        )

    def through_temporary(self):
        """As lcc writes `x op= y` and `a = x++`."""
        place, held = self.int_place(3), f"LOCAL {TEMPORARY} LOAD4"
        if place.startswith("LOCAL") and "LOAD" not in place:
            step = f"{place} {held} CONST 1 ADD STORE4"
            return (
                f"LOCAL {TEMPORARY} {place} LOAD4 STORE4 {step} {self.int_place(3)} {held} STORE4"
            )
        value = f"{held} LOAD4 {self.integer(1, True)} {self.rng.choice(BINARY)}"
        return f"LOCAL {TEMPORARY} {place} STORE4 {held} {value} STORE4"

    def copy(self):
        local = [f"LOCAL {FLOAT_ARRAY}"] * self.has_arrays
        places = [self.in_record(RECORD_FLOATS, 4, 3) for _ in range(2)] + local
        first, second = self.rng.sample(places, 2)
        return self.rng.choice(
            [
                f"{first} {second} BLOCK_COPY 12",
                f"{first} ARG 8 {second} ARG 12 CONST 12 ARG 16 CONST trap_memcpy CALL POP",
                f"{first} ARG 8 CONST 0 ARG 12 CONST 8 ARG 16 CONST trap_memset CALL POP",
                f"{first} ARG 8 CONST trap_SnapVector CALL POP",
            ]
        )

    def spend(self):
        go_on = next(self.labels)
        spent = "CONST fuel CONST fuel LOAD4 CONST 1 ADD STORE4"
        return f"{spent} CONST fuel LOAD4 CONST 30 LTI {go_on} {self.leave()} {go_on}:"

    def leave(self):
        kind = self.kinds[self.number]
        if kind == "void" or (kind == "mixed" and self.rng.random() < 0.5):
            return "CONST @end JUMP"
        return f"{self.floating(1) if kind == 'float' else self.integer(1)} LEAVE"

    def jump(self, exits):
        """`break`, `continue`, either of them for an outer loop, `goto` or `return`."""
        skip = next(self.labels)
        targets = [*exits[-2:] * 3, *exits, *self.anywhere]
        if not targets or self.rng.random() < 0.2:
            return f"{self.branch(skip)} {self.leave()} {skip}:"
        work = self.record("CONST 9") * self.rng.randrange(2)
        return f"{self.branch(skip)} {work} CONST {self.rng.choice(targets)} JUMP {skip}:"

    def if_else(self, depth, exits):
        other, end = next(self.labels), next(self.labels)
        text = f"{self.branch(other)}\n{self.block(depth, exits)}"
        if self.rng.random() < 0.5:
            return f"{text} {other}:"
        return f"{text} CONST {end} JUMP\n{other}: {self.block(depth, exits)} {end}:"

    def loop(self, depth, exits):
        rng, counter = self.rng, COUNTERS[depth - 1]
        top, step, test, end = (next(self.labels) for _ in range(4))
        value = f"LOCAL {counter} LOAD4"
        first, stride, again = rng.choice(
            [
                (
                    0,
                    1,
                    f"{value} CONST {rng.randrange(4)} {rng.choice(['LTI', 'LEI', 'LTU'])} {top}",
                ),
                (2, -1, f"{value} CONST 0 GEI {top}"),
                (0, 1, f"{value} LOCAL {INT_SLOTS[0]} LOAD4 LTI {top}"),
                (0, 1, self.branch(top)),
                (0, 1, f"CONST {top} JUMP"),
            ]
        )
        return (
            f"LOCAL {counter} CONST {first} STORE4 {f'CONST {test} JUMP' * rng.randrange(2)}\n"
            f"{top}: {self.spend()}\n{self.block(depth, (*exits, step, end))}\n"
            f"{step}: LOCAL {counter} {value} CONST {stride} ADD STORE4 {test}: {again}\n"
            f"{end}: {f'LOCAL {counter} CONST 1 STORE4' * (rng.random() < 0.7)}"
        )

    def switch(self, depth, exits):
        rng = self.rng
        arms = [next(self.labels) for _ in range(rng.randint(2, 4))]
        table, default, end = (next(self.labels) for _ in range(3))
        value, low = f"LOCAL {TEMPORARY} LOAD4", rng.choice([0, 1, -1])
        targets = [rng.choice([*arms, default]) for _ in range(5)]
        lookup = f"\n.words {table} {' '.join(targets)}\n"
        checks = f"{value} CONST {low} LTI {default} {value} CONST {low + 4} GTI {default}"
        chain = " ".join(f"{value} CONST {low + i} EQ {each}" for i, each in enumerate(targets))
        dispatch = rng.choice(
            [
                f"{lookup}{checks} {value} CONST 2 LSH CONST {table}{-4 * low:+} ADD LOAD4 JUMP",
                f"{chain} CONST {default} JUMP",
            ]
        )
        bodies = (
            f"{arm}: {self.block(depth + 1, exits)} {f'CONST {end} JUMP' * (rng.random() < 0.7)}"
            for arm in (*arms, default)
        )
        subject = f"LOCAL {TEMPORARY} {self.integer(1, True)} CONST 6 MODI STORE4"
        return "\n".join([subject, dispatch, *bodies, f"{end}:"])


def random_image(seed, functions):
    rng = random.Random(seed)
    kinds = rng.choices(["int", "float", "void", "mixed"], [3, 2, 2, 1], k=functions)
    texts = (FunctionWriter(rng, number, kinds).text() for number in range(functions))
    return assemble("\n".join([".module game", LIBRARY, *texts]), f"random-{seed}")


def _symbol(image, name):
    return next(each.value for each in image.symbols if each.name == name)


def random_cases(image, seed, each):
    rng, records = random.Random(seed), _symbol(image, "records")

    def integer():
        return rng.choice([rng.choice(INTEGERS), rng.randint(-4, 9)]) & 0xFFFF_FFFF

    def floating():
        plain = struct.unpack("<I", struct.pack("<f", rng.uniform(-9, 9)))[0]
        return rng.choice(FLOATS) if rng.random() < 0.2 else plain

    def record(link):
        words = [*(integer() for _ in range(8)), *(floating() for _ in range(8))]
        return struct.pack("<16I8sI", *words, rng.randbytes(8), link)

    return [
        Case(
            f"{image.name}/{entry}/{number}",
            entry,
            args=(integer(), floating(), records + RECORD),
            memory=((records, record(records + RECORD) + record(records)),),
            read=((records, 2 * RECORD + 8),),
        )
        for entry in image.entries[2:]
        for number in range(each)
    ]


def layouts(image):
    """True in places and wrong in others, since a layout must never change a result."""
    pair = Struct("pair_t", 4)
    pair.members.update(low=Member("low", 0, SCALARS["u16"]), type=Member("type", 2, SCALARS["i8"]))
    record = Struct("record_t", RECORD)
    members = [
        Member("counts", 0, ArrayOf(SCALARS["i32"], 3)),
        Member("really_an_integer", 12, FLOAT),
        Member("grid", RECORD_FLOATS, ArrayOf(VEC3, 2)),
        Member("pairs", RECORD_BYTES, ArrayOf(pair, 2)),
        Member("link", RECORD_LINK, Pointer(record)),
    ]
    record.members.update((each.name, each) for each in members)
    parameters = (
        Parameter("n", SCALARS["i32"]),
        Parameter("x", FLOAT),
        Parameter("self", Pointer(record)),
    )
    functions = {entry: FunctionName(f"f{entry}", entry, parameters) for entry in image.entries[2:]}
    address = _symbol(image, "records")
    return Names(functions, {address: GlobalName("records", address, ArrayOf(record, 2))})
