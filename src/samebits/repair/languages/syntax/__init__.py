"""The text of a port, read alike in every language."""
