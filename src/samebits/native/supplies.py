"""What the user gives a native function beside its arguments: callees' results, and memory."""

from collections.abc import Callable, Mapping
from numbers import Integral, Real
from pathlib import Path

import numpy as np

from samebits.bits import Array, WordType, from_word, is_integer_type, to_word
from samebits.captures.probe import Field
from samebits.native.c_types import Pointer, Scalar
from samebits.native.imports import Supplied
from samebits.native.memory import MOST_MEMORY, Region, merged
from samebits.native.names import matches
from samebits.native.process import Process
from samebits.native.signatures import Prototype, Variable
from samebits.support.errors import BadInput
from samebits.support.files import read_bytes

Supply = int | float | Callable[..., int | float | None] | None
"""A callee's result, a function that computes it, or None to take it from an input column."""
Preset = bytes | Path | Array
"""Bytes, a file of them, or numbers, which are stored in the processor's byte order."""


def _word_type(variable: Variable) -> WordType:
    if isinstance(variable.type, Scalar):
        return variable.type.word
    if isinstance(variable.type, Pointer):
        return "u64" if variable.type.size == 8 else "u32"
    raise BadInput(
        f"a supplied function takes and gives only scalars, and {variable.name} is not one"
    )


def supplied_calls(
    process: Process, supply: Mapping[str, Supply], declared: list[Prototype]
) -> tuple[dict[int, Supplied], list[Field]]:
    """By the address that is called, with the input columns that they add."""
    calls: dict[int, Supplied] = {}
    columns = []
    for name, given in supply.items():
        prototype = next((each for each in declared if each.name == name), None)
        if prototype is None and given is not None and not isinstance(given, int):
            raise BadInput(
                f"the signature must declare {name}, so that its result has a type",
                hint=f"Put its prototype first, as in 'float {name}(float x); ...'.",
            )
        if prototype is None:
            word = Pointer(None, False, process.architecture.pointer_type.size)
            prototype = Prototype(
                name, (), None if given is None else Variable("result", word), None
            )
        supplied = _supplied(prototype, given)
        if supplied.column and prototype.result:
            columns.append(Field(supplied.column, _word_type(prototype.result)))
        imported = [at for at, stub in process.stubs.items() if matches(name, stub.name)]
        calls |= dict.fromkeys(imported or [process.locate(name)], supplied)
    return calls, columns


def _supplied(prototype: Prototype, given: Supply) -> Supplied:
    kind = _word_type(prototype.result) if prototype.result else None
    taken = list(map(_word_type, prototype.parameters))
    if given is None:
        return Supplied(prototype, column=prototype.name.replace("::", "_") if kind else None)
    if not callable(given):
        return Supplied(prototype, word=_result_word(prototype, given, kind) if kind else None)

    def on_words(*words: int) -> int:
        try:
            result = given(*map(from_word, words, taken))
        except Exception as error:
            raise BadInput(
                f"the function supplied for {prototype.name} raised {error!r}"
            ) from error
        return _result_word(prototype, result, kind) if kind else 0

    return Supplied(prototype, function=on_words)


def _result_word(prototype: Prototype, result: float | None, kind: WordType) -> int:
    wanted = Integral if is_integer_type(kind) else Real
    if result is None or not isinstance(result, wanted):
        raise BadInput(f"{prototype.name} returns {kind}, but {result!r} was supplied")
    return to_word(result, kind)


def preset_memory(process: Process, memory: Mapping[int | str, Preset]) -> list[range]:
    """Write each piece at its address or symbol, and map whatever of it is not mapped yet."""
    spans = []
    for place, given in memory.items():
        start = process.locate(place if isinstance(place, str) else hex(place))
        if isinstance(given, np.ndarray):
            given = given.astype(given.dtype.newbyteorder(process.architecture.byte_order))
        content = read_bytes(given, limit=MOST_MEMORY) if isinstance(given, Path) else bytes(given)
        spans.append(span := range(start, start + len(content)))
        if span.stop > process.architecture.pointer_type.mask:
            raise BadInput(f"the memory at {place} ends past the top of the processor's memory")
        for mapped in (
            *merged(each.span for each in process.memory.regions),
            range(span.stop, span.stop),
        ):
            if start < mapped.start and start < span.stop:
                gap = range(start, min(mapped.start, span.stop))
                process.memory.add(Region("the preset memory", gap, is_writable=True))
            start = max(start, mapped.stop)
        if content:
            process.memory.write(span.start, content)
    return spans
