from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from samebits.cli.originals import Profile, Qvm, Seed
from samebits.cli.output import JsonFlag, show, show_json, show_table
from samebits.cli.qvm_options import PROBE_HELP, open_probe

if TYPE_CHECKING:
    from samebits.qvm.probes.generation.coverage import Approach, Coverage


def command(
    probe: Annotated[str, typer.Argument(metavar="PROBE", help=PROBE_HELP)],
    qvm: Qvm = None,
    profile: Profile = "default",
    seed: Seed = 0,
    effort: Annotated[
        int, typer.Option(metavar="N", min=1, help="Millions of instructions for the search.")
    ] = 20,
    output: Annotated[
        Path | None,
        typer.Option("-o", "--output", metavar="FILE", help="Write the cases as a capture."),
    ] = None,
    as_json: JsonFlag = False,
) -> None:
    """Find inputs that take every branch of a probe and sit on both sides of each comparison."""
    from samebits.captures.files import write_capture
    from samebits.captures.probe import record
    from samebits.qvm.probes.generation.coverage import cover
    from samebits.qvm.probes.rows import to_rows

    bound = open_probe(probe, qvm, profile)
    coverage = cover(bound.plan, seed=seed, effort=effort * 1_000_000)
    rows = to_rows(bound.plan.inputs, coverage.inputs)
    if output:
        write_capture(record(bound, coverage.inputs), output)
    if as_json:
        cases = [dict(zip(coverage.inputs, row, strict=True)) for row in rows.tolist()]
        show_json({**bound.provenance(), "seed": seed, **coverage.to_json(), "rows": cases})
    else:
        show(f"{bound.name}: {len(rows):,} cases kept from {coverage.runs:,} runs")
        _show(coverage)


def _show(coverage: "Coverage") -> None:
    from samebits.qvm.probes.generation.coverage import SIDES

    show(
        f"{coverage.covered:,} of {coverage.instructions:,} instructions, "
        f"{coverage.taken:,} of {coverage.branches:,} ways out of branches"
    )
    if coverage.comparisons:
        show()
        show_table(
            ["at", "op", *SIDES.values(), "inputs"],
            (
                [
                    each.instruction,
                    each.op.name,
                    *(_approach(each.closest.get(side)) for side in SIDES.values()),
                    " ".join(each.inputs),
                ]
                for each in coverage.comparisons
            ),
        )
    for way in coverage.missed:
        cause = (
            f"within the ranges of {', '.join(way.inputs)}"
            if way.inputs
            else "and no input feeds it"
        )
        show(f"never taken: {way.instruction} to {way.target}, {cause}")
    if coverage.unreached:
        show("unreached: " + ", ".join(f"{first}-{last}" for first, last in coverage.unreached))
    if coverage.faults:
        show(
            f"{coverage.faults:,} runs faulted and were left out. The first: {coverage.first_fault}"
        )
    if coverage.cut_short:
        show("The search ran out of effort. Raise --effort to let it finish.")


def _approach(approach: "Approach | None") -> str:
    from samebits.bits import format_number

    if approach is None:
        return "-"
    values = approach.decision.values
    a, b = (format_number(value) if isinstance(value, float) else str(value) for value in values)
    gap = approach.decision.gap
    return f"{a} {'<' if gap < 0 else '>'} {b}" if gap else a
