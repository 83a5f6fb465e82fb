"""How each language spells what a repair writes."""

from collections.abc import Mapping
from dataclasses import dataclass, replace

from samebits.ports.languages.source_port import Language


@dataclass(frozen=True)
class Dialect:
    double_function: str
    single_function: str | None
    """Patterns for a library function's name. None where only the binary64 one exists."""
    function_names: Mapping[str, str | None]
    """Those that differ from a tree's names. None for one that the library lacks."""
    single_suffix: str = "f"
    math_header: str | None = None
    integer_header: str | None = None
    helper: str = "static {result} {name}({parameters})"
    parameter: str = "{type} {name}"
    local: str = "double"
    pair_type: str = "double[]"
    pair: str = "new double[] {{{0}, {1}}}"
    """Two binary64 numbers, which together hold an x87 value."""
    has_long_double: bool = False
    name_case: str = "snake"
    indent: str = "    "


_C_NAMES = {
    "abs": "fabs",
    "min": "fmin",
    "max": "fmax",
    "nearest": "rint",
    "away": "round",
    "half_up": None,
}
_C = Dialect(
    double_function="{}",
    single_function="{}f",
    function_names=_C_NAMES,
    math_header="math.h",
    integer_header="stdint.h",
    helper="static inline {result} {name}({parameters})",
    has_long_double=True,
)
_JAVASCRIPT = Dialect(
    double_function="Math.{}",
    single_function=None,
    function_names={"half_up": "round", "nearest": None, "away": None, "fma": None, "exp2": None},
    single_suffix="",
    helper="function {name}({parameters})",
    parameter="{name}",
    local="const",
    pair_type="number[]",
    pair="[{0}, {1}]",
    name_case="camel",
    indent="  ",
)
DIALECTS = {
    Language.C: _C,
    Language.CPP: replace(
        _C, double_function="std::{}", single_function="std::{}", math_header="cmath"
    ),
    Language.RUST: Dialect(
        double_function="f64::{}",
        single_function="f32::{}",
        function_names={
            "fma": "mul_add", "pow": "powf", "log": "ln", "log1p": "ln_1p", "expm1": "exp_m1",
            "away": "round", "nearest": "round_ties_even", "half_up": None,
            "radians": "to_radians", "degrees": "to_degrees",
        },
        single_suffix="",
        helper="fn {name}({parameters}) -> {result}",
        parameter="{name}: {type}",
        local="let",
        pair_type="[f64; 2]",
        pair="[{0}, {1}]",
    ),
    Language.JAVASCRIPT: _JAVASCRIPT,
    Language.TYPESCRIPT: replace(
        _JAVASCRIPT, helper="function {name}({parameters}): {result}", parameter="{name}: {type}"
    ),
    Language.JAVA: Dialect(
        double_function="Math.{}",
        single_function=None,
        function_names={"nearest": "rint", "away": None, "half_up": None, "trunc": None},
        helper="private static {result} {name}({parameters})",
        name_case="camel",
    ),
    Language.CSHARP: Dialect(
        double_function="System.Math.{}",
        single_function="System.MathF.{}",
        function_names={
            "ceil": "ceiling", "trunc": "truncate", "nearest": "round", "away": None,
            "half_up": None, "fma": None,
            **dict.fromkeys(("exp2", "expm1", "log2", "log1p", "hypot")),
        },
        helper="private static {result} {name}({parameters})",
        name_case="pascal",
    ),
}  # fmt: skip
