"""Lifting bytecode to Python, C and Rust.

`functions` takes each function through the stages: `translation` to statements of the `form`,
finding its `variables`, giving them `meaning` as types, fields and names, and nesting its
`control` flow. `units` gathers functions into a file, which one of the `emitters` writes.
"""
