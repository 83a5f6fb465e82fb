"""Quake 3 QVM bytecode: reading, running and lifting."""
