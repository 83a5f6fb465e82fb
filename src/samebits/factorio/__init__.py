"""Factorio's map generator."""
