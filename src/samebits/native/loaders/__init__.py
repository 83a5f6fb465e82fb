"""Reading binaries. LIEF parses each format, and a module here says what to make of it."""
