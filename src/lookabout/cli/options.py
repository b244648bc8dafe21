"""Arguments that several commands take."""

from pathlib import Path
from typing import Annotated

import typer

IndexFolder = Annotated[Path, typer.Argument(metavar="INDEX", help="The index's folder.")]
Source = Annotated[
    Path, typer.Argument(metavar="SOURCE", help="A folder of photos, a CSV table, or one photo.")
]
Json = Annotated[bool, typer.Option("--json", help="Print JSON Lines.")]
ENGINE = typer.Option(help="auto, learned, words or both.")
Words = Annotated[
    str | None,
    typer.Option(
        metavar="NAME=VALUE,...", help="Options of the words engine; see docs/engines.md."
    ),
]
CODEC = typer.Option(help="anchors, or the paper's: mcvd, or mcvd-gps, -visual, -both or -tag.")
