"""A reading as source, findings, doubts and views."""
