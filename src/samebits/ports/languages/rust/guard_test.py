"""A `#[test]` of a Rust port.

A test that stands alone includes the port's file, and so sees its private functions. Where Rust
does not allow that, the test is a module, and its first lines say how the port declares it.
"""

import json
import re
from collections.abc import Iterator

from samebits.ports.languages.guard_test import GuardTest, relative_path
from samebits.ports.languages.llvm.debug_info import Node
from samebits.ports.languages.llvm.signature import Argument, Cell, CompiledSignature
from samebits.ports.languages.rust.definitions import Item
from samebits.ports.shapes import RESULT

_INNER_ATTRIBUTE = re.compile(rb"^\W{0,3}\s*(#!|//!|/\*!)", re.MULTILINE)
_TEST = """\
// Keeps {name} exact. Written by `samebits explain --emit-test`.
{opening}

#[rustfmt::skip]
mod original {{
{rows}}}

#[test]
fn {word}_has_the_same_bits() {{
    for (row_number, the_row) in (1..).zip(original::rows()) {{
{body}
    }}
}}
"""


def guard_text(
    guard: GuardTest,
    item: Item,
    generics: str,
    signature: CompiledSignature,
    *,
    source: bytes,
    is_root: bool,
    edition: str,
) -> str:
    port = json.dumps(guard.relative(guard.port_path), ensure_ascii=False)
    run = f"// Run: rustc --edition {edition} --test {guard.path.name} -o guard && ./guard"
    run += "\n// In a package's tests/ folder, `cargo test` runs it.\n#![allow(dead_code)]\n"
    stands_alone = is_root and item.module_end is None
    if stands_alone and not _INNER_ATTRIBUTE.search(source):
        opening = f"{run}include!({port});"
    elif (
        stands_alone
        and item.is_public
        and not any(_has_names(each.type) for each in signature.arguments)
    ):
        opening = f"{run}#[path = {port}]\nmod port;\nuse port::*;"
    else:
        own = relative_path(guard.path, guard.port_path)
        declaration = f"#[cfg(test)] #[path = {json.dumps(own, ensure_ascii=False)}] mod same_bits;"
        advice = "// Declare it beside the function, and run `cargo test`:"
        opening = f"{advice}\n//     {declaration}\nuse super::*;"
    body = _lines(guard, item.path + generics, signature, is_unsafe=item.is_unsafe)
    return _TEST.format(
        name=item.name,
        opening=opening,
        rows=guard.rows("rust", "original"),
        word=re.sub(r"\W+", "_", item.name).lower(),
        body="\n".join(f"        {line}" for line in body),
    )


def _has_names(kind: Node | None) -> bool:
    """Whether it holds a structure, whose members may be private."""
    while kind and kind.tag != "structure_type":
        kind = kind.child("baseType")
    return kind is not None and not kind.text("name").startswith(("(", "&"))


def _lines(
    guard: GuardTest, function: str, signature: CompiledSignature, *, is_unsafe: bool
) -> Iterator[str]:
    passed, cells = [], {cell.leaf.column: cell for cell in signature.outputs}
    for argument in signature.arguments:
        is_changed = argument.type.text("name").startswith(("&mut", "*mut"))
        yield f"let {'mut ' if is_changed else ''}its_{argument.name} = {_value(guard, argument)};"
        borrow = ("&mut " if is_changed else "&") if argument.pointee else ""
        is_raw_array = argument.length and argument.type.tag == "pointer_type"
        passed.append(f"{borrow}its_{argument.name}{' as *const _ as _' if is_raw_array else ''}")
    call = f"{function}({', '.join(passed)})"
    call = f"unsafe {{ {call} }}" if is_unsafe else call
    yield f"let the_{RESULT} = {call};" if signature.result.size else f"{call};"
    owners = {cell: f"its_{each.name}" for each in signature.arguments for cell in each.cells}
    for column, (member, word_type) in guard.output_members.items():
        got, expected = (
            _place(owners.get(cells[column], f"the_{RESULT}"), cells[column]),
            f"the_row.{member}",
        )
        number = cells[column].leaf.number
        if number.is_truth or cells[column].type.tag == "enumeration_type":
            got += " as i64"
        got = (
            got
            if (number.type, number.is_truth) == (word_type, False) and " " not in got
            else f"({got} as {word_type})"
        )
        same = (
            f"{got}.to_bits() == {expected}.to_bits()"
            if word_type[0] == "f"
            else f"{got} == {expected}"
        )
        if word_type[0] == "f" and guard.ignore_zero_sign:
            same += f" || {got} == {expected}"
        if word_type[0] == "f" and guard.ignore_nan_payload:
            same += f" || ({got}.is_nan() && {expected}.is_nan())"
        message = f'"row {{}}: {column} is {{:?}}, not {{:?}}", row_number, {got}, {expected}'
        yield f"assert!({same}, {message});"


def _value(guard: GuardTest, argument: Argument) -> str:
    cells = iter(argument.cells)

    def literal(kind: Node | None) -> str:
        assert kind
        parts = [each for each in kind.children("elements") if each]
        if kind.tag == "array_type":
            return listed(kind.child("baseType"), parts[0].number("count"))
        if kind.tag == "structure_type":
            values = {
                re.sub(r"^__(?=\d)", "", each.text("name")): literal(each.child("baseType"))
                for each in parts
            }
            if kind.text("name").startswith("("):
                return f"({''.join(f'{each}, ' for each in values.values()).rstrip()})"
            members = ", ".join(f"{name}: {value}" for name, value in values.items())
            return f"{kind.text('name').partition('<')[0]} {{ {members} }}"
        member = f"the_row.{guard.input_members[next(cells).leaf.column]}"
        name = kind.text("name")
        return (
            f"{member} != 0"
            if name == "bool"
            else f"{member} as {name}"
            if name.endswith("size")
            else member
        )

    def listed(element: Node | None, length: int) -> str:
        return f"[{', '.join(literal(element) for _ in range(length))}]"

    kind = argument.pointee or argument.type
    return listed(kind, argument.length) if argument.length else literal(kind)


def _place(variable: str, cell: Cell) -> str:
    steps = (f"[{step}]" if isinstance(step, int) else f".{step}" for step in cell.leaf.path)
    return variable + "".join(steps)
