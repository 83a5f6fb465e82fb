"""Joining for C, C++ and Rust, whose IR gives one position for each instruction.

A position does not name a term: in Rust both operations of `a * b + c` are at `a`, and in C all
those of a macro are at its name. So the instructions are taken last first, which meets an operation
before its operands. Each is tried against the terms that its position may mean, by matching the two
from the top down, and goes to the term that fits best. Where a part does not match, as an
overloaded operator does not, it is taken as a whole, and its own instructions get their turn later.
"""

from collections import defaultdict
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field, replace

from tree_sitter import Node

from samebits.bits import WordType
from samebits.ir.expressions import Const, Expr, Intrinsic, Load, Location, Operation, Var
from samebits.ir.operators import CONVERSIONS
from samebits.ir.operators import Operator as Op
from samebits.ir.statements import Assign, Call, Statement, Test
from samebits.ports.languages.source_port import Language
from samebits.ports.languages.syntax import descendants
from samebits.repair.languages.join.constants import const_of, converted, fold, number_of
from samebits.repair.languages.join.inlined import INLINED, arguments_of_call
from samebits.repair.languages.join.joined import Caller, Joined
from samebits.repair.languages.join.listing import Listing, operation_of
from samebits.repair.languages.syntax.declarations import Macro
from samebits.repair.languages.syntax.files import PortFile, ancestors, with_brackets
from samebits.repair.languages.syntax.inference import declared_type
from samebits.repair.languages.syntax.scalars import (
    bits_of,
    integer_type,
    is_float,
    is_signed,
    promoted,
    scalar_of,
)
from samebits.repair.languages.syntax.terms import (
    CALL_NODES,
    CAST,
    CONSTANT,
    OPAQUE,
    ORDERINGS,
    SELECT,
    SourceTerm,
    Terms,
)
from samebits.repair.model import trees

Locate = Callable[[Location], tuple[PortFile, int] | None]
"""Gives a position's file and offset, if it is in one of the user's files."""

_OPERATORS: dict[str, tuple[Op, ...]] = {
    "+": (Op.FADD, Op.ADD),
    "-": (Op.FSUB, Op.SUB),
    "*": (Op.FMUL, Op.MUL),
    "/": (Op.FDIV, Op.SDIV, Op.UDIV),
    "%": (Op.SREM, Op.UREM),
    "<<": (Op.SHL,),
    ">>": (Op.ASHR, Op.LSHR),
    "&": (Op.AND,),
    "|": (Op.OR,),
    "^": (Op.XOR,),
    "neg": (Op.FNEG, Op.NEG, Op.SUB),
    "~": (Op.NOT, Op.XOR),
    "<": (Op.FLT, Op.SLT, Op.ULT),
    "<=": (Op.FLE, Op.SLE, Op.ULE),
    ">": (Op.FGT, Op.SGT, Op.UGT),
    ">=": (Op.FGE, Op.SGE, Op.UGE),
    "sqrt": (Op.FSQRT,),
    "abs": (Op.FABS,),
    "fma": (Op.FMA,),
    "recip": (Op.FDIV,),
    **dict.fromkeys(trees.ANGLES, (Op.FMUL,)),
    **dict.fromkeys(trees.CONVERSIONS, (Op.FROUND,)),
}
_SIGNS = dict.fromkeys(
    (Op.SDIV, Op.SREM, Op.ASHR, Op.SLT, Op.SLE, Op.SGT, Op.SGE, Op.SEXT, Op.SITOF), True
) | dict.fromkeys(
    (Op.UDIV, Op.UREM, Op.LSHR, Op.ULT, Op.ULE, Op.UGT, Op.UGE, Op.ZEXT, Op.UITOF), False
)
"""Whether an operator takes its operands as signed."""
_CASTS = CONVERSIONS - {Op.BITCAST}
_DEEPEST_MACROS = 6


@dataclass
class _Attempt:
    """One try at matching an instruction with a term."""

    use: int | None
    """If the term is in a macro, the offset where that is used."""
    claimed: list[Statement] = field(default_factory=list)
    misfits: int = 0
    """The operations of the term that the IR does not show."""
    is_refuted: bool = False


class InstructionJoin:
    def __init__(self, listing: Listing, terms: Terms, locate: Locate) -> None:
        self._listing, self._terms, self._locate = listing, terms, locate
        self._is_rust = terms.language is Language.RUST
        self._claimed: set[Statement] = set()
        self._at: dict[tuple[PortFile, int], list[Statement]] = defaultdict(list)
        for statement in listing.block_of:
            if (place := locate(statement.at)) and statement not in listing.unused:
                self._at[place].append(statement)
        self._taken: dict[tuple[int | None, Node], WordType] = {}

    def roots(self) -> Iterator[tuple[Joined, Caller | None]]:
        """Each with the use of the macro that it is in, if it is in one."""
        for statement in reversed(list(self._listing.block_of)):
            target = _result(statement)
            place = self._locate(statement.at)
            is_open = statement not in self._claimed and statement not in self._listing.unused
            if target is not None and place and is_open:
                yield from self._best_match(statement, target, *place)

    def _best_match(
        self, statement: Statement, target: Var, file: PortFile, offset: int
    ) -> Iterator[tuple[Joined, Caller | None]]:
        matches = []
        for term, use in self._terms_at(file, offset):
            attempt = _Attempt(offset if use else None)
            joined = self._operation(term, target, attempt)
            if joined and statement in attempt.claimed and not attempt.is_refuted:
                # In Rust, the sum that makes a field's address is placed at the operation too.
                taken = self._taken.get((attempt.use, term.node))
                if taken in (None, joined.scalar):
                    matches.append(((attempt.misfits, bool(taken)), joined, attempt, use))
        if matches:
            _, joined, attempt, use = min(matches, key=lambda each: each[0])
            self._claimed.update(attempt.claimed)
            self._listing.subsumed.update(each for each in attempt.claimed if _result(each))
            for each in (part for part in joined.walk() if part.parts):
                self._taken[attempt.use, each.term.node] = each.scalar
            yield self._with_selection(joined), use

    def _terms_at(self, file: PortFile, offset: int) -> Iterator[tuple[SourceTerm, Caller | None]]:
        """Those that are evaluated last come first."""
        token = file.tree.root.descendant_for_byte_range(offset, offset + 1)
        if token is None:
            return
        nodes = reversed([token, *ancestors(token)])
        around = (self._terms.of(file, _assigned_value(each) or each) for each in nodes)
        for term in dict.fromkeys(around):
            if term.parts and offset in _anchors(term):
                yield term, None
        if macro := self._terms.declarations.macros.get(file.source(token)):
            is_called = token.parent is not None and token.parent.type in CALL_NODES
            use = Caller(file, token.parent if token.parent and is_called else token)
            for term in (*self._expansion(macro, 0), *self._within(file, use.node, 0)):
                yield term, use

    def _expansion(self, macro: Macro, depth: int) -> Iterator[SourceTerm]:
        if macro.body is not None and depth < _DEEPEST_MACROS:
            yield from self._within(macro.file, macro.body, depth + 1)

    def _within(self, file: PortFile, outer: Node, depth: int) -> Iterator[SourceTerm]:
        for node in sorted(descendants(outer), key=lambda each: (-each.end_byte, each.start_byte)):
            term = self._terms.of(file, node)
            if term.node == node and term.parts:
                yield term
            elif node.type == "identifier" and (macro := self._terms.macro_of(term)):
                yield from self._expansion(macro, depth)

    # Matching from the top down.

    def _part(
        self, term: SourceTerm, value: Expr, signed: bool | None, attempt: _Attempt
    ) -> Joined:
        """A term as an operand. `signed` is how the instruction that takes it reads it."""
        if not self._is_rust:
            value, signed = self._before_implicit_casts(term, value, signed, attempt)
        if isinstance(value, Var) and (joined := self._operation(term, value, attempt)):
            return joined
        if signed is None:
            signed = is_signed(declared_type(self._terms, term) or "i32")
        scalar = scalar_of(value.type, signed=signed)
        assert isinstance(value, Var | Const)
        if scalar is None or (term.op == CONSTANT and isinstance(value, Var)):
            attempt.is_refuted = True
        elif isinstance(value, Const):
            return self._constant(term, value, scalar)
        elif term.parts and not isinstance(self._listing.definition(value), Call):
            attempt.misfits += 1
        return Joined(term, OPAQUE, scalar or "i32", value, (), self._is_reference(term, value))

    def _is_reference(self, term: SourceTerm, value: Expr) -> bool:
        """A name whose value is loaded through it. A `let` of a number may be in memory too."""
        statement = self._computation(value) if self._is_rust else None
        is_loaded = isinstance(statement, Assign) and isinstance(statement.value, Load)
        if not (statement and is_loaded and term.node.type == "identifier"):
            return False
        declaration = self._terms.declarations.resolve(term.file, term.node)
        place, outer = self._locate(statement.at), with_brackets(term.node).parent
        if not (declaration and place and outer and outer.start_byte <= place[1] < outer.end_byte):
            return False
        hint = declaration.type_node or (declaration.value if declaration.is_plain else None)
        is_spelled = hint is not None and declaration.file.source(hint).startswith("&")
        return is_spelled or (hint is None and declaration.statement.type != "let_declaration")

    def _constant(self, term: SourceTerm, value: Const, scalar: WordType) -> Joined:
        if not is_float(scalar):
            return Joined(term, CONSTANT if term.op == CONSTANT else OPAQUE, scalar, value)
        found = fold(self._terms, term, scalar)
        if found is None or converted(found.number, scalar) != number_of(value, scalar):
            return Joined(term, OPAQUE, scalar, value)
        return replace(found.joined, value=const_of(found.number, found.joined.scalar))

    def _before_implicit_casts(
        self, term: SourceTerm, value: Expr, signed: bool | None, attempt: _Attempt
    ) -> tuple[Expr, bool | None]:
        while (cast := self._listing.operation(value)) and cast.op in _CASTS:
            is_spelled = term.op == CAST and _is_of_type(value, term.scalar)
            statement = self._listing.definition(value)
            is_between_numbers = scalar_of(cast.operands[0].type) and not _leaves_floats(cast)
            if is_spelled or not (is_between_numbers and self._is_near(statement, term, attempt)):
                break
            attempt.claimed += filter(None, [statement])
            value, signed = cast.operands[0], _SIGNS.get(cast.op)
        return value, signed

    def _operation(self, term: SourceTerm, value: Var, attempt: _Attempt) -> Joined | None:
        statement = self._computation(value)
        is_own = statement is not None and self._is_at(statement, term, attempt)
        operands = _operands(statement) if statement and is_own else ()
        op = operation.op if (operation := operation_of(statement)) else None
        if term.op == CAST and _is_of_type(value, term.scalar):
            assert term.scalar
            is_made = op in _CASTS and bool(operands)
            attempt.claimed += [statement] if statement and is_made else []
            inner = operands[0] if is_made else value
            signed = _SIGNS.get(op) if op and is_made else None
            part = self._part(term.parts[0], inner, signed, attempt)
            return Joined(term, CAST, term.scalar, value, (part,))
        is_one = isinstance(statement, Call) or op in _OPERATORS.get(term.op, ())
        if term.op in INLINED and not is_one and attempt.use is None:
            return self._inlined(term, value, scalar_of(value.type), attempt)
        if not (statement and operands and term.parts):
            return None
        if op in (Op.SUB, Op.XOR, Op.FMUL, Op.FDIV) and len(term.parts) == 1:
            # The other operand is a constant that the text does not spell.
            operands = tuple(each for each in operands if isinstance(each, Var))
        is_same = op in _OPERATORS.get(term.op, ()) if op else term.node.type in CALL_NODES
        if not is_same or len(operands) != len(term.parts):
            return None
        attempt.claimed.append(statement)
        kind = operands[0].type if term.op in ORDERINGS else value.type
        signed = _SIGNS.get(op) if op else None
        parts = tuple(
            self._part(part, operand, signed, attempt)
            for part, operand in zip(term.parts, operands, strict=True)
        )
        if signed is None:
            last = parts[0] if term.op in ("<<", ">>") else parts[-1]
            common = promoted(parts[0].scalar, last.scalar, self._terms.language)
            signed = is_signed(declared_type(self._terms, term) or common)
        scalar = scalar_of(kind, signed=signed)
        return Joined(term, term.op, scalar, value, parts) if scalar else None

    def _inlined(
        self, term: SourceTerm, value: Var | None, scalar: WordType | None, attempt: _Attempt
    ) -> Joined | None:
        file, node = term.file, term.node
        anchor = term.token if term.token and self._is_rust else node
        own = self._at.get((file, anchor.start_byte), [])
        around = [
            each
            for at in range(node.start_byte, node.end_byte)
            for each in self._at.get((file, at), ())
        ]
        while value and (copied := self._listing.definition(value)) and copied not in own:
            if not (isinstance(copied, Assign) and isinstance(copied.value, Var)):
                return None
            value = copied.value
        writers = self._listing.writers.get(value, []) if value else own
        is_shared = not (writers and set(own).issuperset(writers))
        if scalar is None or is_shared or not own or not self._claimed.isdisjoint(own):
            return None
        if not is_float(scalar):
            scalar = integer_type(
                bits_of(scalar), signed=is_signed(declared_type(self._terms, term) or "i32")
            )
        if (arguments := arguments_of_call(self._terms, term, scalar, own, around)) is None:
            return None
        attempt.claimed += own
        signed = is_signed(scalar)
        parts = [
            self._part(part, argument, signed, attempt)
            if argument
            else self._inlined(part, None, scalar, attempt)
            for part, argument in zip(term.parts, arguments, strict=True)
        ]
        return (
            Joined(term, term.op, scalar, value, tuple(filter(None, parts))) if all(parts) else None
        )

    def _computation(self, value: Expr) -> Statement | None:
        """The statement that computes a value, seen through copies."""
        statement = self._listing.definition(value)
        if isinstance(statement, Assign) and isinstance(statement.value, Var):
            return self._computation(statement.value)
        return statement

    def _is_at(self, statement: Statement, term: SourceTerm, attempt: _Attempt) -> bool:
        place = self._locate(statement.at)
        if place is None or statement in self._claimed or statement in attempt.claimed:
            return False
        if attempt.use is not None:
            return place[1] == attempt.use
        return place[0] is term.file and place[1] in _anchors(term)

    def _is_near(self, statement: Statement | None, term: SourceTerm, attempt: _Attempt) -> bool:
        """Whether it is placed within the operation that takes the term."""
        place = self._locate(statement.at if statement else None)
        outer = with_brackets(term.node).parent
        if place is None or outer is None or attempt.use is not None:
            return place is not None and place[1] == attempt.use
        if outer.type == "argument_list" and outer.parent:
            # `std::pow(x, 2)` converts its own arguments, and that is placed at the call.
            outer = outer.parent
        return outer.start_byte <= place[1] < outer.end_byte

    def _with_selection(self, joined: Joined) -> Joined:
        """A comparison, or the `a < b ? 0 : c` that it decides, which may be a clamp."""
        parent = with_brackets(joined.term.node).parent
        if joined.op not in ORDERINGS or parent is None or not isinstance(joined.value, Var):
            return joined
        term = self._terms.of(joined.term.file, parent)
        if term.op != SELECT or term.parts[0] is not joined.term or term.parts[1].op != CONSTANT:
            return joined
        user = self._listing.last_user.get(joined.value)
        if isinstance(user, Test):
            block = self._listing.block_of[user].successors[0]
            while not self._listing.blocks[block] and len(block.successors) == 1:
                block = block.successors[0]
            user = next(iter(self._listing.blocks[block]), None)
        if not isinstance(user, Assign):
            return joined
        signed = is_signed(declared_type(self._terms, term.parts[2]) or "i32")
        scalar = scalar_of(user.target.type, signed=signed)
        return Joined(term, SELECT, scalar, user.target, (joined,)) if scalar else joined


def _anchors(term: SourceTerm) -> set[int]:
    """The offsets at which a compiler may place the term's own instruction."""
    if term.token and term.file.language is not Language.RUST and not term.token.is_named:
        return {term.token.start_byte}
    nodes = (term.node, with_brackets(term.node), term.token or term.node)
    found = {each.start_byte for each in nodes}
    if (parent := nodes[1].parent) and _assigned_value(parent) == nodes[1]:
        found.add(parent.start_byte)
    return found | _anchors(term.parts[0]) if term.op == CAST else found


def _assigned_value(node: Node) -> Node | None:
    """rustc places the last operation of `self.x = a * b` at the assignment."""
    is_plain = node.type == "assignment_expression" and not node.child_by_field_name("operator")
    return node.child_by_field_name("right") if is_plain else None


def _is_of_type(value: Expr, scalar: WordType | None) -> bool:
    same_kind = value.type.is_float == is_float(scalar)
    return scalar is not None and same_kind and value.type.bits == bits_of(scalar)


def _leaves_floats(cast: Operation) -> bool:
    return cast.operands[0].type.is_float and not cast.type.is_float


def _result(statement: Statement) -> Var | None:
    if isinstance(statement, Call):
        return statement.results[0] if len(statement.results) == 1 else None
    return statement.target if isinstance(statement, Assign) else None


def _operands(statement: Statement) -> tuple[Expr, ...]:
    if isinstance(statement, Call):
        return statement.arguments
    if isinstance(statement, Assign) and isinstance(statement.value, Operation | Intrinsic):
        return statement.value.operands
    return ()
