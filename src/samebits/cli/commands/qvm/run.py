from collections import Counter
from pathlib import Path
from typing import Annotated

import typer

from samebits.cli.map_options import MAP_HELP
from samebits.cli.names import NamesOption
from samebits.cli.originals import Profile
from samebits.cli.output import Exit, show_json
from samebits.cli.qvm_options import Budget, Module, QvmFile, Record, Strict, Supply, stand_ins
from samebits.support.errors import BadInput
from samebits.support.pk3 import locate_map
from samebits.support.terminal import note

_CASES_NOTED = 10


def command(
    file: QvmFile,
    cases: Annotated[Path, typer.Option(metavar="FILE", help="Function cases, as JSON Lines.")],
    module: Module = None,
    profile: Profile = "default",
    engine: Annotated[
        str,
        typer.Option(
            metavar="NAME",
            help="interpreter, jit, or lifted- and one of python, c, rust, typescript.",
        ),
    ] = "interpreter",
    supply: Supply = None,
    record: Record = None,
    map_source: Annotated[
        str | None,
        typer.Option("--map", metavar="MAP", help=f"Answer collision traps from this. {MAP_HELP}"),
    ] = None,
    strict: Strict = False,
    names: NamesOption = None,
    budget: Budget = None,
) -> None:
    """Run function cases, and print one JSON line for each.

    A case with `expect` is compared too. Exits 1 if one differs, and 2 if one faults.
    """
    from samebits.qvm.cases import read_cases
    from samebits.qvm.engines import Engine
    from samebits.qvm.loader import load_image
    from samebits.qvm.lookup import Lookup
    from samebits.qvm.runner import InterpreterEngine, case_profile, run_cases

    image = load_image(file, module=module)
    chosen: str | Engine = engine
    supplied = stand_ins(supply, record, Lookup(image, names))
    if map_source:
        from samebits.bsp import load_map
        from samebits.urt.movement import world

        supplied = world.stand_ins(image, load_map(locate_map(map_source, file))) | supplied
    if supplied or strict:
        if engine != "interpreter":
            raise BadInput("--supply, --record, --map and --strict need --engine interpreter")
        chosen = InterpreterEngine(
            image, case_profile(profile), budget, strict=strict, supplied=supplied
        )
    tally: Counter[str] = Counter()
    for result in run_cases(
        image, read_cases(cases), engine=chosen, profile=profile, budget=budget
    ):
        show_json(result.to_json())
        tally["uncompared" if result.case.expect is None else "compared"] += 1
        remarks = {
            "error": result.fault,
            "differs": "; ".join(result.differences),
            "note": result.dependence,
        }
        for kind, remark in remarks.items():
            tally[kind] += bool(remark)
            if remark and tally[kind] <= _CASES_NOTED:
                note(f"{kind}: {result.case.name}: {remark}")
        tally["same"] += result.same and result.case.expect is not None
    if tally["compared"]:
        note(f"{tally['same']:,} of {tally['compared']:,} cases match")
        if tally["uncompared"]:
            note(f"Not compared, for want of `expect`: {tally['uncompared']:,} more")
    if tally["error"]:
        raise typer.Exit(Exit.BAD_INPUT)
    raise typer.Exit(Exit.DIFFERENT if tally["differs"] else Exit.SAME)
