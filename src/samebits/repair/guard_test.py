"""`--emit-test` for a port that is built from source. Its language words the test."""

from pathlib import Path

import numpy as np

from samebits.bits import Array
from samebits.ports.languages.guard_test import GuardTest
from samebits.ports.languages.source_port import SourcePort
from samebits.ports.shapes import match_outputs
from samebits.repair.explanation import Explanation
from samebits.support.errors import BadInput
from samebits.support.files import unused_name, write_file

_MOST_ROWS = 1000
"""The rows are written into the test, which must stay quick to compile."""
_ROWS_PER_WRONG_MODEL = 100


def write_source_guard(
    explanation: Explanation, port: SourcePort, test: Path, written: Path | None
) -> None:
    """It guards the file `written`. Without that, a repair goes in a folder beside the test."""
    if not explanation:
        raise BadInput(f"there is no exact {port.name} to guard")
    port_path = port.path
    if explanation.repaired and explanation.revision:
        exact = explanation.revision.load_as_written()
        assert isinstance(exact, SourcePort)
        port, port_path = (
            exact,
            written or unused_name(test.with_name(f"{test.stem}_data")) / port.path.name,
        )
    samples = explanation.after.evidence.samples.take(_telling_rows(explanation))
    names = [field.name for field in port.outputs]
    places = match_outputs(port.name, names, list(samples.expected))
    expected = {
        names[at]: values for at, values in zip(places, samples.expected.values(), strict=True)
    }
    equality = explanation.equality
    guard = GuardTest(
        test,
        port_path,
        port.arguments(samples.inputs),
        expected,
        samples.provenance,
        equality.ignore_zero_sign,
        equality.ignore_nan_payload,
    )
    text = port.guard_test(guard)
    if explanation.repaired and not written:
        port_path.parent.mkdir()
        explanation.write(port_path)
    write_file(test, text)


def _telling_rows(explanation: Explanation) -> Array:
    """First those that fail without the repair, or without any one finding. Then the others."""
    total = len(explanation.after.evidence.samples)
    verdicts = [explanation.before, *(row.verdict for row in explanation.ablation)]
    failing = [
        np.flatnonzero(verdict.evidence.ulps)[:_ROWS_PER_WRONG_MODEL]
        for verdict in verdicts
        if verdict is not None and verdict.total == total
    ]
    chosen = dict.fromkeys(np.concatenate([*failing, np.arange(min(total, _MOST_ROWS))]).tolist())
    return np.sort(list(chosen)[:_MOST_ROWS])
