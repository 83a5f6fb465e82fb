"""Read, run and lift Quake 3 QVM bytecode."""
