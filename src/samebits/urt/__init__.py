"""Urban Terror 4.3.4: layouts, probes, ports and movement."""
