"""`fit`: find the values of a port's constants from its behaviour alone."""
