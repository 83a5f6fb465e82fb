"""Run a game's original math, check a port bit for bit, repair it and prove it."""

from typing import TYPE_CHECKING

from samebits.support.errors import BadInput
from samebits.support.lazy import lazy_exports

if TYPE_CHECKING:
    from samebits.bits import f32, fma
    from samebits.bits.fpu import Fpu
    from samebits.bits.libm import math_function
    from samebits.captures.files import read_capture, write_capture
    from samebits.captures.table import Capture
    from samebits.compare.ablation import ablate
    from samebits.compare.checker import check
    from samebits.compare.recorder import capture
    from samebits.compare.verdict import Verdict
    from samebits.logs.comparison import diff
    from samebits.logs.result import LogDiff
    from samebits.ports.languages.options import BuildOptions
    from samebits.ports.loading import load_port
    from samebits.proofs.prover import prove
    from samebits.proofs.verdicts import Proof, Proved, Refuted, Undecided
    from samebits.repair.explainer import explain
    from samebits.repair.explanation import Explanation
    from samebits.repair.fit.fitter import fit
    from samebits.repair.fit.result import Fit

__all__ = [
    "BadInput",
    "BuildOptions",
    "Capture",
    "Explanation",
    "Fit",
    "Fpu",
    "LogDiff",
    "Proof",
    "Proved",
    "Refuted",
    "Undecided",
    "Verdict",
    "ablate",
    "capture",
    "check",
    "diff",
    "explain",
    "f32",
    "fit",
    "fma",
    "load_port",
    "math_function",
    "prove",
    "read_capture",
    "write_capture",
]

__getattr__ = lazy_exports(
    __name__,
    {
        "Capture": "samebits.captures.table",
        "Explanation": "samebits.repair.explanation",
        "Fit": "samebits.repair.fit.result",
        "LogDiff": "samebits.logs.result",
        "Proof": "samebits.proofs.verdicts",
        "Proved": "samebits.proofs.verdicts",
        "Refuted": "samebits.proofs.verdicts",
        "Undecided": "samebits.proofs.verdicts",
        "Fpu": "samebits.bits.fpu",
        "math_function": "samebits.bits.libm",
        "Verdict": "samebits.compare.verdict",
        "ablate": "samebits.compare.ablation",
        "capture": "samebits.compare.recorder",
        "check": "samebits.compare.checker",
        "diff": "samebits.logs.comparison",
        "explain": "samebits.repair.explainer",
        "f32": "samebits.bits",
        "fit": "samebits.repair.fit.fitter",
        "fma": "samebits.bits",
        "BuildOptions": "samebits.ports.languages.options",
        "load_port": "samebits.ports.loading",
        "prove": "samebits.proofs.prover",
        "read_capture": "samebits.captures.files",
        "write_capture": "samebits.captures.files",
    },
)
