"""Lay a graph out as a tape: order the work, hoist what is the same everywhere, reuse registers.

For a list of points, a value is either one number or a whole batch. For a block of a grid it may
also be one row or one column of 32, so that work on `x` alone or `y` alone costs a 32nd.
"""

from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from samebits.factorio.kernels import instructions as layout
from samebits.factorio.kernels.instructions import BLOCK, BLOCK_AREA, WHOLE_BATCH, Op
from samebits.factorio.kernels.interpreter import blank_tape
from samebits.factorio.kernels.lanes import LANES
from samebits.factorio.tape.graph import ON_COLUMN, ON_POSITION, ON_ROW, Node, SpotRules, in_order
from samebits.support.errors import BadInput
from samebits.support.files import MIB

# Cells are addressed by 32-bit numbers, and every thread has a copy of the tape.
MOST_BYTES = 2048 * MIB

_CELL_BYTES = 4
_CELLS_OF = {
    Op.TABLES: layout.TABLE_CELLS,
    Op.GRADIENTS: layout.GRADIENT_CELLS,
    Op.SPOT_FIELD: layout.FIELD_CELLS,
}

# A value's first cell, and the mask on its index.
Place = tuple[int, int]


@dataclass(frozen=True)
class Tape:
    """A tape's starting content. Each thread runs a copy of its own."""

    size: int
    pieces: Mapping[int, NDArray[np.uint32]]
    # Where each value that is the same everywhere, or spot field, lies.
    cells: Mapping[Node, int]

    def load(self) -> NDArray[np.float32]:
        cells = blank_tape(self.size)
        for start, piece in self.pieces.items():
            cells[start : start + len(piece)] = piece
        return cells.view(np.float32)


def whole_vectors(count: int) -> int:
    return max(-(-count // LANES), 1) * LANES


def assemble(roots: Sequence[Node], *, width: int | None = None, inputs: int = 2) -> Tape:
    """A tape for lists of up to `width` points at a time, or else for the blocks of a grid."""
    memory = _Memory()
    everything = list(in_order(roots, into_spots=True))
    header = [0] * (layout.RESULTS + 1)
    header[layout.SEED_ROUTINE] = memory.add_seed_routine(everything)
    for node in everything:
        if node.rules:
            _add_spot_field(memory, memory.cells[node], node.rules)
    routine = _Routine(memory, width, inputs)
    results = routine.compute(roots)
    header[layout.BATCH_ROUTINE] = memory.add([*routine.code, *_instruction(Op.STOP)])
    header[layout.BATCH_WIDTH] = width or BLOCK_AREA
    header[layout.INPUTS] = memory.add(routine.inputs)
    header[layout.RESULTS] = memory.add([part for place in results for part in place])
    memory.write(0, header)
    return Tape(memory.size, memory.pieces, memory.cells)


def _instruction(
    op: Op,
    output: int = 0,
    count: int = 0,
    operands: Sequence[Place] = (),
    immediates: Sequence[int] = (),
) -> list[int]:
    cells = [op, output, count, *(part for place in operands for part in place)]
    cells += [0] * (layout.FIRST_IMMEDIATE - len(cells)) + list(immediates)
    return cells + [0] * (layout.INSTRUCTION_SIZE - len(cells))


class _Memory:
    def __init__(self) -> None:
        self.size = layout.SCRATCH + layout.SCRATCH_CELLS
        self.pieces: dict[int, NDArray[np.uint32]] = {}
        self.cells: dict[Node, int] = {}

    def reserve(self, count: int) -> int:
        start = self.size
        self.size += whole_vectors(count)
        if self.size * _CELL_BYTES > MOST_BYTES:
            raise BadInput(
                f"evaluating this needs more than the limit of {MOST_BYTES // MIB} MiB a thread",
                hint="Evaluate fewer expressions together, or fewer points in one call.",
            )
        return start

    def write(self, start: int, content: Sequence[int]) -> None:
        self.pieces[start] = np.array(content, np.int64).astype(np.uint32)

    def add(self, content: Sequence[int]) -> int:
        start = self.reserve(len(content))
        self.write(start, content)
        return start

    def add_seed_routine(self, nodes: Sequence[Node]) -> int:
        constants = [node for node in nodes if node.op is Op.CONSTANT]
        start = self.add([node.immediates[0] for node in constants for _ in range(LANES)])
        self.cells.update(zip(constants, range(start, self.size, LANES), strict=False))
        code: list[int] = []
        for node in nodes:
            if node.op is Op.SEED:
                self.cells[node] = layout.SEED_CELL
            elif node.depends and not node.varies:
                cell = self.cells[node] = self.reserve(_CELLS_OF.get(node.op, LANES))
                operands = [(self.cells[operand], 0) for operand in node.operands]
                code += _instruction(node.op, cell, LANES, operands, node.immediates)
        return self.add([*code, *_instruction(Op.STOP)])


def _add_spot_field(memory: _Memory, cell: int, rules: SpotRules) -> None:
    routine = _Routine(memory, whole_vectors(rules.kept), 2)
    place_spots = _instruction(Op.PLACE_SPOTS, cell, operands=routine.compute(rules.roots))
    slot_cells = layout.SLOT_SPOTS + layout.SPOT_SIZE * rules.kept
    header = {
        layout.REGION_SIZE: rules.region_size,
        layout.POINT_COUNT: rules.point_count,
        layout.SKIP_SPAN: rules.skip_span,
        layout.SKIP_OFFSET: rules.skip_offset,
        layout.KEPT: rules.kept,
        layout.HARD_TARGET: int(rules.hard_target),
        layout.ROUTINE: memory.add(routine.code + place_spots),
        layout.KEPT_X: routine.inputs[0],
        layout.KEPT_Y: routine.inputs[1],
        layout.ACCEPTED_X: memory.reserve(rules.point_count),
        layout.ACCEPTED_Y: memory.reserve(rules.point_count),
        layout.SLOTS: memory.reserve(layout.SLOTS_ACROSS**2 * slot_cells),
    }
    memory.write(cell, [header[number] for number in range(len(header))])


class _Routine:
    """The instructions for one batch of positions."""

    def __init__(self, memory: _Memory, width: int | None, inputs: int) -> None:
        self._memory = memory
        self._is_block = width is None
        self._width = width or BLOCK_AREA
        self._places: dict[Node, Place] = {}
        self._spread_rows: dict[Node, Place] = {}
        self._free: dict[int, list[Place]] = defaultdict(list)
        self.inputs = [memory.reserve(width or BLOCK) for _ in range(inputs)]
        self.code: list[int] = []

    def compute(self, roots: Sequence[Node]) -> list[Place]:
        nodes = [node for node in in_order(roots) if node.varies]
        uses = Counter([*roots, *(operand for node in nodes for operand in node.operands)])
        for node in nodes:
            if node.op is Op.INPUT:
                self._places[node] = self.inputs[node.immediates[0]], self._mask(node)
                uses[node] += 1
                continue
            op, operands = self._read_operands(node)
            # Spot noise fills its output before it reads positions. All else may work in place.
            output = self._register(self._mask(node)) if op is Op.SPOT_NOISE else None
            for operand in node.operands:
                uses[operand] -= 1
                if operand.varies and not uses[operand]:
                    self._release(operand)
            cell, mask = self._places[node] = output or self._register(self._mask(node))
            count = WHOLE_BATCH if mask == -1 else BLOCK
            self.code += _instruction(op, cell, count, operands, node.immediates)
        return [self._for_whole_batch(root) for root in roots]

    def _mask(self, node: Node) -> int:
        is_line = self._is_block and node.depends & ON_POSITION != ON_POSITION
        return BLOCK - 1 if is_line else -1

    def _place(self, node: Node) -> Place:
        return self._places[node] if node.varies else (self._memory.cells[node], 0)

    def _read_operands(self, node: Node) -> tuple[Op, list[Place]]:
        if self._mask(node) != -1:
            return node.op, [self._place(operand) for operand in node.operands]
        if self._is_block and node.op is Op.OCTAVE:
            u, v, *others = node.operands
            if not u.depends & ON_ROW and not v.depends & ON_COLUMN:
                places = [self._place(u), self._place(v), *map(self._for_whole_batch, others)]
                return Op.BLOCK_OCTAVE, places
        return node.op, [self._for_whole_batch(operand) for operand in node.operands]

    def _for_whole_batch(self, node: Node) -> Place:
        """A mask can repeat a row down the block, but a column has to be spread over it."""
        if not self._is_block or node.depends & ON_POSITION != ON_ROW:
            return self._place(node)
        if node not in self._spread_rows:
            cell, _ = self._spread_rows[node] = self._register(-1)
            self.code += _instruction(Op.SPREAD_ROWS, cell, WHOLE_BATCH, [self._place(node)])
        return self._spread_rows[node]

    def _register(self, mask: int) -> Place:
        """The one freed last, which is the likeliest to be in the processor's cache."""
        if self._free[mask]:
            return self._free[mask].pop()
        return self._memory.reserve(self._width if mask == -1 else BLOCK), mask

    def _release(self, node: Node) -> None:
        for places in (self._places, self._spread_rows):
            if place := places.pop(node, None):
                self._free[place[1]].append(place)
