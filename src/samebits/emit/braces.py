"""Statements as C and TypeScript write them. Rust shares the blocks, and has its own loops."""

from abc import abstractmethod

from samebits.decompile.algebra import exit_test, logical
from samebits.decompile.expressions import Variable, operation
from samebits.decompile.statements import (
    Assignment,
    Body,
    Break,
    Continue,
    CountedLoop,
    Declaration,
    Evaluation,
    If,
    Loop,
    Statement,
    Switch,
    Unpacking,
    assigned,
    descend,
    else_if_chain,
    falls_through,
    variables_of,
    with_step_inline,
)
from samebits.emit.operators import MASKS
from samebits.emit.printer import Printer
from samebits.emit.text import INDENT, Code, Level, quoted
from samebits.ir.build import constant
from samebits.ir.expressions import Const, Expr, Operation
from samebits.ir.operators import Operator
from samebits.ir.statements import Abort, Return


class BracePrinter(Printer):
    condition = "({})"

    @abstractmethod
    def declaration(self, variable: Variable, value: Expr | None) -> str: ...

    @abstractmethod
    def assignment(self, statement: Assignment) -> str: ...

    @abstractmethod
    def unpacking(self, statement: Unpacking) -> list[str]: ...

    @abstractmethod
    def leave(self, statement: Return) -> list[str]: ...

    @abstractmethod
    def abort(self, reason: str) -> str: ...

    def statement(self, statement: Statement) -> list[str]:
        match statement:
            case Declaration(variable, value):
                return [f"{self.declaration(variable, value)};"]
            case Assignment():
                return [f"{self.assignment(statement)};"]
            case Evaluation(value):
                return [f"{self.text(value)};"]
            case Unpacking():
                return self.unpacking(statement)
            case Return():
                return self.leave(statement)
            case Abort(_, reason):
                return [self.abort(quoted(reason))]
            case If():
                return self.branches(statement)
            case Switch():
                return self.switch(statement)
            case Loop():
                return self.loop(statement, ";")
            case CountedLoop():
                return self.block(self.counting(statement), statement.body)
        return ["break;" if isinstance(statement, Break) else "continue;"]

    def block(self, head: str, body: Body, tail: str = "}") -> list[str]:
        return [f"{head} {{", *self.indented(body), tail]

    def is_last(self, statement: Statement) -> bool:
        return self.definition.body[-1:] == (statement,)

    def branches(self, statement: If) -> list[str]:
        chain, otherwise = else_if_chain(statement)
        lines: list[str] = []
        for link in chain:
            head = f"if {self.condition.format(self.text(link.value))}"
            lines[-1:] = self.block(f"}} else {head}" if lines else head, link.then)
        return lines[:-1] + self.block("} else", otherwise) if otherwise else lines

    def compound(self, target: str, value: Operation) -> str:
        operand = value.operands[1]
        spelled = self.mask(operand) if value.op in MASKS else self.code(operand)
        return f"{target} {self.symbol(value)}= {spelled.text}"

    @abstractmethod
    def switch(self, switch: Switch) -> list[str]: ...

    @abstractmethod
    def loop(self, loop: Loop, start: str) -> list[str]: ...

    @abstractmethod
    def counting(self, loop: CountedLoop) -> str: ...


class CFamilyPrinter(BracePrinter):
    """With C's `for`, `do`, `switch` and `?:`."""

    def indented(self, body: Body) -> list[str]:
        """The statement that starts a loop's counter goes in its `for`."""
        lines: list[str] = []
        for index, statement in enumerate(body):
            if isinstance(statement, Loop) and _starts_loop(body, index - 1):
                lines += self.loop(statement, self.statement(body[index - 1])[0])
            elif not _starts_loop(body, index):
                lines += self.lines(statement)
        return [INDENT + line for line in lines]

    def branches(self, statement: If) -> list[str]:
        match statement:
            case If(
                test, [Break() | Continue() | Return(() | (Const() | Variable(),)) as jump], ()
            ):
                return [f"if ({self.text(test)}) {self.statement(jump)[0]}"]
        return super().branches(statement)

    def compound(self, target: str, value: Operation) -> str:
        is_step = value.op in (Operator.ADD, Operator.SUB) and value.operands[1] == Const(
            1, value.type
        )
        return target + 2 * self.symbol(value) if is_step else super().compound(target, value)

    def selection(self, expr: Operation) -> Code:
        test, one, two = (self.code(each).at(Level.OR) for each in expr.operands)
        return Code(f"{test} ? {one} : {two}", Level.SELECT)

    def switch(self, switch: Switch) -> list[str]:
        if Break() in descend((switch,), into_loops=False):
            return self._switch_as_ifs(switch)
        lines = [f"switch ({self.text(switch.value)}) {{"]
        for values, arm in zip((*switch.cases, ()), switch.arms, strict=True):
            cases = (self.text(constant(value, switch.value.type)) for value in values)
            labels = " ".join(f"case {each}:" for each in cases) or "default:"
            ended = (*arm, Break()) if falls_through(arm) else arm
            if any(isinstance(each, Declaration | Unpacking) for each in arm):
                lines += self.block(labels, ended)
            elif arm or values:
                lines += [labels, *self.indented(ended)]
        return [*lines, "}"]

    def _switch_as_ifs(self, switch: Switch) -> list[str]:
        """In a `switch`, `break` would not leave the loop."""
        value, chain = switch.value, switch.arms[-1]
        subject = value if isinstance(value, Variable) else Variable(value.type, "selector")
        for values, arm in reversed(list(zip(switch.cases, switch.arms, strict=False))):
            test = logical(Operator.OR, *(operation(Operator.EQ, subject, each) for each in values))
            chain = (If(test, arm, chain),)
        if subject is value:
            return [line.removeprefix(INDENT) for line in self.indented(chain)]
        return ["{", *self.indented((Declaration(subject, value), *chain)), "}"]

    def loop(self, loop: Loop, start: str) -> list[str]:
        test = self.text(loop.value) if loop.value else "true"
        if _has_for_step(loop):
            steps = ", ".join(self.statement(each)[0].removesuffix(";") for each in loop.step)
            return self.block(f"for ({start} {test}; {steps})", loop.body)
        if not loop.value and (again := exit_test(loop.step)):
            return self.block("do", loop.body, f"}} while ({self.text(again)});")
        return self.block(f"while ({test})", with_step_inline(loop))

    def counting(self, loop: CountedLoop) -> str:
        counter, is_rising = loop.counter, loop.stride > 0
        self.changed.add(counter)
        test = operation(Operator.SLT if is_rising else Operator.SGT, counter, loop.stop)
        step = operation(Operator.ADD if is_rising else Operator.SUB, counter, abs(loop.stride))
        start = self.declaration(counter, loop.start)
        return f"for ({start}; {self.text(test)}; {self.compound(counter.name, step)})"


def _has_for_step(loop: Loop) -> bool:
    return bool(loop.step) and all(isinstance(each, Assignment) for each in loop.step)


def _starts_loop(body: Body, index: int) -> bool:
    match body[index : index + 2] if index >= 0 else ():
        case [Assignment(counter, _), Loop() as loop] if _has_for_step(loop):
            return counter is assigned(loop.step[0])
        case [Declaration(counter, value), Loop() as loop] if value and _has_for_step(loop):
            is_private = counter not in variables_of(body[index + 2 :])
            return counter is assigned(loop.step[0]) and is_private
    return False
