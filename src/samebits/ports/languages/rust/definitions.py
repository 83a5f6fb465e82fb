"""Finding a Rust function in its file, and putting the shim that calls it where it can see it."""

import re
from dataclasses import dataclass
from pathlib import Path

from tree_sitter import Node

from samebits.ports.languages.llvm.signature import SHIM
from samebits.ports.languages.source_port import Language
from samebits.ports.languages.syntax import SyntaxTree, descendants, parts_of, text_of
from samebits.support.errors import BadInput, suggest

_FUNCTION = re.compile(r"((?:\w+(?:::|\.))*\w+)(?:(?:::)?(<.*>))?")
"""Its path, and the arguments of a generic function."""


@dataclass(frozen=True)
class Item:
    node: Node

    def _around(self, kind: str) -> list[Node]:
        """The innermost first."""
        found, node = [], self.node.parent
        while node:
            found += [node] if node.type == kind else []
            node = node.parent
        return found

    @property
    def name(self) -> str:
        modules = [_field(each, "name") for each in self._around("mod_item")[::-1]]
        owners = [_field(each, "type").partition("<")[0] for each in self._around("impl_item")]
        return "::".join([*modules, *owners, _field(self.node, "name")])

    @property
    def is_callable(self) -> bool:
        return not self._around("function_item") and not self._around("trait_item")

    @property
    def is_public(self) -> bool:
        return text_of(self.node).startswith("pub")

    @property
    def is_unsafe(self) -> bool:
        return "unsafe" in text_of(self.node).partition("fn ")[0]

    @property
    def path(self) -> str:
        """How its own module names it."""
        name = _field(self.node, "name")
        for block in self._around("impl_item"):
            owner, trait = _field(block, "type"), _field(block, "trait")
            return f"<{owner} as {trait}>::{name}" if trait else f"<{owner}>::{name}"
        return name

    @property
    def parameter_count(self) -> int:
        listed = self.node.child_by_field_name("parameters")
        return sum(each.type != "attribute_item" for each in parts_of(listed)) if listed else 0

    @property
    def module_end(self) -> int | None:
        """The offset of the closing brace of its module. None at the top of a file."""
        return next((each.end_byte - 1 for each in self._around("mod_item")), None)


def _field(node: Node, name: str) -> str:
    child = node.child_by_field_name(name)
    return text_of(child) if child else ""


def find_item(path: Path, content: bytes, function: str) -> tuple[Item, str]:
    """The function, and what must follow its name if it is generic."""
    if not (parts := _FUNCTION.fullmatch(function)):
        raise BadInput(f"{path.name}: {function!r} is not the name of a function")
    name, nodes = (
        parts[1].replace(".", "::"),
        descendants(SyntaxTree(path, content, Language.RUST).root),
    )
    items = [
        Item(node) for node in nodes if node.type == "function_item" and Item(node).is_callable
    ]
    found = [each for each in items if each.name == name]
    found = found or [each for each in items if each.name.endswith(f"::{name}")]
    if not found:
        raise BadInput(
            f"{path.name} has no function {name!r}", suggest(name, (each.name for each in items))
        )
    if len(choices := {(each.name, each.path) for each in found}) > 1:
        names = ", ".join(sorted(each for each, _ in choices))
        raise BadInput(f"{path.name} has several functions named {name}", hint=f"They are {names}.")
    return found[0], f"::{parts[2]}" if parts[2] else ""


def with_shim(content: bytes, item: Item, generics: str, no_mangle: str) -> bytes:
    """The file with `samebits_call` added. It takes no line, so every place stays as it was."""
    callee = item.path + generics
    given = ", ".join(
        f"samebits_get(samebits_slots, {at + 1})" for at in range(item.parameter_count)
    )
    shim = (
        f'#[{no_mangle}] pub unsafe extern "C" fn {SHIM}(samebits_slots: *const *mut u8) {{ '
        "unsafe fn samebits_get<T>(samebits_slots: *const *mut u8, samebits_at: usize) -> T "
        "{ (*samebits_slots.add(samebits_at) as *const T).read() } "
        "unsafe fn samebits_put<T>(samebits_slots: *const *mut u8, samebits_result: T) "
        "{ (*samebits_slots as *mut T).write(samebits_result) } "
        f"samebits_put(samebits_slots, {' '.join(callee.split())}({given})) }} "
    ).encode()
    if (end := item.module_end) is None:
        return content + b"\n" + shim
    return content[:end] + shim + content[end:]
