"""A log whose lines name their fields: JSON Lines, or printf-style text.

Reading each line in Python would be some fifty times too slow. But a log comes from a few print
statements, so its lines have a few shapes. One line of each shape is read in Python and turned into
a template: a regular expression with that line's own text between its values. Polars then applies
the template to the whole block. Lines that fit no template are read in Python after all.
"""

import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
import polars as pl

from samebits.captures.names import fold
from samebits.logs.field_names import counter_rank, names_entity
from samebits.logs.records import (
    WORD,
    Record,
    Slot,
    json_records,
    json_slots,
    text_slots,
    with_loose_words,
)
from samebits.logs.rows import Rows, from_records, joined, texts
from samebits.support.errors import BadInput

_NUMBER = r"[-+]?[0-9][-+.0-9A-Za-z]*"
_CLOCK = r"[0-9][-+.0-9A-Za-z]*(?::[0-9][-+.0-9A-Za-z]*)+"
# Each template costs a pass over the lines that are left, so only so many are worth trying.
_MOST_TEMPLATES = 24
# Below this many lines, Python is quicker than compiling a template.
_FEWEST_LINES_FOR_A_TEMPLATE = 40
# Polars' regular expressions are many times slower with more groups than this.
_GROUPS_PER_PASS = 15
_LONGEST_TEMPLATE_LINE = 20_000
"""A longer line would make a regular expression that is too large to compile."""
# A way of writing is the log's own if this share of its lines has it.
_USUAL_SHARE = 0.2
# Frames are headings if this share of them has lines of fields below.
_HEADING_SHARE = 0.9


@dataclass(frozen=True)
class _Template:
    names: tuple[str, ...]
    gaps: tuple[str, ...]
    """The patterns before, between and after the values."""
    values: tuple[str, ...]

    def apply(self, lines: pl.Series) -> dict[str, pl.Series]:
        """Each field's cells, which are null where a line does not fit."""
        cells: dict[str, pl.Series] = {}
        for start in range(0, len(self.names), _GROUPS_PER_PASS):
            wanted = range(start, start + _GROUPS_PER_PASS)
            pattern = "".join(
                f"{gap}({value})" if at in wanted else f"{gap}(?:{value})"
                for at, (gap, value) in enumerate(zip(self.gaps, self.values, strict=False))
            )
            groups = lines.str.extract_groups(f"^{pattern}{self.gaps[-1]}$").struct.unnest()
            cells |= zip(self.names[start:], groups.get_columns(), strict=False)
        return cells


def _template(line: str, slots: Sequence[Slot], is_json: bool) -> _Template:
    gaps, values = [], []
    # Before the first field, digits are a clock or a line number, and vary.
    at = slots[0].name_start
    lead = "[0-9]+".join(map(_literal, re.split(r"[0-9]+", line[:at])))
    for slot in slots:
        gaps.append(lead + _literal(line[at : slot.start]))
        cell = line[slot.start : slot.end]
        if line[slot.start - 1 : slot.start] == '"':
            values.append(r'[^"\\]+')
        elif re.fullmatch(_NUMBER, cell):
            values.append(_NUMBER)
        elif re.fullmatch(_CLOCK, cell):
            values.append(_CLOCK)
        elif is_json and cell in ("true", "false"):
            values.append("true|false")
        elif line[slot.start - 1] == "=" and re.fullmatch(WORD, cell):
            values.append(WORD)
        else:
            values.append(pl.escape_regex(cell))
        at, lead = slot.end, ""
    gaps.append(_literal(line[at:]))
    return _Template(tuple(slot.name for slot in slots), tuple(gaps), tuple(values))


def _literal(text: str) -> str:
    """The text as a pattern, in which padding may vary."""
    parts = re.split(r"( +)", text)
    pattern = "".join(" +" if part.startswith(" ") else pl.escape_regex(part) for part in parts)
    return f"{pattern.removesuffix(' +')} *" if text.rstrip().endswith("=") else pattern


class LineReader:
    def __init__(self, path: str, opening: Sequence[str], keys: Sequence[str]) -> None:
        self._path = path
        self.frame: str | None = None
        self.skipped = 0
        self.cut_line: int | None = None
        """A last line that is too damaged to read."""
        self._templates: list[_Template] = []
        self._last_frame: str | None = None
        self._has_bare_frames = self._has_bare_fields = self._has_headings = False
        self._sample = [(line, text_slots(line)) for line in opening if '{"' not in line]
        objects = [each[0] for line in opening if (each := _objects_in(line))]
        wanted = set(map(fold, keys))

        def counted(names: list[str]) -> Counter[str]:
            return Counter(n for n in names if fold(n) in wanted or counter_rank(n) is not None)

        in_json = counted([name for record in objects for name in record])
        in_text = counted([slot.name for _, slots in self._sample for slot in slots if slot.mark])
        if sum(in_text.values()) <= 1:
            in_text = counted([slot.name for _, slots in self._sample for slot in slots])
        most_json, most_text = max(in_json.values(), default=0), max(in_text.values(), default=0)
        self.is_json = bool(objects) and (most_json or len(objects) / 2) >= most_text * _USUAL_SHARE
        if not self.is_json:
            in_text |= counted([s.name for _, slots in self._sample for s in slots if not s.mark])
        counts = in_json if self.is_json else in_text
        self.names = [
            name for name, count in counts.items() if count >= _USUAL_SHARE * max(counts.values())
        ]
        """The fields that may number the frames."""

    def settle(self, frame: str | None) -> None:
        """Learn how the lines are written, given the field that numbers the frames."""
        self.frame = frame
        if self.is_json or frame is None:
            return
        marks = [key.mark for _, slots in self._sample if (key := self._frame_slot(slots))]
        self._has_bare_frames = sum(map(bool, marks)) < _USUAL_SHARE * len(marks)
        sections: list[tuple[list[Slot], list[tuple[str, list[Slot]]]]] = []
        for line, slots in self._sample:
            key = self._frame_slot(slots)
            if key and (key.mark or self._has_bare_frames):
                sections.append(([slot for slot in slots if slot.start > key.start], []))
            elif sections and slots:
                sections[-1][1].append((line, slots))
        headings = sum(1 for own, below in sections if _is_heading(own, below))
        self._has_headings = headings > 0 and headings >= _HEADING_SHARE * (len(sections) - 1)
        bodies = [own for own, _ in sections]
        if self._has_headings:
            bodies = [slots for _, below in sections for _, slots in below]
        marked = sum(1 for slots in bodies if any(slot.mark for slot in slots))
        self._has_bare_fields = marked < _USUAL_SHARE * len(bodies)

    def read(self, block: str, first_line: int, line_count: int) -> Rows:
        lines = pl.read_lines(block.encode()).to_series()
        left = Rows.read(np.arange(first_line, first_line + len(lines)), {"": lines})
        parts: list[Rows] = []
        known, self._templates = self._templates, []
        for template in known:
            left = self._apply(template, left, parts)
        left = self._related(left)
        for attempt in range(_MOST_TEMPLATES - len(self._templates)):
            if len(left) < _FEWEST_LINES_FOR_A_TEMPLATE:
                break
            # A stride that is prime reaches each kind of line in a log that repeats a few.
            if found := self._template_of(left.cells[""][attempt * 37 % len(left)]):
                left = self._apply(found, left, parts)
        unfinished = None if block.endswith("\n") else first_line + line_count - 1
        records = [
            (line, record)
            for line, text in zip(left.lines.tolist(), left.column(""), strict=True)
            for record in self._records(text, line, line == unfinished)
        ]
        rows = joined([*parts, from_records(records)])
        if np.any(np.diff(rows.lines) < 0):
            rows = rows.take(np.argsort(rows.lines, kind="stable"))
        return self._under_headings(rows) if self._has_headings else rows

    def _apply(self, template: _Template, left: Rows, parts: list[Rows]) -> Rows:
        """Add the lines that fit to `parts`, and return the others."""
        if not len(left):
            self._templates.append(template)
            return left
        cells = template.apply(left.cells[""])
        fits = cells[template.names[0]].is_not_null().to_numpy()
        if fits.any():
            self._templates.append(template)
            parts.append(Rows.read(left.lines, cells).take(fits))
        return left.take(~fits)

    def _related(self, left: Rows) -> Rows:
        """Without the lines that cannot hold a frame."""
        lines = left.column("")
        left = left.take((lines.str.strip_chars() != "").to_numpy())
        if self.is_json:
            pattern = r"\{"
        else:
            word = (self.frame or "").rpartition(".")[2].strip("#")
            pattern = r"[0-9=:]" if self._has_headings else f"(?i){pl.escape_regex(word)}"
        related = left.take(left.column("").str.contains(pattern).to_numpy())
        self.skipped += len(left) - len(related)
        return related

    def _template_of(self, line: str) -> _Template | None:
        slots: list[Slot] | None = None
        if len(line) > _LONGEST_TEMPLATE_LINE:
            return None
        if not self.is_json:
            slots = self._data_slots(line)
        elif len(records := _objects_in(line)) == 1 and self._is_numbered(records[0]):
            slots = json_slots(line, line.index("{"), records[0])
        return _template(line, slots, self.is_json) if slots else None

    def _records(self, text: str, line: int, is_unfinished: bool) -> list[Record]:
        records: list[Record] = []
        if not self.is_json:
            if slots := self._data_slots(text):
                records = [{slot.name: text[slot.start : slot.end] or None for slot in slots}]
        elif not text.lstrip().startswith(("#", "//")):
            try:
                records = json_records(text[text.index("{") :])
            except ValueError as error:
                if is_unfinished:
                    self.cut_line = line
                    return []
                if re.search(r'\{\s*"', text):
                    raise BadInput(
                        f"{self._path}, line {line}: not one whole JSON object ({error})"
                    ) from None
            if records and not self._is_numbered(records[0]):
                records = []
            elif self.frame:
                records = [each | {self.frame: records[0][self.frame]} for each in records]
        self.skipped += 0 if records else 1
        return records

    def _is_numbered(self, record: Record) -> bool:
        return self.frame is None or record.get(self.frame) is not None

    def _frame_slot(self, slots: Sequence[Slot]) -> Slot | None:
        wanted = (self.frame or "").casefold()
        return next((slot for slot in slots if slot.name.casefold() == wanted), None)

    def _data_slots(self, line: str) -> list[Slot]:
        """The fields of a line of text, or none if it is about something else."""
        slots = text_slots(line)
        key = self._frame_slot(slots)
        if key and not key.mark and not self._has_bare_frames:
            return []
        if key:
            slots = [
                replace(slot, name=self.frame or "") if slot is key else slot
                for slot in slots
                if slot.start >= key.start or _is_field_before_frame(slot, line, key)
            ]
        elif not self._has_headings:
            return []
        others = [slot for slot in slots if not key or slot.start != key.start]
        is_heading = key and self._has_headings
        is_data = any(slot.mark or self._has_bare_fields for slot in others)
        return with_loose_words(line, slots) if is_heading or is_data else []

    def _under_headings(self, rows: Rows) -> Rows:
        """Give each line the frame that was last named above it."""
        name = self.frame or ""
        frames = pl.concat([texts([self._last_frame]), rows.column(name)]).forward_fill()
        self._last_frame = frames[-1]
        placed = frames[1:].is_not_null().to_numpy()
        self.skipped += int(np.count_nonzero(~placed))
        return replace(rows, cells={**rows.cells, name: frames[1:]}).take(placed)


def _objects_in(line: str) -> list[Record]:
    if not re.search(r'\{\s*"', line) or line.lstrip().startswith(("#", "//")):
        return []
    try:
        return json_records(line[line.index("{") :])
    except ValueError:
        return []


def _is_field_before_frame(slot: Slot, line: str, frame: Slot) -> bool:
    """A logger's own prefix, such as `12.5 INFO game.cpp:88`, holds no fields."""
    is_place = line[slot.start - 1] == ":" and "." in slot.name
    is_like_frame = not frame.mark and slot.name.islower()
    return (bool(slot.mark) and not is_place) or is_like_frame or names_entity(slot.name)


def _is_heading(own: Sequence[Slot], below: Sequence[tuple[str, Sequence[Slot]]]) -> bool:
    """Whether the lines below a line that names a frame belong to that frame."""
    if any(names_entity(slot.name) for slot in own):
        return False
    return any(
        not own or line[0].isspace() or any(names_entity(slot.name) for slot in slots)
        for line, slots in below
    )
