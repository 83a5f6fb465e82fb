"""From the port as written to the simplest reading that gives the original's bits."""
