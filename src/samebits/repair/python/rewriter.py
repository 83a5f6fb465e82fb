"""A candidate as source: the user's own files, with only the changed formulas printed anew."""

import ast
import io
import math
import re
import tokenize
from bisect import bisect_left
from collections.abc import Callable
from functools import partial

import numpy as np

from samebits.ports.source import ModuleSource
from samebits.repair.model.notation import Precedence, Printed
from samebits.repair.model.sites import FormulaRole, Reach
from samebits.repair.model.trees import (
    FUSED,
    LEAF,
    LITERAL,
    SINGLE,
    Candidate,
    Tree,
    refs,
    shape,
    walk,
)
from samebits.repair.python.line_breaks import wrapped
from samebits.repair.python.names import ModuleNames
from samebits.repair.python.printer import FloatPrinter, NumpyPrinter, PrintingJob, is_all_single
from samebits.repair.python.sites import PythonFormula, PythonLeaf, PythonSites
from samebits.repair.subject import Observed

Span = tuple[int, int]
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
            self.sites, formula, self.candidate, names, lambda leaf: leaf.text, lambda leaf: True
        )
        return FloatPrinter(job, self.inexact[index]).print(node).text

    def _has_changed(self, formula: PythonFormula) -> bool:
        tree, written = self.candidate.trees[formula.index], formula.tree
        values, written_values = self.candidate.values, self.sites.written.values
        if any(values[index] != written_values[index] for index in refs(tree, LITERAL)):
            return True
        return shape(tree) != shape(written) or any(
            ours.width != theirs.width
            and (ours in self.inexact[formula.index] or ours.width == FUSED)
            for ours, theirs in zip(walk(tree), walk(written), strict=True)
        )

    def _can_stay_numpy(self, changed: list[PythonFormula]) -> bool:
        """One result that stops being a NumPy binary32 widens all that is computed from it."""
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
        return can_be_named and exceptions <= _MOST_EXCEPTIONS_TO_NUMPY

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
        self._edits: dict[Span, Callable[[], str]] = {}
        for formula in changed:
            match formula.node:
                case ast.Call(func=function) if formula.role is FormulaRole.SUM:
                    self._edits[module.span(function)] = lambda: self._names.sum32
                case ast.Compare() as node:
                    self._edits[module.span(node)] = partial(self._comparison, formula, node)
                case node:
                    self._edits[module.span(node)] = partial(self._formula, formula)
        for formula in self._unused_temporaries():
            if formula.module is module:
                self._edits[module.span(formula.statement)] = lambda: _REMOVED
        self._spans = sorted(self._edits, key=lambda span: (span[0], -span[1]))

    def text(self) -> str:
        text = self._edited(0, len(self._module.text))
        text = re.sub(f"(?m)^[ \t]*{_REMOVED}[ \t]*\n", "", text)
        text = re.sub(f"{_REMOVED}[ \t;]*", "", text)
        return self._names.added_to(wrapped(text, self._module.lines))

    def _edited(self, start: int, end: int, but: Span | None = None) -> str:
        """A stretch of the source, with the outermost edits inside it made."""
        first, last = (
            bisect_left(self._spans, at, key=lambda span: span[0]) for at in (start, end)
        )
        pieces = []
        for span in self._spans[first:last]:
            if start <= span[0] and span[1] <= end and span != but:
                pieces += [self._module.text[start : span[0]], self._edits[span]()]
                start = span[1]
        return "".join(pieces) + self._module.text[start:end]

    def _formula(self, formula: PythonFormula) -> str:
        printed = self._with_comments(formula, self._printed(formula))
        if isinstance(formula.node, ast.AugAssign):
            return self._assignment(formula.node, self._trees[formula.index], printed.text)
        if isinstance(formula.parent, ast.Compare):
            return printed.within(Precedence.ATOM if "\n" in printed.text else Precedence.SUM)
        is_operand = isinstance(formula.parent, ast.BinOp | ast.UnaryOp | ast.Attribute)
        is_bare = not is_operand and "\n" not in printed.text
        return printed.text if is_bare else printed.within(Precedence.ATOM)

    def _printed(self, formula: PythonFormula) -> Printed:
        rewriter, own_span = self._rewriter, self._module.span(formula.node)
        tree, inexact = self._trees[formula.index], rewriter.inexact[formula.index]

        def leaf_text(leaf: PythonLeaf) -> str:
            return self._edited(*self._module.span(leaf.node), but=own_span)

        job = PrintingJob(
            self._sites,
            formula,
            rewriter.candidate,
            self._names,
            leaf_text,
            rewriter.is_python_float,
        )
        if rewriter.keeps_numpy and np.float32 in formula.types:
            return NumpyPrinter(job, inexact).whole(tree)
        if tree.op == LEAF and formula.tree.width == SINGLE and tree not in inexact:
            # The port's own cast stays, though no value here needs it.
            return Printed(f"{self._names.f32}({leaf_text(self._sites.leaves[int(tree.ref)])})")
        return FloatPrinter(job, inexact).print(tree)

    def _with_comments(self, formula: PythonFormula, printed: Printed) -> Printed:
        """The comments from between the formula's terms go above it."""
        comments = _comments(self._module.segment(formula.node))
        if not (lost := [comment for comment in comments if comment not in printed.text]):
            return printed
        line = self._module.lines[formula.position.line - 1]
        indent = line.removesuffix(line.lstrip())
        body = "".join(f"{indent}    {each}\n" for each in (*lost, printed.text))
        return Printed(f"(\n{body}{indent})")

    def _assignment(self, node: ast.AugAssign, tree: Tree, text: str) -> str:
        target = self._module.segment(node.target)
        lead = f"{target} {tree.op} "
        if tree.args and tree.args[0].op == LEAF and text.startswith(lead):
            return f"{target} {tree.op}= {text.removeprefix(lead)}"
        return f"{target} = {text}"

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
