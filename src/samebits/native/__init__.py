"""Machine code as a port or an original. It is translated to the IR, and never runs on the host.

| Stage | Modules | Does |
| --- | --- | --- |
| load | `loaders`, `process`, `memory`, `names` | reads and links files in a guest's memory |
| call | `signatures`, `conventions`, `call_frame` | puts the inputs where the code expects them |
| decode | `architectures`, `pcode`, `processors` | gives each instruction's meaning |
| track | `values`, `state`, `cpu` | holds what is in each register and byte, as a graph |
| explore | `guest`, `explorer`, `imports` | follows every path, through callees too |
| place | `liveness`, `schedule` | keeps what the outputs need, as one function of the IR |

Integer instructions, addresses and control come from Ghidra's P-code. Its floats cannot be trusted,
so every float instruction is in a table of our own, one for each processor. `function` joins the
stages, and `lifter` prints their result.
"""

from typing import TYPE_CHECKING

from samebits.support.lazy import lazy_exports

if TYPE_CHECKING:
    from samebits.native.function import NativeFunction

__all__ = ["NativeFunction"]

__getattr__ = lazy_exports(__name__, {"NativeFunction": "samebits.native.function"})
