"""Trees in the infix notation that all the port's languages share, as reports quote them."""

from enum import IntEnum
from typing import NamedTuple

from samebits.repair.known_numbers import number_words
from samebits.repair.model.integers import SATURATE, WRAP, type_name
from samebits.repair.model.sites import Sites
from samebits.repair.model.trees import COMPARISONS, LEAF, LITERAL, NUMBER, Candidate, Tree


class Precedence(IntEnum):
    LOOSE = 0
    SUM = 1
    PRODUCT = 2
    SIGN = 3
    POWER = 4
    ATOM = 5


_PRECEDENCES = {
    "+": Precedence.SUM,
    "-": Precedence.SUM,
    "*": Precedence.PRODUCT,
    "/": Precedence.PRODUCT,
    "//": Precedence.PRODUCT,
    "%": Precedence.PRODUCT,
    "**": Precedence.POWER,
}
_BITWISE = ("&", "|", "^", "<<", ">>")
"""Languages rank these differently, so their operands are always bracketed."""


class Printed(NamedTuple):
    text: str
    precedence: int = Precedence.ATOM
    is_single: bool = False
    """Whether the expression's own type is binary32. Only printers of source set this."""

    def within(self, precedence: int) -> str:
        """The text, in brackets if it binds less tightly than that."""
        return self.text if self.precedence >= precedence else f"({self.text})"


def infix(op: str, left: Printed, right: Printed) -> Printed:
    own = _PRECEDENCES.get(op, Precedence.LOOSE)
    sides = (Precedence.ATOM, Precedence.SIGN) if op == "**" else (own, own + 1)
    sides = (Precedence.PRODUCT, Precedence.PRODUCT) if op in _BITWISE else sides
    return Printed(f"{left.within(sides[0])} {op} {right.within(sides[1])}", own)


def signed(text: str) -> Printed:
    return Printed(text, Precedence.SIGN if text.startswith("-") else Precedence.ATOM)


class Notation:
    """Prints a tree without its roundings. A subject's printer of source may build on it."""

    def __init__(self, sites: Sites, candidate: Candidate) -> None:
        self.sites, self.candidate = sites, candidate

    def print(self, node: Tree) -> Printed:
        if node.op == LEAF:
            return self.leaf(int(node.ref))
        if node.op == LITERAL:
            return self.literal(int(node.ref))
        if node.op == NUMBER:
            return self.number(node.ref)
        args = [self.print(arg) for arg in node.args]
        if node.op in ("neg", "~"):
            negated = f"{'-' if node.op == 'neg' else '~'}{args[0].within(Precedence.POWER)}"
            return Printed(negated, Precedence.SIGN, args[0].is_single)
        if node.op in COMPARISONS:
            test = infix(node.op.removeprefix("not "), *args)
            return test._replace(text=f"not {test.text}") if node.op.startswith("not ") else test
        if node.op in _BITWISE:
            return infix(node.op, *args)
        if node.op in _PRECEDENCES:
            return self.operation(node.op, *args)
        return self.call(node, args)

    def leaf(self, index: int) -> Printed:
        text = self.sites.leaves[index].text
        return Printed(text, Precedence.LOOSE if _has_bare_space(text) else Precedence.ATOM)

    def literal(self, index: int) -> Printed:
        literal, value = self.sites.literals[index], self.candidate.values[index]
        return signed(literal.text if value == literal.value else repr(value))

    def number(self, value: float) -> Printed:
        words = str(value) if isinstance(value, int) else number_words(value)
        return Printed(words, Precedence.SUM) if "/" in words or "*" in words else signed(words)

    def operation(self, op: str, left: Printed, right: Printed) -> Printed:
        return infix(op, left, right)

    def call(self, node: Tree, args: list[Printed]) -> Printed:
        arguments = ", ".join(each.text for each in args)
        if node.op in (WRAP, SATURATE):
            return Printed(f"{node.op}_{type_name(node)}({arguments})")
        return Printed(
            f"SINES[{arguments}]" if node.op == "sine table" else f"{node.op}({arguments})"
        )


class GroupedNotation(Notation):
    """Shows even the brackets that the left-to-right rule implies."""

    def operation(self, op: str, left: Printed, right: Printed) -> Printed:
        return infix(op, Printed(left.within(_PRECEDENCES[op] + 1)), right)


def _has_bare_space(text: str) -> bool:
    """Whether a leaf, such as `a % b`, has an operator outside all brackets."""
    depth = 0
    for character in text:
        if character in "([{":
            depth += 1
        elif character in ")]}":
            depth -= 1
        elif depth == 0 and character in " %|&^?":
            return True
    return False
