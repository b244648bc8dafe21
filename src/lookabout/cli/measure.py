"""The eval and survey commands."""

from collections.abc import Iterable
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import TYPE_CHECKING, Annotated

import typer

import lookabout
from lookabout.cli.options import IndexFolder, Json, Radius
from lookabout.cli.terminal import print_json, print_table, progress_bars, say, warn

if TYPE_CHECKING:
    from lookabout.reports.page import Table

Report = Annotated[Path | None, typer.Option(metavar="FILE.html", help="Write a page too.")]


def evaluate(
    index: Annotated[Path, typer.Argument(metavar="INDEX", help="Or references to index first.")],
    queries: Annotated[Path, typer.Argument(help="Photos with their true position or label.")],
    bits: Annotated[int, typer.Option(help="The packet size to measure.")] = 128,
    radius: Radius = None,
    report: Report = None,
    json: Json = False,
) -> None:
    """Measure an index against queries whose answers are known."""
    from lookabout.reports.page import check_writable
    from lookabout.search.inputs import checked_bits, checked_radius
    from lookabout.store.database import is_index

    checked_bits(bits)
    checked_radius(radius)
    if report:
        check_writable(report)
    if not queries.exists():  # Before any references are indexed.
        raise lookabout.LookaboutError(f"{queries} does not exist")
    if is_index(index) or not index.exists():
        _evaluate(lookabout.open(index), queries, bits, radius, report, json)
        return
    with TemporaryDirectory() as scratch:
        with progress_bars() as progress:
            built = lookabout.build(index, Path(scratch, "index"), progress=progress)
        _evaluate(built, queries, bits, radius, report, json)


def _evaluate(
    index: "lookabout.Index",
    queries: Path,
    bits: int,
    radius_m: float | None,
    report: Path | None,
    json: bool,
) -> None:
    from lookabout.evaluation import protocol, tables
    from lookabout.evaluation.queries import QuerySet
    from lookabout.evaluation.summary import summarise

    with progress_bars() as progress:
        query_set = QuerySet(index, queries, progress, radius_m=radius_m)
        rows = list(protocol.evaluate(query_set, bits, progress))
    if json:
        for row in rows:
            print_json({name: value for name, value in vars(row).items() if name != "verdicts"})
    else:
        for paragraph in summarise(query_set, rows):
            say(paragraph)
        say("")
        _print_tables(tables.outcome_tables(rows))
        _print_tables(tables.tabulate(rows, len(query_set.references)))
    if report:
        from lookabout.evaluation.report import write_report

        with progress_bars() as progress:
            write_report(query_set, rows, bits, report, progress)
        warn(f"Wrote {report}.")


def survey(index: IndexFolder, report: Report = None, json: Json = False) -> None:
    """Show which places can be found, which are confused, and where to photograph next."""
    from lookabout.reports.page import check_writable
    from lookabout.survey.report import summary, tables, write_survey

    if report:
        check_writable(report)
        if report.suffix.lower() == ".geojson":
            raise lookabout.LookaboutError(
                f"name the page, as in {report.with_suffix('.html')}; its GeoJSON goes beside it"
            )
    opened = lookabout.open(index)
    places = opened.survey()
    if json:
        for place in places:
            print_json(place.feature())
    else:
        say(summary(places))
        say("")
        _print_tables(tables(places))
    if report:
        floors = [(one, opened.floor_jpeg(one.floor) or b"") for one in opened.floor_pictures()]
        warn(f"Wrote {report} and {write_survey(places, floors, report)}.")


def _print_tables(tables: Iterable["Table"]) -> None:
    for title, header, cells in tables:
        say(title)
        print_table(header, cells)
        say("")
