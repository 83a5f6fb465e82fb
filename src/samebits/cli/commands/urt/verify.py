from dataclasses import asdict
from pathlib import Path
from typing import Annotated

import typer

from samebits.cli.originals import Profile
from samebits.cli.output import JsonFlag, finish, show, show_json, show_table

_MOST_NAMED = 4


def command(
    qvm: Annotated[
        Path, typer.Option(metavar="FILE", help="Urban Terror 4.3.4's qagame.qvm, pk3 or folder.")
    ],
    profile: Profile = "default",
    as_json: JsonFlag = False,
) -> None:
    """Rerun every finding about Urban Terror's functions against the binary.

    Each row says what ran for real and what was supplied. --json adds the claims and all names.
    """
    from samebits.support.terminal import progress
    from samebits.urt.findings.verification import FINDINGS, verify

    results = []
    with progress("Verifying", len(FINDINGS)) as advance:
        for result in verify(qvm, profile=profile):
            results.append(result)
            advance(1)
    if as_json:
        for result in results:
            show_json(asdict(result))
    else:
        rows = [
            (
                result.finding,
                "pass" if result.passed else "FAIL",
                f"{result.exact}/{result.total}",
                _some(result.evaluated),
                ", ".join([*result.supplied, *result.recorded]) or "-",
            )
            for result in results
        ]
        show_table(["finding", "result", "fixtures", "ran for real", "supplied"], rows)
        for result in results:
            if result.first_failure:
                show(f"{result.finding} ({result.claim}) fails at {result.first_failure}")
    finish(all(result.passed for result in results))


def _some(names: list[str]) -> str:
    more = len(names) - _MOST_NAMED
    return ", ".join(names[:_MOST_NAMED]) + (f" and {more} more" if more > 0 else "")
