"""Reading users' files within stated limits, and writing files whole or not at all."""

import gzip
import io
import json
import os
import shutil
import tomllib
import zlib
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import contextmanager
from functools import lru_cache
from itertools import chain, count
from pathlib import Path
from secrets import token_hex
from tempfile import mkdtemp
from typing import IO, Any, cast

from samebits.support.errors import BadInput, repeated

MIB = 1 << 20
DEFAULT_LIMIT = 1024 * MIB
LINE_LIMIT = 256 * MIB

StrPath = str | os.PathLike[str]


@contextmanager
def _opened(path: StrPath) -> Iterator[IO[bytes]]:
    """Open a file, inflating it if it is named `.gz`."""
    try:
        opener = gzip.open if Path(path).suffix.lower() == ".gz" else open
        with opener(path, "rb") as stream:
            yield cast(IO[bytes], stream)
    except (gzip.BadGzipFile, EOFError, zlib.error) as error:
        raise BadInput(f"{path}: not a whole gzip file ({error})") from None
    except OSError as error:
        raise BadInput(f"{path}: {error.strerror}") from None


def read_bytes(path: StrPath, *, limit: int = DEFAULT_LIMIT) -> bytes:
    """The content of a file, refused once it passes `limit` bytes."""
    blocks: list[bytes] = []
    size = 0
    with _opened(path) as stream:
        while block := stream.read(MIB):
            size += len(block)
            if size > limit:
                raise BadInput(f"{path}: larger than the limit of {limit / MIB:g} MiB")
            blocks.append(block)
    return b"".join(blocks)


def read_text(path: StrPath, *, limit: int = DEFAULT_LIMIT) -> str:
    """The text of a file, with any kind of line ending made into a newline."""
    with _decoding(path):
        return _as_text(io.BytesIO(read_bytes(path, limit=limit))).read()


def unless_utf_16(content: bytes, path: StrPath) -> bytes:
    """For a file whose bytes go to a compiler or a game. PowerShell's `>` writes UTF-16."""
    if json.detect_encoding(content).startswith("utf-16"):
        raise BadInput(f"{path} is saved as UTF-16", hint="Save it as UTF-8.")
    return content


@contextmanager
def _decoding(path: StrPath) -> Iterator[None]:
    try:
        yield
    except UnicodeDecodeError:
        raise BadInput(
            f"{path}: not UTF-8 text, nor UTF-16", hint="Save it with the UTF-8 encoding."
        ) from None


def _as_text(raw: IO[bytes], errors: str = "strict") -> IO[str]:
    buffered = io.BufferedReader(cast(io.RawIOBase, raw))
    return io.TextIOWrapper(buffered, json.detect_encoding(buffered.peek(4)), errors)


@contextmanager
def opened_log(path: StrPath) -> Iterator[IO[str]]:
    """Text of any size. A byte that is not text is spelled out, as games print names raw."""
    with _opened(path) as raw, _as_text(raw, "backslashreplace") as stream:
        yield stream


def parse_json(
    text: str,
    place: str,
    *,
    number: Callable[[str], object] | None = None,
    unique_keys: bool = False,
) -> Any:
    """Parse JSON. `number`, if given, receives the spelling of each number.

    JSON keeps only the last value of a repeated key. `unique_keys` refuses that loss.
    """
    try:
        return _decoder(number, unique_keys).decode(text)
    except BadInput as error:
        raise BadInput(f"{place}: {error.message}") from None
    except RecursionError:
        raise BadInput(f"{place}: JSON nested too deeply") from None
    except ValueError as error:
        raise BadInput(f"{place}: not valid JSON ({error})") from None


@lru_cache(maxsize=16)
def _decoder(number: Callable[[str], object] | None, unique_keys: bool) -> json.JSONDecoder:
    """Making one for each line would take longer than parsing the line."""
    return json.JSONDecoder(
        parse_float=number,
        parse_int=number,
        parse_constant=number,
        object_pairs_hook=_without_repeats if unique_keys else None,
    )


def _without_repeats(members: list[tuple[str, object]]) -> dict[str, object]:
    record = dict(members)
    if len(record) < len(members):
        raise BadInput(f"the key {repeated(key for key, _ in members)!r} is repeated")
    return record


def read_json(path: StrPath, *, limit: int = DEFAULT_LIMIT) -> Any:
    return parse_json(read_text(path, limit=limit), str(path))


def read_toml(path: StrPath, *, limit: int = 16 * MIB) -> dict[str, Any]:
    try:
        return tomllib.loads(read_text(path, limit=limit))
    except RecursionError:
        raise BadInput(f"{path}: TOML nested too deeply") from None
    except ValueError as error:
        raise BadInput(f"{path}: not valid TOML ({error})") from None


def read_lines(path: StrPath, *, limit: int | None = None) -> Iterator[tuple[str, str]]:
    """Yield each line's place, such as "cases.jsonl, line 3", and its stripped text.

    Blank lines and comments are skipped.
    """
    size = 0
    with _opened(path) as raw, _decoding(path), _as_text(raw) as stream:
        for line_number, line in enumerate(iter(lambda: stream.readline(LINE_LIMIT), ""), 1):
            place = f"{path}, line {line_number}"
            if len(line) == LINE_LIMIT:
                raise BadInput(f"{place}: longer than the limit of {LINE_LIMIT // MIB} MiB")
            size += len(line)
            if limit and size > limit:
                raise BadInput(f"{path}: larger than the limit of {limit / MIB:g} MiB")
            text = line.strip()
            if text and not text.startswith(("#", "//", "```")):
                yield place, text


def read_json_lines(
    path: StrPath, *, number: Callable[[str], object] | None = None, limit: int | None = None
) -> Iterator[tuple[str, dict[str, Any]]]:
    """Yield each object of a JSON Lines file with its place, as `read_lines` gives it.

    A file without a record is bad input, never a pass.
    """
    found = False
    for place, text in read_lines(path, limit=limit):
        if not text.startswith("{"):
            raise BadInput(f"{place}: expected one JSON object a line, not {text[:20]!r}")
        found = True
        yield place, parse_json(text, place, number=number, unique_keys=True)
    if not found:
        raise BadInput(f"{path}: has no records")


@contextmanager
def record_fields(place: str) -> Iterator[None]:
    """Report a missing or ill-typed field, met while unpacking a record, as bad input."""
    try:
        yield
    except KeyError as error:
        raise BadInput(f"{place}: the field {error} is missing") from None
    except (TypeError, ValueError, AttributeError, IndexError, OverflowError) as error:
        raise BadInput(f"{place}: a field has the wrong form ({error})") from None


def check_format(record: Mapping[str, object], kind: str, newest: int, place: str) -> int:
    """The version of a record that we wrote as `{"format": kind, "version": N}`."""
    version = record.get("version")
    if record.get("format") != kind:
        raise BadInput(f"{place}: not a {kind} file")
    if not isinstance(version, int) or version < 1:
        raise BadInput(
            f"{place}: not a {kind} file, since its version is {version!r:.20}, not 1, 2, ..."
        )
    if version > newest:
        raise BadInput(
            f"{place}: {kind} version {version} is newer than this release reads ({newest})",
            hint="Upgrade samebits.",
        )
    return version


@contextmanager
def writing(path: StrPath) -> Iterator[IO[bytes]]:
    """A stream that replaces `path` only if the block ends well. `.gz` names are compressed.

    A file that is replaced keeps its mode, and a symbolic link still points to it.
    """
    target = Path(path)
    if target.exists() and not target.is_file() and not target.is_dir():
        # A pipe or a device, such as /dev/stdout, must be written to and not replaced.
        with target.open("wb") as device:
            yield device
        return
    target = target.resolve()
    draft = target.with_name(f".{target.name}.{token_hex(4)}.part")
    try:
        with draft.open("wb") as stream:
            if target.is_file():
                shutil.copymode(target, draft)
            if target.suffix.lower() == ".gz":
                with gzip.GzipFile("", "wb", 6, stream, mtime=0) as packed:
                    yield cast(IO[bytes], packed)
            else:
                yield stream
        draft.replace(target)
    except OSError as error:
        raise BadInput(f"cannot write {path}: {error.strerror}") from None
    finally:
        if draft.exists():
            draft.unlink()


def refuse_overwriting(outputs: Iterable[StrPath | None], inputs: Iterable[StrPath | None]) -> None:
    """Stop if a file that a command would write is one that it reads, under whatever name."""
    # os.path, unlike pathlib, answers False for text that cannot be a file's name.
    sources = [path for path in inputs if path and os.path.isfile(path)]  # noqa: PTH113
    for output in outputs:
        if output and os.path.isfile(output):  # noqa: PTH113
            for source in filter(Path(output).samefile, sources):
                raise BadInput(
                    f"writing {output} would overwrite the input {source}",
                    hint="Choose another name for the output.",
                )


def unused_name(path: Path, content: bytes | None = None) -> Path:
    """For a file that the user did not name: `path`, or else `NAME-2`, `NAME-3` and so on.

    A file that already holds `content` may be used again, since nothing of it would be lost.
    """
    numbered = (path.with_stem(f"{path.stem}-{number}") for number in count(2))
    return next(
        each
        for each in chain([path], numbered)
        if not os.path.lexists(each) or (each.is_file() and each.read_bytes() == content)
    )


def write_file(path: StrPath, content: str | bytes) -> None:
    with writing(path) as stream:
        stream.write(content.encode() if isinstance(content, str) else content)


@contextmanager
def scratch_folder() -> Iterator[Path]:
    """A temporary folder for files that may still be open, mapped or running when the block ends.

    Windows cannot delete those, and they are left. `TemporaryDirectory` would try to change their
    permissions, and that can raise even with `ignore_cleanup_errors`.
    """
    folder = mkdtemp()
    try:
        yield Path(folder)
    finally:
        shutil.rmtree(folder, ignore_errors=True)
