"""Writing a repair, its diff and its guard test."""

import ast
import copy
import difflib
import io
import os
import tokenize
from pathlib import Path
from typing import Any

from samebits.captures.files import write_capture
from samebits.captures.table import INPUT_PREFIX, OUTPUT_PREFIX, Capture
from samebits.ports.source import ModuleSource
from samebits.ports.source.functions import imports_of
from samebits.repair.explanation import Explanation, Texts
from samebits.support.errors import BadInput
from samebits.support.files import StrPath, write_file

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


def unified_diff(texts: Texts) -> str:
    lines = [
        line
        for module, text in texts.items()
        for line in difflib.unified_diff(
            module.text.splitlines(),
            text.splitlines(),
            module.label,
            f"{module.label} (repaired)",
            n=1,
            lineterm="",
        )
    ]
    return "".join(f"{line}\n" for line in lines)


def can_write(explanation: Explanation, path: StrPath) -> bool:
    """A reading that is not exact may be kept, but never in place of the port."""
    if not explanation.texts or explanation:
        return bool(explanation.texts)
    is_the_port = Path(path).resolve() == Path(next(iter(explanation.texts)).filename).resolve()
    return bool(explanation.findings) and not is_the_port


def write_repair(explanation: Explanation, path: StrPath) -> list[str]:
    if not can_write(explanation, path):
        raise BadInput(f"there is no repair of {explanation.before.port} to write to {path}")
    texts = dict(explanation.texts)
    entry = next(iter(texts))
    if not explanation:
        rows = f"{explanation.after.exact} of {explanation.after.total} rows"
        texts[entry] = (
            f"# Not exact: the best reading that samebits found matches {rows}.\n{texts[entry]}"
        )
    return _write_texts(texts, Path(path))


def _write_texts(texts: Texts, path: Path) -> list[str]:
    """The user's other modules are never overwritten. Copies of them go beside the new file."""
    entry, *helpers = texts
    is_beside = path.resolve().parent == Path(entry.filename).resolve().parent
    if all(texts[module] == module.text for module in helpers) and is_beside:
        helpers = []
    stem = "".join(each if each.isalnum() else "_" for each in path.stem)
    names = {
        module.filename: f"{'_' * stem[:1].isdigit()}{stem}_{module.name.replace('.', '_')}"
        for module in helpers
    }
    paths = {module: path.with_name(f"{names[module.filename]}.py") for module in helpers} | {
        entry: path
    }
    for module, target in paths.items():
        text = _importing_copies(texts[module], module, names)
        declared_encoding, _ = tokenize.detect_encoding(io.BytesIO(text.encode()).readline)
        write_file(target, text.encode(declared_encoding))
    return [str(target) for target in reversed(paths.values())]


def _importing_copies(text: str, module: ModuleSource, copies: dict[str, str]) -> str:
    """The text with its imports of the user's modules pointed at their copies."""
    current = ModuleSource(module.filename, text, module.namespace)
    for statement in reversed(current.tree.body):
        imports = list(imports_of(statement, module))
        if not any(getattr(imported, "__file__", None) in copies for *_, imported in imports):
            continue
        lines = []
        for alias, bound, imported in imports:
            twin = copies.get(getattr(imported, "__file__", ""))
            if twin is None:
                alone: Any = copy.copy(statement)
                alone.names = [alias]
                lines.append(ast.unparse(alone))
            elif "." in bound:
                raise BadInput(
                    f"{module.place(statement)}: cannot point `import {bound}` at a repaired copy",
                    hint=f"Write `import {bound} as NAME`.",
                )
            elif isinstance(statement, ast.Import) or imported.__name__.endswith(f".{alias.name}"):
                lines.append(f"import {twin} as {bound}")
            else:
                lines.append(f"from {twin} import {ast.unparse(alias)}")
        start, end = current.span(statement)
        text = text[:start] + "\n".join(lines) + text[end:]
    return text


def write_guard_test(explanation: Explanation, path: StrPath, port_path: StrPath | None) -> None:
    """The rows, the wrong models and a repair without a path go in a folder beside the test."""
    name, test = explanation.function_name, Path(path)
    if not explanation or name is None:
        raise BadInput("there is no exact Python port at the top of a file to guard")
    folder = test.with_name(f"{test.stem}_data")
    folder.mkdir(exist_ok=True)
    if port_path is None and explanation.repaired:
        _write_texts(explanation.texts, port_path := folder / "repaired.py")

    def spec(file: StrPath) -> str:
        relative = Path(os.path.relpath(Path(file).resolve(), test.resolve().parent)).as_posix()
        return f"str(HERE / {f'{relative}:{name}'!r})"

    samples = explanation.after.evidence.samples
    columns = {INPUT_PREFIX + key: values for key, values in samples.inputs.items()}
    columns |= {OUTPUT_PREFIX + key: values for key, values in samples.expected.items()}
    write_capture(Capture(columns, samples.provenance), folder / "capture.csv")
    models = ""
    for number, finding in enumerate(explanation.findings, 1):
        others = tuple(each for each in range(1, len(explanation.findings) + 1) if each != number)
        trial = next(each for each in explanation.ablation if each.findings == others)
        if trial.exact < trial.total:
            _write_texts(trial.texts, wrong := folder / f"without_{number}.py")
            models += f"        {f'without: {finding.text}'!r}: {spec(wrong)},\n"
    options = "".join(f", {key}=True" for key, is_on in vars(explanation.equality).items() if is_on)
    port = spec(port_path or next(iter(explanation.texts)).filename)
    text = _GUARD_TEST.format(
        name=name, port=port, capture=f"{folder.name}/capture.csv", options=options
    )
    write_file(
        test,
        text + (_WRONG_MODELS.format(name=name, models=models, options=options) if models else ""),
    )
