"""Exports many ports into one file, so that it is compiled once, and compares them with Python."""

import ctypes
import json
from dataclasses import dataclass, replace
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np

from samebits import emit
from samebits.bits import DTYPES
from samebits.bits.narrowing import narrow
from samebits.codegen import toolchains
from samebits.export.compiler import CompiledPort, compile_port
from samebits.export.exporter import differing
from samebits.export.harness import C_FLAGS
from samebits.export.interpreter import Fuel, PastLimit, Stopped, run_draft
from samebits.ports.as_original import declared_inputs
from samebits.ports.modules import load_object
from samebits.ports.python import PythonPort
from samebits.ports.results import named_outputs, outputs_of
from samebits.ports.symbolic.trials import Failure, call_safely
from samebits.symbolic.terms import Unmodelled
from tests.export.random_ports import random_rows
from tests.proofs.random_pairs import pair


@dataclass
class _Case:
    label: str
    compiled: CompiledPort
    rows: list
    expected: list


class Batch:
    def __init__(self):
        self.cases, self.refused, self.wrong, self.past_limit = [], {}, [], 0
        self._namespace = emit.new_namespace()

    def add_pair(self, seed, folder):
        """The port of a pair that differs at one input, on that input and around it."""
        spoiled = pair(seed)
        x, n = spoiled.rare.values()
        rows = [(1.5, 7), (x, n), (x, n - 1), (-x, n), *(row[1:] for row in random_rows(seed))]
        path = spoiled.write(folder, f"pair_{seed}")
        self.add(f"pair {seed}", load_object(f"{path}:port"), rows)

    def add(self, label, function, rows):
        """Each row is a tuple of arguments."""
        port = PythonPort(function)
        inputs = {field.name: field.type for field in declared_inputs(port)}
        results = [call_safely(port, dict(zip(inputs, row, strict=True))) for row in rows]
        returned = [each for each in results if each is not None and not isinstance(each, Failure)]
        names = list(named_outputs(returned[0])) if returned else ["result"]
        try:
            compiled = compile_port(port, inputs, dict.fromkeys(names), self._namespace)
        except Unmodelled as error:
            self.refused[label] = str(error)
            return
        case = _Case(label, compiled, [], [])
        unchecked = tuple(f"raised {e.__name__}" for e in compiled.draft.escapes.unchecked)
        for row, result in zip(rows, results, strict=True):
            has_result, stops = result is not None and not isinstance(result, Failure), False
            try:
                run_draft(compiled.draft.entry, row, compiled.whole_outputs, Fuel(10**6))
            except PastLimit:
                # Only a limit that the header states excuses a row.
                self.past_limit += 1
                self.wrong += [] if compiled.limits else [(label, row, "an unstated limit")]
                continue
            except Stopped:
                stops = True
            if has_result and not stops:
                case.rows.append(row)
                lost = set()
                case.expected.append(outputs_of(result, names, lost))
                self.wrong += [(label, row, f"{name} is lost") for name in lost]
            elif has_result or not (stops or (result and result.text.startswith(unchecked))):
                self.wrong.append((label, row, f"Python gives {result}, and stopping is {stops}"))
        self.cases.append(case)

    def differences(self, language):
        """Those of the compiled code, and any case where only one side raises."""
        definitions = [each for case in self.cases for each in case.compiled.file.definitions]
        file = replace(self.cases[0].compiled.file, definitions=definitions)
        run = self._in_node if language == "typescript" else self._in_library
        found = list(self.wrong)
        for case, results in zip(self.cases, run(file, language), strict=True):
            for at, kind in enumerate(case.compiled.signature.outputs.values()):
                got, wanted = (
                    narrow(np.array([_plain(row[at]) for row in rows], object), kind)
                    for rows in (results, case.expected)
                )
                bad = np.flatnonzero(differing(got, wanted))[:1]
                found += [(case.label, case.rows[n], f"{got[n]!r} != {wanted[n]!r}") for n in bad]
        return found

    def _in_library(self, file, language):
        if language == "c":
            tool, flags = toolchains.C_COMPILER, [*C_FLAGS, "-shared", "-fPIC", "a.c", "-lm"]
        else:
            flags = ["--edition=2021", "--crate-type=cdylib", "-Awarnings", "a.rs"]
            tool = toolchains.RUST_COMPILER
        files = {"a.c" if language == "c" else "a.rs": emit.source_of(file, language)}
        built = toolchains.compile_files(tool, [*flags, "-o", "a.so"], files, "a.so", "the batch")
        library = toolchains.load_library(built)
        return [_called(library, case) for case in self.cases]

    def _in_node(self, file, language):
        calls = [
            [case.compiled.signature.name, [list(map(_text, row)) for row in case.rows]]
            for case in self.cases
        ]
        main = f"""
            import * as ports from "./ports.mjs";
            const text = (x) => (Object.is(x, -0) ? "-0.0" : String(x));
            const listed = (x) => (typeof x === "object" ? Object.values(x) : [x]);
            const run = ([name, rows]) =>
              rows.map((row) => listed(ports[name](...row.map(Number))).map(text));
            console.log(JSON.stringify({json.dumps(calls)}.map(run)));
        """
        with TemporaryDirectory() as folder:
            Path(folder, "ports.mjs").write_text(emit.source_of(file, "javascript"))
            Path(folder, "main.mjs").write_text(main)
            printed = toolchains.run_program(["node", "main.mjs"], folder, 600)
        for case, rows in zip(self.cases, json.loads(printed), strict=True):
            parsers = [
                float if k[0] == "f" else int for k in case.compiled.signature.outputs.values()
            ]
            yield [[parse(cell) for parse, cell in zip(parsers, row, strict=True)] for row in rows]


def _text(value):
    return repr(value).replace("inf", "Infinity")


def _plain(value):
    return value.item() if isinstance(value, np.generic) else value


def _called(library, case):
    signature, results = case.compiled.signature, []
    inputs, outputs = (
        [np.ctypeslib.as_ctypes_type(DTYPES[kind]) for kind in kinds.values()]
        for kinds in (signature.inputs, signature.outputs)
    )
    function = library[signature.name]
    function.restype = outputs[0] if len(outputs) == 1 else None
    for row in case.rows:
        cells = [kind() for kind in outputs if len(outputs) > 1]
        arguments = [kind(value) for kind, value in zip(inputs, row, strict=True)]
        result = function(*arguments, *map(ctypes.byref, cells))
        results.append([cell.value for cell in cells] or [result])
    return results
