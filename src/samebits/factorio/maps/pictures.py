"""Pictures of a surface."""

from collections.abc import Collection
from pathlib import Path

import numpy as np
from PIL import Image

from samebits.factorio.maps.layers import DEFAULT_LAYERS, View, checked_layers
from samebits.factorio.maps.painter import Painter, Pixels
from samebits.factorio.maps.pieces import PIECE, in_parallel
from samebits.factorio.maps.window import Window
from samebits.factorio.surface import Surface
from samebits.support.errors import BadInput
from samebits.support.files import StrPath, writing

_LOSSLESS = {".png": "PNG", ".bmp": "BMP", ".tif": "TIFF", ".tiff": "TIFF"}


def render(painter: Painter, window: Window, threads: int | None) -> Image.Image:
    image = Image.new("RGB", (window.width, window.height))
    for piece, pixels in in_parallel(painter.paint, window.pieces(PIECE), "Map", threads):
        image.paste(Image.fromarray(pixels), piece[:2])
    return image


def image_format(path: StrPath) -> str:
    suffix = Path(path).suffix.lower() or ".png"
    if suffix not in _LOSSLESS:
        raise BadInput(f"{path}: a map is written without loss", hint="Name it .png, .bmp or .tif.")
    return _LOSSLESS[suffix]


def save_image(image: Image.Image, path: StrPath) -> None:
    with writing(path) as stream:
        image.save(stream, image_format(path), compress_level=3)


def draw_map(
    surface: Surface,
    *,
    size: int | tuple[int, int] = 1024,
    center: tuple[float, float] = (0, 0),
    scale: float = 1,
    layers: Collection[str] = DEFAULT_LAYERS,
    view: View = "preview",
    threads: int | None = None,
) -> Pixels:
    """The map as RGB `[row, column, 3]`. `size` is in pixels, and `scale` in tiles a pixel."""
    window = Window.around(center, size, scale)
    painter = Painter(surface, window, checked_layers(layers), view)
    picture = np.empty((window.height, window.width, 3), np.uint8)
    for piece, pixels in in_parallel(painter.paint, window.pieces(PIECE), "Map", threads):
        picture[piece.top : piece.bottom, piece.left : piece.right] = pixels
    return picture


def write_map(
    surface: Surface,
    path: StrPath,
    *,
    size: int | tuple[int, int] = 1024,
    center: tuple[float, float] = (0, 0),
    scale: float = 1,
    layers: Collection[str] = DEFAULT_LAYERS,
    view: View = "preview",
    threads: int | None = None,
) -> None:
    """Write what `draw_map` returns as a PNG."""
    window = Window.around(center, size, scale)
    save_image(
        render(Painter(surface, window, checked_layers(layers), view), window, threads), path
    )
