"""The stages from a Python port to a source file, in order."""

import ast
from collections.abc import Mapping
from dataclasses import dataclass
from textwrap import wrap

from samebits import emit
from samebits.bits import WordType
from samebits.decompile.names import Namespace
from samebits.export import draft
from samebits.export.dead_code import without_dead_code
from samebits.export.draft import Local, Procedure, Steps
from samebits.export.harness import ExportedSignature
from samebits.export.lifted_memory import MemoryFacts
from samebits.export.limits import limits_of, unchecked_errors
from samebits.export.lowering import FileLowering
from samebits.export.number_slots import INT32, INT64, UINT32, UINT64
from samebits.export.translator import Draft, translate
from samebits.ports.python import PythonPort
from samebits.symbolic.terms import Range, Term, Unmodelled

_WIDTH = 96
_INTEGER_TYPES: dict[WordType, Range] = {"i32": INT32, "u32": UINT32, "i64": INT64, "u64": UINT64}


@dataclass(frozen=True)
class CompiledPort:
    file: emit.SourceFile
    signature: ExportedSignature
    draft: Draft
    whole_outputs: list[Local]
    """The outputs without a stated type, for which the low bits are not enough."""
    limits: list[str]


def compile_port(
    port: PythonPort,
    inputs: Mapping[str, WordType],
    outputs: Mapping[str, WordType | None],
    namespace: Namespace | None = None,
) -> CompiledPort:
    """An output without a type gets the narrowest that holds all its values. Raises Unmodelled."""
    memory = MemoryFacts()
    translated, bodies = translated_without_dead_code(port, inputs, list(outputs), memory)
    for start in memory.starts:
        if start.is_used:
            raise Unmodelled(f"its result depends on what an earlier call left in {start.name}")
    results = dict(zip(outputs, translated.entry.results, strict=True))
    types = {name: outputs[name] or _narrowest(results[name]) for name in outputs}
    whole = [results[name] for name in outputs if not outputs[name] and results[name].sort == "int"]
    lowering = FileLowering(bodies, namespace or emit.new_namespace())
    definitions = lowering.definitions(inputs, types)
    limits = limits_of(bodies, whole)
    if called := ", ".join(sorted(lowering.library_calls)):
        limits.append(f"The last bit of {called} depends on the math library.")
    header = [f"{port.name}, exported from Python by samebits.", *limits]
    lines = [line for each in header + unchecked_errors(translated) for line in wrap(each, _WIDTH)]
    file = emit.SourceFile(definitions, lowering.namespace, lines)
    signature = ExportedSignature(definitions[-1].routine.name, inputs, types)
    return CompiledPort(file, signature, translated, whole, limits)


def translated_without_dead_code(
    port: PythonPort, inputs: Mapping[str, WordType], outputs: list[str], memory: MemoryFacts
) -> tuple[Draft, dict[Procedure, Steps]]:
    """The port is translated again for as long as that shows a guess to have been wrong."""
    eager = frozenset[ast.AST]()
    while True:
        known = memory.size()
        translated = translate(port, inputs, outputs, eager, memory)
        bodies = without_dead_code(translated.procedures)
        several = {translated.helpers[each] for each in _expressions_with_several_results(bodies)}
        if not several and memory.size() == known:
            return translated, bodies
        eager |= several


def _expressions_with_several_results(bodies: Mapping[Procedure, Steps]) -> set[Procedure]:
    """Helpers that were written as expressions on the guess that nothing reads their flags."""
    steps = (step for body in bodies.values() for step in draft.walk(body))
    parts = (part for step in steps for part in draft.parts_of(draft.operands_of(step)))
    details = (part.detail for part in parts if isinstance(part, Term))
    helpers = {each.helper for each in details if isinstance(each, draft.Outcome)}
    return {each for each in helpers if sum(result.is_used for result in each.results) > 1}


def _narrowest(result: Local) -> WordType:
    if result.sort in ("f32", "f64"):
        return result.sort
    fitting = (kind for kind, ends in _INTEGER_TYPES.items() if result.range.within(*ends[:2]))
    return next(fitting, "i64")
