"""How near the first candidate is on a plan, over all queries, and how many strangers are found."""

import argparse
import re
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
from common import median_ms, print_header, print_row, timed

import lookabout


def print_errors(name, errors_m, *more):
    print_row(
        name,
        100 * np.mean(errors_m <= 2),
        100 * np.mean(errors_m <= 5),
        float(np.median(errors_m)),
        *more,
    )


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument(
        "folder", type=Path, help="with references.csv, queries.csv and strangers.csv"
    )
    folder = parser.parse_args().folder
    references, queries, strangers = (
        lookabout.scan(folder / f"{name}.csv") for name in ("references", "queries", "strangers")
    )
    truth = np.array([photo.position for photo in queries])
    is_odd = np.array([int(re.sub(r"\D", "", photo.sequence)) % 2 for photo in queries], bool)
    print_header(
        folder.name, "within 2 m", "within 5 m", "median, m", "found", "strangers found", "ms"
    )
    for engine in ("auto", "words", "both", "learned"):
        with TemporaryDirectory() as scratch:
            index = lookabout.build(folder / "references.csv", Path(scratch, "index"), engine)
            for bits in (None, 128) if engine == "auto" else (None,):
                answers, times_s = zip(
                    *(timed(index.session(bits=bits).look, p.path) for p in queries), strict=True
                )
                best = [(answer.candidates[0].x, answer.candidates[0].y) for answer in answers]
                errors_m = np.linalg.norm(best - truth, axis=1)
                found = 100 * np.mean([answer.found for answer in answers])
                wrongly = 100 * np.mean(
                    [index.session(bits=bits).look(p.path).found for p in strangers]
                )
                name = (
                    index.info().engine
                    + " (the default)" * (engine == "auto")
                    + ", 128 bits" * bool(bits)
                )
                print_errors(name, errors_m, found, wrongly, median_ms(times_s))
                if engine == "auto" and not bits:
                    print_errors("the same, on the odd places alone", errors_m[is_odd], *[""] * 3)
    spots = np.array([photo.position for photo in references])
    nearest_m = np.linalg.norm(truth[:, None] - spots, axis=2).min(axis=1)
    print_errors("the nearest reference", nearest_m, *[""] * 3)


if __name__ == "__main__":
    main()
