"""The subject for a Python port.

Python's source does not state types, and almost any construct may hold arithmetic. So the port is
not translated, but run, from instrumented copies of its modules:

    survey           runs it once, to learn each expression's types and each call's target
    formula_finder   cuts the source into formulas
    tracer           runs it on `Traced` numbers, which record what is done to them
    rewriter         prints a candidate back into the user's own text
    revision         loads that text, and writes it to files
"""
