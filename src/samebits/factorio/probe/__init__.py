"""A mod that captures noise expressions in the real game."""
