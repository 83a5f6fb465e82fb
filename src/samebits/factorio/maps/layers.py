"""The layers of a map, and how far each can be trusted."""

from collections.abc import Collection
from typing import Literal

from samebits.support.errors import BadInput, suggest

# The surface that is played, or the game's preview of it.
View = Literal["surface", "preview"]

DEFAULT_LAYERS = ("terrain", "ore", "cliffs")
_DRAWN = ("terrain", "ore", "cliffs", "enemies", "trees", "rocks")
# The game's preview has no territories, so "all" leaves them out.
LAYERS = (*_DRAWN, "territories")
_OVERLAP = "not exact for a surface, which drops those that overlap"
_TERRITORIES = "from the game's documentation alone; a border may be a chunk off"
_BY_ORDER = "the order of exploring changes a few"
CAVEATS: dict[View, dict[str, str]] = {
    "preview": {
        "terrain": "as in the game's preview; a surface then rewrites tiles along borders",
        "ore": "as in the game's preview; a surface has fewer wells, and differs near a shore",
        "cliffs": "as in the game's preview; a surface differs beside liquids and ore",
        "enemies": "as in the game's preview; a surface has other bases",
        "trees": _OVERLAP,
        "rocks": _OVERLAP,
        "entities": "all that the preview counts, though many overlap",
        "territories": _TERRITORIES,
    },
    "surface": {
        "terrain": f"as a new game generates them; {_BY_ORDER} tiles along borders",
        "ore": f"as a new game generates it; {_BY_ORDER} wells and patch rims near a shore",
        "cliffs": "not exact beside liquids, ore, craters and demolishers",
        "enemies": f"as a new game generates them; {_BY_ORDER}",
        "trees": "not exact on ore, which removes trees by dice that are not known",
        "rocks": f"as a new game generates them; {_BY_ORDER}",
        "entities": f"not exact for craters and for trees on ore, and {_BY_ORDER} others",
        "territories": _TERRITORIES,
    },
}
_OVERVIEW = "not exact: sampled, since a pixel covers several tiles"


def checked_view(view: View) -> View:
    if view not in ("surface", "preview"):
        raise BadInput(f"the view is 'surface' or 'preview', not {view!r:.60}")
    return view


def checked_layers(layers: Collection[str]) -> tuple[str, ...]:
    """`layers` may also be text such as "terrain,ore", or "all"."""
    listed = layers.split(",") if isinstance(layers, str) else layers
    names = {name.strip().lower() for name in listed} - {""}
    for name in names - {*LAYERS, "all"}:
        raise BadInput(f"no layer {name!r}", suggest(name, LAYERS))
    if not names:
        raise BadInput("no layer is given", suggest("", LAYERS))
    return tuple(name for name in LAYERS if name in names or ("all" in names and name in _DRAWN))


def caveats(layers: Collection[str], scale: float, view: View = "preview") -> dict[str, str]:
    sampled = _DRAWN[1:] if scale > 1 else ()
    return {name: _OVERVIEW if name in sampled else CAVEATS[view][name] for name in layers}
