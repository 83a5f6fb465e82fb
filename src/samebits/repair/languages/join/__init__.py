"""Ties each arithmetic term of the text to the IR variable that holds its value.

A compiler gives one position for each instruction, so for C, C++ and Rust the terms are matched
with the instructions (`instructions.py`). The other languages' translator notes each expression as
it goes (`marked.py`). Either way the result is a list of `Joined` trees.
"""
