"""A test of a C or C++ port: for the framework of its CMake project, or else with a `main`."""

import json
import re
import shlex
from collections.abc import Iterator, Sequence
from pathlib import Path

from samebits.bits import DTYPES, WordType
from samebits.ports.languages.c.compilation import DROP_UNUSED
from samebits.ports.languages.c.flags import Recipe
from samebits.ports.languages.guard_test import GuardTest
from samebits.ports.languages.llvm.debug_info import Node
from samebits.ports.languages.llvm.signature import (
    Argument,
    Cell,
    CompiledSignature,
    source_types,
    unqualified,
)
from samebits.ports.shapes import RESULT

_FRAMEWORKS = {
    "gtest|googletest": ("<gtest/gtest.h>", "TEST(SameBits, {name}) {{ EXPECT_EQ({count}, 0); }}"),
    r"catch2\W+v?2\b": ("<catch2/catch.hpp>", 'TEST_CASE("{title}") {{ REQUIRE({count} == 0); }}'),
    "catch2": (
        "<catch2/catch_test_macros.hpp>",
        'TEST_CASE("{title}") {{ REQUIRE({count} == 0); }}',
    ),
    "doctest": ("<doctest/doctest.h>", 'TEST_CASE("{title}") {{ REQUIRE({count} == 0); }}'),
}
"""By what CMakeLists.txt says: the header, and the test."""
_PLAIN = ("<stdlib.h>", "int main(void) {{ return {count} ? EXIT_FAILURE : EXIT_SUCCESS; }}")
_KEYWORDS = {"structure_type": "struct ", "union_type": "union ", "enumeration_type": "enum "}
_TEST = """\
// Keeps {name} exact. Written by `samebits explain --emit-test`.
// {how}
#define main main_of_the_port
#include "{port}"
#undef main

#include <stdio.h>
#include <string.h>
#include {header}

{rows}
static int differs(size_t row, const char *name, const void *got, const void *known, size_t size) {{
    if (memcmp(got, known, size) == 0) return 0;
    fprintf(stderr, "row %u: %s does not have the original's bits\\n", (unsigned)row + 1, name);
    return 1;
}}

static int count_differences(void) {{
    int differences = 0;
    for (size_t row_number = 0; row_number < original_row_count; row_number++) {{
        const struct original_row *the_row = &original_rows[row_number];
{body}
    }}
    return differences;
}}

{test}
"""


def guard_text(
    guard: GuardTest,
    name: str,
    signature: CompiledSignature,
    recipes: Sequence[Recipe],
    binaries: Sequence[Path],
) -> str:
    recipe, word = recipes[0], re.sub(r"\W+", "_", name).strip("_")
    header, test = _framework(guard.path) if recipe.is_cpp else _PLAIN
    flags = ["-ffp-contract=off", *(each for flag in recipe.flags for each in flag)]
    if guard.port_path.resolve().parent != recipe.path.parent:
        flags += ["-I", str(recipe.path.parent)]
    others = [str(path) for path in (*(each.path for each in recipes[1:]), *binaries)]
    words = [
        guard.relative(Path(each)) if Path(each).is_absolute() else each
        for each in [*others, *flags]
    ]
    command = shlex.join(
        [
            "c++" if recipe.is_cpp else "cc",
            guard.path.name,
            *words,
            "-ffunction-sections",
            DROP_UNUSED,
            "-lm",
        ]
    )
    how = f"Run: {command} -o guard && ./guard"
    if (header, test) != _PLAIN:
        how = f"Add it to your tests, built with: {shlex.join(words)}"
    body = _Call(guard, signature, recipe.is_cpp).lines(name)
    return _TEST.format(
        name=name,
        how=json.dumps(how, ensure_ascii=False)[1:-1],
        port=guard.relative(guard.port_path),
        header=header,
        rows=guard.rows("c", "original").replace("#pragma once\n", ""),
        body="\n".join(f"        {line}" for line in body),
        test=test.format(name=word, title=f"{word} has the same bits", count="count_differences()"),
    )


def _framework(test: Path) -> tuple[str, str]:
    lists = filter(Path.is_file, (folder / "CMakeLists.txt" for folder in test.resolve().parents))
    text = b"\n".join(map(Path.read_bytes, lists)).decode(errors="replace")
    used = (each for words, each in _FRAMEWORKS.items() if re.search(words, text, re.IGNORECASE))
    return next(used, _PLAIN)


def _scalar(word_type: WordType) -> str:
    return {"f32": "float", "f64": "double"}.get(word_type, f"{DTYPES[word_type].name}_t")


class _Call:
    def __init__(self, guard: GuardTest, signature: CompiledSignature, is_cpp: bool) -> None:
        self._guard, self._signature, self._is_cpp = guard, signature, is_cpp

    def lines(self, function: str) -> Iterator[str]:
        signature, passed = self._signature, []
        for argument in signature.arguments:
            yield from self._set_up(argument)
            is_pointer = argument.pointee and not argument.is_reference and argument.length is None
            passed.append(f"&{_variable(argument)}" if is_pointer else _variable(argument))
        if signature.is_method:
            function = f"{passed.pop(0)[1:]}.{function}"
        call = f"{function}({', '.join(passed)});"
        if signature.result_type is None:
            yield call
        else:
            kind = "auto" if self._is_cpp else self._type(source_types(signature.function)[0])
            yield f"{kind} the_{RESULT} = {call}"
        owners = {cell: _variable(each) for each in signature.arguments for cell in each.cells}
        cells = {cell.leaf.column: cell for cell in signature.outputs}
        for column, (member, word_type) in self._guard.output_members.items():
            place = _place(owners.get(cells[column], f"the_{RESULT}"), cells[column])
            yield from self._comparison(column, place, f"the_row->{member}.value", word_type)

    def _set_up(self, argument: Argument) -> Iterator[str]:
        kind: Node | None = argument.pointee or argument.declared
        name = _variable(argument)
        lengths = [argument.length] if argument.length else []
        while kind and (plain := unqualified(kind)) and plain.tag == "array_type":
            lengths += [each.number("count") for each in plain.children("elements") if each]
            kind = plain.child("baseType")
        declared = f"{self._type(kind)} {name}{''.join(f'[{each}]' for each in lengths)}"
        if [cell.leaf.path for cell in argument.cells] != [()]:
            yield f"{declared}{'{}' if self._is_cpp else ' = {0}'};"
        for cell in argument.cells:
            value, place = (
                f"the_row->{self._guard.input_members[cell.leaf.column]}.value",
                _place(name, cell),
            )
            if self._is_cpp and cell.leaf.number.type[0] != "f":
                value = f"({self._type(cell.type)}){value}"
            yield f"{place if cell.leaf.path else declared} = {value};"

    def _type(self, kind: Node | None) -> str:
        while kind and not kind.text("name") and kind.tag != "pointer_type":
            kind = kind.child("baseType")
        if kind is None or kind.tag == "pointer_type":
            return "void *"
        if not self._is_cpp:
            return _KEYWORDS.get(kind.tag, "") + kind.text("name")
        names = []
        while kind:
            names.append(kind.text("name"))
            kind = kind.child("scope")
        return "::".join(filter(None, names[::-1]))

    def _comparison(
        self, column: str, place: str, expected: str, word_type: WordType
    ) -> Iterator[str]:
        kind, is_float, excuses = _scalar(word_type), word_type[0] == "f", []
        if is_float and self._guard.ignore_zero_sign:
            excuses.append(f"got != {expected}")
        if is_float and self._guard.ignore_nan_payload:
            excuses.append(f"(got == got || {expected} == {expected})")
        test = f'differences += differs(row_number, "{column}", &got, &{expected}, sizeof got);'
        yield "{"
        yield f"    {kind} got = ({kind}){place};"
        yield f"    if ({' && '.join(excuses)}) {test}" if excuses else f"    {test}"
        yield "}"


def _variable(argument: Argument) -> str:
    """With a prefix, since a parameter may share its name with the function or with a type."""
    return f"its_{argument.name}"


def _place(variable: str, cell: Cell) -> str:
    for step in cell.leaf.path:
        if isinstance(step, int):
            variable += f"[{step}]"
        else:
            variable = f"std::get<{step}>({variable})" if step.isdigit() else f"{variable}.{step}"
    return variable
