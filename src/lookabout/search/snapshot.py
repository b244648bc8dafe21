"""One revision of an index, held still by a transaction, and the searches that run on it."""

import zlib
from dataclasses import dataclass
from functools import partial

import numpy as np

from lookabout.compute.ranks import best_of_both, best_rows
from lookabout.engines.protocol import Verification
from lookabout.search import confidence
from lookabout.search.belief import VIEWS_PER_LOOK
from lookabout.search.calibration import Calibration
from lookabout.search.looks import Look
from lookabout.search.prior import Prior
from lookabout.search.retrieval import StoredViews
from lookabout.search.revision import Revision
from lookabout.search.visit import Seal
from lookabout.space.answers import same_answer
from lookabout.space.poses import NO_POSES, Poses
from lookabout.store.tables import Tables
from lookabout.types import Arrays, Description, Floats, Hints, Ints

_NO_IDS = np.empty(0, np.int64)


@dataclass(frozen=True)
class Matches:
    views: Poses
    scores: Floats
    is_photo: bool = False  # Otherwise the scores are those of signatures.
    evidence: Floats | None = None  # 0 for the views that were not checked
    verification: Verification | None = None  # of the first views
    items: tuple[int, ...] = ()  # those that were verified side by side
    most_log_odds: Floats | float = np.inf

    def __getitem__(self, rows: Ints) -> "Matches":
        evidence = None if self.evidence is None else self.evidence[rows]
        return Matches(self.views[rows], self.scores[rows], self.is_photo, evidence)


class Snapshot:
    def __init__(self, revision: Revision, tables: Tables) -> None:
        self.revision = revision
        self.model = revision.model
        self.tables = tables
        self.views = StoredViews(tables, revision.memory)

    def match(
        self,
        query: Description,
        prior: Prior,
        named: Ints = _NO_IDS,
        hidden: Poses = NO_POSES,
        most_verified: int = VIEWS_PER_LOOK,
    ) -> Matches:
        """The most promising views, of which the first are verified if the query has details.

        Views within sight of those in `hidden` are left out.
        """
        views, scores = self.views.candidates(query, prior.hints, named)
        if len(hidden):
            seen = np.flatnonzero(~same_answer(hidden, views, prior.radius.sight_m).any(axis=0))
            views, scores = views[seen], scores[seen]
        best = self.shortlist(views, scores, prior)
        checked = best.views.view[: min(self.model.engine.shortlist_size, most_verified)]
        if not query.details or not len(checked):
            return best
        verified = self.model.engine.verify(query.details, self.details(checked))
        is_place = best.views.item[: len(checked)] < 0
        best.scores[: len(checked)] += verified.bonus - is_place * verified.from_afar
        if (evidence := verified.evidence) is not None:
            evidence = np.pad(evidence, (0, len(best.views) - len(checked)))
        return Matches(best.views, best.scores, True, evidence, verified)

    def details(self, view_ids: Ints) -> list[Arrays]:
        """A photo's further passes, and the next photo of a walk, want the same ones again."""

        def read(row: int) -> Arrays:
            return next(self.tables.details(view_ids[row : row + 1]))

        kept = self.revision.details
        return [kept.get(view, partial(read, row)) for row, view in enumerate(view_ids.tolist())]

    def shortlist(self, views: Poses, scores: Floats, prior: Prior) -> Matches:
        """The views that a look speaks for, best first by score and prior together."""
        if not prior.is_aided:
            return Matches(views, scores)[best_rows(scores, VIEWS_PER_LOOK)]
        favour = self.revision.calibrations["signature"].score_worth(np.log(prior.of(views)))
        return Matches(views, scores)[best_of_both(scores + favour, scores, VIEWS_PER_LOOK)]

    def still_there(self, view_ids: Ints) -> tuple[Ints, Poses]:
        """The rows of an earlier revision's views that remain, and the poses that they now have."""
        view_ids, first = np.unique(view_ids, return_index=True)
        views = self.views.by_id(view_ids).poses
        return first[np.searchsorted(view_ids, views.view)], views

    def look(self, matches: Matches, hints: Hints) -> Look:
        log_ratios = self._calibration(matches).log_ratios(matches.scores)
        is_by_features = any(check.kind == "features" for check in self.model.engine.checks)
        log_odds, facts = self._log_odds(matches), (matches.evidence, is_by_features, matches.items)
        return Look(matches.views, matches.scores, log_ratios, log_odds, hints, *facts)

    def cues(self, matches: Matches) -> tuple[str, Floats]:
        """The name of the weights that suit these matches, and what they weigh."""
        name = f"{self.model.card.engine} {'photo' if matches.is_photo else 'packet'}"
        cues = confidence.cues(matches.scores, matches.evidence, self._calibration(matches))
        return confidence.UNCHECKED if matches.evidence is None else name, cues

    def chances_alone(self, matches: Matches, prior: Prior) -> Floats:
        """For each match, the chance that it is real."""
        grounds = confidence.Grounds(self._log_odds(matches), prior.of(matches.views))
        return grounds.chance_of_real(confidence.fitted())

    def is_weak(self, matches: Matches, prior: Prior) -> bool:
        """Whether none of a photo's matches would be found by itself."""
        return bool(self.chances_alone(matches, prior).max(initial=0) < confidence.FOUND_CONFIDENCE)

    def seal(self, newest_view_id: int) -> Seal:
        content = self.tables.content_of_view(newest_view_id) or ""
        model = zlib.crc32(self.model.card.fingerprint.encode())
        return Seal(model, newest_view_id, zlib.crc32(content.encode()))

    def accepts(self, seal: Seal) -> bool:
        """Whether a visit is of this index and model. Its newest view may have been removed."""
        own = self.seal(seal.view_id)
        was_removed = not own.content and seal.view_id <= self.tables.last_id("views")
        return own == seal or (was_removed and own.model == seal.model)

    def _calibration(self, matches: Matches) -> Calibration:
        return self.revision.calibrations["photo" if matches.is_photo else "signature"]

    def _log_odds(self, matches: Matches) -> Floats:
        name, cues = self.cues(matches)
        return np.minimum(cues @ confidence.fitted().cues[name], matches.most_log_odds)
