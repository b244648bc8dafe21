"""Arguments that several commands take."""

from pathlib import Path
from typing import Annotated

import typer

IndexFolder = Annotated[Path, typer.Argument(metavar="INDEX", help="The index's folder.")]
Source = Annotated[
    Path, typer.Argument(metavar="SOURCE", help="A folder, a table, a video or one photo.")
]
Json = Annotated[bool, typer.Option("--json", help="Print JSON Lines.")]
ENGINE = typer.Option(help="auto, learned, words, rooms or both.")
QUALITY = typer.Option(help="standard, or best: a larger network, several times slower.")
Words = Annotated[
    str | None,
    typer.Option(
        metavar="NAME=VALUE,...", help="Options of the words engine; see docs/engines.md."
    ),
]
CODEC = typer.Option(
    help="anchors, a search on the phone; or a descriptor: mcvd, or mcvd-gps, -visual, -both, "
    "-tag or -paper."
)
Model = Annotated[
    str | None,
    typer.Option(metavar="FILE.onnx", help="Your own network, or OWNER/REPOSITORY:FILE.onnx."),
]
Scheduler = Annotated[
    str | None, typer.Option(metavar="ADDRESS", help="Describe photos on this Dask cluster.")
]
Advisor = Annotated[
    str, typer.Option(help="How turns are chosen: expected, or saliency, ap, content or dominant.")
]
Host = Annotated[str, typer.Option(help="0.0.0.0 lets phones in, over HTTPS.")]
Port = Annotated[int, typer.Option(min=0, max=65535, help="0 takes any free port.")]
Radius = Annotated[
    float | None, typer.Option(metavar="M", help="An answer within this many metres is correct.")
]
Seconds = Annotated[float, typer.Option(metavar="S", help="Seconds between a video's frames.")]
Public = Annotated[
    list[str] | None,
    typer.Option(
        metavar="COLUMN,...",
        help="Show visitors these too, besides title, description, link, audio.",
    ),
]
Name = Annotated[str | None, typer.Option(help="The collection's name, for the visitor's page.")]
Colour = Annotated[
    str | None, typer.Option("--colour", "--color", help="The page's: #0b6bcb, or teal.")
]
