"""Whether "found" means right: at every size, after other looks, and after growing."""

import argparse
from itertools import product
from pathlib import Path
from tempfile import TemporaryDirectory
from types import SimpleNamespace

import numpy as np
import scenes
from common import print_header, print_row, write_picture
from subsets import Subset, in_processes, write_table

import lookabout
from lookabout.building.growth import most_unseen
from lookabout.evaluation.metrics import percent
from lookabout.evaluation.plots import line_plot
from lookabout.evaluation.queries import GPS_ACCURACY_M

# No subset with such a seed was seen in fitting.
FIRST_SEED = 100
SUBSETS = {
    "london": {1: 12, 5: 8, 20: 8, 100: 6, "half": 2, "all": 1},
    "cambridge": {1: 6, 5: 4, 20: 4, 100: 2, "all": 1},
    "museum": {1: 8, 5: 8, 20: 8, 100: 4, "all": 1},
    "covers": {1: 12, 5: 6, 20: 4, 100: 3, "all": 1},
    "lund": {20: 3},
}
WAYS = list(product((False, True), (None, 128)))  # whether with a fix, and the bits
FEWEST_PLOTTED = 30


def way_name(has_fix, bits):
    return ("packet" if bits else "photo") + ", fix" * has_fix


def first_looks(subset):
    index, rows = subset.index(), []
    for trial in subset.trials(80 if isinstance(subset.size, int) else 400):
        shot = index.describe(trial.path)
        for has_fix, bits in WAYS if trial.fix else WAYS[:2]:
            near = trial.fix if has_fix else None
            answer = index.session(near, GPS_ACCURACY_M, bits, candidates=1).look(shot)
            rows.append(
                {"name": subset.name, "size": str(subset.size), "way": way_name(has_fix, bits)}
                | {"role": trial.role, "is_tuning": trial.is_tuning, "found": answer.found}
                | {"right": trial.is_answered_by(answer), "confidence": answer.confidence}
            )
    return rows


def sizes(data, scratch):
    subsets = [
        Subset(data, scratch, name, size, FIRST_SEED + number)
        for name, counts in SUBSETS.items()
        for size, count in counts.items()
        for number in range(count)
    ]
    rows = [row for some in in_processes(first_looks, subsets) for row in some]
    looks = SimpleNamespace(**{name: np.array([row[name] for row in rows]) for name in rows[0]})
    stranger, known = looks.role == "stranger", looks.role == "known"

    def print_cells(*labels, among):
        cells = []
        for way in WAYS:
            one = among & (looks.way == way_name(*way))
            shares = looks.found[one & stranger], looks.right[one & known & looks.found]
            figures = map(percent, (*shares, looks.found[one & looks.right]))
            cells.append(
                " / ".join("-" if n is None else f"{n:g}" for n in figures) * one.any().item()
            )
        counts = (np.sum(among & (looks.way == "photo") & role) for role in (stranger, known))
        print_row(*labels, " / ".join(map(str, counts)), *cells)

    print_header("set", "references", "strangers / known", *(way_name(*way) for way in WAYS))
    for name, counts in SUBSETS.items():
        for size in counts:
            print_cells(name, size, among=(looks.name == name) & (looks.size == str(size)))
    for name in SUBSETS:
        print_cells(name, "any; other half", among=(looks.name == name) & ~looks.is_tuning)
    junk, near = looks.found[looks.role == "junk"], looks.found[looks.role == "near"]
    print(f"\nJunk found: {junk.sum()} of {len(junk):,} looks.", end=" ")
    print(f"Photos from between 1 and 12 radii away, which are in no cell: {percent(near)}%.")
    plot(looks, known | stranger)


def plot(looks, is_shown):
    panels = {}
    for way in ("photo", "packet"):
        curves = {}
        for name in ("london", "cambridge", "museum", "covers"):
            one = is_shown & (looks.name == name) & np.char.startswith(looks.way, way)
            tenths = (one & (np.minimum(10 * looks.confidence, 9) // 1 == n) for n in range(10))
            curves[name] = [
                (percent(looks.confidence[some]), percent(looks.right[some]))
                for some in tenths
                if some.sum() >= FEWEST_PLOTTED
            ]
        panels[f"right by {way}, %"] = curves | {"ideal": [(0, 0), (100, 100)]}
    write_picture(
        "confidence", "Stated confidence against measured", line_plot(panels, "stated, %")
    )


def sweeps(subset):
    """From each of a panorama's eight views: look and turn 45°, until found or once round."""
    index, around, rows = subset.index(), {}, []
    for trial in sorted(subset.trials(10**6), key=lambda trial: trial.path):
        around.setdefault(trial.path.rpartition("-")[0], []).append(trial)
    for views in (views for views in around.values() if len(views) == 8):
        shots = [index.describe(view.path) for view in views]
        for bits, start in product((None, 128), range(8)):
            session = index.session(bits=bits, candidates=1)
            for looks in range(1, 9):
                answer = session.look(shots[(start + looks) % 8], turned_deg=45)
                if answer.found:
                    break
            is_wrong = not views[0].is_answered_by(answer)
            rows.append((bits, views[0].role, views[0].is_tuning, is_wrong, answer.found, looks))
    return rows


def sweep(data, scratch):
    subsets = [Subset(data, scratch, "cambridge", size, FIRST_SEED) for size in ("all", 100)]
    print_header(
        "references",
        "by",
        "wrong at the stop",
        "other half",
        "looks",
        "never found",
        "strangers found",
    )
    for subset, rows in zip(subsets, in_processes(sweeps, subsets), strict=True):
        bits, role, is_tuning, is_wrong, found, looks = map(np.array, zip(*rows, strict=True))
        for size in (None, 128):
            known, stranger = ((bits == size) & (role == name) for name in ("known", "stranger"))
            wrong = percent(is_wrong[known]), percent(is_wrong[known & ~is_tuning])
            more = (
                float(looks[known].mean()),
                percent(~found[known]),
                percent(found[stranger]) if stranger.any() else "",
            )
            print_row(subset.size, way_name(False, size), *wrong, *more)


def after_earlier_looks(subset):
    """For each kind of earlier look and each turn, whether what is found alone still is."""
    index, random, kept = subset.index(), np.random.default_rng(0), {}
    trials = subset.trials(60)
    paths = {role: [t.path for t in trials if t.role == role] for role in {t.role for t in trials}}
    for trial, bits in product((t for t in trials if t.role == "known"), (None, 128)):
        shot = index.describe(trial.path)
        alone = index.session(bits=bits).look(shot)
        if not (alone.found and trial.is_answered_by(alone)):
            continue
        earlier = {role: random.choice(paths[role]) for role in ("known", "stranger", "junk")}
        for kind, photo in (earlier | {"blurred": scenes.shaken(trial.path, 0.1, random)}).items():
            first = index.session(bits=bits)
            first.look(photo)
            for turned_deg, rejects in product(
                (None, 3, 90), (False, kind in ("stranger", "junk"))
            ):
                session = index.session(bits=bits, resume=first.save())
                if rejects:
                    session.reject()
                answer = session.look(shot, turned_deg=turned_deg)
                key = "rejected" if rejects else kind, turned_deg, bits
                kept.setdefault(key, []).append(answer.found and trial.is_answered_by(answer))
    return kept


def in_a_row(data, scratch):
    kinds = ("known", "stranger", "junk", "blurred", "rejected")
    chosen = (("covers", 100), ("london", "half"), ("museum", "all"), ("cambridge", 100))
    subsets = [Subset(data, scratch, name, size, FIRST_SEED) for name, size in chosen]
    print_header("set", "another known", "a stranger", "junk", "the same, blurred", "one rejected")
    for subset, kept in zip(subsets, in_processes(after_earlier_looks, subsets), strict=True):
        least = (min(percent(v) for key, v in kept.items() if key[0] == kind) for kind in kinds)
        print_row(subset.name, *least)


def after_growing(subset):
    """Built at once; from 5 photos and one `add`; and stopped just short of the next refit."""
    trials, rows = [trial for trial in subset.trials(400) if trial.role == "known"], []
    order = np.random.default_rng(0).permutation(len(subset.references))
    photos = [subset.references[row] for row in order]
    with subset.index().reading() as snapshot:
        most = len(photos) - int(most_unseen(snapshot.tables))
    for name, ends in (
        ("at once", []),
        ("5, then the rest", [5]),
        ("5, most, then the rest", [5, most]),
    ):
        with TemporaryDirectory() as folder:
            tables = [write_table(Path(folder, f"{n}.csv"), photos[:n]) for n in [*ends, None]]
            index = lookabout.build(tables[0], Path(folder, "index"))
            for table in tables[1:]:
                index.add(table)
            figures = []
            for bits in (None, 128):
                answers = [index.session(bits=bits).look(trial.path) for trial in trials]
                right = np.array(
                    [t.is_answered_by(a) for t, a in zip(trials, answers, strict=True)]
                )
                figures += [percent(right), percent(right & [answer.found for answer in answers])]
            rows.append((subset.name, name, *figures))
    return rows


def growth(data, scratch):
    chosen = (("london", "half"), ("covers", "all"), ("museum", "all"))
    subsets = [Subset(data, scratch, name, size, FIRST_SEED) for name, size in chosen]
    print_header("set", "built", "photo: right", "and found", "packet: right", "and found")
    for rows in in_processes(after_growing, subsets):
        for row in rows:
            print_row(*row)


def main():
    studies = {study.__name__: study for study in (sizes, sweep, in_a_row, growth)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("study", choices=studies)
    parser.add_argument("data", type=Path)
    parser.add_argument("scratch", type=Path)
    options = parser.parse_args()
    studies[options.study](options.data, options.scratch / "subsets")


if __name__ == "__main__":
    main()
