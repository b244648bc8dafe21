"""The contract that every engine keeps, through the public API."""

import io
from concurrent.futures import ThreadPoolExecutor

import pytest
from marks import both_paths, single_engines
from PIL import Image, ImageFilter

import lookabout
from lookabout.cli.town import SIDES_DEG
from lookabout.engines.graph import Graph
from lookabout.space import geo


@both_paths
def test_shops_are_found_with_their_place_and_heading(town, town_index, bits):
    answers = [town_index.session(bits=bits).look(s.photograph(s.shops_heading)) for s in town]
    right = [a.candidates[0].label == square.name for square, a in zip(town, answers, strict=True)]
    assert sum(right) >= len(town) - 1
    for square, answer in zip(town, answers, strict=True):
        best = answer.candidates[0]
        if answer.found:
            assert (best.label, best.lat, best.lon) == (square.name, square.lat, square.lon)
            assert abs(geo.signed_deg(best.heading - square.shops_heading)) <= 45
        scores = [candidate.score for candidate in answer.candidates]
        assert scores == sorted(scores, reverse=True)
        assert answer.bytes_sent is None if bits is None else 16 <= answer.bytes_sent <= 26
    assert sum(answer.found for answer in answers) >= len(town) / 2


@both_paths
@single_engines
def test_a_look_alike_is_not_found_and_the_advised_turn_finds_the_place(town, town_index, bits):
    rescued = []
    for square in town:
        heading = square.shops_heading + SIDES_DEG["hedge"]
        session = town_index.session(bits=bits)
        first = session.look(square.photograph(heading))
        assert not first.found
        if first.candidates[0].label != square.name:
            turn_deg = session.reject().turn_deg
            assert 45 <= turn_deg <= 135
            second = session.look(square.photograph(heading + turn_deg), turned_deg=turn_deg)
            assert first.candidates[0].path not in [c.path for c in second.candidates]
            rescued.append(second.candidates[0].label == square.name)
    assert len(rescued) >= 5
    assert all(rescued)


@both_paths
@single_engines
def test_a_fix_settles_a_look_alike(town, town_index, bits):
    for square in town:
        session = town_index.session((square.lat + 2e-4, square.lon), 50, bits)
        answer = session.look(square.photograph(square.shops_heading + SIDES_DEG["hedge"]))
        assert answer.candidates[0].label == square.name


@both_paths
def test_a_wrong_fix_gives_no_confident_wrong_answer(town, town_index, bits):
    right_fix, overruled = [], []
    for square, elsewhere in zip(town, town[::-1], strict=True):
        photo = town_index.describe(square.photograph(square.shops_heading))
        here, there = (
            town_index.session((fix.lat, fix.lon), 30, bits).look(photo)
            for fix in (square, elsewhere)
        )
        assert not there.found or there.candidates[0].label == square.name
        right_fix.append(here.found)
        overruled.append(square.name in [candidate.label for candidate in there.candidates[:2]])
    assert sum(right_fix) >= 9
    assert sum(overruled) >= 8


@both_paths
@pytest.mark.parametrize("size", [(640, 480), (1, 1), (3, 900)])
def test_a_featureless_photo_is_not_found(town_index, pristine_shop_index, bits, size):
    for index in (town_index, pristine_shop_index):
        session = index.session(bits=bits)
        assert not session.look(Image.new("RGB", size, "grey")).found
        assert session.reject().text


@both_paths
def test_five_photos_are_enough(town, pristine_shop_index, bits):
    for square in town[:5]:
        photo = square.photograph(square.shops_heading)
        answer = pristine_shop_index.session(bits=bits).look(photo)
        assert answer.candidates[0].label == square.name


def test_the_smallest_packet_works_with_every_sensor(town, town_index):
    square = town[2]
    session = town_index.session((square.lat, square.lon), bits=32)
    answer = session.look(square.photograph(square.shops_heading), heading=10, turned_deg=45)
    assert (answer.candidates[0].label, answer.bytes_sent <= 14) == (square.name, True)


def test_one_photo_is_enough(town, shops, engine, tmp_path):
    index = lookabout.build(shops / "first" / f"{town[0].name}.jpg", tmp_path / "one", engine)
    assert index.session().look(town[0].photograph(town[0].shops_heading)).found
    assert not index.session().look(town[0].photograph(town[0].shops_heading + 90)).found


def test_repeating_a_look_adds_no_confidence(town, town_index):
    photo = town[0].photograph(town[0].shops_heading + SIDES_DEG["hedge"])
    for turned_deg in (None, 0):
        session = town_index.session()
        first = session.look(photo)
        for _ in range(4):
            again = session.look(photo, turned_deg=turned_deg)
        assert again.confidence < first.confidence + 0.1


def test_where_no_turn_can_help_the_advice_is_about_the_picture(town, pristine_shop_index, blank):
    sharp = town[7].photograph(town[7].shops_heading)
    pictures = {
        "closer": sharp,
        "dark": sharp.point(lambda level: level // 8),
        "blurred": sharp.filter(ImageFilter.GaussianBlur(3)),
        "plain": blank,
    }
    for reason, picture in pictures.items():
        session = pristine_shop_index.session()
        session.look(picture)
        advice = pristine_shop_index.session(resume=session.save()).advice()
        assert (advice.turn_deg, advice.reason) == (None, reason)


def test_rejecting_every_place_leaves_no_candidate(town, pristine_shop_index):
    session, photo = pristine_shop_index.session(), town[0].photograph(town[0].shops_heading)
    for _ in range(5):
        session.look(photo)
        session.reject()
    answer = session.look(photo)
    assert (answer.found, answer.candidates) == (False, ())


def test_a_path_bytes_and_an_image_agree_across_threads(shops, pristine_shop_index):
    path = next((shops / "first").iterdir())
    forms = [path, str(path), path.read_bytes(), Image.open(io.BytesIO(path.read_bytes()))]
    with ThreadPoolExecutor(4) as pool:
        answers = list(pool.map(lambda form: pristine_shop_index.session().look(form), forms))
    assert answers[0].candidates[0].path == str(path)
    assert all(answer == answers[0] for answer in answers)


def test_a_client_needs_only_the_exported_files(town, town_index, tmp_path):
    town_index.export(tmp_path)
    square = town[3]
    photo, near = square.photograph(square.shops_heading), (square.lat, square.lon)
    packet = lookabout.Client(tmp_path).encode(photo, 64, near=near, heading=10)
    direct = town_index.session(near, bits=64).look(photo, heading=10)
    assert town_index.session().receive(packet) == direct
    assert direct.bytes_sent == len(packet)


@pytest.mark.parametrize(
    "options",
    [
        {"bits": 8},
        {"bits": 64.5},
        {"near": (91, 0)},
        {"near": (float("nan"), 0)},
        {"near": 51.5},
        {"near": (1, 2), "accuracy_m": -1},
        {"context": 7},
    ],
)
def test_bad_options_are_lookabout_errors(pristine_shop_index, options):
    with pytest.raises(lookabout.LookaboutError):
        pristine_shop_index.session(**options)


def test_bad_looks_are_lookabout_errors(pristine_shop_index, blank):
    session = pristine_shop_index.session()
    with pytest.raises(lookabout.LookaboutError, match=r"gone\.jpg"):
        session.look("gone.jpg")
    with pytest.raises(lookabout.LookaboutError, match="heading"):
        session.look(blank, heading="north")
    with pytest.raises(lookabout.LookaboutError, match="look"):
        session.reject()


@pytest.mark.parametrize("engine", ["learned"], indirect=True)
def test_compression_noise_gives_no_confident_wrong_look_alike(town, engine, tmp_path):
    rows = ["path,lat,lon,heading,label,panorama"]
    for square in town[:6]:
        Image.fromarray(square.panorama()).save(tmp_path / f"{square.number}.jpg", quality=75)
        rows.append(f"{square.number}.jpg,{square.lat},{square.lon},0,{square.name},yes")
    (tmp_path / "t.csv").write_text("\n".join(rows))
    index = lookabout.build(tmp_path / "t.csv", tmp_path / "index", engine)
    for square in town[:6]:
        for side in ("wall", "fence", "hedge"):
            photo = index.describe(square.photograph(square.shops_heading + SIDES_DEG[side]))
            for answer in (index.session(bits=bits).look(photo) for bits in (None, 128)):
                assert not answer.found or answer.candidates[0].label == square.name


@pytest.mark.parametrize("turn_deg", [90, 180, 270])
def test_a_photo_on_its_side_is_found(town, town_index, turn_deg):
    for square in town[:4]:
        answer = town_index.session().look(square.photograph(square.shops_heading).rotate(turn_deg))
        assert (answer.found, answer.candidates[0].label) == (True, square.name)


def test_a_look_that_succeeds_is_described_once(town, town_index, monkeypatch):
    runs, run = [], Graph.__call__
    monkeypatch.setattr(Graph, "__call__", lambda g, **given: runs.append(given) or run(g, **given))
    assert town_index.session().look(town[0].photograph(town[0].shops_heading)).found
    assert sum("pixels" in given for given in runs) == 1 + (town_index.info().engine == "both")
