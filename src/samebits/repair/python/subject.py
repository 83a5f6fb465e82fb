"""A Python port, as the search's subject."""

import ast
from collections.abc import Iterable, Sequence

from samebits.captures.table import Columns
from samebits.ports.source import PortSource
from samebits.repair.budget import Budget
from samebits.repair.model.libraries import Implementation
from samebits.repair.model.sites import Formula
from samebits.repair.model.trees import Candidate, Tree
from samebits.repair.python.formula_finder import find_sites
from samebits.repair.python.revision import PythonRevision
from samebits.repair.python.rewriter import SourceRewriter
from samebits.repair.python.survey import survey
from samebits.repair.python.tracer import PythonTracer
from samebits.repair.subject import Observed
from samebits.repair.tape.recorder import TraceRecorder
from samebits.support.errors import BadInput, suggest


class PythonSubject:
    def __init__(
        self,
        source: PortSource,
        exclude: Iterable[str],
        inputs: Columns,
        budget: Budget,
        libraries: Sequence[Implementation],
    ) -> None:
        """The port is run on `inputs`, to learn its types."""
        left_alone = _excluded_definitions(source, exclude)
        seen = survey(source, left_alone, inputs, budget)
        self.sites = find_sites(source, left_alone, seen, libraries)
        self.steps_per_row = seen.observations_per_row

    def tracer(self, recorder: TraceRecorder, outputs: Sequence[str]) -> PythonTracer:
        return PythonTracer(self.sites, recorder, outputs)

    def rewrite(self, candidate: Candidate, observed: Observed) -> PythonRevision:
        texts = SourceRewriter(self.sites, candidate, observed).texts()
        return PythonRevision(self.sites.source, texts)

    def quote(self, formula: Formula, node: Tree, candidate: Candidate, observed: Observed) -> str:
        return SourceRewriter(self.sites, candidate, observed).quote(formula.index, node)


def _excluded_definitions(source: PortSource, names: Iterable[str]) -> frozenset[ast.AST]:
    """The functions of these names, and those that they call: a change there would change them."""
    nodes = (node for module in source.modules for node in ast.walk(module.tree))
    definitions = [node for node in nodes if isinstance(node, ast.FunctionDef)]
    known = {node.name for node in definitions}
    pending = list(names)
    for name in pending:
        if name not in known:
            raise BadInput(f"the port has no function {name!r} to exclude", suggest(name, known))
        parts = [part for each in definitions if each.name == name for part in ast.walk(each)]
        mentioned = {part.id for part in parts if isinstance(part, ast.Name)}
        mentioned |= {part.attr for part in parts if isinstance(part, ast.Attribute)}
        pending.extend(sorted(mentioned & known - set(pending)))
    return frozenset(node for node in definitions if node.name in pending)
