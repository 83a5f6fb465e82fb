"""Loading a port: a Python function, a library symbol or a command."""
