"""Inferring source-level types. They choose how a value is spelled, and never change it."""
