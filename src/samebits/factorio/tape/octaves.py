"""The four gradient noises, written out as octaves.

Each octave's position and amplitude are ordinary nodes. So they fold when they are constant, are
worked out once a seed, row or column when they can be, and are shared between noises.
"""

import math
from dataclasses import dataclass, replace

from samebits.factorio.kernels.instructions import BLOCK, Op
from samebits.factorio.tape.graph import Node, Term

_FRACTIONAL_OCTAVE_SCALES = (1.0, 1.99999)


@dataclass(frozen=True)
class Axis:
    """A coordinate. In a chunk it is `corner + index`, and those two are rounded separately."""

    whole: Node
    corner: Node | None = None
    index: Node | None = None

    @staticmethod
    def in_chunks(coordinate: Node) -> "Axis":
        corner = coordinate.graph.apply(Op.FLOOR, coordinate / BLOCK) * BLOCK
        return Axis(coordinate, corner, coordinate - corner)

    def stepped(self, distance: Node) -> "Axis":
        """As `multisample` moves it: the corner stays, and the index may leave the chunk."""
        return Axis(self.whole + distance, self.corner, self.index and self.index + distance)

    def offset(self, distance: Term) -> "Axis":
        if self.corner and self.index:
            corner = self.corner + distance
            return Axis(self.index + corner, corner, self.index)
        return Axis(self.whole + distance)


@dataclass(frozen=True)
class Noise:
    """What the four noises share. The seeds are words."""

    x: Axis
    y: Axis
    offset_x: Node
    offset_y: Node
    seed0: Node
    seed1: Node
    input_scale: Node
    output_scale: Node

    def octave(self, u: Node, v: Node, total: Term, amplitude: Term, seed_step: int = 0) -> Node:
        """`total + amplitude * B(u, v)`."""
        graph = u.graph
        # Tables ignore the low byte of seed1, so noises that differ only there can share them.
        high_bytes = graph.apply(Op.WORD_AND, self.seed1, graph.word(~0xFF))
        gradients = graph.node(Op.GRADIENTS)
        tables = graph.node(Op.TABLES, self.seed0, high_bytes, gradients, immediates=(seed_step,))
        operands = u, v, graph.term(total), graph.term(amplitude), tables, self.seed1
        return graph.node(Op.OCTAVE, *operands, immediates=(self.x.corner is not None,))

    def scaled(self, scale: Node) -> tuple[Node, Node]:
        x, y = self.x.offset(self.offset_x), self.y.offset(self.offset_y)
        return x.whole * scale, y.whole * scale


def basis(noise: Noise) -> Node:
    # Adding to -0 changes nothing, not even the sign of a zero.
    return noise.octave(*noise.scaled(noise.input_scale), -0.0, noise.output_scale)


def quick(
    noise: Noise, octaves: int, input_factor: Node, output_factor: Node, seed_step: int
) -> Node:
    total = noise.seed0.graph.term(0)
    scale, amplitude = noise.input_scale, noise.output_scale
    for k in range(octaves):
        total = noise.octave(*noise.scaled(scale), total, amplitude, k * seed_step)
        scale, amplitude = scale * input_factor, amplitude * output_factor
    return total


def variable_persistence(noise: Noise, octaves: int, persistence: Node) -> Node:
    total = noise.seed0.graph.term(0)
    scale = noise.input_scale
    for k in range(octaves):
        scale = scale * 0.5
        total = noise.octave(*noise.scaled(scale), total * persistence if k else total, 1)
    return total * (noise.output_scale * 2.0**octaves)


def multioctave(noise: Noise, octaves: float, persistence: Node) -> Node:
    graph = persistence.graph
    count = math.ceil(octaves)
    if count != octaves:
        stretch = graph.apply(Op.FAST_EXP2, graph.term(count) - octaves)
        stretch = graph.apply(Op.CLAMP, stretch, *_FRACTIONAL_OCTAVE_SCALES)
        noise = replace(noise, input_scale=noise.input_scale * stretch)
    ratio = 1 / persistence
    amplitude = _first_amplitude(noise.output_scale, ratio, count)
    total, scale = graph.term(0), noise.input_scale
    for k in range(count):
        total = noise.octave(*_shifted_position(noise, k, scale), total, amplitude)
        scale, amplitude = scale * 0.5, amplitude * ratio
    return total


def _first_amplitude(output_scale: Node, ratio: Node, count: int) -> Node:
    """Scales the octaves so that their variances add up to that of one."""
    apply = ratio.graph.apply
    squared = ratio * ratio
    share = (squared - 1) / (apply(Op.FAST_EXP2, apply(Op.FAST_LOG2, squared) * count) - 1)
    usual = apply(Op.EQUAL, ratio, 0).choose(
        output_scale, apply(Op.TIMES_ROOT, output_scale, share)
    )
    return apply(Op.EQUAL, ratio, 1).choose(apply(Op.OVER_ROOT, output_scale, count), usual)


def _shifted_position(noise: Noise, k: int, scale: Node) -> tuple[Node, Node]:
    """Octave k lies 17.17 k cells further along x. That sum is taken in binary64.

    The game's two kernels disagree about offsets by far more than a rounding: a chunk adds them
    to the position, and a list of points adds them after scaling, the same in every octave.
    """
    apply = scale.graph.apply
    x, y = noise.x.offset(noise.offset_x), noise.y.offset(noise.offset_y)
    fixed_scale = noise.input_scale
    if x.corner and x.index and y.corner and y.index:
        h = 0.5**k
        corner = apply(Op.OCTAVE_SHIFT, x.corner * h, k, fixed_scale)
        return (x.index * h + corner) * fixed_scale, (y.index * h + y.corner * h) * fixed_scale
    u, v = noise.x.whole * scale + noise.offset_x, noise.y.whole * scale + noise.offset_y
    return apply(Op.OCTAVE_SHIFT, u, k, 1) if k else u, v
