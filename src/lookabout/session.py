"""One visitor's looks, rejections and turns."""

from contextlib import AbstractContextManager, suppress
from dataclasses import replace
from typing import Protocol

import numpy as np

from lookabout.errors import LookaboutError, PacketError
from lookabout.phone import packet
from lookabout.photos.images import PhotoLike
from lookabout.search import belief, inputs
from lookabout.search.belief import Look, Prior
from lookabout.search.guide import ADVISORS, Situation
from lookabout.search.snapshot import NO_IDS, Matches, Snapshot
from lookabout.search.visit import PhotoLook, Visit, pack_visit, unpack_visit
from lookabout.space.poses import NO_POSES
from lookabout.types import Advice, Answer, Candidate, Description, Hints, Ints, Pixels


class Searchable(Protocol):
    """What a session needs of its index."""

    def reading(self) -> AbstractContextManager[Snapshot]: ...

    def describe(self, photo: PhotoLike) -> Description: ...

    def packet_for(self, query: Description, bits: int, hints: Hints) -> bytes: ...


class Session:
    """Made by `Index.session`. `copy.copy` gives one that goes on independently."""

    def __init__(
        self,
        index: Searchable,
        hints: Hints,
        bits: int | None,
        advisor: str,
        limit: int,
        saved: str | None,
    ) -> None:
        self._index = index
        self._hints = hints
        self._bits = bits
        self._advisor = inputs.checked_choice("advisor", advisor, ADVISORS)
        self._limit = limit
        # The visit is the record. The rest is worked out from it, and again if the index changes.
        self._visit = Visit() if saved is None else unpack_visit(saved)
        self._revision: str | None = None
        self._looks: tuple[Look, ...] = ()
        self._miniature: Pixels | None = None

    def look(
        self,
        photo: PhotoLike | Description,
        *,
        heading: float | None = None,
        turned_deg: float | None = None,
    ) -> Answer:
        """Add a look, and answer from all looks so far.

        `heading` is the compass reading, and `turned_deg` the clockwise turn since the last look.
        """
        angles = inputs.checked_hints(heading=heading, turned_deg=turned_deg)
        query = photo if isinstance(photo, Description) else self._index.describe(photo)
        hints = replace(self._hints, heading=angles.heading, turned_deg=angles.turned_deg)
        with self._index.reading() as snapshot:
            is_current = query.model in (None, snapshot.model.card.fingerprint)
            if is_current and self._bits is None:
                return self._look(snapshot, query, hints)
        if is_current and self._bits is not None:
            return self.receive(self._index.packet_for(query, self._bits, hints))
        if query is photo:
            raise LookaboutError("that description is from another model; describe the photo again")
        return self.look(photo, heading=heading, turned_deg=turned_deg)  # A refit came in between.

    def receive(self, data: bytes) -> Answer:
        """Add a look from a packet that a `Client` made."""
        data = bytes(data) if isinstance(data, bytearray) else data
        if not isinstance(data, bytes):
            raise LookaboutError(f"a packet is bytes, not {type(data).__name__}")
        with self._index.reading() as snapshot:
            self._catch_up(snapshot)
            self._miniature = None
            return self._answer(snapshot, *self._search_packet(snapshot, data), data)

    def reject(self) -> Advice:
        """Rule out the last answer's first candidate and its surroundings, and advise a turn."""
        visit = self._visit
        if visit.shown_id:
            self._visit = Visit(visit.looks, (*visit.rejected_ids, visit.shown_id))
        return self.advice()

    def advice(self, advisor: str | None = None) -> Advice:
        """Which way to turn for the next look, ruling nothing out."""
        advisor = inputs.checked_choice("advisor", advisor or self._advisor, ADVISORS)
        if not self._visit.looks:
            raise LookaboutError("there is nothing to advise on yet; call look() first")
        with self._index.reading() as snapshot:
            now = self.situation(snapshot)
            return snapshot.revision.guide.advise(advisor, now, snapshot.views, snapshot.tables)

    def save(self) -> str:
        """The latest looks and rejections, for `Index.session(resume=...)` in any process."""
        return pack_visit(self._visit)

    def situation(self, snapshot: Snapshot, prior: Prior | None = None) -> Situation:
        self._catch_up(snapshot)
        rejected_ids = np.array(self._visit.rejected_ids, np.int64)
        rejected = snapshot.views.by_id(rejected_ids).poses if len(rejected_ids) else NO_POSES
        state = belief.infer(prior or snapshot.views.prior(self._hints), self._looks, rejected)
        return Situation(state, self._looks, rejected, self._miniature)

    def _look(self, snapshot: Snapshot, query: Description, hints: Hints) -> Answer:
        self._catch_up(snapshot)
        prior, matches = self._search(snapshot, query, hints, NO_IDS)
        self._miniature = query.miniature
        record = PhotoLook(matches.views.view, matches.scores, hints)
        return self._answer(snapshot, prior, matches, record)

    def _search_packet(self, snapshot: Snapshot, data: bytes) -> tuple[Prior, Matches]:
        received = packet.unpack(data, snapshot.model.card.fingerprint)
        signature, named = snapshot.model.decoder.decode(received.payload, snapshot.views)
        fix = received.hints.fix or self._hints.fix
        hints = replace(received.hints, fix=fix, category=self._hints.category)
        return self._search(snapshot, Description(signature, {}), hints, named)

    def _search(
        self, snapshot: Snapshot, query: Description, hints: Hints, named: Ints
    ) -> tuple[Prior, Matches]:
        prior = snapshot.views.prior(hints)
        matches = snapshot.match(query, prior, named)
        self._looks += (snapshot.look(matches, hints, is_photo=bool(query.details)),)
        self._hints = Hints(hints.fix, category=hints.category)
        return prior, matches

    def _catch_up(self, snapshot: Snapshot) -> None:
        """Work out the visit's looks for this revision, unless that has been done."""
        if self._revision == snapshot.revision.name:
            return
        self._revision, self._looks = snapshot.revision.name, ()
        for look in self._visit.looks:
            if isinstance(look, bytes):
                with suppress(PacketError):  # It is from before a refit.
                    self._search_packet(snapshot, look)
                continue
            view_ids, first = np.unique(look.view_ids, return_index=True)
            views = snapshot.views.by_id(view_ids).poses
            scores = look.scores[first[np.searchsorted(view_ids, views.view)]]
            self._looks += (snapshot.look(Matches(views, scores), look.hints, is_photo=True),)

    def _answer(
        self, snapshot: Snapshot, prior: Prior, matches: Matches, record: bytes | PhotoLook
    ) -> Answer:
        state = self.situation(snapshot, prior).belief
        candidates = _candidates(snapshot, state, self._limit)
        shown_id = candidates[0].view_id if candidates else 0
        self._visit = Visit((*self._visit.looks, record), self._visit.rejected_ids, shown_id)
        found = state.confidence >= belief.FOUND_CONFIDENCE
        bytes_sent = len(record) if isinstance(record, bytes) else None
        outline = matches.outline(shown_id) if found else None
        return Answer(found, state.confidence, candidates, bytes_sent, outline)


def _candidates(snapshot: Snapshot, state: belief.Belief, most: int) -> tuple[Candidate, ...]:
    places = state.places
    files = snapshot.tables.photo_files("id", places.photo[:most])
    columns = (places.photo, places.view, places.heading, state.chances.sum(axis=1))
    return tuple(
        Candidate(
            lat=(photo := files[photo_id].photo).lat,
            lon=photo.lon,
            heading=None if np.isnan(heading) else round(heading, 3),
            label=photo.label,
            path=photo.path,
            score=chance,
            photo_id=photo_id,
            view_id=view_id,
            extra=photo.extra,
        )
        for photo_id, view_id, heading, chance in zip(
            *(column[:most].tolist() for column in columns), strict=True
        )
    )
