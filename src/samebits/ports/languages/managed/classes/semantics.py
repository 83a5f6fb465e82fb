"""What the expressions and variables of Java and C# mean."""

from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import partial

from samebits.ports.languages.managed import tree
from samebits.ports.languages.managed.classes.declarations import (
    ArrayType,
    ClassType,
    Foreign,
    Resolved,
    TupleType,
)
from samebits.ports.languages.managed.classes.java_reader import ORDINAL
from samebits.ports.languages.managed.classes.names import COMPUTED_STRING, NameResolver
from samebits.ports.languages.managed.classes.objects import (
    declared_type,
    guarded,
    is_struct,
    options_of,
    struct_in,
)
from samebits.ports.languages.managed.classes.operators import varying
from samebits.ports.languages.managed.classes.overloads import Method, Passed, choose
from samebits.ports.languages.managed.fills import fill_at_once
from samebits.ports.languages.managed.flow import PathEnded
from samebits.ports.languages.managed.scalars import (
    FALSE,
    TRUE,
    constant,
    negation,
    truth,
)
from samebits.ports.languages.managed.tree import Node
from samebits.ports.languages.managed.values import (
    BOOLEAN,
    INT,
    NULL,
    Instance,
    Kind,
    ManagedValue,
    Opaque,
    Scalar,
    Text,
    describe,
)


class ClassSemantics(NameResolver):
    # Expressions.

    def own_expression(self, node: Node) -> ManagedValue:
        flow = self.flow
        match node:
            case tree.Name() | tree.Member() | tree.Index():
                return self.value_at(node)
            case tree.Invocation():
                return self.objects.copy(self.invocation(node))
            case tree.Unary():
                operand = self.evaluate(node.operand)
                self.mark(node)
                if isinstance(operand, Scalar):
                    return self.operators.unary(node.symbol, operand)
                return self._user_operator(node.symbol, operand) or flow.refuse(
                    f"this {node.symbol}"
                )
            case tree.BinaryOperation(symbol="&&" | "||"):
                return self._short_circuit(node)
            case tree.Conditional():
                return self._conditional(node)
            case tree.Cast():
                operand = self.evaluate(node.operand)
                self.mark(node)
                return self.converted(operand, self.resolved(node.type), is_cast=True)
            case tree.TupleLiteral():
                parts = [self.converted(self.evaluate(each), None) for each in node.elements]
                return self.objects.tuple(
                    parts, TupleType(tuple(map(_type_of, parts)), node.labels)
                )
            case tree.ArrayCreation():
                lengths = [self.scalar(self.evaluate(each)) for each in node.lengths]
                declared = self.resolved(node.type)
                return self.objects.array(
                    declared, [constant(0, INT)] if self.is_typing else lengths
                )
            case tree.ArrayLiteral() | tree.Creation() | tree.DefaultValue():
                return self._made(node, None)
        flow.refuse("this construct")

    def value_as(self, node: Node, declared: Resolved | None) -> ManagedValue:
        at = self.flow.at
        if isinstance(node, tree.ArrayLiteral | tree.Creation | tree.DefaultValue):
            self.mark(node)
            value = self._made(node, declared)
        else:
            value = self.evaluate(node)
        self.flow.at = at or node.at
        return self.converted(value, declared)

    def _made(
        self, node: tree.ArrayLiteral | tree.Creation | tree.DefaultValue, wanted: Resolved | None
    ) -> ManagedValue:
        """An expression that may take its type from where it stands."""
        named = node.made if isinstance(node, tree.Creation) else node.type
        declared = self.resolved(named) if isinstance(named, tree.TypeName) else wanted
        if declared is None:
            self.flow.refuse("an expression that takes its type from this place")
        if isinstance(node, tree.DefaultValue):
            default = self.objects.default(declared)
            return replace(default, is_constant=True) if isinstance(default, Scalar) else default
        if isinstance(node, tree.Creation):
            return self._creation(node, declared)
        nodes = [each for each in node.elements if each]
        if isinstance(declared, ArrayType):
            return self.flow.array(
                [self.value_as(each, declared.element) for each in nodes], declared
            )
        elements = [self.evaluate(each) for each in nodes]
        types = set(map(_type_of, elements))
        if declared != Foreign("var") or len(types) != 1:
            self.flow.refuse("an array whose elements differ in type")
        return self.flow.array(
            [self.converted(each, None) for each in elements], ArrayType(types.pop())
        )

    def _creation(self, node: tree.Creation, declared: Resolved) -> ManagedValue:
        given = self.passed(node.arguments)
        self.mark(node)
        if isinstance(declared, Foreign) and not node.members:
            return self.foreign(f"new {declared.name}", given)
        if not isinstance(declared, ClassType):
            self.flow.refuse("`new` of this type")
        if is_struct(declared) and any(each.place for each in given):
            # Mono's compiler builds it in the variable that it goes to, which may be that one.
            self.flow.refuse("a reference that is given to a struct's constructor")
        members, made = node.members, self.objects.allocate(declared)
        if members and members[0][0] == ORDINAL:
            made.cells[ORDINAL].value, members = self.evaluate(members[0][1]), []
        created = self.create(declared, given, made)
        for name, value in members:
            place = self.member(created, name)
            if isinstance(value, tree.ArrayLiteral) and value.type is None:
                self.flow.refuse("a nested initializer")
            place.set(self.value_as(value, declared_type(place)))
        return created

    def truth(self, value: ManagedValue) -> Scalar:
        return self.scalar(self.converted(value, BOOLEAN, is_cast=isinstance(value, Scalar)))

    def _short_circuit(self, node: tree.BinaryOperation) -> ManagedValue:
        left = self.scalar(self.evaluate(node.left))
        self.mark(node)
        right = partial(self.condition, node.right)
        arms: list[Callable[[], ManagedValue]]
        arms = [right, lambda: FALSE] if node.symbol == "&&" else [lambda: TRUE, right]
        if not left.is_constant:
            return varying(self.scalar(self.flow.branch(left, arms)))
        is_skipped = bool(left.word) == (node.symbol == "||")
        other = self._typed(node.right) if is_skipped else right()
        is_constant = isinstance(other, Scalar) and other.is_constant
        return replace(left if is_skipped else self.scalar(other or NULL), is_constant=is_constant)

    def _typed(self, node: Node) -> ManagedValue | None:
        """A value of the expression's type, without running it. None if that is unknown."""
        if isinstance(node, tree.Throw):
            return NULL
        flow, was_typing, self.is_typing = self.flow, self.is_typing, True
        refusals = list(flow.refusals)
        try:
            with suppress(PathEnded), flow.aside(flow.start_up):
                return self.evaluate(node)
        finally:
            self.is_typing, flow.refusals = was_typing, refusals
        return None

    def _conditional(self, node: tree.Conditional) -> ManagedValue:
        """Its type comes from both arms, even from one that never runs."""
        condition, nodes = self.condition(node.condition), (node.chosen, node.otherwise)
        values: dict[Node, ManagedValue | None] = {}

        def arm(each: Node) -> Callable[[], ManagedValue]:
            def run() -> ManagedValue:
                value = values[each] = self.evaluate(each)
                return value

            return run

        def adapt(value: ManagedValue) -> ManagedValue:
            both = [values[each] if each in values else self._typed(each) for each in nodes]
            self.mark(node)
            if any(isinstance(each, tree.Throw) for each in nodes):
                return self.converted(value, None)
            a, b = both
            if isinstance(a, Scalar) and isinstance(b, Scalar):
                result = self.operators.as_arm(self.scalar(value), a, b)
                return (
                    result
                    if condition.is_constant and a.is_constant and b.is_constant
                    else varying(result)
                )
            structs = {
                None if s is None else s.family for each in both if each for s in [struct_in(each)]
            }
            if any(isinstance(each, Scalar) for each in both) or len(structs) > 1:
                self.flow.refuse("a choice between values of these types")
            return value

        self.mark(node)
        return self.objects.copy(self.flow.branch(condition, list(map(arm, nodes)), adapt))

    def binary(self, symbol: str, left: ManagedValue, right: ManagedValue) -> ManagedValue:
        flow = self.flow
        if isinstance(left, Scalar) and isinstance(right, Scalar):
            return self.operators.binary(symbol, left, right)
        if result := self._user_operator(symbol, left, right):
            return result
        if symbol == "+" and all(isinstance(each, Scalar | Text) for each in (left, right)):
            return COMPUTED_STRING
        if symbol not in ("==", "!="):
            odd = right if isinstance(left, Scalar) else left
            flow.refuse(f"{symbol} of {describe(odd)}")
        is_same = self.scalar(
            flow.each(left, lambda a: flow.each(right, partial(self._identity, a)))
        )
        return is_same if symbol == "==" else negation(is_same, flow.at)

    def _identity(self, a: ManagedValue, b: ManagedValue) -> ManagedValue:
        classes = (each for each in self.table.classes.values() if not is_struct(each))
        if a is b is NULL and any("operator ==" in each.methods for each in classes):
            self.flow.refuse("an operator that the declared type of null selects")
        for each in (a, b):
            family = each.family if isinstance(each, Instance) else None
            by_value = is_struct(family) or (
                isinstance(family, ClassType) and "record" in family.keywords and not self.is_java
            )
            is_copy = isinstance(each, Instance) and each.is_copy and NULL not in (a, b)
            if each is not NULL and (family is None or by_value or is_copy):
                self.flow.refuse(f"comparing {describe(each)} of this kind")
        return truth(a is b)

    def _user_operator(self, symbol: str, *operands: ManagedValue) -> ManagedValue | None:
        families = [
            each.family
            for value in operands
            for each in options_of(value)
            if isinstance(each, Instance)
        ]
        found = {
            method.routine: method
            for family in families
            if isinstance(family, ClassType)
            for method in self.methods(family, f"operator {symbol}")
        }
        given = list(map(Passed, operands))
        match = choose(self.flow, self.table, list(found.values()), given, self.fits)
        if (
            match
            and not is_struct(match.method.owner)
            and self.table.lineage(match.method.owner)[1:]
            and symbol in ("==", "!=")
        ):
            self.flow.refuse("an operator that an object's declared type selects")
        return self.objects.copy(self.invoke(match, None, given)) if match else None

    def incremented(self, value: ManagedValue, symbol: str) -> tuple[ManagedValue, ManagedValue]:
        old = self.scalar(value)
        one = replace(constant(1, INT), is_constant=True)
        return old, self.operators.cast(self.operators.binary(symbol, old, one), old.kind)

    def matches(self, subject: ManagedValue, label: Node) -> Scalar:
        example = options_of(subject)[0]
        if isinstance(example, Instance) and isinstance(example.family, ClassType):
            if not self.is_java or not isinstance(label, tree.Name):
                self.flow.refuse("this kind of switch")
            wanted = self.objects.held(self.member(example.family, label.name).get(), ORDINAL)
            return self.scalar(self.binary("==", self.objects.held(subject, ORDINAL), wanted))
        if (number := self.scalar(subject)).kind.type.is_float:
            self.flow.refuse("a switch on a float")
        return self.scalar(self.binary("==", varying(number), self.evaluate(label)))

    # Variables.

    def returned(self, value: Node) -> ManagedValue:
        result = self.routine and self.routine.result
        return self.value_as(value, self.resolved(result) if result else None)

    def assign(self, node: tree.Assignment) -> ManagedValue:
        if isinstance(node.target, tree.TupleLiteral | tree.Declaration):
            put = self._deconstruction(node.target, is_new=False)
            return put(self.evaluate(node.value))
        place = self.place(node.target)
        self.mark(node)
        return self.objects.copy(place.set(self.value_as(node.value, declared_type(place))))

    def _deconstruction(
        self, target: Node, *, is_new: bool
    ) -> Callable[[ManagedValue], ManagedValue]:
        """What stores a tuple's parts. The places are found before the tuple is worked out."""
        if isinstance(target, tree.Declaration) and target.type is None:
            return self._deconstruction(target.target, is_new=True)
        if isinstance(target, tree.TupleLiteral):
            puts = [self._deconstruction(each, is_new=is_new) for each in target.elements]

            def put_all(value: ManagedValue) -> ManagedValue:
                for at, put in enumerate(puts):
                    put(self.objects.held(value, at))
                return Opaque("the value of a deconstruction")

            return put_all
        if is_new and isinstance(target, tree.Name):
            return partial(self._new_variable, target.name, None)
        return self.place(target).set

    def _new_variable(
        self, name: str, declared: Resolved | None, value: ManagedValue
    ) -> ManagedValue:
        own = _type_of(value)
        is_exact = isinstance(own, Kind) or is_struct(own)
        if name != "_" or self.is_java:
            self.scope.cells[name] = self.flow.cell(value, declared or (own if is_exact else None))
        return value

    def declare(self, node: tree.Declaration) -> None:
        if node.keyword == "function":
            return
        declared = self.resolved(node.type) if node.type else None
        if not isinstance(node.target, tree.Name):
            value = self.value_as(node.value, None) if node.value else NULL
            self._deconstruction(node.target, is_new=True)(value)
            return
        self._bar(node.target.name, "a variable in its own initializer")
        if node.value is None:
            value = self.objects.default(declared) if declared else Opaque("an unset variable")
        elif node.keyword == "final" and declared is None:
            value = self.evaluate(node.value)
        elif node.keyword in ("const", "final") and isinstance(declared, Kind):
            value = self.evaluate(node.value)
            self.mark(node)
            value = self.converted(value, declared, is_cast=isinstance(value, Scalar))
            value = replace(value, unrounded=None) if isinstance(value, Scalar) else value
        else:
            value = self.value_as(node.value, declared)
        self._new_variable(node.target.name, declared, value)
        if node.keyword == "readonly" and struct_in(value):
            guarded(value, "the struct of a foreach, which only some compilers copy first,")

    def _bar(self, name: str, reason: str) -> None:
        """The name is declared here, and so hides any other, but may not be used."""
        if name != "_":
            cell = self.scope.cells[name] = self.flow.cell(Opaque(reason, True))
            cell.frozen = reason

    def before_loop(self, loop: tree.Loop) -> None:
        fill_at_once(self, loop)

    def hoist(self, statements: Sequence[Node]) -> None:
        for node in statements:
            if isinstance(node, tree.Declaration) and isinstance(node.value, tree.Routine):
                local = Method(node.value, self.owner, self.scope.capture())
                self.scope.cells[node.value.name] = self.flow.cell(local)

    def hoist_in_switch(self, statements: Sequence[Node]) -> None:
        self.hoist(statements)
        for node in statements:
            target = node.target if isinstance(node, tree.Declaration) else None
            if isinstance(target, tree.Name) and target.name not in self.scope.cells:
                self._bar(target.name, "a variable whose declaration a switch has jumped over")


def _type_of(value: ManagedValue) -> Resolved:
    first = options_of(value)[0]
    if isinstance(first, Scalar):
        return first.kind
    family = first.family if isinstance(first, Instance) else None
    return family if isinstance(family, Resolved) else Foreign("an unknown type", True)
