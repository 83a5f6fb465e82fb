import math

HEIGHTS = [(i * i * 11 + i * 5) % 127 / 64 - 1 for i in range(128)]


def swell(x):
    """Three octaves of value noise. The shift between octaves was fitted to measurements."""
    total = 0.0
    for k in range(3):  # one octave
        at = x * 0.35 + k * -886.7
        cell = math.floor(at)
        low, high = HEIGHTS[cell % 128], HEIGHTS[(cell + 1) % 128]
        total += low + (at - cell) * (high - low)
    return total
