"""Ports in the styles that people write. `port` and `plain` are equal; `plain` uses none of it."""

STYLES = {
    "helpers and defaults": """
        GAIN = f32(0.1)
        def lerp(a, b, t=0.5):
            return f32(a + f32(t * f32(b - a)))
        def port(x, y):
            return lerp(lerp(x, y), b=y, t=GAIN)
        def plain(x, y):
            m = f32(x + f32(0.5 * f32(y - x)))
            return f32(m + f32(f32(0.1) * f32(y - m)))
    """,
    "closures and lambdas": """
        def port(x, y):
            single = lambda v: f32(v)
            def scaled(v):
                if v < 0:
                    return 0.0
                return single(v * y)
            def twice(step, v):
                return step(step(v))
            return twice(scaled, x)
        def plain(x, y):
            a = 0.0 if x < 0 else f32(x * y)
            return 0.0 if a < 0 else f32(a * y)
    """,
    "nonlocal": """
        def port(x, y):
            total = 0.0
            def add(v):
                nonlocal total
                total = f32(total + v)
            add(x)
            if y > 0:
                add(y)
            return total
        def plain(x, y):
            return f32(f32(0.0 + x) + y) if y > 0 else f32(0.0 + x)
    """,
    "lists changed in place": """
        def scale(v, k):
            for i in range(len(v)):
                v[i] = f32(v[i] * k)
        def dot(a, b):
            total = 0
            for p, q in zip(a, b):
                total = f32(total + f32(p * q))
            return total
        def port(x, y, z):
            v = [x, y, z]
            if dot(v, v) > 1:
                scale(v, 0.5)
            v[0], v[2] = v[2], v[0]
            return v
        def plain(x, y, z):
            if f32(f32(f32(0 + f32(x * x)) + f32(y * y)) + f32(z * z)) > 1:
                return f32(z / 2), f32(y / 2), f32(x / 2)
            return z, y, x
    """,
    "lists built and replaced": """
        def step(v):
            return [f32(v[1] + 1), v[0]]
        def port(x, y):
            out = []
            for k in range(2):
                out.append(f32(x * (k + 3)))
            v = [out[0], out[-1]]
            for _ in range(3):
                v = step(v)
            first, *rest = v
            return {"a": first, "b": f32(rest[0] * y)}
        def plain(x, y):
            return {"a": f32(f32(f32(x * 4) + 1) + 1), "b": f32(f32(f32(x * 3) + 1) * y)}
    """,
    "tables": """
        GRADIENTS = [(1, 0.5), (-1, 0.1), (0.3, 1), (0, -1)]
        PERM = np.array([3, 0, 2, 1, 1, 3, 0, 2], np.uint8)
        WEIGHTS = (0.5, 0.25)
        def port(x, n: int):
            gx, gy = GRADIENTS[int(PERM[n & 7])]
            total = x * gx + gy
            for w in WEIGHTS:
                total *= w
            return total
        def plain(x, n: int):
            h = n % 8
            if h == 0 or h == 5:
                return (x * 0 - 1) * 0.5 * 0.25
            if h == 1 or h == 6:
                return (x + 0.5) * 0.5 * 0.25
            return (x * 0.3 + 1 if h in (2, 7) else -x + 0.1) * 0.5 * 0.25
    """,
    "numpy scalars": """
        F = np.float32
        def port(x, y):
            x, y = F(x), F(y)
            with np.errstate(all="ignore"):
                length = np.sqrt(x * x + y * y)
                x *= 0.1
                return x / length
        def plain(x, y):
            length = f32(math.sqrt(f32(f32(x * x) + f32(y * y))))
            top = f32(x * f32(0.1))
            return float(np.float32(top) / np.float32(length))
    """,
    "numpy vectors": """
        UP = np.array([0.0, 0.0, 1.5], np.float32)
        def port(x, y, z, dt):
            v = np.array([x, y, z], dtype=np.float32)
            v = v + UP * np.float32(dt)
            if v[2] > 0:
                v[:2] *= 0.1
            return np.abs(v)
        def plain(x, y, z, dt):
            x, y, z = f32(x + f32(0.0 * dt)), f32(y + f32(0.0 * dt)), f32(z + f32(1.5 * dt))
            if z > 0:
                x, y = f32(x * f32(0.1)), f32(y * f32(0.1))
            return abs(x), abs(y), abs(z)
    """,
    "struct and its overflow": """
        def single(v):
            try:
                return struct.unpack("<f", struct.pack("<f", v))[0]
            except OverflowError:
                return math.copysign(math.inf, v)
        def port(x, y):
            return single(single(x * y) + 0.1)
        def plain(x, y):
            return f32(f32(x * y) + 0.1)
    """,
    "bit tricks": """
        def port(x):
            i = np.float32(x).view(np.int32)
            y = np.int32(0x5F3759DF - (i >> 1)).view(np.float32)
            return y * (1.5 - np.float32(x) * 0.5 * y * y)
        def plain(x):
            (i,) = struct.unpack("<i", struct.pack("<f", x))
            y = from_word((0x5F3759DF - (i >> 1)) & 0xFFFFFFFF)
            return f32(y * f32(1.5 - f32(f32(f32(x * 0.5) * y) * y)))
    """,
    "hashing": """
        def port(n: int, seed: int):
            h = n ^ seed
            for shift in (16, 13):
                h &= 0xFFFFFFFF
                h ^= h >> shift
                h *= 0x85EBCA6B
            return h & 0xFFFFFFFF, n // 7, n % -3
        def plain(n: int, seed: int):
            h = (n ^ seed) % 2**32
            h = (h ^ h >> 16) * 0x85EBCA6B % 2**32
            return (h ^ h >> 13) * 0x85EBCA6B % 2**32, n // 7, n % -3
    """,
    "records": """
        @dataclasses.dataclass(frozen=True)
        class Vec:
            x: float
            y: float = 0.0
            def __add__(self, other):
                return Vec(f32(self.x + other.x), f32(self.y + other.y))
            def __mul__(self, k):
                return Vec(f32(self.x * k), f32(self.y * k))
            @property
            def size(self):
                return max(abs(self.x), abs(self.y))
        def port(x, y):
            v = Vec(x, y)
            if v.size > 10:
                v = v * 0.25
            return dataclasses.replace(v + Vec(1.0), y=v.y)
        def plain(x, y):
            if max(abs(x), abs(y)) > 10:
                x, y = f32(x / 4), f32(y / 4)
            return {"x": f32(x + 1), "y": y}
    """,
    "objects and enums": """
        class Flag(enum.IntFlag):
            DUCK = 1
            JUMP = 2
        class Result(typing.NamedTuple):
            z: float
            jumps: int
        class Player:
            LIFT = 270.0
            def __init__(self, z):
                self.z = z
                self.jumps = 0
            def jump(self):
                self.z = f32(self.z + self.LIFT)
                self.jumps += 1
        def port(z, flags: int):
            player = Player(z)
            if flags & Flag.JUMP and not flags & Flag.DUCK:
                player.jump()
            return Result(player.z, player.jumps)
        def plain(z, flags: int):
            return {"z": f32(z + 270), "jumps": 1} if flags & 3 == 2 else {"z": z, "jumps": 0}
    """,
    "loops that depend on the inputs": """
        def port(x, n: int):
            steps = 0
            for k in range(n & 3, 0, -1):
                if k == 2:
                    continue
                x = f32(x * 3)
                if x > 100:
                    break
                steps += 1
            left = n & 7
            while True:
                if left < 3:
                    return x, steps + left
                left -= 3
        def plain(x, n: int):
            steps = 0
            if n & 3:
                x = f32(x * 3)
                if not x > 100:
                    steps = 1
                    if n & 3 == 3:
                        x = f32(x * 3)
                        steps += not x > 100
            return x, steps + (n & 7) % 3
    """,
    "none and match": """
        def root(v):
            if not v >= 0:
                return None
            return f32(math.sqrt(v))
        def port(x, mode: int):
            r = root(x)
            if r is None:
                return -1
            match mode:
                case 0 | 1:
                    r = -r
                case 2 if r > 3:
                    r = 3
            return r
        def plain(x, mode: int):
            if x < 0 or x != x:
                return -1.0
            r = f32(math.sqrt(x))
            return -r if 0 <= mode <= 1 else min(r, 3.0) if mode == 2 else r
    """,
    "what explain writes": """
        K = f32(0.1)
        def port(a, b, c):
            t = fma(a, K, c, bits=32)
            u = f32(fma(t, 0.3, b))
            return f32(u * f32(1 / 3)) if not a > b else float(round(min(max(0.0, c), 9.5)))
        def plain(a, b, c):
            if a > b:
                return float(np.rint(np.float32(min(max(0.0, c), 9.5))))
            return f32(f32(1 / 3) * f32(fma(0.3, fma(f32(0.1), a, c, bits=32), b)))
    """,
    "cached tables and decorators": """
        def rounded(function):
            @functools.wraps(function)
            def wrapper(*args):
                return f32(function(*args))
            return wrapper
        @rounded
        def mul(a, b):
            return a * b
        @functools.cache
        def table(size):
            return [f32(math.sin(k)) for k in range(size)]
        def port(x, n: int):
            return mul(x, table(16)[n % 16])
        SINES = tuple(f32(math.sin(k)) for k in range(16))
        def plain(x, n: int):
            return f32(SINES[n & 15] * x)
    """,
    "math functions": """
        def port(angle, r):
            if not math.isfinite(angle):
                return 0.0
            radians = f32(angle % 360 * (math.pi / 180))
            return f32(r * f32(math.cos(radians)))
        def plain(angle, r):
            if math.isnan(angle) or math.isinf(angle):
                return 0
            return f32(f32(math.cos(f32(math.radians(angle % 360)))) * r)
    """,
}
