"""Read, run and lift machine code: x86-64, i386, arm64, MIPS and PowerPC."""
