"""A function in a JavaScript or TypeScript file, run by Node.js."""

import json
import re
from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import cached_property, partial
from pathlib import Path

from samebits.bits import Array, WordType, is_integer_type, type_of
from samebits.bits.libm import math_server
from samebits.bits.narrowing import same_values
from samebits.captures.probe import Field
from samebits.captures.table import Columns
from samebits.codegen.toolchains import NODE
from samebits.ports.languages.builds import Build
from samebits.ports.languages.guard_test import GuardTest
from samebits.ports.languages.managed.entry import settled
from samebits.ports.languages.managed.javascript.modules import SourceModule, read_modules
from samebits.ports.languages.managed.javascript.parameters import find_slots
from samebits.ports.languages.managed.javascript.stripper import strip_types
from samebits.ports.languages.managed.javascript.translator import JavaScriptTranslator
from samebits.ports.languages.managed.port import ManagedPort, ask_harness, require_lengths
from samebits.ports.languages.managed.runtime_math import RuntimeMath
from samebits.ports.languages.managed.signatures import (
    SAMPLES,
    BigInt,
    StatedSignature,
    makers_of,
    parse_function,
    shape_from_json,
    shape_to_json,
)
from samebits.ports.languages.managed.translator import Translator
from samebits.ports.languages.options import BuildOptions
from samebits.ports.port import PortFailure
from samebits.ports.shapes import Number, match_outputs
from samebits.support.errors import BadInput

_HARNESS = Path(__file__).with_name("harness.cjs")
_IDENTIFIER = re.compile(r"(?!default$)[^\W\d][\w$]*|\$[\w$]*")
_MATH = RuntimeMath("javascript", partial(math_server, "node"))

Modules = Mapping[Path, SourceModule]


def _node() -> list[str]:
    return NODE.command("a JavaScript or TypeScript port")


def load(path: Path, function: str, options: BuildOptions, timeout: float) -> "JavaScriptPort":
    _node()
    name, stated = parse_function(function)
    modules = read_modules(path, {})
    sources = [module.source for module in modules.values()]
    if (place := sources[0].first_error()) and name.rpartition(".")[2].encode() in sources[
        0
    ].content:
        try:
            find_slots(sources, name, stated)
        except BadInput:
            raise BadInput(f"{place}: this is not valid {sources[0].language.value}") from None
    slots = find_slots(sources, name, stated)
    is_typed = stated is not None or modules[path].is_typescript
    if not is_typed or not all(isinstance(slot.shape, Number) for slot in slots):
        slots = settled(lambda: JavaScriptTranslator(_MATH, modules, path, name), slots)
    require_lengths(name, slots, "number[3], number")
    job = _Job(modules, path, name, StatedSignature(tuple(slots), None), options)
    described = ask_harness([*job.command, "describe"], name, timeout)
    result = None if described is None else shape_from_json(described)
    if result is None and not any(slot.is_changed for slot in slots):
        slots = [replace(slot, is_changed=not isinstance(slot.shape, Number)) for slot in slots]
    return JavaScriptPort(
        modules, path, name, StatedSignature(tuple(slots), result), options, timeout
    )


class JavaScriptPort(ManagedPort):
    def __init__(
        self,
        modules: Modules,
        path: Path,
        name: str,
        signature: StatedSignature,
        options: BuildOptions,
        timeout: float,
    ) -> None:
        super().__init__(name, signature.inputs(name), signature.outputs(name), timeout)
        self.path, self.signature, self.options = path, signature, options
        self.language = modules[path].source.language
        self.modules = modules

    @property
    def sources(self) -> Mapping[Path, bytes]:
        return {path: module.source.content for path, module in self.modules.items()}

    def translator(self) -> Translator:
        return JavaScriptTranslator(_MATH, self.modules, self.path, self.name)

    def revised(self, contents: Mapping[Path, bytes]) -> "JavaScriptPort":
        modules = read_modules(self.path, {**self.sources, **contents})
        return self._with(modules, self.signature)

    def _with(self, modules: Modules, signature: StatedSignature) -> "JavaScriptPort":
        return JavaScriptPort(modules, self.path, self.name, signature, self.options, self.timeout)

    def for_columns(self, types: Mapping[str, WordType]) -> "JavaScriptPort":
        """The same port, whose plain parameters take columns of these types as they are.

        A number is a binary64 whatever its column. But the model of a hash is far simpler if it
        knows that an input is an integer, and a BigInt must know its column's sign.
        """
        slots = []
        for slot in self.signature.slots:
            shape, wanted = slot.shape, types.get(slot.name)
            if isinstance(shape, Number) and wanted and not shape.is_truth and not slot.is_settled:
                is_wide = wanted in ("i64", "u64")
                shape = (
                    replace(shape, type=wanted) if is_wide == isinstance(shape, BigInt) else shape
                )
            slots.append(replace(slot, shape=shape))
        signature = replace(self.signature, slots=tuple(slots))
        return self if signature == self.signature else self._with(self.modules, signature)

    def guard_test(self, guard: GuardTest) -> str:
        from samebits.ports.languages.managed.javascript.guard_test import guard_text

        return guard_text(guard, self.modules[self.path], self.name, self.signature)

    @cached_property
    def _job(self) -> "_Job":
        return _Job(self.modules, self.path, self.name, self.signature, self.options)

    def command(self) -> Sequence[str]:
        return [*self._job.command, "run"]

    def run(
        self,
        inputs: Columns,
        outputs: Mapping[str, WordType],
        constants: Mapping[str, object] | None = None,
    ) -> Columns:
        names = [field.name for field in self.outputs]
        for (name, wanted), at in zip(
            outputs.items(), match_outputs(self.name, names, list(outputs)), strict=True
        ):
            if self.outputs[at].type in ("i64", "u64") and not is_integer_type(wanted):
                raise BadInput(f"{self.name} gives {name} as a BigInt, but its column is {wanted}")
        wide = {name: type_of(column) for name, column in inputs.items() if column.dtype == "u8"}
        if (port := self.for_columns(wide)) is self:
            return super().run(inputs, outputs, constants)
        results = port.run(inputs, outputs, constants)
        self.spare_outputs |= port.spare_outputs
        return results

    def _as_argument(self, values: Array, field: Field) -> Array:
        """No integer may change its value, for the function sees the value and not the bits."""
        converted = super()._as_argument(values, field)
        if values.dtype.kind in "iu" and not (kept := same_values(converted, values)).all():
            row = int(kept.argmin())
            what = f"{field.name} is {values[row]}, but {self.name} takes it as {field.type}"
            raise PortFailure(row, what, f"For a BigInt, write '{self.name}(u64, ...)' or i64.")
        return converted


class _Job:
    """What the harness needs to know, in a file that lasts as long as this object."""

    def __init__(
        self,
        modules: Modules,
        path: Path,
        name: str,
        signature: StatedSignature,
        options: BuildOptions,
    ) -> None:
        makers = [maker for slot in signature.slots for maker in makers_of(slot.shape)]
        roots = dict.fromkeys(each.partition(".")[0] for each in (name, *makers))
        job = {
            "path": str(path),
            "function": name,
            "names": [root for root in roots if _IDENTIFIER.fullmatch(root)],
            "files": {str(file): _file(module) for file, module in modules.items()},
            "slots": [
                {"name": slot.name, "shape": shape_to_json(slot.shape), "changed": slot.is_changed}
                for slot in signature.slots
            ],
            "result": signature.result and shape_to_json(signature.result),
            "samples": SAMPLES,
        }
        self._build = Build()
        (file := self._build.folder / "job.json").write_text(json.dumps(job), "utf-8")
        self.command = [*_node(), "--no-warnings", *options.flags, str(_HARNESS), str(file)]


def _file(module: SourceModule) -> dict[str, object]:
    stripped = complaint = None
    if module.is_typescript:
        try:
            stripped = strip_types(module.source).removeprefix("\ufeff")
        except BadInput as error:
            complaint = error.message
    return {
        "text": module.source.content.decode("utf-8-sig", errors="replace"),
        "esm": module.is_esm,
        "imports": {name: str(path) for name, path in module.imports.items()},
        "typescript": module.is_typescript,
        "stripped": stripped,
        "complaint": complaint,
    }
