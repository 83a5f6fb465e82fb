"""The methods that `Library.java` and `Library.cs` declare without a body."""

from collections.abc import Sequence

from samebits.bits.softfloat import Rounding
from samebits.ir.operators import Operator
from samebits.ir.statements import FaultKind
from samebits.ports.languages.managed import scalars
from samebits.ports.languages.managed.classes.declarations import Runtime
from samebits.ports.languages.managed.classes.operators import Operators
from samebits.ports.languages.managed.scalars import arithmetic, convert, known, operate, select
from samebits.ports.languages.managed.values import Kind, Scalar

_OPERATORS = {
    "sqrt": Operator.FSQRT,
    "abs": Operator.FABS,
    "fma": Operator.FMA,
    "fusedmultiplyadd": Operator.FMA,
    "bitcount": Operator.POPCOUNT,
    "popcount": Operator.POPCOUNT,
    "numberofleadingzeros": Operator.CLZ,
    "leadingzerocount": Operator.CLZ,
    "multiplyhigh": Operator.SMULH,
    "divideunsigned": Operator.UDIV,
    "remainderunsigned": Operator.UREM,
}
_DIRECTIONS = {
    "floor": Rounding.DOWN,
    "ceil": Rounding.UP,
    "ceiling": Rounding.UP,
    "truncate": Rounding.ZERO,
    "rint": Rounding.NEAREST,
    "round": Rounding.NEAREST,
    "roundaway": Rounding.AWAY,
}
_BELOW_A_HALF = {32: 0.5 - 2**-25, 64: 0.5 - 2**-54}
_MISROUNDED = "Round of the number just below 0.5, for which Mono may give 1, is not modelled"


def call_native(
    operators: Operators, owner: str, name: str, given: Sequence[Scalar], result: Kind
) -> Scalar:
    at, key = operators.flow.at, name.lower().removeprefix("raw")
    if key in _OPERATORS:
        return convert(operate(_OPERATORS[key], *given, at=at), result, at)
    if key == "round" and operators.runtime is Runtime.MONO:
        if (number := known(given[0])) is not None and abs(number) % 2 == 0.5:
            operators.flow.refuse("Round of a constant half, which Mono may round away from zero,")
        is_misrounded = arithmetic("==", given[0], _BELOW_A_HALF[result.type.bits], None)
        operators.flow.stop_if(is_misrounded, FaultKind.UNTRANSLATED, _MISROUNDED)
    if key in _DIRECTIONS:
        return scalars.rounded(given[0], _DIRECTIONS[key], at)
    if "bits" in key:
        return scalars.reinterpret(given[0], result, at)
    if key not in ("min", "max"):
        return operators.math.call(f"{owner}.{name}", given, at)
    a, b = given
    if operators.runtime is not Runtime.MONO or not result.type.is_float:
        return scalars.extreme(key == "min", a, b, at)
    # Of two zeros, Mono gives the second.
    wins = arithmetic("<" if key == "min" else ">", a, b, at)
    return select(arithmetic("|", wins, arithmetic("!=", a, a, at), at), a, b, at)
