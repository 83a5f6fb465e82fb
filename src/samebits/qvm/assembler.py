"""A small assembler, so that tests and examples build their QVMs from text.

.words  limits 1 2.5 0x10     ; data: integers, floats and names
.string hello "hello\\n"       ; lit
.space  buffer 64             ; bss
twice: ENTER 8                ; a name before ENTER names the function
    .define @x @args+0        ; @names belong to one function; @args is its first argument
    LOCAL @x  LOAD4  CONST 2.0  MULF  LEAVE
    PUSH  LEAVE               ; LEAVE alone repeats ENTER's operand
"""

import json
import re
import struct
from dataclasses import dataclass, field, replace

from samebits.bits.spelling import parse_word
from samebits.qvm.image import MAGIC, MEMORY_LIMIT, STACK_RESERVE, Image, Symbol, parse_image
from samebits.qvm.opcodes import FIRST_ARGUMENT, OPERAND_BYTES, WORD_MASK, Op
from samebits.qvm.trap_tables import Module, find_module, trap_number, trap_numbers
from samebits.support.errors import BadInput, suggest

_TOKEN = re.compile(r'"(?:[^"\\]|\\.)*"|;.*|[^\s,;]+')
_NAME = re.compile(r"@?[A-Za-z_][\w.]*", re.ASCII)
_INTEGER = re.compile(r"[+-]?(?:0[xX][0-9a-fA-F]{1,16}|[0-9]{1,20})")
_FLOAT = re.compile(r"[+-]?(?:inf|nan|\d*\.\d*(?:[eE][+-]?\d+)?|\d+[eE][+-]?\d+)")
_TERM = re.compile(r"([+-]?)([^+-]+)")


@dataclass(frozen=True)
class _Operand:
    """An operand's text, kept until every name is known."""

    text: str
    function: int
    line: int


@dataclass
class _Assembly:
    source: str
    line: int = 0
    function: int = 0
    frame: int = 0
    version: int = 1
    module: Module | None = None
    code: list[tuple[Op, _Operand | None]] = field(default_factory=list)
    # Nothing is put at address 0, so that no name is a null pointer.
    words: list[_Operand] = field(default_factory=lambda: [_Operand("0", 0, 0)])
    lit: bytearray = field(default_factory=bytearray)
    bss: int = 0
    names: dict[str, tuple[str, int]] = field(default_factory=dict)
    """The segment of each name, and its offset there."""

    def error(self, message: str, hint: str | None = None) -> BadInput:
        return BadInput(f"{self.source}, line {self.line}: {message}", hint)

    def operand(self, text: str) -> _Operand:
        return _Operand(text, self.function, self.line)

    def declare(self, name: str, segment: str, offset: int) -> None:
        if not _NAME.fullmatch(name) or name in Op.__members__:
            raise self.error(f"{name!r} cannot be a name")
        if (key := _scoped(name, self.function)) in self.names:
            raise self.error(f"{name} is defined twice")
        self.names[key] = (segment, offset)

    def read_instructions(self, tokens: list[str]) -> None:
        tokens.reverse()
        while tokens:
            token = tokens.pop()
            if token.endswith(":"):
                self.declare(token[:-1], "code", len(self.code))
                continue
            if token not in Op.__members__:
                hint = suggest(token.upper(), Op.__members__)
                raise self.error(f"{token!r} is not an opcode", hint)
            op, operand = Op[token], None
            if OPERAND_BYTES[op]:
                if tokens and tokens[-1] not in Op.__members__ and not tokens[-1].endswith(":"):
                    operand = self.operand(tokens.pop())
                elif op == Op.LEAVE:
                    operand = self.operand(str(self.frame))
                else:
                    raise self.error(f"{token} needs an operand")
            if op == Op.ENTER and operand:
                self.frame = self.constant(operand.text)
                operand = self.operand(str(self.frame))
                self.function += 1
                self.declare("@args", "constant", self.frame + FIRST_ARGUMENT)
            self.code.append((op, operand))

    def read_directive(self, tokens: list[str]) -> None:
        match tokens:
            case [".module", module]:
                self.module = find_module(module)
            case [".version", "1" | "2" as version]:
                self.version = int(version)
            case [".define", name, value]:
                self.declare(name, "constant", self.constant(value))
            case [".words", name, *values]:
                self.declare(name, "data", 4 * len(self.words))
                self.words += map(self.operand, values)
            case [".string", name, text]:
                self.declare(name, "lit", len(self.lit))
                self.lit += self.string(text) + b"\0"
            case [".space", name, size]:
                self.declare(name, "bss", self.bss)
                self.bss += (self.constant(size) + 3) & ~3
                if self.bss > MEMORY_LIMIT:
                    raise self.error(f"{size} bytes of bss are past the limit")
            case _:
                raise self.error(
                    f"cannot read the directive {tokens[0]}",
                    "Write .module KIND, .version 1|2, .define NAME VALUE, .words NAME VALUES, "
                    '.string NAME "TEXT" or .space NAME BYTES.',
                )

    def string(self, quoted: str) -> bytes:
        try:
            return str.encode(json.loads(quoted))
        except (ValueError, TypeError, RecursionError):
            raise self.error(f"{quoted} is not a quoted string with JSON's escapes") from None

    def constant(self, text: str) -> int:
        """The value of an operand that is needed at once, and so cannot hold an address."""
        return self.evaluate(self.operand(text), {"constant": 0})

    def evaluate(self, operand: _Operand, bases: dict[str, int]) -> int:
        """A float literal's word, or a sum of integers and names."""
        self.line = operand.line
        if _FLOAT.fullmatch(operand.text):
            try:
                return parse_word(operand.text, "f32")
            except ValueError as error:
                raise self.error(str(error)) from None
        terms = _TERM.findall(operand.text)
        if "".join(map("".join, terms)) != operand.text:
            raise self.error(f"{operand.text!r} is not a sum of numbers and names")
        total = sum(
            self.term(term, operand.function, bases) * (-1 if sign == "-" else 1)
            for sign, term in terms
        )
        if not -(1 << 31) <= total <= WORD_MASK:
            raise self.error(f"{operand.text} does not fit in a word")
        return total & WORD_MASK

    def term(self, text: str, function: int, bases: dict[str, int]) -> int:
        if _INTEGER.fullmatch(text):
            return int(text, 16 if "x" in text.lower() else 10)
        segment, offset = self.names.get(_scoped(text, function), ("", 0))
        if segment in bases:
            return bases[segment] + offset
        traps = trap_numbers(self.module or "game")
        if text.startswith("trap_") and text[5:] in traps:
            return trap_number(traps[text[5:]])
        if segment:
            raise self.error(f"{text} is an address, and a constant is needed here")
        known = [*(name.partition(" ")[0] for name in self.names), *(f"trap_{t}" for t in traps)]
        raise self.error(f"{text!r} is not defined", suggest(text, dict.fromkeys(known)))

    def encode(self, op: Op, operand: _Operand | None, bases: dict[str, int]) -> bytes:
        value = self.evaluate(operand, bases) if operand else 0
        if value >> (8 * OPERAND_BYTES[op]):
            raise self.error(f"the operand of {op.name} must be from 0 to 255")
        return bytes([op]) + value.to_bytes(OPERAND_BYTES[op], "little")

    def link(self) -> Image:
        lit = _padded(bytes(self.lit))
        lit_base = 4 * len(self.words)
        bases = {"constant": 0, "code": 0, "data": 0, "lit": lit_base, "bss": lit_base + len(lit)}
        code = _padded(b"".join(self.encode(op, operand, bases) for op, operand in self.code))
        words = [self.evaluate(operand, bases) for operand in self.words]
        start = 4 * (7 + self.version)
        header = [MAGIC[self.version], len(self.code), start, len(code), start + len(code)]
        header += [lit_base, len(lit), self.bss + STACK_RESERVE]
        targets = []
        if self.version == 2:
            targets = [
                word
                for word, operand in zip(words, self.words, strict=True)
                if self.names.get(_scoped(operand.text, operand.function), ("",))[0] == "code"
            ]
            header.append(4 * len(targets))
        content = _packed(header) + code + _packed(words) + lit + _packed(targets)
        image = parse_image(content, self.source)
        symbols = tuple(
            Symbol(name, bases[segment] + offset, segment == "code")
            for name, (segment, offset) in self.names.items()
            if segment != "constant" and not name.startswith("@")
        )
        return replace(image, stated_module=self.module, symbols=symbols)


def _scoped(name: str, function: int) -> str:
    return f"{name} {function}" if name.startswith("@") else name


def _padded(content: bytes) -> bytes:
    return content + bytes(-len(content) % 4)


def _packed(words: list[int]) -> bytes:
    return struct.pack(f"<{len(words)}I", *words)


def assemble(text: str, name: str = "assembly") -> Image:
    """The image that `text` describes. Its `content` is the .qvm file."""
    assembly = _Assembly(name)
    for assembly.line, line in enumerate(text.splitlines(), 1):
        tokens = [token for token in _TOKEN.findall(line) if not token.startswith(";")]
        if tokens and tokens[0].startswith("."):
            assembly.read_directive(tokens)
        else:
            assembly.read_instructions(tokens)
    if not assembly.code:
        raise BadInput(f"{name}: has no instructions")
    return assembly.link()


def map_text(image: Image) -> str:
    """The symbols of an assembled image, as the .map file that q3asm would write."""
    starts = (0, image.data_length, len(image.data))
    rows = []
    for name, value, is_code in image.symbols:
        segment = 0 if is_code else sum(value >= start for start in starts)
        rows.append((segment, value - (0, *starts)[segment], name))
    return "".join(f"{segment} {value:8x} {name}\n" for segment, value, name in sorted(rows))
