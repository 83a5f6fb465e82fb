"""The functions and variables of the compiled files, linked by name.

A C++ or Rust file brings hundreds of library functions with it, so each is parsed only when it is
first needed.
"""

import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

from samebits.ports.languages.llvm.debug_info import DebugInfo, Node
from samebits.ports.languages.llvm.instructions import Instruction, LineParser, Local, Operand
from samebits.ports.languages.llvm.types import LlvmType, Opaque, Struct

_NAME = r'(?:"[^"]*"|[-\w.$]+)'
_SYMBOL = re.compile(f"@{_NAME}")
_DEFINITION = re.compile(rf"^define ([^@\n]*)(@{_NAME})(.*)\n((?s:.*?))^}}", re.MULTILINE)
_VARIABLE = re.compile(rf"^(@{_NAME}) = (.*)", re.MULTILINE)
_NAMED_TYPE = re.compile(rf"^(%{_NAME}) = type (.*)", re.MULTILINE)
_LABEL = re.compile(rf"({_NAME}):")
_CONTINUATION = re.compile(r"\n(?=\s+to label |    i\d+ |  \])")
"""The further lines of an `invoke` and of a `switch`."""
_PRIVATE = re.compile(r"(?:internal|private|appending) ")
_NO_EFFECT = re.compile(
    r"\s*(?:#dbg_|;|$|call void @llvm\.(?:dbg|lifetime|experimental\.noalias)\.)"
)
_DECLARED = re.compile(rf"dbg[._]declare\(.*?(%{_NAME}), (?:metadata )?!\d")
_UNIT_MARK = "\0"
CONSTRUCTORS = "llvm.global_ctors"


class Unit:
    """One compiled file."""

    def __init__(self, text: str, number: int) -> None:
        self.text, self._number = text, number
        self.debug = DebugInfo(text)
        self.definitions = list(_DEFINITION.finditer(text))
        self.variables = _VARIABLE.findall(text)
        self._private = {each[2] for each in self.definitions if _PRIVATE.match(each[1])}
        self._private |= {name for name, rest in self.variables if _PRIVATE.match(rest)}
        self._type_texts = dict(_NAMED_TYPE.findall(text))
        self._types: dict[str, LlvmType] = {}

    def symbol(self, token: str) -> str:
        """A name that only this file sees is marked with the file's number."""
        name = token[1:].strip('"')
        return f"{name}{_UNIT_MARK}{self._number}" if token in self._private else name

    def symbols_in(self, text: str) -> list[str]:
        return list(dict.fromkeys(map(self.symbol, _SYMBOL.findall(text))))

    def parser(self, text: str) -> LineParser:
        return LineParser(text, self._named_type, self.symbol)

    def _named_type(self, name: str) -> LlvmType:
        if name not in self._types:
            self._types[name] = Opaque(name)
            kind = self.parser(self._type_texts.get(name, "opaque")).type()
            self._types[name] = replace(kind, is_named=True) if isinstance(kind, Struct) else kind
        return self._types[name]


def plain_name(symbol: str) -> str:
    return symbol.partition(_UNIT_MARK)[0]


@dataclass(frozen=True)
class Formal:
    name: str
    type: LlvmType
    copied: LlvmType | None
    """For a pointer to a copy of the caller's structure: the structure."""


class Definition:
    def __init__(self, unit: Unit, found: re.Match[str]) -> None:
        self.unit, self.symbol = unit, unit.symbol(found[2])
        self._before, self._after, self._body = found[1], found[3], found[4]

    @cached_property
    def subprogram(self) -> Node | None:
        found = re.search(r"!dbg (!\d+)", self._after)
        return self.unit.debug.node(found[1]) if found else None

    @property
    def name(self) -> str:
        """As the source has it."""
        return (self.subprogram and self.subprogram.text("name")) or plain_name(self.symbol)

    @cached_property
    def mentions(self) -> list[str]:
        return self.unit.symbols_in(self._body)

    @cached_property
    def declared(self) -> frozenset[str]:
        """The locals that hold the source's variables. The others are the compiler's own."""
        return frozenset(_DECLARED.findall(self._body))

    @property
    def returns_in_memory(self) -> bool:
        return " sret(" in self._after

    @cached_property
    def result(self) -> LlvmType:
        parser = self.unit.parser(self._before)
        parser.words_before_type()
        return parser.type()

    @cached_property
    def formals(self) -> list[Formal]:
        parser, formals = self.unit.parser(self._after), []
        parser.take()
        while parser.peek() not in (")", "..."):
            formals.append(Formal(*parser.parameter()))
            parser.accept(",")
        return formals

    @cached_property
    def blocks(self) -> dict[str, list[Instruction]]:
        """Those that run without an exception. Each comes after all that must run before it."""
        lines: dict[str, list[str]] = {}
        label = f"%{sum(formal.name[1:].isdigit() for formal in self.formals)}"
        for line in _CONTINUATION.sub(" ", self._body).splitlines():
            if found := _LABEL.match(line):
                label = f"%{found[1]}"
            elif not _NO_EFFECT.match(line):
                lines.setdefault(label, []).append(line)
        blocks, pending = {}, [next(iter(lines))]
        while pending:
            if (label := pending.pop()) not in blocks:
                blocks[label] = [self.unit.parser(line).instruction() for line in lines[label]]
                pending += blocks[label][-1].labels[::-1]
        return blocks

    @property
    def instructions(self) -> Iterator[Instruction]:
        return (each for block in self.blocks.values() for each in block)

    def users_of(self, maker: Instruction) -> list[Instruction]:
        result = Local(maker.result or "")
        return [each for each in self.instructions if result in (o.value for o in each.operands)]


class Variable:
    def __init__(self, unit: Unit, token: str, text: str) -> None:
        self.unit, self.symbol, self._text = unit, unit.symbol(token), text
        words = re.match(r"(?:[a-z_]+(?:\(\w+\))? )*?(?:global|constant|alias|ifunc) ", text)
        self.words = words[0].split() if words else ["external"]
        self.is_constant = "constant" in self.words

    @property
    def _described(self) -> Node | None:
        found = re.search(r"!dbg (!\d+)", self._text)
        return self.unit.debug.node(found[1]).child("var") if found else None

    @property
    def name(self) -> str:
        return (self._described and self._described.text("name")) or plain_name(self.symbol)

    @property
    def declared_type(self) -> Node | None:
        return self._described.child("type") if self._described else None

    @cached_property
    def mentions(self) -> list[str]:
        return self.unit.symbols_in(re.sub(r'\bc"[^"]*"', "", self._text))

    @cached_property
    def initial(self) -> Operand:
        parser = self.unit.parser(self._text)
        parser.words_before_type()
        return parser.operand()


class Linked:
    def __init__(self, texts: Sequence[str]) -> None:
        self.units = [Unit(text, number) for number, text in enumerate(texts)]
        self.functions: dict[str, Definition] = {}
        self.variables: dict[str, Variable] = {}
        self.overridable: set[str] = set()
        """Weak symbols. Which definition of one the real linker takes is not known."""
        variables = [Variable(unit, *each) for unit in self.units for each in unit.variables]
        for unit in self.units:
            for found in unit.definitions:
                self.functions.setdefault(unit.symbol(found[2]), Definition(unit, found))
                if found[1].startswith("weak "):
                    self.overridable.add(unit.symbol(found[2]))
        for variable in variables:
            if "alias" in variable.words and variable.mentions[0] in self.functions:
                self.functions[variable.symbol] = self.functions[variable.mentions[0]]
            elif not {"external", "extern_weak", "alias", "ifunc", "weak"} & {*variable.words}:
                self.variables.setdefault(variable.symbol, variable)

    @property
    def constructors(self) -> list[str]:
        """The functions that run before `main`."""
        lists = (each for name, each in self.variables.items() if plain_name(name) == CONSTRUCTORS)
        return [name for each in lists for name in each.mentions if name in self.functions]

    def undefined(self, roots: Iterable[str]) -> set[str]:
        return set(self.reachable(roots)) - self.functions.keys() - self.variables.keys()

    def reachable(self, roots: Iterable[str]) -> list[str]:
        """The symbols that these mention, directly or not, and themselves."""
        found = dict.fromkeys(roots)
        pending = list(found)
        while pending:
            symbol = pending.pop()
            if defined := self.functions.get(symbol) or self.variables.get(symbol):
                fresh = [each for each in defined.mentions if each not in found]
                found.update(dict.fromkeys(fresh))
                pending += fresh
        return list(found)
