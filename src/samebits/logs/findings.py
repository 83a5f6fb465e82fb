"""From where a scan found differences to what they are."""

import math
from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from typing import Literal

from samebits.bits import format_number, format_word
from samebits.logs.draws import MOST_DRAWS, Stream, find_stream
from samebits.logs.field_names import names_checksum, names_generator
from samebits.logs.generators import Generator
from samebits.logs.kinds import Kind, classify, ulps_between
from samebits.logs.result import Cells, FieldDifference, LogDiff
from samebits.logs.rules import ExactRule, Word
from samebits.logs.scan import Absence, Excerpt, Onset, Scan
from samebits.logs.styles import real_value

_FRAMES_SHOWN_BEFORE = 3
# An error has grown if it has come to this many times its first size.
_GROWTH = 4
# A delay is told from chance by holding for this many changes.
_DELAYED_CHANGES = 3
_MOST_ENTITIES = 100

_SUMMARIES = {
    Kind.VALUE_MISSING: "One log has no value for {field}.",
    Kind.NAN: "A NaN in {field}. Look for 0/0, the root of a negative number, or unset memory.",
    Kind.WRAP: "A wrap: {field} overflows, or comes full circle, in only one log.",
    Kind.LATE: "From here {field} is one frame late in MINE. If it is only logged late, give "
    "--late {field}.",
    Kind.EARLY: "From here {field} is one frame early in MINE. If it is only logged early, give "
    "--late {field}=-1.",
    Kind.JUMP: "A jump: {field} is off by more than rounding explains. Look for a branch, a "
    "constant or an input.",
    Kind.TEXT: "The text of {field} differs.",
    Kind.PRECISION: "A difference of precision: one log holds {field} as an f32, and the other "
    "keeps more bits.",
    Kind.LAST_BIT: "A last bit{trend}. Look for a rounding, an order of operations or a fused "
    "multiply-add in {field}.",
    Kind.ZERO_SIGN: "The sign of zero in {field}. If it does not matter, give --ignore-zero-sign.",
}
_TRENDS = {"grows": " that grows", "heals": " that later heals", "stays": "", None: ""}


class Findings:
    def __init__(
        self, scan: Scan, generators: Sequence[Generator] | None, state_fields: Sequence[str]
    ) -> None:
        self._scan, self._generators, self._state_fields = scan, generators, state_fields
        self._label = scan.plan.codes.label
        self._onsets = dict(sorted(scan.onsets.items(), key=self._position))

    def _position(self, entry: tuple[str, Onset]) -> tuple[int, int]:
        return entry[1].frame, self._scan.plan.fields.index(entry[0])

    def added_to(self, result: LogDiff, absence: Absence | None) -> LogDiff:
        """`result` with its first difference, and the fields that follow."""
        frames = [onset.frame for onset in self._onsets.values()]
        first = min([*frames, *([absence.frame] if absence else [])])
        differences: list[FieldDifference] = []
        for frame in dict.fromkeys(frames):
            own, stream = self._on_frame(frame, frame == first)
            differences += own
            if frame == first:
                result = self._with_first(result, own, stream)
        result = replace(
            result,
            status="different",
            differences=tuple(differences),
            errors={name: (each.labels, each.errors) for name, each in self._onsets.items()},
        )
        return self._with_absence(result, absence) if absence and absence.frame == first else result

    def _on_frame(self, frame: int, is_first: bool) -> tuple[list[FieldDifference], Stream | None]:
        """The fields that first differ on a frame: at the entity with most of them, if there."""
        onsets = {name: onset for name, onset in self._onsets.items() if onset.frame == frame}
        counts = Counter(e for each in onsets.values() for e, rows in each.excerpts.items() if rows)
        lines = {e: x.game.lines[x.at] for o in onsets.values() for e, x in o.excerpts.items() if x}
        order = sorted(counts, key=lambda entity: (-counts[entity], lines[entity]))
        excerpts = {
            name: next((e, rows) for e in order if (rows := onset.excerpts.get(e)))
            for name, onset in onsets.items()
        }
        judges = self._scan.judges
        suspects = [
            name
            for name in onsets
            if name in self._state_fields or names_generator(name) or judges[name].is_scrambled
        ]
        stream = None
        if suspects or is_first:
            excerpt = excerpts[(suspects or list(onsets))[0]][1]
            stream = find_stream(excerpt, judges, [*onsets], self._generators, self._state_fields)
        return [self._difference(name, *excerpts[name], stream) for name in onsets], stream

    def _difference(
        self, name: str, entity: int, excerpt: Excerpt, stream: Stream | None
    ) -> FieldDifference:
        judge, onset = self._scan.judges[name], self._onsets[name]
        mine, game = excerpt.mine.column(name), excerpt.game.column(name)
        rows = range(max(0, excerpt.at - _FRAMES_SHOWN_BEFORE), excerpt.at + 1)
        words = [judge.rule.words(mine[row], game[row]) for row in rows]
        *before, cells = (
            Cells(
                self._scan.plan.frame_label(excerpt.game, row),
                *_spelled(ours),
                *_spelled(theirs),
                ulps_between(ours, theirs) if row == excerpt.at else 0,
            )
            for row, (ours, theirs) in zip(rows, words, strict=True)
        )
        kind = classify(judge.rule, *words[-1], words[-2][1] if before else None)
        draws = stream.draws if stream and name in stream.fields else None
        is_checksum = names_checksum(name) or (judge.is_scrambled and not names_generator(name))
        if draws:
            kind = Kind.DRAWS
        elif kind is not Kind.VALUE_MISSING and is_checksum and kind is not Kind.WRAP:
            kind = kind if stream and name in stream.fields else Kind.CHECKSUM
        elif kind is Kind.JUMP:
            kind = self._delay(name, excerpt) or kind
        has_size = kind not in (Kind.DRAWS, Kind.CHECKSUM, Kind.TEXT) and not judge.is_scrambled
        last = onset.errors[-1]
        return FieldDifference(
            field=name,
            entity=self._label(entity),
            kind=str(kind),
            **vars(cells if has_size else replace(cells, ulps=None)),
            draws=draws,
            before=tuple(before),
            trend=_trend(onset.errors) if has_size else None,
            last_error=last if has_size and math.isfinite(last) else None,
        )

    def _delay(self, name: str, excerpt: Excerpt) -> Kind | None:
        rule = self._scan.judges[name].rule
        at = max(1, excerpt.at)
        mine, game = excerpt.mine.column(name), excerpt.game.column(name)
        if game[at - 1 :].n_unique() <= _DELAYED_CHANGES:
            return None
        if not rule.differs(mine[at:], game[at - 1 : -1]).any():
            return Kind.LATE
        return None if rule.differs(mine[at:-1], game[at + 1 :]).any() else Kind.EARLY

    def _with_first(
        self, result: LogDiff, differences: Sequence[FieldDifference], stream: Stream | None
    ) -> LogDiff:
        lead = min(differences, key=lambda each: list(Kind).index(Kind(each.kind)))
        counts = Counter(each.entity for each in differences)
        entities = dict.fromkeys(e for d in differences for e in self._onsets[d.field].excerpts)
        result = replace(
            result,
            frame=lead.frame,
            kind=lead.kind,
            fields=tuple(each.field for each in differences),
            entity=next((e for e, _ in counts.most_common() if e is not None), None),
            entities=tuple(self._label(each) for each in list(entities)[:_MOST_ENTITIES]),
            draws=stream.draws if stream else None,
            generator=stream.generator if stream else None,
        )
        state = ", ".join(stream.fields) if stream else ""
        if stream and stream.draws:
            count = f"{abs(stream.draws):,} {'more' if stream.draws > 0 else 'fewer'} random"
            summary = f"MINE made {count} draw{'s' if abs(stream.draws) > 1 else ''} on this frame"
            return replace(result, summary=f"{summary} ({state} is a state of {stream.generator}).")
        if lead.kind == Kind.CHECKSUM:
            return self._with_dump(result, lead)
        summary = _SUMMARIES[Kind(lead.kind)].format(field=lead.field, trend=_TRENDS[lead.trend])
        cells = {"MINE": lead.mine or "", "GAME": lead.game or ""}
        texts = [side for side, cell in cells.items() if real_value(cell) is None]
        if lead.kind == Kind.TEXT and len(texts) == 1:
            summary = (
                f"In {texts[0]}, {lead.field} is {cells[texts[0]]!r:.60}, which is not a number. "
                "If it is meant as one, correct how the log is written or saved."
            )
        is_exact = isinstance(self._scan.judges[lead.field].rule, ExactRule)
        if lead.kind == Kind.WRAP and is_exact and lead.mine_word == lead.game_word:
            width = 32 if len(lead.game_word or "") == len("0x00000000") else 64
            summary += (
                f" If it is only printed with another sign, give --type {lead.field}:i{width}."
            )
        if stream and stream.draws is None:
            summary += (
                f" {state} is a state of {stream.generator}, but MINE's is not within "
                f"{MOST_DRAWS:,} draws of GAME's: it was seeded again, or steps differently."
            )
        elif not stream and any(map(names_generator, result.fields)):
            summary += " The generator is not a known one: to count draws, give it with --rng."
        return replace(result, summary=summary)

    def _with_dump(self, result: LogDiff, lead: FieldDifference) -> LogDiff:
        same = next((each.frame for each in reversed(lead.before) if each.game and each.mine), None)
        same = self._scan.last_same if same is None else same
        offset = result.offset
        if same is None:
            advice = f"Dump the whole state on frame {lead.frame:,}, the first, in both programs"
        else:
            is_next = self._scan.plan.time or lead.frame - same == 1
            frames = f"{same:,} {'and' if is_next else 'to'} {lead.frame:,}"
            advice = f"Dump the whole state on frames {frames} in both programs"
        if offset:
            advice += f" (frame {lead.frame:,} is MINE's {lead.frame + offset:,})"
        summary = f"Only a checksum differs, which cannot say why. {advice}, and diff the dumps."
        return replace(result, summary=summary, dump=(same, lead.frame))

    def _with_absence(self, result: LogDiff, absence: Absence) -> LogDiff:
        side = 0 if absence.is_from_mine else 1
        lacking, having = ("MINE", "GAME") if absence.is_from_mine else ("GAME", "MINE")
        own, other = self._scan.coverage[side], self._scan.coverage[1 - side]
        entities = [self._label(each) for each in absence.entities[:_MOST_ENTITIES]]
        if own.last <= absence.frame and own.last < other.last:
            kind = (Kind.MINE_ENDS, Kind.GAME_ENDS)[side]
            summary = f"{lacking} ends early. Every frame before this one is the same."
        elif absence.is_whole_frame:
            kind = (Kind.FRAME_MISSING, Kind.FRAME_EXTRA)[side]
            summary = f"This frame is missing from {lacking}."
        elif absence.is_repeat or entities[0] is None:
            kind = (Kind.ROW_MISSING, Kind.ROW_EXTRA)[side]
            summary = f"{having} has a row on this frame that is missing from {lacking}."
        else:
            kind = (Kind.ENTITY_MISSING, Kind.ENTITY_EXTRA)[side]
            summary = f"Entity {entities[0]} is missing from {lacking}."
        if absence.is_whole_frame:
            entities = []
        return replace(
            result,
            frame=absence.label,
            kind=str(kind),
            summary=summary,
            entity=entities[0] if entities else None,
            entities=tuple(dict.fromkeys([*entities, *result.entities])),
            dump=None,
        )


def _spelled(word: Word) -> tuple[str | None, str | None]:
    bits = None if word.bits is None or word.type is None else format_word(word.bits, word.type)
    if isinstance(word.value, float) and word.type:
        return "nan" if math.isnan(word.value) else format_number(word.value, word.type), bits
    return None if word.value is None else str(word.value), bits


def _trend(errors: Sequence[float]) -> Literal["grows", "stays", "heals"] | None:
    if len(errors) < 2:
        return None
    if max(errors) > _GROWTH * errors[0]:
        return "grows"
    return "heals" if errors[0] and not any(errors[len(errors) // 2 :]) else "stays"
