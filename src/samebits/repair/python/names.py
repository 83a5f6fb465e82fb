"""The names that repaired source may use in one module, and the lines that must define them."""

import ast
import ctypes
import json
import math
from collections import defaultdict
from functools import cached_property
from itertools import count, pairwise
from types import ModuleType

import numpy as np

from samebits.bits import f32, fma
from samebits.bits.fpu import Fpu
from samebits.bits.libm import math_function
from samebits.ports.source import ModuleSource
from samebits.repair.model.libraries import NAMED_LIBRARIES, Implementation
from samebits.repair.model.trees import ArithmeticMode
from samebits.repair.python import helpers


class ModuleNames:
    def __init__(self, module: ModuleSource, rounder: str | None, first_use: float) -> None:
        """`first_use` is the first line that runs on import and needs a name."""
        self._module, self._first_use = module, first_use
        self._imports: dict[str, str] = {}
        self._modules: dict[str, str] = {}
        self._helpers: dict[str, str] = {}
        self._taken = set(module.namespace)
        self._bindings: dict[str, list[int]] = defaultdict(list)
        """By name, the lines that bind it."""
        for node in ast.walk(module.tree):
            match node:
                case ast.Name(id=name, ctx=ast.Load()):
                    self._taken.add(name)
                case ast.Name(id=name) | ast.arg(arg=name) | ast.FunctionDef(name=name):
                    self._bindings[name].append(node.lineno)
                case ast.alias(name=name, asname=other):
                    self._bindings[other or name].append(node.lineno)
        self._taken |= self._bindings.keys()
        self._rounder = rounder if rounder and self._is_ready(rounder.partition(".")[0]) else None
        self.math, self.numpy = self._name_of(math), self._name_of(np)

    def _is_ready(self, name: str) -> bool:
        """Whether the module binds it in time, and nothing shadows it."""
        bindings = self._bindings[name]
        return (
            len(bindings) == 1 and bindings[0] < self._first_use and name in self._module.namespace
        )

    def _name_of(self, value: object) -> str | None:
        found = (name for name, each in self._module.namespace.items() if each is value)
        return next(filter(self._is_ready, found), None)

    def _free(self, *wishes: str) -> str:
        numbered = (f"{wishes[-1]}_{number}" for number in count(2))
        return next(
            name for names in (wishes, numbered) for name in names if name not in self._taken
        )

    def _imported(self, name: str, other: str) -> str:
        return self._imports.setdefault(name, self._free(name, other))

    @cached_property
    def f32(self) -> str:
        return self._rounder or self._name_of(f32) or self._imported("f32", "round32")

    @cached_property
    def fma(self) -> str:
        return self._name_of(fma) or self._imported("fma", "fused_multiply_add")

    @cached_property
    def numpy_single(self) -> str | None:
        return self._name_of(np.float32) or (self.numpy and f"{self.numpy}.float32")

    def module(self, module: ModuleType) -> str:
        """The name of a module, imported if need be."""
        if name := self._name_of(module):
            return name
        return self._modules.setdefault(module.__name__, self._free(module.__name__))

    def local(self, wish: str) -> str:
        self._taken.add(name := self._free(wish))
        return name

    def helper(self, wish: str, template: str, **fields: object) -> str:
        """Define something at the top of the module, once, and give its name."""
        name = self._free(wish)
        self._helpers[name] = template.format(name=name, **fields)
        return name

    def fpu(self, bits: int, mode: ArithmeticMode) -> str:
        arguments = [str(bits)]
        arguments += ['"zero"'] if ArithmeticMode.TOWARD_ZERO in mode else []
        arguments += ["flush=True"] if ArithmeticMode.FLUSH in mode else []
        call = f"{self._name_of(Fpu) or self._imported('Fpu', 'FloatUnit')}({', '.join(arguments)})"
        return self.helper("x87" if bits == 80 else f"fpu{bits}", "{name} = {call}\n", call=call)

    def library_function(self, function: str, implementation: Implementation, count: int) -> str:
        if implementation.library in NAMED_LIBRARIES:
            finder = self._name_of(math_function) or self._imported("math_function", "find_math")
            call = f'{finder}("{function}", "{implementation.library}")'
            wish = f"{implementation.library.lower().split()[0].partition('.')[0]}_{function}"
            return self.helper(wish.replace("correctly", "exact"), "{name} = {call}\n", call=call)
        module, symbol = self.module(ctypes), implementation.symbol(function)
        loader = self.helper("c_function", helpers.C_FUNCTION, ctypes=module)
        kind = "c_float" if implementation.is_single else "c_double"
        library = json.dumps(implementation.path)
        call = f'{loader}({library}, "{symbol}", {module}.{kind}, {count})'
        wish = symbol if implementation.is_single and not implementation.library else f"c_{symbol}"
        return self.helper(wish, "{name} = {call}\n", call=call)

    def added_to(self, text: str) -> str:
        """The module's new text, with what the names used so far need."""
        if not (self._imports or self._modules or self._helpers):
            return text
        names = [
            name if name == bound else f"{name} as {bound}"
            for name, bound in sorted(self._imports.items())
        ]
        parts = [f"from samebits import {', '.join(names)}\n"] if names else []
        modules = (
            name if name == bound else f"{name} as {bound}" for name, bound in self._modules.items()
        )
        parts = [
            "\n".join(
                filter(None, ["".join(f"import {each}\n" for each in sorted(modules)), *parts])
            )
        ]
        parts = list(filter(None, parts))
        lines, body = text.split("\n"), ast.parse(text).body
        has_docstring = ast.get_docstring(ast.Module(body, [])) is not None
        leading = next(
            (
                place
                for place, node in enumerate(body)
                if place >= has_docstring and not isinstance(node, ast.Import | ast.ImportFrom)
            ),
            len(body),
        )
        if leading:
            at = body[leading - 1].end_lineno or 0
        else:
            at = sum(1 for _ in filter(_must_stay_on_top, lines[:2]))
        before, after = "\n".join(lines[:at]), "\n".join(lines[at:]).lstrip("\n")
        added = _spaced([*parts, *self._helpers.values()])
        is_definition = (
            self._helpers
            or leading == len(body)
            or isinstance(body[leading], ast.FunctionDef | ast.ClassDef)
        )
        gap = "\n\n" if parts else "\n\n\n"
        return (
            (before + gap if before else "") + added + ("\n\n" if is_definition else "\n") + after
        )


def _spaced(parts: list[str]) -> str:
    """Two blank lines around a function, and none between assignments."""
    text = parts[0]
    for before, part in pairwise(parts):
        is_function = before.startswith("def ") or part.startswith("def ")
        gap = "\n\n" if is_function else "\n" if before.startswith(("import ", "from ")) else ""
        text += gap + part
    return text


def _must_stay_on_top(line: str) -> bool:
    return line.startswith("#!") or (line.startswith("#") and "coding" in line)
