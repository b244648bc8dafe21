import cv2
import numpy as np
import pytest

from lookabout.engines.graph import Graph
from lookabout.engines.words import sift


@pytest.fixture(scope="module")
def texture():
    noise = np.random.default_rng(0).random((256, 320)).astype(np.float32)
    grey = sum(sigma * cv2.GaussianBlur(noise, (0, 0), sigma) for sigma in (2, 5))
    return cv2.normalize(grey, None, 0, 255, cv2.NORM_MINMAX, cv2.CV_8U)


def extract(grey, **options):
    pixels = np.ascontiguousarray(np.dstack([grey] * 3))
    return Graph(sift.assemble(400, **options), threads=1)(pixels=pixels)


@pytest.mark.parametrize("root", [True, False])
def test_features_agree_with_opencv(texture, root):
    ours = extract(texture, root=root)
    keypoints, theirs = cv2.SIFT_create(contrastThreshold=0.01).detectAndCompute(texture, None)
    theirs = np.sqrt(theirs) if root else theirs
    theirs /= np.linalg.norm(theirs, axis=1, keepdims=True)
    frames = np.array([(*k.pt, k.size / 2, np.radians(k.angle)) for k in keypoints])
    mine = ours["frames"][:, None]
    same = np.linalg.norm(mine[..., :2] - frames[:, :2], axis=2) < mine[..., 2]
    same &= np.abs(np.log(mine[..., 2] / frames[:, 2])) < 0.3
    same &= np.cos(mine[..., 3] - frames[:, 3]) > 0.95
    cosines = (ours["descriptors"] / sift.BYTE_SCALE @ theirs.T * same).max(axis=1)
    assert same.any(axis=1).mean() > 0.6
    assert np.median(cosines[same.any(axis=1)]) > 0.97


def test_features_follow_a_quarter_turn(texture):
    upright, turned = extract(texture), extract(np.rot90(texture))
    scores = upright["descriptors"].astype(float) @ turned["descriptors"].T
    partner, (x, y) = turned["frames"][scores.argmax(axis=1)], upright["frames"][:, :2].T
    assert (np.hypot(partner[:, 0] - y, partner[:, 1] - (319 - x)) < 2).mean() > 0.7


def test_upright_features_are_opencvs_at_no_angle(texture):
    ours = extract(texture, root=False, upright=True)
    assert (len(ours["frames"]), np.abs(ours["frames"][:, 3]).max()) == (400, 0)

    def likeness(angle_deg):
        given = [cv2.KeyPoint(x, y, 2 * s, angle_deg) for x, y, s, _ in ours["frames"].tolist()]
        theirs = cv2.SIFT_create().compute(texture, given)[1] / 512
        return np.median(np.vecdot(ours["descriptors"] / sift.BYTE_SCALE, theirs))

    assert likeness(0) > 0.9 > 0.8 > likeness(45)


def test_a_blank_picture_has_no_features_and_dense_sampling_covers_a_textured_one(texture):
    assert extract(texture * 0)["descriptors"].shape == (0, 128)
    frames = extract(texture, dense=True)["frames"]
    assert len(np.unique(frames[:, 2])) == 3
    assert np.histogram2d(*frames[:, :2].T, 4, [[0, 320], [0, 256]])[0].min() > 10
