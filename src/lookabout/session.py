"""One visitor's looks, rejections and turns."""

from collections.abc import Callable
from contextlib import AbstractContextManager
from dataclasses import replace

import numpy as np

from lookabout import inputs
from lookabout.codec import packet
from lookabout.collection import Collection
from lookabout.errors import LookaboutError
from lookabout.guide import ADVISORS, Situation
from lookabout.images import PhotoLike
from lookabout.sensing import belief
from lookabout.sensing.belief import Look
from lookabout.store.tables import Tables
from lookabout.types import Advice, Answer, Candidate, Context, Description, Pixels

Reading = Callable[[], AbstractContextManager[tuple[Collection, Tables]]]


class Session:
    """Made by `Index.session`. `copy.copy` gives one that goes on independently."""

    def __init__(
        self, reading: Reading, context: Context, bits: int | None, advisor: str, limit: int
    ) -> None:
        self._reading = reading
        self._context = context
        self._bits = bits
        self._advisor = inputs.checked_choice("advisor", advisor, ADVISORS)
        self._limit = limit
        # These hold view ids in place of rows, so the index may change between looks.
        self._looks: tuple[Look, ...] = ()
        self._rejected_ids: tuple[int, ...] = ()
        self._miniature: Pixels | None = None
        self._answer: Answer | None = None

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
        angles = inputs.checked_context(heading=heading, turned_deg=turned_deg)
        context = replace(self._context, heading=angles.heading, turned_deg=angles.turned_deg)
        seen = photo if isinstance(photo, Description) else inputs.query_pixels(photo)
        with self._reading() as (collection, tables):
            query = seen if isinstance(seen, Description) else collection.describe(seen)
            if self._bits is None:
                return self._search(collection, tables, query, context, None)
            data = collection.client.encode_signature(query.signature, self._bits, context)
            return self._receive(collection, tables, data)

    def receive(self, data: bytes) -> Answer:
        """Add a look from a packet that a `Client` made."""
        if not isinstance(data, bytes | bytearray):
            raise LookaboutError(f"a packet is bytes, not {type(data).__name__}")
        with self._reading() as (collection, tables):
            return self._receive(collection, tables, bytes(data))

    def reject(self) -> Advice:
        """Rule out the last answer's first candidate and its surroundings, and advise a turn."""
        if self._answer and self._answer.candidates:
            self._rejected_ids += (self._answer.candidates[0].view_id,)
        self._answer = None
        return self.advice()

    def advice(self, advisor: str | None = None) -> Advice:
        """Which way to turn for the next look, ruling nothing out."""
        advisor = inputs.checked_choice("advisor", advisor or self._advisor, ADVISORS)
        if not self._looks:
            raise LookaboutError("there is nothing to advise on yet; call look() first")
        with self._reading() as (collection, tables):
            return collection.guide(tables).advise(advisor, self.situation(collection), tables)

    def situation(self, collection: Collection) -> Situation:
        """The looks, rejections and belief, in the rows of one revision."""
        references, looks = collection.references, []
        for look in self._looks:
            rows, present = references.rows_of(look.rows)
            looks.append(replace(look[present], rows=rows))
        rejected, _ = references.rows_of(np.array(self._rejected_ids, np.int64))
        priors = belief.view_priors(references.poses, self._context)
        state = belief.infer(references.poses, priors, looks, rejected)
        return Situation(state, looks, rejected, self._miniature)

    def _receive(self, collection: Collection, tables: Tables, data: bytes) -> Answer:
        received = packet.unpack(data, collection.card.fingerprint)
        query = Description(collection.decoder.decode(received.payload), {})
        fix = received.context.fix or self._context.fix
        context = replace(received.context, fix=fix, tag=self._context.tag)
        return self._search(collection, tables, query, context, len(data))

    def _search(
        self,
        collection: Collection,
        tables: Tables,
        query: Description,
        context: Context,
        bytes_sent: int | None,
    ) -> Answer:
        look, matches = collection.look(tables, query, context)
        self._looks += (replace(look, rows=collection.references.view_ids[look.rows]),)
        self._context = replace(self._context, fix=context.fix)
        self._miniature = query.miniature

        state = self.situation(collection).belief
        ranked = zip(state.rows[: self._limit], state.chances.sum(axis=1), strict=False)
        candidates = tuple(_candidate(collection, tables, row, chance) for row, chance in ranked)
        found = state.confidence >= belief.FOUND_CONFIDENCE
        outline = matches.outline(int(state.rows[0])) if found else None
        self._answer = Answer(found, state.confidence, candidates, bytes_sent, outline)
        return self._answer


def _candidate(collection: Collection, tables: Tables, row: int, chance: float) -> Candidate:
    poses = collection.references.poses
    photo_id, heading = int(poses.photo[row]), float(poses.heading[row])
    photo = tables.photo(photo_id)
    return Candidate(
        lat=photo.lat,
        lon=photo.lon,
        heading=None if np.isnan(heading) else heading,
        label=photo.label,
        path=photo.path,
        score=float(chance),
        photo_id=photo_id,
        view_id=int(collection.references.view_ids[row]),
        extra=photo.extra,
    )
