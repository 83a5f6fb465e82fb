"""Parsing one line of LLVM's text: a type, a constant or an instruction.

Attributes such as `noundef` and `align 4` are passed over without a list of them, since every
version adds some. They promise things to the optimiser, and do not change what the code computes.
"""

import re
import struct
from collections.abc import Callable
from dataclasses import dataclass, field

from samebits.ir.types import F32
from samebits.ports.languages.llvm import types
from samebits.ports.languages.llvm.types import Array, Integer, LlvmType, Opaque, Struct
from samebits.symbolic.terms import Unmodelled

BINARY = frozenset(
    {"add", "sub", "mul", "sdiv", "udiv", "srem", "urem", "shl", "lshr", "ashr", "and", "or", "xor"}
    | {"fadd", "fsub", "fmul", "fdiv", "frem"}
)
CASTS = frozenset(
    {"trunc", "zext", "sext", "fptrunc", "fpext", "fptosi", "fptoui", "sitofp", "uitofp"}
    | {"bitcast", "ptrtoint", "ptrtoaddr", "inttoptr"}
)
_ON_VECTORS = frozenset({"extractelement", "insertelement", "shufflevector"})
_CONSTANT_OPERATORS = BINARY | CASTS | {"getelementptr", "icmp", "select"}
_ZEROS = frozenset({"zeroinitializer", "null", "false", "undef", "poison"})
_OTHER_TYPES = frozenset({"half", "bfloat", "fp128", "ppc_fp128", "metadata", "token", "label"})
_TOKEN = re.compile(r'[%@c]?"[^"]*"|[%@!#]?[-+\w.$]+|;.*|\S')
_INTEGER_TYPE = re.compile(r"i\d+")
_ESCAPE = re.compile(rb"\\(\\|[0-9A-Fa-f]{2})")
_DEBUG_LOCATION = re.compile(r"!dbg (!\d+)")


@dataclass(frozen=True)
class Local:
    name: str


@dataclass(frozen=True)
class Global:
    name: str


@dataclass(frozen=True)
class Operand:
    type: LlvmType
    value: "Local | Global | int | bytes | tuple[Operand, ...] | Instruction"
    """An `int` is the bits, and 0 also stands for an aggregate of zeros and for `undef`."""


@dataclass(eq=False)
class Instruction:
    """A call's first operand is its callee, and a store's is the value."""

    opcode: str
    type: LlvmType = types.VOID
    operands: list[Operand] = field(default_factory=list)
    flags: frozenset[str] = frozenset()
    """The words before the first type: `nsw`, `fast`, a comparison's predicate."""
    labels: list[str] = field(default_factory=list)
    """The blocks that it goes to, or for a phi those that it comes from."""
    subject: LlvmType = types.VOID
    """What an `alloca` makes room for, or a `getelementptr` steps through."""
    indices: tuple[int, ...] = ()
    result: str | None = None
    location: str | None = None
    has_no_value: bool = False
    """An operand is `poison`, which clang makes of a constant that C leaves undefined."""

    @property
    def callee(self) -> str | None:
        """The function that a direct call names."""
        if self.opcode != "call":
            return None
        value = self.operands[0].value
        return value.name if isinstance(value, Global) else None


def unescape(quoted: str) -> bytes:
    return _ESCAPE.sub(
        lambda found: b"\\" if found[1] == b"\\" else bytes.fromhex(found[1].decode()),
        quoted[1:-1].encode(),
    )


class LineParser:
    def __init__(
        self, text: str, named_type: Callable[[str], LlvmType], symbol: Callable[[str], str]
    ) -> None:
        self._tokens = [token for token in _TOKEN.findall(text) if token[0] != ";"]
        self._text, self._at = text, 0
        self._named_type, self._symbol = named_type, symbol

    def peek(self) -> str:
        return self._tokens[self._at] if self._at < len(self._tokens) else ""

    def take(self) -> str:
        if not (token := self.peek()):
            raise Unmodelled(f"the compiler's {self._text.strip()[:60]!r} is not understood")
        self._at += 1
        return token

    def accept(self, token: str) -> bool:
        if found := self.peek() == token:
            self._at += 1
        return found

    def _skip_brackets(self) -> None:
        depth = 0
        while (depth := depth + {"(": 1, ")": -1}.get(self.take(), 0)) > 0:
            pass

    def _skip_attribute(self) -> str:
        word = self.take()
        if self.peek() == "(":
            self._skip_brackets()
        elif word == "align":
            self.take()
        return word

    def words_before_type(self) -> frozenset[str]:
        words = set()
        while not self._starts_type(self.peek()):
            words.add(self._skip_attribute())
        return frozenset(words)

    def _starts_type(self, token: str) -> bool:
        is_named = token in ("ptr", "void") or token in types.FLOATS or token in _OTHER_TYPES
        return is_named or token[:1] in ("%", "[", "{", "<") or bool(_INTEGER_TYPE.fullmatch(token))

    def type(self) -> LlvmType:
        kind = self._plain_type()
        while self.peek() in ("*", "("):
            if self.accept("*"):
                kind = types.POINTER
            else:
                self._skip_brackets()  # A function's parameters.
        return kind

    def _plain_type(self) -> LlvmType:
        token = self.take()
        if token[0] == "%":
            # Behind a pointer, a structure may contain itself.
            return Opaque(token) if self.peek() in ("*", "(") else self._named_type(token)
        if token == "{" or (token == "<" and self.accept("{")):
            members = []
            while not self.accept("}"):
                members.append(self.type())
                self.accept(",")
            return Struct(tuple(members), token == "<" and self.accept(">"))
        if token in ("[", "<"):
            length, _, element, _ = self.take(), self.take(), self.type(), self.take()
            return Array(element, int(length), token == "<")
        if token in types.FLOATS:
            return types.Float(types.FLOATS[token])
        if _INTEGER_TYPE.fullmatch(token):
            return Integer(int(token[1:]))
        simple: dict[str, LlvmType] = {"ptr": types.POINTER, "void": types.VOID}
        return simple.get(token, Opaque(token))

    def parameter(self) -> tuple[str, LlvmType, LlvmType | None]:
        """Its name and type, and for `byval` the type of the copy that the callee gets."""
        kind, copied = self.type(), None
        while self.peek()[:1] != "%":
            if self.accept("byval"):
                _, copied, _ = self.take(), self.type(), self.take()
            else:
                self._skip_attribute()
        return self.take(), kind, copied

    def operand(self) -> Operand:
        return self.value(self.type())

    def value(self, kind: LlvmType) -> Operand:
        while True:
            token = self.peek()
            if token[:1] in ("%", "@"):
                self.take()
                return Operand(
                    kind, Local(token) if token[0] == "%" else Global(self._symbol(token))
                )
            if token in _ZEROS or token == "true":
                return Operand(kind, int(self.take() == "true"))
            if token.startswith('c"'):
                return Operand(kind, unescape(self.take()[1:]))
            if token in ("[", "{", "<"):
                return Operand(kind, self._aggregate())
            if token == "splat" and isinstance(kind, Array):
                _, _, element, _ = self.take(), self.take(), self.operand(), self.take()
                return Operand(kind, (element,) * kind.length)
            if token in _CONSTANT_OPERATORS:
                return Operand(kind, self._constant_expression())
            if re.match(r"[-+\d]|f0x", token):
                return Operand(kind, _word(self.take(), kind))
            if self._skip_attribute() in (",", ")", "asm"):
                raise Unmodelled("inline assembly, or a constant of a new kind, is not modelled")

    def _aggregate(self) -> tuple[Operand, ...]:
        is_packed = self.take() == "<" and self.accept("{")
        items = []
        while self.peek() not in ("]", "}", ">"):
            items.append(self.operand())
            self.accept(",")
        self._at += 2 if is_packed else 1
        return tuple(items)

    def _constant_expression(self) -> Instruction:
        made = Instruction(self.take())
        while not self.accept("("):
            made.flags |= {self._skip_attribute() if self.peek() == "inrange" else self.take()}
        if made.opcode == "getelementptr":
            made.subject, made.type = self.type(), types.POINTER
        while not self.accept(")"):
            self.accept(",")
            self.accept("inrange")
            if self.accept("to"):
                made.type = self.type()
            else:
                made.operands.append(self.operand())
        if made.type == types.VOID:
            made.type = types.TRUTH if made.opcode == "icmp" else made.operands[-1].type
        return made

    def instruction(self) -> Instruction:
        """One that cannot be parsed has its opcode in brackets, and so is known to nothing."""
        result = self.take() if self._tokens[1:2] == ["="] else None
        self.accept("=")
        while self.peek() in ("tail", "musttail", "notail"):
            self.take()
        made = Instruction(self.take(), result=result)
        if found := _DEBUG_LOCATION.search(self._text):
            made.location = found[1]
        is_whole = made.opcode != "insertvalue" and made.opcode not in _ON_VECTORS
        made.has_no_value = is_whole and "poison" in self._tokens
        try:
            if made.opcode != "unreachable":
                made.flags = self.words_before_type()
                self._operands(made)
        except (Unmodelled, ValueError):
            name = "inline assembly" if "asm" in self._tokens else made.opcode
            return Instruction(f"[{name}]", result=result, location=made.location)
        return made

    def _more(self) -> bool:
        """Whether another operand follows, and not an alignment or metadata."""
        return self.accept(",") and self._starts_type(self.peek())

    def _label(self) -> str:
        self.accept("label")
        return self.take()

    def _operands(self, made: Instruction) -> None:
        opcode, operands = made.opcode, made.operands
        if opcode in BINARY or opcode in ("icmp", "fcmp"):
            operands.append(first := self.operand())
            self.take()
            operands.append(self.value(first.type))
            made.type = first.type if opcode in BINARY else types.TRUTH
        elif opcode in CASTS:
            operands.append(self.operand())
            _, made.type = self.take(), self.type()
        elif opcode in ("alloca", "getelementptr", "load"):
            made.subject = self.type()
            made.type = made.subject if opcode == "load" else types.POINTER
            while self._more():
                operands.append(self.operand())
        elif opcode in ("store", "select", "fneg", "freeze") or opcode in _ON_VECTORS:
            operands.append(self.operand())
            while self._more():
                operands.append(self.operand())
            made.type = operands[1 if opcode == "select" else 0].type
        elif opcode in ("extractvalue", "insertvalue"):
            operands.append(self.operand())
            if opcode == "insertvalue" and self._more():
                operands.append(self.operand())
            while self.accept(",") and self.peek().isdigit():
                made.indices += (int(self.take()),)
        elif opcode in ("call", "invoke"):
            self._call(made)
        else:
            self._control(made)

    def _call(self, made: Instruction) -> None:
        """An `invoke` is a call with a label to go on at. Nothing follows its unwinding."""
        made.opcode, made.type = "call", self.type()
        made.operands.append(self.value(types.POINTER))
        self.take()
        while not self.accept(")"):
            if self.accept("metadata"):
                return
            made.operands.append(self.operand())
            self.accept(",")
        while self.peek():
            if self.take() == "to":
                made.labels.append(self._label())

    def _control(self, made: Instruction) -> None:
        operands, labels = made.operands, made.labels
        match made.opcode:
            case "ret":
                if not self.accept("void"):
                    operands.append(self.operand())
            case "br" if self.peek() == "label":
                labels.append(self._label())
            case "br":
                operands.append(self.operand())
                while self._more():
                    labels.append(self._label())
            case "switch":
                operands.append(self.operand())
                _, default, _ = self.take(), self._label(), self.take()
                while not self.accept("]"):
                    operands.append(self.operand())
                    self.take()
                    labels.append(self._label())
                labels.append(default)
            case "phi":
                made.type = self.type()
                while self.accept("["):
                    operands.append(self.value(made.type))
                    _, label, _ = self.take(), self.take(), self.take()
                    labels.append(label)
                    self.accept(",")
            case _:
                raise Unmodelled(made.opcode)


def _word(text: str, kind: LlvmType) -> int:
    if isinstance(kind, Integer):
        return int(text) % (1 << kind.bits)
    if not isinstance(kind, types.Float):
        raise Unmodelled(f"the constant {text} is not understood")
    if text.startswith(("0xK", "f0x")):
        return int(text[3:], 16)
    # Both a `float` and a `double` are written as binary64, in decimal or as a word.
    if text.startswith("0x"):
        word = int(text, 16)
    else:
        word = int.from_bytes(struct.pack("<d", float(text)), "little")
    if kind.kind is F32:
        if word >> 52 & 0x7FF == 0x7FF:
            return word >> 63 << 31 | 0xFF << 23 | word >> 29 & 0x7FFFFF
        return int.from_bytes(
            struct.pack("<f", *struct.unpack("<d", word.to_bytes(8, "little"))), "little"
        )
    if kind.kind.bits != 64:
        raise Unmodelled(f"the constant {text} is not understood")
    return word
