"""Draws and loops: the sites whose options are edits of the text.

A *draw* is a call that changes some state and so gives the next of a sequence, or a statement such
as `seed = seed * A + C` that steps one. Which is which is guessed from the text. To trace another
order, the edited text is translated again, so the trace is of the very program that a repair would
be. A wrong guess only wastes that time, since a repeated call that is no draw mends no row.
"""

import re
from collections.abc import Iterator, Sequence
from itertools import permutations

from tree_sitter import Node

from samebits.ports.languages.source_port import Language
from samebits.ports.languages.syntax import descendants, parts_of
from samebits.repair.languages.finders.sites import SourceFormula, SourceSites, Splice
from samebits.repair.languages.join.model import PortModel
from samebits.repair.languages.syntax.declarations import Definition, Storage
from samebits.repair.languages.syntax.files import (
    BLOCK_NODES,
    PortFile,
    enclosing_function,
    enclosing_statement,
    field,
    gap_before,
    holds,
)
from samebits.repair.languages.syntax.scalars import SCRIPTS, is_float
from samebits.repair.languages.syntax.terms import ASSIGNMENT_NODES, CALL_NODES, call_parts, plus
from samebits.repair.model import sites as options
from samebits.repair.model.sites import FormulaRole
from samebits.repair.model.trees import NUMBER, SUMS, Tree

_LIBRARY_DRAWS = frozenset((
    "rand", "nextInt", "nextLong", "nextFloat", "nextDouble", "nextBoolean", "Next", "NextDouble",
))  # fmt: skip
_LOOPS = ("for_statement", "for_expression", "for_in_statement")
_COLLECTION_LOOPS = {
    "for_range_loop": "auto {turn} = {items}.size()",
    "enhanced_for_statement": "int {turn} = {items}.length",
    "foreach_statement": "int {turn} = {items}.Length",
}
"""Of C++, Java and C#, each with the start of a loop that counts down instead."""
COUNTING = re.compile(
    r"\s*(?P<type>(?:[\w: ]+\s)?)(?P<name>\w+)\s*=\s*(?P<first>[^;,]+?)\s*;"
    r"\s*(?P=name)\s*<(?P<closed>=?)\s*(?P<end>[^;&|]+?)\s*;"
    r"\s*(?:\+\+(?P=name)|(?P=name)\+\+|(?P=name)\s*\+=\s*1)\s*"
)
RANGE = re.compile(r"(?P<first>.+?)\.\.(?P<closed>=?)(?P<end>.+)")
_CPP_GENERATOR = re.compile(
    r"(?:mt19937\w*|minstd_rand0?|_engine|_distribution(?:<.*?>)?)[ &]+(\w+)"
)
"""Declares an object that draws when it is called."""
_MIXING = re.compile(r"[*^%]|mul|<<")
"""What a generator does to its state, and a counter does not."""
_MOST_TURNS_TO_PERMUTE = 3
"""A vector's components. Each of the other orders must be translated."""
_FURTHEST_EARLIER = 3
"""The draws that one may be moved in front of: the arguments of one call, say."""
_DECLARATIONS = {
    Language.CPP: "auto",
    Language.RUST: "let",
    Language.JAVASCRIPT: "const",
    Language.TYPESCRIPT: "const",
    Language.JAVA: "var",
    Language.CSHARP: "var",
}
_C_TURNS = (
    "for (int {turn}s[] = {{{turns}}}, {turn} = 0, {name}; "
    "{turn} < {count} && ({name} = {turn}s[{turn}], 1); {turn}++)"
)
_LISTED_TURNS = {
    Language.C: _C_TURNS,
    Language.CPP: _C_TURNS,
    Language.JAVASCRIPT: "for (const {name} of [{turns}])",
    Language.TYPESCRIPT: "for (const {name} of [{turns}])",
    Language.JAVA: "for (int {name} : new int[] {{{turns}}})",
    Language.CSHARP: "foreach (int {name} in new[] {{{turns}}})",
}


class Reorderings:
    def __init__(self, model: PortModel, sites: SourceSites, reached: Sequence[Definition]) -> None:
        """`reached` are the functions that the rows run."""
        self._model, self._sites, self._reached = model, sites, reached
        self._declarations, self._language = model.declarations, model.language
        self._steps = {each: list(self._state_steps(each)) for each in reached}
        self._stateful = self._stateful_names()
        self._draws: list[SourceFormula] = []

    def add(self) -> None:
        totals = [each for each in self._sites.formulas if self._adds_up(each)]
        for definition in self._reached:
            file = definition.file
            own = [
                each
                for each in descendants(definition.node)
                if enclosing_function(each) == definition.node
            ]
            # Operands run before the call that takes them.
            for node in sorted(own, key=lambda each: (each.end_byte, -each.start_byte)):
                if self._called(file, node) in self._stateful or node in self._steps[definition]:
                    self._add_draw(file, node)
                elif node.type in _LOOPS:
                    self._add_loop(file, node, totals)
                elif node.type in _COLLECTION_LOOPS:
                    self._add_collection_loop(file, node, totals)
                elif node.type in CALL_NODES:
                    self._add_fold(file, node)

    # Draws.

    def _called(self, file: PortFile, node: Node) -> str | None:
        name = call_parts(node)[1] if node.type in CALL_NODES else None
        return file.source(name) if name else None

    def _state_steps(self, definition: Definition) -> Iterator[Node]:
        """The assignments that mix an integer with itself."""
        file = definition.file
        integers = [each for each in self._sites.formulas if each.role is FormulaRole.INTEGER]
        for node in descendants(definition.node):
            target, value = field(node, "left"), field(node, "right")
            if node.type not in ASSIGNMENT_NODES or target is None or value is None:
                continue
            text = file.between(target.end_byte, node.end_byte)
            reads_itself = any(
                file.source(each) == file.source(target) for each in descendants(value)
            )
            is_mixed = _MIXING.search(text) and any(
                each.file is file and holds(node, each.node) for each in integers
            )
            is_stepped = self._called(file, value) in self._declarations.functions
            if reads_itself and (is_mixed or (is_stepped and self._is_integer(file, target))):
                yield node

    def _is_integer(self, file: PortFile, target: Node) -> bool:
        declaration = self._declarations.resolve(file, target)
        return declaration is not None and not is_float(
            self._declarations.scalar_in(file, declaration.type_node)
        )

    def _stateful_names(self) -> set[str]:
        """Of the functions that step a state outside themselves, or that call one which does."""
        found = set(_LIBRARY_DRAWS) - self._declarations.functions.keys()
        found |= {each.title for each in self._reached if self._steps_outside(each)}
        found |= {name for file in self._model.files for name in _CPP_GENERATOR.findall(file.text)}
        calls = {
            each.title: {self._called(each.file, node) for node in descendants(each.node)}
            for each in self._reached
        }
        while callers := {name for name in calls.keys() - found if calls[name] & found}:
            found |= callers
        return found

    def _steps_outside(self, definition: Definition) -> bool:
        file, nodes = definition.file, list(descendants(definition.node))
        own = [
            each
            for each in self._sites.formulas
            if each.file is file and holds(definition.node, each.node)
        ]
        is_mixed = any(each.role is FormulaRole.INTEGER for each in own)
        for target in (field(each, "left") for each in nodes if each.type in ASSIGNMENT_NODES):
            declaration = self._declarations.resolve(file, target) if target else None
            is_local = (
                declaration
                and declaration.is_plain
                and declaration.storage is not Storage.OUTER
                and holds(definition.node, declaration.name)
            )
            is_static = declaration and file.source(declaration.statement).startswith("static")
            if (
                (is_static or not is_local)
                and is_mixed
                and _MIXING.search(file.source(definition.node))
            ):
                return True
        return False

    def _add_draw(self, file: PortFile, node: Node) -> None:
        if (statement := enclosing_statement(node)) is None:
            return
        start, end, gap = statement.start_byte, statement.end_byte, gap_before(file, statement)
        draw = node.start_byte, node.end_byte
        splices = {Tree(options.EXTRA_DRAW_BEFORE): [Splice(start, start, (draw, f";{gap}"))]}
        is_alone = statement.type == "expression_statement" and parts_of(statement) == [node]
        is_simple = statement.type == "expression_statement" or "declaration" in statement.type
        if is_alone:
            splices[Tree(options.NO_DRAW)] = [Splice(start, end, ())]
        elif is_simple and not file.source(statement).startswith("return"):
            splices[Tree(options.EXTRA_DRAW_AFTER)] = [Splice(end, end, (gap, draw, ";"))]
        siblings = [
            each
            for each in self._draws[::-1]
            if (other := enclosing_statement(each.node)) and other.parent == statement.parent
        ]
        for earlier in (
            siblings[:_FURTHEST_EARLIER] if node.type in CALL_NODES and not is_alone else ()
        ):
            if moved := self._drawn_earlier(file, node, earlier):
                splices[Tree(options.DRAWN_EARLIER, ref=earlier.index)] = moved
        self._draws.append(self._sites.add_edited(file, node, FormulaRole.DRAW, splices))

    def _drawn_earlier(self, file: PortFile, call: Node, earlier: SourceFormula) -> list[Splice]:
        host, keyword = enclosing_statement(earlier.node), _DECLARATIONS.get(self._language)
        if keyword is None:
            callees = self._declarations.functions.get(self._called(file, call) or "", [])
            result = callees[0].result_type if callees else None
            keyword = callees[0].file.words(result) if result else "int"
        if host is None or holds(call, earlier.node):
            return []
        name = f"drawn{len(self._draws) + 1}"
        while name in self._declarations.uses:
            name += "_"
        start, end = call.start_byte, call.end_byte
        pieces = f"{keyword} {name} = ", (start, end), f";{gap_before(file, host)}"
        # Of two that are moved to one place, the later goes first.
        return [Splice(host.start_byte, host.start_byte, pieces), Splice(start, end, (name,))]

    # Loops.

    def _adds_up(self, formula: SourceFormula) -> bool:
        if formula.role is not FormulaRole.STORED or formula.tree.op not in SUMS:
            return False
        return any(self._sites.leaves[leaf].text == formula.target for leaf in formula.leaves)

    def _add_loop(self, file: PortFile, loop: Node, totals: Sequence[SourceFormula]) -> None:
        body, turns = field(loop, "body"), field(loop, "value", "right")
        if body is None:
            return
        closing = file.data.rfind(b")", loop.start_byte, body.start_byte)
        start, end = file.data.find(b"(", loop.start_byte) + 1, closing
        if turns is not None:
            start, end = turns.start_byte, turns.end_byte
        found = (RANGE if turns else COUNTING).fullmatch(file.between(start, end))
        if found and any(each.file is file and holds(body, each.node) for each in self._draws):
            first, last = (start + len(found.string[:at].encode()) for at in found.span("end"))
            counts = {
                Tree(op): [Splice(first, last, (plus(found["end"], step),))]
                for op, step in ((options.ONE_MORE_TURN, 1), (options.ONE_FEWER_TURN, -1))
            }
            self._sites.add_edited(file, loop, FormulaRole.DRAW, counts)
        if not any(each.file is file and holds(body, each.node) for each in totals):
            return
        name = (
            found["name"]
            if found and not turns
            else file.source(field(loop, "pattern", "left") or loop)
        )
        if not set(re.findall(r"\w+", name)) & set(map(file.source, descendants(body))):
            return
        whole = (start, end) if turns else (loop.start_byte, closing + 1)
        orders = dict(self._orders(found, file.between(start, end), is_listed=turns is not None))
        if orders:
            splices = {order: [Splice(*whole, (text,))] for order, text in orders.items()}
            self._sites.add_edited(file, loop, FormulaRole.LOOP, splices)

    def _add_collection_loop(
        self, file: PortFile, loop: Node, totals: Sequence[SourceFormula]
    ) -> None:
        body, items = field(loop, "body"), field(loop, "right", "value")
        if not (
            body and items and any(each.file is file and holds(body, each.node) for each in totals)
        ):
            return
        if items.type == "initializer_list":
            places = [(each.start_byte, each.end_byte) for each in parts_of(items)]
            splices = [
                Splice(*own, (other,)) for own, other in zip(places, places[::-1], strict=True)
            ]
        else:
            splices = self._counting_down(file, loop, items, body)
        self._sites.add_edited(file, loop, FormulaRole.LOOP, {Tree(options.REVERSED): splices})

    def _counting_down(self, file: PortFile, loop: Node, items: Node, body: Node) -> list[Splice]:
        name, start = file.words(items), _COLLECTION_LOOPS[loop.type]
        declaration = self._declarations.resolve(file, items)
        if (
            declaration
            and declaration.name.parent
            and declaration.name.parent.type == "array_declarator"
        ):
            start = "int {turn} = sizeof {items} / sizeof *{items}"
        opening = file.data.find(b"(", loop.start_byte) + 1
        variable = re.sub(r"\s*(:|\bin)\s*$", "", file.between(opening, items.start_byte))
        turn = self._declarations.unused_name("turn")
        header = f"for ({start.format(items=name, turn=turn)}; {turn}-- > 0;) "
        element = f"{variable} = {name}[{turn}];"
        if body.type in BLOCK_NODES:
            gap = gap_before(file, parts_of(body)[0])
            return [Splice(loop.start_byte, body.start_byte + 1, (f"{header}{{{gap}{element}",))]
        return [
            Splice(loop.start_byte, body.start_byte, (f"{header}{{ {element} ",)),
            Splice(body.end_byte, body.end_byte, (" }",)),
        ]

    def _orders(
        self, found: re.Match[str] | None, text: str, *, is_listed: bool
    ) -> Iterator[tuple[Tree, str]]:
        """Each other order, with the text of its header, or in Rust of its iterator."""
        backwards = Tree(options.REVERSED)
        if is_listed and self._language in SCRIPTS:
            yield backwards, f"[...{text}].reverse()"
        elif is_listed:
            is_iterator = found is not None or text.endswith(")")
            operand = f"({text})" if found or text.startswith("&") else text
            yield backwards, f"{operand}{'' if is_iterator else '.into_iter()'}.rev()"
        elif found:
            kind, name, first, end = found["type"], found["name"], found["first"], found["end"]
            top = plus(end, 1) if found["closed"] else end
            # This form also suits a counter without a sign.
            yield (
                backwards,
                f"for ({kind}{name} = {top}; {name}-- > {first};)",
            )
        if not (found and found["first"] == "0" and found["end"].isdigit() and not found["closed"]):
            return
        count = int(found["end"])
        for order in (
            list(permutations(range(count)))[1:-1] if count <= _MOST_TURNS_TO_PERMUTE else ()
        ):
            turns = ", ".join(map(str, order))
            yield (
                Tree(options.TURNS, tuple(Tree(NUMBER, ref=each) for each in order)),
                f"[{turns}]"
                if is_listed
                else _LISTED_TURNS[self._language].format(
                    name=found["name"],
                    turns=turns,
                    count=count,
                    turn=self._declarations.unused_name("turn"),
                ),
            )

    def _add_fold(self, file: PortFile, call: Node) -> None:
        """A sum that a library's loop makes."""
        name, title = call_parts(call)[1], self._called(file, call)
        if name is None:
            return
        if self._language is Language.RUST and title in ("sum", "fold"):
            text = f"rev().{title}"
        elif self._language in SCRIPTS and title == "reduce":
            text = "reduceRight"
        else:
            return
        splice = Splice(name.start_byte, name.end_byte, (text,))
        self._sites.add_edited(file, call, FormulaRole.LOOP, {Tree(options.REVERSED): [splice]})
