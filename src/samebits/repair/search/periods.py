"""Find the literals in which the port is periodic, by shifting each and watching its results.

A shift that was fitted to a noise table or an angle is only known up to whole periods. Every such
*alias* gives the same real numbers, but only the original's own gives its roundings.

Sums and products are not periodic, so only a literal whose value reaches a remainder, a library
function or a branch is tried. The shifts come from what the port takes remainders by, scaled by its
own literals. One is a period if its multiples give the same results again and fractions do not.
"""

import math
from functools import cache

import numpy as np

from samebits.bits import Array
from samebits.repair.model.trees import CALLS, CONVERSIONS, LITERAL, Candidate, refs, walk
from samebits.repair.search.data_flow import DataFlow
from samebits.repair.tape.codes import Instruction, Primitive
from samebits.repair.tape.evaluator import Evaluator

_ROWS, _TELLING_ROWS = 24, 8
"""Enough to meet a literal that is used in one branch; and of those that do, to rule out chance."""
_NO_PERIOD = 0.3819660112501051
"""A fraction that is far from every simple ratio."""
_TOLERANCE = 1e-6
"""Relative. Far above binary64's noise after a large shift, and far below a real change."""
_TELLING_CHANGE = 30
"""In tolerances. A literal that matters less than that would seem to recur at any small shift."""
_MOST_SCALES = 40
"""The shifts tried are the product of two such lists."""
_MOST_RECURRENCES = 200
"""A literal that is clamped recurs at every shift, and each takes several runs to reject."""
_SMALLEST_TRACED_ALIAS = 8
"""Tracing other paths is slow, and a smaller literal is hardly ever whole periods out."""
_MAY_REPEAT = (
    Primitive.REMAINDER,
    Primitive.FLOOR_DIVIDE,
    Primitive.BIT_AND,
    Primitive.SIN,
    Primitive.COS,
    Primitive.POWER,
)


def find_periods(
    evaluator: Evaluator, flow: DataFlow, smooth: Candidate, rows: Array
) -> dict[int, float]:
    """`smooth` rounds nothing to binary32, so that aliases give it the same results."""
    rows = rows[np.linspace(0, len(rows) - 1, min(_ROWS, len(rows))).astype(int)]
    repeating, guarded = _suspects(evaluator, flow, rows)
    literals = [index for index in flow.literals if index in repeating | guarded]
    if not literals:
        return {}
    values = {abs(smooth.values[index]) for index in literals} - {0.0, math.inf}
    usual = {1.0, 2.0, math.tau, 360.0, *evaluator.recorder.moduli} - {0.0}
    moduli = set(sorted(usual | {value for value in values if value > 1})[:_MOST_SCALES])
    scales = {2.0**power for power in range(-3, 17)} | {3.0, 5.0, 10.0, 100.0, 1000.0}
    scales |= {scale for value in sorted(values)[:_MOST_SCALES] for scale in (value, 1 / value)}
    shifts = sorted({_tidy(modulus * scale) for modulus in moduli for scale in scales})
    base = evaluator.outputs(smooth, rows)
    periods = {}
    for index in literals:
        test = _ShiftTest(evaluator, smooth, index, rows, base)
        if period := test.period(shifts if index in repeating else [], moduli):
            periods[index] = period
    return periods


def _suspects(evaluator: Evaluator, flow: DataFlow, rows: Array) -> tuple[set[int], set[int]]:
    """The literals that reach an operation which may repeat, and those that reach a guard."""
    formulas = flow.sites.formulas
    stepping = {
        each.index
        for each in formulas
        if any(node.op in (*CONVERSIONS, *CALLS) for node in walk(each.tree))
    }
    repeating, guarded = set[int](), set[int]()
    formula_codes, guard_code = {Instruction.FORMULA, Instruction.INT_FORMULA}, Instruction.GUARD
    store, start_up = evaluator.store, evaluator.recorder.start_up_length

    def follow_back(start: int, first_register: int, repeats: set[int], guards: set[int]) -> None:
        """Add to the two sets of registers those that this trace computes them from."""
        trace = list(enumerate(store.instructions(start), first_register))
        for register, (instruction, tag, operands) in reversed(trace):
            is_formula = instruction in formula_codes
            may_repeat = tag in stepping if is_formula else _may_repeat(instruction, tag)
            if may_repeat or register in repeats:
                repeats.update(operands)
                repeating.update([tag] * is_formula)
            if instruction == guard_code or register in guards:
                guards.update(operands)
                guarded.update([tag] * is_formula)

    oldest = evaluator.oldest_traces(evaluator.alone(flow.sites.written))
    any_repeats, any_guards = set[int](), set[int]()
    for start in store.traces.data[oldest[rows], 0].tolist():
        repeats, guards = set[int](), set[int]()
        follow_back(start, start_up, repeats, guards)
        any_repeats |= repeats
        any_guards |= guards
    follow_back(0, 0, any_repeats, any_guards)

    def literals_of(indices: set[int]) -> set[int]:
        return {ref for index in indices for ref in refs(formulas[index].tree, LITERAL)}

    return literals_of(repeating), literals_of(guarded)


@cache
def _may_repeat(instruction: int, tag: int) -> bool:
    is_primitive = instruction == Instruction.PRIMITIVE
    return instruction == Instruction.CALL or (is_primitive and tag in _MAY_REPEAT)


def _tidy(shift: float) -> float:
    """256 / 0.1 is 2560, whatever binary64 makes of it."""
    rounded = float(f"{shift:.10g}")
    return rounded if abs(rounded - shift) <= 4 * math.ulp(shift) else shift


class _ShiftTest:
    """Compares the results with one literal shifted to those without."""

    def __init__(
        self, evaluator: Evaluator, smooth: Candidate, literal: int, rows: Array, base: Array
    ) -> None:
        self._evaluator, self._smooth, self._literal = evaluator, smooth, literal
        self._value = smooth.values[literal]
        usable = np.isfinite(base).all(1)
        self._rows, self._base = rows[usable], base[usable]
        sizes = np.abs(self._base)
        self._tolerance = _TOLERANCE * (sizes + sizes.mean(0)) if usable.any() else sizes

    def period(self, shifts: list[float], moduli: set[float]) -> float | None:
        may_trace = abs(self._value) >= _SMALLEST_TRACED_ALIAS
        if not (len(self._rows) and math.isfinite(self._value) and (shifts or may_trace)):
            return None
        outputs = self._outputs([_NO_PERIOD, 1000 * _NO_PERIOD], self._rows)
        is_idle = np.abs(outputs - self._base) <= _TELLING_CHANGE * self._tolerance
        telling = np.flatnonzero(~is_idle.all((0, 2)))[:_TELLING_ROWS]
        if not len(telling):
            return None
        self._rows, self._base = self._rows[telling], self._base[telling]
        self._tolerance = self._tolerance[telling]
        for shift in self._recurrences(shifts):
            if self._is_period(shift, tracing=False):
                return shift
        return self._period_along_other_paths(moduli) if may_trace else None

    def _period_along_other_paths(self, moduli: set[float]) -> float | None:
        """A loop that wraps an angle, or a hash, repeats along a path that must be traced."""
        with self._evaluator.scratch():
            for shift in sorted(moduli | {2.0**power for power in range(3, 17)}):
                if shift > 2 * abs(self._value):
                    break
                if self._recurs(shift, True, 1) and self._is_period(shift, tracing=True):
                    return shift
        return None

    def _is_period(self, shift: float, *, tracing: bool) -> bool:
        return all(self._recurs(times * shift, tracing) for times in (1, -1, 3)) and not all(
            self._recurs(part * shift, tracing) for part in (_NO_PERIOD, 1 - _NO_PERIOD)
        )

    def _recurrences(self, shifts: list[float]) -> list[float]:
        """A first sieve, in one batch: the shifts that leave one row's results as they are."""
        if not shifts:
            return []
        outputs = self._outputs(shifts, self._rows[:1])[:, 0]
        alike = (np.abs(outputs - self._base[0]) <= self._tolerance[0]).all(1)
        return [shifts[place] for place in np.flatnonzero(alike)[:_MOST_RECURRENCES]]

    def _recurs(self, shift: float, tracing: bool, count: int | None = None) -> bool:
        rows = self._rows[:count]
        if tracing:
            shifted = self._smooth.with_values({self._literal: self._value + shift})
            outputs = self._evaluator.outputs(shifted, rows)
        else:
            outputs = self._outputs([shift], rows)[0]
        return bool((np.abs(outputs - self._base[:count]) <= self._tolerance[:count]).all())

    def _outputs(self, shifts: list[float], rows: Array) -> Array:
        literals, values = np.full(len(shifts), self._literal), self._value + np.array(shifts)
        batch = self._evaluator.with_values(self._smooth, literals, values)
        return self._evaluator.run(batch, rows, keep_outputs=True).outputs
