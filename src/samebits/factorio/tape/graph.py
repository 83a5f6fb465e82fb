"""A graph of binary32 operations, with constants folded and equal sub-trees merged.

Nodes overload arithmetic, so a formula reads as it would on numbers, and is never reassociated.
Each node knows what it depends on, which lets the assembler do work once a seed, column or row.
"""

import math
import struct
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field, replace

import numpy as np

from samebits.bits import f32
from samebits.factorio.kernels import instructions as layout
from samebits.factorio.kernels.driver import sweep
from samebits.factorio.kernels.instructions import LAST_ELEMENTWISE_OP, Op
from samebits.factorio.kernels.interpreter import blank_tape
from samebits.factorio.kernels.lanes import LANES
from samebits.factorio.kernels.taus88 import WORD

ON_SEED, ON_COLUMN, ON_ROW = 1, 2, 4
ON_POSITION = ON_COLUMN | ON_ROW

_COMMUTATIVE = (Op.ADD, Op.MULTIPLY, Op.EQUAL)
# Only elementwise operations are folded. All else counts as depending on the seed, at the least.
_ALWAYS_DEPENDS = {Op.CONSTANT: 0, Op.RANDOM_PENALTY: ON_POSITION}


@dataclass(frozen=True)
class SpotRules:
    """What a spot field needs besides its operands. The four nodes are read at the candidates."""

    region_size: int
    point_count: int
    skip_span: int
    skip_offset: int
    hard_target: bool
    density: "Node"
    quantity: "Node"
    radius: "Node"
    favorability: "Node"

    @property
    def kept(self) -> int:
        return len(range(self.skip_offset, self.point_count, self.skip_span))

    @property
    def roots(self) -> tuple["Node", ...]:
        return self.density, self.quantity, self.radius, self.favorability


@dataclass(eq=False, slots=True)
class Node:
    """For a constant, `immediates` holds its bits."""

    graph: "Graph" = field(repr=False)
    number: int
    op: Op
    operands: tuple["Node", ...] = field(repr=False)
    immediates: tuple[int, ...]
    rules: SpotRules | None = field(repr=False)
    depends: int
    literal: float | None = None
    """The binary64 number that was written, if binary32 cannot hold it.

    Arithmetic never sees it. Seeds and the bounds of `expression_in_range` do.
    """

    @property
    def varies(self) -> bool:
        return bool(self.depends & ON_POSITION)

    @property
    def value(self) -> float | None:
        """The number, if it is known when compiling."""
        if self.op is not Op.CONSTANT:
            return None
        return float(struct.unpack("f", struct.pack("I", self.immediates[0]))[0])

    def __add__(self, other: "Term") -> "Node":
        return self.graph.apply(Op.ADD, self, other)

    def __sub__(self, other: "Term") -> "Node":
        return self.graph.apply(Op.SUBTRACT, self, other)

    def __rsub__(self, other: float) -> "Node":
        return self.graph.apply(Op.SUBTRACT, other, self)

    def __mul__(self, other: "Term") -> "Node":
        return self.graph.apply(Op.MULTIPLY, self, other)

    def __truediv__(self, other: "Term") -> "Node":
        return self.graph.apply(Op.DIVIDE, self, other)

    def __rtruediv__(self, other: float) -> "Node":
        return self.graph.apply(Op.DIVIDE, other, self)

    def __lt__(self, other: "Term") -> "Node":
        return self.graph.apply(Op.LESS, self, other)

    def __gt__(self, other: "Term") -> "Node":
        return self.graph.apply(Op.LESS, other, self)

    def __neg__(self) -> "Node":
        if self.literal is not None:
            return self.graph.term(-self.literal)
        return self.graph.apply(Op.NEGATE, self)

    def __abs__(self) -> "Node":
        return self.graph.apply(Op.ABS, self)

    def choose(self, if_true: "Term", if_false: "Term") -> "Node":
        return self.graph.apply(Op.IF, self, if_true, if_false)


Term = Node | float


class Graph:
    def __init__(self) -> None:
        self._nodes: dict[tuple[object, ...], Node] = {}
        self._numbers: dict[str, Node] = {}
        self._folder = _Folder()
        self.seed = self.node(Op.SEED)
        self.x = self.input(0)
        self.y = self.input(1)

    def __len__(self) -> int:
        return len(self._nodes)

    def node(
        self,
        op: Op,
        *operands: Node,
        immediates: tuple[int, ...] = (),
        rules: SpotRules | None = None,
    ) -> Node:
        # Operations on two spellings of one binary32 number are the same operation.
        operands = tuple(
            it if it.literal is None else self.word(it.immediates[0]) for it in operands
        )
        key = (op, operands, immediates, rules)
        if key not in self._nodes:
            depends = _ALWAYS_DEPENDS.get(op, ON_SEED)
            for operand in operands:
                depends |= operand.depends
            self._nodes[key] = Node(self, len(self), op, operands, immediates, rules, depends)
        return self._nodes[key]

    def input(self, number: int) -> Node:
        """Inputs 0 and 1 are the position. Further ones exist only for lists of points."""
        node = self.node(Op.INPUT, immediates=(number,))
        node.depends = {0: ON_COLUMN, 1: ON_ROW}.get(number, ON_POSITION)
        return node

    def term(self, term: Term) -> Node:
        """A number is rounded to binary32, and remembers its `literal`."""
        if isinstance(term, Node):
            return term
        spelling = float(term).hex()
        if spelling not in self._numbers:
            (bits,) = struct.unpack("I", struct.pack("f", f32(term)))
            node = self.word(bits)
            if node.value != term and not math.isnan(term):
                node = replace(node, literal=float(term))
            self._numbers[spelling] = node
        return self._numbers[spelling]

    def word(self, word: int) -> Node:
        return self.node(Op.CONSTANT, immediates=(word & WORD,))

    def to_word(self, node: Node) -> Node:
        """The number as a 32-bit integer. One that began as an integer has lost no bits."""
        if node.op is Op.FROM_WORD:
            return node.operands[0]
        if node.literal is not None and node.literal.is_integer() and abs(node.literal) < 2**32:
            return self.word(int(node.literal))
        return self.apply(Op.TO_WORD, node)

    def from_word(self, word: Node, *, signed: bool = False) -> Node:
        return self.apply(Op.FROM_WORD, word, self.word(signed << 31))

    def apply(self, op: Op, *terms: Term) -> Node:
        """An elementwise operation, folded if its operands are constants."""
        assert op <= LAST_ELEMENTWISE_OP
        operands = [self.term(term) for term in terms]
        if not any(operand.depends for operand in operands):
            return self.word(self._folder.fold(op, operands))
        if op in _COMMUTATIVE:
            operands.sort(key=lambda operand: (not operand.depends, operand.number))
        return _simplified(op, operands) or self.node(op, *operands)


def _simplified(op: Op, operands: list[Node]) -> Node | None:
    """The rewrites that the game's compiler makes. A constant of `+` and `*` comes last."""
    if op is Op.IF and (condition := operands[0].value) is not None:
        return operands[1 if condition > 0 else 2]
    if (op, operands[-1].value) in ((Op.ADD, 0), (Op.MULTIPLY, 1)):
        return operands[0]
    if op is Op.MULTIPLY and operands[-1].value == 0:
        return operands[-1]
    return None


class _Folder:
    """A tape of one instruction, so that folding and running cannot disagree."""

    _OPERANDS = layout.SCRATCH
    _RESULT = _OPERANDS + 3 * LANES
    _CODE = _RESULT + LANES

    def __init__(self) -> None:
        self._cells = blank_tape(self._CODE + 2 * layout.INSTRUCTION_SIZE)
        self._cells[layout.SEED_ROUTINE] = self._CODE
        instruction, stop = self._cells[self._CODE :].reshape(2, -1)
        instruction[[layout.OUTPUT, layout.COUNT]] = self._RESULT, 1
        instruction[layout.OPERANDS :: 2][:3] = range(self._OPERANDS, self._RESULT, LANES)
        stop[layout.OPERATION] = Op.STOP
        self._tape = self._cells.view(np.float32)
        self._inputs, self._out = (
            (np.empty(0, np.float32),) * layout.MOST_INPUTS,
            np.empty((0, 0, 0), np.float32),
        )

    def fold(self, op: Op, operands: list[Node]) -> int:
        self._cells[layout.PRIMED] = 0
        self._cells[self._CODE] = op
        for number, operand in enumerate(operands):
            self._cells[self._OPERANDS + number * LANES] = operand.immediates[0]
        sweep(self._tape, 0, self._inputs, self._out, 0, 0, layout.Sweep())
        return int(self._cells[self._RESULT])


def label_of_highest(values: Sequence[Node], labels: Iterable[float], graph: Graph) -> Node:
    """The label that goes with the greatest value. NaN never wins, and the first wins a tie."""
    best, winner = graph.term(-math.inf), None
    for value, label in zip(values, labels, strict=False):
        winner = (value > best).choose(label, winner) if winner else graph.term(label)
        best = graph.apply(Op.MAX, best, value)
    return winner or graph.term(0)


def in_order(roots: Iterable[Node], *, into_spots: bool = False) -> Iterator[Node]:
    """Every node that `roots` need, each after its operands, depth first."""
    seen: set[Node] = set()
    pending = [(root, False) for root in reversed(list(roots))]
    while pending:
        node, is_ready = pending.pop()
        if is_ready:
            yield node
        elif node not in seen:
            seen.add(node)
            needs = node.operands + (node.rules.roots if into_spots and node.rules else ())
            pending += [(node, True), *((need, False) for need in reversed(needs))]
