"""The inverted file: for each word, the views that have it."""

import numpy as np
from scipy import sparse

from lookabout.types import Description, Floats, Ints


class InvertedFile:
    """Signatures have length 1, so their squares are the histograms that intersection compares."""

    def __init__(self, signatures: sparse.csr_array, kernel: str) -> None:
        self._postings = signatures.T.tocsr()
        self._kernel = kernel

    def search(self, query: Description, count: int, also: Ints) -> tuple[Ints, Floats]:
        signature = sparse.csr_array(query.signature)
        hits = self._postings[signature.indices]
        ours = np.repeat(signature.data, np.diff(hits.indptr))
        if self._kernel == "intersection":
            shares = np.minimum(np.maximum(ours, 0), hits.data) ** 2
        else:
            shares = ours * hits.data
        scores = np.bincount(hits.indices, shares, hits.shape[1]).astype(np.float64)
        best = (
            np.argpartition(-scores, count)[:count]
            if count < len(scores)
            else np.arange(len(scores))
        )
        rows = np.union1d(best, also)
        return rows, scores[rows]
