"""Where values go, as the first traces showed it."""

from collections import defaultdict
from typing import NamedTuple

from samebits.repair.model.sites import Formula, FormulaRole, Reach, Sites
from samebits.repair.model.trees import LEAF, LITERAL, can_round, is_reciprocal, refs, walk
from samebits.repair.tape.recorder import TraceRecorder


class SharedWidth(NamedTuple):
    """A variable, whose one declared type would decide the widths of all these."""

    writers: list[int]
    """The formulas that assign it."""
    readers: dict[int, frozenset[int]]
    """The formulas that compute with it, each with the leaves that hold it."""


class DataFlow:
    def __init__(self, sites: Sites, recorder: TraceRecorder) -> None:
        self.sites = sites
        self.sources = {leaf: frozenset(found) for leaf, found in recorder.sources.items()}
        """By leaf, the formulas whose results it has held."""
        live, pinned = recorder.start_up_formulas()
        self.unreached = [each for each in sites.formulas if each.reach is Reach.NEVER]
        self.movable = [
            each
            for each in sites.formulas
            if (each.reach is Reach.ROWS or each.index in live) and each.index not in pinned
            if not each.role.is_discrete
        ]
        """The float formulas that the rows can say something about."""
        self.styled = [
            each for each in self.movable if each.reach is Reach.ROWS or each.is_named_constant
        ] + self.unreached
        """What "everything" covers. Tables built at start-up are rounded where they are read."""
        self.foreign = recorder.foreign | self._unrounded_leaves()
        """The leaves whose values no styled formula rounds."""
        self.large_integers = {
            index
            for index, leaf in enumerate(sites.leaves)
            if leaf.is_unbounded and index not in self.sources
        }
        """The leaves that may hold an integer which is no binary32, if not on these rows."""
        self.literals = sorted({ref for each in self.movable for ref in refs(each.tree, LITERAL)})

        self.readers: dict[int, list[tuple[Formula, int]]] = defaultdict(list)
        """By formula, those that compute with its result, each with the leaf that holds it."""
        self.passers: dict[int, list[int]] = defaultdict(list)
        """By formula, those that take its result as it is."""
        for formula in self.movable:
            if formula.tree.op == LEAF:
                for source in self.sources.get(int(formula.tree.ref), ()):
                    self.passers[source].append(formula.index)
                continue
            for leaf in refs(formula.tree, LEAF):
                for source in sorted(self.producers(leaf)):
                    self.readers[source].append((formula, leaf))
        assigned = self._assigned_variables()
        self.variables = assigned + [
            each for each in self._named_variables() if each not in assigned
        ]
        self.divisors = self._shared_divisors()
        """For each variable that several formulas divide by: those, with its leaves in each."""

    def producers(self, leaf: int) -> set[int]:
        """The formulas that compute what a leaf holds, seen through those that only pass it on."""
        found: set[int] = set()
        pending, seen = [leaf], {leaf}
        for each in pending:
            for source in self.sources.get(each, ()):
                tree = self.sites.formulas[source].tree
                if tree.op != LEAF or tree.ref in self.foreign:
                    found.add(source)
                elif tree.ref not in seen:
                    seen.add(int(tree.ref))
                    pending.append(int(tree.ref))
        return found

    def is_named_constant(self, leaf: int) -> bool:
        producers = [self.sites.formulas[index] for index in self.producers(leaf)]
        return bool(producers) and all(
            each.is_named_constant and each.role is FormulaRole.STORED for each in producers
        )

    def _shared_divisors(self) -> list[dict[int, set[int]]]:
        by_name: dict[object, dict[int, set[int]]] = defaultdict(lambda: defaultdict(set))
        for formula in self.movable:
            for node in walk(formula.tree):
                if node.op == "/" and not is_reciprocal(node) and node.args[1].op == LEAF:
                    leaf = int(node.args[1].ref)
                    by_name[formula.scope, self.sites.leaves[leaf].text][formula.index].add(leaf)
        return [dict(each) for each in by_name.values() if len(each) > 1]

    def _unrounded_leaves(self) -> set[int]:
        leaves, styled = self.sites.leaves, {each.index for each in self.styled}
        found = {leaf for leaf, sources in self.sources.items() if not sources <= styled}
        found |= {index for index, leaf in enumerate(leaves) if leaf.is_library_result}
        # Where no row went, any global may be wide.
        unreached = (leaf for each in self.unreached for leaf in each.leaves)
        return found | {leaf for leaf in unreached if leaves[leaf].is_global}

    def _assigned_variables(self) -> list[SharedWidth]:
        """Following the values from the formulas that assign each."""
        groups: dict[object, list[int]] = defaultdict(list)
        for formula in self.movable:
            if formula.index in self.readers and can_round(formula.tree):
                groups[formula.scope, formula.target or formula.index].append(formula.index)
        variables = []
        for writers in groups.values():
            readers: dict[int, frozenset[int]] = defaultdict(frozenset)
            for writer in writers:
                for reader, leaf in self.readers[writer]:
                    readers[reader.index] |= {leaf}
            variables.append(SharedWidth(writers, dict(readers)))
        return variables

    def _named_variables(self) -> list[SharedWidth]:
        """By name, since a parameter or a copy may be a double while its source is not."""
        named: dict[object, SharedWidth] = defaultdict(lambda: SharedWidth([], {}))
        rounding = [each for each in self.movable if can_round(each.tree)]
        for formula in rounding:
            for leaf in refs(formula.tree, LEAF) if formula.tree.args else ():
                if name := self.sites.leaves[leaf].variable:
                    readers = named[formula.scope, name].readers
                    readers[formula.index] = readers.get(formula.index, frozenset()) | {leaf}
        for formula in rounding:
            if (formula.scope, formula.target) in named:
                named[formula.scope, formula.target].writers.append(formula.index)
        return [each for each in named.values() if len(each.readers) > 1]
