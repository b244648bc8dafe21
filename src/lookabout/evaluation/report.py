"""The page that `eval --report` writes."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np

from lookabout.evaluation import sensing_checks
from lookabout.evaluation.first_look import FirstLook, answer_all, measure_looks, method_name
from lookabout.evaluation.plots import Curves, line_plot
from lookabout.evaluation.protocol import has_gps
from lookabout.evaluation.queries import Query, QuerySet
from lookabout.evaluation.second_look import (
    STRATEGIES,
    SecondLook,
    first_looks,
    measure_second_looks,
)
from lookabout.evaluation.tables import tabulate
from lookabout.papers.aqs.grades import GRADES
from lookabout.photos import images
from lookabout.reports.page import Section, Table, data_url, write_page
from lookabout.types import Answer, Progress

_PACKET_BITS = (32, 64, 128, 256, 512, 2048)
_LOOKS = 4
_FAILURES_SHOWN = 18
_PLOTTED = {
    "expected": "expected success (default)",
    "saliency": "the paper's saliency",
    "ap": "average precision",
    "content": "content SVM",
    "dominant": "dominant view",
    "180": "180°",
    "random": "random",
    "random alone": "random, judged alone",
    "oracle": "oracle",
}


def write_report(
    queries: QuerySet,
    rows: Sequence[FirstLook | SecondLook],
    bits: int,
    path: Path,
    progress: Progress,
) -> None:
    info = queries.index.info()
    answers = {size: answer_all(queries, size, False, progress)[0] for size in (None, bits)}
    about = f"{info.photos:,} reference photos, {info.views:,} views, the {info.engine} engine."
    sections = [Section("Results", about, tables=list(tabulate(rows))), _rates(queries, progress)]
    if any(isinstance(row, SecondLook) for row in rows):
        sections += [_turns(queries, bits, progress), _predictions(queries, progress)]
    sections += [_reliability(queries, answers), _failures(queries, answers[None])]
    write_page(path, "page.html", title="Lookabout evaluation", sections=sections)


def _rates(queries: QuerySet, progress: Progress) -> Section:
    gps = has_gps(queries)
    rows = [measure_looks(queries, bits, gps, progress) for bits in _PACKET_BITS]
    curves: Curves = {
        "recall@1": [(row.mean_bytes or 0, row.recall_at_1) for row in rows],
        "mAP": [(row.mean_bytes or 0, row.mean_average_precision) for row in rows],
    }
    table: Table = (
        "In percent, with the bytes really sent",
        ("packet", "bytes", "recall@1", "mAP"),
        [(row.method, row.mean_bytes, row.recall_at_1, row.mean_average_precision) for row in rows],
    )
    text = "With a noisy GPS fix." if gps else "With no fix or category."
    plot = line_plot({"%": curves}, "bytes sent", xscale="log")
    return Section("Accuracy against size", text, [plot], [table])


def _turns(queries: QuerySet, bits: int, progress: Progress) -> Section:
    panels, tables = {}, []
    for size in (None, bits):
        rows = measure_second_looks(queries, size, False, progress, STRATEGIES, _LOOKS)
        failures = {row.strategy: row.failure_by_looks for row in rows}
        panels[f"failure, %: {method_name(size)}"] = {
            name: list(enumerate(failures[strategy], start=1))
            for strategy, name in _PLOTTED.items()
            if rows
        }
        header = ("turn", *(f"look {number + 1}" for number in range(_LOOKS)))
        cells = [(_PLOTTED.get(name, f"{name}°"), *values) for name, values in failures.items()]
        tables.append((f"Failure in percent: {method_name(size)}", header, cells))
    plot = line_plot(panels, "looks", xticks=range(1, _LOOKS + 1))
    text = (
        "Looks are fused unless it says otherwise. The oracle picks among seven turns in hindsight."
    )
    return Section("Failure against number of looks", text, [plot], list(tables))


def _predictions(queries: QuerySet, progress: Progress) -> Section:
    visits = first_looks(queries, None, False, progress)
    views = [
        (r.estimator, r.all_looks, r.failed_looks)
        for r in sensing_checks.view_accuracy(queries, visits)
    ]
    counts = sensing_checks.grade_confusion(queries, visits).tolist()
    tables: list[Table] = [
        (
            "Views estimated to within 45°, in percent",
            ("estimator", "all looks", "failed looks"),
            views,
        ),
        (
            "Grades of the query locations",
            ("measured", *(f"predicted {name}" for name in GRADES)),
            [(name, *row) for name, row in zip(GRADES, counts, strict=True)],
        ),
    ]
    return Section("View estimation and grades", "With whole photos.", tables=tables)


def _reliability(queries: QuerySet, answers: dict[int | None, list[Answer]]) -> Section:
    curves = {}
    for size, given in answers.items():
        correct = np.array(list(map(Query.is_answered_by, queries.queries, given)))
        bins = sensing_checks.reliability(
            np.array([answer.confidence for answer in given]), correct
        )
        curves[method_name(size)] = list(zip(*bins, strict=True))
    plot = line_plot({"share correct": curves | {"ideal": [(0, 0), (1, 1)]}}, "confidence")
    return Section("Reliability", "Each point is a tenth of the queries, with no GPS.", [plot])


def _failures(queries: QuerySet, answers: Sequence[Answer]) -> Section:
    wrong = [
        (query, answer)
        for query, answer in zip(queries.queries, answers, strict=True)
        if answer.candidates and not query.is_answered_by(answer)
    ]
    pictures = []
    for query, answer in sorted(wrong, key=lambda pair: -pair[1].confidence)[:_FAILURES_SHOWN]:
        photo, best = query.photo, answer.candidates[0]
        (apart_m,) = queries.distances_m(query, queries.poses_of([best.photo_id]))
        miss = f"{apart_m:,.0f} m off"
        if photo.item or np.isnan(apart_m):
            miss = f"answered {best.label or Path(best.path).name}"
        jpegs = (
            images.thumbnail(queries.pixels(query), 240),
            queries.index.thumbnail(best.view_id),
        )
        caption = f"{Path(photo.path).name}: {miss}, {answer.confidence:.0%} sure"
        pictures.append(([data_url("image/jpeg", jpeg) for jpeg in jpegs], caption))
    text = f"{len(wrong):,} whole photos were answered wrongly. The query is left of its answer."
    return Section("The most confident failures", text, pictures=pictures)
