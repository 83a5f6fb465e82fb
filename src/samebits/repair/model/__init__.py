"""A port as the search sees it, in no particular language: its sites, and candidates for them."""
