"""A child process that speaks JSON Lines, and may crash or hang."""

import json
import os
import queue
import shlex
import signal
import subprocess
import threading
import time
from collections import deque
from collections.abc import Callable, Sequence
from contextlib import ExitStack, suppress
from typing import IO, Any, Self

from samebits.ports.watchdog import DEFAULT_TIMEOUT, POLL_SECONDS
from samebits.support.children import mortal_group
from samebits.support.errors import BadInput
from samebits.support.files import LINE_LIMIT, parse_json
from samebits.support.terminal import note

__all__ = ["DEFAULT_TIMEOUT", "JsonLinesProcess", "ProcessStopped", "split_command"]

_ERROR_LINES_KEPT = 3


class ProcessStopped(BadInput):
    """The process ended or went silent. `what` is worded to follow its name."""

    def __init__(self, name: str, what: str, *, hung: bool = False) -> None:
        super().__init__(f"{name} {what}")
        self.what = what
        self.hung = hung


def split_command(command: str | Sequence[str], *, windows: bool = os.name == "nt") -> list[str]:
    """The words of a command line. No shell is involved."""
    lexer = shlex.shlex(command if isinstance(command, str) else "", posix=True)
    lexer.whitespace_split, lexer.commenters = True, ""
    if windows:
        # There a backslash or an apostrophe is part of a path.
        lexer.escape, lexer.quotes = "", '"'
    try:
        words = list(lexer if isinstance(command, str) else command)
    except ValueError as error:
        raise BadInput(f"cannot split the command {command!r}: {error}") from None
    if not words:
        raise BadInput("the command is empty")
    return words


class JsonLinesProcess:
    """Threads serve all three pipes, so neither side can block the other."""

    def __init__(self, command: str | Sequence[str], *, timeout: float = DEFAULT_TIMEOUT) -> None:
        words = split_command(command)
        self.name = shlex.join(words)
        self.timeout = min(timeout, threading.TIMEOUT_MAX)
        self._group = ExitStack()
        group = self._group.enter_context(mortal_group())
        pipe = subprocess.PIPE
        try:
            self._process = subprocess.Popen(
                words, stdin=pipe, stdout=pipe, stderr=pipe, process_group=group
            )
        except OSError as error:
            self._group.close()
            raise BadInput(f"cannot start {words[0]}: {error.strerror}") from None
        self._requests: queue.Queue[bytes | None] = queue.Queue()
        self._replies: queue.Queue[bytes | None] = queue.Queue()
        self._complaints: deque[bytes | None] = deque(maxlen=_ERROR_LINES_KEPT + 1)
        _in_background(self._write, self._process.stdin)
        self._reader = _in_background(_read, self._process.stdout, self._replies.put)
        self._listener = _in_background(_read, self._process.stderr, self._complaints.append)

    def send(self, message: object) -> None:
        self.send_text(json.dumps(message) + "\n")

    def send_text(self, lines: str) -> None:
        self._requests.put(lines.encode())

    def end_input(self) -> None:
        self._requests.put(None)

    def receive(self, *, number: Callable[[str], object] | None = None) -> Any:
        try:
            line = self._replies.get(timeout=self.timeout)
        except queue.Empty:
            what = f"gave no answer for {self.timeout:g} s"
            raise ProcessStopped(self.name, what, hung=True) from None
        if line is None:
            self._replies.put(None)
            raise ProcessStopped(self.name, self._ending())
        text = line.decode(errors="replace").strip()
        return parse_json(
            text, f"{self.name} answered {text[:80]!r}", number=number, unique_keys=True
        )

    def finish(self) -> None:
        """After the last answer: the process must not give another, nor end badly.

        One that outstays its timeout, as a server would, has done neither, and is ended.
        """
        self.end_input()
        deadline = time.monotonic() + self.timeout
        while self._replies.empty() and self._process.poll() is None:
            if time.monotonic() > deadline:
                break
            self._reader.join(POLL_SECONDS)
        self._refuse_another_answer()
        try:
            status = self._process.wait(max(POLL_SECONDS, deadline - time.monotonic()))
        except subprocess.TimeoutExpired:
            note(f"note: {self.name} was ended, {self.timeout:g} s after its last answer")
            status = 0
        # A child that it left running may hold the pipe open.
        self.close()
        self._reader.join(1)
        self._refuse_another_answer()
        if status:
            raise ProcessStopped(self.name, f"answered, but then {self._exit_in_words(status)}")

    def _refuse_another_answer(self) -> None:
        if not self._replies.empty() and (line := self._replies.get()):
            text = line.decode(errors="replace").strip()[:80]
            what = f"gave more answers than there are rows. The first extra one is {text!r}"
            raise ProcessStopped(self.name, what)

    def close(self) -> None:
        self.end_input()
        self._group.close()
        self._process.kill()
        self._process.wait()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()

    def _write(self, stream: IO[bytes]) -> None:
        with suppress(OSError), stream:
            while (request := self._requests.get()) is not None:
                stream.write(request)
                stream.flush()

    def _ending(self) -> str:
        try:
            status = self._process.wait(self.timeout)
        except subprocess.TimeoutExpired:
            return "closed its output without an answer"
        return self._exit_in_words(status, " and no answer")

    def _exit_in_words(self, status: int, lack: str = "") -> str:
        self._listener.join(1)
        said = " / ".join(
            line.decode(errors="replace").strip()[:200] for line in list(self._complaints) if line
        )
        if status < 0:
            ending = f"crashed ({signal.strsignal(-status)})"
        else:
            ending = f"exited with status {status}{lack}"
        return f"{ending}: {said}" if said else ending


def _read(stream: IO[bytes], deliver: Callable[[bytes | None], None]) -> None:
    with stream:
        while line := stream.readline(LINE_LIMIT):
            if line.strip():
                deliver(line)
    deliver(None)


def _in_background(work: Callable[..., None], *arguments: object) -> threading.Thread:
    thread = threading.Thread(target=work, args=arguments, daemon=True)
    thread.start()
    return thread
