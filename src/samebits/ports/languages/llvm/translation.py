"""From LLVM's functions to ours.

Each of the user's functions becomes one of ours, with an assignment for each instruction that
computes a number, at the instruction's place. A library's function, such as `std::min` or a Rust
iterator's `next`, is inlined where it is called, and all of it takes the place of that call. So
every place is in a file of the user's.
"""

from collections.abc import Collection, Sequence
from dataclasses import dataclass
from pathlib import Path

from samebits.bits.softfloat import Unit
from samebits.ir import build
from samebits.ir.expressions import Const, Expr, Span, Var
from samebits.ir.modules import Function
from samebits.ir.operators import Operator as Op
from samebits.ir.statements import Abort, Block, Call, Copy, FaultKind, Return, Test
from samebits.ir.types import BOOL, I64
from samebits.ports.languages.llvm import types
from samebits.ports.languages.llvm.arithmetic import LOOSE_FLAGS
from samebits.ports.languages.llvm.emitter import UNSET, Emitter, Words
from samebits.ports.languages.llvm.externals import FAILURES, THROWS, WITHOUT_EFFECT, MemoryCalls
from samebits.ports.languages.llvm.instructions import Global, Instruction, Local, Operand
from samebits.ports.languages.llvm.library import Library, is_built_in
from samebits.ports.languages.llvm.memory import StaticImage
from samebits.ports.languages.llvm.promotion import Promotion, Slot
from samebits.ports.languages.llvm.units import Definition, Linked, plain_name
from samebits.ports.languages.llvm.values import computed
from samebits.symbolic.terms import Unmodelled

_DEEPEST_INLINING = 40
"""Chains of Rust iterators nest about half as deep. Each level is several of Python's calls."""
_OUR_PREFIX = "samebits_"


@dataclass(frozen=True)
class Setting:
    """What holds for the whole program."""

    user_files: Collection[Path]
    unit: Unit
    is_rust: bool
    is_checked: bool
    """Whether the source can have undefined behaviour."""
    is_optimised: bool
    """Whether the real build is. The text that is translated never is."""
    has_state: bool
    changing: Collection[str]
    recursive: Collection[str]
    catches: bool


class Translator:
    def __init__(self, linked: Linked, setting: Setting) -> None:
        self.linked, self.setting = linked, setting
        self.addresses: dict[str, int] = {}
        image = StaticImage(
            linked,
            is_checked=setting.is_checked,
            changing=setting.changing,
            function_address=self.address_of,
        )
        self.out = Emitter(
            image, setting.unit, tracks_unset=not setting.is_rust, has_state=setting.has_state
        )
        self.library = Library(self.out, linked.functions, is_optimised=setting.is_optimised)
        self.memory_calls = MemoryCalls(self.out, self.library)
        self._promotions: dict[Definition, Promotion] = {}

    def address_of(self, symbol: str) -> int:
        """Even, since C++ marks a virtual member with the lowest bit. 0 is the entry's."""
        return self.addresses.setdefault(symbol, 2 * len(self.addresses) + 2)

    def promotion(self, definition: Definition) -> Promotion:
        if definition not in self._promotions:
            self._promotions[definition] = Promotion(definition)
        return self._promotions[definition]

    def start_of(self, definition: Definition) -> Span | None:
        """None for a function that is not the user's."""
        node = definition.subprogram
        if (
            not node
            or node.file not in self.setting.user_files
            or definition.name.startswith(_OUR_PREFIX)
        ):
            return None
        return Span(str(node.file), node.number("line"), 1)

    def functions(self) -> dict[int, Function]:
        """Translate all that have been given an address, and those that they call."""
        done, functions = 0, {}
        while done < len(self.addresses):
            for symbol, address in list(self.addresses.items())[done:]:
                done += 1
                if definition := self.linked.functions.get(symbol):
                    functions[address] = self._function(definition, address)
        return functions

    def _function(self, definition: Definition, address: int) -> Function:
        out = self.out
        out.block, out.at = (entry := out.new_block()), self.start_of(definition)
        formals = [out.fresh(each.type, each.name[1:]) for each in definition.formals]
        results = tuple(out.layout(definition.result))
        if (values := _Body(self, definition, ()).inlined(formals)) is not None:
            out.add(Return(values))
        parameters = tuple(word for formal in formals for word in formal)
        return Function(definition.name, address, parameters, results, entry)

    def call(
        self,
        definition: Definition,
        arguments: Sequence[Words],
        around: tuple[Definition, ...] = (),
    ) -> Words | None:
        """What it returns, or None if it never does. `around` has the functions being inlined."""
        out = self.out
        expected = [out.layout(each.type) for each in definition.formals]
        if expected != [[word.type for word in each] for each in arguments]:
            raise Unmodelled(
                f"{definition.name} is called with other types than it is defined with"
            )
        if definition.symbol in self.linked.overridable:
            raise Unmodelled(f"{definition.name} is weak, so the linker may take another")
        if is_built_in(definition):
            raise Unmodelled(f"the compiler may use its own {definition.name} in place of this one")
        if self.start_of(definition) or definition in around or len(around) > _DEEPEST_INLINING:
            results = out.fresh(definition.result)
            flat = tuple(word for each in arguments for word in each)
            out.add(Call(results, Const(self.address_of(definition.symbol), I64), flat))
            return results
        return _Body(self, definition, around).inlined(arguments)


def _is_ordinary(kind: types.LlvmType) -> bool:
    """Not a vector, nor an integer kept in a wider type, which the library would misread."""
    is_odd = isinstance(kind, types.Integer) and kind.bits not in (1, 8, 16, 32, 64, 128)
    return not is_odd and not isinstance(kind, types.Array)


class _Body:
    """One translation of one function's blocks, into the function that is being written."""

    def __init__(
        self, translator: Translator, definition: Definition, around: tuple[Definition, ...]
    ) -> None:
        self._translator, self._definition, self._out = translator, definition, translator.out
        self._around = (*around, definition)
        self._promotion = translator.promotion(definition)
        self._is_users = translator.start_of(definition) is not None
        self._values: dict[str, Words] = {}
        self._makers = {each.result: each for each in definition.instructions}
        self._slots: dict[Slot, Words] = {}
        self._variables: dict[Slot | Instruction, tuple[Var, ...]] = {}
        """Those of a slot, or those that hold the next value of a phi."""
        self._is_set = {slot: Var(BOOL) for slot in self._promotion.unsure if slot}
        self._resets: list[Copy] = []
        self._blocks: dict[str, Block] = {}
        self._pending: list[str] = []
        self._returns: list[tuple[Block, Span | None, Words]] = []

    def inlined(self, arguments: Sequence[Words]) -> Words | None:
        out = self._out
        for formal, value in zip(self._definition.formals, arguments, strict=True):
            self._values[formal.name] = value
            if formal.copied:
                self._values[formal.name] = copy = self._local(formal.copied)
                out.copy(copy, value, Const(types.size_of(formal.copied), I64))
        if out.is_checked:
            out.assign(list(self._is_set.values()), (build.FALSE,) * len(self._is_set))
        self._run(next(iter(self._definition.blocks)))
        while self._pending:
            out.block = self._blocks[label := self._pending.pop(0)]
            self._run(label)
        return self._ending()

    def _ending(self) -> Words | None:
        out = self._out
        if not self._returns:
            return None
        out.block, out.at, values = self._returns[0]
        if len(self._returns) > 1:
            values, end = (results := out.fresh(self._definition.result)), out.new_block()
            for out.block, out.at, each in self._returns:
                out.assign(results, each)
                out.block.successors = [end]
            out.block = end
        for reset in self._resets:
            out.add(reset)
        return values

    def _run(self, label: str) -> None:
        out, instructions = self._out, self._definition.blocks[label]
        try:
            for at, instruction in enumerate(instructions):
                if self._is_users:
                    out.at = self._span(instruction) or out.at
                if instruction.flags & LOOSE_FLAGS:
                    raise Unmodelled(
                        "the compiler may rewrite this arithmetic, which is not modelled"
                    )
                if instruction.has_no_value and not self._translator.setting.is_rust:
                    reason = "a constant expression overflows, or does not fit its type"
                    return out.add(Abort(FaultKind.UNDEFINED, reason))
                if instruction.opcode in ("br", "switch", "ret", "unreachable"):
                    return self._leave(label, instruction)
                if instruction.opcode == "call":
                    following = (
                        self._definition.blocks[instruction.labels[0]]
                        if instruction.labels
                        else instructions[at + 1 :]
                    )
                    words = self._call(instruction, is_last=following[0].opcode == "unreachable")
                else:
                    words = self._result(instruction)
                if words is None:
                    return
                if instruction.result:
                    self._values[instruction.result] = words
            out.block.successors = [self._edge(label, instructions[-1].labels[0])]
        except Unmodelled as error:
            out.add(Abort(FaultKind.UNTRANSLATED, error.what))

    def _span(self, instruction: Instruction) -> Span | None:
        for file, line, column in self._definition.unit.debug.places(instruction.location):
            if line and file in self._translator.setting.user_files:
                return Span(str(file), line, max(column, 1))
        return None

    def _value(self, operand: Operand) -> Words:
        out, value = self._out, operand.value
        match value:
            case Local(name):
                return self._values[name]
            case Global(name):
                return out.pointer(out.image.symbol(name))
            case int():
                kinds = enumerate(out.layout(operand.type))
                return tuple(
                    Const(value >> 64 * at & kind.mask, kind, out.at) for at, kind in kinds
                )
            case bytes():
                raise Unmodelled("a string as a value is not modelled")
            case tuple():
                return tuple(word for item in value for word in self._value(item))
        return self._computed(value)

    def _kept(self, words: Words, kind: types.LlvmType) -> Words:
        """In the user's code each number gets an assignment, even if it is a constant."""
        is_shown = self._is_users and kind != types.POINTER
        return tuple(map(self._out.copied if is_shown else self._out.named, words))

    def _computed(self, instruction: Instruction) -> Words:
        values = list(map(self._value, instruction.operands))
        if self._is_users:
            self._check_addresses(instruction)
        words = computed(self._out, self._translator.library, instruction, values)
        return self._kept(words, instruction.type)

    def _check_addresses(self, instruction: Instruction) -> None:
        """The model's addresses are not the real ones. Only distances within an object are."""
        if instruction.opcode == "ptrtoint":
            users = self._definition.users_of(instruction)
            # rustc tests that a raw pointer is aligned and not null, before it is followed.
            checks = ("and", "icmp") if self._translator.setting.is_rust else ()
            if not users or not all(e.opcode in checks or self._subtracted(e) for e in users):
                raise Unmodelled("an address as a number is not modelled")
        elif self._out.is_checked and (pointers := self._subtracted(instruction)):
            starts = [self._value(each)[1] for each in pointers]
            self._out.undefined_if(build.apply(Op.NE, *starts), "a distance between two objects")

    def _subtracted(self, instruction: Instruction) -> list[Operand]:
        names = (each.value.name for each in instruction.operands if isinstance(each.value, Local))
        makers = filter(None, map(self._makers.get, names if instruction.opcode == "sub" else ()))
        pointers = [each.operands[0] for each in makers if each.opcode == "ptrtoint"]
        return pointers if len(pointers) == 2 else []

    def _local(self, kind: types.LlvmType) -> Words:
        if any(each.symbol in self._translator.setting.recursive for each in self._around):
            raise Unmodelled(
                "a recursive function with arrays or pointers to locals is not modelled"
            )
        pointer, reset = self._out.local(kind)
        self._resets += filter(None, [reset])
        return pointer

    def _variables_of(self, owner: Slot | Instruction, kind: types.LlvmType) -> tuple[Var, ...]:
        if owner not in self._variables:
            name = owner.local[1:].removesuffix(".addr") if isinstance(owner, Slot) else ""
            self._variables[owner] = self._out.fresh(kind, name)
        return self._variables[owner]

    def _result(self, instruction: Instruction) -> Words:
        out, operands = self._out, instruction.operands
        if instruction.result in self._promotion.slots:
            return ()
        slot = self._promotion.slot_of(operands[-1]) if operands else None
        match instruction.opcode:
            case "alloca" if operands:
                raise Unmodelled("an array whose length varies is not modelled")
            case "alloca":
                return self._local(instruction.subject)
            case "load" if slot:
                return self._read(instruction, slot)
            case "load":
                return out.load(
                    self._value(operands[0]), instruction.type, self._unset_kind(operands[0])
                )
            case "store" if slot:
                self._write(slot, operands[0])
            case "store":
                out.store(self._value(operands[1]), instruction.type, self._value(operands[0]))
            case "phi":
                return tuple(map(out.copied, self._variables_of(instruction, instruction.type)))
            case _:
                return self._computed(instruction)
        return ()

    def _unset_kind(self, address: Operand) -> FaultKind:
        """Passing a structure, or setting a bit field, reads unset members without any harm."""
        maker = self._makers.get(address.value.name) if isinstance(address.value, Local) else None
        subject = maker.subject if maker else None
        is_whole = maker is not None and (
            maker.opcode == "bitcast"
            or (
                isinstance(subject, types.Struct)
                and subject.members
                and (maker.opcode == "alloca" or not subject.is_named)
            )
        )
        return FaultKind.UNTRANSLATED if is_whole else FaultKind.UNDEFINED

    def _read(self, load: Instruction, slot: Slot) -> Words:
        out = self._out
        if slot in self._slots:
            return self._slots[slot]
        if load in self._promotion.unsure_loads and not self._translator.setting.is_rust:
            is_unset = build.apply(Op.NOT, self._is_set[slot])
            kind = self._unset_kind(load.operands[0])
            out.fault_if(is_unset, kind, UNSET[kind])
        return tuple(map(out.copied, self._variables_of(slot, load.type)))

    def _write(self, slot: Slot, operand: Operand) -> None:
        out, is_shown = self._out, self._is_users and operand.type != types.POINTER
        if slot not in self._promotion.loaded:
            return
        if slot in self._promotion.set_once and not is_shown:
            self._slots[slot] = self._value(operand)
            return
        out.assign(self._variables_of(slot, operand.type), self._value(operand))
        if slot in self._is_set and out.is_checked:
            out.assign([self._is_set[slot]], (build.TRUE,))

    def _call(self, call: Instruction, *, is_last: bool) -> Words | None:
        out, translator, name = self._out, self._translator, call.callee
        definition = translator.linked.functions.get(name or "")
        if name and not definition:
            if (failure := self._failure(name, is_last)) is not None:
                out.add(failure)
                return None
            if WITHOUT_EFFECT.fullmatch(name) and not self._definition.users_of(call):
                return ()
        arguments = list(map(self._value, call.operands[1:]))
        flat: list[Expr] = [word for each in arguments for word in each]
        if definition:
            if out.layout(definition.result) != out.layout(call.type):
                raise Unmodelled(f"{definition.name} is declared with another type than it has")
            words = translator.call(definition, arguments, self._around)
            return (
                words
                if words is None or translator.start_of(definition)
                else self._kept(words, call.type)
            )
        if name is None:
            out.add(
                Call(results := out.fresh(call.type), self._value(call.operands[0])[0], tuple(flat))
            )
            return results
        if (words := translator.memory_calls.call(name, arguments)) is not None:
            return words
        if translator.setting.is_rust and name in ("cbrt", "cbrtf"):
            raise Unmodelled("Rust may link a cbrt of its own, which is not modelled")
        if not all(map(_is_ordinary, [call.type, *(each.type for each in call.operands)])):
            raise Unmodelled(f"{name} is not modelled")
        return self._kept(
            translator.library.call(plain_name(name), flat, out.layout(call.type)), call.type
        )

    def _failure(self, name: str, is_last: bool) -> Abort | None:
        setting = self._translator.setting
        if THROWS.fullmatch(name):
            if setting.catches:
                raise Unmodelled("an exception that may be caught is not modelled")
            return Abort(FaultKind.EXCEPTION, "an exception is thrown")
        if setting.is_rust and is_last:
            return Abort(FaultKind.EXCEPTION, "a panic")
        return Abort(FaultKind.EXCEPTION, f"a call of {name}") if FAILURES.fullmatch(name) else None

    def _edge(self, source: str, target: str) -> Block:
        for phi in self._definition.blocks[target]:
            if phi.opcode == "phi":
                value = self._value(phi.operands[phi.labels.index(source)])
                self._out.assign(self._variables_of(phi, phi.type), value)
        if target not in self._blocks:
            self._blocks[target] = self._out.new_block()
            self._pending.append(target)
        return self._blocks[target]

    def _leave(self, label: str, instruction: Instruction) -> None:
        out, labels = self._out, instruction.labels
        values = list(map(self._value, instruction.operands))
        if instruction.opcode == "ret":
            self._returns.append((out.block, out.at, values[0] if values else ()))
            return
        if instruction.opcode == "unreachable":
            out.add(Abort(FaultKind.UNDEFINED, "a place that the compiler takes to be unreachable"))
            return
        if values and len(values[0]) > 1:
            raise Unmodelled("a switch on a 128-bit integer is not modelled")
        tested = values[0][0] if values else None
        cases = [each.word for (each,) in values[1:] if isinstance(each, Const)]
        if instruction.opcode == "br":
            cases = [1]
        if isinstance(tested, Const):
            labels, tested = (
                [labels[cases.index(tested.word) if tested.word in cases else -1]],
                None,
            )
        out.block.successors = [self._edge(label, each) for each in labels]
        if tested is not None and instruction.opcode == "br":
            out.add(Test(tested))
        elif tested is not None:
            out.add(Test(out.resize(tested, I64) if tested.type is BOOL else tested))
            out.block.cases = [(word,) for word in cases]
