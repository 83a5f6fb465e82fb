"""A Node.js process that runs metered JavaScript, and whose memory can be used from here.

Each request is a JSON list, after its length in four bytes, and each reply is a line of JSON.
`data`, `reset` and `write` fill the memory, and `read` gets a reply. `enter` runs a function, and
ends in the reply `result` or `fault`. Before that, each trap is a reply `trap`, after which the
process serves requests again until it gets `answer` or `abandon`.
"""

import json
import subprocess
import weakref
from collections.abc import Callable, Sequence
from contextlib import suppress
from pathlib import Path
from tempfile import TemporaryDirectory

from samebits.codegen.toolchains import NODE
from samebits.qvm.faults import Fault
from samebits.support.errors import BadInput

_STACK_KILOBYTES = 6000
"""Lifted code recurses as the bytecode does. This is most of the usual 8 MB of a process."""


class NodeProcess:
    def __init__(self, source: str, data: bytes) -> None:
        folder = TemporaryDirectory()
        (path := Path(folder.name, "lifted.mjs")).write_text(source, "utf-8")
        command = [
            *NODE.command("lifted TypeScript"),
            f"--stack-size={_STACK_KILOBYTES}",
            str(path),
        ]
        process = subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE)
        weakref.finalize(self, _stop, process, folder)
        assert process.stdin and process.stdout
        self._requests, self._replies = process.stdin, process.stdout
        self._send("data", data.hex())

    def reset(self) -> None:
        self._send("reset")

    def enter(
        self, entry: int, budget: int, host: Callable[[int, Sequence[int]], int]
    ) -> tuple[int, bool]:
        self._send("enter", entry, budget)
        while True:
            match self._receive():
                case ["result", int(result), has_value]:
                    return result, bool(has_value)
                case ["trap", int(number), list(arguments)]:
                    try:
                        self._send("answer", int(host(number, arguments)))
                    except Exception:
                        self._send("abandon")
                        self._receive()
                        raise
                case reply:
                    raise Fault(str(reply[-1]))

    # With these three it can be the buffer of a `Memory`.

    def __getitem__(self, span: slice) -> bytes:
        self._send("read", span.start, span.stop)
        return bytes.fromhex(str(self._receive()[0]))

    def __setitem__(self, span: slice, content: bytes) -> None:
        self._send("write", span.start, content.hex())

    def find(self, wanted: bytes, start: int, end: int) -> int:
        found = self[start:end].find(wanted)
        return found if found < 0 else start + found

    def _send(self, *request: str | int) -> None:
        text = json.dumps(request).encode()
        with suppress(BrokenPipeError):
            self._requests.write(len(text).to_bytes(4, "little") + text)

    def _receive(self) -> list[object]:
        with suppress(BrokenPipeError):
            self._requests.flush()
        if not (line := self._replies.readline()):
            raise BadInput("node stopped while it was running the lifted TypeScript")
        return list(json.loads(line))


def _stop(process: subprocess.Popen[bytes], folder: TemporaryDirectory[str]) -> None:
    process.kill()
    with suppress(BrokenPipeError), process:
        folder.cleanup()
