"""Versions of the game, and what to tell a user who mixes two of them."""

import re

Version = tuple[int, ...]


def version_key(version: str) -> Version:
    """Major, minor and patch, for comparing."""
    return (*map(int, re.findall(r"\d{1,9}", version)), 0, 0, 0)[:3]


def series_of(version: str) -> str:
    """Such as "2.0". A mod is written for one series, and maps differ from one to the next."""
    return "{}.{}".format(*version_key(version))


def mismatch(subject: str, version: str, data_version: str) -> str | None:
    """A sentence on `subject`, such as "mod m is for", if the data is of another series."""
    series = series_of(version)
    if series == series_of(data_version):
        return None
    problem = f"{subject} Factorio {version}, but the game data is {data_version}"
    if version_key(version) < (2,):
        return f"{problem}. Maps from before 2.0 are not drawn"
    return (
        f"{problem}, so the map can differ from the game's. Give --data a Factorio {series} "
        f"install, or a {series} tag of github.com/wube/factorio-data"
    )
