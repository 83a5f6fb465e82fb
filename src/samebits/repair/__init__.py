"""Explain why a port's bits differ and repair it; fit its constants.

`sites` finds what the port's source leaves open, `tape` evaluates another reading of it quickly,
`search` finds the simplest exact reading, and `report` turns that into source and words.
"""
