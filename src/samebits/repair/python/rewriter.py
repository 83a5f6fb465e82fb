"""A candidate as source: the user's own files, with only the changed formulas printed anew."""

import ast
import io
import math
import re
import tokenize
from bisect import bisect_left
from collections.abc import Callable
from functools import partial
from typing import NamedTuple

import numpy as np

from samebits.ports.source import ModuleSource
from samebits.repair.model.notation import Precedence, Printed
from samebits.repair.model.sites import (
    DRAWN_EARLIER,
    EXTRA_DRAW_BEFORE,
    NO_DRAW,
    REVERSED,
    FormulaRole,
    Reach,
)
from samebits.repair.model.trees import (
    FUSED,
    LEAF,
    LITERAL,
    SINGLE,
    ArithmeticMode,
    Candidate,
    Tree,
    refs,
    shape,
    walk,
)
from samebits.repair.python import helpers
from samebits.repair.python.line_breaks import wrapped
from samebits.repair.python.names import ModuleNames
from samebits.repair.python.printer import PrintingJob
from samebits.repair.python.sites import PythonFormula, PythonSites
from samebits.repair.python.special_printers import (
    NumpyPrinter,
    element_by_element,
    is_all_single,
    needs_elements,
    printer_for,
)
from samebits.repair.subject import Observed


class _Place(NamedTuple):
    """Where an edit goes. These sort so that an edit comes before those inside it."""

    start: int
    minus_end: int
    depth: int
    """For edits of the very same text: an integer may hold a float, which may hold a draw."""


_DEPTHS = {FormulaRole.LOOP: 0, FormulaRole.INTEGER: 1, FormulaRole.DRAW: 3}
_FLOAT_DEPTH = 2
_REMOVED = "\0"
_MOST_EXCEPTIONS_TO_NUMPY = 2
"""With more, Python floats and `f32` throughout read better than casts back and forth."""


class SourceRewriter:
    """Decides which formulas to print anew, and whether a NumPy port can stay one."""

    def __init__(self, sites: PythonSites, candidate: Candidate, observed: Observed) -> None:
        self.sites, self.candidate, self.inexact = sites, candidate, observed.inexact
        self._observed = observed
        self.keeps_numpy = True
        self._reprinted: set[int] = set()

    def texts(self) -> dict[ModuleSource, str]:
        formulas = self.sites.formulas
        self._reprinted = {each.index for each in formulas if self._has_changed(each)}
        self.keeps_numpy = self._can_stay_numpy([formulas[index] for index in self._reprinted])
        if not self.keeps_numpy:
            self._reprinted |= {each.index for each in formulas if self._leans_on_numpy(each)}
        texts = {}
        for module in self.sites.source.modules:
            own = [each for each in formulas if each.module is module]
            changed = [each for each in own if each.index in self._reprinted]
            texts[module] = _ModuleEditor(self, module, changed).text() if changed else module.text
        return texts

    def quote(self, index: int, node: Tree) -> str:
        formula = self.sites.formulas[index]
        if formula.role is FormulaRole.SUM:
            return "sum in binary32" if node.width == SINGLE else "sum in binary64"
        names = ModuleNames(formula.module, self.sites.rounders.get(formula.module), math.inf)
        job = PrintingJob(
            self.sites,
            formula,
            self.candidate,
            names,
            lambda part: " ".join(formula.module.segment(part).split()),
            lambda leaf: True,
        )
        return printer_for(job, self.inexact[index], keeps_numpy=False).print(node).text

    def _has_changed(self, formula: PythonFormula) -> bool:
        tree, written = self.candidate.trees[formula.index], formula.tree
        if formula.role.is_discrete:
            return tree != written
        values, written_values = self.candidate.values, self.sites.written.values
        if any(values[index] != written_values[index] for index in refs(tree, LITERAL)):
            return True
        if formula.has_two_widths or (self.candidate.spells_out and formula.library_call):
            return True
        is_computed = tree.args and formula.role is not FormulaRole.COMPARISON
        is_wide = ArithmeticMode.X87_VARIABLES in self.candidate.mode
        if is_wide and isinstance(formula.statement, ast.Return) and tree.op == LEAF:
            return True
        if self.candidate.mode and is_computed and formula.reach is not Reach.START_UP:
            return True
        return shape(tree) != shape(written) or any(
            ours.width != theirs.width
            and (ours in self.inexact[formula.index] or ours.width == FUSED)
            for ours, theirs in zip(walk(tree), walk(written), strict=True)
        )

    def _can_stay_numpy(self, changed: list[PythonFormula]) -> bool:
        """One result that stops being a NumPy binary32 widens all that is computed from it."""
        if any(each.has_two_widths for each in changed):
            return False
        singles = [each for each in changed if np.float32 in each.types]
        exceptions = 0
        for formula in singles:
            tree, inexact = self.candidate.trees[formula.index], self.inexact[formula.index]
            if formula.types != {np.float32} or (tree.width != SINGLE and tree in inexact):
                return False
            if not is_all_single(tree, inexact):
                exceptions += 1
        modules = {each.module for each in singles}
        can_be_named = all(ModuleNames(each, None, math.inf).numpy_single for each in modules)
        return not self.candidate.mode and can_be_named and exceptions <= _MOST_EXCEPTIONS_TO_NUMPY

    def _leans_on_numpy(self, formula: PythonFormula) -> bool:
        if np.float32 not in formula.types or formula.role is FormulaRole.COMPARISON:
            return False
        rounds = bool(formula.tree.args) or formula.tree.width == SINGLE
        return rounds and formula.index in self._observed.movable

    def is_python_float(self, leaf: int, seen: frozenset[int] = frozenset()) -> bool:
        """Whether a leaf that was a NumPy binary32 now always holds a Python float."""
        sources = self._observed.sources.get(leaf)
        if self.keeps_numpy or not sources or leaf in self._observed.foreign:
            return False
        others = [self.sites.formulas[source] for source in sources - self._reprinted - seen]
        return all(
            np.float32 not in each.types
            or (each.tree.op == LEAF and self.is_python_float(int(each.tree.ref), seen | sources))
            for each in others
        )


class _ModuleEditor:
    """Edits nest, as a formula does inside another's leaf. Each prints those inside itself."""

    def __init__(
        self, rewriter: SourceRewriter, module: ModuleSource, changed: list[PythonFormula]
    ) -> None:
        self._rewriter, self._module = rewriter, module
        self._sites, self._trees = rewriter.sites, rewriter.candidate.trees
        on_import = [each.position.line for each in changed if each.reach is Reach.START_UP]
        rounder = self._sites.rounders.get(module)
        self._names = ModuleNames(module, rounder, min(on_import, default=math.inf))
        self._edits: dict[_Place, Callable[[], str]] = {}
        for formula in changed:
            place = self._place(formula.node, formula)
            match formula.node:
                case _ if formula.role is FormulaRole.DRAW:
                    self._add_draw(formula)
                case node if formula.role is FormulaRole.LOOP:
                    self._edits[place] = partial(self._turns, formula)
                case ast.Call(func=function) if formula.role is FormulaRole.SUM:
                    self._edits[self._place(function, formula)] = partial(self._sum, formula)
                case ast.Compare() as node:
                    self._edits[place] = partial(self._comparison, formula, node)
                case _:
                    self._edits[place] = partial(self._formula, formula)
        for formula in self._unused_temporaries():
            if formula.module is module:
                self._edits[self._place(formula.statement, None)] = lambda: _REMOVED
        self._places = sorted(self._edits)

    def _place(self, node: ast.AST, formula: PythonFormula | None) -> _Place:
        start, end = self._module.span(node)
        return _Place(start, -end, _DEPTHS.get(formula.role, _FLOAT_DEPTH) if formula else -1)

    def _source(self, node: ast.AST, formula: PythonFormula) -> str:
        """A part of a formula, with the edits that lie inside the formula's own."""
        return self._edited(*self._module.span(node), inside=self._place(formula.node, formula))

    def _turns(self, formula: PythonFormula) -> str:
        order, text = self._trees[formula.index], self._source(formula.node, formula)
        if order.op != REVERSED:
            return repr(tuple(turn.ref for turn in order.args))
        is_range = isinstance(formula.node, ast.Call) and text.startswith("range(")
        is_listed = is_range or isinstance(formula.node, ast.List | ast.ListComp)
        if isinstance(formula.node, ast.Tuple) and not text.startswith("("):
            text = f"({text})"
        return f"reversed({text})" if is_listed else f"reversed(list({text}))"

    def _add_draw(self, formula: PythonFormula) -> None:
        option, text = self._trees[formula.index], self._module.text
        host = self._sites.formulas[int(option.ref)] if option.op == DRAWN_EARLIER else formula
        start, end = self._module.span(host.statement)
        line_start, line_end = text.rfind("\n", 0, start) + 1, text.index("\n", end) + 1
        if option.op == NO_DRAW:
            self._edits[self._place(formula.statement, None)] = lambda: "pass  # No draw here."
            return
        lead, comment, at = "", "  # The original draws here too.", line_start
        if option.op == DRAWN_EARLIER:
            name = self._names.local("drawn")
            self._edits[self._place(formula.node, formula)] = lambda: name
            lead, comment = f"{name} = ", ""
        elif option.op != EXTRA_DRAW_BEFORE:
            at = line_end

        def line() -> str:
            is_step = formula.parent is formula.statement
            draw = self._edited(start, end) if is_step else self._source(formula.node, formula)
            return f"{text[line_start:start]}{lead}{draw}{comment}\n"

        # As the tracer has them: the last of the early draws first, and then the extra ones.
        order = -formula.index if option.op == DRAWN_EARLIER else formula.index
        self._edits[_Place(at, -at, order - len(self._trees) * (2 if at == line_end else 0))] = line

    def text(self) -> str:
        text = self._edited(0, len(self._module.text))
        text = re.sub(f"(?m)^[ \t]*{_REMOVED}[ \t]*\n", "", text)
        text = re.sub(f"{_REMOVED}[ \t;]*", "", text)
        return self._names.added_to(wrapped(text, self._module.lines))

    def _edited(self, start: int, end: int, inside: _Place | None = None) -> str:
        """A stretch of the source, with the outermost edits in it made."""
        first, last = (
            bisect_left(self._places, at, key=lambda each: each.start) for at in (start, end)
        )
        last = len(self._places) if end == len(self._module.text) else last
        pieces = []
        for place in self._places[first:last]:
            is_outer = (
                inside is not None and place[:2] == inside[:2] and place.depth <= inside.depth
            )
            if start <= place.start and -place.minus_end <= end and not is_outer:
                pieces += [self._module.text[start : place.start], self._edits[place]()]
                start = -place.minus_end
        return "".join(pieces) + self._module.text[start:end]

    def _sum(self, formula: PythonFormula) -> str:
        """The name of a function to use in place of `sum`."""
        rewriter, tree = self._rewriter, self._trees[formula.index]
        names = iter(("start", "value"))
        job = PrintingJob(
            self._sites,
            formula,
            rewriter.candidate,
            self._names,
            lambda _: next(names),
            lambda _: True,
        )
        step = printer_for(job, frozenset([tree]), keeps_numpy=False).whole(tree).text
        return self._names.helper(f"sum{tree.width}", helpers.SUM, step=step)

    def _formula(self, formula: PythonFormula) -> str:
        printed = self._with_comments(formula, self._printed(formula))
        if isinstance(formula.node, ast.AugAssign):
            return self._assignment(formula.node, formula, printed.text)
        if isinstance(formula.parent, ast.Compare):
            return printed.within(Precedence.ATOM if "\n" in printed.text else Precedence.SUM)
        is_operand = isinstance(
            formula.parent, ast.BinOp | ast.UnaryOp | ast.Attribute | ast.Starred
        ) or (isinstance(formula.parent, ast.Subscript) and formula.parent.value is formula.node)
        is_operand = is_operand or (formula.role is FormulaRole.INTEGER and not formula.tree.args)
        is_operand = is_operand and not isinstance(formula.parent, ast.stmt)
        is_bare = not is_operand and "\n" not in printed.text
        return printed.text if is_bare else printed.within(Precedence.ATOM)

    def _printed(self, formula: PythonFormula) -> Printed:
        rewriter, source_of = self._rewriter, partial(self._source, formula=formula)
        tree, inexact = self._trees[formula.index], rewriter.inexact[formula.index]

        job = PrintingJob(
            self._sites,
            formula,
            rewriter.candidate,
            self._names,
            source_of,
            rewriter.is_python_float,
        )
        printer = printer_for(job, inexact, keeps_numpy=rewriter.keeps_numpy)
        is_idle_cast = tree.op == LEAF and formula.tree.width == SINGLE and tree not in inexact
        if is_idle_cast and not isinstance(printer, NumpyPrinter):
            # The port's own cast stays, though no value here needs it.
            return Printed(
                f"{self._names.f32}({source_of(self._sites.leaves[int(tree.ref)].node)})"
            )
        if formula.is_array and needs_elements(tree, rewriter.candidate):
            return element_by_element(job, tree, inexact, keeps_numpy=rewriter.keeps_numpy)
        return printer.whole(tree)

    def _with_comments(self, formula: PythonFormula, printed: Printed) -> Printed:
        """The comments from between the formula's terms go above it."""
        comments = _comments(self._module.segment(formula.node))
        if not (lost := [comment for comment in comments if comment not in printed.text]):
            return printed
        line = self._module.lines[formula.position.line - 1]
        indent = line.removesuffix(line.lstrip())
        body = "".join(f"{indent}    {each}\n" for each in (*lost, printed.text))
        return Printed(f"(\n{body}{indent})")

    def _assignment(self, node: ast.AugAssign, formula: PythonFormula, text: str) -> str:
        target, tree = self._module.segment(node.target), self._trees[formula.index]
        is_array = formula.is_array
        lead = f"{target} {tree.op} "
        if tree.args and tree.args[0].op == LEAF and text.startswith(lead):
            return f"{target} {tree.op}= {text.removeprefix(lead)}"
        return f"{target}[:] = {text}" if is_array else f"{target} = {text}"

    def _comparison(self, formula: PythonFormula, node: ast.Compare) -> str:
        module, first = self._module, formula.index - formula.operator
        ops = [tree.op for tree in self._trees[first : first + len(node.ops)]]
        spans = [module.span(side) for side in (node.left, *node.comparators)]
        start, end = module.span(node)
        text = self._edited(start, spans[0][1])
        for op, before, after in zip(ops, spans, spans[1:], strict=False):
            between = module.text[before[1] : after[0]]
            # The operator is the first one outside a comment.
            text += re.sub(r"^((?:#.*\n|[^#<>])*)[<>]=?", rf"\1{op.removeprefix('not ')}", between)
            text += self._edited(*after)
        text += module.text[spans[-1][1] : end]
        if not ops[0].startswith("not "):
            return text
        is_bare = isinstance(formula.parent, ast.stmt | ast.BoolOp | ast.IfExp)
        return f"not {text}" if is_bare else f"(not {text})"

    def _unused_temporaries(self) -> list[PythonFormula]:
        """The assignments whose every use has been replaced by their own formula."""
        formulas, leaves = self._sites.formulas, self._sites.leaves
        replaceable: set[ast.AST] = {
            leaves[leaf].node for each in formulas for leaf in each.temporaries
        }
        unused = []
        for formula in reversed(formulas):
            if formula.readers and formula.readers <= replaceable:
                unused.append(formula)
            else:
                replaceable -= {
                    leaves[leaf].node for leaf in refs(self._trees[formula.index], LEAF)
                }
        return unused


def _comments(expression: str) -> list[str]:
    if "#" not in expression:
        return []
    tokens = tokenize.generate_tokens(io.StringIO(f"({expression}\n)").readline)
    return [token.string for token in tokens if token.type == tokenize.COMMENT]
