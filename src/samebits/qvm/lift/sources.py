"""The way in: from an image and some functions to one source file."""

import sys
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import PurePath

from samebits import emit
from samebits.emit.source_file import Runtime
from samebits.qvm.analysis.names import Names
from samebits.qvm.faults import Fault
from samebits.qvm.image import Image
from samebits.qvm.lift.functions import Lifter, obstacle
from samebits.qvm.lift.routines import CHECKED_DIVISIONS, STACK_POINTER
from samebits.qvm.lift.units import Unit
from samebits.qvm.profiles import DEFAULT, Profile

C_FLAGS = ("-std=c11", "-fwrapv", "-fno-strict-aliasing", "-ffp-contract=off", "-fsignaling-nans")
RUST_FLAGS = ("--edition", "2021", "-C", "overflow-checks=off")
_TYPESCRIPT_NEEDS = ["It needs ES2020, and no flags. Pass binary32 floats and signed integers."]
_EXACTNESS: dict[emit.Language, list[str]] = {
    "python": ["It needs Python 3.10, and no flags. Pass binary32 floats and signed integers."],
    "c": [
        "These flags keep it exact, at any optimisation level. Never add -ffast-math.",
        f"    cc {' '.join(C_FLAGS)} ... -lm",
    ],
    "rust": [
        "Integers must wrap, as they do in a release build. Rust never fuses or reorders floats.",
        f"    rustc {' '.join(RUST_FLAGS)} --crate-type lib ...",
    ],
    "typescript": _TYPESCRIPT_NEEDS,
    "javascript": _TYPESCRIPT_NEEDS,
}
_PACKAGE = "samebits.qvm.lift"
_OWN_NAMES = ("sp", "dispatch", "initialise", "block_copy", *CHECKED_DIVISIONS)
_RECURSION_LIMIT = 50_000
"""One level for each instruction of the longest function."""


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
    profile: Profile = DEFAULT,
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
    namespace = emit.new_namespace(_PACKAGE, has_library=False)
    for name in _OWN_NAMES:
        namespace.claim(name)
    with deep_recursion():
        lifter = Lifter(image, profile, names, namespace, whole_frames)
        return Unit(lifter, entries, with_callees=with_callees, is_metered=metered)


def source_of(unit: Unit, language: emit.Language) -> str:
    lifter = unit.lifter
    image, profile = lifter.image, lifter.profile
    # Python would take "coding:" in a file name on the first two lines for a directive.
    header = [
        f"Lifted by samebits, under its {profile.name} profile, from the QVM with the sha256",
        image.sha256,
        f"({PurePath(image.name).name:.90}).",
        "",
        *_EXACTNESS[language],
    ]
    values = {
        "stack_top": hex(image.entry_stack_pointer(profile)),
        "fill_result": "destination" if profile.memset_returns == "destination" else "0",
    }
    roots = ("enter",) if unit.is_metered else ()
    file = emit.SourceFile(
        unit.support + unit.functions,
        lifter.namespace,
        header,
        memory=lifter.space,
        globals=lifter.globals,
        initialiser=unit.initialiser.routine if unit.initialiser else None,
        stack_pointer=STACK_POINTER,
        runtime=Runtime(_PACKAGE, values, frozenset({profile.snap}), roots),
        c_prefix="qvm_",
        wraps_by_flag=True,
    )
    with deep_recursion():
        return emit.source_of(file, language)
