"""The learned engine: DINOv2 patch tokens, a VLAD signature, and patch-level reranking."""

from collections.abc import Sequence
from types import MappingProxyType

import numpy as np

from lookabout import images
from lookabout.engines.graph import Graph
from lookabout.engines.learned import dinov2
from lookabout.engines.protocol import Files, Verification
from lookabout.types import Arrays, Description, Floats, Ints, Pixels, Poses, Progress, Signatures

_GRID_PATCHES = 220
# Brings a patch score to the scale of a signature's cosine.
_PATCH_WEIGHT = 12.0


class LearnedTrainer:
    thumbnail_side_px = 288

    def __init__(self, backbone: bytes | None = None, threads: int = 1) -> None:
        self._backbone = Graph(backbone or dinov2.assemble(dinov2.download_weights()), threads)

    @property
    def extractor_id(self) -> str:
        return self._backbone.digest

    def extract(self, pixels: Pixels) -> Arrays:
        grid = images.resize_to_area(pixels, _GRID_PATCHES * dinov2.PATCH_PX**2, dinov2.PATCH_PX)
        features = self._backbone(pixels=grid)
        return {"tokens": features["tokens"].astype(np.float16), "centres": features["centres"]}

    def fit(self, features: Sequence[Arrays], poses: Poses, progress: Progress) -> "LearnedEngine":
        from lookabout.engines.learned.aggregation import fit_aggregator

        aggregator = fit_aggregator(features, poses, progress)
        files = {"extract.onnx": self._backbone.serialised, "describe.onnx": aggregator}
        return LearnedEngine(files, threads=1)


class LearnedEngine(LearnedTrainer):
    shortlist_size = 40
    usual_wrong = MappingProxyType({"photo": (0.24, 0.15, 300), "signature": (0.19, 0.15, 300)})

    def __init__(self, files: Files, threads: int) -> None:
        super().__init__(files["extract.onnx"], threads)
        self._aggregator = Graph(files["describe.onnx"], threads)
        self._files = files

    def files(self) -> Files:
        return self._files

    def describe(self, features: Arrays) -> Description:
        pooled = self._aggregator(**features)
        centres = np.round(255 * features["centres"]).astype(np.uint8)
        return Description(pooled["signature"], {"codes": pooled["codes"], "centres": centres})

    def words(self, description: Description) -> Ints:
        """Twelve sign bits of a patch's code are a coarse hash of it."""
        codes = description.details["codes"].astype(np.int64)
        return codes[:, 0] << 4 | codes[:, 1] >> 4

    def searcher(self, signatures: Signatures) -> "FlatSearcher":
        return FlatSearcher(np.asarray(signatures))

    def verify(self, query: Arrays, references: Sequence[Arrays]) -> Verification:
        from lookabout.engines.learned.patch_matching import match_patches  # Packets skip Numba.

        return Verification(_PATCH_WEIGHT * match_patches(query, references))


class FlatSearcher:
    """Exact search by inner product."""

    def __init__(self, signatures: Floats) -> None:
        self._signatures = signatures

    def search(self, query: Description, count: int, also: Ints) -> tuple[Ints, Floats]:
        import faiss

        count = min(count, len(self._signatures))
        _, best = faiss.knn(query.signature, self._signatures, count, faiss.METRIC_INNER_PRODUCT)
        rows = np.union1d(best[0], also)
        return rows, self._signatures[rows] @ query.signature[0]
