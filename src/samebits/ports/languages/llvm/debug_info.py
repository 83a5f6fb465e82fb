"""The debug information in LLVM's text: the source's own names, types and places."""

import os
import re
from collections.abc import Iterator
from functools import cached_property
from pathlib import Path

from samebits.ports.languages.llvm.instructions import unescape

_NODE = re.compile(r"^(!\d+) = (?:distinct )?(.*)", re.MULTILINE)
_FIELD = re.compile(r'(\w+): ("[^"]*"|[^,)]*)')


class Node:
    def __init__(self, info: "DebugInfo", name: str, text: str) -> None:
        self.info, self.name, self._text = info, name, text
        self.fields: dict[str, str] = dict(_FIELD.findall(text))

    @property
    def tag(self) -> str:
        return self.fields.get("tag", "").removeprefix("DW_TAG_")

    def text(self, field: str) -> str:
        return os.fsdecode(unescape(self.fields.get(field, '""')))

    def number(self, field: str) -> int:
        """-1 for a size that is known only when the program runs."""
        value = self.fields.get(field, "0")
        return int(value) if value.isdigit() else -1

    def child(self, field: str) -> "Node | None":
        name = self.fields.get(field, "")
        return self.info.node(name) if name[1:].isdigit() else None

    def children(self, field: str) -> list["Node | None"]:
        listed = self.child(field)
        names = re.findall(r"!\d+|null", listed._text) if listed else []
        return [None if name == "null" else self.info.node(name) for name in names]

    @cached_property
    def file(self) -> Path | None:
        if file := self.child("file"):
            return Path(os.path.normpath(Path(file.text("directory"), file.text("filename"))))
        scope = self.child("scope")
        return scope.file if scope else None


class DebugInfo:
    def __init__(self, text: str) -> None:
        self._texts: dict[str, str] = dict(_NODE.findall(text))
        self._nodes: dict[str, Node] = {}

    def node(self, name: str) -> Node:
        if name not in self._nodes:
            self._nodes[name] = Node(self, name, self._texts[name])
        return self._nodes[name]

    def parameter_names(self, subprogram: Node) -> dict[int, str]:
        """By position, from 1."""
        scope = f"scope: {subprogram.name},"
        found = (name for name, text in self._texts.items() if " arg: " in text and scope in text)
        return {node.number("arg"): node.text("name") for node in map(self.node, found)}

    def places(self, location: str | None) -> Iterator[tuple[Path | None, int, int]]:
        """An instruction's file, line and column, and then those of the calls inlined around it."""
        node = self.node(location) if location else None
        while node:
            yield node.file, node.number("line"), node.number("column")
            node = node.child("inlinedAt")
