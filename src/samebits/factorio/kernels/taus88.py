"""L'Ecuyer's taus88 generator, seeded as the game seeds it."""

from samebits.factorio.kernels.pointers import inlined_kernel

State = tuple[int, int, int]

WORD = 0xFFFF_FFFF
# The game raises every smaller word to this one.
_LEAST_SEED = 341


@inlined_kernel
def seeded(word: int) -> State:
    word &= WORD
    start = word if word > _LEAST_SEED else _LEAST_SEED
    return start, start, start


@inlined_kernel
def draw(state: State) -> tuple[State, int]:
    a, b, c = state
    a = (((a & ~1) << 12) & WORD) ^ ((((a << 13) ^ a) & WORD) >> 19)
    b = (((b & ~7) << 4) & WORD) ^ ((((b << 2) ^ b) & WORD) >> 25)
    c = (((c & ~15) << 17) & WORD) ^ ((((c << 3) ^ c) & WORD) >> 11)
    return (a, b, c), a ^ b ^ c


@inlined_kernel
def word_at(x: int, y: int) -> int:
    """The seed word that the game derives from a position or a region."""
    return 0x3FBE2C + 7919 * x + 7907 * y
