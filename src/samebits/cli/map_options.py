"""How commands name a map."""

from typing import Annotated

import typer

_HELP = "A .bsp file, or a pk3 or game folder and a map's name, as in pak1-maps.pk3:oa_dm3."

MapArgument = Annotated[str, typer.Argument(metavar="MAP", help=_HELP)]
MapOption = Annotated[str, typer.Option("--map", metavar="MAP", help=_HELP)]
