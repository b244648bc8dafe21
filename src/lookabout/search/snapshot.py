"""One revision of an index, ready for searching."""

import json
from collections.abc import Iterator
from dataclasses import asdict, dataclass, replace
from functools import cached_property

import numpy as np

from lookabout.compute.names import from_folder, in_folder
from lookabout.engines.protocol import Engine, Verification
from lookabout.errors import StoreError
from lookabout.phone.protocol import Decoder
from lookabout.phone.tree import Tree
from lookabout.photos import images
from lookabout.search import model
from lookabout.search.belief import VIEWS_PER_LOOK, Look, Prior
from lookabout.search.calibration import Calibration, calibrate
from lookabout.search.guide import Guide
from lookabout.search.model import ModelCard
from lookabout.search.retrieval import Memory, StoredViews
from lookabout.space import geo
from lookabout.space.poses import NO_POSES, Poses
from lookabout.store.tables import Tables
from lookabout.types import Description, Floats, Hints, Ints, Outline, Pixels

NO_IDS = np.empty(0, np.int64)

_CALIBRATION_TRIALS = 120
# Nearer references than this may really show what a held-out one shows.
_HIDDEN_RADIUS_M = 100.0


class FrozenModel:
    """What stays loaded while photos come and go."""

    def __init__(self, tables: Tables, card: ModelCard, threads: int) -> None:
        self.card = card
        self.files = tables.model_files()
        if model.fingerprint(self.files) != card.fingerprint:
            raise StoreError("the index's model is damaged; restore it or build it again")
        self.engine: Engine = model.load_engine(
            card.engine, from_folder("engine", self.files), threads
        )
        self.tree = Tree(lambda name: self.files[f"codec/{name}"])

    @cached_property
    def decoder(self) -> Decoder:
        return model.CODECS[self.card.codec].decoder(from_folder("codec", self.files))

    def describe(self, pixels: Pixels) -> Description:
        description = self.engine.describe(self.engine.extract(pixels))
        return replace(description, miniature=images.miniature(pixels), model=self.card.fingerprint)


@dataclass(frozen=True)
class Matches:
    views: Poses
    scores: Floats
    verification: Verification | None = None  # of the first views

    def outline(self, view_id: int) -> Outline | None:
        if self.verification is None:
            return None
        places = np.flatnonzero(self.views.view[: len(self.verification.bonus)] == view_id)
        return self.verification.outline(int(places[0])) if len(places) else None


class Revision:
    """What is loaded of one state of an index."""

    def __init__(self, tables: Tables, threads: int, previous: "Revision | None" = None) -> None:
        self.name: str = tables.setting("revision")
        card = ModelCard(**tables.setting("model"))
        is_same_model = previous and previous.model.card == card
        self.model: FrozenModel = (
            previous.model if previous and is_same_model else FrozenModel(tables, card, threads)
        )
        self.memory = Memory(self.model.tree, self.model.engine.kernel, **tables.setting("counts"))
        self.guide = Guide(self.model.engine)
        self.calibrations = {
            kind: Calibration(**fields) for kind, fields in tables.setting("calibration").items()
        }


class Snapshot:
    """A revision, held still by a transaction."""

    def __init__(self, revision: Revision, tables: Tables) -> None:
        self.revision = revision
        self.model = revision.model
        self.tables = tables
        self.views = StoredViews(tables, revision.memory)

    def downlink_names(self) -> Iterator[str]:
        yield from ("model.json", *in_folder("engine", self.model.engine.files()))
        yield from (f"codec/{name}" for name in self.model.decoder.names(self.views))

    def downlink_file(self, name: str) -> bytes:
        """Raises LookupError for a name that is not a file."""
        engine = self.model.engine
        if name == "model.json":
            listing = {
                "revision": self.revision.name,
                "engine_files": {file: len(data) for file, data in engine.files().items()},
                "inputs": {folder: asdict(sizing) for folder, sizing in engine.inputs.items()},
            }
            return json.dumps(asdict(self.model.card) | listing).encode()
        if name.startswith("codec/"):
            return self.model.decoder.file(name.removeprefix("codec/"), self.views)
        return self.model.files[name]

    def look(self, matches: Matches, hints: Hints, is_photo: bool) -> Look:
        calibration = self.revision.calibrations["photo" if is_photo else "signature"]
        return Look(matches.views, matches.scores, calibration.log_ratios(matches.scores), hints)

    def match(
        self, query: Description, prior: Prior, named: Ints = NO_IDS, hidden: Poses = NO_POSES
    ) -> Matches:
        """The most promising views, of which the first are verified if the query has details.

        Views near those in `hidden` are left out.
        """
        views, scores = self.views.candidates(query, prior.hints, named)
        if len(hidden):
            seen = np.flatnonzero(~geo.same_place(hidden, views, _HIDDEN_RADIUS_M).any(axis=0))
            views, scores = views[seen], scores[seen]
        best = self.shortlist(views, scores, prior)
        checked = best.views.view[: self.model.engine.shortlist_size]
        if not query.details or not len(checked):
            return best
        verified = self.model.engine.verify(query.details, list(self.tables.details(checked)))
        best.scores[: len(checked)] += verified.bonus
        return replace(best, verification=verified)

    def shortlist(self, views: Poses, scores: Floats, prior: Prior) -> Matches:
        """The views that a look speaks for, best first by score and prior together."""
        worth = scores
        if prior.hints.fix or prior.views_in_category:
            calibration = self.revision.calibrations["signature"]
            worth = scores + calibration.score_worth(np.log(prior.of(views)))
        rows = np.arange(len(views))
        if len(rows) > VIEWS_PER_LOOK:
            rows = rows[np.argpartition(-worth[rows], VIEWS_PER_LOOK)[:VIEWS_PER_LOOK]]
        rows = rows[np.lexsort((rows, -worth[rows]))]
        return Matches(views[rows], scores[rows])

    def calibrate(self) -> dict[str, Calibration]:
        """For whole photos and for signatures alone, starting from the revision's own."""
        trials, prior = self.views.sample(_CALIBRATION_TRIALS), self.views.prior(Hints())
        best_wrong: dict[str, list[float]] = {"photo": [], "signature": []}
        for row, details in enumerate(self.tables.details(trials.poses.view)):
            trial = trials[np.array([row])]
            for kind, scores in best_wrong.items():
                query = Description(trial.signatures, details if kind == "photo" else {})
                if len(wrong := self.match(query, prior, hidden=trial.poses).scores):
                    scores.append(wrong.max())
        usual = self.revision.calibrations
        return {
            kind: calibrate(np.array(scores), prior.photos, usual[kind])
            for kind, scores in best_wrong.items()
        }
