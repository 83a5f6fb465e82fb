"""Running a port's IR for the recorder.

The search traces thousands of rows, and `ir.interpreter` works on words with software floats. So
each function is translated to Python instead, where a float is a float or a `Traced` number.
"""
