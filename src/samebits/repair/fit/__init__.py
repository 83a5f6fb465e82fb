"""`fit`: find the values of a port's constants from its behaviour alone.

Unlike `explain`, it may give a constant any value, and it changes nothing else. `fitter.py` runs:

    scan         least squares from the start, and from many other places if that ends far off
    directions   what the rows leave open: constants that are periodic, or that others make up for
    polish       from an estimate to the short number that a person wrote, and then its last bits

`tunable.py` makes the port a function of its constants, and `problem.py` measures its misfit.
"""
