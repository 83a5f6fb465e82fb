"""Finding and repairing the cause of a mismatch."""
