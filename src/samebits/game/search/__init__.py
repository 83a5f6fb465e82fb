"""Improving a run: a local search over one player's inputs, judged by the game itself."""
