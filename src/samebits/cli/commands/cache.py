from typing import Annotated

import typer

from samebits.cli.output import JsonFlag, show, show_json
from samebits.support.files import MIB


def command(
    clear: Annotated[bool, typer.Option("--clear", help="Delete all that is cached.")] = False,
    as_json: JsonFlag = False,
) -> None:
    """Show or clear the cache of compiled code."""
    from samebits.support import cache

    freed = cache.shrink(0) if clear else 0
    size, limit = sum(each.size for each in cache.entries()), cache.limit()
    if as_json:
        show_json({"folder": str(cache.folder()), "bytes": size, "limit": limit, "freed": freed})
        return
    if clear:
        show(f"Deleted {freed / MIB:,.1f} MiB.")
    show(f"{cache.folder()} holds {size / MIB:,.1f} MiB, of at most {limit // MIB:,}.")
