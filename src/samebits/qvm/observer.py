"""The interpreter's hooks. Logs, strict mode, coverage and case generation are observers."""

from typing import Literal

from samebits.qvm.opcodes import Op

Handling = Literal["evaluated", "supplied", "recorded"]


class Observer:
    """Each hook may raise a Fault. The interpreter's `instruction` says where the run is."""

    def reading(self, address: int, length: int) -> None:
        pass

    def writing(self, address: int, content: bytes) -> None:
        pass

    def copying(self, destination: int, source: int, content: bytes) -> None:
        self.reading(source, len(content))
        self.writing(destination, content)

    def leaving(self, stack_pointer: int, frame_size: int) -> None:
        pass

    def computed(self, op: Op, a: int, b: int, result: int) -> None:
        """After each binary operation."""

    def branched(self, op: Op, a: int, b: int, taken: bool) -> None:
        pass

    def jumped(self, target: int) -> None:
        pass

    def calling(self, target: int, handling: Handling) -> None:
        pass

    def returned(self, target: int, word: int | None) -> None:
        """`word` is None if the callee is void or was only recorded."""
