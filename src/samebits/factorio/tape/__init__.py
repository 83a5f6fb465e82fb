"""From a graph of operations to a tape, and from a tape to arrays."""
