"""Quake 3 maps and collision."""
