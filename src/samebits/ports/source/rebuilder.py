"""Run a port's modules again from changed syntax trees, leaving the imported ones untouched."""

import ast
import builtins
import io
from collections.abc import Callable, Iterator, Mapping
from contextlib import redirect_stdout
from types import ModuleType
from typing import Any

from samebits.ports.imports import imports_as
from samebits.ports.source.functions import PortSource
from samebits.ports.source.modules import ModuleSource

_DEFINITIONS = (ast.FunctionDef, ast.AsyncFunctionDef, ast.ClassDef)


def rebuild(
    source: PortSource,
    trees: Mapping[ModuleSource, ast.Module],
    extras: Mapping[str, Any] | None = None,
) -> Callable[..., Any]:
    """The entry function as those trees define it. `extras` are further globals of each module."""
    with redirect_stdout(io.StringIO()), imports_as(source.entry.module.namespace):
        return _Rebuilder(source, trees, extras or {}).entry()


class _Rebuilder:
    def __init__(
        self,
        source: PortSource,
        trees: Mapping[ModuleSource, ast.Module],
        extras: Mapping[str, Any],
    ) -> None:
        self._source, self._trees, self._extras = source, trees, extras
        self._by_file = {module.filename: module for module in source.modules}
        self._built: dict[ModuleSource, ModuleType] = {}

    def entry(self) -> Callable[..., Any]:
        entry = self._source.entry
        scope = vars(self._build(entry.module))
        if name := self._source.global_name:
            return scope[name]  # type: ignore[no-any-return]
        # Defined inside another function: run its definition alone, among the values it captured.
        function = entry.function
        scope = scope | {name: entry.lookup(name) for name in function.__code__.co_freevars}
        rank = list(_definitions(entry.module.tree, entry.name)).index(entry.node)
        node = list(_definitions(self._tree(entry.module), entry.name))[rank]
        if isinstance(node, ast.Lambda):
            return eval(compile(ast.Expression(node), entry.module.filename, "eval"), scope)  # type: ignore[no-any-return]
        exec(compile(ast.Module([node], []), entry.module.filename, "exec"), scope)
        return scope[entry.name]  # type: ignore[no-any-return]

    def _tree(self, module: ModuleSource) -> ast.Module:
        return self._trees.get(module, module.tree)

    def _build(self, module: ModuleSource) -> ModuleType:
        if module not in self._built:
            twin = self._built[module] = ModuleType(module.name)
            scope = vars(twin)
            scope.update(module.namespace, **self._extras)
            scope["__builtins__"] = vars(builtins) | {"__import__": self._import}
            entry_name = self._source.global_name or self._source.entry.name
            is_entry = module is self._source.entry.module
            body = _without_callers(self._tree(module), entry_name if is_entry else "")
            exec(compile(ast.Module(body, []), module.filename, "exec"), scope)
        return self._built[module]

    def _import(self, *arguments: Any, **options: Any) -> ModuleType:
        return self._twin(builtins.__import__(*arguments, **options))

    def _twin(self, real: ModuleType) -> ModuleType:
        known = self._by_file.get(getattr(real, "__file__", ""))
        prefix = f"{real.__name__}."
        children = {
            module.name.removeprefix(prefix).partition(".")[0]
            for module in self._source.modules[1:]
            if module.name.startswith(prefix)
        }
        if not children:
            return self._build(known) if known else real
        package = ModuleType(real.__name__)
        vars(package).update(vars(self._build(known) if known else real))
        for name in children:
            if isinstance(child := vars(real).get(name), ModuleType):
                setattr(package, name, self._twin(child))
        return package


def _definitions(tree: ast.AST, name: str) -> Iterator[ast.FunctionDef | ast.Lambda]:
    """The functions of that name, in the order of the source."""
    for node in ast.iter_child_nodes(tree):
        if isinstance(node, ast.FunctionDef | ast.Lambda):  # noqa: SIM102
            if getattr(node, "name", "<lambda>") == name:
                yield node
        yield from _definitions(node, name)


def _without_callers(tree: ast.Module, entry_name: str) -> list[ast.stmt]:
    """The top level without the statements that use the port, such as a call of `explain`."""
    users = {entry_name}
    kept = []
    for statement in tree.body:
        names = [node for node in ast.walk(statement) if isinstance(node, ast.Name)]
        read = {node.id for node in names if isinstance(node.ctx, ast.Load)}
        bound = {node.id for node in names} - read
        if isinstance(statement, _DEFINITIONS):
            if read & users:
                users.add(statement.name)
        elif isinstance(statement, ast.If) and "__name__" in read:
            continue
        elif read & users and not (
            isinstance(statement, ast.Assign) and _binds(statement, entry_name)
        ):
            users |= bound
            continue
        kept.append(statement)
    return kept


def _binds(statement: ast.Assign, name: str) -> bool:
    return any(isinstance(target, ast.Name) and target.id == name for target in statement.targets)
