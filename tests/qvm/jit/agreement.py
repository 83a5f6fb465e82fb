"""The JIT beside the interpreter."""

from samebits.qvm.faults import DEFAULT_BUDGET, Fault
from samebits.qvm.jit.engine import JitEngine
from samebits.qvm.runner import InterpreterEngine, case_profile


def ending(engine, case):
    """The outcome, or all that the fault says."""
    try:
        return engine.run(case)
    except Fault as fault:
        return fault.message


def both(image, cases, profile="default", budget=DEFAULT_BUDGET):
    """What the JIT gives and what the interpreter gives. The JIT must do every case itself."""
    jit, interpreter = (
        kind(image, case_profile(profile), budget) for kind in (JitEngine, InterpreterEngine)
    )
    jit.prepare(cases)
    results = [[ending(engine, case) for case in cases] for engine in (jit, interpreter)]
    assert jit.interpreted == 0
    return results
