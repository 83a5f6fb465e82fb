"""Translating a Java or C# port: reading its classes, and calling its method."""

import re
from collections.abc import Sequence
from functools import cache
from pathlib import Path

from samebits.ports.languages.managed.classes.csharp_reader import CSharpReader
from samebits.ports.languages.managed.classes.declarations import (
    ArrayType,
    ClassTable,
    ClassType,
    Resolved,
    Runtime,
    TupleType,
)
from samebits.ports.languages.managed.classes.java_reader import ORDINAL, JavaReader
from samebits.ports.languages.managed.classes.objects import (
    declared_type,
)
from samebits.ports.languages.managed.classes.overloads import Match, Passed
from samebits.ports.languages.managed.classes.semantics import ClassSemantics
from samebits.ports.languages.managed.flow import unmodelled
from samebits.ports.languages.managed.runtime_math import RuntimeMath
from samebits.ports.languages.managed.scalars import (
    arithmetic,
    convert,
)
from samebits.ports.languages.managed.signatures import Input, members_of
from samebits.ports.languages.managed.values import (
    BOOLEAN,
    Cell,
    Instance,
    Kind,
    ManagedValue,
    Scalar,
    describe,
)
from samebits.ports.languages.source_port import Language
from samebits.ports.languages.syntax import SyntaxTree
from samebits.ports.shapes import Number, Repeated, Shape

_ASSUMPTIONS = {
    Runtime.JAVA: "javac and the JVM keep to the specification of Java 17",
    Runtime.MONO: "it is built by mcs and run by Mono, which works out `float` in binary32",
    Runtime.DOTNET: "it runs on .NET Core 3 or later, which works out `float` in binary32",
}
_TEMPLATE = re.compile(r"^(.*) // T: (.*)$", re.MULTILINE)


@cache
def _library(language: Language) -> list[ClassType]:
    def expand(line: re.Match[str]) -> str:
        return "\n".join(re.sub(r"\bT\b", word, line[1]) for word in line[2].split())

    path = Path(__file__).with_name("Library.java" if language is Language.JAVA else "Library.cs")
    source = SyntaxTree(path, _TEMPLATE.sub(expand, path.read_text("utf-8")).encode(), language)
    if language is Language.CSHARP:
        return CSharpReader(source, is_library=True).classes()
    classes = JavaReader(source, is_library=True).classes()
    for each in classes:
        each.package = "java.util" if each.name in ("Arrays", "Random") else "java.lang"
    return classes


class ClassTranslator(ClassSemantics):
    def __init__(
        self,
        math: RuntimeMath,
        sources: Sequence[SyntaxTree],
        runtime: Runtime,
        class_name: str,
        method_name: str,
    ) -> None:
        classes = [*_library(sources[0].language)]
        for source in sources:
            is_mono = runtime is Runtime.MONO
            reader = (
                JavaReader(source)
                if runtime is Runtime.JAVA
                else CSharpReader(source, is_mono=is_mono)
            )
            classes += reader.classes()
        super().__init__(math, table := ClassTable(classes, runtime))
        if table.repeated:
            raise unmodelled(f"{table.repeated[0]}, which is declared more than once,")
        own = [each for each in classes if "library" not in each.keywords]
        if len({each.package for each in own}) > 1:
            for at in filter(None, (each.imports.inside_namespace for each in own)):
                raise unmodelled("a `using` inside one of several namespaces", at)
        if class_name not in table.classes:
            raise unmodelled(f"the class {class_name}")
        self.assumptions = (_ASSUMPTIONS[runtime],)
        self.owner, self._method_name = table.classes[class_name], method_name

    def call_entry(self, arguments: Sequence[Input]) -> tuple[ManagedValue, list[ManagedValue]]:
        found = [
            method
            for method in self.methods(self.owner, self._method_name)
            if method.is_static and len(types := method.types(self.table)) == len(arguments)
            if all(map(self._has_shape, types, (each.shape for each in arguments)))
        ]
        if len(found) != 1:
            raise unmodelled(f"this overload of {self._method_name}")
        method, types = found[0], found[0].types(self.table)
        self.mark(method.routine)
        cells: list[Cell] = []
        given = []
        for formal, declared, each in zip(method.routine.formals, types, arguments, strict=True):
            is_out = "out" in formal.modifiers
            value = self.objects.default(declared) if is_out else self._argument(each, declared)
            cells.append(cell := self.flow.cell(value, declared))
            is_reference = is_out or "ref" in formal.modifiers
            given.append(
                Passed(
                    self.objects.copy(value), None, self.place_of(cell) if is_reference else None
                )
            )
        result = self.invoke(Match(method, list(range(len(given))), types), None, given)
        return result, list(map(self.flow.read, cells))

    def _has_shape(self, declared: Resolved, shape: Shape) -> bool:
        if isinstance(shape, Number):
            kind = declared.underlying or declared if isinstance(declared, Kind) else None
            name = kind and {"char": "u16", "boolean": "u8"}.get(kind.name, kind.name)
            is_enum = isinstance(declared, ClassType) and "enum" in declared.keywords
            return (name, kind is BOOLEAN) == (shape.type, shape.is_truth) or is_enum
        if isinstance(shape, Repeated):
            return isinstance(declared, ArrayType) and self._has_shape(
                declared.element, shape.element
            )
        return isinstance(declared, ClassType | TupleType)

    def _argument(self, given: Input, declared: Resolved | None) -> ManagedValue:
        made: ManagedValue
        parts = given.parts()
        if isinstance(declared, Kind):
            word = given.numbers[given.route]
            return (
                arithmetic("!=", word, 0, None)
                if declared is BOOLEAN
                else convert(word, declared, None)
            )
        if isinstance(declared, ArrayType):
            made = self.flow.array(
                [self._argument(e, declared.element) for e in parts.values()], declared
            )
        elif isinstance(declared, TupleType):
            made = self.objects.tuple(
                list(map(self._argument, parts.values(), declared.parts)), declared
            )
        elif isinstance(declared, ClassType) and "enum" not in declared.keywords:
            made = self.objects.allocate(declared)
            if made.cells.keys() != parts.keys():
                self.flow.refuse(f"a parameter of the class {declared.name}")
            values = [self._argument(e, declared_type(made.cells[key])) for key, e in parts.items()]
            if self.is_java and "record" in declared.keywords:
                return self.create(declared, list(map(Passed, values)))
            for key, value in zip(parts, values, strict=True):
                made.cells[key].value = self.flow.named(value)
        else:
            self.flow.refuse("a parameter of this type")
        self.wishes.routes[made] = given.route
        return made

    def parts(self, value: ManagedValue, shape: Shape) -> dict[str, ManagedValue]:
        if not isinstance(value, Instance):
            self.flow.refuse(f"{describe(value)} as a result")
        keys = range(self.objects.length(value)) if value.is_array else value.cells.keys()
        names = members_of(shape) if isinstance(value.family, TupleType) else keys
        return {
            str(name): self.objects.held(value, key) for name, key in zip(names, keys, strict=False)
        }

    def output(self, value: ManagedValue, kind: Kind) -> Scalar:
        is_enum = isinstance(value, Instance) and ORDINAL in value.cells
        number = self.scalar(self.objects.held(value, ORDINAL) if is_enum else value)
        return convert(number, kind, self.flow.at)
