"""Matching on a phone, which asks its browser for packs and details. It runs only when traced."""

from dataclasses import replace
from typing import cast

import numpy as np

from lookabout.compute.routines import ask, each, routine
from lookabout.engines.evidence import Check
from lookabout.engines.learned import definition as patches
from lookabout.engines.protocol import Verification, weighed
from lookabout.engines.words import definition as features
from lookabout.engines.words.sightings import plane_by_reweighting, sighting_of
from lookabout.publishing import packs
from lookabout.search.matching import Matcher, Matches
from lookabout.search.prior import Prior, views_near
from lookabout.search.snapshot import Snapshot
from lookabout.space import geo
from lookabout.space.poses import Poses
from lookabout.types import Arrays, Description, Fix, Floats, Ints

MOST_VERIFIED = 40

# Patches are scored against the shortlist's usual, which the views left out would have lowered.
_MOST_SKIPPED = 10
_AS_ALIKE = 1.15


class PhoneMatcher(Matcher):
    def __init__(self, snapshot: Snapshot, pack_count: int) -> None:
        super().__init__(snapshot.model, snapshot.calibrations)
        self.space, self._counts = snapshot.revision.space, snapshot.revision.memory.counts
        self._pack_count, self._is_sparse = pack_count, snapshot.tables.layout.sparse
        self._checks = self.model.engine.checks
        self.by_features = next((one for one in self._checks if one.kind == "features"), None)

    def match(self, query: Description, prior: Prior) -> Matches:
        return self.verify(query, self.ranked(query, prior), MOST_VERIFIED)

    @routine
    def prior(self, fix: Fix, category: int) -> Prior:
        prior = Prior(self.space.radius, self._counts.photos, self._counts.views)
        if self.space.frame != "plan" and fix.accuracy_m >= 0:
            fix = geo.widened(fix, self.space.radius_m)
            prior = replace(prior, fix=fix, views_near=views_near(fix, self.views()))
        if category >= 0:
            inside = (self.views().category == category).sum()
            prior = replace(prior, category=category, views_in_category=inside)
        return prior

    @routine
    def views(self) -> Poses:
        """All of them, by rising id."""
        return each(_poses_in, self._pack_count)

    def success(self, places: Poses) -> Floats:
        """(places, headings)."""
        known = self.views().view
        rows = np.unique(np.concatenate([known, places.view]), return_inverse=True)[1]
        return cast(Floats, each(_success_in, self._pack_count)[rows[known.size :]] / 255)

    @routine
    def ranked(self, query: Description, prior: Prior) -> Matches:
        scores = each(self._scores_in, self._pack_count, query.signature[0])
        return self.shortlist(self.views(), scores, prior)

    def verify(self, query: Description, best: Matches, most: int) -> Matches:
        if not self._checks:
            return best
        view_ids = best.views.view[:most]
        skipped = np.minimum(best.views.size - view_ids.size, _MOST_SKIPPED)
        is_lacking = ask("prepare", {"lacking": np.empty(0, bool)}, views=view_ids)["lacking"]
        found = self._verification(query.details, view_ids, skipped)
        # A view outside the kept area stays a rival to each that looks no more like the photo.
        scores = best.scores[: view_ids.size]
        assumed = (found.bonus * (_AS_ALIKE * scores[:, None] >= scores)).max(axis=1)
        return best.verified(replace(found, bonus=np.where(is_lacking, assumed, found.bonus)))

    def sighting(self, row: int, details: Arrays, view_ids: Ints) -> Floats:
        check = cast(Check, self.by_features)
        ours, theirs = check.part_of(details), _details_of(check, view_ids[row])
        frames, targets, _ = features.verified_matches(ours, theirs)
        return sighting_of(frames, targets, ours["size"], theirs["size"], plane_by_reweighting)

    def _scores_in(self, number: int, signature: Floats) -> Floats:
        pack = ask("pack", packs.NO_PACK, number=number)
        return pack.scores(signature, self.model.engine.kernel, self._is_sparse)

    @routine
    def _verification(self, details: Arrays, view_ids: Ints, skipped: int) -> Verification:
        found = []
        for check in self._checks:
            ours = check.part_of(details)
            figures = each(_compared, view_ids.size, check, ours, view_ids)
            found.append(verification_of(check, figures, ours, skipped))
        return weighed([check.bonus_weight for check in self._checks], found)


def compared(check: Check, ours: Arrays, theirs: Arrays) -> Floats:
    return (features.compared if check.kind == "features" else patches.compared)(ours, theirs)


def verification_of(check: Check, figures: Floats, ours: Arrays, skipped: int = 0) -> Verification:
    if check.kind == "features":
        return features.verification_of(figures)
    return patches.verification_of(figures, ours["weights"], skipped)


def _compared(row: int, check: Check, ours: Arrays, view_ids: Ints) -> Floats:
    return compared(check, ours, _details_of(check, view_ids[row]))


def _details_of(check: Check, view_id: int) -> Arrays:
    like = check.named(packs.shrunk(packs.blank_details(check)))
    return packs.restored(check.part_of(ask("details", like, view=view_id)))


def _poses_in(number: int) -> Poses:
    return ask("pack", packs.NO_PACK, number=number).poses


def _success_in(number: int) -> Ints:
    return ask("pack", packs.NO_PACK, number=number).success
