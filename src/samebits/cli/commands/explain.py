from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from samebits.cli import log_options
from samebits.cli import originals as option
from samebits.cli.output import Exit, JsonFlag, show, show_json
from samebits.ports.languages.suffixes import SOURCE_NAME
from samebits.support.errors import BadInput
from samebits.support.files import refuse_overwriting, write_file
from samebits.support.terminal import note

if TYPE_CHECKING:
    from samebits.ports.port import Port
    from samebits.repair.explanation import Explanation

_EXITS = {
    "same": Exit.SAME,
    "repaired": Exit.SAME,
    "unexplained": Exit.DIFFERENT,
    "undecided": Exit.UNDECIDED,
}
_PLOT_FORMATS = (".png", ".svg", ".pdf")


def command(
    port: option.PortArgument,
    against: log_options.Against = None,
    log: log_options.Log = None,
    key: log_options.Key = None,
    skip: log_options.Skip = None,
    write: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Write the repaired source.")
    ] = None,
    budget: Annotated[
        float | None,
        typer.Option(
            metavar="SECONDS",
            help="Search this long at most. Without it, the search ends when it stalls.",
        ),
    ] = None,
    exclude: Annotated[
        list[str] | None,
        typer.Option(metavar="FUNCTION", help="Leave this function alone. Repeatable."),
    ] = None,
    libm: Annotated[
        list[Path] | None,
        typer.Option(metavar="LIB.so", help="Also try this math library's functions. Repeatable."),
    ] = None,
    platform: Annotated[
        str | None,
        typer.Option(
            metavar="NAME",
            help="What the original runs on: x87, x87-53, sse, arm64, powerpc, mips, ps2, jvm, "
            "dotnet or javascript.",
        ),
    ] = None,
    emit_test: Annotated[
        Path | None,
        typer.Option(metavar="FILE", help="Write a test, in the port's language, that guards it."),
    ] = None,
    plot: Annotated[
        Path | None,
        typer.Option(metavar="FILE.png", help="Plot the error that is left against each input."),
    ] = None,
    ignore_zero_sign: option.IgnoreZeroSign = False,
    ignore_nan_payload: option.IgnoreNanPayload = False,
    rename: option.Rename = None,
    inputs: option.Inputs = None,
    outputs: option.Outputs = None,
    qvm: option.Qvm = None,
    profile: option.Profile = "default",
    engine: option.Engine = "auto",
    count: option.Count = 10_000,
    seed: option.Seed = 0,
    timeout: option.Timeout = 10.0,
    html: option.Html = None,
    as_json: JsonFlag = False,
) -> None:
    """Find why a port's bits differ from the original's, and repair it."""
    from samebits.ports.languages.source_port import SourcePort
    from samebits.ports.loading import load_port
    from samebits.repair.explainer import explain

    if plot and plot.suffix.lower() not in _PLOT_FORMATS:
        raise BadInput(f"{plot}: a plot's name must end in one of {', '.join(_PLOT_FORMATS)}")
    _check_suffixes(port, write, emit_test)
    outputs_named = [path for path in (write, emit_test, plot, html) if path]
    if len({path.resolve() for path in outputs_named}) < len(outputs_named):
        raise BadInput("two of the outputs are the same file")
    originals = [against, _file_of(against or ""), qvm, log]
    refuse_overwriting([write], originals)
    refuse_overwriting([emit_test, plot, html], [*originals, _file_of(port)])
    for path in outputs_named:
        if not path.parent.is_dir():
            raise BadInput(f"cannot write {path}: its folder does not exist")
    loaded = load_port(port, timeout=timeout)
    if isinstance(loaded, SourcePort):
        refuse_overwriting([emit_test, plot, html], loaded.sources)
    explanation = explain(
        loaded,
        None
        if against is None
        else option.open_original(
            against, qvm=qvm, profile=profile, engine=engine, timeout=timeout
        ),
        budget=budget,
        exclude=option.split_commas(exclude),
        libm=libm or (),
        platform=platform,
        ignore_zero_sign=ignore_zero_sign,
        ignore_nan_payload=ignore_nan_payload,
        log=log,
        key=option.split_commas(key),
        skip=option.split_commas(skip),
        count=count,
        seed=seed,
        **option.column_options(rename, inputs, outputs),
    )
    refuse_overwriting([emit_test, plot, html], [each.filename for each in explanation.texts])
    # Before the headline, which must not say REPAIRED of a file that could not be written.
    written = _write_code(explanation, loaded, write, emit_test)
    if as_json:
        show_json(explanation.to_json())
    else:
        show(str(explanation))
    for line in written:
        note(line)
    _write_pictures(explanation, plot, html)
    raise typer.Exit(_EXITS[explanation.status])


def _file_of(name: str) -> str:
    source = SOURCE_NAME.fullmatch(name)
    return source[1] if source else name.rpartition(":")[0]


def _check_suffixes(port: str, source: Path | None, test: Path | None) -> None:
    if not SOURCE_NAME.fullmatch(port):
        for path in filter(None, (source, test)):
            if path.suffix != ".py":
                raise BadInput(f"{path}: Python source must go in a .py file")
    # An existing file may be a header of the port's, which is repaired in place.
    elif (
        source
        and source.suffix != (suffix := Path(_file_of(port)).suffix)
        and not (source.exists() and SOURCE_NAME.fullmatch(source.name))
    ):
        raise BadInput(f"{source}: the repaired source must go in a {suffix} file")
    elif test and not SOURCE_NAME.fullmatch(test.name):
        raise BadInput(f"{test}: the test is in the port's language, and needs such a suffix")


def _write_code(
    explanation: "Explanation", port: "Port", source: Path | None, test: Path | None
) -> list[str]:
    from samebits.ports.languages.source_port import SourcePort
    from samebits.repair.guard_test import write_source_guard
    from samebits.repair.python.guard_test import write_guard_test

    said = []
    if source and explanation.can_write(source):
        what = "" if explanation else " (the best candidate found, which is not exact)"
        said.append(f"Wrote {', '.join(explanation.write(source))}{what}")
    elif source:
        said.append(f"{source} was not written, since there is no repair.")
    if test and explanation and isinstance(port, SourcePort):
        write_source_guard(explanation, port, test, source if explanation.repaired else None)
        said.append(f"Wrote {test}")
    elif test and explanation and explanation.texts and explanation.function_name is None:
        said.append(f"{test} was not written: it needs a top-level function, and one call a row.")
    elif test and explanation and explanation.texts:
        write_guard_test(explanation, test, source)
        said.append(f"Wrote {test}")
    elif test:
        said.append(f"{test} was not written, since there is no repair to guard.")
    return said


def _write_pictures(explanation: "Explanation", plot: Path | None, html: Path | None) -> None:
    if plot:
        from samebits.repair.report.plot import residual_plot

        write_file(plot, residual_plot(explanation.after.evidence, plot.suffix[1:].lower()))
    if html:
        from samebits.repair.report.page import explanation_page

        write_file(html, explanation_page(explanation))
