"""From expressions to a graph: resolve names, expand functions, and call the built-ins.

Arguments are read when and where they are used. So a branch that a constant `if` drops is never
read, and `multisample` and `spot_noise` can move `x` and `y` in all that an argument refers to.

Each step is a generator that yields the steps it needs. A loop drives them, so how deeply
expressions nest is limited here and not by Python's stack.
"""

from collections.abc import Generator, Mapping
from dataclasses import replace
from typing import TypeAlias

from samebits.factorio.data.model import Definition, Expression
from samebits.factorio.kernels.instructions import Op
from samebits.factorio.language.arguments import (
    Arguments,
    Position,
    Value,
    as_number,
    match_arguments,
)
from samebits.factorio.language.faults import located
from samebits.factorio.language.functions import FUNCTIONS, SPECIAL_FORMS, Builtin
from samebits.factorio.language.noises import SPOT_EXPRESSIONS
from samebits.factorio.language.operators import operate
from samebits.factorio.language.scopes import Binding, Names, Scope, body_of
from samebits.factorio.language.syntax import (
    FunctionCall,
    Literal,
    Misplaced,
    Name,
    NoiseOperation,
    Syntax,
)
from samebits.factorio.language.variables import VARIABLES, rule_of_variable
from samebits.factorio.rules import RULES, Rule
from samebits.factorio.tape.graph import Graph, Node
from samebits.factorio.tape.octaves import Axis
from samebits.support.errors import BadInput, suggest

# A mod's functions can expand exponentially. These limits stop that within seconds, and are many
# times what any stock planet needs.
MOST_DEPTH = 20_000
MOST_STEPS = 100_000
MOST_NODES = 200_000

Step: TypeAlias = Generator["Step", Value, Value]


class Lowering:
    """One graph under construction. Expressions lowered into it share their sub-trees."""

    def __init__(self, names: Names, kernel: str = "point", multisample_step: float = 1) -> None:
        if kernel not in ("point", "grid"):
            raise BadInput(f"the kernel is 'point' or 'grid', not {kernel!r}")
        self.graph = Graph()
        # The name of the expression in which each spot field is written.
        self.spot_names: dict[Node, str] = {}
        self.settings_read: dict[str, float] = {}
        self._names = names
        self._at_candidates = Position(Axis(self.graph.x), Axis(self.graph.y))
        axis = Axis.in_chunks if kernel == "grid" else Axis
        self._position = Position(axis(self.graph.x), axis(self.graph.y), multisample_step)
        self._rules: set[str] = set()
        self._values: dict[tuple[Binding, Position], Value] = {}
        self._chain: dict[Binding, None] = {}
        self._steps = 0

    @property
    def unconfirmed(self) -> list[Rule]:
        return [RULES[name] for name in sorted(self._rules)]

    def lower(self, expression: Expression) -> Node:
        binding = self._names.given(expression)
        self._steps = 0
        try:
            return as_number(self._drive(self._bound(binding, self._position, 0)), 0)
        except Misplaced as fault:
            chain, self._chain = list(self._chain), {}
            raise located(fault, chain or [binding]) from None

    def _drive(self, step: Step) -> Value:
        steps = [step]
        value: Value | None = None
        while steps:
            try:
                steps.append(next(steps[-1]) if value is None else steps[-1].send(value))
                value = None
            except StopIteration as finished:
                steps.pop()
                value = finished.value
            if len(steps) > MOST_DEPTH:
                raise Misplaced(0, f"nested deeper than the limit of {MOST_DEPTH:,} levels")
        assert value is not None
        return value

    def _bound(self, binding: Binding, position: Position, at: int) -> Step:
        if (binding, position) not in self._values:
            if binding in self._chain:
                raise Misplaced(at, f"{binding.name} refers to itself")
            self._chain[binding] = None
            self._values[binding, position] = yield self._value(binding.tree(), binding, position)
            del self._chain[binding]
        return self._values[binding, position]

    def _value(self, syntax: Syntax, within: Binding, position: Position) -> Step:
        self._steps += 1
        if self._steps > MOST_STEPS or len(self.graph) > MOST_NODES:
            limits = f"{MOST_STEPS:,} terms or {MOST_NODES:,} operations"
            raise Misplaced(syntax.at, f"expands to more than the limit of {limits}")
        match syntax:
            case Literal(value=literal):
                return literal if isinstance(literal, str) else self.graph.term(literal)
            case Name():
                return (yield from self._variable(syntax, within.scope, position))
            case NoiseOperation():
                operands = []
                for operand in syntax.operands:
                    value = yield self._value(operand, within, position)
                    operands.append(as_number(value, operand.at))
                return operate(syntax.symbol, operands, self._rules)
            case FunctionCall():
                return (yield from self._call(syntax, within, position))

    def _variable(self, syntax: Name, scope: Scope, position: Position) -> Step:
        name, settings = syntax.name, self._names.settings
        if binding := self._names.variable(name, scope):
            return (yield self._bound(binding, position, syntax.at))
        if name in ("x", "y"):
            return (position.x if name == "x" else position.y).whole
        if rule := rule_of_variable(name, settings):
            self._rules.add(rule)
        if name in VARIABLES:
            return VARIABLES[name](self.graph, settings)
        if name in settings.constants:
            self.settings_read[name] = settings.constants[name]
            return self.graph.term(settings.constants[name])
        if name in FUNCTIONS or self._names.function(name, scope):
            raise Misplaced(syntax.at, f"{name} is a function, and needs arguments")
        known = [*self._names.known_variables(scope), *VARIABLES]
        hint = suggest(name, known)
        if hyphenated := [other for other in known if other.startswith(f"{name}-")]:
            hint = f"A hyphen subtracts. Did you mean var('{hyphenated[0]}')?"
        raise Misplaced(syntax.at, f"unknown name {name[:100]!r}", hint)

    def _call(self, call: FunctionCall, within: Binding, position: Position) -> Step:
        if found := self._names.function(call.name, within.scope):
            return (yield self._bound(_applied(call, *found, within), position, call.at))
        if call.name in SPECIAL_FORMS:
            parameters = SPECIAL_FORMS[call.name]
            if call.name == "var" and call.names and call.names[0].name == "name":
                parameters = ("name",)  # Not the game's spelling, but our first release took it.
            arguments = match_arguments(call, parameters)
            form = {"if": self._if, "var": self._var, "multisample": self._multisample}[call.name]
            return (yield from form(arguments, within, position))
        if call.name in FUNCTIONS:
            return (yield from self._builtin(FUNCTIONS[call.name], call, within, position))
        known = [*self._names.known_functions(within.scope), *FUNCTIONS, *SPECIAL_FORMS]
        raise Misplaced(call.at, f"unknown function {call.name[:100]!r}", suggest(call.name, known))

    def _builtin(
        self, builtin: Builtin, call: FunctionCall, within: Binding, position: Position
    ) -> Step:
        if builtin.required is not None:
            required = builtin.required.split()
            given = match_arguments(call, required, list(builtin.optional))
            given = {name: given[name] for name in required} | given
        elif call.names is None:
            given = {f"argument {n}": argument for n, argument in enumerate(call.arguments, 1)}
        else:
            raise Misplaced(call.at, f"{call.name} takes no named arguments")
        values: dict[str, Value] = {}
        for name, argument in given.items():
            place = self._at_candidates if name in SPOT_EXPRESSIONS else position
            values[name] = yield self._value(argument, within, place)
        for name, default in builtin.optional.items():
            if default is not None:
                values.setdefault(name, self.graph.term(default))
        if builtin.rule:
            self._rules.add(builtin.rule)
        if builtin.rule_if_positional and call.names is None:
            self._rules.add(builtin.rule_if_positional)
        places = {name: argument.at for name, argument in given.items()}
        node = builtin.build(Arguments(self.graph, position, values, places, call.at, self._rules))
        if node.op is Op.SPOT_NOISE:
            self.spot_names.setdefault(node.operands[-1], within.name)
        return node

    def _if(self, arguments: Mapping[str, Syntax], within: Binding, position: Position) -> Step:
        test, *branches = (arguments[name] for name in SPECIAL_FORMS["if"])
        condition = as_number((yield self._value(test, within, position)), test.at)
        if condition.value is not None:
            return (yield self._value(branches[0 if condition.value > 0 else 1], within, position))
        self._rules.add("varying if")
        values = []
        for branch in branches:
            values.append(as_number((yield self._value(branch, within, position)), branch.at))
        return condition.choose(*values)

    def _var(self, arguments: Mapping[str, Syntax], within: Binding, position: Position) -> Step:
        (argument,) = arguments.values()
        if not isinstance(name := (yield self._value(argument, within, position)), str):
            raise Misplaced(argument.at, "var takes a name in quotes")
        return (yield from self._variable(Name(argument.at, name), within.scope, position))

    def _multisample(
        self, arguments: Mapping[str, Syntax], within: Binding, position: Position
    ) -> Step:
        axes = []
        for axis, name in ((position.x, "offset_x"), (position.y, "offset_y")):
            argument = arguments[name]
            steps = as_number((yield self._value(argument, within, position)), argument.at)
            if steps.varies:
                raise Misplaced(argument.at, f"{name} must not depend on x or y")
            axes.append(axis.stepped(steps * position.step))
        moved = replace(position, x=axes[0], y=axes[1])
        return (yield self._value(arguments["expression"], within, moved))


def _applied(
    call: FunctionCall, function: Definition, home: Scope | None, caller: Binding
) -> Binding:
    """The function's body, with each parameter bound to what the caller wrote."""
    if id(function) in caller.scope.callers:
        raise Misplaced(call.at, f"{call.name} calls itself")
    arguments = {
        name: Binding(caller.name, caller.text, caller.scope, syntax, caller.definition)
        for name, syntax in match_arguments(call, function.parameters).items()
    }
    return body_of(function, home, arguments, caller.scope.callers | {id(function)})
