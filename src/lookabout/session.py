"""One visitor's looks, rejections and turns."""

from collections.abc import Callable
from contextlib import AbstractContextManager
from dataclasses import replace

import numpy as np

from lookabout import inputs
from lookabout.codec import packet
from lookabout.collection import Collection
from lookabout.errors import LookaboutError
from lookabout.images import PhotoLike
from lookabout.sensing import belief
from lookabout.sensing.advice import advise
from lookabout.sensing.calibration import Calibration
from lookabout.store.tables import Tables
from lookabout.types import Advice, Answer, Candidate, Context, Description, Floats, Ints

FOUND_CONFIDENCE = 0.8

Reading = Callable[[], AbstractContextManager[tuple[Collection, Tables]]]


class Session:
    """Made by `Index.session`. Looks are kept by view id, so the index may change in between."""

    def __init__(self, reading: Reading, context: Context, bits: int | None, limit: int) -> None:
        self._reading = reading
        self._context = context
        self._bits = bits
        self._limit = limit
        self._looks: tuple[tuple[Ints, Floats, Context], ...] = ()
        self._rejected_ids: tuple[int, ...] = ()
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
        pixels = photo if isinstance(photo, Description) else inputs.query_pixels(photo)
        with self._reading() as (collection, tables):
            engine = collection.engine
            query = (
                pixels
                if isinstance(pixels, Description)
                else engine.describe(engine.extract(pixels))
            )
            if self._bits is None:
                return self._search(collection, tables, query, context, None)
            data = collection.client.encode_signature(query.signature, self._bits, context)
            return self._receive(collection, tables, data)

    def receive(self, data: bytes) -> Answer:
        """Add a look from a packet that a `Client` made."""
        with self._reading() as (collection, tables):
            return self._receive(collection, tables, data)

    def reject(self) -> Advice:
        """Rule out the last answer's first candidate and its surroundings, and advise a turn."""
        if self._answer and self._answer.candidates:
            self._rejected_ids += (self._answer.candidates[0].view_id,)
        self._answer = None
        return self.advice()

    def advice(self) -> Advice:
        """Which way to turn for the next look, ruling nothing out."""
        if not self._looks:
            raise LookaboutError("there is nothing to advise on yet; call look() first")
        with self._reading() as (collection, tables):
            poses, looks = collection.references.poses, self._present_looks(collection)
            priors = belief.view_priors(poses, self._context)
            state = belief.infer(poses, priors, looks, self._rejected_rows(collection))
            return advise(state, poses, collection.saliency(tables), belief.chain_offsets(looks))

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
        references = collection.references
        calibrations = {k: Calibration(**v) for k, v in tables.setting("calibration").items()}
        self._context = replace(self._context, fix=context.fix)
        priors = belief.view_priors(references.poses, context)
        matches = collection.match(
            tables, query, calibrations["signature"].score_worth(np.log(priors))
        )
        log_ratios = calibrations["photo" if query.details else "signature"].log_ratios(
            matches.scores
        )
        self._looks += ((references.view_ids[matches.rows], log_ratios, context),)

        looks, rejected = self._present_looks(collection), self._rejected_rows(collection)
        state = belief.infer(references.poses, priors, looks, rejected)
        candidates = tuple(
            _candidate(collection, tables, row, chance)
            for row, chance in zip(
                state.rows[: self._limit], state.chances.sum(axis=1), strict=False
            )
        )
        found = state.confidence >= FOUND_CONFIDENCE
        outline = matches.outline(int(state.rows[0])) if found else None
        self._answer = Answer(found, state.confidence, candidates, bytes_sent, outline)
        return self._answer

    def _present_looks(self, collection: Collection) -> list[belief.Look]:
        looks = []
        for view_ids, log_ratios, context in self._looks:
            rows, present = collection.references.rows_of(view_ids)
            looks.append(belief.Look(rows, log_ratios[present], context))
        return looks

    def _rejected_rows(self, collection: Collection) -> Ints:
        return collection.references.rows_of(np.array(self._rejected_ids, np.int64))[0]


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
