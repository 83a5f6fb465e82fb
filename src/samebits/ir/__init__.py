"""The typed IR that every source of code is translated to.

| Module | Holds |
| --- | --- |
| `types`, `operators` | the scalar types; the operators, each with its meaning |
| `expressions`, `statements`, `modules` | the nodes: trees, blocks, functions and memory spaces |
| `programs` | a function of rows, with its memory and assumptions: what a front end gives |
| `build` | constructors that work out types and fold constants |
| `semantics` | what each operator does to words. This is the specification |
| `interpreter`, `verifier`, `text` | running it, checking its types, printing and parsing it |

A value is a word: an unsigned integer that holds its bits, for a float too. Variables are mutable,
an expression has no effect but to read memory, and no operator is undefined for any operands.
"""
