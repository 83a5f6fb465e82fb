"""Sums that the search cannot see into, written out so that it can.

A library's `sum` or `accumulate` becomes a loop, whose total can be retyped and whose additions can
be fused, and Rust's `sin_cos` becomes two calls. A short loop becomes one formula, whose terms can
be grouped in any way, as a vector unit would group them.

The rows cannot show what new text does to code that they do not run. So it is written only where it
plainly means the same: a call that always runs and follows no other, a loop whose bound is constant
and whose counter is its own, and neither with a comment inside.
"""

import re
from collections.abc import Iterator
from typing import NamedTuple

from tree_sitter import Node

from samebits.ports.languages.source_port import Language
from samebits.ports.languages.syntax import descendants, parts_of
from samebits.repair.languages.finders.inventory import Inventory
from samebits.repair.languages.finders.reorderings import COUNTING, RANGE
from samebits.repair.languages.finders.sites import Splice
from samebits.repair.languages.join.constants import fixed_number, fold
from samebits.repair.languages.join.model import PortModel
from samebits.repair.languages.syntax.files import (
    BLOCK_NODES,
    COMMENT_NODES,
    PortFile,
    ancestors,
    enclosing_statement,
    field,
    gap_before,
    holds,
)
from samebits.repair.languages.syntax.scalars import is_float
from samebits.repair.languages.syntax.terms import (
    ASSIGNMENT_NODES,
    CALL_NODES,
    SELECT,
    SourceTerm,
    call_parts,
)
from samebits.repair.model.sites import FormulaRole

_MOST_TURNS = 8
"""Two vectors of four. More terms have too many groupings to try."""
_START = re.compile(r"std::c?begin\((\w+)\)|(\w+)\.c?begin\(\)|(\w+)")
"""Of a whole array or container in C++."""
_ALWAYS_RUN_THEIR_PARTS = frozenset((
    *ASSIGNMENT_NODES, *CALL_NODES, "parenthesized_expression", "binary_expression",
    "unary_expression", "cast_expression", "type_cast_expression", "field_expression",
    "argument_list", "arguments", "init_declarator", "declaration", "let_declaration",
    "expression_statement", "return_statement", "return_expression", "tuple_expression",
))  # fmt: skip
_WITH_EFFECTS = (*CALL_NODES, *ASSIGNMENT_NODES, "update_expression", "macro_invocation")

Pieces = tuple[str | tuple[int, int], ...]
"""New text, and stretches of the old."""


class Spelling(NamedTuple):
    """The edits that write out one call or loop."""

    file: PortFile
    splices: tuple[Splice, ...]

    def is_unchanged_in(self, text: str) -> bool:
        """Whether a repair has left the new text as it was, and so did not need it."""
        pieces = self.splices[0].pieces
        own = "".join(
            each if isinstance(each, str) else self.file.between(*each) for each in pieces
        )
        return own in text


def _span(node: Node) -> tuple[int, int]:
    return node.start_byte, node.end_byte


def _has_comments(node: Node) -> bool:
    return any(each.type in COMMENT_NODES for each in descendants(node))


# A library's calls.


def library_calls(inventory: Inventory) -> Iterator[Spelling]:
    model, totals = inventory.model, list[str]()
    for function in inventory.reached:
        file = function.file
        for call in (each for each in descendants(function.node) if each.type in CALL_NODES):
            if (pair := _method(file, call, "sin_cos")) and not _has_effects(pair[0]):
                pieces = "(", _span(pair[0]), ".sin(), ", _span(pair[0]), ".cos())"
                yield Spelling(file, (Splice(*_span(call), pieces),))
            total = model.declarations.unused_name("total", totals)
            loop = (_rust_loop if file.language is Language.RUST else _cpp_loop)(
                model, file, call, total
            )
            if loop and (statement := enclosing_statement(call)) and _can_lead(call, statement):
                totals.append(total)
                gap, start = gap_before(file, statement), statement.start_byte
                lines = tuple(piece for line in loop for piece in (*line, gap))
                yield Spelling(file, (Splice(start, start, lines), Splice(*_span(call), (total,))))


def _has_effects(node: Node) -> bool:
    return any(each.type in _WITH_EFFECTS for each in descendants(node))


def _can_lead(call: Node, statement: Node) -> bool:
    """Whether the call may run just before its statement."""
    around = [each for each in ancestors(call) if holds(statement, each)]
    operators = (each.type for node in around for each in node.children)
    is_guarded = not {"&&", "||", "and", "or"}.isdisjoint(operators)
    others = (each for each in descendants(statement) if each.end_byte <= call.start_byte)
    return (
        all(each.type in _ALWAYS_RUN_THEIR_PARTS for each in around)
        and not any(each.type in _WITH_EFFECTS for each in others)
        and not (is_guarded or _has_comments(call))
    )


def _method(file: PortFile, call: Node, title: str) -> tuple[Node, list[Node]] | None:
    """The receiver and the arguments, if it calls a Rust method of that name."""
    function = field(call, "function") if call.type in CALL_NODES else None
    if function and function.type == "generic_function":
        function = field(function, "function")
    name, receiver = (function and field(function, each) for each in ("field", "value"))
    is_called = name is not None and file.source(name) == title
    return (receiver, call_parts(call)[2]) if is_called and receiver else None


def _rust_loop(model: PortModel, file: PortFile, call: Node, total: str) -> list[Pieces]:
    """A `map` before the `sum` goes into the loop too. Rust's sums start from -0."""
    if not (summed := _method(file, call, "sum")):
        return []
    items = summed[0]
    made = model.assignments_at(file, items.end_byte, call.end_byte)
    kinds = [each.target.type for each in made if each.target.type.is_float]
    if not kinds:
        return []
    pattern: Pieces = (model.declarations.unused_name("term"),)
    term = pattern
    if (mapped := _method(file, items, "map")) and mapped[1][0].type == "closure_expression":
        parameters, body = (field(mapped[1][0], each) for each in ("parameters", "body"))
        is_plain = body is not None and not re.search(r"\breturn\b|\?", file.source(body))
        if parameters and body and is_plain and parts_of(parameters)[0].type != "parameter":
            items, pattern, term = mapped[0], (_span(parts_of(parameters)[0]),), (_span(body),)
    return [
        (f"let mut {total}: f{kinds[0].bits} = -0.0;",),
        ("for ", *pattern, " in ", _span(items), f" {{ {total} += ", *term, "; }"),
    ]


def _cpp_loop(model: PortModel, file: PortFile, call: Node, total: str) -> list[Pieces]:
    _, name, arguments = call_parts(call)
    title = file.source(name) if name and file.language is Language.CPP else ""
    is_sum = (title, len(arguments)) in (("accumulate", 3), ("inner_product", 4))
    if not is_sum or title in model.declarations.functions:
        return []
    first, last, *others = map(file.words, arguments[:-1])
    starts = [*filter(None, map(_START.fullmatch, (first, *others)))]
    initial = fold(model.terms, model.terms.of(file, arguments[-1]), "f64")
    if len(starts) <= len(others) or not (initial and is_float(initial.joined.scalar)):
        return []
    kind = "float" if initial.joined.scalar == "f32" else "double"
    turn, rest = model.declarations.unused_name("turn"), last.removeprefix(f"{first} + ")
    count = f"{last} - {first}" if rest == last else rest
    term = " * ".join(f"{each[each.lastindex or 0]}[{turn}]" for each in starts)
    return [
        (f"{kind} {total} = ", _span(arguments[-1]), ";"),
        (f"for (int {turn} = 0; {turn} < {count}; {turn}++) {total} += {term};",),
    ]


# Short loops.


def short_loops(inventory: Inventory) -> Iterator[Spelling]:
    """Those whose only statement is `total += term`."""
    for formula in (each for each in inventory.sites.formulas if each.role is FormulaRole.LOOP):
        file, loop, body = formula.file, formula.node, field(formula.node, "body")
        if body is None or _has_comments(loop):
            continue
        statement, *more = parts_of(body) if body.type in BLOCK_NODES else [body]
        if more or statement.type != "expression_statement":
            continue
        step = inventory.model.terms.of(file, parts_of(statement)[0])
        counted = _turns(inventory.model, file, loop, body)
        if not (step.is_assignment and step.op == "+" and counted):
            continue
        (name, turns), (total, term) = counted, step.parts
        reads_total = re.search(rf"\b{re.escape(total.text)}\b", term.text)
        if total.node.type == "identifier" and not reads_total:
            terms = (piece for turn in turns for piece in (" + ", *_with_turn(term, name, turn)))
            pieces = _span(total.node), " = ", _span(total.node), *terms, ";"
            yield Spelling(file, (Splice(*_span(loop), pieces),))


def _turns(model: PortModel, file: PortFile, loop: Node, body: Node) -> tuple[str, range] | None:
    """The counter's name and its values."""
    listed, pattern = field(loop, "value"), field(loop, "pattern")
    header = file.between(loop.start_byte, body.start_byte).partition("(")[2].rpartition(")")[0]
    found = RANGE.fullmatch(file.source(listed)) if listed else COUNTING.fullmatch(header)
    if not found or not found["first"].isdigit():
        return None
    # A `var` of JavaScript outlives its loop.
    if not (listed or re.fullmatch(r"(?!var\b)\w.*", found["type"])):
        return None
    bounds = (each for each in descendants(loop) if file.source(each) == found["end"])
    end = fixed_number(model.terms, model.terms.of(file, next(bounds, loop)), "i32")
    turns = range(int(found["first"]), int(end or 0) + bool(found["closed"]))
    name = file.source(pattern) if pattern else found["name"]
    return (name, turns) if 2 < len(turns) <= _MOST_TURNS else None


def _with_turn(term: SourceTerm, name: str, turn: int) -> Pieces:
    pieces: list[str | tuple[int, int]] = []
    done = term.node.start_byte
    for each in descendants(term.node):
        if each.type == "identifier" and term.file.source(each) == name:
            pieces += [(done, each.start_byte), str(turn)]
            done = each.end_byte
    pieces.append((done, term.node.end_byte))
    is_tight = term.op in ("*", "/") or (
        term.op != SELECT and term.node.type != "binary_expression"
    )
    return tuple(pieces) if is_tight else ("(", *pieces, ")")
