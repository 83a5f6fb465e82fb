"""Runs the finders over a port, and notes where in the IR each formula is computed."""

from collections import defaultdict
from collections.abc import Container, Iterable, Iterator, Sequence
from typing import NamedTuple

from tree_sitter import Node

from samebits.ir.expressions import Var
from samebits.ir.statements import Block
from samebits.ports.languages.syntax import descendants
from samebits.repair.languages.finders.constants import LooseConstants
from samebits.repair.languages.finders.factors import add_factors
from samebits.repair.languages.finders.floats import FloatFinder
from samebits.repair.languages.finders.integers import IntegerFinder
from samebits.repair.languages.finders.reorderings import Reorderings
from samebits.repair.languages.finders.sites import SourceFormula, SourceSites
from samebits.repair.languages.finders.slots import Slots
from samebits.repair.languages.finders.temporaries import Temporaries, stored_name
from samebits.repair.languages.finders.whole_numbers import WholeNumbers
from samebits.repair.languages.join.joined import Caller, Joined, Root
from samebits.repair.languages.join.listing import Listing
from samebits.repair.languages.join.model import PortModel, is_reached
from samebits.repair.languages.syntax.declarations import Declarations, Definition
from samebits.repair.languages.syntax.files import FUNCTION_NODES, ancestors, enclosing_function
from samebits.repair.languages.syntax.scalars import C_FAMILY, is_float
from samebits.repair.languages.syntax.terms import SELECTIONS
from samebits.repair.model.libraries import Implementation
from samebits.repair.model.sites import Reach
from samebits.repair.model.trees import MODES, MODES_WITH_WIDE_VARIABLES
from samebits.support.errors import BadInput, suggest


class Occurrence(NamedTuple):
    """One place in the IR that computes a formula. A loop that was unrolled has many."""

    formulas: dict[Caller | None, SourceFormula]
    """By the call that leads there, if each has a formula of its own."""
    result: Joined
    operands: list[Joined]


class _Found(NamedTuple):
    """A formula, with the places of its result and its leaves in the walk of a root."""

    formula: SourceFormula
    result: int
    operands: list[int]


class Inventory:
    def __init__(
        self,
        model: PortModel,
        roots: Sequence[tuple[Root, Listing]],
        covered: Container[Block],
        wholes: WholeNumbers,
        libraries: Sequence[Implementation],
        exclude: Iterable[str],
        *,
        by_caller: bool,
        may_retype: bool,
    ) -> None:
        """With `by_caller`, a helper has separate formulas for each place that calls it."""
        self.model, self._by_caller = model, by_caller
        modes = MODES_WITH_WIDE_VARIABLES if model.language in C_FAMILY else MODES
        self.sites = sites = SourceSites(
            model.files[0].label, [], [], [], list(libraries), modes=modes
        )
        self._floats = FloatFinder(sites, model.terms, wholes)
        self._integers = IntegerFinder(sites, model.language, wholes)
        self._left_alone = _excluded(model.declarations, exclude)
        self._known: dict[object, list[_Found]] = {}
        skipped: set[int] = set()
        self._choose_patterns(root for root, _ in roots)
        for root, listing in roots:
            self._add(root, listing, covered, skipped)
        for formula in sites.formulas:
            name = stored_name(formula, model.declarations)
            formula.target = formula.file.words(name) if name else None
        self.constants = LooseConstants(model, sites, self._left_alone).add(self._floats)
        self.reached = reached = self._reached_functions(roots, covered)
        self.entry = self._entry(reached)
        self.slots = Slots(model, sites, self.entry, may_retype=may_retype)
        Temporaries(sites, model.declarations).link(skipped)
        searched = [each for each in reached if each.node not in self._left_alone]
        Reorderings(model, sites, searched).add()
        add_factors(model, sites, searched)

    def _choose_patterns(self, roots: Iterable[Root]) -> None:
        """Find the formulas of each root where the IR knows least, as in a loop's later turns."""
        alike: dict[object, list[list[Joined]]] = defaultdict(list)
        for root in roots:
            if not any(each in self._left_alone for each in ancestors(root.joined.term.node)):
                parts = list(root.joined.walk())
                for caller in self._callers(root):
                    alike[_signature(parts, caller)].append(parts)
        for key, walks in alike.items():
            parts = max(walks, key=lambda walk: sum(isinstance(each.value, Var) for each in walk))
            self._known[key] = list(self._find(parts))

    def _add(
        self, root: Root, listing: Listing, covered: Container[Block], skipped: set[int]
    ) -> None:
        parts = list(root.joined.walk())
        for caller in self._callers(root):
            for formula, result, _ in self._known.get(_signature(parts, caller), ()):
                formula.callers.update([caller] if caller else root.callers)
                if is_reached(parts[result].value, listing, covered):
                    formula.reach = Reach.ROWS
                if not isinstance(parts[result].value, Var):
                    skipped.add(formula.index)

    def _callers(self, root: Root) -> Sequence[Caller | None]:
        return root.callers if self._by_caller and root.callers else [None]

    def _find(self, parts: list[Joined]) -> Iterator[_Found]:
        root = parts[0]
        self._floats.absorbed.clear()
        self._integers.absorbed.clear()
        floats = list(self._floats.formulas(root))
        for formula in (*floats, *self._integers.formulas(root, self._floats.absorbed)):
            assert formula.joined
            leaves = [parts.index(self.sites.leaves[leaf].joined) for leaf in formula.leaves]
            yield _Found(formula, parts.index(formula.joined), leaves)

    def occurrences(self, roots: Iterable[Root]) -> Iterator[Occurrence]:
        """In this port, or in an edited one. A float's come before an integer's in one place."""
        for root in roots:
            parts = list(root.joined.walk())
            for part in parts:
                is_selection = part.op in SELECTIONS and is_float(part.scalar)
                has_values = all(each.value is not None for each in part.parts)
                if is_selection and has_values and isinstance(part.value, Var):
                    yield Occurrence({}, part, list(part.parts))
            by_number = defaultdict[int, dict[Caller | None, _Found]](dict)
            for caller in self._callers(root):
                for number, found in enumerate(self._known.get(_signature(parts, caller), ())):
                    by_number[number][caller] = found
            for by_caller in by_number.values():
                _, result, operands = next(iter(by_caller.values()))
                formulas = {caller: each.formula for caller, each in by_caller.items()}
                if isinstance(parts[result].value, Var):
                    yield Occurrence(formulas, parts[result], [parts[each] for each in operands])

    @property
    def has_shared_helpers(self) -> bool:
        """Whether `by_caller` would give the search anything more."""
        return any(
            len(each.callers) > 1 and each.reach is Reach.ROWS for each in self.sites.formulas
        )

    def _reached_functions(
        self, roots: Sequence[tuple[Root, Listing]], covered: Container[Block]
    ) -> list[Definition]:
        model, nodes = self.model, dict[Node, None]()
        places = {
            statement.at: None
            for listing in model.listings
            for statement, block in listing.block_of.items()
            if block in covered
        }
        for file, offset in filter(None, map(model.locate, places)):
            token = file.tree.root.descendant_for_byte_range(offset, offset + 1)
            nodes |= dict.fromkeys(
                each for each in (ancestors(token) if token else ()) if each.type in FUNCTION_NODES
            )
        for root, _ in roots:
            nodes |= dict.fromkeys(
                filter(None, (enclosing_function(each.node) for each in root.callers))
            )
        definitions = model.declarations.definitions
        return [definitions[each] for each in nodes if each in definitions]

    def _entry(self, reached: Sequence[Definition]) -> Definition | None:
        name = self.model.port.name.replace("::", ".").rpartition(".")[2].rpartition(":")[2]
        named = self.model.declarations.functions.get(name, [])
        return next((each for each in named if each in reached), next(iter(named), None))


def _signature(parts: Sequence[Joined], caller: Caller | None) -> object:
    """Equal for the same text with the same types, wherever the IR has it."""
    places = [(each.term.file.place(each.term.node), each.op, each.scalar) for each in parts]
    return caller and caller.file.place(caller.node), *places


def _excluded(declarations: Declarations, names: Iterable[str]) -> set[Node]:
    """The functions of these names, and those that they call: a change there would change them."""
    pending, functions = list(names), declarations.functions
    for name in pending:
        if not functions.get(name):
            known = filter(None, functions)
            raise BadInput(f"the port has no function {name!r} to exclude", suggest(name, known))
        words = {
            each.file.source(node) for each in functions[name] for node in descendants(each.node)
        }
        pending += sorted(each for each in words - set(pending) if functions.get(each))
    return {each.node for name in pending for each in functions[name]}
