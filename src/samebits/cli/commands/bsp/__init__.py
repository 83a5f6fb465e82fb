"""Query Quake 3 maps."""
