"""Convert map exchange strings to and from the game's JSON."""
