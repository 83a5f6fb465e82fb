"""The places that hold a float, and whose declared type a repair may change.

A *slot* is a variable, a parameter, a function's result, or a choice between values such as
`a ? b : c`. Formulas write to slots and read them. A *pass* hands a value on with no arithmetic,
as `y = x` and `g(x)` do. A slot may only be retyped if every use of it is understood, so one
whose address is taken, say, is pinned. A binary32 slot may only be widened if all that it is passed
to may be too, since a trace shows no rounding at a pass. Formulas that write elsewhere are marked
for the search, which then rounds their results.
"""

from dataclasses import dataclass, field
from enum import Enum, auto
from typing import NamedTuple

from tree_sitter import Node

from samebits.bits import WordType
from samebits.ports.languages.source_port import Language
from samebits.ports.languages.syntax import descendants, parts_of
from samebits.repair.languages.finders.constants import LIST_NODES
from samebits.repair.languages.finders.sites import SourceFormula, SourceSites
from samebits.repair.languages.join.model import PortModel
from samebits.repair.languages.syntax import files
from samebits.repair.languages.syntax.declarations import (
    Declaration,
    Definition,
    Storage,
    last_name,
)
from samebits.repair.languages.syntax.files import (
    BLOCK_NODES,
    FUNCTION_NODES,
    PortFile,
    enclosing_function,
    unbracketed,
    with_brackets,
)
from samebits.repair.languages.syntax.scalars import C_FAMILY, SCRIPTS, is_float
from samebits.repair.languages.syntax.terms import (
    ASSIGNMENT_NODES,
    CALL_NODES,
    EQUALITIES,
    ORDERINGS,
    SELECT,
    SELECTIONS,
    SourceTerm,
    call_parts,
)
from samebits.repair.model.sites import FormulaRole

_ARGUMENT_LISTS = ("argument_list", "arguments")
_RETURNS = ("return_statement", "return_expression", "arrow_expression_clause")
_GROUPS = (*LIST_NODES, "tuple_expression", "field_initializer", "array_creation_expression")
_TESTS = ("if_statement", "while_statement", "condition_clause")
"""`if (length)` asks only whether a value is zero, which it may do in any type."""
_HOLDERS = frozenset((
    *_ARGUMENT_LISTS, *_RETURNS, *ASSIGNMENT_NODES, "init_declarator", "variable_declarator",
    "let_declaration", "const_item", "static_item", "optional_parameter_declaration", "block",
    "conditional_expression", "ternary_expression", "binary_expression", "field_expression",
    "field_declaration",
))  # fmt: skip
"""The nodes whose children may go to a slot."""


class Sink(Enum):
    """Where a value goes, if not to a slot."""

    OUTPUT = auto()
    """Out of the port, where it is rounded anyway."""
    FIXED = auto()
    """To something of the type that it has now, such as a field."""
    UNKNOWN = auto()


@dataclass(eq=False)
class Slot:
    file: PortFile
    owner: Declaration | Definition | SourceTerm
    scalar: WordType | None
    """As the port has it. None while that is not known."""
    is_pinned: bool = False
    may_widen: bool = True
    writers: list[SourceFormula] = field(default_factory=list)


class Pass(NamedTuple):
    term: SourceTerm
    source: Slot | None
    sink: Slot | Sink


class Slots:
    def __init__(
        self, model: PortModel, sites: SourceSites, entry: Definition | None, *, may_retype: bool
    ) -> None:
        self._model, self._declarations, self._terms = model, model.declarations, model.terms
        self._entry = entry
        self.all: dict[object, Slot] = {}
        self.passes: list[Pass] = []
        self.sinks: dict[int, Slot | Sink] = {}
        """By formula."""
        self.sources: dict[int, Slot] = {}
        """By leaf."""
        floats = [
            each
            for each in sites.formulas
            if is_float(each.scalar) and not (each.role.is_discrete or each.is_truncated)
        ]
        if may_retype and model.language not in SCRIPTS:
            self._link(sites, floats)
        for formula in floats:
            sink = self.sinks.get(formula.index)
            is_free = isinstance(sink, Slot) and (sink.may_widen or sink.scalar == "f64")
            formula.is_single_store = formula.scalar == "f32" and not is_free

    def _link(self, sites: SourceSites, floats: list[SourceFormula]) -> None:
        computed, read = self._link_formulas(sites, floats)
        for file in self._model.files:
            for node in descendants(file.tree.root):
                self._add_pass(file, node, computed, read)
        for _ in self.all:
            before = [(each.scalar, each.may_widen) for each in self.all.values()]
            self._propagate()
            if before == [(each.scalar, each.may_widen) for each in self.all.values()]:
                break

    def _link_formulas(
        self, sites: SourceSites, floats: list[SourceFormula]
    ) -> tuple[set[Node], set[Node]]:
        """Gives the nodes that formulas compute, and those that they read."""
        computed: dict[Node, SourceFormula] = {}
        read = set()
        for formula in floats:
            sink = self.sinks[formula.index] = self.sink_of(formula.file, formula.node)
            twins = [self.sink_of(each.term.file, each.term.node) for each in formula.twins]
            computed |= dict.fromkeys((each.term.node for each in formula.twins), formula)
            # A function that is read in several ways has still only one set of declarations.
            is_shared = computed.setdefault(formula.node, formula) is not formula or bool(twins)
            for slot in (each for each in (sink, *twins) if isinstance(each, Slot)):
                slot.writers.append(formula)
                slot.is_pinned |= is_shared and not isinstance(slot.owner, SourceTerm)
                slot.scalar = _wider(slot, formula.scalar)
            if twins:
                self.sinks[formula.index] = Sink.FIXED
        for formula in sites.formulas:
            is_arithmetic = (
                formula.role is not FormulaRole.COMPARISON and not formula.role.is_discrete
            )
            for leaf in formula.leaves if is_arithmetic else ():
                joined = sites.leaves[leaf].joined
                if is_float(joined.scalar) and (source := self._source_of(joined.term)):
                    self.sources[leaf], source.scalar = source, _wider(source, joined.scalar)
                    read.add(joined.term.node)
        inside = {
            each.term.node for formula in floats for each in formula.subtrees.values() if each.parts
        }
        return set(computed) | inside, read

    def _add_pass(self, file: PortFile, node: Node, computed: set[Node], read: set[Node]) -> None:
        if not node.is_named or node.is_extra or node != unbracketed(node) or node.parent is None:
            return
        if node in computed or node in read or node in self._declarations.by_name_node:
            return
        parent = _holder(node)[1]
        if last_name(node) == node and self._is_inner_name(file, node):
            return
        term = self._terms.of(file, node)
        is_target = parent.type in ASSIGNMENT_NODES and files.field(parent, "left") == node
        if is_target and not self._terms.of(file, parent).is_assignment:
            return
        if parent.type in _TESTS or file.source(parent) == f"!{file.source(node)}":
            return
        source = self._source_of(term)
        sink = self.sink_of(file, node) if source or parent.type in _HOLDERS else Sink.UNKNOWN
        if term.is_assignment and isinstance(sink, Slot):
            sink.is_pinned = True
        elif source and sink is Sink.UNKNOWN:
            source.is_pinned = True
        elif (source or isinstance(sink, Slot)) and not (sink is source and source):
            self.passes.append(Pass(term, source, sink))

    def _is_inner_name(self, file: PortFile, node: Node) -> bool:
        """Whether it only ends a longer name, or is called. Any other use pins a function."""
        assert node.parent
        is_member = node.parent.type != "identifier" and last_name(node.parent) == node
        outer = node.parent if is_member else node
        callees = self._declarations.functions.get(file.source(node), ())
        is_called = any(
            each is not None and each.type in CALL_NODES and call_parts(each)[1] == node
            for each in (outer, outer.parent)
        )
        for callee in callees if not is_called else ():
            if callee.name != node:
                slots = [self._result(callee), *map(self._variable, callee.parameters)]
                for slot in filter(None, slots):
                    slot.is_pinned = True
        return is_member or is_called

    def _propagate(self) -> None:
        for slot in self.all.values():
            slot.may_widen &= not slot.is_pinned
        for _, source, sink in self.passes:
            if source and isinstance(sink, Slot):
                sink.scalar = sink.scalar or source.scalar
                source.may_widen &= sink.may_widen or sink.scalar == "f64" or self._is_output(sink)
            elif source and sink is not Sink.OUTPUT:
                source.may_widen = False

    def _is_output(self, slot: Slot) -> bool:
        return slot.owner is self._entry

    # Slots.

    def _slot(
        self, file: PortFile, owner: Declaration | Definition | SourceTerm, scalar: WordType | None
    ) -> Slot:
        return self.all.setdefault(owner, Slot(file, owner, scalar))

    def _variable(self, declaration: Declaration | None) -> Slot | None:
        if declaration is None or not declaration.is_plain:
            return None
        if declaration in self.all:
            return self.all[declaration]
        file, type_node = declaration.file, declaration.type_node
        scalar = self._declarations.scalar_named(file.words(type_node)) if type_node else None
        if not (is_float(scalar) or (declaration.is_inferred and declaration.value)):
            return None
        slot = self._slot(file, declaration, scalar)
        slot.is_pinned = not self._may_retype(declaration)
        return slot

    def _may_retype(self, declaration: Declaration) -> bool:
        declarations = self._declarations
        if declaration.storage is Storage.PARAMETER:
            function = enclosing_function(declaration.name)
            return function is not None and self._is_only_called(declarations.definitions[function])
        if declaration.storage is Storage.OUTER:
            namesakes = declarations.variables[declaration.file.source(declaration.name)]
            # Elsewhere, a list of values may fill a field without naming it.
            is_named = self._model.language in (Language.JAVA, Language.CSHARP)
            is_field = declaration.statement.type == "field_declaration"
            return len(namesakes) == 1 and (is_named or not is_field)
        statement = files.enclosing_statement(declaration.name)
        return statement is not None and statement.type != "for_statement"

    def _is_only_called(self, definition: Definition) -> bool:
        """Whether its calls can all be found by its name."""
        is_plain = definition.node.type in (
            "function_definition",
            "function_item",
            "method_declaration",
        )
        is_plain &= not any(map(_belongs_to_a_trait, files.ancestors(definition.node)))
        is_unique = len(self._declarations.functions[definition.title]) == 1
        return (
            is_plain
            and is_unique
            and definition.title.isidentifier()
            and definition is not self._entry
        )

    def _result(self, definition: Definition) -> Slot | None:
        file, type_node = definition.file, definition.result_type
        scalar = self._declarations.scalar_named(file.words(type_node)) if type_node else None
        if not is_float(scalar):
            return None
        slot = self._slot(file, definition, scalar)
        slot.is_pinned |= not self._is_only_called(definition)
        return slot

    def _choice(self, term: SourceTerm) -> Slot:
        is_double = self._model.language is Language.C and term.callee in ("fabs", "fmin", "fmax")
        return self._slot(term.file, term, "f64" if is_double else None)

    def _callee(self, file: PortFile, call: Node) -> Definition | None:
        name = call_parts(call)[1] if call.type in CALL_NODES else None
        found = self._declarations.functions.get(file.source(name), []) if name else []
        return found[0] if len(found) == 1 else None

    def _source_of(self, term: SourceTerm) -> Slot | None:
        if term.op in (SELECT, *SELECTIONS) or term.node.type == "if_expression":
            return self._choice(term)
        if term.parts:
            return None
        if callee := self._callee(term.file, term.node):
            return self._result(callee)
        return self._variable(self._declarations.resolve(term.file, term.node))

    def sink_of(self, file: PortFile, node: Node) -> Slot | Sink:
        term, (outer, parent) = self._terms.of(file, node), _holder(node)
        if term.is_assignment:
            return self._source_of(term.parts[0]) or Sink.FIXED
        if declaration := self._declarations.by_value.get(outer):
            return self._variable(declaration) or (
                Sink.FIXED if declaration.is_plain else Sink.UNKNOWN
            )
        if parent.type in _ARGUMENT_LISTS or parent.type == "field_expression":
            return self._argument_sink(file, term, outer, parent)
        whole = self._terms.of(file, parent)
        if parent.type in ASSIGNMENT_NODES and not whole.parts:
            return self._assigned(file, parent)
        if (whole.op == SELECT and term in whole.parts[1:]) or whole.op in ORDERINGS + EQUALITIES:
            return self._choice(whole)
        if parent.type in _RETURNS:
            return self._returned(enclosing_function(parent))
        if parent.type in _GROUPS:
            above = self.sink_of(file, parent)
            return Sink.OUTPUT if above is Sink.OUTPUT else Sink.FIXED
        is_tail = self._model.language is Language.RUST and parent.type in BLOCK_NODES
        return self._tail_sink(file, parent) if is_tail and _is_value(outer) else Sink.UNKNOWN

    def _assigned(self, file: PortFile, assignment: Node) -> Slot | Sink:
        target = files.field(assignment, "left") or assignment
        is_in_entry = self._entry and enclosing_function(assignment) == self._entry.node
        is_output = is_in_entry and target.type == "pointer_expression"
        return self._source_of(self._terms.of(file, target)) or (
            Sink.OUTPUT if is_output else Sink.FIXED
        )

    def _returned(self, function: Node | None) -> Slot | Sink:
        definition = self._declarations.definitions.get(function) if function else None
        if definition is None or definition.result_type is None:
            return Sink.UNKNOWN
        return self._result(definition) or (
            Sink.OUTPUT if definition is self._entry else Sink.FIXED
        )

    def _tail_sink(self, file: PortFile, block: Node) -> Slot | Sink:
        """In Rust, the last expression of a block is its value."""
        parent = block.parent
        if parent is not None and parent.type == "else_clause":
            parent = parent.parent
        if parent is not None and parent.type == "if_expression":
            return self._choice(self._terms.of(file, parent))
        return self._returned(parent) if parent and parent.type in FUNCTION_NODES else Sink.UNKNOWN

    def _argument_sink(
        self, file: PortFile, term: SourceTerm, outer: Node, listed: Node
    ) -> Slot | Sink:
        if (call := listed.parent) is None:
            return Sink.UNKNOWN
        whole = self._terms.of(file, call)
        if whole.op in SELECTIONS and term in whole.parts:
            return self._choice(whole)
        callee, arguments = self._callee(file, call), call_parts(call)[2]
        if callee and outer in arguments and len(arguments) == len(callee.parameters):
            parameter = callee.parameters[arguments.index(outer)]
            return self._variable(parameter) or Sink.UNKNOWN
        # A C++ function, a macro or C#'s `ref` may take the variable itself.
        by_value = self._model.language not in (*C_FAMILY, Language.CSHARP)
        return Sink.FIXED if by_value and outer in arguments else Sink.UNKNOWN


def _holder(node: Node) -> tuple[Node, Node]:
    """The node with whatever only wraps it, and the parent of that."""
    outer = with_brackets(node)
    parent = outer.parent or outer
    is_last_if = node.type == "if_expression" and parent.type in (
        "expression_statement",
        "else_clause",
    )
    if parent.type == "argument" or is_last_if:
        outer, parent = parent, parent.parent or parent
    return outer, parent


def _belongs_to_a_trait(node: Node) -> bool:
    """The trait fixes the signatures of what is inside."""
    return node.type == "trait_item" or (
        node.type == "impl_item" and bool(files.field(node, "trait"))
    )


def _is_value(statement: Node) -> bool:
    is_last = statement.parent is not None and parts_of(statement.parent)[-1] == statement
    return is_last and (statement.child_count == 0 or statement.children[-1].type != ";")


def _wider(slot: Slot, scalar: WordType) -> WordType:
    """A slot that has no declared type has that of its widest value."""
    is_chosen = isinstance(slot.owner, SourceTerm)
    return max(slot.scalar, scalar) if slot.scalar and is_chosen else slot.scalar or scalar
