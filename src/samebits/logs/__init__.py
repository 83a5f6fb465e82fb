"""Logs of a game's state on each frame: comparing two, and judging a step function by one.

The stages, in order:

- `log_file`, with `tables` and `lines`, turns text into columns of cells, a block at a time.
- `streams` orders the rows into whole frames, and `pairs` sets one log's rows beside the other's.
- `plan` and `alignment` decide, from the opening of both logs, what is compared with what.
- `styles` and `judges` decide whether two cells hold the same word.
- `scan` reads both logs to their ends. `kinds` and `generators` say what went wrong.
- `comparison` joins these into a `LogDiff`, which `result` gives as text and `page` as HTML.

For `--log`, `history` reads one log whole, `signature` finds which of its fields a step function
takes and returns, and `steps` makes a capture of them. `repeats` runs the function across frames
that the log leaves out.
"""
