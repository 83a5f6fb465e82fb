"""The three answers of a proof, as plain data."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, ClassVar, Literal

from samebits.bits import WordType, format_number, format_with_word, format_word, to_word

Status = Literal["proved", "counterexample", "undecided"]
Method = Literal["normalising", "abstraction", "bit-blasting", "exhaustion"]
Finder = Literal["sampling", "solver", "exhaustion"]


@dataclass(frozen=True)
class ShownValue:
    number: Any
    type: WordType | Literal["int"]

    def __str__(self) -> str:
        if self.type in ("f32", "f64"):
            return format_with_word(self.number, self.type)
        return str(self.number)

    def to_json(self) -> dict[str, Any]:
        if self.type == "int":
            return {"type": self.type, "value": str(self.number)}
        word = format_word(to_word(self.number, self.type), self.type)
        return {"type": self.type, "value": format_number(self.number, self.type), "word": word}


Values = Mapping[str, ShownValue]


@dataclass(frozen=True, kw_only=True)
class Proof:
    """True only if it is `Proved`, so `assert prove(...)` means what it says."""

    status: ClassVar[Status]
    port: str
    original: str
    provenance: Mapping[str, Any]
    domain: Mapping[str, str]
    """What each input ranges over, before the assumptions."""
    assumptions: tuple[str, ...]
    samples: int
    """How many inputs were run for real on both sides."""
    notes: tuple[str, ...] = ()

    def __bool__(self) -> bool:
        return self.status == "proved"

    def to_json(self) -> dict[str, Any]:
        return {
            "format": "samebits-proof",
            "version": 1,
            "verdict": self.status,
            "port": self.port,
            "original": self.original,
            "provenance": dict(self.provenance),
            "domain": dict(self.domain),
            "assumptions": list(self.assumptions),
            "samples": self.samples,
            "notes": list(self.notes),
        }

    def _text(self, *lines: str) -> str:
        return "\n".join([*lines, *(f"note: {note}" for note in self.notes)])

    def _scope(self) -> list[str]:
        groups: dict[str, list[str]] = {}
        for name, values in self.domain.items():
            groups.setdefault(values, []).append(name)
        lines = [f"  for {', '.join(names)}: {values}" for values, names in groups.items()]
        return lines + [f"  assuming {text}" for text in self.assumptions]


@dataclass(frozen=True, kw_only=True)
class Proved(Proof):
    status: ClassVar[Status] = "proved"
    method: Method
    effort: int = 0
    """The operations that were bit-blasted, or the inputs that were run."""
    loop_bound: int = 0
    """No loop whose end depends on the inputs can run more rounds than this."""
    functions: tuple[str, ...] = ()
    """Library functions, taken to be the same function on both sides."""

    def to_json(self) -> dict[str, Any]:
        details = {"method": self.method, "effort": self.effort, "loop_bound": self.loop_bound}
        return super().to_json() | details | {"functions": list(self.functions)}

    def __str__(self) -> str:
        how = {
            "normalising": "both sides normalise to the same terms",
            "abstraction": "by the solver, with rounding left uninterpreted",
            "bit-blasting": f"by the solver, with {self.effort} of the operations bit-blasted",
            "exhaustion": f"all {self.effort:,} inputs were run",
        }
        lines = [f"proved: {self.port} gives the same bits as {self.original}", *self._scope()]
        if self.loop_bound:
            lines.append(f"  loops: unrolled {self.loop_bound} times, and no input needs more")
        if self.functions:
            lines.append(
                f"  library functions, the same on both sides: {', '.join(self.functions)}"
            )
        lines += [f"  how: {how[self.method]}", "  outside the proof: a NaN's sign and payload"]
        return self._text(*lines)


@dataclass(frozen=True, kw_only=True)
class Refuted(Proof):
    status: ClassVar[Status] = "counterexample"
    found_by: Finder
    inputs: Values
    call: str
    """The port's call, ready to paste."""
    got: Values | str
    """The port's outputs in the replay, or how it failed."""
    expected: Values | str
    differing: tuple[str, ...]

    def to_json(self) -> dict[str, Any]:
        example = {"inputs": self.inputs, "got": self.got, "expected": self.expected}
        spelled = {key: _spelled(values) for key, values in example.items()}
        details = {"call": self.call, "differing": list(self.differing)}
        return super().to_json() | {"found_by": self.found_by, "counterexample": spelled | details}

    def __str__(self) -> str:
        finder = {
            "sampling": "sampling",
            "solver": "the solver",
            "exhaustion": "running every input",
        }
        lines = [f"counterexample: {self.port} differs from {self.original}", f"  {self.call}"]
        width = max(map(len, self.inputs))
        lines += [f"    {name:<{width}} = {value}" for name, value in self.inputs.items()]
        for side, outcome in (("port", self.got), ("original", self.expected)):
            if not isinstance(outcome, str):
                outcome = ", ".join(
                    f"{name} = {outcome[name]}" for name in self.differing or outcome
                )
            lines.append(f"  {side + ':':<9} {outcome}")
        return self._text(*lines, f"  found by {finder[self.found_by]}, and replayed on both sides")


@dataclass(frozen=True, kw_only=True)
class Undecided(Proof):
    status: ClassVar[Status] = "undecided"
    reason: str

    def to_json(self) -> dict[str, Any]:
        return super().to_json() | {"reason": self.reason}

    def __str__(self) -> str:
        matched = f"  {self.port} matched {self.original} on {self.samples:,} samples"
        return self._text(f"undecided: {self.reason}", matched)


def _spelled(values: Values | str) -> dict[str, Any] | str:
    return values if isinstance(values, str) else {k: v.to_json() for k, v in values.items()}


@dataclass(frozen=True)
class Parting:
    """Where two sides first compute different values."""

    text: str
    original_at: str | None
    """An instruction's address, or a place in source."""
    port_at: str | None
    inputs: Mapping[str, float]
    """The row whose values the text gives."""

    def __str__(self) -> str:
        row = ", ".join(f"{name}={value:.9g}" for name, value in self.inputs.items())
        return f"{self.text} That is for {row}."

    def to_json(self) -> dict[str, object]:
        inputs = {name: repr(value) for name, value in self.inputs.items()}
        return vars(self) | {"inputs": inputs}
