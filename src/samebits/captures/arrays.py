"""Captures as NumPy's .npz: one array a column."""

import io
import zipfile
import zlib
from typing import IO

import numpy as np

from samebits.bits import DTYPES, Array, WordType, type_of
from samebits.bits.narrowing import same_values
from samebits.captures.names import split_type
from samebits.captures.table import Columns
from samebits.support.errors import BadInput, repeated
from samebits.support.files import MIB, StrPath, read_bytes

NPZ_LIMIT = 2048 * MIB
_HEADER_MEMBER = "__samebits__"
_INTEGER_TYPES: dict[str, tuple[WordType, ...]] = {
    "b": ("i32",),
    "i": ("i32", "u32", "i64"),
    "u": ("u32", "u64"),
}


def read_npz(path: StrPath) -> tuple[Columns, str | None]:
    """The columns, and the header's JSON text if we wrote the file."""
    arrays = _load(path)
    header = arrays.pop(_HEADER_MEMBER, None)
    columns: Columns = {}
    for heading, values in arrays.items():
        name, word_type = split_type(heading, str(path))
        place = f"{path}, array {heading}"
        if header is not None and not word_type and values.dtype in DTYPES.values():
            word_type = type_of(values)
        if values.ndim == 1:
            parts = {name: values}
        elif values.ndim == 2 and 0 < values.shape[1] <= 1000:
            parts = {f"{name}_{index}": part for index, part in enumerate(values.T)}
        else:
            raise BadInput(f"{place}: has shape {values.shape}, not one value or vector a row")
        if twice := repeated([*columns, *parts]):
            raise BadInput(f"{path}: two columns are named {twice!r}")
        columns |= {column: _typed(part, word_type, place) for column, part in parts.items()}
    return columns, None if header is None else str(header)


def _load(path: StrPath) -> dict[str, Array]:
    try:
        with zipfile.ZipFile(io.BytesIO(read_bytes(path, limit=NPZ_LIMIT))) as archive:
            if sum(member.file_size for member in archive.infolist()) > NPZ_LIMIT:
                raise BadInput(f"{path}: unpacks to more than the limit of {NPZ_LIMIT // MIB} MiB")
            if twice := repeated(name.removesuffix(".npy") for name in archive.namelist()):
                raise BadInput(f"{path}: two arrays are named {twice!r}")
            return {
                member.removesuffix(".npy"): np.lib.format.read_array(archive.open(member))
                for member in archive.namelist()
            }
    except BadInput:
        raise
    except Exception as error:  # NumPy's header parser and zipfile raise many unrelated types.
        cause = "damaged data" if isinstance(error, zlib.error) else error
        raise BadInput(f"{path}: not a readable .npz file ({cause})") from None


def _typed(values: Array, word_type: WordType | None, place: str) -> Array:
    if values.dtype.kind not in "fiub":
        raise BadInput(f"{place}: holds {values.dtype}, not numbers")
    if word_type:
        candidates = [DTYPES[word_type]]
    elif values.dtype.kind == "f":
        candidates = [DTYPES["f32" if values.itemsize <= 4 else "f64"]]
    else:
        # NumPy makes every list of integers int64, so the dtype does not show the original's width.
        candidates = [DTYPES[name] for name in _INTEGER_TYPES[values.dtype.kind]]
    for dtype in candidates:
        with np.errstate(all="ignore"):
            typed = np.ascontiguousarray(values, dtype)
        if dtype.kind == "f" or same_values(typed, values).all():
            return typed
    raise BadInput(f"{place}: holds values that are not whole numbers within {word_type}")


def write_npz(stream: IO[bytes], columns: Columns, header: str) -> None:
    """Like `numpy.savez_compressed`, but without the clock, so equal captures are equal files."""
    with zipfile.ZipFile(stream, "w") as archive:
        for name, values in {_HEADER_MEMBER: np.array(header), **columns}.items():
            content = io.BytesIO()
            np.lib.format.write_array(content, values)
            archive.writestr(
                zipfile.ZipInfo(f"{name}.npy"), content.getvalue(), zipfile.ZIP_DEFLATED
            )
