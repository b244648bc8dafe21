import numpy as np
import pytest

from lookabout.space import geo
from lookabout.space.answers import overlapping_pairs, same_answer
from lookabout.space.poses import Poses
from lookabout.space.radius import Radius
from lookabout.types import Photo


def poses_of(rows):
    """From latitude, longitude, heading and label."""
    return Poses.joined(Poses.of(Photo("", *row), [None], n, n) for n, row in enumerate(rows))


def test_a_degree_of_latitude_is_111_km():
    assert geo.distance_m((10, 20), (11, 20)) == pytest.approx(111_195, abs=1)


def test_moving_crosses_the_date_line():
    lat, lon = geo.moved(-16.8, 179.9999, 300, 400)
    assert lon < -179
    assert geo.distance_m((lat, lon), (-16.8, 179.9999)) == pytest.approx(500, abs=0.1)


def test_labels_overrule_distance():
    poses = poses_of(
        [
            (51.5, 0.1, None, "a"),
            (51.5, 0.1, None, "b"),
            (52.0, 0.1, None, "a"),
            (51.5001, 0.1, None, None),
        ]
    )
    assert same_answer(poses[np.array([0])], poses, 25).tolist() == [[True, False, True, True]]


def test_overlapping_pairs_stand_close_and_look_the_same_way():
    poses = poses_of(
        [
            (51.5, 0.1, 355, None),
            (51.5001, 0.1, 10, None),
            (51.5001, 0.1, 180, None),
            (51.501, 0.1, 0, None),
        ]
    )
    assert sorted(overlapping_pairs(poses, Radius(25), within_deg=40).tolist()) == [[0, 1], [1, 0]]
