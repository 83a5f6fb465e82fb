"""What runs a case: the interpreter, the JIT, or lifted code."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from pkgutil import resolve_name

from samebits.qvm.cases import Case, Outcome
from samebits.qvm.image import Image
from samebits.qvm.profiles import Profile
from samebits.support.errors import BadInput, suggest

_HOMES = {
    "interpreter": "samebits.qvm.runner:InterpreterEngine",
    "jit": "samebits.qvm.jit.engine:JitEngine",
    "lifted-python": "samebits.qvm.lift.engines:LiftedPython",
    "lifted-c": "samebits.qvm.lift.engines:LiftedC",
    "lifted-rust": "samebits.qvm.lift.engines:LiftedRust",
    "lifted-typescript": "samebits.qvm.lift.engines:LiftedTypeScript",
}
"""Imported only when asked for, since most bring a compiler with them."""


class Engine(ABC):
    def __init__(self, image: Image, profile: Profile, budget: int) -> None:
        self.image = image
        self.profile = profile
        self.budget = budget

    def prepare(self, cases: Sequence[Case]) -> None:  # noqa: B027
        """Called once before a batch, for an engine that compiles."""

    @abstractmethod
    def run(self, case: Case) -> Outcome:
        """Run on a fresh image, or raise a Fault. The case's ranges have been checked."""


def find_engine(name: str) -> type[Engine]:
    if name not in _HOMES:
        raise BadInput(f"there is no engine {name!r}", hint=suggest(name, _HOMES))
    engine: type[Engine] = resolve_name(_HOMES[name])
    return engine
