"""A candidate as edits of the user's own text."""
