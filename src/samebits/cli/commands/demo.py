from importlib.resources import files
from importlib.util import find_spec
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from samebits.cli.output import JsonFlag, finish, show, show_json
from samebits.support.files import unused_name, write_file

if TYPE_CHECKING:
    from samebits.proofs.verdicts import Proof
    from samebits.repair.explanation import Explanation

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
    """Check, repair and prove some ports, then draw a map. Needs no game."""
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

    verdicts = {"naive": before, "repaired": repaired, "binary32": binary32}
    results = {name: each.to_json() for name, each in verdicts.items()}
    is_exact = repaired.same and binary32.same
    if lack := _lack_for_machine_code():
        tell("A port in C, against machine code", f"Left out, since {lack}. See `samebits doctor`.")
    else:
        explanation, proof = _repair_c(Path(capture).with_name("native"), output)
        tell("A port in C, against the machine code of a library", explanation)
        tell("The repair, against the same machine code on every input", proof)
        results["native"] = {"explanation": explanation.to_json(), "proof": proof.to_json()}
        is_exact = is_exact and bool(proof)

    picture = output / "nauvis.png"
    write_map(open_surface("nauvis", seed=_MAP_SEED), picture)
    tell(f"Factorio's map of seed {_MAP_SEED}, from the game's own expressions", f"Wrote {picture}")

    if as_json:
        show_json(results | {"map": str(picture)})
    else:
        show("The ports and their originals are in examples/ of the repository, to edit.")
    finish(is_exact)


def _lack_for_machine_code() -> str | None:
    from samebits.codegen.toolchains import C_COMPILER, CLANG

    if not (find_spec("pypcode") and find_spec("lief")):
        return "the `native` extra is not installed"
    if not (CLANG.find() or find_spec("ziglang")):
        return "clang is not installed"
    return None if C_COMPILER.find() else "there is no C compiler"


def _repair_c(examples: Path, output: Path) -> "tuple[Explanation, Proof]":
    from samebits.codegen.toolchains import C_COMPILER, compile_files
    from samebits.native import NativeFunction
    from samebits.proofs.prover import prove
    from samebits.repair.explainer import explain

    source = {"game.c": (examples / "game.c").read_text("utf-8")}
    flags = ["-O2", "-ffp-contract=off", "-shared", "-fPIC", "game.c", "-o", "game.so"]
    library = compile_files(C_COMPILER, flags, source, "game.so", "the demo's game")
    write_file(game := unused_name(output / "game.so", library), library)
    original = NativeFunction(game, "bounce", (examples / "bounce.h").read_text("utf-8"))
    explanation = explain(f"{examples / 'port.c'}:bounce", original, count=2000)
    explanation.write(fixed := unused_name(output / "repaired.c", explanation.source.encode()))
    return explanation, prove(f"{fixed}:bounce", original)
