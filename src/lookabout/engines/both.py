"""Both engines as one, for rooms, and for collections that may hold flat things and 3D ones.

The two signatures stand side by side in one sparse vector, so one search and one packet serve both.
"""

import json
from collections.abc import Sequence
from dataclasses import replace
from typing import Any, ClassVar

from lookabout.compute.names import from_folder, in_folder
from lookabout.compute.signatures import side_by_side
from lookabout.engines.protocol import (
    Bearings,
    Engine,
    Extractor,
    Files,
    Trainer,
    UsualWrong,
    Verification,
    weighed,
)
from lookabout.space.poses import Poses
from lookabout.space.radius import Radius
from lookabout.types import Arrays, Description, Floats, Ints, Lens, Pixels, Progress

# Chance similarities are about eight times larger for the learned engine than for words.
_SHARES = {"learned": 0.12, "words": 0.88}
# By engine, the parts that verify and the weight of each. Rooms' walls, floors and frames are so
# alike that the learned engine's patches mislead there, though its signature helps.
BONUS_WEIGHTS = {"both": {"learned": 0.12, "words": 0.5}, "rooms": {"words": 0.5}}


class BothExtractor:
    def __init__(self, learned: Extractor, words: Extractor) -> None:
        self._extractors = {"learned": learned, "words": words}
        self.thumbnail_side_px = max(learned.thumbnail_side_px, words.thumbnail_side_px)

    @property
    def extractor_id(self) -> str:
        return "+".join(part.extractor_id for part in self._extractors.values())

    def extract(self, pixels: Pixels) -> Arrays:
        features: Arrays = {}
        for name, part in self._extractors.items():
            features |= in_folder(name, part.extract(pixels))
        return features


class BothTrainer(BothExtractor):
    def __init__(self, name: str, learned: Trainer, words: Trainer) -> None:
        super().__init__(learned, words)
        self._name = name
        self._parts = {"learned": learned, "words": words}

    def fit(
        self,
        features: Sequence[Arrays],
        poses: Poses,
        radius: Radius,
        views: int,
        progress: Progress,
    ) -> "BothEngine":
        parts = self._parts.items()
        return BothEngine(
            self._name,
            *(
                part.fit(_PartOf(name, features), poses, radius, views, progress)
                for name, part in parts
            ),
        )


class BothEngine(BothExtractor):
    shortlist_size = 50
    kernel = "cosine"
    fixed_cost = 0.4
    usual_wrong: ClassVar[UsualWrong] = {"photo": (0.06, 0.15, 300), "signature": (0.03, 0.22, 300)}

    def __init__(self, name: str, learned: Engine, words: Engine) -> None:
        super().__init__(learned, words)
        self._bonus_weights = weights = BONUS_WEIGHTS[name]
        self._parts = {"learned": learned, "words": words}
        self.inputs = {f"{name}/": part.inputs[""] for name, part in self._parts.items()}
        self.checks = tuple(
            check._replace(folder=f"{name}/", bonus_weight=weight)
            for name, weight in weights.items()
            for check in self._parts[name].checks
            if words.checks  # Words that were asked not to verify leave nothing to be sure by.
        )

    def files(self) -> Files:
        learned, words = (in_folder(name, part.files()) for name, part in self._parts.items())
        return learned | words | {"shares.json": json.dumps(_SHARES).encode()}

    def extract_part(self, pixels: Pixels) -> Arrays:
        learned, words = (
            in_folder(n, part.extract_part(pixels)) for n, part in self._parts.items()
        )
        return learned | words

    def turn_chances(self, features: Arrays) -> Floats:
        return self._parts["learned"].turn_chances(from_folder("learned", features))

    def describe(self, features: Arrays) -> Description:
        blocks = []
        details: Arrays = {}
        for name, part in self._parts.items():
            description = part.describe(from_folder(name, features))
            blocks.append(description.signature * _SHARES[name] ** 0.5)
            if name in self._bonus_weights:
                details |= in_folder(name, description.details)
        return Description(side_by_side(*blocks), details)

    def words(self, description: Description) -> Ints:
        return self._parts["words"].words(description)

    def verify(self, query: Arrays, references: Sequence[Arrays]) -> Verification:
        found = {
            name: self._parts[name].verify(from_folder(name, query), _PartOf(name, references))
            for name in self._bonus_weights
        }
        words = found["words"]

        def bearings(first: Arrays, second: Arrays, lens: Lens | None) -> Bearings | None:
            ours, theirs = (from_folder("words", one) for one in (first, second))
            return words.bearings(ours, theirs, lens) if words.bearings else None

        pairs = found["learned"].pairs if "learned" in found else None
        together = weighed(list(self._bonus_weights.values()), list(found.values()))
        return replace(together, sighting=words.sighting, bearings=bearings, pairs=pairs)


class _PartOf(Sequence[Arrays]):
    """One engine's arrays of each view, picked out only when asked for."""

    def __init__(self, name: str, views: Sequence[Arrays]) -> None:
        self._name = name
        self._views = views

    def __len__(self) -> int:
        return len(self._views)

    def __getitem__(self, row: Any) -> Any:
        return from_folder(self._name, self._views[row])
