"""Terms, running IR on them, and deciding conditions. It knows no language and no processor.

| Module | Holds |
| --- | --- |
| `terms`, `semantics`, `ranges`, `build` | terms, their values and bounds, and making them |
| `paths` | guards, and a run's summary of failures, gaps and branches |
| `executor`, `state`, `memory` | `execute`, which runs an IR function on all inputs at once |
| `words`, `floats` | the IR's operators on terms |
| `normal_form`, `circuits`, `encoding` | rewriting terms, and then into bit-vectors |
| `solver`, `boundaries` | finding an input that meets a condition |
"""
