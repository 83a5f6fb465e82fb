"""The functions that a repair changes though no row ran them: they share a helper or a constant."""

from collections.abc import Iterator
from difflib import SequenceMatcher

from tree_sitter import Node

from samebits.ports.languages.syntax import descendants
from samebits.repair.languages.finders.inventory import Inventory
from samebits.repair.languages.syntax.declarations import Storage
from samebits.repair.languages.syntax.files import PortFile
from samebits.repair.revision import Revision

_MOST_NAMES = 5
"""Enough to show where to look. A common helper has dozens of users."""


def notes_on_other_users(inventory: Inventory, revision: Revision) -> Iterator[str]:
    """Uses are found by name, so a namesake counts too."""
    declarations = inventory.model.declarations
    edited = {file.filename: _edited_lines(file.text, text) for file, text in revision.texts}

    def is_edited(file: PortFile, node: Node) -> bool:
        lines = range(node.start_point.row, node.end_point.row + bool(node.end_point.column))
        return not edited.get(file.filename, set()).isdisjoint(lines)

    functions = declarations.definitions.values()
    changed = {each.title for each in functions if is_edited(each.file, each.node)}
    changed |= {
        name for name, each in declarations.macros.items() if is_edited(each.file, each.node)
    }
    changed |= {
        name
        for name, namesakes in declarations.variables.items()
        for each in namesakes
        if each.storage is Storage.OUTER and is_edited(each.file, each.statement)
    }
    words = {each: set(map(each.file.source, descendants(each.node))) for each in functions}
    while callers := {each.title for each in functions if words[each] & changed} - changed:
        changed |= callers
    users = [
        each.title
        for each in functions
        if each.title and each not in inventory.reached and words[each] & changed
    ]
    if names := list(dict.fromkeys(users)):
        more = " and others" if len(names) > _MOST_NAMES else ""
        yield (
            f"The repair edits code that is also used by {', '.join(names[:_MOST_NAMES])}{more}. "
            "No row ran that, and its results may have changed."
        )


def _edited_lines(old: str, new: str) -> set[int]:
    """Of the old text, from 0."""
    steps = SequenceMatcher(None, old.split("\n"), new.split("\n")).get_opcodes()
    return {
        line for kind, start, end, _, _ in steps if kind != "equal" for line in range(start, end)
    }
