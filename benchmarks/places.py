"""Positions and their radii, walks, and photos that are on their side or dark."""

import re
from itertools import groupby
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
from common import median_ms, print_header, print_row, run_study, timed
from scenes import after_dark, on_its_side

import lookabout
from lookabout.evaluation.metrics import percent
from lookabout.space import geo

OUTSIDE_M = 300


def tuning_half(queries):
    """Every other sequence or, where there are none, every other photo. Constants came from it."""
    groups = list(dict.fromkeys(query.group for query in queries))
    numbers = {group: re.sub(r"\D", "", group) for group in groups}
    if not queries[0].photo.sequence:
        numbers = {group: row for row, group in enumerate(groups)}
    numbers = np.array([int(numbers[query.group]) for query in queries])
    return numbers // np.gcd.reduce(numbers) % 2 == 0


def error_m(photo, place):
    if place is None:
        return np.inf
    if photo.x is None:
        return float(geo.distance_m(photo.position, (place.lat, place.lon)))
    return float(np.hypot(place.x - photo.x, place.y - photo.y))


def answerable(queries):
    return [query for query in queries.queries if query.correct_ids]


def positions(sets):
    print_header(
        "median error",
        *("first candidate, m", "position, m", "other half, m", "heading, °"),
        *("within the radius", "of those found", "their median radius, m"),
    )
    for name, queries in sets.items():
        asked = answerable(queries)
        answers = [queries.index.session().look(queries.description(query)) for query in asked]
        pairs = list(zip(asked, answers, strict=True))
        first_m = [error_m(query.photo, answer.candidates[0]) for query, answer in pairs]
        errors_m = np.array([error_m(query.photo, answer.position) for query, answer in pairs])
        radii_m = np.array([answer.position.radius_m for answer in answers])
        found = np.array([answer.found for answer in answers])
        turns_deg = [
            abs(
                geo.signed_deg(answer.position.heading - query.photo.heading - (query.yaw_deg or 0))
            )
            for query, answer in pairs
            if query.photo.heading is not None
        ]
        medians_m = (first_m, errors_m, errors_m[~tuning_half(asked)])
        print_row(
            name,
            *(f"{np.median(values):.2f}" for values in medians_m),
            float(np.median(turns_deg)) if turns_deg else "",
            percent(errors_m <= radii_m),
            percent((errors_m <= radii_m)[found]),
            float(np.median(radii_m[found])),
        )


def print_recall(name, asked, answers, times_s, within_m=None):
    """The first candidate is judged or, given `within_m`, the position."""
    right = np.array(
        [
            error_m(query.photo, answer.position) <= within_m
            if within_m
            else query.is_answered_by(answer)
            for query, answer in zip(asked, answers, strict=True)
        ]
    )
    counted = np.array([bool(query.correct_ids) for query in asked])
    found, tuned = np.array([answer.found for answer in answers]), tuning_half(asked)
    halves = (percent(right[counted & rows]) for rows in (counted, tuned, ~tuned))
    print_row(name, *halves, percent(right[found]), percent(found[right]), median_ms(times_s))


def print_recall_header(title):
    print_header(
        title, "right", "tuning half", "other half", "found are right", "right are found", "ms"
    )


def streets(sets):
    print_recall_header("recall@1")
    for name, queries in sets.items():
        asked, random = queries.queries, np.random.default_rng(0)
        looks = [timed(queries.index.session().look, queries.description(q)) for q in asked]
        answers, times_s = zip(*looks, strict=True)
        print_recall(name, asked, answers, np.add(times_s, np.median(queries.describe_times_s)))
        if name != next(iter(sets)):
            continue
        for way, alter in (("on its side", on_its_side), ("darkened", after_dark)):
            looks = [
                timed(queries.index.session().look, alter(q.photo.path, random)) for q in asked
            ]
            print_recall(f"{name}, {way}", asked, *zip(*looks, strict=True))


def walks(sets):
    (queries,) = sets.values()
    index, asked = queries.index, queries.queries
    drives = [[q.photo for q in drive] for _, drive in groupby(asked, lambda query: query.group)]

    def forwards(paths):
        return list(map(index.session().look, paths))

    ways = {
        "each photo alone": lambda paths: [index.session().look(path) for path in paths],
        "a session, forwards": forwards,
        "track": lambda paths: list(index.track(paths)),
    }
    print_recall_header("position within 25 m")
    for name, follow in ways.items():
        runs = [timed(follow, [photo.path for photo in drive]) for drive in drives]
        answers = [answer for some, _ in runs for answer in some]
        print_recall(name, asked, answers, [time_s / len(some) for some, time_s in runs], 25)
    print_outside(index, drives)


def print_outside(index, drives):
    """The western and the eastern half of the references, each with the drives far from it."""
    references = sorted(index.photos().values(), key=lambda photo: photo.lon)
    found = {"each photo alone": [], "track": []}
    for half in (references[: len(references) // 2], references[len(references) // 2 :]):
        spots = np.array([photo.position for photo in half])
        with TemporaryDirectory() as scratch:
            lines = (f"{Path(p.path).absolute()},{p.lat},{p.lon},{p.heading}\n" for p in half)
            Path(scratch, "half.csv").write_text("path,lat,lon,heading\n" + "".join(lines))
            part = lookabout.build(Path(scratch, "half.csv"), Path(scratch, "index"))
            for drive in drives:
                if all(geo.distance_m(p.position, spots).min() > OUTSIDE_M for p in drive):
                    paths = [photo.path for photo in drive]
                    found["each photo alone"] += [part.session().look(p).found for p in paths]
                    found["track"] += [answer.found for answer in part.track(paths)]
    print_header(f"drives over {OUTSIDE_M} m from half of the references", "photos", "found")
    for name, each in found.items():
        print_row(name, len(each), percent(each))


if __name__ == "__main__":
    run_study(__doc__, streets, positions, walks)
