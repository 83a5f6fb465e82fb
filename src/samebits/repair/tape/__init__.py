"""Evaluating a reading of the port without running Python.

The port runs once a row, on values that record what is done to them. The record, or trace, names
each formula that was evaluated, but not how: a reading supplies that, so one trace serves every
reading. Wherever Python looked at a value (a branch, an index), the trace holds a guard. A reading
that fails a guard takes another path, and the row is traced again under that reading.
"""
