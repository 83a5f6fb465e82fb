"""The numbers by which the machine knows its instructions, steps and outcomes."""

from enum import IntEnum, auto


class Instruction(IntEnum):
    FORMULA = 0
    INT_FORMULA = auto()
    """A formula whose result is an integer, and so is never -0."""
    GUARD = auto()
    RESULT = auto()
    CALL = auto()
    PRIMITIVE = auto()


class Step(IntEnum):
    LEAF = 0
    LITERAL = auto()
    ADD = auto()
    SUBTRACT = auto()
    MULTIPLY = auto()
    DIVIDE = auto()
    END = auto()
    RATIO = auto()
    """The number `a / b`."""
    NEGATE = auto()
    FMA = auto()
    FMA_SINGLE = auto()
    POWER = auto()
    TRUNC = auto()
    FLOOR = auto()
    CEIL = auto()
    NEAREST = auto()
    AWAY = auto()
    HALF_UP = auto()
    LESS = auto()
    LESS_OR_EQUAL = auto()
    NOT = auto()
    SQRT = auto()
    CALLED_ROOT = auto()
    SINE_TABLE = auto()
    """Entry `a` of a table of `extra` sines."""
    CALL = auto()
    CALL_SINGLE = auto()
    """Of the C function at the address in `extra`."""


class Primitive(IntEnum):
    """An operation outside every formula, in binary64."""

    ADD = 0
    SUBTRACT = auto()
    MULTIPLY = auto()
    DIVIDE = auto()
    REMAINDER = auto()
    """With the sign of the divisor."""
    REMAINDER_TOWARD_ZERO = auto()
    """C's `fmod`."""
    FLOOR_DIVIDE = auto()
    BIT_AND = auto()
    NEGATE = auto()
    ABS = auto()
    MIN = auto()
    MAX = auto()
    """Both keep the first operand unless the second is beyond it."""
    TO_SINGLE = auto()
    LESS = auto()
    LESS_OR_EQUAL = auto()
    EQUAL = auto()
    SQRT = auto()
    SIN = auto()
    COS = auto()
    EXP = auto()
    LOG = auto()
    ATAN2 = auto()
    POWER = auto()


class Outcome(IntEnum):
    FINISHED = 0
    HOPELESS = auto()
    """Dropped, for being clearly worse than the baseline."""
    UNTRACED = auto()
    """It takes a path on some row that no trace covers."""


class StepField(IntEnum):
    """The columns of a step. `A`, `B` and `C` are mostly earlier steps of the same formula."""

    STEP = 0
    A = auto()
    B = auto()
    C = auto()
    IS_SINGLE = auto()
    IS_CONSTANT = auto()
    EXTRA = auto()
