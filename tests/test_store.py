import os
import shutil
import sqlite3
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from functools import partial

import pytest

import lookabout
from lookabout import LookaboutError


def label_seen(index, square, bits=None):
    photo = square.photograph(square.shops_heading)
    return index.session(bits=bits).look(photo).candidates[0].label


def run_sql(index, statement):
    with closing(sqlite3.connect(index.folder / "index.sqlite")) as connection, connection:
        connection.execute(statement)


def interrupt_at(stage, step, error=KeyboardInterrupt):
    def progress(name, done, total):
        if name == stage and done >= step:
            raise error

    return progress


def test_added_photos_are_found_under_the_same_model(town, shops, shop_index):
    before, other_reader = shop_index.info(), lookabout.open(shop_index.folder)
    label_seen(other_reader, town[0])
    assert shop_index.add(shops / "more").added == 5
    after = shop_index.info()
    assert (after.photos, after.fingerprint, after.refit_due) == (10, before.fingerprint, False)
    for square in town[5:]:
        assert (
            label_seen(other_reader, square) == label_seen(shop_index, square, 128) == square.name
        )


def test_adding_twice_or_a_copy_changes_nothing(shops, shop_index, tmp_path):
    before = shop_index.photos()
    assert shop_index.add(shops / "first").unchanged == 5
    report = shop_index.add(shutil.copytree(shops / "first", tmp_path / "copy"))
    assert all("duplicate" in photo.skipped for photo in report.skipped)
    assert shop_index.photos() == before


def test_a_renamed_photo_is_kept_when_another_takes_its_name(town, shops, shop_index, tmp_path):
    folder = tmp_path / "photos"
    folder.mkdir()
    shop_index.add(shutil.copy(shops / "more" / f"{town[5].name}.jpg", folder / "a.jpg"))
    (folder / "a.jpg").rename(folder / "b.jpg")
    shutil.copy(shops / "more" / f"{town[6].name}.jpg", folder / "a.jpg")
    shop_index.add(folder)
    assert [label_seen(shop_index, square) for square in town[5:7]] == ["b", "a"]


def test_a_table_corrects_a_photo(town, shops, shop_index, tmp_path):
    (tmp_path / "t.csv").write_text(f"path,label\n{shops / 'first' / town[0].name}.jpg,Renamed\n")
    shop_index.add(tmp_path / "t.csv")
    assert (shop_index.info().photos, label_seen(shop_index, town[0])) == (5, "Renamed")


def test_removal_erases_a_photo_and_never_reuses_its_id(town, shops, shop_index):
    before = shop_index.photos()
    last_id, last = max(before.items())
    answer = shop_index.session().look(last.path)
    jpeg = shop_index.thumbnail(answer.candidates[0].view_id)
    assert jpeg[1000:1040] in (shop_index.folder / "index.sqlite").read_bytes()
    assert shop_index.remove([last.path]) == 1
    assert jpeg[1000:1040] not in (shop_index.folder / "index.sqlite").read_bytes()
    assert last.path not in [c.path for c in shop_index.session().look(last.path).candidates]
    shop_index.add(last.path)
    assert set(shop_index.photos()) == set(before) - {last_id} | {last_id + 1}


def test_removing_an_unknown_path_removes_nothing(shop_index):
    with pytest.raises(LookaboutError, match=r"other\.jpg is not in"):
        shop_index.remove([shop_index.photos()[1].path, "other.jpg"])
    assert shop_index.info().photos == 5


@pytest.mark.parametrize("bits", [None, 128])
def test_an_emptied_index_answers_and_fills_again(town, shops, shop_index, bits):
    photo, session = town[0].photograph(town[0].shops_heading), shop_index.session(bits=bits)
    session.look(photo)
    shop_index.remove([photo.path for photo in shop_index.photos().values()])
    assert session.reject().turn_deg is None
    assert session.look(photo).candidates == ()
    shop_index.add(shops / "more")
    assert label_seen(shop_index, town[7], bits) == town[7].name


def test_a_moved_index_refits_without_the_originals(town, shops, engine, tmp_path):
    photos = shutil.copytree(shops / "first", tmp_path / "photos")
    lookabout.build(photos, tmp_path / "old", engine).export(tmp_path / "downlink")
    packet = lookabout.Client(tmp_path / "downlink").encode(town[0].photograph(0))
    shutil.rmtree(photos)
    index = lookabout.open(shutil.move(tmp_path / "old", tmp_path / "new place #1"))
    index.add(shops / "more")
    before = index.photos(), index.thumbnail(1)
    index.refit()
    assert (index.photos(), index.thumbnail(1)) == before
    assert not index.info().refit_due
    assert [label_seen(index, square) for square in town] == [square.name for square in town]
    with pytest.raises(LookaboutError, match=r"stale|garbled"):
        index.session().receive(packet)


def test_unreadable_photos_are_skipped_and_named(shops, engine, tmp_path, caplog):
    photos = shutil.copytree(shops / "first", tmp_path / "photos")
    (photos / "text.jpg").write_text("not a picture")
    (photos / "cut.jpg").write_bytes(next((shops / "more").iterdir()).read_bytes()[:4000])
    index = lookabout.build(photos, tmp_path / "index", engine)
    assert index.info().photos == 5
    assert sorted(os.path.basename(p.path) for p in index.report.skipped) == ["cut.jpg", "text.jpg"]
    assert "cut.jpg" in caplog.text


def test_a_build_with_nothing_to_index_leaves_nothing(shops, tmp_path):
    (tmp_path / "photos").mkdir()
    (tmp_path / "photos" / "cut.jpg").write_bytes(next(shops.rglob("*.jpg")).read_bytes()[:4000])
    shutil.copy(tmp_path / "photos" / "cut.jpg", tmp_path / "photos" / "cut again.jpg")
    with pytest.raises(LookaboutError, match="no usable photo"):
        lookabout.build(tmp_path / "photos", tmp_path / "index")
    assert os.listdir(tmp_path) == ["photos"]


def test_build_overwrites_only_an_index_and_only_when_asked(town, shops, shop_index, engine):
    with pytest.raises(LookaboutError, match="already an index"):
        lookabout.build(shops / "more", shop_index.folder, engine)
    with pytest.raises(LookaboutError, match="not an index"):
        lookabout.build(shops / "more", shops / "first", engine, overwrite=True)
    assert label_seen(shop_index, town[0]) == town[0].name
    lookabout.build(shops / "more", shop_index.folder, engine, overwrite=True)
    assert label_seen(shop_index, town[6]) == town[6].name


def test_an_interrupted_build_resumes(shops, engine, tmp_path):
    with pytest.raises(KeyboardInterrupt):
        lookabout.build(shops, tmp_path / "index", engine, progress=interrupt_at("Describing", 7))
    assert not (tmp_path / "index").exists()
    totals = {}
    lookabout.build(
        shops, tmp_path / "index", engine, progress=lambda s, _, n: totals.update({s: n})
    )
    assert (totals["Describing"], totals["Indexing"]) == (3, 10)
    assert os.listdir(tmp_path) == ["index"]


def test_a_resumed_build_keeps_no_features_of_another_size(shops, tmp_path):
    def build(keypoints, progress):
        words = lookabout.WordsOptions(sampling="dense", keypoints=keypoints)
        lookabout.build(shops, tmp_path / "index", "words", words=words, progress=progress)

    with pytest.raises(KeyboardInterrupt):
        build(430, interrupt_at("Describing", 7))
    totals = {}
    build(470, lambda stage, _, total: totals.update({stage: total}))
    assert totals["Describing"] == 10


def test_a_build_that_fails_late_keeps_its_work(shops, tiny_network, tmp_path):
    build = partial(lookabout.build, shops, tmp_path / "index", model=tiny_network)
    with pytest.raises(LookaboutError):
        build(progress=interrupt_at("Indexing", 3, LookaboutError))
    assert build(progress=interrupt_at("Describing", 0, AssertionError)).info().photos == 10


def test_an_interrupted_add_or_refit_leaves_the_old_state(shops, shop_index):
    before = shop_index.info()
    with pytest.raises(KeyboardInterrupt):
        shop_index.add(shops / "more", progress=interrupt_at("Indexing", 3))
    with pytest.raises(KeyboardInterrupt):
        shop_index.refit(progress=interrupt_at("Indexing", 3))
    assert shop_index.info() == before


def test_two_writers_both_land(shops, shop_index):
    with ThreadPoolExecutor(2) as pool:
        added = pool.map(
            lambda _: lookabout.open(shop_index.folder).add(shops / "more").added, "ab"
        )
    assert sorted(added) == [0, 5]
    assert shop_index.info().photos == 10


def test_a_newer_format_is_refused(shop_index):
    run_sql(shop_index, "PRAGMA user_version = 99")
    with pytest.raises(LookaboutError, match=r"format 99.*upgrade"):
        lookabout.open(shop_index.folder)


def test_a_damaged_index_is_refused(shop_index, blank):
    run_sql(shop_index, "UPDATE model SET data = x'00' WHERE name LIKE '%.onnx'")
    with pytest.raises(LookaboutError, match="damaged"):
        shop_index.session().look(blank)
    (shop_index.folder / "index.sqlite").write_bytes(b"junk" * 500)
    with pytest.raises(LookaboutError, match="damaged"):
        lookabout.open(shop_index.folder)


def test_a_read_that_was_left_unfinished_does_not_hold_up_a_change(project):
    index = project.build(project.table("file", "photos/0.jpg", "photos/1.jpg", "photos/2.jpg"))
    with index.reading() as snapshot:
        rows = iter(snapshot.tables.photos.paths())  # As a traceback would keep it.
        next(rows)
    with closing(sqlite3.connect(index.folder / "index.sqlite", timeout=0)) as writer:
        assert writer.execute("BEGIN EXCLUSIVE").connection.in_transaction
