"""Functions such as `Math.sin`, whose bits only the real runtime knows.

Each is an intrinsic that is named for its runtime. Its model asks a process of that runtime, which
reads lines such as `Math.pow 4000000000000000 3fe0000000000000` and answers each with a word. That
process runs none of the user's code, and ends when its input does.
"""

import math
import os
import subprocess
import threading
import weakref
from collections.abc import Callable, Sequence
from contextlib import ExitStack
from functools import partial

from samebits.ir.expressions import Intrinsic, Location
from samebits.ir.semantics import Evaluator
from samebits.ports.languages.managed.scalars import constant, from_word, known, with_expression
from samebits.ports.languages.managed.values import DOUBLE, FLOAT, Kind, Scalar
from samebits.support.children import mortal_group
from samebits.support.errors import BadInput

_LINES_AT_ONCE = 200
"""Their answers fit in the smallest pipe, so neither side can block the other."""


class RuntimeFunction:
    def __init__(self, runtime: "RuntimeMath", spelling: str) -> None:
        self._runtime, self._spelling = runtime, spelling

    def __call__(self, *words: int) -> int:
        return self.batch([words])[0]

    def batch(self, calls: Sequence[Sequence[int]]) -> list[int]:
        lines = [" ".join([self._spelling, *(f"{word:x}" for word in each)]) for each in calls]
        starts = range(0, len(lines), _LINES_AT_ONCE)
        return [
            word for at in starts for word in self._runtime.ask(lines[at : at + _LINES_AT_ONCE])
        ]


class RuntimeMath:
    def __init__(self, runtime: str, command: Callable[[], Sequence[str]]) -> None:
        self.runtime, self._command = runtime, command
        self.models: dict[str, Evaluator] = dict(_REMAINDERS)
        self._process: subprocess.Popen[str] | None = None
        self._owner = 0
        self._lock = threading.Lock()

    def call(self, spelling: str, operands: Sequence[Scalar], at: Location) -> Scalar:
        """The result has the kind of the operands."""
        name = f"{self.runtime}.{spelling}"
        self.models.setdefault(name, RuntimeFunction(self, spelling))
        return self._intrinsic(name, operands, at)

    def remainder(self, dividend: Scalar, divisor: Scalar, at: Location) -> Scalar:
        """`%` of floats, which is exact, and so the same everywhere."""
        name = "fmodf" if dividend.kind is FLOAT else "fmod"
        return self._intrinsic(name, [dividend, divisor], at)

    def _intrinsic(self, name: str, operands: Sequence[Scalar], at: Location) -> Scalar:
        kind, words = operands[0].kind, [each.word for each in operands]
        expr = Intrinsic(name, tuple(each.expr for each in operands), kind.type, at)
        word = None if None in words else self.models[name](*words)
        return with_expression(kind, expr, word, operands)

    def ask(self, lines: Sequence[str]) -> list[int]:
        with self._lock:
            # A forked copy of this process must not share the pipes.
            if self._process is None or self._owner != os.getpid():
                self._process, self._owner = self._start(), os.getpid()
            questions, answers = self._process.stdin, self._process.stdout
            assert questions and answers
            try:
                questions.write("\n".join(lines) + "\n")
                questions.flush()
                return [int(answers.readline(), 16) for _ in lines]
            except (OSError, ValueError):
                self._process = None
                raise BadInput(f"the {self.runtime} runtime did not answer {lines[0]}") from None

    def _start(self) -> "subprocess.Popen[str]":
        stack, pipe = ExitStack(), subprocess.PIPE
        weakref.finalize(self, stack.close)
        group = stack.enter_context(mortal_group())
        return stack.enter_context(
            subprocess.Popen(
                self._command(), stdin=pipe, stdout=pipe, text=True, process_group=group
            )
        )


def _remainder(kind: Kind, dividend: int, divisor: int) -> int:
    a, b = (known(from_word(word, kind)) or 0.0 for word in (dividend, divisor))
    if b == 0 or math.isinf(a):
        result = math.nan
    elif a == 0 and not math.isnan(b):
        return dividend
    else:
        result = math.fmod(a, b)
    word = constant(result, kind).word
    assert word is not None
    return word


_REMAINDERS = {"fmod": partial(_remainder, DOUBLE), "fmodf": partial(_remainder, FLOAT)}
