"""Each processor's float and vector instructions, each wrapped in a C function of its own."""

from dataclasses import dataclass
from itertools import product

from tests.native.machines import Function, scalar_function

WIDTHS = {"s": "f32", "d": "f64"}
_VECTORS = "".join(
    f"typedef u8 v{size} __attribute__((vector_size({size}), aligned(1)));\n" for size in (16, 32)
)


@dataclass
class Wrapped:
    text: str
    function: Function
    source: str


class Table(list):
    def scalar(self, text, result, parameters, body):
        function = scalar_function(f"op{len(self)}", result, parameters)
        self.append(Wrapped(text, function, f"{function.prototype} {{ {body} }}"))

    def asm(self, text, result, parameters, constraints, clobbers=""):
        """The result is %0, and the parameters follow."""
        inputs = ", ".join(f'"{c}"({n})' for c, n in zip(constraints[1:], "abcd", strict=False))
        body = (
            f'{result} r; asm("{text}" : "{constraints[0]}"(r) : {inputs} : {clobbers}); return r;'
        )
        self.scalar(text, result, parameters, body)

    def vector(self, text, lane, constraint, size=16):
        """On three vectors, of which %0 is also the result."""
        name, count = f"op{len(self)}", size * 8 // int(lane[1:])
        listed = f"{lane} a[{count}], const {lane} b[{count}], const {lane} c[{count}]"
        each = f"for (int i = 0; i < {count}; i++)"
        call = "".join(f"{lane} {v}[{count}]; {each} {v}[i] = IN({lane}); " for v in "abc")
        function = Function(
            name, f"void {name}({listed})", f"{call}{name}(a, b, c); {each} OUT({lane}, a[i]);"
        )
        a, b, c = (f'{constraint}"(*(v{size} *){each})' for each in "abc")
        operands = f'"+{a} : "{b}, "{c}'
        self.append(
            Wrapped(text, function, f'{function.prototype} {{ asm("{text}" : {operands}); }}')
        )

    @property
    def source(self):
        return _VECTORS + "\n".join(each.source for each in self)


def sse():
    table = Table()
    for letter, kind in WIDTHS.items():
        other = "d" if letter == "s" else "s"
        compares = (f"cmp{p}" for p in ("eq", "lt", "le", "unord", "neq", "nlt", "nle", "ord"))
        for name in ("add", "sub", "mul", "div", "min", "max", *compares):
            table.asm(f"{name}s{letter} %2, %0", kind, [kind] * 2, ("=x", "0", "x"))
            table.vector(f"v{name}p{letter} %2, %1, %0", kind, "x", 32)
        table.asm(f"sqrts{letter} %1, %0", kind, [kind], ("=x", "x"))
        for immediate in (0, 1, 2, 3, 4):
            table.asm(f"rounds{letter} ${immediate}, %1, %0", kind, [kind], ("=x", "x"))
        for immediate in range(8, 32, 3):
            table.vector(f"vcmpp{letter} ${immediate}, %2, %1, %0", kind, "x")
        for name, flag in product(("comi", "ucomi"), "abep"):
            table.asm(f"{name}s{letter} %2, %1; set{flag} %0", "u8", [kind] * 2, ("=r", "x", "x"))
        table.asm(f"cvts{letter}2s{other} %1, %0", WIDTHS[other], [kind], ("=x", "x"))
        for whole in ("i32", "i64"):
            table.asm(f"cvtsi2s{letter} %1, %0", kind, [whole], ("=x", "r"))
            for name in ("cvt", "cvtt"):
                table.asm(f"{name}s{letter}2si %1, %0", whole, [kind], ("=r", "x"))
        for name, order in product(("madd", "msub", "nmadd", "nmsub"), (132, 213, 231)):
            text = f"vf{name}{order}s{letter} %3, %2, %0"
            table.asm(text, kind, [kind] * 3, ("=x", "0", "x", "x"))
        for name in ("fmaddsub213", "fmsubadd231", "fnmsub132", "addsub", "hadd", "hsub", "andn"):
            table.vector(f"v{name}p{letter} %2, %1, %0", kind, "x", 32)
        for name in ("cvtp{0}2dq", "cvttp{0}2dq", "cvtp{0}2p{1}", "cvtdq2p{0}", "sqrtp{0}"):
            table.vector(f"{name.format(letter, other)} %1, %0", kind, "x")
        for name in ("unpckl", "unpckh", "xor", "or", "and", "hadd", "max"):
            table.vector(f"{name}p{letter} %1, %0", kind, "x")
        for name in ("shuf", "blend"):
            table.vector(f"v{name}p{letter} $0x9d, %2, %1, %0", kind, "x", 32)
        table.vector(f"vblendvp{letter} %0, %2, %1, %0", kind, "x", 32)
        table.vector(f"vpermilp{letter} %2, %1, %0", kind, "x", 32)
        table.vector(f"movs{letter} %1, %0", kind, "x")
    for text in ("insertps $0x9a,", "movhlps", "movlhps", "movshdup", "movddup", "palignr $5,"):
        table.vector(f"{text} %1, %0", "u32", "x")
    for text in ("pmovsxbd", "pmovzxwq", "pshufd $0x1b,", "pshuflw $0x72,", "pshufhw $0x72,"):
        table.vector(f"{text} %1, %0", "u32", "x")
    integers = """paddd psubq pmulld pmulhw pmulhuw paddsw psubusb pminsd pmaxub pcmpgtd pcmpeqw
        psllvd psrlvq psravd pmuludq pmuldq pmaddwd phaddd packssdw packuswb punpcklwd punpckhqdq
        permd pandn"""
    for name in integers.split():
        table.vector(f"v{name} %2, %1, %0", "u32", "x", 32)
    for text in ("psrad $7,", "psllq $40,", "psrlw $17,", "pslldq $3,", "permq $0x4e,", "pabsd"):
        table.vector(f"v{text} %1, %0", "u32", "x", 32)
    table.vector("vperm2f128 $0x21, %2, %1, %0", "u32", "x", 32)
    return table


def x86_integers():
    """Those that P-code has wrong."""
    table = Table()
    for name, operands in product(("bsf", "bsr"), ("%2, %0", "%k2, %k0", "%w2, %w0")):
        table.asm(f"{name} {operands}; setz %b0", "u64", ["u64"] * 2, ("=r", "0", "r"))
        table.asm(f"{name} {operands}", "u64", ["u64"] * 2, ("=r", "0", "m"))
    for text in (
        "shr %k0; seto %b0",
        "shr %b0; seto %b0",
        "clc; rcl %b2, %b0",
        "stc; rcr %b2, %w0",
    ):
        table.asm(text, "u64", ["u64"] * 2, ("=r", "0", "c"))
    return table


def x87():
    """Each operand is first made 80 bits long by a product, and a result leaves in two parts."""
    table = Table()

    def add(text, result, parameters):
        operands = ", ".join(f'"m"({name})' for name in "abcd"[: len(parameters)])
        body = f'{result} r = 0; asm volatile("{text}" : "+m"(r) : {operands} : "eax"); return r;'
        table.scalar(text, result, parameters, body)

    low_part = "fstl %0; fsubl %0; fstpl %0"
    for name in ("fadd", "fsub", "fsubr", "fmul", "fdiv", "fdivr"):
        add(f"flds %1; {name}s %2; fstps %0", "f32", ["f32"] * 2)
        add(f"fldl %1; {name}l %2; fstpl %0", "f64", ["f64"] * 2)
        add(f"fldl %1; fldl %2; {name}p; {low_part}", "f64", ["f64"] * 2)
        add(f"fldl %1; fldl %2; {name} %%st(1), %%st; fstpl %0; fstp %%st(0)", "f64", ["f64"] * 2)
        add(f"fldl %1; fldl %2; {name} %%st, %%st(1); fstp %%st(0); fstpl %0", "f64", ["f64"] * 2)
        add(f"fldl %1; fi{name[1:]}l %2; fstpl %0", "f64", ["f64", "i32"])
    for name in ("fsqrt", "fchs", "fabs", "frndint"):
        add(f"fldl %1; {name}; fstps %0", "f32", ["f64"])
        add(f"fldl %1; {name}; {low_part}", "f64", ["f64"])
    for suffix, whole in (("s", "i16"), ("l", "i32"), ("ll", "i64")):
        add(f"fild{suffix} %1; fstps %0", "f32", [whole])
        add(f"fldl %1; fistp{suffix} %0", whole, ["f64"])
        add(f"fldl %1; fisttp{suffix} %0", whole, ["f64"])
    for name in ("fld1", "fldl2t", "fldl2e", "fldpi", "fldlg2", "fldln2"):
        add(f"{name}; {low_part}", "f64", ["f64"])
    status = "fnstsw %%ax; and $0x4500, %%eax; mov %%eax, %0"
    for text in ("fcompp", "fucompp", "fcomp; fstp %%st(0)", "fstp %%st(0); fcompl %2"):
        add(
            f"fldl %1; fldl %2; {text.replace('; fstp %%st(0)', '')}; {status}"
            + "; fstp %%st(0)" * text.startswith("fcomp;"),
            "i32",
            ["f64"] * 2,
        )
    add(f"fldl %1; ftst; {status}; fstp %%st(0)", "i32", ["f64"])
    add(f"fldl %1; fxam; {status.replace('4500', '4700')}; fstp %%st(0)", "i32", ["f64"])
    for condition in ("b", "e", "be", "u", "nb", "ne", "nbe", "nu"):
        moved = f"fucomi %%st(1), %%st; fcmov{condition} %%st(1), %%st"
        add(f"fldl %1; fldl %2; {moved}; fstpl %0; fstp %%st(0)", "f64", ["f64"] * 2)
    return table


def x87_functions():
    """Stored as binary32, where the last bit that processors disagree on does not show."""
    table = Table()
    texts = ["fsin", "fcos", "fptan; fstp %%st(0)", "fsincos; fsubp", "flds %2; fpatan"]
    texts += ["flds %2; fyl2x", "flds %2; fxch; fscale; fstp %%st(1)"]
    texts += [
        f"flds %2; 1: {each}; fnstsw %%ax; sahf; jp 1b; fstp %%st(1)"
        for each in ("fprem", "fprem1")
    ]
    for text in texts:
        body = (
            f'f32 r; asm("flds %1; {text}; fstps %0" : "=m"(r) : "m"(a), "m"(b) : "eax"); return r;'
        )
        table.scalar(text, "f32", ["f32"] * 2, body)
    return table


def arm64(is_plain_mode):
    table = Table()
    for letter, kind in WIDTHS.items():
        r0, r1, r2, r3 = (f"%{letter}{number}" for number in range(4))
        other, lanes = ("d", "4s") if letter == "s" else ("s", "2d")
        rounds = (f"frint{each}" for each in "anpmzxi")
        estimates = ("frecpe", "frsqrte") if letter == "s" and is_plain_mode else ()
        for name in ("fsqrt", "fabs", "fneg", *rounds, *estimates):
            table.asm(f"{name} {r0}, {r1}", kind, [kind], ("=w", "w"))
        for name in ("add", "sub", "mul", "div", "nmul", "abd", "max", "min", "maxnm", "minnm"):
            table.asm(f"f{name} {r0}, {r1}, {r2}", kind, [kind] * 2, ("=w", "w", "w"))
        for name in ("recps", "cmeq", "cmge", "cmgt", "acge", "acgt"):
            table.asm(f"f{name} {r0}, {r1}, {r2}", kind, [kind] * 2, ("=w", "w", "w"))
        for name in ("fmadd", "fmsub", "fnmadd", "fnmsub"):
            table.asm(f"{name} {r0}, {r1}, {r2}, {r3}", kind, [kind] * 3, ("=w", "w", "w", "w"))
        table.asm(f"fcvt %{other}0, {r1}", WIDTHS[other], [kind], ("=w", "w"))
        for condition in ("eq", "mi", "ls", "gt", "lt", "vs", "hs"):
            text = f"fcmp {r1}, {r2}; fcsel {r0}, {r1}, {r2}, {condition}"
            table.asm(text, kind, [kind] * 2, ("=w", "w", "w"), '"cc"')
        text = f"fcmpe {r1}, #0.0; fccmp {r1}, {r2}, #4, gt; cset %w0, le"
        table.asm(text, "i32", [kind] * 2, ("=r", "w", "w"), '"cc"')
        for sign, (register, bits) in product("su", (("w", 32), ("x", 64))):
            whole = f"{sign.replace('s', 'i')}{bits}"
            for point in ("", ", #5"):
                table.asm(f"{sign}cvtf {r0}, %{register}1{point}", kind, [whole], ("=w", "r"))
            for how, point in (*((each, "") for each in "anpmz"), ("z", ", #7")):
                table.asm(f"fcvt{how}{sign} %{register}0, {r1}{point}", whole, [kind], ("=r", "w"))
        for name in (
            "fadd",
            "fdiv",
            "fmla",
            "fmls",
            "faddp",
            "fmaxp",
            "fminnm",
            "fcmgt",
            "zip1",
            "uzp2",
            "trn2",
        ):
            table.vector(f"{name} %0.{lanes}, %1.{lanes}, %2.{lanes}", kind, "w")
        for name in ("fcvtzs", "scvtf", "ucvtf", "frintm", "fsqrt", "fneg"):
            table.vector(f"{name} %0.{lanes}, %1.{lanes}", kind, "w")
        table.vector(f"fmla %0.{lanes}, %1.{lanes}, %2.{letter}[1]", kind, "w")
        table.vector(f"fcmlt %0.{lanes}, %1.{lanes}, #0.0", kind, "w")
        table.vector(f"fmov %0.{lanes}, #-1.25", kind, "w")
    for text in ("fcvtl2 %0.2d, %1.4s", "fmaxv %s0, %1.4s", "faddp %s0, %1.2s"):
        table.vector(text, "f32", "w")
    table.vector("fcvtn2 %0.4s, %1.2d", "f64", "w")
    for name in ("add", "mul", "mla", "cmhi", "cmtst", "smax", "umin", "sshl", "ushl", "addp"):
        table.vector(f"{name} %0.4s, %1.4s, %2.4s", "u32", "w")
    for name in ("bsl", "bit", "bif", "bic", "orn"):
        table.vector(f"{name} %0.16b, %1.16b, %2.16b", "u32", "w")
    others = """ext %0.16b, %1.16b, %2.16b, #5|rev64 %0.4s, %1.4s|dup %0.4s, %1.s[3]|xtn2 %0.8h, %1.4s
        |mov %0.s[1], %1.s[2]|smull2 %0.2d, %1.4s, %2.4s|uaddw %0.4s, %1.4s, %2.4h|addv %s0, %1.4s
        |sshll %0.2d, %1.2s, #3|usra %0.4s, %1.4s, #9|shrn %0.4h, %1.4s, #7|bic %0.4s, #0x80, lsl #24
        |mvni %0.4s, #0x12, msl #8|movi %0.2d, #0xff00ff0000ffff00|uaddlv %h0, %1.16b|cnt %0.8b, %1.8b"""  # noqa: E501
    for text in others.split("|"):
        table.vector(text.strip(), "u32", "w")
    return table


def mips():
    table = Table()
    for letter, kind in WIDTHS.items():
        other = "d" if letter == "s" else "s"
        for name in ("sqrt", "abs", "neg", "recip", "rsqrt"):
            table.asm(f"{name}.{letter} %0, %1", kind, [kind], ("=f", "f"))
        for name in ("add", "sub", "mul", "div"):
            table.asm(f"{name}.{letter} %0, %1, %2", kind, [kind] * 2, ("=f", "f", "f"))
        for name in ("madd", "msub", "nmadd", "nmsub"):
            table.asm(f"{name}.{letter} %0, %1, %2, %3", kind, [kind] * 3, ("=f", "f", "f", "f"))
        table.asm(f"cvt.{other}.{letter} %0, %1", WIDTHS[other], [kind], ("=f", "f"))
        table.asm(f"mtc1 %1, %0; cvt.{letter}.w %0, %0", kind, ["i32"], ("=f", "r"))
        for name in ("cvt", "round", "trunc", "ceil", "floor"):
            text = f"{name}.w.{letter} $f4, %1; mfc1 %0, $f4"
            table.asm(text, "i32", [kind], ("=r", "f"), '"$f4"')
        for test in ("f", "un", "eq", "ueq", "olt", "ult", "ole", "ule", "ngle", "lt", "nge", "le"):
            text = f"c.{test}.{letter} $fcc2, %1, %2; li %0, 1; movf %0, $0, $fcc2"
            table.asm(text, "i32", [kind] * 2, ("=r", "f", "f"))
        text = f"c.lt.{letter} %1, %2; movt.{letter} %0, %2, $fcc0"
        table.asm(text, kind, [kind] * 2, ("=f", "0", "f"))
    return table


def powerpc():
    table = Table()
    for suffix, kind in (("s", "f32"), ("", "f64"), ("s", "f64")):
        for name in ("fadd", "fsub", "fmul", "fdiv"):
            table.asm(f"{name}{suffix} %0, %1, %2", kind, [kind] * 2, ("=f", "f", "f"))
        for name in ("fmadd", "fmsub", "fnmadd", "fnmsub"):
            table.asm(f"{name}{suffix} %0, %1, %2, %3", kind, [kind] * 3, ("=f", "f", "f", "f"))
    for kind in WIDTHS.values():
        for name in ("fneg", "fabs", "fnabs", "fmr", "frsp"):
            table.asm(f"{name} %0, %1", kind, [kind], ("=f", "f"))
        table.asm("fsel %0, %1, %2, %3", kind, [kind] * 3, ("=f", "f", "f", "f"))
        table.asm(
            "fcmpu 7, %1, %2; mfcr %0; clrlwi %0, %0, 28",
            "u32",
            [kind] * 2,
            ("=r", "f", "f"),
            '"cr7"',
        )
        for name in ("fctiw", "fctiwz"):
            converted = f'asm("{name} %0, %1" : "=f"(r.f) : "f"(a));'
            body = f"union {{ f64 f; i64 i; }} r; {converted} return r.i;"
            table.scalar(name, "i32", [kind], body)
    return table
