"""The classes of a Java or C# program, the types that its names stand for, and finding both."""

from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, field
from enum import Enum

from samebits.ports.languages.managed import tree
from samebits.ports.languages.managed.flow import unmodelled
from samebits.ports.languages.managed.tree import Node, Routine, TypeName
from samebits.ports.languages.managed.values import (
    BOOLEAN,
    BYTE,
    CHAR,
    DOUBLE,
    FLOAT,
    INT,
    LONG,
    SBYTE,
    SHORT,
    UINT,
    ULONG,
    USHORT,
    Kind,
    ManagedValue,
)

CONSTRUCTOR = "#new"
INDEXER = "[]"


class Runtime(Enum):
    JAVA = "java"
    MONO = "mono"
    DOTNET = "dotnet"


_SHARED = {"short": SHORT, "char": CHAR, "int": INT, "long": LONG, "float": FLOAT, "double": DOUBLE}
JAVA_KINDS = _SHARED | {"boolean": BOOLEAN, "byte": SBYTE}
CSHARP_KINDS = _SHARED | {
    "bool": BOOLEAN,
    "sbyte": SBYTE,
    "byte": BYTE,
    "ushort": USHORT,
    "uint": UINT,
    "ulong": ULONG,
}
CSHARP_CLASSES = {
    "System.Boolean": BOOLEAN,
    "System.SByte": SBYTE,
    "System.Byte": BYTE,
    "System.Int16": SHORT,
    "System.UInt16": USHORT,
    "System.Char": CHAR,
    "System.Int32": INT,
    "System.UInt32": UINT,
    "System.Int64": LONG,
    "System.UInt64": ULONG,
    "System.Single": FLOAT,
    "System.Double": DOUBLE,
}
"""The classes for which C#'s keywords are other names."""


@dataclass
class Imports:
    """What a file says about the names that it uses."""

    aliases: dict[str, str] = field(default_factory=dict)
    """Java's import of one class, and C#'s `using A = B`."""
    packages: list[str] = field(default_factory=list)
    statics: list[tuple[str, str | None]] = field(default_factory=list)
    """A class, and the one member that is imported from it, or None for all."""
    inside_namespace: object = None
    """The place of a `using` inside a namespace, which goes before the classes outside that."""


@dataclass(eq=False)
class FieldDeclaration:
    name: str
    type: TypeName
    value: Node | None
    modifiers: frozenset[str]
    """`static`, `const`, `final`, `readonly` and so on. A constant is also static."""


@dataclass(eq=False)
class ClassType(ManagedValue):
    """A class, a struct, an interface, a record or an enum."""

    name: str
    package: str
    imports: Imports
    outer: "ClassType | None" = None
    keywords: frozenset[str] = frozenset()
    """Which of the above it is, and `library` for one of ours."""
    modifiers: frozenset[str] = frozenset()
    bases: list[TypeName] = field(default_factory=list)
    type_variables: tuple[str, ...] = ()
    fields: dict[str, FieldDeclaration] = field(default_factory=dict)
    methods: dict[str, list[Routine]] = field(default_factory=dict)
    """A property is `get X` and `set X`, and an operator `operator +`."""
    static_steps: list[FieldDeclaration | Node] = field(default_factory=list)
    instance_steps: list[FieldDeclaration | Node] = field(default_factory=list)
    """The initializers of its fields, and its blocks, in the order that they run."""
    enum_kind: Kind | None = None
    refusal: str | None = None
    """Why its objects are not modelled."""

    @property
    def full_name(self) -> str:
        return f"{self.outer.full_name if self.outer else self.package}.{self.name}".lstrip(".")

    def enclosing(self) -> list["ClassType"]:
        """Itself, and then the classes that it is declared in."""
        return [self, *(self.outer.enclosing() if self.outer else ())]

    def add_field(self, declared: FieldDeclaration) -> None:
        self.fields[declared.name] = declared
        if declared.value is not None:
            is_static = "static" in declared.modifiers
            (self.static_steps if is_static else self.instance_steps).append(declared)

    def add_method(self, routine: Routine) -> None:
        self.methods.setdefault(routine.name, []).append(routine)


@dataclass(frozen=True)
class ArrayType:
    element: "Resolved"
    is_grid: bool = False
    """C#'s `[,]`, which is modelled as an array of its rows."""


@dataclass(frozen=True)
class TupleType:
    parts: tuple["Resolved", ...]
    labels: tuple[str, ...] = field(compare=False)


@dataclass(frozen=True)
class Foreign(ManagedValue):
    """A dotted name that the sources do not declare: a package, or a class that is not modelled."""

    name: str
    is_type_variable: bool = False

    @property
    def description(self) -> str:
        return self.name


Resolved = Kind | ClassType | ArrayType | TupleType | Foreign


class ClassTable:
    def __init__(self, classes: Iterable[ClassType], runtime: Runtime) -> None:
        self.runtime = runtime
        self.classes: dict[str, ClassType] = {}
        self._lineages: dict[ClassType, list[ClassType]] = {}
        self._found: dict[tuple[str, ClassType], ClassType | None] = {}
        self.repeated: list[str] = []
        for each in classes:
            self.repeated += [each.full_name] if each.full_name in self.classes else []
            self.classes[each.full_name] = each

    def lineage(self, declared: ClassType) -> list[ClassType]:
        """Itself, its base classes from the nearest on, and then its interfaces."""
        if declared not in self._lineages:
            self._lineages[declared] = [declared]
            found = [self.find(base.name, declared) for base in declared.bases]
            self._found.clear()
            every = [declared, *(each for base in found if base for each in self.lineage(base))]
            # The longer lineage goes first, so that each comes before those that it extends.
            ordered = sorted(
                dict.fromkeys(every[1:]),
                key=lambda each: ("interface" in each.keywords, -len(self.lineage(each))),
            )
            self._lineages[declared] = [declared, *ordered]
        return self._lineages[declared]

    def base(self, declared: ClassType) -> ClassType | None:
        bases = self.lineage(declared)[1:2]
        return bases[0] if bases and "interface" not in bases[0].keywords else None

    def is_inherited(self, modifiers: frozenset[str], base: ClassType, heir: ClassType) -> bool:
        """Whether a class has a member that its base declares with these modifiers."""
        if modifiers & {"public", "internal", "protected"} or base.keywords & {
            "interface",
            "library",
        }:
            return True
        is_neighbour = self.runtime is Runtime.JAVA and base.package == heir.package
        return is_neighbour and "private" not in modifiers

    def nested(self, outer: ClassType, name: str) -> ClassType | None:
        for each in self.lineage(outer):
            found = self.classes.get(f"{each.full_name}.{name}")
            if found and (each is outer or self.is_inherited(found.modifiers, each, outer)):
                return found
        return None

    def find(self, name: str, inside: ClassType) -> ClassType | None:
        if (name, inside) not in self._found:
            found = self._find(name, inside)
            self._found[name, inside] = found
        return self._found[name, inside]

    def _find(self, name: str, inside: ClassType) -> ClassType | None:
        first, dot, rest = name.partition(".")
        for outer in inside.enclosing():
            if found := self.nested(outer, first):
                return self.classes.get(found.full_name + dot + rest)
        if first in inside.imports.aliases:
            namesakes = (f"{each}.{first}" for each in self._namespaces(inside) if each)
            target = inside.imports.aliases[first]
            is_hidden = any(each in self.classes and each != target for each in namesakes)
            if is_hidden and self.runtime is not Runtime.JAVA:
                raise unmodelled(f"{first}, which is both an alias and a class,")
            return self.classes.get(target + dot + rest)
        spelled = (f"{prefix}.{name}".lstrip(".") for prefix in self._prefixes(inside))
        return next((self.classes[each] for each in spelled if each in self.classes), None)

    def _namespaces(self, inside: ClassType) -> Iterator[str]:
        package = inside.package
        yield package
        while self.runtime is not Runtime.JAVA and package:
            yield (package := package.rpartition(".")[0])

    def _prefixes(self, inside: ClassType) -> Iterator[str]:
        yield from self._namespaces(inside)
        yield from inside.imports.packages
        yield from (owner for owner, _ in inside.imports.statics)
        yield from ("java.lang", "")

    def resolve(
        self, name: TypeName, inside: ClassType, variables: Mapping[str, Resolved]
    ) -> Resolved:
        """`variables` are the type variables of the method that names it."""
        parts = tuple(self.resolve(part, inside, variables) for part in name.parts)
        match name.name:
            case tree.ARRAY:
                return ArrayType(parts[0])
            case tree.GRID:
                return ArrayType(parts[0], is_grid=True)
            case tree.TUPLE:
                return TupleType(parts, name.labels)
        kinds = JAVA_KINDS if self.runtime is Runtime.JAVA else CSHARP_KINDS
        spelling = inside.imports.aliases.get(name.name, name.name)
        if found := kinds.get(spelling) or variables.get(name.name):
            return found
        if any(name.name in each.type_variables for each in inside.enclosing()):
            return Foreign(name.name, is_type_variable=True)
        if declared := self.find(name.name, inside):
            if kind := CSHARP_CLASSES.get(declared.full_name) or declared.enum_kind:
                return kind
            # Of a class such as Java's `Float`, only the static members are modelled.
            if "library" not in declared.keywords or CONSTRUCTOR in declared.methods:
                return declared
        return Foreign(name.name)
