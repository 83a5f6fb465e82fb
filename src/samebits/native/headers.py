"""Reducing declarations, as they are pasted from a header or a decompiler, to plain C.

Only what cannot change a layout or a call is dropped. The rest is refused, with the way to say it.
"""

import re

from samebits.support.errors import BadInput

KNOWN_TYPES = """
typedef u8 BYTE, _BYTE, byte, uchar, UCHAR, undefined, undefined1;
typedef u16 WORD, _WORD, ushort, USHORT, undefined2;
typedef u32 DWORD, _DWORD, uint, UINT, ULONG, undefined4;
typedef u64 QWORD, _QWORD, ULONGLONG, ulonglong, undefined8;
typedef i16 SHORT; typedef i32 BOOL, INT, LONG, HRESULT, qboolean; typedef i64 LONGLONG, longlong;
typedef float FLOAT, vec_t, vec2_t[2], vec3_t[3], vec4_t[4]; typedef double DOUBLE;
"""
"""Those of Windows, IDA, Ghidra and Quake. A signature's own `typedef` replaces one."""

_COMMENT = re.compile(r"/\*.*?\*/|//[^\n]*", re.DOTALL)
_DEFINITION = re.compile(r"^[ \t]*#[ \t]*define[ \t]+(\w+)(?:[ \t]+([^\n]*)|\r?$)", re.MULTILINE)
_MOST_DEFINITIONS = 200
_LONGEST_TEXT = 1 << 20
"""In characters. Definitions that use each other can double the text each time."""
_CONVENTION_ATTRIBUTE = re.compile(
    r"__attribute__\s*\(\(\s*_*(cdecl|stdcall|thiscall|fastcall|ms_abi|sysv_abi)_*\s*\)\)"
)
_HARMLESS = re.compile(
    r"""^[ \t]*\#[ \t]*(?:include|pragma[ \t]+once|endif)\b[^\n]*
    | ^[ \t]*\#[ \t]*ifdef[ \t]+__cplusplus\s+(?:extern\s*"C"\s*\{|\})
    | \bextern\s*"C"(?!\s*\{)
    | __declspec\s*\(\s*(?:dllexport|dllimport|noinline|naked)\s*\)
    | __attribute__\s*\(\(\s*(?:visibility\s*\([^)]*\)|noinline|pure|const|used)\s*\)\)
    | \b(?:public|private|protected)\s*:(?!:)
    | \b(?:noexcept|constexpr|register|__forceinline|__inline|__hidden)\b
    | =\s*[-+]?[\w.]+(?:[-+]\d+f?)?(?=\s*[,;)])""",
    re.MULTILINE | re.VERBOSE,
)
_INCLUDE_GUARD = re.compile(r"\A\s*#[ \t]*ifndef[ \t]+(\w+)(?=\s+#[ \t]*define[ \t]+\1\b)")
_FUNCTION_POINTER = re.compile(r"\(\s*(?:\w+\s*)?\*\s*(\w+)\s*\)\s*\([^()]*\)")
_BY_OFFSET = "Give members their offsets, as in 'float z @ 0x38;'."
_REFUSED = {
    r"#\s*pragma\s+pack|\bpacked\b(?=\s*\)\))|\balign(?:as|ed)?(?=\s*\()": _BY_OFFSET,
    r"\bunion\b": "Declare the one member that the function uses. " + _BY_OFFSET,
    r"\bvirtual\b": "Start the structure with 'void *vtable;', and leave its methods out.",
    r"\b\w+\s*:\s*\d+(?=\s*[;,])": "Declare the integer that holds the bit-fields.",
    r"__vectorcall|\b(?:sse)?regparm\b": "Name the registers, as in 'float x @ xmm0'.",
    r"#\s*\w+": "Leave in only the declarations that the game was built with.",
}


def plain_declarations(text: str) -> str:
    text = _INCLUDE_GUARD.sub("", _COMMENT.sub(" ", text))
    for _ in range(_MOST_DEFINITIONS):
        if not (found := _DEFINITION.search(text)):
            break
        meaning, after = (found[2] or "").strip(), re.split(rf"\b{found[1]}\b", text[found.end() :])
        if len(text) + len(meaning) * len(after) > _LONGEST_TEXT:
            raise BadInput(f"the signature is past the limit of {_LONGEST_TEXT:,} characters")
        text = text[: found.start()] + meaning.join(after)
    text = _HARMLESS.sub(" ", _CONVENTION_ATTRIBUTE.sub(r"__\1", text))
    for pattern, hint in _REFUSED.items():
        if found := re.search(pattern, text):
            raise BadInput(f"a signature cannot have `{found[0]}`", hint)
    return _without_function_pointers(text)


def _without_function_pointers(text: str) -> str:
    """Each becomes `void *`, whatever it returns."""
    while found := _FUNCTION_POINTER.search(text):
        start = max(text.rfind(mark, 0, found.start()) for mark in ";{(,") + 1
        keyword = "typedef" if "typedef" in text[start : found.start()].split() else ""
        text = f"{text[:start]} {keyword} void *{found[1]}{text[found.end() :]}"
    return text
