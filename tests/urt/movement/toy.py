"""A game of our own, so that movement is tested without game files."""

import csv
from pathlib import Path

DATA = Path(__file__).with_name("data")
QVM, LAYOUT = DATA / "toy.qasm", DATA / "toy.toml"


def table(text):
    """The rows of `urt move`'s CSV."""
    return list(csv.DictReader(text.splitlines()[1:]))
