"""A map as the game's collision traps, for compiled code and for the interpreter."""

from samebits.bsp.maps import Map, contents_function, trace_function
from samebits.qvm.image import Image
from samebits.qvm.jit.target import NativeTrap, Parameter
from samebits.qvm.machine import StandIn, SuppliedCall
from samebits.qvm.trap_signatures import SIGNATURES
from samebits.qvm.trap_tables import trap_number, trap_numbers
from samebits.support.errors import BadInput


def _parameters(trap: str) -> tuple[Parameter, ...]:
    """All but the entity to skip, since there are no entities."""
    signature = enumerate(SIGNATURES[trap])
    return tuple(Parameter.of(at, each) for at, each in signature if each.name != "skip")


def _numbers(image: Image) -> tuple[int, int]:
    if image.module != "game":
        raise BadInput(f"{image.name} is a {image.module} module; a map needs the game's qagame")
    numbers = trap_numbers(image.module)
    return numbers["Trace"], numbers["PointContents"]


def native_traps(image: Image, level: Map) -> dict[int, NativeTrap]:
    """By trap number. They are valid while `level` lives."""
    trace, contents = _numbers(image)
    return {
        trace: NativeTrap(trace_function(), level.world_address(), _parameters("Trace")),
        contents: NativeTrap(
            contents_function(), level.world_address(), _parameters("PointContents")
        ),
    }


def stand_ins(image: Image, level: Map) -> dict[int, StandIn]:
    """By call target."""

    def vectors(call: SuppliedCall, addresses: tuple[int, ...]) -> list[list[float]]:
        mask = call.machine.memory.mask
        return [call.machine.read(at & mask, count=3) if at else [0.0] * 3 for at in addresses]

    def trace(call: SuppliedCall) -> None:
        result, *pointers, _, mask = call.machine.interpreter.call_arguments(7)
        start, mins, maxs, end = vectors(call, tuple(pointers))
        words = level.trace_words(start, end, mins=mins, maxs=maxs, mask=mask)
        call.machine.write(result & call.machine.memory.mask, words.tobytes())

    def contents(call: SuppliedCall) -> int:
        return level.contents(*vectors(call, call.machine.interpreter.call_arguments(1)))

    return dict(zip(map(trap_number, _numbers(image)), (trace, contents), strict=True))
