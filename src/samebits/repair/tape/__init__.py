"""Scoring a candidate without running the port.

The port runs once a row, while a recorder notes what happens to its numbers. The record, or
*trace*, names each formula that was evaluated, but not how: a candidate supplies that, so one trace
serves every candidate. Wherever the run depended on a value (a branch, an index), the trace holds a
*guard*. A candidate that fails a guard takes another path through the port, and the row is traced
again under that candidate. A row so collects a few traces, which are tried oldest first.

    step_pool   compiles trees for the machine
    store       holds the traces
    recorder    what a subject calls while it runs the port
    machine     the compiled interpreter of traces, with `formula_machine` for the formulas in them
    evaluator   scores batches of candidates, and has rows traced when they need it
"""
