"""Run a case's original, have its port explained, and judge the repair on rows it has not seen."""

import ctypes
import subprocess
from pathlib import Path

import numpy as np

from samebits import check, explain
from samebits.captures.table import Samples
from tests.repair.causes import ports
from tests.repair.causes.printers import CPrinter, PythonPrinter

LANGUAGES = {
    "python": ("port.py", lambda case: PythonPrinter(case.port, case.seed).source()),
    "c": ("port.c", lambda case: CPrinter(case.port).source()),
    "c++": ("port.cpp", lambda case: ports.CppPrinter(case.port, case.seed).source()),
    "rust": ("port.rs", lambda case: ports.RustPrinter(case.port, case.seed).source()),
    "javascript": ("port.js", lambda case: ports.ScriptPrinter(case.port, case.seed).source()),
    "typescript": (
        "port.ts",
        lambda case: ports.ScriptPrinter(case.port, case.seed, True).source(),
    ),
    "java": ("Port.java", lambda case: ports.JavaPrinter(case.port, case.seed).source()),
    "c#": ("Port.cs", lambda case: ports.CSharpPrinter(case.port, case.seed).source()),
}
"""By language: the port's file, and its source. The entry is `port`."""
ROWS = 1000
_DTYPES = {"f32": np.float32, "f64": np.float64, "i32": np.int32}
# The modes are those of an x86-64 processor: bits of MXCSR, and the x87's control word.
_SET_MODE = """
void set_mode(unsigned sse, unsigned short x87) {
    __asm__ volatile("ldmxcsr %0; fldcw %1" : : "m"(sse), "m"(x87));
}
"""
_USUAL_MODE = 0x1F80, 0x37F
_MODES = {
    "toward zero": (0x7F80, 0x37F),
    "flush": (0x9FC0, 0x37F),
    "x87 at 53 bits": (0x1F80, 0x27F),
}


def build_original(case, folder):
    """A library whose `run` takes a count and an array for each input and output."""
    program, mode = case.original, case.original.mode
    kinds = [each[0] for each in program.inputs.values()] + [each.type for each in program.outputs]
    c_types = [{"f32": "float", "f64": "double", "i32": "int"}[kind] for kind in kinds]
    parameters = ", ".join(f"{kind} *a{n}" for n, kind in enumerate(c_types))
    arguments = ", ".join(f"{'&' * (n >= len(program.inputs))}a{n}[i]" for n in range(len(kinds)))
    loop = f"for (int i = 0; i < count; i++) original({arguments});"
    text = CPrinter(program).source("original")
    if mode in _MODES:
        text += _SET_MODE
        loop = f"set_mode{_MODES[mode]}; {loop} set_mode{_USUAL_MODE};"
    source, library = Path(folder) / "original.c", Path(folder) / "original.so"
    source.write_text(f"{text}void run(int count, {parameters}) {{ {loop} }}\n")
    flags = ["-O0", "-fwrapv", "-ffp-contract=off", "-shared", "-fPIC", "-lm"]
    flags += ["-mfpmath=387"] * str(mode).startswith("x87") + ["-lquadmath"] * ("quadmath" in text)
    subprocess.run(["gcc", source, "-o", library, *flags], check=True)
    return ctypes.CDLL(str(library))


def capture(case, library, seed, rows=ROWS):
    generator, inputs = np.random.default_rng([case.seed, seed]), {}
    for name, (kind, low, high) in case.original.inputs.items():
        draw = generator.integers if kind == "i32" else generator.uniform
        inputs[name] = draw(low, high, rows).astype(_DTYPES[kind])
    outputs = {
        f"out{n}": np.zeros(rows, _DTYPES[each.type])
        for n, each in enumerate(case.original.outputs)
    }
    library.run(rows, *(ctypes.c_void_p(each.ctypes.data) for each in (inputs | outputs).values()))
    return Samples(inputs, outputs)


def attempt(case, folder, language="python", rows=ROWS):
    """The explanation, and if it is a repair, the written file's verdict on fresh rows."""
    folder, (name, source) = Path(folder) / f"{language}{case.seed}", LANGUAGES[language]
    (folder / "fixed").mkdir(parents=True)
    library = build_original(case, folder)
    (folder / name).write_text(source(case))
    explanation = explain(f"{folder / name}:port", capture(case, library, 0, rows))
    if not explanation.repaired:
        return explanation, None
    explanation.write(folder / "fixed" / name)
    return explanation, check(f"{folder / 'fixed' / name}:port", capture(case, library, 1, rows))
