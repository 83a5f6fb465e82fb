"""Lifting bytecode to source: the QVM's side of `decompile` and `emit`.

| Module | Holds |
| --- | --- |
| `sources` | the way in: from an image and some functions to one source file |
| `bytecode` | the translation to the IR, with calls and faults in a form that reads well |
| `functions` | the decompiler's platform: signatures, calls and frames |
| `lcc`, `constants` | the compiler's habits; names for the constants that are addresses |
| `routines`, `runtimes/` | what lifted code calls that is not in the image |
| `units`, `initial_data`, `meter` | what a file needs besides its functions |
| `engines`, `node`, `verification` | running lifted code, and checking it with the interpreter |
"""
