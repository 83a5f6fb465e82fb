"""Running exported code, in its own language, on a table of inputs.

A small main program reads each input as a binary64, which holds any word, and writes each output
as a binary64 or a 64-bit integer.
"""

import json
import os
import shlex
import shutil
import subprocess
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np

from samebits.captures.table import Columns, row_count
from samebits.ports.export import c
from samebits.ports.export.typescript import without_types
from samebits.ports.export.writing import Writer
from samebits.support.errors import BadInput
from samebits.support.terminal import progress

_SECONDS_ALLOWED = 120
_LINES_OF_COMPLAINT = 12


class Crashed(Exception):
    """The exported code stopped before the last row."""


def tool_for(language: str) -> list[str]:
    return {
        "c": shlex.split(os.environ.get("CC") or "cc"),
        "rust": ["rustc"],
        "typescript": ["node"],
    }[language]


def is_installed(language: str) -> bool:
    return shutil.which(tool_for(language)[0]) is not None


def _is_float(kind: str) -> bool:
    return kind.startswith("f")


def _c_main(writer: Writer) -> str:
    program = writer.program
    outputs = [writer.types[kind] for kind in program.outputs.values()]
    args = [f"({writer.types[kind]})in[{at}]" for at, kind in enumerate(program.inputs)]
    several = len(outputs) > 1
    parameters = [writer.types[kind] for kind in program.inputs] + [
        f"{kind} *" for kind in outputs if several
    ]
    args += [f"&out{at}" for at in range(len(outputs)) if several]
    writes = (
        f"fwrite(&({'double' if _is_float(kind) else 'int64_t'}){{out{at}}}, 8, 1, results);"
        for at, kind in enumerate(program.outputs.values())
    )
    return f"""
        #include <stdint.h>
        #include <stdio.h>
        {"void" if several else outputs[0]} exported({", ".join(parameters)});
        int main(void) {{
            FILE *rows = fopen("inputs", "rb"), *results = fopen("outputs", "wb");
            double in[{len(program.inputs)}];
            while (fread(in, sizeof in, 1, rows)) {{
                {" ".join(f"{kind} out{at};" for at, kind in enumerate(outputs))}
                {"" if several else "out0 = "}exported({", ".join(args)});
                {" ".join(writes)}
            }}
            return fclose(results);
        }}
    """


def _rust_main(writer: Writer) -> str:
    program = writer.program
    kinds = list(program.outputs.values())
    args = [f"read({at}) as {kind}" for at, kind in enumerate(program.inputs)]
    args += [f"&mut out{at}" for at in range(len(kinds)) if len(kinds) > 1]
    writes = (
        f"results.extend((out{at} as {'f64' if _is_float(kind) else 'i64'}).to_ne_bytes());"
        for at, kind in enumerate(kinds)
    )
    return f"""
        mod port;
        use port::{writer.names[program.entry]} as exported;
        fn main() {{
            let mut results = Vec::new();
            for row in std::fs::read("inputs").unwrap().chunks({8 * len(program.inputs)}) {{
                let read = |at: usize| f64::from_ne_bytes(row[8 * at..][..8].try_into().unwrap());
                {" ".join(f"let mut out{at} = 0 as {kind};" for at, kind in enumerate(kinds))}
                {"" if len(kinds) > 1 else "out0 = "}exported({", ".join(args)});
                {" ".join(writes)}
            }}
            std::fs::write("outputs", results).unwrap();
        }}
    """


def _javascript_main(writer: Writer) -> str:
    program = writer.program
    outputs = [[name, _is_float(kind)] for name, kind in program.outputs.items()]
    return f"""
        import {{ readFileSync, writeFileSync }} from "node:fs";
        import {{ {writer.names[program.entry]} as exported }} from "./port.mjs";
        const outputs = {json.dumps(outputs)}, width = {len(program.inputs)};
        const rows = new Float64Array(new Uint8Array(readFileSync("inputs")).buffer);
        const floats = new Float64Array((rows.length / width) * outputs.length);
        const integers = new BigInt64Array(floats.buffer);
        for (let start = 0, at = 0; start < rows.length; start += width) {{
          const result = exported(...rows.subarray(start, start + width));
          for (const [name, isFloat] of outputs) {{
            const value = outputs.length > 1 ? result[name] : result;
            if (isFloat) floats[at++] = value;
            else integers[at++] = BigInt(value);
          }}
        }}
        writeFileSync("outputs", floats);
    """


def _project(writer: Writer, source: str) -> tuple[dict[str, str], list[str] | None]:
    """The files, and the command that compiles them to `main`."""
    tool = tool_for(writer.language)
    if writer.language == "c":
        # Under another name, so that the port cannot stand in for a function that `main` calls.
        renamed = f"#define {writer.names[writer.program.entry]} exported\n"
        header, body = source.split("#include <stdlib.h>\n", 1)
        files = {
            "port.c": f"{header}#include <stdlib.h>\n{renamed}{body}",
            "main.c": _c_main(writer),
        }
        return files, [*tool, *c.FLAGS, "-w", "main.c", "port.c", "-o", "main", "-lm"]
    if writer.language == "rust":
        flags = ["--edition=2021", "-O", "-A", "warnings", "-C", "strip=symbols"]
        return {"port.rs": source, "main.rs": _rust_main(writer)}, [
            *tool,
            *flags,
            "main.rs",
            "-o",
            "main",
        ]
    return {"port.mjs": without_types(source), "main.mjs": _javascript_main(writer)}, None


def run_exported(writer: Writer, source: str, inputs: Columns) -> Columns:
    files, compiler = _project(writer, source)
    with (
        TemporaryDirectory() as scratch,
        progress(f"Rechecking with {tool_for(writer.language)[0]}"),
    ):
        folder = Path(scratch)
        for name, text in files.items():
            (folder / name).write_text(text, "utf-8")
        with np.errstate(all="ignore"):
            np.column_stack([values.astype(np.float64) for values in inputs.values()]).tofile(
                folder / "inputs"
            )
        if compiler and (complaint := _failure(compiler, folder)):
            raise BadInput(f"{compiler[0]} could not compile the exported code:\n{complaint}")
        if complaint := _failure(
            [str(folder / "main")] if compiler else ["node", "main.mjs"], folder
        ):
            raise Crashed(complaint)
        table = np.fromfile(folder / "outputs", np.float64).reshape(row_count(inputs), -1)
    return {
        name: column.copy() if _is_float(kind) else column.copy().view(np.int64)
        for (name, kind), column in zip(writer.program.outputs.items(), table.T, strict=True)
    }


def _failure(command: list[str], folder: Path) -> str | None:
    try:
        done = subprocess.run(
            command,
            cwd=folder,
            capture_output=True,
            text=True,
            errors="replace",
            timeout=_SECONDS_ALLOWED,
        )
    except subprocess.TimeoutExpired:
        return f"it was still running after {_SECONDS_ALLOWED} s"
    said = "\n".join(done.stderr.strip().splitlines()[:_LINES_OF_COMPLAINT])
    return (said or f"it ended with status {done.returncode}") if done.returncode else None
