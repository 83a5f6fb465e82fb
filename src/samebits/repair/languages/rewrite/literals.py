"""Numbers as each language spells them."""

import math
import re

from samebits.bits import WordType, f32, format_number
from samebits.ports.languages.source_port import Language
from samebits.repair.languages.rewrite.additions import Additions
from samebits.repair.languages.rewrite.code import Binding, Code
from samebits.repair.languages.syntax.scalars import SCRIPTS
from samebits.repair.languages.syntax.terms import SourceTerm

_DECIMAL = re.compile(r"(-?[\d_]*\.?[\d_]*(?:[eE][+-]?\d+)?)(?:[fFdD]|f32|f64)?")
_PI = {
    Language.RUST: "std::f64::consts::PI",
    Language.JAVA: "Math.PI",
    Language.CSHARP: "System.Math.PI",
    Language.JAVASCRIPT: "Math.PI",
    Language.TYPESCRIPT: "Math.PI",
}
"""C's `M_PI` is no part of its standard, so there the digits are written."""


def float_literal(
    value: float,
    is_rounded: bool,
    names: Additions,
    term: SourceTerm | None,
    scalar: WordType = "f64",
) -> Code:
    """`term` is how the port spells this value, in the type `scalar`, if it does."""

    def spelled(wanted: WordType) -> Code:
        return _spelled(value, wanted, names, term)

    if f32(value) != value:
        code = spelled("f32" if is_rounded else "f64")
        return code._replace(is_wide=not is_rounded)
    if term is None or names.language is Language.RUST:
        code = spelled("f32" if is_rounded else "f64")
    else:
        code = _signed(term.text, scalar)
    return code._replace(respelled=spelled)


def _signed(text: str, scalar: WordType) -> Code:
    return Code(text, Binding.PREFIX if text.startswith("-") else Binding.ATOM, scalar)


def _spelled(value: float, scalar: WordType, names: Additions, term: SourceTerm | None) -> Code:
    language = names.language
    text = term.text if term else _PI.get(language, "") if value == math.pi else ""
    found = _DECIMAL.fullmatch(text)
    if text and not found and text[0].isalpha():
        return _named(text, scalar, names)
    if found and text and not re.match(r"-?0\d", text):
        digits = found[1].rstrip("_")
    elif scalar == "f32" and f32(value) == value:
        digits = format_number(value)
    else:
        digits = repr(value)
    if language in SCRIPTS:
        is_rounded = scalar == "f32" and f32(float(digits)) != float(digits)
        return Code(f"{names.rounder}({digits})") if is_rounded else _signed(digits, "f64")
    digits = digits if re.search("[.eE]", digits) else f"{digits}.0"
    code = _signed(digits + (names.dialect.single_suffix if scalar == "f32" else ""), scalar)
    if language is Language.RUST:
        return code._replace(
            suffixed=f"{digits}0"[: None if digits.endswith(".") else -1] + f"_{scalar}"
        )
    return code


def _named(text: str, scalar: WordType, names: Additions) -> Code:
    """A constant of the library, such as pi."""
    if names.language is Language.RUST:
        name = text.rpartition("::")[2]
        swapped = re.sub(r"f\d\d::", f"{scalar}::", text)
        return Code(
            swapped if f"{scalar}::" in swapped else f"std::{scalar}::consts::{name}", type=scalar
        )
    code = Code(text.replace("MathF.", "Math."))
    if scalar == "f64":
        return code
    return (
        Code(f"{names.rounder}({text})") if names.language in SCRIPTS else names.cast(code, "f32")
    )
