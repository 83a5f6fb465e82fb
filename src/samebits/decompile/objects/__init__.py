"""From decompiled code that addresses one block of memory to code with real structures.

Lifted code keeps every pointer an address, so it is right whatever was inferred, and it needs the
original's memory. This package takes the types at their word instead. What they do not explain is
refused, and whoever uses the result must test it against the original.

| Module | Does |
| --- | --- |
| `nodes`, `bodies` | objects and vectors in the structured form; rewriting nested statements |
| `conversion` | gives each global, pointer and stack object a home of its own |
| `references` | decides what is passed by value and what by reference, and refuses aliasing |
| `vector_values`, `idioms` | joins components into vector arithmetic, and names its usual steps |
| `truth_values` | turns 0 and 1 into booleans |
| `dead_code`, `liveness` | drops what nothing reads |
| `shapes` | tidies loops and branches |
| `initial_values` | finds the objects that need a value first, and the variables that change |
| `pipeline` | runs the stages |
"""
