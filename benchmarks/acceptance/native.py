"""Machine code at full size: `python -m benchmarks.acceptance.native PART...`.

lifted [LANGUAGE...]   every capture, lifted
random [COUNT]         that many random C functions in each build
openarena              decode the whole game module, and run its float functions
"""

import re
import sys
from collections import Counter
from pathlib import Path
from tempfile import TemporaryDirectory

from samebits import BadInput
from samebits.ir.statements import FaultKind
from samebits.ir.types import F80, Type
from samebits.native import values
from samebits.native.cpu import Cpu, Findings, Position, Stop
from samebits.native.function import BinaryFiles
from samebits.native.guest import initial_state
from samebits.native.listing import disassemble, overview
from samebits.native.processors import processor_for
from samebits.native.processors.base import FloatSettings, Processor
from samebits.native.processors.x87 import X87
from samebits.native.values import Pieces, Value
from tests import resources
from tests.native import builds, captured

PROCESSORS = ("amd64", "i386", "arm64", "mipsel")
_COMPUTES_ON_FLOATS = re.compile(
    r"v?(add|sub|mul|div|sqrt|min|max|u?comi)[sp][sd]|cvt.*|[su]cvtf|f(i?(add|sub|mul|div)|sqrt|n?m"
    r"|cvt|u?com|cmp|sin|cos).*|(add|sub|mul|div|sqrt|n?madd|n?msub|trunc.w|c\.\w+)\.[sd]"
)


def lifted(*languages: str) -> bool:
    wrong = 0
    for language in languages or ("python", "c", "rust", "typescript"):
        matched, cases = 0, captured.cases()
        for case in cases.values():
            try:
                with TemporaryDirectory() as folder:
                    verdict = case.check_lifted(language, Path(folder))
                problem = "" if verdict else f"{verdict.exact} of {verdict.total} rows"
            except BadInput as error:
                problem = str(error)[:400]
            matched += not problem
            if problem:
                print(f"  {case.name}: {problem}", flush=True)
        print(f"{language}: {matched} of {len(cases)} captures match", flush=True)
        wrong += len(cases) - matched
    return not wrong


def random(count: str = "20") -> bool:
    wrong = 0
    for number, (name, build) in enumerate(builds.BUILDS.items(), 1):
        with TemporaryDirectory() as folder:
            seeds = range(10_000 * number, 10_000 * number + int(count))
            found = builds.differences(build, seeds, Path(folder))
        print(f"{name}: {len(seeds) - len(found)} of {len(seeds)}", *found, sep="\n  ", flush=True)
        wrong += len(found)
    return not wrong


class _AnyMemory(Cpu):
    def load(self, address: Value, kind: Type) -> Value:
        return values.pinned(kind)

    def load_pieces(self, address: Value, size: int) -> Pieces:
        return [values.pinned(each.type) for each in values.constant_pieces(0, size)]

    def store(self, address: Value, value: Value | Pieces) -> None:
        pass

    def require_constant(self, value: Value, what: str) -> int:
        return 0


def _is_modelled(processor: Processor, address: int) -> bool:
    """Whether we have a meaning for the instruction, whatever it finds in memory."""
    process = processor.process
    cpu = _AnyMemory(process, initial_state(processor, FloatSettings()), Findings())
    for _ in range(7 if process.architecture.name == "i386" else 0):
        X87(cpu).push(values.pinned(F80))
    try:
        processor.translate(cpu, Position(address + process.bias))
    except Stop as stop:
        return stop.kind is not FaultKind.UNTRANSLATED
    return True


def openarena() -> bool:
    undecoded = 0
    for name in PROCESSORS:
        case = captured.cases()[f"{name}-AngleVectors"].entry
        files = BinaryFiles(resources.native_binaries() / case["binary"])
        process, counts = files.load(), Counter[str]()
        processor = processor_for(process)
        for function in {each["address"]: each for each in overview(files)["functions"]}.values():
            lines = list(disassemble(process, hex(function["address"])))
            counts["instructions"] += len(lines)
            counts["undecoded"] += sum(not line.code for line in lines)
            if any(_COMPUTES_ON_FLOATS.fullmatch(line.text.split()[0]) for line in lines):
                counts["float functions"] += 1
                refused = [each.text for each in lines if not _is_modelled(processor, each.address)]
                counts["with every instruction modelled"] += not refused
                counts.update(f"refused {each.split()[0]}" for each in refused)
        print(name, dict(counts), flush=True)
        undecoded += counts["undecoded"]
    return not undecoded


if __name__ == "__main__":
    part = {"lifted": lifted, "random": random, "openarena": openarena}[sys.argv[1]]
    sys.exit(0 if part(*sys.argv[2:]) else 1)
