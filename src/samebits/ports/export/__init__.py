"""Writing a Python port in C, Rust or TypeScript, with every rounding kept."""

from samebits.ports.export.exporting import Export, export_port

__all__ = ["Export", "export_port"]
