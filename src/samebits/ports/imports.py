"""Giving each port its own copies of the user's modules, compiled from what is on disk now.

Python keeps one module for each name, and trusts a .pyc whose time agrees to the second. So two
ports that each have a `consts.py` would share the first one loaded, and an edit would go unseen.
Each load of a port therefore gets an `ImportScope`: its own search path and its own table of the
user's modules. While the port's code runs, they stand in `sys.path` and `sys.modules`, and all
other modules of the user's are hidden. Python's library, installed packages and samebits are
shared, since many of them cannot be loaded twice.

Afterwards the calling program gets its own modules back. The port's stay under the names that the
program does not use, because `pickle`, `dataclasses` and `inspect` look classes up there.

Telling the user's modules from the rest is slow, and `explain` switches once for each row. So a
scope remembers `sys.modules` on both sides of its last switch, and repeats that switch if nothing
has been imported or removed since.
"""

import ast
import inspect
import sys
import sysconfig
import threading
from collections.abc import Collection, Iterator, Mapping, Sequence
from contextlib import AbstractContextManager, contextmanager, nullcontext
from functools import cache, partial
from importlib.machinery import EXTENSION_SUFFIXES, ModuleSpec, SourceFileLoader
from importlib.util import spec_from_file_location
from pathlib import Path
from types import CodeType, ModuleType
from typing import NamedTuple
from weakref import WeakKeyDictionary, WeakSet

from samebits.support.errors import BadInput
from samebits.support.files import MIB, read_bytes, unless_utf_16

_SOURCE_LIMIT = 64 * MIB
_OWN_PACKAGE = Path(__file__).resolve().parents[1]

_switching = threading.RLock()
_active: list["ImportScope"] = []
_shared_names = {"__main__", "__mp_main__"}
"""Names in `sys.modules` that are known not to be the user's. It only saves time."""
_is_the_users: WeakKeyDictionary[ModuleType, bool] = WeakKeyDictionary()
"""Remembered, since a namespace package searches all of `sys.path` to list its folders."""
_port_modules: WeakSet[ModuleType] = WeakSet()
_port_folders: set[str] = set()
"""The entries that ports, and not the calling program, have left in `sys.path`."""


class FreshLoader(SourceFileLoader):
    """Never reads or writes a .pyc. As a module's `__loader__`, it also leads to its scope."""

    def __init__(self, name: str, path: str, scope: "ImportScope") -> None:
        super().__init__(name, path)
        self.scope = scope

    def get_code(self, fullname: str) -> CodeType:
        content = read_bytes(self.path, limit=_SOURCE_LIMIT)
        tree = ast.parse(unless_utf_16(content, self.path), self.path)
        self._refuse_shadowed_neighbours(tree)
        return compile(tree, self.path, "exec", dont_inherit=True)

    def _refuse_shadowed_neighbours(self, tree: ast.Module) -> None:
        """A script would get the `random.py` beside it, but here Python's is loaded already."""
        file = Path(self.path)
        if (
            file.with_name("__init__.py").exists()
            or _is_installed(file.parent)
            or str(file.parent) not in sys.path
        ):
            return
        names: set[str] = set()
        for node in ast.walk(tree):
            if isinstance(node, ast.Import):
                names.update(_top(alias.name) for alias in node.names)
            elif isinstance(node, ast.ImportFrom) and node.module and not node.level:
                names.add(_top(node.module))
        for name in sorted(names - {file.stem, *sys.builtin_module_names}):
            is_taken = name in sys.modules and not _is_users(sys.modules[name])
            if is_taken and file.with_name(f"{name}.py").is_file():
                raise BadInput(
                    f"{file.name} imports {name}, and would get the installed module of that name "
                    f"and not the {name}.py beside it",
                    hint=f"Rename {name}.py.",
                )


class _Switch(NamedTuple):
    inside: Mapping[str, ModuleType]
    outside: Mapping[str, ModuleType]
    shown: Mapping[str, ModuleType]
    """The user's modules among those outside."""
    depth: int
    """How many other scopes were active around it."""


class ImportScope:
    def __init__(self, folder: Path) -> None:
        self._path = [str(folder), *(entry for entry in sys.path if entry not in _port_folders)]
        self._modules: dict[str, ModuleType] = {}
        self._hidden: Mapping[str, ModuleType] = {}
        self._last = _Switch({}, {}, {}, 0)

    @contextmanager
    def active(self) -> Iterator[None]:
        with _switching:
            if _active and _active[-1] is self:
                yield
                return
            outer_path, outer_finders = sys.path[:], sys.meta_path[:]
            is_repeated = len(_active) == self._last.depth and sys.modules == self._last.outside
            hidden = self._hidden = (
                _take(self._last.shown) if is_repeated else _take_users_modules()
            )
            sys.modules.update(self._modules)
            sys.path[:] = self._path
            sys.meta_path[:] = [self, *(f for f in outer_finders if not isinstance(f, ImportScope))]
            _active.append(self)
            try:
                yield
            finally:
                _active.pop()
                sys.meta_path.remove(self)
                sys.meta_path[:0] = [f for f in outer_finders if isinstance(f, ImportScope)]
                if is_repeated and sys.modules == self._last.inside:
                    _take(self._modules)
                    sys.modules.update(hidden)
                else:
                    self._restore_modules(hidden)
                self._restore_path(outer_path)

    def _restore_modules(self, hidden: Mapping[str, ModuleType]) -> None:
        inside, self._modules = sys.modules.copy(), _take_users_modules()
        _port_modules.update(self._modules.values())
        programs = {_top(name) for name, module in hidden.items() if module not in _port_modules}
        # A package and its submodules must come from one side.
        ours = set() if _active else {_top(name) for name in self._modules} - programs
        shown = {name: each for name, each in hidden.items() if _top(name) not in ours}
        shown |= {name: each for name, each in self._modules.items() if _top(name) in ours}
        sys.modules.update(shown)
        self._last = _Switch(inside, sys.modules.copy(), shown, len(_active))

    def _restore_path(self, outer_path: Sequence[str]) -> None:
        self._path = sys.path[:]
        added = [] if _active else [entry for entry in self._path if entry not in outer_path]
        _port_folders.update(added)
        sys.path[:] = [*outer_path, *added]

    def find_spec(
        self, name: str, path: Sequence[str] | None, target: ModuleType | None = None
    ) -> ModuleSpec | None:
        """As an entry of `sys.meta_path`: what the other finders find, but without the .pyc."""
        for finder in sys.meta_path:
            if finder is not self and (spec := finder.find_spec(name, path, target)):
                if spec.origin and type(spec.loader) is SourceFileLoader:  # noqa: SIM102
                    if not _is_installed(Path(spec.origin).parent):
                        spec.loader = FreshLoader(name, spec.origin, self)
                return spec
        # The program may have loaded it from a file that is on no search path, as pytest does.
        module = self._hidden.get(name)
        if module is None or module in _port_modules:
            return None
        file = vars(module).get("__file__") or ""
        loader = FreshLoader(name, file, self)
        return spec_from_file_location(name, file, loader=loader) if file.endswith(".py") else None


def imports_as(namespace: Mapping[str, object]) -> AbstractContextManager[None]:
    """In the block, `import` and `sys.modules` give what the module with these globals sees."""
    loader = namespace.get("__loader__")
    return loader.scope.active() if isinstance(loader, FreshLoader) else nullcontext()


def globals_of(function: object) -> Mapping[str, object]:
    """The globals of the code behind a function, a method, a `partial` or a callable object."""
    while isinstance(function, partial):
        function = function.func
    if callable(function):
        for candidate in (inspect.unwrap(function), type(function).__call__):
            if inspect.isfunction(candidate) or inspect.ismethod(candidate):
                return getattr(candidate, "__globals__", {})
    return {}


def _top(name: str) -> str:
    return name.partition(".")[0]


def _take_users_modules() -> dict[str, ModuleType]:
    """Remove the user's own packages and modules from `sys.modules`, and return them."""
    names = sys.modules.keys() - _shared_names
    users = {
        top for top in set(map(_top, names)) - _shared_names if _is_users(sys.modules.get(top))
    }
    if not _active:
        # The program's own compiled packages may not survive being loaded a second time.
        users -= {_top(name) for name in names if _is_programs_extension(sys.modules[name])}
    _shared_names.update(name for name in names if _top(name) not in users)
    return _take([n for n in names if _top(n) in users and isinstance(sys.modules[n], ModuleType)])


def _take(names: Collection[str]) -> dict[str, ModuleType]:
    return dict(zip(names, map(sys.modules.pop, names), strict=True))


def _is_users(module: object) -> bool:
    if not isinstance(module, ModuleType):
        return False
    if module not in _is_the_users:
        _is_the_users[module] = _lies_in_users_files(module)
    return _is_the_users[module]


def _lies_in_users_files(module: ModuleType) -> bool:
    namespace = vars(module)
    if isinstance(namespace.get("__loader__"), FreshLoader):
        return True
    file = namespace.get("__file__")
    folders = [Path(file).parent] if file else map(Path, namespace.get("__path__", ()))
    return any(not _is_installed(folder) for folder in folders)


def _is_programs_extension(module: object) -> bool:
    if not isinstance(module, ModuleType) or module in _port_modules:
        return False
    return str(vars(module).get("__file__")).endswith(tuple(EXTENSION_SUFFIXES))


@cache
def _is_installed(folder: Path) -> bool:
    """Whether a folder lies in Python's library, in samebits, or in an installed package."""
    folder = folder.resolve()
    libraries = [Path(sysconfig.get_path(name)).resolve() for name in ("stdlib", "platstdlib")]
    if any(map(folder.is_relative_to, [_OWN_PACKAGE, *libraries, Path(sys.base_prefix, "DLLs")])):
        return True
    return any(
        each.name in ("site-packages", "dist-packages")
        or any(each.parent.glob(f"{each.name}-*.dist-info"))
        for each in [folder, *folder.parents][:-1]
    )
