"""The globals that the movement only reads, as constants with the values in the QVM's data."""

from samebits.decompile.expressions import Named
from samebits.decompile.layouts import VEC3, ArrayOf, DataType, Member, Pointer, Struct, cell_of
from samebits.decompile.names import Namespace
from samebits.decompile.objects.nodes import Aggregate, Table, Text
from samebits.ir.build import constant
from samebits.ir.expressions import Const, Expr
from samebits.ir.types import I32


class Constants:
    def __init__(self, data: bytes, namespace: Namespace) -> None:
        self._data, self._namespace = data, namespace
        self._made: dict[Member, Expr] = {}

    @property
    def numbers(self) -> list[Named]:
        return [each for each in self._in_order() if isinstance(each, Named)]

    @property
    def tables(self) -> list[Table]:
        return [each for each in self._in_order() if isinstance(each, Table)]

    def _in_order(self) -> list[Expr]:
        return [self._made[each] for each in sorted(self._made, key=lambda member: member.offset)]

    def value_of(self, member: Member) -> Expr:
        if member not in self._made:
            value = self._value(member.type, member.offset)
            if isinstance(value, Const):
                value = Named(self._namespace.claim(member.name.upper()), value)
            elif member.type == VEC3 and not any(self._bytes(member.offset, VEC3.size)):
                value = Aggregate(VEC3)
            else:
                value = Table(self._namespace.claim(member.name.upper()), member.type, value)
            self._made[member] = value
        return self._made[member]

    def _bytes(self, address: int, size: int) -> bytes:
        return self._data[address : address + size]

    def _value(self, layout: DataType, address: int) -> Expr:
        if isinstance(layout, Struct):
            members = layout.members.values()
            return Aggregate(
                layout, tuple(self._value(m.type, address + m.offset) for m in members)
            )
        if isinstance(layout, ArrayOf):
            starts = range(address, address + layout.size, layout.element.size)
            return Aggregate(layout, tuple(self._value(layout.element, at) for at in starts))
        cell = cell_of(layout)
        word = int.from_bytes(
            self._bytes(address, cell.size), "little", signed=not cell.is_unsigned
        )
        if isinstance(layout, Pointer):
            text = self._data[word:].partition(b"\0")[0].decode("latin-1")
            printable = "".join(each if " " <= each <= "~" else "?" for each in text)
            return Text(printable if word else None)
        return Const(constant(word, I32).word, cell.value_type)
