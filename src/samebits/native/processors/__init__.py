"""Each processor's own part of the translation. `base.Processor` says what that is."""

from samebits.native.process import Process
from samebits.native.processors.arm64 import Arm64
from samebits.native.processors.base import Processor
from samebits.native.processors.mips import Mips
from samebits.native.processors.powerpc import PowerPc
from samebits.native.processors.x86 import X86

_PROCESSORS: dict[str, type[Processor]] = {
    "amd64": X86,
    "i386": X86,
    "arm64": Arm64,
    "mips": Mips,
    "mipsel": Mips,
    "ppc": PowerPc,
}


def processor_for(process: Process) -> Processor:
    return _PROCESSORS[process.architecture.name](process)
