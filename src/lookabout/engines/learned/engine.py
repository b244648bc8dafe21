"""The learned engine: DINOv2 patch tokens, a VLAD signature, and patch-level reranking."""

from collections.abc import Sequence
from typing import ClassVar

import numpy as np

from lookabout.engines.graph import Graph
from lookabout.engines.learned import dinov2
from lookabout.engines.protocol import Files, UsualWrong, Verification
from lookabout.photos import images
from lookabout.space.poses import Poses
from lookabout.space.radius import Radius
from lookabout.types import Arrays, Description, Ints, Pixels, Progress

_SIZING = images.Sizing(250 * dinov2.PATCH_PX**2, dinov2.PATCH_PX)
# Brings a patch score to the scale of a signature's cosine.
_PATCH_WEIGHT = 20.0


class LearnedTrainer:
    thumbnail_side_px = 222

    def __init__(self, backbone: bytes | None = None, threads: int = 1) -> None:
        self._backbone = Graph(backbone or dinov2.assemble(dinov2.download_weights()), threads)

    @property
    def extractor_id(self) -> str:
        return self._backbone.digest

    def extract(self, pixels: Pixels) -> Arrays:
        features = self._backbone(pixels=_SIZING.apply(pixels))
        return features | {"tokens": features["tokens"].astype(np.float16)}

    def fit(
        self,
        features: Sequence[Arrays],
        poses: Poses,
        radius: Radius,
        views: int,
        progress: Progress,
    ) -> "LearnedEngine":
        from lookabout.engines.learned.aggregation import fit_aggregator

        aggregator = fit_aggregator(features, poses, radius, progress)
        files = {"extract.onnx": self._backbone.serialised, "describe.onnx": aggregator}
        return LearnedEngine(files, threads=1)


class LearnedEngine(LearnedTrainer):
    shortlist_size = 40
    kernel = "cosine"
    inputs: ClassVar[dict[str, images.Sizing]] = {"": _SIZING}
    usual_wrong: ClassVar[UsualWrong] = {"photo": (0.31, 0.15, 300), "signature": (0.19, 0.15, 300)}

    def __init__(self, files: Files, threads: int) -> None:
        super().__init__(files["extract.onnx"], threads)
        self._aggregator = Graph(files["describe.onnx"], threads)
        self._files = files

    def files(self) -> Files:
        return self._files

    def describe(self, features: Arrays) -> Description:
        pooled = self._aggregator(**dinov2.as_floats(features))
        details = {
            "codes": pooled["codes"],
            "centres": np.round(255 * features["centres"]).astype(np.uint8),
            "weights": pooled["weights"].astype(np.float16),
        }
        return Description(pooled["signature"], details)

    def words(self, description: Description) -> Ints:
        """Twelve sign bits of a patch's code are a coarse hash of it."""
        codes = description.details["codes"].astype(np.int64)
        return codes[:, 0] << 4 | codes[:, 1] >> 4

    def verify(self, query: Arrays, references: Sequence[Arrays]) -> Verification:
        from lookabout.engines.learned.patch_matching import match_patches  # Packets skip Numba.

        return Verification(_PATCH_WEIGHT * match_patches(query, references))
