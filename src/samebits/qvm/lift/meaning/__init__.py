"""What the words mean: floats, fields, strings and names."""
