"""One revision of an index, held still by a transaction, and the searches that run on it."""

import hashlib
import zlib
from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from lookabout.engines.protocol import Verification
from lookabout.phone.encoding import make_packet
from lookabout.phone.files import Downloads
from lookabout.phone.packet import Packet
from lookabout.search import belief
from lookabout.search.belief import VIEWS_PER_LOOK, Look, Prior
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
    verification: Verification | None = None  # of the first views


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
        return replace(best, verification=verified)

    def details(self, view_ids: Ints) -> list[Arrays]:
        """A photo's further passes, and the next photo of a walk, want the same ones again."""

        def read(row: int) -> Arrays:
            return next(self.tables.details(view_ids[row : row + 1]))

        kept = self.revision.details
        return [kept.get(view, partial(read, row)) for row, view in enumerate(view_ids.tolist())]

    def match_packet(self, packet: Packet, hints: Hints) -> Matches:
        """A packet that was searched for lately, with the same fix and category, is not again."""

        def search() -> Matches:
            signature, named = self.model.decoder.decode(packet.payload, self.views)
            return self.match(Description(signature, {}), self.views.prior(hints), named)

        # A digest, so that no visitor's position stays in memory.
        key = hashlib.sha256(repr((packet.payload, hints.fix, hints.category)).encode()).digest()
        return self.revision.packet_matches.get(key, search)

    def packet_for(self, query: Description, bits: int, hints: Hints) -> bytes:
        """What a phone with the present downlink would send."""
        model, revision = self.model, self.revision
        files = Downloads(partial(model.decoder.file, views=self.views), revision.channel_files)
        encoder, radius_m = model.codec.encoder(files), revision.space.radius_m
        return make_packet(encoder, query.signature, bits, hints, radius_m, model.card.fingerprint)

    def shortlist(self, views: Poses, scores: Floats, prior: Prior) -> Matches:
        """The views that a look speaks for, best first by score and prior together."""
        worth = scores
        if prior.hints.fix or prior.views_in_category:
            calibration = self.revision.calibrations["signature"]
            worth = scores + calibration.score_worth(np.log(prior.of(views)))
        rows = np.arange(len(views))
        if len(rows) > VIEWS_PER_LOOK:
            rows = np.argpartition(-worth, VIEWS_PER_LOOK)[:VIEWS_PER_LOOK]
        rows = rows[np.lexsort((rows, -worth[rows]))]
        return Matches(views[rows], scores[rows])

    def still_there(self, view_ids: Ints, scores: Floats) -> Matches:
        """An earlier revision's matches, with the poses that their views now have."""
        view_ids, first = np.unique(view_ids, return_index=True)
        views = self.views.by_id(view_ids).poses
        return Matches(views, scores[first[np.searchsorted(view_ids, views.view)]])

    def look(self, matches: Matches, hints: Hints, is_photo: bool) -> Look:
        calibration = self.revision.calibrations["photo" if is_photo else "signature"]
        return Look(matches.views, matches.scores, calibration.log_ratios(matches.scores), hints)

    def chances_alone(self, matches: Matches, prior: Prior) -> Floats:
        """For each of a photo's matches, its confidence if it had no rival."""
        log_ratios = self.revision.calibrations["photo"].log_ratios(matches.scores)
        return belief.chances_alone(prior, matches.views, log_ratios)

    def is_weak(self, matches: Matches, prior: Prior) -> bool:
        """Whether none of a photo's matches would be found by itself."""
        return bool(self.chances_alone(matches, prior).max(initial=0) < belief.FOUND_CONFIDENCE)

    def seal(self, newest_view_id: int) -> Seal:
        content = self.tables.content_of_view(newest_view_id) or ""
        model = zlib.crc32(self.model.card.fingerprint.encode())
        return Seal(model, newest_view_id, zlib.crc32(content.encode()))

    def accepts(self, seal: Seal) -> bool:
        """Whether a visit is of this index and model. Its newest view may have been removed."""
        own = self.seal(seal.view_id)
        was_removed = not own.content and seal.view_id <= self.tables.last_id("views")
        return own == seal or (was_removed and own.model == seal.model)
