"""The error that points into an expression."""

from collections.abc import Sequence

from samebits.factorio.language.scopes import Binding
from samebits.factorio.language.syntax import Misplaced
from samebits.support.errors import BadInput

# These keep an error to a few lines of a terminal.
_CONTEXT_CHARACTERS = 40
_NAMES_AT_EACH_END = 5


def located(fault: Misplaced, chain: Sequence[Binding]) -> BadInput:
    """`chain` holds what was being read, from the outermost to where the fault lies."""
    text = " ".join(str(chain[-1].text).split("\n")).replace("\t", " ").replace("\r", " ")
    start, end = max(fault.at - _CONTEXT_CHARACTERS, 0), fault.at + _CONTEXT_CHARACTERS
    before = "..." * (start > 0) + text[start : fault.at]
    after = text[fault.at : end] + "..." * (end < len(text))
    lines = [fault.message, f"    {before}{after}", f"    {' ' * len(before)}^"]
    if names := [_label(binding) for binding in chain if binding.name]:
        if len(names) > 2 * _NAMES_AT_EACH_END + 1:
            names[_NAMES_AT_EACH_END:-_NAMES_AT_EACH_END] = ["..."]
        lines.append(f"  in {' > '.join(names)}")
    return BadInput("\n".join(lines), fault.hint)


def _label(binding: Binding) -> str:
    mod = binding.definition and binding.definition.mod
    return f"{binding.name} ({mod})" if mod else binding.name
