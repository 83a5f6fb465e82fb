"""One structured form, written out in each language."""
