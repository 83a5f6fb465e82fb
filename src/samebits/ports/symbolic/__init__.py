"""A model of Python: a port's arithmetic as terms, on which both proving and exporting stand.

The model walks the port's syntax tree. A value that does not depend on the inputs stays an ordinary
Python value; one that does is a term (`values`). `features` lists what may be met on the way, and
anything else raises `Unmodelled`, so that a gap in the model can never pass for a proof.
"""
