"""Running bytecode on all of a probe's inputs at once, for `prove`."""
