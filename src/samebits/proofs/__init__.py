"""Proving that a port and its original agree on every input, or finding one where they do not."""
