"""An integer formula's tree as source.

A tree is exact, and a language's integers are not. So a node is printed in one of two ways:
`exact` gives its very value, in a type that is wide enough for all its values, and `modulo` gives
only so many low bits of it, which is all that a `wrap` above it needs.
"""

from collections.abc import Callable

from samebits.bits import WordType
from samebits.bits.words import EXACT_IN_F64
from samebits.ports.languages.source_port import Language
from samebits.repair.languages.finders.integers import (
    ANY_FLOAT,
    MODULAR,
    range_of_tree,
    wrapping_type,
)
from samebits.repair.languages.finders.sites import Range
from samebits.repair.languages.join.joined import Joined
from samebits.repair.languages.rewrite.code import (
    Binding,
    Code,
    called,
    infix,
    method,
    prefixed,
)
from samebits.repair.languages.rewrite.floats import PrintingJob
from samebits.repair.languages.syntax.scalars import (
    C_FAMILY,
    TYPE_NAMES,
    bits_of,
    integer_type,
    is_float,
    is_signed,
    promoted,
    range_of,
)
from samebits.repair.model.integers import (
    CLAMPS,
    DIVIDE_TOWARD_ZERO,
    REMAINDER_TOWARD_ZERO,
    SATURATE,
    TO_DOUBLE,
    WRAP,
    integer_value,
    limits,
)
from samebits.repair.model.trees import LEAF, LITERAL, NUMBER, ONE, SUMS, Tree
from samebits.repair.tape.recorder import Unwritable

_SYMBOLS = {DIVIDE_TOWARD_ZERO: "/", REMAINDER_TOWARD_ZERO: "%", "neg": "-"}
WRAPPING_METHODS = {
    "+": "wrapping_add",
    "-": "wrapping_sub",
    "*": "wrapping_mul",
    "neg": "wrapping_neg",
}
_FLOORED = {"//": ("floorDiv", "floor_div"), "%": ("floorMod", "floor_mod")}
"""Java's method, and the helper."""


def _scalar(node: Tree) -> WordType:
    """The type that a `wrap` or a `saturate` is to."""
    return integer_type(abs(int(node.ref)), signed=node.ref < 0)


def _fits(values: Range, within: Range) -> bool:
    return within[0] <= values[0] and values[1] <= within[1]


def _type_of(code: Code) -> WordType:
    assert code.type != "f80"
    return code.type


class _Printer:
    def __init__(self, job: PrintingJob, source_of: Callable[[Joined], Code]) -> None:
        self._job, self._source_of, self._names = job, source_of, job.names
        self._formula, self._language = job.formula, job.names.language

    def _range(self, node: Tree) -> Range:
        return range_of_tree(node, self._job.sites)

    def _part(self, joined: Joined) -> Code:
        code = self._source_of(joined)._replace(type=joined.scalar, respelled=None, suffixed=None)
        return prefixed("*", code) if joined.is_reference else code

    def _digits(self, node: Tree) -> str | None:
        """The text of a number, or of a literal that is one off."""
        is_one_off = node.op in SUMS and node.args[1] == ONE and node.args[0].op == LITERAL
        if node.op not in (LITERAL, NUMBER) and not is_one_off:
            return None
        value = integer_value(node, self._job.sites, {})
        literal = node.args[0] if is_one_off else node
        is_hex = (
            literal.op == LITERAL
            and "0x" in self._job.sites.literals[int(literal.ref)].text.lower()
        )
        return f"0x{value:X}" if is_hex and value >= 0 else str(value)

    def _as_clamps(self, node: Tree) -> Tree:
        low, high = (Tree(NUMBER, ref=each) for each in limits(node))
        return Tree("min", (Tree("max", (node.args[0], low)), high))

    def _is_idle_clamp(self, node: Tree) -> bool:
        if node.op not in CLAMPS:
            return False
        (low, high), (least, most) = map(self._range, node.args)
        return high <= least if node.op == "min" else low >= most

    def _is_natural(self, *nodes: Tree) -> bool:
        return all(self._range(each)[0] >= 0 for each in nodes)


class TypedIntegerPrinter(_Printer):
    def whole(self, tree: Tree, *, may_widen_unasked: bool) -> Code:
        target = self._formula.scalar
        code = self.modulo(tree, bits_of(target))
        is_implied = may_widen_unasked and _fits(range_of(_type_of(code)), range_of(target))
        return code if is_implied else self._converted(code, target)

    def exact(self, node: Tree) -> Code:
        if digits := self._digits(node):
            return self._number(digits, self._range(node))
        if joined := self._formula.subtrees.get(node):
            return self._part(joined)
        if node.op == LEAF:
            code = self._part(self._job.sites.leaves[int(node.ref)].joined)
            return self._names.cast(code, "i64") if is_float(_type_of(code)) else code
        if node.op == WRAP:
            return self._wrapped(self.modulo(node.args[0], abs(int(node.ref))), _scalar(node))
        if node.op == SATURATE:
            return self._saturated(node)
        if node.op == ">>":
            return self._shifted(node)
        if self._is_idle_clamp(node):
            return self.exact(node.args[0])
        args = [self.exact(arg) for arg in node.args]
        scalar = self._holding(
            args[:1] if node.op == "<<" else args, *map(self._range, (node, *node.args))
        )
        if node.op in CLAMPS:
            return self._clamp(node.op, args, scalar)
        if node.op in _FLOORED and not self._is_natural(*node.args):
            return self._floored(node, args, scalar)
        return self._operation("/" if node.op == "//" else node.op, args, scalar, may_wrap=False)

    def modulo(self, node: Tree, bits: int) -> Code:
        joined = self._formula.congruent.get(node)
        if joined and bits_of(joined.scalar) >= bits:
            return self._part(joined)
        if node in self._formula.subtrees or self._digits(node):
            return self.exact(node)
        if node.op == WRAP and abs(node.ref) >= bits:
            return self.modulo(node.args[0], bits)
        if node.op not in MODULAR:
            return self.exact(node)
        args = [self.modulo(node.args[0], bits)]
        args += [
            self.exact(each) if node.op == "<<" else self.modulo(each, bits)
            for each in node.args[1:]
        ]
        scalar = self._common(args[:1] if node.op == "<<" else args)
        if bits_of(scalar) < bits:
            scalar = integer_type(bits, signed=is_signed(self._formula.scalar))
        may_wrap = not _fits(self._range(node), range_of(scalar))
        return self._operation(node.op, args, scalar, may_wrap=may_wrap)

    def _number(self, digits: str, values: Range) -> Code:
        """It takes the type of the operand beside it, if that holds it."""
        options: tuple[WordType, ...] = ("i32", "u32", "i64", "u64")
        known = TYPE_NAMES[self._language].values()
        scalar: WordType = next(
            (each for each in options if each in known and _fits(values, range_of(each))), "i64"
        )
        suffix = {"u32": "u", "i64": "L", "u64": "UL"}.get(scalar, "")
        binding = Binding.PREFIX if digits.startswith("-") else Binding.ATOM
        if self._language is not Language.RUST:
            return Code(digits + suffix, binding, scalar)

        def respelled(wanted: WordType) -> Code:
            own = Code(digits, binding, wanted, suffixed=f"{digits}_{wanted}")
            return (
                own
                if _fits(values, range_of(wanted))
                else self._names.cast(respelled(scalar), wanted)
            )

        return respelled(scalar)._replace(respelled=respelled)

    def _converted(self, code: Code, scalar: WordType) -> Code:
        if code.type == scalar:
            return code
        return code.respelled(scalar) if code.respelled else self._names.cast(code, scalar)

    def _common(self, args: list[Code]) -> WordType:
        types = [_type_of(each) for each in args if not each.respelled] or [_type_of(args[0])]
        if self._language is Language.RUST:
            return max(types, key=bits_of)
        return promoted(types[0], types[-1], self._language)

    def _holding(self, args: list[Code], *ranges: Range) -> WordType:
        """The narrowest type that comes naturally and holds all these values. Else the widest."""
        options: tuple[WordType, ...] = (self._common(args), "i32", "i64", "u64")
        known = TYPE_NAMES[self._language].values()
        fitting = (
            each for each in options if all(_fits(values, range_of(each)) for values in ranges)
        )
        return next((each for each in fitting if each in known), "i64")

    def _suited(self, args: list[Code], scalar: WordType) -> list[Code]:
        if self._language is Language.RUST:
            return [self._converted(each, scalar) for each in args]
        is_mixed = self._language is Language.CSHARP and scalar == "u64"
        if self._common(args) != scalar or is_mixed:
            args = [self._converted(args[0], scalar), *args[1:]]
        if self._common(args) != scalar or is_mixed:
            args = [self._converted(each, scalar) for each in args]
        return args

    def _operation(self, op: str, args: list[Code], scalar: WordType, *, may_wrap: bool) -> Code:
        if may_wrap and self._language in C_FAMILY and op in (*WRAPPING_METHODS, "<<"):
            # A signed overflow is undefined, so a new one must not be brought in.
            is_new = bits_of(scalar) != bits_of(self._common(args))
            scalar = integer_type(bits_of(scalar), signed=False) if is_new else scalar
        if op in ("<<", ">>", ">>>"):
            count = args[1]
            if self._language is Language.CSHARP and bits_of(_type_of(count)) >= 32:
                count = self._converted(count, "i32")
            return infix(op, self._suited(args[:1], scalar)[0].standing_alone, count, scalar)
        args = self._suited(args, scalar)
        if may_wrap and self._language is Language.RUST and op in WRAPPING_METHODS:
            return method(WRAPPING_METHODS[op], *args)
        if len(args) == 1:
            symbol = "!" if op == "~" and self._language is Language.RUST else _SYMBOLS.get(op, op)
            return prefixed(symbol, args[0])._replace(type=scalar)
        return infix(_SYMBOLS.get(op, op), args[0], args[1], scalar)

    def _wrapped(self, code: Code, scalar: WordType) -> Code:
        if self._language is not Language.JAVA or is_signed(scalar):
            return self._converted(code, scalar)
        if scalar == "u64":
            raise Unwritable("it needs an unsigned 64-bit integer, which Java lacks")
        is_long = scalar == "u32" or code.type == "i64"
        mask = Code(f"0x{range_of(scalar)[1]:X}{'L' if scalar == 'u32' else ''}")
        return infix("&", code, mask, "i64" if is_long else "i32")

    def _shifted(self, node: Tree) -> Code:
        value, count = node.args
        if self._language is Language.JAVA and value.op == WRAP and value.ref in (32, 64):
            scalar = integer_type(int(value.ref), signed=True)
            shifted = self._converted(self.modulo(value.args[0], int(value.ref)), scalar)
            return infix(">>>", shifted, self.exact(count), scalar)
        left = self.exact(value)
        return self._operation(
            ">>", [left, self.exact(count)], self._common([left]), may_wrap=False
        )

    def _saturated(self, node: Tree) -> Code:
        (operand,), scalar = node.args, _scalar(node)
        leaf = self._job.sites.leaves[int(operand.ref)].joined if operand.op == LEAF else None
        by_cast = self._language is Language.RUST or (
            self._language is Language.JAVA and scalar in ("i32", "i64")
        )
        if leaf and is_float(leaf.scalar) and by_cast:
            return self._names.cast(self._part(leaf), scalar)
        return self.exact(self._as_clamps(node))

    def _clamp(self, op: str, args: list[Code], scalar: WordType) -> Code:
        args = [
            self._converted(each, scalar) if self._language is Language.RUST else each
            for each in args
        ]
        if self._language is Language.RUST:
            return method(op, *args)
        if self._language in C_FAMILY:
            return called(self._names.helper("least" if op == "min" else "greatest"), "i64", *args)
        return called(self._names.function(op) or op, scalar, *self._suited(args, scalar))

    def _floored(self, node: Tree, args: list[Code], scalar: WordType) -> Code:
        java_name, helper = _FLOORED[node.op]
        if self._language is Language.JAVA:
            return called(f"Math.{java_name}", scalar, *self._suited(args, scalar))
        if self._language is Language.RUST and self._is_natural(node.args[1]):
            return method(
                "div_euclid" if node.op == "//" else "rem_euclid", *self._suited(args, scalar)
            )
        if self._language is Language.RUST:
            args = self._suited(args, "i64")
        return called(self._names.helper(helper), "i64", *args)


class ScriptIntegerPrinter(_Printer):
    """A script's numbers hold 53 bits, and its bitwise operators 32. `BigInt` does the rest."""

    def whole(self, tree: Tree, *, may_widen_unasked: bool) -> Code:
        return self.exact(tree)

    def exact(self, node: Tree) -> Code:
        if digits := self._digits(node):
            return Code(digits, Binding.PREFIX if digits.startswith("-") else Binding.ATOM)
        if joined := self._formula.subtrees.get(node):
            return self._part(joined)
        if node.op == LEAF:
            leaf = self._job.sites.leaves[int(node.ref)]
            code = self._part(leaf.joined)
            return called("Math.trunc", "f64", code) if leaf.limits == ANY_FLOAT else code
        if node.op == TO_DOUBLE or self._is_idle_clamp(node):
            return self.exact(node.args[0])
        if node.op == SATURATE:
            return self.exact(self._as_clamps(node))
        if node.op == WRAP:
            return self._wrapped(node)
        if node.op in ("&", "|", "^", "~") and _fits(self._range(node), range_of("i32")):
            return self._low_bits(node)
        if node.op in ("&", "|", "^", "~") or self._loses_bits(node):
            return called("Number", "f64", self._big(node))
        return self._shift(node) if node.op in ("<<", ">>") else self._arithmetic(node)

    def _loses_bits(self, node: Tree) -> bool:
        """Whether an operand is a product that the port has been seen to round."""
        rounded = (each.args[0] for each in self._formula.subtrees if each.op == TO_DOUBLE)
        return not set(rounded).isdisjoint(node.args)

    def _arithmetic(self, node: Tree) -> Code:
        args = [self.exact(arg) for arg in node.args]
        if node.op == "neg":
            return prefixed("-", args[0])
        if node.op in CLAMPS:
            return called(f"Math.{node.op}", "f64", *args)
        if node.op in ("//", DIVIDE_TOWARD_ZERO):
            function = "Math.floor" if node.op == "//" else "Math.trunc"
            return called(function, "f64", infix("/", args[0], args[1], "f64"))
        if node.op == "%" and not self._is_natural(*node.args):
            return called(self._names.helper("floor_mod"), "f64", *args)
        return infix(_SYMBOLS.get(node.op, node.op), args[0], args[1], "f64")

    def _shift(self, node: Tree) -> Code:
        value, count = node.args[0], self.exact(node.args[1])
        for symbol, scalar in ((">>", range_of("i32")), (">>>", range_of("u32"))):
            if node.op == ">>" and _fits(self._range(value), scalar):
                return infix(symbol, self._low_bits(value), count, "f64")
        factor = (
            Code(str(1 << int(count.text)))
            if count.text.isdigit()
            else Code(f"2 ** {count.within(Binding.ATOM)}", Binding.AS)
        )
        scaled = infix("*" if node.op == "<<" else "/", self.exact(value), factor, "f64")
        return scaled if node.op == "<<" else called("Math.floor", "f64", scaled)

    def _wrapped(self, node: Tree) -> Code:
        bits, signed = abs(int(node.ref)), node.ref < 0
        if bits > 32:
            return called("Number", "f64", self._big(node))
        code = self._low_bits(node.args[0])
        if bits == 32:
            return (
                code
                if signed and code.type == "i32"
                else infix("|" if signed else ">>>", code, Code("0"), "f64")
            )
        if not signed:
            return infix("&", code, Code(f"0x{(1 << bits) - 1:X}"), "i32")
        spare = Code(str(32 - bits))
        return infix(">>", infix("<<", code, spare, "i32"), spare, "i32")

    def _low_bits(self, node: Tree) -> Code:
        """Right in its low 32 bits. Its type is i32 if it is already such a number."""
        joined = self._formula.congruent.get(node)
        if joined and not self._digits(node):
            return self._part(joined)._replace(type=wrapping_type(joined) or "f64")
        if node.op == WRAP and abs(node.ref) >= 32:
            return self._low_bits(node.args[0])
        is_small = _fits(self._range(node), (-EXACT_IN_F64, EXACT_IN_F64))
        if (
            node.op not in MODULAR
            or self._digits(node)
            or (is_small and node in self._formula.subtrees)
        ):
            return self.exact(node)._replace(type="f64")
        args = [self._low_bits(arg) for arg in node.args]
        if node.op == "*":
            return called("Math.imul", "i32", *args)
        if len(args) == 1:
            return prefixed(_SYMBOLS.get(node.op, node.op), args[0])._replace(
                type="i32" if node.op == "~" else "f64"
            )
        return infix(node.op, args[0], args[1], "f64" if node.op in SUMS else "i32")

    def _big(self, node: Tree) -> Code:
        if digits := self._digits(node):
            return Code(f"{digits}n", Binding.PREFIX)
        if node.op == WRAP:
            function = "BigInt.asIntN" if node.ref < 0 else "BigInt.asUintN"
            return called(function, "f64", Code(str(abs(int(node.ref)))), self._big(node.args[0]))
        is_same = node.op in (*MODULAR, ">>", DIVIDE_TOWARD_ZERO, REMAINDER_TOWARD_ZERO)
        if node.op in ("//", "%") and self._is_natural(*node.args):
            return self._big(
                node._replace(op=DIVIDE_TOWARD_ZERO if node.op == "//" else REMAINDER_TOWARD_ZERO)
            )
        if not is_same:
            inner = self._arithmetic(node) if node.op in ("//", "%", *CLAMPS) else self.exact(node)
            return called("BigInt", "f64", inner)
        args, symbol = [self._big(arg) for arg in node.args], _SYMBOLS.get(node.op, node.op)
        return (
            prefixed(symbol, args[0]) if len(args) == 1 else infix(symbol, args[0], args[1], "f64")
        )
