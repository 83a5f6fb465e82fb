"""The source of the small helpers that a repair may add to a port."""

SUM = '''def {name}(values, start=0.0):
    """Add from left to right, rounding at each step."""
    for value in values:
        start = {step}
    return start
'''
ROUND_ARRAY = '''def {name}(values):
    """Round each to binary32, but keep the array binary64, as `f32` does a float."""
    return values.astype("float32").astype(float)
'''
ROUND_AWAY = '''def {name}(value):
    """Round as C's `lround` does: ties go away from zero."""
    return int(2 * value) - int(value)
'''
ROUND_HALF_UP = '''def {name}(value):
    """Round as Java's and JavaScript's `Math.round` do: ties go up."""
    return int(2 * value // 1) - int(value // 1)
'''
C_FUNCTION = '''def {name}(library, name, kind, count):
    """A function of a C library, whose last bits are that library's own."""
    return {ctypes}.CFUNCTYPE(kind, *[kind] * count)((name, {ctypes}.CDLL(library)))
'''
SINE_TABLE = "{name} = [{math}.sin(i * {math}.pi * 2 / {size}) for i in range({size})]\n"
WRAP_SIGNED = '''def {name}(value):
    """Keep the low {bits} bits, as a signed integer."""
    return (value + {half}) % {size} - {half}
'''
DIVIDE_TOWARD_ZERO = '''def {name}(a, b):
    """Divide as C does: toward zero."""
    return a // b if (a < 0) == (b < 0) else -(-a // b)
'''
REMAINDER_TOWARD_ZERO = '''def {name}(a, b):
    """The remainder as C has it: with the sign of `a`."""
    return a % abs(b) if a >= 0 else -(-a % abs(b))
'''
