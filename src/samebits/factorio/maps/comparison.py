"""Comparing our picture of a map with the game's, pixel by pixel.

Every pixel is the same, different or hidden. A pixel is hidden if the game's picture has there the
colour of something in a layer that we were not asked to draw, such as a nest that cannot be
switched off. Pictures match only if no pixel is different and most are not hidden.
"""

import io
import warnings
from collections.abc import Collection
from dataclasses import dataclass
from itertools import count
from pathlib import Path

import numpy as np
from numpy.typing import NDArray
from PIL import Image, UnidentifiedImageError
from PIL.PngImagePlugin import PngInfo

from samebits.factorio.maps.area import Area
from samebits.factorio.maps.entities import layer_of, placed_entities
from samebits.factorio.maps.painter import Pixels, blended
from samebits.factorio.surface import Surface
from samebits.support.errors import BadInput
from samebits.support.files import StrPath, read_bytes, writing

_WRONG_TILE, _OTHER_DIFFERENCE, _HIDDEN = (255, 0, 255), (255, 255, 0), (0, 96, 255)
# Our map is shown at a third of its brightness, so that the marks stand out.
_DIMMING = 3
# Rows compared at a time, which bounds the memory that a large picture needs.
_STRIP = 256
_PLACES_LISTED = 20
# Translucent entities blend once for each that overlaps. Eight trees leave little of the ground.
_MOST_BLENDS = 8
# Stops the list of blended colours short of covering every colour there is.
_MOST_COLORS = 100_000
_SIGNATURE = ("Software", "samebits factorio map --against")


@dataclass(frozen=True)
class PixelCounts:
    differing: int
    """All that are not the same, the hidden ones included."""
    hidden: int
    tile_coloured: int
    """The pixels of the game's picture that show bare ground."""
    differing_tile_coloured: int
    first_pixels: list[list[int]]
    """The first few [column, row] of the last kind."""


def read_image(path: StrPath) -> Image.Image:
    try:
        with warnings.catch_warnings(action="ignore", category=Image.DecompressionBombWarning):
            image = Image.open(io.BytesIO(read_bytes(path)))
            if image.format == "JPEG":
                raise BadInput(f"{path}: a JPEG has lost the exact colours", "Use the game's PNG.")
            return image.convert("RGB")
    except (OSError, ValueError, SyntaxError, Image.DecompressionBombError) as error:
        problem = "unknown format" if isinstance(error, UnidentifiedImageError) else error
        raise BadInput(f"{path}: not a readable image ({problem})") from None


def _packed(colors: Pixels) -> NDArray[np.int32]:
    packed: NDArray[np.int32] = colors.astype(np.int32) @ np.array([1 << 16, 1 << 8, 1], np.int32)
    return packed


def _hiding_colors(surface: Surface, drawn: Collection[str], ground: Pixels) -> Pixels:
    """The colours that the layers left out can give a pixel."""
    settings = surface.settings
    things = [(layer_of(entity), entity.color) for entity in placed_entities(surface)]
    if settings.cliff_name:
        things.append(("cliffs", surface.data.cliffs[settings.cliff_name].color))
    left_out = {color for layer, color in things if color and layer and layer not in drawn}
    under = np.concatenate([ground, *(blended(ground, color) for _, color in things)])
    found = ground[:0]
    for _ in range(_MOST_BLENDS):
        if len(found) < _MOST_COLORS:
            under = np.concatenate([found, *(blended(under, color) for color in left_out)])
            found = under = under[np.unique(_packed(under), return_index=True)[1]]
    return found


def compare_pictures(
    ours: Image.Image, theirs: Image.Image, surface: Surface, layers: Collection[str]
) -> tuple[PixelCounts, Image.Image]:
    """The counts, and our map dimmed, with the pixels that are not the same marked."""
    planet, tiles = surface.settings.planet, surface.data.placeables["tile"]
    colors = [tiles[name].color or (0, 0, 0, 0) for name in surface.settings.placed["tile"]]
    ground = np.array(colors, np.uint8)[:, :3]
    hiding = _packed(_hiding_colors(surface, layers, ground))
    marked = Image.new("RGB", ours.size)
    counts = np.zeros(4, int)
    places: list[list[int]] = []
    for strip in Area(0, 0, *ours.size).rows(_STRIP):
        pixels, expected = np.asarray(ours.crop(strip)), _packed(np.asarray(theirs.crop(strip)))
        differs = _packed(pixels) != expected
        bare = np.isin(expected, _packed(ground))
        covered = differs & ~bare & np.isin(expected, hiding)
        counts += [differs.sum(), covered.sum(), bare.sum(), (differs & bare).sum()]
        places += (np.argwhere(differs & bare)[:_PLACES_LISTED, ::-1] + strip[:2]).tolist()
        dimmed = pixels // _DIMMING
        dimmed[differs], dimmed[differs & bare] = _OTHER_DIFFERENCE, _WRONG_TILE
        dimmed[covered] = _HIDDEN
        marked.paste(Image.fromarray(dimmed), strip[:2])
    differing, hidden, tile_coloured, wrong = counts.tolist()
    total = ours.width * ours.height
    if differing > hidden and not tile_coloured:
        raise BadInput(
            f"no pixel of the picture to compare with has the colour of a tile of {planet}",
            hint="Check --planet and --mods, and give the game's PNG as the game wrote it.",
        )
    if differing == hidden > total / 2:
        raise BadInput(
            f"{hidden:,} of {total:,} pixels show layers that are not drawn, which leaves too "
            "few to compare",
            hint="Give --layers all.",
        )
    return PixelCounts(differing, hidden, tile_coloured, wrong, places[:_PLACES_LISTED]), marked


def save_marked(marked: Image.Image, output: Path, against: Path) -> Path:
    """Write NAME.diff.png. Only an earlier one of ours is replaced; else the name gets a number."""
    numbered = (output.with_suffix(f".diff{f'-{n}' if n > 1 else ''}.png") for n in count(1))
    path = next(
        each
        for each in numbered
        if not each.exists() or (_is_marked(each) and not each.samefile(against))
    )
    info = PngInfo()
    info.add_text(*_SIGNATURE)
    with writing(path) as stream:
        marked.save(stream, "PNG", compress_level=3, pnginfo=info)
    return path


def _is_marked(path: Path) -> bool:
    try:
        return _SIGNATURE in read_image(path).info.items()
    except BadInput:
        return False
