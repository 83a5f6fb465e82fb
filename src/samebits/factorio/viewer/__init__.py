"""`samebits factorio view`: a page on loopback, and the server that draws its maps."""
