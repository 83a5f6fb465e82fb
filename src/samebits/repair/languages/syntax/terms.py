"""Expressions in one form for all languages: `a.mul_add(b, c)` and `fmaf(a, b, c)` are one term."""

import math
import re
from dataclasses import dataclass

from tree_sitter import Node

from samebits.bits import WordType
from samebits.ports.languages.source_port import Language
from samebits.ports.languages.syntax import parts_of
from samebits.repair.languages.syntax.declarations import Declarations, Macro, last_name
from samebits.repair.languages.syntax.files import PortFile, field, unbracketed
from samebits.repair.languages.syntax.scalars import (
    C_FAMILY,
    SCRIPTS,
    TYPE_NAMES,
    integer_type,
    is_float,
)
from samebits.repair.model.trees import FUNCTIONS

OPAQUE, CONSTANT, CAST, SELECT = "opaque", "constant", "cast", "select"
"""Whatever is not arithmetic; a number or a name like `M_PI`; a conversion; `a ? b : c`."""
SELECTIONS = ("abs", "min", "max", "clamp")
ORDERINGS = ("<", "<=", ">", ">=")
EQUALITIES = ("==", "!=", "===", "!==")
BINARY = ("+", "-", "*", "/", "%", "<<", ">>", ">>>", "&", "|", "^", "**")
CALL_NODES = ("call_expression", "method_invocation", "invocation_expression")
ASSIGNMENT_NODES = (
    "assignment_expression", "augmented_assignment_expression", "compound_assignment_expr",
)  # fmt: skip
NUMBER_NODES = frozenset((
    "number_literal", "float_literal", "integer_literal", "number", "real_literal",
    "decimal_integer_literal", "hex_integer_literal", "octal_integer_literal",
    "binary_integer_literal", "decimal_floating_point_literal", "hex_floating_point_literal",
))  # fmt: skip

_EVERYWHERE = {name: name for name in (*FUNCTIONS, *SELECTIONS, "sqrt", "floor", "ceil", "trunc")}
_C_LIBRARY = _EVERYWHERE | {
    "fma": "fma", "fabs": "abs", "fmin": "min", "fmax": "max",
    "rint": "nearest", "nearbyint": "nearest", "lrint": "nearest", "llrint": "nearest",
    "round": "away", "lround": "away", "llround": "away",
}  # fmt: skip
_SCRIPT_LIBRARY = _EVERYWHERE | {"round": "half_up", "fround": CAST, "imul": "imul"}
_LIBRARIES: dict[Language, dict[str, str]] = {
    Language.C: _C_LIBRARY,
    Language.CPP: _C_LIBRARY,
    Language.JAVASCRIPT: _SCRIPT_LIBRARY,
    Language.TYPESCRIPT: _SCRIPT_LIBRARY,
    Language.RUST: {name: op for name, op in _EVERYWHERE.items() if name not in ("log", "pow")} | {
        "mul_add": "fma", "powf": "pow", "powi": "powi", "ln": "log", "recip": "recip",
        "ln_1p": "log1p", "exp_m1": "expm1", "round": "away", "round_ties_even": "nearest",
        "to_radians": "radians", "to_degrees": "degrees",
        "wrapping_add": "+", "wrapping_sub": "-", "wrapping_mul": "*", "wrapping_neg": "neg",
        "wrapping_shl": "<<", "wrapping_shr": ">>", "div_euclid": "//", "rem_euclid": "floor %",
        "saturating_add": "saturating +", "saturating_sub": "saturating -",
        "saturating_mul": "saturating *",
    },
    Language.JAVA: _EVERYWHERE | {
        "fma": "fma", "rint": "nearest", "round": "half_up", "toRadians": "radians",
        "toDegrees": "degrees", "floorDiv": "//", "floorMod": "floor %",
    },
    Language.CSHARP: {name.capitalize(): op for name, op in _EVERYWHERE.items()} | {
        "FusedMultiplyAdd": "fma", "Ceiling": "ceil", "Truncate": "trunc", "Round": "nearest",
        "ToInt32": "nearest",
    },
}  # fmt: skip
_OWNERS = ("std", "Math", "StrictMath", "MathF", "Convert", "f32", "f64")
_OPERAND_COUNTS = {
    **dict.fromkeys(("atan2", "pow", "powi", "hypot", "min", "max", "imul", "//", "floor %"), 2),
    **dict.fromkeys((*BINARY, "saturating +", "saturating -", "saturating *"), 2),
    "fma": 3,
    "clamp": 3,
}
_KNOWN_CONSTANTS = {
    "PI": math.pi, "TAU": math.tau, "E": math.e, "PI_2": math.pi / 2, "PI_4": math.pi / 4,
    "SQRT2": math.sqrt(2), "SQRT1_2": math.sqrt(0.5), "LN2": math.log(2), "LN10": math.log(10),
    "FRAC_PI_2": math.pi / 2, "FRAC_PI_4": math.pi / 4, "SQRT_2": math.sqrt(2),
    "FRAC_1_SQRT_2": math.sqrt(0.5), "LN_2": math.log(2), "1_PI": 1 / math.pi,
}  # fmt: skip
_KNOWN_CONSTANT = re.compile(r"(?:M_|(?:\w+\.)*Math\.|(?:\w+\.)*(MathF)\.|.*consts::)?(\w+)")
_EXTREME = re.compile(r"\{return(\w+)([<>])=?(\w+)\?(\w+):(\w+);\}")
_NUMBER = re.compile(
    r"(-?(?:0x[\da-f]*\.?[\da-f]*p[+-]?\d+|0x[\da-f]+|0[bo]\d+|\d*\.?\d*(?:e[+-]?\d+)?))(\w*)"
)


@dataclass(frozen=True, eq=False)
class SourceTerm:
    file: PortFile
    node: Node
    """Without its brackets."""
    op: str
    parts: tuple["SourceTerm", ...] = ()
    scalar: WordType | None = None
    """The type that the text itself states, by a suffix or a cast."""
    value: float = 0
    token: Node | None = None
    """The operator, or the name of the function."""

    @property
    def is_assignment(self) -> bool:
        """Such as `x += y`, whose first part is the `x`."""
        return self.node.type in ASSIGNMENT_NODES and bool(self.parts)

    @property
    def text(self) -> str:
        return self.file.words(self.node)

    @property
    def callee(self) -> str:
        """A call's text up to its arguments."""
        return self.file.between(self.node.start_byte, (self.token or self.node).end_byte)


def call_parts(node: Node) -> tuple[Node | None, Node | None, list[Node]]:
    """A call's receiver or qualifier, its function's name, and its arguments."""
    listed = field(node, "arguments")
    arguments = parts_of(listed) if listed else []
    if (function := field(node, "function")) is None:
        return field(node, "object"), field(node, "name"), arguments
    owner = field(function, "object", "value", "argument", "expression", "scope", "path")
    return owner, last_name(function), arguments


class Terms:
    def __init__(self, declarations: Declarations) -> None:
        self.declarations, self.language = declarations, declarations.language
        self._known: dict[Node, SourceTerm] = {}
        self.rounders: dict[str, PortFile] = {}
        """What a script already calls `Math.fround`, and in which file."""

    def of(self, file: PortFile, node: Node) -> SourceTerm:
        node = unbracketed(node)
        if node not in self._known:
            self._known[node] = self._read(file, node) or SourceTerm(file, node, OPAQUE)
        return self._known[node]

    def macro_of(self, term: SourceTerm) -> Macro | None:
        """The macro that an opaque term expands."""
        name = call_parts(term.node)[1] if term.node.type in CALL_NODES else term.node
        return self.declarations.macros.get(term.file.source(name)) if name else None

    def _over(self, file: PortFile, node: Node, op: str, token: Node, *parts: Node) -> SourceTerm:
        return SourceTerm(file, node, op, tuple(self.of(file, each) for each in parts), token=token)

    def _read(self, file: PortFile, node: Node) -> SourceTerm | None:
        if node.type in NUMBER_NODES:
            return self._number(file, node)
        if node.type == "binary_expression" or node.type in ASSIGNMENT_NODES:
            return self._binary(file, node)
        if node.type in CALL_NODES:
            return self._functional_cast(file, node) or self._library_call(file, node)
        parts = parts_of(node)
        match node.type:
            case "unary_expression" | "prefix_unary_expression" if parts:
                return self._unary(file, node, parts[-1])
            case "cast_expression" | "type_cast_expression":
                return self._cast(file, node, field(node, "type"), field(node, "value"))
            case "conditional_expression" | "ternary_expression" if len(parts) == 3:
                return self._over(file, node, SELECT, node, *parts)
        return self._known_constant(file, node) if last_name(node) else None

    def _binary(self, file: PortFile, node: Node) -> SourceTerm | None:
        left, token, right = (field(node, name) for name in ("left", "operator", "right"))
        if not (left and token and right):
            return None
        op = token.type.removesuffix("=") if node.type in ASSIGNMENT_NODES else token.type
        is_known = op in (*BINARY, *ORDERINGS, *EQUALITIES)
        return self._over(file, node, op, token, left, right) if is_known else None

    def _unary(self, file: PortFile, node: Node, operand: Node) -> SourceTerm | None:
        token, inner = node.children[0], self.of(file, operand)
        if token.type == "-" and operand.type in NUMBER_NODES and inner.op == CONSTANT:
            return SourceTerm(file, node, CONSTANT, (), inner.scalar, -inner.value)
        op = {"-": "neg", "!" if self.language is Language.RUST else "~": "~"}.get(token.type)
        return self._over(file, node, op, token, operand) if op else None

    def _cast(
        self, file: PortFile, node: Node, type_node: Node | None, operand: Node | None
    ) -> SourceTerm | None:
        scalar = self.declarations.scalar_named(file.words(type_node)) if type_node else None
        if scalar is None or operand is None:
            return None
        return SourceTerm(file, node, CAST, (self.of(file, operand),), scalar)

    def _functional_cast(self, file: PortFile, node: Node) -> SourceTerm | None:
        """`float(x)`, `(real)(x)`, `static_cast<float>(x)` and `f64::from(x)`."""
        (owner, name, arguments), function = call_parts(node), field(node, "function")
        if len(arguments) != 1 or function is None:
            return None
        type_node, title = unbracketed(function), file.source(name) if name else ""
        if title == "static_cast" and (listed := field(function, "arguments")):
            type_node = parts_of(listed)[0]
        elif self.language not in C_FAMILY:
            return self._cast(file, node, owner, arguments[0]) if title == "from" else None
        return self._cast(file, node, type_node, arguments[0])

    def _library_call(self, file: PortFile, node: Node) -> SourceTerm | None:
        (owner, name, arguments), function = call_parts(node), field(node, "function")
        if name is None:
            return None
        title, library = file.source(name), _LIBRARIES[self.language]
        is_own = title in self.declarations.functions or title in self.declarations.macros
        if len(arguments) == 2 and (op := self._own_extreme(title)):
            return self._over(file, node, op, name, *arguments)
        if self.language is Language.RUST and function and function.type == "field_expression":
            arguments = [*filter(None, [owner]), *arguments]
        elif owner is not None:
            if re.split(r"\.|::", file.source(owner))[-1] not in _OWNERS:
                return None
        elif self.language in SCRIPTS:
            title = self._aliased(file, name)
        elif is_own or self.language is Language.RUST:
            return None
        if self.language in C_FAMILY and title not in library:
            title = title.removesuffix("f")
        op = library.get(title, "")
        if op == "nearest" and arguments and file.source(arguments[-1]).endswith("AwayFromZero"):
            op, arguments = "away", arguments[:-1]
        is_in_space = (op, len(arguments)) == ("hypot", 3) and self.language in SCRIPTS
        is_spread = any(each.type == "spread_element" for each in arguments)
        if not op or is_spread or not (len(arguments) == _OPERAND_COUNTS.get(op, 1) or is_in_space):
            return None
        parts = tuple(self.of(file, each) for each in arguments)
        if op == CAST and owner is None:
            self.rounders.setdefault(file.source(name), file)
        return SourceTerm(file, node, op, parts, "f32" if op == CAST else None, token=name)

    def _own_extreme(self, title: str) -> str | None:
        """C has no `min` or `max` of integers, so ports write their own."""
        found = self.declarations.functions.get(title, [])
        if len(found) != 1 or (body := field(found[0].node, "body")) is None:
            return None
        file, result = found[0].file, found[0].result_type
        choice = _EXTREME.fullmatch(re.sub(r"[\s()]", "", file.source(body)))
        scalar = self.declarations.scalar_in(file, result)
        if (
            not (choice and scalar)
            or is_float(scalar)
            or {choice[1], choice[3]} != {choice[4], choice[5]}
        ):
            return None
        return "min" if (choice[2] == "<") == (choice[1] == choice[4]) else "max"

    def _aliased(self, file: PortFile, name: Node) -> str:
        """The function of `Math` that a script's own name stands for, or that it only calls."""
        for each in self.declarations.functions.get(file.source(name), ()):
            body = field(each.node, "body")
            text = "".join(each.file.source(body).split()) if body else ""
            if re.fullmatch(r"(\{return)?Math\.fround\(\w+\);?\}?", text):
                return "fround"
        declaration = self.declarations.resolve(file, name)
        if declaration is None or declaration.value is None:
            return ""
        value = declaration.file.source(declaration.value)
        if value == "Math" and declaration.name.parent is not None:
            return declaration.file.source(
                field(declaration.name.parent, "key") or declaration.name
            )
        return value.removeprefix("Math.") if value.startswith("Math.") else ""

    def _known_constant(self, file: PortFile, node: Node) -> SourceTerm | None:
        text = file.source(node)
        found = _KNOWN_CONSTANT.fullmatch(text)
        if found is None or found[2] not in _KNOWN_CONSTANTS or text in self.declarations.macros:
            return None
        if text == found[2] and self.declarations.resolve(file, node):
            return None
        scalar: WordType | None = "f32" if found[1] or "f32::" in text else "f64"
        if self.language is Language.RUST and not re.search("f32::|f64::", text):
            scalar = None
        return SourceTerm(file, node, CONSTANT, (), scalar, _KNOWN_CONSTANTS[found[2]])

    def _number(self, file: PortFile, node: Node) -> SourceTerm | None:
        found = _NUMBER.fullmatch(re.sub("['_]", "", file.source(node).lower()))
        if found is None:
            return None
        digits, suffix = found.groups()
        is_hex = "0x" in digits
        value: float
        if ("p" in digits) if is_hex else re.search("[.e]", digits) or suffix[:1] in ("f", "d"):
            if suffix not in ("", "f", "d", "f32", "f64"):
                return None
            value = float.fromhex(digits) if is_hex else float(digits)
            is_untyped = self.language is Language.RUST and not suffix
            scalar: WordType = "f32" if suffix in ("f", "f32") else "f64"
            return SourceTerm(file, node, CONSTANT, (), None if is_untyped else scalar, value)
        if suffix in ("n", "m"):
            return None
        if re.fullmatch(r"-?0\d+", digits):
            value = int(digits, 10 if self.language in (Language.RUST, Language.CSHARP) else 8)
        else:
            value = int(digits, 0)
        return SourceTerm(
            file, node, CONSTANT, (), self._integer_type(int(value), suffix, is_hex), value
        )

    def _integer_type(self, value: int, suffix: str, is_hex: bool) -> WordType | None:
        if self.language in SCRIPTS:
            return "f64"
        if self.language is Language.RUST:
            return TYPE_NAMES[Language.RUST].get(suffix)
        if self.language is Language.JAVA:
            return "i64" if suffix else "i32"
        may_be_unsigned = is_hex or "u" in suffix or self.language is Language.CSHARP
        bits = 64 if "l" in suffix or abs(value) >= 2 ** (32 if may_be_unsigned else 31) else 32
        return integer_type(bits, signed="u" not in suffix and value < 2 ** (bits - 1))


def plus(text: str, step: int) -> str:
    """An integer expression that is so much larger."""
    if re.fullmatch(r"[1-9]\d*", text):
        return str(int(text) + step)
    if re.fullmatch(r"0[xX][\da-fA-F]+", text):
        return f"0x{int(text, 16) + step:X}"
    operand = f"({text})" if re.search(r"[<>&|^?]", text.replace("->", "")) else text
    return f"{operand} {'+' if step > 0 else '-'} {abs(step)}"
