"""Fixed-point constants that stand in no formula, such as the `6553` of `fixed_mul(x, 6553)`.

The IR has no variable for such an argument. So, like a draw, it is searched by editing the text.
"""

import re
from collections.abc import Iterator, Sequence
from itertools import islice

from tree_sitter import Node

from samebits.ports.languages.syntax import descendants
from samebits.repair.languages.finders.sites import SourceSites, Splice
from samebits.repair.languages.join.constants import fixed_number
from samebits.repair.languages.join.model import PortModel
from samebits.repair.languages.syntax.declarations import Definition
from samebits.repair.languages.syntax.files import PortFile, holds
from samebits.repair.languages.syntax.terms import CALL_NODES, NUMBER_NODES, call_parts, plus
from samebits.repair.model.integers import SMALLEST_SCALED_CONSTANT, scaled_products
from samebits.repair.model.sites import ONE_LESS, ONE_MORE, FormulaRole
from samebits.repair.model.trees import Tree

_MOST_FACTORS = 8
"""Each costs two translations."""
_CONSTRUCTION = re.compile(r"(\w+)(?: \w+)?(?: =)? ?[({] ?(?:\w+: )?$")
_Product = tuple[Definition, list[str]]
"""A function that scales a product, and the names that it multiplies."""


def add_factors(model: PortModel, sites: SourceSites, reached: Sequence[Definition]) -> None:
    def is_scaled(file: PortFile, node: Node) -> bool:
        number = fixed_number(model.terms, model.terms.of(file, node), "i64") or 0
        return number % 1 == 0 and abs(number) >= SMALLEST_SCALED_CONSTANT

    products = [
        (function, [sites.leaves[int(each.ref)].text for each in operands])
        for function in reached
        for formula in sites.formulas
        if formula.file is function.file and holds(function.node, formula.node)
        if formula.role is FormulaRole.INTEGER
        for operands in scaled_products(formula.tree)
    ]
    places = [*_passed(reached, products), *_wrapped(model.files, products)]
    for file, node in islice(
        (each for each in dict.fromkeys(places) if is_scaled(*each)), _MOST_FACTORS
    ):
        splices = {
            Tree(op): [Splice(node.start_byte, node.end_byte, (plus(file.source(node), step),))]
            for op, step in ((ONE_MORE, 1), (ONE_LESS, -1))
        }
        sites.add_edited(file, node, FormulaRole.FACTOR, splices)


def _passed(
    reached: Sequence[Definition], products: Sequence[_Product]
) -> Iterator[tuple[PortFile, Node]]:
    """The arguments that a function multiplies by."""
    factors = {
        (function.title, place)
        for function, operands in products
        for place, parameter in enumerate(function.parameters)
        if function.file.source(parameter.name) in operands
    }
    for function in reached:
        for call in (each for each in descendants(function.node) if each.type in CALL_NODES):
            _, name, arguments = call_parts(call)
            for place, argument in enumerate(arguments):
                if name and (function.file.source(name), place) in factors:
                    yield function.file, argument


def _wrapped(
    files: Sequence[PortFile], products: Sequence[_Product]
) -> Iterator[tuple[PortFile, Node]]:
    """The numbers of `Fixed{409}`, `new Fixed(409)` and `Fixed { raw: 409 }`.

    Such a type is known by a function that names it, and multiplies one field of two values.
    """
    types = {
        word
        for function, operands in products
        if len(set(operands)) == 2 and len({each.rpartition(".")[2] for each in operands}) == 1
        for word in re.findall(r"\b[A-Z]\w*", function.file.source(function.node))
    }
    for file in files if types else ():
        for node in descendants(file.tree.root):
            if node.type in NUMBER_NODES:
                before = file.between(file.line_start(node.start_byte), node.start_byte)
                if (found := _CONSTRUCTION.search(before)) and found[1] in types:
                    yield file, node
