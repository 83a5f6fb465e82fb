"""The part of a QVM's data that lifted code names, so that it runs without the .qvm file."""

from collections.abc import Iterable

from samebits.decompile.expressions import Access, ElementOf, MemberOf, Named, Routine
from samebits.decompile.statements import Assignment, Definition
from samebits.ir.build import constant
from samebits.ir.expressions import Const, Expr, Operation
from samebits.ir.operators import Operator
from samebits.qvm.image import Image


def initialiser(image: Image, nodes: Iterable[Expr]) -> Definition | None:
    """Stores the starting value of each scalar that the code reads at a fixed address."""
    scalars: dict[tuple[int, int], Access] = {}
    for node in nodes:
        if isinstance(node, Access) and (address := _fixed(node.address)) is not None:
            scalars.setdefault((address, node.cell.size), node)
    stores = []
    for (address, size), load in sorted(scalars.items()):
        content = image.data[address : address + size] if address >= 0 else b""
        if value := int.from_bytes(content, "little", signed=not load.cell.is_unsigned):
            stores.append(Assignment(load, constant(value, load.type)))
    comment = "The starting values of the variables that the code reads by name."
    return Definition(Routine("initialise"), tuple(stores), [comment]) if stores else None


def _fixed(address: Expr) -> int | None:
    match address:
        case (Const() as value) | Named(_, value):
            return value.signed
        case MemberOf(base, _, member):
            start = _fixed(base)
            return None if start is None else start + member.offset
        case ElementOf() | Operation(Operator.ADD):
            start, step = map(_fixed, address.parts)
            stride = address.layout.size if isinstance(address, ElementOf) else 1
            return None if start is None or step is None else start + stride * step
    return None
