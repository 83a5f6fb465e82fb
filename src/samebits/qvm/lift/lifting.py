"""The way in: from an image and some functions to one source file."""

import sys
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from typing import Literal

from samebits.qvm.faults import Fault
from samebits.qvm.image import Image
from samebits.qvm.lift.emitters.base import Emitter
from samebits.qvm.lift.emitters.c import CEmitter
from samebits.qvm.lift.emitters.python import PythonEmitter
from samebits.qvm.lift.emitters.rust import RustEmitter
from samebits.qvm.lift.emitters.text import runtime_sections
from samebits.qvm.lift.functions import Lifter, obstacle
from samebits.qvm.lift.meaning.naming import PYTHON_BUILT_INS, Namespace
from samebits.qvm.lift.units import Unit, build_unit
from samebits.qvm.reading.names import Names

Language = Literal["python", "c", "rust"]
EMITTERS: dict[Language, type[Emitter]] = {
    "python": PythonEmitter,
    "c": CEmitter,
    "rust": RustEmitter,
}
_RECURSION_LIMIT = 50_000
_EMITTERS_NAMES = "g G Globals sp vm selector dispatch initialise at_start main"


@contextmanager
def deep_recursion() -> Iterator[None]:
    """Passes recurse once for each `if` that follows another, and lifted code may recurse too."""
    before = sys.getrecursionlimit()
    sys.setrecursionlimit(max(before, _RECURSION_LIMIT))
    try:
        yield
    finally:
        sys.setrecursionlimit(before)


def lift_unit(
    image: Image,
    entries: Iterable[int],
    names: Names,
    *,
    with_callees: bool = False,
    whole_frames: bool = False,
    metered: bool = False,
) -> Unit:
    entries = list(entries)
    for entry in entries:
        if problem := obstacle(image, entry):
            raise Fault(
                f"function {entry} of {image.name} cannot be lifted: {problem}",
                hint="The interpreter can still run it.",
            )
    suffixes = (emitter.suffix for emitter in EMITTERS.values())
    runtime = (name for each in suffixes for names, _ in runtime_sections(each) for name in names)
    namespace = Namespace([*runtime, *_EMITTERS_NAMES.split(), *PYTHON_BUILT_INS])
    with deep_recursion():
        lifter = Lifter(image, names, namespace, whole_frames)
        return build_unit(lifter, entries, with_callees=with_callees, metered=metered)


def source_of(unit: Unit, language: Language) -> str:
    with deep_recursion():
        return EMITTERS[language](unit).source()
