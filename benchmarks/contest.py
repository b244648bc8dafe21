"""Our side of a comparison with a peer: the same references, queries and judge for both."""

import numpy as np
from common import timed

import lookabout
from lookabout.evaluation.metrics import percent
from lookabout.space.answers import same_answer
from lookabout.space.poses import Poses


class Contest:
    """`references` and `queries` are paths. An answer is a place among the references, or None."""

    def __init__(self, folder, index_folder, engine="auto", words=None):
        source = folder / "references.csv"
        self.index, self.build_s = timed(lookabout.build, source, index_folder, engine, words=words)
        photos, queries = self.index.photos(), lookabout.scan(folder / "queries.csv")
        self._place_of = {photo_id: place for place, photo_id in enumerate(photos)}
        self.poses = Poses.of_photos(photos.items())
        truth = Poses.of_photos((0, query) for query in queries)  # No reference has this id.
        is_correct = same_answer(truth, self.poses, self.index.info().radius_m)
        answerable = np.flatnonzero(is_correct.any(axis=1))
        self._is_correct = is_correct[answerable]
        self.references = [photo.path for photo in photos.values()]
        self.queries = [queries[row].path for row in answerable]

    def look(self, path):
        candidates = self.index.session().look(path).candidates
        return self._place_of[candidates[0].photo_id] if candidates else None

    def recall(self, answers):
        """Of one answer for each query."""
        judged = zip(self._is_correct, answers, strict=True)
        return percent([place is not None and row[place] for row, place in judged])
