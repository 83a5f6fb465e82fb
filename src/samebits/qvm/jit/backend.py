"""LLVM: text to object code, kept in the disk cache, and object code to callable addresses."""

from collections.abc import Callable
from functools import cache as once
from threading import RLock
from typing import Any, NamedTuple

import llvmlite
import llvmlite.binding as llvm

from samebits.support import cache
from samebits.support.terminal import note

LOCK = RLock()
"""LLVM's objects are not for several threads at once."""

_ANNOUNCED_LENGTH = 500_000
_QUICK_PASSES = (
    "always_inliner",
    "global_dead_code_eliminate",
    "sroa",
    "simplify_cfg",
    "new_gvn",
    "instruction_combine",
    "dead_store_elimination",
    "simplify_cfg",
    "aggressive_dce",
)


@once
def _processor() -> tuple[str, str, str]:
    llvm.initialize_native_target()
    llvm.initialize_native_asmprinter()
    features = llvm.get_host_cpu_features().flatten()
    return llvm.get_process_triple(), llvm.get_host_cpu_name(), features


def _machine() -> Any:
    triple, name, features = _processor()
    return llvm.Target.from_triple(triple).create_target_machine(
        cpu=name, features=features, opt=2, codemodel="jitdefault", jit=True
    )


def _object_code(text: str, thorough: bool) -> bytes:
    if len(text) > _ANNOUNCED_LENGTH:
        note("Compiling bytecode for this processor. This happens once.")
    machine = _machine()
    module = llvm.parse_assembly(text, llvm.create_context())
    module.triple, module.data_layout = machine.triple, str(machine.target_data)
    module.verify()
    options = llvm.create_pipeline_tuning_options(speed_level=2)
    options.loop_unrolling = options.loop_vectorization = options.slp_vectorization = False
    builder = llvm.create_pass_builder(machine, options)
    if thorough:
        passes = builder.getModulePassManager()
    else:
        passes = llvm.create_new_module_pass_manager()
        for name in _QUICK_PASSES:
            getattr(passes, f"add_{name}_pass")()
    passes.run(module, builder)
    return bytes(machine.emit_object(module))


class Source(NamedTuple):
    text: str
    thorough: bool = True
    """Whether to run all of LLVM's optimiser, which takes several times as long."""


class Library:
    """Native code, alive as long as this object. `key` names all that the source depends on."""

    def __init__(self, key: str, write: Callable[[], Source]) -> None:
        with LOCK:
            key = repr((key, _processor(), llvmlite.__version__, llvm.llvm_version_info))
            content = cache.load("jit", key)
            if content is None:
                content = _object_code(*write())
                cache.store("jit", key, content)
            self._engine = llvm.create_mcjit_compiler(llvm.parse_assembly(""), _machine())
            self._engine.add_object_file(llvm.ObjectFileRef.from_data(content))
            self._engine.finalize_object()

    def address(self, name: str) -> int:
        with LOCK:
            return int(self._engine.get_function_address(name))
