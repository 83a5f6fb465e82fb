from collections import Counter
from dataclasses import asdict

from samebits.cli.map_options import MapArgument
from samebits.cli.output import JsonFlag, show, show_json, show_table


def command(map_source: MapArgument, as_json: JsonFlag = False) -> None:
    """List a map's bounds, spawn points and entities."""
    from samebits.bsp.maps import load_map

    level = load_map(map_source)
    if as_json:
        show_json(
            {
                "name": level.name,
                "sha256": level.sha256,
                "bounds": level.bounds(),
                "spawn_points": [asdict(point) for point in level.spawn_points],
                "entities": level.entities,
            }
        )
        return
    show(f"{level.name}: from {level.bounds()[0]} to {level.bounds()[1]}\n")
    show_table(
        ["spawn", "class", "origin", "yaw"],
        [(n, at.classname, at.origin, at.yaw) for n, at in enumerate(level.spawn_points)],
    )
    show()
    classes = Counter(entity.get("classname", "") for entity in level.entities)
    show_table(["entities", "class"], [(count, name) for name, count in sorted(classes.items())])
