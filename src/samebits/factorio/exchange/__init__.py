"""Map exchange strings."""
