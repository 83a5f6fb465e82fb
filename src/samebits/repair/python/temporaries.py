"""Find the variables that only name part of a later formula, as `inverse` in `x * inverse`.

The original may fuse or regroup across such a name, or across a run of `total += ...`. So the later
formula is also given the earlier one's leaves, and a candidate may put the earlier formula in place
of the name. That is sound only if those leaves still have, at the later line, the same values.
"""

import ast
from collections import defaultdict
from collections.abc import Iterable, Iterator
from functools import cache

from samebits.repair.model.sites import FormulaRole
from samebits.repair.model.trees import CONVERSIONS, LEAF, PRODUCTS, SUMS, refs
from samebits.repair.python.sites import PythonFormula, PythonSites
from samebits.repair.python.syntax import is_read, name_of

_MOST_LEAVES = 32
"""Each leaf is an operand in every trace, and in a long run each formula would borrow them all."""
_FURTHEST_USE = 50
"""In statements. No compiler carries an unrounded value so far."""


def link_temporaries(sites: PythonSites) -> None:
    by_function: dict[ast.FunctionDef, list[PythonFormula]] = defaultdict(list)
    for formula in sites.formulas:
        operators = (*SUMS, *PRODUCTS, *CONVERSIONS, "sqrt")
        is_arithmetic = formula.tree.op in operators and formula.role is not FormulaRole.SUM
        if isinstance(formula.function, ast.FunctionDef) and is_arithmetic and not formula.is_array:
            by_function[formula.function].append(formula)
    for function, formulas in by_function.items():
        _Linker(sites, function).link(formulas)


def _names(nodes: Iterable[ast.AST]) -> set[str]:
    return {part.id for node in nodes for part in ast.walk(node) if isinstance(part, ast.Name)}


def _blocks(function: ast.FunctionDef) -> Iterator[list[ast.stmt]]:
    for node in ast.walk(function):
        for _, value in ast.iter_fields(node):
            if isinstance(value, list) and value and isinstance(value[0], ast.stmt):
                yield value


class _StatementFacts:
    def __init__(self, statement: ast.stmt) -> None:
        self.parts = set(ast.walk(statement))
        self.stored = _names(part for part in self.parts if not is_read(part))
        """The names that are assigned, or whose items or attributes are."""
        updated = {part.target for part in self.parts if isinstance(part, ast.AugAssign)}
        self.reads: dict[str, set[ast.AST]] = defaultdict(set)
        for part in self.parts:
            if isinstance(part, ast.Name) and (is_read(part) or part in updated):
                self.reads[part.id].add(part)
        self.jumps = any(isinstance(part, ast.Break | ast.Continue) for part in self.parts)
        self.plain_target: ast.expr | None = None
        """Of an assignment that stores only after its formulas are evaluated."""
        if not any(isinstance(part, ast.comprehension | ast.NamedExpr) for part in self.parts):
            match statement:
                case ast.Assign(targets=[target, *_]) | ast.AugAssign(target=target):
                    self.plain_target = target


class _Linker:
    def __init__(self, sites: PythonSites, function: ast.FunctionDef) -> None:
        self._sites, self._function = sites, function
        self._facts = cache(_StatementFacts)
        self._places = {
            line: (block, place) for block in _blocks(function) for place, line in enumerate(block)
        }

    def link(self, formulas: list[PythonFormula]) -> None:
        last_assigned: dict[str, PythonFormula] = {}
        for later in formulas:
            for leaf in refs(later.tree, LEAF):
                earlier = last_assigned.get(self._sites.leaves[leaf].variable or "")
                if earlier and len(later.leaves) + len(earlier.leaves) <= _MOST_LEAVES:
                    self._try_link(earlier, later, leaf)
            if later.target and later.tree.op not in CONVERSIONS:
                last_assigned[later.target] = later

    def _try_link(self, earlier: PythonFormula, later: PythonFormula, leaf: int) -> None:
        between = self._between(earlier, later)
        if between is None or earlier.target in self._stored(between):
            return
        earlier.readers = earlier.readers or self._readers(earlier)
        is_sole_reader = earlier.readers == {self._sites.leaves[leaf].node}
        if not self._holds(earlier, later, {earlier.statement} if is_sole_reader else set()):
            return
        later.temporaries[leaf] = earlier.index
        later.borrows.append(earlier.index)
        later.leaves += earlier.leaves
        # A statement whose only reader takes its place goes away, and its store with it.
        chain = [earlier, *(self._sites.formulas[index] for index in earlier.temporaries.values())]
        gone = {each.statement for each in chain if is_sole_reader and len(each.readers) == 1}
        for deeper_leaf, deeper in earlier.temporaries.items():
            if self._holds(self._sites.formulas[deeper], later, gone):
                later.temporaries[deeper_leaf] = deeper

    def _stored(self, statements: Iterable[ast.stmt]) -> set[str]:
        return {name for statement in statements for name in self._facts(statement).stored}

    def _holds(self, earlier: PythonFormula, later: PythonFormula, gone: set[ast.stmt]) -> bool:
        """Whether the earlier formula's leaves still have their values at the later one."""
        if (between := self._between(earlier, later)) is None:
            return False
        used = _names(self._sites.leaves[leaf].node for leaf in refs(earlier.tree, LEAF))
        passed = (each for each in (earlier.statement, *between) if each not in gone)
        return self._stored(passed).isdisjoint(used)

    def _following(self, formula: PythonFormula) -> list[ast.stmt]:
        block, place = self._places[formula.statement]
        return block[place + 1 : place + 1 + _FURTHEST_USE]

    def _between(self, earlier: PythonFormula, later: PythonFormula) -> list[ast.stmt] | None:
        """What may run between the two. None unless `later` always follows `earlier`."""
        following = self._following(earlier)
        for place, facts in enumerate(map(self._facts, following)):
            if later.node in facts.parts:
                return following[: place if facts.plain_target else place + 1]
        return None

    def _readers(self, formula: PythonFormula) -> set[ast.AST]:
        """Every name that may read the value which this formula assigns."""
        name, found = formula.target or "", set[ast.AST]()
        for facts in map(self._facts, self._following(formula)):
            if facts.jumps:
                break
            found |= facts.reads.get(name, set())
            if facts.plain_target and name_of(facts.plain_target) == name:
                return found
        everywhere = self._facts(self._function).reads[name]
        if self._places[formula.statement][0] is not self._function.body:
            return everywhere
        # Outside any loop, the lines before it cannot read it.
        end = formula.statement.end_lineno or 0, formula.statement.end_col_offset or 0
        later = (each for each in everywhere if isinstance(each, ast.Name))
        return {each for each in later if (each.lineno, each.col_offset) >= end}
