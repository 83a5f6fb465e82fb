"""A Python port's arithmetic as terms: what both proving and exporting stand on."""
