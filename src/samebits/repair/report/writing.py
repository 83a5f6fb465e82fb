"""A reading as source: the user's own files, with only the changed formulas spelled anew."""

import ast
import io
import math
import re
import tokenize
from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np

from samebits.ports.source import ModuleSource
from samebits.ports.source.rebuilder import rebuild
from samebits.repair.report.expressions import ATOM, SUM, Code, NumpyCode, Text, is_all_single
from samebits.repair.report.layout import wrapped
from samebits.repair.report.names import Names
from samebits.repair.search.flow import Flow
from samebits.repair.sites.formulas import Formula, Leaf, Role
from samebits.repair.sites.trees import (
    FUSED,
    LEAF,
    LITERAL,
    SINGLE,
    Node,
    Reading,
    refs,
    shape,
    walk,
)

Texts = dict[ModuleSource, str]
_REMOVED = "\0"
_MOST_EXCEPTIONS_TO_NUMPY = 2
"""With more, Python floats and `f32` throughout read better than casts back and forth."""


def load_texts(flow: Flow, texts: Texts) -> Callable[..., Any]:
    return rebuild(flow.sites.source, {module: ast.parse(text) for module, text in texts.items()})


class Writer:
    def __init__(self, flow: Flow, reading: Reading, inexact: list[frozenset[Node]]) -> None:
        self._flow, self._sites, self._reading, self._inexact = flow, flow.sites, reading, inexact
        changed = [each for each in self._sites.formulas if self._has_changed(each)]
        # One result that stops being a NumPy binary32 widens all that is computed from it.
        mixed = [
            each
            for each in changed
            if np.float32 in each.types
            and not is_all_single(reading.trees[each.index], inexact[each.index])
        ]
        self._keeps_numpy = len(mixed) <= _MOST_EXCEPTIONS_TO_NUMPY and all(
            map(self._can_stay_numpy, changed)
        )
        if not self._keeps_numpy:
            changed += [
                each
                for each in self._sites.formulas
                if each not in changed and self._leans_on_numpy(each)
            ]
        self._changed = changed
        self._respelled = {each.index for each in changed}

    def texts(self) -> Texts:
        return {module: self._module_text(module) for module in self._sites.source.modules}

    def _has_changed(self, formula: Formula) -> bool:
        tree, written = self._reading.trees[formula.index], formula.tree
        values = self._sites.written.values
        if shape(tree) != shape(written) or any(
            self._reading.values[index] != values[index] for index in refs(tree, LITERAL)
        ):
            return True
        return any(
            ours.width != theirs.width
            and (ours in self._inexact[formula.index] or ours.width == FUSED)
            for ours, theirs in zip(walk(tree), walk(written), strict=True)
        )

    def _can_stay_numpy(self, formula: Formula) -> bool:
        tree = self._reading.trees[formula.index]
        is_single = tree.width == SINGLE or tree not in self._inexact[formula.index]
        can_be_named = (
            Names(formula.module, None, math.inf).numpy_single
            if np.float32 in formula.types
            else None
        )
        return np.float32 not in formula.types or (
            formula.types == {np.float32} and is_single and bool(can_be_named)
        )

    def _leans_on_numpy(self, formula: Formula) -> bool:
        rounds = any(node.width == SINGLE for node in walk(formula.tree))
        is_judged = formula in self._flow.movable and formula.role is not Role.COMPARISON
        return is_judged and np.float32 in formula.types and (rounds or bool(formula.tree.args))

    def _is_python_float(self, leaf: int, seen: frozenset[int] = frozenset()) -> bool:
        """Whether a leaf that was a NumPy binary32 now always holds a Python float."""
        sources = self._flow.sources.get(leaf)
        if self._keeps_numpy or not sources or leaf in self._flow.foreign:
            return False
        others = [self._sites.formulas[source] for source in sources - self._respelled - seen]
        return all(
            np.float32 not in each.types
            or (each.tree.op == LEAF and self._is_python_float(int(each.tree.ref), seen | sources))
            for each in others
        )

    def _module_text(self, module: ModuleSource) -> str:
        formulas = [each for each in self._changed if each.module is module]
        on_import = [each.line for each in formulas if not each.at_run_time and each.types]
        self._module, self._names = (
            module,
            Names(module, self._sites.rounders.get(module), min(on_import, default=math.inf)),
        )
        self._edits: dict[tuple[int, int], Callable[[], str]] = {}
        for formula in formulas:
            if formula.role is Role.SUM:
                self._edits[module.span(formula.node.func)] = lambda: self._names.sum32
            else:
                spell = self._comparison if formula.role is Role.COMPARISON else self._formula
                self._edits[module.span(formula.node)] = partial(spell, formula)
        for formula in self._unused_temporaries():
            if formula.module is module:
                self._edits[module.span(formula.statement)] = lambda: _REMOVED
        text = self._text(0, len(module.text))
        text = re.sub(f"{_REMOVED}[ \t;]*", "", re.sub(f"(?m)^[ \t]*{_REMOVED}[ \t]*\n", "", text))
        return self._names.added_to(wrapped(text, module.lines)) if formulas else module.text

    def _text(self, start: int, end: int, but: tuple[int, int] | None = None) -> str:
        """A stretch of the source, with the outermost edits inside it made."""
        pieces = []
        for span in sorted(self._edits, key=lambda span: (span[0], -span[1])):
            if start <= span[0] and span[1] <= end and span != but:
                pieces += [self._module.text[start : span[0]], self._edits[span]()]
                start = span[1]
        return "".join(pieces) + self._module.text[start:end]

    def _formula(self, formula: Formula) -> str:
        own_span = self._module.span(formula.node)
        comments = _comments(self._module.segment(formula.node))

        def leaf_text(leaf: Leaf) -> str:
            return self._text(*self._module.span(leaf.node), but=own_span)

        tree = self._reading.trees[formula.index]
        parts = (
            self._sites,
            formula,
            self._reading,
            self._inexact[formula.index],
            self._names,
            leaf_text,
            self._is_python_float,
        )
        stays_numpy = self._keeps_numpy and np.float32 in formula.types
        if stays_numpy:
            text = NumpyCode(*parts).whole(tree)
        elif (
            tree.op == LEAF
            and formula.tree.width == SINGLE
            and tree not in self._inexact[formula.index]
        ):
            text = Text(f"{self._names.f32}({leaf_text(self._sites.leaves[int(tree.ref)])})")
        else:
            text = Code(*parts).spell(tree)
        if lost := [comment for comment in comments if comment not in text.text]:
            indent = re.match(r"\s*", self._module.lines[formula.line - 1])[0]  # type: ignore[index]
            text = Text(
                "(\n"
                + "".join(f"{indent}    {line}\n" for line in (*lost, text.text))
                + f"{indent})"
            )
        if isinstance(formula.node, ast.AugAssign):
            return self._assignment(formula, tree, text)
        is_operand = isinstance(formula.parent, ast.BinOp | ast.UnaryOp | ast.Attribute) or (
            isinstance(formula.parent, ast.Compare) and text.binding < SUM
        )
        return (
            text.within(ATOM)
            if is_operand or ("\n" in text.text and text.binding < ATOM)
            else text.text
        )

    def _assignment(self, formula: Formula, tree: Node, text: Text) -> str:
        target = self._module.segment(formula.node.target)
        is_still_augmented = (
            tree.args and tree.args[0].op == LEAF and text.text.startswith(f"{target} {tree.op} ")
        )
        if is_still_augmented:
            return f"{target} {tree.op}= {text.text.removeprefix(f'{target} {tree.op} ')}"
        return f"{target} = {text.text}"

    def _comparison(self, formula: Formula) -> str:
        node, module = formula.node, self._module
        ops = [
            self._reading.trees[formula.index - formula.operator + place].op
            for place in range(len(node.ops))
        ]
        spans = [module.span(side) for side in (node.left, *node.comparators)]
        start, end = module.span(node)
        text = self._text(start, spans[0][1])
        for op, before, after in zip(ops, spans, spans[1:], strict=False):
            between = module.text[before[1] : after[0]]
            # The operator is the first one outside a comment.
            text += re.sub(r"^((?:#.*\n|[^#<>])*)[<>]=?", rf"\1{op.removeprefix('not ')}", between)
            text += self._text(*after)
        text += module.text[spans[-1][1] : end]
        if not ops[0].startswith("not "):
            return text
        return (
            f"not {text}"
            if isinstance(formula.parent, ast.stmt | ast.BoolOp | ast.IfExp)
            else f"(not {text})"
        )

    def _unused_temporaries(self) -> list[Formula]:
        """The assignments whose every use has been replaced by their own formula."""
        formulas, leaves = self._sites.formulas, self._sites.leaves
        linked = {leaves[leaf].node for each in formulas for leaf in each.temporaries}
        unused: list[Formula] = []
        still_read: set[ast.AST] = set()
        for formula in reversed(formulas):
            if formula.readers and formula.readers <= linked - still_read:
                unused.append(formula)
            else:
                still_read |= {
                    leaves[leaf].node for leaf in refs(self._reading.trees[formula.index], LEAF)
                }
        return unused


def _comments(expression: str) -> list[str]:
    if "#" not in expression:
        return []
    tokens = tokenize.generate_tokens(io.StringIO(f"({expression}\n)").readline)
    return [token.string for token in tokens if token.type == tokenize.COMMENT]
