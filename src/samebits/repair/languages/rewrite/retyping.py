"""Which slots a candidate makes wider or narrower, and the edits of their declarations."""

import re
from collections import defaultdict
from collections.abc import Iterator, Sequence

from tree_sitter import Node

from samebits.bits import f32
from samebits.ports.languages.source_port import Language
from samebits.ports.languages.syntax import parts_of
from samebits.repair.languages.finders.sites import Splice
from samebits.repair.languages.finders.slots import Pass, Slot, Slots
from samebits.repair.languages.rewrite.code import CodeType
from samebits.repair.languages.syntax.declarations import Declaration, Declarations, Definition
from samebits.repair.languages.syntax.files import PortFile, holds
from samebits.repair.languages.syntax.scalars import type_name
from samebits.repair.languages.syntax.terms import CONSTANT, SELECTIONS, Term
from samebits.repair.model.trees import SINGLE, ArithmeticMode, Candidate, Tree, is_constant


def is_wide(node: Tree, inexact: frozenset[Tree]) -> bool:
    """Whether its value may be no binary32."""
    if node.op == "neg":
        return is_wide(node.args[0], inexact)
    return node.width != SINGLE and node in inexact


def _is_rounded(node: Tree) -> bool:
    return _is_rounded(node.args[0]) if node.op == "neg" else node.width == SINGLE


def retyped_slots(
    slots: Slots, candidate: Candidate, inexact: Sequence[frozenset[Tree]]
) -> dict[Slot, CodeType]:
    """A slot widens if something wide goes into it, and narrows if all that does is now rounded."""
    passes: dict[Slot, list[Pass]] = defaultdict(list)
    for each in slots.passes:
        if isinstance(each.sink, Slot):
            passes[each.sink].append(each)
    trees = candidate.trees
    widest: CodeType = "f80" if ArithmeticMode.X87_VARIABLES in candidate.mode else "f64"

    def can_widen(slot: Slot) -> bool:
        return slot.may_widen and slot.scalar not in (None, widest)

    wide = {
        slot
        for slot in slots.all.values()
        if can_widen(slot)
        if any(is_wide(trees[each.index], inexact[each.index]) for each in slot.writers)
        if slot.scalar == "f32" or not all(each.is_named_constant for each in slot.writers)
    }
    while more := {
        slot
        for slot, own in passes.items()
        if can_widen(slot) and slot not in wide
        if any(each.source in wide for each in own)
    }:
        wide |= more

    def is_single(index: int) -> bool:
        tree = trees[index]
        return _is_rounded(tree) or (is_constant(tree) and not is_wide(tree, inexact[index]))

    def passes_single(each: Pass) -> bool:
        if each.source is None:
            return each.term.op == CONSTANT and f32(each.term.value) == each.term.value
        return each.source in narrow or (each.source.scalar == "f32" and each.source not in wide)

    narrow = {
        slot
        for slot in slots.all.values()
        if slot.scalar == "f64" and not slot.is_pinned and slot not in wide
        if all(is_single(each.index) for each in slot.writers)
    }
    while mixed := {slot for slot in narrow if not all(map(passes_single, passes[slot]))}:
        narrow -= mixed
    # Only where the candidate rounds something that the port did not.
    changed = {
        slot
        for slot in narrow
        for each in slot.writers
        if trees[each.index] in inexact[each.index] and _is_rounded(trees[each.index])
        if not _is_rounded(each.tree)
    }
    while more := {
        slot for slot in narrow - changed if any(each.source in changed for each in passes[slot])
    }:
        changed |= more
    retyped: dict[Slot, CodeType] = {}
    for slot in slots.all.values():
        if slot in wide or slot in changed:
            retyped[slot] = widest if slot in wide else "f32"
    return retyped


def declaration_splices(
    retyped: dict[Slot, CodeType], declarations: Declarations
) -> Iterator[tuple[PortFile, Splice]]:
    by_statement: dict[Node, dict[Declaration, str]] = defaultdict(dict)
    for slot, scalar in retyped.items():
        owner = slot.owner
        name = "long double" if scalar == "f80" else type_name(scalar, slot.file.language)
        if isinstance(owner, Definition) and owner.result_type:
            yield slot.file, _replacing(owner.result_type, name)
        elif isinstance(owner, Term) and owner.op in SELECTIONS:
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


def _renamed_selection(term: Term, scalar: CodeType) -> Iterator[Splice]:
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
