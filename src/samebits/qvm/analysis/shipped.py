"""The names that come with samebits. Each file in known/ states the binary that it describes."""

from functools import cache
from pathlib import Path

from samebits.qvm.analysis.names import Names
from samebits.qvm.analysis.names_toml import read_names_toml


@cache
def _by_hash() -> dict[str | None, Names]:
    files = map(read_names_toml, sorted(Path(__file__).with_name("known").glob("*.toml")))
    return {file.sha256: file.names for file in files}


def shipped_names(sha256: str) -> Names:
    """The names for that binary: none if it is not one that we know."""
    return _by_hash().get(sha256, Names())
