"""Whatever the search may propose must, once printed and built, give what its traces gave."""

import random

import numpy as np

from samebits import check
from samebits.compare.equality import Equality
from samebits.ports.loading import load_port
from samebits.repair.budget import Budget
from samebits.repair.languages.subject import SourceSubject
from samebits.repair.model.platforms import ANY_PLATFORM
from samebits.repair.model.sites import FormulaRole
from samebits.repair.model.trees import MODES
from samebits.repair.search.integer_edits import integer_edits
from samebits.repair.search.refinement import Refiner
from samebits.repair.search.row_split import RowSplit


class Proposals:
    def __init__(self, spec, samples, *, by_caller=False):
        port, budget = load_port(spec), Budget(None)
        subject = SourceSubject(port, (), samples.inputs, budget, by_caller=by_caller)
        split = RowSplit(check(port, samples).evidence.ulps > 0)
        self.refiner = Refiner(subject, samples, split, Equality(), budget, None, ANY_PLATFORM)
        self.space, self.samples = self.refiner.space, samples.take(split.working)

    def candidate(self, seed, mode=None):
        """A style, a few moves from it, and an edit of one integer formula."""
        choose, space, sites = random.Random(seed), self.space, self.space.sites
        candidate = space.styler.candidate(sites.written, choose.choice(space.styler.styles))
        for _ in range(choose.randint(1, 6)):
            thorough = choose.random() < 0.3
            around = space.moves.around(candidate, space.rows, [], thorough=thorough)
            candidate = around.candidate(choose.randrange(len(around.batch)))
        integers = [each for each in sites.formulas if each.role is FormulaRole.INTEGER]
        for formula in choose.sample(integers, min(len(integers), 1)):
            edits = list(integer_edits(formula, formula.tree, sites))
            candidate = candidate.with_trees({formula.index: choose.choice(edits)})
        return candidate._replace(mode=choose.choice(MODES) if mode is None else mode)

    def compare(self, candidate):
        """The new text, and how many rows it gives otherwise than the traces do."""
        revision, evaluator = self.refiner.draft(candidate).revision, self.space.evaluator
        traced = evaluator.narrowed(evaluator.outputs(candidate, self.space.rows))
        got = check(revision.build(), self.samples).evidence.got
        built = evaluator.narrowed(np.stack([each.astype(float) for each in got.values()], 1))
        differs = (built != traced) & ~(np.isnan(built) & np.isnan(traced))
        return revision.texts[0][1], int(differs.any(1).sum())
