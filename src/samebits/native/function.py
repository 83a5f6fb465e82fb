"""A function of a binary as a port or an original: all that the rest of samebits sees."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from hashlib import sha256
from pathlib import Path

import numpy as np

from samebits.bits import DTYPES, to_words
from samebits.bits.softfloat import Rounding
from samebits.captures.probe import Field, random_inputs
from samebits.captures.table import Columns, row_count, take_rows
from samebits.codegen.batches import BatchRunner, Results
from samebits.ir.interpreter import Stopped
from samebits.ir.programs import RowProgram
from samebits.ir.statements import Call, FaultKind
from samebits.ir.types import FLOAT_OF_SIZE, I64, INTEGER_OF_SIZE, Type
from samebits.native import values
from samebits.native.branch_seeking import seek_branches
from samebits.native.call_frame import CallFrame
from samebits.native.cpu import Stop, Windows
from samebits.native.explorer import explore
from samebits.native.guest import Experience, Guest
from samebits.native.loaders.files import load_binary, read_linker_map
from samebits.native.names import readable_name
from samebits.native.observer import observer_of
from samebits.native.process import Process
from samebits.native.processors import processor_for
from samebits.native.processors.base import FloatSettings
from samebits.native.schedule import schedule
from samebits.native.signatures import parse_signature
from samebits.native.supplies import Preset, Supply, preset_memory, supplied_calls
from samebits.ports.port import PortFailure
from samebits.ports.typed import Attempted, TypedPort
from samebits.support.errors import BadInput
from samebits.support.files import StrPath

DEFAULT_BUDGET = 20_000_000
"""Rounds of loops in one row: a fraction of a second."""
_ROWS_LEARNED_FROM = 12
"""Before each new translation. Each is run slowly, and most of them would teach the same."""
_OWN_FAULTS = (FaultKind.DIVIDE, FaultKind.ADDRESS, FaultKind.INSTRUCTION)
_ROUNDINGS = ("nearest", "zero", "up", "down")


@dataclass(frozen=True)
class BinaryFiles:
    """A binary, with all that it takes to load it."""

    path: Path
    link: Sequence[StrPath] = ()
    processor: str | None = None
    base: int | None = None
    linker_map: StrPath | None = None

    def load(self, replaced: Sequence[str] = ()) -> Process:
        main = load_binary(self.path, self.processor, self.base)
        if self.linker_map:
            main.symbols += read_linker_map(Path(self.linker_map), main)
        libraries = [
            (Path(each).name, load_binary(Path(each), main.processor)) for each in self.link
        ]
        return Process([(self.path.name, main), *libraries], replaced)


def ir_type(field: Field) -> Type:
    return (FLOAT_OF_SIZE if field.type[0] == "f" else INTEGER_OF_SIZE)[DTYPES[field.type].itemsize]


class NativeFunction(TypedPort):
    """`function` is a symbol, a C++ name, an address, or a slice such as `0x4010..0x4038`."""

    def __init__(
        self,
        binary: StrPath,
        function: str | int,
        signature: str,
        *,
        x87: int = 64,
        rounding: str = "nearest",
        flush_subnormals: bool = False,
        link: Sequence[StrPath] = (),
        supply: Mapping[str, Supply] | None = None,
        memory: Mapping[int | str, Preset] | None = None,
        processor: str | None = None,
        base: int | None = None,
        linker_map: StrPath | None = None,
        budget: int = DEFAULT_BUDGET,
    ) -> None:
        if x87 not in (24, 53, 64):
            raise BadInput(f"the x87's precision is 24, 53 or 64, and not {x87}")
        if rounding not in _ROUNDINGS:
            raise BadInput(f"the rounding is one of {', '.join(_ROUNDINGS)}, and not {rounding!r}")
        self._files = BinaryFiles(Path(binary), link, processor, base, linker_map)
        self._place = function if isinstance(function, str) else hex(function)
        self._signature, self._budget = signature, min(budget, I64.sign_bit - 1)
        self.process = process = self._files.load(list(supply or ()))
        if x87 != 64 and not process.architecture.language.startswith("x86"):
            raise BadInput(
                f"{process.architecture.name} has no x87, so its precision cannot be set"
            )
        declared = parse_signature(signature, process.architecture, process.main.system)
        *callees, prototype = declared.functions
        first, _, last = self._place.partition("..")
        start, stop = process.locate(first), process.locate(last) if last else None
        name = readable_name(prototype.name).partition("(")[0].rpartition("::")[2] or "function"
        self._preset = preset_memory(process, memory or {})
        supplied, columns = supplied_calls(process, supply or {}, callees)
        translator = processor_for(process)
        frame = CallFrame(translator, prototype, declared.globals, is_slice=stop is not None)
        settings = FloatSettings(x87, Rounding(rounding), flush_subnormals)
        self.guest = Guest(translator, frame, start, stop, settings, supplied)
        super().__init__(name, (*frame.inputs, *columns), frame.outputs)
        if len({each.name for each in self.inputs}) < len(self.inputs):
            raise BadInput("a supplied function has the name of another input")
        self._experience = Experience()
        self._left_out: list[str] = []

    def program(self) -> RowProgram:
        """As far as the rows that have been run so far have shown the function."""
        return self._runner.program

    @cached_property
    def _runner(self) -> BatchRunner:
        inputs = {each.name: values.pinned(ir_type(each), each.name) for each in self.inputs}
        exploration = explore(self.guest, inputs, self._experience)
        exploration.findings.globals_read = {
            address
            for address in exploration.findings.globals_read
            if not any(address in span for span in self._preset)
        }
        program = schedule(self.guest, exploration, self.name, list(map(ir_type, self.outputs)))
        return BatchRunner(program, self._answer_call)

    def _answer_call(self, call: Call, address: int, words: Sequence[int]) -> list[int]:
        function = self.guest.supplied[address].function
        assert function
        return [function(*words)][: len(call.results)]

    def assumptions(self) -> Sequence[str]:
        return [*self.program().assumptions, *self._left_out]

    def provenance(self) -> dict[str, object]:
        files, settings = self._files, self.guest.settings
        return {
            "probe": self.name,
            "function": self._place,
            "signature": self._signature,
            "processor": self.process.architecture.name,
            "sha256": digest(files.path),
            "linked": list(map(digest, files.link)),
            "x87": settings.x87_precision,
            "rounding": settings.rounding.value,
            "flush_subnormals": settings.flush,
            "assumptions": list(self.assumptions()),
        }

    def call(self, **arguments: float) -> dict[str, float]:
        """One call, with a keyword for each input column. The result has each output column."""
        results = self.run_fields(self.arguments({}, arguments, count=1))
        return {name: column.item() for name, column in results.items()}

    def generate(self, fields: Sequence[Field], count: int, seed: int) -> Columns:
        """Rows that aim at its branches, and on which it gives finite results.

        The search for edges finds every division by zero, where few ports are meant to agree.
        """
        self.attempt(random_inputs(fields, _ROWS_LEARNED_FROM, seed=seed))
        observer = BatchRunner(observer_of(self.program()), self._answer_call, any_nan=True)
        rows = seek_branches(observer, fields, count, seed)
        columns, stopped = self._run(rows)
        is_kept, reasons = np.ones(count, bool), []
        for field, words in zip(self.outputs, columns, strict=True):
            is_kept[: len(words)] &= np.isfinite(words.view(DTYPES[field.type]))
        if not is_kept.all():
            reasons.append("gives a NaN or an infinity")
        if faults := {row: stop for row, stop in stopped.items() if stop.kind in _OWN_FAULTS}:
            is_kept[list(faults)] = False
            reasons.append(f"stops, such as {next(iter(faults.values())).reason}")
        if not is_kept.any():
            return rows
        self._left_out = [f"generated rows were left out where it {each}" for each in reasons]
        return take_rows(rows, np.resize(np.flatnonzero(is_kept), count))

    def run_fields(self, arguments: Columns) -> Columns:
        outputs, failures = self.attempt(arguments)
        if failures:
            raise failures[min(failures)]
        return outputs

    def attempt(self, arguments: Columns) -> Attempted:
        columns, stopped = self._run(arguments)
        fields = zip(self.outputs, columns, strict=True)
        return Attempted(
            {each.name: column.view(DTYPES[each.type]) for each, column in fields},
            {row: _failure(row, self.name, stop) for row, stop in stopped.items()},
        )

    def _run(self, arguments: Columns) -> Results:
        """A row that stops may show what the translation could not foresee. Then it is redone."""
        words = [to_words(arguments[each.name]) for each in self.inputs]
        while True:
            results = self._runner.run(words, row_count(arguments) if words else 1, self._budget)
            known, is_news = self._experience.amount, self._is_news(results.stopped)
            wider = Windows(min(self._experience.windows + 1, Windows.EVERYTHING))
            for row, stop in list(results.stopped.items())[:_ROWS_LEARNED_FROM]:
                if stop.kind is not FaultKind.BUDGET:
                    results.stopped[row] = self._learn(
                        [int(each[row]) for each in words], stop, wider
                    )
            if self._experience.amount == known or not is_news:
                return results
            del self._runner

    def _is_news(self, stopped: Mapping[int, Stopped]) -> bool:
        """Whether a row stopped for want of a better translation, and not by a fault of its own."""
        return any(
            stop.kind in (FaultKind.UNTRANSLATED, FaultKind.ADDRESS) for stop in stopped.values()
        )

    def _learn(self, words: list[int], stop: Stopped, wider: Windows) -> Stopped:
        """Run a row that stopped the slow way, to see where it goes. The result is why it stops."""
        row = {
            f.name: values.constant(w, ir_type(f)) for f, w in zip(self.inputs, words, strict=True)
        }
        try:
            self.guest.run_one_row(row, self._experience)
        except Stop as fault:
            return Stopped(fault.kind, fault.reason)
        if stop.kind is FaultKind.ADDRESS:
            self._experience.windows = wider
        return stop


def _failure(row: int, name: str, stop: Stopped) -> PortFailure:
    if stop.kind is FaultKind.BUDGET:
        return PortFailure(
            row, f"{name} does not end within its budget", "Raise it with --call-budget."
        )
    return PortFailure(
        row, f"{name} stops {stop.reason}", is_behaviour=stop.kind is FaultKind.DIVIDE
    )


def digest(path: StrPath) -> str:
    return sha256(Path(path).read_bytes()).hexdigest()
