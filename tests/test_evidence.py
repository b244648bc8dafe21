import numpy as np
import pytest
from PIL import Image, ImageDraw
from sklearn.datasets import load_sample_image

import lookabout
from lookabout.engines.plain import expecting, widened
from lookabout.engines.protocol import weighed
from lookabout.engines.words.sightings import plane_by_consensus, plane_by_reweighting
from lookabout.photos import warps
from lookabout.publishing.matcher import compared, verification_of


@pytest.fixture(scope="module")
def loaded(town_index):
    with town_index.reading() as snapshot:
        return snapshot.model.engine


def details_of(engine, picture):
    return engine.describe(engine.extract(np.asarray(picture))).details


def by_definition(checks, ours, every):
    found = []
    for check in checks:
        own, *others = (widened(check.part_of(one)) for one in (ours, *every))
        figures = [compared(check, own, one) for one in others]
        found.append(verification_of(check, np.concatenate(figures), own))
    return weighed([check.bonus_weight for check in checks], found)


def test_the_engines_loops_agree_with_their_definitions(town, loaded, blank):
    pictures = [
        square.photograph(square.shops_heading + turn_deg, step_m, 0)
        for square in town[:2]
        for turn_deg, step_m in ((0, 0), (12, 1))
    ]
    every = [details_of(loaded, picture) for picture in (*pictures, blank)]
    for ours in every:
        defined, by_loops = by_definition(loaded.checks, ours, every), loaded.verify(ours, every)
        for name in ("evidence", "bonus", "from_afar"):
            assert getattr(defined, name) == pytest.approx(getattr(by_loops, name), 0.01, 0.002)
    with expecting(looks=1):
        plain = loaded.verify(every[0], every)
    by_loops = loaded.verify(every[0], every)
    assert plain.bonus == pytest.approx(by_loops.bonus, 0.01, 0.002)
    assert plain.evidence == pytest.approx(by_loops.evidence, 0.01, 0.002)
    if by_loops.sighting:
        assert plain.sighting(1) == pytest.approx(by_loops.sighting(1), abs=0.01)
    if by_loops.pairs:
        assert np.array_equal(plain.pairs(1).theirs, by_loops.pairs(1).theirs)
    same_shops, other_shops, nothing = loaded.verify(every[0], every[1::2] + every[4:]).evidence
    assert same_shops > 2 * max(other_shops, nothing, 1)


@pytest.mark.parametrize("fit", [plane_by_consensus, plane_by_reweighting])
def test_a_plane_is_fitted_in_spite_of_stray_matches(fit):
    random, corners = (
        np.random.default_rng(0),
        np.array([[0.2, 0.1], [0.8, 0.2], [0.7, 0.9], [0.1, 0.7]]),
    )
    there = random.random((60, 2))
    here = warps.mapped(warps.homography_to(corners), there) + random.normal(0, 0.002, (60, 2))
    here[:15] += random.normal(0, 0.08, (15, 2))
    assert warps.mapped(fit(here, there), warps.CORNERS) == pytest.approx(corners, abs=0.01)


@pytest.mark.parametrize("engine", ["words"], indirect=True)
def test_a_watermark_is_no_evidence_but_the_same_picture_is(loaded):
    def marked(name, left_px):
        picture = Image.fromarray(load_sample_image(name)).resize((512, 384))
        picture.paste("grey", (0, 320, 512, 384))
        ImageDraw.Draw(picture).text((left_px, 340), "©Kafy24", font_size=20)
        return details_of(loaded, picture)

    ours, others = marked("china.jpg", 10), [marked("flower.jpg", left) for left in (10, 210)]
    in_place, moved, itself = loaded.verify(ours, [*others, ours]).evidence
    assert (in_place < moved / 3, moved > 1, itself > 100) == (True,) * 3


def test_short_codes_give_strangers_no_more_evidence_than_long_ones(town, tmp_path):
    Image.fromarray(load_sample_image("china.jpg")).save(tmp_path / "a.png")
    (tmp_path / "plan.csv").write_text("path,x,y\na.png,1,2\n")
    strangers = [square.photograph(heading) for square in town for heading in (0, 180)]

    def usual_evidence(radius_m):
        folder = tmp_path / f"{radius_m}"
        index = lookabout.build(tmp_path / "plan.csv", folder, "words", radius_m=radius_m)
        with index.reading() as snapshot:
            engine, stored = snapshot.model.engine, snapshot.details(np.array([1]))
        return np.mean([engine.verify(details_of(engine, p), stored).evidence for p in strangers])

    assert usual_evidence(radius_m=25) < 1.25 * usual_evidence(radius_m=5)
