"""Java's and C#'s objects, structs, tuples and arrays: making, copying and changing them."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial

from samebits.ir.statements import FaultKind
from samebits.ports.languages.managed import tree
from samebits.ports.languages.managed.classes.declarations import (
    ArrayType,
    ClassTable,
    ClassType,
    FieldDeclaration,
    Foreign,
    Resolved,
    TupleType,
)
from samebits.ports.languages.managed.flow import Flow
from samebits.ports.languages.managed.scalars import arithmetic, constant, convert, known, variable
from samebits.ports.languages.managed.signatures import Key
from samebits.ports.languages.managed.translator import Place
from samebits.ports.languages.managed.values import (
    INT,
    LENGTH,
    LONG,
    NULL,
    UINT,
    ULONG,
    UNDEFINED,
    Cell,
    Choice,
    Instance,
    Kind,
    ManagedValue,
    Opaque,
    Scalar,
    describe,
)

_LONGEST_ARRAY = 1 << 20
_DEEPEST_EXAMPLE = 3


@dataclass(eq=False)
class Alias(ManagedValue):
    """What the cell of a `ref` or `out` parameter holds."""

    place: Place


def options_of(value: ManagedValue) -> Sequence[ManagedValue]:
    return value.options if isinstance(value, Choice) else (value,)


def is_struct(declared: object) -> bool:
    is_declared = isinstance(declared, ClassType) and "struct" in declared.keywords
    return is_declared or isinstance(declared, TupleType)


def struct_in(value: ManagedValue) -> Instance | None:
    """An example of the struct or tuple that the value is, if it is one."""
    first = options_of(value)[0]
    return first if isinstance(first, Instance) and is_struct(first.family) else None


class Objects:
    def __init__(self, flow: Flow, table: ClassTable) -> None:
        self.flow, self.table = flow, table

    def field_type(self, owner: ClassType, declared: FieldDeclaration) -> Resolved:
        return self.table.resolve(declared.type, owner, {})

    def field_cell(self, owner: ClassType, declared: FieldDeclaration) -> Cell:
        kind = self.field_type(owner, declared)
        is_final = bool(declared.modifiers & {"readonly", "property"})
        return self.flow.cell(self.default(kind), kind, is_final=is_final)

    def default(self, declared: Resolved) -> ManagedValue:
        if isinstance(declared, Kind):
            return constant(0, declared)
        if isinstance(declared, TupleType):
            return self.tuple([self.default(part) for part in declared.parts], declared)
        if isinstance(declared, ClassType) and is_struct(declared):
            return self.allocate(declared)
        return (
            Opaque(f"a value of the type {declared.name}")
            if isinstance(declared, Foreign)
            else NULL
        )

    def example(self, declared: Resolved | None, depth: int = 0) -> ManagedValue:
        """Any value of the type, for working out the type of code that does not run."""
        if isinstance(declared, Kind):
            return variable(declared)
        if isinstance(declared, ArrayType):
            return self.flow.array([], declared)
        if isinstance(declared, TupleType):
            return self.tuple([self.example(part) for part in declared.parts], declared)
        if not isinstance(declared, ClassType) or depth > _DEEPEST_EXAMPLE:
            return Opaque("a value of this type")
        made = self.allocate(declared)
        for cell in made.cells.values():
            cell.value = self.example(declared_type(cell), depth + 1)
        return made

    def allocate(self, declared: ClassType) -> Instance:
        """An object whose fields have their default values."""
        made = self.flow.instance(declared)
        for owner in self.table.lineage(declared):
            if owner.refusal:
                self.flow.refuse(owner.refusal)
            if "library" in owner.keywords and owner is not declared:
                self.flow.refuse(f"a subclass of {owner.name}")
            if "extends" in owner.keywords and not self.table.base(owner):
                self.flow.refuse(f"the base class of {owner.name}")
            for name, each in owner.fields.items():
                if "static" not in each.modifiers:
                    if name in made.cells:
                        self.flow.refuse("a field that hides one of its base class")
                    made.cells[name] = cell = self.field_cell(owner, each)
                    is_final = "final" in each.modifiers and isinstance(cell.value, Scalar)
                    if is_final and each.value and not self._reads_variable(each.value, owner):
                        # If it is a constant, Java has its value even before it is set.
                        cell.value = Opaque("a final field that is read before it is set")
        return made

    def _reads_variable(self, value: tree.Node, owner: ClassType) -> bool:
        """Whether an operand is a field that is not final, so that the whole is no constant."""
        if isinstance(value, tree.BinaryOperation):
            return any(self._reads_variable(each, owner) for each in (value.left, value.right))
        if not isinstance(value, tree.Name):
            return False
        lineage = self.table.lineage(owner)
        fields = (each.fields[value.name] for each in lineage if value.name in each.fields)
        found = next(fields, None)
        return found is not None and not found.modifiers & {"final", "private"}

    def tuple(self, parts: Sequence[ManagedValue], declared: TupleType) -> Instance:
        made = self.flow.instance(declared)
        made.cells = dict(enumerate(map(self.flow.cell, parts, declared.parts)))
        return made

    def array(self, declared: Resolved, lengths: Sequence[Scalar]) -> ManagedValue:
        if not lengths or not isinstance(declared, ArrayType):
            return self.default(declared)
        length = known(lengths[0])
        if length is None or not 0 <= length <= _LONGEST_ARRAY:
            self.flow.refuse("an array whose length is not a small, known number")
        if isinstance(declared.element, Kind):
            return self.flow.array([self.default(declared.element)] * int(length), declared)
        elements = [self.array(declared.element, lengths[1:]) for _ in range(int(length))]
        return self.flow.array(elements, declared)

    def held(self, owner: ManagedValue, key: Key) -> ManagedValue:
        return self.flow.each(owner, lambda each: self.flow.read(self.cell(each, key)))

    def cell(self, owner: ManagedValue, key: Key) -> Cell:
        if owner is NULL:
            self.flow.stop(FaultKind.EXCEPTION, "it uses null")
        if not isinstance(owner, Instance) or key not in owner.cells:
            self.flow.refuse(f"the member {key} of {describe(owner)}")
        return owner.cells[key]

    def copy(self, value: ManagedValue) -> ManagedValue:
        """A struct is copied wherever it is used as a value. Anything else stays itself."""
        if (pattern := struct_in(value)) is None:
            return value
        made = self.flow.instance(pattern.family)
        for key, cell in pattern.cells.items():
            part = self.copy(self.held(value, key))
            made.cells[key] = self.flow.cell(part, cell.declared, is_final=cell.is_final)
        return made

    def snapshot(self, place: Place) -> list[ManagedValue]:
        """All that a place holds, down to the fields of its structs."""
        pending, found = [place.get()], []
        while pending:
            if struct_in(value := pending.pop()):
                cells = (cell for each in options_of(value) for cell in each.held_cells())
                pending += map(self.flow.peek, cells)
            else:
                found.append(value)
        return found

    def store(self, cell: Cell, value: ManagedValue) -> None:
        """A struct is overwritten field by field, so that a reference to a field stays good."""
        if is_struct(cell.declared):
            self.overwrite(self.flow.peek(cell), value)
        else:
            self.flow.write(cell, value)

    def overwrite(self, struct: ManagedValue, value: ManagedValue) -> ManagedValue:
        def overwrite_one(target: ManagedValue) -> ManagedValue:
            assert isinstance(target, Instance)
            for key, cell in target.cells.items():
                self.store(cell, self.held(value, key))
            return UNDEFINED

        self.flow.each(struct, overwrite_one)
        return value

    def length(self, array: Instance) -> int:
        held = self.flow.read(array.cells[LENGTH])
        length = known(held) if isinstance(held, Scalar) else None
        return self.flow.refuse("an array whose length varies") if length is None else int(length)

    def checked_index(self, array: Instance, index: Scalar) -> Scalar:
        index = self.flow.computed(index)
        wide = convert(index, LONG if index.kind.type is LONG.type else INT, None)
        unsigned = convert(wide, ULONG if wide.kind is LONG else UINT, None)
        is_outside = arithmetic(">=", unsigned, self.length(array), None)
        self.flow.stop_if(is_outside, FaultKind.EXCEPTION, "an index is outside its array")
        if not self.length(array):
            self.flow.stop(FaultKind.EXCEPTION, "an index is outside its array")
        return convert(wide, INT, None)

    def element(self, array: Instance, index: Scalar) -> ManagedValue:
        index = self.checked_index(array, index)
        if index.word is not None:
            return self.flow.read(array.cells[index.word])
        cells = map(array.cells.__getitem__, range(self.length(array)))
        return self.flow.pick(index, list(map(self.flow.peek, cells)))

    def set_element(self, array: Instance, index: Scalar, value: ManagedValue) -> None:
        assert isinstance(array.family, ArrayType)
        if is_struct(array.family.element):
            self.overwrite(self.element(array, index), value)
        elif (index := self.checked_index(array, index)).word is not None:
            self.flow.write(array.cells[index.word], value)
        else:
            self.flow.store_at(index, [array.cells[at] for at in range(self.length(array))], value)

    def clone(self, array: ManagedValue) -> ManagedValue:
        def of(one: ManagedValue) -> ManagedValue:
            assert isinstance(one, Instance)
            parts = map(partial(self.held, one), range(self.length(one)))
            return self.flow.array(list(map(self.copy, parts)), one.family)

        return self.flow.each(array, of)


def declared_type(holder: Cell | Place) -> Resolved | None:
    return holder.declared if isinstance(holder.declared, Resolved) else None


def guarded(struct: ManagedValue, what: str) -> ManagedValue:
    """From now on, any change to it is refused."""
    for cell in struct.held_cells():
        cell.frozen = f"a change to {what}"
        if is_struct(cell.declared):
            guarded(cell.value, what)
    return struct
