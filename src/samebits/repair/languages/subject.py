"""A port that is built from source, as the search's subject."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from functools import cache
from pathlib import Path

from samebits.captures.table import Columns, row_count
from samebits.ir.expressions import Operation, Span, Var
from samebits.ir.operators import Operator
from samebits.ir.statements import Assign, Block
from samebits.ports.languages.source_port import SourcePort
from samebits.ports.port import PortFailure
from samebits.repair.budget import Budget
from samebits.repair.languages.finders.inventory import Inventory
from samebits.repair.languages.finders.sites import Splice
from samebits.repair.languages.finders.whole_numbers import WholeNumbers
from samebits.repair.languages.join.joined import Root
from samebits.repair.languages.join.model import PortModel
from samebits.repair.languages.rewrite.editor import splice_edit
from samebits.repair.languages.rewrite.revision import Contents, SourceRevision
from samebits.repair.languages.rewrite.rewriter import Rewriter
from samebits.repair.languages.syntax.files import PortFile
from samebits.repair.languages.syntax.scalars import SCRIPTS
from samebits.repair.languages.trace.runner import Runner
from samebits.repair.languages.trace.translation import Hook, needed_statements
from samebits.repair.languages.tracer import Reordering, SourceTracer, arguments_of
from samebits.repair.model.libraries import Implementation
from samebits.repair.model.sites import Formula
from samebits.repair.model.trees import Candidate, Tree
from samebits.repair.subject import Observed
from samebits.repair.tape.recorder import TraceRecorder, Untraceable, Unwritable
from samebits.support.errors import BadInput
from samebits.symbolic.terms import Unmodelled

_STATEMENTS_TO_SURVEY = 3_000_000
"""About a second."""
_STATEMENTS_PER_STEP = 8
"""Statements of the IR that take as long as one step of a Python port's trace."""
_ROUNDED = (Operator.FADD, Operator.FSUB, Operator.FMUL, Operator.FDIV, Operator.FMA)
_MOST_PLACES = 5
_MOST_VARIANTS = 48
"""Other orders of draws and loops. Each is translated, which takes a compiler a moment."""


class SourceSubject:
    def __init__(
        self,
        port: SourcePort,
        exclude: Iterable[str],
        inputs: Columns,
        budget: Budget,
        libraries: Sequence[Implementation] = (),
        *,
        by_caller: bool = False,
        may_retype: bool = True,
        edits: Iterable[tuple[PortFile, Splice]] = (),
        saved: SourcePort | None = None,
    ) -> None:
        """The port is run on `inputs`, to learn what they reach. `Inventory` has `by_caller`.

        `edits` write out sums, in the files of an earlier subject whose port this is. If that was
        itself edited, `saved` is the user's own.
        """
        contents, origins = edited(edits)
        self._saved_port, self._budget = saved or port, budget
        self.port = port = port.revised(contents) if contents else port
        self.lacked_something = False
        """Whether it has been asked to write what its language cannot."""
        self.failed_to_build = False
        try:
            model = PortModel(port, {})
            for file in model.files:
                file.spelled_from = next(
                    (each for each in origins.items() if each[0].path == file.path), None
                )
            model.listing(model.program.entry)
            roots = list(model.roots()) if port.language in SCRIPTS else []
            wholes, hooks = WholeNumbers(), defaultdict[Var, list[Hook]](list)
            for root, _ in roots:
                wholes.watch(root.joined, hooks)
            covered = self._survey(Runner(model, hooks, {}, counts_blocks=True), model, inputs)
        except Unmodelled as reason:
            raise Untraceable(str(reason)) from reason
        roots = roots or list(model.roots())
        self.inventory = Inventory(
            model,
            roots,
            covered,
            wholes,
            libraries,
            exclude,
            by_caller=by_caller,
            may_retype=may_retype,
        )
        self.sites = self.inventory.sites
        self._roots, self._covered = [root for root, _ in roots], covered
        self._variants: dict[Reordering, tuple[PortModel, list[Root]] | None] = {
            (): (model, self._roots)
        }
        self._build = cache(self._revised)

    def _survey(self, runner: Runner, model: PortModel, inputs: Columns) -> set[Block]:
        """Gives the blocks that ran. A row that fails is left for the search to report."""
        rows = 0
        while (
            rows < max(row_count(inputs), 1)
            and sum(runner.coverage.values()) < _STATEMENTS_TO_SURVEY
        ):
            self._budget.check()
            with suppress(PortFailure):
                runner.run(arguments_of(model, inputs, rows))
            rows += 1
        self.steps_per_row = sum(runner.coverage.values()) // (rows * _STATEMENTS_PER_STEP) + 10
        return set(runner.coverage)

    def tracer(self, recorder: TraceRecorder, outputs: Sequence[str]) -> SourceTracer:
        return SourceTracer(self.inventory, self._variant, recorder, outputs)

    def rewrite(self, candidate: Candidate, observed: Observed) -> SourceRevision:
        try:
            texts = Rewriter(self.inventory, candidate, observed).texts()
        except Unwritable:
            self.lacked_something = True
            raise
        return SourceRevision({file.as_saved: text for file, text in texts.items()}, self._build)

    def quote(self, formula: Formula, node: Tree, candidate: Candidate, observed: Observed) -> str:
        return Rewriter(self.inventory, candidate, observed).quote(
            self.sites.formulas[formula.index], node
        )

    def unsearched_notes(self) -> Iterator[str]:
        places = sorted({(Path(at.file).name, at.line, at.column) for at in self._unsearched()})
        if places:
            listed = ", ".join(":".join(map(str, each)) for each in places[:_MOST_PLACES])
            more = " and elsewhere" if len(places) > _MOST_PLACES else ""
            yield (
                f"The arithmetic at {listed}{more} was run but not searched. It is in a library, "
                "of a type such as long double, or in a form that samebits cannot edit."
            )

    def _unsearched(self) -> Iterator[Span]:
        """The places of the float operations that the rows ran outside every formula."""
        model = self.inventory.model
        hooks = {
            result.value: [Hook(float, [each.value for each in operands if each.value])]
            for _, result, operands in self.inventory.occurrences(self._roots)
            if isinstance(result.value, Var)
        }
        for listing in model.listings:
            for statement in needed_statements(listing, hooks):
                match statement:
                    case Assign(target, Operation(op), Span() as at) if op in _ROUNDED:
                        is_run = listing.block_of[statement] in self._covered
                        if is_run and target not in hooks and model.locate(at):
                            yield at

    def _revised(self, contents: Contents) -> SourcePort:
        try:
            port = self._saved_port.revised(dict(contents)) if contents else self._saved_port
            port.command()
        except BadInput:
            self.failed_to_build = True
            raise
        return port

    def _variant(self, reordering: Reordering) -> tuple[PortModel, list[Root]]:
        if reordering not in self._variants and len(self._variants) <= _MOST_VARIANTS:
            self._variants[reordering] = None
            with suppress(BadInput, Unmodelled):
                self._variants[reordering] = self._translated(reordering)
        if (variant := self._variants.get(reordering)) is None:
            raise PortFailure(0, "the port cannot be translated with its draws in that order")
        return variant

    def _translated(self, reordering: Reordering) -> tuple[PortModel, list[Root]]:
        ranked = [
            (formula.file, splice, -index)
            for index, tree in reordering
            for formula in [self.sites.formulas[index]]
            for splice in formula.splices[tree]
        ]
        ranked.sort(key=lambda each: splice_edit(*each[1:]).order)
        contents, origins = edited((file, splice) for file, splice, _ in ranked)
        by_path = {file.path: own for file, own in origins.items()}
        model = PortModel(self.port.revised(contents), by_path)
        model.list_all()
        return model, [root for root, _ in model.roots()]


def unchanged_revision(port: SourcePort) -> SourceRevision:
    paths = sorted(port.sources, key=lambda each: each.resolve() != port.path.resolve())
    files = [PortFile(each, port.sources[each], port.language) for each in paths]
    return SourceRevision({each: each.text for each in files}, lambda _: port)


def edited(
    edits: Iterable[tuple[PortFile, Splice]],
) -> tuple[dict[Path, bytes], dict[PortFile, Sequence[int]]]:
    """Each edited file's new content, and where each of its bytes was."""
    splices: dict[PortFile, list[Splice]] = defaultdict(list)
    for file, splice in sorted(edits, key=lambda each: each[1][:2]):
        splices[file].append(splice)
    contents: dict[Path, bytes] = {}
    origins: dict[PortFile, Sequence[int]] = {}
    for file, own in splices.items():
        data, origins[file] = _spliced(file.data, own)
        contents[file.path] = file.saved.encode(data.decode(errors="surrogateescape"))
    return contents, origins


def _spliced(data: bytes, splices: Sequence[Splice]) -> tuple[bytes, list[int]]:
    """The new text, and where each byte was. New text takes the place of what it replaces."""
    pieces: list[bytes] = []
    origins: list[int] = []
    done = 0
    for start, end, own in (*splices, Splice(len(data), len(data), ())):
        for piece in ((done, start), *own) if start >= done else ():
            if isinstance(piece, str):
                pieces.append(text := piece.encode(errors="surrogateescape"))
                origins += [start] * (len(text) - 1) + [end - 1] * bool(text)
            else:
                pieces.append(data[piece[0] : piece[1]])
                origins += range(*piece)
        done = max(done, end)
    return b"".join(pieces), origins
