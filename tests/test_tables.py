"""Tables as people and other programs save them."""

import csv
import io
import json
import unicodedata
from decimal import ROUND_HALF_UP, Decimal
from pathlib import Path

import openpyxl
import pytest
from hypothesis import given
from hypothesis import strategies as st
from openpyxl.styles.numbers import BUILTIN_FORMATS
from PIL import Image
from typer.testing import CliRunner

import lookabout
from lookabout import LookaboutError
from lookabout.cli.app import app
from lookabout.photos.sources import coordinates, rows_of
from lookabout.photos.sources.number_formats import shown

BUENOS_AIRES = pytest.approx((-34.6, -58.38), abs=1e-4)


@pytest.fixture
def read(tmp_path):
    """Scans a table, beside these photos."""

    def scan(text, photos=("a.jpg", "b.jpg"), name="t.csv", **options):
        for photo in photos:
            (tmp_path / photo).parent.mkdir(exist_ok=True, parents=True)
            Image.new("RGB", (8, 8)).save(tmp_path / photo)
        (tmp_path / name).write_text(text if isinstance(text, str) else json.dumps(text))
        return lookabout.scan(tmp_path / name, **options)

    return scan


@pytest.mark.parametrize(
    ("header", "cells"),
    [
        ("GPSLatitude;GPSLatitudeRef;GPSLongitude;GPSLongitudeRef", "34.6;South;-58.38;West"),
        ("Lat;N/S;Long;E/W", "34,6;s;58,38;w"),
        ("Latitude (°S);Longitude (ºW)", "34.6;58.38"),
        ("Lat;Hemisphere;Long;Hemisphere", "34.6;S;58.38;W"),
        ("Latitude (°S);Longitude (positive west)", "-34.6;58.38"),
        ("Latitude (d m s);dwc:decimalLongitude", "34d36m0sS;58-22-48W"),
        ("lat;lon;WKT", ";;POINT(-58.38 -34.6)"),
        ("Coordinates (lon lat)", "-58.38, -34.6"),
        ("X (deg);Y (deg)", "-58.38;-34.6"),
        ("Latitude (DD MM.mmm);Longitude (Grad)", "-34 36.0;-58.38"),
        ("gps-lat-s;gps-lon-w", "34.6;58.38"),
        ("lat_s;lonWest", "34.6;58.38"),
        ("Latitude (N+);Longitude (west is negative)", "-34.6;-58.38"),
        ("Lat_DD;Long_DD", "-34.6;-58.38"),
        ("decimalLatitude;decimalLongitude", "-34.6;-58.38"),
        ("lat_deg;lat_min;lon_deg;lon_min;lon_sec", "-34;36;-58;22;48"),
        ("lat;lon", "34º36\u201900\u201dS;W 58 22.8"),
        ("WKT", "POINT Z (-58.38 -34.6 25)"),
        ("geom", '"SRID=3857;POINT(-6498831.9 -4109655.0)"'),
        ("Location", "-34.6000, -58.3800"),
        ("GPSPosition", "34 deg 36' 0.00\" S, 58 deg 22' 48.00\" W"),
        ("X;Y;CRS", "-6\u00a0498\u00a0831,9;-4.109.655,0;EPSG:3857"),
        ("X;Y;SRS", "-58.38;-34.6;WGS 84"),
        ("Easting;Northing;EPSG", "-6,498,831.9;-4,109,655.0;102100"),
    ],
)
def test_a_position_however_it_is_written(read, header, cells):
    (photo,) = read(f"file;{header}\na.jpg;{cells}\n")
    assert (photo.position, photo.extra) == (BUENOS_AIRES, {})


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("file,Lat,Lon (°W)\na.jpg,1,-2\nb.jpg,1,2", "both a sign and the hemisphere W"),
        ("file,Lat,Lon\na.jpg,51.5,0.127-", "'0.127-' is not a number of degrees"),
        ("file,Lat,Lon (°O)\na.jpg,1,2", "is not E or W"),
        ("file,x,y,level\na.jpg,-58.381,-34.6,1\nb.jpg,-58.382,-34.6,1\nTotal,-117,-69", "--crs"),
        ('title,file\n"Vase,a.jpg\nCup 12",b.jpg', "row 2: a quotation mark"),
        ('file,title\na,"Vase\nb,"Cup"\nc,Plate', "row 2: a quotation mark"),
        ("file,x,y\na.jpg,-58.381,-34.6\nb.jpg,-58.382,-34.6", "--crs EPSG:4326"),
        ("file,x,y,crs\na.jpg,1,2,local", "no known coordinate system"),
        ("file,wkt\na.jpg,POINT(544352 6867304)", "--crs"),
        ("file,heading\na.jpg,1890", "heading 1890 is outside"),
        ('file,title\na.jpg,"Irises\nb.jpg,Vase\n', "row 2: a quotation mark"),
        ('file,title\na.jpg,"Irises\nb.jpg,Single 12"\nc.jpg,Vase', "row 2: a quotation mark"),
        ('file,title\na,"Irises', "row 2: a quotation mark"),
    ],
)
def test_what_could_be_misread_is_refused(read, text, cause):
    with pytest.raises(LookaboutError, match=cause):
        read(text)


def test_the_option_or_a_prj_file_settles_x_and_y(read, tmp_path):
    text = "file,x,y\na.jpg,-58.38,-34.6\nb.jpg,-58.381,-34.6"
    assert (read(text, crs="Plan")[0].x, read(text, crs="4326")[0].lon) == (-58.38, -58.38)
    assert read(text, crs=4326)[0].lon == -58.38
    (tmp_path / "t.prj").write_text(coordinates._transformer("4326").source_crs.to_wkt("WKT1_ESRI"))
    assert read(text)[0].lat == pytest.approx(-34.6)


@pytest.mark.parametrize(
    "facts",
    [
        {"ca.": "350"},
        {"long": "A long story"},
        {"Long.": "120"},
        {"lat": "Quercus robur"},
        {"Direction": "John Ford", "Heading": "Westerns"},
        {"Location": "1.05/1.06", "Heading (rad)": "1.57", "NS": "x"},
        {"Location": "unknown", "Long (cm)": "12", "Lat (cm)": "9"},
        {"x (px)": "120", "y (px)": "40"},
        {"Position": "3, 4", "Shape": "round"},
    ],
)
def test_a_misleading_name_is_a_plain_fact(read, facts):
    (photo,) = read(f"file;{';'.join(facts)}\na.jpg;{';'.join(facts.values())}")
    assert (photo.extra, photo.position, photo.heading) == (facts, None, None)


def test_rows_that_are_no_photos_are_named(read):
    rows = [
        "(name),°S,°W,deg",
        "a.jpg,34.6,58.38,NE",
        ",1,2,",
        "b.jpg,,,south-west",
        "Total,135,9,",
    ]
    units, first, bare, second, total = read("\n".join(["file,lat,lon,direction", *rows]))
    assert (first.position, first.heading, second.heading) == (BUENOS_AIRES, 45, 225)
    assert [row.path[-5:] for row in (units, bare, total)] == ["row 2", "row 4", "row 6"]
    assert total.skipped == "the row has no picture: it starts with 'Total'"


def test_a_slash_for_a_missing_picture_stops_no_other_row(read):
    slash, photo = read("file,title\n/,Lost\na.jpg,Irises")
    assert (bool(slash.skipped), photo.skipped, photo.title) == (True, None, "Irises")


@pytest.mark.parametrize(
    ("unit", "metres"), [("in", 0.254), ("inches", 0.254), ("km", 10_000), ("in cm", 0.1)]
)
def test_a_plan_in_another_unit(read, unit, metres):
    (photo,) = read(f"file,x ({unit}),y ({unit})\na.jpg,10,0")
    assert photo.x == pytest.approx(metres)


def test_a_plans_unit_may_be_given_for_either_axis_but_not_two_ways(read):
    assert read("file,x,y (cm)\na.jpg,100,200")[0].position == (1, 2)
    assert read("file,Easting (ft),Northing (ft)\na.jpg,10,0")[0].x == pytest.approx(3.048)
    with pytest.raises(LookaboutError, match="x in m and y in cm"):
        read("file,x (m),y (cm)\na.jpg,1,200")


def test_empty_degrees_do_not_hide_a_plan(read):
    (photo,) = read("file,lat,lon,x,y,floor\na.jpg,,,10,20,G")
    assert (photo.x, photo.y, photo.floor, photo.extra) == (10, 20, "G", {})


def test_columns_of_one_name_are_all_kept(read):
    header = "file,Title,Note,Note,Note (2),TITLE"
    (photo,) = read(f"{header}\na.jpg,Irises,one,two,three,Iris\n{header}")
    assert (photo.title, photo.extra["Note"]) == ("Irises", "one")
    assert sorted(photo.extra.values()) == ["Iris", "Irises", "one", "three", "two"]
    assert len(set(map(str.casefold, photo.extra))) == 5


def test_a_column_may_say_plan_in_any_case(read):
    (photo,) = read("file,x (cm),y (cm),floor,crs\na.jpg,100,200,G,Plan")
    assert (photo.x, photo.y, photo.floor) == (1, 2, "G")


def test_a_name_is_found_if_only_one_file_fits(read):
    decomposed = unicodedata.normalize("NFD", "Säle/Église.JPG")
    photos = (decomposed, "b.jpg", "b.png", "c, d.jpg", "up/e (1).jpg", "f.jpg", "1.jpg")
    shop = "https://example.org/2024/e%20(1).jpg?v=2, C:\\Old\\F.jpg"
    cells = ("säle/église", "b", "c, d.jpg", shop, "/mnt/a/1.jpg", "/mnt/b/1.jpg", "gone/f.jpg")
    rows = read("file;label\n" + "\n".join(f"{cell};x" for cell in cells), photos)
    assert [row.skipped or Path(row.path).name for row in rows] == [
        *(Path(decomposed).name, "several files fit its name: b.jpg, b.png"),
        *("c, d.jpg", "e (1).jpg", "f.jpg"),
        *["several rows' paths end in this file's name"] * 2,
        "file not found",
    ]


def features(*parts, **members):
    listed = [{"type": "Feature", "geometry": g, "properties": p} | more for g, p, more in parts]
    return {"type": "FeatureCollection", "features": listed} | members


def test_a_geometry_decides_and_properties_stand_in_for_it(read):
    point = {"type": "Point", "coordinates": [-58.38, -34.6]}
    line = {"type": "LineString", "coordinates": [[0, 0], [1, 1]]}
    content = features(
        (point, {"file": "a.jpg", "Latitude (°S)": 12, "GPSLatitudeRef": "N"}, {}),
        (point, {"file": "a.jpg", "Longitude (°W)": None}, {}),
        (None, {"file": "b.jpg", "Latitude (°S)": 34.6, "Longitude (°W)": 58.38}, {}),
        (line, {"file": None}, {}),
    )
    *photos, track = read(content, name="t.geojson")
    assert [photo.position for photo in photos] == [BUENOS_AIRES] * 3
    assert "no picture" in track.skipped


@pytest.mark.parametrize("file", ["IMG_1.JPG", "5f3a-9.jpg"])
def test_panoramax_photos_go_by_their_old_name_or_their_id(read, file):
    properties = {"original_file:name": "IMG_1.JPG", "view:azimuth": 12}
    point = {"type": "Point", "coordinates": [2, 48]}
    (photo,) = read(features((point, properties, {"id": "5f3a-9"})), [file], "t.json")
    assert (Path(photo.path).name, photo.heading, photo.skipped) == (file, 12, None)


def test_a_workbook_is_read_as_it_is_shown_with_its_links(read, tmp_path):
    read("file\na.jpg")
    book = openpyxl.Workbook()
    sheet = book.active
    sheet.append(["Photo", "Label", "Price", "Lat", "Lon", "Link", "Title", "Shop"])
    sheet.append(
        ["open", 7, 9.9, -34.6, -58.38, "More", "Irises", '=HYPERLINK("https://c.org","Buy")']
    )
    for column, pattern in zip("BCDE", ("0000", '"£"#,##0.00', "0", "0"), strict=True):
        sheet[f"{column}2"].number_format = pattern
    for column, address in zip("AFG", ("a.jpg", "https://a.org/", "https://b.org/"), strict=True):
        sheet[f"{column}2"].hyperlink = address
    sheet["K2"], book.create_sheet("Summary")["A1"] = "A note", "Photos"
    book.save(tmp_path / "t.xlsx")
    (photo,) = lookabout.scan(tmp_path / "t.xlsx")
    assert (photo.label, photo.position, photo.skipped) == ("0007", BUENOS_AIRES, None)
    assert photo.extra == {
        "Price": "£9.90",
        "Link": "https://a.org/",
        "Shop": "https://c.org",
    } | {"Title": "Irises", "Title link": "https://b.org/"}


def test_an_old_workbook_too():
    first, second = rows_of(Path(__file__).parent / "samples" / "works.xls")
    assert (first.label, first.position) == ("0007", (51.5194, -0.127))
    assert (first.extra, second.extra) == (
        {"Price": "£9.90", "Bought": "2020-05-04", "Room": "12"},
        {"Room": "12"},
    )


@pytest.mark.parametrize(
    ("number", "pattern", "text"),
    [
        (1234.5, "#,##0.00\\ [$€-407]", "1,234.50 €"),
        (-3, '_("$"* #,##0.00_);_("$"* \\(#,##0.00\\);_("$"* "-"??_)', "$(3.00)"),
        (-3, "0.0;[Red]0.0", "-3.0"),
        (9.9, BUILTIN_FORMATS[44], "$9.90"),
        (612, '0#" "##', "06 12"),
        (0.125, "0%", "13%"),
        (123456, "000\\-0000", "012-3456"),
        (0.5, '0.0# "cm"', "0.5 cm"),
        (12, '"Room "General', "Room 12"),
        (0, "#", "0"),
        (1.5, "0.00E+00", "1.5"),
    ],
)
def test_number_formats(number, pattern, text):
    assert shown(number, pattern) == text


@given(st.floats(0, 1e9), st.integers(1, 6), st.integers(0, 4))
def test_a_plain_format_rounds_and_pads(number, width, decimals):
    pattern = f"{'0' * width}.{'0' * decimals}".rstrip(".")
    whole, _, fraction = shown(number, pattern).partition(".")
    rounded = Decimal(repr(number)).quantize(Decimal(10) ** -decimals, ROUND_HALF_UP)
    assert (Decimal(f"{whole}.{fraction}"), len(fraction)) == (rounded, decimals)
    assert len(whole) == max(width, len(str(int(rounded))))


@given(st.floats(allow_nan=False), st.text('0#?.,;%"\\[]$_*@-£ ', max_size=12))
def test_no_format_loses_the_number(number, pattern):
    assert any(letter.isalnum() for letter in shown(number, pattern))


@given(
    st.integers(0, 179),
    st.integers(0, 59),
    st.integers(0, 5999),
    st.sampled_from(["E", "w", "West"]),
    st.sampled_from(["{}º{}\u2019{}\u201d{}", "{}:{}:{} {}", "{3} {0} {1} {2}", "{}°{}'{}''{}"]),
)
def test_degrees_in_parts(degrees, minutes, hundredths, side, form):
    value = (degrees + minutes / 60 + hundredths / 360_000) * (1 if side == "E" else -1)
    text = form.format(degrees, minutes, hundredths / 100, side)
    assert coordinates.degrees(text, "longitude") == pytest.approx(value)


@given(st.text("0159 .,-+°'\"nsewdg():;POINT", max_size=30))
def test_any_coordinate_is_in_range_or_refused(text):
    for name, read_one, least, most in (
        ("latitude", lambda: coordinates.degrees(text, "latitude"), -90, 90),
        ("heading", lambda: coordinates.heading(text), 0, 360),
    ):
        try:
            assert least <= (read_one() or 0) <= most
        except ValueError as error:
            assert name in str(error)  # noqa: PT017


@given(
    st.lists(
        st.text('aé€\u2019 ,;"\n', min_size=1).map(str.strip).filter(bool), min_size=1, max_size=4
    ),
    st.sampled_from(["utf-8", "utf-8-sig", "utf-16", "cp1252"]),
    st.sampled_from(",;\t"),
)
def test_what_a_spreadsheet_saves_is_read_back(tmp_path_factory, titles, encoding, separator):
    titles = [title.replace("éé", "éa") for title in titles]
    rows = [("File", "Title"), *((f"{n}.jpg", title) for n, title in enumerate(titles))]
    csv.writer(text := io.StringIO(), delimiter=separator).writerows(rows)
    (table := tmp_path_factory.getbasetemp() / "saved.csv").write_bytes(
        text.getvalue().encode(encoding)
    )
    assert [photo.title for photo in rows_of(table)] == titles


@pytest.mark.parametrize(
    ("title", "encoding"), [("Café Zürich", "mac_roman"), ("Дом", "cp1251"), ("Łódź", "cp1250")]
)
def test_another_code_page_is_refused(tmp_path, title, encoding):
    (tmp_path / "t.csv").write_text(f"file,title\na.jpg,{title}\n", encoding)
    with pytest.raises(LookaboutError, match="CSV UTF-8"):
        rows_of(tmp_path / "t.csv")


def test_a_closed_cell_may_speak_of_photos(read):
    (photo,) = read('file,label,notes\na.jpg,A,"Restored.\nSee also, b.jpg"')
    assert photo.extra == {"notes": "Restored.\nSee also, b.jpg"}


def test_scan_and_build_say_how_they_read(project, tiny_network, tmp_path):
    table = project.table("Photo,Lat_DD,Lon (W),Artist", "photos/0.jpg,1,2,A", "photos/1.jpg,,,B")
    for words in (["scan", table], ["build", table, tmp_path / "i", "--model", tiny_network]):
        *_, columns, facts, unplaced = (
            CliRunner().invoke(app, list(map(str, words))).stdout.splitlines()
        )
        assert (
            columns
            == "Columns: Photo as the photo's file; Lat_DD as latitude; Lon (W) as longitude, W."
        )
        assert (facts, unplaced[:32]) == (
            "Kept as facts: Artist.",
            "Photos with no position: 1 of 2.",
        )


def test_a_sub_folder_names_its_item_when_it_is_added_alone(project):
    for number, name in enumerate(
        ["cat/pear/1", "cat/plum/1", "cat/plum/2", "loose/a", "new/pear/9"]
    ):
        (path := project.folder / f"{name}.jpg").parent.mkdir(parents=True, exist_ok=True)
        project.photo(number).rename(path)
        if not number:
            index = project.build(project.folder / "cat")
    for added in ("cat/plum/1.jpg", "cat/plum", "loose", "new/pear"):
        index.add(project.folder / added)
    assert [photo.label for photo in index.photos().values()] == [
        "pear",
        "plum",
        "plum",
        "a",
        "pear",
    ]
