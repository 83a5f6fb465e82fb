"""From a Python function to its syntax tree, and on to all the user's code that it reaches."""

import ast
import inspect
import sys
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from importlib.util import resolve_name
from operator import attrgetter
from types import FunctionType, ModuleType
from typing import Any

from samebits.ports.imports import imports_as
from samebits.ports.source.modules import ModuleSource, is_library, read_module
from samebits.support.errors import BadInput

_MISSING = object()


@dataclass(frozen=True, eq=False)
class FunctionSource:
    function: FunctionType
    """Without its decorators' wrappers, such as `functools.cache`."""
    node: ast.FunctionDef | ast.Lambda
    module: ModuleSource

    @property
    def name(self) -> str:
        return self.function.__name__

    def lookup(self, name: str) -> Any:
        """What a name that is not local stands for: a closure's cell, a global or a builtin.

        Raises KeyError if nothing has that name.
        """
        free = self.function.__code__.co_freevars
        if name in free and self.function.__closure__:
            return self.function.__closure__[free.index(name)].cell_contents
        scope = self.function.__globals__
        return scope[name] if name in scope else builtins_of(self.function)[name]

    def outer_values(self) -> dict[str, Any]:
        """What the function reads from outside, by spelling: `TABLE`, `helper`, `math.pi`."""
        code = self.function.__code__
        local = {*code.co_varnames, *code.co_cellvars}
        found = {
            ast.unparse(node): self._resolve(node, local)
            for node in ast.walk(self.node)
            if isinstance(node, ast.Name | ast.Attribute) and _is_dotted_name(node)
        }
        return {name: value for name, value in found.items() if value is not _MISSING}

    def _resolve(self, node: ast.expr, local: set[str]) -> Any:
        if isinstance(node, ast.Attribute):
            owner = self._resolve(node.value, local)
            is_namespace = isinstance(owner, ModuleType | type)
            return getattr(owner, node.attr, _MISSING) if is_namespace else _MISSING
        assert isinstance(node, ast.Name)
        try:
            return _MISSING if node.id in local else self.lookup(node.id)
        except (KeyError, ValueError):
            return _MISSING


def builtins_of(function: FunctionType) -> dict[str, object]:
    """A module may have builtins of its own."""
    names: dict[str, object] = attrgetter("__builtins__")(function)
    return names


def _is_dotted_name(node: ast.expr) -> bool:
    while isinstance(node, ast.Attribute):
        node = node.value
    return isinstance(node, ast.Name)


Driver = Callable[[Callable[..., Any]], Callable[..., Any]]


class Driven:
    """A user's function inside code of ours, such as a loop over frames.

    Its source is the user's function's. A rewritten copy of that goes through the same `driver`.
    """

    def __init__(self, function: Callable[..., Any], driver: Driver) -> None:
        self.__wrapped__, self.driver, self._call = function, driver, driver(function)
        self.__name__, self.__signature__ = self._call.__name__, inspect.signature(self._call)

    def __call__(self, **arguments: object) -> object:
        return self._call(**arguments)


@dataclass(frozen=True, eq=False)
class PortSource:
    functions: tuple[FunctionSource, ...]
    """The entry, then every function and method of the user's that it names, however indirectly.

    A nested function is part of the tree of the function that holds it.
    """
    modules: tuple[ModuleSource, ...]
    """The files that hold those functions and their constants, the entry's first."""
    driver: Driver | None = None

    def driven(self, entry: Callable[..., Any]) -> Callable[..., Any]:
        """A rebuilt entry function, ready to be called as the port is."""
        return Driven(entry, self.driver) if self.driver else entry

    @property
    def entry(self) -> FunctionSource:
        return self.functions[0]

    @property
    def global_name(self) -> str | None:
        """The entry's name in its module. None if it is local to another function."""
        entry, scope = self.entry, self.entry.module.namespace
        for name in (entry.name, *scope):
            if callable(scope.get(name)) and _unwrap(scope[name]) is entry.function:
                return name
        return None

    def find(self, function: Any) -> FunctionSource | None:
        """The source of a helper, or None if it is a library's."""
        code = getattr(_unwrap(function), "__code__", None)
        return next((known for known in self.functions if known.function.__code__ is code), None)


def read_port(function: Callable[..., Any]) -> PortSource:
    """Read a port and its helpers. Installed packages other than the port's own are libraries."""
    modules: dict[str, ModuleSource] = {}
    found = [_read(function, modules)]
    package = found[0].module.namespace.get("__package__")
    seen = {found[0].function.__code__}
    for known in found:
        for value in known.outer_values().values():
            for helper in _functions_in(value):
                code = helper.__code__
                is_sibling = package and helper.__globals__.get("__package__") == package
                is_users = code.co_filename in modules or not is_library(code.co_filename)
                if code not in seen and (is_users or is_sibling) and _has_source(helper):
                    seen.add(code)
                    found.append(_read(helper, modules))
    used = {name for known in found for name in known.outer_values()}
    for module in list(modules.values()):
        _add_imported(module, used, modules)
    driver = function.driver if isinstance(function, Driven) else None
    return PortSource(tuple(found), tuple(modules.values()), driver)


def _add_imported(module: ModuleSource, used: set[str], modules: dict[str, ModuleSource]) -> None:
    """Add the user's modules from which `module` takes a used name: those of constants alone."""
    for statement in module.tree.body:
        for _, bound, imported in imports_of(statement, module):
            filename = getattr(imported, "__file__", None) or ""
            is_new = filename.endswith(".py") and filename not in modules
            if is_new and (bound in used or bound == "*") and not is_library(filename):  # noqa: SIM102
                if found := read_module(filename, vars(imported)):
                    modules[filename] = found
                    _add_imported(found, used, modules)


def imports_of(statement: ast.AST, module: ModuleSource) -> Iterator[tuple[ast.alias, str, Any]]:
    """Each name that an import statement binds, with the loaded module that it comes from."""
    if not isinstance(statement, ast.Import | ast.ImportFrom):
        return
    with imports_as(module.namespace):
        loaded = dict(sys.modules)
    if isinstance(statement, ast.Import):
        for alias in statement.names:
            yield alias, alias.asname or alias.name, loaded.get(alias.name)
    else:
        relative = "." * statement.level + (statement.module or "")
        home = resolve_name(relative, module.namespace.get("__package__"))
        for alias in statement.names:
            imported = loaded.get(f"{home}.{alias.name}") or loaded.get(home)
            yield alias, alias.asname or alias.name, imported


def read_function(function: Callable[..., Any]) -> FunctionSource:
    """Read one function, whoever wrote it."""
    return _read(function, {})


def _unwrap(function: Any) -> Any:
    function = getattr(function, "__func__", function)
    return inspect.unwrap(function) if callable(function) else function


def _functions_in(value: Any, depth: int = 2) -> Iterator[FunctionType]:
    """The functions that a value is or holds: itself, its methods, or the entries of a table."""
    value = _unwrap(value.fget if isinstance(value, property) else value)
    if isinstance(value, FunctionType):
        yield value
    elif depth and not isinstance(value, ModuleType | float | int | str):
        members: Any = value.values() if isinstance(value, dict) else value
        if not isinstance(value, dict | list | tuple):
            owner = value if isinstance(value, type) else type(value)
            members = [member for base in owner.__mro__[:-1] for member in vars(base).values()]
        for member in members:
            yield from _functions_in(member, depth - 1)


def _has_source(function: FunctionType) -> bool:
    return read_module(function.__code__.co_filename, function.__globals__) is not None


def _read(wrapped: Callable[..., Any], modules: dict[str, ModuleSource]) -> FunctionSource:
    function = _unwrap(wrapped)
    name = getattr(function, "__name__", type(function).__name__)
    if not isinstance(function, FunctionType):
        raise BadInput(f"{name} is not a Python function", hint="Name one written with `def`.")
    filename = function.__code__.co_filename
    module = modules.get(filename) or read_module(filename, function.__globals__)
    if module is None:
        raise BadInput(f"the source of {name} cannot be found", hint="Put the port in a file.")
    modules[filename] = module
    return FunctionSource(function, _definition(function, module), module)


def _definition(function: FunctionType, module: ModuleSource) -> ast.FunctionDef | ast.Lambda:
    code = function.__code__
    found: list[ast.Lambda] = []
    for node in ast.walk(module.tree):
        if isinstance(node, ast.FunctionDef) and node.name == code.co_name:
            if (
                min([node.lineno, *(each.lineno for each in node.decorator_list)])
                == code.co_firstlineno
            ):
                return node
        elif isinstance(node, ast.Lambda) and node.lineno == code.co_firstlineno:
            found.append(node)
    if not found or code.co_name != "<lambda>":
        raise BadInput(f"{module.label} has changed since {code.co_name} was loaded from it")
    # Several lambdas may share a line. Ours is the innermost whose body holds all of the code.
    spans = [
        ((line, column), (end_line, end_column))
        for line, end_line, column, end_column in code.co_positions()
        if line and end_line and column is not None and end_column
    ]

    def holds_code(node: ast.Lambda) -> bool:
        start = node.lineno, node.col_offset
        end = node.end_lineno or 0, node.end_col_offset or 0
        # The instruction that returns may span the whole lambda, but no other does.
        inside = [span for span in spans if span != (start, end)]
        return bool(inside) and all(start < first and last <= end for first, last in inside)

    fitting = found if len(found) == 1 else [node for node in found if holds_code(node)]
    if not fitting:
        raise BadInput(
            f"{module.label}, line {code.co_firstlineno}: its lambdas cannot be told apart"
        )
    return fitting[-1]
