"""Fitting Quake 3's structure layouts to a mod, which may have moved their fields.

The movement code is known by its calls of `pm->trace`, a function pointer with seven arguments, and
`pm` is the global that such functions load most. The arguments of those calls show where the mod
keeps `mins`, `maxs` and the other fields that they pass. These are anchors. A field between two
anchors that moved by the same distance moved with them. Between two that did not, something was
added or removed at a place that we cannot tell, so the field is left without a name. `pml` is what
the function that sets `pm` clears, and its anchors are its ground trace and its end.
"""

from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping
from dataclasses import replace
from pathlib import Path

from samebits.decompile.layouts import Member, Pointer, Struct
from samebits.qvm import flow
from samebits.qvm.analysis import dataflow
from samebits.qvm.analysis.names import GlobalName, Names
from samebits.qvm.analysis.names_toml import read_names_toml
from samebits.qvm.image import Image
from samebits.qvm.opcodes import FIRST_ARGUMENT, Op
from samebits.support.errors import BadInput
from samebits.support.terminal import note

NAME = "quake3"
"""What `--names` takes in place of a file."""
LAYOUTS = Path(__file__).with_name("quake3.names.toml")

_TRACE_ARGUMENTS, _CONTENTS_ARGUMENTS = 7, 2
_PASSED = {1: "ps.origin", 2: "pm.mins", 3: "pm.maxs", 5: "ps.client_number", 6: "pm.trace_mask"}
"""By position, what most calls of `pm->trace` pass."""
_LARGEST_STRUCTURE = 4096
"""Several times any pmove_t that we have seen. An offset beyond it is no field."""


def quake3_names(image: Image) -> Names:
    structs = dict(read_names_toml(LAYOUTS).names.structs)
    functions = flow.functions(image)
    tracing = [f for f in functions if _pointer_calls(f, _TRACE_ARGUMENTS)]
    loads = Counter(address for f in tracing for address in _globals_loaded(image, f))
    if not loads:
        raise _no_match(image, "no function calls a trace through a pointer")
    pm = loads.most_common(1)[0][0]
    users = [f for f in functions if pm in image.operands[f.entry : f.end]]
    found = _anchors(image, users, pm)
    state, move = structs["playerState_t"], structs["pmove_t"]
    for name in ("origin", "client_number"):
        # The engine shares this structure, so no mod can move its fields.
        if found.get(f"ps.{name}") != state.members[name].offset:
            raise _no_match(image, f"its traces are not given {name} where playerState_t has it")
    anchors = {name[3:]: offset for name, offset in found.items() if name.startswith("pm.")}
    _fit(move, {"ps": 0, **anchors}, size=None)
    globals_ = {pm: GlobalName("pm", pm, Pointer(move))}
    if cleared := _cleared(image, users, pm):
        _fit(structs["pml_t"], {"forward": 0, **_ground(image, users, cleared)}, len(cleared))
        globals_[cleared.start] = GlobalName("pml", cleared.start, structs["pml_t"])
    return Names(globals=globals_, structs=structs)


def _no_match(image: Image, reason: str) -> BadInput:
    return BadInput(
        f"Quake 3's layouts do not fit {image.name}: {reason}",
        hint="They need the movement code, which a qagame or a cgame has.",
    )


def _pointer_calls(function: flow.BytecodeFunction, count: int) -> list[int]:
    return [c.index for c in function.calls if c.target is None and c.argument_count == count]


def _globals_loaded(image: Image, function: flow.BytecodeFunction) -> Iterator[int]:
    for index in range(function.entry, function.end - 1):
        if image.ops[index] == Op.CONST and image.ops[index + 1] == Op.LOAD4:
            yield image.operands[index]


def _anchors(image: Image, users: list[flow.BytecodeFunction], pm: int) -> dict[str, int]:
    """The offset that most uses agree on, for each field such as `pm.mins` that has a known use."""
    state, move = Struct("ps", _LARGEST_STRUCTURE), Struct("pm", _LARGEST_STRUCTURE)
    move.members["ps"] = Member("ps", 0, Pointer(state))
    blank = Names(globals={pm: GlobalName("pm", pm, Pointer(move))})
    votes: dict[str, Counter[int]] = defaultdict(Counter)

    def vote(name: str, access: dataflow.Access | None, back: int = 0) -> None:
        target = access and access.address.base.target
        is_its_own = isinstance(target, Struct) and name.startswith(target.name)
        if access and is_its_own and 0 <= access.address.offset - back < _LARGEST_STRUCTURE:
            votes[name][access.address.offset - back] += 1

    for function in users:
        accesses = dataflow.trace(image, function, blank).accesses
        for call in _pointer_calls(function, _CONTENTS_ARGUMENTS):
            vote("pm.point_contents", accesses.get((call - 1, "read")))
        for call in _pointer_calls(function, _TRACE_ARGUMENTS):
            vote("pm.trace", accesses.get((call - 1, "read")))
            for position, at in _arguments(image, call).items():
                if name := _PASSED.get(position):
                    vote(name, accesses.get((at, "address")) or accesses.get((at - 1, "read")))
        for access in accesses.values():
            if access.kind == "write" and access.address.strides == {4}:
                # The only array that the code fills by index, which its count comes just before.
                vote("pm.touches", access)
                vote("pm.touch_count", access, back=4)
    return {name: counts.most_common(1)[0][0] for name, counts in votes.items()}


def _arguments(image: Image, call: int) -> dict[int, int]:
    """By position, the ARG instruction that passes each argument of a call."""
    found, index = dict[int, int](), call
    while len(found) < image.argument_count(call) and (index := index - 1) >= 0:
        if image.ops[index] == Op.ARG:
            found.setdefault((image.operands[index] - FIRST_ARGUMENT) // 4, index)
    return found


def _cleared(image: Image, users: list[flow.BytecodeFunction], pm: int) -> range | None:
    """The largest global that the function which sets `pm` passes to memset, with a zero."""
    spans = []
    for function in users:
        accesses = dataflow.trace(image, function, Names()).accesses.values()
        sets_pm = any(each.kind == "write" and each.address.constant == pm for each in accesses)
        for call in function.calls if sets_pm else ():
            passed = [at - 1 for _, at in sorted(_arguments(image, call.index).items())]
            match [image.operands[at] if image.ops[at] == Op.CONST else None for at in passed]:
                case [int(start), 0, int(size)] if 0 < start <= image.memory_size() - size:
                    spans.append(range(start, start + min(size, _LARGEST_STRUCTURE)))
    return max(spans, key=len, default=None) or None


def _ground(image: Image, users: list[flow.BytecodeFunction], pml: range) -> dict[str, int]:
    """The ground trace is the one thing of its size that is copied into `pml`."""
    size = read_names_toml(LAYOUTS).names.struct_named("trace_t").size
    for function in users:
        for access in dataflow.trace(image, function, Names()).accesses.values():
            if (access.kind, access.size) == ("write", size) and access.address.constant in pml:
                return {"ground": access.address.offset - pml.start}
    return {}


def _fit(struct: Struct, anchors: Mapping[str, int], size: int | None) -> None:
    """Move its members by the anchors, and drop those whose place is in doubt."""
    shifts = [
        (m.offset, anchors[m.name] - m.offset) for m in struct.members.values() if m.name in anchors
    ]
    if size is not None:
        shifts.append((struct.size, size - struct.size))
    members, moved, dropped, end = list(struct.members.values()), [], [], 0
    struct.members.clear()
    for member in members:
        before = [shift for offset, shift in shifts if offset <= member.offset][-1]
        after = next((shift for offset, shift in shifts if offset >= member.offset), None)
        offset = member.offset + before
        if (
            before != after
            or offset < end
            or offset + member.type.size > (size or _LARGEST_STRUCTURE)
        ):
            dropped.append(member.name)
            continue
        struct.members[member.name] = replace(member, offset=offset)
        end = offset + member.type.size
        if before and member.name in anchors:
            moved.append(f"{member.name} by {before:+}")
    struct.size = size or end
    if moved:
        note(f"{struct.name} is not as in Quake 3. Moved: {', '.join(moved)}.")
    if dropped:
        note(f"{struct.name} has no sure place for: {', '.join(dropped)}.")
