"""The layers of a map, and how far each can be trusted."""

from collections.abc import Collection

from samebits.support.errors import BadInput, suggest

DEFAULT_LAYERS = ("terrain", "ore", "cliffs")
_OVERLAP = "placed as the game's preview places them; a real surface drops those that overlap"
CAVEATS = {
    "terrain": "as in the game's preview; a real surface then rewrites a few tiles along borders",
    "ore": "certain inside a patch; not exact for scattered resources and patch rims near a shore",
    "cliffs": "not exact beside liquids, ore, craters and demolishers",
    "enemies": "as in the game's preview; not exact for a real surface, where bases can differ",
    "trees": f"not exact: {_OVERLAP}",
    "rocks": f"not exact: {_OVERLAP}",
}
_OVERVIEW = "not exact: sampled, since a pixel covers several tiles"


def checked_layers(layers: Collection[str]) -> tuple[str, ...]:
    """`layers` may also be text such as "terrain,ore", or "all"."""
    listed = layers.split(",") if isinstance(layers, str) else layers
    names = {name.strip().lower() for name in listed} - {""}
    for name in names - {*CAVEATS, "all"}:
        raise BadInput(f"no layer {name!r}", suggest(name, CAVEATS))
    if not names:
        raise BadInput("no layer is given", suggest("", CAVEATS))
    return tuple(name for name in CAVEATS if name in names or "all" in names)


def caveats(layers: Collection[str], scale: float) -> dict[str, str]:
    return {
        name: _OVERVIEW if scale > 1 and name != "terrain" else CAVEATS[name] for name in layers
    }
