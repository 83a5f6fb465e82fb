"""What a repair's text refers to: types, library functions and helpers, and the lines they need."""

import re
from collections.abc import Iterator

from tree_sitter import Node

from samebits.bits import WordType
from samebits.ports.languages.source_port import Language
from samebits.repair.languages.finders.sites import Splice
from samebits.repair.languages.rewrite.code import Code, CodeType, cast
from samebits.repair.languages.rewrite.dialects import DIALECTS
from samebits.repair.languages.rewrite.helpers import FUSED_PRODUCT_ERROR, HELPERS, Helper
from samebits.repair.languages.syntax.files import COMMENT_NODES, PortFile, ancestors
from samebits.repair.languages.syntax.scalars import C_FAMILY, SCRIPTS, type_name

_CLASS_BODIES = ("class_body", "declaration_list", "interface_body")
_WRAPPERS = ("preproc_ifdef", "preproc_if", "preproc_else")
"""Such as an include guard. What is directly inside one still counts as the top of the file."""
_LEADING = COMMENT_NODES | {"attribute_item"}


def home_of(file: PortFile, node: Node) -> Node:
    """The file, Rust module or outermost class that must hold the helpers for a node."""
    chain = list(ancestors(node))
    if file.language in (Language.JAVA, Language.CSHARP):
        bodies = [
            each
            for each in chain
            if each.type in _CLASS_BODIES and each.parent and "namespace" not in each.parent.type
        ]
        return bodies[-1] if bodies else file.tree.root
    modules = (each for each in chain if each.parent and each.parent.type == "mod_item")
    return next(modules, file.tree.root)


class Additions:
    """Those of one home. `taken` has the names in use, and gets the new ones."""

    def __init__(self, file: PortFile, home: Node, taken: set[str], rounder: str | None) -> None:
        self.file, self.language, self.dialect = file, file.language, DIALECTS[file.language]
        self._home, self._taken = home, taken
        self.rounder = rounder or "Math.fround"
        self._names: dict[str, str] = {}
        self._sources: list[str] = []
        self._headers: dict[str, None] = {}
        self.first_use = len(file.data)
        """The offset of the first edit. The helpers must come before it."""

    def type_name(self, scalar: CodeType) -> str:
        if self.language in SCRIPTS:
            return "number"
        if scalar == "f80":
            return "long double"
        name = type_name(scalar, self.language)
        if name.endswith("_t"):
            self._need(self.dialect.integer_header)
        return name

    def cast(self, code: Code, scalar: CodeType) -> Code:
        return cast(code, scalar, self.type_name(scalar), self.language)

    def function(self, op: str, scalar: CodeType = "f64") -> str | None:
        """The library's function of that very type, if it has one."""
        name = self.dialect.function_names.get(op, op)
        pattern = self.dialect.single_function if scalar == "f32" else self.dialect.double_function
        if name is None or pattern is None:
            return None
        self._need(self.dialect.math_header)
        if self.language is Language.CSHARP:
            is_imported = re.search(r"^\s*using System;", self.file.text, re.MULTILINE)
            return pattern.format(name.capitalize()).removeprefix("System." if is_imported else "")
        is_long = scalar == "f80" and self.language is Language.C
        return pattern.format(f"{name}l" if is_long else name)

    def helper(self, name: str, helper: Helper | None = None) -> str:
        """Its name here. It is written, after those that it calls, when it is first asked for."""
        if name not in self._names:
            if name == "product_error" and self.function("fma"):
                helper = FUSED_PRODUCT_ERROR
            own = self._names[name] = self.unused(name)
            source = self._source(own, helper or HELPERS[name])
            self._sources.append(source)
        return self._names[name]

    def unused(self, name: str) -> str:
        first, *rest = name.split("_")
        if self.dialect.name_case != "snake":
            first = first.capitalize() if self.dialect.name_case == "pascal" else first
            name = first + "".join(each.capitalize() for each in rest)
        while name in self._taken or (self.language in C_FAMILY and name == "remainder"):
            name += "_"
        # In C, a header and the file that includes it share their names.
        self._taken.update([name] if self.language in C_FAMILY else [])
        return name

    def _need(self, header: str | None) -> None:
        stem = header and header.removesuffix(".h").removeprefix("c")
        names = f"{stem}\\.h|c{stem}" if header != "cmath" else header
        if header and not re.search(rf"#\s*include\s*<({names})>", self.file.text):
            self._headers[header] = None

    def _source(self, name: str, helper: Helper) -> str:
        dialect = self.dialect

        def spelled(kind: str) -> str:
            types: dict[str, WordType] = {"f32": "f32", "f64": "f64", "i64": "i64"}
            return dialect.pair_type if kind == "pair" else self.type_name(types[kind])

        parameters = ", ".join(
            dialect.parameter.format(name=each, type=spelled(helper.takes))
            for each in helper.parameters.split()
        )
        heading = dialect.helper.format(
            name=name, parameters=parameters, result=spelled(helper.result)
        )
        body = "".join(
            f"{dialect.indent}{self._line(each.strip())}\n" for each in helper.body.splitlines()
        )
        return f"// {helper.comment}\n{heading} {{\n{body}}}\n"

    def _line(self, line: str) -> str:
        line = re.sub(r"\b(single|narrow|widen)\((\w+)\)", self._conversion, line)
        line = re.sub(
            r"pair\((.*), (.*)\);", lambda m: self.dialect.pair.format(m[1], m[2]) + ";", line
        )
        line = re.sub(r"\$(\w+)", lambda found: self.function(found[1]) or found[1], line)
        line = re.sub(r"@(\w+)", lambda found: self.helper(found[1]), line)
        if self.language is not Language.RUST:
            line = re.sub(r"^if (.*) \{ (.*) \}$", r"if (\1) \2", line)
        elif line.startswith("return"):
            line = line.removeprefix("return ").removesuffix(";")
        if self.language in SCRIPTS:
            line = re.sub(r"([=!]=) ", r"\1= ", line)
        return re.sub("^let", self.dialect.local, line)

    def _conversion(self, found: re.Match[str]) -> str:
        kind, operand = found[1], Code(found[2])
        if self.language in SCRIPTS:
            return operand.text if kind == "widen" else f"Math.fround({operand.text})"
        operand = operand if kind == "widen" else self.cast(operand, "f32")
        is_spelled = kind != "narrow" and self.language is Language.RUST
        return f"({self.cast(operand, 'f64').text})" if is_spelled else operand.text

    def splices(self) -> Iterator[Splice]:
        file = self.file
        if self.language in (Language.JAVA, Language.CSHARP):
            end = self._home.end_byte - 1
            indent = file.indent_at(self._home.start_byte) + self.dialect.indent
            text = "".join(f"\n{_indented(each, indent)}" for each in self._sources)
            is_alone = not file.between(file.line_start(end), end).strip()
            at = file.line_start(end) if is_alone else end
            yield from [Splice(at, at, (text,))] if text else []
            return
        item = self._first_item()
        includes = [each for each in _preceding(item) if each.type == "preproc_include"]
        start = file.line_start(item.start_byte)
        if self._headers:
            at = includes[0].end_byte if includes else start
            lines = "".join(f"#include <{each}>\n" for each in self._headers)
            yield Splice(at, at, (lines if includes or start else f"{lines}\n",))
        if self._sources:
            indent = file.indent_at(item.start_byte)
            text = "".join(f"{_indented(each, indent)}\n" for each in self._sources)
            yield Splice(start, start, (text,))

    def _first_item(self) -> Node:
        """What stands at the top of the home and holds the first edit, with its comments."""
        item = self._home
        while item == self._home or item.type in _WRAPPERS:
            inner = (each for each in item.named_children if each.end_byte > self.first_use)
            if (found := next(inner, None)) is None:
                break
            item = found
        for earlier in _preceding(item):
            is_adjacent = self.file.between(earlier.end_byte - 1, item.start_byte).count("\n") <= 1
            is_inner_doc = self.file.source(earlier).startswith("//!")
            shares_a_line = earlier.end_byte > self.file.line_start(item.start_byte)
            if not (
                shares_a_line or (earlier.type in _LEADING and is_adjacent and not is_inner_doc)
            ):
                break
            item = earlier
        return item


def _preceding(node: Node) -> Iterator[Node]:
    """Its earlier siblings, the nearest first."""
    while (earlier := node.prev_named_sibling) is not None:
        yield (node := earlier)


def _indented(text: str, indent: str) -> str:
    return "".join(indent + line for line in text.splitlines(keepends=True))
