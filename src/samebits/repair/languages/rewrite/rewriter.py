"""A candidate as source: the user's own files, with only what has changed printed anew."""

import re
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from itertools import count

from tree_sitter import Node

from samebits.bits import f32
from samebits.ports.languages.source_port import Language
from samebits.ports.languages.syntax import descendants
from samebits.repair.languages.finders.inventory import Inventory
from samebits.repair.languages.finders.sites import SourceFormula, SourceSites, Splice
from samebits.repair.languages.finders.slots import Pass, Slot
from samebits.repair.languages.finders.temporaries import own_statement
from samebits.repair.languages.join.constants import fold
from samebits.repair.languages.join.joined import Joined
from samebits.repair.languages.rewrite.additions import Additions, home_of
from samebits.repair.languages.rewrite.code import Binding, Code, CodeType, binding_of
from samebits.repair.languages.rewrite.copies import FormulaEdits, edits_with_copies
from samebits.repair.languages.rewrite.editor import Edit, Editor, Layer, splice_edit
from samebits.repair.languages.rewrite.floats import FloatPrinter, PrintingJob
from samebits.repair.languages.rewrite.integers import ScriptIntegerPrinter, TypedIntegerPrinter
from samebits.repair.languages.rewrite.literals import float_literal
from samebits.repair.languages.rewrite.retyping import declaration_splices, is_wide, retyped_slots
from samebits.repair.languages.syntax.declarations import Declaration
from samebits.repair.languages.syntax.files import COMMENT_NODES, PortFile, with_brackets
from samebits.repair.languages.syntax.scalars import SCRIPTS
from samebits.repair.languages.syntax.terms import CONSTANT, SELECTIONS, SourceTerm
from samebits.repair.model.sites import FormulaRole
from samebits.repair.model.trees import (
    LEAF,
    SINGLE,
    ArithmeticMode,
    Candidate,
    Tree,
    can_round,
    refs,
)
from samebits.repair.subject import Observed

_REMOVED = "\0"
SourceOf = Callable[[Joined], Code]


class Rewriter:
    def __init__(self, inventory: Inventory, candidate: Candidate, observed: Observed) -> None:
        self._model, self._sites, self._slots = inventory.model, inventory.sites, inventory.slots
        candidate, self._inexact = _with_stores_rounded(self._sites, candidate, observed.inexact)
        self._candidate = candidate
        self._language, self._declarations = self._model.language, self._model.declarations
        self._retyped = retyped_slots(self._slots, self._sites, candidate, self._inexact)
        self._leaf_types = {
            leaf: self._retyped[slot]
            for leaf, slot in self._slots.sources.items()
            if slot in self._retyped
        }
        self._taken = {*self._declarations.uses, *self._declarations.macros}
        self._additions: dict[tuple[PortFile, Node], Additions] = {}

    def texts(self) -> dict[PortFile, str]:
        changed = [each for each in self._sites.formulas if self._has_changed(each)]
        own: FormulaEdits = {each: list(self._formula_edits(each)) for each in changed}
        for formula in self._unused_temporaries():
            if statement := own_statement(formula, self._declarations):
                place = statement.start_byte, statement.end_byte
                own[formula] = [
                    (formula.file, Edit(*place, (Layer.STATEMENT, 0), lambda *_: Code(_REMOVED)))
                ]
        shared = [
            (each.term.file, edit) for each in self._slots.passes for edit in self._pass_edits(each)
        ]
        splices = [
            *declaration_splices(self._retyped, self._declarations),
            *self._annotations(changed),
        ]
        shared += [(file, splice_edit(splice, 0)) for file, splice in splices]
        edits = defaultdict[PortFile, list[Edit]](list)
        for file, edit in edits_with_copies(self._sites.formulas, own, shared, self._declarations):
            edits[file].append(edit)
        # Printing is what shows which helpers are needed.
        for file, made in edits.items():
            Editor(file, made).whole()
        for (file, _), names in self._additions.items():
            edits[file] += map(splice_edit, names.splices(), count(-len(self._sites.formulas) - 2))
        return {each: _tidied(Editor(each, edits[each]).whole()) for each in self._model.files}

    def quote(self, formula: SourceFormula, node: Tree) -> str:
        def source_of(joined: Joined) -> Code:
            return Code(joined.term.text, binding_of(joined.term.node))

        job = self._job(formula, formula.file, formula.node)
        if formula.role is FormulaRole.INTEGER:
            return self._integer_printer(job, source_of).exact(node).text
        if formula.role is FormulaRole.COMPARISON:
            sides = [self._sites.leaves[int(each.ref)].text for each in node.args]
            return _compared(node.op, f"{sides[0]} ", f" {sides[1]}").text
        return " ".join(FloatPrinter(job, source_of).print(node).text.split())

    def _names(self, file: PortFile, node: Node) -> Additions:
        home = home_of(file, node)
        if (file, home) not in self._additions:
            rounders = self._model.terms.rounders.items()
            rounder = next((name for name, each in rounders if each is file), None)
            self._additions[file, home] = Additions(file, home, self._taken, rounder)
        return self._additions[file, home]

    def _job(self, formula: SourceFormula, file: PortFile, node: Node) -> PrintingJob:
        inexact, names = self._inexact[formula.index], self._names(file, node)
        return PrintingJob(self._sites, formula, self._candidate, inexact, names, self._leaf_types)

    def _integer_printer(
        self, job: PrintingJob, source_of: SourceOf
    ) -> ScriptIntegerPrinter | TypedIntegerPrinter:
        return (ScriptIntegerPrinter if self._language in SCRIPTS else TypedIntegerPrinter)(
            job, source_of
        )

    def _type_of(self, slot: Slot) -> CodeType | None:
        return self._retyped.get(slot, slot.scalar)

    # Formulas.

    def _has_changed(self, formula: SourceFormula) -> bool:
        tree = self._candidate.trees[formula.index]
        if formula.role.is_discrete:
            return tree != formula.tree
        if formula.role is FormulaRole.COMPARISON:
            return tree.op != formula.tree.op
        sink = self._slots.sinks.get(formula.index)
        is_retyped = (
            isinstance(sink, Slot) and self._retyped.get(sink, formula.scalar) != formula.scalar
        )
        printer = FloatPrinter(self._job(formula, formula.file, formula.node), lambda _: Code(""))
        return is_retyped or not printer.is_as_written(tree, formula.tree)

    def _formula_edits(self, formula: SourceFormula) -> Iterator[tuple[PortFile, Edit]]:
        for splice in formula.splices.get(self._candidate.trees[formula.index], ()):
            yield formula.file, splice_edit(splice, -formula.index)
        layer = Layer.INTEGER if formula.role is FormulaRole.INTEGER else Layer.FLOAT
        for joined in filter(None, (formula.joined, *formula.twins)):
            file, node = joined.term.file, joined.term.node
            job = self._job(formula, file, node)
            job.names.first_use = min(job.names.first_use, node.start_byte)
            depth = layer, formula.index
            yield (
                file,
                Edit(node.start_byte, node.end_byte, depth, partial(self._formula, job), node),
            )

    def _formula(self, job: PrintingJob, editor: Editor, edit: Edit) -> Code:
        formula, tree = job.formula, self._candidate.trees[job.formula.index]
        assert formula.joined and edit.node
        term = formula.joined.term

        def source_of(joined: Joined) -> Code:
            node = joined.term.node
            is_here = joined.term.file is editor.file
            return editor.part(node, edit) if is_here else Code(joined.term.text, binding_of(node))

        if formula.role is FormulaRole.COMPARISON and term.token:
            left = editor.text(edit.start, term.token.start_byte, edit)
            return _compared(tree.op, left, editor.text(term.token.end_byte, edit.end, edit))
        if formula.role is FormulaRole.INTEGER:
            declaration = self._declarations.by_value.get(with_brackets(edit.node))
            is_typed = declaration is not None and not declaration.is_inferred
            is_free = is_typed and self._language is not Language.RUST
            code = self._integer_printer(job, source_of).whole(tree, may_widen_unasked=is_free)
        else:
            sink = self._slots.sinks.get(formula.index)
            target = (isinstance(sink, Slot) and self._type_of(sink)) or formula.scalar
            printer = FloatPrinter(job, source_of)
            code = printer.whole(tree, target, may_widen_unasked=self._widens_unasked(sink))
        code = _with_comments(code, editor.file, edit.node)
        return self._assignment(term, code, formula) if term.is_assignment else code

    def _widens_unasked(self, sink: object) -> bool:
        """Whether a binary32 may go where a binary64 went, with no cast and no other meaning."""
        if self._language is Language.RUST or not isinstance(sink, Slot):
            return self._language is Language.C
        owner = sink.owner
        if isinstance(owner, Declaration):
            return not owner.is_inferred or sink in self._retyped
        return (
            not (isinstance(owner, SourceTerm) and owner.op in SELECTIONS)
            or self._language is Language.C
        )

    def _assignment(self, term: SourceTerm, code: Code, formula: SourceFormula) -> Code:
        """`x += y` stays so if it can."""
        target = term.parts[0].file.source(term.parts[0].node)
        found = re.match(rf"{re.escape(target)} (\S+) ", code.text)
        tree = self._candidate.trees[formula.index]
        is_direct = (
            len(tree.args) == 2 and tree.args[0].op == LEAF and found and found[1] == tree.op
        )
        if is_direct and found:
            return Code(
                f"{target} {tree.op}= {_unwrapped(code.text[found.end() :])}", Binding.LOOSE
            )
        declaration = self._declarations.resolve(term.file, term.parts[0].node)
        scalar = formula.joined and _first_operand(formula.joined).scalar
        narrows = formula.role is FormulaRole.INTEGER and self._language in (
            Language.JAVA,
            Language.CSHARP,
        )
        if narrows and declaration and scalar and scalar != code.type:
            code = self._names(term.file, term.node).cast(code, scalar)
        return Code(f"{target} = {code.text}", Binding.LOOSE)

    def _unused_temporaries(self) -> list[SourceFormula]:
        """The assignments whose every use has been replaced by their own formula."""
        formulas, leaves = self._sites.formulas, self._sites.leaves
        replaceable = {
            leaves[leaf].joined.term.node for each in formulas for leaf in each.temporaries
        }
        unused = []
        for formula in sorted(formulas, key=lambda each: -each.node.end_byte):
            if formula.readers and formula.readers <= replaceable and self._is_removable(formula):
                unused.append(formula)
            elif not formula.role.is_discrete:
                read = refs(self._candidate.trees[formula.index], LEAF)
                replaceable -= {leaves[leaf].joined.term.node for leaf in read}
        return unused

    def _is_removable(self, formula: SourceFormula) -> bool:
        """A declaration must stay if its variable is assigned again."""
        statement = own_statement(formula, self._declarations)
        is_assigned = any(
            each.joined
            and each.joined.term.is_assignment
            and each.joined.term.parts[0].node in formula.readers
            for each in self._sites.formulas
        )
        return statement is not None and not (
            is_assigned and statement.type != "expression_statement"
        )

    # Retyping.

    def _pass_edits(self, passed: Pass) -> Iterator[Edit]:
        term, source, sink = passed
        if source not in self._retyped and sink not in self._retyped:
            return
        wanted = (isinstance(sink, Slot) and self._type_of(sink)) or (source and source.scalar)
        own = self._type_of(source) if source else sink.scalar if isinstance(sink, Slot) else None
        if term.op == CONSTANT:
            own = term.scalar
        is_implied = own and wanted and own < wanted and self._widens_unasked(sink)
        if own in ("f32", "f64", "f80") and wanted and own != wanted and not is_implied:
            node = term.node
            yield Edit(
                node.start_byte,
                node.end_byte,
                (Layer.PASS, 0),
                partial(self._passed, term, wanted),
                node,
            )

    def _passed(self, term: SourceTerm, wanted: CodeType, editor: Editor, edit: Edit) -> Code:
        names = self._names(term.file, term.node)
        if term.op == CONSTANT and f32(term.value) == term.value and wanted != "f80":
            respelled = float_literal(term.value, False, names, term).respelled
            assert respelled
            return respelled(wanted)
        return names.cast(editor.part(term.node, edit), wanted)

    def _annotations(self, changed: list[SourceFormula]) -> Iterator[tuple[PortFile, Splice]]:
        """Rust infers the type of `let k = 0.5` from its uses, which may have changed."""
        read = {self._slots.sources.get(leaf) for each in changed for leaf in each.leaves}
        for slot in self._slots.all.values() if self._language is Language.RUST else ():
            owner, scalar = slot.owner, self._type_of(slot)
            if not (
                isinstance(owner, Declaration) and owner.is_inferred and owner.value and scalar
            ):
                continue
            is_constant = fold(
                self._model.terms, self._model.terms.of(slot.file, owner.value), "f64"
            )
            if is_constant and (slot in read or slot in self._retyped):
                yield slot.file, Splice(owner.name.end_byte, owner.name.end_byte, (f": {scalar}",))


def _with_stores_rounded(
    sites: SourceSites, candidate: Candidate, inexact: Sequence[frozenset[Tree]]
) -> tuple[Candidate, list[frozenset[Tree]]]:
    """A result that its store rounds is the same as one that is rounded, and is written so."""
    trees, marked = {}, list(inexact)
    if candidate.mode & (ArithmeticMode.TOWARD_ZERO | ArithmeticMode.FLUSH):
        # In these the store still rounds to nearest.
        return candidate, marked
    for formula, tree in zip(sites.formulas, candidate.trees, strict=True):
        if formula.is_single_store and can_round(tree) and is_wide(tree, inexact[formula.index]):
            trees[formula.index] = tree.at(SINGLE)
            marked[formula.index] |= {tree.at(SINGLE)}
    return candidate.with_trees(trees), marked


def _first_operand(joined: Joined) -> Joined:
    return _first_operand(joined.parts[0]) if joined.is_implicit else joined.parts[0]


def _compared(op: str, left: str, right: str) -> Code:
    text = f"{left}{op.removeprefix('not ')}{right}"
    return Code(f"!({text})" if op.startswith("not ") else text)


def _unwrapped(text: str) -> str:
    """Without brackets that hold all of it."""
    depth = 0
    for character in text[:-1]:
        depth += {"(": 1, ")": -1}.get(character, 0)
        if depth == 0:
            return text
    return text[1:-1] if text.startswith("(") else text


def _with_comments(code: Code, file: PortFile, node: Node) -> Code:
    """The comments from between a formula's terms go after it, if the terms have moved."""
    comments = [
        file.source(each).rstrip() for each in descendants(node) if each.type in COMMENT_NODES
    ]
    lost = [each for each in comments if each not in code.text]
    blocks = [
        each if each.startswith("/*") else f"/*{each[2:].replace('*/', '* /')} */" for each in lost
    ]
    return code._replace(text=" ".join([code.text, *blocks]))


def _tidied(text: str) -> str:
    text = re.sub(f"(?m)^[ \t]*{_REMOVED}[ \t]*\n", "", text)
    return re.sub(f"{_REMOVED}[ \t]*", "", text)
