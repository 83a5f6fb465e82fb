"""Probes: a QVM function, or a slice of one, as a function of named inputs and outputs.

- A user writes a `declaration` in terms of `places`.
- The `binder` resolves its names against one binary, and gives a plan (`plans`) of plain numbers.
  `pointers` and `traces` stand in for the running game and its map.
- A `live_probe` runs that plan: in the interpreter (`rows`), in the JIT (`compiled_rows`), or on
  terms for the prover (`symbolic`). `generation` finds inputs that reach every branch.
- `draft` writes a first declaration, from what a function's code `mentions` and what `usage` sees.
"""
