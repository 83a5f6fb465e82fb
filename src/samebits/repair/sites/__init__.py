"""What a port's source leaves open: its formulas, and the readings of each."""
