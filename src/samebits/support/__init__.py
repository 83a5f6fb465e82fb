"""Plumbing that every room shares: the error type, files, caches and progress."""
