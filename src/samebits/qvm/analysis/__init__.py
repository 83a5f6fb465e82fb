"""Reading a QVM: names and layouts, annotated disassembly, cross-references, graphs, matching."""
