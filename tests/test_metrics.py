import numpy as np
import pytest

from lookabout.evaluation.metrics import average_precision, interval


def test_average_precision_counts_missed_references():
    hits = np.array([True, False, True, False])
    assert average_precision(hits, relevant=3) == pytest.approx((1 + 2 / 3) / 3)


def test_resampling_by_sequence_widens_the_interval():
    hits = np.repeat([0, 1] * 5, 40)
    narrow = interval(hits, [str(n) for n in range(400)])
    wide = interval(hits, [str(n // 40) for n in range(400)])
    assert wide[0] < 30 < narrow[0] < 50 < narrow[1] < 70 < wide[1]
