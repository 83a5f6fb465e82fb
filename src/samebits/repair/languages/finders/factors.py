"""Fixed-point constants that stand in no formula, such as the `6553` of `fixed_mul(x, 6553)`.

The IR has no variable for such an argument. So, like a draw, it is searched by editing the text.
"""

from collections.abc import Iterator, Sequence
from itertools import islice

from tree_sitter import Node

from samebits.ports.languages.syntax import descendants, parts_of
from samebits.repair.languages.finders.sites import SourceFormula, SourceSites, Splice
from samebits.repair.languages.join.constants import fold
from samebits.repair.languages.join.model import PortModel
from samebits.repair.languages.syntax.declarations import Definition
from samebits.repair.languages.syntax.files import PortFile, holds, unbracketed
from samebits.repair.languages.syntax.terms import CALL_NODES, NUMBER_NODES, call_parts, plus
from samebits.repair.model.integers import DIVIDE_TOWARD_ZERO, SMALLEST_SCALED_CONSTANT
from samebits.repair.model.sites import ONE_LESS, ONE_MORE, FormulaRole
from samebits.repair.model.trees import Tree, walk

_MOST_FACTORS = 8
"""Each costs two translations."""
_WRAPPERS = ("initializer_list", "argument_list", "arguments", "field_initializer")


def add_factors(model: PortModel, sites: SourceSites, reached: Sequence[Definition]) -> None:
    def is_scaled(file: PortFile, node: Node) -> bool:
        found = fold(model.terms, model.terms.of(file, node), "i64")
        return bool(
            found and found.number % 1 == 0 and abs(found.number) >= SMALLEST_SCALED_CONSTANT
        )

    products = [each for each in sites.formulas if _has(each, "*")]
    places = [*_passed(reached, products)]
    if any(_has(each, ">>", "//", DIVIDE_TOWARD_ZERO) for each in products):
        places += _wrapped(model.files)
    for file, node in islice(
        (each for each in dict.fromkeys(places) if is_scaled(*each)), _MOST_FACTORS
    ):
        splices = {
            Tree(op): [Splice(node.start_byte, node.end_byte, (plus(file.source(node), step),))]
            for op, step in ((ONE_MORE, 1), (ONE_LESS, -1))
        }
        sites.add_edited(file, node, FormulaRole.FACTOR, splices)


def _has(formula: SourceFormula, *ops: str) -> bool:
    return formula.role is FormulaRole.INTEGER and any(n.op in ops for n in walk(formula.tree))


def _passed(
    reached: Sequence[Definition], products: Sequence[SourceFormula]
) -> Iterator[tuple[PortFile, Node]]:
    """The arguments of the functions that multiply."""
    multiplying = {
        function.title
        for function in reached
        if any(each.file is function.file and holds(function.node, each.node) for each in products)
    }
    for function in reached:
        for call in (each for each in descendants(function.node) if each.type in CALL_NODES):
            _, name, arguments = call_parts(call)
            if name and function.file.source(name) in multiplying:
                yield from ((function.file, each) for each in arguments)


def _wrapped(files: Sequence[PortFile]) -> Iterator[tuple[PortFile, Node]]:
    """The numbers of `Fixed{409}`, `new Fixed(409)` and `Fixed { raw: 409 }`."""
    for file in files:
        for node in (each for each in descendants(file.tree.root) if each.type in _WRAPPERS):
            parts = parts_of(node)[node.type == "field_initializer" :]
            is_construction = node.parent and (
                node.parent.type not in CALL_NODES or file.source(node.parent)[0].isupper()
            )
            if len(parts) == 1 and is_construction and unbracketed(parts[0]).type in NUMBER_NODES:
                yield file, parts[0]
