"""The helpers that every compiled module carries. LLVM drops those that it does not use."""

from samebits.qvm.arithmetic import INVALID, QUIET, SIGN
from samebits.qvm.jit import traps
from samebits.qvm.jit.code import PARAMETERS, Area, Code
from samebits.qvm.jit.operations import FLOAT_INSTRUCTIONS
from samebits.qvm.jit.target import DEEPEST_CALL_STACK, PAGE_BITS, Request, Stop, Target
from samebits.qvm.jit.translation import RESULT
from samebits.qvm.opcodes import signed
from samebits.qvm.profiles import Profile

_COLD = "nounwind cold noinline"
_PURE = "nounwind willreturn memory(none)"

_NAN = f"""
define internal fastcc float @nan(float %x, float %y, i32 %invalid) {_PURE} cold noinline {{
  %first = bitcast float %x to i32
  %second = bitcast float %y to i32
  %is_first = fcmp uno float %x, 0.0
  %is_second = fcmp uno float %y, 0.0
  %other = select i1 %is_second, i32 %second, i32 %invalid
  %chosen = select i1 %is_first, i32 %first, i32 %other
  %quiet = or i32 %chosen, {QUIET}
  %exact = bitcast i32 %quiet to float
  ret float %exact
}}"""


def runtime(target: Target) -> list[str]:
    return [
        traps.DECLARATIONS,
        _NAN,
        *_careful_floats(target.profile),
        *_conversions(target.profile),
        *_stops(target),
        _mark_range(target),
        _block_copy(target),
        _python_trap(target),
        _call_pointer(target),
        _call_function(target),
        *traps.trap_functions(target),
    ]


def _careful_floats(profile: Profile) -> list[str]:
    """Float operations with the profile's NaNs."""
    preferred = "float %x, float %y" if profile.nan_payload == "first" else "float %y, float %x"
    functions = [
        f"""
define internal fastcc float @{op.name}(float %x, float %y) {_PURE} cold noinline {{
  %result = {instruction} float %x, %y
  %is_nan = fcmp uno float %result, 0.0
  %nan = call fastcc float @nan({preferred}, i32 {signed(INVALID)})
  %exact = select i1 %is_nan, float %nan, float %result
  ret float %exact
}}"""
        for op, instruction in FLOAT_INSTRUCTIONS.items()
    ]
    negate = (
        "%exact = call fastcc float @SUBF(float 0.0, float %x)"
        if profile.negate == "subtract"
        else f"""%a = bitcast float %x to i32
  %is_nan = fcmp uno float %x, 0.0
  %bit = select i1 %is_nan, i32 {QUIET if profile.negate == "flip-and-quiet" else 0}, i32 0
  %quiet = or i32 %a, %bit
  %flipped = xor i32 %quiet, {signed(SIGN)}
  %exact = bitcast i32 %flipped to float"""
    )
    header = f"define internal fastcc float @NEGF(float %x) {_PURE} cold noinline"
    return [*functions, f"{header} {{\n{negate}\nret float %exact\n}}"]


def _conversions(profile: Profile) -> list[str]:
    """Out of range, x86 gives the lowest integer, and LLVM gives no result at all."""
    functions = [
        f"""
define internal i{width} @to_i{width}(float %x) {_PURE} alwaysinline {{
  %size = call float @llvm.fabs.f32(float %x)
  %fits = fcmp olt float %size, {2 ** (width - 1)}.0
  %whole = fptosi float %x to i{width}
  %exact = select i1 %fits, i{width} %whole, i{width} {-(2 ** (width - 1))}
  ret i{width} %exact
}}"""
        for width in (32, 64)
    ]
    convert = (
        "%word = call i32 @to_i32(float %x)"
        if profile.float_to_int == "int32"
        else "%whole = call i64 @to_i64(float %x)\n%word = trunc i64 %whole to i32"
    )
    header = f"define internal i32 @CVFI(float %x) {_PURE} alwaysinline"
    return [*functions, f"{header} {{\n{convert}\nret i32 %word\n}}"]


def _procedure(target: Target, name: str, parameters: str, attributes: str = _COLD) -> Code:
    header = f"internal fastcc void @{name}(ptr %context, {parameters}) {attributes}"
    return Code(target, header, "ret void")


def _stops(target: Target) -> list[str]:
    """Record why and where a run stopped, and then each function that the stop leaves."""
    stop = _procedure(target, "stop", "i64 %reason, i64 %instruction, i32 %value")
    stop.set("stop", "%reason")
    stop.set("stop_instruction", "%instruction")
    stop.set("stop_value", stop.wide("%value"))

    locate = _procedure(target, "locate", "i64 %instruction")
    with locate.when(locate.value(f"icmp slt i64 {locate.get('stop_instruction')}, 0")):
        locate.set("stop_instruction", "%instruction")

    unwind = _procedure(target, "unwind", "i32 %entry")
    count = unwind.get("unwound")
    with unwind.when(unwind.value(f"icmp ult i64 {count}, {DEEPEST_CALL_STACK}")):
        place = unwind.offset(unwind.field("call_stack"), unwind.value(f"mul i64 {count}, 4"))
        unwind.store("i32", "%entry", place, Area.CONTEXT)
        unwind.set("unwound", unwind.value(f"add i64 {count}, 1"))

    for code in (stop, locate, unwind):
        code.emit("ret void")
    return [stop.text(), locate.text(), unwind.text()]


def _mark_range(target: Target) -> str:
    code = _procedure(target, "mark_range", "i64 %address, i64 %length", "nounwind")
    first = code.value(f"and i64 %address, {-(1 << PAGE_BITS)}")
    with code.count(first, code.value("add i64 %address, %length"), 1 << PAGE_BITS) as address:
        code.mark(address)
    code.emit("ret void")
    return code.text()


def _block_copy(target: Target) -> str:
    """Any copy, by the profile's rules. It gives -1 after a stop."""
    parameters = "ptr %context, ptr %memory, i32 %to, i32 %from, i64 %wanted"
    code = Code(target, f"internal fastcc i64 @BLOCK_COPY({parameters}) nounwind")
    if target.profile.copy_bounds == "fault":
        highest = code.wide(code.value("call i32 @llvm.umax.i32(i32 %to, i32 %from)"))
        end = code.value(f"add i64 {highest}, %wanted")
        code.stop_if(code.value(f"icmp uge i64 {end}, {target.size}"), Stop.COPY_AT_TOP)
    to, origin = code.masked("%to"), code.masked("%from")
    highest = code.value(f"call i64 @llvm.umax.i64(i64 {to}, i64 {origin})")
    room = code.value(f"sub i64 {target.size}, {highest}")
    length = code.value(f"call i64 @llvm.umin.i64(i64 %wanted, i64 {room})")
    code.fill(to, length)
    destination, source = code.offset("%memory", to), code.offset("%memory", origin)
    if target.profile.copy_unit == "words":
        with code.count(0, code.value(f"sub i64 {length}, 3"), 4) as at:
            code.move(code.offset(destination, at), code.offset(source, at), 4)
    else:
        code.move(destination, source, length)
    code.emit("ret i64 0")
    return code.text()


def _python_trap(target: Target) -> str:
    code = Code(target, f"internal fastcc i64 @python_trap({PARAMETERS}, i64 %number) nounwind")
    code.emit(f"ret i64 {traps.ask_python(code, Request.TRAP, '%number')}")
    return code.text()


def _caller(target: Target, name: str) -> Code:
    parameters = f"{PARAMETERS}, i64 %left, i32 %callee"
    header = f"internal fastcc {RESULT} @{name}({parameters}) nounwind noinline"
    return Code(target, header, f"ret {RESULT} {{i32 0, i1 0, i64 -1}}")


def _give(code: Code, word: str, left: str) -> None:
    narrow = code.value(f"trunc i64 {word} to i32")
    result = code.value(f"insertvalue {RESULT} zeroinitializer, i32 {narrow}, 0")
    code.leave(f"ret {RESULT} {code.value(f'insertvalue {RESULT} {result}, i64 {left}, 2')}")


def _call_pointer(target: Target) -> str:
    """Call a trap or a function, by a number that is only known at run time."""
    code = _caller(target, "call_pointer")

    def serve(call: str) -> None:
        word = code.value(f"call fastcc i64 {call}")
        code.fail_if_negative(word)
        _give(code, word, "%left")

    number = code.wide(code.value("xor i32 %callee, -1"))
    for native in sorted(traps.native_numbers(target)):
        with code.when(code.value(f"icmp eq i64 {number}, {native}")):
            serve(f"@trap{native}({PARAMETERS})")
    with code.when(code.value("icmp slt i32 %callee, 0")):
        serve(f"@python_trap({PARAMETERS}, i64 {number})")
    call = f"call fastcc {RESULT} @call_function({PARAMETERS}, i64 %left, i32 %callee)"
    code.emit(f"ret {RESULT} {code.value(call)}")
    return code.text()


def _call_function(target: Target) -> str:
    """Call a function of another module. One that is not yet compiled is compiled now."""
    code = _caller(target, "call_function")
    outside = code.value(f"icmp uge i32 %callee, {len(target.image.ops)}")
    code.stop_if(outside, Stop.BAD_CALL, "%callee")
    index = code.wide("%callee")
    slot = code.offset(code.get("entries", "ptr"), code.value(f"mul i64 {index}, 8"))
    # Another thread may be filling the slot.
    read_slot = f"load atomic ptr, ptr {slot} acquire, align 8"
    with code.when(code.value(f"icmp eq ptr {code.value(read_slot)}, null"), rare=True):
        status = traps.ask_python(code, Request.COMPILE, index)
        code.fail_if_negative(status)
    left = code.value(f"call i64 {code.value(read_slot)}({PARAMETERS}, i64 %left)")
    _give(code, code.get("result"), left)
    code.emit("unreachable")
    return code.text()
