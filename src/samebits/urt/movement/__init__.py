"""Whole player movement: a game's own Pmove, compiled, on a real map."""
