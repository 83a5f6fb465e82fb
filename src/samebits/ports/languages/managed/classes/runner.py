"""What a class does when the code runs: its start-up, its constructors and its methods."""

from abc import abstractmethod
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from dataclasses import replace

from samebits.ports.languages.managed import tree
from samebits.ports.languages.managed.classes.declarations import (
    CONSTRUCTOR,
    ArrayType,
    ClassTable,
    ClassType,
    FieldDeclaration,
    Foreign,
    Resolved,
    Runtime,
    TupleType,
)
from samebits.ports.languages.managed.classes.natives import call_native
from samebits.ports.languages.managed.classes.objects import (
    Alias,
    Objects,
    declared_type,
    is_struct,
    options_of,
)
from samebits.ports.languages.managed.classes.operators import Operators, varying
from samebits.ports.languages.managed.classes.overloads import Match, Method, Passed, choose
from samebits.ports.languages.managed.flow import PathEnded
from samebits.ports.languages.managed.runtime_math import RuntimeMath
from samebits.ports.languages.managed.translator import Place, Translator
from samebits.ports.languages.managed.tree import Node, TypeName
from samebits.ports.languages.managed.values import (
    NULL,
    UNDEFINED,
    Cell,
    Instance,
    Kind,
    ManagedValue,
    Opaque,
    Scalar,
    describe,
    is_same,
)


class ClassRunner(Translator):
    owner: ClassType
    """The class whose code is being translated."""

    def __init__(self, math: RuntimeMath, table: ClassTable) -> None:
        super().__init__(math)
        self.table, self.is_java = table, table.runtime is Runtime.JAVA
        self.objects = Objects(self.flow, table)
        self.operators = Operators(self.flow, math, table.runtime)
        self.routine: tree.Routine | None = None
        self.variables: Mapping[str, Resolved] = {}
        self.is_typing = False
        """The code does not run, and only its type is wanted. No call is entered."""
        self._statics: dict[ClassType, dict[str, Cell]] = {}
        self._starting: list[ClassType] = []
        self._constants: dict[FieldDeclaration, Scalar | None] = {}

    @abstractmethod
    def value_as(self, node: Node, declared: Resolved | None) -> ManagedValue:
        """An expression's value, converted as it is for a variable of this type."""

    def resolved(self, name: TypeName) -> Resolved:
        return self.table.resolve(name, self.owner, self.variables)

    @contextmanager
    def within(
        self,
        owner: ClassType,
        routine: tree.Routine | None = None,
        variables: Mapping[str, Resolved] | None = None,
    ) -> Iterator[None]:
        outer = self.owner, self.routine, self.variables, self.is_typing
        self.owner, self.routine, self.variables = owner, routine, variables or {}
        self.is_typing = False
        try:
            yield
        finally:
            self.owner, self.routine, self.variables, self.is_typing = outer

    # Conversions.

    def converted(
        self, value: ManagedValue, declared: Resolved | None, *, is_cast: bool = False
    ) -> ManagedValue:
        if isinstance(value, Scalar) and isinstance(declared, Kind):
            result = self.operators.cast(value, declared)
            return result if is_cast else varying(result)
        if declared is None or isinstance(value, Opaque):
            return varying(value) if isinstance(value, Scalar) else value
        if all(self._is_a(each, declared) for each in options_of(value)):
            return value
        if isinstance(declared, Foreign):
            return Opaque(f"{describe(value)} as {declared.name}")
        return self.flow.each(value, lambda each: self._converted(each, declared, is_cast))

    def _is_a(self, value: ManagedValue, declared: Resolved) -> bool:
        family = value.family if isinstance(value, Instance) else None
        if isinstance(declared, Foreign):
            return declared.is_type_variable and (family is not None or value is NULL)
        if value is NULL:
            return not isinstance(declared, Kind) and not is_struct(declared)
        if isinstance(family, ClassType) and not is_struct(family):
            return declared in self.table.lineage(family)
        if isinstance(family, ArrayType) and isinstance(declared, ArrayType):
            element = declared.element
            return family == declared or (isinstance(element, Foreign) and element.is_type_variable)
        return family is declared

    def _converted(self, value: ManagedValue, declared: Resolved, is_cast: bool) -> ManagedValue:
        if isinstance(value, Scalar) and isinstance(declared, Kind):
            return self.converted(value, declared)
        if self._is_a(value, declared):
            return value
        is_tuple = isinstance(value, Instance) and isinstance(value.family, TupleType)
        if is_tuple and isinstance(declared, TupleType):
            parts = [
                self.converted(self.objects.held(value, at), part)
                for at, part in enumerate(declared.parts)
            ]
            return self.objects.tuple(parts, declared)
        found = self._conversions(value, declared, is_cast)
        match = choose(self.flow, self.table, found, [Passed(value)], self._fits_plainly)
        if match is None:
            self.flow.refuse(f"this conversion of {describe(value)}")
        return self.converted(self.invoke(match, None, [Passed(value)]), declared)

    def _conversions(self, value: ManagedValue, declared: Resolved, is_cast: bool) -> list[Method]:
        """C#'s conversion operators that give this type, or else a number that widens to it."""
        source = value.family if isinstance(value, Instance) else None
        names = ("operator implicit", "operator explicit") if is_cast else ("operator implicit",)
        bases = self.table.lineage(source)[1:] if isinstance(source, ClassType) else []
        if any(name in base.methods for base in bases for name in names):
            self.flow.refuse("a conversion that an object's declared type selects")
        results = {
            Method(routine, owner): self.table.resolve(routine.result, owner, {})
            for owner in dict.fromkeys((source, declared))
            if isinstance(owner, ClassType)
            for name in names
            for routine in owner.methods.get(name, ())
            if routine.result
        }
        exact = [method for method, result in results.items() if result == declared]
        numeric = [method for method, result in results.items() if isinstance(result, Kind)]
        return exact or (numeric if isinstance(declared, Kind) and len(numeric) == 1 else [])

    def _fits_plainly(self, value: ManagedValue, declared: Resolved) -> bool:
        if isinstance(value, Scalar) and isinstance(declared, Kind):
            if (
                declared.underlying
                and value.is_constant
                and not (value.kind.underlying or value.word)
            ):
                self.flow.refuse("a constant 0 that may stand for an enum")
            return self.operators.converts(value, declared)
        is_tuple = isinstance(value, Instance) and isinstance(value.family, TupleType)
        is_unknown = isinstance(value, Opaque | Foreign) or isinstance(declared, Foreign)
        return (
            is_unknown
            or self._is_a(value, declared)
            or (is_tuple and isinstance(declared, TupleType))
        )

    def fits(self, value: ManagedValue, declared: Resolved) -> bool:
        """Whether a parameter of this type may take the value. In doubt, it may."""
        first = next((each for each in options_of(value) if each is not NULL), NULL)
        if self._fits_plainly(first, declared):
            return True
        if (
            isinstance(first, Instance)
            and is_struct(first.family)
            and isinstance(declared, ClassType)
        ):
            assert isinstance(first.family, ClassType | TupleType)
            if isinstance(first.family, ClassType) and declared in self.table.lineage(first.family):
                return True
        found = self._conversions(first, declared, is_cast=False)
        return any(self._fits_plainly(first, each.types(self.table)[0]) for each in found)

    # Static fields.

    def constant(self, owner: ClassType, declared: FieldDeclaration) -> Scalar | None:
        """The field's value if the compiler works it out, so that it needs no start-up."""
        if declared not in self._constants:
            self._constants[declared] = None
            is_library = "library" in owner.keywords
            is_final = "final" in declared.modifiers and _looks_constant(declared.value)
            kind = self.objects.field_type(owner, declared)
            is_fixed = is_final or (is_library and "static" in declared.modifiers)
            if (is_fixed or "const" in declared.modifiers) and isinstance(kind, Kind):
                assert declared.value
                with self.within(owner), self.inside(None), self.flow.aside(object()):
                    self.is_typing = not is_library
                    with suppress(PathEnded):
                        value = self.operators.cast(
                            self.scalar(self.evaluate(declared.value)), kind
                        )
                        if value.is_constant or is_library:
                            self._constants[declared] = replace(
                                value, is_constant=True, unrounded=None
                            )
        return self._constants[declared]

    def static_cell(self, owner: ClassType, name: str) -> Cell:
        self.start(owner)
        if owner in self._starting[:-1]:
            self.flow.refuse("a circle of classes that need each other to start")
        return self._statics[owner][name]

    def start(self, owner: ClassType) -> None:
        """Run the class's static initializers, if they have not run."""
        if owner in self._statics:
            return
        if base := self.table.base(owner):
            self.start(base)
        fields = [each for each in owner.fields.values() if "static" in each.modifiers]
        self._starting.append(owner)
        try:
            with self.within(owner), self.inside(None), self.flow.aside(start_up=owner):
                self._statics[owner] = {f.name: self.objects.field_cell(owner, f) for f in fields}
                self._initialize(owner.static_steps, self._statics[owner])
        except PathEnded:
            self._statics.pop(owner, None)
            cause = self.flow.refusals[-1]
            self.flow.at = cause.at if isinstance(cause.at, tuple) else self.flow.at
            self.flow.stop(cause.kind, cause.reason)
        finally:
            self._starting.pop()

    def _initialize(
        self,
        steps: Sequence[FieldDeclaration | Node],
        cells: Mapping[str, Cell] | Mapping[str | int, Cell],
    ) -> None:
        for step in steps:
            if isinstance(step, Node):
                self.run_body(lambda: self.run(step))  # noqa: B023
            elif step.value is not None and "const" not in step.modifiers:
                cell = cells[step.name]
                self.objects.store(cell, self.value_as(step.value, declared_type(cell)))

    # Calls.

    def methods(self, owner: ClassType, name: str) -> list[Method]:
        """Those that the current class may call, without any that a subclass overrides."""
        found: list[Method] = []
        for each in [owner] if name == CONSTRUCTOR else self.table.lineage(owner):
            for routine in each.methods.get(name, ()):
                method = Method(routine, each)
                types = method.types(self.table)
                nearer = next(
                    (m for m in found if m.owner is not each and m.types(self.table) == types), None
                )
                if nearer and not self._overrides(nearer, method):
                    self.flow.refuse(f"{name}, which hides a method of its base class,")
                if nearer is None and self._is_visible(method):
                    found.append(method)
        return found

    def _overrides(self, nearer: Method, method: Method) -> bool:
        if method.is_static or "private" in method.routine.modifiers:
            return False
        is_virtual = "override" in nearer.routine.modifiers or "interface" in method.owner.keywords
        return self.is_java or is_virtual

    def _is_visible(self, method: Method) -> bool:
        modifiers, owner = method.routine.modifiers, method.owner
        if self.is_java:
            return "private" not in modifiers or owner.enclosing()[-1] is self.owner.enclosing()[-1]
        is_open = modifiers & {"public", "internal", "protected"} or owner.keywords & {
            "library",
            "interface",
        }
        return bool(is_open) or method.routine.at is None or owner in self.owner.enclosing()

    def chosen(self, methods: Sequence[Method], given: Sequence[Passed], name: str) -> Match:
        match = choose(self.flow, self.table, methods, given, self.fits)
        takes_objects = (Foreign in map(type, each.types(self.table)) for each in methods)
        is_generic = any(isinstance(each, Kind) for each in self.variables.values())
        if is_generic and len(methods) > 1 and any(takes_objects):
            self.flow.refuse(f"a call from a generic method of {name}, which has overloads,")
        return match or self.flow.refuse(f"{name} with these arguments")

    def dispatch(
        self, this: ManagedValue, name: str, given: Sequence[Passed], known: Match | None = None
    ) -> ManagedValue:
        """Call an object's method. `known` is the overload, if the caller's class has chosen it."""

        def call(receiver: ManagedValue, example: ManagedValue) -> ManagedValue:
            if not isinstance(example, Instance) or not isinstance(example.family, ClassType):
                if example is NULL:
                    self.refuse_static_through_null(name)
                self.objects.cell(example, name)
                self.flow.refuse(f"the method {name} of {describe(example)}")
            methods = self.methods(example.family, name)
            if known:
                types = known.method.types(self.table)
                same = [each for each in methods if each.types(self.table) == types]
                if not same or any(_is_generic(each.types(self.table)) for each in methods[1:]):
                    self.flow.refuse(f"this call of {name}")
                methods = same
            match = self.chosen(methods, given, name)
            for view in [known] if known else self._seen_as_bases(example.family, name, given):
                if not _is_same_call(view, match):
                    self.flow.refuse(f"a call of {name} that an object's declared type may change")
            return self.invoke(match, receiver, given)

        options = options_of(this)
        families = {each.family if isinstance(each, Instance) else None for each in options}
        if len(families) == 1 and None not in families:
            return call(this, options[0])
        return self.flow.each(this, lambda each: call(each, each))

    def refuse_static_through_null(self, name: str) -> None:
        """Java allows it, and finds the member by the variable's type, which is not known here."""
        for each in self.table.classes.values() if self.is_java else ():
            members = [*each.methods.get(name, ()), *filter(None, [each.fields.get(name)])]
            if any("static" in member.modifiers for member in members):
                self.flow.refuse(f"{name}, which may be static, of null")

    def _seen_as_bases(self, own: ClassType, name: str, given: Sequence[Passed]) -> Iterator[Match]:
        """What the call means for each other type that the object may be declared with."""
        for base in self.table.lineage(own)[1:]:
            if match := choose(self.flow, self.table, self.methods(base, name), given, self.fits):
                yield match

    def invoke(
        self, match: Match, this: ManagedValue | None, given: Sequence[Passed]
    ) -> ManagedValue:
        method, flow = match.method, self.flow
        routine, owner = method.routine, method.owner
        variables = {} if self.is_java else match.variables
        variables = {**(self.variables if method.scope else {}), **method.variables(), **variables}
        result = self.table.resolve(routine.result, owner, variables) if routine.result else None
        if self.is_typing:
            return self.objects.example(result)
        if routine.body is None and "library" not in owner.keywords:
            flow.refuse(f"{routine.name}, which has no body,")
        if method.is_static and "library" not in owner.keywords:
            self.start(owner)
        with self.within(owner, routine, variables):
            cells = self._parameters(match, given)
            if routine.body is None:
                assert isinstance(result, Kind)
                numbers = [self.scalar(flow.read(cell)) for cell in cells.values()]
                return varying(
                    call_native(self.operators, owner.name, routine.name, numbers, result)
                )
            if this is not None and not method.is_static:
                cells["this"] = flow.cell(this, owner)

            def body() -> ManagedValue:
                with self.inside(method.scope) as scope:
                    scope.cells = cells
                    if routine.name == CONSTRUCTOR and this is not None:
                        return self._run_constructor(this, routine.body or [])
                    return self.run_all(routine.body or [])

            return self.run_body(body)

    def _parameters(self, match: Match, given: Sequence[Passed]) -> dict[str, Cell]:
        formals, cells = match.method.routine.formals, {}
        for position, formal in enumerate(formals):
            assert isinstance(formal.target, tree.Name) and formal.type
            declared = self.resolved(formal.type)
            own = [each for each, at in zip(given, match.positions, strict=True) if at == position]
            value: ManagedValue
            if match.is_spread and formal is formals[-1] and isinstance(declared, ArrayType):
                value = self.flow.array(
                    [self.converted(e.value, declared.element) for e in own], declared
                )
            elif not own:
                assert formal.default
                with self.inside(match.method.scope):
                    value = self.value_as(formal.default, declared)
            elif own[0].place:
                value = Alias(own[0].place)
            elif "in" in formal.modifiers and own[0].origin and own[0].origin.declared == declared:
                value = Alias(self._read_only(own[0].origin, own[0].value))
            else:
                value = self.converted(own[0].value, declared)
            is_final = "in" in formal.modifiers
            cells[formal.target.name] = self.flow.cell(value, declared, is_final=is_final)
        return cells

    def _read_only(self, place: Place, given: ManagedValue) -> Place:
        """An `in` parameter, which one compiler makes a reference and another a copy."""
        before = self.objects.snapshot(place)

        def get() -> ManagedValue:
            now = self.objects.snapshot(place)
            if len(now) != len(before) or not all(map(is_same, now, before)):
                self.flow.refuse("an `in` parameter that changes during the call")
            return self.objects.copy(given)

        return place._replace(get=get)

    # Constructors.

    def create(
        self, declared: ClassType, given: Sequence[Passed], made: Instance | None = None
    ) -> ManagedValue:
        if self.is_typing:
            return self.objects.example(declared)
        self.start(declared)
        made = made or self.objects.allocate(declared)
        self._construct(declared, made, given)
        return made

    def _construct(self, declared: ClassType, this: ManagedValue, given: Sequence[Passed]) -> None:
        constructors = self.methods(declared, CONSTRUCTOR)
        if is_struct(declared) and not given and all(m.routine.formals for m in constructors):
            return
        if CONSTRUCTOR not in declared.methods:
            constructors = [Method(tree.Routine(None, CONSTRUCTOR, [], []), declared)]
        self.invoke(self.chosen(constructors, given, f"new {declared.name}"), this, given)

    @abstractmethod
    def passed(self, arguments: Sequence[Node]) -> list[Passed]: ...

    def _run_constructor(self, this: ManagedValue, body: Sequence[Node]) -> ManagedValue:
        """C# sets its own fields before the base class's constructor runs, and Java after."""
        first = body[0] if body else None
        callee = first.callee if isinstance(first, tree.Invocation) else None
        called = callee.name if isinstance(callee, tree.Name) else ""
        arguments: Sequence[Node] = []
        if isinstance(first, tree.Invocation) and called in ("this", "super"):
            arguments, body = first.arguments, body[1:]
        if called == "this":
            self._construct(self.owner, this, self.passed(arguments))
            return self.run_all(body)
        if not self.is_java:
            self._set_fields(this)
        if base := self.table.base(self.owner):
            self._construct(base, this, self.passed(arguments))
        elif arguments:
            self.flow.refuse(f"the base class of {self.owner.name}")
        if self.is_java:
            self._set_fields(this)
        self.run_all(body)
        return UNDEFINED

    def _set_fields(self, this: ManagedValue) -> None:
        assert isinstance(this, Instance)
        with self.inside(None) as scope:
            scope.cells["this"] = self.flow.cell(this, self.owner)
            self._initialize(self.owner.instance_steps, this.cells)


def _is_same_call(a: Match, b: Match) -> bool:
    """The overload, the names of parameters and their defaults all come from the declared type."""
    has_same_defaults = not a.omitted or a.method.routine is b.method.routine
    return a.types == b.types and a.positions == b.positions and has_same_defaults


def _is_generic(types: Sequence[Resolved]) -> bool:
    return any(isinstance(each, Foreign) and each.is_type_variable for each in types)


def _looks_constant(node: Node | None) -> bool:
    match node:
        case tree.Unary() | tree.Cast():
            return _looks_constant(node.operand)
        case tree.BinaryOperation():
            return _looks_constant(node.left) and _looks_constant(node.right)
        case tree.Conditional():
            return all(map(_looks_constant, (node.condition, node.chosen, node.otherwise)))
        case tree.Member():
            return _looks_constant(node.owner)
    return isinstance(node, tree.Literal | tree.Name)
