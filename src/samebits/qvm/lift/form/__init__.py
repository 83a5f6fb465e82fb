"""The form that every stage works on: expressions, statements, and what is true of them."""
