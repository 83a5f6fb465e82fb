"""From branches and jumps to nested statements."""
