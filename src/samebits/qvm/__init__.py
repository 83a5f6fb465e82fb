"""Quake 3 QVM bytecode: reading, running and lifting."""

from typing import TYPE_CHECKING

from samebits.support.lazy import lazy_exports

if TYPE_CHECKING:
    from samebits.qvm.assembler import assemble
    from samebits.qvm.faults import Fault
    from samebits.qvm.loader import load_image
    from samebits.qvm.machine import Machine
    from samebits.qvm.probes.binder import QvmProbe
    from samebits.qvm.probes.places import Argument, At, Local, Operand, ResultOf, Returned, TraceOf
    from samebits.qvm.snapshots import Snapshot

__all__ = [
    "Argument",
    "At",
    "Fault",
    "Local",
    "Machine",
    "Operand",
    "QvmProbe",
    "ResultOf",
    "Returned",
    "Snapshot",
    "TraceOf",
    "assemble",
    "load_image",
]

__getattr__ = lazy_exports(
    __name__,
    {
        **dict.fromkeys(
            ("Argument", "At", "Local", "Operand", "ResultOf", "Returned", "TraceOf"),
            "samebits.qvm.probes.places",
        ),
        "Fault": "samebits.qvm.faults",
        "Machine": "samebits.qvm.machine",
        "QvmProbe": "samebits.qvm.probes.binder",
        "Snapshot": "samebits.qvm.snapshots",
        "assemble": "samebits.qvm.assembler",
        "load_image": "samebits.qvm.loader",
    },
)
