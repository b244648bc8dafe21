"""Plans and their floors, the radius, and the engine that suits a kind of place."""

import csv
import json
from dataclasses import replace

import numpy as np
import pytest
from PIL import Image
from PIL.ExifTags import GPS, IFD

import lookabout
from lookabout import LookaboutError
from lookabout.building.recipe import Recipe, choose_engine
from lookabout.building.scenery import scenery_of
from lookabout.evaluation.first_look import measure_looks
from lookabout.evaluation.queries import QuerySet
from lookabout.space import geo
from lookabout.store.photos import PhotoFile
from lookabout.types import Photo, no_progress

HEADER = "path,x,y,floor"
# 0 and 1 are two metres apart, and 2 is right above 0.
ROWS = ["photos/0.jpg,0,0,G", "photos/1.jpg,2,0,g", "photos/2.jpg,0,0,1", "photos/3.jpg,30,-8.5,G"]


@pytest.fixture
def plan(project):
    return project.build(project.table(HEADER, *ROWS))


@pytest.mark.parametrize("bits", [None, 128])
def test_a_plan_answers_in_metres_and_another_floor_is_another_place(project, plan, bits):
    assert (plan.info().frame, plan.info().radius_m) == ("plan", 5)
    answer = plan.session(bits=bits).look(project.photo(3))
    best = answer.candidates[0]
    assert (best.x, best.y, best.floor, best.lat, best.label) == (30, -8.5, "G", None, None)
    with_gps = plan.session((0, 0), 5, bits).look(project.photo(3))
    assert with_gps.candidates[0].score == pytest.approx(best.score, rel=0.1)
    session = plan.session(bits=bits)
    session.look(project.photo(0))
    session.reject()
    assert {one.photo_id for one in session.look(project.photo(2)).candidates} == {3, 4}
    assert plan.coverage(1).tolist() == [[0, 0], [2, 0], [30, -8.5]]


def test_a_given_radius_decides_what_is_one_place_and_outlasts_a_refit(project):
    index = project.build(project.table(HEADER, *ROWS), radius_m=1)
    index.refit()
    session = index.session()
    session.look(project.photo(0))
    session.reject()
    assert (index.info().radius_m, session.look(project.photo(1)).candidates[0].photo_id) == (1, 2)
    with pytest.raises(LookaboutError, match="radius must be from"):
        index.refit(radius_m=0)


@pytest.mark.parametrize(
    "lines",
    [
        ["File;X (m);Y [m];Level", "photos/0.jpg;1,5;-2;2.0"],
        ["Floor plan", "", "floor,y,x,photo", "2,\N{MINUS SIGN}2 m,1.5m,photos/0.jpg"],
    ],
)
def test_a_plan_as_people_write_it(project, lines):
    (photo,) = lookabout.scan(project.table(*lines))
    assert (photo.x, photo.y, photo.floor, photo.extra) == (1.5, -2, "2", {})


def test_a_plan_and_the_earth_are_never_mixed(project, plan):
    exif = Image.Exif()
    exif.get_ifd(IFD.GPSInfo).update({GPS.GPSLatitude: (47, 0, 0), GPS.GPSLongitude: (30, 0, 0)})
    Image.open(project.photo(5)).save(project.photo(5), exif=exif)
    plan.add(project.photo(5))
    assert (plan.photos()[5].position, plan.photos()[5].label) == (None, "5")
    plan.edit(5, x=3, y=4, floor=2)
    plan.edit(5, y=5)
    assert (plan.photos()[5].position, plan.photos()[5].floor) == ((3, 5), "2")
    for lines, cause in (
        (("path,lat,lon", "photos/6.jpg,47,-30"), "has a latitude"),
        (("path,x,y", "photos/6.jpg,1,"), "row 2: a position on a plan needs both"),
        (("path,x,y", "photos/6.jpg,1,north"), "row 2: y 'north' is not a number"),
    ):
        with pytest.raises(LookaboutError, match=cause):
            plan.add(project.table(*lines, name="more.csv"))


def test_a_catalogue_becomes_a_plan_when_its_table_gains_positions(project):
    index = project.build(project.table("path", *(row.partition(",")[0] for row in ROWS)))
    index.sync(project.table(HEADER, *ROWS))
    assert (index.info().frame, index.info().radius_m) == ("plan", 5)
    assert [(n, p.label, p.x) for n, p in index.photos().items()][2:] == [
        (3, None, 0),
        (4, None, 30),
    ]


def test_commands_speak_of_the_plan(cli, project, plan, tmp_path):
    assert "Radius: 5 m, on a plan" in cli("info", plan.folder).stdout
    located = cli("locate", plan.folder, project.photo(3), "--export", tmp_path / "out.csv")
    assert "x 30, y -8.5, floor G" in located.stdout
    (row,) = csv.DictReader((tmp_path / "out.csv").read_text("utf-8-sig").splitlines())
    assert (row["x"], row["y"], row["floor"], row["lat"]) == ("30.0", "-8.5", "G", "")
    feature = json.loads(cli("survey", plan.folder, "--json").stdout.splitlines()[2])
    assert (feature["geometry"], feature["properties"]["floor"]) == (None, "1")


def test_rooms_are_searched_by_photo_and_by_packet(town, tmp_path):
    """One square stands in for a room."""
    square, spots = town[2], [(x, y) for x in (-4, 0, 4) for y in (-4, 0, 4)]
    for number, (x, y) in enumerate(spots):
        square.photograph(square.shops_heading, x, y).save(tmp_path / f"{number}.jpg", quality=92)
    rows = [f"{number}.jpg,{x},{y}" for number, (x, y) in enumerate(spots)]
    (tmp_path / "t.csv").write_text("\n".join(["path,x,y", *rows]))
    index = lookabout.build(tmp_path / "t.csv", tmp_path / "index", "rooms", radius_m=5)
    photo = index.describe(square.photograph(square.shops_heading + 5, 3.5, -3))
    answer, by_packet = (index.session(bits=bits).look(photo) for bits in (None, 128))
    assert answer.found
    for best in (answer.candidates[0], by_packet.candidates[0]):
        assert np.hypot(best.x - 3.5, best.y + 3) < 5
    assert not index.session().look(square.photograph(square.shops_heading + 180)).found


def recall(index, table, **options):
    queries = QuerySet(index, table, no_progress, **options)
    return measure_looks(queries, None, False, no_progress).recall_at_1


def test_eval_judges_by_the_radius_and_the_floor(project, plan):
    rows = [
        "photos/0.jpg,0,1,G",
        "photos/0.jpg,0,0,1",
        "photos/0.jpg,30,-8,G",
        "photos/1.jpg,-1,0,G",
    ]
    queries = project.table(HEADER, *rows, name="queries.csv")
    assert (recall(plan, queries), recall(plan, queries, radius_m=2)) == (50, 25)


def test_eval_judges_by_the_label_where_a_query_has_one(project):
    def table(name, shift):
        rows = (f"photos/{n}.jpg,47,-30,L{(n + shift) % 4}" for n in range(4))
        return project.table("path,lat,lon,label", *rows, name=name)

    index = project.build(table("references.csv", 0))
    assert (recall(index, table("right.csv", 0)), recall(index, table("wrong.csv", 1))) == (100, 0)


def picture(top):
    pixels = np.full((90, 120, 3), (110, 90, 70), np.uint8)
    pixels[:30] = top
    return pixels


SKY, CLOUD, CEILING = map(picture, ((120, 170, 235), (235, 238, 240), (150, 140, 125)))
GRID = [(2.0 * (n % 15), 2.0 * (n // 15)) for n in range(150)]
LINE = [(2.0 * n, 0.0) for n in range(50)]
ROAD = [(20.0 * n, 0.0) for n in range(50)]


def on_plan(spots):
    return [Photo("", x=x, y=y) for x, y in spots]


def on_earth(spots):
    return [Photo("", *geo.moved(47.0, -30.0, x, y).tolist()) for x, y in spots]


def named(photos):
    return [replace(photo, label=str(number)) for number, photo in enumerate(photos)]


@pytest.mark.parametrize(
    ("photos", "pixels", "is_from_table", "engine", "radius_m"),
    [
        (on_plan(GRID), CEILING, True, "rooms", 5),
        (on_earth(GRID), CEILING, True, "rooms", 5),
        (on_earth(GRID), CEILING, False, "both", 25),
        (on_earth(GRID), CLOUD, True, "learned", 25),
        (on_earth(LINE), SKY, True, "learned", 25),
        (on_earth(ROAD), CEILING, True, "learned", 25),
        (on_plan(ROAD), SKY, True, "learned", 15),
        (on_plan([(0, 0), (0.5, 0), (2, 0)]), CEILING, True, "rooms", 0.5),
        (named(on_earth(GRID)), SKY, False, "words", 25),
        (named(on_earth(ROAD)), SKY, True, "both", 25),
        (named([Photo("")] * 3), SKY, False, "words", 25),
        ([Photo("", label="vase")] * 3, CEILING, False, "both", 25),
    ],
)
def test_the_engine_and_the_radius_suit_the_place(photos, pixels, is_from_table, engine, radius_m):
    origins = {"position": "t.csv"} if is_from_table else {}
    files = [PhotoFile(photo, "", "", origins=origins) for photo in photos]
    scenery = scenery_of(files, lambda file: [pixels], None)
    assert (choose_engine(Recipe(), photos, scenery)[0], scenery.space.radius_m) == (
        engine,
        radius_m,
    )
