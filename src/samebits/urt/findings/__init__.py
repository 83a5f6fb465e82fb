"""What is known about Urban Terror's functions, as claims that are rerun against the binary."""
