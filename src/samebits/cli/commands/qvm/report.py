from pathlib import Path
from typing import Annotated

import typer

from samebits.cli.names import NamesOption
from samebits.cli.originals import Profile, Seed
from samebits.cli.output import JsonFlag, finish, show, show_json
from samebits.cli.qvm_options import (
    PROBE_HELP,
    Budget,
    Module,
    QvmFile,
    Record,
    Strict,
    Supply,
    open_probe,
    stand_ins,
)
from samebits.support.errors import BadInput


def command(
    file: QvmFile,
    output: Annotated[Path, typer.Option("-o", "--output", metavar="FILE", help="The report.")],
    cases: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Function cases, as JSON Lines.")
    ] = None,
    probe: Annotated[str | None, typer.Option("--probe", metavar="PROBE", help=PROBE_HELP)] = None,
    verify: Annotated[
        bool,
        typer.Option("--verify", help="Write nothing, and fail unless the report is the same."),
    ] = False,
    seed: Seed = 0,
    module: Module = None,
    profile: Profile = "default",
    supply: Supply = None,
    record: Record = None,
    strict: Strict = False,
    names: NamesOption = None,
    budget: Budget = None,
    as_json: JsonFlag = False,
) -> None:
    """Write a machine report of some cases, or of those generated for a probe.

    It has the binary's identity, the instructions covered, what was evaluated, supplied or omitted,
    and every fixture with its result. Exits 1 if a fixture faults or is not as expected.
    """
    from samebits.qvm import reports
    from samebits.qvm.cases import read_cases
    from samebits.qvm.loader import load_image
    from samebits.qvm.lookup import Lookup
    from samebits.qvm.probes.generation.coverage import cover
    from samebits.qvm.runner import InterpreterEngine, case_profile
    from samebits.support.files import write_file

    if cases and not probe:
        lookup = Lookup(load_image(file, module=module), names)
        supplied = stand_ins(supply, record, lookup)
        engine = InterpreterEngine(
            lookup.image, case_profile(profile), budget, strict=strict, supplied=supplied
        )
        report = reports.case_report(engine, read_cases(cases), lookup)
    elif probe and not cases:
        if module or supply or record or budget:
            raise BadInput("a probe states its own module, budget and supplied callees")
        bound = open_probe(probe, Path(file), profile)
        coverage = cover(bound.plan, seed=seed)
        if coverage.faults == coverage.runs:
            raise BadInput(f"every run of {bound.name} faulted: {coverage.first_fault}")
        lookup = Lookup(bound.plan.image, names)
        report = reports.probe_report(bound, coverage.inputs, lookup, strict=strict)
    else:
        raise BadInput("give either --cases or --probe")
    results = [fixture["result"] for fixture in report["fixtures"]]
    failed = sum("error" in result or "differences" in result for result in results)
    difference = reports.first_difference(report, output) if verify else None
    if not verify:
        write_file(output, reports.report_text(report))
    if as_json:
        verified = {"same": not difference, "difference": difference} if verify else {}
        show_json({"fixtures": len(results), "failed": failed, **verified})
    elif difference:
        show(f"{output} differs from a fresh report at {difference}")
    else:
        show(f"{output}: {len(results):,} fixtures, {failed:,} failed{', same bytes' * verify}")
    finish(not difference if verify else not failed)
