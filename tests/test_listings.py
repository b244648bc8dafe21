"""Workbooks, JSON, research sets and walks; and results going out again."""

import csv
import json
import subprocess
import sys
from datetime import datetime, timedelta

import cv2
import numpy as np
import openpyxl
import pytest
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image
from PIL.ExifTags import IFD, Base

import lookabout
from lookabout import LookaboutError, Walk
from lookabout.photos import video
from lookabout.photos.sources.table import MAX_ROWS, photo_of_fields
from lookabout.photos.sources.track import read_track
from lookabout.space import geo

START = datetime(2024, 5, 1, 10)


def picture(path, tags=None):
    path.parent.mkdir(parents=True, exist_ok=True)
    exif = Image.Exif()
    exif.get_ifd(IFD.Exif).update(tags or {})
    Image.effect_noise((40, 30), 50).save(path, "JPEG", exif=exif)
    return path


def facts(source, **options):
    return [(p.lat, p.lon, p.heading, p.label) for p in lookabout.scan(source, **options)]


def test_a_workbook_with_a_title_notes_and_numbers(tmp_path):
    picture(tmp_path / "in" / "a b.jpg")
    book = openpyxl.Workbook()
    book.active.append(["Read me first"])
    sheet = book.create_sheet("Photos")
    for row in (["Survey"], [], ["File Name", "Latitude", "Longitude", "Label", "Floor"], []):
        sheet.append(row)
    sheet.append(["in\\a b.jpg", 51.5, "-0,17", 12, 3])
    book.save(tmp_path / "t.XLSX")
    (photo,) = lookabout.scan(tmp_path / "t.XLSX")
    assert (photo.lat, photo.lon, photo.label, photo.extra) == (51.5, -0.17, "12", {"Floor": "3"})
    sheet.append(["in/a b.jpg"])
    sheet.merge_cells("D5:D6")
    book.save(tmp_path / "t.XLSX")
    assert [photo.label for photo in lookabout.scan(tmp_path / "t.XLSX")] == ["12", "12"]
    sheet.append(["b.jpg", 151.5, 0])
    book.save(tmp_path / "t.XLSX")
    with pytest.raises(LookaboutError, match="row 7: latitude"):
        lookabout.scan(tmp_path / "t.XLSX")


@given(st.integers(0, 89), st.integers(0, 59), st.integers(1, 599), st.sampled_from("NS"))
def test_degrees_minutes_and_seconds(degrees, minutes, tenths, side):
    expected = (degrees + minutes / 60 + tenths / 36000) * (-1 if side == "S" else 1)
    for form in ("{}°{}'{}\"{}", "{} deg {}' {}\" {}", "{3} {0}° {1}\u2032 {2}\u2033"):
        fields = {"path": "a", "lat": form.format(degrees, minutes, tenths / 10, side), "lon": "1"}
        assert photo_of_fields(fields).lat == pytest.approx(expected)


def test_geojson_is_longitude_first(tmp_path):
    picture(tmp_path / "a.jpg")
    properties = {"file": "a.jpg", "view:azimuth": 0, "license": "CC-BY", "lat": 1}
    properties["pers:interior_orientation"] = {"field_of_view": 360}
    point = {"type": "Point", "coordinates": [151.2, -33.9, 12]}
    features = [{"type": "Feature", "geometry": point, "properties": properties}]
    (tmp_path / "t.geojson").write_text(json.dumps({"features": features}), "utf-8-sig")
    (photo,) = lookabout.scan(tmp_path / "t.geojson")
    assert (photo.lat, photo.lon, photo.heading) == (-33.9, 151.2, 0)
    assert (photo.extra, photo.panorama.width_deg) == ({"license": "CC-BY"}, 360)


def test_mapillary_descriptions_in_a_folder_that_has_moved(tmp_path):
    picture(tmp_path / "a.jpg")
    good = {"filename": "D:\\old\\a.jpg", "MAPLatitude": 1.5, "MAPLongitude": 2.5, "md5sum": "0"}
    failed = {"filename": "b.jpg", "error": {"type": "Error", "message": "no GPS"}}
    entries = [good | {"MAPCompassHeading": {"TrueHeading": 80, "MagneticHeading": 77}}, failed]
    (tmp_path / "d.json").write_text(json.dumps(entries))
    first, second = lookabout.scan(tmp_path / "d.json")
    assert (first.lat, first.heading, first.skipped, first.extra) == (1.5, 80, None, {})
    assert second.skipped == "marked as failed: no GPS"


@given(
    st.recursive(
        st.none() | st.booleans() | st.floats() | st.text(max_size=3),
        lambda inner: (
            st.lists(inner, max_size=3)
            | st.dictionaries(
                st.sampled_from(
                    ["features", "geometry", "properties", "type", "coordinates", "path", "error"]
                ),
                inner,
            )
        ),
    )
)
def test_any_json_is_read_or_refused(tmp_path_factory, content):
    path = tmp_path_factory.getbasetemp() / "any.json"
    path.write_text(json.dumps(content))
    try:
        photos = lookabout.scan(path)
    except LookaboutError as error:
        photos = [lookabout.types.Photo("", skipped=str(error))]
    assert all(photo.skipped for photo in photos)


def test_a_research_set_is_taken_as_it_is(cli, town, tmp_path):
    source = tmp_path / "set@home"
    for part in ("database", "queries"):
        (source / part).mkdir(parents=True)
        for n, square in enumerate(town[:3]):
            name = f"@0{500000 + 100 * n}.00@4649776.22@33@T@@@pano@@{10 * n}@@@@@@.jpg"
            square.photograph(square.shops_heading, 0, 0).save(source / part / name)
    assert facts(source)[0] == (pytest.approx(42, abs=1e-5), pytest.approx(15), 0, None)
    assert len(facts(source)) == 3
    row = json.loads(cli("eval", source / "database", source, "--json").stdout.splitlines()[0])
    assert (row["queries"], row["recall_at_1"]) == (3, 100)


def test_names_with_no_zone_keep_their_distances(tmp_path):
    for name in ("@584744.9@4476709.9@.jpg", "@584774.9@4476749.9@.jpg", "@me@home@.jpg"):
        picture(tmp_path / name)
    first, second, other = facts(tmp_path)
    assert geo.distance_m(first[:2], second[:2]) == pytest.approx(50, abs=0.3)
    assert other == (None, None, None, "@me@home@")


def test_an_msls_folder(tmp_path):
    picture(tmp_path / "query" / "images" / "q.jpg")
    picture(tmp_path / "database" / "images" / "k-1.jpg")
    table = ",key,lon,lat,ca,captured_at,pano\n0,k-1,-0.17,51.52,88.2,2017-01-01,False\n"
    (tmp_path / "database" / "raw.csv").write_text(table)
    assert facts(tmp_path) == [(51.52, -0.17, 88.2, None)]


@pytest.mark.parametrize("name", ["raw.csv", "prize draw.csv"])
def test_another_table_beside_images_is_not_msls(tmp_path, name):
    picture(tmp_path / "images" / "a.jpg")
    (tmp_path / name).write_text("title,keywords\nIrises,flowers\n")
    assert facts(tmp_path) == [(None, None, None, "images")]


def write_track(path):
    """East at 2 m/s for 20 s, then north."""
    points = [
        '<trkpt lat="{}" lon="{}"><time>{:%FT%TZ}</time></trkpt>'.format(
            *geo.moved(50.0, 8.0, 2 * min(s, 20), 2 * max(s - 20, 0)), START + timedelta(seconds=s)
        )
        for s in range(0, 41, 2)
    ]
    segments = f'<trkseg/><trkseg><trkpt lat="1" lon="1"/>{"".join(points)}</trkseg>'
    path.write_text(f'<gpx version="1.1"><trk>{segments}</trk></gpx>')


@pytest.mark.parametrize("zone", ["+02:00", None])
def test_photos_are_placed_along_their_track(tmp_path, zone):
    write_track(tmp_path / "walk.gpx")
    for name, at_s in (("a", 5), ("b", 5), ("c", 30), ("d", 99)):
        taken = f"{START + timedelta(hours=2, seconds=at_s):%Y:%m:%d %T}"
        tags = {Base.DateTimeOriginal: taken} | ({Base.OffsetTimeOriginal: zone} if zone else {})
        picture(tmp_path / f"{name}.jpg", tags)
    if not zone:
        assert all("--clock-offset" in photo.skipped for photo in lookabout.scan(tmp_path))
    a, b, c, d = lookabout.scan(tmp_path, walk=None if zone else Walk(clock_offset_s=7200))
    assert geo.distance_m((a.lat, a.lon), geo.moved(50.0, 8.0, 10, 0)) < 0.1
    assert geo.signed_deg([a.heading - 90, c.heading]) == pytest.approx([0, 0], abs=1)
    assert (a.label, "too close" in b.skipped, "no position" in d.skipped) == (None, True, True)


def test_a_video_from_an_upright_phone_is_turned(tmp_path):
    path, frame = tmp_path / "a.mp4", np.zeros((64, 128, 3), np.uint8)
    frame[:, :64] = 255
    film = cv2.VideoWriter(str(path), cv2.VideoWriter_fourcc(*"mp4v"), 2, (128, 64))
    for _ in range(2):
        film.write(frame)
    film.release()
    data = bytearray(path.read_bytes())
    at = data.index(b"tkhd") + 44  # The track's matrix, which now says a quarter turn clockwise.
    data[at : at + 20] = np.array([0, 1 << 16, 0, -1 << 16, 0], ">i4").tobytes()
    path.write_bytes(data)
    pixels = np.asarray(video.picture(video.frame_name(str(path), 0), 0))
    assert (pixels.shape, pixels[:60].min() > 200, pixels[68:].max() < 50) == (
        (128, 64, 3),
        True,
        True,
    )


def test_a_video_is_sampled_by_distance(town, tiny_network, tmp_path):
    write_track(tmp_path / "my walk.gpx")
    codec = cv2.VideoWriter_fourcc(*"mp4v")
    film = cv2.VideoWriter(str(tmp_path / "my walk.mp4"), codec, 2, (128, 128))
    scenes = [square.photograph(square.shops_heading).resize((128, 128)) for square in town[:8]]
    for frame in range(80):
        film.write(np.asarray(scenes[frame // 10])[..., ::-1].copy())
    film.release()
    walk = Walk(every_m=9.9)
    index = lookabout.build(
        tmp_path / "my walk.mp4", tmp_path / "index", model=tiny_network, walk=walk
    )
    best = index.session().look(scenes[5]).candidates[0]
    assert (index.info().photos, best.path.endswith("my walk.mp4#t=25.000")) == (8, True)
    assert geo.distance_m((best.lat, best.lon), geo.moved(50.0, 8.0, 40, 10)) < 0.1
    assert index.add(tmp_path / "my walk.mp4", walk=walk).unchanged == 8
    index.refit()
    assert index.remove(best.path) == 1


def test_real_tracks_are_read_or_named_as_timeless(real_data):
    outcomes = {}
    for path in (real_data / "formats" / "gpx").glob("*.gpx"):
        try:
            times_s = read_track([path]).times_s
            assert (np.diff(times_s) > 0).all()
            outcomes[path.stem] = len(times_s)
        except LookaboutError as error:
            outcomes[path.stem] = str(error).removeprefix(f"{path} ")
    assert outcomes == {
        "around-visnjan-with-car": 104,
        "cerknicko-without-times": 5,
        "track-with-empty-segment": 9,
        "track-with-less-sec-time": 2,
        "unicode_with_bom": "has fewer than two track points with a time",
    }


def test_exports_keep_text_as_text(cli, shops, tiny_network, tmp_path):
    photo = next(shops.rglob("*.jpg"))
    (tmp_path / "t.csv").write_text(f'path,lat,lon,label,=note\n{photo},-33.9,151.2,=1+1,"a;@b"\n')
    index = lookabout.build(tmp_path / "t.csv", tmp_path / "index", model=tiny_network).folder
    for name in ("out.csv", "out.geojson"):
        assert cli("locate", index, photo, "--export", tmp_path / name).returncode == 0
    (row,) = csv.DictReader((tmp_path / "out.csv").read_text("utf-8-sig").splitlines())
    assert (row["label"], row["lat"], row["'=note"]) == ("'=1+1", "-33.9", "a;@b")
    (feature,) = json.loads((tmp_path / "out.geojson").read_text())["features"]
    assert feature["geometry"]["coordinates"] == [151.2, -33.9]


def test_input_past_a_limit_is_refused_under_a_memory_cap(tmp_path):
    with (tmp_path / "huge.jpg").open("wb") as file:
        file.truncate(3 * 10**9)
    Image.new("1", (8, 8)).save(tmp_path / "wide.bmp")
    with (tmp_path / "wide.bmp").open("r+b") as file:
        file.seek(18)
        file.write((20_000).to_bytes(4, "little") * 2)
    (tmp_path / "long.csv").write_text("path\n" + "a\n" * MAX_ROWS)
    capped = (
        "import resource, psutil, lookabout.photos.sources, lookabout.cli.app as app;"
        "cap = psutil.Process().memory_info().vms + 200_000_000;"
        "resource.setrlimit(resource.RLIMIT_AS, (cap, cap)); app.main()"
    )
    for name, cause in (("huge.jpg", "MB"), ("wide.bmp", "megapixels"), ("long.csv", "rows")):
        command = [sys.executable, "-c", capped, "scan", tmp_path / name, "--json"]
        result = subprocess.run(command, capture_output=True, text=True)
        assert "the limit of" in (said := result.stdout + result.stderr)
        assert cause in said
