"""One call of a function: its input columns put in place before, and its output columns read after.

A scalar parameter is the input of its name. What a pointer points to gets memory of its own, with
nothing mapped around it, and is an input, and an output too unless it is `const`. So is a global.
"""

from collections import Counter
from collections.abc import Collection
from dataclasses import dataclass, field

from samebits.captures.delimited import COLUMN_LIMIT
from samebits.captures.probe import Field
from samebits.ir.types import F64, I32
from samebits.native import arguments, values
from samebits.native.c_types import CType, Leaf, Pointer, Scalar, Struct, leaves
from samebits.native.conventions import ALL_REGISTERS, Passing, plan_call
from samebits.native.cpu import Cpu
from samebits.native.loaders.binary import aligned
from samebits.native.process import Stub
from samebits.native.processors.base import Processor
from samebits.native.signatures import Prototype, Variable
from samebits.native.state import Cells
from samebits.native.values import Value
from samebits.support.errors import BadInput

RETURN_STUB = Stub("the caller")
_UNKNOWN_FRAME = 0x1000
"""Stack above the stack pointer where the signature cannot tell how much there is."""


@dataclass
class _Object:
    """A value's scalars, by offset: each is an input's name, or the address of another object."""

    contents: list[tuple[Leaf, str | int]] = field(default_factory=list)
    address: int | None = None


class CallFrame:
    def __init__(
        self, processor: Processor, prototype: Prototype, globals_: list[Variable], is_slice: bool
    ) -> None:
        self._processor, self._prototype = processor, prototype
        process = self._process = processor.process
        self.inputs: list[Field] = []
        self.outputs: list[Field] = []
        self.plan = plan_call(prototype, process.architecture, process.main.system)
        self.return_address = process.stub(RETURN_STUB)
        self._in_memory: list[_Object] = []
        self._read_back: list[tuple[int, Scalar]] = []
        self._direct_outputs: list[tuple[Variable, Passing]] = []
        self._undeclared: dict[range, tuple[str, int]] = {}
        """Bytes that no input fills: the name of what holds them, and its address."""
        self._arguments = list(map(self._argument, prototype.parameters, self.plan.parameters))
        for variable in globals_:
            address = process.locate(variable.place or variable.name)
            if not process.memory.holds(address, variable.type.size, writing=True):
                raise BadInput(f"the global {variable.name} is not in writable memory")
            self._object(variable, variable.type, variable.is_const, address)
        self._result_address = 0
        if (result := prototype.result) and self.plan.result:
            if self.plan.result.is_indirect:
                self._result_address = process.allocate("the result", result.type.size).start
            self._direct_outputs.append((result, self.plan.result))
        for variable, _ in self._direct_outputs:
            self.outputs += (_field(leaf.name, kind) for leaf, kind in _scalars(variable))
        for fields in (self.inputs, self.outputs):
            counts = Counter(each.name for each in fields)
            if repeated := next((name for name, count in counts.items() if count > 1), None):
                raise BadInput(f"the signature gives two columns the name {repeated}")
        if not self.outputs:
            raise BadInput(
                "the signature gives the function no output", "Is a pointer wrongly const?"
            )
        # Nothing is mapped above the arguments, so that a signature with too few is found out.
        is_unusual = is_slice or any(each.place for each in prototype.parameters)
        size = self.plan.stack_size + (_UNKNOWN_FRAME if is_unusual else 0)
        self._stack_pointer = process.stack.stop - aligned(size, 16)
        above = range(self._stack_pointer + self.plan.stack_size, process.stack.stop)
        self._undeclared[above] = ("the caller's stack", self._stack_pointer)
        if is_unusual:
            self.plan.spare_registers = ALL_REGISTERS[process.architecture.name]

    def undeclared_among(self, addresses: Collection[int]) -> list[str]:
        """The first of these addresses in each stretch that the signature says nothing about."""
        return [
            f"{name} at offset {min(read) - start:#x}"
            for span, (name, start) in self._undeclared.items()
            if (read := [each for each in addresses if each in span])
        ]

    def _argument(self, variable: Variable, passing: Passing) -> _Object:
        if variable.is_output_only and not isinstance(variable.type, Pointer):
            if not variable.place:
                raise BadInput(
                    f"{variable.name} is `out`, so it must be a pointer or name its place"
                )
            self._direct_outputs.append((variable, passing))
            return _Object()
        address = None
        if passing.is_indirect:
            address = self._process.allocate(f"`{variable.name}`", variable.type.size).start
        return self._object(variable, variable.type, True, address)

    def _object(
        self,
        variable: Variable,
        kind: CType,
        is_const: bool,
        address: int | None,
        name: str | None = None,
        enclosing: tuple[CType, ...] = (),
    ) -> _Object:
        made = _Object(address=address)
        for leaf in leaves(kind, name or variable.name):
            if leaf.is_padding:
                continue
            if max(len(self.inputs), len(self.outputs), len(self._in_memory)) >= COLUMN_LIMIT:
                raise BadInput(f"the signature is past the limit of {COLUMN_LIMIT:,} columns")
            if isinstance(leaf.type, Pointer):
                made.contents.append((leaf, self._pointed_to(variable, leaf, (*enclosing, kind))))
                continue
            if not variable.is_output_only:
                self.inputs.append(_field(leaf.name, leaf.type))
                made.contents.append((leaf, leaf.name))
            if not is_const and address is not None:
                self.outputs.append(_field(leaf.name, leaf.type))
                self._read_back.append((address + leaf.offset, leaf.type))
        if address is not None:
            self._in_memory.append(made)
            self._note_gaps(made, f"`{name or variable.name}`", address, kind.size)
        return made

    def _note_gaps(self, made: _Object, name: str, address: int, size: int) -> None:
        """A gap of less than a word is there to align the next member."""
        ends = [0, *(leaf.offset + leaf.type.size for leaf, _ in made.contents)]
        starts = [*(leaf.offset for leaf, _ in made.contents), size]
        for end, start in zip(ends, starts, strict=True):
            if start - end >= I32.size:
                self._undeclared[range(address + end, address + start)] = (name, address)

    def _pointed_to(self, variable: Variable, leaf: Leaf, enclosing: tuple[CType, ...]) -> int:
        """A pointer to `void`, to an undefined structure or back to its own structure is null."""
        assert isinstance(leaf.type, Pointer)
        target = leaf.type.target
        if (
            target is None
            or not target.size
            or (isinstance(target, Struct) and target in enclosing)
        ):
            return 0
        address = self._process.allocate(f"`{leaf.name}`", target.size).start
        self._object(variable, target, leaf.type.is_const, address, leaf.name, enclosing)
        return address

    def enter(self, cpu: Cpu, start: int, inputs: dict[str, Value], unset: list[Value]) -> None:
        """`unset` has a value for each of the plan's spare registers."""
        processor, stack = self._processor, cpu.pointer(self._stack_pointer)

        def value_of(leaf: Leaf, content: str | int) -> Value:
            return (
                inputs[content]
                if isinstance(content, str)
                else values.constant(content, leaf.type.type)
            )

        for name, value in zip(self.plan.spare_registers, unset, strict=False):
            processor.write_register(cpu, name, value)
        cpu.set(cpu.architecture.stack_pointer, stack)
        processor.begin_call(cpu, start, self.return_address)
        for each in self._in_memory:
            for leaf, content in each.contents:
                cpu.store(cpu.pointer((each.address or 0) + leaf.offset), value_of(leaf, content))
        passed = zip(self._prototype.parameters, self.plan.parameters, self._arguments, strict=True)
        for variable, passing, argument in passed:
            cells = Cells(cpu.architecture.byte_order)
            if argument.address is not None:
                cells.write(0, [cpu.pointer(argument.address)])
            else:
                for leaf, content in argument.contents:
                    cells.write(leaf.offset, [value_of(leaf, content)])
            for part in passing.parts if argument.contents or argument.address else ():
                value = arguments.scalar_in(cells, part.offset, part)
                arguments.put(processor, cpu, part, value, stack, variable.type)
        if self.plan.result and self.plan.result.is_indirect:
            pointer = Pointer(None, False, stack.type.size)
            address = cpu.pointer(self._result_address)
            arguments.put(processor, cpu, self.plan.result.parts[0], address, stack, pointer)

    def unset_values(self) -> list[Value]:
        """Stand-ins for the argument registers that the signature leaves alone."""
        word = self._process.architecture.pointer_type
        return [
            values.pinned(F64 if name.startswith(("f", "d", "xmm")) else word, name)
            for name in self.plan.spare_registers
        ]

    def leave(self, cpu: Cpu) -> list[Value]:
        """The outputs, in the order of `outputs`."""
        results = [cpu.load(cpu.pointer(address), kind.type) for address, kind in self._read_back]
        stack = cpu.pointer(self._stack_pointer)
        for variable, passing in self._direct_outputs:
            if passing.is_indirect:
                address = cpu.pointer(self._result_address)
                results += (
                    cpu.load(address + leaf.offset, kind.type) for leaf, kind in _scalars(variable)
                )
            else:
                cells = arguments.take_bytes(self._processor, cpu, passing, stack)
                results += (
                    arguments.scalar_in(cells, leaf.offset, k) for leaf, k in _scalars(variable)
                )
        return list(map(cpu.stamped, results))


def _scalars(variable: Variable) -> list[tuple[Leaf, Scalar]]:
    """A pointer that a function returns is an address of our choosing, so it is no output."""
    found = (leaf for leaf in leaves(variable.type, variable.name) if not leaf.is_padding)
    return [(leaf, leaf.type) for leaf in found if isinstance(leaf.type, Scalar)]


def _field(name: str, kind: Scalar) -> Field:
    return Field(name, kind.word, 0, 1) if kind.is_bool else Field(name, kind.word)
