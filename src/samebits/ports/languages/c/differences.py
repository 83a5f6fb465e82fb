"""Whether the real compiler may be given other code than clang, which reads it for the model.

Source can ask which compiler it has, and whether that optimises. So each branch of an `#if` in the
user's files is given a macro of its own to define, and both preprocessors list what they defined.
"""

import re
from collections.abc import Mapping, Sequence
from pathlib import Path

from samebits.ports.languages.c.compilation import defined_macros
from samebits.ports.languages.c.flags import Recipe
from samebits.ports.languages.llvm.units import Linked
from samebits.symbolic.terms import Unmodelled

_COMMENT = re.compile(rb'("(?:\\.|[^"\\\n])*")|//[^\n]*|/\*.*?\*/', re.DOTALL)
_CONDITIONAL = re.compile(rb"\s*#\s*(if|el|endif)")
_HARMLESS = re.compile(rb"\s*(#\s*pragma\s+(warning|once|(GCC|clang)\s+diagnostic).*)?", re.DOTALL)
_ASKS_IN_CODE = re.compile(
    rb"\b(__GNUC\w*|__clang\w*|__OPTIMIZE\w*|__NO_INLINE__|__VERSION__|__builtin_constant_p)\b"
    rb"|GCC\s+(optimize|target)|__attribute__.*\b_*(optimize|target|target_clones)_*\s*\("
    rb"|gnu::(optimize|target)|scalar_storage_order|^[^#]*\b(?P<query>__has_\w+)\s*\("
)
_BIT_FIELD = re.compile(r'DW_TAG_member, name: "(\w+)".* size: (\d+),.*DIFlagBitField')
_MARK = "samebits_branch_"


def refuse_different_readings(recipes: Sequence[Recipe], sources: Mapping[Path, bytes]) -> None:
    """Raises `Unmodelled` at the first place where the two may differ."""
    places: list[str] = []
    marked = {path: _marked(path, content, places) for path, content in sources.items()}
    if not places:
        return
    for recipe in recipes:
        model = defined_macros([*recipe.clang(), "-O0"], recipe.reading_flags, recipe, marked)
        real = defined_macros(recipe.compiler(), recipe.flags, recipe, marked)
        taken = [
            {int(name.removeprefix(_MARK)) for name in each if _MARK in name}
            for each in (model, real)
        ]
        for number in sorted(taken[0] ^ taken[1]):
            raise Unmodelled(
                f"{places[number]}: clang, which reads the code, and the real build take different "
                "branches of this #if. With CC=clang, CXX=clang++ and no -O they take the same"
            )


def bit_fields(linked: Linked) -> list[tuple[str, int]]:
    """The name and width of each."""
    found = (each for unit in linked.units for each in _BIT_FIELD.findall(unit.text))
    return [(name, int(bits)) for name, bits in found]


def refuse_wide_bit_fields(linked: Linked) -> None:
    """gcc works out a sum of 40-bit fields in 40 bits, and clang in 64."""
    for name, bits in bit_fields(linked):
        if 32 < bits < 64:
            raise Unmodelled(f"compilers differ on {name}, a bit field of more than 32 bits")


def _marked(path: Path, content: bytes, places: list[str]) -> bytes:
    """The file without comments, with a macro defined in each branch that holds anything."""
    text = _COMMENT.sub(lambda found: found[1] or b" " + b"\\\n" * found[0].count(b"\n"), content)
    lines, number, opened = [], 1, None
    for line in re.split(rb"(?<!\\)\n", text.replace(b"\r\n", b"\n")):
        if _CONDITIONAL.match(bare := line.replace(b"\\\n", b"")):
            opened = f"{path}:{number}"
        elif asked := _ASKS_IN_CODE.search(bare):
            what = (asked["query"] or asked[0]).decode(errors="replace")
            raise Unmodelled(
                f"{path}:{number}: {what!r} depends on the compiler, and is not modelled"
            )
        elif opened and not _HARMLESS.fullmatch(bare):
            lines.append(f"#define {_MARK}{len(places)}".encode())
            places.append(opened)
            opened = None
        lines.append(line)
        number += 1 + line.count(b"\n")
    return b"\n".join(lines)
