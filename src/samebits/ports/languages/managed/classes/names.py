"""What a name, a member or an element refers to in Java and C#, and calling it."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import partial

from samebits.ir.expressions import Const
from samebits.ports.languages.managed import tree
from samebits.ports.languages.managed.classes.declarations import (
    CONSTRUCTOR,
    INDEXER,
    ArrayType,
    ClassType,
    Foreign,
    TupleType,
)
from samebits.ports.languages.managed.classes.objects import (
    Alias,
    declared_type,
    guarded,
    is_struct,
    options_of,
)
from samebits.ports.languages.managed.classes.overloads import Method, Passed
from samebits.ports.languages.managed.classes.runner import ClassRunner
from samebits.ports.languages.managed.scalars import known
from samebits.ports.languages.managed.signatures import Key
from samebits.ports.languages.managed.translator import Place
from samebits.ports.languages.managed.tree import Node
from samebits.ports.languages.managed.values import (
    INT,
    LENGTH,
    NULL,
    UNDEFINED,
    Cell,
    Instance,
    ManagedValue,
    Opaque,
    Scalar,
    Text,
    describe,
)

COMPUTED_STRING = Text("a computed string")
_PRINTS = frozenset(
    f"{stream}.{verb}"
    for streams, verbs in (
        (("System.out", "System.err"), ("print", "println", "printf")),
        (("Console", "System.Console", "Console.Error"), ("Write", "WriteLine")),
    )
    for stream in streams
    for verb in verbs
)


class NameResolver(ClassRunner):
    _last_read: Place | None = None

    def place(self, node: Node) -> Place:
        """An expression that cannot be assigned to is a place that can only be read."""
        match node:
            case tree.Name():
                self.mark(node)
                return self._named(node.name)
            case tree.Member():
                owner = self._owner_of(node)
                self.mark(node)
                return self.member(owner, node.name)
            case tree.Index():
                owner = self.receiver(node.owner)
                given = self.passed(node.indices)
                self.mark(node)
                return self._element(owner, given)
            case tree.Declaration():
                self.declare(node)
                return self.place(node.target)
        return self._fixed(self.evaluate(node))

    def receiver(self, node: Node) -> ManagedValue:
        """The very struct that an expression names, and no copy, since it may be changed."""
        return self.place(node).get()

    def _fixed(self, value: ManagedValue) -> Place:
        return Place(
            lambda: value, lambda _: self.flow.refuse(f"an assignment to {describe(value)}")
        )

    def place_of(self, cell: Cell) -> Place:
        if isinstance(cell.value, Alias):
            return cell.value.place
        return Place(partial(self._read, cell), partial(self._write, cell), cell.declared)

    def _read(self, cell: Cell) -> ManagedValue:
        value = self.flow.read(cell)
        if not cell.is_final or not is_struct(cell.declared):
            return value
        # C# works on a copy of a struct that is read-only, except while its owner is being made.
        if self.routine is None or self.routine.name == CONSTRUCTOR:
            return guarded(self.objects.copy(value), "a read-only struct while its owner is made")
        return self.objects.copy(value)

    def _write(self, cell: Cell, value: ManagedValue) -> ManagedValue:
        if cell.declared is None and isinstance(value, Scalar):
            # `out var x` has the type of what it is first given.
            cell.declared = value.kind
        value = self.flow.named(self.converted(value, declared_type(cell)))
        if not self.is_typing:
            self.objects.store(cell, value)
        return value

    def _classes_in_sight(self, name: str) -> Iterator[ClassType]:
        """Nearest first. An import of this one member comes before an import of all."""
        yield from self.owner.enclosing()
        for wanted in (name, None):
            paths = (path for path, member in self.owner.imports.statics if member == wanted)
            for path in paths:
                if imported := self.table.find(path, self.owner):
                    yield imported
                elif wanted:
                    self.flow.refuse(f"{path}.{name}")

    def _declarer(self, declared: ClassType, name: str) -> ClassType | None:
        """The class in which a field or a property is declared."""
        for each in self.table.lineage(declared):
            if name in each.fields or {f"get {name}", f"set {name}"} & each.methods.keys():
                return each
        return None

    def _this(self, declared: ClassType) -> ManagedValue:
        cell = self.scope.find("this")
        if cell is None or declared is not self.owner:
            self.flow.refuse("an outer object")
        return self.flow.read(cell)

    def _named(self, name: str) -> Place:
        if cell := self.scope.find(name):
            return self.place_of(cell)
        for seen in self._classes_in_sight(name):
            if declarer := self._declarer(seen, name):
                if declarer is not seen and self._is_out_of_sight(declarer, seen, name):
                    continue
                is_own = not self._is_static(declarer, name)
                if (
                    is_own
                    and self.is_java
                    and (value := self.constant(declarer, declarer.fields[name]))
                ):
                    return self._fixed(value)
                return self.member(self._this(seen) if is_own else declarer, name)
        if name == "_" and not self.is_java:
            return Place(lambda: UNDEFINED, lambda value: value)
        spelling = self.owner.imports.aliases.get(name, name)
        return self._fixed(self.table.find(name, self.owner) or Foreign(spelling))

    def _modifiers(self, declarer: ClassType, name: str) -> frozenset[str]:
        if name in declarer.fields:
            return declarer.fields[name].modifiers
        accessor = declarer.methods.get(f"get {name}") or declarer.methods[f"set {name}"]
        return accessor[0].modifiers

    def _is_static(self, declarer: ClassType, name: str) -> bool:
        return "static" in self._modifiers(declarer, name)

    def _is_out_of_sight(self, base: ClassType, heir: ClassType, name: str) -> bool:
        """A base class's private member does not hide an outer class's of the same name."""
        is_inherited = self.table.is_inherited(self._modifiers(base, name), base, heir)
        return not is_inherited and (self.is_java or base not in self.owner.enclosing())

    def _owner_of(self, node: tree.Member) -> ManagedValue:
        # In C#, `Color.Red` means the type even where a member of that type is also named `Color`.
        if isinstance(node.owner, tree.Name) and not self.is_java:
            found = self.table.find(node.owner.name, self.owner)
            if found and found.enum_kind and node.name in found.fields:
                return found
        return self.receiver(node.owner)

    def member(self, owner: ManagedValue, name: str) -> Place:
        if isinstance(owner, Foreign):
            path = f"{owner.name}.{name}"
            return self._fixed(self.table.find(path, self.owner) or Foreign(path))
        if isinstance(owner, ClassType):
            return self._static_member(owner, name)
        example = next((each for each in options_of(owner) if each is not NULL), NULL)
        family = example.family if isinstance(example, Instance) else None
        key: Key = name
        if example is NULL:
            self.refuse_static_through_null(name)
        if (
            isinstance(family, ArrayType)
            and name in ("length", "Length", LENGTH)
            and not family.is_grid
        ):
            for each in options_of(owner):
                self.wishes.ask(each, LENGTH)
            return self._fixed(
                self.objects.example(INT) if self.is_typing else self.objects.held(owner, LENGTH)
            )
        if isinstance(family, TupleType):
            names = [f"Item{at + 1}" for at in range(len(family.parts))]
            key = next(
                (
                    at
                    for at, pair in enumerate(zip(names, family.labels, strict=True))
                    if name in pair
                ),
                name,
            )
        if isinstance(family, ClassType) and (declarer := self._declarer(family, name)):
            if self._declarer_above(declarer, name):
                self.flow.refuse(f"{name}, which hides a member of its base class,")
            if self._is_static(declarer, name):
                self.flow.refuse(f"the static member {name}, named through an object,")
            if name not in declarer.fields:
                return self._property(owner, name, [])
        if name == LENGTH:
            self.flow.refuse("a loop over this kind of collection")
        is_there = isinstance(example, Instance) and key in example.cells
        declared = (
            example.cells[key].declared if isinstance(example, Instance) and is_there else None
        )

        def get() -> ManagedValue:
            return self.flow.each(owner, lambda each: self._read(self.objects.cell(each, key)))

        def put(value: ManagedValue) -> ManagedValue:
            return self.flow.each(
                owner, lambda each: self._write(self.objects.cell(each, key), value)
            )

        return Place(get, put, declared)

    def _declarer_above(self, declarer: ClassType, name: str) -> bool:
        """Whether a field hides, or is hidden by, a member of the same name."""
        base = self.table.base(declarer)
        above = base and self._declarer(base, name)
        return bool(above and (name in above.fields or name in declarer.fields))

    def _static_member(self, owner: ClassType, name: str) -> Place:
        declarer = self._declarer(owner, name)
        if declarer is None:
            nested = self.table.nested(owner, name)
            return self._fixed(nested or self.flow.refuse(f"{owner.name}.{name}"))
        if name not in declarer.fields:
            return self._property(declarer, name, [])
        declared = declarer.fields[name]
        if value := self.constant(declarer, declared):
            if "library" in declarer.keywords and value.word is not None:
                value = replace(
                    value, expr=Const(value.word, value.kind.type, self.flow.at), size=1
                )
            if self.owner.enum_kind and value.kind.underlying:
                # Among an enum's own values, each is a plain number.
                value = self.operators.cast(value, value.kind.underlying)
            return self._fixed(value)
        if "const" in declared.modifiers:
            return self._fixed(Opaque(f"the constant {name}"))
        if self.is_typing:
            return self._fixed(self.objects.example(self.objects.field_type(declarer, declared)))
        return self.place_of(self.static_cell(declarer, name))

    def _property(self, owner: ManagedValue, name: str, given: Sequence[Passed]) -> Place:
        def get() -> ManagedValue:
            return self.call_member(owner, f"get {name}", given)

        def put(value: ManagedValue) -> ManagedValue:
            # `x.P += 1` narrows as a cast does, and the assignment's value has the property's type.
            with self.flow.aside(self.flow.start_up):
                was_typing, self.is_typing = self.is_typing, True
                try:
                    example = get()
                finally:
                    self.is_typing = was_typing
            value = self.converted(value, example.kind if isinstance(example, Scalar) else None)
            self.call_member(owner, f"set {name}", [*given, Passed(value)])
            return value

        return Place(get, put)

    def _element(self, owner: ManagedValue, given: Sequence[Passed]) -> Place:
        example = next((each for each in options_of(owner) if each is not NULL), NULL)
        family = example.family if isinstance(example, Instance) else None
        if not isinstance(family, ArrayType):
            return self._property(owner, INDEXER, given)
        if len(given) > 1:
            return self._element(self._element(owner, given[:1]).get(), given[1:])
        index = self.scalar(given[0].value)
        index = self.flow.computed(self.operators.cast(index, self.operators.promotion(index)))
        if self.is_typing:
            return Place(partial(self.objects.example, family.element), lambda value: value)

        def array(each: ManagedValue) -> Instance:
            self.objects.cell(each, LENGTH)
            assert isinstance(each, Instance)
            position = known(index)
            self.wishes.ask(each, LENGTH if position is None else int(position))
            return each

        def put_in(value: ManagedValue, each: ManagedValue) -> ManagedValue:
            target = array(each)
            assert isinstance(target.family, ArrayType)
            value = self.flow.named(self.converted(value, target.family.element))
            self.objects.set_element(target, index, value)
            return value

        def get() -> ManagedValue:
            return self.flow.each(owner, lambda each: self.objects.element(array(each), index))

        return Place(
            get, lambda value: self.flow.each(owner, partial(put_in, value)), family.element
        )

    # Calls.

    def passed(self, arguments: Sequence[Node]) -> list[Passed]:
        given = []
        for node in arguments:
            if not isinstance(node, tree.Argument):
                given.append(self._by_value(node, None))
            elif not node.is_reference:
                given.append(self._by_value(node.value, node.name))
            else:
                place = self.place(node.value)
                if isinstance(node.value, tree.Index):
                    place.get()  # A bad index throws now.
                given.append(Passed(UNDEFINED, node.name, place))
        return given

    def _by_value(self, node: Node, name: str | None) -> Passed:
        value = self.evaluate(node)
        is_variable = isinstance(node, tree.Name | tree.Member | tree.Index)
        return Passed(value, name, origin=self._last_read if is_variable else None)

    def value_at(self, node: Node) -> ManagedValue:
        place = self.place(node)
        value, self._last_read = self.objects.copy(place.get()), place
        return value

    def invocation(self, node: tree.Invocation) -> ManagedValue:
        callee = node.callee
        if isinstance(callee, tree.Name):
            given = self.passed(node.arguments)
            self.mark(node)
            return self._call_name(callee.name, given)
        if not isinstance(callee, tree.Member):
            self.evaluate(callee)
            self.flow.refuse("a call of a delegate")
        is_super = isinstance(callee.owner, tree.Name) and callee.owner.name == "super"
        owner = self._this(self.owner) if is_super else self.receiver(callee.owner)
        given = self.passed(node.arguments)
        self.mark(node)
        if not is_super:
            return self.call_member(owner, callee.name, given)
        base = self.table.base(self.owner)
        methods = self.methods(base, callee.name) if base else []
        return self.invoke(self.chosen(methods, given, callee.name), owner, given)

    def _call_name(self, name: str, given: Sequence[Passed]) -> ManagedValue:
        if not self.is_java and (cell := self.scope.find(name)):
            if not isinstance(local := self.flow.read(cell), Method):
                self.flow.refuse("a call of a delegate")
            return self.invoke(self.chosen([local], given, name), None, given)
        groups = [(seen, self._inherited(seen, name)) for seen in self._classes_in_sight(name)]
        groups = [(seen, methods) for seen, methods in groups if methods]
        if not groups:
            self.flow.refuse(f"the method {name}")
        seen, methods = groups[0]
        if seen not in self.owner.enclosing():
            methods = [method for _, imported in groups for method in imported]
            for path, member in self.owner.imports.statics:
                if member is None and not self.table.find(path, self.owner):
                    self.flow.refuse(f"{name}, which {path} may have too,")
        match = self.chosen(methods, given, name)
        if match.method.is_static:
            return self.invoke(match, None, given)
        if "private" in match.method.routine.modifiers:
            return self.invoke(match, self._this(seen), given)
        return self.dispatch(self._this(seen), name, given, match)

    def _inherited(self, seen: ClassType, name: str) -> list[Method]:
        """In Java, a subclass does not have its base's private methods, even in the same file."""
        return [
            each
            for each in self.methods(seen, name)
            if not self.is_java or each.owner is seen or "private" not in each.routine.modifiers
        ]

    def call_member(self, owner: ManagedValue, name: str, given: Sequence[Passed]) -> ManagedValue:
        if isinstance(owner, ClassType):
            spelling = f"{owner.name}.{name}"
            return self.invoke(self.chosen(self.methods(owner, name), given, spelling), None, given)
        if isinstance(owner, Foreign):
            return self.foreign(f"{owner.name}.{name}", given)
        example = options_of(owner)[0]
        family = example.family if isinstance(example, Instance) else None
        if isinstance(family, ArrayType) and name == "clone" and not self.is_typing:
            self.wishes.ask(owner, LENGTH)
            return self.objects.clone(owner)
        is_own = isinstance(family, ClassType) and self.methods(family, name)
        if is_own and isinstance(family, ClassType) and self._extensions(name):
            bases = self.table.lineage(family)[1:]
            if not all(self.methods(base, name) for base in bases):
                self.flow.refuse(f"a call of {name} that an object's declared type may change")
        if not is_own and (extensions := self._extensions(name)) and not isinstance(owner, Scalar):
            given = [Passed(self.objects.copy(owner)), *given]
            return self.invoke(self.chosen(extensions, given, name), None, given)
        if isinstance(owner, Scalar) and (extensions := self._extensions(name)):
            # An extension takes no numeric conversion of its receiver.
            exact = [each for each in extensions if each.types(self.table)[0] is owner.kind]
            given = [Passed(owner), *given]
            return self.invoke(self.chosen(exact, given, name), None, given)
        return self.dispatch(owner, name, given)

    def _extensions(self, name: str) -> list[Method]:
        if name in (
            "Equals",
            "GetHashCode",
            "CompareTo",
            "ToString",
            "GetLength",
            "Clone",
            "CopyTo",
        ):
            return []
        return [
            Method(routine, each)
            for each in self.table.classes.values()
            for routine in each.methods.get(name, ())
            if routine.formals and "this" in routine.formals[0].modifiers
            if self.table.find(each.name, self.owner) is each
        ]

    def foreign(self, name: str, given: Sequence[Passed]) -> ManagedValue:
        """A call into a library. Given only numbers and strings, it cannot change the port."""
        is_plain = all(isinstance(each.value, Scalar | Text | Foreign) for each in given)
        if not is_plain or not (name in _PRINTS or self.flow.start_up):
            self.flow.refuse(name)
        if name in _PRINTS and (len(given) > 1 or name.endswith("printf")):
            self.flow.refuse(f"{name} with a format, which may throw,")
        return Opaque(name)
