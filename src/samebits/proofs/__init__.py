"""Proving that two functions give the same bits."""
