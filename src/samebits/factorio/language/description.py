"""What a name stands for, what it needs, and how well its built-ins are known."""

from collections.abc import Iterator
from dataclasses import dataclass, field

from samebits.factorio.data.model import Definition
from samebits.factorio.language.faults import located
from samebits.factorio.language.functions import FUNCTIONS, SPECIAL_FORMS
from samebits.factorio.language.lowering import Lowering
from samebits.factorio.language.operators import OPERATOR_RULES
from samebits.factorio.language.scopes import Binding, Names, Scope, body_of
from samebits.factorio.language.syntax import (
    FunctionCall,
    Literal,
    Misplaced,
    Name,
    NoiseOperation,
    Syntax,
    parts_of,
)
from samebits.factorio.language.variables import VARIABLES, rule_of_variable
from samebits.factorio.rules import RULES, Rule
from samebits.support.errors import BadInput, suggest


@dataclass
class Description:
    name: str
    kind: str
    definition: Definition | None
    # The names that the map settings put in the place of `name`, one after the other.
    replaced_by: list[str]
    direct: list[str] = field(default_factory=list)
    indirect: list[str] = field(default_factory=list)
    # The unconfirmed rules behind each built-in, as it is used here. It has none if confirmed.
    builtins: dict[str, list[Rule]] = field(default_factory=dict)

    def to_json(self) -> dict[str, object]:
        return {
            "name": self.name,
            "kind": self.kind,
            "replaced_by": self.replaced_by,
            "mod": (self.definition and self.definition.mod) or None,
            "definition": self.definition and _definition_json(self.definition),
            "dependencies": self.direct,
            "indirect_dependencies": self.indirect,
            "confirmed": [name for name, rules in self.builtins.items() if not rules],
            "unconfirmed": {
                name: [rule.to_json() for rule in rules]
                for name, rules in self.builtins.items()
                if rules
            },
        }


def _definition_json(definition: Definition) -> dict[str, object]:
    return {
        "expression": str(definition.expression),
        "parameters": definition.parameters,
        "local_expressions": {k: str(v) for k, v in definition.local_expressions.items()},
        "local_functions": {k: _definition_json(v) for k, v in definition.local_functions.items()},
    }


def describe(names: Names, name: str) -> Description:
    replaced_by = _replacements(names, name)
    if binding := names.variable(name, Scope()):
        lowering = Lowering(names)
        lowering.lower(name)
        used_rules = lowering.unconfirmed
        binding = (replaced_by and names.variable(replaced_by[-1], Scope())) or binding
        kind = "autoplace rule" if binding.name in names.data.autoplace else "noise-expression"
        definition = binding.definition or Definition(name, binding.text)
        description = Description(name, kind, definition, replaced_by)
    else:
        # Without a call to look at, any of a built-in's rules may apply.
        used_rules = list(RULES.values())
        if name in names.data.functions:
            binding = _unapplied(names.data.functions[name], None)
            description = Description(name, "noise-function", binding.definition, [])
        else:
            description = Description(name, "built-in", None, [])
            description.builtins[_checked_builtin(names, name)] = []
    if binding:
        _Dependencies(names, description).visit(binding)
    description.builtins = {
        builtin: _rules_of(builtin, names, used_rules) for builtin in sorted(description.builtins)
    }
    return description


def _replacements(names: Names, name: str) -> list[str]:
    chain = [name]
    properties = names.settings.property_expression_names
    while (following := str(properties.get(chain[-1], name))) not in chain:
        chain.append(following)
    return chain[1:]


def _checked_builtin(names: Names, name: str) -> str:
    known = [*FUNCTIONS, *SPECIAL_FORMS, *VARIABLES, "x", "y", *names.known_variables(Scope())]
    if name not in known:
        raise BadInput(f"unknown name {name!r}", suggest(name, [*known, *names.data.functions]))
    return name


def _rules_of(builtin: str, names: Names, used: list[Rule]) -> list[Rule]:
    always = OPERATOR_RULES.get(builtin) or rule_of_variable(builtin, names.settings)
    if builtin in FUNCTIONS:
        always = FUNCTIONS[builtin].rule
    return [
        rule
        for rule in RULES.values()
        if rule.name == always or (rule in used and builtin in rule.builtins)
    ]


def _unapplied(function: Definition, home: Scope | None) -> Binding:
    return body_of(
        function, home, {name: Binding(name, 0, Scope()) for name in function.parameters}
    )


class _Dependencies:
    """Follows names without evaluating, so it sees both branches of every `if`."""

    def __init__(self, names: Names, description: Description) -> None:
        self._names = names
        self._description = description
        self._functions: dict[int, Binding] = {}

    def visit(self, start: Binding) -> None:
        seen = {start}
        prototypes = [start]
        for prototype in prototypes:
            parts = [prototype]
            for part in parts:
                fresh = [b for b in dict.fromkeys(self._mentioned(part)) if b not in seen]
                seen.update(fresh)
                parts += [binding for binding in fresh if not binding.definition]
                prototypes += [binding for binding in fresh if binding.definition]
            if prototype is start:
                self._description.direct = sorted(other.name for other in prototypes[1:])
        further = prototypes[1 + len(self._description.direct) :]
        self._description.indirect = sorted(other.name for other in further)

    def _mentioned(self, binding: Binding) -> Iterator[Binding]:
        try:
            pending = [binding.tree()]
        except Misplaced as fault:
            raise located(fault, [binding]) from None
        while pending:
            syntax = pending.pop()
            pending += parts_of(syntax)
            match syntax:
                case FunctionCall(name="var", arguments=(Literal(value=str(name)),)):
                    pending.append(Name(syntax.at, name))
            target = self._target(syntax, binding.scope)
            if isinstance(target, Binding):
                yield target
            elif target:
                self._description.builtins[target] = []

    def _target(self, syntax: Syntax, scope: Scope) -> Binding | str | None:
        """A definition, or the name of a built-in."""
        match syntax:
            case Name():
                return self._names.variable(syntax.name, scope) or syntax.name
            case NoiseOperation():
                return syntax.symbol
            case FunctionCall():
                if not (found := self._names.function(syntax.name, scope)):
                    return syntax.name
                return self._functions.setdefault(id(found[0]), _unapplied(*found))
        return None
