"""Translating a JavaScript port: loading its modules, and calling its function."""

from collections.abc import Mapping, Sequence
from functools import cache, partial
from pathlib import Path

from samebits.ir.expressions import Span
from samebits.ports.languages.managed import tree
from samebits.ports.languages.managed.javascript.buffers import ELEMENTS, View
from samebits.ports.languages.managed.javascript.functions import FunctionRunner
from samebits.ports.languages.managed.javascript.library import Library
from samebits.ports.languages.managed.javascript.modules import SourceModule
from samebits.ports.languages.managed.javascript.objects import Builtin, Closure
from samebits.ports.languages.managed.javascript.operators import bigint
from samebits.ports.languages.managed.javascript.reader import Export, Import, JavaScriptReader
from samebits.ports.languages.managed.javascript.stripper import without_unused_imports
from samebits.ports.languages.managed.runtime_math import RuntimeMath
from samebits.ports.languages.managed.scalars import arithmetic, convert, is_within
from samebits.ports.languages.managed.signatures import BigInt, ClassRecord, Input, TypedArray
from samebits.ports.languages.managed.translator import Scope
from samebits.ports.languages.managed.values import (
    BIGINT,
    DOUBLE,
    LONG,
    ULONG,
    UNDEFINED,
    Instance,
    Kind,
    ManagedValue,
    Opaque,
    Scalar,
    Text,
    describe,
)
from samebits.ports.languages.source_port import Language
from samebits.ports.languages.syntax import SyntaxTree
from samebits.ports.shapes import Number, Record, Repeated, Shape

_ANY_64_BITS = (LONG.limits[0], ULONG.limits[1])


@cache
def _library() -> tree.Routine:
    path = Path(__file__).with_name("library.js")
    source = SyntaxTree(path, path.read_bytes(), Language.JAVASCRIPT)
    return JavaScriptReader(source, is_library=True).module()


class JavaScriptTranslator(FunctionRunner):
    def __init__(
        self, math: RuntimeMath, modules: Mapping[Path, SourceModule], path: Path, function: str
    ) -> None:
        super().__init__(math)
        self.assumptions = (
            "the JavaScript engine keeps to the ECMAScript standard, and nothing that is loaded "
            "with the port changes its library",
        )
        self._modules, self._path, self._function = modules, path, function
        self._library = Library(self.objects)
        self._exports: dict[Path, ManagedValue | None] = {}
        """None for a module that is being loaded."""
        self._globals, self._main = Scope(is_captured=True), Scope()
        self._is_started = False

    def _start(self) -> None:
        """Run the library and the modules, once."""
        if self._is_started:
            return
        self._exports, self._globals = {}, Scope(is_captured=True)
        with self.flow.aside(start_up=object()):
            for name, value in self._library.names().items():
                self._globals.cells[name] = self.flow.cell(value)
            with self.inside(self._globals) as scope:
                self.run_all(_library().body or [])
            every = self._globals.cells | scope.cells
            for cell in every.values():
                cell.is_final = True
            scope.capture()
            self._globals = Scope(None, {n: c for n, c in every.items() if n[0] != "$"}, True)
            self._load(self._path)
        self._is_started = True

    def _load(self, path: Path) -> ManagedValue:
        """A module's exports."""
        flow, module = self.flow, self._modules[path]
        if path in self._exports:
            return self._exports[path] or flow.refuse("a circle of imports")
        self._exports[path] = None
        routine = JavaScriptReader(module.source).module()
        statements = routine.body or []
        if module.is_typescript:
            statements = without_unused_imports(module.source, statements)
        holder = flow.instance()
        holder.cells["exports"] = flow.cell(exports := flow.instance())
        with self.inside(self._globals) as scope:
            scope.capture()
            if path == self._path:
                self._main = scope
            if not module.is_esm:
                require = self._library.function(partial(self._require, module))
                require.cells["main"] = flow.cell(flow.instance())
                known = Builtin(holder.birth, cells=holder.cells, name="module")
                for name, value in (("module", known), ("exports", exports), ("require", require)):
                    scope.cells[name] = flow.cell(value)
            for node in statements:
                self.mark(node)
                if isinstance(node, Import):
                    self._import(module, node)
                elif isinstance(node, Export) and node.specifier:
                    self._required(module, node.specifier)
            self.open_body(routine)
            self.run_all([each for each in statements if not isinstance(each, Import | Export)])
            for node in statements:
                if isinstance(node, Export):
                    self._export(module, node, exports)
        self._exports[path] = loaded = flow.read(holder.cells["exports"])
        return loaded

    def _required(self, module: SourceModule, specifier: str) -> ManagedValue:
        if specifier in module.imports:
            return self._load(module.imports[specifier])
        if specifier.startswith((".", "/")) and not specifier.endswith(".json"):
            self.flow.refuse(f"the module {specifier}")
        return Opaque(f"the module {specifier}")

    def _require(self, module: SourceModule, given: Sequence[ManagedValue]) -> ManagedValue:
        if len(given) != 2 or not isinstance(given[1], Text) or not self.flow.start_up:
            self.flow.refuse("this use of require")
        return self._required(module, given[1].text)

    def _import(self, module: SourceModule, node: Import) -> None:
        exports = self._required(module, node.specifier)
        path = module.imports.get(node.specifier)
        is_esm = path is not None and self._modules[path].is_esm
        for exported, local in node.names:
            if exported == "*" or (exported == "default" and not is_esm):
                cell = self.flow.cell(exports)
            elif is_esm and isinstance(exports, Instance) and exported in exports.cells:
                cell = exports.cells[exported]
            else:
                cell = self.flow.cell(self.objects.get(exports, exported))
            self.scope.cells[local] = cell

    def _export(self, module: SourceModule, node: Export, exports: Instance) -> None:
        """An export shares the variable's cell, so importers see any later change."""
        if node.specifier is None:
            cells = self.scope.cells
            exports.cells |= {name: cells[local] for local, name in node.names if local in cells}
            return
        other = self._required(module, node.specifier)
        if not isinstance(other, Instance):
            self.flow.refuse(f"an export from {describe(other)}")
        for local, name in node.names:
            if name == "*":
                passed = {key: cell for key, cell in other.cells.items() if key != "default"}
                exports.cells = passed | exports.cells
            elif local == "*":
                exports.cells[name] = self.flow.cell(other)
            elif local in other.cells:
                exports.cells[name] = other.cells[local]

    def _found(self, name: str) -> tuple[ManagedValue, ManagedValue]:
        """A dotted name's value and its owner, looked up as the harness does."""
        first, *rest = name.split(".")
        owner: ManagedValue = UNDEFINED
        cell = self._main.cells.get(first)
        value = self.flow.read(cell) if cell else UNDEFINED
        if value is UNDEFINED:
            exports = self._exports[self._path] or UNDEFINED
            is_whole = first == "default" and isinstance(exports, Closure)
            value = exports if is_whole else self.objects.get(exports, first)
        for part in rest:
            owner, value = value, self.objects.get(value, part)
        return value, owner

    def call_entry(self, arguments: Sequence[Input]) -> tuple[ManagedValue, list[ManagedValue]]:
        self._start()
        self.flow.at = Span(str(self._path), 1, 1)
        function, this = self._found(self._function)
        if isinstance(function, Closure) and function.routine:
            self.mark(function.routine)
        values = [self._argument(each) for each in arguments]
        return self.call(function, this, values), values

    def _argument(self, given: Input) -> ManagedValue:
        flow, shape = self.flow, given.shape
        made: ManagedValue
        if isinstance(shape, Number):
            made = flow.computed(self._number(given.numbers[given.route], shape))
        elif isinstance(shape, Repeated):
            elements = [self._argument(each) for each in given.parts().values()]
            if isinstance(shape, TypedArray):
                made = self._library.typed_array(ELEMENTS[shape.maker[: -len("Array")]], elements)
            else:
                made = flow.array(elements)
        else:
            maker = self._found(shape.maker)[0] if isinstance(shape, ClassRecord) else None
            made = flow.instance(maker and self.objects.get(maker, "prototype"))
            made.cells = {key: flow.cell(self._argument(p)) for key, p in given.parts().items()}
        self.wishes.routes[made] = given.route
        return made

    def _number(self, word: Scalar, shape: Number) -> Scalar:
        if isinstance(shape, BigInt):
            return bigint(word)
        if shape.is_truth:
            return arithmetic("!=", word, 0, None)
        if word.kind.type.is_float or word.kind in (LONG, ULONG):
            return convert(word, DOUBLE, None)
        return self.operators.number(word)

    def parts(self, value: ManagedValue, shape: Shape) -> dict[str, ManagedValue]:
        if isinstance(value, View) or (isinstance(value, Instance) and value.is_array):
            return {str(at): each for at, each in enumerate(self.objects.elements(value))}
        if not isinstance(shape, Record):
            self.flow.refuse("a result of another shape")
        return {str(key): each for key, each in self.objects.own(value).items()}

    def output(self, value: ManagedValue, kind: Kind) -> Scalar:
        if not isinstance(value, Scalar):
            self.flow.refuse(f"{describe(value)} as a result")
        number = self.objects.numeric(value)
        if (number.kind is BIGINT) == kind.type.is_float:
            self.flow.refuse("a result of another type")
        if number.kind is BIGINT and not is_within(number.bounds, _ANY_64_BITS):
            self.flow.refuse("a result that may need more than 64 bits")
        if number.whole and number.whole.kind is not LONG and not self.observe:
            # An integer column takes the number back to an integer, which a solver then sees.
            number = number.whole
        return convert(number, kind, self.flow.at)
