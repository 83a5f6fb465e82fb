"""Pairing the functions of two binaries, so that names move from one release to the next.

Functions whose code is identical but for addresses, and unique on both sides, are paired first.
The rest are scored by their features (cosine, with rare features counting most), and by their
context: the paired functions that they call, are called by, or lie beside in the file. Each round
accepts the pairs that are each other's clear best, which gives the next round more context.
"""

from collections import Counter, defaultdict
from collections.abc import Hashable, Sequence
from dataclasses import dataclass, replace

import numpy as np
from scipy import sparse

from samebits.bits import Array
from samebits.qvm.analysis.fingerprints import Fingerprint, fingerprint
from samebits.qvm.analysis.named_image import NamedImage
from samebits.qvm.analysis.names import Names
from samebits.support.errors import BadInput

MOST_FUNCTIONS = 5000
_SHORTEST_IDENTIFYING_CODE = 60
"""Shorter functions may be equal by chance."""
_LONGEST_STUB = 12
"""A function that does no more than return a constant."""
_STUB_WEIGHT = 0.6
"""Below the lowest threshold, so that a stub's likeness alone never pairs it."""
_CALL_WEIGHT = 0.25
"""Context is added to a likeness of at most 1. Calls outlast a reordering of the file."""
_NEIGHBOUR_WEIGHT = 0.15
_LEAST_LIKENESS = 0.3
"""Below this, no amount of context makes a pair."""
_THRESHOLDS = (1.2, 1.05, 0.9, 0.8, 0.7)
"""Falling, so that sure pairs give their context before doubtful ones are judged."""
_LEAD = 0.08
"""Over the runner-up. A closer call waits for more context."""
_ROUNDS_A_THRESHOLD = 12
"""Context spreads by one call in each round, and call trees are seldom deeper."""
_CVAR_BYTES = 272


@dataclass(frozen=True)
class Pair:
    first: int
    second: int
    identical: bool
    """The same instructions, apart from addresses."""
    likeness: float
    """Of the code alone, from 0 to 1."""


class Matching:
    def __init__(self, first: NamedImage, second: NamedImage) -> None:
        for program in (first, second):
            if (count := len(program.entries)) > MOST_FUNCTIONS:
                raise BadInput(
                    f"{program.image.name} has {count:,} functions, "
                    f"past the limit of {MOST_FUNCTIONS:,} for matching"
                )
        self.first, self.second = first, second
        self._prints = ours, theirs = _fingerprints(first), _fingerprints(second)
        likeness = _likeness(list(ours.values()), list(theirs.values()))
        partners = _identical(list(ours.values()), list(theirs.values()))
        if first.image.module == second.image.module and 0 not in partners.values():
            # Instruction 0 is vmMain, whatever it looks like.
            partners.setdefault(0, 0)
        # All empty functions look alike, so only their context can pair them.
        is_stub = np.array([len(each.code) <= _LONGEST_STUB for each in ours.values()])
        evidence = likeness * np.where(is_stub, _STUB_WEIGHT, 1).astype(np.float32)[:, None]
        _extend(partners, evidence, _calls(first), _calls(second))
        self.pairs = []
        for row, column in sorted(partners.items()):
            a, b = first.image.entries[row], second.image.entries[column]
            score = round(float(likeness[row, column]), 3)
            self.pairs.append(Pair(a, b, ours[a].code == theirs[b].code, score))

    def carried_names(self) -> Names:
        """The first binary's names, at their places in the second. Layouts are copied unchecked."""
        known = self.first.names
        functions = {
            # Where a local lies is known only for the same code.
            pair.second: replace(
                named, entry=pair.second, locals=named.locals if pair.identical else ()
            )
            for pair in self.pairs
            if (named := known.functions.get(pair.first))
        }
        globals_ = {new: replace(known.globals[old], address=new) for old, new in self._moves()}
        return Names(functions, globals_, known.structs)

    def _moves(self) -> list[tuple[int, int]]:
        """The old and new address of each global on which all identical functions agree."""
        moves = defaultdict(set)
        for pair in self.pairs:
            ours, theirs = self._prints[0][pair.first], self._prints[1][pair.second]
            for old, new in zip(ours.addresses, theirs.addresses, strict=False):
                named = self.first.names.global_holding(old) if pair.identical else None
                # A name without a type may also cover a nameless static that follows it.
                if named and (named.type or named.size == _CVAR_BYTES or old == named.address):
                    moves[named.address].add(new - (old - named.address))
        agreed = {old: new.pop() for old, new in moves.items() if len(new) == 1}
        claims = Counter(agreed.values())
        return [(old, new) for old, new in agreed.items() if claims[new] == 1 and new >= 0]


def _fingerprints(program: NamedImage) -> dict[int, Fingerprint]:
    # Declared types change how constants are read, and only one side has them.
    nameless = NamedImage(program.image, Names())
    return {entry: fingerprint(nameless, entry) for entry in program.image.entries}


def _identical(ours: Sequence[Fingerprint], theirs: Sequence[Fingerprint]) -> dict[int, int]:
    def unique(prints: Sequence[Fingerprint]) -> dict[Hashable, int]:
        counts = Counter(each.code for each in prints)
        return {
            each.code: position
            for position, each in enumerate(prints)
            if counts[each.code] == 1 and len(each.code) >= _SHORTEST_IDENTIFYING_CODE
        }

    columns = unique(theirs)
    return {row: columns[code] for code, row in unique(ours).items() if code in columns}


def _likeness(ours: Sequence[Fingerprint], theirs: Sequence[Fingerprint]) -> Array:
    numbers: dict[Hashable, int] = {}
    cells = [
        (row, numbers.setdefault(feature, len(numbers)), count)
        for row, each in enumerate([*ours, *theirs])
        for feature, count in [*each.features.items(), (each.code, 1)]
    ]
    rows, columns, counts = np.array(cells).T
    rarity = np.log(1 + (len(ours) + len(theirs)) / np.bincount(columns))
    weights = (1 + np.log(counts)) * rarity[columns]
    weights /= np.sqrt(np.bincount(rows, weights**2))[rows]
    table = sparse.csr_array((weights.astype(np.float32), (rows, columns)))
    return np.asarray((table[: len(ours)] @ table[len(ours) :].T).toarray())


def _calls(program: NamedImage) -> sparse.csr_array:
    """A matrix with a 1 where the row's function calls the column's."""
    position = {entry: number for number, entry in enumerate(program.image.entries)}
    matrix = sparse.lil_array((len(position), len(position)), dtype=np.float32)
    for entry, row in position.items():
        for callee in program.entries.intersection(program.callees(entry)):
            matrix[row, position[callee]] = 1
    return matrix.tocsr()


def _extend(
    partners: dict[int, int], likeness: Array, ours: sparse.csr_array, theirs: sparse.csr_array
) -> None:
    for threshold in _THRESHOLDS:
        for _ in range(_ROUNDS_A_THRESHOLD):
            scores = likeness + _context(partners, ours, theirs)
            scores[likeness < _LEAST_LIKENESS] = 0
            scores[list(partners), :] = 0
            scores[:, list(partners.values())] = 0
            accepted = _clear_best(scores, threshold)
            if not accepted:
                break
            partners.update(accepted)


def _context(partners: dict[int, int], ours: sparse.csr_array, theirs: sparse.csr_array) -> Array:
    rows, columns = np.array(list(partners), int), np.array(list(partners.values()), int)
    context = np.zeros((ours.shape[0] + 2, theirs.shape[0] + 2), np.float32)
    context[rows, columns] += _NEIGHBOUR_WEIGHT
    context[rows + 2, columns + 2] += _NEIGHBOUR_WEIGHT
    context = context[1:-1, 1:-1]
    for our_links, their_links in ((ours, theirs), (ours.T, theirs.T)):
        a, b = our_links[:, rows], their_links[:, columns]
        either = np.maximum.outer(a.sum(axis=1), b.sum(axis=1))
        context += _CALL_WEIGHT * (a @ b.T).toarray() / np.maximum(either, 1)
    return context


def _clear_best(scores: Array, threshold: float) -> dict[int, int]:
    accepted = {}
    for row in np.flatnonzero(scores.max(axis=1) >= threshold).tolist():
        column = int(scores[row].argmax())
        close = scores[row, column] - _LEAD
        if (scores[row] > close).sum() == 1 and (scores[:, column] > close).sum() == 1:
            accepted[row] = column
    return accepted
