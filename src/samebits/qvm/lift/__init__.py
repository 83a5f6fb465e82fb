"""Lifting bytecode to Python, C and Rust. The modules are stages, which `functions` runs in turn."""
