"""Seeded pairs of logs with one planted divergence, and what `diff` must say about each.

The generators here are written from their definitions, apart from the product's own.
"""

import gzip
import json
import math
import random
import struct
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np

from samebits import f32

M32, M64 = 2**32 - 1, 2**64 - 1


def lcg(a, c, bits):
    return (lambda s: [(a * s[0] + c) % 2**bits]), 1, bits


def rotl(x, k):
    return (x << k) % 2**64 | x >> (64 - k)


def xorshift32(s):
    x = s[0] ^ (s[0] << 13) % 2**32
    x ^= x >> 17
    return [x ^ (x << 5) % 2**32]


def xorshift64(s):
    x = s[0] ^ (s[0] << 13) % 2**64
    x ^= x >> 7
    return [x ^ (x << 17) % 2**64]


def xorshift128(s):
    t = s[0] ^ (s[0] << 11) % 2**32
    return [*s[1:], (s[3] ^ (s[3] >> 19)) ^ (t ^ (t >> 8))]


def xorshift128_plus(s):
    t = s[0] ^ (s[0] << 23) % 2**64
    t ^= t >> 17
    return [s[1], t ^ s[1] ^ (s[1] >> 26)]


def xoroshiro128(s):
    t = s[1] ^ s[0]
    return [rotl(s[0], 24) ^ t ^ (t << 16) % 2**64, rotl(t, 37)]


def xoroshiro128_plus_plus(s):
    t = s[1] ^ s[0]
    return [rotl(s[0], 49) ^ t ^ (t << 21) % 2**64, rotl(t, 28)]


GENERATORS = [
    ("Java", *lcg(25214903917, 11, 48)),
    ("MSVC", *lcg(214013, 2531011, 32)),
    ("Borland", *lcg(0x015A4E35, 1, 32)),
    ("ANSI C", *lcg(1103515245, 12345, 31)),
    ("ANSI C", *lcg(1103515245, 12345, 32)),
    ("Numerical Recipes", *lcg(1664525, 1013904223, 32)),
    ("Quake", *lcg(69069, 1, 32)),
    ("PCG", *lcg(6364136223846793005, 1442695040888963407, 64)),
    ("PCG", *lcg(6364136223846793005, 0xDA3E39CB94B95BDB, 64)),
    ("xorshift32", xorshift32, 1, 32),
    ("xorshift64", xorshift64, 1, 64),
    ("xorshift128", xorshift128, 4, 32),
    ("xorshift128+", xorshift128_plus, 2, 64),
    ("xoroshiro128", xoroshiro128, 2, 64),
    ("xoroshiro128++", xoroshiro128_plus_plus, 2, 64),
]
KINDS = [
    "last bit",
    "jump",
    "sign of zero",
    "wrap",
    "entity missing",
    "entity extra",
    "frame missing",
    "mine ends early",
    "random draws",
    "checksum",
    "nan",
]
FORMS = ["csv", "tsv", "semicolons", "jsonl", "nested", "text", "colons", "headings"]
F32_SPELLINGS = {
    "shortest": lambda v: str(np.float32(v)),
    "%.9g": lambda v: f"{v:.9g}",
    "%.8e": lambda v: f"{v:.8e}",
    "widened": repr,
    "%a": float.hex,
    "word": lambda v: "0x" + struct.pack(">f", v).hex(),
    "bare word": lambda v: struct.pack(">f", v).hex().upper(),
    "int bits": lambda v: str(struct.unpack("i", struct.pack("f", v))[0]),
}
F64_SPELLINGS = {
    "shortest": repr,
    "%.17g": lambda v: f"{v:.17g}",
    "%a": float.hex,
    "word": lambda v: "0x" + struct.pack(">d", v).hex(),
}
SHORT_SPELLINGS = {
    "%g": lambda v: f"{v:g}",
    "%f": lambda v: f"{v:f}",
    "%.3f": lambda v: f"{v:.3f}",
}


@dataclass
class Case:
    mine: Path
    game: Path
    expected: dict
    description: str
    late: dict = field(default_factory=dict)


def simulate(world, kind=None, at=None, victim=None, extra_draws=0):
    """Rows of (frame, entity, fields). With a `kind`, the fault strikes `victim` on frame `at`."""
    dice = random.Random(world["seed"])
    fit = f32 if world["is_f32"] else float
    _, step, words, bits = world["generator"]
    state = [dice.getrandbits(bits) | 1 for _ in range(words)]
    bodies = {
        entity: [fit(dice.uniform(-90, 90)), fit(dice.uniform(-9, 9)), 2**31 - 7 * world["at"] + 3]
        for entity in world["entities"]
    }
    rows = []
    for frame in range(world["frames"]):
        for _ in range(dice.randrange(4, 30) + (extra_draws if frame == at else 0)):
            state = step(state)
        for entity, body in bodies.items():
            struck = kind if (frame, entity) == (at, victim) else None
            body[1] = fit(body[1] - fit(body[0] * 0.07))
            body[0] = fit(body[0] + fit(body[1] * 0.11))
            if struck == "last bit":
                wide = np.float32 if world["is_f32"] else np.float64
                body[0] = float(np.nextafter(wide(body[0]), wide(math.inf)))
            body[0] = fit(body[0] + 3.25) if struck == "jump" else body[0]
            body[0] = math.nan if struck == "nan" else body[0]
            body[2] += 7 if frame else 0
            wraps = not (kind == "wrap" and entity == victim)
            score = (body[2] + 2**31) % 2**32 - 2**31 if wraps else body[2]
            values = {
                "pos_x": body[0],
                "vel_x": body[1],
                "tilt": -0.0 if struck == "sign of zero" else 0.0,
                "score": score,
                "heat": fit(math.sin(frame + 0.5) * 40),
            }
            values |= {f"rng{n}" if words > 1 else "rng": word for n, word in enumerate(state)}
            if world["checksums"]:
                crc = dice.getrandbits(32)
                values = {"crc": crc ^ 0x5A5A if kind and frame >= at else crc}
            is_gone = (kind == "entity missing" and entity == victim and frame >= at) or (
                (kind == "frame missing" and frame == at)
                or (kind == "mine ends early" and frame >= at)
            )
            if not is_gone:
                rows.append((frame, entity, values))
            if struck == "entity extra":
                rows.append((frame, 99, values))
    return rows


def write(path, rows, dice, world, *, first_frame, spell_float, late=None):
    form = dice.choice(FORMS)
    case = dice.choice([str.lower, str.upper, str.title])
    frame_name = case(dice.choice(["frame", "tick", "step"]))
    entity_name = case(dice.choice(["id", "entity"]))
    names = list(rows[0][2])
    dice.shuffle(names)
    bits = 32 if world["checksums"] or world["generator"][3] <= 32 else 64
    spell_state = dice.choice(
        [
            str,
            hex,
            lambda v: f"{v:0{bits // 4}X}",
            lambda v: str((v + 2 ** (bits - 1)) % 2**bits - 2 ** (bits - 1)),
        ]
    )

    def spell(name, value):
        if isinstance(value, float):
            return spell_float(value)
        return str(value) if name == "score" else spell_state(value)

    def json_value(cell):
        try:
            return cell if isinstance(json.loads(cell), int | float) else json.dumps(cell)
        except ValueError:
            return json.dumps(cell)

    frames, earlier = {}, {}
    for frame, entity, values in rows:
        shown = values | ({late: earlier.get(entity, 0.0)} if late else {})
        earlier[entity] = values.get(late)
        cells = {} if entity is None else {entity_name: str(entity)}
        cells |= {case(name): spell(name, shown[name]) for name in names}
        frames.setdefault(frame + first_frame, []).append(cells)
    separator = {"csv": ",", "tsv": "\t", "semicolons": ";"}.get(form)
    lines = [separator.join([*cells, frame_name])] if separator else []
    for frame, group in frames.items():
        dice.shuffle(group)
        objects = [", ".join(f'"{k}": {json_value(v)}' for k, v in c.items()) for c in group]
        pairs = [" ".join(f"{k}={v}" for k, v in cells.items()) for cells in group]
        if separator:
            lines += [separator.join([*cells.values(), str(frame)]) for cells in group]
        elif form == "nested" and entity is not None:
            lines.append(f'{{"{frame_name}": {frame}, "all": [{{{"}, {".join(objects)}}}]}}')
        elif form in ("jsonl", "nested"):
            lines += [f'{{{each}, "{frame_name}": {frame}}}' for each in objects]
        elif form == "headings":
            lines += [f"--- {frame_name} {frame} ---", *(f"  {each}" for each in pairs)]
        elif form == "colons":
            for cells in group:
                shown = ", ".join(f"{k}: {v}" for k, v in cells.items())
                lines.append(
                    f"12:00:{dice.randrange(60):02} game.cpp:88 {frame_name} {frame}: {shown}"
                )
        else:
            lines += [f"[INFO] {frame_name}={frame} {each}" for each in pairs]
            noise = ["[DEBUG] fps=59.9 heap=81", "Loading frame 3 of 9", "[WARN] no sound", ""]
            lines += dice.sample(noise, dice.choice([0, 0, 1, 2]))
    content = dice.choice(["\n", "\r\n"]).join([*lines, ""]).encode()
    if dice.random() < 0.3:
        path, content = path.with_suffix(".log.gz"), gzip.compress(content)
    path.write_bytes(content)
    return path, form


def plant(seed, folder, *, is_equal=False):
    dice = random.Random(seed)
    kind = None if is_equal else KINDS[seed % len(KINDS)]
    checksums = kind == "checksum" or (is_equal and seed % 10 == 0)
    has_entities = not checksums and ("entity" in (kind or "") or dice.random() < 0.5)
    frames = dice.randrange(40, 90)
    world = {
        "seed": seed,
        "frames": frames,
        "at": (at := dice.randrange(8, frames - 4)),
        "is_f32": dice.random() < 0.7,
        "generator": GENERATORS[seed // len(KINDS) % len(GENERATORS)],
        "entities": dice.choice([[1, 2, 7], ["ann", "bob"]]) if has_entities else [None],
        "checksums": checksums,
    }
    victim = dice.choice(world["entities"])
    draws = dice.choice([-3, -1, 1, 2, 50]) if kind == "random draws" else 0
    first_frame, offset = dice.choice([0, 1, 5000]), dice.choice([0, 0, 1, -1, 3, 1000])
    late = "heat" if not checksums and dice.random() < 0.2 else None
    spellings = F32_SPELLINGS if world["is_f32"] else F64_SPELLINGS
    ours, theirs = dice.choice(list(spellings)), dice.choice(list(spellings))
    if kind != "last bit" and dice.random() < 0.2:
        ours, theirs = dice.choice([ours, "%g"]), dice.choice(list(SHORT_SPELLINGS))
    if ours == theirs == "int bits":
        theirs = "word"  # Nothing in two logs of integers says that they are floats.
    spellings = spellings | SHORT_SPELLINGS
    mine, our_form = write(
        folder / "mine.log",
        simulate(world, kind, at, victim, draws),
        dice,
        world,
        first_frame=first_frame + offset,
        spell_float=spellings[ours],
        late=late,
    )
    game, their_form = write(
        folder / "game.log",
        simulate(world),
        dice,
        world,
        first_frame=first_frame,
        spell_float=spellings[theirs],
    )
    words = world["generator"][2]
    fields = {
        "last bit": ["pos_x"],
        "jump": ["pos_x"],
        "nan": ["pos_x"],
        "sign of zero": ["tilt"],
        "wrap": ["score"],
        "checksum": ["crc"],
        "random draws": [f"rng{n}" for n in range(words)] if words > 1 else ["rng"],
    }.get(kind, [])
    expected = {"same": is_equal, "offset": offset, "kind": kind, "fields": fields}
    expected["frame"] = None if is_equal else first_frame + at
    if fields and not checksums:
        expected |= {"draws": draws, "generator": world["generator"][0]}
    if kind and kind != "random draws":
        is_of_one = (fields and not checksums) or kind == "entity missing"
        expected["entity"] = 99 if kind == "entity extra" else victim if is_of_one else None
    description = f"seed {seed}: {our_form} {ours} against {their_form} {theirs}"
    return Case(mine, game, expected, description, {late: 1} if late else {})


def observed(report, case):
    """The expected keys of a JSON report, with names in lower case."""
    report = report | {"fields": sorted(name.lower() for name in report["fields"])}
    late = {name.lower(): frames for name, frames in report["late"].items()}
    return {key: report[key] for key in case.expected}, late
