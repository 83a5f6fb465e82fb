"""Run a port's modules again from changed syntax trees, leaving the imported ones untouched.

`rebuild` is for the search, which loads a port many times. It leaves out the top-level statements
that use the port, such as a plot or a sweep. `load_whole` leaves out nothing, and starts from empty
modules, as an import of the written file would. Only that may back a claim about the file.
"""

import ast
import builtins
import io
import sys
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager, redirect_stdout, suppress
from contextvars import ContextVar
from operator import attrgetter
from types import ModuleType

from samebits.ports.imports import imports_as
from samebits.ports.modules import describe_exception
from samebits.ports.source import ModuleSource, PortSource
from samebits.repair.python.syntax import name_of
from samebits.repair.python.traced import Callee
from samebits.repair.tape.recorder import Untraceable

Trees = Mapping[ModuleSource, ast.Module]
_DEFINITIONS = (ast.FunctionDef, ast.AsyncFunctionDef, ast.ClassDef)
_SET_BY_IMPORT = ("__file__", "__package__", "__path__", "__spec__", "__loader__")
_SCRIPT_NAME = "_samebits_script_"
"""A script is loaded under a name other than `__main__`, as `check` would load it."""
_is_loading = ContextVar("is_loading", default=False)


class LoadStopped(BaseException):
    """The file that is being loaded calls `explain`, which would load it again without end."""


@contextmanager
def stopping_at_explain() -> Iterator[None]:
    token = _is_loading.set(True)
    try:
        yield
    finally:
        _is_loading.reset(token)


def stop_if_loading() -> None:
    if _is_loading.get():
        raise LoadStopped


def loadable_name(source: PortSource) -> str | None:
    """What follows the colon in `FILE.py:NAME`. None for a function inside another."""
    qualified = source.entry.function.__qualname__
    return source.global_name or (None if "<" in qualified else qualified)


def rebuild(source: PortSource, trees: Trees, extras: Mapping[str, object] | None = None) -> Callee:
    """The entry function as those trees define it. `extras` are further globals of each module."""
    return _Reloader(source, trees, extras or {}, is_whole=False).load()


def load_whole(source: PortSource, trees: Trees) -> Callee:
    """A script that explains its own port is run up to that call, where it hands the port over."""
    return _Reloader(source, trees, {}, is_whole=True).load()


class _Reloader:
    def __init__(
        self, source: PortSource, trees: Trees, extras: Mapping[str, object], *, is_whole: bool
    ) -> None:
        self._source, self._trees, self._extras, self._is_whole = source, trees, extras, is_whole
        self._by_file = {module.filename: module for module in source.modules}
        self._built: dict[ModuleSource, ModuleType] = {}

    def load(self) -> Callee:
        namespace = self._source.entry.module.namespace
        try:
            with redirect_stdout(io.StringIO()), imports_as(namespace), stopping_at_explain():
                return self._source.driven(self._entry())
        except (Exception, SystemExit) as error:
            raise Untraceable(f"loading it again raised {describe_exception(error)}") from error

    def _entry(self) -> Callee:
        entry, function = self._source.entry, self._source.entry.function
        scope = vars(self._build(entry.module))
        if (name := loadable_name(self._source)) is None:
            # Defined inside another function: run its definition alone, among what it captured.
            scope = scope | {each: entry.lookup(each) for each in function.__code__.co_freevars}
            rank = list(_definitions(entry.module.tree, entry.name)).index(entry.node)
            node, name = list(_definitions(self._tree(entry.module), entry.name))[rank], entry.name
            if isinstance(node, ast.Lambda):
                scope[name] = eval(
                    compile(ast.Expression(node), entry.module.filename, "eval"), scope
                )
            else:
                exec(compile(ast.Module([node], []), entry.module.filename, "exec"), scope)
        owner, _, attributes = name.partition(".")
        found: Callee = attrgetter(attributes)(scope[owner]) if attributes else scope[owner]
        return found

    def _tree(self, module: ModuleSource) -> ast.Module:
        return self._trees.get(module, module.tree)

    def _build(self, module: ModuleSource) -> ModuleType:
        if module in self._built:
            return self._built[module]
        twin = self._built[module] = ModuleType(module.name)
        scope, body = vars(twin), self._tree(module).body
        if self._is_whole:
            scope |= {
                key: value for key, value in module.namespace.items() if key in _SET_BY_IMPORT
            }
            if module.name == "__main__":
                twin.__name__ = _SCRIPT_NAME
                sys.modules[_SCRIPT_NAME] = twin  # Where `dataclass` looks for it.
        else:
            scope.update(module.namespace, **self._extras)
            entry_name = (loadable_name(self._source) or self._source.entry.name).partition(".")[0]
            is_entry = module is self._source.entry.module
            body = _without_callers(body, entry_name if is_entry else "")
        scope["__builtins__"] = vars(builtins) | {"__import__": self._import}
        with suppress(LoadStopped):
            exec(compile(ast.Module(body, []), module.filename, "exec"), scope)
        return twin

    def _import(
        self,
        name: str,
        globals: Mapping[str, object] | None = None,
        locals: Mapping[str, object] | None = None,
        fromlist: Sequence[str] = (),
        level: int = 0,
    ) -> ModuleType:
        return self._twin(builtins.__import__(name, globals, locals, fromlist, level))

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
        if (isinstance(node, ast.FunctionDef) and node.name == name) or (
            isinstance(node, ast.Lambda) and name == "<lambda>"
        ):
            yield node
        yield from _definitions(node, name)


def _without_callers(body: list[ast.stmt], entry_name: str) -> list[ast.stmt]:
    """The top level without the statements that use the port, such as a call of `explain`."""
    users = {entry_name}
    kept = []
    for statement in body:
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
    return name in map(name_of, statement.targets)
