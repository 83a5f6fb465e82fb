"""A port in C or C++."""

import re
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path

from samebits.ir.programs import RowProgram
from samebits.ports.languages.builds import Build
from samebits.ports.languages.c import compilation, shims
from samebits.ports.languages.c.choices import open_choices
from samebits.ports.languages.c.definitions import Declarator, array_lengths, declarators
from samebits.ports.languages.c.differences import refuse_different_readings, refuse_wide_bit_fields
from samebits.ports.languages.c.flags import SOURCE_SUFFIXES, SUFFIXES, Recipe, Recipes
from samebits.ports.languages.c.guard_test import guard_text
from samebits.ports.languages.guard_test import GuardTest
from samebits.ports.languages.llvm.mirror import split_lengths
from samebits.ports.languages.llvm.port import CompiledPort
from samebits.ports.languages.llvm.signature import SignatureReader
from samebits.ports.languages.llvm.units import Definition, Linked
from samebits.ports.languages.options import BuildOptions
from samebits.ports.languages.source_port import Language
from samebits.support.edits import UserFile
from samebits.support.errors import BadInput, suggest
from samebits.symbolic.terms import Unmodelled

_FUNCTION = re.compile(
    r"((?:\w+(?:::|\.))*)(operator\s*(?:\(\)|[^\w\s(]+)|\w+)(<.*?>)?\s*(?:\((.*)\))?"
)
"""Its scopes, its name, a template's arguments and an overload's parameters."""


@dataclass(frozen=True)
class Project:
    recipes: tuple[Recipe, ...]
    """The named file's comes first."""
    binaries: tuple[Path, ...]
    sources: Mapping[Path, bytes]

    @property
    def language(self) -> Language:
        return Language.CPP if self.recipes[0].is_cpp else Language.C

    def including(self, recipe: Recipe) -> "Project":
        read = {path: UserFile.read(path).content for path in compilation.own_files(recipe)}
        return Project((*self.recipes, recipe), self.binaries, {**read, **self.sources})

    def is_built_by_clang(self) -> bool:
        return all(
            "__clang__" in compilation.defined_macros(r.compiler(), r.flags, r, self.sources)
            for r in self.recipes
        )

    def linked(self, addition: str, *flags: str) -> Linked:
        additions = [addition, *[""] * len(self.recipes)]
        pairs = zip(self.recipes, additions, strict=False)
        return Linked(
            [compilation.llvm_text(each, self.sources, text, flags) for each, text in pairs]
        )


@dataclass(frozen=True)
class Target:
    """The function, as code after the user's file can name it."""

    name: str
    probe: str
    lengths: Mapping[str, int]


class CPort(CompiledPort):
    def __init__(self, project: Project, target: Target, linked: Linked, timeout: float) -> None:
        self._project, self._target, self._linked = project, target, linked
        self.path, self.language = project.recipes[0].path, project.language
        symbol = linked.variables[shims.TARGET].mentions[:1]
        if not symbol or (function := linked.functions.get(symbol[0])) is None:
            raise BadInput(
                f"{self.path.name} declares {target.name}, but it is virtual or defined elsewhere",
                hint="Name the file that defines it, or add that with --source FILE.",
            )
        reader = SignatureReader(linked, function, is_rust=False)
        signature = reader.read(self._declared_lengths(function), target.lengths)
        super().__init__(signature, project.sources, timeout)

    def _declared_lengths(self, function: Definition) -> dict[str, int]:
        node, sources = function.subprogram, self._project.sources
        if node and (file := node.file) and file in sources:
            for each in declarators({file: sources[file]}, self.language):
                if each.node.start_point.row + 1 == node.number("line") and each.name.endswith(
                    function.name.partition("<")[0]
                ):
                    return array_lengths(each, sources)
        return {}

    @property
    def _shim(self) -> str:
        if self.language is Language.C:
            return shims.c_shim(self._target.name, self.signature)
        return self._target.probe + shims.cpp_shim(self._target.name, self.signature)

    def _build(self) -> Build:
        project = self._project
        harness = self.harness_text(Path(__file__).with_name("harness.c.txt").read_text("utf-8"))
        return compilation.executable(
            project.recipes, project.binaries, self.sources, self._shim, harness
        )

    def _translate(self) -> RowProgram:
        from samebits.ports.languages.llvm.entry import is_called_directly, program_of

        for flag in (flag for recipe in self._project.recipes for flag in recipe.unmodelled_flags):
            raise Unmodelled(f"what {flag} does to {self.path.name} is not modelled")
        refuse_different_readings(self._project.recipes, self.sources)
        refuse_wide_bit_fields(self._linked)
        is_direct = is_called_directly(self.signature)
        linked = self._linked if is_direct else self._project.linked(self._shim)
        compiler = Path(self._project.recipes[0].compiler()[0]).name
        assumptions = [
            f"{compiler} builds {self.path.name} as clang reads it without optimising",
            "there is no undefined behaviour of a kind that is not checked, such as aliasing",
        ]
        recipes = self._project.recipes
        program = program_of(
            linked,
            self.signature,
            self.sources,
            is_rust=False,
            is_checked=True,
            is_optimised=any(each.is_optimised for each in recipes),
            assumptions=assumptions,
        )
        if not self._project.binaries and not any(each.links_libraries for each in recipes):
            return program
        # A library of the user's may have its own `sinf`. As a new object, it equals no other's.
        models = {name: partial(model) for name, model in program.models.items()}
        return replace(program, models=models)

    def program_to_prove(self) -> RowProgram:
        program, project = self.program(), self._project
        with_every_copy = partial(project.linked, self._target.probe, "-fno-elide-constructors")
        choices = open_choices(self._linked, self.signature.function, self.sources, with_every_copy)
        if (choice := next(choices, None)) and not project.is_built_by_clang():
            raise Unmodelled(f"{choice}. With CC=clang and CXX=clang++, the model has the real one")
        return program

    def guard_test(self, guard: GuardTest) -> str:
        project = self._project
        return guard_text(
            guard, self._target.name, self.signature, project.recipes, project.binaries
        )

    def revised(self, contents: Mapping[Path, bytes]) -> "CPort":
        project = replace(self._project, sources={**self.sources, **contents})
        return CPort(project, self._target, project.linked(self._target.probe), self.timeout)


def load(path: Path, function: str, options: BuildOptions, timeout: float) -> CPort:
    recipes = Recipes(path, options)
    others = [each.resolve() for each in options.sources]
    project = Project((), tuple(each for each in others if each.suffix.lower() not in SUFFIXES), {})
    for file in dict.fromkeys([path, *others]):
        if file not in project.binaries:
            project = project.including(recipes.of(file))
    target, linked = _find(project, function)
    project, linked = _with_needed_files(project, recipes, target, linked)
    return CPort(project, target, linked, timeout)


def _find(project: Project, function: str) -> tuple[Target, Linked]:
    """The compiler decides what a name means. The text only completes it, and words the errors."""
    text, lengths = split_lengths(function)
    file = project.recipes[0].path.name
    if not (parts := _FUNCTION.fullmatch(text)):
        raise BadInput(f"{file}: {function!r} is not the name of a function")
    name, template, parameters = parts[1].replace(".", "::") + parts[2], parts[3] or "", parts[4]
    known = list(declarators(project.sources, project.language, parts[2]))
    found = [each for each in known if each.name == name]
    found = found or [each for each in known if each.name.endswith(f"::{name}")]
    if len({each.name for each in found}) > 1:
        raise _ambiguity(file, name, found)
    name, namespace = (found[0].name, found[0].namespace) if found else (name, "")
    probes = [shims.c_probe(name)]
    if project.language is Language.CPP:
        probes = [shims.cpp_probe(name + template, parameters, namespace)]
        if parameters is None and len(found) == 1:
            # It may share its name with a library's function, such as `lerp`.
            probes.append(shims.cpp_probe(name + template, found[0].parameter_text, namespace))
    failures = []
    for probe in probes:
        try:
            return Target(name + template, probe, lengths), project.linked(probe)
        except BadInput as failure:
            failures.append(failure)
    project.linked("")  # If the file itself does not compile, that is what to say.
    if not found:
        names = [each.name for each in declarators(project.sources, project.language)]
        raise BadInput(f"{file} has no function {name!r}", suggest(name, names))
    if len(found) > 1:
        raise _ambiguity(file, name, found)
    if found[0].is_template and not template:
        raise BadInput(f"{name} is a template", f"Give its arguments, as in '{name}<float>'.")
    raise failures[0]


def _ambiguity(file: str, name: str, found: list[Declarator]) -> BadInput:
    choices = ", ".join(f"'{each.name}({each.parameter_text})'" for each in found)
    return BadInput(f"{file} has several functions named {name}", hint=f"Name one of {choices}.")


def _with_needed_files(
    project: Project, recipes: Recipes, target: Target, linked: Linked
) -> tuple[Project, Linked]:
    """Add `vec.c` if `vec.h` is included, and it defines something that the function lacks.

    It is looked for beside the header, and among the compile commands.
    """
    tried = set(project.sources)
    while missing := linked.undefined([shims.TARGET]):
        stems = {path.stem for path in project.sources}
        beside = (
            path.with_suffix(suffix) for path in project.sources for suffix in SOURCE_SUFFIXES
        )
        listed = (path for path in recipes.listed if path.stem in stems)
        untried = [path for path in (*beside, *listed) if path not in tried and path.is_file()]
        if not untried:
            break
        tried.add(untried[0])
        with suppress(BadInput):
            wider = project.including(recipes.of(untried[0]))
            relinked = wider.linked(target.probe)
            if missing - relinked.undefined([shims.TARGET]):
                project, linked = wider, relinked
    return project, linked
