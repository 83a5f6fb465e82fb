"""The C and C++ that is added after the user's file: to find the function, and to call it."""

from samebits.ports.languages.llvm.debug_info import Node
from samebits.ports.languages.llvm.library import is_built_in
from samebits.ports.languages.llvm.signature import (
    SHIM,
    CompiledSignature,
    is_const,
    source_types,
    unqualified,
)

TARGET = "samebits_target"
_TAGS = {"structure_type": "struct", "union_type": "union", "enumeration_type": "enum"}
_FORMS = (
    "samebits_R (*)({})",
    "samebits_R (samebits_C::*)({})",
    "samebits_R (samebits_C::*)({}) const",
)
"""A function, a method, and a const method."""


def c_probe(name: str) -> str:
    # Declaring it again makes the compiler emit a function that is only `inline`.
    return f"extern __typeof__({name}) {name};\nvoid *{TARGET} = (void *){name};\n"


def cpp_probe(name: str, parameters: str | None, namespace: str) -> str:
    """With `parameters`, it picks one of several overloads."""
    lines, target = [], f"&{name}"
    if parameters is not None:
        lines += [f"using namespace {namespace};"] if namespace else []
        for form in _FORMS:
            classes = (
                "class samebits_R" if form is _FORMS[0] else "class samebits_R, class samebits_C"
            )
            declared = form.replace("*)", "*samebits_f)").format(parameters)
            head = f"constexpr auto samebits_pick({declared}) -> decltype(samebits_f)"
            lines.append(f"template <{classes}> {head} {{ return samebits_f; }}")
        target = f"samebits_pick({target})"
    return "\n".join([*lines, f'extern "C" {{ auto {TARGET} = {target}; }}\n'])


def c_shim(name: str, signature: CompiledSignature) -> str:
    kinds = enumerate(source_types(signature.function)[1:], 1)
    # Called by its name, a function such as `abs` would be the compiler's own.
    callee = (
        f"((__typeof__({name}) *volatile){{{name}}})" if is_built_in(signature.function) else name
    )
    call = (
        f"{callee}({', '.join(f'*({_c_type(kind)} *)samebits_slots[{at}]' for at, kind in kinds)})"
    )
    body = _keeping(call, f"__typeof__({call})", signature)
    return f"extern __typeof__({name}) {name};\nvoid {SHIM}(void **samebits_slots) {{ {body} }}\n"


def _c_type(kind: Node | None) -> str:
    while kind and (plain := unqualified(kind)) and plain.tag != "pointer_type":
        if name := kind.text("name"):
            return f"{_TAGS[kind.tag]} {name}" if kind.tag in _TAGS else name
        kind = kind.child("baseType")
    return "void *"


def cpp_shim(name: str, signature: CompiledSignature) -> str:
    """It follows `cpp_probe`, whose pointer gives it the parameters' types."""
    is_method = signature.is_method
    numbers = range(2 if is_method else 1, len(signature.arguments) + 1)
    kinds = {at: f"samebits_A{at}" for at in numbers}
    form, classes = _FORMS[0], ["samebits_R", *kinds.values()]
    if is_method:
        const = "const" if is_const(signature.arguments[0].type.child("baseType")) else ""
        form, classes = f"{_FORMS[1]} {const}", [*classes, "samebits_C"]
        name = f"(*({const} samebits_C **)samebits_slots[1])->{name}"
    given = (
        f"static_cast<{kind} &&>(*(typename samebits_plain<{kind}>::type *)samebits_slots[{at}])"
        for at, kind in kinds.items()
    )
    return f"""\
template <class T> struct samebits_plain {{ typedef T type; }};
template <class T> struct samebits_plain<T &> {{ typedef T type; }};
template <class T> struct samebits_plain<T &&> {{ typedef T type; }};
template <{", ".join(f"class {each}" for each in classes)}>
static void samebits_unpack({form.format(", ".join(kinds.values()))}, void **samebits_slots) {{
    {_keeping(f"{name}({', '.join(given)})", "auto", signature)}
}}
extern "C" void {SHIM}(void **samebits_slots) {{
    samebits_unpack((decltype({TARGET}))0, samebits_slots);
}}
"""


def _keeping(call: str, kind: str, signature: CompiledSignature) -> str:
    if signature.result_type is None:
        return f"{call};"
    copy = "__builtin_memcpy(samebits_slots[0], &samebits_result, sizeof samebits_result);"
    return f"{kind} samebits_result = {call}; {copy}"
