"""The page's questions, each a JSON object, and their answers."""

import io
import json
from collections.abc import Callable, Sequence
from dataclasses import asdict, dataclass
from typing import NamedTuple

from PIL import Image

from samebits.factorio.data.model import WORLD_SIZE, Unchecked
from samebits.factorio.exchange.strings import decode_exchange, encode_exchange
from samebits.factorio.maps.area import Area
from samebits.factorio.maps.layers import LAYERS, caveats, checked_layers, checked_view
from samebits.factorio.viewer.atlas import BLOCK, Atlas, NewGame, Scene
from samebits.factorio.viewer.hit_list import ListedHit
from samebits.factorio.viewer.legend import legend_of
from samebits.factorio.viewer.sliders import slider_rows
from samebits.support.errors import BadInput

# A request cannot be stopped once it runs, so none may take long.
_MOST_PIXELS = 512 * 512
_COARSEST_SCALE = 1024


class Content(NamedTuple):
    media_type: str
    body: bytes


def json_content(value: object) -> Content:
    return Content("application/json", json.dumps(value, allow_nan=False).encode())


@dataclass(frozen=True)
class Opening:
    """What the command line chose, which holds until the page chooses otherwise."""

    game: NewGame
    planet: str
    seed: int | None
    threads: int


class Answers:
    def __init__(self, atlas: Atlas, opening: Opening, hits: Sequence[ListedHit] = ()) -> None:
        self._atlas, self._opening, self._hits = atlas, opening, hits
        self.by_topic: dict[str, Callable[[Unchecked], Content]] = {
            "opening": self._open,
            "scene": self._describe,
            "picture": self._picture,
            "patches": self._patches,
            "place": self._place,
            "hit": self._hit,
            "paste": self._paste,
        }

    def _scene(self, question: Unchecked) -> Scene:
        asked, game = question["scene"], self._opening.game
        preset, exchange = (str(asked.get(key) or "") or None for key in ("preset", "exchange"))
        if not (preset or exchange):
            preset, exchange = game.preset, game.exchange
        sliders = sorted((key, float(value)) for key, value in asked.get("sliders", {}).items())
        return Scene(
            NewGame(preset, exchange, tuple(sliders)),
            planet=str(asked["planet"]),
            seed=_whole(asked, "seed", 0, 2**32 - 1),
            view=checked_view(asked["view"]),
            layers=checked_layers(asked["layers"]) if asked["layers"] else (),
        )

    def _open(self, _question: Unchecked) -> Content:
        data, opening = self._atlas.data, self._opening
        return json_content(
            {
                "version": data.version,
                "planets": list(data.planets),
                "presets": list(data.presets),
                "layers": LAYERS,
                "planet": opening.planet,
                "seed": opening.seed,
                "preset": None if opening.game.exchange else opening.game.preset or "default",
                "threads": opening.threads,
                "hits": len(self._hits),
            }
        )

    def _describe(self, question: Unchecked) -> Content:
        scene = self._scene(question)
        surface = self._atlas.surface(scene)
        notes, string = [*surface.data.notes, *surface.settings.notes], None
        try:
            string = self._atlas.exchange_string(scene)
        except BadInput as error:
            notes.append(f"these settings have no exchange string: {error.message}")
        return json_content(
            {
                "sliders": [asdict(row) for row in slider_rows(surface.data, surface.settings)],
                "legend": [asdict(swatch) for swatch in legend_of(surface)],
                "spawns": surface.settings.starting_positions,
                "exchange": string,
                "notes": notes,
                "caveats": caveats(scene.layers, 1, scene.view),
            }
        )

    def _picture(self, question: Unchecked) -> Content:
        scale = _whole(question, "scale", 1, _COARSEST_SCALE)
        farthest = WORLD_SIZE // scale
        pixels = Area(*(_whole(question, edge, -farthest, farthest) for edge in Area._fields))
        if min(pixels.width, pixels.height) < 1 or pixels.width * pixels.height > _MOST_PIXELS:
            raise BadInput(f"a picture has 1 to {_MOST_PIXELS:,} pixels")
        png = io.BytesIO()
        picture = self._atlas.picture(self._scene(question), pixels, scale)
        Image.fromarray(picture).save(png, "PNG", compress_level=1)
        return Content("image/png", png.getvalue())

    def _patches(self, question: Unchecked) -> Content:
        farthest = WORLD_SIZE // BLOCK
        column, row = (_whole(question, key, -farthest, farthest) for key in ("column", "row"))
        patches = self._atlas.patches(self._scene(question), column, row)
        return json_content([patch.to_json() for patch in patches])

    def _place(self, question: Unchecked) -> Content:
        x, y = (_whole(question, axis, -WORLD_SIZE, WORLD_SIZE) for axis in "xy")
        return json_content(asdict(self._atlas.place(self._scene(question), x, y)))

    def _hit(self, question: Unchecked) -> Content:
        return json_content(asdict(self._hits[_whole(question, "hit", 1, len(self._hits)) - 1]))

    def _paste(self, question: Unchecked) -> Content:
        """The string without what surrounded it, once it is known to describe a map."""
        pasted = str(question["text"])
        self._atlas.settings(NewGame(None, pasted), self._opening.planet)
        decoded = decode_exchange(pasted)
        string = encode_exchange(decoded, data=self._atlas.data)
        return json_content({"exchange": string, "seed": decoded["map_gen_settings"]["seed"]})


def _whole(fields: Unchecked, key: str, least: int, most: int) -> int:
    value = fields[key]
    if type(value) is not int or not least <= value <= most:
        raise BadInput(f"{key} is a whole number from {least:,} to {most:,}, not {value!r:.60}")
    return value
