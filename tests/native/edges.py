"""The values at which float and integer operations go wrong."""

from itertools import product

import numpy as np

from samebits.bits import DTYPES, is_integer_type

_NUMBERS = [0, 1, 0.5, 1.5, 2.5, 3, 1 / 3, 0.1, 32767.5, 2**31 - 0.5, 2**31, 2**32, 2**63, 2**64]
_VECTOR_ROWS = 60


def _edges(kind, random):
    dtype = DTYPES[kind]
    word, bits = np.dtype(f"u{dtype.itemsize}"), 8 * dtype.itemsize
    if is_integer_type(kind):
        top = 1 << bits - 1
        words = [0, 1, 5, 31, 32, 255, top - 1, top, top + 1, 2 * top - 1, top // 128 + 1]
        return np.append(np.array(words, word), np.frombuffer(random.bytes(64), word)).view(dtype)
    info = np.finfo(dtype)
    quiet, infinity = 1 << info.nmant - 1, int(np.array(np.inf, dtype).view(word))
    words = [1, quiet, 2 * quiet - 1, 2 * quiet, 2 * quiet + 1, infinity - 1, infinity]
    words += [infinity | quiet, infinity | quiet | 0x77 << info.nmant - 10, infinity | quiet >> 2]
    tiny = float(np.finfo(np.float32).tiny)
    near = [1 - info.epsneg, 1 + info.eps, tiny * (1 - 2.0**-25), tiny / 3]
    numbers = np.array([*_NUMBERS, *near, *random.uniform(0, 9, 3)], dtype).view(word)
    positive = np.append(numbers, np.array(words, word))
    return np.append(positive, positive | word.type(1 << bits - 1)).view(dtype)


def edge_rows(fields, random):
    """Every pair of edge values, or a sample where there are more operands."""
    edges = [_edges(each.type, random) for each in fields]
    if len(fields) <= 2:
        picks = np.array(list(product(*(range(len(each)) for each in edges)))).T
    else:
        count = 1500 if len(fields) == 3 else _VECTOR_ROWS
        picks = [random.integers(len(each), size=count) for each in edges]
    return {f.name: values[pick] for f, values, pick in zip(fields, edges, picks, strict=True)}
