"""One IR function as an LLVM module that runs it on many rows.

    void rows(i64 count, ptr columns, ptr endings, ptr memory, ptr initial, ptr written, i64 budget)

`columns` has the address of an array for each parameter and then each result. Each row's ending
is `RETURNED`, `REDO`, or the number of the fault that stopped it. Every store is noted in
`written`, so that only those bytes of `memory` are put back from `initial` before the next row.
"""

from typing import NamedTuple

from samebits.codegen.operations import (
    HAS_X87,
    MODE_FUNCTIONS,
    Instructions,
    NeedsInterpreter,
    literal,
    needs_mode,
    type_name,
)
from samebits.ir.expressions import BadAddress, Const, Expr, Load, Operation, Space, Var, walk
from samebits.ir.modules import Function
from samebits.ir.statements import (
    Abort,
    Assign,
    Block,
    FaultIf,
    FaultKind,
    Return,
    Statement,
    Store,
    Test,
    inputs,
)
from samebits.ir.types import Type

RETURNED, REDO = 0, 1
MOST_NOTED_STORES = 4096
"""After more than these in one row, all of memory is put back."""
UNDONE_BYTES = 16
"""Put back for each store: more than the widest, and one vector move."""

_ROWS = """
define void @rows(i64 %count, ptr %columns, ptr %endings, ptr %memory, ptr %initial,
                  ptr %written, i64 %budget) {attributes} {{
start:
  %stores = alloca i64
  %x87 = alloca i16
  %sse = alloca i32
  {save_modes}
  br label %row
row:
  %number = phi i64 [0, %start], [%next, %restored]
  store i64 0, ptr %stores
  %ending = call i32 @one(i64 %number, ptr %columns, ptr %memory, ptr %written, ptr %stores,
                          i64 %budget, ptr %x87, ptr %sse) {attributes}
  %slot = getelementptr i32, ptr %endings, i64 %number
  store i32 %ending, ptr %slot
  %made = load i64, ptr %stores
  %are_many = icmp ugt i64 %made, {most_stores}
  br i1 %are_many, label %restore_all, label %restore
restore_all:
  call void @llvm.memcpy(ptr %memory, ptr %initial, i64 {size}, i1 false)
  br label %restored
restore:
  %undone = phi i64 [0, %row], [%more, %restore_one]
  %is_done = icmp eq i64 %undone, %made
  br i1 %is_done, label %restored, label %restore_one
restore_one:
  %note = getelementptr i64, ptr %written, i64 %undone
  %offset = load i64, ptr %note
  %to = getelementptr i8, ptr %memory, i64 %offset
  %from = getelementptr i8, ptr %initial, i64 %offset
  call void @llvm.memcpy(ptr %to, ptr %from, i64 {undone_bytes}, i1 false)
  %more = add i64 %undone, 1
  br label %restore
restored:
  %next = add i64 %number, 1
  %is_last = icmp eq i64 %next, %count
  br i1 %is_last, label %end, label %row
end:
  {restore_modes}
  ret void
}}
define internal i32 @one(i64 %row, ptr noalias %columns, ptr noalias %memory, ptr noalias %written,
    ptr noalias %stores, i64 %budget, ptr %x87, ptr %sse) alwaysinline {attributes} {{
{body}
}}
"""
_SAVE_MODES = """call void asm sideeffect "fnstcw $0", "=*m"(ptr elementtype(i16) %x87)
  call void @llvm.x86.sse.stmxcsr(ptr %sse)
  %old_x87 = load i16, ptr %x87
  %old_sse = load i32, ptr %sse"""
_RESTORE_MODES = """call void @set_x87(ptr %x87, i16 -1, i16 %old_x87) strictfp
  call void @set_sse(ptr %sse, i32 %old_sse) strictfp"""


class Lowered(NamedTuple):
    text: str
    faults: dict[int, Abort]
    """By the ending that stands for each."""


def lower(function: Function, space: Space, *, any_nan: bool = False) -> Lowered:
    """With `any_nan`, a row is not redone for the sake of a NaN's exact word."""
    blocks = function.blocks
    nodes = (n for b in blocks for s in b.statements for each in inputs(s) for n in walk(each))
    sets_modes = HAS_X87 and any(isinstance(n, Operation) and needs_mode(n) for n in nodes)
    body = _Body(function, space, blocks, sets_modes, any_nan)
    text = _ROWS.format(
        attributes="strictfp" if sets_modes else "",
        save_modes=_SAVE_MODES if sets_modes else "",
        restore_modes=_RESTORE_MODES if sets_modes else "",
        most_stores=MOST_NOTED_STORES,
        undone_bytes=UNDONE_BYTES,
        size=space.size + UNDONE_BYTES,
        body=body.text(),
    )
    return Lowered(text + (MODE_FUNCTIONS if sets_modes else ""), body.faults)


class _Body:
    def __init__(
        self, function: Function, space: Space, blocks: list[Block], sets_modes: bool, any_nan: bool
    ) -> None:
        self.faults: dict[int, Abort] = {}
        self._function, self._space, self._any_nan = function, space, any_nan
        self._rank = {block: number for number, block in enumerate(blocks)}
        self._code = Instructions(sets_modes)
        self._variables: dict[Var, str] = {}

    def text(self) -> str:
        code = self._code
        for number, parameter in enumerate(self._function.parameters):
            kind = type_name(parameter.type)
            self._assign(parameter, code.value(f"load {kind}, ptr {self._cell(number, kind)}"))
        code.lines.append("br label %b0")
        for block, number in self._rank.items():
            code.lines.append(f"b{number}:")
            try:
                self._block(block)
            except NeedsInterpreter:
                code.lines.append(f"ret i32 {REDO}")
        slots = [("%redo", "i1"), ("%spent", "i64")]
        slots += [(name, type_name(variable.type)) for variable, name in self._variables.items()]
        start = [f"{n} = alloca {kind}\nstore {kind} zeroinitializer, ptr {n}" for n, kind in slots]
        return "\n".join(["entry:", *start, *code.lines])

    def _cell(self, column: int, kind: str) -> str:
        code = self._code
        array = code.value(
            f"load ptr, ptr {code.value(f'getelementptr ptr, ptr %columns, i64 {column}')}"
        )
        return code.value(f"getelementptr {kind}, ptr {array}, i64 %row")

    def _slot(self, variable: Var) -> str:
        return self._variables.setdefault(variable, f"%v{len(self._variables)}")

    def _assign(self, variable: Var, value: str) -> None:
        self._code.lines.append(
            f"store {type_name(variable.type)} {value}, ptr {self._slot(variable)}"
        )

    def _end(self, ending: int) -> None:
        code = self._code
        redoes = "false" if self._any_nan else code.value("load i1, ptr %redo")
        chosen = code.value(f"select i1 {redoes}, i32 {REDO}, i32 {ending}")
        code.lines.append(f"ret i32 {chosen}")

    def _number(self, fault: Abort) -> int:
        self.faults[number := REDO + 1 + len(self.faults)] = fault
        return number

    def _end_if(self, condition: str, ending: int, *, is_final: bool = False) -> None:
        code, label = self._code, f"at{len(self._code.lines)}"
        code.lines += [f"br i1 {condition}, label %{label}.yes, label %{label}.no", f"{label}.yes:"]
        if is_final:
            code.lines.append(f"ret i32 {ending}")
        else:
            self._end(ending)
        code.lines.append(f"{label}.no:")

    def _block(self, block: Block) -> None:
        code, labels = self._code, [f"label %b{self._rank[each]}" for each in block.successors]
        if any(self._rank[each] <= self._rank[block] for each in block.successors):
            spent = code.value(f"add i64 {code.value('load i64, ptr %spent')}, 1")
            code.lines.append(f"store i64 {spent}, ptr %spent")
            overrun = self._number(Abort(FaultKind.BUDGET, "the budget is spent", block.start))
            self._end_if(code.value(f"icmp ugt i64 {spent}, %budget"), overrun, is_final=True)
        for statement in block.statements:
            if not isinstance(statement, Test):
                self._statement(statement)
            elif block.cases is None:
                code.lines.append(f"br i1 {self._expr(statement.value)}, {', '.join(labels)}")
            else:
                kind, value = type_name(statement.value.type), self._expr(statement.value)
                arms = zip(block.cases, labels, strict=False)
                cases = " ".join(
                    f"{kind} {word}, {label}" for words, label in arms for word in words
                )
                code.lines.append(f"switch {kind} {value}, {labels[-1]} [{cases}]")
        if len(labels) == 1:
            code.lines.append(f"br {labels[0]}")

    def _statement(self, statement: Statement) -> None:
        code = self._code
        match statement:
            case Assign(target, value):
                self._assign(target, self._expr(value))
            case Store(_, address, value):
                self._store(self._offset(address, value.type), self._expr(value), value.type)
            case FaultIf(condition, kind, reason, at):
                self._end_if(self._expr(condition), self._number(Abort(kind, reason, at)))
            case Abort():
                self._end(self._number(statement))
            case Return(results):
                for column, result in enumerate(results, len(self._function.parameters)):
                    name, word = type_name(result.type), self._expr(result)
                    code.lines.append(f"store {name} {word}, ptr {self._cell(column, name)}")
                self._end(RETURNED)
            case _:
                raise NeedsInterpreter

    def _offset(self, address: Expr, kind: Type) -> str:
        """Of an access that lies inside the space. Any other is left to the interpreter."""
        code, space = self._code, self._space
        if space.bad_address is BadAddress.WRAP or space.read_only or kind.size > space.size:
            raise NeedsInterpreter
        name = type_name(address.type)
        offset = code.value(f"sub {name} {self._expr(address)}, {space.base}")
        self._end_if(code.value(f"icmp ugt {name} {offset}, {space.size - kind.size}"), REDO)
        return offset if name == "i64" else code.value(f"zext {name} {offset} to i64")

    def _in_byte_order(self, word: str, kind: Type) -> str:
        is_swapped = self._space.byte_order == "big" and kind.size > 1
        name = f"i{kind.bits}"
        return self._code.value(f"call {name} @llvm.bswap({name} {word})") if is_swapped else word

    def _store(self, offset: str, value: str, kind: Type) -> None:
        code = self._code
        count = code.value("load i64, ptr %stores")
        position = code.value(f"urem i64 {count}, {MOST_NOTED_STORES}")
        note = code.value(f"getelementptr i64, ptr %written, i64 {position}")
        more = code.value(f"add i64 {count}, 1")
        word = self._in_byte_order(
            code.value(f"bitcast {type_name(kind)} {value} to i{kind.bits}"), kind
        )
        place = code.value(f"getelementptr i8, ptr %memory, i64 {offset}")
        code.lines += [f"store i64 {offset}, ptr {note}", f"store i64 {more}, ptr %stores"]
        code.lines.append(f"store i{kind.bits} {word}, ptr {place}, align 1")

    def _expr(self, expr: Expr) -> str:
        code = self._code
        match expr:
            case Const():
                return literal(expr)
            case Var():
                return code.value(f"load {type_name(expr.type)}, ptr {self._slot(expr)}")
            case Load(_, address, kind):
                place = code.value(
                    f"getelementptr i8, ptr %memory, i64 {self._offset(address, kind)}"
                )
                word = self._in_byte_order(
                    code.value(f"load i{kind.bits}, ptr {place}, align 1"), kind
                )
                return code.value(f"bitcast i{kind.bits} {word} to {type_name(kind)}")
            case Operation(_, operands):
                return code.operation(expr, list(map(self._expr, operands)))
        raise NeedsInterpreter
