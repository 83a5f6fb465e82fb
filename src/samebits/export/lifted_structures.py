"""Makes a lifted function that works on structures into one of plain inputs and outputs.

A wrapper puts each structure at an address of its own, stores the inputs in its fields, calls the
function, and returns the fields that it changed. The wrapper is ordinary Python, so it is exported
and rechecked like one that the user wrote. Which parameters and fields are pointers, and which
fields are read and written, is found by translating the wrapper until nothing new turns up.
"""

import linecache
from dataclasses import dataclass, field
from types import FunctionType

from samebits.captures.probe import Field
from samebits.export.compiler import translated_without_dead_code
from samebits.export.draft import Local
from samebits.export.lifted_memory import MemoryFacts, Runtime, UnknownAddress, runtime_of
from samebits.ports.as_original import declared_inputs
from samebits.ports.python import PythonPort
from samebits.support.errors import BadInput
from samebits.symbolic.terms import Term, Unmodelled

_STACK_BYTES = 0x10000
_STRUCTURE_BYTES = 0x1000
"""Each structure gets this much of the bottom of the stack, which no call reaches."""
_MOST_STRUCTURES = 8


@dataclass
class _Wrapper:
    function: FunctionType
    runtime: Runtime
    parameters: list[Field]
    facts: MemoryFacts = field(default_factory=lambda: MemoryFacts(takes_inputs=True))
    pointers: dict[str | int, int] = field(default_factory=dict)
    """Where each pointer, a parameter by its name or a word by its address, is made to point."""
    inputs: list[int] = field(default_factory=list)

    @property
    def has_result(self) -> bool:
        return self.function.__annotations__.get("return", float) is not None

    @property
    def _stack_top(self) -> int:
        return int(str(self.runtime["STACK_TOP"]))

    def _next_structure(self) -> int:
        return self._stack_top - _STACK_BYTES + _STRUCTURE_BYTES * len(self.pointers)

    def _outputs(self) -> list[int]:
        frames = range(self._next_structure(), self._stack_top + _STRUCTURE_BYTES)
        return sorted(
            at for at in self.facts.written if at not in frames and at not in self.pointers
        )

    def _name(self, address: int) -> str:
        name = self.facts.name(address).replace("-", "minus_")
        taken = {"result", "lifted", *(each.name for each in self.parameters)}
        return f"{name}_{address}" if name in taken else name

    def _cell(self, address: int) -> str:
        return f"{'F32' if address in self.facts.floats else 'I32'}[{address}]"

    def port(self) -> PythonPort:
        name, fixed = self._name, {"sp": self._stack_top} | self.pointers
        free = [each for each in self.parameters if each.name not in fixed]
        heads = [name(at) + ("" if at in self.facts.floats else ": int") for at in self.inputs]
        heads += [each.name + (": int" if each.type == "i32" else "") for each in free]
        arguments = (str(fixed.get(each.name, each.name)) for each in self.parameters)
        results = [f"{name(at)!r}: {self._cell(at)}" for at in self._outputs()]
        results += ["'result': result"] if self.has_result else []
        lines = [
            f"def {self.function.__name__}({', '.join(heads)}):",
            *(f"I32[{at}] = {to}" for at, to in self.pointers.items() if isinstance(at, int)),
            *(f"{self._cell(at)} = {name(at)}" for at in self.inputs),
            f"result = lifted({', '.join(arguments)})",
            f"return {{{', '.join(results)}}}",
        ]
        text = "\n    ".join(lines) + "\n"
        filename = f"<{self.function.__name__} on its fields>"
        linecache.cache[filename] = (len(text), None, text.splitlines(keepends=True), filename)
        namespace = {key: self.runtime[key] for key in ("F32", "I32") if key in self.runtime}
        namespace["lifted"] = self.function
        exec(compile(text, filename, "exec", dont_inherit=True), namespace)
        wrapper = namespace[self.function.__name__]
        assert callable(wrapper)
        return PythonPort(wrapper)

    def explore(self) -> None:
        """Translate until the pointers and the written words are all known, and note the inputs."""
        while True:
            known, port = self._outputs(), self.port()
            inputs = {each.name: each.type for each in declared_inputs(port)}
            outputs = [*map(self._name, known), *(["result"] if self.has_result else [])]
            names = dict(self.facts.names), set(self.facts.floats)
            try:
                translated_without_dead_code(port, inputs, outputs, self.facts)
            except UnknownAddress as error:
                self._add_pointer(error)
                continue
            if (known, names) == (self._outputs(), (self.facts.names, self.facts.floats)):
                starts = self.facts.starts.items()
                self.inputs = sorted(address for local, address in starts if local.is_used)
                return

    def _add_pointer(self, error: UnknownAddress) -> None:
        bases = [self.facts.starts.get(each, each.name) for each in _addends(error.address)]
        names = [each.name for each in self.parameters]
        bases = [each for each in bases if isinstance(each, int) or each in names]
        if len(bases) != 1 or bases[0] in self.pointers or len(self.pointers) == _MOST_STRUCTURES:
            raise error
        self.pointers[bases[0]] = self._next_structure()


def _addends(address: Term) -> list[Local]:
    """The inputs that are added, as they are, to make an address."""
    if isinstance(local := address.detail, Local):
        return _addends(local.definition) if local.definition else [local]
    operands = address.args if address.op in ("add", "wrap") else ()
    return [each for operand in operands for each in _addends(operand)]


def with_fields_as_arguments(port: PythonPort) -> PythonPort:
    """The port itself, unless it is a lifted function that follows pointers or returns nothing."""
    function, runtime = port.function, runtime_of(port.function)
    if not isinstance(function, FunctionType) or not runtime or "STACK_TOP" not in runtime:
        return port
    wrapper = _Wrapper(function, runtime, declared_inputs(port))
    is_plain = wrapper.has_result and "sp" not in port.signature.parameters
    try:
        wrapper.explore()
    except Unmodelled as error:
        if is_plain and not wrapper.pointers:
            return port
        raise BadInput(f"{port.name} cannot be exported: {error}") from None
    return port if is_plain and not wrapper.pointers else wrapper.port()
