"""Finding inputs that take every branch of a probe and sit on both sides of each comparison.

`search` runs the interpreter and keeps witnesses in an `archive`; `solving` moves one input at a
time towards a comparison's threshold; `spreading` turns the witnesses into any number of rows.
"""
