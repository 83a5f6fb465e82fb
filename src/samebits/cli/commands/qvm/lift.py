from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from samebits.cli.lift_options import LiftedFile, To, language_for
from samebits.cli.names import FUNCTION_HELP, NamesOption
from samebits.cli.originals import Seed
from samebits.cli.output import Exit, JsonFlag, show, show_json
from samebits.cli.qvm_options import Module, QvmFile
from samebits.support.terminal import note

if TYPE_CHECKING:
    from samebits.qvm.lift.verification import Verification


def command(
    file: QvmFile,
    functions: Annotated[
        list[str] | None,
        typer.Argument(metavar="[FUNCTION]...", help=f"{FUNCTION_HELP} Default: all of them."),
    ] = None,
    to: To = None,
    output: LiftedFile = None,
    with_callees: Annotated[
        bool, typer.Option("--with-callees", help="Lift all that the functions call, too.")
    ] = False,
    verify: Annotated[
        bool, typer.Option("--verify", help="Compare with the interpreter on generated cases.")
    ] = False,
    count: Annotated[
        int, typer.Option(metavar="N", min=1, help="Cases to generate for each function.")
    ] = 200,
    seed: Seed = 0,
    whole_frames: Annotated[
        bool, typer.Option("--whole-frames", help="Assume nothing of local arrays or layouts.")
    ] = False,
    profile: Annotated[
        str, typer.Option(metavar="NAME", help="The engine whose behaviour the code follows.")
    ] = "default",
    names: NamesOption = None,
    module: Module = None,
    as_json: JsonFlag = False,
) -> None:
    """Write functions as Python, C, Rust or TypeScript that gives the same bits.

    The output runs as it stands, and its header names the compiler flags that keep it exact.
    """
    from samebits.qvm.analysis.name_resolution import find_function, names_for
    from samebits.qvm.lift.functions import obstacle
    from samebits.qvm.lift.sources import lift_unit, source_of
    from samebits.qvm.loader import load_image
    from samebits.qvm.profiles import find_profile
    from samebits.support.files import refuse_overwriting, write_file

    language = language_for(to, output)
    refuse_overwriting([output], [Path(file), *(names or ())])
    engine = find_profile(profile)
    image = load_image(file, module=module)
    known = names_for(image, names)
    entries = [find_function(image, known, each) for each in functions or ()]
    for entry in () if functions else image.entries:
        if problem := obstacle(image, entry):
            note(f"Left out {known.label(entry)}: {problem}.")
        else:
            entries.append(entry)
    unit = lift_unit(
        image, entries, known, profile=engine, with_callees=with_callees, whole_frames=whole_frames
    )
    source = source_of(unit, language)
    if output:
        write_file(output, source)
    elif not as_json:
        show(source.rstrip("\n"))
    lifted = [
        {"entry": each.routine.address, "name": each.routine.name, "fallback": each.fallback}
        for each in unit.functions
    ]
    if (fallbacks := sum(bool(each["fallback"]) for each in lifted)) or len(lifted) > 1:
        note(f"Lifted {len(lifted):,} functions, {fallbacks:,} with a part marked FALLBACK.")
    checks = []
    if verify:
        from samebits.qvm.lift import verification

        checks = verification.verify(
            image,
            dict.fromkeys(entries),
            language,
            known,
            count=count,
            profile=engine,
            seed=seed,
            whole_frames=whole_frames,
        )
    if as_json:
        verified = {"verified": [each.to_json() for each in checks]} if verify else {}
        show_json({"language": language, "functions": lifted, **verified, "source": source})
    else:
        for check in checks:
            note(_verdict(known.label(check.entry), check))
    if any(each.failures for each in checks):
        raise typer.Exit(Exit.DIFFERENT)
    if not all(each.total for each in checks):
        raise typer.Exit(Exit.UNDECIDED)


def _verdict(name: str, check: "Verification") -> str:
    if not check.total:
        return f"{name}: not verified, since no generated case ran without a fault"
    text = f"{name}: matched {check.exact:,} of {check.total:,} generated cases"
    if check.other_nans:
        text += f"; {check.other_nans:,} more gave a NaN of another sign or payload"
    if check.failures:
        first = check.failures[0]
        text += f"\n  {first.case.name}: {first.fault or first.differences[0]}"
        text += "\n  --json gives the case, and --whole-frames turns off what the lifter assumes."
    return text
