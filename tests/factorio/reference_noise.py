"""Each kernel once more in plain NumPy, written to be read and not to be fast.

Every number here is a NumPy binary32 unless it says `f64`, so each operation rounds as the game's.
"""

from functools import cache
from itertools import product

import numpy as np

f32, f64 = np.float32, np.float64
WORD = 0xFFFF_FFFF


def _singles(text):
    return np.frombuffer(bytes.fromhex(text), ">f4").astype(f32)


def fast_log2(v):
    l0, l1, l2, l3 = _singles("C2F87377 BFBFBF75 BFDCE9A3 3EB444F9")
    n = np.asarray(v, f32).view(np.int32)
    m = (n & 0x007FFFFF | 0x3F000000).view(f32)
    return ((n.astype(f32) * f32(2**-23) + l0) + m * l1) + l2 / (m + l3)


def fast_exp2(p):
    e0, e1, e2, e3 = _singles("42F28C51 41DDD2FE 409AF5F8 BFBEBC8D")
    c = np.maximum(p, f32(-126))
    z = (c - np.trunc(c)) + f32(p < 0)
    w = f64((((c + e0) + e1 / (e2 - z)) + z * e3) * f32(2**23))
    return np.clip(np.nan_to_num(w), -(2**31), 2**31 - 1).astype(np.int32).view(f32)


def fast_cube_root(v):
    return fast_exp2(fast_log2(v) * f32(1 / 3))


def cosine_f64(angle, turns_back=0.0):
    words = "401921FB51BF1614 4044ABBC02329376 405466876B29F494 405324687A27A35E 4043D4243780214B"
    k0, k1, k2, k3, k4, r = np.frombuffer(bytes.fromhex(words + "3FC45F306DC9C883"), ">f8")
    t = f64(angle) * r - turns_back
    u = 0.25 - abs(t - np.rint(t))
    z = u * u
    w = z * z
    return u * ((w * w) * k4 + ((k0 - z * k1) + w * (k2 - z * k3)))


def taus88(word):
    a = b = c = max(word & WORD, 341)
    while True:
        a = ((a & ~1) << 12 & WORD) ^ ((a << 13 & WORD ^ a) >> 19)
        b = ((b & ~7) << 4 & WORD) ^ ((b << 2 & WORD ^ b) >> 25)
        c = ((c & ~15) << 17 & WORD) ^ ((c << 3 & WORD ^ c) >> 11)
        yield a ^ b ^ c


@cache
def _permutations(word):
    draws, tables = taus88(word), [list(range(256)) for _ in range(4)]
    for table, i in product(tables, range(255, 0, -1)):
        j = next(draws) % (i + 1)
        table[i], table[j] = table[j], table[i]
    return np.array(tables)


_ANGLES = f32(np.arange(256) * 2 * np.pi / 256)
_GX, _GY = f32(4.2 * cosine_f64(_ANGLES)), f32(4.2 * cosine_f64(_ANGLES, 0.25))


def octave(u, v, seed0, seed1, in_chunk):
    s, y, x, g = _permutations(seed0 + 7 * (seed1 >> 8))
    cell_x, cell_y = (np.nan_to_num(np.floor(w) % 256).astype(int) for w in (u, v))
    c = {}
    for i, j in product((0, 1), repeat=2):
        k = g[x[(cell_x + i) & 255] ^ y[(cell_y + j) & 255] ^ s[seed1 & 255]]
        dx, dy = (u - np.floor(u)) - i, (v - np.floor(v)) - j
        t = np.maximum((1 - dy * dy) - dx * dx if in_chunk else 1 - (dx * dx + dy * dy), 0)
        c[i, j] = (dx * _GX[k] + dy * _GY[k]) * (t * (t * t))
    if in_chunk:
        return (c[0, 0] + c[0, 1]) + (c[1, 0] + c[1, 1])
    return (c[0, 0] + c[1, 0]) + (c[0, 1] + c[1, 1])


def _offset(x, y, chunk, ox, oy):
    """`chunk` is None, or the corner and the tile's column and row."""
    if chunk is None:
        return x + ox, y + oy
    cx, cy, i, j = chunk
    return i + (cx + ox), j + (cy + oy)


def basis_noise(x, y, chunk, seed0, seed1, s, a, ox, oy):
    x, y = _offset(x, y, chunk, ox, oy)
    return a * octave(x * s, y * s, seed0, seed1, chunk is not None)


def quick_noise(x, y, chunk, seed0, seed1, s, a, ox, oy, octaves, input_factor, output_factor):
    (x, y), total = _offset(x, y, chunk, ox, oy), f32(0)
    for k in range(octaves):
        total = total + a * octave(x * s, y * s, seed0 + k, seed1, chunk is not None)
        s, a = s * input_factor, a * output_factor
    return total


def variable_persistence_noise(x, y, chunk, seed0, seed1, s, a, ox, oy, octaves, persistence):
    (x, y), total = _offset(x, y, chunk, ox, oy), f32(0)
    for k in range(octaves):
        s = s / 2
        total = total + octave(x * s, y * s, seed0, seed1, chunk is not None)
        total = total * persistence if k < octaves - 1 else total
    return total * (a * 2**octaves)


def multioctave_noise(x, y, chunk, seed0, seed1, s, a, ox, oy, octaves, persistence):
    count, r, total = int(np.ceil(octaves)), 1 / persistence, f32(0)
    if count != octaves:
        s = s * np.clip(fast_exp2(f32(count) - f32(octaves)), 1, f32(1.99999))
    n = (r * r - 1) / (fast_exp2(fast_log2(r * r) * count) - 1)
    a = f32(f64(a) / np.sqrt(count) if r == 1 else np.sqrt(f64(n)) * f64(a))
    for k in range(count):
        h = f32(0.5**k)
        if chunk is None:
            u, v = f32(k * 17.17 + f64(x * (s * h) + ox)), y * (s * h) + oy
        else:
            cx, cy, i, j = chunk
            u = (i * h + f32(k * 17.17 / f64(s) + f64((cx + ox) * h))) * s
            v = (j * h + (cy + oy) * h) * s
        total, a = total + a * octave(u, v, seed0, seed1, chunk is not None), a * r
    return total


def random_penalty(x, y, source, seed, amplitude):
    draws = taus88(0x3FBE2C + 7919 * int(x[0]) + 7907 * int(y[0] + seed))
    out = source.copy()
    for i in np.flatnonzero(source > 0)[::-1]:
        out[i] = f64(source[i]) - next(draws) / 2**32 * f64(amplitude)
    return out


def starting_lake(seed):
    angle = f32(next(taus88(seed)) / 2**32 * 2 * np.pi)
    return f32(np.trunc(75 * cosine_f64(angle))), f32(np.trunc(75 * cosine_f64(angle, 0.25)))


def spot_candidates(region, seed0, seed1, size, count, spacing):
    draws = taus88((0x3FBE2C + 7927 * seed1 + 7919 * region[0] + 7907 * region[1]) ^ seed0)
    threshold, accepted = f32(spacing) * f32(spacing), []
    while len(accepted) < count:
        x, y = (r * size + next(draws) % size - size // 2 for r in region)
        if any((x - px) ** 2 + (y - py) ** 2 < threshold for px, py in accepted):
            threshold *= f32(15 / 16)
        else:
            accepted.append((x, y))
    return np.array(accepted, f32)


def place_spots(points, density, quantity, radius, favorability, size, reach, hard):
    """Each spot as (x, y, height, radius, quantity)."""
    target, placed = sum(density, f32(0)) / len(points) * f32(size * size), f32(0)
    for i in sorted(range(len(points)), key=lambda i: -favorability[i]):
        q, r = quantity[i], min(radius[i], f32(reach))
        if placed < target and q > 0 and r > 0:
            if hard:
                allowed = min(q, target - placed)
                q, r = allowed, r * fast_cube_root(allowed / q)
            placed += q
            yield *points[i], f32(3 * f64(q) / (3.1416 * f64(r) * f64(r))), r, q


def spot_noise(x, y, spots, basement, reach):
    value = np.full(x.shape, basement, f32)
    for sx, sy, height, radius, _ in spots:
        d = np.sqrt((x - sx) * (x - sx) + (y - sy) * (y - sy))
        value = np.where(d <= reach, np.maximum(value, height - d * (height / radius)), value)
    return value


def _hash(a):
    a = a + 0x7ED55D16 + (a << 12)
    a = a ^ 0xC761C23C ^ (a >> 19)
    a = a + 0x165667B1 + (a << 5)
    a = (a + 0xD3A2646C) ^ (a << 9)
    a = a + 0xFD7046C5 + (a << 3)
    return a ^ 0xB55A4F09 ^ (a >> 16)


def _distance(vector, kind):
    a, b = np.abs(vector)
    cubes = a * a * a + b * b * b
    return {
        "chebyshev": np.maximum(a, b),
        "manhattan": a + b,
        "euclidean": np.sqrt(a * a + b * b),
        "minkowski3": np.where(cubes == 0, f32(0), fast_cube_root(cubes)),
    }[kind]


def _border(n, o, f, kind):
    if kind == "euclidean":
        e, m = (o - n) / _distance(o - n, kind), (n + o) * f32(0.5)
        return m[1] * e[1] + m[0] * e[0]
    a, b, s = f - n, f - o, f
    if kind == "chebyshev":
        a, b, s = (np.array([0.75 * x + 0.75 * y, 0.75 * y - 0.75 * x]) for x, y in (a, b, s))
    y_leads = abs(a[1] - b[1]) > abs(a[0] - b[0])
    a, b, s = (np.where(y_leads, v[::-1], v) for v in (a, b, s))
    m, g = (a + b) * f32(0.5), np.where(b[0] > a[0], f32(1), f32(-1))
    p = np.array([m[0] + g * abs(a[1] - m[1]), a[1]])
    q = np.array([m[0] - g * abs(b[1] - m[1]), b[1]])
    t = np.clip(np.nan_to_num(((q - p) * (s - p)).sum(0) / ((q - p) * (q - p)).sum(0)), 0, 1)
    feet = [p + (q - p) * t]
    for end, is_up in ((p, a[1] >= b[1]), (q, a[1] < b[1])):
        lead = s[1] - end[1]
        feet.append(np.array([end[0], end[1] + np.where((lead > 0) == is_up, lead, f32(0))]))
    return np.sqrt(np.min([((foot - s) * (foot - s)).sum(0) for foot in feet], 0))


def voronoi(result, x, y, seed, size, kind, jitter):
    position = np.array([x, y]) / np.trunc(size)
    cell, f = np.floor(position).astype(np.int64), position - np.floor(position)
    widens_above = {"manhattan": 0.5, "euclidean": 0.66, "minkowski3": 0.75}.get(kind, np.inf)
    steps = range(-2, 3) if jitter > f32(widens_above) else range(-1, 2)
    vectors, ids = [], []
    for step in product(steps, steps):
        i, j = (cell + np.array(step)[:, None]).astype(np.uint32)
        word = np.uint32(seed & WORD) ^ _hash(i) ^ _hash(j << 16 | j >> 16)
        u = f32([_hash(word + n) / 2**32 for n in range(3)])
        vectors.append(((jitter * u[:2] + (1 - jitter) * f32(0.5)) + f32(step)[:, None]) - f)
        ids.append(u[2])
    distances = np.array([_distance(vector, kind) for vector in vectors])
    nearest, each = distances.argmin(0), np.arange(len(x))
    least, second = np.sort(distances, 0)[:2]
    if result != "pyramid_noise":
        identity = np.array(ids)[nearest, each]
        return {"cell_id": identity, "spot_noise": least, "facet_noise": second - least}[result]
    borders = np.array(
        [_border(np.array(vectors)[nearest, :, each].T, o, f, kind) for o in vectors]
    )
    borders[nearest, each] = np.inf
    return np.fmin.reduce(borders, 0)
