"""The first frame and field where someone's movement differs from the game's, and who wrote it."""

from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace

from samebits.bits import format_word
from samebits.qvm.cases import Case
from samebits.qvm.memory import storage_of
from samebits.qvm.trap_tables import trap_names, trap_number
from samebits.support.errors import BadInput
from samebits.support.files import record_fields
from samebits.urt.movement.blame import Write, cut_case, watch_frame
from samebits.urt.movement.layout import Layout, LayoutField
from samebits.urt.movement.pmove import Pmove
from samebits.urt.movement.records import encode, spell
from samebits.urt.movement.reports import Reporter

_SHOWN = 12
_PRINTED_DIGITS = ("{:g}", "{:f}", "{:.7g}", "{:.1f}", "{:.2f}", "{:.3f}", "{:.4f}")


@dataclass(frozen=True)
class Difference:
    field: LayoutField
    expected: bytes
    got: bytes

    def to_json(self) -> dict[str, str]:
        values = {"expected": self.expected, "got": self.got}
        return {
            "field": self.field.name,
            **{name: spell(content, self.field.type) for name, content in values.items()},
            **{f"{name}_word": _word(content) for name, content in values.items()},
        }

    @property
    def is_rounded(self) -> bool:
        """Whether theirs is just ours, printed with too few digits."""
        storage = storage_of(self.field.type)
        (ours,) = storage.unpack(self.expected)
        printed = (encode(form.format(ours), self.field.type, "") for form in _PRINTED_DIGITS)
        return storage.name == "f32" and self.got in printed


@dataclass(frozen=True)
class Writer:
    function: str
    entry: int
    instruction: int
    trap: str | None
    value: str


@dataclass(frozen=True)
class Divergence:
    sequence: str
    frame: int
    """Counted from 1."""
    differences: list[Difference]
    writers: list[Writer] = field(default_factory=list)
    """Each store that changed the first field in this frame or, failing that, wrote it."""
    culprit: Writer | None = None
    """The last of them in bytecode, since SnapVector only rounds what that one wrote."""
    call_stack: tuple[str, ...] = ()
    case: Case | None = None
    needs_map: bool = False
    """Whether the case's function asks about the map."""


@dataclass(frozen=True)
class Comparison:
    frames: int
    """How many frames had the same bits."""
    fields: int
    """How many different fields were compared."""
    divergence: Divergence | None = None
    patchy: tuple[str, ...] = ()
    """The fields that some frames gave and others did not."""

    def to_json(self) -> dict[str, object]:
        record: dict[str, object] = {"same": self.divergence is None, "exact_frames": self.frames}
        record["compared_fields"] = self.fields
        if self.patchy:
            record["not_in_every_frame"] = list(self.patchy)
        if found := self.divergence:
            record |= {
                "sequence": found.sequence,
                "frame": found.frame,
                **found.differences[0].to_json(),
                "function": found.culprit and found.culprit.function,
                "entry": found.culprit and found.culprit.entry,
                "call_stack": found.call_stack,
                "writers": [vars(writer) for writer in found.writers],
                "differences": [difference.to_json() for difference in found.differences],
            }
        return record

    def __str__(self) -> str:
        if not (found := self.divergence):
            summary = f"{self.frames:,} frames have the same bits in {self.fields} fields."
            if self.patchy:
                summary += (
                    f"\nMissing from some frames, and not compared there: {_listed(self.patchy)}"
                )
            return summary
        first, *others = (difference.to_json() for difference in found.differences)
        lines = [
            f"{found.sequence}: frame {found.frame} differs in {first['field']}",
            f"  game   {first['expected']} ({first['expected_word']})",
            f"  yours  {first['got']} ({first['got_word']})",
            *_writer_lines(found),
        ]
        if others:
            lines.append(f"Also different: {_listed([other['field'] for other in others])}")
        if all(difference.is_rounded for difference in found.differences):
            lines.append("Yours looks like the game's with too few digits. Print floats with %.9g.")
        return "\n".join(lines)


def _listed(names: Sequence[str]) -> str:
    return ", ".join(names if len(names) <= _SHOWN else [*names[:_SHOWN], "..."])


def _word(content: bytes) -> str:
    return format_word(int.from_bytes(content, "little"))


def _writer_lines(found: Divergence) -> list[str]:
    if not found.culprit:
        return ["The game does not write that field in this frame."]
    stores = [
        f"  {writer.value:<14} {writer.function} at {writer.instruction}"
        + (f", through {writer.trap}" if writer.trap else "")
        for writer in found.writers[-_SHOWN:]
    ]
    return [f"Written by {found.culprit.function}: {' > '.join(found.call_stack)}", *stores]


def compare(runs: Iterable[Pmove], layout: Layout, reporter: Reporter) -> Comparison:
    same = 0
    compared: Counter[str] = Counter()
    for pmove in runs:
        start = pmove.start
        if (len(start.ps), len(start.pm)) != (layout.state.size, layout.move.size):
            raise BadInput(f"{start.name}: its ps and pm are not the size of {layout.game}'s")
        ours = pmove.frames()
        for index in range(len(start.commands)):
            theirs = _encoded(layout, *reporter(pmove, index))
            contents = dict(zip(("ps", "pm"), next(ours), strict=True))
            compared.update({part.name for part, _ in theirs})
            differences = [
                Difference(part, expected, got)
                for part, got in theirs
                if (expected := part.of(contents[part.root])) != got
            ]
            if differences:
                differences.sort(key=lambda each: (each.field.root != "ps", each.field.offset))
                found = Divergence(start.name, index + 1, differences)
                return Comparison(same, len(compared), _with_writers(found, pmove, layout))
            same += 1
    if not same:
        raise BadInput("there are no frames to compare")
    patchy = sorted(name for name, frames in compared.items() if frames < same)
    return Comparison(same, len(compared), patchy=tuple(patchy))


def _encoded(
    layout: Layout, place: str, values: Mapping[str, object]
) -> list[tuple[LayoutField, bytes]]:
    with record_fields(place):
        try:
            parts = list(layout.encode(values))
        except BadInput as error:
            raise BadInput(f"{place}: {error.message}", error.hint) from None
    if not parts or any(part.root == "global" for part, _ in parts):
        raise BadInput(
            f"{place}: a frame must give fields of `ps` or `pm`, and no others",
            hint="Your frames come from --frames, from --command, or from the sequences' own file.",
        )
    return parts


def _with_writers(found: Divergence, finished: Pmove, layout: Layout) -> Divergence:
    start, part = finished.start, found.differences[0].field
    pmove = Pmove(finished.image, finished.profile, finished.level, start)
    for command in start.commands[: found.frame - 1]:
        pmove.frame(command)
    address = (start.ps_address if part.root == "ps" else start.pm_address) + part.offset
    value = part.of(
        pmove.ps if part.root == "ps" else start.pm_with(start.commands[found.frame - 1])
    )
    stores: list[tuple[Write, Writer]] = []
    changes: list[tuple[Write, Writer]] = []
    for write in watch_frame(pmove, start.commands[found.frame - 1]):
        if -len(write.after) < write.address - address < len(value):
            before, value = value, _overlaid(value, address, write)
            stores.append((write, _writer(write, spell(value, part.type), pmove, layout)))
            changes += stores[-1:] * (value != before)
    if not (changes := changes or stores):
        return found
    write, culprit = ([change for change in changes if change[0].trap is None] or changes)[-1]
    name = f"{found.sequence}/frame {found.frame}/{culprit.function}"
    case = cut_case(pmove, write.calls[-1], name)
    traps = {trap["number"] for trap in (case.expect or {})["traps"]}
    return replace(
        found,
        writers=[writer for _, writer in changes],
        culprit=culprit,
        call_stack=tuple(layout.names.label(call.entry) for call in write.calls),
        case=case,
        needs_map=bool(traps.intersection(pmove.traps)),
    )


def _overlaid(value: bytes, address: int, write: Write) -> bytes:
    """What the bytes at `address` are after a store, which may cover only some of them."""
    offsets = range(address - write.address, address - write.address + len(value))
    return bytes(
        write.after[offset] if 0 <= offset < len(write.after) else old
        for offset, old in zip(offsets, value, strict=True)
    )


def _writer(write: Write, value: str, pmove: Pmove, layout: Layout) -> Writer:
    entry, trap = write.calls[-1].entry, None
    if write.trap is not None:
        trap = trap_names(pmove.image.module)[trap_number(write.trap)]
    return Writer(layout.names.label(entry), entry, write.instruction, trap, value)
