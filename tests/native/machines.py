"""Cross-compiling C with clang, and running it on the real processor or under qemu-user.

A program is freestanding: it sets the float mode, reads rows of 8-byte cells from standard input,
calls each function on its share of them, and writes the results in the same way.
"""

import platform
import re
import shutil
import subprocess
from dataclasses import dataclass, replace

import numpy as np

from samebits.bits import DTYPES, to_words
from samebits.native import NativeFunction
from tests.resources import Missing


@dataclass(frozen=True)
class Target:
    processor: str
    triple: str
    flags: tuple = ()

    def with_flags(self, *flags):
        return replace(self, flags=(*self.flags, *flags))


AMD64 = Target("amd64", "x86_64-linux-gnu")
AVX2 = AMD64.with_flags("-mavx2", "-mfma")
I386 = Target("i386", "i686-linux-gnu", ("-march=i686", "-mno-sse"))
ARM64 = Target("arm64", "aarch64-linux-gnu")
MIPS = Target("mips", "mips-linux-gnu", ("-mips32r2", "-mfp32", "-mno-abicalls", "-G0"))
MIPSEL = replace(MIPS, processor="mipsel", triple="mipsel-linux-gnu")
PPC = Target("ppc", "powerpc-linux-gnu", ("-msecure-plt",))

TYPES = "".join(
    f"typedef {sign} {name} {letter}{bits};\n"
    for sign, letter in (("signed", "i"), ("unsigned", "u"))
    for name, bits in (("char", 8), ("short", 16), ("int", 32), ("long long", 64))
)
TYPES += "typedef float f32; typedef double f64;\n"

_X86 = """
  asm volatile("fldcw %0" :: "m"((u16){0x7f | PRECISION << 8 | (int[]){0, 3, 2, 1}[ROUNDING] << 10}));
  asm volatile("ldmxcsr %0" :: "m"((u32){0x1f80 | FLUSH * 0x8040 | (int[]){0, 3, 2, 1}[ROUNDING] << 13}));
"""  # noqa: E501
_MIPS = (
    (4003, 4004, 4001),
    """register long v0 asm("$2") = n, a0 asm("$4") = a, a1 asm("$5") = b, a2 asm("$6") = c;
    asm volatile("syscall" : "+r"(v0) : "r"(a0), "r"(a1), "r"(a2) : "memory", "$1", "$3", "$7",
        "$8", "$9", "$10", "$11", "$12", "$13", "$14", "$15", "$24", "$25"); return v0;""",
    'asm volatile("ctc1 %0, $31" :: "r"(ROUNDING | FLUSH << 24));',
)
_SYSTEMS = {
    # The numbers of read, write and exit; making a system call; setting the float mode.
    "amd64": (
        (0, 1, 60),
        """asm volatile("syscall" : "+a"(n) : "D"(a), "S"(b), "d"(c) : "rcx", "r11", "memory");
        return n;""",
        _X86,
    ),
    "i386": (
        (3, 4, 1),
        'asm volatile("int $0x80" : "+a"(n) : "b"(a), "c"(b), "d"(c) : "memory"); return n;',
        _X86,
    ),
    "arm64": (
        (63, 64, 93),
        """register long x8 asm("x8") = n, x0 asm("x0") = a, x1 asm("x1") = b, x2 asm("x2") = c;
        asm volatile("svc 0" : "+r"(x0) : "r"(x8), "r"(x1), "r"(x2) : "memory"); return x0;""",
        'asm volatile("msr fpcr, %0" :: "r"((u64)((int[]){0, 3, 1, 2}[ROUNDING] << 22 | FLUSH << 24)));',  # noqa: E501
    ),
    "mips": _MIPS,
    "mipsel": _MIPS,
    "ppc": (
        (3, 4, 1),
        """register long r0 asm("r0") = n, r3 asm("r3") = a, r4 asm("r4") = b, r5 asm("r5") = c;
        asm volatile("sc" : "+r"(r0), "+r"(r3), "+r"(r4), "+r"(r5) :: "memory", "cr0", "ctr", "r6",
            "r7", "r8", "r9", "r10", "r11", "r12"); return r3;""",
        'asm volatile("mtfsfi 7, %0" :: "i"(ROUNDING));',
    ),
}
_QEMU = {"arm64": "aarch64", "amd64": "x86_64"}
_ROUNDINGS = ("nearest", "zero", "up", "down")
LIBRARY = """
void *memcpy(void *to, const void *from, __SIZE_TYPE__ n) {
  for (volatile char *t = to, *f = (char *)from; n--;) *t++ = *f++;
  return to;
}
void *memset(void *to, int byte, __SIZE_TYPE__ n) {
  for (volatile char *t = to; n--;) *t++ = byte;
  return to;
}
"""


def _tool(name):
    if path := shutil.which(name):
        return path
    raise Missing(f"{name} is not installed")


def clang(target, folder, output, *arguments):
    _tool("ld.lld")
    command = [_tool("clang"), f"--target={target.triple}", *target.flags, "-w", "-fno-math-errno"]
    done = subprocess.run(
        [*command, *arguments, "-o", output], cwd=folder, capture_output=True, text=True
    )
    assert done.returncode == 0, done.stderr[-3000:]
    return folder / output


@dataclass(frozen=True)
class Function:
    """`call` is C that calls it on the cells `IN(type)`, and gives results to `OUT(type, x)`."""

    name: str
    prototype: str
    call: str
    declarations: str = ""


def scalar_function(name, result, parameters):
    listed = ", ".join(f"{kind} {'abcd'[at]}" for at, kind in enumerate(parameters))
    loads = "".join(f"{kind} {'abcd'[at]} = IN({kind}); " for at, kind in enumerate(parameters))
    call = f"{loads}OUT({result}, {name}({', '.join('abcd'[: len(parameters)])}));"
    return Function(name, f"{result} {name}({listed})", call)


def link_program(target, folder, objects, functions, mode):
    """`mode` holds the keywords that `NativeFunction` takes for the float mode."""
    (read, write, leave), system_call, set_mode = _SYSTEMS[target.processor]
    calls = "".join(f"for (u32 n = IN(u32); n--;) {{ {each.call} }}\n" for each in functions)
    declared = "".join(f"{each.declarations}{each.prototype};\n" for each in functions)
    (folder / "driver.c").write_text(f"""{TYPES}{LIBRARY}{declared}
        #define ROUNDING {_ROUNDINGS.index(mode.get("rounding", "nearest"))}
        #define FLUSH {int(mode.get("flush_subnormals", False))}
        #define PRECISION { ({24: 0, 53: 2, 64: 3}[mode.get("x87", 64)]) }
        static u64 inputs[1 << 21], outputs[1 << 21], *next_in = inputs, *next_out = outputs;
        #define IN(type) (*(type *)next_in++)
        #define OUT(type, value) (*(type *)next_out++ = (value))
        static long call(long n, long a, long b, long c) {{ {system_call} }}
        void _start(void) {{
          long got, at = 0, end;
          while ((got = call({read}, 0, (long)inputs + at, sizeof inputs - at)) > 0) at += got;
          {set_mode}
          {calls}
          for (at = 0, end = (char *)next_out - (char *)outputs; at < end;)
            at += call({write}, 1, (long)outputs + at, end - at);
          call({leave}, 0, 0, 0);
        }}""")
    realigned = ["-mstackrealign"] if target.processor in ("amd64", "i386") else []
    linking = ["-static", "-nostdlib", "-fuse-ld=lld", "-Wl,-e,_start"]
    driver = clang(
        target,
        folder,
        "driver.o",
        "-O0",
        "-mno-stack-arg-probe",
        *realigned,
        "-fno-pic",
        "-c",
        "driver.c",
    )
    linux = replace(target, triple=I386.triple) if "windows" in target.triple else target
    return clang(linux, folder, "program", *linking, driver, *objects)


def run_for_real(target, program, probes, rows):
    """For each function, its output columns. `probes` give the columns' names and types."""
    is_native = target.processor in ("amd64", "i386")
    if is_native and platform.machine() != "x86_64":
        raise Missing("this is not an x86-64 processor")
    order = ">" if target.processor in ("mips", "ppc") else "<"

    def layout(fields):
        formats = [f"{order}u{DTYPES[each.type].itemsize}" for each in fields]
        offsets, names = [8 * at for at in range(len(fields))], [each.name for each in fields]
        return np.dtype(
            {"names": names, "formats": formats, "offsets": offsets, "itemsize": 8 * len(fields)}
        )

    given, counts = b"", [len(next(iter(columns.values()))) for columns in rows]
    for probe, columns, count in zip(probes, rows, counts, strict=True):
        table = np.zeros(count, layout(probe.inputs))
        for name, values in columns.items():
            table[name] = to_words(values)
        given += np.array([count, 0], f"{order}u4").tobytes() + table.tobytes()
    emulator = [] if is_native else [_tool(f"qemu-{_QEMU.get(target.processor, target.processor)}")]
    done = subprocess.run([*emulator, program], input=given, capture_output=True, check=True)
    results, at = [], 0
    for probe, count in zip(probes, counts, strict=True):
        table = np.frombuffer(done.stdout, layout(probe.outputs), count, at)
        results.append({name: table[name] for name in table.dtype.names})
        at += table.nbytes
    return results


def open_all(binary, functions, mode):
    return [
        NativeFunction(binary, each.name, _plain(each.declarations + each.prototype), **mode)
        for each in functions
    ]


def _plain(text):
    return re.sub(r"\s+", " ", text)


def differences(probe, columns, expected, *, any_nan=False):
    """A line for each output that is wrong somewhere, with its first wrong row."""
    outputs, failures = probe.attempt(columns)
    if failures:
        return [f"{probe.name}: {next(iter(failures.values()))}"]
    found = []
    for name, words in expected.items():
        got = to_words(outputs[name])
        wrong = got != words
        if any_nan and outputs[name].dtype.kind == "f":
            wrong &= ~(
                np.isnan(outputs[name])
                & np.isnan(words.astype(got.dtype).view(outputs[name].dtype))
            )
        if wrong.any():
            row = int(np.argmax(wrong))
            inputs = ", ".join(f"{to_words(each)[row]:#x}" for each in columns.values())
            found.append(
                f"{probe.name}({inputs[:200]}): {name} is {got[row]:#x}, and really {words[row]:#x}"
                f" ({wrong.sum()} of {len(wrong)} rows)"
            )
    return found
