from importlib.resources import files
from pathlib import Path
from typing import Annotated

import typer

from samebits.cli.output import JsonFlag, finish, show, show_json
from samebits.support.files import unused_name

_MAP_SEED = 123456


def command(
    output: Annotated[
        Path | None,
        typer.Option(
            "-o",
            "--output",
            metavar="FOLDER",
            help="Where to write the results. Default: a new samebits-demo.",
        ),
    ] = None,
    as_json: JsonFlag = False,
) -> None:
    """Check and repair a port of a real game function, then draw a map. Needs no game."""
    from samebits.compare.checker import check
    from samebits.factorio import open_surface
    from samebits.factorio.maps.pictures import write_map
    from samebits.repair.explainer import explain

    def tell(heading: str, result: object) -> None:
        if not as_json:
            show(f"== {heading}\n\n{result}\n")

    bundled = files("samebits_demo_files")
    naive, exact = (f"{bundled / name}:accelerate" for name in ("naive.py", "exact.py"))
    capture = str(bundled / "capture.csv")
    output = output or unused_name(Path("samebits-demo"))
    output.mkdir(parents=True, exist_ok=True)

    before = check(naive, capture)
    tell("A port of Urban Terror's accelerate in plain Python, against the real function", before)

    explanation = explain(naive, capture)
    # An earlier repair may have been edited since.
    fixed = unused_name(output / "repaired.py", explanation.source.encode())
    explanation.write(fixed)
    tell("Why it differs", explanation)

    repaired = check(f"{fixed}:accelerate", capture)
    tell(f"The repair, written to {fixed}", repaired)

    binary32 = check(exact, capture)
    tell("A port that rounds every operation to binary32", binary32)

    picture = output / "nauvis.png"
    write_map(open_surface("nauvis", seed=_MAP_SEED), picture)
    tell(f"Factorio's map of seed {_MAP_SEED}, from the game's own expressions", f"Wrote {picture}")

    if as_json:
        verdicts = {"naive": before, "repaired": repaired, "binary32": binary32}
        show_json({name: each.to_json() for name, each in verdicts.items()} | {"map": str(picture)})
    else:
        show("The port and its capture are in examples/accelerate/ of the repository, to edit.")
    finish(repaired.same and binary32.same)
