"""Measured rows as tables of text, for the terminal and for reports."""

from collections.abc import Iterator, Sequence

from lookabout.evaluation.first_look import FirstLook
from lookabout.evaluation.second_look import SecondLook
from lookabout.reports.page import Table


def tabulate(rows: Sequence[FirstLook | SecondLook]) -> Iterator[Table]:
    """A title, a header and cells for each kind of row."""
    if first := [row for row in rows if isinstance(row, FirstLook)]:
        yield (
            f"First look, in percent of {first[0].queries:,} answerable queries. "
            f"Correct is the query's label or, with none, within {first[0].radius_m:g} m",
            ("method", "recall@1 (95%)", "@5", "@10", "mAP", "error m", "bytes", "ms"),
            [
                (
                    _method(row),
                    _with_interval(row.recall_at_1, row.recall_at_1_interval),
                    *(row.recall_at_5, row.recall_at_10, row.mean_average_precision),
                    *(row.median_error_m, row.mean_bytes, row.median_latency_ms),
                )
                for row in first
            ],
        )
    if judged := [row for row in first if row.correct_found is not None]:
        yield (
            "Answers marked found, in percent",
            ("method", "found that are correct", "correct that are found"),
            [(_method(row), row.found_correct, row.correct_found) for row in judged],
        )
    if second := [row for row in rows if isinstance(row, SecondLook)]:
        yield (
            "Failure, in percent of first looks",
            ("method", "locations", "first look", "second look (95%)"),
            [
                (
                    *(
                        row.method + " + compass" * row.compass,
                        row.locations,
                        row.first_look_failure,
                    ),
                    _with_interval(row.second_look_failure, row.second_look_failure_interval),
                )
                for row in second
            ],
        )


def _method(row: FirstLook) -> str:
    return row.method + " + GPS" * (row.gps and "GPS" not in row.method)


def _with_interval(value: float | None, bounds: tuple[float, float]) -> str:
    return f"{value} ({bounds[0]:.0f}-{bounds[1]:.0f})"
