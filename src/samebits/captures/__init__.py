"""Captures, their files, and the probe protocol that records them."""
