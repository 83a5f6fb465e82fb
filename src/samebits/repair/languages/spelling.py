"""Sums that the search cannot see into, written out so that it can.

A library's `sum` or `accumulate` becomes a loop, whose total can be retyped and whose additions can
be fused, and Rust's `sin_cos` becomes two calls. A short loop becomes one formula, whose terms can
be grouped in any way, as a vector unit would group them. The new text is meant to give the old
bits. Nothing rests on that, since a repair is built and run.
"""

import re
from collections.abc import Iterator

from tree_sitter import Node

from samebits.ports.languages.source_port import Language
from samebits.ports.languages.syntax import descendants, parts_of
from samebits.repair.languages.finders.inventory import Inventory
from samebits.repair.languages.finders.reorderings import COUNTING, RANGE
from samebits.repair.languages.finders.sites import SourceFormula, Splice
from samebits.repair.languages.join.constants import fold
from samebits.repair.languages.syntax.files import (
    BLOCK_NODES,
    PortFile,
    enclosing_statement,
    field,
    gap_before,
)
from samebits.repair.languages.syntax.scalars import is_float
from samebits.repair.languages.syntax.terms import CALL_NODES, call_parts
from samebits.repair.model.sites import FormulaRole

_MOST_TURNS = 8
"""Two vectors of four. More terms have too many groupings to try."""
_WHOLE_RANGE = re.compile(r"(?:std::c?begin\((\w+)\)|(\w+)\.c?begin\(\)|(\w+))")


def library_calls(inventory: Inventory) -> Iterator[tuple[PortFile, Splice]]:
    taken = set(inventory.model.declarations.uses)
    for function in inventory.reached:
        file = function.file
        for call in (each for each in descendants(function.node) if each.type in CALL_NODES):
            if pair := _method(file, call, "sin_cos"):
                angle = _span(pair[0])
                yield file, Splice(*_span(call), ("(", angle, ".sin(), ", angle, ".cos())"))
            total = next(name for name in _names() if name not in taken)
            is_rust = file.language is Language.RUST
            loop = (_rust_loop if is_rust else _cpp_loop)(inventory, file, call, total)
            if loop and (statement := enclosing_statement(call)):
                taken.add(total)
                gap, start = gap_before(file, statement), statement.start_byte
                lines = [piece for line in loop for piece in (*line, gap)]
                yield file, Splice(start, start, tuple(lines))
                yield file, Splice(call.start_byte, call.end_byte, (total,))


def _names() -> Iterator[str]:
    yield from ("total", "sum")
    yield from (f"total{number}" for number in range(2, 1000))


Line = tuple[str | tuple[int, int], ...]


def _span(node: Node) -> tuple[int, int]:
    return node.start_byte, node.end_byte


def _method(file: PortFile, call: Node, title: str) -> tuple[Node, list[Node]] | None:
    """The receiver and the arguments, if it calls a method of that name."""
    function = field(call, "function") if call.type in CALL_NODES else None
    if function and function.type == "generic_function":
        function = field(function, "function")
    name, receiver = (function and field(function, each) for each in ("field", "value"))
    is_called = name is not None and file.source(name) == title
    return (receiver, call_parts(call)[2]) if is_called and receiver else None


def _rust_loop(inventory: Inventory, file: PortFile, call: Node, total: str) -> list[Line]:
    """A `map` before the `sum` goes into the loop too."""
    if not (summed := _method(file, call, "sum")):
        return []
    model, items = inventory.model, summed[0]
    kinds = [
        each.target.type
        for each in model.assignments_at(file, items.end_byte, call.end_byte)
        if each.target.type.is_float
    ]
    if not kinds:
        return []
    pattern: Line = ("term",)
    term: Line = ("term",)
    if (mapped := _method(file, items, "map")) and mapped[1][0].type == "closure_expression":
        parameters, body = (field(mapped[1][0], each) for each in ("parameters", "body"))
        if parameters and body and parts_of(parameters)[0].type != "parameter":
            items, pattern, term = mapped[0], (_span(parts_of(parameters)[0]),), (_span(body),)
    return [
        (f"let mut {total}: f{kinds[0].bits} = 0.0;",),
        ("for ", *pattern, " in ", _span(items), f" {{ {total} += ", *term, "; }"),
    ]


def _cpp_loop(inventory: Inventory, file: PortFile, call: Node, total: str) -> list[Line]:
    _, name, arguments = call_parts(call)
    title = file.source(name) if name and file.language is Language.CPP else ""
    if (title, len(arguments)) not in (("accumulate", 3), ("inner_product", 4)):
        return []
    terms = inventory.model.terms
    start = fold(terms, terms.of(file, arguments[-1]), "f64")
    if not (start and is_float(start.joined.scalar)):
        return []
    first, last = map(file.words, arguments[:2])
    starts = [file.words(each) for each in (arguments[0], *arguments[2:-1])]
    found = map(_WHOLE_RANGE.fullmatch, starts)
    names = [
        each[each.lastindex or 0] if each else start
        for each, start in zip(found, starts, strict=True)
    ]
    kind = "float" if start.joined.scalar == "f32" else "double"
    count = (
        last.removeprefix(f"{first} + ") if last.startswith(f"{first} + ") else f"{last} - {first}"
    )
    term = " * ".join(f"{each}[turn]" for each in names)
    return [
        (f"{kind} {total} = ", _span(arguments[-1]), ";"),
        (f"for (int turn = 0; turn < {count}; turn++) {total} += {term};",),
    ]


def short_loops(inventory: Inventory) -> Iterator[tuple[PortFile, Splice]]:
    """Those whose only statement is `total += term`, and whose turns are a constant number."""
    for formula in (each for each in inventory.sites.formulas if each.role is FormulaRole.LOOP):
        file, loop, body = formula.file, formula.node, field(formula.node, "body")
        statements = (
            parts_of(body) if body and body.type in BLOCK_NODES else [*filter(None, [body])]
        )
        if len(statements) != 1 or statements[0].type != "expression_statement":
            continue
        step = inventory.model.terms.of(file, parts_of(statements[0])[0])
        if step.is_assignment and step.op == "+" and (counted := _turns(inventory, formula)):
            (name, turns), (total, term) = counted, step.parts
            pieces: list[str | tuple[int, int]] = [f"{total.text} = {total.text}"]
            for turn in turns:
                pieces += [
                    " + ",
                    *_with_turn(file, term.node, name, turn, term.op in ("+", "-", "select")),
                ]
            yield file, Splice(*_span(loop), (*pieces, ";"))


def _turns(inventory: Inventory, formula: SourceFormula) -> tuple[str, range] | None:
    """The counter's name and its values."""
    file, loop, terms = formula.file, formula.node, inventory.model.terms
    body, listed, pattern = (field(loop, each) for each in ("body", "value", "pattern"))
    assert body
    header = file.between(loop.start_byte, body.start_byte)
    found = (
        RANGE.fullmatch(file.source(listed))
        if listed
        else COUNTING.fullmatch(header.partition("(")[2].rpartition(")")[0])
    )
    if not found or not found["first"].isdigit():
        return None
    bounds = (each for each in descendants(loop) if file.source(each) == found["end"])
    end = fold(terms, terms.of(file, next(bounds, loop)), "i32")
    turns = range(int(found["first"]), int(end.number) + bool(found["closed"])) if end else range(0)
    name = file.source(pattern) if pattern else found["name"]
    return (name, turns) if 2 < len(turns) <= _MOST_TURNS else None


def _with_turn(file: PortFile, term: Node, name: str, turn: int, is_loose: bool) -> Line:
    pieces: list[str | tuple[int, int]] = []
    done = term.start_byte
    for each in descendants(term):
        if each.type == "identifier" and file.source(each) == name:
            pieces += [(done, each.start_byte), str(turn)]
            done = each.end_byte
    pieces.append((done, term.end_byte))
    return ("(", *pieces, ")") if is_loose else tuple(pieces)
