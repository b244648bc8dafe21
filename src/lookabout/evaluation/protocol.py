"""Every row that `lookabout eval` prints."""

from collections.abc import Iterator

import numpy as np

from lookabout.evaluation.first_look import FirstLook, measure_gps_alone, measure_looks
from lookabout.evaluation.queries import QuerySet
from lookabout.evaluation.second_look import SecondLook, measure_second_looks
from lookabout.types import Progress


def has_gps(queries: QuerySet) -> bool:
    placed = not np.isnan(queries.references.lat_lon).all()
    return placed and any(query.fix for query in queries.queries)


def evaluate(queries: QuerySet, bits: int, progress: Progress) -> Iterator[FirstLook | SecondLook]:
    for gps in (False, True) if has_gps(queries) else (False,):
        for size in (None, bits):
            yield measure_looks(queries, size, gps, progress)
    if has_gps(queries):
        yield measure_gps_alone(queries)
    for compass in (
        (False, True) if any(q.photo.heading is not None for q in queries.queries) else (False,)
    ):
        for size in (None, bits):
            yield from measure_second_looks(queries, size, compass, progress)
