"""Fits the weights of search/confidence.py to first looks at many small collections.

Only the tuning half of the queries is used. It prints how each kind of collection fares under
weights that were fitted without it.
"""

import argparse
import json
from collections import Counter
from dataclasses import asdict
from pathlib import Path
from types import SimpleNamespace

import numpy as np
from common import print_header, print_row
from scipy.optimize import minimize
from subsets import Subset, in_processes

from lookabout.evaluation.metrics import percent
from lookabout.evaluation.queries import GPS_ACCURACY_M
from lookabout.phone import packet
from lookabout.search import belief, confidence, packets
from lookabout.search.confidence import Grounds, Weights
from lookabout.search.inputs import checked_hints
from lookabout.space.answers import same_answer
from lookabout.space.poses import NO_POSES
from lookabout.types import Description

KINDS = {
    "streets": ("london", "cambridge"),
    "rooms": ("museum",),
    "things": ("covers", "ukbench"),
}
# How many subsets of each size: with `auto`, and with each engine that it would not choose.
SUBSETS = {
    "london": ({1: 16, 5: 12, 20: 8, 100: 4, "half": 1, "all": 1}, ("both", "words", "rooms")),
    "cambridge": ({1: 4, 5: 6, 20: 4, 100: 1, "half": 1, "all": 1}, ()),
    "museum": ({1: 8, 5: 6, 20: 4, 100: 4, "all": 1}, ("learned", "words")),
    "covers": ({1: 8, 5: 6, 20: 4, 100: 2, "all": 1}, ("learned", "both", "rooms")),
    "ukbench": ({1: 4, 5: 3, 20: 2, 100: 1, "all": 1}, ("learned", "words")),
}
# The mix of photos for which a confidence is true.
ROLE_WEIGHTS = {"known": 1, "stranger": 1.5, "near": 0.15, "junk": 0.5}
FULL_CELL, BEST_VIEWS, RIDGE = 80, 6, 2e-6
# More evidence or score never counts against a match, and none at all always does.
CUE_BOUNDS = [(None, None), (0, None), (1, None), (0, None), (None, 0)]


def all_subsets(data, scratch):
    for name, (counts, others) in SUBSETS.items():
        for size, count in counts.items():
            yield from (Subset(data, scratch, name, size, seed) for seed in range(count))
            for engine in others if isinstance(size, int) else ():
                yield from (Subset(data, scratch, name, size, seed, engine) for seed in (1, 2))


def looks_at(subset):
    index, rows = subset.index(), []
    photos = index.photos()
    for trial in subset.trials(50 if isinstance(subset.size, int) else 400, tuning_only=True):
        shot = index.describe(trial.path)
        for fix in {None, trial.fix}:
            with index.reading() as snapshot:
                prior = snapshot.views.prior(hints := checked_hints(fix, GPS_ACCURACY_M))
                every = [snapshot.match(shot, prior)]
                for query in (shot, Description(shot.signature, {})):
                    data = packets.packet_for(snapshot, query, 128, hints)
                    sent = packet.unpack(data, snapshot.model.card.fingerprint)
                    every.append(packets.match_packet(snapshot, sent, hints).matches)
                for matches in (one for one in every if len(one.views)):
                    state = belief.infer(prior, snapshot.look(matches, hints), NO_POSES)
                    first = state.places.first()
                    same = np.flatnonzero(same_answer(first, matches.views, prior.radius.m)[0])
                    best = np.resize(same[np.argsort(-matches.scores[same])], BEST_VIEWS)
                    group, cues = snapshot.cues(matches[best])
                    is_right = photos[int(first.photo[0])].path in trial.right_paths
                    facts = {"group": group, "cues": cues, "right": is_right, "role": trial.role}
                    cell = {"name": subset.name, "size": str(subset.size), "asked": subset.engine}
                    rows.append(facts | cell | vars(state.grounds))
    return rows


def as_columns(rows):
    """Each size of each set weighs the same, unless it has only a few looks."""
    looks = SimpleNamespace(**{name: np.array([row[name] for row in rows]) for name in rows[0]})
    cells = list(zip(looks.name, looks.size, looks.role, looks.group, strict=True))
    counts = Counter(cells)
    looks.weight = np.array([ROLE_WEIGHTS[c[2]] / max(counts[c], FULL_CELL) for c in cells])
    looks.weight *= np.where(looks.asked == "auto", 1, 0.5)
    looks.groups, looks.group_row = np.unique(looks.group, return_inverse=True)
    looks.luck = np.zeros(len(rows))
    cells = np.unique(
        np.column_stack([looks.name, looks.size, looks.group]), axis=0, return_inverse=True
    )[1]
    for is_cell in (cells == number for number in range(cells.max() + 1)):
        looks.luck[is_cell] = luck_of(
            looks.cues[is_cell], looks.right[is_cell], looks.weight[is_cell]
        )
    return looks


def luck_of(cues, right, weight):
    """Among a few photos a blind guess is often right, which must not pass for a real match."""
    strength = cues[:, :, 1:4].sum(axis=2).max(axis=1)
    is_blind = strength <= np.median(strength[~right])
    return np.average(right[is_blind], weights=weight[is_blind])


def judged(looks, table, shared, nudge=0.0):
    """Each look's confidence, and the cues of its best view."""
    each = np.einsum("nvc,nc->nv", looks.cues, table[looks.group_row])
    grounds = Grounds(
        each.max(axis=1) + nudge, looks.prior, looks.is_uncontested, looks.unrivalled, looks.near
    )
    best_cues = looks.cues[np.arange(len(each)), each.argmax(axis=1)]
    return grounds.confidence(Weights({}, shared[0], shared[1], shared[2:])), best_cues


def fit(looks, is_used, step=1e-5):
    """By maximum likelihood: a row of weights for each group, and those that all share."""
    weight = looks.weight * is_used / (looks.weight @ is_used)

    def split(values):
        return values[4:].reshape(len(looks.groups), -1), values[:4]

    def losses(table, shared, nudge=0.0):
        sure, cues = judged(looks, table, shared, nudge)
        sure = looks.luck + (1 - looks.luck) * sure
        return -weight * np.log(np.where(looks.right, sure, 1 - sure) + 1e-6), cues

    def loss_and_slope(values):
        table, shared = split(values)
        (each, cues), by_group = losses(table, shared), np.zeros_like(table)
        np.add.at(
            by_group, looks.group_row, (losses(table, shared, step)[0] - each)[:, None] * cues
        )
        by_shared = [(losses(table, shared + one)[0] - each).sum() for one in step * np.eye(4)]
        slope = np.append(by_shared, by_group) / step
        return each.sum() + RIDGE * values @ values, slope + 2 * RIDGE * values

    start = np.append([0.5, 0, 0, 1], np.tile([-2, 1, 1, 1, 0], len(looks.groups)))
    bounds = [(None, None)] * 4 + CUE_BOUNDS * len(looks.groups)
    return split(minimize(loss_and_slope, start, jac=True, bounds=bounds).x)


def print_unseen(looks, of_all):
    names = ("strangers found", "junk found", "found that are right", "right that are found")
    print_header("kind", "weights", *names)
    is_default = (looks.asked == "auto") & (looks.group != confidence.UNCHECKED)
    for kind, sets in KINDS.items():
        is_kind = np.isin(looks.name, sets)
        for label, weights in (
            ("fitted without it", fit(looks, ~is_kind)),
            ("fitted on all", of_all),
        ):
            found = judged(looks, *weights)[0] >= confidence.FOUND_CONFIDENCE
            stranger, junk, known = (
                is_kind & is_default & (looks.role == role)
                for role in ("stranger", "junk", "known")
            )
            shares = found[stranger], found[junk], looks.right[known & found]
            print_row(kind, label, *map(percent, (*shares, found[known & looks.right])))


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("scratch", type=Path)
    parser.add_argument("--write", action="store_true", help="replace the shipped weights")
    options = parser.parse_args()
    subsets = list(all_subsets(options.data, options.scratch / "subsets"))
    looks = as_columns([row for rows in in_processes(looks_at, subsets) for row in rows])
    of_all = fit(looks, np.ones(len(looks.name)))
    if options.write:
        table, shared = (values.round(2).tolist() for values in of_all)
        weights = Weights(dict(zip(looks.groups, table, strict=True)), *shared[:2], shared[2:])
        confidence.FILE.write_text(json.dumps(asdict(weights), indent=2) + "\n")
    print_unseen(looks, of_all)


if __name__ == "__main__":
    main()
