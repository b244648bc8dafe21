"""The eval and survey commands."""

from collections.abc import Iterable
from dataclasses import asdict
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import TYPE_CHECKING, Annotated

import typer

import lookabout
from lookabout.cli.options import IndexFolder, Json
from lookabout.cli.terminal import print_json, print_table, progress_bars, say, warn

if TYPE_CHECKING:
    from lookabout.reports.page import Table

Report = Annotated[Path | None, typer.Option(metavar="FILE.html", help="Write a page too.")]


def evaluate(
    index: Annotated[Path, typer.Argument(metavar="INDEX", help="Or references to index first.")],
    queries: Annotated[Path, typer.Argument(help="Photos with their true position or label.")],
    bits: Annotated[int, typer.Option(help="The packet size to measure.")] = 128,
    report: Report = None,
    json: Json = False,
) -> None:
    """Measure an index against queries whose answers are known."""
    from lookabout.reports.page import check_writable
    from lookabout.search.inputs import checked_bits
    from lookabout.store.database import is_index

    checked_bits(bits)
    if report:
        check_writable(report)
    if is_index(index) or not (index.exists() and queries.exists()):
        _evaluate(lookabout.open(index), queries, bits, report, json)
        return
    with TemporaryDirectory() as scratch:
        with progress_bars() as progress:
            built = lookabout.build(index, Path(scratch, "index"), progress=progress)
        _evaluate(built, queries, bits, report, json)


def _evaluate(
    index: "lookabout.Index", queries: Path, bits: int, report: Path | None, json: bool
) -> None:
    from lookabout.evaluation import protocol, tables
    from lookabout.evaluation.queries import QuerySet

    with progress_bars() as progress:
        query_set = QuerySet(index, queries, progress)
        rows = list(protocol.evaluate(query_set, bits, progress))
    if json:
        for row in rows:
            print_json(asdict(row))
    else:
        _print_tables(tables.tabulate(rows))
    if report:
        from lookabout.evaluation.report import write_report

        with progress_bars() as progress:
            write_report(query_set, rows, bits, report, progress)
        warn(f"Wrote {report}.")


def survey(index: IndexFolder, report: Report = None, json: Json = False) -> None:
    """Show which places can be found, which are confused, and where to photograph next."""
    from lookabout.survey.report import summary, tables, write_survey

    places = lookabout.open(index).survey()
    if json:
        for place in places:
            print_json(place.feature())
    else:
        say(summary(places))
        say("")
        _print_tables(tables(places))
    if report:
        warn(f"Wrote {report} and {write_survey(places, report)}.")


def _print_tables(tables: Iterable["Table"]) -> None:
    for title, header, cells in tables:
        say(title)
        print_table(header, cells)
        say("")
