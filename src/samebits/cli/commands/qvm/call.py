from pathlib import Path
from typing import Annotated, Any

import typer

from samebits.cli.names import NamesOption
from samebits.cli.originals import Profile
from samebits.cli.output import JsonFlag, show, show_json
from samebits.cli.qvm_options import Budget, Module, QvmFile, Record, Strict, Supply, stand_ins
from samebits.support.terminal import note

Texts = list[str] | None


def _repeated(name: str, metavar: str, text: str) -> Any:
    return typer.Option(name, metavar=metavar, help=f"{text} Repeatable.")


def command(
    file: QvmFile,
    start: Annotated[
        str | None,
        typer.Argument(metavar="[START]", help="A function, or the first instruction of a slice."),
    ] = None,
    until: Annotated[
        str | None, typer.Option("--to", metavar="STOP", help="Stop before this instruction.")
    ] = None,
    args: Annotated[
        Texts, _repeated("--arg", "VALUE", "The next argument: 3, 3.0 or a name.")
    ] = None,
    writes: Annotated[Texts, _repeated("--set", "ADDRESS[:TYPE]=VALUES", "Write memory.")] = None,
    locals: Annotated[Texts, _repeated("--local", "OFFSET=VALUES", "Write in the frame.")] = None,
    stack: Annotated[Texts, _repeated("--push", "VALUE", "Push on the operand stack.")] = None,
    frame: Annotated[str | None, typer.Option(metavar="ADDRESS", help="The frame base.")] = None,
    reads: Annotated[
        Texts, _repeated("--read", "ADDRESS[:TYPE[:COUNT]]", "Show this memory afterwards.")
    ] = None,
    watches: Annotated[
        Texts, _repeated("--watch", "ADDRESS[:BYTES]", "Log loads and stores here.")
    ] = None,
    pauses: Annotated[
        Texts, _repeated("--break", "ADDRESS[:BYTES]", "Pause after a store here.")
    ] = None,
    log: Annotated[bool, typer.Option("--log", help="Log all calls, stores and branches.")] = False,
    supply: Supply = None,
    record: Record = None,
    strict: Strict = False,
    save: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Save a snapshot at the end.")
    ] = None,
    restore: Annotated[
        Path | None,
        typer.Option(metavar="FILE", help="Begin from a snapshot. Without START, resume it."),
    ] = None,
    module: Module = None,
    profile: Profile = "default",
    names: NamesOption = None,
    budget: Budget = None,
    as_json: JsonFlag = False,
) -> None:
    """Run one function, or a slice of one, and show what it did."""
    from samebits.cli.qvm_session import Session
    from samebits.qvm.faults import Fault
    from samebits.qvm.machine import Machine
    from samebits.qvm.narration import narrate

    machine = Machine(
        file, profile=profile, module=module, names=names, budget=budget, strict=strict, log=log
    )
    session = Session(machine, stand_ins(supply, record, machine.lookup))
    session.prepare(restore, writes or (), watches or (), pauses or ())
    session.start(start, args or (), locals or (), stack or (), frame)
    fault = None
    try:
        result = session.run(until, reads or ())
    except Fault as error:
        fault, result = error, {"error": str(error)}
    if as_json:
        show_json({**result, "log": [event.to_json() for event in machine.log]})
    else:
        for event in machine.log:
            show(f"{event.instruction:>7}  {narrate(event, machine)}")
        for line in () if fault else session.describe(reads or ()):
            show(line)
    if fault:
        raise fault
    if session.dependence:
        note(f"note: {session.dependence}")
    if save:
        machine.snapshot().save(save)
