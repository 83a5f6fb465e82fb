"""Assertions for tests of a port. The pytest fixture `guard` offers the same."""

from samebits.compare.guards import assert_fails, assert_same_bits, assert_same_words, assert_within
from samebits.compare.pins import assert_pinned

__all__ = [
    "assert_fails",
    "assert_pinned",
    "assert_same_bits",
    "assert_same_words",
    "assert_within",
]
