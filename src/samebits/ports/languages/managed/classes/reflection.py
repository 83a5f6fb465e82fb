"""A static method in compiled Java or C#, found and called by a harness that uses reflection.

The two harnesses take the same arguments:

    math                                               of C# only: see `runtime_math.py`
    list CLASSES NAME OUTPUT                           the methods of the classes in a file
    describe CLASS KEY LENGTHS CHANGED SAMPLES OUTPUT  the shapes of the result and of each `out`
    run CLASS KEY LENGTHS CHANGED INPUT OUTPUT ROWS    see `harness.py`

KEY is the method's name with its parameter types. LENGTHS has the length of each array, in the
order of a row's inputs and then its outputs. CHANGED has a 1 for each parameter that is an output.
Both start with a dash, so that neither is ever empty.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from samebits.ports.languages.harness import HarnessPort
from samebits.ports.languages.managed.classes.declarations import CSHARP_KINDS, JAVA_KINDS
from samebits.ports.languages.managed.port import ask_harness, require_lengths
from samebits.ports.languages.managed.signatures import (
    SAMPLES,
    Slot,
    Stated,
    StatedSignature,
    array_lengths,
    shape_from_json,
    with_lengths,
)
from samebits.ports.shapes import Number, Repeated, Shape
from samebits.support.errors import BadInput, suggest
from samebits.support.files import scratch_folder


@dataclass(frozen=True)
class Target:
    """The method that the user named."""

    owner: str
    """Its class, as the runtime spells it."""
    key: str
    signature: StatedSignature
    has_names: bool = True
    """False for a jar that was compiled without its parameters' names."""

    @property
    def class_name(self) -> str:
        return dotted(self.owner)

    @property
    def name(self) -> str:
        return self.key.partition("(")[0]

    def words(self, mode: str) -> list[str]:
        slots, result = self.signature.slots, self.signature.result
        shapes = [slot.shape for slot in slots if slot.is_given]
        shapes += [
            *([result] if result else []),
            *(slot.shape for slot in slots if slot.is_changed),
        ]
        lengths = ["-", *(str(length) for shape in shapes for length in array_lengths(shape))]
        changed = "-" + "".join("1" if slot.is_changed else "0" for slot in slots)
        return [mode, self.owner, self.key, ",".join(lengths), changed]


def dotted(owner: str) -> str:
    return owner.replace("$", ".").replace("+", ".")


def list_methods(harness: Sequence[str], classes: Sequence[str], name: str) -> object:
    with scratch_folder() as folder:
        (listed := Path(folder, "classes")).write_text("".join(f"{c}\n" for c in classes), "utf-8")
        return ask_harness([*harness, "list", str(listed), name], name)


def find_target(
    listing: object,
    file: Path,
    function: str,
    stated: Sequence[Stated] | None,
    is_preferred: Callable[[str], bool] = lambda _: True,
) -> Target:
    """The one method of a harness's listing that the user means."""
    assert isinstance(listing, list)
    owner, _, name = function.rpartition(".")
    rows = [row for row in listing if f".{dotted(row[0])}".endswith(f".{owner}") or not owner]
    named = [row for row in rows if row[1].startswith(f"{name}(")]
    named = [row for row in named if is_preferred(row[0])] or named
    if not named:
        known = dict.fromkeys(row[1].partition("(")[0] for row in rows)
        raise BadInput(f"{file} has no method {function}", suggest(name, known))
    if not (static := [row for row in named if row[2]]):
        hint = "Name a static method that makes the object and calls it."
        raise BadInput(f"{function} is not static", hint)
    is_java = file.suffix.lower() in (".java", ".jar")
    fitting = [row for row in static if stated is None or _fits(row[3], stated, is_java)]
    if len(fitting) != 1:
        choices = " or ".join(sorted(f"{dotted(row[0])}.{row[1]}" for row in static))
        trouble = "may mean several methods" if fitting else "takes other parameters"
        raise BadInput(f"{function} {trouble}: {choices}", f"Write, say, '{function}(float, int)'.")
    owner, key, _, parameters, result = fitting[0]
    slots = []
    for at, (own, mode, data) in enumerate(parameters):
        said = stated[at] if stated else Stated("", [], None)
        shape = with_lengths(shape_from_json(data), said.lengths)
        is_settled = bool(said.lengths) and 0 not in said.lengths
        slots.append(
            Slot(said.name or own or f"arg{at}", shape, mode != "out", bool(mode), is_settled)
        )
    has_names = all(
        own or (stated and stated[at].name) for at, (own, _, _) in enumerate(parameters)
    )
    signature = StatedSignature(tuple(slots), None if result is None else shape_from_json(result))
    return Target(owner, key, signature, has_names)


def _fits(parameters: list[list[object]], stated: Sequence[Stated], is_java: bool) -> bool:
    def fits(data: object, said: Stated) -> bool:
        try:
            shape = shape_from_json(data)
        except BadInput:
            return False
        for _ in said.lengths:
            if not isinstance(shape, Repeated):
                return False
            shape = shape.element
        kind = (JAVA_KINDS if is_java else CSHARP_KINDS).get(said.type)
        if kind is None:
            return not isinstance(shape, Repeated)
        column = {"char": "u16", "boolean": "u8"}.get(kind.name, kind.name)
        return isinstance(shape, Number) and (shape.type, shape.is_truth) == (
            column,
            kind.name == "boolean",
        )

    return len(parameters) == len(stated) and all(map(fits, (row[2] for row in parameters), stated))


def with_result_lengths(target: Target, harness: Sequence[str], timeout: float) -> Target:
    """Learn how long the arrays that the method gives are, by calling it."""
    slots, result = list(target.signature.slots), target.signature.result
    require_lengths(target.name, [slot for slot in slots if slot.is_given], "float[3], float")
    unknown: list[Shape | None] = [result, *(slot.shape for slot in slots if not slot.is_given)]
    if not any(shape and array_lengths(shape) for shape in unknown):
        return target
    command = [*harness, *target.words("describe"), ",".join(map(str, SAMPLES))]
    described = ask_harness(command, target.name, timeout)
    assert isinstance(described, list)
    result = None if described[0] is None else shape_from_json(described[0])
    outs = (at for at, slot in enumerate(slots) if not slot.is_given)
    for at, data in zip(outs, described[1:], strict=True):
        slots[at] = replace(slots[at], shape=shape_from_json(data))
    return replace(target, signature=StatedSignature(tuple(slots), result))


class CompiledPort(HarnessPort):
    """A method in a jar or a .NET assembly. It can be run, but has no model."""

    def __init__(self, path: Path, target: Target, harness: Sequence[str], timeout: float) -> None:
        slots = target.signature.slots
        # With no source, only a method that returns nothing is taken to change its parameters.
        if target.signature.result is None and not any(slot.is_changed for slot in slots):
            slots = tuple(replace(s, is_changed=not isinstance(s.shape, Number)) for s in slots)
        target = replace(target, signature=replace(target.signature, slots=slots))
        self._target = with_result_lengths(target, harness, timeout)
        name, signature = target.name, self._target.signature
        super().__init__(name, signature.inputs(name), signature.outputs(name), timeout)
        self.path, self._harness = path, harness

    def command(self) -> Sequence[str]:
        return [*self._harness, *self._target.words("run")]
