"""Where values go, as the first traces showed it."""

from collections import defaultdict

from samebits.repair.sites.formulas import Formula, Role, Sites
from samebits.repair.sites.trees import LEAF, LITERAL, refs
from samebits.repair.tape.recorder import Recorder


class Flow:
    def __init__(self, sites: Sites, recorder: Recorder) -> None:
        self.sites = sites
        self.sources = {leaf: frozenset(found) for leaf, found in recorder.sources.items()}
        on_import = recorder.tape.on_import
        live, pinned = on_import.upstream(on_import.used), on_import.upstream(on_import.looked_at)
        self.unreached = [
            each for each in sites.formulas if not each.types and not each.at_run_time
        ]
        self.movable = [
            each
            for each in sites.formulas
            if (each.at_run_time or each.index in live) and each.index not in pinned
        ]
        """The formulas that the rows can say something about."""
        self.styled = [each for each in self.movable if each.at_run_time or each.is_named_constant]
        """What "everything" covers. Tables built on import are rounded where they are read."""
        self.styled += self.unreached
        styled = {each.index for each in self.styled}
        self.foreign = set(recorder.foreign)
        """The leaves whose values no styled formula rounds."""
        self.foreign |= {leaf for leaf, found in self.sources.items() if not found <= styled}
        self.foreign |= {index for index, leaf in enumerate(sites.leaves) if leaf.is_library_result}
        self.foreign |= {
            leaf for each in self.unreached for leaf in each.leaves if self._may_be_wide(leaf, each)
        }
        self.literals = sorted(
            {index for each in self.movable for index in refs(each.tree, LITERAL)}
        )
        self.readers: dict[int, list[tuple[Formula, int]]] = defaultdict(list)
        """By formula, those that compute with its result, each with the leaf that holds it."""
        self.passers: dict[int, list[int]] = defaultdict(list)
        """By formula, those that take its result as it is."""
        for formula in self.movable:
            for source in (
                self.sources.get(int(formula.tree.ref), ()) if formula.tree.op == LEAF else ()
            ):
                self.passers[source].append(formula.index)
            for leaf in refs(formula.tree, LEAF):
                for source in sorted(self.producers(leaf)) if formula.tree.op != LEAF else ():
                    self.readers[source].append((formula, leaf))

    def _may_be_wide(self, leaf: int, formula: Formula) -> bool:
        """Where no row went, anything from the module's level may be."""
        node = self.sites.leaves[leaf].node
        return getattr(getattr(node, "value", node), "id", None) in formula.module.namespace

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
            each.is_named_constant and each.role is Role.STORED for each in producers
        )
