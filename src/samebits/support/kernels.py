"""The one way to compile a function with Numba: IEEE arithmetic, no GIL, cached on disk.

Numba's own cache misses an edit to a callee in another file, and fails on a damaged entry.
Ours is keyed on every source that the kernel's module imports, and checks what it loads.
"""

import pickle
import sys
from collections.abc import Callable
from functools import cache as once
from typing import Any, TypeVar, cast, overload

import numba
from numba.core import serialize
from numba.core.caching import NullCache
from numba.core.compiler import CompileResult
from numba.core.runtime import rtsys

from samebits.support import cache
from samebits.support.fingerprint import source_fingerprint
from samebits.support.terminal import note

Function = TypeVar("Function", bound=Callable[..., Any])


@overload
def kernel(function: Function, /) -> Function: ...
@overload
def kernel(**options: Any) -> Callable[[Function], Function]: ...
def kernel(function: Function | None = None, /, **options: Any) -> Any:
    """Compile on first call. `options` go to `numba.njit`; fast-math is never on."""

    def compile_lazily(function: Function) -> Function:
        dispatcher = numba.njit(**{"nogil": True, "error_model": "numpy", **options})(function)
        # A closure's captured values are not in the key, and only our own sources are hashed.
        if function.__module__.startswith("samebits.") and not function.__closure__:
            dispatcher._cache = _KernelCache(function)
        return cast(Function, dispatcher)

    return compile_lazily if function is None else compile_lazily(function)


@once
def _announce_compiling() -> None:
    note("Compiling kernels for this processor. This happens once.")


class _KernelCache(NullCache):  # type: ignore[misc]
    def __init__(self, function: Callable[..., Any]) -> None:
        self._module = function.__module__
        self._name = f"{function.__qualname__}:{function.__code__.co_firstlineno}"

    def _key(self, signature: Any, codegen: Any) -> str:
        source = source_fingerprint(self._module)
        toolchain = (numba.__version__, sys.version, numba.config.BOUNDSCHECK)
        return repr((self._module, self._name, source, signature, toolchain, codegen.magic_tuple()))

    def load_overload(self, sig: Any, target_context: Any) -> Any:
        # Loading needs only the runtime. Numba's own cache also imports its whole compiler.
        rtsys.initialize(target_context)
        stored = cache.load("kernels", self._key(sig, target_context.codegen()))
        if stored is None:
            _announce_compiling()
            return None
        return CompileResult._rebuild(target_context, *pickle.loads(stored))

    def save_overload(self, sig: Any, cres: Any) -> None:
        # Code that holds an address of this process cannot be used by another.
        if not cres.library.has_dynamic_globals:
            cache.store("kernels", self._key(sig, cres.codegen), serialize.dumps(cres._reduce()))
