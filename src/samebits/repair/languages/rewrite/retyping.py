"""Which slots a candidate makes wider or narrower, and the edits of their declarations."""

import re
from collections import defaultdict
from collections.abc import Iterator, Sequence

from tree_sitter import Node

from samebits.bits import f32
from samebits.ports.languages.source_port import Language
from samebits.ports.languages.syntax import parts_of
from samebits.repair.languages.finders.sites import SourceFormula, SourceSites, Splice
from samebits.repair.languages.finders.slots import Pass, Slot, Slots
from samebits.repair.languages.rewrite.code import CodeType
from samebits.repair.languages.syntax.declarations import Declaration, Declarations, Definition
from samebits.repair.languages.syntax.files import PortFile, holds
from samebits.repair.languages.syntax.scalars import type_name
from samebits.repair.languages.syntax.terms import CONSTANT, SELECTIONS, SourceTerm
from samebits.repair.model.trees import (
    LEAF,
    SINGLE,
    ArithmeticMode,
    Candidate,
    Tree,
    is_constant,
    walk,
)


def is_wide(node: Tree, inexact: frozenset[Tree]) -> bool:
    """Whether its value may be no binary32."""
    if node.op == "neg":
        return is_wide(node.args[0], inexact)
    return node.width != SINGLE and node in inexact


def _is_rounded(node: Tree) -> bool:
    return _is_rounded(node.args[0]) if node.op == "neg" else node.width == SINGLE


def retyped_slots(
    slots: Slots, sites: SourceSites, candidate: Candidate, inexact: Sequence[frozenset[Tree]]
) -> dict[Slot, CodeType]:
    """A slot widens if something wide goes into it, and narrows if nothing does any longer."""
    retyping = _Retyping(slots, sites, candidate, inexact)
    wide = retyping.widened()
    narrow = retyping.narrowed(wide)
    return {
        slot: retyping.widest if slot in wide else "f32"
        for slot in slots.all.values()
        if slot in wide or slot in narrow
    }


class _Retyping:
    def __init__(
        self,
        slots: Slots,
        sites: SourceSites,
        candidate: Candidate,
        inexact: Sequence[frozenset[Tree]],
    ) -> None:
        self._slots, self._sites, self._trees, self._inexact = (
            slots,
            sites,
            candidate.trees,
            inexact,
        )
        self.widest: CodeType = "f80" if ArithmeticMode.X87_VARIABLES in candidate.mode else "f64"
        self._passes: dict[Slot, list[Pass]] = defaultdict(list)
        for each in slots.passes:
            if isinstance(each.sink, Slot):
                self._passes[each.sink].append(each)

    def _with_sinks(self, found: set[Slot], allowed: set[Slot]) -> set[Slot]:
        """With those of `allowed` that they are passed on to, and so on."""
        while more := {
            slot
            for slot in allowed - found
            if any(each.source in found for each in self._passes[slot])
        }:
            found = found | more
        return found

    def widened(self) -> set[Slot]:
        slots = self._slots.all.values()
        free = {each for each in slots if each.may_widen and each.scalar not in (None, self.widest)}
        found = {
            slot
            for slot in free
            for each in slot.writers
            if is_wide(self._trees[each.index], self._inexact[each.index])
            if slot.scalar == "f32" or not each.is_named_constant
        }
        return self._with_sinks(found, free)

    def narrowed(self, wide: set[Slot]) -> set[Slot]:
        """Only where the candidate has a reason: it rounds what the port left wide."""

        def holds_single(formula: SourceFormula) -> bool:
            tree = self._trees[formula.index]
            if tree.op == LEAF and self._sites.leaves[int(tree.ref)].is_single:
                return self._slots.sources.get(int(tree.ref)) not in wide or _is_rounded(tree)
            is_exact = is_constant(tree) and not is_wide(tree, self._inexact[formula.index])
            return _is_rounded(tree) or is_exact

        def passes_single(each: Pass) -> bool:
            if each.source is None:
                return each.term.op == CONSTANT and f32(each.term.value) == each.term.value
            return each.source in possible or (
                each.source.scalar == "f32" and each.source not in wide
            )

        possible = {
            slot
            for slot in self._slots.all.values()
            if slot.scalar == "f64" and not slot.is_pinned and slot not in wide
            if all(map(holds_single, slot.writers))
        }
        while mixed := {
            each for each in possible if not all(map(passes_single, self._passes[each]))
        }:
            possible -= mixed
        rounded = {slot for slot in possible if any(map(self._is_newly_rounded, slot.writers))}
        return self._with_sinks(rounded | (possible & self._read_narrower()), possible)

    def _is_newly_rounded(self, formula: SourceFormula) -> bool:
        tree = self._trees[formula.index]
        is_new = _is_rounded(tree) and not _is_rounded(formula.tree)
        return is_new and tree in self._inexact[formula.index]

    def _read_narrower(self) -> set[Slot | None]:
        """The slots that a binary32 operation now reads, where a binary64 one did."""

        def read(trees: Sequence[Tree]) -> set[int]:
            singles = (node for tree in trees for node in walk(tree) if node.width == SINGLE)
            return {int(arg.ref) for node in singles for arg in node.args if arg.op == LEAF}

        leaves = read(self._trees) - read(self._sites.written.trees)
        return set(map(self._slots.sources.get, leaves))


def declaration_splices(
    retyped: dict[Slot, CodeType], declarations: Declarations
) -> Iterator[tuple[PortFile, Splice]]:
    by_statement: dict[Node, dict[Declaration, str]] = defaultdict(dict)
    for slot, scalar in retyped.items():
        owner = slot.owner
        name = "long double" if scalar == "f80" else type_name(scalar, slot.file.language)
        if isinstance(owner, Definition) and owner.result_type:
            yield slot.file, _replacing(owner.result_type, name)
        elif isinstance(owner, SourceTerm) and owner.op in SELECTIONS:
            yield from ((slot.file, each) for each in _renamed_selection(owner, scalar))
        elif isinstance(owner, Declaration) and owner.type_node:
            by_statement[owner.statement][owner] = name
    for statement, names in by_statement.items():
        first = next(iter(names))
        everyone = [
            each
            for each in declarations.by_name_node.values()
            if each.statement == statement and each.type_node == first.type_node
        ]
        yield from ((first.file, each) for each in _retyped_statement(everyone, names))


def _replacing(node: Node, text: str) -> Splice:
    return Splice(node.start_byte, node.end_byte, (text,))


def _renamed_selection(term: SourceTerm, scalar: CodeType) -> Iterator[Splice]:
    """`fabsf` and `MathF.Abs` have a type in their names."""
    name, is_single = term.callee, scalar == "f32"
    if re.fullmatch("(std::)?f(abs|min|max)f?", name):
        is_c = term.file.language is Language.C or "std" not in name
        name = name.removesuffix("f") + ({"f32": "f", "f80": "l"}.get(scalar, "") if is_c else "")
    elif re.fullmatch(r"f\d\d::\w+", name):
        name = scalar + name[3:]
    elif not is_single:
        name = name.replace("MathF.", "Math.")
    if name != term.callee and term.token:
        yield Splice(term.node.start_byte, term.token.end_byte, (name,))


def _retyped_statement(
    everyone: Sequence[Declaration], names: dict[Declaration, str]
) -> Iterator[Splice]:
    """`float a = 1, b = 2;` is split where the type changes."""
    first = everyone[0]
    file, statement, type_node = first.file, first.statement, first.type_node
    assert type_node
    types = [names.get(each, file.source(type_node)) for each in everyone]
    if first in names:
        yield _replacing(type_node, types[0])
    outer = statement.parent if statement.type == "variable_declaration" else statement
    modifiers = file.between((outer or statement).start_byte, type_node.start_byte)
    for declaration, before, own in zip(everyone[1:], types, types[1:], strict=False):
        declarator = next(each for each in parts_of(statement) if holds(each, declaration.name))
        if own != before:
            comma = next(
                each
                for each in reversed(statement.children)
                if each.type == "," and each.end_byte <= declarator.start_byte
            )
            yield _replacing(comma, f"; {modifiers}{own}")
