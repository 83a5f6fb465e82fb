"""Functions such as `Math.sin`, whose bits only the real runtime knows.

Each is an intrinsic that is named for its runtime. Its model asks a process of that runtime, which
runs none of the user's code: see `bits.libm`.
"""

import math
from collections.abc import Callable, Sequence
from functools import lru_cache, partial

from samebits.bits.libm import MathServer
from samebits.ir.expressions import Intrinsic, Location
from samebits.ir.semantics import Evaluator
from samebits.ir.types import I64
from samebits.ports.languages.managed.scalars import constant, from_word, known, with_expression
from samebits.ports.languages.managed.values import DOUBLE, FLOAT, Kind, Scalar

_REMEMBERED_CALLS = 1 << 16


class RuntimeMath:
    def __init__(self, runtime: str, server: Callable[[], MathServer]) -> None:
        self.runtime, self._server = runtime, server
        self.models: dict[str, Evaluator] = dict(_REMAINDERS)

    def call(self, spelling: str, operands: Sequence[Scalar], at: Location) -> Scalar:
        """`spelling` is such as `Math.sin`. The result has the kind of the operands."""
        name = f"{self.runtime}.{spelling}"
        if name not in self.models:
            self.models[name] = lru_cache(_REMEMBERED_CALLS)(partial(self._ask, spelling))
        return self._intrinsic(name, operands, at)

    def _ask(self, spelling: str, *words: int) -> int:
        return self._server().answer(_request(spelling, words)) & I64.mask

    def of_columns(self, name: str, columns: Sequence[Sequence[int]]) -> list[int]:
        """An intrinsic's result for each row, without a wait for each."""
        if name in _REMAINDERS:
            return list(map(self.models[name], *columns))
        requests = [_request(name.partition(".")[2], row) for row in zip(*columns, strict=True)]
        return [word & I64.mask for word in self._server().answers(requests)]

    def remainder(self, dividend: Scalar, divisor: Scalar, at: Location) -> Scalar:
        """`%` of floats, which is exact, and so the same everywhere."""
        name = "fmodf" if dividend.kind is FLOAT else "fmod"
        return self._intrinsic(name, [dividend, divisor], at)

    def _intrinsic(self, name: str, operands: Sequence[Scalar], at: Location) -> Scalar:
        kind, words = operands[0].kind, [each.word for each in operands]
        expr = Intrinsic(name, tuple(each.expr for each in operands), kind.type, at)
        word = None if None in words else self.models[name](*words)
        return with_expression(kind, expr, word, operands)


def _request(spelling: str, words: Sequence[int]) -> str:
    return ",".join([*spelling.split("."), *(str(I64.signed(word)) for word in words)])


def _remainder(kind: Kind, dividend: int, divisor: int) -> int:
    a, b = (known(from_word(word, kind)) for word in (dividend, divisor))
    assert a is not None and b is not None
    word = constant(math.nan if b == 0 or math.isinf(a) else math.fmod(a, b), kind).word
    assert word is not None
    return word


_REMAINDERS = {"fmod": partial(_remainder, DOUBLE), "fmodf": partial(_remainder, FLOAT)}
