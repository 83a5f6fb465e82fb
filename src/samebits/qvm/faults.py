"""What stops a run, and the limits that keep a run finite."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager

from samebits.ir.statements import FaultKind
from samebits.support.errors import BadInput

DEFAULT_BUDGET = 20_000_000
BYTES_PER_INSTRUCTION = 64
"""How many bytes a run may fill or copy for each instruction of its budget."""
CALL_DEPTH_LIMIT = 16_384
RAISE_BUDGET = "If the loop is meant to be this long, raise --budget."
_FRAMES_SHOWN = 8


class Fault(BadInput):
    """The bytecode did something that has no result: a divide fault, an overflow, and so on."""

    def __init__(
        self,
        reason: str,
        *,
        instruction: int | None = None,
        call_stack: Sequence[int] = (),
        hint: str | None = None,
        kind: FaultKind | None = None,
    ) -> None:
        self.reason = reason
        self.kind = kind
        """Given where code decides by it."""
        self.instruction = instruction
        self.call_stack = tuple(call_stack)
        """The entries of the active functions, the outermost first."""
        self.row: int | None = None
        """Which row of a batch faulted, counted from 0."""
        place = "" if instruction is None else f" at instruction {instruction}"
        frames = [str(entry) for entry in self.call_stack]
        if len(frames) > _FRAMES_SHOWN:
            frames[2 : 2 - _FRAMES_SHOWN] = [f"({len(frames) - _FRAMES_SHOWN} more)"]
        stack = f" (call stack: {' > '.join(frames)})" if frames else ""
        super().__init__(f"{reason}{place}{stack}", hint)


@contextmanager
def without_run_options() -> Iterator[None]:
    """Drop a fault's hint, for a caller that has no --budget, --supply or --record to advise."""
    try:
        yield
    except Fault as fault:
        fault.hint = None
        raise
