"""The type that the declarations give a term. The IR's integers do not show their sign."""

from samebits.bits import WordType
from samebits.ports.languages.source_port import Language
from samebits.repair.languages.syntax.files import unbracketed
from samebits.repair.languages.syntax.scalars import promoted
from samebits.repair.languages.syntax.terms import (
    CALL_NODES,
    CONSTANT,
    SourceTerm,
    Terms,
    call_parts,
)

_DEEPEST = 12
"""Variables that take their types from one another."""


def declared_type(terms: Terms, term: SourceTerm, depth: int = 0) -> WordType | None:
    if term.scalar or term.op == CONSTANT or depth > _DEEPEST:
        return term.scalar
    if term.parts:
        parts = term.parts[:1] if term.op in ("<<", ">>") else term.parts[-2:]
        found = list(filter(None, (declared_type(terms, each, depth) for each in parts)))
        is_known = len(found) == len(parts) or (terms.language is Language.RUST and found)
        return promoted(found[0], found[-1], terms.language) if is_known else None
    declarations, node = terms.declarations, term.node
    if node.type in CALL_NODES and (name := call_parts(node)[1]):
        callees = declarations.functions.get(term.file.source(name), [])
        return declarations.scalar_in(callees[0].file, callees[0].result_type) if callees else None
    while node.type in ("subscript_expression", "index_expression", "pointer_expression"):
        node = unbracketed(node.named_children[0])
    if (declaration := declarations.resolve(term.file, node)) is None:
        return None
    if declaration.is_inferred and declaration.value:
        return declared_type(terms, terms.of(declaration.file, declaration.value), depth + 1)
    return declarations.scalar_in(declaration.file, declaration.type_node)
