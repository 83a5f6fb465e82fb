"""Other ways to write the same real function, which round differently.

A porter writes `math.hypot(x, y)` where the original has `sqrt(x*x + y*y)`, or remembers another
form of a linear interpolation. Regrouping cannot get from one to the other, so each such family is
listed here. A *form* takes a node and gives it in that form, or None if it is no such node. It can
so be applied to one node, or to every node of the port at once, as a habit of its author would be.
"""

import math
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from functools import partial, reduce
from itertools import product

from samebits.repair.model.libraries import HOST
from samebits.repair.model.platforms import Platform
from samebits.repair.model.sites import Sites
from samebits.repair.model.trees import (
    ANGLES,
    CALLED_ROOT,
    CONVERSIONS,
    DOUBLE,
    FUNCTIONS,
    FUSED,
    HALF,
    LEAF,
    LITERAL,
    NUMBER,
    OF_INTEGERS,
    ONE,
    SINGLE,
    SUMS,
    Tree,
    refs,
    settle_fusions,
    shape,
    walk,
)

Form = Callable[[Tree], Tree | None]
Pattern = str | tuple[str, "Pattern", "Pattern"]
"""A variable's letter, "1", or an operator with its two operands."""

_LERPS: tuple[Pattern, ...] = (
    ("+", "a", ("*", "t", ("-", "b", "a"))),
    ("+", ("*", "a", ("-", "1", "t")), ("*", "b", "t")),
    ("-", "b", ("*", ("-", "1", "t"), ("-", "b", "a"))),
    ("+", ("-", "a", ("*", "a", "t")), ("*", "b", "t")),
    ("-", "a", ("*", "t", ("-", "a", "b"))),
)
_TABLE_SIZES = tuple(2**power for power in range(6, 17))
"""From a handheld's 64 entries to Minecraft's 65,536."""
_HIGHEST_POWER = 9
"""Of a polynomial. The longest in games' approximations of sine and arctangent have this degree."""
_ANGLE_FACTORS = {"radians": math.pi / 180, "degrees": 180 / math.pi}
_SIX_DIGITS = 1e-5
"""As many as a porter copies of such a factor."""
_PI, _HALF_TURN, _TWO = (Tree(NUMBER, ref=each) for each in (math.pi, 180, 2))


def _width(node: Tree) -> int:
    return DOUBLE if node.width == FUSED else node.width


def _chain(op: str, parts: Sequence[Tree], width: int) -> Tree:
    return reduce(lambda left, right: Tree(op, (left, right), width), parts)


def called_root(node: Tree) -> Tree | None:
    return node._replace(ref=CALLED_ROOT) if node.op == "sqrt" else None


class Forms:
    def __init__(self, sites: Sites, platform: Platform) -> None:
        self._sites = sites
        nodes = [node for formula in sites.formulas for node in walk(formula.tree)]
        ops = {node.op for node in nodes}
        self.usual: list[Form] = [partial(self._lerp, pattern) for pattern in _LERPS[:-1]]
        self.usual += [self._root_of_squares, self._power_as_root]
        if any(map(self._as_angle_call, nodes)):
            self.usual += [partial(self._angle, form) for form in range(3)]
        if any(self._whole_quotient("trunc", node) for node in nodes):
            self.usual += [partial(self._whole_quotient, kind) for kind in ("trunc", "floor")]
        self.slow: list[Form] = []
        """Libraries that take milliseconds a row, and are only tried when all else has failed."""
        for index, each in enumerate(sites.implementations):
            is_usual = not each.is_slow or each.library == platform.library
            forms = self.usual if is_usual else self.slow
            if not each.text and ops & {*FUNCTIONS, "**"}:
                forms.append(partial(self._from_library, index))
            # Python's `math.hypot` is its own, so the port's function counts as another here.
            if "sqrt" in ops and (not each.text or "hypot" in each.text.lower()):
                forms.append(partial(self._hypot, index))
        self.rare: list[Form] = [self._factored, self._multiplied_out]
        """Many, or matching many nodes, and so kept for a thorough step."""
        self.rare += [partial(self._horner, each) for each in (False, True)]
        self.rare += [partial(self._by_powers, a, b) for a, b in product((False, True), repeat=2)]
        self.rare += [
            partial(self._square_as_power, index)
            for index, each in enumerate(sites.implementations)
            if not (each.text or each.is_slow or each.is_single) and each.has("pow")
        ]
        if ops & {"sin", "cos"}:
            self.rare += [
                partial(self._from_table, size, indexing, shifts_first)
                for size in _TABLE_SIZES
                for indexing in ("trunc", "floor", "nearest", "half")
                for shifts_first in ((True, False) if "cos" in ops else (True,))
            ]

    def _key(self, node: Tree) -> object:
        """Equal for two nodes that are the same expression, though at different places."""
        if node.op == LEAF:
            return self._sites.leaves[int(node.ref)].text
        if (value := self._sites.constant(node)) is not None:
            return value
        return node.op, *map(self._key, node.args)

    def _number(self, node: Tree) -> float | None:
        """The value of a literal, or of a constant such as `DEG_TO_RAD` or a template's `T(1)`."""
        if node.op == LEAF:
            return self._sites.leaves[int(node.ref)].known_value
        return self._sites.constant(node)

    # Library functions.

    def _from_library(self, index: int, node: Tree) -> Tree | None:
        function, wanted = "pow" if node.op == "**" else node.op, self._sites.implementations[index]
        if function not in FUNCTIONS or len(node.args) > 2 or not wanted.has(function):
            return None
        own = None if node.op == "**" else self._sites.implementations[int(node.ref)]
        had = (HOST, False) if own is None else (own.library, own.is_single)
        if had == (wanted.library, wanted.is_single) and not (own and own.compute):
            return None
        return Tree(function, node.args, _width(node), index)

    def _from_table(self, size: int, indexing: str, shifts_first: bool, node: Tree) -> Tree | None:
        """`TABLE[(int)(x * (size / tau)) & (size - 1)]`, a quarter turn on for the cosine."""
        if node.op not in ("sin", "cos"):
            return None
        width, quarter = _width(node), Tree(NUMBER, ref=size // 4)
        place = Tree("*", (node.args[0], Tree(NUMBER, (), width, size / math.tau)), width)
        if node.op == "cos" and shifts_first:
            place = Tree("+", (place, quarter), width)
        if indexing == "half":
            place, indexing = Tree("+", (place, HALF), width), "trunc"
        index = Tree(indexing, (place,))
        if node.op == "cos" and not shifts_first:
            index = Tree("+", (index, quarter))
        return Tree("sine table", (index,), SINGLE, size)

    def _root_of_squares(self, node: Tree) -> Tree | None:
        if node.op != "hypot":
            return None
        squares = [Tree("*", (arg, arg), _width(node)) for arg in node.args]
        return Tree("sqrt", (_chain("+", squares, _width(node)),), _width(node))

    def _hypot(self, index: int, node: Tree) -> Tree | None:
        if node.op != "sqrt" or not self._sites.implementations[index].has("hypot"):
            return None
        terms = self._terms(node.args[0], expand=False)
        sides = [
            factors[0]
            for is_negated, factors in terms
            if not is_negated and len(factors) == 2 and len(set(map(self._key, factors))) == 1
        ]
        is_hypot = len(terms) == len(sides) == 2
        return Tree("hypot", tuple(sides), _width(node), index) if is_hypot else None

    def _square_as_power(self, index: int, node: Tree) -> Tree | None:
        """A library's `pow(x, 2)` is not always the rounded square."""
        is_square = node.op == "*" and self._key(node.args[0]) == self._key(node.args[1])
        is_wide = node.width == DOUBLE
        return Tree("pow", (node.args[0], _TWO), DOUBLE, index) if is_square and is_wide else None

    def _power_as_root(self, node: Tree) -> Tree | None:
        exponent = self._sites.constant(node.args[1]) if node.op in ("**", "pow") else None
        root = Tree("sqrt", node.args[:1], _width(node))
        if exponent == -0.5:
            return Tree("/", (ONE, root), root.width)
        return root if exponent == 0.5 else None

    def _as_angle_call(self, node: Tree) -> Tree | None:
        """`radians(x)` itself, or for `x * DEG_TO_RAD` or `x * 0.0174533`; and so for degrees."""
        for angle, factor in (node.args, node.args[::-1]) if node.op == "*" else ():
            value = self._number(factor)
            for op, exact in _ANGLE_FACTORS.items():
                if value and math.isclose(value, exact, rel_tol=_SIX_DIGITS):
                    return Tree(op, (angle,), node.width)
        return node if node.op in ANGLES else None

    def _angle(self, form: int, node: Tree) -> Tree | None:
        """`x * pi / 180`, `x * (pi / 180)` or `x / 180 * pi`; the other way up for degrees."""
        if (call := self._as_angle_call(node)) is None:
            return None
        (angle,), width = call.args, _width(call)
        pi = _PI.at(DOUBLE if form == 1 else width)
        top, bottom = (pi, _HALF_TURN) if call.op == "radians" else (_HALF_TURN, pi)
        if form == 0:
            return Tree("/", (Tree("*", (angle, top), width), bottom), width)
        if form == 1:
            return Tree("*", (angle, Tree("/", (top, bottom), width)), width)
        return Tree("*", (Tree("/", (angle, bottom), width), top), width)

    # Integers.

    def _whole_quotient(self, kind: str, node: Tree) -> Tree | None:
        """In C and Java, `/` of two integers drops the fraction, which is easily forgotten."""
        is_of_integers = node.op == "/" and all(map(self._is_integer, node.args))
        is_computed = is_of_integers and refs(node, LEAF)
        return Tree(kind, (shape(node),), ref=OF_INTEGERS) if is_computed else None

    def _is_integer(self, node: Tree) -> bool:
        if node.op == LEAF:
            return self._sites.leaves[int(node.ref)].is_always_whole
        if node.op == LITERAL:
            return self._sites.literals[int(node.ref)].text.isdigit()
        is_closed = node.op in (*SUMS, "*", "neg") and all(map(self._is_integer, node.args))
        return is_closed or node.op in CONVERSIONS

    # Linear interpolation.

    def _lerp(self, wanted: Pattern, node: Tree) -> Tree | None:
        for pattern in _LERPS if node.op in SUMS else ():
            for parts in self._matches(pattern, node, {}):
                return None if pattern is wanted else self._filled(wanted, parts, node)
        return None

    def _matches(
        self, pattern: Pattern, node: Tree, parts: dict[str, Tree]
    ) -> Iterator[dict[str, Tree]]:
        """Each way to give the pattern's variables parts of the node."""
        if pattern == "1":
            yield from [parts] if self._number(node) == 1 else []
        elif isinstance(pattern, str):
            if pattern not in parts or self._key(parts[pattern]) == self._key(node):
                yield {pattern: node} | parts
        elif node.op == pattern[0]:
            for left, right in (node.args, node.args[::-1]) if node.op in "+*" else (node.args,):
                for found in self._matches(pattern[1], left, parts):
                    yield from self._matches(pattern[2], right, found)

    def _filled(self, pattern: Pattern, parts: dict[str, Tree], like: Tree) -> Tree:
        inner = max(_width(arg) for arg in like.args if arg.args)

        def fill(part: Pattern) -> Tree:
            if isinstance(part, str):
                return ONE if part == "1" else parts[part]
            return Tree(part[0], (fill(part[1]), fill(part[2])), inner)

        return settle_fusions(fill(pattern).at(_width(like)))

    # Sums of products. A term is its sign and its factors.

    def _terms(self, node: Tree, *, expand: bool) -> list[tuple[bool, list[Tree]]]:
        """With `expand`, brackets around sums are multiplied out."""
        if node.op in SUMS or node.op == "neg":
            *left, right = (self._terms(arg, expand=expand) for arg in node.args)
            flips = node.op != "+"
            return [*(left[0] if left else []), *((sign != flips, each) for sign, each in right)]
        if node.op == "*":
            sides = [
                self._terms(arg, expand=expand)
                if expand or arg.op not in SUMS
                else [(False, [arg])]
                for arg in node.args
            ]
            if len(sides[0]) * len(sides[1]) <= _HIGHEST_POWER + 1:
                return [(one != other, a + b) for one, a in sides[0] for other, b in sides[1]]
        exponent = self._sites.constant(node.args[1]) if node.op in ("**", "pow") else None
        if exponent is not None and exponent in range(2, _HIGHEST_POWER + 1):
            return [(False, [node.args[0]] * int(exponent))]
        return [(False, [node])]

    def _summed(self, terms: Sequence[tuple[bool, list[Tree]]], width: int) -> Tree:
        products = [(sign, _chain("*", factors or [ONE], width)) for sign, factors in terms]
        is_negated, total = products[0]
        total = Tree("neg", (total,)) if is_negated else total
        for sign, term in products[1:]:
            total = Tree("-" if sign else "+", (total, term), width)
        return settle_fusions(total)

    def _polynomial(self, node: Tree) -> tuple[Tree, list[tuple[int, bool, list[Tree]]]] | None:
        """Its variable, and each term's power, sign and coefficient, in the order of the source."""
        terms = self._terms(node, expand=True) if node.op in (*SUMS, "*") else []
        factors = [each for _, term in terms for each in term if each.op not in (LITERAL, NUMBER)]
        if not factors or not 1 < len(terms) <= _HIGHEST_POWER + 1:
            return None
        key = Counter(map(self._key, factors)).most_common(1)[0][0]
        split = [
            (sign, term, [each for each in term if self._key(each) != key]) for sign, term in terms
        ]
        powers = [(len(term) - len(rest), sign, rest) for sign, term, rest in split]
        if (
            len({power for power, _, _ in powers}) < len(powers)
            or max(each[0] for each in powers) < 2
        ):
            return None
        return next(each for each in factors if self._key(each) == key), powers

    def _horner(self, powers_first: bool, node: Tree) -> Tree | None:
        """`(a * x + b) * x + c`. A power that is skipped gives a factor of `x * x`.

        With `powers_first`, so do the missing lowest powers, as in `t * t * (3 - 2 * t)`.
        """
        if (found := self._polynomial(node)) is None:
            return None
        x, width, terms = found[0], _width(node), sorted(found[1], reverse=True)
        power, sign, factors = terms[0]
        for lower, lower_sign, coefficient in terms[1:]:
            upper = (sign, [*factors, _chain("*", [x] * (power - lower), width)])
            pair = (
                [(lower_sign, coefficient), upper] if sign else [upper, (lower_sign, coefficient)]
            )
            power, sign, factors = lower, False, [self._summed(pair, width)]
        factors = [*[x] * power, *factors] if powers_first else [*factors, *[x] * power]
        return self._summed([(sign, factors)], width)

    def _by_powers(self, powers_first: bool, backwards: bool, node: Tree) -> Tree | None:
        """`a * x * x + b * x + c`, or with `a * (x * x)`, or from the other end."""
        if (found := self._polynomial(node)) is None:
            return None
        x, width, terms = found[0], _width(node), []
        for power, sign, coefficient in found[1]:
            powers = [_chain("*", [x] * power, width)] if powers_first and power else [x] * power
            terms.append((sign, [*coefficient, *powers]))
        return self._summed(terms[::-1] if backwards else terms, width)

    def _factored(self, node: Tree) -> Tree | None:
        """`x * a + x * b` as `x * (a + b)`, and `x - x * a` as `x * (1 - a)`."""
        terms = self._terms(node, expand=False) if node.op in SUMS else []
        if len(terms) != 2:
            return None
        (one_sign, one), (other_sign, other) = terms
        keys = list(map(self._key, other))
        for place, factor in enumerate(one):
            if self._key(factor) in keys:
                del one[place], other[keys.index(self._key(factor))]
                rest = self._summed([(one_sign, one), (other_sign, other)], _width(node))
                return settle_fusions(Tree("*", (factor, rest), _width(node)))
        return None

    def _multiplied_out(self, node: Tree) -> Tree | None:
        """The reverse."""
        for factor, other in (node.args, node.args[::-1]) if node.op == "*" else ():
            if other.op in SUMS:
                terms = [
                    (sign, [factor, *(each for each in factors if self._sites.constant(each) != 1)])
                    for sign, factors in self._terms(other, expand=False)
                ]
                return self._summed(terms, _width(node))
        return None
