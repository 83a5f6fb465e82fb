"""A float formula's tree as source.

In a typed language an operation is as wide as its operands, so the printer chooses each
operation's type and converts the operands that do not suit it. A script has only binary64, and
rounds with `Math.fround`. Either way a part that the candidate has left as it was keeps its own
text, and an operation that is still in the port keeps its spacing, brackets and comments.
"""

import re
from collections.abc import Callable, Mapping
from dataclasses import dataclass

from samebits.bits import WordType, libm
from samebits.ports.languages.source_port import Language
from samebits.repair.languages.finders.sites import SourceFormula, SourceSites
from samebits.repair.languages.join.joined import Joined
from samebits.repair.languages.rewrite import helpers
from samebits.repair.languages.rewrite.additions import Additions
from samebits.repair.languages.rewrite.code import (
    Binding,
    Code,
    CodeType,
    called,
    infix,
    method,
    prefixed,
)
from samebits.repair.languages.rewrite.literals import float_literal
from samebits.repair.languages.rewrite.retyping import is_wide
from samebits.repair.languages.syntax.files import enclosing_function, with_brackets
from samebits.repair.languages.syntax.scalars import C_FAMILY, SCRIPTS, is_float
from samebits.repair.languages.syntax.terms import CAST
from samebits.repair.model.libraries import HOST, Implementation
from samebits.repair.model.sites import Reach
from samebits.repair.model.trees import (
    CONVERSIONS,
    DOUBLE,
    FUSED,
    LEAF,
    LITERAL,
    NUMBER,
    PRODUCTS,
    SINGLE,
    SUMS,
    ArithmeticMode,
    Candidate,
    Tree,
    fused_operands,
    is_called_root,
    is_constant,
    is_integer_division,
    shape,
)
from samebits.repair.tape.recorder import Unwritable

_ROUNDING_HELPERS = {
    "nearest": "round_half_even",
    "away": "round_half_away",
    "half_up": "round_half_up",
    "trunc": "whole_part",
}
_OWN_LIBRARIES = {
    Language.JAVA: {libm.JAVA_MATH: "Math.{}", libm.STRICT_MATH: "StrictMath.{}"},
    Language.JAVASCRIPT: {libm.JAVASCRIPT_MATH: "Math.{}"},
    Language.TYPESCRIPT: {libm.JAVASCRIPT_MATH: "Math.{}"},
}
"""The other languages call this machine's C library."""
_IN_A_UNIT = (*SUMS, *PRODUCTS, "sqrt")
_UNTYPED_LIST = re.compile(r"(let (mut )?\w+ =|\bin) &?(vec!)?[\[(]+\s*-?\d+\.\d*\s*[,;]")


def can_call(language: Language, implementation: Implementation) -> bool:
    return implementation.library in _OWN_LIBRARIES.get(language, [HOST])


@dataclass(frozen=True)
class PrintingJob:
    """One formula of a candidate, and what its surroundings in the new source will be."""

    sites: SourceSites
    formula: SourceFormula
    candidate: Candidate
    inexact: frozenset[Tree]
    names: Additions
    leaf_types: Mapping[int, CodeType]
    """Of the leaves whose slots are retyped."""


class FloatPrinter:
    def __init__(self, job: PrintingJob, source_of: Callable[[Joined], Code]) -> None:
        """`source_of` gives a part's text, with the edits inside it made."""
        self._job, self._source_of, self._names = job, source_of, job.names
        self._language, self._inexact = job.names.language, job.inexact
        self._is_script, self._is_rust = self._language in SCRIPTS, self._language is Language.RUST
        is_run = job.formula.reach is not Reach.START_UP
        self._mode = job.candidate.mode if is_run else ArithmeticMode.IEEE
        self._written: dict[Tree, list[tuple[Tree, Joined]]] = {}
        for tree, joined in job.formula.subtrees.items():
            self._written.setdefault(shape(tree), []).append((tree, joined))

    def is_as_written(self, node: Tree, written: Tree) -> bool:
        """Whether the port's own text for `written` computes this node."""
        job = self._job
        if (node.op, node.ref, len(node.args)) != (written.op, written.ref, len(written.args)):
            return False
        if (
            node.op == LITERAL
            and job.candidate.values[int(node.ref)] != job.sites.literals[int(node.ref)].value
        ):
            return False
        is_retyped = node.op == LEAF and node.ref in job.leaf_types
        matters = node in self._inexact or FUSED in (node.width, written.width)
        if is_retyped or (matters and node.width != written.width) or self._needs_unit(node):
            return False
        return all(map(self.is_as_written, node.args, written.args))

    def whole(self, tree: Tree, target: CodeType, *, may_widen_unasked: bool) -> Code:
        formula = self._job.formula
        if formula.is_truncated:
            return self._for_rounding(tree.args[0]) if tree.op == "trunc" else self.print(tree)
        code = self.print(tree)
        code = code if target == "f80" else self._stored(code)
        is_narrower = code.type in ("f32", "f64") and code.type < target and target[0] == "f"
        if self._is_script or (is_narrower and may_widen_unasked):
            return code
        is_implicit = formula.joined and formula.joined.is_implicit and self._language in C_FAMILY
        if (
            is_implicit
            and target == "f32"
            and tree.width == SINGLE
            and tree.args
            and not self._needs_unit(tree)
        ):
            return self.print(tree, is_rounded_later=True)
        return self.converted(code, target)

    def print(self, node: Tree, *, is_rounded_later: bool = False) -> Code:
        if node.op in (LITERAL, NUMBER):
            return self._number(node)
        if code := self._reused(node) or self._without_zero_term(node):
            return code
        if self._needs_unit(node):
            code = self._in_unit(node)
        elif node.op == LEAF:
            code = self._leaf(int(node.ref))
        elif node.op == "neg":
            return self._negated(self.print(node.args[0]))
        elif any(arg.width == FUSED for arg in node.args):
            code = self._fused(node)
        elif node.op in SUMS + PRODUCTS:
            code = self._operation(node)
        else:
            code = self._call(node)
        if node.width == SINGLE and node in self._inexact and not is_rounded_later:
            return self._rounded(code)
        return code._replace(is_wide=is_wide(node, self._inexact))

    def converted(self, code: Code, scalar: CodeType) -> Code:
        if self._is_script or code.type == scalar:
            return code
        if code.respelled and scalar != "f80" and is_float(scalar):
            return code.respelled(scalar)
        return self._names.cast(code, scalar)

    def _rounded(self, code: Code) -> Code:
        if code.type == "f32":
            return code._replace(is_wide=False)
        code = self._stored(code) if not self._names.dialect.has_long_double else code
        return (
            called(self._names.rounder, "f32", code)
            if self._is_script
            else self._names.cast(code, "f32")
        )

    # What the port already has.

    def _reused(self, node: Tree) -> Code | None:
        is_untyped = self._is_rust and is_constant(node)
        if is_untyped or (node.op == LEAF and node.width != SINGLE):
            return None
        for tree, joined in self._written.get(shape(node), ()):
            if self.is_as_written(node, tree):
                while (
                    joined.op == CAST
                    and joined.term.scalar == "f64"
                    and is_float(joined.parts[0].scalar)
                ):
                    joined = joined.parts[0]
                code = self._part(joined)
                return code._replace(is_wide=is_wide(node, self._inexact))
        return None

    def _part(self, joined: Joined) -> Code:
        code = self._source_of(joined)._replace(type=joined.scalar, respelled=None, suffixed=None)
        return prefixed("*", code) if joined.is_reference else code

    def _leaf(self, index: int) -> Code:
        joined = self._job.sites.leaves[index].joined
        return self._part(joined)._replace(type=self._job.leaf_types.get(index, joined.scalar))

    def _number(self, node: Tree) -> Code:
        is_rounded = node.width == SINGLE
        if node.op == NUMBER:
            return float_literal(node.ref, is_rounded, self._names, None)
        literal = self._job.sites.literals[int(node.ref)]
        value = self._job.candidate.values[int(node.ref)]
        term = literal.joined.term if value == literal.value else None
        return float_literal(value, is_rounded, self._names, term, literal.joined.scalar)

    def _is_dropped(self, node: Tree) -> bool:
        """Whether it is a literal that has become 0, or a multiple of one."""
        if node.op == LITERAL:
            index = int(node.ref)
            return self._job.candidate.values[index] == 0 != self._job.sites.literals[index].value
        return node.op in ("*", "neg") and any(map(self._is_dropped, node.args))

    def _without_zero_term(self, node: Tree) -> Code | None:
        if node.op not in SUMS or not self._is_dropped(node.args[1]) or node.args[0].width == FUSED:
            return None
        code = self.print(node.args[0])
        return self._rounded(code) if node.width == SINGLE and code.is_wide else code

    def _written_operation(self, node: Tree) -> Joined | None:
        formula = self._job.formula
        found = [joined for _, joined in self._written.get(shape(node), ())]
        found += [formula.joined] if formula.joined and shape(node) == shape(formula.tree) else []
        for joined in found:
            while joined.op == CAST:
                joined = joined.parts[0]
            if joined.op == node.op and joined.term.node.type == "binary_expression":
                return joined
        return None

    # Operations.

    def _type_for(self, node: Tree, args: list[Code]) -> WordType:
        if any(each.is_wide for each in args) or is_wide(node, self._inexact):
            return "f64"
        has_double = any(each.type == "f64" and not each.respelled for each in args)
        return "f64" if has_double and node.width == DOUBLE else "f32"

    def _operands(self, node: Tree) -> list[Code]:
        return [self._stored(self.print(arg)) for arg in node.args]

    def _operation(self, node: Tree) -> Code:
        args = self._operands(node)
        return self._infix(node, args, self._type_for(node, args))

    def _infix(self, node: Tree, args: list[Code], scalar: CodeType) -> Code:
        left, right = self._suited(args, scalar)
        gap = None
        if joined := self._written_operation(node):
            sides = [with_brackets(each.term.node) for each in joined.parts]
            gap = joined.term.file.between(sides[0].end_byte, sides[1].start_byte)
            left, right = (
                _bracketed(code) if side.type == "parenthesized_expression" else code
                for code, side in zip((left, right), sides, strict=True)
            )
        elif left.binding == right.binding == (Binding.SUM if node.op in SUMS else Binding.PRODUCT):
            # These brackets change nothing, but show the grouping as its author would have.
            left = _bracketed(left)
        return infix(node.op, left, right, "f64" if self._is_script else scalar, gap)

    def _suited(self, args: list[Code], scalar: CodeType) -> list[Code]:
        """Rust converts nothing by itself. Elsewhere one operand of the type is enough."""
        if self._is_rust or self._is_script:
            return [self.converted(each, scalar) for each in args]
        args = [
            self.converted(each, scalar) if each.type == "f64" and scalar == "f32" else each
            for each in args
        ]
        if all(each.type != scalar for each in args):
            place = next(
                (place for place, each in enumerate(args) if each.respelled and scalar != "f80"), 0
            )
            args[place] = self.converted(args[place], scalar)
        return args

    def _negated(self, code: Code) -> Code:
        if code.type == "f80" and not self._names.dialect.has_long_double:
            return called(self._names.helper("x87_neg"), "f80", code)._replace(is_wide=True)
        return prefixed("-", code)

    def _library(self, op: str, scalar: CodeType, args: list[Code]) -> Code | None:
        """A call of the library's function of this very type."""
        if (function := self._names.function(op, scalar)) is None:
            return None
        return self._invoked(function, scalar, args)

    def _invoked(self, function: str, scalar: CodeType, args: list[Code]) -> Code:
        if self._is_rust:
            receiver, *rest = (self.converted(each, scalar) for each in args)
            name = function.rpartition("::")[2]
            if self._may_lack_types() and not receiver.suffixed:
                return called(f"{scalar}::{name}", scalar, receiver, *rest)
            return method(name, receiver, *rest)
        is_overloaded = self._language is Language.CPP or function.endswith(".fma")
        args = [
            self.converted(each, scalar) if is_overloaded or scalar == "f32" else each
            for each in args
        ]
        return called(function, scalar, *args)

    def _may_lack_types(self) -> bool:
        """Rust calls no method on an element of `[1.0, 0.5]`, whose type it has yet to infer."""
        formula = self._job.formula
        function = enclosing_function(formula.node)
        return bool(function and _UNTYPED_LIST.search(formula.file.source(function)))

    def _helper(self, name: str, args: list[Code], helper: helpers.Helper | None = None) -> Code:
        result = (helper or helpers.HELPERS[name]).result
        types: dict[str, CodeType] = {"f32": "f32", "f64": "f64", "pair": "f80"}
        if self._is_rust:
            args = [each if each.type == "f80" else self.converted(each, "f64") for each in args]
        return called(self._names.helper(name, helper), types[result], *args)

    def _fused(self, node: Tree) -> Code:
        args = [self._stored(self.print(each)) for each in fused_operands(node)]
        is_single = node.width == SINGLE and not any(each.is_wide for each in args)
        scalar: WordType = "f32" if is_single else "f64"
        if self._language is Language.JAVA:
            return self._invoked("Math.fma", scalar, args)
        return self._library("fma", scalar, args) or self._helper(f"fma{scalar[1:]}", args)

    def _call(self, node: Tree) -> Code:
        if node.op in CONVERSIONS:
            arg = self._for_rounding(node.args[0])
            if node.op == "half_up" and self._language is Language.JAVA:
                return called("Math.round", "i64" if arg.type == "f64" else "i32", arg)
            scalar: CodeType = (
                "f64"
                if arg.type not in ("f32", "f80") or self._language is Language.CSHARP
                else arg.type
            )
            found = self._library(node.op, scalar, [arg]) or self._library(node.op, "f64", [arg])
            if found and is_integer_division(node):
                # An integer is never -0.
                return infix("+", found, Code("0"), "f64")
            return found or self._helper(_ROUNDING_HELPERS[node.op], [arg])
        args = self._operands(node)
        if node.op == "sine table":
            name, helper = helpers.sine_table(
                int(node.ref), may_run_on_mono=self._language is Language.CSHARP
            )
            return self._helper(name, args, helper)
        if node.op == "sqrt":
            is_single = self._type_for(node, args) == "f32" and node.width == SINGLE
            has_single = is_single and self._language is not Language.CSHARP
            found = self._library("sqrt", "f32", args) if has_single else None
            return found or self._invoked(self._names.function("sqrt") or "", "f64", args)
        implementation = self._job.sites.implementations[int(node.ref)]
        function = implementation.text or self._function_of(implementation, node.op)
        return self._invoked(function, "f32" if implementation.is_single else "f64", args)

    def _function_of(self, implementation: Implementation, op: str) -> str:
        own = _OWN_LIBRARIES.get(self._language)
        function = None
        if own and implementation.library in own:
            function = own[implementation.library].format(op)
        elif not own and implementation.library == HOST:
            function = self._names.function(op, "f32" if implementation.is_single else "f64")
        if function is None:
            place = self._job.sites.lines([self._job.formula.position])
            raise Unwritable(
                f"{place} needs {implementation.describe(op)}, "
                f"which this {self._language.value} port lacks"
            )
        return function

    # The other arithmetic modes.

    def _needs_unit(self, node: Tree) -> bool:
        """Whether the mode makes this node differ from the language's own arithmetic."""
        mode, is_inexact = self._mode, node in self._inexact
        if not mode or is_constant(node) or is_called_root(node):
            return False
        if node.op == LEAF:
            return ArithmeticMode.X87 not in mode and node.width == SINGLE and is_inexact
        if node.op not in _IN_A_UNIT or any(arg.width == FUSED for arg in node.args):
            return False
        if ArithmeticMode.X87 not in mode:
            return is_inexact or ArithmeticMode.FLUSH in mode
        # On binary32 operands, rounding to 80 bits first never changes a binary32 result.
        has_wide = any(is_wide(arg, self._inexact) for arg in node.args)
        return has_wide or is_wide(node, self._inexact)

    def _in_unit(self, node: Tree) -> Code:
        if ArithmeticMode.X87 not in self._mode:
            args = [self._leaf(int(node.ref))] if node.op == LEAF else self._operands(node)
            op = "round" if node.op == LEAF else node.op
            name, helper = helpers.operation_in_mode(op, node.width, self._mode)
            return self._helper(name, args, helper)
        args = [self.print(arg) for arg in node.args]
        if not self._names.dialect.has_long_double:
            pairs = [each if each.type == "f80" else self._helper("x87", [each]) for each in args]
            return self._helper(f"x87_{helpers.OPERATION_NAMES[node.op]}", pairs)
        if node.op == "sqrt":
            return self._invoked(self._names.function("sqrt", "f80") or "", "f80", args)
        return self._infix(node, args, "f80")

    def _stored(self, code: Code) -> Code:
        """An x87 value as a binary64."""
        if code.type != "f80":
            return code
        if self._names.dialect.has_long_double:
            return self._names.cast(code, "f64")
        return Code(f"{code.text}[0]", is_wide=code.is_wide)

    def _for_rounding(self, node: Tree) -> Code:
        code = self.print(node)
        is_pair = code.type == "f80" and not self._names.dialect.has_long_double
        return self._helper("x87_near", [code]) if is_pair else code


def _bracketed(code: Code) -> Code:
    if code.binding > Binding.PRODUCT:
        return code
    suffixed = code.suffixed and f"({code.suffixed})"
    return code._replace(text=f"({code.text})", binding=Binding.ATOM, suffixed=suffixed)
