"""The operators of the language."""

import operator
from collections.abc import Callable

from samebits.factorio.kernels.instructions import Op
from samebits.factorio.tape.graph import Node

# The rule behind each operator that no capture confirms.
OPERATOR_RULES = {"<=": "<=", "!=": "!=", "%": "%", "%%": "%%"} | dict.fromkeys(
    "|~", "bitwise operators"
)


def _bitwise(op: Op) -> Callable[[Node, Node], Node]:
    def combine(a: Node, b: Node) -> Node:
        graph = a.graph
        return graph.from_word(graph.apply(op, graph.to_word(a), graph.to_word(b)), signed=True)

    return combine


def modulo(a: Node, b: Node) -> Node:
    return a - a.graph.apply(Op.FLOOR, a / b) * b


def power(base: Node, exponent: Node, rules: set[str]) -> Node:
    """The game folds a power accurately, but approximates one that varies by position."""
    apply = base.graph.apply
    if exponent.varies:
        rules.add("varying exponent")
        return apply(Op.FAST_POWER, base, exponent)
    if not base.varies:
        return apply(Op.POWER, base, exponent)
    if exponent.value == 2:
        return base * base
    if exponent.value is not None and exponent.value < 0 and exponent.value.is_integer():
        rules.add("negative exponent")
    return apply(Op.WHOLE_OR_FAST_POWER, base, exponent)


_UNARY: dict[str, Callable[[Node], Node]] = {
    "+": lambda a: a,
    "-": operator.neg,
    "~": lambda a: _bitwise(Op.WORD_XOR)(a, a.graph.term(-1)),
}
_BINARY: dict[str, Callable[[Node, Node], Node]] = {
    "+": operator.add,
    "-": operator.sub,
    "*": operator.mul,
    "/": operator.truediv,
    "%": modulo,
    "%%": lambda a, b: a.graph.apply(Op.REMAINDER, a, b),
    "<": operator.lt,
    ">": operator.gt,
    "<=": lambda a, b: a.graph.apply(Op.LESS_OR_EQUAL, a, b),
    ">=": lambda a, b: a.graph.apply(Op.LESS_OR_EQUAL, b, a),
    "==": lambda a, b: a.graph.apply(Op.EQUAL, a, b),
    "!=": lambda a, b: 1 - a.graph.apply(Op.EQUAL, a, b),
    "&": _bitwise(Op.WORD_AND),
    "|": _bitwise(Op.WORD_OR),
    "~": _bitwise(Op.WORD_XOR),
}


def operate(symbol: str, operands: list[Node], rules: set[str]) -> Node:
    if symbol in OPERATOR_RULES:
        rules.add(OPERATOR_RULES[symbol])
    if len(operands) == 1:
        return _UNARY[symbol](operands[0])
    a, b = operands
    if symbol == "&" and (a.varies or b.varies):
        rules.add("bitwise operators")
    if symbol in ("<", ">=", "==") and (a.depends or b.depends):
        rules.add("ties")
    return power(a, b, rules) if symbol == "^" else _BINARY[symbol](a, b)
