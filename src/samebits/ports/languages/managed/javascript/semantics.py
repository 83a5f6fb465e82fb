"""What JavaScript's expressions, variables and patterns mean."""

from collections.abc import Callable, Sequence
from functools import partial

from samebits.ir.expressions import Const
from samebits.ir.statements import FaultKind
from samebits.ports.languages.managed import tree
from samebits.ports.languages.managed.fills import fill_at_once
from samebits.ports.languages.managed.javascript.buffers import Buffer, View
from samebits.ports.languages.managed.javascript.objects import Closure, Objects
from samebits.ports.languages.managed.javascript.operators import Operators
from samebits.ports.languages.managed.javascript.reader import COMPUTED_STRING, bound_names
from samebits.ports.languages.managed.runtime_math import RuntimeMath
from samebits.ports.languages.managed.scalars import (
    ARITHMETIC,
    FALSE,
    RELATIONS,
    arithmetic,
    constant,
    from_word,
    known,
    negation,
    truth,
)
from samebits.ports.languages.managed.signatures import AS_BIGINT, Key
from samebits.ports.languages.managed.translator import Place, Translator
from samebits.ports.languages.managed.tree import Node
from samebits.ports.languages.managed.values import (
    ABSENT,
    BIGINT,
    BOOLEAN,
    DOUBLE,
    NULL,
    UNDEFINED,
    Cell,
    Choice,
    Instance,
    ManagedValue,
    Nothing,
    Opaque,
    Scalar,
    Text,
    describe,
)

TOO_EARLY = Opaque("a variable that is used before its declaration", is_trap=True)
_NOT_IN_NODE = frozenset({"window", "document", "define", "module", "exports", "require"})
"""Globals that a library looks for to learn where it runs. Node.js has none of them."""


class JavaScriptSemantics(Translator):
    def __init__(self, math: RuntimeMath) -> None:
        super().__init__(math)
        self.operators = Operators(self.flow, math)
        self.objects = Objects(self.flow, self.operators, lambda: self.wishes)

    # Expressions.

    def own_expression(self, node: Node) -> ManagedValue:
        flow = self.flow
        match node:
            case tree.Name():
                return flow.read(self.variable(node.name))
            case tree.Member() | tree.Index():
                value = self.place(node).get()
                # A constant of the library, such as `Math.PI`, is spelled here.
                if (
                    isinstance(value, Scalar)
                    and isinstance(value.expr, Const)
                    and not value.expr.at
                ):
                    is_plain = value.kind is DOUBLE
                    return from_word(value.expr.word, DOUBLE, node.at) if is_plain else value
                return value
            case tree.Unary(symbol="typeof", operand=tree.Name(name=name)) if (
                name in _NOT_IN_NODE and not self.scope.find(name)
            ):
                return Text("undefined")
            case tree.Unary():
                operand = self.evaluate(node.operand)
                self.mark(node)
                return self._unary(node.symbol, operand)
            case tree.BinaryOperation():
                return self._short_circuit(node)
            case tree.Conditional():
                condition = self.condition(node.condition)
                self.mark(node)
                arms = [partial(self.evaluate, each) for each in (node.chosen, node.otherwise)]
                return flow.branch(condition, arms)
            case tree.ArrayLiteral():
                return flow.array(self.spread(node.elements))
            case tree.ObjectLiteral():
                return self._object(node)
        flow.refuse("this construct")

    def variable(self, name: str) -> Cell:
        return self.scope.find(name) or self.flow.refuse(f"the name {name}")

    def truth(self, value: ManagedValue) -> Scalar:
        def of(option: ManagedValue) -> ManagedValue:
            if isinstance(option, Scalar):
                return self.operators.truth(option)
            return truth(option not in (UNDEFINED, NULL, Text("")))

        return self.scalar(self.flow.each(value, of))

    def _unary(self, symbol: str, operand: ManagedValue) -> ManagedValue:
        match symbol:
            case "!":
                return negation(self.truth(operand), self.flow.at)
            case "-":
                return self.operators.negated(self.objects.numeric(operand))
            case "+":
                return self.objects.number(operand)
            case "~":
                return self.operators.inverted(self.objects.numeric(operand))
            case "void":
                return UNDEFINED
            case "typeof":
                return self.flow.each(operand, _type_of)
        self.flow.refuse(f"the operator {symbol}")

    def _short_circuit(self, node: tree.BinaryOperation) -> ManagedValue:
        left = self.flow.named(self.evaluate(node.left))
        self.mark(node)
        right = partial(self.evaluate, node.right)
        if node.symbol == "??":
            return self.flow.each(left, lambda each: right() if isinstance(each, Nothing) else each)
        condition = self.truth(left)
        kept = truth(node.symbol == "||") if condition is left else left
        arms: list[Callable[[], ManagedValue]] = [right, lambda: kept]
        return self.flow.branch(condition, arms if node.symbol == "&&" else arms[::-1])

    def binary(self, symbol: str, left: ManagedValue, right: ManagedValue) -> ManagedValue:
        flow = self.flow
        if isinstance(left, Scalar) and isinstance(right, Scalar):
            return self._binary(symbol, left, right)
        if symbol == "+" and COMPUTED_STRING in (left, right):
            left, right = (Text("") if each is COMPUTED_STRING else each for each in (left, right))
        left, right = flow.named(left), flow.named(right)
        return flow.each(left, lambda a: flow.each(right, partial(self._binary, symbol, a)))

    def _binary(self, symbol: str, left: ManagedValue, right: ManagedValue) -> ManagedValue:
        flow, objects = self.flow, self.objects
        if symbol in ("===", "!==", "==", "!="):
            is_equal = self._equality(left, right, is_strict=len(symbol) == 3)
            return is_equal if symbol[0] == "=" else negation(is_equal, flow.at)
        if symbol not in ARITHMETIC and symbol != "**":
            flow.refuse(f"the operator {symbol}")
        is_plain = all(isinstance(each, Text | Scalar | Nothing) for each in (left, right))
        if symbol == "+" and is_plain and Text in (type(left), type(right)):
            return COMPUTED_STRING
        a, b = objects.numeric(left), objects.numeric(right)
        if a.kind is b.kind:
            of_kind = self.operators.of_bigints if a.kind is BIGINT else self.operators.of_numbers
            return of_kind(symbol, a, b)
        if symbol not in RELATIONS:
            for operand in (a, b):
                self.wishes.ask(operand, AS_BIGINT)
            flow.stop(FaultKind.EXCEPTION, "it mixes a BigInt and a number")
        number = known(b if a.kind is BIGINT else a)
        if number is None or not number.is_integer():
            flow.refuse("comparing a BigInt with this number")
        a, b = (each if each.kind is BIGINT else constant(number, BIGINT) for each in (a, b))
        return self.operators.of_bigints(symbol, a, b)

    def _equality(self, left: ManagedValue, right: ManagedValue, *, is_strict: bool) -> Scalar:
        if isinstance(left, Scalar) and isinstance(right, Scalar):
            if left.kind is not right.kind and (is_strict or BIGINT in (left.kind, right.kind)):
                return FALSE if is_strict else self.flow.refuse("`==` of a BigInt and a number")
            if left.kind is right.kind is BOOLEAN:
                return arithmetic("==", left, right, self.flow.at)
            a, b = self.objects.numeric(left), self.objects.numeric(right)
            of_kind = self.operators.of_bigints if a.kind is BIGINT else self.operators.of_numbers
            return of_kind("==", a, b)
        if isinstance(left, Nothing) or isinstance(right, Nothing):
            return truth(left is right if is_strict else type(left) is type(right))
        if not is_strict and _type_of(left) != _type_of(right):
            self.flow.refuse(f"`==` of {describe(left)} and {describe(right)}")
        if any(isinstance(each, Instance) and each.is_copy for each in (left, right)):
            self.flow.refuse("the identity of an object that a loop hands on")
        return truth(left == right)

    def incremented(self, value: ManagedValue, symbol: str) -> tuple[ManagedValue, ManagedValue]:
        old = self.objects.numeric(value)
        return old, self._binary(symbol, old, constant(1, old.kind))

    def matches(self, subject: ManagedValue, label: Node) -> Scalar:
        return self.scalar(self.binary("===", subject, self.evaluate(label)))

    def returned(self, value: Node) -> ManagedValue:
        return self.evaluate(value)

    def spread(self, nodes: Sequence[Node | None]) -> list[ManagedValue]:
        values: list[ManagedValue] = []
        for node in nodes:
            if isinstance(node, tree.Spread):
                values += self.objects.elements(self.evaluate(node.value))
            else:
                values.append(self.evaluate(node) if node else ABSENT)
        return values

    def _fixed_key(self, node: Node) -> Key:
        key = self.objects.key(self.evaluate(node))
        if isinstance(key, Scalar) or key == "__proto__":
            self.flow.refuse("this key")
        return key

    def _object(self, node: tree.ObjectLiteral) -> ManagedValue:
        held: dict[Key, ManagedValue] = {}
        for key, value in node.members:
            if key is not None:
                name = self._fixed_key(key)
                held[name] = self.evaluate(value)
            elif isinstance(value, tree.Spread):
                held |= self.objects.own(self.evaluate(value.value))
        made = self.flow.instance()
        made.cells = {key: self.flow.cell(value) for key, value in held.items()}
        return made

    # Variables and patterns.

    def place(self, node: Node) -> Place:
        if isinstance(node, tree.Name):
            cell = self.variable(node.name)
            return Place(partial(self.flow.read, cell), partial(self._set_variable, cell))
        if isinstance(node, tree.Member | tree.Index):
            owner = self.evaluate(node.owner)
            if isinstance(node, tree.Member):
                return self._property(owner, self.key_of(node))
            index = self.evaluate(node.indices[0])
            self.mark(node)
            if isinstance(index, Choice) and any(isinstance(each, Text) for each in index.options):
                return self._one_of_properties(owner, index)
            return self._property(owner, self._key(index))
        self.mark(node)
        self.flow.refuse(node.what if isinstance(node, tree.Refused) else "this target")

    def _property(self, owner: ManagedValue, key: Key | Scalar) -> Place:
        return Place(partial(self.objects.get, owner, key), partial(self.objects.set, owner, key))

    def _one_of_properties(self, owner: ManagedValue, names: Choice) -> Place:
        """As in `SPEEDS[running ? "run" : "walk"]`."""
        objects, each = self.objects, partial(self.flow.each, names)
        return Place(
            lambda: each(lambda name: objects.get(owner, self._key(name))),
            lambda value: each(lambda name: objects.set(owner, self._key(name), value)),
        )

    def key_of(self, node: tree.Member | tree.Index) -> Key | Scalar:
        if isinstance(node, tree.Member):
            self.mark(node)
            return node.name
        index = self.evaluate(node.indices[0])
        self.mark(node)
        return self._key(index)

    def _key(self, index: ManagedValue) -> Key | Scalar:
        return self.objects.key(index if isinstance(index, Text) else self._index_value(index))

    def _index_value(self, index: ManagedValue) -> ManagedValue:
        def number(option: ManagedValue) -> ManagedValue:
            is_number = isinstance(option, Scalar) and option.kind is DOUBLE
            return option if is_number else self.flow.refuse(f"{describe(option)} as a key")

        return self.flow.each(index, number)

    def _set_variable(self, cell: Cell, value: ManagedValue) -> ManagedValue:
        if cell.is_final or self.flow.peek(cell) is TOO_EARLY:
            self.flow.refuse("an assignment to a constant, or before the declaration,")
        self.flow.write(cell, value := self.flow.named(value))
        return value

    def assign(self, node: tree.Assignment) -> ManagedValue:
        if isinstance(node.target, tree.ArrayLiteral | tree.ObjectLiteral):
            self.bind(node.target, value := self.evaluate(node.value), is_new=False)
            return value
        place = self.place(node.target)
        value = self.evaluate(node.value)
        self.mark(node)
        return place.set(value)

    def bind(self, pattern: Node, value: ManagedValue, *, is_new: bool) -> None:
        """Give a pattern's names their values. `is_new` if this is their declaration."""
        objects = self.objects
        match pattern:
            case tree.Name() if is_new:
                self.flow.write(self.scope.cells[pattern.name], value)
            case tree.Assignment():
                self.bind(pattern.target, self.or_default(value, pattern.value), is_new=is_new)
            case tree.ArrayLiteral():
                if isinstance(value, Scalar):
                    self.wishes.ask(value, len(pattern.elements) - 1)
                self.flow.each(value, lambda each: constant(objects.length(each), DOUBLE))
                for index, element in enumerate(pattern.elements):
                    if isinstance(element, tree.Spread):
                        self._bind_part(element.value, partial(self._rest, value, index), is_new)
                    elif element:
                        self._bind_part(element, partial(objects.get, value, index), is_new)
            case tree.ObjectLiteral():
                for key, target in pattern.members:
                    if key is None:
                        self.flow.refuse("the rest of an object")
                    part = partial(objects.get, value, self._fixed_key(key))
                    self._bind_part(target, part, is_new)
            case _:
                self.place(pattern).set(value)

    def _bind_part(self, pattern: Node, part: Callable[[], ManagedValue], is_new: bool) -> None:
        """A target such as `a[i++]` is worked out before the part is read."""
        target, default = pattern, None
        if isinstance(pattern, tree.Assignment):
            target, default = pattern.target, pattern.value
        if isinstance(target, tree.Member | tree.Index):
            self.place(target).set(self.or_default(part(), default))
        else:
            self.bind(pattern, part(), is_new=is_new)

    def _rest(self, array: ManagedValue, start: int) -> ManagedValue:
        return self.flow.array(self.objects.elements(array)[start:])

    def or_default(self, value: ManagedValue, default: Node | None) -> ManagedValue:
        if default is None:
            return value
        return self.flow.each(value, lambda v: self.evaluate(default) if v is UNDEFINED else v)

    def declare(self, node: tree.Declaration) -> None:
        if node.keyword == "function" or (node.keyword == "var" and node.value is None):
            return
        value = self.evaluate(node.value) if node.value else UNDEFINED
        self.mark(node)
        self.bind(node.target, value, is_new=node.keyword != "var")

    def before_loop(self, loop: tree.Loop) -> None:
        fill_at_once(self, loop)

    def hoist(self, statements: Sequence[Node]) -> None:
        cells = self.scope.cells
        for node in statements:
            if not isinstance(node, tree.Declaration) or node.keyword == "var":
                continue
            for name in bound_names(node.target):
                if node.keyword != "function":
                    cells[name] = self.flow.cell(TOO_EARLY, is_final=node.keyword == "const")
                    continue
                # In a script, a function that is declared in a block also leaks out of it.
                if "#body" not in cells and self.scope.find(name):
                    self.flow.refuse("a function in a block that hides another name")
                assert node.value
                cells[name] = self.flow.cell(self.evaluate(node.value))

    def open_body(self, routine: tree.Routine) -> None:
        """Declare the `var`s of a function or a module, whose scope the current one is."""
        cells = self.scope.cells
        cells["#body"] = self.flow.cell(UNDEFINED)
        for name in routine.hoisted:
            if name not in cells:
                cells[name] = self.flow.cell(UNDEFINED)


def _type_of(value: ManagedValue) -> ManagedValue:
    if isinstance(value, Scalar):
        return Text({BOOLEAN: "boolean", BIGINT: "bigint"}.get(value.kind, "number"))
    if isinstance(value, Closure):
        return Text("function")
    if isinstance(value, Instance | View | Buffer) or value is NULL:
        return Text("object")
    return Text("string" if isinstance(value, Text) else "undefined")
