"""From frame slots to variables, and from temporaries to expressions."""
