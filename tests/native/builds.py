"""Random C, built in each way that we load, against the same code run for real.

A file that cannot be run here, such as a DLL, is compared with a Linux program built from the same
source for the same processor. Where the x87's spills make a result depend on the system's
conventions, that program is built with Windows' conventions.
"""

from dataclasses import dataclass, replace

from samebits.captures.probe import random_inputs
from tests.native import machines, random_c
from tests.native.machines import AMD64, ARM64, AVX2, I386, MIPS, MIPSEL, PPC, Target

_ROWS = 150
_SHARED = ("-shared", "-fPIC", "-nostdlib", "-fuse-ld=lld")
_DLL = ("-shared", "-nostdlib", "-fuse-ld=lld", "-Wl,/noentry", "-mno-stack-arg-probe")
_DYLIB = (
    "-shared",
    "-nostdlib",
    "-fuse-ld=lld",
    "-Wl,-undefined,dynamic_lookup",
    "-mlinker-version=600",
)


@dataclass(frozen=True)
class Build:
    target: Target
    level: str = "-O2"
    convention: str = ""
    triple: str = ""
    """Of the file that we load, if that is not the program that is run."""
    linking: tuple = ()


BUILDS = {
    "amd64": Build(AMD64),
    "amd64-unoptimised": Build(AMD64, "-O0"),
    "amd64-avx2-fast-math": Build(AVX2.with_flags("-ffast-math", "-mrecip=none"), "-O3"),
    "amd64-object": Build(AMD64, triple=AMD64.triple, linking=("-c",)),
    "amd64-dll-avx2": Build(AVX2, "-O3", triple="x86_64-pc-windows-msvc", linking=_DLL),
    "amd64-coff": Build(AMD64, triple="x86_64-pc-windows-msvc", linking=("-c",)),
    "amd64-mach-o": Build(AMD64, triple="x86_64-apple-macos11", linking=_DYLIB),
    "amd64-mach-o-object": Build(AMD64, triple="x86_64-apple-macos11", linking=("-c",)),
    "i386": Build(I386),
    "i386-unoptimised": Build(I386, "-O0"),
    "i386-sse-library": Build(I386.with_flags("-msse2"), triple=I386.triple, linking=_SHARED),
    **{
        f"i386-dll-{each}": Build(I386, "-O2", each, "i686-pc-windows-msvc", _DLL)
        for each in ("cdecl", "stdcall", "fastcall")
    },
    "arm64": Build(ARM64, "-O3"),
    "arm64-object": Build(ARM64, triple=ARM64.triple, linking=("-c",)),
    "arm64-mach-o": Build(ARM64, triple="arm64-apple-macos11", linking=_DYLIB),
    "arm64-mach-o-object": Build(ARM64, triple="arm64-apple-macos11", linking=("-c",)),
    "mips": Build(MIPS),
    "mips-object": Build(MIPS, triple=MIPS.triple, linking=("-c", "-fno-pic")),
    "mipsel-unoptimised": Build(MIPSEL, "-O0"),
    "mipsel": Build(MIPSEL),
    "ppc": Build(PPC),
    "ppc-unoptimised": Build(PPC, "-O0"),
    "ppc-library": Build(PPC, triple=PPC.triple, linking=_SHARED),
    "ppc-object": Build(PPC, triple=PPC.triple, linking=("-c", "-fno-pic")),
}


def differences(build, seeds, folder):
    target = build.target
    functions, source = random_c.functions(seeds, target, build.convention)
    (folder / "random.c").write_text(machines.TYPES + source)
    # Two builds give the same bits only if neither fuses operations as it sees fit.
    flags = [build.level, "-fwrapv", "random.c", *(["-ffp-contract=off"] if build.triple else [])]
    if build.convention:
        target = replace(target, triple="i686-pc-windows-msvc-elf")
    built = machines.clang(target, folder, "random.o", *flags, "-fno-pic", "-c")
    binary = program = machines.link_program(target, folder, [built], functions, {})
    if build.triple:
        exports = [f"-Wl,/export:{each.name}" for each in functions if build.linking is _DLL]
        (folder / "library.c").write_text(machines.LIBRARY)
        sources = ["library.c"] if build.linking is _DLL else []
        other = replace(target, triple=build.triple)
        binary = machines.clang(
            other, folder, "loaded.dll", *flags, *sources, *build.linking, *exports
        )
    probes = machines.open_all(binary, functions, {})
    rows = [random_inputs(each.inputs, _ROWS, seed=1) for each in probes]
    expected = machines.run_for_real(target, program, probes, rows)
    return [
        line
        for compared in zip(probes, rows, expected, strict=True)
        for line in machines.differences(*compared, any_nan=bool(build.triple))[:1]
    ]
