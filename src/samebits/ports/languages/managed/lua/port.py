"""A function in a Lua file. An integer column gives it integers, and any other column floats."""

import json
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from samebits.bits import WordType
from samebits.captures.table import Columns
from samebits.codegen.toolchains import LUA
from samebits.ports.languages.builds import Build
from samebits.ports.languages.harness import HarnessPort
from samebits.ports.languages.managed.port import ask_harness, read_source
from samebits.ports.languages.managed.signatures import (
    SAMPLES,
    Slot,
    StatedSignature,
    parse_function,
    shape_from_json,
    shape_to_json,
    with_lengths,
)
from samebits.ports.languages.options import BuildOptions
from samebits.ports.shapes import Number, Shape, match_outputs
from samebits.support.errors import BadInput

_HARNESS = Path(__file__).with_name("harness.lua")


@dataclass(frozen=True)
class _Function:
    path: Path
    name: str
    signature: StatedSignature
    has_integers: bool = True
    """Lua has 64-bit integers from version 5.3 on."""
    integer_outputs: frozenset[int] = frozenset()

    def command(self, build: Build) -> list[str]:
        result = self.signature.result
        outputs = range(len(self.signature.outputs(self.name)))
        job = {
            "path": str(self.path),
            "folder": str(self.path.parent),
            "name": self.name,
            "shapes": [shape_to_json(slot.shape) for slot in self.signature.slots],
            "samples": SAMPLES,
            "result": json.dumps(result and shape_to_json(result), separators=(",", ":")),
            "formats": ["<i8" if at in self.integer_outputs else "<d" for at in outputs],
        }
        fields = (f"{key} = {_spelled(value)}" for key, value in job.items())
        (file := build.folder / "job.lua").write_text(f"return {{{', '.join(fields)}}}", "ascii")
        return [*LUA.command("a Lua function"), str(_HARNESS), str(file)]


def _spelled(value: object) -> str:
    if isinstance(value, str):
        return '"' + "".join(f"\\{byte:03d}" for byte in value.encode()) + '"'
    if isinstance(value, list | tuple):
        return "{" + ", ".join(map(_spelled, value)) + "}"
    return str(value)


def load(path: Path, function: str, options: BuildOptions, timeout: float) -> "LuaPort":
    read_source(path, {})
    name, stated = parse_function(function)
    build, lua = Build(), _Function(path, name, StatedSignature((), None))
    found = ask_harness([*lua.command(build), "names"], name, timeout)
    assert isinstance(found, dict)
    names = found["names"]
    if not names and not stated:
        hint = f"If it has any, state them, as in '{name}(number x, integer y)'."
        raise BadInput(f"Lua names no parameter of {name}", hint)
    slots = [Slot(each, Number("f64")) for each in names]
    if stated is not None:
        slots = []
        for at, each in enumerate(stated):
            shape: Shape = Number("i64" if each.type == "integer" else "f64")
            own = each.name or (names[at] if at < len(names) else f"arg{at}")
            slots.append(Slot(own, with_lengths(shape, each.lengths), is_settled=True))
    lua = _Function(path, name, StatedSignature(tuple(slots), None), found["has_integers"])
    result = shape_from_json(ask_harness([*lua.command(build), "describe"], name, timeout))
    return LuaPort(replace(lua, signature=StatedSignature(tuple(slots), result)), timeout)


class LuaPort(HarnessPort):
    def __init__(self, function: _Function, timeout: float) -> None:
        name, signature = function.name, function.signature
        outputs = [
            replace(each, type="i64") if at in function.integer_outputs else each
            for at, each in enumerate(signature.outputs(name))
        ]
        super().__init__(name, signature.inputs(name), outputs, timeout)
        self.path, self._function, self._build = function.path, function, Build()

    def command(self) -> Sequence[str]:
        return [*self._function.command(self._build), "run"]

    def run(
        self,
        inputs: Columns,
        outputs: Mapping[str, WordType],
        constants: Mapping[str, object] | None = None,
    ) -> Columns:
        function = self._function
        whole = {name for name, column in inputs.items() if column.dtype.kind in "iu"}
        whole |= {name for name, value in (constants or {}).items() if isinstance(value, int)}
        slots = tuple(
            replace(slot, shape=Number("i64"))
            if slot.name in whole and not slot.is_settled
            else slot
            for slot in function.signature.slots
        )
        places = match_outputs(self.name, [each.name for each in self.outputs], list(outputs))
        wide = (
            at for at, kind in zip(places, outputs.values(), strict=True) if kind in ("i64", "u64")
        )
        typed = replace(
            function,
            signature=replace(function.signature, slots=slots),
            integer_outputs=frozenset(wide if function.has_integers else ()),
        )
        if typed == function:
            return super().run(inputs, outputs, constants)
        port = LuaPort(typed, self.timeout)
        results = port.run(inputs, outputs, constants)
        self.spare_outputs |= port.spare_outputs
        return results
