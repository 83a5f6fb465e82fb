"""Terms as expressions of a target language, from the templates in `dialects/`."""

import math
import re
import tomllib
from abc import ABC, abstractmethod
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cache, reduce
from importlib.resources import files
from typing import Any

from samebits.bits import format_number
from samebits.ports.export.program import Function, Invocation, Item, Variable
from samebits.ports.export.widening import INT64
from samebits.ports.symbolic.library import C_LIBRARY_FUNCTIONS
from samebits.symbolic.terms import FLOAT_BITS, Term, Unmodelled

ATOM, PREFIX = 10, 9
_LIBRARY = (*C_LIBRARY_FUNCTIONS, "hypot", "asinh", "acosh", "atanh")
_MIRRORED = {"lt": "gt", "le": "ge"}
_SMALLEST_HEXADECIMAL = 255


@cache
def dialect(name: str) -> dict[str, Any]:
    return tomllib.loads(
        (files("samebits.ports.export") / "dialects" / f"{name}.toml").read_text("utf-8")
    )


@dataclass(frozen=True)
class Code:
    text: str
    precedence: int = ATOM
    typed: "Code | None" = None
    """For code made only of literals: the same with their type spelled out."""

    def __format__(self, spec: str) -> str:
        code = self.typed if spec.endswith("t") and self.typed else self
        return f"({code.text})" if code.precedence < int(spec.rstrip("t") or 0) else code.text


class Spelling(ABC):
    language: str
    not_finite: tuple[str, str]
    """Infinity and NaN, as templates."""

    def __init__(self) -> None:
        self.dialect = dialect(self.language)
        self.types: dict[str, str] = dict(self.dialect["types"])
        self.operations = dialect("common")["operations"] | self.dialect["operations"]
        self.names: dict[Variable | Function, str] = {}
        self.library_calls: set[str] = set()

    @abstractmethod
    def number(self, digits: str, term: Term) -> Code: ...

    @abstractmethod
    def array_argument(self, array: Variable, parameter: Variable) -> str: ...

    def spell(self, keys: list[str], *args: Code, **fields: Any) -> Code:
        """With the first of these templates that the language has."""
        template = next(self.operations[key] for key in keys if key in self.operations)
        precedence, text = (ATOM, template) if isinstance(template, str) else template
        return args[0] if text == "{0}" else Code(text.format(*args, **fields), precedence)

    def expression(self, term: Term, *, in_bits: bool = False) -> Code:
        match term.detail if term.op == "var" else None:
            case Variable() as variable:
                return Code(self.names[variable])
            case Item(array, position):
                return Code(self.item(array, position))
            case Invocation() as invocation:
                return Code(self.invocation(invocation))
        if term.is_constant:
            return self._literal(term, in_bits)
        args = [self.expression(arg, in_bits=term.op in ("and", "or", "xor")) for arg in term.args]
        code = self.operation(term, args)
        if term.op == "ite" and args[1].typed and args[2].typed:
            return Code(
                code.text, code.precedence, self.operation(term, [args[0], args[1].typed, args[2]])
            )
        return code

    def item(self, array: Variable, position: Term) -> str:
        index = (
            position.detail
            if position.is_constant
            else self.spell(["index"], self.expression(position))
        )
        return f"{self.names[array]}[{index}]"

    def invocation(self, call: Invocation, *extra: str) -> str:
        args = [
            self.array_argument(arg, parameter)
            if isinstance(arg, Variable)
            else f"{self.expression(arg)}"
            for arg, parameter in zip(call.args, call.function.parameters, strict=True)
        ]
        return f"{self.names[call.function]}({', '.join([*args, *extra])})"

    def _literal(self, term: Term, in_bits: bool) -> Code:
        value = term.detail
        if term.sort == "bool":
            return Code("true" if value else "false")
        if term.sort == "int":
            code = self.number(
                f"0x{abs(value):X}"
                if in_bits and abs(value) >= _SMALLEST_HEXADECIMAL
                else str(abs(value)),
                term,
            )
        elif math.isfinite(value):
            code = self.number(format_number(abs(value), term.sort), term)
        else:
            code = Code(self.not_finite[math.isnan(value)].format(type=self.types[term.sort]))
        if value < 0 or (value == 0 and math.copysign(1, value) < 0):
            return Code(f"-{code}", PREFIX, code.typed and Code(f"-{code.typed}", PREFIX))
        return code

    def operation(self, term: Term, args: list[Code]) -> Code:
        op, sort = term.op, term.args[-1].sort
        width = sort if sort in FLOAT_BITS else term.sort
        fields: dict[str, Any] = {
            "sort": sort,
            "result": term.sort,
            "type": self.types[term.sort],
            "f": "f" if sort == "f32" else "",
            "bits": FLOAT_BITS.get(width),
        }
        if op != "ite" and len(args) == 2 and args[0].typed and args[1].typed:
            args = [args[0].typed, args[1]]
        match op:
            case "not" if term.args[0].op == "eq":
                return self.spell(["ne"], *map(self.expression, term.args[0].args))
            case "all" | "any":
                return reduce(lambda a, b: self.spell([op], a, b), args)
            case "lt" | "le" if _is_constant(term.args[0]):
                return self.spell([_MIRRORED[op]], *reversed(args))
            case "floordiv" | "mod" if sort == "int" and _divides_plainly(*term.args):
                op = "quot" if op == "floordiv" else "rem"
            case "shl" | "shr" if not term.args[1].range.within(0, 63):
                op = f"far_{op}"
            case "wrap":
                return self._wrap(args[0], *term.detail)
            case "from_bits":
                sort = term.sort
            case "call":
                return self.library_call(term, args, fields)
        return self.spell([f"{op}.{sort}", op], *args, **fields)

    def _wrap(self, value: Code, bits: int, signed: bool) -> Code:
        keys = [
            f"wrap.{'i' if signed else 'u'}{bits}",
            "wrap.signed" if signed else "wrap.unsigned",
        ]
        return self.spell(keys, value, bits=bits, spare=32 - bits)

    def library_call(self, term: Term, args: list[Code], fields: dict[str, Any]) -> Code:
        name = term.detail.__name__.replace("arc", "a").replace("power", "pow")
        if name == "fma32":
            raise Unmodelled(
                "fma(..., bits=32) of an operand that is not binary32; round it with f32"
            )
        if name not in _LIBRARY or len(args) != (
            2 if name in ("atan2", "pow", "fmod", "hypot") else 1
        ):
            raise Unmodelled(f"{name} with {len(args)} arguments has no match in other languages")
        if name != "fmod":
            self.library_calls.add(name)
        spelled = self.dialect.get("names", {}).get(name, name)
        return self.spell([name, f"call{len(args)}"], *args, name=spelled, **fields)

    def helpers(self) -> Iterator[tuple[str, str]]:
        """Each helper that the language has, by name. A template gives one for each sort."""
        for name, text in self.dialect["helpers"].items():
            sorts = (
                [*FLOAT_BITS, "int"] if "{sort}" in name else FLOAT_BITS if "{" in name else ["int"]
            )
            for sort in sorts:
                fields = {
                    "sort": sort,
                    "float": sort,
                    "type": self.types[sort],
                    "f": "f" if sort == "f32" else "",
                    "bits": sort[1:],
                }
                yield _filled(name, fields), _filled(text, fields)


def _filled(template: str, fields: dict[str, str]) -> str:
    return re.sub(r"\{(\w+)\}", lambda found: fields[found[1]], template)


def _is_constant(term: Term) -> bool:
    named = (term.args[0] if term.op == "convert" else term).detail
    return term.is_constant or (isinstance(named, Variable) and named.values is not None)


def _divides_plainly(a: Term, b: Term) -> bool:
    return bool(a.range.low >= 0 and b.range.low > 0)


def require_64_bits(term: Term) -> None:
    if term.sort == "int" and not term.range.within(-INT64.high, INT64.high):
        raise Unmodelled(f"the integer {term.detail:#x} does not fit in 64 signed bits")
