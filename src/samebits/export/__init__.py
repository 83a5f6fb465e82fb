"""Writing a Python port in C, Rust or TypeScript, with every rounding kept.

1. `translator` runs the port on terms and writes a `draft`. `helpers`, `loops` and `control_flow`
   handle calls, loops and branches; `heap`, `layouts`, `number_slots`, `choices` and `variables`
   handle values; `lifted_memory` and `lifted_structures` handle what `qvm lift` wrote.
2. `dead_code`, `coalescing` and `jumps` make the draft read like its source.
3. `lowering` builds the structured form that `emit` prints. `widths`, `arithmetic` and
   `python_operators` fit Python's numbers into words, and `limits` says where they may not fit.
4. `exporter` rechecks the code with `harness`, on samples and on `edge_rows`.

`compiler` runs the first three stages.
"""

from samebits.export.exporter import Export, export_port
from samebits.export.lifted_structures import with_fields_as_arguments

__all__ = ["Export", "export_port", "with_fields_as_arguments"]
