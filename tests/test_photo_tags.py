import json
import os
import random
import struct
from contextlib import suppress
from datetime import datetime

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from PIL import Image
from PIL.ExifTags import GPS, IFD, Base
from PIL.PngImagePlugin import PngInfo
from PIL.TiffImagePlugin import IFDRational
from scipy.spatial.transform import Rotation

import lookabout
from lookabout.errors import PhotoError
from lookabout.photos import decoding, lenses, panoramas, tags
from lookabout.photos.sources.metadata import taken_at
from lookabout.photos.sources.sidecars import sidecars_of
from lookabout.types import Panorama

NOISE = Image.fromarray(np.random.default_rng(0).integers(0, 256, (48, 80, 3), np.uint8))
UNUSED = IFDRational(0, 0)
AT_1_2 = {GPS.GPSLatitude: (1.0, 0.0, 0.0), GPS.GPSLongitude: (2.0, 0.0, 0.0)}
SAMSUNG_TRAILER = b"\0\0\xe0\x08\x12\0\0\0Panorama_Shot_InfoPanoramaShot" + struct.pack(
    "<4sIIHHIII4s", b"SEFH", 106, 1, 0, 0x08E0, 38, 38, 24, b"SEFT"
)


def packet(prefix="exif", as_elements=False, **values):
    form = "<{0}:{1}>{2}</{0}:{1}>" if as_elements else ' {0}:{1}="{2}"'
    body = "".join(form.format(prefix, *pair) for pair in values.items())
    return f"<rdf:Description{'>' + body if as_elements else body + '>'}</rdf:Description>".encode()


def placed(lat, **more):
    return packet(GPSLatitude=f"{lat},0N", GPSLongitude="2,0E", **more)


def takeout(lat, **more):
    return json.dumps({"geoData": {"latitude": lat, "longitude": lat and 2}, **more})


def save(path, image=NOISE, main=(), gps=(), camera=(), **options):
    exif = Image.Exif()
    exif.update(main)
    exif.update({ifd: dict(own) for ifd, own in ((IFD.GPSInfo, gps), (IFD.Exif, camera)) if own})
    image.save(path, exif=exif.tobytes(), **options)
    return path


def read(path):
    (photo,) = lookabout.scan(path)
    assert photo.skipped is None
    return photo


def rays(azimuth_deg, elevation_deg):
    turn, rise = np.radians(np.meshgrid(azimuth_deg, elevation_deg))
    return np.dstack([np.sin(turn) * np.cos(rise), np.cos(turn) * np.cos(rise), np.sin(rise)])


def rendered(square, directions):
    """The square's band of 80°, seen along (east, north, up)."""
    east, north, up = np.moveaxis(directions, -1, 0)
    x = (np.degrees(np.arctan2(east, north)) + 180) * 5
    y = (40 - np.degrees(np.arcsin(up))) * 5
    return Image.fromarray(square.panorama()[y.astype(int).clip(0, 399), x.astype(int) % 1800])


def view_error(square, path, yaw_deg):
    """How far a view is from the level one at its bearing, in grey levels. Resampling gives 6."""
    photo = read(path)
    cut = panoramas.cut_view(decoding.read_pixels(path, 720), photo.panorama, yaw_deg, 50)
    band = Panorama(top_deg=40, height_deg=80)
    level = panoramas.cut_view(square.panorama(), band, photo.heading + yaw_deg, 50)
    small = [Image.fromarray(one).resize((24, 24), Image.Resampling.BOX) for one in (cut, level)]
    return np.abs(np.subtract(*small, dtype=float)).mean()


def test_views_of_a_tilted_panorama_are_level(town, tmp_path):
    # The specification's R_Z(-heading) R_X(pitch) R_Y(roll).
    pose = Rotation.from_euler("ZXY", [-70, 25, -30], degrees=True).as_matrix()
    own = rays(np.arange(-179.75, 180, 0.5), np.arange(89.75, -90, -0.5))
    angles = {"PoseHeadingDegrees": 70, "PosePitchDegrees": 25, "PoseRollDegrees": -30}
    xmp = packet("GPano", ProjectionType="equirectangular", **angles)
    path = save(tmp_path / "a.jpg", rendered(town[0], own @ pose.T), xmp=xmp, quality=95)
    assert max(view_error(town[0], path, yaw) for yaw in (0, 90, 210)) < 7


def test_as_roll_grows_the_horizon_turns_anticlockwise_and_as_pitch_grows_it_sinks():
    def sky(horizon_deg):
        is_sky = np.arange(89.5, -90, -1)[:, None] > horizon_deg(np.radians(np.arange(-179.5, 180)))
        return np.dstack([is_sky * np.uint8(255)] * 3)

    rolled = sky(lambda turn: 10 * np.sin(turn)), Panorama(roll_deg=10)
    pitched = sky(lambda turn: -10 * np.cos(turn)), Panorama(pitch_deg=10)
    for pixels, panorama in (rolled, pitched):
        assert panoramas.cut_view(pixels, panorama, 45).mean() == pytest.approx(127.5, abs=3)


@pytest.mark.parametrize("top_px", [-90, 90], ids=["from the horizon", "as on a sphere"])
def test_views_of_a_cylinder_are_not_stretched(town, tmp_path, top_px):
    rise = np.degrees(np.arctan((89.5 - np.arange(150)) * 2 * np.pi / 720))
    strip = rendered(town[0], rays(np.arange(-129.75, 70, 0.5) + 80, rise))
    sizes = {"FullPanoWidth": 720, "FullPanoHeight": 360, "CroppedAreaLeft": 100}
    sizes |= {"CroppedAreaImageWidth": 400, "CroppedAreaImageHeight": 150, "CroppedAreaTop": top_px}
    crop = {f"{name}Pixels": px for name, px in sizes.items()}
    xmp = packet("GPano", ProjectionType="cylindrical", PoseHeadingDegrees=80, **crop)
    path = save(tmp_path / "a.jpg", strip, xmp=xmp, quality=95)
    assert max(view_error(town[0], path, yaw) for yaw in (-100, 0, 40)) < 7


@pytest.mark.parametrize(
    ("size", "options", "trailer", "is_sweep"),
    [
        ((400, 100), {"camera": {Base.CustomRendered: 6}}, b"", True),
        ((100, 400), {"camera": {Base.CustomRendered: 6}, "main": {274: 6}}, b"", True),
        ((100, 400), {"camera": {Base.CustomRendered: 6}}, b"", False),
        ((400, 100), {}, SAMSUNG_TRAILER, True),
        ((400, 100), {"xmp": packet("GPano", ProjectionType="cylindrical")}, b"", True),
        ((400, 100), {"main": {Base.Make: "HUAWEI"}, "gps": AT_1_2}, b"", True),
        ((400, 100), {"main": {Base.Make: "HUAWEI"}}, b"", False),
        ((400, 100), {"main": {Base.Make: "SONY"}, "gps": AT_1_2}, b"", True),
        ((400, 100), {"main": {Base.Make: "EPSON"}}, b"", False),
        (
            (400, 100),
            {"main": {271: "LG"}, "gps": AT_1_2, "camera": {40962: 4, 40963: 3}},
            b"",
            False,
        ),
        ((400, 100), {}, b"", False),
    ],
)
def test_a_sweep_is_a_panorama_and_a_scroll_is_not(tmp_path, size, options, trailer, is_sweep):
    path = save(tmp_path / "a.jpg", NOISE.resize(size), **options)
    path.write_bytes(path.read_bytes() + trailer)
    panorama = read(path).panorama
    assert bool(panorama) == is_sweep
    assert not panorama or (panorama.is_cylindrical and 270 < panorama.width_deg < 320)


@pytest.mark.parametrize("mode", ["1", "L", "P", "I;16", "LA", "RGB", "RGBA", "CMYK"])
def test_a_turned_tiff_has_the_pixels_of_the_upright_one(tmp_path, mode):
    upright = NOISE.convert("L" if mode == "I;16" else mode)
    if mode == "I;16":
        upright = Image.fromarray(np.asarray(upright).astype(np.uint16) << 8)
    moves = "FLIP_LEFT_RIGHT ROTATE_180 FLIP_TOP_BOTTOM TRANSPOSE ROTATE_90 TRANSVERSE ROTATE_270"
    stored = [upright, *(upright.transpose(Image.Transpose[move]) for move in moves.split())]
    for orientation, image in enumerate(stored, 1):
        for compression in ("raw", "tiff_lzw"):
            image.save(tmp_path / "a.tif", tiffinfo={274: orientation}, compression=compression)
            pixels = decoding.read_pixels(tmp_path / "a.tif")
            assert np.array_equal(pixels, decoding.read_pixels(upright)), orientation


@pytest.mark.parametrize(
    "options", [{}, {"progressive": True}, {"restart_marker_rows": 1}], ids=str
)
def test_a_jpeg_may_lack_its_end_marker_but_none_of_its_picture(tmp_path, options):
    path = save(tmp_path / "a.jpg", main={Base.Orientation: 6}, **options)
    whole = path.read_bytes()
    for data in (whole[:-1], whole[:-2], whole[:-2] + SAMSUNG_TRAILER + b"\xff\x03\xff\xc4\0\1"):
        path.write_bytes(data)
        for photo in (path, data):
            assert np.array_equal(decoding.read_pixels(photo), decoding.read_pixels(whole))
    scans = range(whole.index(b"\xff\xda") + 1, len(whole) - 20)
    at_markers = [at for at in scans if whole[at] == 0xFF and whole[at + 1]]
    for end in (*at_markers, *scans[::200], scans[-1]):
        with pytest.raises(PhotoError):
            decoding.read_pixels(whole[:end])


def test_a_turned_photo_keeps_its_lens_and_is_not_turned_twice(tmp_path):
    path = save(tmp_path / "a.jpg", main={274: 8}, camera={Base.FocalLengthIn35mmFilm: 50})
    again = decoding.read_image(decoding.read_image(path))
    assert (again.size, lenses.focal_mm_of(again)) == ((48, 80), 50)


def retyped(data, tag, kind):
    """With another type for this tag, in whichever directory it is."""
    order = "<" if b"II*\0" in data[:200] else ">"
    entries = (struct.pack(f"{order}HH", tag, own) for own in (1, 2, 3, 4, 5, 7))
    entry = next(entry for entry in entries if entry + b"\0\0" * (order == ">") in data)
    return data.replace(entry, struct.pack(f"{order}HH", tag, kind), 1)


@pytest.mark.filterwarnings("ignore::UserWarning")
@pytest.mark.parametrize("suffix", ["jpg", "tif"])
def test_a_tag_of_any_type_leaves_the_picture_readable(tmp_path, suffix):
    main = {Base.Make: "LG", Base.XResolution: 72.0, Base.YResolution: 72.0, Base.ResolutionUnit: 3}
    main |= {Base.XMLPacket: placed(5)} if suffix == "tif" else {Base.Orientation: 3}
    camera = {Base.DateTimeOriginal: "2024:05:04 10:00:02", Base.FocalLengthIn35mmFilm: 26}
    path = save(tmp_path / f"a.{suffix}", NOISE.resize((32, 8)), main, AT_1_2, camera)
    data = path.read_bytes()
    for tag in (*main, *camera, IFD.Exif, IFD.GPSInfo):
        for kind in (2, 7, 9, 12):
            path.write_bytes(retyped(data, tag, kind))
            read(path), taken_at(path)
            assert decoding.read_image(path).size == (32, 8), (tag, kind)


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize("suffix", ["jpg", "tif", "png", "webp"])
def test_a_garbled_header_is_read_or_skipped(tmp_path, suffix):
    path = save(tmp_path / f"a.{suffix}", NOISE.resize((16, 4)), {274: 6}, AT_1_2, xmp=placed(5))
    data, chance, read_count = path.read_bytes(), random.Random(0), 0
    for _ in range(25):
        at = chance.randrange(min(len(data), 300))
        path.write_bytes(data[:at] + bytes([chance.randrange(13)]) + data[at + 1 :])
        (photo,) = lookabout.scan(path)
        assert photo.skipped or photo.item or photo.position
        with suppress(PhotoError):
            decoding.read_pixels(path)
            read_count += not photo.skipped
    assert read_count


@pytest.mark.parametrize(
    ("gps", "xmp", "expected"),
    [
        (AT_1_2 | {GPS.GPSLatitude: (48.0, 9.15, UNUSED)}, b"", (48.1525, None)),
        (AT_1_2 | {GPS.GPSLatitude: (48.5, UNUSED, UNUSED), 1: "S"}, b"", (-48.5, None)),
        (AT_1_2 | {GPS.GPSLatitude: (UNUSED,) * 3}, b"", (None, None)),
        (AT_1_2 | {GPS.GPSStatus: "A"}, placed(5), (1, None)),
        (AT_1_2 | {GPS.GPSStatus: "V", GPS.GPSTrack: 9.0}, b"", (None, None)),
        (AT_1_2 | {GPS.GPSStatus: "V"}, placed(1), (None, None)),
        (AT_1_2 | {GPS.GPSStatus: "V"}, placed(5, GPSImgDirection="91/2"), (5, 45.5)),
        ({}, placed(5, GPSStatus="V", GPSImgDirection=-1), (None, None)),
        ({}, placed(5).replace(b"exif", b"other"), (None, None)),
        (
            {},
            b'xmlns:e="http://ns.adobe.com/exif/1.0/"' + placed(5).replace(b"exif", b"e"),
            (5, None),
        ),
        ({}, b"<i:LocationShown>" + placed(5) + b"</i:LocationShown>", (None, None)),
        ({}, packet("drone-dji", GpsLatitude="-0.5", GpsLongtitude="+2"), (-0.5, None)),
        ({}, packet("drone-dji", GimbalYawDegree="-1.0", FlightYawDegree=8), (None, 359)),
        ({}, packet("drone-dji", GimbalYawDegree=0, FlightYawDegree=8), (None, 0)),
        ({GPS.GPSTrack: 9.0}, packet("drone-dji", FlightYawDegree=-8), (None, 352)),
    ],
)
def test_the_position_and_heading_that_a_file_gives(tmp_path, gps, xmp, expected):
    photo = read(save(tmp_path / "a.jpg", gps=gps, xmp=xmp))
    assert (photo.lat, photo.heading) == pytest.approx(expected)


@pytest.mark.parametrize("suffix", ["jpg", "png", "tif", "heic", "webp"])
def test_xmp_is_read_in_every_format(tmp_path, suffix):
    chunks = PngInfo()
    chunks.add_text("XML:com.adobe.xmp", placed(5).decode())
    NOISE.save(tmp_path / f"a.{suffix}", xmp=placed(5), pnginfo=chunks, tiffinfo={700: placed(5)})
    assert read(tmp_path).position == (5, 2)


@settings(max_examples=30)
@given(st.integers(-89 * 3600, 89 * 3600), st.booleans(), st.integers(0, 2), st.text())
def test_any_xmp_latitude_is_read_back(tmp_path_factory, seconds, as_elements, form, junk):
    (degrees, rest), side = divmod(abs(seconds), 3600), "NS"[seconds < 0]
    forms = f"{degrees},{rest / 60}{side}", f"{degrees},{rest // 60},{rest % 60}{side}"
    lat = (*forms, seconds / 3600)[form]
    xmp = packet("exif", as_elements, GPSLatitude=lat, GPSLongitude="2,0W", GPSImgDirection=junk)
    photo = read(save(tmp_path_factory.getbasetemp() / "xmp.jpg", xmp=xmp))
    assert photo.position == pytest.approx((seconds / 3600, -2))


def test_long_runs_in_xmp_take_linear_time():
    for run in (b"a", b"exif:a ", b"<i:LocationShown>", b'xmlns:b="', b"xmlns:"):
        assert tags.xmp_tags(run * 20_000) == {}


LONG = "Screenshot_20220207_102421_com.example.android"


@pytest.mark.parametrize(
    ("name", "sidecar"),
    [
        ("a.jpg", "a.jpg.xmp"),
        ("a.JPG", "A.XMP"),
        ("é.jpg", "e\u0301.xmp"),
        ("a.jpg", "a.json"),
        ("a.JPG", "a.jpg.json"),
        ("a.jpg", "a.jpg.supplemental-metadata.json"),
        ("a.jpg", "a.jpg.suppl.json"),
        ("a.jpg", "a.jpg..json"),
        ("a(1).jpg", "a.jpg(1).json"),
        ("a(1).jpg", "a(1).jpg.json"),
        ("a(2).jpg", "a.jpg.supplemental-metadata(2).json"),
        ("a-edited.jpg", "a.jpg.json"),
        ("a-bearbeitet(1).jpg", "a.jpg(1).json"),
        ("a(1)-edited.jpg", "a.jpg(1).json"),
        (f"{LONG[:43]}.jpg", f"{LONG[:43]}.jp.json"),
        (f"{LONG}_app.jpg", f"{LONG}.json"),
        (f"{LONG}_(1).jpg", f"{LONG}(1).json"),
        (f"{LONG[:43]}-edi.jpg", f"{LONG[:43]}.jp.json"),
    ],
)
def test_a_sidecar_overrules_the_photo_that_it_is_named_after(tmp_path, name, sidecar):
    photos = [save(tmp_path / one, gps=AT_1_2) for one in (name, "a-b.jpg", "a(3).jpg")]
    (tmp_path / sidecar).write_bytes(takeout(5).encode() if "json" in sidecar else placed(5))
    assert [read(photo).lat for photo in photos] == [5, 1, 1]
    assert sidecars_of(photos) == {tmp_path / sidecar}


def test_titles_tell_apart_photos_whose_names_were_clipped_to_one(tmp_path):
    for end in "abc":
        save(tmp_path / f"{LONG}_{end}.jpg")
    (tmp_path / f"{LONG}.json").write_text(takeout(6, title=f"{LONG}_b.jpg"))
    (tmp_path / f"{LONG}(1).json").write_text(takeout(5, title=f"{LONG}'a.jpg"))
    assert [photo.lat for photo in lookabout.scan(tmp_path)] == [5, 6, None]


@pytest.mark.parametrize(
    ("content", "lat"),
    [
        (takeout(5, geoDataExif={"latitude": 6, "longitude": 2}), 5),
        (takeout(0, geoDataExif={"latitude": 6, "longitude": 2}), 6),
        (takeout(0), 1),
        (takeout([]), 1),
        ('{"geoData": 3}', 1),
        ("[" * 5000, 1),
    ],
    ids=lambda value: str(value)[:40],
)
def test_what_takeout_says(tmp_path, content, lat):
    (tmp_path / "a.jpg.json").write_text(content)
    assert read(save(tmp_path / "a.jpg", gps=AT_1_2)).lat == lat


def test_each_scan_lists_a_folder_once(tmp_path, monkeypatch):
    listed, listdir = [], os.listdir
    for name in "abc":
        save(tmp_path / f"{name}.jpg")
    assert not lookabout.scan(tmp_path)[0].position
    (tmp_path / "a.xmp").write_bytes(placed(5).decode().encode("utf-16"))
    monkeypatch.setattr(os, "listdir", lambda path: listed.append(path) or listdir(path))
    assert (lookabout.scan(tmp_path)[0].lat, listed) == (5, [tmp_path])


def test_sync_follows_a_sidecar_unless_a_table_or_an_edit_has_spoken(project):
    def move(lat):
        for number in range(4):
            project.photo(number).with_suffix(".xmp").write_bytes(placed(lat + number))

    for number in range(4, 10):
        project.photo(number).unlink()
    move(10)
    index = project.build(project.folder / "photos")
    index.edit(str(project.photo(1)), lat=1)
    index.edit(str(project.photo(2)), lat=None, lon=None)
    index.add(project.table("path,lat,lon", "photos/3.jpg,3,2"))
    move(20)
    assert [index.sync(project.folder / "photos").changed for _ in range(2)] == [1, 0]
    assert [photo.lat for photo in sorted(index.photos().values(), key=str)] == [20, 1, None, 3]


@pytest.mark.parametrize(
    ("camera", "xmp", "expected"),
    [
        ({36867: "2024:05:04 10:00:02", 37521: "25", 36881: "+02:00"}, b"", "10:00:02.25+02:00"),
        ({36867: "2024:05:04 10:00:02", 37521: "  ", 36881: "   :  "}, b"", "10:00:02"),
        ({36867: "2024-05-04T10:00:02Z", 36881: "+02:00"}, b"", "10:00:02Z"),
        ({36867: "2024-05-04 10:00:02.5-0330"}, b"", "10:00:02.5-03:30"),
        ({36867: "0000:00:00 00:00:00"}, packet(DateTimeOriginal="2024-05-04T10:00"), "10:00"),
        ({}, packet("xmp", True, CreateDate="2024-05-04T10:00:02+01:00"), "10:00:02+01:00"),
        ({}, packet("photoshop", DateCreated="2024-05-04"), None),
    ],
)
def test_capture_times(tmp_path, camera, xmp, expected):
    moment = taken_at(save(tmp_path / "a.jpg", camera=camera, xmp=xmp))
    assert str(moment) == str(expected and datetime.fromisoformat(f"2024-05-04T{expected}"))
