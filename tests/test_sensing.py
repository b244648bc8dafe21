import json
from itertools import product

import numpy as np
import pytest
from PIL import Image

import lookabout
from lookabout.cli.town import SIDES_DEG
from lookabout.compute.signatures import unit_rows
from lookabout.papers.aqs import saliency
from lookabout.papers.aqs.algorithm_one import estimate_view, vote_for_turn
from lookabout.papers.aqs.content import content_saliency
from lookabout.papers.aqs.gist import gist
from lookabout.papers.aqs.view_estimation import ViewClassifier, street_directions, view_classes
from lookabout.photos import images
from lookabout.search.advice import best_turn, success_by_heading
from lookabout.search.calibration import Calibration, calibrate
from lookabout.search.history import History
from lookabout.search.looks import Looks
from lookabout.search.prior import Prior
from lookabout.space import geo
from lookabout.space.poses import Poses, References
from lookabout.space.radius import Radius
from lookabout.types import Hints, Photo

STREET = Radius(25)
PRIOR = Prior(STREET, photos=6, views=48)


def street(places=6, spacing_m=100, heading=0.0):
    """Panoramas from west to east. Row 8 * p + v is place p, looking 45 * v from its heading."""
    spots = [geo.moved(50.0, 0.0, place * spacing_m, 0) for place in range(places)]
    return Poses.joined(
        Poses.of(Photo("", *spot, heading), range(0, 360, 45), n, 8 * n)
        for n, spot in enumerate(spots)
    )


def look(log_ratios, **hints):
    """A look at whichever poses it is given."""
    rows, values = np.array(list(log_ratios)), np.array(list(log_ratios.values()), float)
    return lambda poses: Looks.of(poses[rows], values, values, values - 8, Hints(**hints))


def infer(poses, *looks, rejected=()):
    history, ruled_out = History(), poses[np.array(rejected, int)]
    for look in looks:
        history = history.then(look(poses), PRIOR, ruled_out)
    return history.belief


def best_place(poses, *looks, rejected=()):
    return infer(poses, *looks, rejected=rejected).places.photo[0]


@pytest.mark.parametrize(("turned_deg", "place"), [(90, 0), (-90, 1)])
def test_two_looks_must_agree_with_the_turn_between_them(turned_deg, place):
    first, second = look({0: 8, 8: 8}), look({2: 8, 8 + 6: 8}, turned_deg=turned_deg)
    assert best_place(street(), first, second) == place


def test_two_compass_readings_stand_in_for_the_turn():
    poses = street(heading=None)
    assert best_place(poses, look({0: 8, 8: 8}, heading=10), look({2: 8, 14: 8}, heading=280)) == 1


@pytest.mark.parametrize(("heading", "place"), [(0, 0), (175, 1)])
def test_the_compass_favours_views_that_face_its_way(heading, place):
    assert best_place(street(), look({0: 8, 8 + 4: 8}, heading=heading)) == place


def test_a_rejection_takes_close_neighbours_with_it():
    assert best_place(street(spacing_m=20), look({0: 9, 8: 8, 32: 5}), rejected=np.array([0])) == 4


def test_after_an_unknown_turn_a_strong_new_look_wins():
    assert best_place(street(), look({0: 40}), look({24: 15})) == 3


def test_a_look_that_matched_only_look_alikes_does_not_rule_out_the_next():
    hedge, shops = look({8: 20, 16: 20, 24: 20}), look({2: 18, 8 + 2: 5}, turned_deg=90)
    state = infer(street(), hedge, shops)
    assert (state.places.photo[0], state.confidence > 0.9) == (0, True)


def test_the_middle_of_several_good_matches_leads():
    assert best_place(street(spacing_m=8), look({0: 9.1, 8: 9, 16: 9, 24: 9, 32: 9})) in (1, 2)


def test_confidence_is_shared_by_twins_and_low_for_weak_evidence():
    poses = street()
    sure, twins, weak = (
        infer(poses, look(ratios)).confidence for ratios in ({0: 20}, {0: 20, 24: 20}, {0: 0})
    )
    assert sure > 0.9
    assert twins == pytest.approx(sure / 2, abs=0.01)
    assert weak < 0.1


def test_calibration_recovers_a_planted_tail():
    scores = 0.2 * np.exp(np.random.default_rng(0).gumbel(0, 0.17, 5000))
    fitted = calibrate(scores, 100, Calibration(0.25, 0.15, 100))
    assert (fitted.typical, fitted.scale) == pytest.approx((np.median(scores), 0.17), rel=0.05)


def test_both_advisors_turn_to_the_salient_view():
    poses = street()
    salient, first = (np.arange(48) % 8 == 5).astype(float), look({0: 9, 8: 8, 16: 8, 24 + 3: 7})
    state = infer(poses, first)
    success = success_by_heading(poses, salient, STREET)[state.places.photo]
    assert best_turn(state, success, np.zeros(1)) == pytest.approx(-135, abs=15)
    classes = view_classes(poses.direction, street_directions(poses, STREET))
    seen = look({8: 8, 16: 8, 24 + 3: 7})(poses)
    estimate = estimate_view(seen.views, seen.scores, poses, classes, None)
    assert estimate.rows.tolist() == [8, 16]  # Not the outlier.
    assert vote_for_turn(estimate, poses, STREET, classes, salient, np.zeros(1)) == -135


@pytest.mark.parametrize(("heading", "expected"), [(70.0, 90), (300.0, 270)])
def test_the_street_follows_the_line_of_photos(heading, expected):
    assert street_directions(street(spacing_m=20, heading=heading), STREET) == pytest.approx(
        expected, abs=1
    )


def test_the_papers_measures_need_neighbours_that_agree_and_never_count_the_view_itself():
    poses, random = street(places=12, spacing_m=15), np.random.default_rng(0)
    values = random.normal(size=(12, 8, 256))
    values[:, 0] = np.cumsum(values[:, 0], axis=0)
    values[4:, 0] -= values[:-4, 0].copy()  # View 0 changes gradually; the others are noise.
    signatures = unit_rows(values.reshape(96, -1)).astype(np.float32)
    measures = saliency.view_saliency(
        saliency.hold_out(References(signatures, poses), np.arange(96), STREET, 96)
    ).reshape(12, 8, -1)[..., [saliency.SCORE_RATIO, saliency.AVERAGE_PRECISION]]
    assert (measures[:, 0].mean(axis=0) > 1.5 * measures[:, 1:].mean(axis=(0, 1))).all()


def test_a_side_that_is_the_same_all_along_a_street_is_not_worth_a_turn():
    """Its neighbours match it far better than any other side's do, but so does the next block."""
    poses, random = street(places=12, spacing_m=20), np.random.default_rng(0)
    values = random.normal(size=(12, 8, 256))
    values[:, 2] += 3 * random.normal(size=256)
    signatures = unit_rows(values.reshape(96, -1)).astype(np.float32)
    held_out = saliency.hold_out(References(signatures, poses), np.arange(96), STREET, 96)
    success = saliency.success(held_out).reshape(12, 8).mean(axis=0)
    assert success[2] < 0.05
    assert np.delete(success, 2).min() > 0.4


def test_equations_two_and_three_on_a_worked_example():
    scores, relevant = np.zeros((1, 24)), np.zeros((1, 24), bool)
    scores[0, :4], relevant[0, 1] = (0.9, 0.6, 0.3, 0.2), True
    held_out = saliency.HeldOut(scores, relevant, np.array([1]), None, None, None)
    assert saliency.average_precision(held_out) == pytest.approx([1 / 2])
    expected = (0.6 / 2 + 0.6 / 3) / (0.9 + 0.9 / 2 + 1.2 / 3)
    assert saliency.score_ratio(held_out) == pytest.approx([expected], rel=0.01)


def test_views_with_rare_words_are_salient():
    words = [np.arange(20) + (100 + 20 * n) * (n % 2) for n in range(40)]
    scores = content_saliency(words, np.arange(40) % 2 == 1)
    assert scores[1::2].min() > scores[::2].max()


def test_gist_tells_the_sides_of_a_square_apart(town):
    def gists(square):
        photos = (square.photograph(square.shops_heading + side) for side in SIDES_DEG.values())
        return [gist(images.miniature(np.asarray(photo))) for photo in photos]

    classifier = ViewClassifier(
        np.concatenate([gists(s) for s in town[:5]]), np.tile([0, 2, 4, 6], 5)
    )
    assert [classifier.chances(layout).argmax() for layout in gists(town[7])] == [0, 2, 4, 6]


@pytest.mark.parametrize("advisor", ["saliency", "ap", "content", "dominant"])
def test_the_papers_advisors_follow_their_own_measure(town, town_index, advisor, monkeypatch):
    """The town has no neighbours to measure by, so each measure is told which side is best."""
    square = town[0]
    hedge = town_index.describe(square.photograph(square.shops_heading + SIDES_DEG["hedge"]))
    with town_index.reading() as snapshot:
        paper = snapshot.revision.guide.paper(snapshot.views, snapshot.tables)
    for bits, best_view in product((None, 128), (1, 4, 6)):
        measures, is_best = (
            np.zeros((len(paper.poses), saliency.MEASURES)),
            paper.classes == best_view,
        )
        column = saliency.AVERAGE_PRECISION if advisor == "ap" else saliency.SCORE_RATIO
        measures[:, column] = is_best * (advisor != "content")
        monkeypatch.setattr(paper, "_measures", measures)
        monkeypatch.setattr(paper, "_content", 1.0 * is_best * (advisor == "content"))
        session = town_index.session((square.lat, square.lon), 30, bits, advisor=advisor)
        session.look(hedge)
        with town_index.reading() as snapshot:
            now = session.situation(snapshot)
            chances = None if bits else paper.classify(now.miniature, snapshot.tables)
        turn_deg = session.advice().turn_deg
        expected_deg = geo.signed_deg(45 * (best_view - paper.estimate(now, chances).view))
        assert turn_deg == (expected_deg or -180)


def test_the_content_advisor_trains_on_the_index(town, town_index):
    with lookabout.open(town_index.folder).reading() as snapshot:
        paper = snapshot.revision.guide.paper(snapshot.views, snapshot.tables)
        worth = paper.worth("content", snapshot.tables)
    shops_deg = np.array([square.shops_heading for square in town])[paper.poses.photo - 1]
    off_deg = np.abs(geo.signed_deg(paper.poses.heading - shops_deg))
    assert worth[off_deg < 20].mean() > np.quantile(worth[off_deg > 80], 0.9)


def test_the_survey_finds_the_shops(town, town_index):
    for square, place in zip(town, town_index.survey(), strict=True):
        best_deg = 45 * np.argmax(place.confidence_by_direction)
        assert abs(geo.signed_deg(best_deg - square.shops_heading)) <= 60
        assert place.grade == "searchable"
        assert place.confused_with not in (None, place.photo)


def test_saliency_follows_add_and_remove(town, shop_index, tmp_path):
    def first_place():
        return shop_index.survey()[0]

    before = first_place()
    Image.open(before.photo.path).save(tmp_path / "twin.png")
    shop_index.add(tmp_path / "twin.png")
    assert first_place().confused_with.label == "twin"
    assert first_place().best_confidence < before.best_confidence / 2
    shop_index.remove(tmp_path / "twin.png")
    assert first_place() == before


def test_reports_are_self_contained_and_keep_labels_inert(cli, town, town_folder, tmp_path):
    attack = "<img src=x onerror=alert(1)>"
    for name, eye_m, squares in (("references", 0, town[:3]), ("queries", 1, town[:1])):
        rows = ["path,lat,lon,heading,label,panorama"]
        for square in squares:
            path = tmp_path / f"{attack}{name}{square.number}.jpg"
            Image.fromarray(square.panorama(eye_m, -eye_m)).save(path)
            rows.append(f"{path},{square.lat},{square.lon},0,{attack}{square.number},yes")
        (tmp_path / f"{name}.csv").write_text("\n".join(rows))
    index = lookabout.build(tmp_path / "references.csv", tmp_path / "index", "words").folder
    for command in (("survey", index), ("eval", index, tmp_path / "queries.csv")):
        result = cli(*command, "--report", tmp_path / "report.html")
        assert result.returncode == 0, result.stderr
        page = (tmp_path / "report.html").read_text()
        assert "&lt;img src=x" in page
        assert attack not in page
        assert 'src="http' not in page
    for name in ("2048 bits", "oracle", "GIST and SVM"):
        assert name in page
    feature = json.loads((tmp_path / "report.geojson").read_text())["features"][0]
    assert feature["geometry"]["coordinates"] == [town[0].lon, town[0].lat]
