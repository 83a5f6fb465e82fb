"""The best maps of a search, as one self-contained page."""

import io
import math
from base64 import b64encode
from importlib.resources import files

from jinja2 import Environment, StrictUndefined
from PIL import Image

from samebits.factorio.maps.pictures import draw_map
from samebits.factorio.search.criteria import Condition
from samebits.factorio.search.hits import Table
from samebits.factorio.search.searching import Search
from samebits.support.terminal import progress

MOST_MAPS = 48
_PIXELS = 512


def render_gallery(search: Search, best: Table, *, searched: int, passed: int) -> str:
    hits = list(search.hits(best[:MOST_MAPS]))
    cards = []
    with progress("Drawing the gallery", len(hits)) as advance:
        for hit in hits:
            cards.append((hit, [_picture(search, planet, hit.seed) for planet in search.planets]))
            advance(1)
    environment = Environment(autoescape=True, undefined=StrictUndefined, trim_blocks=True)
    environment.filters |= {"number": _number, "bounds": _bounds}
    template = files("samebits.factorio.search").joinpath("gallery.html").read_text("utf-8")
    return environment.from_string(template).render(
        cards=cards,
        criteria=search.criteria,
        unconfirmed=search.unconfirmed,
        searched=searched,
        passed=passed,
        pixels=_PIXELS,
    )


def _picture(search: Search, planet: str, seed: int) -> dict[str, object]:
    """The window holds every area that the criteria name on this planet."""
    areas = [c for c in search.criteria.conditions if c.planet == planet]
    lows = [min(c.center[axis] - c.within for c in areas) for axis in (0, 1)]
    highs = [max(c.center[axis] + c.within for c in areas) for axis in (0, 1)]
    scale = math.ceil(max(high - low for low, high in zip(lows, highs, strict=True)) / _PIXELS)
    x, y = (round((low + high) / 2) for low, high in zip(lows, highs, strict=True))
    pixels = draw_map(
        search.surface(planet, seed),
        size=_PIXELS,
        center=(x, y),
        scale=scale,
        layers=("terrain", "ore", "cliffs", "enemies"),
        threads=search.threads,
    )
    png = io.BytesIO()
    Image.fromarray(pixels).save(png, "PNG")
    return {"planet": planet, "tiles": scale * _PIXELS, "png": b64encode(png.getvalue()).decode()}


def _number(value: float) -> str:
    if not math.isfinite(value):
        return "none"
    return f"{value:,.0f}" if abs(value) >= 1000 else f"{value + 0.0:.4g}"


def _bounds(condition: Condition) -> str:
    ends = {"at least": condition.at_least, "at most": condition.at_most}
    stated = [f"{word} {_number(end)}" for word, end in ends.items() if math.isfinite(end)]
    return ", ".join(stated) or "any"
