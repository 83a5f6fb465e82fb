"""The one LLVM set-up: text to object code, kept in the disk cache, and then to addresses."""

from collections.abc import Callable
from functools import cache as once
from threading import RLock
from typing import NamedTuple

import llvmlite
import llvmlite.binding as llvm

from samebits.support import cache
from samebits.support.terminal import note

LOCK = RLock()
"""LLVM's objects are not for several threads at once."""

_ANNOUNCED_LENGTH = 500_000
"""Characters of source that take over a second to compile, so that the wait needs a word."""


class Source(NamedTuple):
    text: str
    thorough: bool = True
    """Whether to run all of LLVM's optimiser, which takes several times as long."""
    vectorize: bool = False
    """Whether to unroll and vectorise loops, which pays only where one loop is all the work."""


@once
def _processor() -> tuple[str, str, str]:
    llvm.initialize_native_target()
    llvm.initialize_native_asmprinter()
    llvm.initialize_native_asmparser()
    features = llvm.get_host_cpu_features().flatten()
    return llvm.get_process_triple(), llvm.get_host_cpu_name(), features


def _machine() -> llvm.TargetMachine:
    triple, name, features = _processor()
    return llvm.Target.from_triple(triple).create_target_machine(
        cpu=name, features=features, opt=2, codemodel="jitdefault", jit=True
    )


def _quick_passes() -> llvm.ModulePassManager:
    """The few passes that give most of the speed."""
    passes = llvm.create_new_module_pass_manager()
    passes.add_always_inliner_pass()
    passes.add_global_dead_code_eliminate_pass()
    passes.add_sroa_pass()
    passes.add_simplify_cfg_pass()
    passes.add_new_gvn_pass()
    passes.add_instruction_combine_pass()
    passes.add_dead_store_elimination_pass()
    passes.add_simplify_cfg_pass()
    passes.add_aggressive_dce_pass()
    return passes


@once
def _announce_compiling() -> None:
    note("Compiling for this processor. This happens once.")


def _object_code(text: str, thorough: bool, vectorize: bool) -> bytes:
    if len(text) > _ANNOUNCED_LENGTH:
        _announce_compiling()
    machine = _machine()
    module = llvm.parse_assembly(text, llvm.create_context())
    module.triple, module.data_layout = machine.triple, str(machine.target_data)
    module.verify()
    options = llvm.create_pipeline_tuning_options(speed_level=2)
    options.loop_unrolling = options.loop_vectorization = options.slp_vectorization = vectorize
    builder = llvm.create_pass_builder(machine, options)
    passes = builder.getModulePassManager() if thorough else _quick_passes()
    passes.run(module, builder)
    return bytes(machine.emit_object(module))


def _cached_object_code(key: str, write: Callable[[], Source]) -> bytes:
    key = repr((key, _processor(), llvmlite.__version__, llvm.llvm_version_info))
    content = cache.load("jit", key)
    if content is None:
        content = _object_code(*write())
        cache.store("jit", key, content)
    return content


class Library:
    """Native code, alive as long as this object.

    `key` names all that the source depends on. Code with no key is not worth keeping on disk.
    """

    def __init__(self, key: str | None, write: Callable[[], Source]) -> None:
        with LOCK:
            content = _object_code(*write()) if key is None else _cached_object_code(key, write)
            self._engine = llvm.create_mcjit_compiler(llvm.parse_assembly(""), _machine())
            self._engine.add_object_file(llvm.ObjectFileRef.from_data(content))
            self._engine.finalize_object()

    def address(self, name: str) -> int:
        with LOCK:
            return int(self._engine.get_function_address(name))
