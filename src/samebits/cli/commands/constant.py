from typing import Annotated

import typer

from samebits.cli.output import JsonFlag, show, show_json


def command(
    words: Annotated[
        list[str],
        typer.Argument(
            metavar="WORD...",
            help="A word in hex or as an integer, or a decimal. Put -- before a negative one.",
        ),
    ],
    as_json: JsonFlag = False,
) -> None:
    """Say what a word is: 0x3c7c0fc1 is 1/65."""
    from samebits.repair.word_identity import identify

    for identity in [identify(word) for word in words]:
        if as_json:
            show_json(identity.to_json())
        else:
            show(str(identity))
