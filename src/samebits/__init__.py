"""Run a game's original math, check a port bit for bit, repair it and prove it."""

from typing import TYPE_CHECKING

from samebits.support.errors import BadInput
from samebits.support.lazy import lazy_exports

if TYPE_CHECKING:
    from samebits.bits import f32, fma
    from samebits.captures.files import read_capture, write_capture
    from samebits.captures.table import Capture
    from samebits.compare.ablation import ablate
    from samebits.compare.checking import check
    from samebits.compare.recording import capture
    from samebits.compare.verdict import Verdict
    from samebits.ports.loading import load_port

__all__ = [
    "BadInput",
    "Capture",
    "Verdict",
    "ablate",
    "capture",
    "check",
    "f32",
    "fma",
    "load_port",
    "read_capture",
    "write_capture",
]

__getattr__ = lazy_exports(
    __name__,
    {
        "Capture": "samebits.captures.table",
        "Verdict": "samebits.compare.verdict",
        "ablate": "samebits.compare.ablation",
        "capture": "samebits.compare.recording",
        "check": "samebits.compare.checking",
        "f32": "samebits.bits",
        "fma": "samebits.bits",
        "load_port": "samebits.ports.loading",
        "read_capture": "samebits.captures.files",
        "write_capture": "samebits.captures.files",
    },
)
