"""The decompiler: from a function of the IR to the nested statements that `emit` prints.

| Stage | Module | Does |
| --- | --- | --- |
| | `expressions`, `statements`, `layouts` | the structured form, and source-level types |
| 1 | `reader` | copies the IR into a flow graph of the form |
| 2 | `variables` | turns stack slots into variables, and folds temporaries into expressions |
| 3 | `control.branches` | puts back `switch`, `and`, `or` and conditional expressions |
| 4 | `types` | tells floats from integers, and spells addresses as fields and elements |
| 5 | `vectors` | turns vector macros into calls |
| 6 | `control.structure` | nests the flow graph as `if` and loops |
| 7 | `names`, `control.scopes` | names and declares the variables |

`pipeline` runs the stages. What depends on a compiler, a calling convention or a user's names comes
through the `Platform` of `platform`, and `modules` is a platform that assumes nothing. `objects`
goes on from there, to code that has real structures and no memory.
"""
