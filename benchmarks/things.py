"""Flat things that are small, several, slanted or smeared. Scenes are made from the queries."""

import argparse
from pathlib import Path

import numpy as np
from common import median_ms, print_header, print_row, timed
from scenes import pasted, shaken, slanted

import lookabout
from lookabout.evaluation.metrics import percent
from lookabout.types import Description


def scenes(photos, streets, random):
    """By kind, each scene with the labels that are in it."""

    def together(some):
        return pasted([p.path for p in some], random.choice(streets), random), {
            p.label for p in some
        }

    threes = random.permutation(len(photos))[: len(photos) // 3 * 3].reshape(-1, 3)
    return {
        "as taken": [(Path(p.path).read_bytes(), {p.label}) for p in photos],
        "a third of the height": [together([photo]) for photo in photos],
        "three of those": [together([photos[n] for n in three]) for three in threes],
        "slanted by 60°": [(slanted(p.path, 60, random), {p.label}) for p in photos],
        "smeared by 3% of the width": [(shaken(p.path, 0.03, random), {p.label}) for p in photos],
    }


def one_pass(index, jpeg):
    """A bare description has no pixels to look at again."""
    shot = index.describe(jpeg)
    index.session().look(Description(shot.signature, shot.details))


def print_figures(name, index, cases):
    looks = [(*timed(index.session().look, j), timed(one_pass, index, j)[1]) for j, _ in cases]
    answers, times_s, first_times_s = zip(*looks, strict=True)
    found, named, wrongly = [], [], []
    for answer, (_, labels) in zip(answers, cases, strict=True):
        objects = {thing.label for thing in answer.objects}
        found.append(answer.found and answer.candidates[0].label in labels)
        named += [label in objects for label in labels]
        wrongly += objects.union(c.label for c in answer.candidates[: answer.found]) - labels
    shares = (percent(found), percent(named), 100 * len(wrongly) / len(named))
    print_row(name, len(cases), *shares, median_ms(times_s), median_ms(first_times_s))


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    for name in ("index", "queries", "streets", "strangers"):
        parser.add_argument(name, type=Path)
    options = parser.parse_args()
    index, random = lookabout.open(options.index), np.random.default_rng(0)
    streets = [photo.path for photo in lookabout.scan(options.streets)]
    print_header("covers, odd rows", "scenes", "found", "named", "wrongly", "ms", "one pass")
    for name, cases in scenes(lookabout.scan(options.queries)[1::2], streets, random).items():
        print_figures(name, index, cases)
    others = scenes(lookabout.scan(options.strangers), streets, random)["a third of the height"]
    print_figures("other things, as small", index, others)


if __name__ == "__main__":
    main()
