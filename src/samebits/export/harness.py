"""Runs exported code, in its own language, on a table of inputs.

A small main program reads each input as eight bytes, a binary64 or an integer, and writes each
output in the same way.
"""

import json
import platform
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np

from samebits.bits import DTYPES, WordType, is_integer_type
from samebits.captures.table import Columns, row_count
from samebits.codegen.toolchains import C_COMPILER, NODE, RUST_COMPILER, compile_files, run_program

TOOLS = {"c": C_COMPILER, "rust": RUST_COMPILER, "typescript": NODE}
_SECONDS_ALLOWED = 120
_PURPOSE = "the exported code"
# Ordinary flags, under which a compiler fuses multiplications unless the code forbids it.
C_FLAGS = ("-O2", "-march=native") if platform.machine() == "x86_64" else ("-O2",)


@dataclass(frozen=True)
class ExportedSignature:
    name: str
    inputs: Mapping[str, WordType]
    outputs: Mapping[str, WordType]


def _c_type(word_type: WordType) -> str:
    return {"f32": "float", "f64": "double"}.get(word_type) or f"{DTYPES[word_type].name}_t"


def _wide(word_type: WordType) -> WordType:
    return "i64" if is_integer_type(word_type) else "f64"


def _c_main(signature: ExportedSignature) -> str:
    inputs, outputs = signature.inputs.values(), list(signature.outputs.values())
    pointers = outputs if len(outputs) > 1 else []
    parameters = [*map(_c_type, inputs), *(f"{_c_type(kind)} *" for kind in pointers)]
    arguments = [f"({_c_type(kind)})in[{at}].{_wide(kind)}" for at, kind in enumerate(inputs)]
    arguments += [f"&out{at}" for at in range(len(pointers))]
    cells = (f"{{.{_wide(kind)} = out{at}}}" for at, kind in enumerate(outputs))
    return f"""
        #include <stdint.h>
        #include <stdio.h>
        typedef union {{ double f64; int64_t i64; }} cell;
        {"void" if pointers else _c_type(outputs[0])} exported({", ".join(parameters)});
        int main(void) {{
            FILE *rows = fopen("inputs", "rb"), *results = fopen("outputs", "wb");
            cell in[{len(inputs)}];
            while (fread(in, sizeof in, 1, rows)) {{
                {" ".join(f"{_c_type(kind)} out{at};" for at, kind in enumerate(outputs))}
                {"" if pointers else "out0 = "}exported({", ".join(arguments)});
                cell out[] = {{{", ".join(cells)}}};
                fwrite(out, sizeof out, 1, results);
            }}
            return fclose(results);
        }}
    """


def _rust_main(signature: ExportedSignature) -> str:
    inputs, outputs = signature.inputs.values(), list(signature.outputs.values())
    arguments = [
        f"{_wide(kind)}::from_ne_bytes(cell({at})) as {kind}" for at, kind in enumerate(inputs)
    ]
    arguments += [f"&mut out{at}" for at in range(len(outputs)) if len(outputs) > 1]
    writes = (
        f"results.extend((out{at} as {_wide(kind)}).to_ne_bytes());"
        for at, kind in enumerate(outputs)
    )
    return f"""
        mod port;
        use port::{signature.name} as exported;
        fn main() {{
            let mut results = Vec::new();
            for row in std::fs::read("inputs").unwrap().chunks({8 * len(inputs)}) {{
                let cell = |at: usize| -> [u8; 8] {{ row[8 * at..][..8].try_into().unwrap() }};
                {" ".join(f"let mut out{at} = 0 as {kind};" for at, kind in enumerate(outputs))}
                {"" if len(outputs) > 1 else "out0 = "}exported({", ".join(arguments)});
                {" ".join(writes)}
            }}
            std::fs::write("outputs", results).unwrap();
        }}
    """


def _javascript_main(signature: ExportedSignature) -> str:
    return f"""
        import {{ readFileSync, writeFileSync }} from "node:fs";
        import {{ {signature.name} as exported }} from "./port.mjs";
        const inputs = {json.dumps(list(signature.inputs.values()))};
        const outputs = {json.dumps(list(signature.outputs.items()))};
        const bytes = new Uint8Array(readFileSync("inputs")).buffer;
        const rows = {{
          f: new Float64Array(bytes), i: new BigInt64Array(bytes), u: new BigUint64Array(bytes),
        }};
        const floats = new Float64Array((rows.f.length / inputs.length) * outputs.length);
        const integers = new BigInt64Array(floats.buffer);
        const read = (type, at) => (type.endsWith("64") ? (x) => x : Number)(rows[type[0]][at]);
        for (let start = 0, at = 0; start < rows.f.length; start += inputs.length) {{
          const result = exported(...inputs.map((type, n) => read(type, start + n)));
          for (const [name, type] of outputs) {{
            const value = outputs.length > 1 ? result[name] : result;
            if (type[0] === "f") floats[at++] = value;
            else integers[at++] = BigInt(value);
          }}
        }}
        writeFileSync("outputs", floats);
    """


def _program(language: str, source: str, signature: ExportedSignature, folder: Path) -> list[str]:
    """Build it in the folder, and give the command that runs it."""
    if language == "typescript":
        (folder / "port.mjs").write_text(source, "utf-8")
        (folder / "main.mjs").write_text(_javascript_main(signature), "utf-8")
        return [*NODE.command(_PURPOSE), "main.mjs"]
    if language == "c":
        # Under another name, so that the port cannot stand in for a function that `main` calls.
        files = {"port.c": f"#define {signature.name} exported\n{source}"}
        files["main.c"] = _c_main(signature)
        arguments = [*C_FLAGS, "-w", *files, "-o", "main.exe", "-lm"]
    else:
        files = {"port.rs": source, "main.rs": _rust_main(signature)}
        # A debug build panics on overflow, so that too must not happen.
        checks = ["-C", "overflow-checks", "-C", "strip=symbols", "-A", "warnings"]
        arguments = ["--edition=2021", "-O", *checks, "main.rs", "-o", "main.exe"]
    program = folder / "main.exe"
    program.write_bytes(compile_files(TOOLS[language], arguments, files, program.name, _PURPOSE))
    program.chmod(0o700)
    return [str(program)]


def run_exported(
    language: str, source: str, signature: ExportedSignature, inputs: Columns
) -> Columns:
    """TypeScript is given without its annotations. Raises `ProgramFailed` if the code stops."""
    with TemporaryDirectory() as scratch, np.errstate(all="ignore"):
        folder, types = Path(scratch), signature.inputs
        cells = [inputs[name].astype(DTYPES[_wide(types[name])]).view(np.int64) for name in types]
        np.column_stack(cells).tofile(folder / "inputs")
        run_program(_program(language, source, signature, folder), folder, _SECONDS_ALLOWED)
        table = np.fromfile(folder / "outputs", np.int64).reshape(row_count(inputs), -1)
        return {
            name: column.copy().view(DTYPES[_wide(kind)]).astype(DTYPES[kind])
            for (name, kind), column in zip(signature.outputs.items(), table.T, strict=True)
        }
