import numpy as np
import pytest
from scipy import sparse

from lookabout.compute.kmeans import k_means, nearest


@pytest.mark.parametrize("kind", ["dense", "unit", "sparse"])
def test_k_means_finds_planted_clusters(kind):
    random = np.random.default_rng(0)
    planted = np.arange(300) % 3
    rows = (10 * np.eye(3, 20)[planted] + random.random((300, 20))).astype(np.float32)
    unit = kind != "dense"
    rows[1] = rows[0]  # A seed that attracts nothing of its own is dropped.
    planted[1] = 0
    given = sparse.csr_array(rows) if kind == "sparse" else rows
    centres = k_means(given, 5, rounds=8, unit=unit)
    cluster = nearest(given, centres, unit=unit)
    assert sorted(set(cluster)) == list(range(centres.shape[0]))
    assert all(len(set(planted[cluster == one])) == 1 for one in set(cluster))
    if not unit:
        assert centres[cluster[2]] == pytest.approx(rows[planted == 2].mean(axis=0), abs=1e-4)
