"""Which of a script's numbers are integers. Its text does not say, so the survey watches them."""

from functools import partial

from samebits.ir.expressions import Const, Var
from samebits.repair.languages.finders.sites import Range
from samebits.repair.languages.join.constants import number_of
from samebits.repair.languages.join.joined import Joined
from samebits.repair.languages.syntax.files import Place
from samebits.repair.languages.trace.translation import Hook
from samebits.repair.languages.trace.values import Value


class WholeNumbers:
    def __init__(self) -> None:
        self._ranges: dict[Place, Range | None] = {}
        """None once a fraction has been seen."""

    def watch(self, root: Joined, hooks: dict[Var, list[Hook]]) -> None:
        for joined in root.walk():
            place, value = joined.term.file.place(joined.term.node), joined.value
            if isinstance(value, Const) and value.type.is_float:
                self._note(place, 0, number_of(value, "f64"))
            elif isinstance(value, Var) and value.type.is_float and not joined.is_implicit:
                hooks[value] = [Hook(partial(self._note, place), [value])]

    def _note(self, place: Place, _caller: int, value: Value) -> Value:
        assert isinstance(value, float)
        whole = int(value) if value.is_integer() else None
        known = self._ranges.setdefault(place, None if whole is None else (whole, whole))
        if known is not None:
            is_whole = whole is not None
            self._ranges[place] = (
                (min(known[0], int(value)), max(known[1], int(value))) if is_whole else None
            )
        return value

    def may_be_whole(self, joined: Joined) -> bool:
        """Where no row went, that is guessed from its parts."""
        place = joined.term.file.place(joined.term.node)
        if place in self._ranges:
            return self._ranges[place] is not None
        is_fraction = joined.op == "/" or joined.term.value % 1 != 0
        return not is_fraction and all(map(self.may_be_whole, joined.parts))

    def range_of(self, joined: Joined) -> Range | None:
        """None if it has held a fraction, or has never been computed."""
        return self._ranges.get(joined.term.file.place(joined.term.node))
