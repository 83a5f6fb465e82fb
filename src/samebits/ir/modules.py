"""Functions, and the module that finds them by address."""

from collections.abc import Callable
from copy import copy
from dataclasses import dataclass, field, replace

from samebits.ir.expressions import Space, Var
from samebits.ir.statements import Block, in_flow_order
from samebits.ir.types import Type


@dataclass(eq=False)
class Function:
    """A variable other than a parameter is 0 until it is assigned."""

    name: str
    address: int
    parameters: tuple[Var, ...]
    results: tuple[Type, ...]
    entry: Block
    """Nothing jumps to it."""
    frame: Var | None = None
    """If the function keeps locals in memory: the variable, assigned once, that points at them.

    It is a hint for the decompiler, and changes no meaning.
    """

    @property
    def blocks(self) -> list[Block]:
        return in_flow_order(self.entry)


def copied(function: Function) -> Function:
    """With blocks and statements of its own, which may be changed. Variables are shared."""
    blocks = {block: copy(block) for block in function.blocks}
    for block in blocks.values():
        block.successors = [blocks[each] for each in block.successors]
        block.statements = list(map(copy, block.statements))
    return replace(function, entry=blocks[function.entry])


@dataclass(eq=False)
class Module:
    """A program. Its functions are translated when they are first asked for."""

    spaces: tuple[Space, ...]
    functions: dict[int, Function] = field(default_factory=dict)
    """Those that have been translated so far, by address."""
    translate: Callable[[int], Function | None] = lambda _: None

    def function_at(self, address: int) -> Function | None:
        """None where the module has no function: a call to that address is for the host."""
        if address not in self.functions and (function := self.translate(address)):
            self.functions[address] = function
        return self.functions.get(address)
