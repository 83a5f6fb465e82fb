from typing import Annotated

import typer

from samebits.cli import binary_options as option
from samebits.cli.output import JsonFlag, show, show_json, show_table


def command(
    binary: Annotated[str, typer.Argument(metavar="BINARY", help="ELF, PE, Mach-O or a dump.")],
    containing: Annotated[
        str, typer.Argument(metavar="[TEXT]", help="List only the names that contain this.")
    ] = "",
    processor: option.Processor = None,
    base: option.Base = None,
    linker_map: option.LinkerMap = None,
    as_json: JsonFlag = False,
) -> None:
    """Show a binary's processor, memory, imports and functions."""
    files = option.binary_files(binary, processor, base, linker_map)
    from samebits.native.listing import overview

    found = overview(files, containing)
    if as_json:
        show_json(found)
        return
    show(f"{found['binary_format']} for {found['processor']}, sha256 {found['sha256']}")
    for region in found["regions"]:
        show(
            f"  {region['start']:#010x}..{region['end']:#010x} {region['access']} {region['name']}"
        )
    show(f"imports: {', '.join(found['imports']) or 'none'}")
    rows = [(f"{each['address']:#x}", each["size"], each["name"]) for each in found["functions"]]
    show_table(["address", "bytes", f"function ({len(rows):,})"], rows)
