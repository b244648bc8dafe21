"""Facts change and files move, and each photo keeps its id."""

import io
import shutil

import pytest
from PIL import Image

import lookabout
from lookabout import LookaboutError

HEADER = "file,title,lat,lon,Artist"
ROWS = [f"photos/{n}.jpg,Work {n},47.{n},-30,Painter {n}" for n in range(4)]


@pytest.fixture
def index(project):
    return project.build(project.table(HEADER, *ROWS))


def steps(report):
    return [(step.action, step.path.rpartition("/")[2], *step.what) for step in report.steps]


def first(index, photo, **options):
    return index.session(**options).look(photo).candidates[0]


def test_an_edit_needs_no_photo_and_keeps_every_id(project, index):
    query, before = project.photo(1).read_bytes(), (index.view_ids(2), index.info().fingerprint)
    reader = lookabout.open(index.folder)
    first(reader, query, bits=128)
    shutil.rmtree(project.folder)
    index.edit(2, title="Irises", artist=None, lat=12.5, heading=90, category="Hall", year=1889)
    for bits in (None, 128):
        best = first(reader, query, bits=bits, near=(12.5, -30), context="hall")
        assert (best.photo_id, best.label, best.lat, best.lon, best.heading) == (
            2,
            "Irises",
            12.5,
            -30,
            90,
        )
        assert best.extra == {"title": "Irises", "year": "1889"}
    assert (index.view_ids(2), index.info().fingerprint) == before
    assert index.coverage(before[0][0]).tolist() == [[12.5, -30]]
    assert index.remove(range(1, 5)) == 4  # Every list still has each view where it is looked for.


@pytest.mark.parametrize(
    ("photo_id", "facts", "cause"),
    [
        (9, {"title": "A"}, "not in the index"),
        (1, {"lat": 91}, "outside -90 to 90"),
        (1, {"lat": None}, "both a latitude and a longitude"),
        (1, {"x": 1, "y": 2}, "this index has latitudes"),
        (1, {"path": "other.jpg"}, "add its file"),
    ],
)
def test_a_bad_edit_changes_nothing(index, photo_id, facts, cause):
    before = index.photos()
    with pytest.raises(LookaboutError, match=cause):
        index.edit(photo_id, **facts)
    assert index.photos() == before


def test_sync_says_what_it_will_do_and_then_does_it(project, index):
    Image.open(project.photo(2)).save(project.photo(2), quality=60)
    rows = [ROWS[0], "photos/1.jpg,Irises,48,-30,", ROWS[2], "photos/4.jpg,New,1,2,"]
    table, before, told = project.table(HEADER, *rows), index.photos(), []
    expected = [
        ("add", "4.jpg"),
        ("change", "1.jpg", "position", "title", "artist"),
        ("change", "2.jpg", "picture"),
        ("remove", "3.jpg"),
    ]
    assert steps(index.sync(table, dry_run=True)) == expected
    assert index.photos() == before
    index.sync(table, announce=lambda planned: told.append((steps(planned), index.photos())))
    assert told == [(expected, before)]
    assert [(n, p.title, p.lat) for n, p in index.photos().items()] == [
        *((1, "Work 0", 47.0), (2, "Irises", 48), (3, "Work 2", 47.2), (5, "New", 1))
    ]
    assert [first(index, project.photo(n)).photo_id for n in (0, 1, 2, 4)] == [1, 2, 3, 5]
    again = index.sync(table)
    assert (again.steps, again.unchanged) == ((), 4)


@pytest.mark.parametrize("command", ["add", "sync"])
def test_changes_arrive_after_the_project_has_moved(project, index, tmp_path, command, caplog):
    project.photo(0).rename(project.photo("renamed"))
    rows = [
        "photos/renamed.jpg,Work 0,47.0,-30,Other",
        "photos/1.jpg,Irises,48,-30,Painter 1",
        ROWS[2],
    ]
    project.table(HEADER, *rows)
    moved = shutil.move(project.folder, tmp_path / "moved")
    report = getattr(index, command)(moved / "list.csv")
    assert (report.added, report.changed, report.skipped) == (0, 3, ())
    photos = index.photos()
    assert list(photos) == ([1, 2, 3] if command == "sync" else [1, 2, 3, 4])
    assert (photos[1].extra["Artist"], photos[2].title, photos[2].lat) == ("Other", "Irises", 48)
    index.remove([4] if command == "add" else [])
    index.refit()
    assert "thumbnails" not in caplog.text


def test_sync_leaves_what_its_source_does_not_speak_of(project, index):
    index.upload([("sent.jpg", io.BytesIO(project.photo(5).read_bytes()))])
    index.add(project.photo(6))
    index.add(project.table("file,title_fr", "photos/1.jpg,Iris", name="french.csv"))
    index.edit(1, title="Mine", description="Kept", artist="Me")
    table = project.table(HEADER, "photos/0.jpg,Theirs,47,-30,", *ROWS[1:])
    assert steps(index.sync(table)) == [("change", "0.jpg", "title")]
    photos = index.photos()
    assert photos[1].extra == {"title": "Theirs", "artist": "Me", "description": "Kept"}
    assert (photos[2].extra["title_fr"], photos[5].label, photos[6].label) == ("Iris", "sent", "6")

    index.sync(
        project.table("file,title", *(f"photos/{n}.jpg,A{n}" for n in range(4)), "sent.jpg,B")
    )
    assert (index.photos()[3].extra, index.photos()[5].item) == ({"title": "A2"}, "B")
    assert len(index.photos()) == 6


@pytest.mark.parametrize("command", ["add", "sync"])
def test_pictures_that_were_added_to_an_item_follow_it(project, index, command):
    index.items.edit(1, title="Mine")
    for number, item in ((5, 1), (6, 2)):
        index.upload([("back.jpg", io.BytesIO(project.photo(number).read_bytes()))], item=item)
    index.edit(6, artist="Its own", lat=10)
    table = project.table(HEADER, ROWS[0], "photos/1.jpg,Irises,48,-30,Gogh", *ROWS[2:])
    assert steps(getattr(index, command)(table))[2:] == [("change", "back.jpg", "title")] * 2
    assert [list(index.items.get(number).photos) for number in (1, 2)] == [[1, 5], [2, 6]]
    table = project.table(HEADER, "photos/0.jpg,Work 0,49,-30,", "photos/1.jpg,Irises,48,-30,Gogh")
    getattr(index, command)(table)
    first_back, second_back = (index.photos()[number] for number in (5, 6))
    assert (first_back.lat, first_back.extra) == (49, {"title": "Work 0"})
    assert (second_back.lat, set(second_back.extra.values())) == (10, {"Irises", "Its own"})
    assert getattr(index, command)(table).steps == ()


def test_a_table_alone_corrects_facts(project, index, tmp_path):
    (tmp_path / "mailed.csv").write_text("file,title,artist\n1.jpg,Irises,\n9.jpg,Unknown,\n")
    shutil.rmtree(project.folder)
    report = index.sync(tmp_path / "mailed.csv")
    assert [photo.skipped for photo in report.skipped] == ["file not found"]
    photos = index.photos()
    assert (len(photos), photos[2].extra, photos[2].lat) == (4, {"title": "Irises"}, 47.1)


def test_a_table_of_corrections_never_removes_and_the_main_one_does(project, index):
    for number in (0, 1):
        fixes = project.table("file,year", f"photos/{number}.jpg,1889", name="fixes.csv")
        assert steps(index.sync(fixes)) == [("change", f"{number}.jpg", "year")]
    index.add(project.photo(4))
    assert index.sync(project.table(HEADER, *ROWS, "photos/4.jpg,Late,1,2,")).changed == 1
    report = index.sync(project.table(HEADER, *ROWS[1:]))
    assert steps(report) == [("remove", "0.jpg"), ("remove", "4.jpg")]


def test_a_source_that_looks_unmounted_is_refused(project):
    index = project.build(project.folder / "photos")
    for number in range(1, 10):
        project.photo(number).unlink()
    with pytest.raises(LookaboutError, match="no longer has 9 of its 10 photos"):
        index.sync(project.folder / "photos")
    data = project.photo(0).read_bytes()
    project.photo(0).unlink()
    for source, cause in (
        (project.folder / "photos", "no photos"),
        (project.folder / "gone", "does not exist"),
        (project.table("file,title"), "no photos"),
        (project.table("file,title", "other.jpg,A", name="b.csv"), "no usable photo"),
    ):
        with pytest.raises(LookaboutError, match=cause):
            index.sync(source)
    assert index.info().photos == 10
    project.photo(0).write_bytes(data)
    assert index.sync(project.folder / "photos", force=True).removed == 9


def test_a_folder_is_synced_by_content(project):
    index = project.build(project.folder / "photos")
    project.photo(0).rename(project.photo("vase"))
    project.photo(1).unlink()
    report = index.sync(project.folder / "photos")
    assert steps(report) == [("change", "vase.jpg", "label", "file"), ("remove", "1.jpg")]
    assert index.photos()[1].label == "vase"


def test_a_photo_that_is_saved_again_keeps_its_facts(project, index):
    before = index.photos()
    Image.open(project.photo(1)).save(project.photo(1), quality=60)
    report = index.add(project.folder / "photos")
    assert (report.added, report.changed, report.unchanged) == (6, 1, 3)
    assert {number: index.photos()[number] for number in before} == before
    assert first(index, project.photo(1)).photo_id == 2


def test_titles_part_items_that_share_a_position(project, tmp_path):
    rows = [f"photos/{n}.jpg,Work {n},47,-30" for n in range(6)]
    table = project.table("file,title,lat,lon", *rows)
    index = lookabout.build(table, tmp_path / "gallery")
    assert index.info().engine == "words"
    for number in range(6, 10):  # Works that a stranger's photo resembles do not add up to a find.
        assert not index.session().look(project.photo(number)).found
    session = index.session()
    answer = session.look(project.photo(0))
    assert (answer.found, answer.candidates[0].label) == (True, "Work 0")
    session.reject()
    assert session.look(project.photo(1)).candidates[0].label == "Work 1"


def test_two_items_may_share_one_picture(project):
    rows = ["photos/0.jpg,Small", "photos/0.jpg,Large", "photos/0.jpg,Large", "photos/1.jpg,Other"]
    index = project.build(project.table("file,title", *rows))
    assert [photo.skipped for photo in index.report.skipped] == ["listed twice"]
    candidates = index.session().look(project.photo(0)).candidates
    assert {one.label for one in candidates[:2]} == {"Small", "Large"}
    assert steps(index.sync(project.table("file,title", *rows[1:]))) == [("remove", "0.jpg")]
    assert list(index.photos()) == [2, 3]


def test_two_uploads_of_one_name_are_two_items(project, index):
    for number in (5, 6, 7):
        index.upload([("image.jpg", io.BytesIO(project.photo(number).read_bytes()))])
    assert [index.photos()[n].label for n in (5, 6, 7)] == ["image", "image (2)", "image (3)"]


def test_the_command_says_its_plan(cli, project, index):
    table = project.table(HEADER, *ROWS[1:3], "photos/3.jpg,Irises,47.3,-30,Painter 3")
    lines = cli("sync", index.folder, table).stdout.splitlines()
    assert lines[:3] == [
        f"Will change {project.photo(3)}: title",
        f"Will remove {project.photo(0)}",
        "0 to add, 1 to change, 1 to remove.",
    ]
    assert lines[-2:] == ["Shown to visitors: title", "Kept back (--public shows one): Artist"]
    assert index.info().photos == 3
