"""Ports in C, C++, Rust, JavaScript, TypeScript, Java and C#, named as `FILE:FUNCTION`.

Such a port has two faces. The real one is built with the user's toolchain and run in a process of
its own, and every verdict comes from it. The model is its translation to the IR, which `prove`
and `explain` reason about and check against the real one. `source_port.py` states both.
"""
