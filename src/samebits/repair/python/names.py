"""The names that repaired source may use in one module, and the lines that must define them."""

import ast
import math
from collections import defaultdict
from functools import cached_property
from itertools import count

import numpy as np

from samebits.bits import f32, fma
from samebits.ports.source import ModuleSource

_SUM32 = '''def {name}(values, start=0.0):
    """Add from left to right, rounding to binary32 at each step."""
    for value in values:
        start = {f32}(start + value)
    return start
'''
_ROUND_AWAY = '''def {name}(value):
    """Round as C's `lround` does: ties go away from zero."""
    return int(value + 0.5) if value >= 0 else int(value - 0.5)
'''


class ModuleNames:
    def __init__(self, module: ModuleSource, rounder: str | None, first_use: float) -> None:
        """`first_use` is the first line that runs on import and needs a name."""
        self._module, self._first_use = module, first_use
        self._imports: dict[str, str] = {}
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

    @property
    def sum32(self) -> str:
        name = self._free("sum32")
        self._helpers[name] = _SUM32.format(name=name, f32=self.f32)
        return name

    @property
    def round_away(self) -> str:
        name = self._free("round_away")
        self._helpers[name] = _ROUND_AWAY.format(name=name)
        return name

    def added_to(self, text: str) -> str:
        """The module's new text, with what the names used so far need."""
        if not self._imports and not self._helpers:
            return text
        names = [
            name if name == bound else f"{name} as {bound}"
            for name, bound in sorted(self._imports.items())
        ]
        parts = [f"from samebits import {', '.join(names)}\n"] if names else []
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
        added = "\n\n".join(parts + list(self._helpers.values()))
        is_definition = (
            self._helpers
            or leading == len(body)
            or isinstance(body[leading], ast.FunctionDef | ast.ClassDef)
        )
        gap = "\n\n" if parts else "\n\n\n"
        return (
            (before + gap if before else "") + added + ("\n\n" if is_definition else "\n") + after
        )


def _must_stay_on_top(line: str) -> bool:
    return line.startswith("#!") or (line.startswith("#") and "coding" in line)
