"""The functions that a repair may add to a port, written once for all languages.

A body has only `let`, `if` and `return`, on binary64 numbers and on pairs of them. `@name` is
another helper and `$name` a library function. `single(x)` rounds to binary32 and is a binary64,
`narrow(x)` is of the type binary32, and `pair(a, b)` makes a pair.
"""

import math
from typing import NamedTuple

from samebits.repair.model.trees import SINGLE, ArithmeticMode


class Helper(NamedTuple):
    comment: str
    parameters: str
    """Their names. Each is of the type `takes`."""
    body: str
    result: str = "f64"
    takes: str = "f64"


def _nearest(comment: str, goes_up: str) -> Helper:
    return Helper(
        f"Rounds to the nearest whole number, with ties {comment}.",
        "x",
        f"""let below = $floor(x);
        let rest = x - below;
        if rest < 0.5 || (rest == 0.5 && {goes_up}) {{ return below; }}
        if below == -1.0 {{ return x * 0.0; }}
        return below + 1.0;""",
    )


def _x87(comment: str, high: str, low: str, parameters: str = "a b") -> Helper:
    body = f"let high = {high};\nreturn @x87_round(high, {low});"
    return Helper(f"{comment}, in 80 bits.", parameters, body, "pair", "pair")


HELPERS = {
    "round_half_even": _nearest("to even", "$floor(below / 2.0) == below / 2.0"),
    "round_half_away": _nearest("away from zero", "x < 0.0"),
    "round_half_up": Helper(
        "Rounds to the nearest whole number, with ties upward.",
        "x",
        """let below = $floor(x);
        if x - below < 0.5 { return below; }
        if below == -1.0 { return x * 0.0; }
        return below + 1.0;""",
    ),
    "whole_part": Helper(
        "Rounds toward zero.", "x", "if x < 0.0 { return $ceil(x); }\nreturn $floor(x);"
    ),
    "sum_error": Helper(
        "What rounding took from `a + b` to make `sum`.",
        "a b sum",
        "let part = sum - a;\nreturn (a - (sum - part)) + (b - part);",
    ),
    "product_error": Helper(
        "What rounding took from `a * b` to make `product`. The products of halves are exact.",
        "a b product",
        """let a1 = a * 134217729.0 - (a * 134217729.0 - a);
        let b1 = b * 134217729.0 - (b * 134217729.0 - b);
        return ((a1 * b1 - product) + a1 * (b - b1) + (a - a1) * b1) + (a - a1) * (b - b1);""",
    ),
    "fma32": Helper(
        "`a * b + c` of binary32 numbers, rounded once. What `sum` lost decides a tie.",
        "a b c",
        """let sum = a * b + c;
        let other = 2.0 * sum - single(sum);
        let lost = @sum_error(a * b, c, sum);
        if single(other) == other && lost * (other - sum) > 0.0 { return narrow(other); }
        return narrow(sum);""",
        "f32",
    ),
    "fma64": Helper(
        "`a * b + c`, rounded once. What `rest` lost decides a tie.",
        "a b c",
        """let sum = a * b + c;
        let first = @sum_error(a * b, c, sum);
        let second = @product_error(a, b, a * b);
        let rest = first + second;
        if rest == 0.0 || rest != rest { return sum; }
        let total = sum + rest;
        let step = 2.0 * @sum_error(sum, rest, total);
        let lost = @sum_error(first, second, rest);
        if (total + step) - total == step && lost * step > 0.0 { return total + step; }
        return total;""",
    ),
    "toward_zero64": Helper(
        "Rounds `nearest + error` toward zero.",
        "nearest error",
        """if nearest > 0.0 && error < 0.0 { return nearest * 0.9999999999999999; }
        if nearest < 0.0 && error > 0.0 { return nearest * 0.9999999999999999; }
        return nearest;""",
    ),
    "toward_zero32": Helper(
        "Rounds to binary32, toward zero.",
        "x",
        """let nearest = single(x);
        if !($abs(nearest) > $abs(x)) { return narrow(x); }
        let largest = 3.4028234663852886e38 * (x / $abs(x));
        if $abs(x) > $abs(largest) { return narrow(largest); }
        let step = $max($abs(nearest) / 16777216.0, 1.401298464324817e-45);
        let below = nearest - step * (x / $abs(x));
        return narrow(below);""",
        "f32",
    ),
    "flush32": Helper(
        "Takes a subnormal binary32 number for zero.",
        "x",
        "if $abs(x) < 1.1754943508222875e-38 { return x * 0.0; }\nreturn x;",
    ),
    "flush64": Helper(
        "Takes a subnormal number for zero.",
        "x",
        "if $abs(x) < 2.2250738585072014e-308 { return x * 0.0; }\nreturn x;",
    ),
    "x87": Helper(
        "An x87 register, as two numbers to be added.", "x", "return pair(x, 0.0);", "pair"
    ),
    "x87_round": Helper(
        "Rounds `sum + rest` to the x87's 64 bits. Adding `shift` drops the others.",
        "sum rest",
        """if rest == 0.0 || rest - rest != 0.0 { return pair(sum, 0.0); }
        let high = sum + rest;
        let low = rest - (high - sum);
        let size = $abs(high);
        let down = size - size * 0.9999999999999999;
        let up = (size + size * 1.1102230246251568e-16) - size;
        let shift = @choose(low / high, down, up) * 3298534883328.0;
        let kept = (low + shift) - shift;
        return pair(high + kept, kept - ((high + kept) - high));""",
        "pair",
    ),
    "choose": Helper(
        "Chooses by the sign of `x`.",
        "x negative other",
        "if x < 0.0 { return negative; }\nreturn other;",
    ),
    "x87_neg": Helper("Negates a register.", "a", "return pair(-a[0], -a[1]);", "pair", "pair"),
    "x87_add": _x87("Adds", "a[0] + b[0]", "@sum_error(a[0], b[0], high) + (a[1] + b[1])"),
    "x87_sub": _x87("Subtracts", "a[0] - b[0]", "@sum_error(a[0], -b[0], high) + (a[1] - b[1])"),
    "x87_mul": _x87(
        "Multiplies",
        "a[0] * b[0]",
        "@product_error(a[0], b[0], high) + (a[0] * b[1] + a[1] * b[0])",
    ),
    "x87_div": _x87(
        "Divides", "a[0] / b[0]", "(@remainder(a[0], high, b[0]) + (a[1] - high * b[1])) / b[0]"
    ),
    "x87_sqrt": _x87(
        "The square root",
        "$sqrt(a[0])",
        "(@remainder(a[0], high, high) + a[1]) / (2.0 * high)",
        "a",
    ),
    "x87_near": Helper(
        "A number on the same side of every whole number and half as the register is.",
        "a",
        """if a[1] == 0.0 || $floor(2.0 * a[0]) != 2.0 * a[0] { return a[0]; }
        return a[0] + a[1] / $abs(a[1]) * $abs(a[0]) * 2.220446049250313e-16;""",
        takes="pair",
    ),
    "remainder": Helper(
        "`x - a * b`, exactly, where the product is close to `x`.",
        "x a b",
        "return (x - a * b) - @product_error(a, b, a * b);",
    ),
    "floor_div": Helper(
        "Divides, rounding down.",
        "a b",
        "if a % b != 0 && (a < 0) != (b < 0) { return a / b - 1; }\nreturn a / b;",
        "i64",
        "i64",
    ),
    "floor_mod": Helper(
        "The remainder that has the sign of `b`.", "a b", "return (a % b + b) % b;", "i64", "i64"
    ),
    "least": Helper("The lesser.", "a b", "if a < b { return a; }\nreturn b;", "i64", "i64"),
    "greatest": Helper("The greater.", "a b", "if a > b { return a; }\nreturn b;", "i64", "i64"),
}
FUSED_PRODUCT_ERROR = HELPERS["product_error"]._replace(
    comment="What rounding took from `a * b` to make `product`.",
    body="return $fma(a, b, -product);",
)
"""For a language that has a fused multiply-add."""

OPERATION_NAMES = {"+": "add", "-": "sub", "*": "mul", "/": "div", "sqrt": "sqrt", "round": "round"}
_RESULTS = {
    "+": ("a + b", "@sum_error(a, b, result)"),
    "-": ("a - b", "@sum_error(a, -b, result)"),
    "*": ("a * b", "@product_error(a, b, result)"),
    "/": ("a / b", "@remainder(a, result, b) / b"),
    "sqrt": ("$sqrt(a)", "@remainder(a, result, result)"),
    "round": ("a", "0.0"),
}
"""Each operation's nearest binary64, and what that leaves out."""


def operation_in_mode(op: str, width: int, mode: ArithmeticMode) -> tuple[str, Helper]:
    """One operation of a unit that rounds toward zero or flushes, with its name."""
    cuts, flushes = ArithmeticMode.TOWARD_ZERO in mode, ArithmeticMode.FLUSH in mode
    names = ["a"] if op in ("sqrt", "round") else ["a", "b"]
    nearest, error = _RESULTS[op]
    lines = [f"let {each} = @flush{width}({each}0);" for each in names if flushes and op != "round"]
    parameters = " ".join(f"{each}0" if lines else each for each in names)
    lines.append(f"let result = {nearest};")
    value = "result"
    if cuts and op != "round":
        value = f"@toward_zero64(result, {error})"
    if cuts and width == SINGLE and not flushes:
        lines.append(f"return @toward_zero32({value});")
    elif width == SINGLE:
        lines.append(f"let rounded = {f'@toward_zero32({value})' if cuts else 'narrow(result)'};")
        lines += ["let kept = @flush32(widen(rounded));", "return narrow(kept);"]
    else:
        lines.append(f"return {f'@flush64({value})' if flushes else value};")
    ways = [
        (cuts, "rz", "rounds toward zero"),
        (flushes, "ftz", "takes subnormal numbers for zero"),
    ]
    name = "_".join([f"{OPERATION_NAMES[op]}{width}", *(tag for is_on, tag, _ in ways if is_on)])
    words = " and ".join(text for is_on, _, text in ways if is_on)
    comment = f"In binary{width}, on a unit that {words}."
    return name, Helper(comment, parameters, "\n".join(lines), f"f{width}")


def sine_table(size: int, *, may_run_on_mono: bool) -> tuple[str, Helper]:
    """Mono's sine is the x87's, which rounds to the same binary32 as any other, except at pi."""
    lines = [
        f"let entry = index - $floor(index / {size}.0) * {size}.0;",
        f"let sine = $sin(entry * 3.141592653589793 * 2.0 / {size}.0);",
        "return narrow(sine);",
    ]
    if may_run_on_mono:
        lines[1:1] = [
            f"let at_pi = {math.sin(math.pi)!r};",
            f"if entry == {size // 2}.0 {{ return narrow(at_pi); }}",
        ]
    comment = f"An entry of a table of {size:,} sines. The index wraps around."
    return f"table_sine{size}", Helper(comment, "index", "\n".join(lines), "f32")
