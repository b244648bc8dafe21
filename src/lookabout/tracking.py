"""Placing every photo of a walk, with the help of all the others."""

import logging
from collections import deque
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from itertools import count, islice
from typing import Any

import numpy as np

from lookabout.errors import PhotoError
from lookabout.photos.decoding import PhotoLike
from lookabout.search.answering import answer_of
from lookabout.search.belief import Belief
from lookabout.search.matching import Matches
from lookabout.search.reader import Reader
from lookabout.search.seeing import Seen, see
from lookabout.search.smoothing import Step, smoothed
from lookabout.search.snapshot import Snapshot
from lookabout.space.poses import NO_POSES
from lookabout.types import Answer, Hints

_NOTHING = Seen(Matches(NO_POSES, np.empty(0, np.float32)))


class Answers(Sequence[Answer]):
    """They are worked out as they are read, so a walk can be followed as it arrives."""

    def __init__(self, coming: Iterator[Answer]) -> None:
        self._coming = coming
        self._known: list[Answer] = []

    def __iter__(self) -> Iterator[Answer]:
        for number in count():
            self._known += islice(self._coming, int(number == len(self._known)))
            if number == len(self._known):
                return
            yield self._known[number]

    def __len__(self) -> int:
        self._known += self._coming
        return len(self._known)

    def __getitem__(self, place: Any) -> Any:
        self._known += self._coming
        return self._known[place]


def track(reader: Reader, photos: Iterable[PhotoLike], most: int, public: bool) -> Iterator[Answer]:
    """No transaction is held between photos, so the index may change meanwhile."""
    waiting: deque[Seen] = deque()

    def steps() -> Iterator[Step]:
        for photo in photos:
            step, seen = _step(reader, photo)
            waiting.append(replace(seen, shot=None))  # It holds the picture.
            yield step

    for state in smoothed(steps()):
        with reader.snapshot() as snapshot:
            answer = answer_of(
                snapshot, _without_removed(snapshot, state), waiting.popleft(), most, public
            )
        yield answer


def _step(reader: Reader, photo: PhotoLike) -> tuple[Step, Seen]:
    try:
        shot = reader.last_model().describe(photo)
    except PhotoError as error:
        logging.getLogger("lookabout").warning("%s", error)
        shot = None
    with reader.snapshot() as snapshot:
        prior = snapshot.views.prior(Hints())
        if shot and shot.model != snapshot.model.card.fingerprint:  # A refit came in between.
            shot = snapshot.model.describe(photo)
        seen = see(snapshot, shot, prior, is_of_a_walk=True) if shot else _NOTHING
        return Step(snapshot.look(seen.matches, Hints()), prior), seen


def _without_removed(snapshot: Snapshot, state: Belief) -> Belief:
    kept = np.sort(snapshot.still_there(state.places.view)[0])
    confidence = state.confidence if 0 in kept else 0.0
    return replace(
        state, places=state.places[kept], chances=state.chances[kept], confidence=confidence
    )
