"""Loading an image from a .qvm file, a pk3, a game folder or assembly text."""

from dataclasses import replace
from functools import lru_cache
from pathlib import Path

from samebits.qvm.assembler import assemble
from samebits.qvm.image import FILE_LIMIT, Image, parse_image
from samebits.qvm.trap_tables import Module, find_module
from samebits.support.files import StrPath, read_bytes, read_text
from samebits.support.pk3 import find_game_file, is_container, list_game_files

_MEMBERS: dict[Module, str] = {"game": "vm/qagame.qvm", "cgame": "vm/cgame.qvm", "ui": "vm/ui.qvm"}


def load_image(source: StrPath | Image, *, module: str | None = None) -> Image:
    """`module` fixes the trap numbering, and picks the file from a pk3 or a game folder."""
    kind = None if module is None else find_module(module)
    if isinstance(source, Image):
        image = source
    elif is_container(source):
        kind = kind or _first_module_in(source)
        file = find_game_file(source, _MEMBERS[kind])
        image = _parse(file.read(limit=FILE_LIMIT), str(file))
    elif Path(source).suffix.lower() == ".qasm":
        image = _assemble(read_text(source, limit=FILE_LIMIT), str(source))
    else:
        image = _parse(read_bytes(source, limit=FILE_LIMIT), str(source))
    return image if kind in (None, image.stated_module) else _as_module(image, kind)


def _first_module_in(source: StrPath) -> Module:
    present = list_game_files(source, "vm")
    return next((module for module, name in _MEMBERS.items() if name in present), "game")


# The same bytes give the same object, so what is derived from an image is derived once.
_parse = lru_cache(maxsize=8)(parse_image)
_assemble = lru_cache(maxsize=8)(assemble)


@lru_cache(maxsize=8)
def _as_module(image: Image, module: Module) -> Image:
    return replace(image, stated_module=module)
