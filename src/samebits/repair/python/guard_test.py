"""`--emit-test`: a pytest file that keeps a repaired Python port exact."""

import os
from pathlib import Path

from samebits.captures.files import write_capture
from samebits.captures.table import INPUT_PREFIX, OUTPUT_PREFIX, Capture
from samebits.repair.explanation import Explanation
from samebits.support.errors import BadInput
from samebits.support.files import StrPath, unused_name, write_file

_GUARD_TEST = '''"""Keep {name} exact. Written by `samebits explain --emit-test`."""

from pathlib import Path

from samebits.guards import assert_fails, assert_same_bits

HERE = Path(__file__).parent
PORT = {port}
CAPTURE = HERE / {capture!r}


def test_{name}_has_the_same_bits():
    assert_same_bits(PORT, CAPTURE{options})
'''
_WRONG_MODELS = '''

def test_{name}_needs_each_finding():
    """If one of these passes, the capture no longer guards that finding."""
    wrong_models = {{
{models}    }}
    assert_fails(wrong_models, CAPTURE{options})
'''


def write_guard_test(explanation: Explanation, path: StrPath, port_path: StrPath | None) -> None:
    """The rows, the wrong models and a repair without a path go in a new folder beside the test."""
    name, test = explanation.function_name, Path(path)
    if not explanation or name is None:
        raise BadInput("there is no exact Python port at the top of a file to guard")
    folder = unused_name(test.with_name(f"{test.stem}_data"))
    folder.mkdir()
    if port_path is None and explanation.repaired:
        explanation.write(port_path := folder / "repaired.py")

    def spec(file: StrPath) -> str:
        relative = Path(os.path.relpath(Path(file).resolve(), test.resolve().parent)).as_posix()
        return f"str(HERE / {f'{relative}:{name}'!r})"

    samples = explanation.after.evidence.samples
    columns = {INPUT_PREFIX + key: values for key, values in samples.inputs.items()}
    columns |= {OUTPUT_PREFIX + key: values for key, values in samples.expected.items()}
    write_capture(Capture(columns, samples.provenance), folder / "capture.csv")
    models, rows = "", {row.findings: row for row in explanation.ablation}
    for number, finding in enumerate(explanation.findings, 1):
        others = tuple(each for each in range(1, len(explanation.findings) + 1) if each != number)
        row = rows.get(others)
        if row and row.verdict is not None and not row.verdict.same:
            wrong = folder / f"without_{number}.py"
            row.revision.write(wrong, row.verdict, explanation.equality)
            models += f"        {f'without: {finding.text}'!r}: {spec(wrong)},\n"
    options = "".join(f", {key}=True" for key, is_on in vars(explanation.equality).items() if is_on)
    port = spec(port_path or next(iter(explanation.texts)).filename)
    capture = f"{folder.name}/capture.csv"
    text = _GUARD_TEST.format(name=name, port=port, capture=capture, options=options)
    if models:
        text += _WRONG_MODELS.format(name=name, models=models, options=options)
    write_file(test, text)
