"""From jumps to conditions, loops and scopes."""
