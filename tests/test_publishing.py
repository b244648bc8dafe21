"""What `publish` writes, changes and leaves alone."""

import json
import zlib
from contextlib import suppress

import cv2
import numpy as np
import pytest
from PIL import Image

import lookabout
from lookabout.compute.signatures import dense, similarities
from lookabout.publishing import folder, packs, parts, site


def files_in(site):
    return {p.relative_to(site).as_posix(): p.read_bytes() for p in site.rglob("*") if p.is_file()}


def listing_of(site):
    def read(_, *stems):
        return b"".join((site / "lookabout" / "data" / f"{s}.bin").read_bytes() for s in stems)

    listing = json.loads(
        zlib.decompress(read(*json.loads((site / "site.json").read_text())["listing"]))
    )
    return {name: zlib.decompress(read(*entry)) for name, entry in listing.items()}


def test_only_public_facts_are_written(gallery, shops, town):
    everything = b"".join(
        [*listing_of(gallery / "site").values(), *files_in(gallery / "site").values()]
    )
    assert town[1].name.encode() in everything
    assert not any(
        text.encode() in everything
        for text in ("SECRET", "price", shops.parent.name, f"{town[1].name}.jpg")
    )


def test_publishing_again_changes_only_what_changed(own_gallery, town):
    index, site = own_gallery
    for name in ("CNAME", "lookabout/data/0123456789ab.bin"):
        (site / name).write_text("mine")
    before = files_in(site)
    again = index.publish(site)
    assert (again.written, again.deleted, files_in(site)) == (0, 0, before)
    index.edit(2, description="New words")
    edited = index.publish(site)
    assert (edited.written, edited.deleted) == (3, 2)  # its facts, the listing and site.json
    index.remove(2)
    index.publish(site)
    after, listing = files_in(site), listing_of(site)
    assert town[1].name.encode() not in b"".join(listing.values())
    assert {"pictures/2", "details/2"}.isdisjoint(listing)
    assert len(after) == len(before) - 3
    assert after["CNAME"] == after["lookabout/data/0123456789ab.bin"] == b"mine"
    assert sum(len(data) for name, data in after.items() if before.get(name) != data) < 150_000


@pytest.mark.parametrize("writes", [1, 3])
def test_an_interruption_leaves_the_old_version_whole(own_gallery, monkeypatch, writes):
    index, site = own_gallery
    old, count, left = listing_of(site), len(files_in(site)), iter(range(writes))
    index.edit(2, label="New")
    with monkeypatch.context() as patch, suppress(KeyboardInterrupt):
        replace = folder.os.replace

        def failing(*paths):
            if next(left, None) is None:
                raise KeyboardInterrupt
            replace(*paths)

        patch.setattr(folder.os, "replace", failing)
        index.publish(site)
    assert listing_of(site) == old
    index.edit(2, label="Newer")
    index.publish(site)
    assert len(files_in(site)) == count


def test_what_cannot_be_published_is_refused_with_nothing_written(
    own_gallery, tmp_path, monkeypatch
):
    index, published = own_gallery
    (tmp_path / "mine").mkdir()
    (tmp_path / "mine" / "index.html").write_text("mine")
    (published / "words.json").write_text('{"fr": "Bonjour"}')
    refused = {
        "index.html is not Lookabout's": lambda: index.publish(tmp_path / "mine"),
        "holds the index": lambda: index.publish(tmp_path),
        "is no colour": lambda: index.publish(tmp_path / "new", colour="red;}"),
        "is not UTF-8": lambda: index.publish(tmp_path / "new", name="caf\udce9"),
        "the page's words": lambda: index.publish(published),
    }
    for message, publish in refused.items():
        with pytest.raises(lookabout.LookaboutError, match=message):
            publish()
    monkeypatch.setattr(site, "MOST_VIEWS", 5)
    with pytest.raises(lookabout.LookaboutError, match="lookabout serve"):
        index.publish(tmp_path / "new")
    assert not (tmp_path / "new").exists()
    assert [path.name for path in (tmp_path / "mine").glob("[!.]*")] == ["index.html"]


def test_hosts_limits_are_kept_by_splitting_and_bundling(own_gallery, tmp_path, monkeypatch):
    index, plain = own_gallery
    monkeypatch.setattr(site, "LARGEST_FILE_BYTES", 1_000_000)
    monkeypatch.setattr(parts, "_MOST_BUNDLES", 2)
    index.publish(tmp_path / "limited")
    assert max(map(len, files_in(tmp_path / "limited").values())) == 1_000_000
    listing = listing_of(tmp_path / "limited")
    assert listing["runtime"] == listing_of(plain)["runtime"]
    assert [name for name in listing if "pictures" in name] == ["pictures/0", "pictures/1"]


def test_the_command_prints_a_code_for_the_wall(cli, own_gallery, tmp_path):
    index, site = own_gallery
    result = cli(
        "publish", index.folder, site, "--url", "example.org/guide/", "--qr", tmp_path / "wall.png"
    )
    assert "0 written" in result.stdout
    code = np.asarray(Image.open(tmp_path / "wall.png").convert("L"))
    assert cv2.QRCodeDetector().detectAndDecode(code)[0] == "https://example.org/guide/"


def test_packs_keep_the_scores_and_features(town_index):
    with town_index.reading() as snapshot:
        views, checks = snapshot.views.everything(), snapshot.model.engine.checks
        details = checks[-1].part_of(snapshot.details(views.poses.view[:1])[0])
    pack, query = packs.Pack.of(views, np.zeros((len(views.poses), 24))), views.signatures[3:4]
    scores = pack.scores(dense(query)[0], "cosine", bool(pack.gaps.size))
    assert scores == pytest.approx(similarities(views.signatures, query)[:, 0], abs=0.02)
    if "frames" in details:
        few = {name: values[:500] for name, values in details.items()}
        frames, original = packs.restored(packs.shrunk(few))["frames"], few["frames"].astype(float)
        assert frames[:, :2] == pytest.approx(original[:, :2], abs=1.2)
        assert frames[:, 2] == pytest.approx(original[:, 2], rel=0.04)
        assert np.cos(frames[:, 3] - original[:, 3]).min() > 0.999
