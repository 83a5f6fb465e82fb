"""Urban Terror's whole movement as a Rust crate or a C library, from the user's own QVM.

| Module | Holds |
| --- | --- |
| `project` | lifts Pmove, says what replaces the VM's memory, and sorts functions into modules |
| `engine_calls` | what becomes of the traps, and of the game's debug messages |
| `tables` | the game's data as constants |
| `course`, `dice` | runs over a built-in map, and in a world that answers at random |
| `recording` | the frames that the tests replay |
| `folders`, `templates/` | the files of each language, with their tests |
| `exporter` | the whole job, which ends by building and running those tests |
"""
