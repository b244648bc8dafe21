"""Uploads, ids and visits across rebuilds, moves, removals and backups."""

import io
import shutil
import sqlite3
import threading
from contextlib import closing
from pathlib import Path

import pytest

import lookabout
from lookabout import LookaboutError
from lookabout.search.snapshot import Snapshot
from lookabout.store.database import Readers


@pytest.fixture
def index(project):
    """Photos 1 to 3 are from a table, and 4 is an upload."""
    index = project.build(project.table("file,label", *(f"photos/{n}.jpg,L{n}" for n in range(3))))
    files = {"sent.jpg": project.photo(9).read_bytes(), "t.csv": b"file,title\nsent.jpg,Sent"}
    index.upload((name, io.BytesIO(data)) for name, data in files.items())
    return index


def uploaded(folder):
    return [path.read_bytes() for path in Path(folder).glob("uploads/*/*")]


def test_building_again_keeps_uploads_and_gives_no_id_twice(project, index):
    index.remove(3)
    index = project.build(project.table("file", "photos/5.jpg", "photos/6.jpg"), overwrite=True)
    assert {n: photo.item for n, photo in index.photos().items()} == {4: "Sent", 5: "5", 6: "6"}
    assert min(index.view_ids(n)[0] for n in index.photos()) > 4
    assert index.session().look(project.photo(9)).candidates[0].photo_id == 4
    with pytest.raises(LookaboutError, match="not in the index"):
        index.remove(1)


def test_building_over_a_damaged_index_keeps_its_uploads(project, index):
    (index.folder / "index.sqlite").write_bytes(b"junk" * 500)
    index = project.build(project.photo(0), overwrite=True)
    assert [photo.label for photo in index.photos().values()] == ["0", "sent"]


@pytest.mark.parametrize("bits", [None, 128])
@pytest.mark.parametrize(
    "change", ["rebuild", "refit", "another index", "a copy that went its own way"]
)
def test_a_visit_means_nothing_elsewhere(
    project, index, blank, tiny_network, tmp_path, bits, change
):
    other = lookabout.open(shutil.copytree(index.folder, tmp_path / "other"))
    index.add(project.photo(4))
    session = index.session(bits=bits)
    session.look(project.photo(4))
    if change == "rebuild":
        other = project.build(project.folder / "photos", overwrite=True)
    elif change == "refit":
        other = index
        index.refit()
    elif change == "another index":
        other = lookabout.build(project.folder / "photos", tmp_path / "third", model=tiny_network)
    else:
        other.add(project.photo(5))
    resumed = other.session(resume=session.save())
    assert resumed.reject().text == "The collection has changed. Take another look."
    assert resumed.look(blank, turned_deg=0) == other.session().look(blank)


def test_a_visit_outlasts_a_removal_and_an_addition(project, index):
    session = index.session()
    session.look(project.photo(0))
    session.reject()
    index.remove(4)
    index.add(project.photo(5))
    answer = index.session(resume=session.save()).look(project.photo(0))
    assert {one.photo_id for one in answer.candidates} == {2, 3, 5}


def test_packets_for_an_index_that_was_built_again_are_stale(project, tmp_path):
    project.build(project.folder / "photos").export(tmp_path / "out")
    packet = lookabout.Client(tmp_path / "out").encode(project.photo(0))
    with pytest.raises(LookaboutError, match="stale"):
        project.build(project.folder / "photos", overwrite=True).session().receive(packet)


def test_a_look_is_one_transaction_and_one_search(project, index, monkeypatch):
    session, calls = index.session(bits=128), []
    session.look(project.photo(0))

    def count(owner, name):
        original = getattr(owner, name)
        monkeypatch.setattr(owner, name, lambda *given: calls.append(name) or original(*given))

    count(Readers, "transaction")
    count(Snapshot, "match")
    for number in (1, 2, 9):
        session = index.session(bits=128, resume=session.save())
        session.look(project.photo(number))
    assert calls == ["transaction", "match"] * 3


def test_a_removed_upload_waits_in_the_bin(cli, project, index):
    before = index.photos()
    assert "went to the bin" in cli("remove", index.folder, before[4].path).stdout
    assert (list(index.photos()), index.bin()) == ([1, 2, 3], {4: before[4]})
    index = project.build(project.folder / "list.csv", overwrite=True)
    assert cli("bin", index.folder, 4, "--restore").stdout == "Restored 1 photo.\n"
    assert (index.photos()[4], index.bin()) == (before[4], {})
    assert index.session().look(project.photo(9)).candidates[0].photo_id == 4
    index.remove([4, 5])
    assert uploaded(index.folder) == [project.photo(9).read_bytes()]
    assert (index.purge(), uploaded(index.folder), project.photo(0).exists()) == (1, [], True)


def test_a_moved_index_still_has_its_uploads(project, index, tmp_path, caplog):
    index = lookabout.open(shutil.move(index.folder, tmp_path / "moved"))
    assert Path(index.photos()[4].path).read_bytes() == project.photo(9).read_bytes()
    index.refit()
    assert "thumbnails" not in caplog.text
    index.remove(index.photos()[4].path)
    assert (index.purge(4), uploaded(index.folder)) == (1, [])


@pytest.mark.parametrize("name", ["copy.zip", "copy.tar.gz"])
def test_a_backup_made_during_a_commit_restores_whole(project, index, tmp_path, name):
    with closing(sqlite3.connect(index.folder / "index.sqlite", isolation_level=None)) as writer:
        writer.execute("BEGIN EXCLUSIVE")
        writer.execute("UPDATE photos SET label = 'Committed' WHERE id = 1")
        backing_up = threading.Thread(target=index.backup, args=[tmp_path / name])
        backing_up.start()
        backing_up.join(0.3)
        assert not (tmp_path / name).exists()
        writer.execute("COMMIT")
    backing_up.join()
    index.backup(tmp_path / name)  # A backup may replace a backup.
    shutil.rmtree(index.folder)
    shutil.unpack_archive(tmp_path / name, tmp_path / "restored")
    restored = lookabout.open(tmp_path / "restored")
    assert [photo.item for photo in restored.photos().values()] == ["Committed", "L1", "L2", "Sent"]
    assert Path(restored.photos()[4].path).read_bytes() == project.photo(9).read_bytes()
    assert restored.session().look(project.photo(9)).candidates[0].photo_id == 4


def test_a_backup_replaces_nothing_else(project, index):
    before = project.photo(0).read_bytes()
    for file, cause in ((project.photo(0), "not a backup"), (index.folder / "b.zip", "inside")):
        with pytest.raises(LookaboutError, match=cause):
            index.backup(file)
    assert project.photo(0).read_bytes() == before
