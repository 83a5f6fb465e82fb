"""The part of a QVM's data that lifted code names, so that it runs without the .qvm file."""

from collections.abc import Iterable

from samebits.qvm.image import Image
from samebits.qvm.lift.form.expressions import (
    CELL_BYTES,
    Const,
    Element,
    Expr,
    Field,
    Load,
    Named,
    Operation,
    Routine,
    parts,
)
from samebits.qvm.lift.form.statements import Assign, Definition
from samebits.qvm.opcodes import Op, signed


def initialiser(image: Image, nodes: Iterable[Expr]) -> Definition | None:
    """Stores the starting value of each scalar that the code reads at a fixed address."""
    scalars: dict[tuple[int, int], Load] = {}
    for node in nodes:
        if isinstance(node, Load) and (address := _fixed(node.address)) is not None:
            scalars.setdefault((address, CELL_BYTES[node.cell]), node)
    stores = []
    for (address, size), load in sorted(scalars.items()):
        content = image.data[address : address + size] if address >= 0 else b""
        if word := int.from_bytes(content, "little", signed=load.cell.startswith("i")):
            stores.append(Assign(load, Const(signed(word), load.cell == "f32")))
    comment = "The starting values of the variables that the code reads by name."
    return Definition(Routine("initialise"), tuple(stores), [comment]) if stores else None


def _fixed(address: Expr) -> int | None:
    match address:
        case Const(word) | Named(_, word):
            return word
        case Field(base, _, member):
            start = _fixed(base)
            return None if start is None else start + member.offset
        case Element() | Operation(Op.ADD):
            start, step = map(_fixed, parts(address))
            stride = address.type.size if isinstance(address, Element) else 1
            return None if start is None or step is None else start + stride * step
    return None
