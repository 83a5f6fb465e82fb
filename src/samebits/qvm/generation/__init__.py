"""Finding inputs that take every branch of a probe and sit on both sides of each comparison.

`search` runs the interpreter and keeps witnesses in an `archive`; `solving` moves one input at a
time towards a comparison's threshold; `spreading` turns the witnesses into any number of rows.
"""

from typing import TYPE_CHECKING

from samebits.support.lazy import lazy_exports

if TYPE_CHECKING:
    from samebits.qvm.generation.bare import function_cases

__all__ = ["function_cases"]

__getattr__ = lazy_exports(__name__, {"function_cases": "samebits.qvm.generation.bare"})
