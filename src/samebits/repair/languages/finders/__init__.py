"""From joined expressions to the sites of a port."""
