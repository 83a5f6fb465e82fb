"""Scoring pictures, cliffs, tiles and resources against what the game produced."""

import io
import warnings
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray
from PIL import Image, UnidentifiedImageError

from samebits.factorio.maps.area import CHUNK, Area, checked_area
from samebits.factorio.maps.tiles import Terrain
from samebits.support.errors import BadInput
from samebits.support.files import StrPath, read_bytes

_WRONG_TILE, _OTHER_DIFFERENCE = (255, 0, 255), (255, 255, 0)
_DIMMING = 3
_STRIP = 256
_PLACES_LISTED = 20


@dataclass(frozen=True)
class PixelDifference:
    differing: int
    tile_coloured: int
    """The pixels of the game's picture that show bare ground."""
    differing_tile_coloured: int
    first_pixels: list[list[int]]
    """The first few [column, row] of the last kind."""
    image: Image.Image
    """The map dimmed, with those pixels in magenta and other differences in yellow."""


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


def _packed(colors: NDArray[np.uint8]) -> NDArray[Any]:
    return colors.astype(np.int32) @ np.array([1 << 16, 1 << 8, 1], np.int32)


def compare_pictures(ours: Image.Image, theirs: Image.Image, terrain: Terrain) -> PixelDifference:
    marked = Image.new("RGB", ours.size)
    counts = np.zeros(3, int)
    places: list[list[int]] = []
    for strip in Area(0, 0, *ours.size).rows(_STRIP):
        pixels, expected = np.asarray(ours.crop(strip)), _packed(np.asarray(theirs.crop(strip)))
        differs = _packed(pixels) != expected
        bare = np.isin(expected, _packed(terrain.colors[:-1]))
        counts += [differs.sum(), bare.sum(), (differs & bare).sum()]
        places += (np.argwhere(differs & bare)[:_PLACES_LISTED, ::-1] + strip[:2]).tolist()
        dimmed = pixels // _DIMMING
        dimmed[differs], dimmed[differs & bare] = _OTHER_DIFFERENCE, _WRONG_TILE
        marked.paste(Image.fromarray(dimmed), strip[:2])
    differing, tile_coloured, wrong = counts.tolist()
    return PixelDifference(differing, tile_coloured, wrong, places[:_PLACES_LISTED], marked)


def score(
    ours: Iterable[Sequence[Any]], theirs: Iterable[Sequence[Any]], area: Area
) -> dict[str, int]:
    """Compare rows of (x, y, ...) inside `area`. "Wrong" is the right place with other details."""
    found, expected = (
        {(x, y): details for x, y, *details in rows if area.holds(x, y)} for rows in (ours, theirs)
    )
    shared = found.keys() & expected.keys()
    matched = sum(found[place] == expected[place] for place in shared)
    return {
        "matched": matched,
        "wrong": len(shared) - matched,
        "surplus": len(found) - len(shared),
        "missing": len(expected) - len(shared),
    }


def tile_names_at(terrain: Terrain, x: Sequence[float], y: Sequence[float]) -> list[str]:
    """Whole chunks are evaluated, since an expression may depend on its batch."""
    by_chunk: dict[tuple[int, int], list[int]] = {}
    for index, place in enumerate(zip(x, y, strict=True)):
        by_chunk.setdefault((int(place[0] // CHUNK), int(place[1] // CHUNK)), []).append(index)
    names = [""] * len(x)
    for (column, row), indices in by_chunk.items():
        corners = [CHUNK * each for each in (column, row, column + 1, row + 1)]
        tiles = terrain.over(checked_area(corners))
        for index in indices:
            names[index] = tiles.name_at(x[index], y[index])
    return names
