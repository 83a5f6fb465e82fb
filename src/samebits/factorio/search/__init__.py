"""Seed search: criteria, their plan of native stages, and running it."""
