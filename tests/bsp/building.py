"""A small IBSP 46 map, written from scratch: a floor, a wall, a ramp, a pool, a hump and a door."""

import struct
from functools import cache

SOLID, WATER, TRIGGER = 1, 32, 0x4000_0000
SLICK, METAL = 2, 0x1000
STONE, ICE, POOL, CURVE, SENSOR = range(5)
SHADERS = [(0, SOLID), (SLICK, SOLID), (0, WATER), (METAL, SOLID), (0, TRIGGER)]

ENTITIES = b"""{
"classname" "worldspawn"
"message" "A {test} map"
}
// Two spawn points.
{ "classname" "info_player_deathmatch" "origin" "-100 0 24" "angle" "90" }
{ "ClassName" "info_ut_spawn" "origin" "100 0 24" "angles" "0 180 0" }
{ "classname" "func_door" "model" "*1" }
{ "classname" "trigger_push" "model" "*2" "origin" "-100 -200 0" }
\0"""


def box(low, high, shader, *more):
    """The six axial sides in the engine's order, and then any others."""
    sides = []
    for axis in range(3):
        for sign, corner in ((-1, low), (1, high)):
            sides.append((*(sign * (at == axis) for at in range(3)), sign * corner[axis]))
    return [*sides, *more], shader


BRUSHES = [
    box((-512, -512, -16), (0, 512, 0), STONE),
    box((0, -512, -16), (512, 512, 0), ICE),
    box((-528, -512, 0), (-512, 512, 256), STONE),
    # A ramp that rises 3 in 4 towards +x.
    box((256, -64, 0), (384, 64, 96), STONE, (-0.6, 0, 0.8, -0.6 * 256)),
    box((-400, -400, 0), (-300, -300, 64), POOL),
    box((-150, 200, 0), (-50, 208, 128), STONE),
    box((-20, -20, 0), (20, 20, 64), SENSOR),
]
# A hump along y, whose curve is 64 high at x = 192.
HUMP = [(x, y, z) for y in (256, 320, 384) for x, z in ((64, 0), (192, 128), (320, 0))]
# One node parts x >= 0 from the rest.
LEAF_BRUSHES = [[1, 3], [0, 2, 4]]


def lumps():
    """By lump number."""
    planes, sides, brushes = [(1, 0, 0, 0)], [], []
    for faces, shader in BRUSHES:
        brushes.append((len(sides), len(faces), shader))
        sides += [(len(planes) + at, shader) for at in range(len(faces))]
        planes += faces
    surface = [CURVE, -1, 2, 0, len(HUMP), *[0] * 19, 3, 3]
    return {
        0: ENTITIES,
        1: _packed("64sii", [(b"shader", *shader) for shader in SHADERS]),
        2: _packed("4f", planes),
        3: _packed("3i24x", [(0, -1, -2)]),
        4: _packed("32x4i", [(0, 1, 0, 2), (1, 0, 2, 3)]),
        5: _packed("i", [(0,)]),
        6: _packed("i", [(number,) for leaf in LEAF_BRUSHES for number in leaf]),
        7: _packed(
            "6f4i",
            [
                (-528, -512, -16, 512, 512, 256, 0, 1, 0, 5),
                (-150, 200, 0, -50, 208, 128, 1, 0, 5, 1),
                (-20, -20, 0, 20, 20, 64, 1, 0, 6, 1),
            ],
        ),
        8: _packed("3i", brushes),
        9: _packed("2i", sides),
        10: _packed("3f32x", HUMP),
        13: _packed("26i", [surface]),
    }


def _packed(form, records):
    return b"".join(struct.pack(f"<{form}", *record) for record in records)


def file_of(contents):
    directory, body = b"", b""
    for number in range(17):
        lump = contents.get(number, b"")
        directory += struct.pack("<2i", 8 + 17 * 8 + len(body), len(lump))
        body += lump + bytes(-len(lump) % 4)
    return b"IBSP" + struct.pack("<i", 46) + directory + body


@cache
def yard():
    return file_of(lumps())


def with_word(lump, index, value, form="<i"):
    """The map with one word of one lump changed."""
    contents = lumps()
    changed = bytearray(contents[lump])
    struct.pack_into(form, changed, 4 * index, value)
    return file_of({**contents, lump: bytes(changed)})
