"""Likely causes that no repair may use, for a port that is not explained.

Each is tested where it can be, and otherwise worded as a possibility.
"""

from collections.abc import Callable, Iterator
from functools import partial

import numpy as np

from samebits.bits import Array, type_of
from samebits.captures.table import Samples, join_rows
from samebits.compare.equality import Equality
from samebits.compare.scores import score
from samebits.compare.verdict import Verdict
from samebits.ports.port import Port, PortFailure
from samebits.repair.explanation import Trend
from samebits.repair.model.sites import Sites
from samebits.repair.model.trees import LEAF, Tree, refs, walk
from samebits.repair.search.data_flow import DataFlow

_ROWS_TO_TRY, _MOST_INPUTS = 24, 8
"""Each way to shorten each input is one more run of the port on these rows."""
_SHARE_MENDED = 0.9
"""Of the failing rows. The rest may have a second fault."""
_LARGEST_ERROR_OF_AN_ESTIMATE = 2.0**-8
"""Relative. The roughest in use, with one Newton step or none, are a little better than this."""


def _through_text(form: str, values: Array) -> Array:
    return np.array([float(format(each, form)) for each in values.tolist()])


_SHORTENINGS: dict[str, Callable[[Array], Array]] = {
    **{
        f"to {digits} significant digits, as text would": partial(_through_text, f".{digits}g")
        for digits in (6, 7, 5, 4, 3, 8)
    },
    **{
        f"to {digits} decimals, as text would": partial(_through_text, f".{digits}f")
        for digits in (6, 2, 3, 4, 1, 0)
    },
    "to binary16": lambda values: values.astype(np.float16),
    "to binary32": lambda values: values.astype(np.float32),
}


def shortened_inputs(port: Port, verdict: Verdict, equality: Equality) -> Iterator[Trend]:
    """Whether the port is right once an input has lost digits, as in a save file or a packet."""
    evidence = verdict.evidence
    failing = evidence.samples.take(np.flatnonzero(evidence.ulps)[:_ROWS_TO_TRY])
    names = list(failing.inputs)
    groups = [[name] for name in names[:_MOST_INPUTS]] + [names] * (len(names) > 1)
    trials = []
    for words, shorten in _SHORTENINGS.items():
        for group in groups:
            with np.errstate(all="ignore"):
                wide = {name: shorten(failing.inputs[name]) for name in group}
                changed = {name: wide[name].astype(failing.inputs[name].dtype) for name in group}
            is_new = np.any([changed[name] != failing.inputs[name] for name in group], 0)
            if is_new.mean() >= _SHARE_MENDED and all(
                np.isfinite(each).all() for each in wide.values()
            ):
                trials.append((group, words, failing.inputs | changed))
    if not trials or len(failing) < _ROWS_TO_TRY // 4:
        return
    samples = Samples(
        join_rows([inputs for *_, inputs in trials]), join_rows([failing.expected] * len(trials))
    )
    try:
        got = port.run(
            samples.inputs, {name: type_of(each) for name, each in samples.expected.items()}
        )
    except PortFailure:
        return
    exact = (
        (score(port, samples, got, equality, ()).evidence.ulps == 0).reshape(len(trials), -1).sum(1)
    )
    if exact.max() >= _SHARE_MENDED * len(failing):
        group, words, _ = trials[int(exact.argmax())]
        yield Trend(
            "input",
            next(iter(failing.expected)),
            f"it goes away on {exact.max()} of {len(failing)} failing rows if {', '.join(group)} "
            f"{'is' if len(group) == 1 else 'are'} first rounded {words}",
        )


def estimated_roots(flow: DataFlow, verdict: Verdict) -> Iterator[str]:
    """A note, if the port divides by a square root and its errors are small."""
    sites, evidence = flow.sites, verdict.evidence
    for name, expected in evidence.samples.expected.items():
        with np.errstate(all="ignore"):
            errors = np.abs(evidence.got[name] / expected.astype(float) - 1)
        if np.median(np.nan_to_num(errors)) > _LARGEST_ERROR_OF_AN_ESTIMATE:
            return
    divisions = [
        formula.position
        for formula in flow.movable
        if any(
            node.op == "/" and _is_root(node.args[1], sites, flow) for node in walk(formula.tree)
        )
    ]
    if divisions:
        yield (
            f"The port divides by an exact square root ({sites.lines(divisions)}). The original "
            "may use an estimate of the reciprocal square root (rsqrtss, frsqrte, a table or "
            "Quake's 0x5f3759df), perhaps with a Newton step. Those are not searched."
        )


def _is_root(node: Tree, sites: Sites, flow: DataFlow) -> bool:
    leaves = refs(node, LEAF) if node.op == LEAF else []
    trees = [sites.formulas[index].tree for leaf in leaves for index in flow.producers(leaf)]
    return any(each.op == "sqrt" for each in (node, *trees))
