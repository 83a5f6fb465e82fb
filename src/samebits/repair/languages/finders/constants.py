"""Loose constants: the floats that stand in no formula, such as `const K = 0.1` or `g(x, 0.1)`.

Compilers fold and copy these so freely that the IR does not say where one came from. So they are
known by their values: each becomes a formula that runs once, at start-up, and stands wherever the
IR has a constant of that value. Two places that spell the same value are therefore one site.
"""

import struct
from collections.abc import Container, Iterator

from tree_sitter import Node

from samebits.bits import WordType, f32
from samebits.ir.expressions import Const, walk
from samebits.ir.statements import inputs
from samebits.ports.languages.source_port import Language
from samebits.repair.languages.finders.floats import FloatFinder
from samebits.repair.languages.finders.sites import SourceFormula, SourceSites
from samebits.repair.languages.join.constants import fold, number_of
from samebits.repair.languages.join.joined import Joined
from samebits.repair.languages.join.model import PortModel
from samebits.repair.languages.syntax.files import PortFile, ancestors
from samebits.repair.languages.syntax.scalars import is_float, scalar_of
from samebits.repair.languages.syntax.terms import CAST, OPAQUE
from samebits.repair.model.sites import FormulaRole, Reach

LIST_NODES = (
    "initializer_list", "array_expression", "array", "array_initializer", "initializer_expression",
)  # fmt: skip
_LONGEST_TABLE_OF_SITES = 32
"""A table of coefficients is shorter. A longer one is data, where no single entry is at fault."""


class LooseConstants:
    def __init__(self, model: PortModel, sites: SourceSites, left_alone: Container[Node]) -> None:
        self._model, self._sites, self._left_alone = model, sites, left_alone
        self._taken = {
            each.term.node
            for formula in sites.formulas
            for each in formula.subtrees.values()
            if each.op != OPAQUE
        }
        in_formulas = (each for each in sites.formulas if not each.role.is_discrete)
        leaves = (sites.leaves[leaf].joined for each in in_formulas for leaf in each.leaves)
        self._read = _constants_in(leaves)
        """The constants that some float formula reads."""
        self._in_code = self._read | {
            number_of(each, scalar)
            for listing in model.listings
            for statement in listing.block_of
            for part in inputs(statement)
            for each in walk(part)
            if isinstance(each, Const) and (scalar := scalar_of(each.type)) and is_float(scalar)
        }
        self._spelled: dict[float, list[Joined]] = {}
        self._formulas: dict[float, SourceFormula] = {}

    def add(self, finder: FloatFinder) -> dict[float, SourceFormula]:
        """Gives the formulas by their values, each after those that it reads."""
        bodies = [(each.file, each.expression) for each in self._model.declarations.macros.values()]
        for file, root in [*((each, each.tree.root) for each in self._model.files), *bodies]:
            for value, joined in self._within(file, root) if root else ():
                self._spelled.setdefault(value, []).append(joined)
        for value, (joined, *_) in self._spelled.items():
            # Any whole number may be in the code by chance.
            if value in self._read or (
                not value.is_integer() and self._is_present(value, joined.scalar)
            ):
                self._add(value, finder)
        return self._formulas

    def _add(self, value: float, finder: FloatFinder) -> None:
        if abs(value) in (0, 1) or not (spelled := self._spelled.get(value)):
            return
        self._spelled[value] = []
        for other in _constants_in(spelled[0].walk()):
            self._add(other, finder)
        formula = self._formulas[value] = finder.formula(spelled[0], FormulaRole.STORED)
        formula.reach, formula.is_named_constant, formula.twins = Reach.START_UP, True, spelled[1:]

    def _is_present(self, value: float, scalar: WordType) -> bool:
        word = struct.pack("<f" if scalar == "f32" else "<d", value)
        return value in self._in_code or any(
            word in each for each in self._model.program.memory.values()
        )

    def _within(self, file: PortFile, root: Node) -> Iterator[tuple[float, Joined]]:
        pending = [root]
        while pending:
            node = pending.pop()
            is_data = node.type in LIST_NODES and node.named_child_count > _LONGEST_TABLE_OF_SITES
            if is_data or node in self._left_alone:
                continue
            term = self._model.terms.of(file, node)
            is_open = term.node == node and term.op != OPAQUE and node not in self._taken
            if is_open and (found := self._folded(file, node)):
                yield found
            else:
                pending += node.named_children[::-1]

    def _folded(self, file: PortFile, node: Node) -> tuple[float, Joined] | None:
        """Where no declaration gives the type, it is the one in which the IR has the value."""
        terms, declared = self._model.terms, self._declared(file, node)
        term = terms.of(file, node)
        options: list[tuple[float, Joined]] = []
        wanted: WordType
        for wanted in (declared,) if declared else ("f32", "f64"):
            found = fold(terms, term, wanted)
            if found is None or not is_float(found.joined.scalar) or not is_float(wanted):
                return None
            options.append((found.number, found.joined))
            narrows = wanted == "f32" != found.joined.scalar
            if narrows and self._model.language is not Language.RUST:
                narrowed = f32(found.number), Joined(term, CAST, "f32", None, (found.joined,))
                options[0 if declared else 1 :] = [narrowed]
        present = (each for each in options if self._is_present(each[0], each[1].scalar))
        return next(present, options[0])

    def _declared(self, file: PortFile, node: Node) -> WordType | None:
        declarations = self._model.declarations
        for each in (node, *ancestors(node)):
            if declaration := declarations.by_value.get(each):
                return declarations.scalar_in(file, declaration.type_node)
            if each.parent is None or each.parent.type not in (
                *LIST_NODES,
                "parenthesized_expression",
            ):
                break
        return None


def _constants_in(parts: Iterator[Joined]) -> set[float]:
    return {
        number_of(each.value, each.scalar)
        for each in parts
        if isinstance(each.value, Const) and is_float(each.scalar)
    }
