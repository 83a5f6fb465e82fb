"""Explain why a port's bits differ and repair it; fit its constants; name a word.

`explainer.explain` is the way in. It wraps the port in a *subject* (`subject.py`), and everything
that depends on the port's language lies behind that protocol. Imports point down this list:

    explainer   picks the subject, runs the search, and returns an `Explanation`
    fit         fits constants by least squares. It borrows Python's instrumentation
    python      the subject for a Python port: reads, traces and rewrites its source
    languages   the subject for a port that is built from source, which it traces in the IR
    report      turns the search's answer into findings, an ablation table and notes
    search      finds the simplest exact candidate. Start with the essay in its `__init__.py`
    subject     the protocol, with `revision` for what a rewrite gives
    tape        scores candidates quickly, by replaying recorded runs of the port
    model       the data that all share: formulas as trees, and candidates
"""
