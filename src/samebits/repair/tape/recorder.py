"""Run the port on one row under a reading, and record the trace."""

import ast
import io
from collections import defaultdict
from contextlib import redirect_stderr
from typing import Any

import numpy as np

from samebits.bits import Array, f32
from samebits.captures.table import Columns
from samebits.ports.port import PortFailure
from samebits.ports.python import PythonPort, outputs_of
from samebits.ports.source import ModuleSource
from samebits.repair.sites.formulas import Formula, Role, Sites
from samebits.repair.sites.rewriting import Rewriter, as_load, hook, instrumented
from samebits.repair.sites.trees import LEAF, LITERAL, Reading, refs, walk
from samebits.repair.tape.calls import Calls
from samebits.repair.tape.machine import FORMULA, INT_FORMULA, run_formula
from samebits.repair.tape.steps import StepPool
from samebits.repair.tape.trace import NUMBERS, Tape
from samebits.repair.tape.traced import Traced

NO_MARKS = np.zeros(0, np.int32)
_WORK_ROOM = 8192


class Recorder:
    """The instrumented port calls `formula`, `compare`, `total` and `wrap`."""

    def __init__(self, sites: Sites, outputs: list[str]) -> None:
        self.tape, self.pool = Tape(), StepPool(sites)
        self.calls = Calls(self.tape, sites)
        self.wrap = self.calls.wrap
        self.sources: dict[int, set[int]] = defaultdict(set)
        """By leaf, the formulas whose results it has held."""
        self.foreign: set[int] = set()
        """The leaves that have held a value that is from no formula and is no binary32."""
        self.gaps: dict[int, list[float]] = defaultdict(list)
        """By comparison, how far its sides were apart each time in the last trace."""
        self._sites, self._outputs = sites, outputs
        self._last_operands: dict[int, tuple[Any, ...]] = {}
        self._kinds = [_kind_of(formula) for formula in sites.formulas]
        self._may_be_int = [_may_be_int(formula, sites) for formula in sites.formulas]
        self._leaves = np.zeros(max((len(each.leaves) for each in sites.formulas), default=0) + 1)
        self._work = np.zeros(_WORK_ROOM)
        self.use(sites.written, None)
        self._port = PythonPort(
            instrumented(sites.source, lambda module: _Tracing(module, sites), self)
        )
        self.tape.finish(self.tape.on_import, ())

    def use(self, reading: Reading, on_import: Array | None) -> None:
        """Trace under this reading. `on_import` holds the registers of importing under it."""
        self._starts = self.pool.starts(reading).tolist()
        self._values = np.array(reading.values, np.float64)
        if len(self._work) < self.pool.longest:
            self._work = np.zeros(self.pool.longest)
        if on_import is not None:
            for made in self.tape.on_import.made:
                made.value = float(on_import[made.register])

    def record(self, row: Columns) -> int:
        """Where the new trace starts. Raises PortFailure if the port raises."""
        trace = self.tape.begin()
        self.gaps.clear()
        results: list[Any] = []
        try:
            with redirect_stderr(io.StringIO()):
                self._port.call_each(
                    row, lambda result: results.extend(outputs_of(result, self._outputs))
                )
            if not all(isinstance(result, NUMBERS) for result in results):
                raise PortFailure(0, "the port returned something that is not a number")
            # An integer column keeps the low 32 bits, which a register would lose of a huge one.
            return self.tape.finish(
                trace, [each % 2**32 if type(each) is int else each for each in results]
            )
        finally:
            trace.is_open = False

    def formula(self, index: int, *operands: Any) -> Any:
        formula, kind = self._sites.formulas[index], self._kinds[index]
        if formula.tree.op == LEAF and _is_settled(operands[0], self._may_be_int[index]):
            return operands[0]
        own = operands
        for earlier in formula.borrows:
            operands += self._last_operands[earlier]
        if formula.readers:
            self._last_operands[index] = operands
        for place, (leaf, operand) in enumerate(zip(formula.leaves, operands, strict=True)):
            is_traced = type(operand) is Traced
            value = self._leaves[place] = operand.value if is_traced else operand
            if is_traced and operand.origin is not None:
                self.sources[leaf].add(operand.origin)
            elif leaf not in self.foreign and abs(f32(value) - float(value)) > 0:
                self.foreign.add(leaf)
        value = run_formula(
            self.pool.steps.data,
            self._starts[index],
            self._leaves,
            self._values,
            self._work,
            NO_MARKS,
        )
        if self._may_be_int[index] and all(isinstance(operand, int) for operand in own):
            kind = int
        if kind is int:
            value = float(int(value))
        trace = self.tape.current
        if not trace.is_open:
            return kind(value)
        return trace.result(
            INT_FORMULA if kind is int else FORMULA, index, operands, value, kind, index
        )

    def compare(self, first: int, *sides: Any) -> bool:
        for place in range(len(sides) - 1):
            holds = self.formula(first + place, sides[place], sides[place + 1])
            self.gaps[first + place].append(float(self._leaves[0]) - float(self._leaves[1]))
            if not (holds.plain() if type(holds) is Traced else holds):
                return False
        return True

    def total(self, index: int, items: Any, start: Any = 0) -> Any:
        for item in items:
            start = self.formula(index, start, item)
        return start


def _is_settled(value: Any, may_be_int: bool) -> bool:
    """Whether no reading of a formula that only passes this value on can change it."""
    if type(value) is float:
        return f32(value) == value
    return not isinstance(value, NUMBERS) or (may_be_int and isinstance(value, int))


def _kind_of(formula: Formula) -> type:
    if formula.role in (Role.INTEGER, Role.COMPARISON):
        return int if formula.role is Role.INTEGER else bool
    return next((kind for kind in (np.float32, np.float64) if kind in formula.types), float)


def _may_be_int(formula: Formula, sites: Sites) -> bool:
    return int in formula.types and all(
        node.op != "/" and (node.op != LITERAL or sites.literals[int(node.ref)].is_int)
        for node in walk(formula.tree)
    )


class _Tracing(Rewriter):
    def __init__(self, module: ModuleSource, sites: Sites) -> None:
        super().__init__(module, sites.left_alone)
        self._sites = sites
        self._copies = {original: copy for copy, original in self.originals.items()}
        self._formulas: dict[ast.AST, Formula] = {}
        self._sums: dict[ast.AST, Formula] = {}
        for formula in sites.formulas:
            home = self._sums if formula.role is Role.SUM else self._formulas
            home.setdefault(formula.node, formula)

    def rewrite(self, node: Any, original: Any) -> Any:
        formula = self._formulas.get(original)
        if formula is None:
            return self._rewrite_parts(node, original)
        if formula.role is Role.COMPARISON:
            return hook("compare", formula.index, *map(self.visit, [node.left, *node.comparators]))
        target = as_load(node.target) if isinstance(node, ast.AugAssign) else None
        call = hook(
            "formula",
            formula.index,
            *(self._leaf(leaf, formula) for leaf in sorted(refs(formula.tree, LEAF))),
        )
        if target is None:
            return call
        target.ctx = ast.Store()
        return ast.Assign([target], call)

    def _leaf(self, index: int, formula: Formula) -> ast.expr:
        original = self._sites.leaves[index].node
        copy: Any = self._copies[original]
        if hasattr(copy, "ctx"):
            copy.ctx = ast.Load()
        rewrite = self._rewrite_parts if original is formula.node else self.rewrite
        return rewrite(copy, original)  # type: ignore[no-any-return]

    def _rewrite_parts(self, node: Any, original: Any) -> Any:
        self.descend(node)
        if original in self._sums:
            call = hook("total", self._sums[original].index, *node.args)
            call.keywords = node.keywords
            return call
        if isinstance(node, ast.Call):
            node.func = hook("wrap", node.func)
        return node
