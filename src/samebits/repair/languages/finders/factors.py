"""Fixed-point constants that stand in no formula, such as the `6553` of `fixed_mul(x, 6553)`.

The IR has no variable for such an argument. So, like a draw, it is searched by editing the text.
"""

from collections.abc import Sequence

from samebits.ports.languages.syntax import descendants
from samebits.repair.languages.finders.sites import SourceSites, Splice
from samebits.repair.languages.join.constants import fold
from samebits.repair.languages.join.model import PortModel
from samebits.repair.languages.syntax.declarations import Definition
from samebits.repair.languages.syntax.files import holds
from samebits.repair.languages.syntax.terms import CALL_NODES, call_parts, plus
from samebits.repair.model.integers import SMALLEST_SCALED_CONSTANT
from samebits.repair.model.sites import ONE_LESS, ONE_MORE, FormulaRole
from samebits.repair.model.trees import Tree, walk


def add_factors(model: PortModel, sites: SourceSites, reached: Sequence[Definition]) -> None:
    products = [
        each
        for each in sites.formulas
        if each.role is FormulaRole.INTEGER and any(node.op == "*" for node in walk(each.tree))
    ]
    multiplying = {
        function.title
        for function in reached
        if any(each.file is function.file and holds(function.node, each.node) for each in products)
    }
    for function in reached:
        file = function.file
        for call in (each for each in descendants(function.node) if each.type in CALL_NODES):
            _, name, arguments = call_parts(call)
            for node in arguments if name and file.source(name) in multiplying else ():
                found = fold(model.terms, model.terms.of(file, node), "i64")
                if (
                    found
                    and found.number % 1 == 0
                    and abs(found.number) >= SMALLEST_SCALED_CONSTANT
                ):
                    start, end, text = node.start_byte, node.end_byte, file.source(node)
                    splices = {
                        Tree(op): [Splice(start, end, (plus(text, step),))]
                        for op, step in ((ONE_MORE, 1), (ONE_LESS, -1))
                    }
                    sites.add_edited(file, node, FormulaRole.FACTOR, splices)
