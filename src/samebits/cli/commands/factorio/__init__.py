"""Evaluate Factorio's noise, draw its maps and search its seeds."""
