"""Verify and run Urban Terror 4.3.4's movement."""
