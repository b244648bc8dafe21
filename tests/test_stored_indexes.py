"""Indexes that earlier versions stored, of generated photos. Every later version must open them.

Never replace a file in `stored/`: a new format adds its own.
"""

import shutil
from pathlib import Path

import pytest

import lookabout

ARCHIVES = sorted((Path(__file__).parent / "stored").glob("*.tar.xz"))


@pytest.mark.parametrize("archive", ARCHIVES, ids=lambda path: path.name)
def test_a_stored_index_opens_whole(archive, tmp_path):
    shutil.unpack_archive(archive, tmp_path, filter="data")
    index = lookabout.open(tmp_path / "index")
    facts = [
        (p.label, p.lat, p.heading, p.category, dict(p.extra)) for p in index.photos().values()
    ]
    assert facts == [
        (f"Shop {n}", 47 + n / 64, 90 * n, "Town", {"floor": f"{n}"}) for n in range(3)
    ]
    for number in range(3):
        for bits in (None, 128):
            session = index.session(bits=bits)
            assert session.look(tmp_path / f"{number}.jpg").candidates[0].label == f"Shop {number}"
            assert session.reject().turn_deg is not None
        assert index.thumbnail(number + 1).startswith(b"\xff\xd8")
    assert index.remove([1]) == index.add(tmp_path / "0.jpg").added == 1
    index.refit()
    assert index.session().look(tmp_path / "0.jpg").candidates[0].photo_id == 4
    assert len(index.survey()) == 3
