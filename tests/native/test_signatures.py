"""Signatures as users paste them, and what is said when one leaves something out."""

import pytest

from samebits import BadInput
from samebits.native import NativeFunction
from tests.native.machines import I386, Target

WINDOWS = Target("i386", "i686-pc-windows-msvc")
BODY = """
struct Body { float mass, drag; void (*think)(void); float speed; };
float sines[8];
float push(const struct Body *b, const float *v, unsigned n) { return b->speed * b->mass + v[n]; }
float wave(int n) { return sines[n & 7]; }
int __attribute__((fastcall)) sum(int a, int b, int c) { return a + b + c; }
"""


def test_a_header_is_read_as_it_is_written(build):
    header = """#ifndef GAME_H
        #define GAME_H
        #include <windows.h>
        #define API extern "C" __declspec(dllexport) // # of bodies: 3;
        #define AXES 3
        enum Kind { SOLID = 1, GAS };
        class Body {
          public:
            static int count;
            float weight(Kind kind, bool is_wet = false) const noexcept;
            FLOAT _11, _pad0;
            float (__cdecl *think)(int, int);
            vec_t speed = 1.0f;
        };
        API float push(const Body &b, const float v[AXES], DWORD n);
        #endif""".replace("\n", "\r\n")
    function = NativeFunction(build(BODY), "push", header)
    assert function.call(b__11=2, b_speed=3, v_0=0, v_1=0, v_2=1, n=2) == {"result": 7}
    assert function.assumptions() == []


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("#pragma pack(1)\n", "pragma pack"),
        ("typedef struct __attribute__((packed)) { char a; int b; } S;", "packed"),
        ("struct S { union { int a; float b; }; };", "union"),
        ("struct S { int a : 3; };", "a : 3"),
        ("struct S { virtual void f(); };", "virtual"),
        ("struct S { int a @ eax; };", "not an offset"),
        ("struct A { int a; }; struct B { A a; }; struct A { B b; };", "defines A twice"),
        ("int g(int n @ [esp+08]);", "no register"),
        ("int g(char bytes[65536]);", "limit of 10,000 columns"),
        ("#ifdef WIDE\ntypedef double T;\n#endif\n", "#ifdef"),
    ],
)
def test_what_cannot_be_laid_out_is_refused(tmp_path, text, message):
    (dump := tmp_path / "code").write_bytes(b"\xc3")
    signature = text if text.startswith("int") else f"{text} int f(int n)"
    with pytest.raises(BadInput, match=message):
        NativeFunction(dump, 0x1000, signature, processor="i386", base=0x1000)


@pytest.mark.parametrize(
    ("name", "signature", "unset"),
    [
        (
            "push",
            "struct B { float speed @ 12; }; float f(const B *b, const vec3_t v, uint n)",
            "`b` at offset 0x0",
        ),
        ("wave", "float wave(int n)", "no constructor ran: sines"),
        ("sum", "int sum(int a, int b, int c)", "0 is in ecx, edx"),
        ("push", "struct B { float m[4]; }; float f(const B *b, const vec3_t v)", "stack"),
    ],
)
def test_a_zero_that_the_code_reads_is_never_silent(build, name, signature, unset):
    assert unset in " ".join(NativeFunction(build(BODY, I386), name, signature).assumptions())


@pytest.mark.parametrize(
    ("given", "message"),
    [(1.5, "returns i32, but 1.5"), (lambda: None, "but None"), (lambda: 1 // 0, "ZeroDivision")],
)
def test_a_supplied_result_of_the_wrong_kind_is_refused(build, given, message):
    game = build("int other(void); int f(int n) { return other() + n; }")
    with pytest.raises(BadInput, match=message):
        NativeFunction(game, "f", "int other(void); int f(int n)", supply={"other": given}).call(
            n=1
        )
    with pytest.raises(BadInput, match="outside the processor's memory"):
        NativeFunction(game, 1 << 70, "int f(int n)")


def test_a_slice_names_the_registers_that_it_was_not_given(tmp_path):
    # lea eax, [esi + edi*2]; ret
    (dump := tmp_path / "code").write_bytes(bytes.fromhex("8d047e c3"))
    signature = "void f(int a @ esi, out int sum @ eax)"
    function = NativeFunction(dump, "0x1000..0x1003", signature, processor="i386", base=0x1000)
    assert "0 is in edi," in function.assumptions()[0]


def test_full_precision_in_a_windows_binary_is_pointed_out(build):
    source = "int _fltused; __declspec(dllexport) float f(float x) { return x * x + 1; }"
    game = build(source, WINDOWS, "-shared", "-Wl,/noentry", "-mno-sse", name="game.dll")
    assert "--x87 53" in NativeFunction(game, "f", "float f(float x)").assumptions()[0]
    assert NativeFunction(game, "f", "float f(float x)", x87=53).assumptions() == []


@pytest.mark.parametrize(
    ("processor", "code", "given", "unset"),
    [
        ("amd64", "4401e3 c3", "ebx", "r12"),
        ("arm64", "7302140b c0035fd6", "w19", "x20"),
        ("mips", "02118021 03e00008 00000000", "s0", "s1"),
        ("ppc", "7dce7a14 4e800020", "r14", "r15"),
    ],
)
def test_every_processor_names_an_unset_register(tmp_path, processor, code, given, unset):
    """The code adds one register to another, and returns."""
    (dump := tmp_path / "code").write_bytes(bytes.fromhex(code))
    signature = f"void f(int a @ {given}, out int sum @ {given})"
    function = NativeFunction(dump, 0x1000, signature, processor=processor, base=0x1000)
    assert function.call(a=5) == {"sum": 5}
    assert f"0 is in {unset}," in function.assumptions()[0]
