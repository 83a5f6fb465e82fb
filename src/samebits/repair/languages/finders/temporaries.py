"""Finds the variables that only name part of a later formula, as `inverse` in `x * inverse`.

The original may fuse or regroup across such a name, or across a run of `total += ...`. So the later
formula is also given the earlier one's leaves, and a candidate may put the earlier formula in place
of the name. That is sound only if those leaves still have, at the later statement, the same values.
"""

from collections.abc import Container, Iterable
from functools import cache
from typing import NamedTuple

from tree_sitter import Node

from samebits.ports.languages.syntax import descendants, parts_of
from samebits.repair.languages.finders.sites import SourceFormula, SourceSites
from samebits.repair.languages.syntax.declarations import Declarations
from samebits.repair.languages.syntax.files import (
    BLOCK_NODES,
    PortFile,
    enclosing_statement,
    field,
    holds,
    with_brackets,
)
from samebits.repair.languages.syntax.terms import ASSIGNMENT_NODES, CALL_NODES, call_parts
from samebits.repair.model.sites import FormulaRole
from samebits.repair.model.trees import LEAF, PRODUCTS, SUMS, refs

_MOST_LEAVES = 32
"""Each leaf is an operand in every trace, and in a long run each formula would borrow them all."""
_NAMES = ("identifier", "field_identifier", "property_identifier", "shorthand_property_identifier")
_CHANGERS = ("update_expression", "postfix_unary_expression", "prefix_unary_expression")


class _Facts(NamedTuple):
    stored: set[str]
    """The names that a statement declares or assigns, or whose parts it assigns."""
    calls: bool
    """Whether it calls one of the port's own functions, which may store anywhere."""
    is_flat: bool
    """Whether it has no block, so that it stores only after its formulas are evaluated."""


def stored_name(formula: SourceFormula, declarations: Declarations) -> Node | None:
    """What the formula's whole value is assigned to."""
    outer = with_brackets(formula.node)
    if declaration := declarations.by_value.get(outer):
        return declaration.name
    for node in (formula.node, outer.parent):
        if node is not None and node.type in ASSIGNMENT_NODES:
            is_plain = any(each.type == "=" for each in node.children)
            return field(node, "left") if is_plain != (node == formula.node) else None
    return None


def own_statement(formula: SourceFormula, declarations: Declarations) -> Node | None:
    """The formula's statement, if that does nothing but store the formula's value."""
    statement, name = enclosing_statement(formula.node), stored_name(formula, declarations)
    if statement is None or name is None:
        return None
    rest = formula.file.between(with_brackets(formula.node).end_byte, statement.end_byte)
    declared = [each for each in descendants(statement) if each in declarations.by_name_node]
    is_first = declared == [name] or name.start_byte == statement.start_byte
    return statement if rest.strip() == ";" and is_first else None


class Temporaries:
    def __init__(self, sites: SourceSites, declarations: Declarations) -> None:
        self._sites, self._declarations = sites, declarations
        self._facts = cache(self._find_facts)

    def link(self, never_lenders: Container[int]) -> None:
        """`never_lenders` are the formulas that a trace does not always evaluate."""
        formulas = [
            each
            for each in self._sites.formulas
            if each.scope is not None and not each.is_named_constant and not each.role.is_discrete
            if each.role is not FormulaRole.COMPARISON
        ]
        last_assigned: dict[object, SourceFormula] = {}
        for later in sorted(formulas, key=lambda each: (each.file.label, each.node.end_byte)):
            reading = later.scope, frozenset(later.callers)
            for leaf in refs(later.tree, LEAF):
                earlier = last_assigned.get((reading, self._sites.leaves[leaf].variable))
                has_room = earlier and len(later.leaves) + len(earlier.leaves) <= _MOST_LEAVES
                if earlier and has_room and earlier.index not in later.borrows:
                    self._try_link(earlier, later, leaf)
            if (
                later.target
                and later.tree.op in SUMS + PRODUCTS
                and later.index not in never_lenders
            ):
                last_assigned[reading, later.target] = later

    def _find_facts(self, file: PortFile, statement: Node) -> _Facts:
        nodes, stored = list(descendants(statement)), set[str]()
        for node in nodes:
            is_changer = node.type in _CHANGERS and any(
                each.type in ("++", "--") for each in node.children
            )
            if node.type in ASSIGNMENT_NODES:
                stored |= _names(file, [field(node, "left") or node])
            elif is_changer or node in self._declarations.by_name_node:
                stored |= _names(file, [node])
        called = (call_parts(each)[1] for each in nodes if each.type in CALL_NODES)
        calls = any(each and file.source(each) in self._declarations.functions for each in called)
        is_simple = statement.type in ("expression_statement", "return_statement") or (
            sum(each in self._declarations.by_name_node for each in nodes) <= 1
            and "statement" not in statement.type.replace("declaration_statement", "")
        )
        return _Facts(
            stored, calls, is_simple and all(each.type not in BLOCK_NODES for each in nodes)
        )

    def _try_link(self, earlier: SourceFormula, later: SourceFormula, leaf: int) -> None:
        between = self._between(earlier, later)
        if between is None or any(
            earlier.target in self._facts(later.file, each).stored for each in between
        ):
            return
        earlier.readers = earlier.readers or self._readers(earlier)
        is_sole_reader = earlier.readers == {self._sites.leaves[leaf].joined.term.node}
        if not self._holds(earlier, later, self._removable([earlier]) if is_sole_reader else set()):
            return
        later.temporaries[leaf] = earlier.index
        later.borrows.append(earlier.index)
        later.leaves += earlier.leaves
        # A statement whose only reader takes its place goes away, and its store with it.
        chain = [earlier, *(self._sites.formulas[index] for index in earlier.temporaries.values())]
        gone = self._removable(each for each in chain if is_sole_reader and len(each.readers) == 1)
        for deeper_leaf, deeper in earlier.temporaries.items():
            if self._holds(self._sites.formulas[deeper], later, gone):
                later.temporaries[deeper_leaf] = deeper

    def _removable(self, formulas: Iterable[SourceFormula]) -> set[Node]:
        return set(filter(None, (own_statement(each, self._declarations) for each in formulas)))

    def _holds(self, earlier: SourceFormula, later: SourceFormula, gone: set[Node]) -> bool:
        """Whether the earlier formula's leaves still have their values at the later one."""
        between, own = self._between(earlier, later), enclosing_statement(earlier.node)
        if between is None or own is None:
            return False
        file = earlier.file
        nodes = [self._sites.leaves[leaf].joined.term.node for leaf in refs(earlier.tree, LEAF)]
        used, are_plain = _names(file, nodes), all(each.type == "identifier" for each in nodes)
        facts = [self._facts(file, each) for each in between if each not in gone]
        is_self_made = earlier.target in used and own not in gone
        return not (
            is_self_made
            or any(self._facts(file, each).calls for each in nodes)
            or any(each.stored & used or (each.calls and not are_plain) for each in facts)
        )

    def _between(self, earlier: SourceFormula, later: SourceFormula) -> list[Node] | None:
        """What may run between the two. None unless `later` always follows `earlier`."""
        own, between = enclosing_statement(earlier.node), list[Node]()
        if own is None or not self._is_unconditional(earlier, own):
            return None
        if holds(own, later.node):
            return [] if own.type.endswith("declaration") else None
        for statement in _following(own):
            if holds(statement, later.node):
                return (
                    between if self._facts(later.file, statement).is_flat else [*between, statement]
                )
            between.append(statement)
        return None

    def _is_unconditional(self, formula: SourceFormula, statement: Node) -> bool:
        name = stored_name(formula, self._declarations)
        is_declared = name in self._declarations.by_name_node and "declaration" in statement.type
        return is_declared or own_statement(formula, self._declarations) is not None

    def _readers(self, formula: SourceFormula) -> set[Node]:
        """Every name that may read the value which this formula assigns."""
        file, name = formula.file, stored_name(formula, self._declarations)
        own = enclosing_statement(formula.node)
        assert name and own
        declaration = self._declarations.by_name_node.get(name) or self._declarations.resolve(
            file, name
        )
        uses = [
            node
            for each, node in self._declarations.uses[file.source(name)]
            if node != name
            and (declaration is None or self._declarations.resolve(each, node) is declaration)
        ]
        for statement in _following(own) if name not in self._declarations.by_name_node else ():
            if not self._facts(file, statement).is_flat or statement.type != "expression_statement":
                break
            target = field(parts_of(statement)[0], "left") if parts_of(statement) else None
            if (
                target is not None
                and target in uses
                and parts_of(statement)[0].type in ASSIGNMENT_NODES
            ):
                is_read = target.next_sibling is not None and target.next_sibling.type != "="
                return {
                    each
                    for each in uses
                    if own.end_byte <= each.start_byte < statement.end_byte
                    and (is_read or each != target)
                }
        is_outermost = (
            own.parent is not None and declaration is not None and own.parent == declaration.scope
        )
        return {
            each for each in uses if each.start_byte >= formula.node.end_byte or not is_outermost
        }


def _following(statement: Node) -> list[Node]:
    siblings = parts_of(statement.parent) if statement.parent else [statement]
    return siblings[siblings.index(statement) + 1 :] if statement in siblings else []


def _names(file: PortFile, nodes: Iterable[Node]) -> set[str]:
    return {
        file.source(part) for node in nodes for part in descendants(node) if part.type in _NAMES
    }
