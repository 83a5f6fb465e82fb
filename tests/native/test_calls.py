"""Naming a function, giving it what it needs, and keeping it from the host."""

import struct

import numpy as np
import pytest

from samebits import BadInput
from samebits.native import NativeFunction
from tests.native.machines import AMD64, ARM64, I386, MIPS, PPC, Target

TARGETS = pytest.mark.parametrize("target", [AMD64, I386, ARM64, PPC], ids=lambda t: t.processor)
GRAVITY = """
float gravity = 800; int calls;
float other(float);
float fall(float speed, float dt) { calls++; return other(speed) - gravity * dt; }
"""
FALL = "float other(float x); float fall(float speed, float dt)"


@TARGETS
def test_an_import_is_named_and_can_be_linked_or_supplied(build, target):
    game = build(GRAVITY, target)
    with pytest.raises(BadInput, match=r"calls other, which is imported.*--link.*--supply"):
        NativeFunction(game, "fall", FALL).call(speed=1, dt=1)
    library = build("float other(float x) { return 3 * x; }", target, name="other.so")
    ways = [{"link": [library]}, {"supply": {"other": 6.0}}, {"supply": {"other": lambda x: x + 4}}]
    for way in ways:
        assert NativeFunction(game, "fall", FALL, **way).call(speed=2, dt=0.5) == {"result": -394}
    as_input = NativeFunction(game, "fall", FALL, supply={"other": None})
    assert as_input.call(speed=2, dt=0.5, other=1) == {"result": -399}
    assert "gravity" in " ".join(as_input.assumptions())


@TARGETS
def test_globals_are_inputs_and_outputs_or_preset(build, target):
    game, supply = build(GRAVITY, target), {"other": 0.0}
    declared = NativeFunction(
        game, "fall", f"const float gravity; int calls; {FALL}", supply=supply
    )
    assert declared.call(speed=0, dt=2, gravity=10, calls=4) == {"calls": 5, "result": -20}
    memory = {"gravity": np.array([3], np.float32)}
    preset = NativeFunction(game, "fall", FALL, supply=supply, memory=memory)
    assert preset.call(speed=0, dt=2) == {"result": -6}
    assert "gravity" not in " ".join(preset.assumptions())


@TARGETS
def test_memory_functions_the_stack_protector_and_thread_storage_work(build, target):
    source = """
    __thread int bias = 7;
    int f(int n) {
        char a[40], b[40];
        __builtin_memset(a, 3, n & 31); a[n & 31] = 0;
        __builtin_memcpy(b, a, (n & 31) + 1);
        return __builtin_strlen(b) + bias++ + b[0];
    }"""
    game = build(source, target, "-shared", "-fPIC", "-fstack-protector-all")
    function = NativeFunction(game, "f", "int f(int n)")
    assert [function.call(n=n)["result"] for n in (0, 9, 9)] == [7, 19, 19]


def test_an_indirect_function_is_resolved(build):
    source = """
    static int twice(int n) { return 2 * n; }
    static void *choose(void) { return twice; }
    int f(int) __attribute__((ifunc("choose")));"""
    assert NativeFunction(build(source), "f", "int f(int n)").call(n=21) == {"result": 42}


def test_a_cpp_method_is_found_by_its_name_under_thiscall(build):
    source = """
    struct Body { float mass; __declspec(dllexport) float weight(float g) const; };
    float Body::weight(float g) const { return mass * g; }
    extern "C" { int _fltused; }"""
    windows = Target("i386", "i686-pc-windows-msvc")
    game = build(source, windows, "-shared", "-Wl,/noentry", name="game.dll", suffix=".cpp")
    signature = "struct Body { float mass; }; float __thiscall weight(const Body *body, float g)"
    assert NativeFunction(game, "Body::weight", signature).call(body_mass=3, g=2) == {"result": 6}


def test_a_raw_dump_takes_names_from_a_map_and_arguments_in_registers(tmp_path):
    dump, names = tmp_path / "ram.bin", tmp_path / "game.map"
    # nop; lea eax, [esi + edi*2]; imul eax, eax; ret
    dump.write_bytes(bytes.fromhex("90 8d047e 0fafc0 c3"))
    names.write_text("00401001 T mix\n")
    options = {"processor": "i386", "base": 0x401000, "linker_map": names}
    whole = NativeFunction(dump, "mix", "int mix(int a @ esi, int b @ edi)", **options)
    assert whole.call(a=1, b=2) == {"result": 25}
    signature = "void mix(int a @ esi, int b @ edi, out int sum @ eax)"
    part = NativeFunction(dump, "0x401001..0x401004", signature, **options)
    assert part.call(a=1, b=2) == {"sum": 5}


@pytest.mark.parametrize(
    ("code", "message"),
    [
        ("0f05c3", r"at 0x1000, `syscall`: this instruction is not modelled"),
        ("cd80c3", r"at 0x1000, `int 0x80`"),
        ("8b042500000070c3", "reads at 0x70000000, where there is no memory"),
        ("ebfe", "does not end within its budget"),
        ("31d2f7f7c3", "division by zero"),
        ("ffe7", "holds no code"),
        ("e8fbffffff", "stops|budget"),
    ],
)
def test_guest_code_cannot_leave_its_own_memory(tmp_path, code, message):
    (dump := tmp_path / "code").write_bytes(bytes.fromhex(code))
    function = NativeFunction(
        dump, 0x1000, "int f(int n)", processor="amd64", base=0x1000, budget=9999
    )
    with pytest.raises(BadInput, match=message):
        function.call(n=0)


def test_a_signature_that_is_too_small_is_found_out(build):
    game = build("float f(const float *v, int i) { return v[i & 7]; }")
    function = NativeFunction(game, "f", "float f(const float v[3], int i)")
    assert function.call(v_0=1, v_1=2, v_2=3, i=2) == {"result": 3}
    with pytest.raises(BadInput, match="past the end of `v`"):
        function.call(v_0=1, v_1=2, v_2=3, i=5)


def test_an_estimate_says_whose_it_is(build):
    game = build('float f(float x) { asm("rsqrtss %0, %0" : "+x"(x)); return x; }')
    function = NativeFunction(game, "f", "float f(float x)")
    assert struct.pack(">f", function.call(x=1)["result"]).hex() == "3f7ff000"
    assert "Intel" in function.assumptions()[0]


@pytest.mark.parametrize(
    ("target", "flags"),
    [
        (AMD64, ("-shared", "-fPIC")),
        (MIPS, ("-c",)),
        (Target("i386", "i686-pc-windows-msvc"), ("-shared", "-Wl,/noentry", "-Wl,/export:f")),
        (Target("amd64", "x86_64-pc-windows-msvc"), ("-c",)),
        (Target("arm64", "arm64-apple-macos11"), ("-shared", "-mlinker-version=600")),
        (Target("amd64", "x86_64-apple-macos11"), ("-c",)),
    ],
    ids=["elf", "elf-object", "pe", "coff", "mach-o", "mach-o-object"],
)
def test_a_damaged_file_gives_a_clear_error_or_a_result(build, target, flags, tmp_path):
    source = "int t[4] = {5, 6, 7, 8}; int f(int n) { return t[n & 3]; }"
    whole, random, outcomes = (
        build(source, target, *flags).read_bytes(),
        np.random.default_rng(3),
        [],
    )
    filled = np.flatnonzero(np.frombuffer(whole, np.uint8))
    for trial in range(120):
        content = bytearray(whole[: random.integers(len(whole))] if trial % 6 == 1 else whole)
        for at in random.choice(filled, 3 if trial else 0) + random.integers(4):
            content[at : at + 1] = bytes(
                [random.choice([0, 0x7F, 0x80, 0xFF, random.integers(256)])]
            )
        (damaged := tmp_path / "damaged").write_bytes(content)
        try:
            outcomes.append(NativeFunction(damaged, "f", "int f(int n)", budget=999).call(n=1))
        except BadInput as error:
            outcomes.append(error.message)
    assert outcomes[0] == {"result": 6}
    assert 10 < sum(isinstance(each, str) for each in outcomes) < 115


def test_a_header_may_be_saved_in_any_way(cli, tmp_path):
    (dump := tmp_path / "dump.bin").write_bytes(bytes.fromhex("8d0437c3"))  # lea eax, [rdi+rsi]
    header = tmp_path / "SUM.H"
    header.write_text("// Adds.\nint sum(int a, int b);\n", "utf-16", newline="\r")
    options = "--processor", "amd64", "--base", "0x1000", "--signature", header
    assert cli("native", "call", f"{dump}:0x1000", *options, 2, 3).out.startswith("result = 5")
