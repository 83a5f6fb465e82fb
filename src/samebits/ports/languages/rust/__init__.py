"""Ports in Rust: one file with its modules, or a file of a Cargo package."""
