"""Reading `--signature`: C declarations of structures, globals and functions, the wanted one last.

    struct Trace { float fraction; float end[3]; };
    extern const float gravity @ 0x4f0c10;
    float __stdcall f(const struct Trace *trace, int steps @ eax, out float height @ xmm1);

`@` names a register, a place on the stack such as `[esp+8]`, or a global's address. `out` marks
what is only an output.
"""

import re
from dataclasses import dataclass, field
from functools import cache
from typing import cast

from lark import Lark, Token, Tree, UnexpectedInput

from samebits.bits import WordType
from samebits.native.architectures import Architecture
from samebits.native.c_types import ArrayOf, CType, Member, Pointer, Scalar, Struct
from samebits.native.headers import KNOWN_TYPES, plain_declarations
from samebits.native.loaders.binary import System, aligned
from samebits.support.errors import BadInput

LARGEST_OBJECT = 1 << 16
"""In bytes. Each scalar is a column, and a capture has at most 10,000 of them."""

_GRAMMAR = r"""
start: declaration (";" declaration)* ";"?
declaration: specifiers [declarator ("," declarator)*]
specifiers: (QUALIFIER | CONVENTION)* (BUILT_IN+ | NAME | struct | enum) (QUALIFIER | CONVENTION)*
struct: ("struct" | "class") (NAME | NAME? members)
members: "{" (declaration ";")* "}"
enum: "enum" NAME? enumerators?
enumerators: "{" (NAME | /[-=]|\d\w*/ | ",")* "}"
declarator: (STAR | QUALIFIER | CONVENTION)* NAME? PLACE? (DIMENSION* | parameters QUALIFIER?) PLACE?
parameters: "(" [parameter ("," parameter)*] ")"
parameter: specifiers declarator
STAR: "*" | "&"
QUALIFIER.2: /(const|volatile|_*restrict_*|static|extern|inline|typedef|out(?=\s+[A-Za-z_]))\b/
CONVENTION.2: /(__?(cdecl|stdcall|thiscall|fastcall|usercall|ms_abi|sysv_abi)|WINAPI|APIENTRY)\b/
BUILT_IN.2: /(void|char|short|int|long|float|double|signed|unsigned|bool|_Bool|__int(8|16|32|64))\b/
NAME: /(?!(struct|class|enum|const|volatile|void|char|short|int|long|float|double|signed|unsigned)\b)[A-Za-z_$][\w$]*(::~?[A-Za-z_]\w*)*/
DIMENSION: /\[\s*\w*\s*\]/
PLACE: /@\s*(<[^>]*>|\[[^\]]*\]|\w+(\(\d\))?)/
%import common (WS, C_COMMENT, CPP_COMMENT)
%ignore WS
%ignore C_COMMENT
%ignore CPP_COMMENT
"""  # noqa: E501
_SIZED_NAME = re.compile(r"(?:std::)?(u?)int(8|16|32|64)_t|([iusf])(8|16|32|64)")


@dataclass(frozen=True)
class Variable:
    """A parameter, a result or a global."""

    name: str
    type: CType
    place: str | None = None
    is_const: bool = False
    is_output_only: bool = False


@dataclass(frozen=True)
class Prototype:
    name: str
    parameters: tuple[Variable, ...]
    result: Variable | None
    convention: str | None


@dataclass
class CSignature:
    functions: list[Prototype] = field(default_factory=list)
    globals: list[Variable] = field(default_factory=list)


@cache
def _parser() -> Lark:
    return Lark(_GRAMMAR, parser="earley", lexer="basic", maybe_placeholders=False)


def parse_signature(text: str, architecture: Architecture, system: System) -> CSignature:
    text = plain_declarations(text)
    try:
        tree = _parser().parse(text)
    except UnexpectedInput as error:
        near = text[max(error.pos_in_stream or 0, 0) :][:20] if error.column > 0 else ""
        raise BadInput(
            f"the signature cannot be read at {near!r}" if near else "the signature ends too soon",
            hint="Write a C prototype, such as 'float f(const float v[3], int n)'.",
        ) from None
    reader = _Reader(architecture, system)
    for declaration in _subtrees(tree):
        reader.declare(declaration)
    if not reader.signature.functions:
        raise BadInput("the signature declares no function")
    return reader.signature


@cache
def _known_types() -> Tree[Token]:
    return _parser().parse(KNOWN_TYPES)


def _convention(keyword: str) -> str:
    """Windows' macros all stand for stdcall."""
    return "stdcall" if keyword.isupper() else keyword.lstrip("_")


def _subtrees(tree: Tree[Token], kind: str | None = None) -> list[Tree[Token]]:
    return [c for c in tree.children if isinstance(c, Tree) and kind in (None, c.data)]


def _tokens(tree: Tree[Token], kind: str) -> list[str]:
    return [
        str(child) for child in tree.children if isinstance(child, Token) and child.type == kind
    ]


class _Reader:
    def __init__(self, architecture: Architecture, system: System) -> None:
        self.signature = CSignature()
        self._architecture, self._processor, self._system = architecture, architecture.name, system
        self._pointer_size = architecture.pointer_type.size
        self._structs: dict[str, Struct] = {}
        self._typedefs: dict[str, CType | None] = {}

    def declare(self, tree: Tree[Token]) -> None:
        specifiers, *declarators = _subtrees(tree)
        base = self._base(specifiers)
        for declarator in declarators:
            names = _tokens(declarator, "NAME")
            if lists := _subtrees(declarator, "parameters"):
                self.signature.functions.append(self._prototype(specifiers, declarator, lists[0]))
            elif names and "typedef" in _tokens(specifiers, "QUALIFIER"):
                self._typedefs[names[0]] = self._derived(base, specifiers, declarator)[0]
            elif names:
                self.signature.globals.append(
                    self._variable(base, specifiers, declarator, names[0])
                )

    def _prototype(
        self, specifiers: Tree[Token], declarator: Tree[Token], listed: Tree[Token]
    ) -> Prototype:
        parameters = []
        for number, parameter in enumerate(_subtrees(listed)):
            of_type, of_name = _subtrees(parameter)
            base = self._base(of_type)
            if base is None and not of_name.children:
                continue
            name = next(iter(_tokens(of_name, "NAME")), f"arg{number}")
            variable = self._variable(base, of_type, of_name, name)
            if isinstance(variable.type, ArrayOf):
                pointer = Pointer(variable.type, variable.is_const, self._pointer_size)
                variable = Variable(name, pointer, variable.place, False, variable.is_output_only)
            parameters.append(variable)
        base = self._base(specifiers)
        is_void = self._derived(base, specifiers, declarator)[0] is None
        conventions = _tokens(specifiers, "CONVENTION") + _tokens(declarator, "CONVENTION")
        return Prototype(
            next(iter(_tokens(declarator, "NAME")), ""),
            tuple(parameters),
            None if is_void else self._variable(base, specifiers, declarator, "result"),
            _convention(conventions[0]) if conventions else None,
        )

    def _variable(
        self, base: CType | None, specifiers: Tree[Token], declarator: Tree[Token], name: str
    ) -> Variable:
        kind, is_const = self._derived(base, specifiers, declarator)
        if kind is None or not kind.size:
            raise BadInput(f"in the signature, the type of {name} has no size")
        places = [re.sub(r"[@<>\s]", "", each) for each in _tokens(declarator, "PLACE")]
        is_output_only = "out" in _tokens(specifiers, "QUALIFIER")
        return Variable(name, kind, places[0] if places else None, is_const, is_output_only)

    def _derived(
        self, kind: CType | None, specifiers: Tree[Token], declarator: Tree[Token]
    ) -> tuple[CType | None, bool]:
        """The type with its stars and dimensions, and whether it is constant."""
        is_const = "const" in _tokens(specifiers, "QUALIFIER")
        for _ in _tokens(declarator, "STAR"):
            kind, is_const = Pointer(kind, is_const, self._pointer_size), False
        for dimension in reversed(_tokens(declarator, "DIMENSION")):
            text = dimension.strip("[] \t")
            if kind is None or not re.fullmatch(r"[1-9]\d*|0x0*[1-9a-f][\da-f]*", text, re.I):
                raise BadInput(
                    f"in the signature, an array needs a type and a number in {dimension}"
                )
            kind = _limited(ArrayOf(kind, int(text, 0)))
        return kind, is_const

    def _base(self, specifiers: Tree[Token]) -> CType | None:
        if structs := _subtrees(specifiers, "struct"):
            return self._struct(structs[0])
        if enums := _subtrees(specifiers, "enum"):
            self._typedefs |= dict.fromkeys(_tokens(enums[0], "NAME")[:1], self._scalar("i32"))
            return self._scalar("i32")
        if words := _tokens(specifiers, "BUILT_IN"):
            return self._built_in(words)
        (name,) = _tokens(specifiers, "NAME")
        if name in self._typedefs:
            return self._typedefs[name]
        if name in self._structs:
            return self._structs[name]
        if name in ("size_t", "uintptr_t", "ssize_t", "intptr_t", "ptrdiff_t"):
            name = f"{'u' if name in ('size_t', 'uintptr_t') else 'i'}{8 * self._pointer_size}"
        if (sized := _SIZED_NAME.fullmatch(name)) and name not in ("f8", "f16"):
            letter = (sized[3] or sized[1] or "i").replace("s", "i")
            return self._scalar(f"{letter}{sized[2] or sized[4]}")
        if name in re.findall(r"\w+", KNOWN_TYPES):
            known = _Reader(self._architecture, self._system)
            for declaration in _subtrees(_known_types()):
                known.declare(declaration)
            return known._typedefs[name]
        raise BadInput(
            f"the signature does not say what {name} is", "Declare it before the function."
        )

    def _built_in(self, words: list[str]) -> Scalar | None:
        longs = words.count("long")
        if "void" in words:
            return None
        if "double" in words and longs:
            raise BadInput("long double is not taken in a signature", hint="No column can hold it.")
        if "double" in words or "float" in words:
            return self._scalar("f64" if "double" in words else "f32")
        if "bool" in words or "_Bool" in words:
            return Scalar("u8", 1, is_bool=True)
        is_wide = longs > 1 or "__int64" in words
        is_wide |= longs == 1 and self._pointer_size == 8 and self._system != "windows"
        sizes = {"char": 8, "__int8": 8, "short": 16, "__int16": 16}
        bits = next((sizes[each] for each in words if each in sizes), 64 if is_wide else 32)
        has_unsigned_char = self._processor in ("arm64", "ppc") and self._system == "linux"
        is_unsigned = "unsigned" in words or (words == ["char"] and has_unsigned_char)
        return self._scalar(f"{'u' if is_unsigned else 'i'}{bits}")

    def _scalar(self, word: str) -> Scalar:
        packs_tightly = self._processor == "i386" and self._system != "windows"
        return Scalar(cast(WordType, word), min(int(word[1:]) // 8, 4 if packs_tightly else 8))

    def _struct(self, tree: Tree[Token]) -> Struct:
        names = _tokens(tree, "NAME")
        struct = self._structs.setdefault(names[0], Struct(names[0])) if names else Struct("")
        for body in _subtrees(tree, "members"):
            if struct.members:
                raise BadInput(f"the signature defines {struct.name} twice")
            members, end, alignment = [], 0, 1
            for declaration in _subtrees(body):
                specifiers, *declarators = _subtrees(declaration)
                base = self._base(specifiers)
                if {"static", "typedef"} & set(_tokens(specifiers, "QUALIFIER")):
                    continue
                # A method takes no room.
                for declarator in (d for d in declarators if not _subtrees(d, "parameters")):
                    if not (named := _tokens(declarator, "NAME")):
                        raise BadInput("in the signature, a member of a structure has no name")
                    member = self._variable(base, specifiers, declarator, named[0])
                    offset = aligned(end, member.type.alignment)
                    if member.place:
                        if not re.fullmatch(r"0x[\da-fA-F]+|0|[1-9]\d*", member.place):
                            raise BadInput(f"in the signature, {member.place} is not an offset")
                        offset = int(member.place, 0)
                    if offset < end:
                        raise BadInput(
                            f"in the signature, {member.name} overlaps the member before it"
                        )
                    members.append(Member(member.name, offset, member.type))
                    end, alignment = (
                        offset + member.type.size,
                        max(alignment, member.type.alignment),
                    )
            struct.members, struct.alignment, struct.size = (
                members,
                alignment,
                aligned(end, alignment),
            )
        _limited(struct)
        return struct


def _limited(kind: CType) -> CType:
    if kind.size > LARGEST_OBJECT:
        raise BadInput(f"a type in the signature is past the limit of {LARGEST_OBJECT:,} bytes")
    return kind
