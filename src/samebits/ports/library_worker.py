"""The child process of `LibraryPort`. It imports only the standard library, to start quickly."""

import ctypes
import json
import mmap
import os
import sys
from pathlib import Path
from typing import Any, TypedDict

_BASES = {
    "f32": ctypes.c_float,
    "f64": ctypes.c_double,
    "i8": ctypes.c_int8,
    "u8": ctypes.c_uint8,
    "i16": ctypes.c_int16,
    "u16": ctypes.c_uint16,
    "i32": ctypes.c_int32,
    "u32": ctypes.c_uint32,
    "i64": ctypes.c_int64,
    "u64": ctypes.c_uint64,
}
# ctypes leaves a subclass's values as raw bytes, so even a signalling NaN keeps its bits.
_C_TYPES: dict[str, Any] = {name: type(name, (base,), {}) for name, base in _BASES.items()}


class Job(TypedDict):
    library: str
    symbol: str
    table: str
    """A file to map: the number of the row being run, then the rows as C structures."""
    types: list[str]
    """Of a row's members: the arguments, then the outputs."""
    arguments: int
    rows: int


def _run(job: Job) -> dict[str, str]:
    try:
        function = ctypes.CDLL(job["library"])[job["symbol"]]
    except OSError as error:
        return {"error": f"cannot load the library: {error}"}
    except AttributeError:
        return {
            "error": f"{Path(job['library']).name} has no symbol {job['symbol']!r}",
            "hint": 'In C++ declare it extern "C", and in Rust also #[no_mangle].',
        }
    fields = [(f"c{at}", _C_TYPES[name]) for at, name in enumerate(job["types"])]
    inputs, outputs = fields[: job["arguments"]], fields[job["arguments"] :]
    with Path(job["table"]).open("r+b") as file:
        shared = mmap.mmap(file.fileno(), 0)
    running = ctypes.c_int64.from_buffer(shared)
    row_type: Any = type("Row", (ctypes.Structure,), {"_fields_": fields})
    returns = len(outputs) == 1
    function.restype = outputs[0][1] if returns else None
    for number, row in enumerate((row_type * job["rows"]).from_buffer(shared, 8)):
        running.value = number
        arguments = [getattr(row, name) for name, _ in inputs]
        if returns:
            setattr(row, outputs[0][0], function(*arguments))
        else:
            function(*arguments, *(ctypes.byref(getattr(row, name)) for name, _ in outputs))
    return {}


def main() -> None:
    # The library's own printf must not mix with our answers.
    answers = os.fdopen(os.dup(1), "w")
    os.dup2(2, 1)
    for line in sys.stdin:
        print(json.dumps(_run(json.loads(line))), file=answers, flush=True)


if __name__ == "__main__":
    main()
