"""Seeded random queries, answered by our collision and by Debian's ioq3ded.

Debian compiles ioquake3 with -ffast-math, so some of its answers are not the IEEE ones.
"""

from typing import NamedTuple

import numpy as np

from samebits.bsp import Map
from samebits.bsp.tables import boxes
from samebits.qvm import assemble
from tests.ioq3ded import FILE_FUNCTIONS, run_game

BOXES = np.array(
    [
        [(0, 0, 0), (0, 0, 0)],
        [(-15, -15, -24), (15, 15, 45)],
        [(-15, -15, -24), (15, 15, 32)],
        [(-4.3, -0.7, -1), (2.9, 8.1, 0.3)],
    ],
    np.float32,
)
MASKS = np.array([1, 0x2010001, 0x2010001, 0xFFFF_FFFF], np.uint32)
QUERY_BYTES, ANSWER_BYTES = 52, 60
LEAST_SAME, MOST_APART = 0.97, 0.003


class Queries(NamedTuple):
    start: np.ndarray
    end: np.ndarray
    mins: np.ndarray
    maxs: np.ndarray
    mask: np.ndarray

    def answered_by(self, level):
        """The 14 words of each trace, and then the contents at its start."""
        start, end, mins, maxs, mask = self
        traces = level.trace_words(start, end, mins=mins, maxs=maxs, mask=mask)
        return np.column_stack([traces, np.array(list(map(level.contents, start)), np.uint32)])


def random_queries(level, count, seed):
    """Near brushes and curves, of every length. Half go on from where another one stopped."""
    generator = np.random.default_rng(seed)
    solids, facets = boxes(level._tables.solids), boxes(level._tables.facets)
    facets = facets[np.isfinite(facets).all(axis=(1, 2))]
    places = generator.choice(solids, count)
    if len(facets):
        places[::3] = generator.choice(facets, len(places[::3]))
    start = generator.uniform(places[:, 0] - 60, places[:, 1] + 60)
    start[::5] = np.round(start[::5] / 8) * 8
    mins, maxs = generator.choice(BOXES, count).swapaxes(0, 1)
    mask = generator.choice(MASKS, count)

    def moves(lengths):
        some_axes = generator.random((count, 3)) < 0.75
        return generator.normal(size=(count, 3)) * some_axes * generator.choice(lengths, (count, 1))

    first = level.trace_words(start, start + moves([200]), mins=mins, maxs=maxs, mask=mask)
    start[::2] = first[::2, 3:6].view(np.float32)
    end = start + moves([0, 0.25, 3, 3, 20, 100, 2000])
    return Queries(start.astype(np.float32), end.astype(np.float32), mins, maxs, mask)


def answered_by_engine(executable, content, queries):
    count = len(queries.mask)
    passed = " ".join(
        f"LOCAL 40 LOAD4 CONST {offset} ADD ARG {slot}"
        for slot, offset in ((12, 0), (16, 24), (20, 36), (24, 12))
    )
    image = assemble(f"""
        .space queries {count * QUERY_BYTES}
        .space answers {count * ANSWER_BYTES}
        vmMain: ENTER 48
            LOCAL @args LOAD4 CONST 0 NE @done
            CONST queries ARG 8 CONST {count * QUERY_BYTES} ARG 12 CONST load CALL POP
            LOCAL 40 CONST queries STORE4  LOCAL 44 CONST answers STORE4
        @next:
            LOCAL 44 LOAD4 ARG 8 {passed} CONST 1023 ARG 28
            LOCAL 40 LOAD4 CONST 48 ADD LOAD4 ARG 32 CONST trap_Trace CALL POP
            LOCAL 40 LOAD4 ARG 8 CONST 1023 ARG 12
            LOCAL 44 LOAD4 CONST 56 ADD CONST trap_PointContents CALL STORE4
            LOCAL 40 LOCAL 40 LOAD4 CONST {QUERY_BYTES} ADD STORE4
            LOCAL 44 LOCAL 44 LOAD4 CONST {ANSWER_BYTES} ADD STORE4
            LOCAL 40 LOAD4 CONST queries+{count * QUERY_BYTES} LTI @next
            CONST answers ARG 8 CONST {count * ANSWER_BYTES} ARG 12 CONST save CALL POP
        @done: CONST 0 LEAVE PUSH LEAVE
        {FILE_FUNCTIONS}""")
    given = np.column_stack([column.view(np.uint32) for column in queries]).tobytes()
    run = run_game(executable, image, content, given=given)
    assert len(run.saved) == count * ANSWER_BYTES, run.printed[-2000:]
    return np.frombuffer(run.saved, np.uint32).reshape(count, -1)


def compare(executable, content, count, seed=0):
    """Our answers and the engine's."""
    level = Map(content)
    queries = random_queries(level, count, seed)
    return queries.answered_by(level), answered_by_engine(executable, content, queries)


def tally(ours, theirs):
    """How many answers have the same bits, how many are near, and how many are apart.

    Near answers agree on being in a solid and on contents, and their fractions are within 0.001.
    """
    same = (ours == theirs).all(axis=1)
    flags = [0, 1, 12, 13, 14]
    gaps = abs(ours[:, 2].view(np.float32) - theirs[:, 2].view(np.float32))
    near = (ours[:, flags] == theirs[:, flags]).all(axis=1) & (gaps <= 0.001)
    return np.array([same.sum(), (near & ~same).sum(), (~near).sum()])
