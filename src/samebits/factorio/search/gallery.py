"""The best maps of a search, as one self-contained page."""

import io
import math
from base64 import b64encode
from importlib.resources import files

from jinja2 import Environment, StrictUndefined
from PIL import Image

from samebits.factorio.maps.pictures import draw_map
from samebits.factorio.search.criteria import Condition
from samebits.factorio.search.finder import Search, Variant
from samebits.factorio.search.hits import Hit, Table
from samebits.factorio.search.seeds import Seeds
from samebits.support.terminal import progress

# A picture takes about 200 KB of the page.
MOST_MAPS = 48
_PIXELS = 512


def render_gallery(search: Search, best: Table, seeds: Seeds, *, passed: int) -> str:
    best, planets = best[:MOST_MAPS], search.criteria.planets
    hits = list(search.best_hits(best, seeds))
    cards = []
    with progress("Drawing the gallery", len(hits)) as advance:
        for hit, number in zip(hits, search.variant_numbers(best), strict=True):
            variant = search.variants[number]
            cards.append((hit, [_picture(search, variant, planet, hit) for planet in planets]))
            advance(1)
    environment = Environment(autoescape=True, undefined=StrictUndefined, trim_blocks=True)
    environment.filters |= {"number": _number, "bounds": _bounds}
    template = files("samebits.factorio.search").joinpath("gallery.html").read_text("utf-8")
    return environment.from_string(template).render(
        cards=cards,
        criteria=search.criteria,
        unconfirmed=search.variants[0].unconfirmed,
        searched=len(seeds) * len(search.variants),
        passed=passed,
        pixels=_PIXELS,
    )


def _picture(search: Search, variant: Variant, planet: str, hit: Hit) -> dict[str, object]:
    """The window holds every area that the criteria name on this planet."""
    areas = [
        condition.turned(hit.directions.get(condition.same_direction_as or condition.name, 0))
        for condition in search.criteria.conditions
        if condition.planet == planet
    ]
    layers = ["terrain", "ore", "cliffs", "enemies"]
    if any(condition.outside_territories for condition in areas):
        layers.append("territories")
    lows = [min(c.center[axis] - c.within for c in areas) for axis in (0, 1)]
    highs = [max(c.center[axis] + c.within for c in areas) for axis in (0, 1)]
    scale = math.ceil(max(high - low for low, high in zip(lows, highs, strict=True)) / _PIXELS)
    x, y = (round((low + high) / 2) for low, high in zip(lows, highs, strict=True))
    pixels = draw_map(
        variant.surface(planet, hit.seed),
        size=_PIXELS,
        center=(x, y),
        scale=scale,
        layers=layers,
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
