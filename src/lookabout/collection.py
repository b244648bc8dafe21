"""One revision of an index, loaded for searching."""

import json
from dataclasses import asdict, dataclass, replace
from functools import cached_property

import numpy as np

from lookabout import geo, images, model, signatures
from lookabout.client import Client
from lookabout.codec.protocol import Decoder
from lookabout.engines.protocol import Engine, Searcher, Verification
from lookabout.errors import LookaboutError, StoreError
from lookabout.guide import Guide
from lookabout.model import ModelCard
from lookabout.names import from_folder, in_folder
from lookabout.parallel import cores
from lookabout.sensing.belief import Look, view_priors
from lookabout.sensing.calibration import Calibration, calibrate
from lookabout.sensing.saliency import MEASURES
from lookabout.store.tables import Tables
from lookabout.types import Context, Description, Floats, Ints, Outline, Pixels, References

_SEARCHED_VIEWS = 300
_CALIBRATION_TRIALS = 120
# Nearer references than this may really show what a held-out one shows.
_HIDDEN_RADIUS_M = 100.0


@dataclass(frozen=True)
class Matches:
    rows: Ints
    scores: Floats
    verification: Verification | None = None  # of the first rows

    def outline(self, row: int) -> Outline | None:
        if self.verification is None:
            return None
        places = np.flatnonzero(self.rows[: len(self.verification.bonus)] == row)
        return self.verification.outline(int(places[0])) if len(places) else None


class Collection:
    """Methods that take `tables` must be given a transaction on this same revision."""

    def __init__(self, tables: Tables, previous: "Collection | None" = None) -> None:
        self.revision: str = tables.setting("revision")
        self.card = ModelCard(**tables.setting("model"))
        self.engine: Engine
        if previous and previous.card.fingerprint == self.card.fingerprint:
            self._files: dict[str, bytes] = previous._files
            self.engine = previous.engine
        else:
            self._files = tables.model_files()
            if model.fingerprint(self._files) != self.card.fingerprint:
                raise StoreError("the index's model is damaged; restore it or build it again")
            engine_files = from_folder("engine", self._files)
            self.engine = model.load_engine(self.card.engine, engine_files, cores())
        self.references = read_references(tables, self.card.signature_width, self.card.sparse)
        self._searcher: Searcher | None = None
        self._guide: Guide | None = None

    @cached_property
    def decoder(self) -> Decoder:
        files = from_folder("codec", self._files)
        return model.CODECS[self.card.codec].decoder(files, self.references)

    @cached_property
    def client(self) -> Client:
        """A phone that downloads from this revision."""
        return Client(self.downlink_file)

    def downlink_names(self) -> list[str]:
        engine_names = in_folder("engine", self.engine.files())
        return ["model.json", *engine_names, *(f"codec/{name}" for name in self.decoder.names())]

    def downlink_file(self, name: str) -> bytes:
        if name == "model.json":
            listing = {"revision": self.revision, "engine_files": list(self.engine.files())}
            return json.dumps(asdict(self.card) | listing).encode()
        if name.startswith("codec/"):
            return self.decoder.file(name.removeprefix("codec/"))
        return self._files[name]

    def guide(self, tables: Tables) -> Guide:
        if self._guide is None:
            self._guide = Guide(self.references, self.engine, tables.saliency(MEASURES))
        return self._guide

    def calibration(self, tables: Tables, kind: str) -> Calibration:
        return Calibration(**tables.setting("calibration")[kind])

    def describe(self, pixels: Pixels) -> Description:
        description = self.engine.describe(self.engine.extract(pixels))
        return replace(description, miniature=images.miniature(pixels))

    def look(self, tables: Tables, query: Description, context: Context) -> tuple[Look, Matches]:
        """One query's evidence."""
        if query.signature.shape[1] != self.card.signature_width:
            raise LookaboutError("that description is from another model; describe the photo again")
        log_priors = np.log(view_priors(self.references.poses, context))
        matches = self.match(
            tables, query, self.calibration(tables, "signature").score_worth(log_priors)
        )
        calibration = self.calibration(tables, "photo" if query.details else "signature")
        return Look(
            matches.rows, matches.scores, calibration.log_ratios(matches.scores), context
        ), matches

    def match(self, tables: Tables, query: Description, head_start: Floats) -> Matches:
        """Search, then verify the most promising views if the query has details.

        `head_start` (N,) is what other knowledge adds to each score when choosing those views.
        """
        view_ids = self.references.view_ids
        if self._searcher is None:
            self._searcher = self.engine.searcher(self.references.signatures)
        favoured = np.flatnonzero(head_start > 0)
        favoured = favoured[np.argsort(-head_start[favoured])[: 10 * _SEARCHED_VIEWS]]
        rows, scores = self._searcher.search(query, _SEARCHED_VIEWS, favoured)
        order = np.argsort(-scores - head_start[rows], kind="stable")
        rows, scores = rows[order], scores[order]
        shortlist = rows[: self.engine.shortlist_size]
        if not query.details or not len(shortlist):
            return Matches(rows, scores)
        verified = self.engine.verify(query.details, list(tables.details(view_ids[shortlist])))
        scores[: len(shortlist)] += verified.bonus
        return Matches(rows, scores, verified)

    def calibrate(self, tables: Tables) -> dict[str, Calibration]:
        """For whole photos and for signatures alone: see `sensing.calibration`."""
        poses = self.references.poses
        trials = np.random.default_rng(0).permutation(len(poses))[:_CALIBRATION_TRIALS]
        best_wrong: dict[str, list[float]] = {"photo": [], "signature": []}
        for row, details in zip(
            trials, tables.details(self.references.view_ids[trials]), strict=True
        ):
            hidden = geo.same_place(poses[np.array([row])], poses, _HIDDEN_RADIUS_M)[0]
            for kind, scores in best_wrong.items():
                signature = self.references.signatures[row : row + 1]
                query = Description(signature, details if kind == "photo" else {})
                matches = self.match(tables, query, np.where(hidden, -np.inf, 0))
                if len(wrong := matches.scores[~hidden[matches.rows]]):
                    scores.append(wrong.max())
        photos = len(np.unique(poses.photo))
        return {
            kind: calibrate(np.array(scores), photos, Calibration(*self.engine.usual_wrong[kind]))
            for kind, scores in best_wrong.items()
        }


def read_references(tables: Tables, signature_width: int, sparse: bool) -> References:
    view_ids, poses = tables.poses()
    stored = signatures.from_bytes(tables.signatures(), signature_width, sparse)
    return References(view_ids, stored, poses)
