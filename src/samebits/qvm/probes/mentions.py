"""What a function and its callees read and write according to their code, on any path.

Runs reach only some branches, so a field behind several conditions would be missed. The
disassembler's data flow sees each load and store as an offset from a global, or from a pointer to
some structure. Here, a pointer to a playerState is taken for each playerState that the draft has,
and an unknown index for every item of a short array. That may find too much, which costs only a
spare input.
"""

from collections import defaultdict
from collections.abc import Iterator
from typing import NamedTuple

from samebits.decompile.layouts import ArrayOf, DataType, Pointer, Scalar, Struct
from samebits.qvm.analysis import dataflow
from samebits.qvm.analysis.layouts import Place, leaves
from samebits.qvm.analysis.locations import global_address
from samebits.qvm.flow import BytecodeFunction, CallSite, call_tree
from samebits.qvm.image import Image
from samebits.qvm.opcodes import FIRST_ARGUMENT, LOAD_BYTES, WORD_MASK, Op
from samebits.qvm.probes.draft_memory import DraftMemory
from samebits.qvm.probes.traces import RECORD, TRACE, TRACE_ARGUMENTS, TraceKey
from samebits.qvm.probes.usage import Source, Usage
from samebits.qvm.trap_signatures import TRACE_BYTES

_LONGEST_ARRAY = 64
"""An inventory is shorter, and a table of entities is longer."""
_TURNS_OF_A_LOOP = 4
"""How many traces a call in a loop is given. Sliding along walls takes four at most."""
_PASSES_A_WORD_ON = (Op.ARG, Op.ADD, Op.SUB, Op.STORE1, Op.STORE2, Op.STORE4, Op.LEAVE, Op.POP)


class _Mention(NamedTuple):
    function: int
    access: dataflow.Access
    facts: dataflow.Facts


def note_mentions(
    image: Image, entry: int, code: set[int], memory: DraftMemory, usage: Usage
) -> None:
    """Add to `usage` what the instructions in `code` mention, and to `memory` their pointers."""
    names, mentions = memory.names(), []
    for function in call_tree(image, [entry]):
        facts = dataflow.trace(image, function, names)
        mentions += [
            _Mention(function.entry, each, facts)
            for each in facts.accesses.values()
            if each.instruction in code
        ]
    reader = _Reader(image, entry, memory, usage, mentions)
    # Each pointer that is found opens another structure, whose fields were passed over before.
    known = None
    while known != (known := reader.structures_known()):
        for mention in mentions:
            reader.note(mention)


class _Reader:
    def __init__(
        self, image: Image, entry: int, memory: DraftMemory, usage: Usage, mentions: list[_Mention]
    ) -> None:
        self._image, self._entry, self._memory, self._usage = image, entry, memory, usage
        self._passed: dict[DataType, set[int]] = defaultdict(set)
        """The structures whose address is passed on, such as `&pm->cmd`."""
        self._set_by_the_code = {
            each.access.address.constant for each in mentions if each.access.kind == "write"
        }

    def structures_known(self) -> int:
        return len(self._memory.pointers) + sum(map(len, self._passed.values()))

    def note(self, mention: _Mention) -> None:
        access = mention.access
        for address in self._addresses(mention):
            if access.kind == "address":
                self._note_passed(address, access)
                continue
            if access.size <= 4 and access.location and access.location.type:
                self._usage.settled.add(access.instruction)
            for at, width in self._numbers(address, access.size):
                if access.kind == "write":
                    self._usage.written.setdefault(at, width)
                elif (source := self._read(at, width)) and access.size <= 4:
                    self._note_consumer(source, access.instruction, mention.facts)

    def _addresses(self, mention: _Mention) -> list[int]:
        value, location, memory = mention.access.address, mention.access.location, self._memory
        if isinstance(target := value.base.target, Struct):
            blocks = {each.span.start for each in memory.pointees.values() if each.type is target}
            starts = blocks | self._passed[target]
        else:
            # Only its name tells one pointer to numbers from another.
            starts = {
                block.span.start
                for at, block in memory.pointees.items()
                if mention.function == self._entry
                and str(memory.spot(at).path).rpartition(".")[2] == value.base.label
            }
        if target is not None:
            found = [start + value.offset for start in sorted(starts) if location]
        elif (address := global_address(value)) is not None and (location or not value.strides):
            found = [address] if 0 < address < memory.arguments else []
        else:
            found = []
        for place in location.places if location else ():
            array = place.type
            if location and isinstance(array, ArrayOf) and array.element.size in value.strides:
                step = array.element.size
                index = (location.offset - place.offset) // step
                others = range(array.count if array.count <= _LONGEST_ARRAY else 0)
                found = [each + (other - index) * step for each in found for other in others]
        return found

    def _numbers(self, address: int, size: int) -> Iterator[tuple[int, int]]:
        """The address and width of each number in a load, a store or a copy."""
        if size <= 4:
            yield address, size
            return
        end = address + min(size, 4 * _LONGEST_ARRAY)
        while address < end:
            kind = self._memory.spot(address).type
            width = kind.size if kind else 1 if address % 4 else 4
            yield address, width
            address += width

    def _read(self, address: int, width: int) -> Source | None:
        memory = self._memory
        if not isinstance(memory.spot(address).type, Pointer):
            return self._usage.source_at(address, width)
        is_variable = address >= len(self._image.data)
        # If the code sets a pointer before it follows it, no block is needed. A run will tell.
        if is_variable and address not in memory.pointers and address not in self._set_by_the_code:
            memory.point(address)
        return None

    def _note_passed(self, address: int, access: dataflow.Access) -> None:
        location = access.location
        for place in location.places if location else ():
            kind = place.type
            if location and place.offset != location.offset:
                continue
            if isinstance(kind, Struct):
                self._passed[kind].add(address)
            elif (
                isinstance(kind, ArrayOf)
                and isinstance(kind.element, Scalar)
                and kind.count <= _LONGEST_ARRAY
            ):
                for at, width in self._numbers(address, kind.size):
                    self._read(at, width)

    def _note_consumer(self, source: Source, producer: int, facts: dataflow.Facts) -> None:
        image, is_converted = self._image, False
        while use := facts.uses.get(producer):
            op, other = Op(image.ops[use.consumer]), use.other
            is_constant = other is not None and image.ops[other] == Op.CONST
            constant = image.operands[other or 0] & WORD_MASK if is_constant else None
            if is_converted:
                source.compared_by(op, constant)
            elif op not in _PASSES_A_WORD_ON and op not in LOAD_BYTES:
                source.consumed_by(image, use.consumer, constant)
            if op in (Op.LSH, Op.MULI) and _ends_in_address(image, use.consumer, facts):
                source.uses.add("index")
            if op not in (Op.CVIF, Op.SEX8, Op.SEX16):
                return
            producer, is_converted = use.consumer, True


def _ends_in_address(image: Image, producer: int, facts: dataflow.Facts) -> bool:
    while (use := facts.uses.get(producer)) and image.ops[use.consumer] == Op.ADD:
        producer = use.consumer
    return producer in facts.addresses


def traces_made(image: Image, entry: int, code: set[int]) -> dict[TraceKey, list[Place]]:
    """The traces that a function and its callees may make, each with the fields that are read."""
    traces: dict[TraceKey, list[Place]] = {}
    for function in call_tree(image, [entry]) if image.module == "game" else ():
        calls = [
            call
            for call in function.calls
            if call.target in (None, TRACE) and call.argument_count == TRACE_ARGUMENTS
            if call.index in code
        ]
        read = {offset for call in calls for offset in _bytes_read(image, function, call, calls)}
        fields = [each for each in leaves(RECORD) if each.offset in read]
        count = sum(_TURNS_OF_A_LOOP if _is_in_loop(function, call) else 1 for call in calls)
        traces |= {TraceKey(function.entry, number): fields for number in range(count)}
    return traces


def _is_in_loop(function: BytecodeFunction, call: CallSite) -> bool:
    return any(
        successor <= call.index < block.end
        for block in function.reachable
        for successor in block.successors
    )


def _result_pointer(image: Image, function: BytecodeFunction, call: CallSite) -> int:
    """The instruction that gives a call its first argument."""
    passing = (
        index
        for index in range(call.index, function.entry, -1)
        if image.ops[index] == Op.ARG and image.operands[index] == FIRST_ARGUMENT
    )
    return next(passing, call.index) - 1


def _bytes_read(
    image: Image, function: BytecodeFunction, call: CallSite, calls: list[CallSite]
) -> Iterator[int]:
    """Of a trace's result. That is nearly always a local, whose fields lcc addresses directly."""
    pointer = _result_pointer(image, function, call)
    if image.ops[pointer] != Op.LOCAL:
        yield from range(TRACE_BYTES)
        return
    passed_to_traces = {_result_pointer(image, function, each) for each in calls}
    for index in set(range(function.entry, function.end - 1)) - passed_to_traces:
        offset = image.operands[index] - image.operands[pointer]
        if image.ops[index] != Op.LOCAL or not 0 <= offset < TRACE_BYTES:
            continue
        if image.ops[index + 1] in LOAD_BYTES:
            yield offset
        elif offset == 0:
            yield from range(TRACE_BYTES)
        else:
            # The address of a member is taken, so all of that member may be read.
            sizes = (m.type.size for m in RECORD.members.values() if m.offset == offset)
            yield from range(offset, offset + next(sizes, 1))
