"""A port's named constants and literals, and the port with other values in their places."""

from collections import defaultdict
from collections.abc import Iterator, Mapping
from typing import NamedTuple

from tree_sitter import Node

from samebits.bits import WordType
from samebits.ports.languages.source_port import SourcePort
from samebits.repair.languages.finders.inventory import Inventory
from samebits.repair.languages.finders.sites import Splice
from samebits.repair.languages.join.constants import fold
from samebits.repair.languages.rewrite.additions import Additions
from samebits.repair.languages.rewrite.code import Binding
from samebits.repair.languages.rewrite.editor import Editor, splice_edit
from samebits.repair.languages.rewrite.literals import float_literal
from samebits.repair.languages.syntax.files import PortFile, holds
from samebits.repair.languages.syntax.scalars import SCRIPTS, is_float
from samebits.repair.languages.syntax.terms import CONSTANT, NUMBER_NODES
from samebits.repair.model.sites import Reach
from samebits.repair.model.trees import LITERAL, SINGLE, walk


class Spelling(NamedTuple):
    """One place where the text has a number."""

    file: PortFile
    node: Node
    scalar: WordType
    value: float


class PortNumbers:
    def __init__(self, inventory: Inventory) -> None:
        self._inventory, self._model = inventory, inventory.model
        self.named = dict(self._named_constants())
        self.literals: dict[float, list[Spelling]] = defaultdict(list)
        """By value. A helper's literal is left out if the entry function has an equal one."""
        entry = inventory.entry
        own = [
            each
            for each in self._literals()
            if not any(holds(named.node, each.node) for named in self.named.values())
        ]
        self.in_entry = {
            each.value: None
            for each in own
            if entry and each.file is entry.file and holds(entry.node, each.node)
        }
        for each in own:
            if each.value not in self.in_entry or (entry and holds(entry.node, each.node)):
                self.literals[each.value].append(each)

    def _literals(self) -> Iterator[Spelling]:
        sites, seen = self._inventory.sites, set[Node]()
        for formula in sites.formulas:
            for node in () if formula.role.is_discrete else walk(formula.tree):
                if node.op == LITERAL:
                    term = sites.literals[int(node.ref)].joined.term
                    is_single = node.width == SINGLE and self._model.language not in SCRIPTS
                    if term.node not in seen and any(
                        each.type in NUMBER_NODES for each in (term.node, *term.node.children)
                    ):
                        seen.add(term.node)
                        scalar: WordType = "f32" if is_single else "f64"
                        yield Spelling(term.file, term.node, scalar, float(term.value))

    def _named_constants(self) -> Iterator[tuple[str, Spelling]]:
        """Those that a float formula reads, and those that define them in turn."""
        sites, terms = self._inventory.sites, self._model.terms
        floats = (each for each in sites.formulas if not each.role.is_discrete)
        reached = (each for each in floats if each.reach is not Reach.NEVER)
        for joined in (sites.leaves[leaf].joined for each in reached for leaf in each.leaves):
            term = joined.term
            macro = terms.macro_of(term)
            declaration = terms.declarations.resolve(term.file, term.node)
            if macro and macro.parameters is None:
                file, name, node = macro.file, macro.name, macro.expression
            elif declaration and declaration.is_plain and not self._is_assigned(declaration.name):
                file, name, node = declaration.file, declaration.name, declaration.value
            else:
                continue
            found = fold(terms, terms.of(file, node), joined.scalar) if node else None
            if found and node and is_float(joined.scalar):
                own = found.joined.term
                value = float(own.value if own.op == CONSTANT else found.number)
                yield file.source(name), Spelling(file, node, joined.scalar, value)

    def _is_assigned(self, name: Node) -> bool:
        targets = {each.target for each in self._inventory.sites.formulas}
        return (name.text or b"").decode() in targets

    def revised(self, values: Mapping[Spelling, float]) -> SourcePort:
        splices: dict[PortFile, list[Splice]] = defaultdict(list)
        for (file, node, scalar, _), value in values.items():
            names = Additions(file, file.tree.root, set(), None)
            code = float_literal(
                value, scalar == "f32" and file.language not in SCRIPTS, names, None
            )
            text = code.standing_alone.within(Binding.ATOM)
            splices[file].append(Splice(node.start_byte, node.end_byte, (text,)))
        return self._model.port.revised(
            {
                file.path: file.saved.encode(
                    Editor(file, [splice_edit(each, 0) for each in own]).whole()
                )
                for file, own in splices.items()
            }
        )
