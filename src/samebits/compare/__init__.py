"""Checking a port against an original, and guarding the result."""
