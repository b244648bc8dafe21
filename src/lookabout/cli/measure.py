"""The eval command."""

from dataclasses import asdict
from pathlib import Path
from typing import Annotated

import typer

import lookabout
from lookabout.cli.options import IndexFolder, Json
from lookabout.cli.terminal import print_json, print_table, progress_bars, say


def evaluate(
    index: IndexFolder,
    queries: Annotated[Path, typer.Argument(help="Photos with their true position or label.")],
    bits: Annotated[int, typer.Option(help="The packet size to measure.")] = 128,
    json: Json = False,
) -> None:
    """Measure an index against queries whose answers are known."""
    from lookabout.evaluation import protocol, tables
    from lookabout.evaluation.queries import QuerySet
    from lookabout.inputs import checked_bits

    checked_bits(bits)
    with progress_bars() as progress:
        query_set = QuerySet(lookabout.open(index), queries, progress)
        rows = list(protocol.evaluate(query_set, bits, progress))
    if json:
        for row in rows:
            print_json(asdict(row))
        return
    for title, header, cells in tables.tabulate(rows):
        say(title)
        print_table(header, cells)
        say("")
