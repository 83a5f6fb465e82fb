"""The search runs on any subject. This one's language is postfix, with `!` to round to binary32."""

import ast
import operator
from contextlib import nullcontext
from pathlib import Path
from types import SimpleNamespace

import numpy as np

import samebits.repair
from samebits import check, f32
from samebits.captures.table import Samples
from samebits.compare.equality import Equality
from samebits.ports.python import PythonPort
from samebits.repair.budget import Budget
from samebits.repair.explainer import search_subject
from samebits.repair.model.sites import (
    Formula,
    FormulaRole,
    LeafSite,
    LiteralSite,
    Position,
    Reach,
    Sites,
)
from samebits.repair.model.trees import FUSED, LEAF, LITERAL, NUMBER, SINGLE, Tree
from samebits.repair.tape.recorder import Recorded

OPERATORS = {"+": operator.add, "-": operator.sub, "*": operator.mul, "/": operator.truediv}


def build(text):
    def port(x, y):
        stack = []
        for word in text.split():
            if word in OPERATORS:
                stack[-2:] = [OPERATORS[word](*stack[-2:])]
            else:
                stack.append(f32(stack.pop()) if word == "!" else eval(word, {"x": x, "y": y}))
        return stack[0]

    return PythonPort(port)


class Postfix:
    steps_per_row = 10

    def __init__(self, text):
        self.filename, self.label, self.text = "port.rpn", "port.rpn", text
        leaves, literals, stack = [], [], []
        for column, word in enumerate(text.split(), 1):
            position = Position(self.label, 1, column)
            if word in OPERATORS:
                stack[-2:] = [Tree(word, tuple(stack[-2:]))]
            elif word.isalpha():
                stack.append(Tree(LEAF, ref=len(leaves)))
                leaves.append(LeafSite(text=word, position=position, variable=word))
            else:
                stack.append(Tree(LITERAL, ref=len(literals)))
                literals.append(LiteralSite(text=word, position=position, value=float(word)))
        formula = Formula(
            index=0,
            position=Position(self.label, 1, 1),
            role=FormulaRole.STORED,
            tree=stack[0],
            leaves=list(range(len(leaves))),
            reach=Reach.ROWS,
        )
        self.sites = Sites(self.label, [formula], leaves, literals, [])

    def tracer(self, recorder, outputs):
        def run(row):
            own = tuple(float(row[leaf.text][0]) for leaf in self.sites.leaves)
            value, operands = recorder.evaluate(0, own)
            recorder.record_formula(made := Recorded(), 0, operands, value, False)
            return [made]

        return SimpleNamespace(run=run, running=nullcontext)

    def quote(self, formula, node, candidate, observed):
        words = [self.quote(formula, arg, candidate, observed) for arg in node.args]
        if node.op == LEAF:
            words.append(self.sites.leaves[node.ref].text)
        elif node.op in (LITERAL, NUMBER):
            words.append(repr(candidate.values[node.ref] if node.op == LITERAL else node.ref))
        else:
            words.append(node.op)
        is_rounded = node.width == SINGLE and node in observed.inexact[0]
        return " ".join([*words, "!"] if is_rounded and node.width != FUSED else words)

    def rewrite(self, candidate, observed):
        text = self.quote(self.sites.formulas[0], candidate.trees[0], candidate, observed)
        return SimpleNamespace(
            texts=[(self, text)], build=lambda: build(text), load_as_written=lambda: build(text)
        )


def test_a_port_in_another_language_is_repaired():
    x, y = np.random.default_rng(0).uniform(1, 9, (2, 300)).astype(np.float32)
    samples = Samples({"x": x, "y": y}, {"result": x * np.float32(1 / 3) + (y * y + x)})
    text = "x 0.33333 * y y * + x +"
    before = check(build(text), samples)
    explanation = search_subject(lambda rows: Postfix(text), before, Equality(), None, Budget(None))
    assert explanation.repaired
    assert [each.kind for each in explanation.findings] == ["precision", "constant", "order"]
    assert explanation.source == "x 0.3333333333333333 ! * ! y y * ! x + ! + !"


def test_only_the_python_subject_and_fit_know_python_s_syntax():
    package = Path(samebits.repair.__file__).parent
    importers = {
        path.relative_to(package).parts[0]
        for path in package.rglob("*.py")
        for node in ast.walk(ast.parse(path.read_text()))
        if isinstance(node, ast.Import | ast.ImportFrom)
        if "ast" in [getattr(node, "module", None), *(alias.name for alias in node.names)]
    }
    assert importers == {"python", "fit"}
