"""A helper, template or macro that is read in several ways gets a copy for each further one."""

from collections import defaultdict
from collections.abc import Iterator, Sequence

from tree_sitter import Node

from samebits.repair.languages.finders.sites import SourceFormula, Splice
from samebits.repair.languages.join.joined import Caller
from samebits.repair.languages.rewrite.code import Code
from samebits.repair.languages.rewrite.editor import Edit, Editor, Layer, splice_edit
from samebits.repair.languages.syntax.declarations import Declarations, Definition, Macro
from samebits.repair.languages.syntax.files import PortFile, enclosing_function, holds
from samebits.repair.languages.syntax.terms import CALL_NODES, call_parts

FileEdit = tuple[PortFile, Edit]
FormulaEdits = dict[SourceFormula, list[FileEdit]]
_WRAPPERS = (
    "template_declaration",
    "variable_declarator",
    "lexical_declaration",
    "export_statement",
)
"""What is part of a function's text, though outside its node."""


def edits_with_copies(
    formulas: Sequence[SourceFormula],
    own: FormulaEdits,
    shared: list[FileEdit],
    declarations: Declarations,
) -> Iterator[FileEdit]:
    """`own` has the edits of the changed formulas, and `shared` those of every reading."""
    by_owner: dict[Definition | Macro | None, list[SourceFormula]] = defaultdict(list)
    for formula in formulas:
        by_owner[_owner(formula, declarations)].append(formula)
    shared, copied = list(shared), []
    for owner, members in by_owner.items():
        places = [(each.node, each.role) for each in members]
        is_one_reading = len(set(places)) == len(places) or not all(
            each.callers for each in members if each.joined
        )
        if owner is None or is_one_reading:
            shared += [edit for each in members for edit in own.get(each, ())]
        else:
            copied.append(_Readings(owner, members, own, declarations))
    for readings in copied:
        shared += readings.renamed_calls(shared)
    yield from shared
    for readings in copied:
        yield from readings.edits(shared)


def _owner(formula: SourceFormula, declarations: Declarations) -> Definition | Macro | None:
    function = enclosing_function(formula.node)
    macros = (
        each
        for each in declarations.macros.values()
        if each.file is formula.file and holds(each.node, formula.node)
    )
    return (function and declarations.definitions.get(function)) or next(macros, None)


def _name_in(caller: Caller) -> Node:
    return (call_parts(caller.node)[1] if caller.node.type in CALL_NODES else None) or caller.node


class _Readings:
    """The different texts that one function has for its callers. The first stays in place."""

    def __init__(
        self,
        owner: Definition | Macro,
        formulas: list[SourceFormula],
        own: FormulaEdits,
        declarations: Declarations,
    ) -> None:
        self._owner, self._file, self._declarations = owner, owner.file, declarations
        self._node = owner.node
        while self._node.parent is not None and self._node.parent.type in _WRAPPERS:
            self._node = self._node.parent
        callers = sorted(
            {caller for each in formulas for caller in each.callers},
            key=lambda each: each.file.place(each.node),
        )
        self._edits = {
            caller: [
                edit
                for each in formulas
                if caller in each.callers or not each.callers
                for _, edit in own.get(each, ())
            ]
            for caller in callers
        }
        self._copies: dict[str, list[Edit]] = {}
        self._in_place: list[Edit] = []

    def _text(self, edits: Sequence[Edit], shared: Sequence[FileEdit]) -> str:
        everywhere = [edit for file, edit in shared if file is self._file]
        return Editor(self._file, [*everywhere, *edits]).text(
            self._node.start_byte, self._node.end_byte
        )

    def _can_rename(self, caller: Caller) -> bool:
        name = self._owner.name
        return name is not None and caller.file.source(_name_in(caller)) == self._file.source(name)

    def renamed_calls(self, shared: Sequence[FileEdit]) -> list[FileEdit]:
        groups: dict[str, list[Caller]] = defaultdict(list)
        for caller, edits in self._edits.items():
            groups[self._text(edits, shared)].append(caller)
        unchanged = self._text([], shared)

        def rank(text: str) -> tuple[bool, bool, int]:
            """An operator cannot be renamed. Callers that no row reached keep the old text."""
            return all(map(self._can_rename, groups[text])), text != unchanged, -len(groups[text])

        first, *others = sorted(groups, key=rank)
        self._in_place, renamed = self._edits[groups[first][0]], []
        for text in others:
            callers = [each for each in groups[text] if self._can_rename(each)]
            if callers:
                name = self._unused_name()
                self._copies[name] = self._edits[callers[0]]
                renamed += [(each.file, _renaming(_name_in(each), name)) for each in callers]
        return renamed

    def _unused_name(self) -> str:
        assert self._owner.name
        stem, number = self._file.source(self._owner.name), 2
        while f"{stem}_{number}" in (*self._declarations.uses, *self._copies):
            number += 1
        return f"{stem}_{number}"

    def edits(self, shared: Sequence[FileEdit]) -> Iterator[FileEdit]:
        file, node = self._file, self._node
        yield from ((file, each) for each in self._in_place)
        for name, edits in self._copies.items():
            assert self._owner.name
            text = self._text([*edits, _renaming(self._owner.name, name)], shared)
            is_macro = isinstance(self._owner, Macro)
            text = text if is_macro else f"\n\n{file.indent_at(node.start_byte)}{text}"
            yield file, splice_edit(Splice(node.end_byte, node.end_byte, (text,)), 0)


def _renaming(node: Node, name: str) -> Edit:
    return Edit(node.start_byte, node.end_byte, (Layer.SPLICE, 0), lambda *_: Code(name))
