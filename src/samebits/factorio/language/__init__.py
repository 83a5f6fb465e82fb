"""The noise expression language: from text to a graph of operations."""
