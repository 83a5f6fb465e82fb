"""A `node:test` test of a JavaScript or TypeScript port."""

import json
import re
from collections.abc import Iterator

from samebits.bits import WordType
from samebits.ports.languages.guard_test import GuardTest
from samebits.ports.languages.managed.javascript.modules import SourceModule, is_esm_path
from samebits.ports.languages.managed.javascript.reader import Export, JavaScriptReader
from samebits.ports.languages.managed.signatures import (
    ClassRecord,
    StatedSignature,
    TypedArray,
    makers_of,
    members_of,
)
from samebits.ports.shapes import RESULT, Number, Repeated, Shape, leaves
from samebits.support.errors import BadInput

_TEST = """\
// @ts-nocheck
// Keeps {name} exact. Written by `samebits explain --emit-test`.
// Run: node --test {file}{advice}
{imports}

async function load() {{
{loader}
}}

function same(row, column, got, expected) {{
  assert.ok({comparison}, `row ${{row + 1}}: ${{column}} is ${{got}}, not ${{expected}}`);
}}

test("{name} has the same bits", async () => {{
  const port = await load();
  rows.forEach((row, at) => {{
{body}
  }});
}});

{rows}"""
_MODULE_IMPORTS = """\
import assert from "node:assert";
import { readFileSync } from "node:fs";
import Module from "node:module";
import test from "node:test";

const here = import.meta.url;"""
_SCRIPT_IMPORTS = """\
const assert = require("node:assert");
const { readFileSync } = require("node:fs");
const Module = require("node:module");
const test = require("node:test");

const here = require("node:url").pathToFileURL(__filename);"""
_WITHOUT_TYPES = """\
  const compilerOptions = { target: "es2022", module: "es2022" };
  text = Module.stripTypeScriptTypes?.(text, { mode: "transform" })
    ?? Module.createRequire(url)("typescript")
      .transpileModule(text, { compilerOptions }).outputText;"""


def guard_text(
    guard: GuardTest, module: SourceModule, name: str, signature: StatedSignature
) -> str:
    makers = [maker for slot in signature.slots for maker in makers_of(slot.shape)]
    roots = list(dict.fromkeys(each.partition(".")[0] for each in (name, *makers)))
    is_typed = module.is_typescript
    return _TEST.format(
        name=name,
        file=json.dumps(guard.path.name),
        advice=" (TypeScript needs Node.js 22.18, or else tsx or typescript)" if is_typed else "",
        imports=_MODULE_IMPORTS if is_esm_path(guard.path) else _SCRIPT_IMPORTS,
        loader="\n".join(_loader(guard, module, roots)),
        comparison="Object.is(got, expected)"
        + (" || got === expected" if guard.ignore_zero_sign else ""),
        body="\n".join(f"    {line}" for line in _body(guard, name, signature)),
        rows=guard.rows("typescript", "original").replace("\nexport const rows", "\nconst rows"),
    )


def _loader(guard: GuardTest, module: SourceModule, roots: list[str]) -> Iterator[str]:
    """The test imports a function that is exported, and otherwise reads the file itself."""
    path = re.sub(r"[%#?]", lambda mark: f"%{ord(mark[0]):02x}", guard.relative(guard.port_path))
    yield f"  const url = new URL({json.dumps('./' + path)}, here);"
    statements = JavaScriptReader(module.source).module().body or [] if module.is_esm else []
    exported = {name for each in statements if isinstance(each, Export) for _, name in each.names}
    if exported.issuperset(roots):
        yield "  return import(url);"
        return
    yield '  let text = readFileSync(url, "utf8").replace(/^\\uFEFF?(#!.*)?/, "");'
    if module.is_typescript:
        yield _WITHOUT_TYPES
    if not module.is_esm:
        own = [f'{root}: typeof {root} === "undefined" ? exports.{root} : {root}' for root in roots]
        found = ", ".join(
            "default: exports" if each.startswith("default:") else each for each in own
        )
        ending = json.dumps(f"\n;exports = module.exports; return {{ {found} }};")
        yield "  const loaded = { exports: {} };"
        yield f'  const run = new Function("require", "module", "exports", text + {ending});'
        yield "  return run(Module.createRequire(url), loaded, loaded.exports);"
    elif module.imports:
        raise BadInput(f"a test cannot reach {roots[0]} in {module.source.path.name}", "Export it.")
    else:
        ending = json.dumps(f"\nexport {{ {', '.join(r for r in roots if r not in exported)} }};")
        yield f'  return import("data:text/javascript," + encodeURIComponent(text + {ending}));'


def _body(guard: GuardTest, name: str, signature: StatedSignature) -> Iterator[str]:
    members = iter(guard.input_members.values())
    yield f"const given = [{', '.join(_literal(slot.shape, members) for slot in signature.slots)}];"
    yield f"const {RESULT} = port.{name}(...given);"
    holders = [(RESULT, RESULT, signature.result)] if signature.result else []
    holders += [(f"given[{at}]", slot.name, slot.shape) for at, slot in enumerate(signature.slots)]
    places = {
        leaf.column: holder + "".join(f"[{json.dumps(step)}]" for step in leaf.path)
        for holder, own, shape in reversed(holders)
        for leaf in leaves(own, shape)
    }
    for column, (member, word_type) in guard.output_members.items():
        got = _narrowed(places[column], word_type)
        yield f"same(at, {json.dumps(column)}, {got}, row.{member});"


def _literal(shape: Shape, members: Iterator[str]) -> str:
    if isinstance(shape, Number):
        return f"row.{next(members)}{' !== 0' if shape.is_truth else ''}"
    parts = {key: _literal(inner, members) for key, inner in members_of(shape).items()}
    if isinstance(shape, Repeated):
        listed = f"[{', '.join(parts.values())}]"
        return f"{shape.maker}.from({listed})" if isinstance(shape, TypedArray) else listed
    pairs = [f"{json.dumps(key)}: {value}" for key, value in parts.items()]
    pairs += [f"__proto__: port.{shape.maker}.prototype"] if isinstance(shape, ClassRecord) else []
    return f"{{ {', '.join(pairs)} }}"


def _narrowed(value: str, word_type: WordType) -> str:
    if word_type[0] == "f":
        return f"Math.fround({value})" if word_type == "f32" else f"Number({value})"
    whole = f'BigInt(typeof {value} === "number" ? Math.trunc({value}) : {value})'
    wrapped = f"BigInt.as{'Int' if word_type[0] == 'i' else 'Uint'}N({word_type[1:]}, {whole})"
    return wrapped if word_type[1:] == "64" else f"Number({wrapped})"
