"""Batches of uploaded files, and the collection's table on its way out and back."""

import csv
import io
from dataclasses import replace

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

import lookabout
from lookabout import LookaboutError


@pytest.fixture
def index(project):
    rows = (f"photos/{n}.jpg,Work {n},47.{n}23456789,-30,00{n}" for n in range(3))
    return project.build(project.table("file,title,lat,lon,id", *rows))


@pytest.fixture
def send(project, index):
    """A number stands for that photo's bytes."""

    def upload(*files, **options):
        def data(given):
            return project.photo(given).read_bytes() if isinstance(given, int) else given.encode()

        report = index.upload(((name, io.BytesIO(data(given))) for name, given in files), **options)
        return [tuple(vars(line).values()) for line in report.files]

    return upload


@pytest.mark.parametrize(
    "name", ["a\nb.jpg", "../../x.jpg", "/etc/x.jpg", "C:\\a\\x.jpg", ".x.jpg", "é" * 300 + ".jpg"]
)
def test_any_name_is_kept_inside_the_uploads(index, send, name):
    assert send((name, 5))[0][1] == "added"
    (path,) = (index.folder / "uploads").rglob("*.jpg")
    assert index.photos()[4].path == str(path)
    index.remove(4)
    index.purge()
    assert list((index.folder / "uploads").iterdir()) == []


def test_strays_stop_nothing(send):
    strays = (
        ("a.json", "{"),
        ("b.csv", "x,y"),
        ("c.gpx", "?"),
        ("d.mov", ""),
        ("e.txt", "Photo\nno"),
    )
    lines = send(("5.jpg", 5), *strays)
    assert lines[0] == ("5.jpg", "added", "“5”")
    assert {name for name, *_ in lines[1:]} >= {name for name, _ in strays}


def test_a_sidecar_is_read_and_is_no_table(index, send):
    lines = send(("5.jpg", 5), ("5.jpg.json", '{"geoData": {"latitude": 47, "longitude": -30}}'))
    assert ([line[1] for line in lines], index.photos()[4].position) == (
        ["added", "read"],
        (47, -30),
    )


def taken(name, number, lat):
    place = f'{{"geoData": {{"latitude": {lat}, "longitude": -30}}}}'
    return (f"{name}.jpg", number), (f"{name}.jpg.json", place)


def test_a_photo_that_is_sent_again_follows_its_sidecar(index, send):
    send(*taken("Vase/1", 4, 47), *taken("Vase/2", 5, 47), ("6.jpg", 6))
    lines = send(*taken("1", 4, 48), *taken("6", 6, 49), *taken("other", 5, 50))
    assert [line[1] for line in lines[:3]] == ["changed", "changed", "added"]
    places = [(photo.item, photo.lat) for photo in index.photos().values()]
    assert places[3:] == [("Vase", 48), ("Vase", 47), (None, 49), (None, 50)]
    assert len(list(index.folder.glob("uploads/**/*.jpg"))) == 4


def test_photos_that_have_been_given_titles_are_still_duplicates(index, send):
    files = *taken("4", 4, 47), ("Vase/1.jpg", 5)
    send(*files)
    index.items.edit(4, title="Irises")
    index.items.edit(5, title="Urn")
    assert [line[1] for line in send(*files)[:2]] == ["skipped", "skipped"]
    assert send(("Jug/1.jpg", 5), ("7.jpg", 7))[0][1] == "added"


def test_a_table_with_a_mistake_holds_its_photos_back(index, send):
    with pytest.raises(LookaboutError, match=r"^t\.csv, row 2: latitude"):
        send(("5.jpg", 5), ("t.csv", "file,lat,lon\n5.jpg,100,0"))
    assert (index.info().photos, list(index.folder.glob("uploads/*"))) == (3, [])


def test_namesakes_are_told_apart_by_their_folders_or_not_at_all(index, send):
    table = "file,title\nC:\\Bilder\\B\\1.JPG,Bee\na/1.jpg,Ant\n2.jpg,Either"
    files = ("a/1.jpg", 4), ("b/1.jpg", 5), ("2.jpg", 6), ("2.jpg", 7), ("t.csv", table)
    lines = send(*files)
    assert lines[:2] == [("b/1.jpg", "added", "“Bee”"), ("a/1.jpg", "added", "“Ant”")]
    assert [line[:2] for line in lines[2:4]] == [("2.jpg", "skipped")] * 2
    ambiguous, clear, _ = send(("t.csv", "file,artist\n1.jpg,Anyone\na/1.jpg,Ann"))
    assert ("several photos" in ambiguous[2], clear[1:]) == (True, ("changed", "artist"))
    assert [photo.extra.get("artist") for photo in index.photos().values()] == [*[None] * 4, "Ann"]


def test_a_missing_photos_row_is_not_put_on_a_stored_namesake(index, send):
    lines = send(("5.jpg", 5), ("t.csv", "file,title\n5.jpg,New\n0.jpg,Forgotten"))
    assert (("0.jpg", "skipped", "file not found") in lines, index.photos()[1].title) == (
        True,
        "Work 0",
    )


def test_only_the_cells_that_were_changed_count(index, send, tmp_path):
    index.edit(1, note="By hand")
    index.items.write_table(tmp_path / "t.csv")
    index.remove(3, to_bin=True)
    before = index.photos()
    rows = list(csv.DictReader(io.StringIO((tmp_path / "t.csv").read_text("utf-8-sig"))))
    rows[0] |= {"note": "", "heading": "90,5"}
    rows.append(rows[1] | {"path": "other.jpg", "title": "From another collection"})
    table = csv.DictWriter(text := io.StringIO(), list(rows[0])[::-1], delimiter=";")
    table.writeheader()
    table.writerows(rows)
    outcomes = [line[1:] for line in send(("t.csv", text.getvalue()))[:-1]]
    assert outcomes == [
        *(("skipped", "it is in the bin"), ("skipped", "file not found")),
        *(("changed", "note, heading"), ("unchanged", "")),
    ]
    extra = {"title": "Work 0", "id": "000"}
    assert index.photos() == before | {1: replace(before[1], heading=90.5, extra=extra)}


def test_one_row_titles_its_whole_item_and_no_files_name_stays_public(index, send, tmp_path):
    send(("lent by Smith.jpg", 4), ("Vase/1.jpg", 5), ("Vase/2.jpg", 6), ("other.jpg", 7))
    index.items.write_table(tmp_path / "t.csv")
    rows = list(csv.DictReader(io.StringIO((tmp_path / "t.csv").read_text("utf-8-sig"))))
    for row, title in zip(rows[3:], ("Irises", "", "Urn", "Irises"), strict=True):
        row["title"] = title
    table = csv.DictWriter(text := io.StringIO(), list(rows[0]))
    table.writeheader()
    table.writerows(rows)
    send(("t.csv", text.getvalue()))
    assert [photo.item for photo in index.photos().values()][3:] == [
        "Irises",
        "Urn",
        "Urn",
        "Irises (2)",
    ]
    assert (
        "now one item"
        in send(("t.csv", "file,title\n0.jpg,Same\nother.jpg,x\nphotos/1.jpg,Same"))[0][2]
    )


def test_a_folder_of_a_phones_photos_is_an_item_unless_it_is_a_walk(index, send):
    spots = ("Vase/1", 4, 47), ("Vase/2", 5, 47.0001), ("Day/1", 6, 47), ("Day/2", 7, 47.01)
    send(*(file for spot in spots for file in taken(*spot)))
    assert [photo.item for photo in index.photos().values()][3:] == ["Vase", "Vase", None, None]
    with pytest.raises(LookaboutError, match="needs a title"):
        send(("more.jpg", 8), item=6)
    index.items.edit(4, label=None)
    assert index.items.get(4).count == 2


TEXTS = st.text("=+-@'\";,_x0D\n\x0b é7", min_size=1, max_size=8).map(str.strip).filter(bool)


@pytest.mark.parametrize("name", ["t.csv", "t.xlsx"])
@settings(max_examples=25, suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(texts=st.lists(TEXTS | st.sampled_from(["'=1", "_x000D_", "#N/A"]), min_size=3, max_size=3))
def test_a_table_that_nobody_changed_changes_nothing(index, tmp_path, name, texts):
    index.items.edit(1, {"=Name": texts[0], "name": texts[1], "floor": "2"}, category=texts[2])
    before = index.photos()
    index.items.write_table(tmp_path / name)
    with (tmp_path / name).open("rb") as file:
        assert index.upload([(name, file)]).unchanged == 3
    assert index.photos() == before


def test_the_first_photos_of_an_empty_collection_get_a_model_of_their_own(project, tmp_path):
    index = lookabout.create(tmp_path / "new")
    assert (index.session().look(project.photo(0)).candidates, index.survey()) == ((), [])
    assert index.add(project.photo(0)).refitted
    answer = index.session().look(project.photo(0))
    assert (answer.found, answer.candidates[0].photo_id) == (True, 1)
