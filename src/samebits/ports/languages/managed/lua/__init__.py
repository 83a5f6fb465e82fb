"""A Lua function, run by a real interpreter. It can be checked against, but has no model."""
