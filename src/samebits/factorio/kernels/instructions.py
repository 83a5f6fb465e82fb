"""The tape's instruction set and memory layout, shared by the assembler and the kernels.

A tape is one array of 32-bit cells: a header, constants, instructions and registers.
An instruction is

    operation, output cell, count, (cell, mask) for each operand, two immediates

and works on `count` values, or on the whole batch if that is `WHOLE_BATCH`. Value `i` of an
operand is at `cell + (i & mask)`. So one loop serves a number that is the same everywhere (mask 0),
a row that repeats down a block (mask 31) and a full batch (mask -1).
"""

from enum import IntEnum, auto
from typing import NamedTuple

# A block is a chunk of the game when its samples are a tile apart.
BLOCK = 32
BLOCK_AREA = BLOCK * BLOCK
WHOLE_BATCH = -1
# x and y, and the persistence of the noise function that takes it as an array.
MOST_INPUTS = 3
POSITIONS_PER_TILE = 256

OPERATION, OUTPUT, COUNT, OPERANDS = range(4)
MOST_OPERANDS = 7
FIRST_IMMEDIATE = OPERANDS + 2 * MOST_OPERANDS
SECOND_IMMEDIATE = FIRST_IMMEDIATE + 1
INSTRUCTION_SIZE = SECOND_IMMEDIATE + 1

# A tape's header. INPUTS is the address of a list of cells, and RESULTS of a list of (cell, mask).
SEED_CELL, PRIMED, SEED_ROUTINE, BATCH_ROUTINE, BATCH_WIDTH, INPUTS, RESULTS = range(7)
# Two cells for the address of the interpreter in this process.
INTERPRETER = 8
# Space that any one instruction may use. Voronoi noise needs the most, 2,880 cells.
SCRATCH = 16
SCRATCH_CELLS = 4096

# The lattice of gradient noise repeats after this many cells.
PERIOD = 256
# A noise's table starts with four permutations of bytes. Then come the gradients, in the order of
# the last permutation, and for each lattice column and row a word with one byte for each corner of
# a cell. The xor of those two words indexes all four gradients. The key is the table's seed word.
GRADIENT_PAIRS, COLUMN_WORDS, ROW_WORDS, TABLE_KEY = PERIOD, 3 * PERIOD, 4 * PERIOD, 5 * PERIOD
TABLE_CELLS = TABLE_KEY + 16
# Nauvis's terrain asks again for a table up to 49 seeds later, and makes about one a seed.
CACHED_TABLES = 64
# What a tape's tables share, which `tables.py` describes. Each part starts at a whole vector.
IS_PREPARED, OLDEST_TABLE, DIRECTIONS = 0, 1, 16
JUMPS = DIRECTIONS + 2 * PERIOD
TABLE_KEYS = JUMPS + 32 * 3 * 16
TABLE_CACHE = TABLE_KEYS + CACHED_TABLES
GRADIENT_CELLS = TABLE_CACHE + CACHED_TABLES * TABLE_CELLS


class Sweep(NamedTuple):
    """How batches lie in the inputs and the output. For a list of points, `across` is 0."""

    across: int = 0
    skip_x: int = 0
    skip_y: int = 0
    cut: int = 0


class Op(IntEnum):
    # One value from one, two or three, sixteen at a time.
    ADD = auto()
    SUBTRACT = auto()
    MULTIPLY = auto()
    DIVIDE = auto()
    MIN = auto()
    MAX = auto()
    CLAMP = auto()
    IF = auto()
    LESS = auto()
    LESS_OR_EQUAL = auto()
    EQUAL = auto()
    NEGATE = auto()
    ABS = auto()
    SQRT = auto()
    FLOOR = auto()
    CEIL = auto()
    SIN = auto()
    COS = auto()
    FAST_LOG2 = auto()
    FAST_EXP2 = auto()
    FAST_POWER = auto()
    WHOLE_OR_FAST_POWER = auto()
    OCTAVE_SHIFT = auto()
    # The same, one at a time. Words are 32-bit integers, kept in a cell as they are.
    POWER = auto()
    LOG2 = auto()
    ATAN2 = auto()
    REMAINDER = auto()
    TIMES_ROOT = auto()
    OVER_ROOT = auto()
    TO_WORD = auto()
    FROM_WORD = auto()
    WORD_AS_SHARE = auto()
    WORD_AND = auto()
    WORD_OR = auto()
    WORD_XOR = auto()
    # Each of these has a kernel of its own.
    SPREAD_ROWS = auto()
    LAKE = auto()
    GRADIENTS = auto()
    TABLES = auto()
    OCTAVE = auto()
    BLOCK_OCTAVE = auto()
    VORONOI = auto()
    RANDOM_PENALTY = auto()
    SPOT_FIELD = auto()
    SPOT_NOISE = auto()
    PLACE_SPOTS = auto()
    STOP = auto()
    # Leaves of the graph, which are cells and never instructions.
    CONSTANT = auto()
    SEED = auto()
    INPUT = auto()


LAST_VECTOR_OP = int(Op.OCTAVE_SHIFT)
LAST_ELEMENTWISE_OP = int(Op.WORD_XOR)


class Distance(IntEnum):
    CHEBYSHEV = 0
    MANHATTAN = 1
    EUCLIDEAN = 2
    MINKOWSKI3 = 3


class Voronoi(IntEnum):
    CELL_ID = 0
    SPOT_NOISE = 1
    FACET_NOISE = 2
    PYRAMID_NOISE = 3


# A spot field's header. The assembler writes its shape and the addresses of its arrays,
REGION_SIZE, POINT_COUNT, SKIP_SPAN, SKIP_OFFSET, KEPT, HARD_TARGET = range(6)
ROUTINE, KEPT_X, KEPT_Y, ACCEPTED_X, ACCEPTED_Y, SLOTS = range(6, 12)
# each new seed brings these,
SEED0, SEED1, SPACING, REACH, EPOCH = range(12, 17)
# and these say what was under way when the field's routine was entered.
OPEN_X, OPEN_Y, RETURN_TO, RETURN_COUNT, RESUME_POINT, RESUME_REGION, FIELD_CELLS = range(17, 24)

# A field caches the spots of SLOTS_ACROSS x SLOTS_ACROSS regions, one region a slot. That holds
# all that a batch of a stock planet reaches, and a region that was pushed out is placed again.
SLOTS_ACROSS = 16
SLOT_EPOCH, SLOT_X, SLOT_Y, SLOT_COUNT, SLOT_SPOTS = range(5)
SPOT_X, SPOT_Y, SPOT_HEIGHT, SPOT_SLOPE, SPOT_QUANTITY, SPOT_SIZE = range(6)
# Each point visits every region in reach, so a mod's huge radius could make one take hours.
MOST_REGIONS_IN_REACH = 32
