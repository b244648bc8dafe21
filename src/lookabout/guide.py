"""The ways of advising a turn, and what each has learned about one revision of an index."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from lookabout import images
from lookabout.engines.protocol import Engine
from lookabout.sensing import algorithm_one, saliency
from lookabout.sensing.advice import best_turn, success_by_heading, turn_advice
from lookabout.sensing.algorithm_one import ViewEstimate
from lookabout.sensing.belief import Belief, Look, chain_offsets
from lookabout.sensing.content import content_saliency
from lookabout.sensing.view_estimation import ViewClassifier, street_directions, view_classes
from lookabout.store.tables import Tables
from lookabout.types import Advice, Description, Floats, Ints, Pixels, References

# Ours, then Algorithm 1 with each of the paper's saliencies, then its "dominant view" baseline.
ADVISORS = ("expected", "saliency", "ap", "content", "dominant")

_CLASSIFIER_VIEWS = 3000


@dataclass(frozen=True)
class Situation:
    """Where a session stands."""

    belief: Belief
    looks: Sequence[Look]
    rejected: Ints
    miniature: Pixels | None  # of the last look; a packet has none


class Guide:
    """The paper's SVMs are trained on first use, so that other users never wait for them."""

    def __init__(self, references: References, engine: Engine, measures: Floats) -> None:
        self._references = references
        self._poses = references.poses
        self._engine = engine
        self._measures = measures
        self._classifier: ViewClassifier | None = None
        self._content: Floats | None = None

    @cached_property
    def success(self) -> Floats:
        """(photos, headings)."""
        return success_by_heading(self._poses, self._measures[:, saliency.SUCCESS])

    @cached_property
    def streets_deg(self) -> Floats:
        return street_directions(self._poses)

    @cached_property
    def _classes(self) -> Ints:
        return view_classes(self._poses.direction, self.streets_deg)

    def advise(self, advisor: str, now: Situation, tables: Tables) -> Advice:
        rows = now.belief.rows
        if not len(rows):
            return Advice(None, "Nothing else matches this view. Try something more distinctive.")
        no_headings = Advice(
            None, "The references have no headings. Try another angle or distance."
        )
        if np.isnan(self._poses.direction[rows]).all():
            return no_headings
        seen_deg = chain_offsets(now.looks)
        if advisor == "expected":
            success = self.success[self._poses.photo_number[rows]]
            return turn_advice(best_turn(now.belief, success, seen_deg))
        estimate = self.estimate_view(now, tables)
        if estimate is None:
            return no_headings
        worth = self._saliency(advisor, tables)
        if advisor == "dominant":
            return turn_advice(
                algorithm_one.dominant_turn(estimate, self._classes, worth, seen_deg)
            )
        return turn_advice(
            algorithm_one.vote_for_turn(estimate, self._poses, self._classes, worth, seen_deg)
        )

    def estimate_view(self, now: Situation, tables: Tables) -> ViewEstimate | None:
        chances = None if now.miniature is None else self.classify(now.miniature, tables)
        return algorithm_one.estimate_view(
            now.looks[-1], self._poses, self._classes, now.rejected, chances
        )

    def classify(self, miniature: Pixels, tables: Tables) -> Floats:
        """The chance of each of the eight views, from GIST alone."""
        from lookabout.gist import gist

        if self._classifier is None:
            known = np.flatnonzero(self._classes >= 0)
            rows = np.random.default_rng(0).permutation(known)[:_CLASSIFIER_VIEWS]
            jpegs = map(tables.thumbnail, self._references.view_ids[rows].tolist())
            gists = [gist(images.miniature(images.read_pixels(jpeg or b""))) for jpeg in jpegs]
            self._classifier = ViewClassifier(np.array(gists), self._classes[rows])
        return self._classifier.chances(gist(miniature))

    def _saliency(self, advisor: str, tables: Tables) -> Floats:
        if advisor != "content":
            column = saliency.AVERAGE_PRECISION if advisor == "ap" else saliency.SCORE_RATIO
            return self._measures[:, column]
        if self._content is None:
            signatures = self._references.signatures
            words = [
                self._engine.words(Description(signatures[row : row + 1], details))
                for row, details in enumerate(tables.details(self._references.view_ids))
            ]
            self._content = content_saliency(words, self._measures[:, saliency.SUCCESS] > 0.5)
        return self._content
